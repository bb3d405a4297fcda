"""How the rows were sampled, which turns influences into moments.

The units are the clusters, or else the observations. With U a unit's total influence, every
variance, covariance and skewness is a sum of products of U, over the whole sample or each group.
Rows in time are summed by period instead, and `serial.py` finds the moments of those sums.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.inference.basis import NARROW, Basis, column_products
from steelyard.inference.influence import Influence
from steelyard.inference.serial import Clock, Serial, positive_part
from steelyard.inference.sparse_products import SparseProducts
from steelyard.inputs.times import TIME
from steelyard.metrics.declaration import AnySample
from steelyard.sources.chunk import GROUPS, Chunk
from steelyard.sources.source import added
from steelyard.summaries.terms import WEIGHT, Key, Term, weighed
from steelyard.support.arrays import (
    Array,
    Floats,
    Ints,
    bin_sums,
    distinct,
    sorted_keys,
    starts_of_runs,
)
from steelyard.support.parallel import in_threads, spans
from steelyard.support.traced import sum_of_products

# Rows are taken a cache-sized block at a time.
_BLOCK_ROWS = 1 << 16
_MANY_MODELS = 8


class Bundle(NamedTuple):
    """Influences whose products with each other are wanted. `skewed` asks for third moments."""

    influences: Sequence[Influence]
    skewed: bool = False
    # Those of the totals that the values rest on, by which time passes. The default is the weight.
    supports: Sequence[Influence] = ()


class Moments(NamedTuple):
    """Of a bundle, with the groups on the last axis: ΣU, Σ U_a U_b and Σ U_a² U_b."""

    first: Floats
    second: Floats
    third: Floats
    serial: Serial | None = None

    def centred(self, units: Floats) -> Floats:
        """The second moments about the mean."""
        return np.asarray(self.second - self.first[:, None] * self.first / np.maximum(units, 1))

    @property
    def effective_units(self) -> Floats:
        """How many equal units would vary as little: Kish's (ΣU)² / ΣU²."""
        if self.serial is not None:
            return self.serial.effective
        squares: Floats = np.einsum("aag->ag", self.second)
        return np.nan_to_num(np.square(self.first) / squares)


class Design:
    """Collects bundles on one source, and finds the moments of them all in one pass."""

    def __init__(self, sample: AnySample) -> None:
        """Any of the samples tells the source and its groups."""
        self._sample, self.source, self._groups = sample, sample.source, sample.group_count
        self._bundles: list[Bundle] = []
        self._summed: _Sums | None = None
        self._sparse = SparseProducts()

    @property
    def weight(self) -> Influence:
        """That of the total weight."""
        return Influence(self._sample, {WEIGHT: np.ones((self._groups or 1, 1))})

    def ask(
        self,
        influences: Sequence[Influence],
        skewed: bool = False,
        supports: Sequence[Influence] = (),
    ) -> Callable[[], Moments]:
        """The moments of a bundle, to be called for once every bundle has been asked."""
        if not self.source.timed and self._sparse.admits(influences):
            combined = Moments(*self._sparse.moments(influences), np.zeros(0))
            return lambda: combined
        if not (skewed or self.source.correlated) and (moments := _from_totals(influences)):
            return lambda: moments
        index = len(self._bundles)
        self._bundles.append(Bundle(influences, skewed, supports))
        return lambda: self._sums().moments[index]

    @property
    def units(self) -> Floats:
        """The clusters, periods or observations of each group that have any weight."""
        if self._bundles:
            return self._sums().units
        return np.atleast_1d(self._sample.class_totals(0).sum(axis=-1))

    def _sums(self) -> "_Sums":
        if self._summed is None:
            samples = {influence.sample: None for b in self._bundles for influence in b.influences}
            names = [name for sample in samples for name in sample.names]
            names += [GROUPS] * (self._groups is not None)
            if self.source.timed:
                self._summed = self._over_time([*names, TIME])
            else:
                self._summed = self.source.add_by_cluster(_Job(self._bundles, self._groups), names)
        return self._summed

    def _over_time(self, names: Sequence[str]) -> "_Sums":
        """Sums by period add up across chunks, so the rows may come in any order."""
        source, bundles, count = self.source, self._bundles, self._groups or 1
        wanted = [part for b in bundles for part in (*b.influences, *(b.supports or [self.weight]))]
        cells = source.add(partial(_by_period, wanted, self._groups is not None), names)
        units = bin_sums(np.sign(cells.totals[0]), cells.groups, count)
        of_clusters: Sequence[tuple[Moments, Moments, Floats] | None] = [None] * len(bundles)
        if source.clustered:
            job = _Job(
                [*(Bundle(b.influences) for b in bundles), Bundle([self.weight])], self._groups
            )
            whole, within = (
                view.add_by_cluster(job, names)
                for view in (source, source.viewed(Chunk.clustered_within_periods))
            )
            units, even = whole.units, whole.moments.pop().effective_units[0]
            of_clusters = [
                (a, b, even) for a, b in zip(whole.moments, within.moments, strict=False)
            ]
        lines, moments = iter(cells.totals[1:]), []
        for bundle, clustered in zip(bundles, of_clusters, strict=True):
            totals = np.array(list(islice(lines, len(bundle.influences))))
            supports = np.abs(list(islice(lines, len(bundle.supports) or 1)))
            # The smallest support adds the most to a variance.
            sizes = bin_sums(supports, cells.groups, count)[:, cells.groups]
            clock = Clock(cells.groups, count, np.nansum(supports / np.square(sizes), axis=0))
            moments.append(_serial_moments(clock, totals, bundle.skewed, clustered))
        return _Sums(units, moments)


