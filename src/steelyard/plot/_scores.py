"""Plots of a detector's scores."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from steelyard.inputs.columns import refuse_chunked
from steelyard.metrics.curves import scores_of
from steelyard.metrics.lookup import named
from steelyard.metrics.thresholds import threshold_by
from steelyard.plot import _input
from steelyard.render.plots import detection
from steelyard.render.plots.canvas import axes
from steelyard.render.plots.curves import Curve, Mark, thinned
from steelyard.report.plot_data import bands, curves_of
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import InputError, check_keywords
from steelyard.tasks.parts.targets import LIMITS, Threshold, targets_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ONE_CLASS = "it holds one class only, so there is no curve."


class CurveOptions(_input.Resampling, total=False):
    pos_label: Label
    max_fpr: float | Sequence[float] | None
    max_alerts: float | Sequence[float] | None
    min_recall: float | Sequence[float] | None
    threshold: Threshold | Sequence[Threshold] | None


def _marks(
    sample: Scores, model: str, models: Sequence[str], options: Mapping[str, Any]
) -> list[Mark]:
    limits = {keyword: options.get(keyword, ()) for keyword in LIMITS}
    marks = []
    for target in targets_of(models, limits, {}, options.get("threshold")):
        given = target.thresholds or {}
        threshold = threshold_by(sample, target.rule) if target.rule else given[model]
        if not np.isnan(threshold):
            counts = sample.flagging(threshold).summary.two_by_two()
            marks.append(Mark({**target.at, "threshold": threshold}, counts.tp, counts.fp))
    return marks


def _curves(y_true: Column, y_pred: Column, band: bool, options: CurveOptions) -> list[Curve]:
    check_keywords(options, CurveOptions.__annotations__, "this plot")
    if content := _input.content_of(y_true, y_pred=y_pred, **options):
        _input.plot_data(content, "scores", "scores")
        if curves := curves_of(content, content.models, band=band):
            return curves
        raise InputError(_ONE_CLASS, "y_true")
    curves, settings = [], _input.settings_of(options)
    models = _input.each_model(y_true, y_pred)
    names = [name for name, *_ in models]
    for model, argument, truth, scores in models:
        refuse_chunked(scores, argument)
        sample = scores_of(
            truth, scores, options.get("pos_label"), argument, **_input.design_of(options)
        )
        points = sample.points()
        if not (points.tp[-1] and points.fp[-1]):
            raise InputError(_ONE_CLASS, "y_true")
        area, precision = (named(n).value(sample.summary) for n in ("roc_auc", "average_precision"))
        drawn = thinned(points)
        around = bands(sample, drawn, settings) if band else None
        curves.append(
            Curve(model, drawn, area, precision, _marks(sample, model, names, options), around)
        )
    return curves


def _budgets(curves: Sequence[Curve]) -> list[float]:
    return sorted({m.at["max_fpr"] for curve in curves for m in curve.marks if "max_fpr" in m.at})


def roc(
    y_true: Column,
    y_pred: Column = None,
    *,
    log_fpr: bool = False,
    band: bool = True,
    ax: "Axes | None" = None,
    **options: Unpack[CurveOptions],
) -> "Axes":
    """Recall against the false positive rate, with the chance diagonal and a bootstrap band.

    Each `max_fpr`, `max_alerts`, `min_recall` or `threshold` marks an operating point. `log_fpr`
    spreads out the low false positive rates. `operating_points`, or a mapping of them, may stand in
    for the two arrays.
    """
    curves = _curves(y_true, y_pred, band, options)
    return detection.roc(axes(ax), curves, _budgets(curves), log_fpr)


def pr(
    y_true: Column,
    y_pred: Column = None,
    *,
    band: bool = True,
    ax: "Axes | None" = None,
    **options: Unpack[CurveOptions],
) -> "Axes":
    """Precision against recall in steps, with the prevalence and a band. Arguments as in `roc`."""
    curves = _curves(y_true, y_pred, band, options)
    return detection.pr(axes(ax), curves)


def det(
    y_true: Column,
    y_pred: Column = None,
    *,
    band: bool = True,
    ax: "Axes | None" = None,
    **options: Unpack[CurveOptions],
) -> "Axes":
    """Misses against false positives on normal-deviate axes. Arguments as in `roc`."""
    curves = _curves(y_true, y_pred, band, options)
    return detection.det(axes(ax), curves, _budgets(curves))


def thresholds(
    y_true: Column,
    y_pred: Column = None,
    *,
    pos_label: Label = None,
    max_fpr: float | Sequence[float] | None = None,
    threshold: float | Sequence[float] | None = None,
    sample_weight: Column = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Precision, recall, F1 and the false positive rate against the threshold."""
    options = CurveOptions(
        pos_label=pos_label, max_fpr=max_fpr, threshold=threshold, sample_weight=sample_weight
    )
    curves = _curves(y_true, y_pred, False, options)
    return detection.thresholds(axes(ax), curves)
