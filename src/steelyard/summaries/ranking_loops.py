"""The compiled loops of `ranking_buckets`.

They work on keys: unsigned integers as wide as the scores, which rise as the scores fall. Indexes
are unsigned too, which spares each one a check for being negative. Work is cut into short loops
so that the compiler can vectorise those that read memory in order.
"""

from typing import Any

import numpy as np
from numpy import int64, uint64

from steelyard.support.arrays import Array, Bools, Floats, Ints
from steelyard.support.parallel import kernel, within_kernels

# So many rows are dealt at a time, within the processor's cache. A row's spot fits in 16 bits.
BLOCK = 1 << 15
# Rows are looked up once so many have been collected from the blocks.
_BATCH = 1 << 9
_MOST_SLOTS = 1 << 17
# A slot with more keys than this is split again, and not left to an insertion sort.
_CROWD = 24
_ONE = uint64(1)

# Bits up to the first number are subtracted from the second, and other bits stay as they are.
Mirror = tuple[np.uint64, np.uint64]
# A search tree of the buckets, and a table of slots with its lowest key, highest key and shift.
Guide = tuple[Array, Array, np.uint64, np.uint64, np.uint64]


@within_kernels
def _mirrored(bits: Any, mirror: Mirror) -> Any:
    return uint64(bits) if bits > mirror[0] else mirror[1] - bits


@within_kernels
def _slot(key: Any, low: Any, shift: Any) -> Any:
    return (uint64(key) - uint64(low)) >> shift


@within_kernels
def _shift(low: Any, high: Any, keys: Any) -> Any:
    """The shift that spreads so many keys from low to high over one or two slots each."""
    shift = uint64(0)
    while _slot(high, low, shift) >= uint64(min(2 * keys, _MOST_SLOTS)):
        shift += _ONE
    return shift


@within_kernels
def _copy(source: Array, start: Any, target: Array, to: Any, count: Any) -> None:
    for row in range(int64(count)):
        target[uint64(to) + uint64(row)] = source[uint64(start) + uint64(row)]


@kernel
def reflect(bits: Array, mirror: Mirror) -> None:
    """Turn scores into keys in place, or keys into scores."""
    for row in range(len(bits)):
        bits[row] = _mirrored(bits[row], mirror)


@kernel
def deal(
    rows: tuple[Array, Array, Floats],
    mirror: Mirror,
    guide: Guide,
    out: tuple[Array, Floats, Array, Array],
) -> Any:
    """Order the keys of each block by bucket, and return the least key.

    Bucket b has its negatives in run 2b and its positives in run 2b + 1. Run r of a block lies
    between its edges r and r + 1. Weights move with their keys, and `spots` says where in its
    block each row went; either may be empty.
    """
    all_positive, all_bits, weights = rows
    tree, table, low, high, shift = guide
    keys, dealt_weights, spots, edges = out
    unordered, spare = np.empty(BLOCK, keys.dtype), np.empty(BLOCK, keys.dtype)
    runs, spare_weights = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.float64)
    searched, reached = np.empty(BLOCK + 1, np.uint16), np.empty(BLOCK, np.uint32)
    cursors = np.empty(edges.shape[1], np.uint32)
    # The table gives this run for the keys that need a search.
    unknown, least = uint64(len(cursors) - 1), low
    for block in range(len(edges)):
        first = block * BLOCK
        positive, bits = all_positive[first : first + BLOCK], all_bits[first : first + BLOCK]
        size = len(bits)
        for row in range(size):
            unordered[row] = _mirrored(bits[row], mirror)
        for row in range(size):
            key = uint64(unordered[row])
            least = min(least, key)
            slot = _slot(min(max(key, low), high), low, shift)
            runs[row] = slot + slot + uint64(positive[row] != 0)
        for run in range(len(cursors)):
            cursors[run] = 0
        for row in range(size):
            runs[row] = row_run = table[runs[row]]
            cursors[row_run] += 1

        if cursors[unknown]:
            count = uint64(0)
            for row in range(size):
                searched[count] = row
                count += uint64(runs[row] == unknown)
            for at in range(int64(count)):
                spare[at], reached[at] = unordered[searched[at]], 1
            # All the keys go down the tree together, so that none waits for its last comparison.
            while reached[0] < len(tree):
                for at in range(int64(count)):
                    node = uint64(reached[at])
                    reached[at] = node + node + uint64(tree[node] < spare[at])
            for at in range(int64(count)):
                side = uint64(positive[searched[at]] != 0)
                runs[searched[at]] = row_run = uint64(2 * (reached[at] - len(tree))) + side
                cursors[row_run] += 1

        total = 0
        for run in range(len(cursors)):
            members = int(cursors[run])
            edges[block, run] = cursors[run] = total
            total += members
        for row in range(size):
            row_run = runs[row]
            runs[row] = spot = cursors[row_run]
            cursors[row_run] = spot + 1
        for row in range(size):
            spare[runs[row]] = unordered[row]
        # Memory is written in order, which is much quicker than writing it in hundreds of places.
        _copy(spare, 0, keys, first, size)
        if len(spots):
            _copy(runs, 0, spots, first, size)
        if len(weights):
            for row in range(size):
                spare_weights[runs[row]] = weights[uint64(first + row)]
            _copy(spare_weights, 0, dealt_weights, first, size)
    return least


