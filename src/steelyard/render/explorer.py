"""The operating points behind the detection page's threshold slider."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.render.plots.curves import Curve
from steelyard.render.plots.detection import Place, pr_place
from steelyard.support.arrays import Array, Floats
from steelyard.support.display import literal


def _stops(curve: Curve) -> tuple[list[float], Array, Array]:
    """Where the slider stops, from the lowest threshold up, with the TP and FP there."""
    points = curve.points
    pairs = zip(points.tp.tolist(), points.fp.tolist(), strict=True)
    counts = {math.inf: (0, 0)} | dict(zip(points.thresholds.tolist(), pairs, strict=True))
    chosen = {mark.threshold: (mark.tp, mark.fp) for mark in curve.marks}
    ordered = sorted((counts | chosen).items())
    tp, fp = np.array([pair for _, pair in ordered]).T
    return [threshold for threshold, _ in ordered], tp, fp


def slider_data(index: int, curve: Curve) -> dict[str, Any]:
    thresholds, tp, fp = _stops(curve)
    return {
        "name": literal(curve.model),
        "color": canvas.look(index).color,
        # As text, because JSON has no infinity and JavaScript rounds large integers.
        "thresholds": list(map(repr, thresholds)),
        "tp": tp.tolist(),
        "fp": fp.tolist(),
        "positives": curve.positives,
        "negatives": curve.negatives,
        "marks": list({m.label: thresholds.index(m.threshold) for m in curve.marks}.items()),
    }


def _on_picture(ax: Axes, x: Floats, y: Floats) -> list[list[float | None]]:
    """Percentages from the picture's left and top. A point off the axes goes to their edge."""
    inside = np.column_stack([np.clip(x, *ax.get_xlim()), np.clip(y, *ax.get_ylim())])
    left, bottom = (ax.transData - ax.figure.transSubfigure).transform(inside).T
    return [
        [None if math.isnan(share) else round(100 * share, 2) for share in shares.tolist()]
        for shares in (left, 1 - bottom)
    ]


def marker_track(ax: Axes, place: Place, curves: Sequence[Curve]) -> dict[str, Any]:
    """Where each model's stops lie on a drawn plot, and precisions of 0 and 1 if it has them."""
    track: dict[str, Any] = {
        "places": [_on_picture(ax, *place(curve, *_stops(curve)[1:])) for curve in curves]
    }
    if place is pr_place:
        track["precision"] = _on_picture(ax, np.zeros(2), np.array([0.0, 1.0]))[1]
    return track
