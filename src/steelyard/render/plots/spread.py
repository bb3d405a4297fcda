"""How a loss is spread over the rows."""

from collections.abc import Mapping

import numpy as np

from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.support.arrays import Array, Floats

_POINTS = 200


def exceeding(
    ax: Axes, losses: Mapping[str, Array], weights: Floats | None, xlabel: str, rows: str
) -> Axes:
    """The share of rows whose loss is at least each value. It shows a long tail and has no bins."""
    least = 0.1
    for name, look, loss in canvas.series(losses):
        values, value_of_row = np.unique(loss, return_inverse=True)
        sizes = np.bincount(value_of_row, weights)
        share = np.cumsum(sizes[::-1])[::-1] / sizes.sum()
        finite = np.isfinite(values) & (share > 0)
        values, share = values[finite], share[finite]
        if len(values) > _POINTS:
            kept = np.unique(np.searchsorted(values, np.linspace(values[0], values[-1], _POINTS)))
            values, share = values[kept], share[kept]
        least = share.min(initial=least)
        line = look.line(with_markers=len(values) < 40)
        ax.plot(values, share, **line, drawstyle="steps-pre", ms=4, label=name)
        ax.locator_params(axis="x", integer=loss.dtype.kind == "i")
    ax.set_ylim(0.7 * least, 1.3)
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(canvas.as_percent)
    ax.yaxis.set_minor_formatter("")
    return canvas.finish(ax, xlabel, f"{rows} at or above it (logarithmic)")
