"""Columns of any library as NumPy arrays, and checks on numbers."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence, Set
from numbers import Integral, Real

import numpy as np

from steelyard.support.arrays import Array, Bools, Column, Floats, Ints
from steelyard.support.errors import InputError, quoted
from steelyard.support.limits import MAX_COUNT

MISSING = "the value is missing. Fill it in, or leave that row out of every argument."
_NOT_COLUMNS = str, bytes, Mapping, set, frozenset


def library_of(values: object) -> str:
    return type(values).__module__.partition(".")[0]


class Chunked:
    """A column that is read a chunk at a time."""


class LazyNames(Sequence[str]):
    """Names of rows, each of which is made only when it is asked for."""

    @abstractmethod
    def take(self, rows: Ints) -> "LazyNames": ...


def is_chunked(values: object) -> bool:
    return isinstance(values, Chunked) or library_of(values) == "dask"


def refuse_chunked(values: object, argument: str) -> None:
    if is_chunked(values):
        problem = "a Dask collection cannot be used here. If it fits in memory, pass .compute()."
        raise InputError(problem, argument)


def first_row(bad: Bools) -> int:
    return int(np.unravel_index(np.argmax(bad), bad.shape)[0])


def refuse_where(bad: Bools, values: Array, problem: str, argument: str) -> None:
    """Raise for the first bad value, which `problem` goes on to describe."""
    if bad.any():
        raise InputError(f"{values[bad][0]} {problem}", argument, first_row(bad))


def is_missing(value: object) -> bool:
    # pandas' NA has no truth value, so it is known by name.
    return value is None or type(value).__name__ == "NAType" or bool(np.any(value != value))


def check_same_rows(columns: Mapping[str, Column]) -> None:
    """Refuse columns that are empty or whose rows do not pair up. None is passed over."""
    given = {name: values for name, values in columns.items() if values is not None}
    sizes = {name: _length(values, name) for name, values in given.items()}
    first, size = next(iter(sizes.items()))
    if size == 0:
        raise InputError("it is empty. Pass at least one row.", first)
    for name, other in sizes.items():
        if other != size:
            problem = f"it has {other:,} rows and {first} has {size:,}. Their lengths must match."
            raise InputError(problem, name)
    indexes = [
        (name, values.index)
        for name, values in given.items()
        if library_of(values) == "pandas" and hasattr(values, "index")
    ]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"its pandas index differs from that of {indexes[0][0]}. Align them with "
                ".reindex(), or pass .to_numpy() to pair the rows by position.",
                name,
            )


def _length(values: Column, argument: str) -> int:
    refuse_chunked(values, argument)
    if not isinstance(values, _NOT_COLUMNS):
        try:
            return len(values)
        except TypeError:
            pass
    problem = f"expected a list or an array with a value per row, not {type(values).__name__}."
    raise InputError(problem, argument)


def shape_of(values: Column) -> tuple[int, ...]:
    """The shape of a column, found without converting it. Lists are known by their first entry."""
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return tuple(values.shape)
    if isinstance(values, list | tuple):
        return (len(values), *shape_of(values[0])) if values else (0,)
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
        return ()
    shape = tuple(values.shape) if hasattr(values, "shape") else (len(values),)
    if len(shape) == 1 and not is_chunked(values) and shape[0] and _may_hold_lists(values):
        first = next(iter(values))
        first = first.as_py() if library_of(first) == "pyarrow" else first
        # A tuple may be one label.
        return shape if isinstance(first, tuple | Set) else (*shape, *shape_of(first))
    return shape


def _may_hold_lists(values: Column) -> bool:
    if isinstance(dtype := getattr(values, "dtype", None), np.dtype):
        return dtype.kind == "O"
    kind = str(getattr(values, "type", "") if library_of(values) == "pyarrow" else dtype).lower()
    return kind.startswith(("list", "array", "large_list", "fixed_size_list"))


def as_array(values: Column, argument: str) -> Array:
    """One value or one vector per row. The result may share memory with the input."""
    array = converted(values, argument)
    # NumPy itself does not know bfloat16 and its narrower relatives as numbers.
    if array.dtype.type.__module__ == "ml_dtypes":
        array = array.astype(np.float32)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise InputError(f"its shape is {array.shape}. Pass one row per case.", argument)
    return array


def _detached(values: Column) -> Column:
    """A tensor, or lists of them, in a form that NumPy converts."""
    if isinstance(values, list | tuple):
        innermost = values
        while isinstance(innermost, list | tuple) and innermost:
            innermost = innermost[0]
        return [_detached(entry) for entry in values] if _is_tensor(innermost) else values
    if not _is_tensor(values):
        return values
    values = values.detach()
    return np.asarray(values.float() if str(values.dtype) == "torch.bfloat16" else values)


def _is_tensor(values: Column) -> bool:
    return hasattr(type(values), "detach")


def converted(values: Column, argument: str) -> Array:
    """An array of any shape."""
    if type(values) is np.ndarray:
        return values
    _length(values, argument)
    # Arrow would give the bytes that it stores.
    if "arrow.uuid" in str(
        getattr(values, "type" if library_of(values) == "pyarrow" else "dtype", "")
    ):
        values = values.tolist() if library_of(values) == "pandas" else values.to_pylist()
    if str(getattr(values, "dtype", "")).endswith("Int128"):
        values = values.to_list()
    if hasattr(values, "mask") and library_of(values) == "numpy" and np.any(values.mask):
        raise InputError(MISSING, argument, first_row(values.mask))
    if library_of(values) == "pyarrow" and getattr(values, "null_count", None):
        raise InputError(MISSING, argument, first_row(np.asarray(values.is_null())))
    try:
        array = np.asarray(values := _detached(values))
        if array.dtype.kind == "O" and array.size and isinstance(array.flat[0], list | np.ndarray):
            array = np.array(array.tolist())
    except ValueError:
        raise InputError("its rows differ in length. Give every row the same.", argument) from None
    except TypeError as error:
        raise InputError(f"it cannot be read as an array: {error}", argument) from None
    if not isinstance(values, list | tuple):
        return array
    # NumPy would have turned a NaN or a number among strings into text, and rounded huge integers.
    rounded = (
        array.dtype.kind == "f"
        and array.size
        and isinstance(values[0], int)
        and np.abs(array).max() > 2.0**53
    )
    return np.asarray(values, dtype=object) if rounded or array.dtype.kind in "US" else array


def raw_numbers(values: Column, argument: str, *, matrix: bool = False) -> Array:
    """Numbers in the precision they came in, not yet checked for NaN."""
    array = as_array(values, argument)
    if array.ndim == 2 and not matrix:
        problem = f"it has {array.shape[1]} columns. Pass the one column that is meant."
        raise InputError(problem, argument)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind in "iuf":
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    for position, value in np.ndenumerate(array):
        if is_missing(value):
            raise InputError(MISSING, argument, position[0])
        if array.dtype.kind != "O" or isinstance(value, str | bytes) or not _is_number(value):
            problem = f"{str(value)!r} is not a number. Convert the column to numbers."
            raise InputError(problem, argument, position[0])
    if all(isinstance(value, Integral) and abs(int(value)) < 2**63 for value in array.flat):
        return array.astype(np.int64)
    floats = array.astype(np.float64)
    whole = np.array([isinstance(value, int) for value in array.flat]).reshape(array.shape)
    problem = "is too large to hold exactly. Subtract a constant from the column."
    refuse_where(whole & (floats.astype(object) != array), array, problem, argument)
    return floats


def _is_number(value: object) -> bool:
    return hasattr(value, "__float__") and np.ndim(value) == 0  # type: ignore[arg-type]


def check_no_nan(array: Array, argument: str) -> None:
    if array.dtype.kind == "f" and array.size and np.isnan(array.min()):
        raise InputError(f"{MISSING[:-1]} (it is NaN).", argument, first_row(np.isnan(array)))


def check_finite(array: Array, argument: str) -> None:
    check_no_nan(array, argument)
    refuse_where(np.isinf(array), array, "is not a finite number. Mend that row.", argument)


def numbers(values: Column, argument: str, *, matrix: bool = False) -> Array:
    """Numbers in the precision they came in. Infinities pass and NaN does not."""
    array = raw_numbers(values, argument, matrix=matrix)
    check_no_nan(array, argument)
    return array


def weights_from_zero(sample_weight: Column) -> Floats:
    weights = raw_numbers(sample_weight, "sample_weight").astype(np.float64, copy=False)
    check_finite(weights, "sample_weight")
    refuse_where(weights < 0, weights, "is negative. Weights start at 0.", "sample_weight")
    return weights


def whole_counts(counts: Column) -> Floats:
    values = raw_numbers(counts, "counts")
    check_finite(values, "counts")
    refuse_where(values < 0, values, "is negative. Counts start at 0.", "counts")
    problem = "is not a whole number of rows. Pass fractions as sample_weight."
    refuse_where(values != np.floor(values), values, problem, "counts")
    refuse_where(values > MAX_COUNT, values, f"is past the limit of {MAX_COUNT:,}.", "counts")
    return values.astype(np.float64, copy=False)


def check_between(
    value: object, argument: str, low: float = 0, high: float = 1, *, ends: bool = True
) -> None:
    """Refuse a setting that is not a number in the range, with or without its ends."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if low < number < high or (ends and number in (low, high)):
            return
    span = f"from {low:g} to {high:g}" if ends else f"above {low:g} and below {high:g}"
    hint = (
        " Write 1% as 0.01." if high == 1 and isinstance(value, int | float) and value > 1 else ""
    )
    raise InputError(f"{quoted(value)} is not a number {span}.{hint}", argument)


def check_whole(value: object, argument: str, low: int, high: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < low or (high is not None and value > high):  # type: ignore[operator]
        span = f"from {low:,} up" if high is None else f"from {low:,} to the limit of {high:,}"
        raise InputError(f"{quoted(value)} is not a whole number {span}.", argument)
