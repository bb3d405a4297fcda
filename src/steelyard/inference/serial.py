"""The spread of a sum over periods that may be correlated with their neighbours.

This is the equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson (2018). The
periods' summed influences are projected on a few slow cosines. Each projection varies as the whole
sum does, and they are nearly independent, so they stand in for as many clusters less one.

The cosines run on a clock that ticks with the rows that a value rests on. So uneven periods, a
group that is there for only part of the time and positives that come in bursts need no case of
their own. With even periods it is the published estimator.
"""

from typing import NamedTuple

import numpy as np

from steelyard.support.arrays import Bools, Floats, Ints, bin_sums, diagonal, starts_of_runs
from steelyard.support.parallel import spans

# With fewer degrees of freedom an interval is of little use. More than the most would narrow it by
# under 6%, and would let a period that is too short hide the correlation.
_FEWEST_COSINES, _MOST_COSINES = 4, 21
# Persistence is judged on so many stretches of time for each cosine. Past this correlation between
# neighbouring stretches, the cosines are likely to miss a fifth of the variance or more. It must
# also be so many standard errors from 0.
_STRETCHES, _PERSISTENT, _ERRORS = 4, 0.4, 2.3
_VALUES_AT_ONCE = 1 << 18


class Serial(NamedTuple):
    """What moments over time tell besides. The groups are on the last axis."""

    # Kish's number of periods, or of clusters if they are fewer.
    effective: Floats
    # The degrees of freedom plus 1, which is as many independent clusters as would tell as much.
    units: Floats
    # For each influence: whether it, or its difference from another, changes too slowly.
    persistent: Bools


def cosines_for(periods: Floats) -> Floats:
    """The degrees of freedom, 0.4 T^(2/3) for T periods."""
    wanted = np.clip(np.floor(0.4 * periods ** (2 / 3) + 1e-9), _FEWEST_COSINES, _MOST_COSINES)
    return np.asarray(np.clip(np.ceil(periods - 1.01), 0, wanted))


class Clock:
    """Cells, each one group in one period, in the order of their groups and then of time."""

    def __init__(self, groups: Ints, count: int, amounts: Floats) -> None:
        self._groups, self._count = groups, count
        self.share = share = np.nan_to_num(amounts / self.sums(amounts)[groups])
        ends, first = np.cumsum(share), starts_of_runs(groups)
        before = (ends - share)[first][np.cumsum(first) - 1]
        # The middle of each cell, from 0 to 1 within its group.
        self._middle = ends - before - share / 2
        self.periods = np.nan_to_num(1 / self.sums(np.square(share)), posinf=0)
        self.freedom = cosines_for(self.periods)

    def sums(self, values: Floats) -> Floats:
        if self._count == 1:
            return np.asarray(values.sum(axis=-1, keepdims=True))
        return bin_sums(values, self._groups, self._count)

    def stretches(self, count: Floats) -> Ints:
        """Each cell's place among so many even stretches of its group's time."""
        most = np.maximum(count, 1)[self._groups]
        return np.asarray(np.clip(self._middle * most, 0, most - 1), np.intp)

    def covariance(self, totals: Floats) -> Floats:
        """Of the sums of each two lines of `totals` (influences × cells), in each group."""
        covariance = np.zeros((len(totals), len(totals), self._count))
        most, at_once = int(self.freedom.max()), max(_VALUES_AT_ONCE // totals.size, 1)
        for j in (np.arange(run.start, run.stop)[:, None] + 1 for run in spans(most, at_once)):
            # The mean over each cell, which takes nothing from a level that all cells share.
            cosine = np.cos(np.pi * j * self._middle) * np.sinc(j * self.share / 2)
            norm = self.sums(self.share * np.square(cosine)) * self.freedom
            weight = np.where((j <= self.freedom) & (norm > 0), 1 / norm, 0)
            projected = self.sums(totals[:, None] * cosine)
            covariance += np.einsum("ajg,bjg->abg", projected * weight, projected)
        return covariance

    def products(self, left: Floats, right: Floats) -> Floats:
        return np.array([self.sums(line * right) for line in left])

    def third_moments(self, totals: Floats, second: Floats) -> Floats:
        """Such that each value and each difference keeps the skewness that it has over periods."""
        plain, third = self.products(totals, totals), self.products(np.square(totals), totals)
        growth = np.nan_to_num(np.abs(diagonal(second) / diagonal(plain)) ** 0.75, posinf=0)
        of_pairs = np.nan_to_num(np.abs(_apart(second) / _apart(plain)) ** 1.5, posinf=0)
        each, mirrored = diagonal(third), third.swapaxes(0, 1)
        cubed = (each[:, None] - each - 3 * (third - mirrored)) * of_pairs
        each = each * np.square(growth)
        shared = (third + mirrored) / 2 * growth[:, None] * growth
        return np.asarray(shared + (each[:, None] - each - cubed) / 6)

    def persistent(self, totals: Floats) -> Bools:
        count = np.minimum(_STRETCHES * self.freedom, np.floor(self.periods + 0.01))
        most = max(int(count.max()), 1)
        place = self._groups * most + self.stretches(count)
        sums = bin_sums(totals, place, self._count * most).reshape(len(totals), -1, most)
        plain = np.einsum("ags,bgs->abg", sums, sums)
        lagged = np.einsum("ags,bgs->abg", sums[..., 1:], sums[..., :-1])
        limit = np.maximum(_PERSISTENT, _ERRORS / np.sqrt(count))
        of_pairs = _apart(lagged) > limit * _apart(plain) + 1e-12 * diagonal(plain)
        alone = diagonal(lagged) > limit * diagonal(plain)
        # A difference has the caveats of both its sides.
        return np.asarray(alone | (of_pairs & ~alone).any(axis=1))


def _apart(moments: Floats) -> Floats:
    """The same moment of a − b, for every a and b."""
    each = diagonal(moments)
    return np.asarray(each[:, None] + each - moments - moments.swapaxes(0, 1))


def positive_part(covariance: Floats) -> Floats:
    """The nearest covariance in each group under which no variance is negative."""
    known = np.nan_to_num(np.moveaxis(covariance, -1, 0), posinf=0, neginf=0)
    values, vectors = np.linalg.eigh(known)
    return np.asarray(np.einsum("gak,gk,gbk->abg", vectors, np.maximum(values, 0), vectors))
