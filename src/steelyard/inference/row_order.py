"""Whether rows that are taken as independent are like their neighbours in the file."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from steelyard.inference.influence import Influence
from steelyard.inference.row_values import row_influences
from steelyard.inputs.columns import as_array
from steelyard.inputs.labels import Coded, encode
from steelyard.sources.chunk import Chunk
from steelyard.support.arrays import Array, Floats, Ints, starts_of_runs
from steelyard.support.errors import InputError

# No more rows are looked at than so many runs of neighbours hold, so the cost does not grow.
_RUNS, _LONGEST_RUN, _FEWEST_ROWS = 128, 128, 200
# Variances must be understated by this factor, and chance must do that this seldom.
_CLEAR, _CHANCE = 1.5, 1e-4
# A column is sorted if it is in no more parts than this that are each in order, as folds may be.
_MOST_PARTS = 20


def variance_inflation(influences: Sequence[Influence], columns: Sequence[str]) -> float | None:
    """How many times as much runs of neighbouring rows vary as independent ones would.

    None unless that is clear, for one of the values or for a difference from the first. Sorting by
    one of the `columns` makes neighbours alike and does no harm. Of rows in chunks, only the first
    chunk is read.
    """
    names = [*columns, *(name for influence in influences for name in influence.sample.names)]
    return influences[0].sample.source.first(partial(_in_chunk, influences, columns), names)


def _in_chunk(
    influences: Sequence[Influence], columns: Sequence[str], chunk: Chunk
) -> float | None:
    from scipy.special import chdtri

    if len(chunk) < _FEWEST_ROWS:
        return None
    length = min(math.isqrt(len(chunk)), _LONGEST_RUN)
    runs = min(len(chunk) // length, _RUNS)
    rows = (np.arange(runs)[:, None] * (len(chunk) // runs) + np.arange(length)).ravel()
    seen = chunk.take(rows)
    each = np.array([row_influences(influence, seen) for influence in influences])
    each = np.vstack([each, each[1:] - each[0]]) * (1 if seen.weights is None else seen.weights)
    each -= each.mean(axis=1, keepdims=True)
    of_runs = np.square(each.reshape(len(each), runs, length).sum(axis=-1)).sum(axis=1)
    factor = np.nan_to_num(of_runs / np.square(each).sum(axis=1)).max() * runs / (runs - 1)
    if factor < max(_CLEAR, chdtri(runs - 1, _CHANCE / len(each)) / (runs - 1)):
        return None
    keys = (*each, *np.abs(each), *_sort_keys(chunk, columns, rows))
    return None if any(map(_is_sorted, keys)) else float(factor)


def _sort_keys(chunk: Chunk, columns: Sequence[str], rows: Ints) -> Iterator[Array]:
    """What users may have sorted by. That includes a matrix's largest value, the confidence."""
    numbers = []
    for name in (name for name in columns if name in chunk.columns):
        try:
            column = chunk[name]
            values = (column.codes if isinstance(column, Coded) else as_array(column, name))[rows]
            values = values if values.dtype.kind in "biuf" else encode(values, name).codes
        except (InputError, TypeError):
            # Such as lists of tokens, which have no order.
            continue
        if values.ndim == 1:
            numbers.append(values.astype(np.float64))
        else:
            yield from (*values.T[:_MOST_PARTS], values.max(axis=1))
    yield from numbers
    yield from (np.abs(values - 0.5) for values in numbers)


def _is_sorted(values: Floats) -> bool:
    distinct = values[starts_of_runs(values)]
    rises = np.count_nonzero(distinct[1:] > distinct[:-1])
    few = min(_MOST_PARTS, len(values) // 50)
    # Labels may come one after the other in any order.
    sizes = np.unique(values, return_counts=True)[1]
    shuffled_runs = len(values) - np.square(sizes).sum() / len(values)
    is_grouped = len(distinct) <= min(few * len(sizes), shuffled_runs / 4)
    return bool(
        is_grouped or (shuffled_runs > 8 * few and min(rises, len(distinct) - rises) <= few)
    )
