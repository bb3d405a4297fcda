"""Interval bounds from counts, moments and resampled values."""

import math
from typing import Any

import numpy as np

from steelyard.support.arrays import Floats

Bounds = tuple[Any, Any]

# Past this normal quantile, its tail is too small for double precision.
LARGEST_QUANTILE = 37.0
# The weight, in rows, of the worst and the best case that `beta_bounds` allows for.
_UNSEEN = 0.5
# Below this shape, more variance makes a beta distribution's central interval narrower.
_PILED_UP = 0.1


def normal_quantile(tail: Any) -> Any:
    from scipy.special import ndtri

    return -ndtri(tail)


def normal_tail(quantile: Any) -> Any:
    from scipy.special import ndtr

    return ndtr(-quantile)


def t_quantile(freedom: Any, tail: Any) -> Any:
    from scipy.special import stdtrit

    return np.abs(stdtrit(np.maximum(freedom, 1), tail))


def two_sided_p(statistic: Any, freedom: Any = math.inf) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(np.maximum(freedom, 1), -np.abs(statistic))


def joined(first: Any, second: Any, correlation: Any) -> Any:
    """The margin of a sum, from the margins of its two parts."""
    return np.sqrt(
        np.maximum(first * first + second * second + 2 * correlation * first * second, 0)
    )


def with_seed_variance(margins: Bounds, variance: Any, seed_variance: Any, tail: Any) -> Bounds:
    """Widen the rows' margins by `Spread.seed_variance`, with Welch and Satterthwaite's freedom."""
    freedom = np.where(
        seed_variance[1] > 0, np.square(variance + seed_variance[0]) / seed_variance[1], np.inf
    )
    z, t = normal_quantile(tail), t_quantile(freedom, tail)
    down, up = (t * np.sqrt(np.square(margin / z) + seed_variance[0]) for margin in margins)
    return down, up


def wald(k: Any, n: Any, tail: Any) -> Bounds:
    half = normal_quantile(tail) * np.sqrt(k * (n - k) / n) / n
    return np.maximum(k / n - half, 0), np.minimum(k / n + half, 1)


def wilson(k: Any, n: Any, tail: Any) -> Bounds:
    z = normal_quantile(tail)
    centre, half = k + z * z / 2, z * np.sqrt(k * (n - k) / n + z * z / 4)
    low, high = (centre - half) / (n + z * z), (centre + half) / (n + z * z)
    return np.where(k == 0, 0.0, low), np.where(k == n, 1.0, high)


def exact(k: Any, n: Any, tail: Any) -> Bounds:
    """Clopper and Pearson's interval."""
    from scipy.special import betainccinv, betaincinv

    low, high = betaincinv(k, n - k + 1, tail), betainccinv(k + 1, n - k, tail)
    return np.where(k == 0, 0.0, low), np.where(k == n, 1.0, high)


PROPORTION_METHODS = {"wilson": wilson, "exact": exact, "wald": wald}


def tango(only_a: Any, only_b: Any, rows: Any, tail: Any) -> Bounds:
    """Tango's (1998) bounds on the difference of two shares of the same rows.

    They hold every difference that a score test does not reject.
    """
    gains, losses = np.array([only_a, only_b]), np.array([only_b, only_a])
    rejected, kept, z = np.full(gains.shape, -1.0), (gains - losses) / rows, normal_quantile(tail)
    for _ in range(52):
        gap = (rejected + kept) / 2
        # The likeliest share of rows lost, were this the true gap, solves a quadratic.
        linear = (2 * rows - gains + losses) * gap - gains - losses
        root = np.sqrt(np.maximum(linear**2 + 8 * rows * losses * gap * (1 - gap), 0))
        variance = (root - linear) / 2 + rows * gap * (1 - gap)
        too_low = gains - losses - rows * gap > z * np.sqrt(np.maximum(variance, 0))
        rejected, kept = np.where(too_low, gap, rejected), np.where(too_low, kept, gap)
    return kept[0], -kept[1]


def small_sample_factor(units: Any, tail: Any) -> Any:
    """How much wider an interval must be when its spread is resampled from so few units."""
    units = np.maximum(units, 2)
    return t_quantile(units - 1, tail) / normal_quantile(tail) * np.sqrt(units / (units - 1))


def beta_bounds(share: Any, variance: Any, rows: Any, tail: Any) -> Bounds:
    """Bounds for a value from 0 to 1, from beta distributions that match its moments.

    A sample may have missed the worst kind of row, or the best. So each bound mixes in part of
    such a row among its own number of `rows`, as exact binomial bounds do with a whole
    one. That keeps the interval open around a perfect score.
    """
    from scipy.special import betaincinv

    def lower(share: Any, rows: Any) -> Any:
        kept = rows / (rows + _UNSEEN)
        kept_variance = kept * (1 - kept) / (rows + _UNSEEN + 1)
        mean = share * kept
        spread = variance * (kept * kept + kept_variance) + share * share * kept_variance
        size = np.maximum(mean * (1 - mean) / spread - 1, 0.01)
        bound = betaincinv(mean * size, (1 - mean) * size, tail)
        # A beta that is piled up at 1 keeps all its variance beyond the quantile.
        normal = np.maximum(share - normal_quantile(tail) * np.sqrt(spread), 0)
        bound = np.where((1 - mean) * size < _PILED_UP, np.minimum(bound, normal), bound)
        return np.where(share > 0, np.minimum(np.nan_to_num(bound), share), 0.0)

    return lower(share, rows[0]), 1 - lower(1 - share, rows[1])


