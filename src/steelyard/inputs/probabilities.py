"""Probabilities, logits and score matrices, matched to the classes of the truth."""

import numpy as np

from steelyard.inputs.column_names import are_numbered_from_0, check_column_order
from steelyard.inputs.columns import as_array, first_row, numbers, refuse_where
from steelyard.inputs.labels import (
    PADDING,
    PADDING_ADVICE,
    Coded,
    check_listed,
    encode,
    is_padding,
    label_list,
)
from steelyard.inputs.positions import MatrixRows
from steelyard.support.arrays import Array, Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing

# More columns than this are taken for a vocabulary, whose tokens are numbered from 0.
WIDE = 1000
# A softmax in float32 may overshoot by a few steps.
_ROUNDING = 4 * float(np.finfo(np.float32).eps)


def truth_by_column(
    y_true: Column, matrix: Column, columns: int, labels: Column, argument: str
) -> Coded:
    """Each row's true class as a column of the matrix. The values are in column order."""
    truth = _truth_by_column(y_true, matrix, columns, labels, argument)
    check_column_order(matrix, truth.values, argument, ", or list their classes in `labels`")
    return truth


def _truth_by_column(
    y_true: Column, matrix: Column, columns: int, labels: Column, argument: str
) -> Coded:
    names = None if labels is None else label_list(labels)
    if names is not None and len(names) != columns:
        problem = f"it names {len(names):,} classes and {argument} has {columns:,} columns."
        raise InputError(f"{problem} Name the class of each column.", "labels")
    if _is_matrix(y_true):
        return Coded(_hot_column(y_true, columns), names or tuple(range(columns)))
    truth = encode(y_true, "y_true", classes=True)
    if is_padding(truth.values, names or ()):
        row = first_row(truth.rows_of(PADDING) | truth.rows_of(str(PADDING)))
        problem = f"{PADDING} would be a class, with a column of {argument}. {PADDING_ADVICE}"
        raise InputError(f"{problem} If it is a class, list it in `labels`.", "y_true", row)
    if names is None and len(truth.values) == columns:
        return truth
    if names is None and columns == 2 and isinstance(truth.values[0], bool):
        names = False, True
    if names is None:
        # Class numbers are column numbers, unless they might as well count from 1.
        are_numbers = set(truth.values) <= set(range(columns))
        from_0 = columns > WIDE or isinstance(matrix, MatrixRows) or are_numbered_from_0(matrix)
        if not (are_numbers and (from_0 or truth.values[0] == 0)):
            hint = f", as in labels=range({columns}) if they count from 0" * are_numbers
            raise InputError(
                f"it has {columns:,} columns and the truth has "
                f"{plural(len(truth.values), 'class')} "
                f"({listing(truth.values)}). Name the class of each column with labels{hint}.",
                argument,
            )
        names = tuple(range(columns))
    check_listed(truth, names, "y_true")
    return Coded(truth.recoded(names), names)


def _is_matrix(values: Column) -> bool:
    if isinstance(values, Coded):
        return False
    shape = values.shape if hasattr(values, "shape") else as_array(values, "y_true").shape
    return len(shape) == 2 and shape[1] > 1


def _hot_column(y_true: Column, columns: int) -> Array:
    hot = numbers(y_true, "y_true", matrix=True)
    if hot.shape[1] != columns:
        problem = f"it has {hot.shape[1]:,} one-hot columns and the predictions have {columns:,}."
        raise InputError(problem, "y_true")
    bad = (np.count_nonzero(hot, axis=1) != 1) | (hot.sum(axis=1) != 1)
    if bad.any():
        raise InputError("a one-hot row holds one 1 and otherwise 0.", "y_true", first_row(bad))
    column: Array = hot.argmax(axis=1)
    return column


def checked_probabilities(values: Array, argument: str) -> Array:
    """The same values, with those that rounding carried just out of range put back in it."""
    if values.min() < 0 or values.max() > 1:
        problem = (
            "is not a probability from 0 to 1. Convert logits, or use from_logits where it is "
            "offered."
        )
        refuse_where((values < -_ROUNDING) | (values > 1 + _ROUNDING), values, problem, argument)
        values = np.clip(values, 0, 1)
    if values.ndim == 2:
        totals = np.einsum("ij->i", values, dtype=np.float64, casting="same_kind")
        # Files round each column, to as few as two decimals.
        tolerance = min(0.005 * values.shape[1], 0.05) + 1e-6
        problem = "is the sum of the row, and probabilities sum to 1. Is a class missing?"
        refuse_where(np.abs(totals - 1) > tolerance, totals, problem, argument)
    return values


def check_logits(values: Array, argument: str) -> None:
    if values.ndim == 2 and np.isinf(values).any():
        top = values.max(axis=1)
        refuse_where(np.isinf(top), top, "is the row's top logit, which must be finite.", argument)
