"""Array type names, and sums and orders by integer keys."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# A list, a NumPy array, a pandas, Polars, Arrow or Dask column, a CPU tensor or a summary.
Column: TypeAlias = Any
Label: TypeAlias = Any
# Numbers in a formula: a float or an array of them, which may be traced for its gradient.
Numbers: TypeAlias = Any

_BLOCK = 1 << 15


def bin_sums(values: Array, bins: Ints, width: int) -> Floats:
    """Sum the last axis of `values` into `width` bins."""
    leading = values.shape[:-1]
    lines = int(np.prod(leading))
    flat = bins if lines == 1 else (np.arange(lines)[:, None] * width + bins).ravel()
    sums = np.bincount(flat, values.ravel(), lines * width)
    return sums.astype(np.float64, copy=False).reshape(*leading, width)


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct values of non-negative keys, and each key's position among them."""
    if keys.dtype != np.uint64 and keys.max(initial=0) < max(4 * len(keys), 1024):
        present = np.bincount(keys) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]
    order, ordered = sorted_keys(keys, stable=False)
    first = starts_of_runs(ordered)
    positions = np.empty(len(keys), np.intp)
    positions[order] = np.cumsum(first) - 1
    return ordered[first], positions


def sorted_keys(keys: Ints, stable: bool = True) -> tuple[Ints, Ints]:
    """The order of non-negative keys, and the keys in it."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, stable=stable)
        return order, keys[order]
    # Sorting values is several times as quick as sorting indexes.
    packed = np.left_shift(keys, bits, dtype=np.int64, casting="unsafe")
    packed |= np.arange(len(keys))
    packed.sort()
    return packed & ((1 << bits) - 1), (packed >> bits).astype(keys.dtype, copy=False)


def diagonal(moments: Floats) -> Floats:
    """Each line's moment with itself, from a matrix of them or from one line that holds them."""
    return np.asarray(moments[0] if len(moments) == 1 else np.einsum("aag->ag", moments))


def widened(values: Array) -> Array:
    """Half precision as single. NumPy's AVX-512 sort puts tied negative halves out of order."""
    return values.astype(np.float32) if values.dtype == np.float16 else values


def selected(values: Array, mask: Bools) -> Array:
    """`values[mask]`, a block at a time, so that the positions stay in the cache."""
    if len(mask) <= _BLOCK:
        return values.compress(mask)
    chosen, start = np.empty(np.count_nonzero(mask), values.dtype), 0
    for first in range(0, len(mask), _BLOCK):
        (rows,) = mask[first : first + _BLOCK].nonzero()
        values[first : first + _BLOCK].take(
            rows, out=chosen[start : start + len(rows)], mode="clip"
        )
        start += len(rows)
    return chosen


def sort_in_place(values: Array) -> Array:
    """Sort an array that nothing else holds, in place if that is safe."""
    wide = widened(values)
    wide.sort()
    return wide.astype(values.dtype, copy=False)


def starts_of_runs(ordered: Array) -> Bools:
    """Whether each value differs from the one before it."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def rows_of(values: Any, rows: Ints | slice) -> Any:
    """`values[rows]`, by `take` where that is quicker."""
    is_whole = isinstance(values, np.ndarray) and values.flags.c_contiguous
    is_quick = is_whole and isinstance(rows, np.ndarray) and rows.dtype != bool
    return values.take(rows, axis=0) if is_quick else values[rows]
