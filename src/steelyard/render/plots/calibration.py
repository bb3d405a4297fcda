"""The reliability diagram."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.support.arrays import Floats
from steelyard.support.display import percent

_ZOOM_BELOW = 0.4


class Reliability(NamedTuple):
    """For each bin that has rows: the mean stated probability, and the observed rate in bounds."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    level: float
    of_likeliest_class: bool
    # The share of positives that the rows were reweighted to, if any.
    base_rate: float | None


def calibration(ax: Axes, curves: Mapping[str, Reliability], order: Sequence[str] = ()) -> Axes:
    for name, look, curve in canvas.series(curves, order):
        ax.vlines(curve.predicted, curve.low, curve.high, color=look.color, alpha=0.55, linewidth=2)
        line = look.line(with_markers=True)
        ax.plot(curve.predicted, curve.observed, **line, lw=1, ms=5, label=name)
    ax.plot([0, 1], [0, 1], **canvas.GUIDE, label="perfect calibration")
    label = f"{percent(curve.level)} interval"
    ax.plot([], [], "|", color=canvas.INK, alpha=0.55, ms=10, mew=2, label=label)
    # The bins of a rare outcome would all lie in one corner.
    reach = max(np.nanmax([bins.predicted, bins.observed, bins.high]) for bins in curves.values())
    top = 1.1 * reach if 0 < reach < _ZOOM_BELOW else 1
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    canvas.in_percent(ax)
    if any(curve.of_likeliest_class for curve in curves.values()):
        return canvas.finish(ax, "Stated probability of the likeliest class", "Share that is right")
    where = f" at a base rate of {percent(curve.base_rate)}" if curve.base_rate else ""
    return canvas.finish(ax, "Stated probability", f"Share that is positive{where}")
