"""The one bootstrap: choose what to draw, draw it in seeded blocks, and summarise each block."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from steelyard.inference.draws import Drawer, drawer
from steelyard.inference.serial import Clock
from steelyard.inference.settings import Settings
from steelyard.inputs.columns import first_row
from steelyard.inputs.times import TIME
from steelyard.metrics.declaration import AnySample
from steelyard.sources.chunk import CLUSTERS, Chunk
from steelyard.sources.hashing import mixed
from steelyard.sources.source import Source, out_of_core
from steelyard.sources.timeline import MAX_PERIODS
from steelyard.summaries.sample import Tally, Units
from steelyard.summaries.terms import CLASSES, unlike_forms
from steelyard.support.arrays import Array, Floats, Ints, distinct, sorted_keys
from steelyard.support.errors import InputError
from steelyard.support.parallel import in_threads, spans
from steelyard.support.progress import tracked

T = TypeVar("T")

# This many pools fix a standard error to about 1%.
POOLS = 4096
# Rows with counts cannot be pooled, so a streamed table of more than this cannot be resampled.
_MOST_COUNTED_ROWS = 1 << 20

# A block of resamples goes through about this many numbers, which fit the cache.
_BLOCK_NUMBERS = 1 << 19
_MOST_IN_A_BLOCK = 1024


class Pooling(NamedTuple):
    """Over twice as many units as pools are assigned to them at random, and pools are drawn whole.

    Pools are independent as their units are.
    """

    seed: int
    pools: int = POOLS


@dataclass(frozen=True)
class Resampler:
    """How to draw units of these sizes, and how each model's summary follows from a draw."""

    sizes: Ints
    draw: Drawer
    tallies: Sequence[Tally]
    numbers: int
    threads: bool = True


def can_resample(source: Source) -> bool:
    if source.timed:
        # A resample can keep clusters whole or stretches of time, but not both.
        return not source.clustered
    unpooled = source.counted and not source.clustered
    return source.in_memory or not unpooled or source.size <= _MOST_COUNTED_ROWS


def plan(
    samples: Sequence[AnySample], pooling: Pooling | None = None, *, stratified: bool = False
) -> Resampler:
    """The cheapest way to resample the same rows or clusters for every model.

    Given `pooling`, many units are pooled. Without it, the resamples are exactly the plain ones.
    """
    first, source = samples[0], samples[0].source
    if stratified and not source.in_memory:
        raise out_of_core("a stratified bootstrap", "stratified")
    exact = pooling is not None or first.has_exact_cells
    if cells := first.cells(samples[1:]) if source.independent and exact else None:
        draw = drawer(cells.sizes, cells.true_class if stratified else None)
        return Resampler(cells.sizes, draw, cells.tallies, max(len(cells.sizes), first.width))
    if pooling is None and not source.in_memory:
        raise out_of_core("the plain bootstrap of this metric, unlike its interval,", "metric")
    units, sizes = _units(first, pooling if first.thread_safe else None)
    tallies, numbers = zip(*(sample.tally(units) for sample in samples), strict=True)
    strata = _class_of_unit(first, units) if stratified else None
    return Resampler(sizes, drawer(sizes, strata), tallies, max(numbers), first.thread_safe)


def _units(sample: AnySample, pooling: Pooling | None) -> tuple[Units, Ints]:
    """What is drawn, and the size of each. It is the same for rows in memory and in chunks."""
    source = sample.source
    if source.timed:
        units = _stretches(source)
    elif source.clustered:
        most = source.size if pooling is None else 2 * pooling.pools
        of_chunks = source.each(partial(_first_hashes, most + 1), [CLUSTERS])
        hashes = reduce(lambda a, b: np.union1d(a, b)[: most + 1], of_chunks)
        units = Units(len(hashes), partial(_cluster_among, hashes), (CLUSTERS,))
        if pooling is not None and len(hashes) > most:
            units = Units(pooling.pools, partial(_pool_of_cluster, pooling), (CLUSTERS,))
    elif source.counted:
        sizes = np.concatenate(list(source.each(_counts, sample.names)))
        return Units(source.size, _row_numbers, with_counts=False), sizes
    elif source.size <= 2 * (pooling.pools if pooling else POOLS):
        units = Units(source.size, _row_numbers)
    elif pooling is not None:
        units = Units(pooling.pools, partial(_pool_of_row, pooling))
    else:
        units = Units(source.size, partial(_places, sample))
    return units, np.ones(units.size, np.int64)


def _stretches(source: Source) -> Units:
    """Even stretches of time, as many as give the degrees of freedom that influence has."""
    if source.clustered:
        problem = (
            "resamples cannot allow for both clusters and time. Use one of steelyard's metrics"
        )
        raise InputError(f"{problem}, or leave one of the two out.", "metric")
    weights = source.add(_weights_of_periods, [TIME])
    clock = Clock(np.zeros(len(weights), np.intp), 1, weights)
    stretch = clock.stretches(clock.freedom + 1)
    present = np.unique(stretch[weights > 0])
    stretch = np.minimum(np.searchsorted(present, stretch), len(present) - 1)
    return Units(len(present), partial(_stretch_of_row, stretch), (TIME,))


