"""The compiled loops of `ranking_buckets`.

They work on keys: signed integers as wide as the scores, which rise as the scores fall. Indexes
are unsigned, which spares each one a check for being negative.
"""

from typing import Any

import numpy as np
from numpy import int64, uint64

from steelyard.support.arrays import Array, Bools, Floats, Ints
from steelyard.support.parallel import kernel, within_kernels

# So many rows are dealt at a time, within the processor's cache. A row's spot fits in 16 bits.
BLOCK = 1 << 15
_MOST_SLOTS = 1 << 17
# A slot with more keys than this is split again, and not left to an insertion sort.
_CROWD = 24


@within_kernels
def ordered(bits: Any, float_sign: Any, unsigned_sign: Any) -> Any:
    """A score's bits as an integer in the scores' order, or the reverse. Both zeros become 0."""
    return float_sign - bits if (bits & float_sign) < 0 else bits ^ unsigned_sign


@within_kernels
def _slot(key: Any, low: Any, shift: Any) -> Any:
    return (uint64(key) - uint64(low)) >> shift


@within_kernels
def _shift(low: Any, high: Any, keys: Any) -> Any:
    """The shift that spreads so many keys from low to high over 1.5 to 3 slots each."""
    shift = uint64(0)
    while _slot(high, low, shift) >= uint64(min(3 * keys, _MOST_SLOTS)):
        shift += uint64(1)
    return shift


@kernel
def to_keys(bits: Array, signs: tuple[int, int], keys: Array) -> None:
    for row in range(len(bits)):
        keys[row] = ~ordered(int64(bits[row]), signs[0], signs[1])


@kernel
def deal(
    positive: Array,
    bits: Array,
    weights: Floats,
    signs: tuple[int, int],
    buckets: tuple[Array, Array, int, int, int],
    out: tuple[Array, Floats, Array, Array],
) -> int:
    """Order the keys of each block by bucket, with a bucket's negatives before its positives.

    Run r of a block lies between its edges r and r + 1. Weights move with their keys, and `spots`
    says where in its block each row went; either may be empty. The least key is returned.
    """
    splitters, guide, low, high, shift = buckets
    keys, dealt_weights, spots, edges = out
    unordered, spare = np.empty(BLOCK, keys.dtype), np.empty(BLOCK, keys.dtype)
    runs, spare_weights = np.empty(BLOCK, np.uint16), np.empty(BLOCK, np.float64)
    cursors = np.empty(edges.shape[1], np.uint32)
    least = low
    for block in range(len(edges)):
        first = uint64(block * BLOCK)
        size = uint64(min(BLOCK, len(bits) - block * BLOCK))
        for run in range(len(cursors)):
            cursors[run] = 0
        for row in range(size):
            unordered[row] = key = ~ordered(int64(bits[first + uint64(row)]), signs[0], signs[1])
            least = min(least, key)
        for row in range(size):
            key = int64(unordered[row])
            slot = _slot(min(max(key, low), high), low, uint64(shift))
            bucket, last = uint64(guide[slot, 0]), uint64(guide[slot, 1])
            while bucket < last:
                middle = (bucket + last) >> uint64(1)
                beyond = splitters[middle] <= key
                bucket, last = (
                    (middle + uint64(1) if beyond else bucket),
                    (last if beyond else middle),
                )
            side = bucket + bucket + uint64(positive[first + uint64(row)] != 0)
            runs[row] = side
            cursors[side] += 1
        total = 0
        for run in range(len(cursors)):
            count = int(cursors[run])
            edges[block, run] = cursors[run] = total
            total += count
        for row in range(size):
            side = uint64(runs[row])
            spot = cursors[side]
            cursors[side] = spot + 1
            spare[spot] = unordered[row]
            runs[row] = spot
        # Memory is written in order, which is much quicker than writing it in hundreds of places.
        for row in range(size):
            keys[first + uint64(row)] = spare[row]
        if len(spots):
            for row in range(size):
                spots[first + uint64(row)] = runs[row]
        if len(weights):
            for row in range(size):
                spare_weights[runs[row]] = weights[first + uint64(row)]
            for row in range(size):
                dealt_weights[first + uint64(row)] = spare_weights[row]
    return int(least)


