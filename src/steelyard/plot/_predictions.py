"""Plots of predicted labels, probabilities and numbers."""

from typing import TYPE_CHECKING, Literal, Unpack

from steelyard.inputs.columns import check_whole
from steelyard.inputs.frames import as_models
from steelyard.metrics.options import check_options, is_summary
from steelyard.metrics.probabilities import N_BINS, Strategy
from steelyard.plot import _input
from steelyard.render.plots import calibration as reliability
from steelyard.render.plots import confusion as matrices
from steelyard.render.plots import regression
from steelyard.render.plots.canvas import axes
from steelyard.report import plot_data
from steelyard.sources.source import Source
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.labels import Labels
from steelyard.summaries.probabilities import Probabilities, in_quantile_bins, probabilities_of
from steelyard.summaries.regression import RegressionRows, regressions_of
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import check_choice, check_keywords

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def confusion(
    y_true: Column,
    y_pred: Column = None,
    *,
    normalize: Literal["true"] | None = None,
    pos_label: Label = None,
    labels: Column = None,
    sample_weight: Column = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The confusion matrix with the truth in rows: counts or, with `normalize="true"`, row shares.

    Several models stand side by side. A `ConfusionMatrix`, or a mapping of them, may stand in for
    the two arrays.
    """
    check_choice(normalize, (None, "true"), "normalize")
    reading = {"sample_weight": sample_weight, "pos_label": pos_label, "labels": labels}
    if content := _input.content_of(y_true, y_pred=y_pred, **reading):
        counted = _input.plot_data(content, "labels", "predicted labels")
    else:
        counted = {
            model: truth
            if is_summary(truth, guesses, ConfusionMatrix, sample_weight=sample_weight)
            else Labels.of(
                _input.memory_source(
                    {"y_true": truth, argument: guesses, "sample_weight": sample_weight}
                ),
                argument,
                pos_label,
                labels,
            ).matrix
            for model, argument, truth, guesses in _input.each_model(y_true, y_pred)
        }
    return matrices.confusion(axes(ax, matrices.size(counted)), counted, normalize == "true")


def calibration(
    y_true: Column,
    y_pred: Column = None,
    *,
    n_bins: int = N_BINS,
    strategy: Strategy = "uniform",
    pos_label: Label = None,
    labels: Column = None,
    from_logits: bool = False,
    ax: "Axes | None" = None,
    **options: Unpack[_input.Resampling],
) -> "Axes":
    """How often things happen against the probability stated, with an interval for each bin.

    The bins have equal width or, with `strategy="quantile"`, about as many rows each. For a matrix,
    the probability is that of the most probable class.
    """
    check_keywords(options, _input.Resampling.__annotations__, "this plot")
    check_options({"n_bins": n_bins, "strategy": strategy})
    reading = {"pos_label": pos_label, "labels": labels, "from_logits": from_logits or None}
    if content := _input.content_of(y_true, y_pred=y_pred, **reading, **options):
        samples = _input.plot_data(content, "probabilities", "rows of probabilities")
        settings, base_rate = plot_data.settings_of(content), content.settings.get("base_rate")
    else:

        def read(source: Source, arguments: list[str]) -> list[Probabilities]:
            return [probabilities_of(source, each, (), **reading) for each in arguments]

        samples = _input.samples_of(y_true, y_pred, options, read)
        settings, base_rate = _input.settings_of(options), None
    if strategy == "quantile":
        samples = {model: in_quantile_bins(sample, n_bins) for model, sample in samples.items()}
    curves = plot_data.reliabilities(samples, settings, n_bins, base_rate)
    return reliability.calibration(axes(ax), curves)


def _regression_samples(
    y_true: Column, y_pred: Column, sample_weight: Column, output: int
) -> dict[str, RegressionRows]:
    if content := _input.content_of(y_true, y_pred=y_pred, sample_weight=sample_weight):
        samples = dict(_input.plot_data(content, "regression", "rows of predicted numbers"))
    else:
        design = {"sample_weight": sample_weight}
        read = _input.samples_of(y_true, as_models(y_pred, y_true), design, regressions_of)
        samples = {model: sample.kept_rows() for model, sample in read.items()}
    for sample in samples.values():
        sample.check_values()
    check_whole(output, "output", 0, regression.outputs(samples) - 1)
    return samples


def predicted_vs_true(
    y_true: Column,
    y_pred: Column = None,
    *,
    output: int = 0,
    sample_weight: Column = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Predictions against the truth, with the identity line and the means of like predictions.

    Many rows are drawn as a density. `output` picks the column of a vector target.
    """
    samples = _regression_samples(y_true, y_pred, sample_weight, output)
    return regression.predicted_vs_true(axes(ax), samples, output)


def residuals(
    y_true: Column,
    y_pred: Column = None,
    *,
    output: int = 0,
    sample_weight: Column = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Errors (prediction − truth) against predictions. Arguments as in `predicted_vs_true`."""
    samples = _regression_samples(y_true, y_pred, sample_weight, output)
    return regression.residuals(axes(ax), samples, output)
