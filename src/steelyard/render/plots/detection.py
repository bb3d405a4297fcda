"""ROC, precision-recall and DET curves, and rates against the threshold."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from steelyard.metrics import labels
from steelyard.metrics.registry import measure
from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.render.plots.curves import Band, Curve, rate_grid, smallest_rate
from steelyard.render.plots.names import short_names
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.support.arrays import Array, Floats
from steelyard.support.display import number, percent

# From a curve and counts of true and false positives to x and y.
Place = Callable[[Curve, Array, Array], tuple[Floats, Floats]]

_UNIT = -0.02, 1.02
_RATES = {
    "precision": labels.precision,
    "recall": labels.recall,
    "F1": labels.f1,
    "false positive rate": labels.false_positive_rate,
}
# Of Tol's muted palette, so that no rate has the colour of a model.
_RATE_COLORS = "#332288", "#882255", "#999933", "#777777"
# The largest score as a multiple of the median one.
_LONG_TAIL = 30
_DET_TICKS = 1e-8, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95


def roc_place(curve: Curve, tp: Array, fp: Array) -> tuple[Floats, Floats]:
    return fp / curve.negatives, tp / curve.positives


def det_place(curve: Curve, tp: Array, fp: Array) -> tuple[Floats, Floats]:
    return fp / curve.negatives, 1 - tp / curve.positives


def pr_place(curve: Curve, tp: Array, fp: Array) -> tuple[Floats, Floats]:
    with np.errstate(invalid="ignore"):
        return tp / curve.positives, tp / (tp + fp)


def _named(curves: Sequence[Curve]) -> list[tuple[str, Curve]]:
    return list(zip(short_names(curve.model for curve in curves), curves, strict=True))


def _draw_curve(
    ax: Axes,
    curve: Curve,
    place: Place,
    line: Sequence[Floats],
    band: Band | None,
    label: str,
    **style: Any,
) -> None:
    # Counting the curves already there lets calls on the same axes go on through the colours.
    look = canvas.look(sum(drawn.get_gid() == "curve" for drawn in ax.lines))
    ax.plot(*line, **look.line(), linewidth=1.7, label=label, gid="curve", **style)
    if band:
        canvas.band(ax, *band, look.color)
    for index, mark in enumerate(curve.marks):
        x, y = place(curve, np.array([mark.tp]), np.array([mark.fp]))
        ax.plot(x, y, canvas.look(index).marker, color=look.color, mec="white", ms=8, zorder=4)


def _add_keys(ax: Axes, curves: Sequence[Curve], budgets: Sequence[float] = ()) -> None:
    """Also a line at each budget, where the x axis is the false positive rate."""
    for curve in curves:
        for index, mark in enumerate(curve.marks):
            ax.plot([], [], canvas.look(index).marker, color=canvas.INK, ms=5, label=mark.label)
    if bands := curves[0].bands:
        canvas.band(ax, [], [], [], label=f"{percent(bands.level)} pointwise band")
    label = f"budget limit{'s' * (len(budgets) > 1)}: {', '.join(map(percent, budgets))}"
    for budget in budgets:
        ax.axvline(budget, color=canvas.INK, linewidth=0.8, label=label, gid="budget")


def _roc_line(curve: Curve, grid: Floats | None) -> tuple[Floats, Floats]:
    """Points at `grid` are added, as the slope across a tie bends on an axis that is not linear."""
    fpr, tpr = roc_place(curve, np.append(0, curve.points.tp), np.append(0, curve.points.fp))
    if grid is None:
        return fpr, tpr
    added = np.setdiff1d(grid, fpr)
    places = np.searchsorted(fpr, added)
    return np.insert(fpr, places, added), np.insert(tpr, places, np.interp(added, fpr, tpr))


def _decade_below(share: float) -> float:
    return float(10.0 ** math.floor(math.log10(min(share, 0.01))))


def roc(ax: Axes, curves: Sequence[Curve], budgets: Sequence[float], log_fpr: bool = False) -> Axes:
    floor = _decade_below(min(smallest_rate(curve.points.fp) for curve in curves))
    grid = rate_grid(floor, 60) if log_fpr else None
    for name, curve in _named(curves):
        band = curve.bands.roc if curve.bands else None
        label = f"{name}, ROC AUC {number(curve.roc_auc)}"
        _draw_curve(ax, curve, roc_place, _roc_line(curve, grid), band, label)
    chance = [0, 1] if grid is None else grid
    ax.plot(chance, chance, **canvas.GUIDE, label="chance")
    _add_keys(ax, curves, budgets)
    if log_fpr:
        # The short linear stretch gives a place to the points without any false positive.
        ax.set_xscale("symlog", linthresh=floor, linscale=0.4)
        decades = round(-math.log10(floor))
        ticks = 10.0 ** -np.arange(0, decades + 1, 1 if decades < 5 else 2)
        ax.set_xticks([0, *ticks[ticks > floor * (decades > 3)][::-1]])
    ax.set(xlim=(-floor / 5, 1.1) if log_fpr else _UNIT, ylim=_UNIT)
    canvas.in_percent(ax)
    xlabel = "False positive rate" + (" (logarithmic)" if log_fpr else "")
    return canvas.finish(ax, xlabel, "Recall (true positive rate)")


def pr(ax: Axes, curves: Sequence[Curve]) -> Axes:
    for name, curve in _named(curves):
        recall, precision = pr_place(curve, curve.points.tp, curve.points.fp)
        line = np.append(0, recall), np.append(precision[0], precision)
        band = curve.bands.pr if curve.bands else None
        label = f"{name}, average precision {number(curve.average_precision)}"
        _draw_curve(ax, curve, pr_place, line, band, label, drawstyle="steps-pre")
    prevalence = curves[0].positives / (curves[0].positives + curves[0].negatives)
    ax.axhline(prevalence, **canvas.GUIDE, label=f"prevalence {percent(prevalence)}")
    _add_keys(ax, curves)
    ax.set(xlim=_UNIT, ylim=_UNIT)
    canvas.in_percent(ax)
    return canvas.finish(ax, "Recall", "Precision")


def det(ax: Axes, curves: Sequence[Curve], budgets: Sequence[float]) -> Axes:
    from scipy.special import ndtr, ndtri

    rates = (smallest_rate(side) for c in curves for side in (c.points.fp, c.points.tp))
    low, high = min(*rates, 0.01) / 2, 0.97
    grid = rate_grid(low, 60)
    for name, curve in _named(curves):
        fpr, tpr = _roc_line(curve, grid)
        band = None
        if curve.bands:
            band = Band(curve.bands.roc.x, 1 - curve.bands.roc.high, 1 - curve.bands.roc.low)
        _draw_curve(ax, curve, det_place, (fpr, 1 - tpr), band, name)
    ax.plot(grid, 1 - grid, **canvas.GUIDE, label="chance")
    _add_keys(ax, curves, budgets)

    def deviate(rate: Floats) -> Any:
        """Rates of 0 and 1 are infinitely far off, so they are put just outside the axes."""
        return ndtri(np.clip(rate, low / 2, 1 - low / 2))

    ax.set_xscale("function", functions=(deviate, ndtr))
    ax.set_yscale("function", functions=(deviate, ndtr))
    crowded = (1e-4, 0.05, 0.8) if low < 1e-6 else (1e-3,) if low < 1e-4 else ()
    ticks = [tick for tick in _DET_TICKS if tick >= low and tick not in crowded]
    ax.set(xticks=ticks, yticks=ticks, xlim=(low, high), ylim=(low, high))
    canvas.in_percent(ax)
    return canvas.finish(ax, "False positive rate", "Miss rate (1 − recall)")


def thresholds(ax: Axes, curves: Sequence[Curve]) -> Axes:
    several = len(curves) > 1
    for model, curve in enumerate(curves):
        finite = np.isfinite(curve.points.thresholds)
        scores, tp, fp = (
            column[finite][::-1]
            for column in (curve.points.thresholds, curve.points.tp, curve.points.fp)
        )
        cells = Counts(tp, curve.positives - tp, fp, curve.negatives - fp)
        for index, (name, rate) in enumerate(_RATES.items()):
            style: dict[str, Any] = {
                "color": _RATE_COLORS[index],
                "linestyle": canvas.look(model if several else index).dashes,
                "marker": "." if len(scores) < 20 else "",
            }
            values = measure(rate).values(Confusion.binary(cells))
            # Between two scores, a threshold flags what the higher one does.
            ax.plot(scores, values, drawstyle="steps-pre", label="" if model else name, **style)
        for index, mark in enumerate(curve.marks):
            if math.isfinite(mark.threshold):
                guide = {**canvas.GUIDE, "marker": canvas.look(index).marker, "markevery": [1]}
                ax.axvline(mark.threshold, **guide, clip_on=False, ms=5, label=mark.label)
    for model, (name, _) in enumerate(_named(curves) if several else ()):
        dashes = canvas.look(model).dashes
        ax.plot([], [], color=canvas.INK, linestyle=dashes, label=name)
    ax.set_ylim(*_UNIT)
    ax.yaxis.set_major_formatter(canvas.as_percent)
    scale = ", logarithmic" if _spread_long_tail(ax, curves) else ""
    return canvas.finish(ax, f"Threshold (flagged at or above{scale})", "Rate")


def _spread_long_tail(ax: Axes, curves: Sequence[Curve]) -> bool:
    """Take a logarithmic axis where a few huge scores would squeeze the rest against 0."""
    sizes = np.abs(np.concatenate([curve.points.thresholds for curve in curves], dtype=float))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes) or sizes.max() <= max(1, _LONG_TAIL * np.median(sizes)):
        return False
    ax.set_xscale("symlog", linthresh=10.0 ** math.floor(math.log10(np.median(sizes))))
    ax.locator_params(axis="x", numticks=8)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.autoscale(axis="x")
    return True