def _serial_moments(
    clock: Clock, totals: Floats, skewed: bool, clustered: tuple[Moments, Moments, Floats] | None
) -> Moments:
    """`clustered` holds the moments by cluster and by cluster and period, and Kish's number."""
    effective = np.nan_to_num(np.square(clock.sums(totals)) / clock.sums(np.square(totals)))
    covariance, units = clock.covariance(totals), clock.freedom + 1
    if clustered is not None:
        # Two-way clustering: the periods miss only how a cluster goes with itself at other times.
        whole, within, clusters = clustered
        across = whole.second * clusters / (clusters - 1) - within.second * (units > 1)
        covariance = covariance + positive_part(across)
        effective = np.where(
            units > 1, np.minimum(effective, whole.effective_units), whole.effective_units
        )
        units = np.where(units > 1, np.minimum(units, clusters), clusters)
    # As with clusters, the factor G / (G − 1) is left to the bounds.
    second = covariance * (1 - 1 / np.maximum(units, 1))
    third = clock.third_moments(totals, second) if skewed else np.zeros(0)
    serial = Serial(effective, units, clock.persistent(totals))
    return Moments(np.zeros_like(effective), second, third, serial)


def _by_period(influences: Sequence[Influence], by_group: bool, chunk: Chunk) -> "_PartialClusters":
    def of_block(run: slice) -> _PartialClusters:
        rows = chunk.take(run)
        assert rows.periods is not None
        span = int(rows.periods.max()) + 1
        cells, cell = distinct(
            rows.periods + rows.groups.astype(np.intp) * span if by_group else rows.periods
        )
        with np.errstate(all="ignore"):
            return _Block(rows, cell, by_group).partial(influences, cells // span, cells % span)

    # The first block reads whatever the others then share.
    first, *others = spans(len(chunk), _BLOCK_ROWS)
    cells: _PartialClusters = added([of_block(first), *in_threads(of_block, others)])
    return cells


def _from_totals(influences: Sequence[Influence]) -> Moments | None:
    """Where a row's influences follow from its cell alone, the cells' totals need no rows."""
    read = {(influence.sample.read, key) for influence in influences for key in influence.gradient}
    sample = next(
        (influence.sample for influence in influences if influence.gradient), influences[0].sample
    )
    key = next(iter(read))[1] if len(read) == 1 else None
    if key is None or key not in sample.cell_keys:
        return None
    weights, squares = (np.atleast_2d(sample.total(key, power)) for power in (1, 2))
    # A total to which no row adds may have no derivative.
    slopes = [
        np.where(weights > 0, influence.gradient.get(key, 0.0), 0) for influence in influences
    ]
    first = np.array([sum_of_products(slope, weights) for slope in slopes])
    second = [
        [sum_of_products(a, b) for a in slopes] for b in (slope * squares for slope in slopes)
    ]
    return Moments(first, np.array(second), np.zeros(0))


@dataclass(frozen=True)
class _Sums:
    units: Floats
    moments: list[Moments]

    def __add__(self, other: Self) -> Self:
        pairs = zip(self.moments, other.moments, strict=True)
        moments = [
            Moments(a.first + b.first, a.second + b.second, a.third + b.third) for a, b in pairs
        ]
        return type(self)(self.units + other.units, moments)


@dataclass(frozen=True)
class _PartialClusters:
    """Clusters of which more rows may follow: weight and then each influence, by cluster."""

    groups: Ints
    hashes: Array
    totals: Floats

    def __add__(self, other: Self) -> Self:
        hashes, cluster = distinct(np.append(self.hashes, other.hashes))
        keys, unit = distinct(np.append(self.groups, other.groups) * len(hashes) + cluster)
        totals = bin_sums(np.hstack([self.totals, other.totals]), unit, len(keys))
        return type(self)(keys // len(hashes), hashes[keys % len(hashes)], totals)


class _Block:
    """Some rows. `unit` numbers their clusters from 0 up, in the order of their groups."""

    def __init__(self, chunk: Chunk, unit: Ints | None, by_group: bool) -> None:
        self._chunk, self._by_group, self._unit = chunk, by_group, unit
        self.size = len(chunk) if unit is None else int(unit.max()) + 1
        self._mass = chunk.weights if unit is None else chunk.mass()
        self._terms: dict[tuple[object, Key], Term] = {}
        self._tables: dict[tuple[object, Key], Floats] = {}
        self._row_groups = chunk.groups if by_group else np.zeros(0, np.intp)
        self.groups = chunk.groups if by_group else None
        if by_group and unit is not None:
            self.groups = np.empty(self.size, np.intp)
            self.groups[unit] = chunk.groups
        # How many observations each unit stands for: none if it has no weight.
        if self._unit is None:
            self.times = chunk.mass(0)
        else:
            self.times = None if self._mass is None else np.sign(self._by_unit(self._mass))
        if self.times is not None and (self.times == 1).all():
            self.times = None

    def _by_unit(self, values: Floats) -> Floats:
        return values if self._unit is None else np.bincount(self._unit, values)  # type: ignore[return-value]

    def _term(self, sample: AnySample, key: Key) -> Term:
        if (sample.read, key) not in self._terms:
            self._terms[sample.read, key] = sample.term(sample.rows(self._chunk), key)
        return self._terms[sample.read, key]

    def _table(self, sample: AnySample, key: Key) -> Floats:
        """What each unit adds to a narrow term's totals (width × units)."""
        if (sample.read, key) not in self._tables:
            term, rows = self._term(sample, key), len(self._chunk)
            if term.slots is not None:
                cells = np.multiply(term.slots, self.size, dtype=np.intp)
                cells += np.arange(rows) if self._unit is None else self._unit
                table = np.bincount(cells, term.amounts(self._mass), term.width * self.size)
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

    def _of_rows(self, term: Term, gradient: Floats) -> Floats:
        if term.slots is not None:
            offset = (
                np.multiply(self._row_groups, term.width, dtype=np.intp) if self._by_group else 0
            )
            slopes: Floats = gradient.ravel().take(np.add(term.slots, offset, dtype=np.intp))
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
            if self._unit is None or self._by_group or term.width > NARROW:
                of_rows.append(self._of_rows(term, gradient))
            else:
                table = self._table(influence.sample, key)
                of_units.append(np.einsum("w,wu->u", gradient[0], table))
        if of_rows:
            values = added(of_rows)
            of_units.append(
                self._by_unit(values if self._mass is None else weighed(values, self._mass))
            )
        totals: Floats = added(of_units) if of_units else np.zeros(self.size)
        return totals

    def partial(
        self, influences: Sequence[Influence], groups: Ints, hashes: Array
    ) -> _PartialClusters:
        times = np.ones(self.size) if self.times is None else self.times
        return _PartialClusters(groups, hashes, np.array([times, *map(self.totals, influences)]))


@dataclass(frozen=True)
class _Job:
    bundles: Sequence[Bundle]
    groups: int | None

    def _arranged(self, chunk: Chunk) -> tuple[Ints | None, Array | None]:
        """The order of the rows by group and cluster, and in it each cluster's first row."""
        clusters, keys = chunk.clusters, None if self.groups is None else chunk.groups
        if clusters is None:
            return None if keys is None else sorted_keys(keys)[0], None
        keys = (
            clusters
            if keys is None
            else keys.astype(np.intp) * (int(clusters.max()) + 1) + clusters
        )
        order, ordered = sorted_keys(keys)
        return order, starts_of_runs(ordered)

    def whole(self, chunk: Chunk) -> _Sums:
        order, first = self._arranged(chunk)
        edges = np.arange(0, len(chunk), _BLOCK_ROWS)
        if first is not None:
            starts = np.flatnonzero(first)
            edges = np.unique(starts[np.searchsorted(starts, edges, "right") - 1])

        # A whole column is gathered at once, while it is in the cache.
        arranged, basis = chunk if order is None else chunk.take(order), Basis(self.groups or 1)
        is_narrow = [
            not bundle.skewed and basis.admits(bundle.influences) for bundle in self.bundles
        ]
        wide = [
            bundle for bundle, narrow in zip(self.bundles, is_narrow, strict=True) if not narrow
        ]

        def of_block(run: slice) -> tuple[_Sums, tuple[Ints, Floats]]:
            rows = arranged.take(run)
            with np.errstate(all="ignore"):
                unit = None if first is None else np.cumsum(first[run]) - 1
                block = _Block(rows, unit, self.groups is not None)
                totals = ([block.totals(influence) for influence in b.influences] for b in wide)
                sums = self._moments(wide, totals, block.groups, block.times, block.size)
                return sums, block.products(basis)

        runs = [slice(*pair) for pair in pairwise([*edges.tolist(), len(chunk)])]
        # The first block reads whatever the others then share.
        parts = [of_block(runs[0]), *in_threads(of_block, runs[1:])]
        products = np.zeros((basis.groups, basis.width, basis.width))
        for _, (present, of_groups) in parts:
            products[present] += of_groups
        sums: _Sums = added(part for part, _ in parts)
        others = iter(sums.moments)
        moments = [
            Moments(*basis.moments(bundle.influences, products), np.zeros(0))
            if narrow
            else next(others)
            for bundle, narrow in zip(self.bundles, is_narrow, strict=True)
        ]
        return _Sums(sums.units, moments)

    def partial(self, chunk: Chunk) -> _PartialClusters:
        order, first = self._arranged(chunk)
        assert order is not None
        assert first is not None
        block = _Block(chunk.take(order), np.cumsum(first) - 1, self.groups is not None)
        influences = [influence for bundle in self.bundles for influence in bundle.influences]
        groups = np.zeros(block.size, np.intp) if block.groups is None else block.groups
        return block.partial(influences, groups, chunk.cluster_hashes[order[first]])

    def finish(self, totals: _PartialClusters) -> _Sums:
        ends = np.cumsum([1, *(len(bundle.influences) for bundle in self.bundles)])
        each = (totals.totals[start:stop] for start, stop in pairwise(ends))
        groups = None if self.groups is None else totals.groups
        return self._moments(
            self.bundles, each, groups, np.sign(totals.totals[0]), len(totals.hashes)
        )

    def _moments(
        self,
        bundles: Sequence[Bundle],
        each: Iterable[Any],
        groups: Ints | None,
        times: Floats | None,
        size: int,
    ) -> _Sums:
        summed = _Summing(groups, self.groups or 1)
        units = summed.plain(np.ones(size) if times is None else times)
        moments = []
        for bundle, totals in zip(bundles, each, strict=True):
            counted = totals if times is None else [weighed(total, times) for total in totals]
            first = np.array([summed.plain(total) for total in counted])
            second = summed.products(counted, totals, symmetric=True)
            squares = (
                [a * b for a, b in zip(counted, totals, strict=True)] if bundle.skewed else None
            )
            third = np.zeros(0) if squares is None else summed.products(squares, totals)
            moments.append(Moments(first, second, third))
        return _Sums(units, moments)


class _Summing:
    """Sums within each group, of units that are in the order of their groups."""

    def __init__(self, groups: Ints | None, count: int) -> None:
        self._count = count
        self._starts = None if groups is None else np.flatnonzero(starts_of_runs(groups))
        self._present = None if groups is None else groups[self._starts]

    def plain(self, values: Floats) -> Floats:
        if self._starts is None:
            return np.array([np.einsum("u->", values)])
        sums = np.zeros(self._count)
        sums[self._present] = np.add.reduceat(values, self._starts)
        return sums

    def products(
        self, left: Sequence[Floats], right: Sequence[Floats], symmetric: bool = False
    ) -> Floats:
        if self._starts is None and len(left) > _MANY_MODELS:
            return np.asarray((np.array(left) @ np.array(right).T)[..., None])
        sums = np.empty((len(left), len(right), self._count))
        for a, b in np.ndindex(len(left), len(right)):
            if symmetric and b < a:
                sums[a, b] = sums[b, a]
            elif self._starts is None:
                sums[a, b] = np.einsum("u,u->", left[a], right[b])
            else:
                sums[a, b] = self.plain(left[a] * right[b])
        return sums
