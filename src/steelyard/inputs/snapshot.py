"""Copies of the caller's columns, which nothing that the caller does afterwards can change."""

import copy

import numpy as np

from steelyard.inputs.columns import is_chunked, library_of
from steelyard.support.arrays import Column

_MUTABLE = list, np.ndarray, dict, set


def snapshot(values: Column) -> Column:
    library = library_of(values)
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        is_nested = any(issubclass(k, _MUTABLE) or hasattr(k, "detach") for k in kinds)
        return list(map(snapshot, values)) if is_nested else copy.copy(values)
    if isinstance(values, np.ndarray) or library in ("pandas", "scipy"):
        return values.copy()
    if hasattr(values, "detach"):
        return values.detach().clone()
    # A column of Polars or Arrow may be a view of the caller's NumPy array.
    if library == "polars":
        return copy.deepcopy(values[np.arange(len(values))] if _is_numeric(values) else values)
    if library == "pyarrow" and hasattr(values, "take"):
        return values.take(np.arange(len(values)))
    return values if is_chunked(values) else copy.copy(values)


def _is_numeric(values: Column) -> bool:
    kinds = values.dtypes if hasattr(values, "dtypes") else [getattr(values, "dtype", None)]
    return hasattr(values, "__len__") and any(k.is_numeric() or k.is_nested() for k in kinds if k)
