"""How the rows were sampled, which turns influences into moments.

The units are the clusters, or else the observations. With U a unit's total influence, every
variance, covariance and skewness is a sum of products of U, over the whole sample or each group.
Rows in time are summed by period instead, and `serial.py` finds the moments of those sums.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.inference.basis import Basis
from steelyard.inference.blocks import (
    BLOCK_ROWS,
    RowBlock,
    UnitTotals,
    runs_of_groups,
    totals_by_period,
)
from steelyard.inference.influence import Influence
from steelyard.inference.serial import Clock, Serial, positive_part
from steelyard.inference.sparse_products import SparseProducts
from steelyard.inputs.times import TIME
from steelyard.metrics.declaration import AnySample
from steelyard.sources.chunk import GROUPS, Chunk
from steelyard.sources.source import added
from steelyard.summaries.terms import WEIGHT, weighed
from steelyard.support.arrays import (
    Array,
    Floats,
    Ints,
    bin_sums,
    diagonal,
    sorted_keys,
    starts_of_runs,
)
from steelyard.support.lazy import cached_property
from steelyard.support.parallel import in_threads
from steelyard.support.traced import sum_of_products

_MANY_MODELS = 8


class Bundle(NamedTuple):
    """Influences whose products with each other are wanted. `skewed` asks for third moments."""

    influences: Sequence[Influence]
    skewed: bool = False
    # Over time, those of the totals that the values rest on. A bundle without any is of such a
    # total itself, and only its number of units is found.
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
        return np.nan_to_num(np.square(self.first) / diagonal(self.second))


class Design:
    """Collects bundles on one source, and finds the moments of them all in one pass."""

    def __init__(self, sample: AnySample) -> None:
        """Any of the samples tells the source and its groups."""
        self._sample, self.source, self._groups = sample, sample.source, sample.group_count
        self._bundles: list[Bundle] = []
        self._summed: _MomentSums | None = None
        self._sparse = SparseProducts()
        self._supports: list[tuple[Influence, Callable[[], Moments]]] = []

    @cached_property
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

    def units_of(self, support: Influence) -> Callable[[], Moments]:
        """`ask` about a support only once, however many measures rest on it."""
        slopes = support.gradient
        for (sample, known), moments in self._supports:
            is_alike = sample.read is support.sample.read and known.keys() == slopes.keys()
            if is_alike and all(np.array_equal(slopes[key], known[key]) for key in slopes):
                return moments
        self._supports.append((support, self.ask([support])))
        return self._supports[-1][1]

    @property
    def units(self) -> Floats:
        """The clusters, periods or observations of each group that have any weight."""
        if self._bundles:
            return self._sums().units
        return np.atleast_1d(self._sample.class_totals(0).sum(axis=-1))

    def _sums(self) -> "_MomentSums":
        if self._summed is None:
            samples = {influence.sample: None for b in self._bundles for influence in b.influences}
            names = [name for sample in samples for name in sample.names]
            names += [GROUPS] * (self._groups is not None)
            if self.source.timed:
                self._summed = self._over_time([*names, TIME])
            else:
                self._summed = self.source.add_by_cluster(_Job(self._bundles, self._groups), names)
        return self._summed

    def _over_time(self, names: Sequence[str]) -> "_MomentSums":
        """Sums by period add up across chunks, so the rows may come in any order."""
        source, bundles, count = self.source, self._bundles, self._groups or 1
        wanted = {id(part): part for b in bundles for part in (*b.influences, *b.supports)}
        cells = source.add(partial(totals_by_period, [*wanted.values()], bool(self._groups)), names)
        lines = dict(zip(wanted, cells.totals[1:], strict=True))
        units = bin_sums(np.sign(cells.totals[0]), cells.groups, count)
        clustered: list[_ByCluster | None] = [None] * len(bundles)
        if source.clustered:
            plain = [Bundle(bundle.influences) for bundle in (*bundles, Bundle([self.weight]))]
            whole, within = (
                view.add_by_cluster(_Job(plain, self._groups), names)
                for view in (source, source.viewed(Chunk.clustered_within_periods))
            )
            units, even = whole.units, whole.moments.pop().effective_units[0]
            clustered = [
                _ByCluster(*m, even) for m in zip(whole.moments, within.moments, strict=False)
            ]
        moments = []
        for bundle, by_cluster in zip(bundles, clustered, strict=True):
            totals = np.array([lines[id(part)] for part in bundle.influences])
            supports = np.abs([lines[id(part)] for part in bundle.supports] or totals)
            # The smallest support adds the most to a variance.
            sizes = bin_sums(supports, cells.groups, count)[:, cells.groups]
            clock = Clock(cells.groups, count, np.nansum(supports / np.square(sizes), axis=0))
            moments.append(_serial_moments(clock, totals, bundle, by_cluster))
        return _MomentSums(units, moments)


class _ByCluster(NamedTuple):
    """A bundle's moments by cluster, and by cluster and period; and Kish's number of clusters."""

    whole: Moments
    within: Moments
    clusters: Floats


def _serial_moments(
    clock: Clock, totals: Floats, bundle: Bundle, by_cluster: _ByCluster | None
) -> Moments:
    effective, units = clock.periods[None], clock.freedom + 1
    covariance, persistent = np.zeros((1, 1, len(units))), np.zeros((1, len(units)), bool)
    if bundle.supports:
        covariance, persistent = clock.covariance(totals), clock.persistent(totals)
    if by_cluster is not None:
        # Two-way clustering: the periods miss only how a cluster goes with itself at other times.
        (whole, within, clusters), several = by_cluster, units > 1
        across = whole.second * clusters / (clusters - 1) - within.second * several
        covariance = covariance + positive_part(across)
        effective = np.minimum(np.where(several, effective, np.inf), whole.effective_units)
        units = np.minimum(np.where(several, units, np.inf), clusters)
    # As with clusters, the factor G / (G − 1) is left to the bounds.
    second = covariance * (1 - 1 / np.maximum(units, 1))
    third = clock.third_moments(totals, second) if bundle.skewed else np.zeros(0)
    return Moments(np.zeros(second.shape[1:]), second, third, Serial(effective, units, persistent))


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
    slopes = {a: each.gradient[key] for a, each in enumerate(influences) if each.gradient}
    first = np.zeros((len(influences), len(weights)))
    second = np.zeros((len(influences), *first.shape))
    for a, slope in slopes.items():
        first[a] = sum_of_products(slope, weights)
        if not np.isfinite(first[a]).all():
            # A total to which no row adds may have no derivative.
            slopes[a] = np.where(weights > 0, slope, 0)
            first[a] = sum_of_products(slopes[a], weights)
    for a, b in combinations_with_replacement(slopes, 2):
        second[a, b] = second[b, a] = np.einsum(
            "...k,...k,...k->...", slopes[a], slopes[b], squares
        )
    return Moments(first, second, np.zeros(0))


@dataclass(frozen=True)
class _MomentSums:
    units: Floats
    moments: list[Moments]

    def __add__(self, other: Self) -> Self:
        pairs = zip(self.moments, other.moments, strict=True)
        moments = [
            Moments(a.first + b.first, a.second + b.second, a.third + b.third) for a, b in pairs
        ]
        return type(self)(self.units + other.units, moments)


@dataclass(frozen=True)
class _Job:
    bundles: Sequence[Bundle]
    groups: int | None

    def _arranged(self, chunk: Chunk) -> tuple[Ints | None, Array | None]:
        """The order of the rows by group and cluster, and in it each cluster's first row."""
        clusters, keys = chunk.clusters, None if self.groups is None else chunk.groups
        if clusters is None:
            is_in_order = keys is None or (keys[1:] >= keys[:-1]).all()
            return None if keys is None or is_in_order else sorted_keys(keys)[0], None
        keys = (
            clusters
            if keys is None
            else keys.astype(np.intp) * (int(clusters.max()) + 1) + clusters
        )
        order, ordered = sorted_keys(keys)
        return order, starts_of_runs(ordered)

    def whole(self, chunk: Chunk) -> _MomentSums:
        order, first = self._arranged(chunk)
        edges = np.arange(0, len(chunk), BLOCK_ROWS)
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

        def of_block(run: slice) -> tuple[_MomentSums, tuple[Ints, Floats]]:
            rows = arranged.take(run)
            with np.errstate(all="ignore"):
                unit = None if first is None else np.cumsum(first[run]) - 1
                block = RowBlock(rows, unit, self.groups is not None)
                totals = ([block.totals(influence) for influence in b.influences] for b in wide)
                sums = self._moments(wide, totals, block.groups, block.times, block.size)
                return sums, block.products(basis)

        runs = [slice(*pair) for pair in pairwise([*edges.tolist(), len(chunk)])]
        # The first block reads whatever the others then share.
        parts = [of_block(runs[0]), *in_threads(of_block, runs[1:])]
        products = np.zeros((basis.groups, basis.width, basis.width))
        for _, (present, of_groups) in parts:
            products[present] += of_groups
        sums: _MomentSums = added(part for part, _ in parts)
        others = iter(sums.moments)
        moments = [
            Moments(*basis.moments(bundle.influences, products), np.zeros(0))
            if narrow
            else next(others)
            for bundle, narrow in zip(self.bundles, is_narrow, strict=True)
        ]
        return _MomentSums(sums.units, moments)

    def partial(self, chunk: Chunk) -> UnitTotals:
        order, first = self._arranged(chunk)
        assert order is not None
        assert first is not None
        block = RowBlock(chunk.take(order), np.cumsum(first) - 1, self.groups is not None)
        influences = [influence for bundle in self.bundles for influence in bundle.influences]
        groups = np.zeros(block.size, np.intp) if block.groups is None else block.groups
        return block.partial(influences, groups, chunk.cluster_hashes[order[first]])

    def finish(self, totals: UnitTotals) -> _MomentSums:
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
    ) -> _MomentSums:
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
        return _MomentSums(units, moments)


class _Summing:
    """Sums within each group, of units that are in the order of their groups."""

    def __init__(self, groups: Ints | None, count: int) -> None:
        self._count, self._runs = count, runs_of_groups(groups)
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
        sums = np.zeros((len(left), len(right), self._count))
        for a, b in np.ndindex(len(left), len(right)):
            if symmetric and b < a:
                sums[a, b] = sums[b, a]
            elif self._runs:
                for group, run in self._runs:
                    sums[a, b, group] = np.einsum("u,u->", left[a][run], right[b][run])
            else:
                sums[a, b] = self.plain(left[a] * right[b])
        return sums
