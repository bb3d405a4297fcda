"""The search for rules whose rows pull a value down the most.

Nothing here is a test. Its constants decide which rules are put forward, and so bear on the power
of the test that follows, but not on its false findings.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from steelyard.analysis.slices.features import Feature
from steelyard.analysis.slices.halves import Half, units_of
from steelyard.support.arrays import Array, Bools, Floats, Ints

MOST_RULES = 4
# A slice is not most of the rows, and its score shrinks as if it had so many more of them.
_LARGEST_SHARE, _ADDED_ROWS = 0.75, 15
# Outliers count as no more than so many standard deviations.
_FURTHEST = 5
# Pairs are formed among the columns that score best alone, within these limits on the work.
_MOST_PAIRS, _MOST_PAIRED_ROWS, _FEWEST_PAIRS = 200, 10**7, 10
# Two ranges start from so many edges each, and then move to the best of all edges.
_COARSE_EDGES = 6
# What a rule must gain in z² / 2 for each condition, for each edge of a range, and to be taken for
# rows that do well.
_CONDITION_COST, _EDGE_COST, _GOOD_COST = 1.5, 1.0, 3.0
# Noise seldom scores more. A rule takes power from the others, so only the first may score less.
_CLEAR_SCORE = 5
# A second condition that gains less than this mostly trims lucky rows off a true slice.
_PAIR_MARGIN = 2


class Run(NamedTuple):
    """The bins of a feature from `start` to before `stop`."""

    feature: int
    start: int
    stop: int


class _ScoredRule(NamedTuple):
    score: float
    runs: tuple[Run, ...]


@dataclass(frozen=True, eq=False)
class Pulls:
    """How far each row raises a value, and the variance of that if no row were special."""

    sums: Floats
    variances: Floats
    # The variance of one observation of the class that varies most.
    of_one_row: float

    @classmethod
    def within_classes(
        cls, influences: Floats, classes: Ints, weights: Floats, counts: Floats
    ) -> "Pulls":
        """Each row is set against the others of its class, so no mix of classes stands out."""
        mass = weights * counts
        sizes = np.bincount(classes, mass)

        def centred(values: Floats) -> tuple[Floats, Floats]:
            values = values - np.nan_to_num(np.bincount(classes, mass * values) / sizes)[classes]
            squares, added = np.bincount(classes, mass * values**2), _ADDED_ROWS * mass.mean()
            return values, (squares + added * squares.sum() / sizes.sum()) / (sizes + added)

        values, spreads = centred(influences)
        limit = _FURTHEST * np.sqrt(spreads)[classes]
        values, spreads = centred(np.clip(values, -limit, limit))
        typical = np.average(weights, weights=mass) if mass.any() else 0
        return cls(mass * values, mass * weights * spreads[classes], spreads.max() * typical**2)

    def scores(self, sums: Floats, variances: Floats, total: float, effect: float) -> Floats:
        """z² / 2 of sets of rows against the rest, less a cost where they raise the value."""
        spread = variances * (1 - variances / total) + _ADDED_ROWS * self.of_one_row
        scores = np.square(sums) / (2 * effect * spread) - _GOOD_COST * (sums > 0)
        return np.where(variances <= _LARGEST_SHARE * total, scores, -np.inf)


class Search:
    """Over half of the rows. `influences` and `classes` have an entry for each of those."""

    def __init__(self, features: Sequence[Feature], half: Half) -> None:
        rows, chunk = half.rows, half.source.chunk
        self._features, self._codes = features, [feature.codes(rows) for feature in features]
        self._weights, self._counts = (
            np.ones(len(rows)) if each is None else each for each in (chunk.weights, chunk.counts)
        )
        self._units = units_of(chunk)
        self._of_units = [_is_constant_within(self._units, codes) for codes in self._codes]
        pairs = min(max(_MOST_PAIRED_ROWS // len(rows), _FEWEST_PAIRS), _MOST_PAIRS)
        self._paired = int((1 + math.sqrt(1 + 8 * pairs)) / 2)

    def rules(self, influences: Floats, classes: Ints) -> Iterator[tuple[Run, ...]]:
        """The best rule, then the best among the rows that it leaves, and so on.

        Rows that do unusually well are set aside too, or all the others would seem a weak slice.
        """
        left, earlier = np.ones(len(influences), bool), list[tuple[tuple[Run, ...], Bools]]()
        for _ in range(MOST_RULES):
            with np.errstate(all="ignore"):
                counts = self._counts * left
                pulls = Pulls.within_classes(influences, classes, self._weights, counts)
                score, runs = self._best(pulls)
            if not score > (_CLEAR_SCORE if earlier else 0):
                return
            inside = np.logical_and.reduce(
                [(self._codes[f] >= start) & (self._codes[f] < stop) for f, start, stop in runs]
            )
            if pulls.sums[inside].sum() < 0:
                if not any(self._is_near((runs, inside), other) for other in earlier):
                    yield runs
                earlier.append((runs, inside))
            if score <= _CLEAR_SCORE:
                return
            left &= ~inside

    def _is_near(self, *both: tuple[tuple[Run, ...], Bools]) -> bool:
        """Whether one holds most of the other's rows, or only moves the other's edges."""
        (runs, rows), (other_runs, other_rows) = both
        if 2 * (rows & other_rows).sum() > min(rows.sum(), other_rows.sum()):
            return True
        others = {run.feature: run for run in other_runs}
        return all(
            (other := others.get(feature)) is not None
            and min(stop, other.stop) + self._features[feature].is_ordered > max(start, other.start)
            for feature, start, stop in runs
        )

    def _best(self, pulls: Pulls) -> _ScoredRule:
        if not (total := float(pulls.variances.sum())) > 0:
            return _ScoredRule(0, ())
        # A feature of whole clusters meets their luck too, which varies by the design effect.
        effect = 1.0
        if self._units is not None:
            effect = max(np.square(np.bincount(self._units, pulls.sums)).sum() / total, 1)
        best_of = partial(self._best_of, pulls, total, effect)
        alone = [best_of([index]) for index in range(len(self._features))]
        alone.sort(reverse=True)
        paired = combinations([scored.runs[0].feature for scored in alone[: self._paired]], 2)
        pair = max(map(best_of, paired), default=alone[0])
        return pair if pair.score > alone[0].score + _PAIR_MARGIN else alone[0]

    def _best_of(
        self, pulls: Pulls, total: float, effect: float, indices: Sequence[int]
    ) -> _ScoredRule:
        """The best rule with a condition on each of one or two features."""
        features = [self._features[index] for index in indices]
        effect = effect if any(self._of_units[index] for index in indices) else 1
        shape, cells = (
            [feature.bins for feature in features],
            self._codes[indices[0]].astype(np.intp),
        )
        if len(indices) == 2:
            cells *= shape[1]
            cells += self._codes[indices[1]]
        # With sums from the first bins on, any run's is a difference.
        table = np.zeros([2, *(size + 1 for size in shape)])
        for line, values in zip(table, (pulls.sums, pulls.variances), strict=True):
            counted = np.bincount(cells, values, math.prod(shape)).reshape(shape)
            line[(slice(1, None),) * len(shape)] = counted
        for axis in range(len(shape)):
            table = table.cumsum(axis + 1)

        def best(choices: Sequence[Array]) -> tuple[float, list[Array]]:
            sums, costs = table, np.zeros(())
            for axis, (starts, stops, cost) in enumerate(choices, 1):
                ends = (sums.take(each.astype(np.intp), axis) for each in (stops, starts))
                sums, costs = np.subtract(*ends), np.add.outer(costs, cost)
            scores = pulls.scores(sums[0], sums[1], total, effect) - costs
            at = np.unravel_index(np.argmax(scores), scores.shape)
            return scores[at], [runs[:, [k]] for runs, k in zip(choices, at, strict=True)]

        every = [_runs(feature.bins, feature.is_ordered, 1) for feature in features]
        if len(features) == 1:
            score, chosen = best(every)
        else:
            steps = [-(-feature.bins // _COARSE_EDGES) for feature in features]
            coarse = [_runs(f.bins, f.is_ordered, s) for f, s in zip(features, steps, strict=True)]
            score, chosen = best(coarse)
            # The single run goes first, which keeps the table small.
            for _ in range(4):
                table, every, chosen = table.swapaxes(1, 2), every[::-1], chosen[::-1]
                score, chosen = best([chosen[0], every[1]])
        runs = (
            Run(i, int(run[0, 0]), int(run[1, 0])) for i, run in zip(indices, chosen, strict=True)
        )
        choice = len(indices) * math.log(len(self._features)) / 2
        return _ScoredRule(score - choice, tuple(sorted(runs)))


def _is_constant_within(units: Ints | None, codes: Ints) -> bool:
    if units is None:
        return False
    of_unit = np.zeros(int(units.max()) + 1, codes.dtype)
    of_unit[units] = codes
    return np.array_equal(of_unit[units], codes)


@cache
def _runs(bins: int, is_ordered: bool, step: int) -> Floats:
    """The start, stop and cost of each condition (3 × conditions), with every `step`th edge."""
    last = bins - 1
    if not is_ordered:
        starts, costs = np.arange(last), np.full(last, math.log(last) / 2)
        return np.array([starts, starts + 1, _CONDITION_COST + costs])
    edges = np.append(np.arange(0, last, step), last)
    starts, stops = (edges[each] for each in np.triu_indices(len(edges), 1))
    costs = _EDGE_COST * np.maximum((starts > 0) * 1 + (stops < last), 1)
    missing = np.array([last, bins, _CONDITION_COST])
    return np.column_stack([missing, np.array([starts, stops, _CONDITION_COST + costs])])
