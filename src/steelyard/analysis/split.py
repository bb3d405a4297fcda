"""One estimand in each group of a breakdown: values, gaps, and comparisons within each group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.estimand import Estimand, comparison_rows
from steelyard.content.rows import ComparisonRow, Result
from steelyard.inference.bounds import normal_quantile
from steelyard.inference.compare import between
from steelyard.inference.estimates import Estimates
from steelyard.inference.gaps import gaps_to_group, gaps_to_rest
from steelyard.inference.groups import Rest
from steelyard.report.definitions import WITHOUT_DIRECTION
from steelyard.support.arrays import Bools, Floats
from steelyard.support.lazy import cached_property


@dataclass(frozen=True)
class ThresholdNoise:
    """A threshold that came out low by luck raises recall in every group at once.

    The whole sample shows how far: by its lead at these thresholds, `seen`, beside its lead and
    its interval with all of them at an equal rate, `fair`.
    """

    seen: Estimates
    fair: Estimates
    is_held: bool

    def without_chance_wins(
        self, rows: Sequence[ComparisonRow], pairs: Sequence[tuple[int, int]], tested: int
    ) -> list[ComparisonRow]:
        """The rows go through the groups of each pair in turn."""
        seen, fair = between(self.seen, pairs), between(self.fair, pairs)
        shifts = seen.difference - (0 if self.is_held else fair.difference)
        margins = np.sqrt(((fair.high - fair.low) ** 2 - (seen.high - seen.low) ** 2).clip(0)) / 2

        def stands(row: ComparisonRow, pair: int) -> bool:
            test, shift, margin = row.test, shifts[pair], margins[pair]
            tail, sign = (1 - test.level) / 2, math.copysign(1, test.difference)
            of_group = abs(test.difference - (test.low if sign > 0 else test.high))
            # The group's margin allows for their number. The thresholds' luck is drawn only once.
            of_group *= normal_quantile(tail / tested) / normal_quantile(tail)
            lead = sign * (test.difference - shift)
            return not (margin + abs(shift) > 0 and lead <= math.hypot(of_group, margin))

        groups = len(rows) // len(pairs)
        return [
            row if row.winner is None or stands(row, index // groups) else row._replace(winner=None)
            for index, row in enumerate(rows)
        ]


@dataclass(frozen=True, eq=False)
class Split:
    estimand: Estimand
    breakdown: Breakdown
    whole: Estimates | None
    estimates: Estimates
    rest: Rest
    noise: ThresholdNoise | None = None

    @cached_property
    def results(self) -> dict[str | None, list[Result]]:
        """Each model's result in each group."""
        every = iter(self.estimand.results(self.estimates, self.breakdown))
        return {m: list(islice(every, len(self.breakdown.groups))) for m in self.estimand.samples}

    @property
    def merit(self) -> Floats:
        """The values (models × groups), with higher always better."""
        return self.estimand.measure.metric.merit(self.estimates.spread.value)

    def worst_first(self, model: str | None) -> list[int]:
        """The groups by value, the larger of equal ones first and the undefined last."""
        index = self.estimand.models.index(model)
        order: list[int] = np.lexsort((-self.estimates.n[index], self.merit[index])).tolist()
        return order

    def _is_comparable_with(self, values: Floats) -> Bools:
        """By group. Relative values are comparable only among the same models."""
        is_alike = np.isnan(self.estimates.spread.value) == np.isnan(values)
        return np.asarray(is_alike.all(axis=0) | (not self.estimand.is_relative))

    @property
    def has_one_scale(self) -> bool:
        """Whether the groups that have values can all be compared with one another."""
        values = self.estimates.spread.value
        is_empty = np.isnan(values).all(axis=0)
        return bool((self._is_comparable_with(values[:, [is_empty.argmin()]]) | is_empty).all())

    def gaps(self, only: Bools | None = None, *, to_rest: bool = False) -> list[ComparisonRow]:
        """The gaps of each model and group, or `only` of some."""
        reference, groups = None if to_rest else self.breakdown.reference, self.breakdown.groups
        chosen = np.ones(self.estimates.values.shape, bool) if only is None else only.copy()
        if reference is not None:
            chosen[:, reference] = False
            chosen &= self._is_comparable_with(self.estimates.spread.value[:, [reference]])
            tests = gaps_to_group(self.estimates, reference, chosen)
        elif len(groups) > 1 and self.whole and (rest := self.rest()) is not None:
            chosen &= self._is_comparable_with(rest)
            tests = gaps_to_rest(self.whole, self.estimates, rest, chosen)
        else:
            return []
        other = None if reference is None else groups[reference]
        keys = [
            result.key if other is None else result.key.versus(other)
            for results, wanted in zip(self.results.values(), chosen.tolist(), strict=True)
            for result in compress(results, wanted)
        ]
        rows, tags = comparison_rows(tests, keys), self.estimand.tags
        return [row._replace(tags=tags[row.a]) for row in rows] if tags else rows

    @cached_property
    def comparisons(self) -> list[ComparisonRow]:
        """a − b in each group, adjusted for all of them."""
        pairs = self.estimand.pairs
        if self.estimates.between is None or not pairs:
            return []
        keys = [key for pair in self.estimand.pair_keys for key in self.breakdown.keys(pair)]
        rows = comparison_rows(
            between(self.estimates, pairs), keys, len(pairs) * self.breakdown.beside
        )
        metric = self.estimand.measure.metric
        if metric.name in WITHOUT_DIRECTION and metric.best is None:
            return [row._replace(winner=None) for row in rows]
        if self.noise is None or not any(row.winner for row in rows):
            return rows
        defined = np.count_nonzero(~np.isnan(self.estimates.spread.value).all(axis=0))
        return self.noise.without_chance_wins(rows, pairs, len(pairs) * int(defined))
