"""How often each cell is drawn when as many rows as there are are drawn with replacement."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from steelyard.support.arrays import Array, Floats, Ints
from steelyard.support.parallel import kernel, spans

# From a generator and a number of resamples to counts (resamples × cells).
Drawer = Callable[[np.random.Generator, int], Array]

# Up to these sizes NumPy finishes before the compiled loop has been loaded.
FEW_ROWS = 8192
FEW_CELLS = 512

# So many rows stay in the cache.
_DRAWN_AT_ONCE = 1 << 15

_DIGIT_BITS = 6
_SLOT_BITS = 10
# Cells are drawn in runs. A single row's count passes the last cut less than once in 2**16.
_RUN = 384
_CUTS = 8


def drawer(sizes: Ints, strata: Ints | None = None, *, few_cells: int = FEW_CELLS) -> Drawer:
    """With `strata`, the cells of each stratum keep their total."""
    if strata is not None:
        members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        return partial(_draw_strata, len(sizes), [(m, drawer(sizes[m])) for m in members])
    rows = int(sizes.sum())
    if rows <= min(FEW_ROWS, 8 * len(sizes)):
        return partial(_draw_rows, np.repeat(np.arange(len(sizes)), sizes), len(sizes))
    if len(sizes) <= few_cells or rows <= FEW_ROWS:
        return lambda rng, reps: rng.multinomial(rows, sizes / rows, reps)
    return PoissonDrawer(sizes)


def _draw_rows(cell_of_row: Ints, cells: int, rng: np.random.Generator, reps: int) -> Array:
    # Lines of a power of two would compete for the cache when they are transposed.
    rows, counts = len(cell_of_row), np.empty((reps, cells | 32), np.int16)[:, :cells]
    are_single = np.array_equal(cell_of_row, np.arange(cells))
    for lines in spans(reps, max(_DRAWN_AT_ONCE // max(rows, cells), 1)):
        size = lines.stop - lines.start
        drawn: Ints = rng.integers(rows, size=(size, rows))
        drawn = drawn if are_single else cell_of_row.take(drawn)
        drawn += np.arange(size)[:, None] * cells
        counts[lines] = np.bincount(drawn.ravel(), minlength=size * cells).reshape(size, cells)
    return counts


def _draw_strata(
    cells: int, strata: list[tuple[Ints, Drawer]], rng: np.random.Generator, reps: int
) -> Array:
    counts = np.empty((reps, cells), np.int64)
    for members, draw in strata:
        counts[:, members] = draw(rng, reps)
    return counts


class PoissonDrawer:
    """Exact multinomial counts at the price of a table look-up a cell.

    Independent Poisson counts are multinomial given their total. So counts whose total is at most
    the number of rows, topped up with single draws of rows, are a plain resample of the rows.
    Poisson counts add, so a cell draws one for each base-64 digit of its size and a few small
    tables serve cells of every size.
    """

    def __init__(self, sizes: Ints) -> None:
        self.edges = np.cumsum(sizes, dtype=np.int64)
        rows = int(self.edges[-1])
        # A mean total two deviations short rarely overshoots, and leaves little to top up.
        rate = max(1 - 2 / math.sqrt(rows), 0.5)
        base, largest = 1 << _DIGIT_BITS, int(sizes.max())
        # One table for each digit in each place. The units come first, padded to whole words.
        tables = [np.pad((sizes & (base - 1)).astype(np.uint8), (0, -len(sizes) % 6))]
        owners = [np.zeros(0, np.intp)]
        for place in range(1, math.ceil(largest.bit_length() / _DIGIT_BITS)):
            large = np.flatnonzero(sizes >= base**place)
            owners.append(large)
            tables.append(place * base + (sizes[large] >> (_DIGIT_BITS * place) & (base - 1)))
        self.units, self.owners = tables[0], np.concatenate(owners).astype(np.uint32)
        self.tables = np.concatenate([np.zeros(0, np.intp), *tables[1:]]).astype(np.uint16)
        used = np.bincount(np.concatenate([self.units, self.tables])) > 0
        laws = [
            _poisson_law(rate * (table % base) * base ** (table // base) if is_used else 0.0)
            for table, is_used in enumerate(used.tolist())
        ]
        self.least = np.array([least for least, _ in laws])
        self.starts = np.cumsum([0] + [len(cdf) for _, cdf in laws])
        self.cdfs = np.concatenate([cdf for _, cdf in laws])
        self.slots = np.stack([_slots(cdf) for _, cdf in laws])
        self.all_single = (
            (np.pad(sizes, (0, -len(sizes) % _RUN)) == 1).reshape(-1, _RUN).all(axis=1)
        )
        self.cuts = tuple((_poisson_law(rate)[1][:_CUTS] * 2**16).astype(np.uint16))
        # The first cell in each stretch of rows, so that a top-up needs no long search.
        self.shift = max((rows // len(sizes)).bit_length() - 1, 0)
        self.guide = np.searchsorted(self.edges, np.arange(0, rows, 1 << self.shift), "right")
        # Narrow counts stay in the cache. Overflowing them has a chance below 1e-500.
        self.dtype = np.uint8 if largest == 1 else np.int16 if largest < 2**14 else np.int64

    def __call__(self, rng: np.random.Generator, reps: int) -> Array:
        counts = np.empty(reps * len(self.edges) + 6, self.dtype)
        _draw_poisson(
            rng.integers(2**64, size=reps, dtype=np.uint64),
            (self.units, self.owners, self.tables),
            (self.all_single, self.cuts),
            (self.slots, self.least, self.starts, self.cdfs),
            (self.edges, self.guide, self.shift),
            counts,
        )
        return counts[:-6].reshape(reps, -1)


@cache
def _slot_edges() -> Floats:
    return np.arange((1 << _SLOT_BITS) + 1) / (1 << _SLOT_BITS)


def _poisson_law(mean: float) -> tuple[int, Floats]:
    """The least count that double precision can draw, and the distribution function from there."""
    if mean == 0:
        return 0, np.ones(1)
    reach = 9 * math.sqrt(mean) + 20
    least = max(int(mean - reach), 0)
    above = np.arange(least + 1, int(mean + reach))
    log_mass = np.append(0, np.cumsum(np.log(mean / above)))
    cdf = np.cumsum(np.exp(log_mass - log_mass.max()))
    return least, cdf / cdf[-1]


def _slots(cdf: Floats) -> Array:
    """For each equal slot of the unit interval, its count or, if it has several, ~the least."""
    first = np.searchsorted(cdf, _slot_edges()[:-1], "right")
    last = np.searchsorted(cdf, _slot_edges()[1:], "left")
    return np.where(first == last, first, ~first).astype(np.int32)


@kernel
def _draw_poisson(
    seeds: Array,
    pieces: tuple[Array, Array, Array],
    single_rows: tuple[Array, tuple[Any, ...]],
    laws: tuple[Array, Array, Array, Floats],
    rows: tuple[Array, Array, int],
    counts: Array,
) -> None:
    units, owners, tables = pieces
    all_single, cuts = single_rows
    slots, least, starts, cdfs = laws
    edges, guide, shift = rows
    u16, u64 = np.uint16, np.uint64
    gamma, slot_mask = u64(0x9E3779B97F4A7C15), u64((1 << _SLOT_BITS) - 1)

    # SplitMix64: the state advances by gamma and is then scrambled.
    def bits(state: Any) -> Any:
        state = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> u64(27))) * u64(0x94D049BB133111EB)
        return state ^ (state >> u64(31))

    def uniform(state: Any) -> Any:
        return np.int64(bits(state) >> u64(11)) * 2.0**-53

    def search(table: Any, count: Any, point: Any) -> Any:
        while cdfs[starts[table] + count] <= point and cdfs[starts[table] + count] < 1:
            count += 1
        return count

    def settle(table: Any, slot: Any, state: Any) -> Any:
        """The count for a random point inside a slot that has several."""
        point = (np.int64(slot) + uniform(state)) / (1 << _SLOT_BITS)
        return search(table, np.int64(~slots[table, slot]), point)

    words = np.empty(_RUN // 4, np.uint64)
    points = words.view(np.uint16)
    cells, total_rows = len(edges), edges[-1]
    for line in range(len(seeds)):
        # The padding of one line, always 0, runs over into the next before that is drawn.
        out, state = counts[line * cells :], seeds[line]
        total = total_rows + 1
        while total > total_rows:
            total = np.int64(0)
            for run in range(len(all_single)):
                first = run * _RUN
                if all_single[run]:
                    # Most cells are single rows, and comparing with fixed cuts vectorises.
                    for index in range(len(words)):
                        words[index] = bits(state + u64(index + 1) * gamma)
                    state += u64(len(words)) * gamma
                    singles, on_a_cut = out[first : first + _RUN], u16(0)
                    for index in range(len(singles)):
                        passed = u16(0)
                        for cut in cuts:
                            passed = u16(passed + u16(points[index] > cut))
                            on_a_cut = u16(on_a_cut | u16(points[index] == cut))
                        singles[index] = passed
                    for index in range(_RUN if on_a_cut else 0):
                        if points[index] == cuts[singles[index]]:
                            state += gamma
                            point = (points[index] + uniform(state)) / 2**16
                            singles[index] = search(1, np.int64(singles[index]), point)
                    total += np.int64(singles.sum())
                    continue
                for group in range(first, min(first + _RUN, len(units)), 6):
                    state += gamma
                    word, unsure = bits(state), 0
                    # The tables of the units all start at a count of 0.
                    for offset in range(6):
                        cell = u64(group + offset)
                        count = slots[units[cell], (word >> u64(_SLOT_BITS * offset)) & slot_mask]
                        out[cell] = count
                        total += count
                        unsure |= count
                    for offset in range(6 if unsure < 0 else 0):
                        cell = u64(group + offset)
                        slot = (word >> u64(_SLOT_BITS * offset)) & slot_mask
                        if slots[units[cell], slot] < 0:
                            state += gamma
                            out[cell] = count = settle(units[cell], slot, state)
                            total += count - slots[units[cell], slot]
            for piece in range(len(owners)):
                state += gamma
                table, slot = tables[piece], bits(state) & slot_mask
                count = slots[table, slot]
                if count < 0:
                    state += gamma
                    count = settle(table, slot, state)
                out[owners[piece]] += least[table] + count
                total += least[table] + count
        for _ in range(total_rows - total):
            state += gamma
            row = min(int(uniform(state) * total_rows), total_rows - 1)
            owner = guide[row >> shift]
            while edges[owner] <= row:
                owner += 1
            out[owner] += 1
