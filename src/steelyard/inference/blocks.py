"""Each cluster's or period's total influence, a block of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from steelyard.inference.basis import NARROW, Basis, column_products
from steelyard.inference.influence import Influence
from steelyard.metrics.declaration import AnySample
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import added
from steelyard.summaries.terms import Key, Term, weighed
from steelyard.support.arrays import Array, Floats, Ints, bin_sums, distinct, starts_of_runs
from steelyard.support.parallel import in_threads, spans

# Rows are taken a cache-sized block at a time.
BLOCK_ROWS = 1 << 16
# Runs of so many rows on average are summed more quickly whole than row by row.
_LONG_RUN = 32
# So few runs are summed one by one.
_FEW_RUNS = 64
_LARGE_GROUP = 4096


@dataclass(frozen=True)
class UnitTotals:
    """Clusters of which more rows may follow: weight and then each influence, by cluster."""

    groups: Ints
    hashes: Array
    totals: Floats

    def __add__(self, other: Self) -> Self:
        hashes, cluster = distinct(np.append(self.hashes, other.hashes))
        keys, unit = distinct(np.append(self.groups, other.groups) * len(hashes) + cluster)
        totals = bin_sums(np.hstack([self.totals, other.totals]), unit, len(keys))
        return type(self)(keys // len(hashes), hashes[keys % len(hashes)], totals)


class RowBlock:
    """Some rows. `unit` numbers their clusters from 0 up, in the order of their groups.

    If the rows are in that order too, `starts` may give the first row of each.
    """

    def __init__(
        self, chunk: Chunk, unit: Ints | None, by_group: bool, starts: Ints | None = None
    ) -> None:
        self._starts = (
            starts if starts is not None and len(starts) * _LONG_RUN < len(chunk) else None
        )
        self._chunk, self._by_group, self._unit = chunk, by_group, unit
        self.size = len(chunk) if unit is None else int(unit.max()) + 1
        self._mass = chunk.weights if unit is None else chunk.mass()
        self._terms: dict[tuple[object, Key], Term] = {}
        self._tables: dict[tuple[object, Key], Floats] = {}
        # Where each row's slope is in a gradient.
        self._places: dict[tuple[object, Key], Ints] = {}
        self._row_groups = chunk.groups if by_group else np.zeros(0, np.intp)
        self.groups = chunk.groups if by_group else None
        if by_group and unit is not None:
            self.groups = np.empty(self.size, np.intp)
            self.groups[unit] = chunk.groups
        self.runs = runs_of_groups(self.groups)
        # How many observations each unit stands for: none if it has no weight.
        if self._unit is None:
            self.times = chunk.mass(0)
        else:
            self.times = None if self._mass is None else np.sign(self._by_unit(self._mass))
        if self.times is not None and (self.times == 1).all():
            self.times = None

    def _by_unit(self, values: Floats) -> Floats:
        if self._starts is not None:
            return np.add.reduceat(values, self._starts, dtype=np.float64)
        return values if self._unit is None else np.bincount(self._unit, values)  # type: ignore[return-value]

    def _term(self, sample: AnySample, key: Key) -> Term:
        if (sample.read, key) not in self._terms:
            self._terms[sample.read, key] = sample.term(sample.rows(self._chunk), key)
        return self._terms[sample.read, key]

    def _table(self, sample: AnySample, key: Key) -> Floats:
        """What each unit adds to a narrow term's totals (width × units)."""
        if (sample.read, key) not in self._tables:
            term, rows = self._term(sample, key), len(self._chunk)
            if term.slots is not None and self._starts is not None and self.size <= _FEW_RUNS:
                runs = map(slice, self._starts, [*self._starts[1:], rows])
                table = np.transpose([term.totals_of(run, self._mass) for run in runs])
            elif term.slots is not None:
                cells = np.multiply(term.slots, self.size, dtype=np.intp)
                cells += np.arange(rows) if self._unit is None else self._unit
                table = np.bincount(cells, term.amounts(self._mass), term.width * self.size)
            elif self._starts is not None and term.values is None and self._mass is None:
                table = np.diff(self._starts, append=rows)
            else:
                amounts = term.amounts(self._mass)
                lines = np.ones((1, rows)) if amounts is None else np.atleast_2d(amounts)
                table = np.array([self._by_unit(line) for line in lines])
            self._tables[sample.read, key] = np.asarray(table, np.float64).reshape(-1, self.size)
        return self._tables[sample.read, key]

    def products(self, basis: Basis) -> tuple[Ints, Floats]:
        tables = [self._table(sample, key) for sample, key in basis.terms]
        table = np.concatenate([*tables, np.ones((1, self.size))])
        return column_products(table, self.groups, self.times)

    def _of_rows(self, sample: AnySample, key: Key, gradient: Floats) -> Floats:
        term = self._term(sample, key)
        if term.slots is not None:
            if (sample.read, key) not in self._places:
                self._places[sample.read, key] = (
                    term.cells(self._row_groups) if self._by_group else term.slots
                )
            slopes: Floats = gradient.ravel().take(self._places[sample.read, key])
            return slopes if term.values is None else slopes * term.values
        slopes = gradient[self._row_groups].T if self._by_group else gradient.T
        if term.values is None:
            return np.broadcast_to(slopes[0], len(self._chunk))
        products = slopes * term.values
        return np.asarray(products[0] if term.width == 1 else products.sum(axis=0))

    def totals(self, influence: Influence) -> Floats:
        """Each unit's total influence."""
        of_units, of_rows = [], []
        for key, gradient in influence.gradient.items():
            term = self._term(influence.sample, key)
            # Many influences read the same term, so a table of it pays if it is small.
            is_small = term.width * self.size * _LONG_RUN < len(self._chunk)
            if self._unit is not None and self.groups is not None and is_small:
                table = self._table(influence.sample, key)
                # A total to which no row adds may have no derivative.
                of_units.append(
                    np.where(table == 0, 0, gradient[self.groups].T * table).sum(axis=0)
                )
            elif self._unit is None or not (self.runs and (is_small or term.width <= NARROW)):
                of_rows.append(self._of_rows(influence.sample, key, gradient))
            else:
                table = self._table(influence.sample, key)
                each = [_dot(gradient[group], table[:, run]) for group, run in self.runs]
                of_units.append(each[0] if len(each) == 1 else np.concatenate(each))
        if of_rows:
            values = added(of_rows)
            of_units.append(
                self._by_unit(values if self._mass is None else weighed(values, self._mass))
            )
        totals: Floats = added(of_units) if of_units else np.zeros(self.size)
        return totals

    def partial(self, influences: Sequence[Influence], groups: Ints, hashes: Array) -> UnitTotals:
        times = np.ones(self.size) if self.times is None else self.times
        return UnitTotals(groups, hashes, np.array([times, *map(self.totals, influences)]))