def skew_t_bounds(value: Any, error: Any, skew: Any, freedom: Any, tail: Any) -> Bounds:
    """Student's interval, stretched towards the long tail by Hall's (1992) transformation.

    `error` and `skew` are the standard error and the skewness of the estimate.
    """
    t = t_quantile(freedom, tail)

    def studentized(quantile: Any) -> Any:
        root = np.cbrt(1 + skew * (quantile - skew / 6))
        return 3 * (quantile - skew / 6) / (root * root + root + 1)

    return (
        value - error * np.maximum(studentized(t), t),
        value - error * np.minimum(studentized(-t), -t),
    )


def unskewed(statistic: Any, skew: Any) -> Any:
    """Hall's transformation of a t statistic, which `skew_t_bounds` inverts."""
    return statistic + skew * statistic**2 / 3 + skew**2 * statistic**3 / 27 + skew / 6


def unseen_share(units: Any, tail: Any) -> Any:
    """The largest share of a population that so many draws could plausibly all have missed."""
    return -np.expm1(np.log(tail) / np.maximum(units, 1))


def ratio_bounds(top: Any, bottom: Any) -> Bounds:
    """Bounds on the ratio of two independent rates, each given as value, low and high.

    The margins add in squares on the log scale, or in full where a rate or a bound is 0.
    """

    def lower(top: Floats, bottom: Floats) -> Any:
        margin = np.hypot(np.log(top[0] / top[1]), np.log(bottom[2] / bottom[0]))
        joint = top[0] / bottom[0] * np.exp(-margin)
        return np.where((top[1] > 0) & (bottom[0] > 0), joint, top[1] / bottom[2])

    with np.errstate(all="ignore"):
        first, second = np.array(top), np.array(bottom)
        return lower(first, second)[()], 1 / lower(second, first)


def order_statistics(share: float, rows: float, quantiles: Floats) -> Floats:
    """The ranks, as shares of the rows, between which a quantile lies at each normal quantile.

    The r-th of n rows has a share of the population before it that is Beta(r, n + 1 − r). Ranks are
    not rounded, and one below 1 says that no row is surely before the quantile.
    """
    from scipy.special import btdtria

    share, tails = min(max(share, 1e-300), 1 - 1e-16), normal_tail(np.minimum(quantiles, 7.5))
    chances, ranks = np.array([1 - tails, tails]), np.full((2, len(tails)), rows * share)
    for _ in range(4):
        after = np.maximum(rows + 1 - ranks, 1e-3)
        before = np.nan_to_num(btdtria(chances, after, share))
        ranks = np.clip(ranks + (before - ranks) * (1 - share), 0, rows + 1)
    # Further out than double precision reaches, the ranks go on in a straight line.
    beyond = np.maximum(quantiles / 7.5, 1)
    return np.asarray(np.clip(rows * share + (ranks - rows * share) * beyond, 0, rows + 1) / rows)


def fisher_p(hits: Floats, rows: Floats, other_hits: Floats, other_rows: Floats) -> Floats:
    """Fisher's exact test of two shares: twice the tail on the side of what was seen."""
    from scipy.special import gammaln

    flip = hits * other_rows > other_hits * rows
    a, c = np.where(flip, rows - hits, hits), np.where(flip, other_rows - other_hits, other_hits)
    b, d = rows - a, other_rows - c
    margins = gammaln(np.array([a + b, c + d, a + c, b + d]) + 1).sum(axis=0)
    chance = np.exp(margins - gammaln(np.array([a, b, c, d, a + b + c + d]) + 1).sum(axis=0))
    variance = (a + b) * (c + d) * (a + c) * (b + d) / (a + b + c + d) ** 3
    # With so many rows the sum is long, and the normal tail as good.
    large = variance > 1e4
    normal = normal_tail(((a + b) * (a + c) / (a + b + c + d) - a - 0.5) / np.sqrt(variance))
    tail, step, open_ = chance.copy(), 0, np.flatnonzero(~large)
    while len(open_):
        k, step = open_, step + 1
        chance[k] *= (a[k] - step + 1) * (d[k] - step + 1) / ((b[k] + step) * (c[k] + step))
        tail[k] += chance[k]
        open_ = k[chance[k] > 1e-13 * tail[k]]
    return np.asarray(np.minimum(2 * np.where(large, normal, tail), 1))


def central_range(ordered: Floats, tail: float) -> tuple[float, float]:
    """The percentiles that leave `tail` of sorted values outside each. NaN is passed over."""
    usable = ordered[~np.isnan(ordered)]
    if not len(usable):
        return math.nan, math.nan
    return sorted_percentile(usable, tail), sorted_percentile(usable, 1 - tail)


def sorted_percentile(ordered: Floats, p: float) -> float:
    position = min(max(p, 0.0), 1.0) * (len(ordered) - 1)
    below, above = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
    if below == above:
        return below
    if math.isinf(below) or math.isinf(above):
        return below if math.isinf(below) and (position % 1 <= 0.5 or above < math.inf) else above
    return below + (above - below) * (position % 1)
