"""From labels and scores to the steps of a ranking, and to each row's cell among them.

NumPy sorts the rows, until the compiled loops of `ranking_buckets` repay the wait for them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from steelyard.summaries import ranking_buckets, ranking_loops
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Array, Bools, Floats, Ints, selected, sort_in_place
from steelyard.support.parallel import Payback, kernels_compile

# Input of fewer rows never waits for Numba to load.
COMPILE_FROM = 210_000
# The two ways round sums of weights differently, so the size alone chooses between them.
COMPILE_WEIGHTED_FROM = 4_000_000
PAYBACK = Payback(ranking_loops.look_up, seconds_to_compile=5)
# About how many seconds NumPy loses on a row.
_TO_RANK, _TO_PLACE, _TO_SEARCH = 20e-9, 70e-9, 200e-9


def rank(positive: Bools, scores: Array, out_of: int = 0) -> Steps:
    """The steps of unweighted rows, which may be one range `out_of` so many."""
    if _repays(scores, max(len(scores), out_of // 4), _TO_RANK):
        return ranking_buckets.steps_of(positive, scores, None)
    positives, others = (sort_in_place(selected(scores, side)) for side in (positive, ~positive))
    levels, tp = _levels(positives)
    below = others.searchsorted(levels)
    # Most scores tie with no negative, and need no second search.
    tied = (others.take(below, mode="clip") == levels).nonzero()[0] if len(others) else below[:0]
    fp = fp_above = _from_the_top(len(others) - below)
    if len(tied):
        fp_above = fp.copy()
        fp_above[-1 - tied] = len(others) - np.searchsorted(others, levels[tied], "right")
    return Steps(tp, fp, fp_above, np.float64(len(others)), levels[::-1], _infinite(others))


def weigh(
    positive: Bools,
    scores: Array,
    weights: Floats,
    out_of: int = 0,
    placed: Callable[[], tuple[Array, Ints]] | None = None,
) -> Steps:
    """The steps of weighted rows. A step whose positives all have weight 0 stays, with no gain.

    `placed` stands in for `place`, where its result is kept.
    """
    is_large = max(len(scores), out_of // 4) >= COMPILE_WEIGHTED_FROM
    if is_large and _has_keys(scores) and kernels_compile():
        return ranking_buckets.steps_of(positive, scores, weights)
    levels, cells = placed() if placed else place(positive, scores)
    steps = Steps.of_cells(np.bincount(cells, weights, 3 * len(levels) + 1))
    infinite = weights[(scores == np.inf) > positive].sum()
    return replace(steps, scores=levels, negatives_at_infinity=infinite)


def place(positive: Bools, scores: Array) -> tuple[Array, Ints]:
    """The positives' distinct scores, highest first, and each row's cell as in `cells_among`."""
    if _repays(scores, len(scores), _TO_PLACE):
        return ranking_buckets.place(positive, scores)
    order = scores.argsort()[::-1]
    ordered, is_positive = scores.take(order), positive.take(order)
    differs = ordered[1:] != ordered[:-1]
    cells = np.empty(len(scores), np.intp)
    if differs.all():
        levels = ordered.compress(is_positive)
        cells[order] = is_positive.cumsum() + is_positive * (2 * len(levels))
        return levels, cells
    edges = np.concatenate([[True], differs, [True]]).nonzero()[0]
    starts, sizes = edges[:-1], edges[1:] - edges[:-1]
    is_level = np.logical_or.reduceat(is_positive, starts)
    levels = ordered.take(starts.compress(is_level))
    above = (is_level.cumsum() - is_level).repeat(sizes)
    cells[order] = _cells(above, is_level.repeat(sizes), is_positive, len(levels))
    return levels, cells


def cells_among(levels: Array, positive: Bools, scores: Array) -> Ints:
    """Each row's cell among K falling levels, the last of which no positive is below.

    With j levels above its score, a negative is in cell j, or in K + 1 + j if it ties with the
    next level. A positive is in cell 2K + 1 + j.
    """
    # Chunks come by the hundred, and many levels show that the whole input is large.
    rows = max(len(scores), len(levels))
    if len(scores) > len(levels) // 16 and _repays(scores, rows, _TO_SEARCH):
        return ranking_buckets.cells_among(levels, positive, scores)
    above = len(levels) - np.searchsorted(np.ascontiguousarray(levels[::-1]), scores, "right")
    tied = levels.take(above, mode="clip") == scores if len(levels) else np.zeros_like(positive)
    return _cells(above, tied, positive, len(levels))


def _repays(scores: Array, rows: int, seconds_a_row: float) -> bool:
    return (
        rows >= COMPILE_FROM
        and _has_keys(scores)
        and PAYBACK.is_reached(len(scores) * seconds_a_row)
    )


def _has_keys(scores: Array) -> bool:
    # Keys have 64 bits at most, and a cell takes the place of a key that may have 32.
    return scores.dtype.kind in "biuf" and scores.itemsize <= 8 and 3 * len(scores) < 1 << 31


def _cells(above: Ints, tied: Bools, positive: Bools, levels: int) -> Ints:
    cells: Ints = above + (tied | positive) * (levels + 1) + positive * levels
    return cells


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


def _levels(ascending: Array) -> tuple[Array, Floats]:
    """The distinct values of sorted scores, and the true positives at each step."""
    differs = ascending[1:] != ascending[:-1]
    if differs.all():
        return ascending, np.arange(len(ascending) + 1, dtype=np.float64)
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    return ascending[starts], _from_the_top(len(ascending) - starts)
