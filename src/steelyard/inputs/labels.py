"""Labels, groups and clusters as integer codes, and the positive class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from steelyard.inputs.columns import (
    MISSING,
    as_array,
    check_no_nan,
    first_row,
    is_missing,
    library_of,
    refuse_where,
)
from steelyard.support.arrays import Array, Bools, Column, Ints, Label
from steelyard.support.errors import InputError, listing
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

# Integers that span no more than this are counted, not sorted.
_DENSE_SPAN = 1 << 20
_FIRST_ROWS = 1 << 14
# What PyTorch and Hugging Face put in the positions that are not to be scored.
PADDING = -100
PADDING_ADVICE = f"If {PADDING} marks rows that are not to be scored, pass ignore_index={PADDING}."


@dataclass(frozen=True)
class Coded:
    """Row i holds `values[codes[i]]`. The values are sorted."""

    codes: Ints
    values: tuple[Label, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def rows_of(self, value: Label) -> Bools:
        if value not in self.values:
            return np.zeros(len(self.codes), dtype=bool)
        rows: Bools = self.codes == self.values.index(value)
        return rows

    def recoded(self, values: Sequence[Label]) -> Ints:
        """The codes as positions in another list, which holds every value."""
        if tuple(values[: len(self.values)]) == self.values:
            return self.codes
        return positions(self.values, values)[self.codes]

    def among(self, rows: Bools) -> "Coded":
        """With only the values that these rows hold. The other rows take one of those."""
        held = np.bincount(self.codes[rows], minlength=len(self.values)) > 0
        values = tuple(value for value, kept in zip(self.values, held, strict=True) if kept)
        return Coded(np.maximum(np.cumsum(held) - 1, 0)[self.codes], values)

    def first_rows(self) -> Ints:
        first = np.full(len(self.values), len(self.codes))
        np.minimum.at(first, self.codes, np.arange(len(self.codes)))
        return first

    def first_appearances(self) -> Ints:
        """The codes in the order in which they first appear."""
        return np.argsort(self.first_rows())


def positions(values: Iterable[Label], within: Sequence[Label]) -> Ints:
    index = {value: position for position, value in enumerate(within)}
    return np.array([index[value] for value in values], dtype=np.intp)


def in_order(values: Iterable[Label]) -> tuple[Label, ...]:
    distinct = list(dict.fromkeys(values))
    try:
        return tuple(sorted(distinct))
    except TypeError:
        return tuple(sorted(distinct, key=lambda value: (type(value).__name__, str(value))))


def plain(value: Label) -> Label:
    return value.item() if isinstance(value, np.generic) else value


def encode(column: Column, argument: str, *, classes: bool = False) -> Coded:
    """Code a column. As `classes`, fractions are refused, since they are scores."""
    if isinstance(column, Coded):
        return column
    if library_of(column) == "polars" and str(getattr(column, "dtype", "")).startswith(
        ("String", "Enum", "Categorical")
    ):
        return _encode_polars_text(column, argument)
    array = as_array(column, argument)
    if array.ndim == 2:
        problem = f"it has {array.shape[1]} columns. Pass one label a row, as from argmax(axis=1)."
        raise InputError(problem, argument)
    if array.dtype.kind == "b":
        return _encode_booleans(array)
    if array.dtype.kind == "f":
        check_no_nan(array, argument)
        fractions = (array != np.rint(array)) | np.isinf(array)
        if classes:
            refuse_where(fractions, array, _score_as_label(argument), argument)
        if not fractions.any() and np.abs(array).max(initial=0) < np.float64(2**53):
            array = array.astype(np.int64)
    if array.dtype.kind in "iuf":
        return _encode_numbers(array)
    coded = _encode_objects(array, argument)
    for value in coded.values if classes else ():
        if isinstance(value, float) and not value.is_integer():
            row = first_row(coded.rows_of(value))
            raise InputError(f"{value} {_score_as_label(argument)}", argument, row)
    return coded


def _score_as_label(argument: str) -> str:
    if argument.startswith("y_true"):
        return "is a score, not a label. The true labels come first, then the predictions."
    return "is a score, not a label. Use at_threshold, or pass `score >= threshold`."


def _encode_booleans(array: Bools) -> Coded:
    trues = np.count_nonzero(array)
    if 0 < trues < len(array):
        return Coded(array.view(np.uint8), (False, True))
    return Coded(np.zeros(len(array), np.uint8), (bool(trues),) if len(array) else ())


def _encode_numbers(array: Array) -> Coded:
    if array.dtype.kind != "f" and len(array):
        low, high = int(array.min()), int(array.max())
        if high - low <= _DENSE_SPAN and high < 2**63:
            offsets = (
                array if low == 0 and array.dtype != np.uint64 else array.astype(np.intp) - low
            )
            if high - low <= 1:
                return Coded(offsets, tuple(range(low, high + 1)))
            # The first rows mostly show every class already.
            present = np.bincount(offsets[:_FIRST_ROWS], minlength=high - low + 1) > 0
            present = present if present.all() else np.bincount(offsets) > 0
            codes = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
            return Coded(codes, tuple((np.flatnonzero(present) + low).tolist()))
    values, codes = np.unique(array, return_inverse=True)
    return Coded(codes, tuple(values.tolist()))


def _encode_objects(array: Array, argument: str) -> Coded:
    # At a finer unit, `tolist` would give dates as integers.
    fine = array.dtype == "datetime64[ns]" and np.array_equal(array, array.astype("datetime64[us]"))
    items = (array.astype("datetime64[us]") if fine else array).tolist()
    try:
        distinct = dict.fromkeys(items)
    except TypeError:
        problem = "each row must hold one label, not a list. For several, pass a matrix of 0 and 1."
        raise InputError(problem, argument) from None
    if any(map(is_missing, distinct)):
        raise InputError(MISSING, argument, next(i for i, v in enumerate(items) if is_missing(v)))
    values = in_order(map(plain, distinct))
    index = {value: code for code, value in enumerate(values)}
    return Coded(np.fromiter(map(index.__getitem__, items), np.intp, len(items)), values)


def _encode_polars_text(column: Column, argument: str) -> Coded:
    import polars as pl

    if column.null_count():
        raise InputError(MISSING, argument, column.is_null().arg_max())
    values = column.unique().cast(pl.String).sort()
    if column.dtype != pl.Enum(values):
        column = column.cast(pl.String).cast(pl.Enum(values))
    codes = column.to_physical().to_numpy()
    return Coded(codes, tuple(values.to_list()))


def check_limit(count: int, limit: int, what: str, argument: str) -> None:
    if count > limit:
        raise InputError(
            f"it holds {count:,} different values, past the limit of {limit:,} {what}. "
            "Is it a column of ids or scores?",
            argument,
        )


def encode_classes(column: Column, argument: str) -> Coded:
    coded = encode(column, argument, classes=True)
    check_limit(len(coded.values), MAX_CLASSES, "classes", argument)
    return coded


def encode_groups(column: Column, argument: str) -> Coded:
    coded = encode(column, argument)
    check_limit(len(coded.values), MAX_GROUPS, "groups", argument)
    return coded


def label_list(labels: Column) -> tuple[Label, ...]:
    """The `labels` argument, in the order given."""
    coded = encode(labels, "labels")
    if not 0 < len(coded.values) == len(coded.codes):
        raise InputError("it must name one class or more, each once.", "labels")
    return tuple(coded.values[code] for code in coded.codes)


def is_padding(classes: Sequence[Label], named: Iterable[Label] = ()) -> bool:
    """Whether −100 is the only negative label and is not `named`, so that it is hardly a class."""
    if PADDING not in classes and str(PADDING) not in classes:
        return False
    is_alone = sum(str(label).startswith("-") for label in classes) == 1
    return is_alone and {PADDING, str(PADDING)}.isdisjoint(named)


def check_no_padding(truth: Coded, named: Iterable[Label]) -> None:
    if is_padding(truth.values, named):
        row = first_row(truth.rows_of(PADDING) | truth.rows_of(str(PADDING)))
        problem = f"{PADDING} would be a class. {PADDING_ADVICE}"
        raise InputError(
            f"{problem} If it is one, rename it or list it in `labels`.", "y_true", row
        )


def check_listed(coded: Coded, labels: Sequence[Label], argument: str) -> None:
    known = set(labels)
    for value in coded.values:
        if value not in known:
            problem = f"the class {value!r} is not among labels ({listing(labels)}). Add it there."
            problem += f" {PADDING_ADVICE}" * is_padding([value])
            raise InputError(problem, argument, first_row(coded.rows_of(value)))


def inferred_pair(classes: Sequence[Label]) -> tuple[Label, Label] | None:
    """The negative and the positive class, where the labels leave no doubt."""
    if all(isinstance(value, bool) for value in classes):
        return False, True
    return next((pair for pair in ((0, 1), (-1, 1)) if set(classes) <= set(pair)), None)


def binary_pair(
    classes: Sequence[Label], pos_label: Label, mend: str = "Mend the stray labels."
) -> tuple[Label, Label]:
    """The negative and the positive class. A negative class that never occurs may be None."""
    if len(classes) > 2:
        problem = f"there are {len(classes):,} labels ({listing(classes)}) where two are expected."
        raise InputError(f"{problem} {PADDING_ADVICE if is_padding(classes) else mend}", "y_true")
    inferred = inferred_pair(classes)
    if pos_label is None:
        if inferred is None:
            problem = f"the labels are {listing(classes)}. Name the positive one with pos_label."
            raise InputError(problem, "y_true")
        return inferred
    if inferred is not None and pos_label in inferred:
        return inferred if pos_label == inferred[1] else inferred[::-1]
    others = [value for value in classes if value != pos_label]
    if len(others) == 2 or (others and isinstance(others[0], str) != isinstance(pos_label, str)):
        raise absent_positive(pos_label, classes)
    return others[0] if others else None, plain(pos_label)


def absent_positive(pos_label: Label, classes: Sequence[Label]) -> InputError:
    problem = f"{pos_label!r} occurs nowhere. Name one of the labels: {listing(classes)}."
    return InputError(problem, "pos_label")


def positive_rows(truth: Coded, pos_label: Label) -> tuple[Bools, Label]:
    """Which rows of a binary truth are positive, and the positive class."""
    if len(truth.values) > 2:
        rarest = truth.values[int(np.argmin(np.bincount(truth.codes)))]
        raise InputError(
            f"{rarest!r} is a third label in a binary truth ({listing(truth.values)}). "
            "Mend it, or map the labels to two classes.",
            "y_true",
            first_row(truth.rows_of(rarest)),
        )
    _, positive = binary_pair(truth.values, pos_label)
    return truth.rows_of(positive), positive