def runs_of_groups(groups: Ints | None) -> list[tuple[int, slice]]:
    """Each group with its units, unless the groups are too small to be taken one by one."""
    if groups is None:
        return [(0, slice(None))]
    if (int(groups[-1]) - int(groups[0])) * _LARGE_GROUP > len(groups):
        return []
    edges = [*np.flatnonzero(starts_of_runs(groups)).tolist(), len(groups)]
    return [(int(groups[start]), slice(start, stop)) for start, stop in pairwise(edges)]


def _dot(slopes: Floats, table: Floats) -> Floats:
    # A total to which no row adds may have no derivative.
    slopes = slopes if np.isfinite(slopes).all() else np.where(table.any(axis=1), slopes, 0)
    return np.asarray(np.einsum("w,wu->u", slopes, table))


def totals_by_period(influences: Sequence[Influence], by_group: bool, chunk: Chunk) -> UnitTotals:
    """The units are each group's periods, whose numbers serve as their hashes."""

    def of_block(run: slice) -> UnitTotals:
        rows = chunk.take(run)
        assert rows.periods is not None
        span = int(rows.periods.max()) + 1
        keys = rows.periods + rows.groups.astype(np.intp) * span if by_group else rows.periods
        cell: Ints
        if (keys[1:] >= keys[:-1]).all():
            starts = np.flatnonzero(starts_of_runs(keys))
            cells = keys[starts]
            cell = np.arange(len(starts)).repeat(np.diff(starts, append=len(keys)))
        else:
            starts, (cells, cell) = None, distinct(keys)
        with np.errstate(all="ignore"):
            block = RowBlock(rows, cell, by_group, starts)
            return block.partial(influences, cells // span, cells % span)

    # The first block reads whatever the others then share.
    first, *others = spans(len(chunk), 4 * BLOCK_ROWS)
    totals: UnitTotals = added([of_block(first), *in_threads(of_block, others)])
    return totals
