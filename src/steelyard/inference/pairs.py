"""Two values that vary together, and each test of their difference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.inference import bounds
from steelyard.inference.spread import Spread
from steelyard.support.arrays import Floats, Ints

# Past this skewness of a difference, Student's interval is stretched towards the long tail.
SKEWED = 0.25

# From the tail left outside each bound, for some of the entries, to the margins below and above.
Margins = Callable[[Floats, Ints], tuple[Floats, Floats]]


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
    def units(self) -> Floats:
        return np.minimum(self.a.units, self.b.units)

    def mover(self, tail: Floats, at: Ints) -> tuple[Floats, Floats]:
        """Join each side's own bounds by their correlation (Zou and Donner 2008)."""
        a, b = self.a[at], self.b[at]
        product = np.sqrt(self.variance_a[at] * self.variance_b[at])
        link = -np.clip(np.where(product > 0, self.covariance[at] / product, 0), -1, 1)
        (low_a, high_a), (low_b, high_b) = a.bounds_for_rows(tail), b.bounds_for_rows(tail)
        down = bounds.joined(a.value - low_a, high_b - b.value, link)
        up = bounds.joined(high_a - a.value, b.value - low_b, link)
        return self._with_luck(down, up, tail, at)

    @property
    def skew(self) -> Floats:
        return np.where(self.variance > 0, self.third / self.variance**1.5, 0)

    def student(self, tail: Floats, at: Ints) -> tuple[Floats, Floats]:
        """Student's interval. Where every unit shows the same gap, unseen ones may reverse it."""
        units, skew, gap = self.units[at], self.skew[at], self.difference[at]
        error = np.sqrt(self.variance[at] * units / np.maximum(units - 1, 1))
        low, high = bounds.skew_t_bounds(0, error, skew * (np.abs(skew) > SKEWED), units - 1, tail)
        unseen = 2 * bounds.unseen_share(units, tail) * gap * (error == 0)
        return self._with_luck(np.maximum(-low, unseen), np.maximum(high, -unseen), tail, at)

    @property
    def luck(self) -> Floats:
        """As in a spread. The runs of one model say nothing of the other's."""
        each = (own.luck for own in (self.a, self.b) if own.luck is not None)
        return sum(each, np.zeros((2, len(self.a.value))))

    def _with_luck(self, down: Floats, up: Floats, tail: Floats, at: Ints) -> tuple[Floats, Floats]:
        luck = self.luck[:, at]
        if not luck.any():
            return down, up
        return bounds.with_luck((down, up), self.variance[at], luck, tail)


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


def inverted(margins: Margins, both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    """An interval, and as its p-value twice the tail at which it would just reach 0."""
    gap = both.difference[at]
    down, up = margins(np.full(len(at), tail), at)
    size, z = np.abs(gap), np.zeros(len(at))
    # The margin grows about in proportion to the normal quantile, so a few secants find it.
    below, above = np.zeros(len(at)), np.full(len(at), bounds.LARGEST_QUANTILE)
    last_z, last_miss = np.zeros(len(at)), -size
    trial = np.clip(
        np.nan_to_num(size / np.sqrt((both.variance + both.luck[0])[at]), nan=1), 0.1, 8
    )
    open_ = np.flatnonzero((size > 0) & ~np.isnan(down + up))
    for _ in range(40):
        if not len(open_):
            break
        k, here = open_, trial[open_]
        miss = np.where(gap[k] > 0, *margins(bounds.normal_tail(here), at[k])) - size[k]
        # With few degrees of freedom, a margin can be so vast that a secant would not move.
        miss = np.fmin(miss, 3 * size[k])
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


def _mover(both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    return inverted(both.mover, both, at, tail)


def _student(both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    plain = (np.abs(both.skew[at]) <= SKEWED) & (both.variance[at] > 0) & (both.luck[0, at] == 0)
    units = both.units[at]
    found = np.array(_symmetric(both, at, tail, units / np.maximum(units - 1, 1), units - 1))
    found[:, ~plain] = inverted(both.student, both, at[~plain], tail)
    return found[0], found[1], found[2]


def _symmetric(
    both: Pairs, at: Ints, tail: float, correction: Floats, freedom: Any
) -> tuple[Floats, Floats, Floats]:
    gap, error = both.difference[at], np.sqrt(both.variance[at] * correction)
    half = bounds.t_quantile(freedom, tail) * error
    return gap - half, gap + half, bounds.two_sided_p(np.where(gap == 0, 0, gap / error), freedom)


def _mcnemar(both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    """The exact test, with Bonett and Price's (2012) interval."""
    from scipy.special import betainc

    gap, rows = both.difference[at], both.a.units[at]
    lead, disputed = np.rint(gap * rows), np.rint(rows * (rows * both.variance[at] + gap * gap))
    more, fewer = (disputed + np.abs(lead)) / 2, (disputed - np.abs(lead)) / 2
    p_value = np.where(lead == 0, 1.0, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1))
    centre = lead / (rows + 2)
    half = bounds.normal_quantile(tail) * np.sqrt(
        ((disputed + 2) / (rows + 2) - centre**2) / (rows + 2)
    )
    return centre - half, centre + half, p_value


TESTS: dict[str, Callable[[Pairs, Ints, float], Any]] = {
    "mover": _mover,
    "student": _student,
    "mcnemar": _mcnemar,
    "t": lambda both, at, tail: _symmetric(
        both, at, tail, both.units[at] / (both.units[at] - 1), both.units[at] - 1
    ),
    "delong": lambda both, at, tail: _symmetric(
        both, at, tail, np.where(both.units[at] > 1, 1, np.nan), np.inf
    ),
    "unfit": lambda both, at, tail: (np.nan,) * 3,
}
