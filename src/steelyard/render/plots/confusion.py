"""Confusion matrices, side by side on one pair of axes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from steelyard.inputs.labels import positions
from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.render.plots.names import LONGEST, short_names
from steelyard.summaries.confusion import ConfusionMatrix, cells_of
from steelyard.support.arrays import Floats, Label
from steelyard.support.display import count


class _Room(NamedTuple):
    """How much a figure can show."""

    classes: int
    classes_with_numbers: int
    longest_name: int
    # The characters that fit side by side below the matrix.
    characters: int


_FULL = _Room(50, 15, LONGEST, 32)
_PHONE = _Room(16, 7, 14, 24)


class _Others:
    def __str__(self) -> str:
        return "(all others)"


def _classes(matrices: Mapping[str, ConfusionMatrix], most: int) -> list[Label]:
    """Every class or, of too many, the largest and one that pools the rest."""
    classes = list(dict.fromkeys(c for matrix in matrices.values() for c in matrix.labels))
    if len(classes) <= most:
        return classes
    first = cells_of(next(iter(matrices.values())))
    sizes = np.bincount(positions(first.classes, classes)[first.true], first.counts, len(classes))
    largest = np.sort(np.argsort(-sizes, kind="stable")[: most - 1])
    return [*(classes[index] for index in largest), _Others()]


def _counts(matrix: ConfusionMatrix, classes: list[Label]) -> Floats:
    cells = cells_of(matrix)
    order = tuple(dict.fromkeys((*classes, *cells.classes)))
    place = np.minimum(positions(cells.classes, order), len(classes) - 1)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (place[cells.true], place[cells.predicted]), cells.counts)
    return counts


def size(matrices: Mapping[str, ConfusionMatrix]) -> canvas.Size:
    classes = _classes(matrices, _FULL.classes)
    side = min(max(2.9, 0.4 * len(classes)), 7.5)
    # Long names take room to the left and below.
    names = max(max(map(len, short_names(classes))) - 12, 0) / canvas.CHARACTERS_PER_INCH
    return 2.2 + names + side * len(matrices), 1.6 + names + side


def confusion(ax: Axes, matrices: Mapping[str, ConfusionMatrix], by_row: bool) -> Axes:
    phone = canvas.on_phone(ax)
    room = _PHONE if phone else _FULL
    classes = _classes(matrices, room.classes)
    width, names = len(classes), short_names(classes, room.longest_name)
    longest = max(map(len, names))
    if phone:
        sheet: Any = ax.figure
        sheet.set_figheight(canvas.PHONE_WIDTH + 0.3)
    cells = np.array([_counts(matrix, classes) for matrix in matrices.values()])
    if by_row:
        with np.errstate(invalid="ignore"):
            cells /= cells.sum(axis=2, keepdims=True)
    top = 1 if by_row else cells.max()
    starts = np.arange(len(matrices)) * width * 1.12
    edges, numbered = np.arange(width + 1) - 0.5, width <= room.classes_with_numbers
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
                fontsize="medium" if width <= (4 if phone else 6) else "x-small",
                ha="center",
                va="center",
            )
    if not numbered:
        shares = canvas.as_percent if by_row else None
        side = "top" if phone else "right"
        ax.figure.colorbar(mesh, ax=ax, shrink=0.8 if phone else 0.6, format=shares, location=side)
    font = "x-small" if phone or not numbered else "medium"
    upright = longest * width <= room.characters or (numbered and longest < 4)
    angle = 0 if upright else 45 if numbered and not phone else 90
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
    for start, model in zip(starts, short_names(matrices), strict=True):
        if len(matrices) > 1:
            ax.text(start + (width - 1) / 2, -0.5 - width / 50, model, ha="center")
    ax.set(xlim=(-0.5, starts[-1] + width - 0.5), ylim=(width - 0.5, -0.5))
    pooled = isinstance(classes[-1], _Others)
    ax.set_xlabel("Predicted" + (f" ({width - 1} largest classes)" if pooled else ""))
    ax.set_ylabel("Truth" + (" (rows sum to 100%)" if by_row else ""))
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
