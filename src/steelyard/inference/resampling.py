"""The one bootstrap: choose what to draw, draw it in seeded blocks, and summarise each block."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from steelyard.inference.draws import FEW_ROWS, Drawer, drawer
from steelyard.inference.settings import Settings
from steelyard.inputs.columns import first_row
from steelyard.summaries.sample import Pools, Sample, Tally, alike_rows, unlike_forms
from steelyard.summaries.score_sample import ScoreSample
from steelyard.support.arrays import Ints
from steelyard.support.errors import InputError
from steelyard.support.parallel import in_threads, spans
from steelyard.support.progress import tracked

T = TypeVar("T")

# Many units may be dealt at random into this many pools, which are then drawn whole. Pools are
# independent as their units are, and this many fix a standard error to about 1%.
POOLS = 4096

# A block of resamples goes through about this many numbers, which fit the cache.
_BLOCK_NUMBERS = 1 << 19
_MOST_IN_A_BLOCK = 1024


@dataclass(frozen=True)
class Plan:
    """How to draw, and how each model's summary follows from a draw."""

    draw: Drawer
    tallies: Sequence[Tally]
    size: int
    threads: bool = True


def unit_count(sample: Sample, clusters: Ints | None) -> int:
    return sample.rows if clusters is None else int(clusters.max()) + 1


def pool_of(units: Ints, seed: int) -> Ints:
    """Deal numbered units into pools, by a hash that does not depend on the other units."""
    mixed = units.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return (mixed & np.uint64(POOLS - 1)).view(np.int64)


def plan(
    samples: Sequence[Sample],
    clusters: Ints | None,
    *,
    pool_seed: int | None = None,
    stratified: bool = False,
) -> Plan:
    """The cheapest way to resample the same rows or clusters for every model.

    Given `pool_seed`, many units are pooled where that saves work.
    """
    first = samples[0]
    pools = None if pool_seed is None else Pools(partial(pool_of, seed=pool_seed), POOLS)
    if reduced := first.drawing(samples[1:], pools):
        return Plan(drawer(reduced.sizes), reduced.tallies, max(reduced.numbers, 1))
    if clusters is None and not any(sample.weighted for sample in samples):
        by_cells = _cell_plan(samples, stratified)
        if by_cells is not None:
            return by_cells
    unit_of_row, units = clusters, unit_count(first, clusters)
    if pool_seed is not None and units > FEW_ROWS and first.resample_size(POOLS) < first.rows:
        unit_of_row = pool_of(np.arange(units) if clusters is None else clusters, pool_seed)
        units = POOLS
    elif clusters is None and isinstance(first, ScoreSample):
        unit_of_row = first.places()
    tallies = [sample.tally(unit_of_row, units) for sample in samples]
    strata = _class_of_unit(first, unit_of_row, units) if stratified else None
    size = max(units, *(sample.resample_size(units) for sample in samples))
    return Plan(drawer(np.ones(units, np.int64), strata), tallies, size, first.thread_safe)


def _cell_plan(samples: Sequence[Sample], stratified: bool) -> Plan | None:
    if len(samples) == 1:
        cells = samples[0].cells()
        if cells is None:
            return None
        strata = cells.true_class if stratified else None
        return Plan(drawer(cells.sizes, strata), [cells.tally], len(cells.sizes))
    joint = _joint_cells(samples)
    if joint is None:
        return None
    sizes, models = joint
    return Plan(drawer(sizes), [sample.tally(None, len(sizes)) for sample in models], len(sizes))


def _joint_cells(samples: Sequence[Sample]) -> tuple[Ints, list[Sample]] | None:
    """The sizes of the cells that all models share, and each model on one row of each cell."""
    keys = [own for sample in samples if (own := sample.keys()) is not None]
    if len(keys) < len(samples):
        return None
    cell_of_row, one_of_each = alike_rows(keys)
    return np.bincount(cell_of_row), [sample.take(one_of_each) for sample in samples]


def _class_of_unit(sample: Sample, unit_of_row: Ints | None, units: int) -> Ints:
    of_row = sample.true_class()
    if unit_of_row is None:
        return of_row
    of_unit = np.empty(units, of_row.dtype)
    of_unit[unit_of_row[::-1]] = of_row[::-1]
    mixed = of_unit[unit_of_row] != of_row
    if mixed.any():
        problem = "this row's cluster holds several classes, so it cannot be stratified."
        raise InputError(f"{problem} Leave out stratified.", "clusters", first_row(mixed))
    return of_unit


def swap_plan(a: Sample, b: Sample, clusters: Ints | None) -> Plan:
    """Swap two models' predictions at random, for each row or each cluster."""
    if type(a) is not type(b):
        raise unlike_forms()
    joint = _joint_cells([a, b]) if clusters is None and not a.weighted else None
    if joint is not None:
        a, b = joint[1]
    units = unit_count(a, clusters)
    sizes: Any = 1 if joint is None else np.tile(joint[0], 2)
    both = a.joined(b)
    of_row = None if clusters is None else np.concatenate([clusters, clusters + units])
    tally = both.tally(of_row, 2 * units)

    def draw(rng: np.random.Generator, reps: int) -> Ints:
        if joint is None:
            kept = rng.integers(2, size=(reps, units), dtype=np.uint8)
            return np.hstack([kept, 1 - kept])
        rows_kept = rng.binomial(joint[0], 0.5, (reps, units))
        return np.hstack([rows_kept, joint[0] - rows_kept])

    tallies: list[Tally] = [tally, lambda drawn: tally(sizes - drawn)]
    return Plan(draw, tallies, max(2 * units, both.resample_size(2 * units)), a.thread_safe)


def resample(plan: Plan, settings: Settings, statistic: Callable[..., T]) -> Iterator[T]:
    """The statistic of each block of resamples, in order. It gets a summary for each model."""
    blocks = spans(settings.reps, min(max(_BLOCK_NUMBERS // plan.size, 1), _MOST_IN_A_BLOCK))

    def run(block: slice) -> T:
        rng = np.random.default_rng(np.random.SeedSequence(settings.seed, spawn_key=[block.start]))
        drawn = plan.draw(rng, block.stop - block.start)
        with np.errstate(all="ignore"):
            return statistic(*(tally(drawn) for tally in plan.tallies))

    worth_threads = plan.threads and plan.size * settings.reps > 2 * _BLOCK_NUMBERS
    return tracked((in_threads if worth_threads else map)(run, blocks), "Resampling", len(blocks))
