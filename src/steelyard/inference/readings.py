"""A metric's estimate with all that a report says about it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.inference.bounds import unseen_share
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Measure
from steelyard.results import Estimate, Undefined
from steelyard.support.arrays import Floats


@dataclass(frozen=True)
class Reading:
    estimate: Estimate
    # The rows that the value is a share of, or else all rows.
    n: float
    # How many independent rows or clusters the value mostly rests on.
    units: float
    # The skewness of the estimate, where a long tail can defeat the interval.
    skew: float = 0.0
    baseline: float | None = None


@dataclass(frozen=True)
class Found:
    """What a method found, for one value or for an array of them. Bounds are NaN where unknown."""

    low: Any
    high: Any
    method: Any
    n: Any
    units: Any
    skew: Any = 0.0
    reps: int = 0
    reps_used: Any = 0

    def readings(self, values: list[float], baselines: Any, settings: Settings) -> list[Reading]:
        columns = self.low, self.high, self.method, self.n, self.units, self.skew, self.reps_used
        lists = (np.broadcast_to(c, len(values)).tolist() for c in (*columns, baselines))
        readings = []
        for value, low, high, method, n, units, skew, used, baseline in zip(
            values, *lists, strict=True
        ):
            if isinstance(value, Undefined):
                low = high = value
            elif math.isnan(low) or math.isnan(high):
                low = high = Undefined(self._why_no_bounds(value, used))
            else:
                low, high = float(min(low, value)), float(max(high, value))
            estimate = Estimate(value, low, high, settings.level, method, self.reps, int(used))
            known = None if math.isnan(baseline) else baseline
            readings.append(Reading(estimate, n, units, skew, known))
        return readings

    def _why_no_bounds(self, value: float, used: float) -> str:
        if math.isinf(value):
            return "the value is infinite"
        return "too few usable resamples" if self.reps and used < 2 else "too few rows or clusters"


def scaled_range(measure: Measure) -> tuple[float, float]:
    """The metric's range on the scale of its interval."""
    with np.errstate(all="ignore"):
        low, high = sorted(measure.metric.scale.forward(np.array(measure.bounds, np.float64)))
    return low, high


def unscaled(measure: Measure, low: Any, high: Any) -> tuple[Floats, Floats]:
    """Bounds back on the metric's own scale, and within its range."""
    ends = [measure.metric.scale.back(np.clip(end, *scaled_range(measure))) for end in (low, high)]
    return np.minimum(*ends), np.maximum(*ends)


def without_spread(
    measure: Measure, value: Any, baseline: Any, units: Any, tail: float
) -> tuple[Any, Any]:
    """Scaled bounds where every row scored alike.

    Rows too rare to have been seen may score anywhere from perfect to as badly as doing nothing.
    """
    unseen = unseen_share(units, tail)
    reach = np.fmax(np.abs(measure.metric.scale.forward(baseline) - value), np.abs(value))
    return value - unseen * np.abs(value), value + unseen * np.where(reach > 0, reach, 1.0)
