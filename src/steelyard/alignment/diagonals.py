"""The cheapest alignment by diagonal transition (Ukkonen 1985).

Diagonal k holds the points with k more hypothesis tokens than reference tokens behind them, and
the front of a cost holds the furthest reference position that this cost reaches on each diagonal.
So the work grows with the square of the errors, not of the length.
"""

import numpy as np

from steelyard.alignment.kinds import DELETION, INSERTION, SUBSTITUTION
from steelyard.support.arrays import Array
from steelyard.support.parallel import kernel

GAVE_UP = -1

_RECENT_FRONTS = 32
_UNREACHED = -(2**30)


@kernel
def search_diagonals(
    codes: Array,
    bounds: Array,
    steps_in_all: int,
    steps_a_pair: int,
    substitution: int,
    gap: int,
    ceiling: int,
    totals: Array,
    edits: Array,
    stop_flag: Array,
) -> int:
    """Fill in each pair's total cost, at most `ceiling`, and its `edits` unless they are empty.

    A pair that takes too many steps gets the total GAVE_UP. Returns the steps taken.

    The walk back from the end needs the fronts in falling order. To keep memory near linear,
    only the latest are held, and earlier ones are computed again from checkpoints that are
    saved at half the remaining cost each time.
    """
    pairs = len(bounds) // 2
    longest = 0
    for sequence in range(2 * pairs):
        longest = max(longest, bounds[sequence + 1] - bounds[sequence])
    width = longest * substitution // gap + 10
    levels = int(np.log2(width * gap)) + 1
    fronts = np.empty((_RECENT_FRONTS, width), np.int32)
    checkpoints = np.empty((levels, substitution, width), np.int32)
    checkpoint_costs = np.zeros(levels, np.int64)
    # Where only gaps have an odd cost, a cost reaches only the diagonals of its own parity.
    stride = 2 if substitution % 2 == 0 and gap % 2 == 1 else 1

    steps = 0
    for pair in range(pairs):
        last_step = steps + min(steps_a_pair, steps_in_all - steps)
        reference = codes[bounds[pair] : bounds[pair + 1]]
        hypothesis = codes[bounds[pairs + pair] : bounds[pairs + pair + 1]]
        reference_edits = edits[bounds[pair] : bounds[pair + 1]]
        hypothesis_edits = edits[bounds[pairs + pair] : bounds[pairs + pair + 1]]
        i, j = len(reference), len(hypothesis)
        # An upper bound at first, and then the exact cost of reaching (i, j).
        total = cost = min(substitution * min(i, j) + gap * abs(i - j), ceiling)
        if cost < gap * abs(i - j):
            totals[pair] = total
            continue
        centre = (cost // gap - (j - i)) // 2 + 4
        level = 0
        for back in range(substitution):
            for k in range(centre - 2, centre + 3):
                checkpoints[0, back, k] = _UNREACHED
        checkpoints[0, substitution - 1, centre] = -1

        while i > 0 and j > 0:
            while checkpoint_costs[level] > cost:
                level -= 1
            first = int(checkpoint_costs[level])
            next_checkpoint = (first + cost) // 2
            goal = j - i
            for spent in range(first, cost + 1):
                # The diagonals that are within reach, and from which the goal is too.
                low = max(-(spent // gap), goal - (cost - spent) // gap)
                high = min(spent // gap, goal + (cost - spent) // gap)
                steps += 4 * (high - low) + 10
                if steps > last_step or stop_flag[0]:
                    total = GAVE_UP
                    break
                if spent == first:
                    for back in range(substitution):
                        front = fronts[(spent - 1 - back) % _RECENT_FRONTS]
                        for k in range(centre + low - 2, centre + high + 3):
                            front[k] = checkpoints[level, back, k]
                elif spent == next_checkpoint and cost - spent > _RECENT_FRONTS // 2:
                    level += 1
                    checkpoint_costs[level] = spent
                    next_checkpoint = (spent + cost) // 2
                    for back in range(substitution):
                        front = fronts[(spent - 1 - back) % _RECENT_FRONTS]
                        for k in range(centre + low - 2, centre + high + 3):
                            checkpoints[level, back, k] = front[k]

                start, stop = centre + low, centre + high + 1
                front = fronts[spent % _RECENT_FRONTS]
                front[start - 2] = front[start - 1] = front[stop] = front[stop + 1] = _UNREACHED
                # Slices that are indexed from 0 let the compiler vectorise the first loop.
                reached = front[start:stop]
                substituted = fronts[(spent - substitution) % _RECENT_FRONTS, start:stop]
                gapped = fronts[(spent - gap) % _RECENT_FRONTS, start - 1 : stop + 1]
                for at in range(len(reached)):
                    x = max(substituted[at] + 1, gapped[at], gapped[at + 2] + 1)
                    reached[at] = min(x, i, j - low - at)
                for at in range((low + spent) % stride, len(reached), stride):
                    x, k = int(reached[at]), low + at
                    while 0 <= x < i and x + k < j and reference[x] == hypothesis[x + k]:
                        x += 1
                        steps += 1
                        reached[at] = x
                on_front = low <= goal <= high and (goal + spent) % stride == 0
                if on_front and front[centre + goal] >= i:
                    cost = spent
                    break

            if total != GAVE_UP and i == len(reference) and j == len(hypothesis):
                total = cost
            if total == GAVE_UP or not len(edits):
                break
            lowest_held = max(first, cost - _RECENT_FRONTS + 1 + substitution)
            while i > 0 and j > 0 and cost >= lowest_held:
                at = centre + j - i
                if reference[i - 1] == hypothesis[j - 1]:
                    i, j = i - 1, j - 1
                elif fronts[(cost - substitution) % _RECENT_FRONTS, at] >= i - 1:
                    i, j, cost = i - 1, j - 1, cost - substitution
                    reference_edits[i] = hypothesis_edits[j] = SUBSTITUTION
                elif fronts[(cost - gap) % _RECENT_FRONTS, at - 1] >= i:
                    j, cost = j - 1, cost - gap
                    hypothesis_edits[j] = INSERTION
                else:
                    i, cost = i - 1, cost - gap
                    reference_edits[i] = DELETION

        totals[pair] = total
        if total != GAVE_UP and len(edits):
            for x in range(i):
                reference_edits[x] = DELETION
            for x in range(j):
                hypothesis_edits[x] = INSERTION
        if steps > steps_in_all or stop_flag[0]:
            break
    return steps
