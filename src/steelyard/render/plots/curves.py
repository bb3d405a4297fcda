"""A detector's curve made ready to draw: thinned, with its band and its chosen points."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.content.points import point_label
from steelyard.summaries.operating_points import OperatingPoints, only_at
from steelyard.support.arrays import Floats

MOST_POINTS = 1200
# Many models share this many points, which bounds the size of a page.
_MOST_POINTS_IN_ALL = 3600
SMALLEST_RATE = 1e-9


class Mark(NamedTuple):
    """A chosen operating point. `at` holds its threshold, and whatever chose that."""

    at: Mapping[str, Any]
    tp: float
    fp: float

    @property
    def threshold(self) -> float:
        threshold: float = self.at["threshold"]
        return threshold

    @property
    def label(self) -> str:
        return point_label(self.at)


class Band(NamedTuple):
    x: Floats
    low: Floats
    high: Floats


class Bands(NamedTuple):
    """Recall at each false positive rate, and precision at each recall."""

    roc: Band
    pr: Band
    level: float


class Curve(NamedTuple):
    model: str
    points: OperatingPoints
    roc_auc: float
    average_precision: float
    marks: Sequence[Mark]
    bands: Bands | None

    @property
    def positives(self) -> float:
        return float(self.points.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.points.fp[-1])


def smallest_rate(counts: Floats) -> float:
    """The least share above 0 that running counts reach."""
    return max(float(counts[counts > 0][0] / counts[-1]), SMALLEST_RATE)


def rate_grid(smallest: float, size: int) -> Floats:
    """Shares from 0 to 1 that are close together on a linear axis and on a logarithmic one."""
    return np.union1d(np.linspace(0, 1, size + 1), np.geomspace(smallest, 1, size))


def thinned(points: OperatingPoints, models: int = 1) -> OperatingPoints:
    """At most `MOST_POINTS` real operating points, densest where errors of either kind are few."""
    most = min(MOST_POINTS, max(_MOST_POINTS_IN_ALL // models, MOST_POINTS // 3))
    if len(points) <= most:
        return points
    tp, fp, size = points.tp, points.fp, most // 10
    alarms = fp[-1] * rate_grid(smallest_rate(fp), size)
    rising = rate_grid(smallest_rate(tp), size // 2)
    finds = tp[-1] * np.concatenate([rising, 1 - rising])
    # The point before each crossing is kept too, so that a corner or a tie keeps its shape.
    crossings = np.concatenate([np.searchsorted(fp, alarms, "right"), np.searchsorted(tp, finds)])
    lowest_first = points.thresholds[::-1]
    finite = lowest_first[np.isfinite(lowest_first)]
    even = np.linspace(0, 1, size)
    scores = float(finite[0]) * (1 - even) + float(finite[-1]) * even
    spaced = len(points) - 1 - np.searchsorted(lowest_first, scores)
    wanted = np.concatenate([crossings, crossings - 1, spaced, [0, len(points) - 1]])
    kept = np.unique(np.clip(wanted, 0, len(points) - 1))
    return only_at(points, kept)
