"""Confusion matrices, side by side on one pair of axes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from steelyard.inputs.labels import positions
from steelyard.render.plots import canvas
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.support.arrays import Floats, Label
from steelyard.support.display import count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 50
_MOST_WITH_NUMBERS = 15


class _Others:
    def __str__(self) -> str:
        return "(all others)"


def _classes(matrices: Mapping[str, ConfusionMatrix]) -> list[Label]:
    """Every class or, of too many, the largest and one that pools the rest."""
    classes = list(dict.fromkeys(c for matrix in matrices.values() for c in matrix.labels))
    if len(classes) <= MOST_CLASSES:
        return classes
    sizes = next(iter(matrices.values()))._for_classes(classes).positives
    largest = np.sort(np.argsort(-sizes, kind="stable")[: MOST_CLASSES - 1])
    return [*(classes[index] for index in largest), _Others()]


def _counts(matrix: ConfusionMatrix, classes: list[Label]) -> Floats:
    order = tuple(dict.fromkeys((*classes, *matrix._classes)))
    place = np.minimum(positions(matrix._classes, order), len(classes) - 1)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (place[matrix._true], place[matrix._predicted]), matrix._counts)
    return counts


def size(matrices: Mapping[str, ConfusionMatrix]) -> canvas.Size:
    side = min(max(2.9, 0.4 * len(_classes(matrices))), 7.5)
    return 2.2 + side * len(matrices), 1.6 + side


def confusion(ax: "Axes", matrices: Mapping[str, ConfusionMatrix], by_row: bool) -> "Axes":
    classes = _classes(matrices)
    width = len(classes)
    cells = np.array([_counts(matrix, classes) for matrix in matrices.values()])
    if by_row:
        with np.errstate(invalid="ignore"):
            cells /= cells.sum(axis=2, keepdims=True)
    top = 1 if by_row else cells.max()
    starts = np.arange(len(matrices)) * width * 1.12
    edges, numbered = np.arange(width + 1) - 0.5, width <= _MOST_WITH_NUMBERS
    for start, values in zip(starts, cells, strict=True):
        mesh = ax.pcolormesh(
            start + edges, edges, values, cmap="Blues", vmin=0, vmax=top, rasterized=not numbered
        )
        for (row, column), value in np.ndenumerate(values if numbered else np.empty((0, 0))):
            ax.text(
                start + column,
                row,
                _cell_text(value, by_row),
                color="white" if value > 0.6 * top else "black" if value else "#777777",
                fontsize="medium" if width <= 6 else "x-small",
                ha="center",
                va="center",
            )
    if not numbered:
        ax.figure.colorbar(mesh, ax=ax, shrink=0.6, format=canvas.as_percent if by_row else None)
    names = [canvas.shown(label) for label in classes]
    longest, font = max(map(len, names)), "medium" if numbered else "x-small"
    angle = 0 if longest * width <= 32 or (numbered and longest < 4) else 45 if numbered else 90
    ax.set_xticks(
        np.add.outer(starts, np.arange(width)).ravel(),
        names * len(matrices),
        fontsize=font,
        rotation=angle,
        rotation_mode="anchor",
        ha="right" if angle else "center",
        va="center" if angle else "top",
    )
    ax.set_yticks(range(width), names, fontsize=font)
    for start, model in zip(starts, matrices if len(matrices) > 1 else (), strict=False):
        ax.text(start + (width - 1) / 2, -0.5 - width / 50, canvas.shown(model), ha="center")
    ax.set(xlim=(-0.5, starts[-1] + width - 0.5), ylim=(width - 0.5, -0.5), xlabel="Predicted")
    ax.set_ylabel("Truth" + (" (each row sums to 100%)" if by_row else ""))
    ax.tick_params(length=0, pad=6)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return ax


def _cell_text(value: float, share: bool) -> str:
    if not share:
        return count(value)
    if np.isnan(value):
        return "–"
    return "<1%" if 0 < value < 0.01 else ">99%" if 0.99 < value < 1 else f"{value:.0%}"
