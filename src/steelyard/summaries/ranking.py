"""From unweighted labels and scores to steps, by sorting values and not indexes."""

import numpy as np

from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Array, Bools, Floats, Ints
from steelyard.support.parallel import in_threads, kernel, spans

# Below this many rows NumPy finishes before the compiled loops have been loaded.
COMPILE_FROM = 1 << 21
_KERNEL_TYPES = np.float32, np.float64


def rank(positive: Bools, scores: Array) -> Steps:
    if len(scores) >= COMPILE_FROM and scores.dtype in _KERNEL_TYPES:
        return _rank_compiled(positive, scores)
    found, others = scores.compress(positive), scores.compress(~positive)
    found.sort()
    others.sort()
    levels, tp = _levels(found)
    below = others.searchsorted(levels)
    # Most scores tie with no negative, and need no second search.
    tied = (others.take(below, mode="clip") == levels).nonzero()[0] if len(others) else below[:0]
    fp = fp_above = _from_the_top(len(others) - below)
    if len(tied):
        fp_above = fp.copy()
        fp_above[-1 - tied] = len(others) - np.searchsorted(others, levels[tied], "right")
    return Steps(tp, fp, fp_above, np.float64(len(others)), levels[::-1], _infinite(others))


def place(positive: Bools, scores: Array) -> tuple[Array, Ints]:
    """The positives' distinct scores, highest first, and each row's cell as in `cells_among`."""
    order = rising(scores, np.ones(len(scores), bool))[::-1]
    ordered, found = scores[order], positive[order]
    first = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    tie = np.cumsum(first) - 1
    is_level = np.bincount(tie, found) > 0
    levels = ordered[first][is_level]
    cells = np.empty(len(scores), np.intp)
    cells[order] = _cells((np.cumsum(is_level) - is_level)[tie], is_level[tie], found, len(levels))
    return levels, cells


def cells_among(levels: Array, positive: Bools, scores: Array) -> Ints:
    """Each row's cell among K falling levels, the last of which no positive is below.

    With j levels above its score, a negative is in cell j, or in K + 1 + j if it ties with the
    next level. A positive is in cell 2K + 1 + j.
    """
    above = len(levels) - np.searchsorted(np.ascontiguousarray(levels[::-1]), scores, "right")
    tied = levels.take(above, mode="clip") == scores if len(levels) else np.zeros_like(positive)
    return _cells(above, tied, positive, len(levels))


def _cells(above: Ints, tied: Bools, positive: Bools, levels: int) -> Ints:
    cells: Ints = above + np.where(positive, 2 * levels + 1, tied * (levels + 1))
    return cells


def rising(scores: Array, rows: Bools) -> Ints:
    """These rows in the order of their scores, at about the price of sorting values.

    Each score carries its row's number in its lowest bits through a sort. That leaves only very
    close scores out of order, and a merge sort of nearly sorted values is quick.
    """
    mask = (1 << len(scores).bit_length()) - 1
    keys = scores.compress(rows).astype(np.float64, copy=False)
    # A number in an infinity's bits would make it NaN.
    bits = np.clip(keys, -1e308, 1e308, out=keys).view(np.int64)
    bits &= ~mask
    bits |= np.flatnonzero(rows)
    keys.sort()
    bits &= mask
    return bits[np.argsort(scores[bits], kind="stable")]


def _infinite(ascending: Array) -> int:
    return (
        int(np.count_nonzero(ascending == np.inf))
        if len(ascending) and ascending[-1] == np.inf
        else 0
    )


def _from_the_top(counts: Array) -> Floats:
    steps = np.zeros(len(counts) + 1)
    steps[1:] = counts[::-1]
    return steps


def _levels(found: Array) -> tuple[Array, Floats]:
    """The distinct values of sorted scores, and the true positives at each step."""
    differs = found[1:] != found[:-1]
    if differs.all():
        return found, np.arange(len(found) + 1, dtype=np.float64)
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    return found[starts], _from_the_top(len(found) - starts)


def _rank_compiled(positive: Bools, scores: Array) -> Steps:
    positives = int(np.count_nonzero(positive))
    both = np.empty(len(scores), scores.dtype)
    found, others = both[:positives], both[positives:]

    def split(half: slice) -> None:
        before = int(np.count_nonzero(positive[: half.start]))
        starts = before, positives + half.start - before
        _split(positive[half].view(np.uint8), scores[half], *starts, both)

    list(in_threads(split, _halves(len(scores))))
    # Two runs of negatives keep two threads sorting, but take twice as long to walk.
    runs = np.array_split(others, 2 if len(others) > 3 * len(found) else 1)
    list(in_threads(np.ndarray.sort, [*runs, found]))
    levels, tp = _levels(found)
    # A view of a few positives would keep all the scores alive.
    levels = levels[::-1] if len(runs) == 1 else levels[::-1].copy()
    fp = np.zeros(len(tp))

    def count(counts: Floats, ties: bool) -> bool:
        def walk(half: slice) -> bool:
            out = counts[1:][half]
            return any([_count_above(run, levels[half], ties, out) for run in runs])  # noqa: C419

        return any(list(in_threads(walk, _halves(len(levels)))))

    fp_above = fp
    if count(fp, ties=True):
        fp_above = np.zeros(len(tp))
        count(fp_above, ties=False)
    return Steps(tp, fp, fp_above, np.float64(len(others)), levels, sum(map(_infinite, runs)))


def _halves(size: int) -> list[slice]:
    return spans(size, max((size + 1) // 2, 1))


@kernel
def _split(positive: Array, scores: Array, found: int, other: int, both: Array) -> None:
    """Write the positives' scores from `found` on and the rest from `other` on, with no branch."""
    for row in range(len(scores)):
        is_positive = int(positive[row] != 0)
        both[np.uint64(other + is_positive * (found - other))] = scores[row]
        found += is_positive
        other += 1 - is_positive


@kernel
def _count_above(ascending: Array, levels: Array, ties: bool, counts: Floats) -> bool:
    """Add how many values exceed or, with `ties`, reach each falling level. Say if any tied."""
    size = len(ascending)
    if size == 0:
        return False
    rest = np.searchsorted(ascending, levels[0], side="right")
    tied = False
    for step in range(len(levels)):
        level = levels[step]
        # Four comparisons at a time make the length of a run easy to predict.
        while rest >= 4:
            passed = 0
            for back in range(1, 5):
                passed += ascending[np.uint64(rest - back)] > level
            rest -= passed
            if passed < 4:
                break
        while rest > 0 and ascending[np.uint64(rest - 1)] >= level:
            if ascending[np.uint64(rest - 1)] == level:
                if not ties:
                    break
                tied = True
            rest -= 1
        counts[step] += size - rest
    return tied
