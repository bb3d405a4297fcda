"""Two values that vary together, and each test of their difference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.inference import bounds
from steelyard.inference.spread import Spread
from steelyard.support.arrays import Floats, Ints
from steelyard.support.parallel import in_threads, thread_count

# Past this skewness of a difference, Student's interval is stretched towards the long tail.
_SKEWED = 0.25
_WORTH_A_THREAD = 2000

# From the tail left outside each bound, for some of the entries, to the margins below and above.
Margins = Callable[[Floats, Ints], tuple[Floats, Floats]]
# The lower bounds, the upper bounds and the p-values.
Tested = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Pairs:
    """Two flat spreads, and how each two entries vary together on their own scale."""

    a: Spread
    b: Spread
    # The variances and covariance; the third moment of a − b; the factor G / (G − 1).
    variance_a: Floats
    variance_b: Floats
    covariance: Floats
    third: Floats
    correction: Floats
    # From 0 for identical predictions to 1 for unlike ones. See `blunders.py` for both.
    disagreement: Floats | float = 1.0
    # How far one row that the sample missed could move a − b down, and up.
    blunder: Floats | float = 0.0
    # The skewness to correct for, where that is not what the sample shows.
    assumed_skew: Floats | None = None

    @property
    def difference(self) -> Floats:
        return self.a.value - self.b.value

    @property
    def variance(self) -> Floats:
        total = self.variance_a + self.variance_b
        variance = total - 2 * self.covariance
        rounding = 1e-13 * total + np.square(1e-12 * (np.abs(self.a.value) + np.abs(self.b.value)))
        return np.where(variance <= rounding, 0.0, variance)

    @property
    def skew(self) -> Floats:
        return np.where(self.variance > 0, self.third / self.variance**1.5, 0)

    @property
    def corrected_skew(self) -> Floats:
        if self.assumed_skew is not None:
            return self.assumed_skew
        return np.where(np.abs(self.skew) > _SKEWED, self.skew, 0)

    @property
    def units(self) -> Floats:
        return np.minimum(self.a.units, self.b.units)

    @property
    def blunders(self) -> Floats:
        return np.broadcast_to(self.blunder, (2, len(self.a.value)))

    @property
    def run_variance(self) -> Floats:
        """As `Spread.seed_variance`. The runs of one model say nothing of the other's."""
        each = (side.seed_variance for side in (self.a, self.b) if side.seed_variance is not None)
        return sum(each, np.zeros((2, len(self.a.value))))

    def mover(self, tail: Floats, at: Ints) -> tuple[Floats, Floats]:
        """Join each side's own margins by their correlation (Zou and Donner 2008).

        Their formula keeps the gap between the two margins even for identical models. Here that
        part counts only as far as the models disagree, unless the normal margin needs it.
        """
        a, b = self.a[at], self.b[at]
        product = np.sqrt(self.variance_a[at] * self.variance_b[at])
        correlation = np.clip(np.where(product > 0, self.covariance[at] / product, 0), -1, 1)
        disagreement = np.broadcast_to(self.disagreement, self.a.value.shape)[at]
        normal = bounds.normal_quantile(tail) * np.sqrt(self.variance[at])

        def joined(first: Floats, second: Floats) -> Floats:
            full = bounds.joined(first, second, -correlation)
            less = np.sqrt(np.maximum(full**2 - (1 - disagreement) * (first - second) ** 2, 0))
            margin = np.where(disagreement < 1, np.fmax(less, np.minimum(normal, full)), full)
            return np.where(disagreement > 0, margin, 0)

        (low_a, high_a), (low_b, high_b) = a.bounds_for_rows(tail), b.bounds_for_rows(tail)
        down = joined(a.value - low_a, high_b - b.value)
        up = joined(high_a - a.value, b.value - low_b)
        return self._with_runs(down, up, tail, at)

    def student_terms(self, at: Ints) -> tuple[Floats, Floats, Floats]:
        """The standard error, the skewness to correct for and the degrees of freedom."""
        units = self.units[at]
        error = np.sqrt(self.variance[at] * units / np.maximum(units - 1, 1))
        return error, self.corrected_skew[at], units - 1

    def student(self, tail: Any, at: Ints) -> tuple[Floats, Floats]:
        """Student's margins, or if more, those for rows that the sample may have missed."""
        error, skew, freedom = self.student_terms(at)
        low, high = bounds.skew_t_bounds(0, error, skew, freedom, tail)
        # Where every unit shows the same gap, unseen ones may show its opposite.
        reversal = 2 * bounds.unseen_share(freedom + 1, tail) * self.difference[at] * (error == 0)
        # A sample that should hold k blunders holds none with chance exp(−k).
        unseen = -np.log(tail) * self.blunders[:, at]
        down, up = np.maximum([-low, high], np.maximum([reversal, -reversal], unseen))
        return self._with_runs(down, up, tail, at)

    def _with_runs(self, down: Floats, up: Floats, tail: Floats, at: Ints) -> tuple[Floats, Floats]:
        of_runs = self.run_variance[:, at]
        if not of_runs.any():
            return down, up
        return bounds.with_seed_variance((down, up), self.variance[at], of_runs, tail)

    def right_or_wrong_step(self, is_share: bool) -> Floats:
        """Where both score every row with one of the same two values, the gap between those.

        Otherwise NaN. The moments of both together give the only two values that could be, in
        whatever unit, and each side must then have the moments of so many hits.
        """
        rows, half = self.units, self.difference / 2
        second = np.array([self.variance_a, self.variance_b]) * rows
        third = np.array([self.a.skew, self.b.skew]) * second**1.5 * np.sqrt(rows)
        step, shares = np.ones_like(rows), np.array([self.a.value, self.b.value])
        fits: Any = True
        if not is_share:
            pooled = second.mean(axis=0) + half * half
            lean = (third.mean(axis=0) + 1.5 * half * (second[0] - second[1])) / pooled
            step = np.sqrt(lean * lean + 4 * pooled)
            shares = (np.array([half, -half]) + (step - lean) / 2) / step
            binomial_third = shares * (1 - shares) * (1 - 2 * shares)
            fits = np.isclose(third / step**3, binomial_third, 1e-6, 1e-9)
            # Any two sides with the same moments would fit. They are level under either test.
            fits &= np.abs(self.difference) * rows / step > 0.5
            fits &= np.isclose(shares * rows, np.rint(shares * rows), 1e-9, 1e-4)
        fits &= np.isclose(second / step**2, shares * (1 - shares), 1e-6, 1e-12)
        return np.where(fits.all(axis=0), step, np.nan)


