"""The decision curve: net benefit against the risk from which one would treat."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.support.arrays import Floats
from steelyard.support.display import percent


class Benefits(NamedTuple):
    """At each threshold: a model's net benefit in bounds, and that of treating everyone."""

    thresholds: Floats
    value: Floats
    low: Floats
    high: Floats
    treating_all: Floats
    prevalence: float
    level: float


def decision_curve(
    ax: Axes, curves: Mapping[str, Benefits], band: bool = True, order: Sequence[str] = ()
) -> Axes:
    for name, look, curve in canvas.series(curves, order):
        ax.plot(curve.thresholds, curve.value, **look.line(), lw=1.7, label=name)
        if band:
            canvas.band(ax, curve.thresholds, curve.low, curve.high, look.color)
    ax.plot(curve.thresholds, curve.treating_all, **canvas.GUIDE, label="treat all")
    ax.plot(curve.thresholds, 0 * curve.thresholds, color=canvas.INK, lw=0.8, label="treat none")
    if band:
        canvas.band(ax, [], [], [], label=f"{percent(curve.level)} pointwise band")
    # Far below 0, only that a curve is there matters.
    top = 1.25 * curve.prevalence or 0.01
    ax.set_ylim(-top / 5, top)
    ax.xaxis.set_major_formatter(canvas.as_percent)
    return canvas.finish(ax, "Risk threshold", "Net benefit (true positives a row)")
