"""The ranking of many rows: deal them into buckets of scores, and rank each one in the cache."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from steelyard.summaries import ranking_loops as loops
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Array, Bools, Floats, Ints
from steelyard.support.parallel import in_threads, spans, thread_count

R = TypeVar("R")

_POSITIVES_PER_BUCKET = 1 << 14
_FEWEST_BUCKETS, _MOST_BUCKETS = 64, 512
_SAMPLES_PER_BUCKET = 16
_GUIDE_BITS = 17
# Up to so many buckets that begin in one slot of the guide become one.
_MERGED_BUCKETS = 4
_BLOCKS_PER_TASK = 8
_NO_FLOATS = np.empty(0)


def steps_of(positive: Bools, scores: Array, weights: Floats | None) -> Steps:
    buckets = _Buckets(positive, scores, scores.dtype, weights)
    buckets.sort_positives()
    size = buckets.steps[-1] + 1
    # Zeros take no memory until they are written, and `fp_above` is written only for ties.
    fp, fp_above = np.zeros(size), np.zeros(size)
    tp = _NO_FLOATS if weights is None else np.zeros(size)
    totals, ties = np.zeros((buckets.count, 2)), np.zeros(buckets.count, bool)
    buckets.look_up(tp, fp, fp_above, totals, ties)
    buckets.drop_rows()
    if not ties.any():
        fp_above = fp
    before = np.vstack([[0, 0], totals.cumsum(axis=0)])

    def add_buckets_above(first: int, last: int) -> None:
        for bucket in range(first, last):
            bucket_steps = slice(buckets.steps[bucket] + 1, buckets.steps[bucket + 1] + 1)
            if fp_above is not fp:
                np.add(
                    (fp_above if ties[bucket] else fp)[bucket_steps],
                    before[bucket, 0],
                    fp_above[bucket_steps],
                )
            fp[bucket_steps] += before[bucket, 0]
            tp[bucket_steps] += before[bucket, 1]

    buckets.share_out(add_buckets_above)
    if weights is None:
        tp = np.zeros(size)
    levels = buckets.levels(tp if weights is None else _NO_FLOATS)
    infinite = 0.0
    if buckets.highest == np.inf:
        rows = (scores == np.inf) > positive
        infinite = float(np.count_nonzero(rows) if weights is None else weights[rows].sum())
    return Steps(tp, fp, fp_above, before[-1, 0], levels, infinite)


def place(positive: Bools, scores: Array) -> tuple[Array, Ints]:
    buckets = _Buckets(positive, scores, scores.dtype, keep_spots=True)
    buckets.sort_positives()
    cells = buckets.cells()
    return buckets.levels(_NO_FLOATS), cells


def cells_among(levels: Array, positive: Bools, scores: Array) -> Ints:
    buckets = _Buckets(positive, scores, np.result_type(levels, scores), keep_spots=True)
    buckets.adopt(levels)
    return buckets.cells()


class _Buckets:
    """Rows dealt into ranges of scores, highest first. No bucket depends on the threads."""

    # The sorted keys of the positives, and how many of them and of the levels precede each bucket.
    _positive_keys: Array
    _starts: Ints
    steps: Ints

    def __init__(
        self,
        positive: Bools,
        scores: Array,
        dtype: np.dtype[np.generic],
        weights: Floats | None = None,
        *,
        keep_spots: bool = False,
    ) -> None:
        width = max(dtype.itemsize, 4)
        self._dtype = dtype
        self._wide = np.dtype(f"{dtype.kind.replace('b', 'u')}{width}")
        self._key = np.dtype(f"u{width}")
        self._to_keys, self._to_scores = _mirrors(self._wide)

        rows = len(scores)
        wanted = int(np.count_nonzero(positive)) // _POSITIVES_PER_BUCKET
        wanted = min(max(wanted, _FEWEST_BUCKETS), _MOST_BUCKETS)
        chosen = np.random.default_rng(0).integers(rows, size=wanted * _SAMPLES_PER_BUCKET)
        self._firsts, guide = _cut(np.sort(self._keys_of(scores[chosen])))
        self.count = len(self._firsts)

        self._keys = np.empty(rows, self._key)
        self._weights = _NO_FLOATS if weights is None else np.empty(rows)
        self._spots = np.empty(rows if keep_spots else 0, np.uint16)
        firsts = np.arange(0, rows, loops.BLOCK)
        edges = np.empty((len(firsts), 2 * self.count + 1), np.int64)

        def deal(blocks: slice) -> int:
            span = _rows_of(blocks)
            given = (
                _plain(positive[span], bool).view(np.uint8),
                _plain(scores[span], self._wide).view(self._key),
                _plain(_NO_FLOATS if weights is None else weights[span], np.float64),
            )
            out = self._keys[span], self._weights[span], self._spots[span], edges[blocks]
            return int(loops.deal(given, self._to_keys, guide, out))

        self._tasks = spans(len(firsts), _BLOCKS_PER_TASK)
        least = np.array([min(in_threads(deal, self._tasks))], self._key)
        loops.reflect(least, self._to_scores)
        self.highest = least.view(self._wide)[0]
        # Where each run begins in each block.
        self._edges = np.ascontiguousarray(edges.T) + firsts
        self._run_sizes = np.diff(edges.sum(axis=0))

    def sort_positives(self) -> None:
        self._starts = np.append(0, self._run_sizes[1::2].cumsum())
        self._positive_keys = np.empty(self._starts[-1], self._key)
        distinct = np.zeros(self.count, np.int64)
        arrays = self._keys, self._edges, self._starts, self._positive_keys, distinct
        self.share_out(lambda first, last: loops.sort_positives(first, last, *arrays))
        self.steps = np.append(0, distinct.cumsum())

    def adopt(self, levels: Array) -> None:
        """Take these falling levels in place of the positives' scores."""
        self._positive_keys = self._keys_of(levels)
        self._starts = self.steps = np.append(
            self._positive_keys.searchsorted(self._firsts), len(levels)
        )

    def look_up(
        self, tp: Floats, fp: Floats, fp_above: Floats, totals: Floats, ties: Bools
    ) -> None:
        dealt = self._keys, self._weights, self._edges
        sorted_positives = self._positive_keys, self._starts, self.steps
        sums = tp, fp, fp_above, totals, ties
        self.share_out(
            lambda first, last: loops.look_up(first, last, dealt, sorted_positives, sums)
        )

    def cells(self) -> Ints:
        self.look_up(_NO_FLOATS, _NO_FLOATS, _NO_FLOATS, np.empty((0, 2)), np.empty(0, bool))
        keys, spots = self._keys, self._spots
        parts = [_rows_of(blocks) for blocks in self._tasks]
        list(in_threads(lambda span: loops.undeal(keys[span], spots[span]), parts))
        return keys.view(f"i{keys.itemsize}").astype(np.intp, copy=False)

    def drop_rows(self) -> None:
        del self._keys, self._weights, self._spots

    def levels(self, tp: Floats) -> Array:
        """The positives' distinct scores. `tp`, unless it is empty, gets their running count."""
        positive_keys, starts, steps = self._positive_keys, self._starts, self.steps

        def list_levels(first: int, last: int) -> Array:
            level_keys = positive_keys[starts[first] : starts[last]]
            distinct = steps[last] - steps[first]
            loops.keep_distinct(level_keys, distinct, starts[first], tp[steps[first] + 1 :])
            loops.reflect(level_keys[:distinct], self._to_scores)
            return level_keys[:distinct]

        parts = self.share_out(list_levels)
        # Many levels stay where they are. A few are copied, so as not to keep the rest alive.
        bits = (
            positive_keys[: steps[-1]]
            if 2 * steps[-1] > len(positive_keys)
            else np.empty_like(positive_keys[: steps[-1]])
        )
        step = 0
        for part in parts:
            bits[step : step + len(part)] = part
            step += len(part)
        return bits.view(self._wide).astype(self._dtype, copy=False)

    def share_out(self, work: Callable[[int, int], R]) -> list[R]:
        """Call `work(first, last)` on threads, for ranges of buckets that cover them all."""
        tasks = min(4 * thread_count(), self.count)
        cuts = [self.count * task // tasks for task in range(tasks + 1)]
        return list(in_threads(lambda pair: work(*pair), list(pairwise(cuts))))

    def _keys_of(self, scores: Array) -> Array:
        keys = scores.astype(self._wide).view(self._key)
        loops.reflect(keys, self._to_keys)
        return keys


def _mirrors(dtype: np.dtype[np.generic]) -> tuple[loops.Mirror, loops.Mirror]:
    """How the bits of scores become keys, and keys become those bits again."""
    sign = np.uint64(1 << 8 * dtype.itemsize - 1)
    if dtype.kind == "f":
        # The bits of negative floats already rise as they fall. Both zeros get the key `sign`.
        return (sign - 1, sign), (sign, sign)
    every = sign - 1 + sign
    mirror = every, every if dtype.kind == "u" else sign - 1
    return mirror, mirror


def _cut(sample: Array) -> tuple[Array, loops.Guide]:
    """The first key of each bucket, and a guide from keys to runs.

    The guide's table cuts the sample's range into equal slots, and has the run of a negative and
    of a positive in each. Buckets begin at the edges of slots, except where keys are very dense.
    Those slots have a run past the last, which calls for a search in the guide's tree.
    """
    low, high = sample[[0, -1]].astype(np.uint64)
    shift = np.uint64(max(int(high - low).bit_length() - _GUIDE_BITS, 0))
    offsets = np.unique(sample[::_SAMPLES_PER_BUCKET]) - low
    slots = offsets >> shift
    dense = slots.searchsorted(slots, "right") - slots.searchsorted(slots) > _MERGED_BUCKETS
    offsets = np.unique(np.where(dense, offsets, slots << shift))
    runs = np.arange(2 * len(offsets), dtype=np.uint16).reshape(-1, 2)
    widths = np.diff(offsets >> shift, append=((high - low) >> shift) + 1)
    table = runs.repeat(widths.astype(np.intp), axis=0)
    table[slots[dense]] = runs.size
    firsts = (offsets + low).astype(sample.dtype)
    firsts[0] = 0
    return firsts, (_tree(firsts), table.ravel(), low, high, shift)


def _tree(firsts: Array) -> Array:
    """The buckets' last keys as a search tree, in which node n leads to 2n and 2n + 1."""
    depth = (len(firsts) - 1).bit_length()
    lasts = np.full(1 << depth, np.iinfo(firsts.dtype).max, firsts.dtype)
    lasts[: len(firsts)] = firsts - 1
    rows = [lasts[1 << height :: 2 << height] for height in reversed(range(depth))]
    return np.concatenate([lasts[:1], *rows])


def _rows_of(blocks: slice) -> slice:
    return slice(blocks.start * loops.BLOCK, blocks.stop * loops.BLOCK)


def _plain(values: Array, dtype: type | np.dtype[np.generic]) -> Array:
    """Contiguous, aligned and read-only, so that one compiled loop serves every kind of array."""
    view = np.require(values, dtype, ("C", "A", "E")).view()
    view.flags.writeable = False
    return view