def agreeing(
    gap: Floats, low: Floats, high: Floats, p_value: Floats, tail: float
) -> tuple[Floats, Floats]:
    """Where the bound nearer 0 disagrees with the p-value, move it to where the p-value puts it."""
    low, high = np.minimum(low, gap), np.maximum(high, gap)
    significant = p_value < 2 * tail
    disagree = (significant != ((low > 0) | (high < 0))) & ~np.isnan(p_value)
    ratio = bounds.normal_quantile(tail) / np.maximum(bounds.normal_quantile(p_value / 2), 1)
    near = gap * np.where(significant, np.maximum(1 - ratio, 1e-9), np.minimum(1 - ratio, 0))
    return np.where(disagree & (gap > 0), near, low), np.where(disagree & (gap < 0), near, high)


def inverted(margins: Margins, both: Pairs, at: Ints, tail: float) -> Tested:
    """An interval, and as its p-value twice the tail at which it would just reach 0."""
    parts = np.array_split(at, min(len(at) // _WORTH_A_THREAD + 1, thread_count()))
    each = in_threads(lambda part: _inverted(margins, both, part, tail), parts)
    low, high, p_value = np.hstack(list(each))
    return low, high, p_value


@np.errstate(all="ignore")
def _inverted(margins: Margins, both: Pairs, at: Ints, tail: float) -> Tested:
    gap = both.difference[at]
    down, up = margins(np.full(len(at), tail), at)
    size, z = np.abs(gap), np.zeros(len(at))
    # The margin grows about in proportion to the normal quantile, so a few secants find it.
    below, above = np.zeros(len(at)), np.full(len(at), bounds.LARGEST_QUANTILE)
    last_z, last_miss = np.zeros(len(at)), -size
    trial = np.clip(
        np.nan_to_num(size / np.sqrt((both.variance + both.run_variance[0])[at]), nan=1), 0.1, 8
    )
    open_ = np.flatnonzero((size > 0) & ~np.isnan(down + up))
    for _ in range(40):
        if not len(open_):
            break
        k, here = open_, trial[open_]
        miss = np.where(gap[k] > 0, *margins(bounds.normal_tail(here), at[k])) - size[k]
        # With few degrees of freedom, a margin can be so vast that a secant would not move.
        miss = np.fmin(miss, 3 * size[k])
        # A bound stops at the end of the range, so it may have reached a value there long before.
        stopped = (both.b.value[at[k]] == both.a.measure.bounds[0]) & (
            np.abs(miss) < 1e-12 * size[k]
        )
        miss = np.where(stopped, size[k], miss)
        below[k], above[k] = np.where(miss < 0, here, below[k]), np.where(miss < 0, above[k], here)
        secant = np.minimum(
            here - miss * (here - last_z[k]) / (miss - last_miss[k]), bounds.LARGEST_QUANTILE
        )
        inside = (secant > below[k]) & ((secant < above[k]) | (above[k] == bounds.LARGEST_QUANTILE))
        z[k] = trial[k] = np.where(inside | (miss == 0), secant, (below[k] + above[k]) / 2)
        last_z[k], last_miss[k] = here, miss
        open_ = k[np.abs(trial[k] - here) > 1e-4]
    p_value = np.where(np.isnan(down + up), np.nan, 2 * bounds.normal_tail(z))
    return gap - down, gap + up, p_value


def student_test(both: Pairs, at: Ints, tail: float) -> Tested:
    """The p-value is the largest of those at which each margin of `Pairs.student` reaches 0."""
    if both.run_variance.any():
        return inverted(both.student, both, at, tail)
    gap, (error, skew, freedom) = both.difference[at], both.student_terms(at)
    down, up = both.student(tail, at)
    plain = np.abs(gap) / error
    statistic = np.clip(bounds.unskewed(plain, skew * np.sign(gap)), 0, plain)
    p_value = np.where(error == 0, 0.5**freedom, bounds.two_sided_p(statistic, freedom))
    p_of_blunders = 2 * np.exp(-np.abs(gap) / np.where(gap > 0, *both.blunders[:, at]))
    return (
        gap - down,
        gap + up,
        np.where(gap == 0, 1, np.maximum(p_value, p_of_blunders).clip(0, 1)),
    )


def symmetric_test(both: Pairs, at: Ints, tail: float, *, is_normal: bool) -> Tested:
    """The textbook's t test, or DeLong's, whose variance needs no correction."""
    gap, units = both.difference[at], np.where(both.units[at] > 1, both.units[at], np.nan)
    freedom = units * np.inf if is_normal else units - 1
    error = np.sqrt(both.variance[at] * (1 + 1 / freedom))
    half = bounds.t_quantile(freedom, tail) * error
    return gap - half, gap + half, bounds.two_sided_p(np.where(gap == 0, 0, gap / error), freedom)


def _disputed_rows(both: Pairs, at: Ints, step: Floats) -> tuple[Floats, Floats, Floats]:
    """The rows on which only a scores the higher value, those on which only b does, and all."""
    gap, variance, rows = both.difference[at] / step, both.variance[at] / step**2, both.units[at]
    lead, disputed = np.rint(gap * rows), np.rint(rows * (rows * variance + gap * gap))
    return (disputed + lead) / 2, (disputed - lead) / 2, rows


def tango_test(both: Pairs, at: Ints, tail: float, steps: Floats) -> Tested:
    """Tango's (1998) score interval. Its test is McNemar's without a continuity correction."""
    only_a, only_b, rows = _disputed_rows(both, at, steps[at])
    low, high = np.array(bounds.tango(only_a, only_b, rows, tail)) * steps[at]
    statistic = (only_a - only_b) / np.sqrt(np.maximum(only_a + only_b, 1))
    return low, high, bounds.two_sided_p(statistic)


def mcnemar_test(both: Pairs, at: Ints, tail: float, steps: Floats) -> Tested:
    """The exact test, with Bonett and Price's (2012) interval."""
    from scipy.special import betainc

    only_a, only_b, rows = _disputed_rows(both, at, steps[at])
    more, fewer = np.maximum(only_a, only_b), np.minimum(only_a, only_b)
    p_value = np.where(more == fewer, 1.0, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1))
    centre = (only_a - only_b) / (rows + 2)
    half = bounds.normal_quantile(tail) * np.sqrt(
        ((more + fewer + 2) / (rows + 2) - centre**2) / (rows + 2)
    )
    return (centre - half) * steps[at], (centre + half) * steps[at], p_value
