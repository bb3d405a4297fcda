"""The operating points behind the detection page's threshold slider."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.render.plots.curves import Curve
from steelyard.render.plots.detection import Place, pr_place
from steelyard.support.arrays import Array, Floats
from steelyard.support.display import literal


@dataclass(frozen=True)
class Stops:
    """Where the slider stops, from the lowest threshold up."""

    curve: Curve
    thresholds: list[float]
    tp: Array
    fp: Array

    @classmethod
    def of(cls, curve: Curve) -> Self:
        points = curve.points
        pairs = zip(points.tp.tolist(), points.fp.tolist(), strict=True)
        counts = {math.inf: (0, 0)} | dict(zip(points.thresholds.tolist(), pairs, strict=True))
        chosen = {mark.threshold: (mark.tp, mark.fp) for mark in curve.marks}
        ordered = sorted((counts | chosen).items())
        tp, fp = np.array([pair for _, pair in ordered]).T
        return cls(curve, [threshold for threshold, _ in ordered], tp, fp)

    def data(self, index: int) -> dict[str, Any]:
        marks = {mark.label: self.thresholds.index(mark.threshold) for mark in self.curve.marks}
        return {
            "name": literal(self.curve.model),
            "color": canvas.look(index).color,
            # As text, because JSON has no infinity and JavaScript rounds large integers.
            "thresholds": [repr(threshold) for threshold in self.thresholds],
            "tp": self.tp.tolist(),
            "fp": self.fp.tolist(),
            "positives": self.curve.positives,
            "negatives": self.curve.negatives,
            "marks": list(marks.items()),
        }


def _on_picture(ax: Axes, x: Floats, y: Floats) -> list[list[float | None]]:
    """Percentages from the picture's left and top. A point off the axes goes to their edge."""
    inside = np.column_stack([np.clip(x, *ax.get_xlim()), np.clip(y, *ax.get_ylim())])
    left, bottom = (ax.transData - ax.figure.transSubfigure).transform(inside).T
    return [
        [None if math.isnan(share) else round(100 * share, 2) for share in shares.tolist()]
        for shares in (left, 1 - bottom)
    ]


def marker_track(ax: Axes, place: Place, stops: Sequence[Stops]) -> dict[str, Any]:
    """Where each model's stops lie on a drawn plot, and precisions of 0 and 1 if it has them."""
    track: dict[str, Any] = {
        "places": [_on_picture(ax, *place(each.curve, each.tp, each.fp)) for each in stops]
    }
    if place is pr_place:
        track["precision"] = _on_picture(ax, np.zeros(2), np.array([0.0, 1.0]))[1]
    return track