def _weights_of_periods(chunk: Chunk) -> Floats:
    assert chunk.periods is not None
    return np.bincount(chunk.periods, chunk.mass(), MAX_PERIODS + 2).astype(np.float64)


def _stretch_of_row(stretches: Ints, chunk: Chunk) -> Ints:
    return stretches[chunk.periods]


def _hashes(chunk: Chunk) -> tuple[Array, Ints]:
    """The hash of each cluster in a chunk, and each row's position among them."""
    assert chunk.clusters is not None
    present, of_row = distinct(chunk.clusters)
    hashes = np.empty(len(present), np.uint64)
    hashes[of_row] = chunk.cluster_hashes
    return hashes, of_row


def _first_hashes(most: int, chunk: Chunk) -> Array:
    return np.sort(_hashes(chunk)[0])[:most]


def _cluster_among(hashes: Array, chunk: Chunk) -> Ints:
    in_chunk, of_row = _hashes(chunk)
    return np.searchsorted(hashes, in_chunk)[of_row]


def _pool_of_cluster(pooling: Pooling, chunk: Chunk) -> Ints:
    return (mixed(chunk.cluster_hashes, pooling.seed) % np.uint64(pooling.pools)).view(np.int64)


def _pool_of_row(pooling: Pooling, chunk: Chunk) -> Ints:
    return (mixed(_row_numbers(chunk), pooling.seed) % np.uint64(pooling.pools)).view(np.int64)


def _row_numbers(chunk: Chunk) -> Ints:
    return np.arange(chunk.start, chunk.start + len(chunk))


def _counts(chunk: Chunk) -> Ints:
    assert chunk.counts is not None
    return chunk.counts.astype(np.int64)


def _places(sample: AnySample, chunk: Chunk) -> Ints:
    """Rows numbered in the order in which the first model reads them need no look-up."""
    numbers, keys = np.arange(len(chunk)), sample.row_order()
    if keys is not None:
        numbers[sorted_keys(keys)[0]] = np.arange(len(chunk))
    return numbers


def _class_of_unit(sample: AnySample, units: Units) -> Ints:
    chunk = sample.source.chunk
    of_row, unit_of_row = sample.rows(chunk).term(CLASSES).slots, units.of_rows(chunk)
    of_unit = np.empty(units.size, of_row.dtype)
    of_unit[unit_of_row[::-1]] = of_row[::-1]
    several = of_unit[unit_of_row] != of_row
    if several.any():
        problem = "this row's cluster holds several classes, so it cannot be stratified."
        raise InputError(f"{problem} Leave out stratified.", "clusters", first_row(several))
    return of_unit


def swap_plan(a: AnySample, b: AnySample) -> Resampler:
    """Swap two models' predictions at random, for each observation or each cluster."""
    if type(a) is not type(b):
        raise unlike_forms()
    units, sizes = _units(a, None)
    of_row = units.of_rows(a.source.chunk)
    twice = np.append(of_row, of_row + units.size)
    tally, numbers = a.joined(b).tally(units._replace(size=2 * units.size, of_rows=lambda _: twice))

    def draw(rng: np.random.Generator, reps: int) -> Ints:
        if sizes.max() == 1 == sizes.min():
            kept: Ints = rng.integers(2, size=(reps, units.size), dtype=np.uint8)
            return np.hstack([kept, 1 - kept])
        kept = rng.binomial(sizes, 0.5, (reps, units.size))
        return np.hstack([kept, sizes - kept])

    tallies: list[Tally] = [tally, lambda drawn: tally(np.roll(drawn, units.size, axis=1))]
    return Resampler(sizes, draw, tallies, numbers, a.thread_safe)


def resample(plan: Resampler, settings: Settings, statistic: Callable[..., T]) -> Iterator[T]:
    """The statistic of each block of resamples, in order. It gets a summary for each model."""
    blocks = spans(settings.reps, min(max(_BLOCK_NUMBERS // plan.numbers, 1), _MOST_IN_A_BLOCK))

    def run(block: slice) -> T:
        rng = np.random.default_rng(np.random.SeedSequence(settings.seed, spawn_key=[block.start]))
        drawn = plan.draw(rng, block.stop - block.start)
        with np.errstate(all="ignore"):
            return statistic(*(tally(drawn) for tally in plan.tallies))

    worth_threads = plan.threads and plan.numbers * settings.reps > 2 * _BLOCK_NUMBERS
    return tracked((in_threads if worth_threads else map)(run, blocks), "Resampling", len(blocks))


def undrawn(plan: Resampler, statistic: Callable[..., T]) -> T:
    """The statistic of the sample itself, as a block of one. Every table is made ready by it."""
    with np.errstate(all="ignore"):
        return statistic(*(tally(plan.sizes[None]) for tally in plan.tallies))
