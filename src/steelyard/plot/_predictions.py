"""Plots of predicted labels, probabilities and numbers."""

from typing import TYPE_CHECKING, Literal, Unpack

from steelyard.inputs.columns import check_whole
from steelyard.metrics.options import check_options, is_summary
from steelyard.metrics.probabilities import N_BINS
from steelyard.plot import _input
from steelyard.render.plots import calibration as reliability
from steelyard.render.plots import confusion as matrices
from steelyard.render.plots import regression
from steelyard.render.plots.canvas import axes
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.label_sample import LabelSample
from steelyard.summaries.probabilities import ProbabilitySample
from steelyard.summaries.regression import RegressionSample
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import check_choice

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
        counted = _input.evidence(content, "labels", "predicted labels")
    else:
        counted = {
            model: truth
            if is_summary(truth, guesses, sample_weight, ConfusionMatrix)
            else LabelSample.read(
                truth, guesses, sample_weight, pos_label, labels, argument
            ).summary
            for model, argument, truth, guesses in _input.models_of(y_true, y_pred)
        }
    return matrices.confusion(axes(ax, matrices.size(counted)), counted, normalize == "true")


def calibration(
    y_true: Column,
    y_pred: Column = None,
    *,
    n_bins: int = N_BINS,
    pos_label: Label = None,
    labels: Column = None,
    from_logits: bool = False,
    ax: "Axes | None" = None,
    **options: Unpack[_input.Resampling],
) -> "Axes":
    """How often things happen against the probability stated, with an interval for each bin.

    For a matrix, the probability is that of the most probable class.
    """
    _input.check_keywords(options, _input.Resampling)
    check_options({"n_bins": n_bins})
    reading = {"pos_label": pos_label, "labels": labels, "from_logits": from_logits or None}
    if content := _input.content_of(y_true, y_pred=y_pred, **reading, **options):
        samples = _input.evidence(content, "probabilities", "rows of probabilities")
        estimator = content.evidence["estimator"]
    else:
        samples = {
            model: ProbabilitySample.read(
                y_true,
                stated,
                options.get("sample_weight"),
                labels=labels,
                pos_label=pos_label,
                from_logits=from_logits,
                argument=argument,
            )
            for model, argument, stated in _input.predictions_of(y_pred)
        }
        estimator = _input.estimator_of(options, y_true)
    return reliability.calibration(axes(ax), samples, estimator, n_bins)


def _regression_samples(
    y_true: Column, y_pred: Column, sample_weight: Column, output: int
) -> dict[str, RegressionSample]:
    if content := _input.content_of(y_true, y_pred=y_pred, sample_weight=sample_weight):
        samples = dict(_input.evidence(content, "regression", "rows of predicted numbers"))
    else:
        samples = {
            model: RegressionSample.read(y_true, guesses, sample_weight, argument)
            for model, argument, guesses in _input.predictions_of(y_pred)
        }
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