@kernel
def sort_positives(
    first: int, last: int, keys: Array, edges: Array, starts: Ints, found: Array, distinct: Ints
) -> None:
    """Sort the positives of these buckets into `found`, and count each bucket's distinct keys.

    Keys are counted into slots of equal width. A crowded slot is split in the same way, which
    settles at least five more bits, so the time is linear for any keys.
    """
    most = 0
    for bucket in range(first, last):
        most = max(most, starts[bucket + 1] - starts[bucket])
    spare = np.empty(most, keys.dtype)
    cursors = np.empty(min(3 * most, _MOST_SLOTS), np.uint32)
    crowds = np.empty((most // _CROWD + 1, 2), np.uint64)
    one = uint64(1)
    for bucket in range(first, last):
        out = found[starts[bucket] : starts[bucket + 1]]
        size = uint64(0)
        for block in range(len(edges[0])):
            begin, end = edges[2 * bucket + 1, block], edges[2 * bucket + 2, block]
            for row in range(end - begin):
                out[size + uint64(row)] = keys[uint64(begin + row)]
            size += uint64(end - begin)
        if size == 0:
            continue
        crowds[0, 0], crowds[0, 1], waiting = 0, size, 1
        while waiting:
            waiting -= 1
            start, count = crowds[waiting, 0], crowds[waiting, 1]
            low = high = out[start]
            for at in range(count):
                spare[at] = key = out[start + uint64(at)]
                low, high = min(low, key), max(high, key)
            if low == high:
                continue
            shift = _shift(low, high, int64(count))
            slots = _slot(high, low, shift) + one
            for slot in range(slots):
                cursors[slot] = 0
            for at in range(count):
                cursors[_slot(spare[at], low, shift)] += 1
            total = start
            for slot in range(slots):
                members = uint64(cursors[slot])
                cursors[slot] = total
                if members > uint64(_CROWD):
                    crowds[waiting, 0], crowds[waiting, 1] = total, members
                    waiting += 1
                total += members
            for at in range(count):
                key = spare[at]
                own = _slot(key, low, shift)
                out[cursors[own]] = key
                cursors[own] += 1
        # Two passes of a bubble sort need no branch, and leave the insertion sort little to do.
        largest = out[0]
        for at in range(one, size):
            key = out[at]
            out[uint64(at) - one], largest = min(largest, key), max(largest, key)
        out[size - one] = smallest = largest
        for at in range(one, size):
            back = size - uint64(at)
            key = out[back - one]
            out[back], smallest = max(smallest, key), min(smallest, key)
        out[0] = smallest
        for at in range(one, size):
            key, back = out[at], uint64(at)
            if out[back - one] > key:
                while back and out[back - one] > key:
                    out[back] = out[back - one]
                    back -= one
                out[back] = key
        changes = 1
        for at in range(one, size):
            changes += out[at] != out[uint64(at) - one]
        distinct[bucket] = changes


@kernel
def look_up(
    first: int,
    last: int,
    dealt: tuple[Array, Floats, Array],
    sorted_positives: tuple[Array, Ints, Ints, int],
    sums: tuple[Floats, Floats, Floats, Floats, Bools],
) -> None:
    """Find the rows of these buckets among the distinct keys of their positives.

    If `fp` is empty, each key is replaced by its row's cell. If not, rows are added up from the
    top of their bucket: negatives into `fp`, and into `fp_above` where the bucket has `ties`, and
    weighted positives into `tp`. `totals` gets the sum of each run.
    """
    keys, weights, edges = dealt
    found, starts, steps, largest = sorted_positives
    tp, fp, fp_above, totals, ties = sums
    most = 1
    for bucket in range(first, last):
        most = max(most, steps[bucket + 1] - steps[bucket])
    levels = np.empty(most + 3, keys.dtype)
    guide = np.empty(min(3 * most, _MOST_SLOTS) + 1, np.uint32)
    amounts = np.empty(2 * most + 2, np.float64)
    codes = np.empty(BLOCK, np.uint32)
    one = uint64(1)
    for bucket in range(first, last):
        size, before = uint64(steps[bucket + 1] - steps[bucket]), steps[bucket]
        own, at = found[starts[bucket] : starts[bucket + 1]], uint64(0)
        levels[0] = previous = own[0] if len(own) else largest
        for row in range(len(own)):
            at += uint64(own[row] != previous)
            levels[at] = previous = own[row]
        low, high = levels[0], levels[at]
        levels[size] = levels[size + one] = levels[size + one + one] = largest
        shift = _shift(low, high, max(int64(size), 1))
        slots = _slot(high, low, shift) + one
        # The guide says how many levels lie before each slot.
        for slot in range(slots + one):
            guide[slot] = 0
        for level in range(size):
            guide[_slot(levels[level], low, shift) + one] = uint64(level) + one
        passed = guide[0]
        for slot in range(slots + one):
            guide[slot] = passed = max(passed, guide[slot])

        for side in range(1 if len(fp) and not len(weights) else 2):
            for code in range(2 * int64(size) + 2 if len(fp) else 0):
                amounts[code] = 0
            for block in range(len(edges[0])):
                begin = uint64(edges[2 * bucket + side, block])
                count = uint64(edges[2 * bucket + side + 1, block]) - begin
                for row in range(count):
                    key = keys[begin + uint64(row)]
                    its_slot = _slot(min(max(key, low), high), low, shift)
                    at = uint64(guide[its_slot])
                    at += uint64(levels[at] < key) + uint64(levels[at + one] < key)
                    if levels[at] < key:
                        left = uint64(guide[its_slot + one]) - at
                        while left > one:
                            half = left >> one
                            at += half * uint64(levels[at + half] < key)
                            left -= half
                        at += one
                    codes[row] = at + at + uint64((levels[at] == key) & (at < size))
                if not len(fp):
                    untied = before + side * (2 * steps[-1] + 1)
                    if_tied = (1 - side) * (steps[-1] + 1)
                    for row in range(count):
                        cell = int64(codes[row])
                        keys[begin + uint64(row)] = untied + (cell >> 1) + (cell & 1) * if_tied
                elif len(weights):
                    for row in range(count):
                        amounts[codes[row]] += weights[begin + uint64(row)]
                else:
                    for row in range(count):
                        amounts[codes[row]] += 1
            if not len(fp):
                continue
            through = (tp if side else fp)[before + 1 :]
            total, tied = 0.0, False
            for step in range(int64(size)):
                total += amounts[2 * step] + amounts[2 * step + 1]
                through[step] = total
                tied |= amounts[2 * step + 1] != 0
            totals[bucket, side] = total + amounts[size + size]
            if tied and not side:
                ties[bucket], above, total = True, fp_above[before + 1 :], 0.0
                for step in range(int64(size)):
                    above[step] = total + amounts[2 * step]
                    total = through[step]


@kernel
def list_levels(found: Array, signs: tuple[int, int], before: int, tp: Floats) -> None:
    """Overwrite sorted keys with their distinct scores. `tp` gets the count through each."""
    at, previous = uint64(0), found[0] if len(found) else 0
    for row in range(len(found)):
        key = found[row]
        at += uint64(key != previous)
        found[at], previous = ordered(~int64(key), signs[0], signs[1]), key
        if len(tp):
            tp[at] = before + row + 1


@kernel
def undeal(dealt: Array, spots: Array, cells: Ints) -> None:
    for row in range(len(cells)):
        cells[row] = dealt[uint64(row & -BLOCK) + uint64(spots[row])]
