"""Interval bounds from counts, moments and resampled values. All but the last work on arrays."""

import math
from typing import Any

import numpy as np

from steelyard.support.arrays import Floats

Bounds = tuple[Any, Any]

# Wilson's interval dips below its level when this few rows fall on one side.
EXACT_BELOW = 10
# The weight, in rows, of the worst and the best case that `beta_bounds` allows for.
_UNSEEN = 0.5
# Below this shape, more variance makes a beta distribution's central interval narrower.
_PILED_UP = 0.1


def normal_quantile(tail: float) -> float:
    from scipy.special import ndtri

    return float(-ndtri(tail))


def t_quantile(freedom: Any, tail: float) -> Any:
    from scipy.special import stdtrit

    return -stdtrit(np.maximum(freedom, 1), tail)


def two_sided_p(statistic: float, freedom: float = math.inf) -> float:
    from scipy.special import ndtr, stdtr

    if freedom == math.inf:
        return float(2 * ndtr(-abs(statistic)))
    return float(2 * stdtr(max(freedom, 1), -abs(statistic)))


def wald(k: Any, n: Any, tail: float) -> Bounds:
    half = normal_quantile(tail) * np.sqrt(k * (n - k) / n) / n
    return np.maximum(k / n - half, 0), np.minimum(k / n + half, 1)


def wilson(k: Any, n: Any, tail: float) -> Bounds:
    z = normal_quantile(tail)
    centre, half = k + z * z / 2, z * np.sqrt(k * (n - k) / n + z * z / 4)
    low, high = (centre - half) / (n + z * z), (centre + half) / (n + z * z)
    return np.where(k == 0, 0.0, low), np.where(k == n, 1.0, high)


def exact(k: Any, n: Any, tail: float) -> Bounds:
    """Clopper and Pearson's interval."""
    from scipy.special import betaincinv

    low, high = betaincinv(k, n - k + 1, tail), betaincinv(k + 1, n - k, 1 - tail)
    return np.where(k == 0, 0.0, low), np.where(k == n, 1.0, high)


PROPORTION_METHODS = {"wilson": wilson, "exact": exact, "wald": wald}


def small_sample_factor(units: Any, tail: float) -> Any:
    """How much wider an interval must be when its spread is resampled from so few units."""
    units = np.maximum(units, 2)
    return t_quantile(units - 1, tail) / normal_quantile(tail) * np.sqrt(units / (units - 1))


def beta_bounds(share: Any, variance: Any, rows: Any, tail: float) -> Bounds:
    """Bounds for a value from 0 to 1, from beta distributions that match its moments.

    A sample may have missed the worst kind of row, or the best. So each bound mixes in part of
    such a row among the `rows` that the value rests on, as exact binomial bounds do with a whole
    one. That keeps the interval open around a perfect score.
    """
    from scipy.special import betaincinv

    kept = rows / (rows + _UNSEEN)
    kept_variance = kept * (1 - kept) / (rows + _UNSEEN + 1)

    def lower(share: Any) -> Any:
        mean = share * kept
        spread = variance * (kept * kept + kept_variance) + share * share * kept_variance
        size = np.maximum(mean * (1 - mean) / spread - 1, 0.01)
        bound = betaincinv(mean * size, (1 - mean) * size, tail)
        # A beta that is piled up at 1 keeps all its variance beyond the quantile.
        normal = np.maximum(share - normal_quantile(tail) * np.sqrt(spread), 0)
        bound = np.where((1 - mean) * size < _PILED_UP, np.minimum(bound, normal), bound)
        return np.where(share > 0, np.minimum(bound, share), 0.0)

    return lower(share), 1 - lower(1 - share)


def skew_t_bounds(value: Any, error: Any, skew: Any, freedom: Any, tail: float) -> Bounds:
    """Student's interval, stretched towards the long tail by Hall's (1992) transformation.

    `error` and `skew` are the standard error and the skewness of the estimate.
    """
    t = t_quantile(freedom, tail)
    skew = np.where(np.abs(skew) < 1e-6, 1e-6, skew)

    def studentized(quantile: Any) -> Any:
        return 3 / skew * (np.cbrt(1 + skew * (quantile - skew / 6)) - 1)

    return (
        value - error * np.maximum(studentized(t), t),
        value - error * np.minimum(studentized(-t), -t),
    )


def unseen_share(units: Any, tail: float) -> Any:
    """The largest share of a population that so many draws could plausibly all have missed."""
    return -np.expm1(math.log(tail) / np.maximum(units, 1))


def ratio_bounds(top: tuple[float, float, float], bottom: tuple[float, float, float]) -> Bounds:
    """Bounds on the ratio of two independent rates, each given as value, low and high.

    The margins add in squares on the log scale, or in full where a rate or a bound is 0.
    """

    def lower(top: Floats, bottom: Floats) -> float:
        if not (top[1] > 0 and bottom[0] > 0):
            return float(top[1] / bottom[2])
        margin = math.hypot(math.log(top[0] / top[1]), math.log(bottom[2] / bottom[0]))
        return float(top[0] / bottom[0] * math.exp(-margin))

    with np.errstate(divide="ignore", over="ignore"):
        first, second = np.array(top), np.array(bottom)
        return lower(first, second), float(np.divide(1, lower(second, first)))


def sorted_percentile(ordered: Floats, p: float) -> float:
    position = min(max(p, 0.0), 1.0) * (len(ordered) - 1)
    below, above = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
    if below == above:
        return below
    if math.isinf(below) or math.isinf(above):
        return below if math.isinf(below) and (position % 1 <= 0.5 or above < math.inf) else above
    return below + (above - below) * (position % 1)