@within_kernels
def _turn_to_rise(keys: Array) -> bool:
    """Whether keys are in order already. Falling ones are reversed."""
    last, falling = len(keys) - 1, keys[0] > keys[-1]
    for row in range(last):
        if keys[row] < keys[row + 1] if falling else keys[row] > keys[row + 1]:
            return False
    for row in range(len(keys) // 2 if falling else 0):
        keys[row], keys[uint64(last - row)] = keys[uint64(last - row)], keys[row]
    return True


@kernel
def sort_positives(
    first: int,
    last: int,
    keys: Array,
    edges: Array,
    starts: Ints,
    positive_keys: Array,
    distinct: Ints,
) -> None:
    """Sort the positives of these buckets into `positive_keys`, and count each one's distinct keys.

    Keys are counted into slots of equal width. A crowded slot is split in the same way, which
    settles at least four more bits, so the time is linear for any keys.
    """
    most = 0
    for bucket in range(first, last):
        most = max(most, starts[bucket + 1] - starts[bucket])
    spare = np.empty(most, keys.dtype)
    cursors = np.empty(min(2 * most, _MOST_SLOTS), np.uint32)
    crowds = np.empty((most // _CROWD + 1, 2), np.int64)
    for bucket in range(first, last):
        out, size = positive_keys[starts[bucket] : starts[bucket + 1]], 0
        for block in range(edges.shape[1]):
            begin, end = edges[2 * bucket + 1, block], edges[2 * bucket + 2, block]
            _copy(keys, begin, out, size, end - begin)
            size += end - begin
        if size == 0:
            continue
        unsorted = not _turn_to_rise(out)
        crowds[0, 0], crowds[0, 1], waiting = 0, size, int(unsorted)
        while waiting:
            waiting -= 1
            start, count = crowds[waiting, 0], crowds[waiting, 1]
            crowd = out[start : start + count]
            low = high = crowd[0]
            for row in range(count):
                spare[row] = key = crowd[row]
                low, high = min(low, key), max(high, key)
            if low == high:
                continue
            shift = _shift(low, high, count)
            slots = int64(_slot(high, low, shift)) + 1
            for slot in range(slots):
                cursors[slot] = 0
            for row in range(count):
                cursors[_slot(spare[row], low, shift)] += 1
            fullest = cursors[0]
            for slot in range(slots):
                fullest = max(fullest, cursors[slot])
            total = 0
            for slot in range(slots):
                cursors[slot], total = total, total + cursors[slot]
            for row in range(count):
                key = spare[row]
                key_slot = _slot(key, low, shift)
                spot = cursors[key_slot]
                crowd[spot], cursors[key_slot] = key, spot + 1
            # Each cursor has now reached the end of its slot.
            begin = 0
            for slot in range(slots if fullest > _CROWD else 0):
                if cursors[slot] - begin > _CROWD:
                    crowds[waiting, 0], crowds[waiting, 1] = start + begin, cursors[slot] - begin
                    waiting += 1
                begin = cursors[slot]
        # Swapping pairs needs no branch, and leaves the insertion sort little to do.
        for turn in range(3 * unsorted):
            pairs = out[turn % 2 :]
            for pair in range(len(pairs) // 2):
                left, right = pairs[2 * pair], pairs[2 * pair + 1]
                pairs[2 * pair], pairs[2 * pair + 1] = min(left, right), max(left, right)
        for row in range((size - 1) * unsorted):
            key = out[row + 1]
            if out[row] > key:
                back = uint64(row + 1)
                while back and out[back - _ONE] > key:
                    out[back] = out[back - _ONE]
                    back -= _ONE
                out[back] = key
        changes = 1
        for row in range(size - 1):
            changes += out[row] != out[row + 1]
        distinct[bucket] = changes


@within_kernels
def _list_levels(
    positive_keys: Array, size: int, levels: Array, index: Array
) -> tuple[Any, Any, Any]:
    """List the distinct keys in `levels`, and in `index` how many lie before each slot."""
    if size == len(positive_keys):
        _copy(positive_keys, 0, levels, 0, size)
    else:
        at, previous = uint64(0), positive_keys[0]
        for row in range(len(positive_keys)):
            at += uint64(positive_keys[row] != previous)
            levels[at] = previous = positive_keys[row]
    # A search reads past the last level, and no key is above these.
    for beyond in range(size, size + 4):
        levels[beyond] = ~uint64(0)
    low, high = levels[0], levels[max(size - 1, 0)]
    shift = _shift(low, high, max(size, 1))
    slots = int64(_slot(high, low, shift)) + 2
    for slot in range(slots):
        index[slot] = 0
    for level in range(size):
        index[_slot(levels[level], low, shift) + _ONE] = level + 1
    passed = index[0]
    for slot in range(slots):
        index[slot] = passed = max(passed, index[slot])
    return low, high, shift


@within_kernels
def _find(keys: Array, count: int, levels: Array, index: Array, grid: Any, codes: Array) -> None:
    """Each key's code: twice the number of levels before it, plus 1 if it equals the next."""
    low, high, shift = grid
    for row in range(count):
        codes[row] = _slot(min(max(keys[row], low), high), low, shift)
    for row in range(count):
        key, at = keys[row], uint64(index[codes[row]])
        passed = uint64(levels[at] < key) + uint64(levels[at + _ONE] < key)
        at += passed + uint64(levels[at + _ONE + _ONE] < key)
        if levels[at] < key:
            end, bit = uint64(index[codes[row] + _ONE]), _ONE
            while (end - at) >> bit:
                bit += _ONE
            # A binary search with shifts, which the compiler does not turn into branches.
            while bit:
                bit -= _ONE
                at += uint64(levels[min(at + (_ONE << bit) - _ONE, end)] < key) << bit
        codes[row] = at + at + uint64(levels[at] == key)


@kernel
def look_up(
    first: int,
    last: int,
    dealt: tuple[Array, Floats, Array],
    sorted_positives: tuple[Array, Ints, Ints],
    sums: tuple[Floats, Floats, Floats, Floats, Bools],
) -> None:
    """Find the rows of these buckets among the distinct keys of their positives.

    If `fp` is empty, each key is replaced by its row's cell. If not, rows are added up from the
    top of their bucket: negatives into `fp`, and into `fp_above` where the bucket has `ties`, and
    weighted positives into `tp`. `totals` gets the sum of each run.
    """
    keys, weights, edges = dealt
    positive_keys, starts, steps = sorted_positives
    tp, fp, fp_above, totals, ties = sums
    most = 1
    for bucket in range(first, last):
        most = max(most, steps[bucket + 1] - steps[bucket])
    levels = np.empty(most + 4, keys.dtype)
    index = np.empty(min(2 * most, _MOST_SLOTS) + 1, np.uint32)
    amounts = np.empty(2 * most + 2, np.float64)
    batch, codes = np.empty(BLOCK + _BATCH, keys.dtype), np.empty(BLOCK + _BATCH, np.uint32)
    batch_weights = np.empty(BLOCK + _BATCH, np.float64)
    for bucket in range(first, last):
        size, before = steps[bucket + 1] - steps[bucket], steps[bucket]
        grid = _list_levels(positive_keys[starts[bucket] : starts[bucket + 1]], size, levels, index)
        for side in range(1 if len(fp) and not len(weights) else 2):
            begins, ends = edges[2 * bucket + side], edges[2 * bucket + side + 1]
            for code in range(2 * size + 2 if len(fp) else 0):
                amounts[code] = 0
            block = 0
            while block < len(begins):
                first_block, count = block, 0
                while block < len(begins) and count < _BATCH:
                    rows = ends[block] - begins[block]
                    _copy(keys, begins[block], batch, count, rows)
                    if len(weights):
                        _copy(weights, begins[block], batch_weights, count, rows)
                    block, count = block + 1, count + rows
                _find(batch, count, levels, index, grid, codes)
                if len(weights):
                    for row in range(count):
                        amounts[codes[row]] += batch_weights[row]
                elif len(fp):
                    for row in range(count):
                        amounts[codes[row]] += 1
                else:
                    untied = before + side * (2 * steps[-1] + 1)
                    if_tied = untied + (1 - side) * (steps[-1] + 1)
                    for row in range(count):
                        row_code = min(int64(codes[row]), 2 * size)
                        batch[row] = (row_code >> 1) + (if_tied if row_code & 1 else untied)
                    count = 0
                    for source in range(first_block, block):
                        _copy(batch, count, keys, begins[source], ends[source] - begins[source])
                        count += ends[source] - begins[source]
            if not len(fp):
                continue
            through, total, tied = (tp if side else fp)[before + 1 :], 0.0, 0.0
            for step in range(size):
                total += amounts[2 * step] + amounts[2 * step + 1]
                tied += amounts[2 * step + 1]
                through[step] = total
            totals[bucket, side] = total + amounts[2 * size] + amounts[2 * size + 1]
            if tied and not side:
                ties[bucket], above, total = True, fp_above[before + 1 :], 0.0
                for step in range(size):
                    above[step] = total + amounts[2 * step]
                    total += amounts[2 * step] + amounts[2 * step + 1]


@kernel
def keep_distinct(positive_keys: Array, distinct: int, before: int, tp: Floats) -> None:
    """Move the distinct keys to the front. `tp`, unless empty, gets the count through each."""
    if distinct == len(positive_keys):
        for row in range(min(distinct, len(tp))):
            tp[row] = before + row + 1
        return
    at, previous = uint64(0), positive_keys[0]
    for row in range(len(positive_keys)):
        at += uint64(positive_keys[row] != previous)
        positive_keys[at] = previous = positive_keys[row]
        if len(tp):
            tp[at] = before + row + 1


@kernel
def undeal(dealt: Array, spots: Array) -> None:
    """Put what has replaced the keys back in the order of the rows."""
    spare = np.empty(BLOCK, dealt.dtype)
    for first in range(0, len(dealt), BLOCK):
        block, block_spots = dealt[first : first + BLOCK], spots[first : first + BLOCK]
        _copy(block, 0, spare, 0, len(block))
        for row in range(len(block)):
            block[row] = spare[block_spots[row]]
