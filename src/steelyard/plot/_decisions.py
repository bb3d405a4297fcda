"""The plot of what acting on predicted risks is worth."""

from typing import TYPE_CHECKING, Unpack

import numpy as np

from steelyard.inputs.columns import numbers
from steelyard.metrics.lookup import named
from steelyard.plot import _input
from steelyard.render.plots import decisions
from steelyard.render.plots.canvas import axes
from steelyard.report.plot_data import benefits, settings_of
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import InputError, check_keywords

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DecisionOptions(_input.Resampling, total=False):
    pos_label: Label
    from_logits: bool
    base_rate: float | None


def decision_curve(
    y_true: Column,
    y_pred: Column = None,
    *,
    thresholds: Column = None,
    band: bool = True,
    ax: "Axes | None" = None,
    **options: Unpack[DecisionOptions],
) -> "Axes":
    """Net benefit against the risk from which one would treat, beside treating all and none.

    Parameters
    ----------
    y_true : array or Report
        The true labels, or a detection report that was made with `probabilities=True`.
    y_pred : array or mapping
        One model's probabilities of the positive class, or a mapping from names to them.
    thresholds : array, optional
        The risks to draw, from 0 to below 1. By default they span the predicted risks.
    band : bool
        Whether to shade the interval at each threshold.
    ax : Axes, optional
        Where to draw. By default, on a new figure.
    **options
        `pos_label`, `from_logits`, `base_rate`, `sample_weight`, `counts`, `clusters` and `level`.

    Returns
    -------
    Axes
    """
    check_keywords(options, DecisionOptions.__annotations__, "this plot")
    if thresholds is not None:
        thresholds = np.unique(numbers(thresholds, "thresholds")).astype(np.float64)
        if not (len(thresholds) and thresholds[0] >= 0 and thresholds[-1] < 1):
            raise InputError("pass probabilities from 0 to below 1.", "thresholds")
    if content := _input.content_of(y_true, y_pred=y_pred, **options):
        samples = _input.plot_data(content, "risks", "probabilities")
        settings, base_rate = settings_of(content), content.settings.get("base_rate")
    else:
        reading = {k: v for k, v in options.items() if k in ("pos_label", "from_logits")}
        measure = named("net_benefit", threshold=0, **reading)
        samples = _input.samples_of(y_true, y_pred, options, measure.samples_in)
        settings, base_rate = _input.settings_of(options), options.get("base_rate")
    curves = benefits(samples, settings, thresholds, base_rate)
    return decisions.decision_curve(axes(ax), curves, band)
