"""Probabilities, logits and score matrices, matched to the classes of the truth."""

import numpy as np

from steelyard.inputs.column_names import are_numbered_from_0, check_column_order
from steelyard.inputs.columns import as_array, first_row, numbers, refuse_where
from steelyard.inputs.labels import (
    Coded,
    binary_pair,
    check_listed,
    check_no_padding,
    encode,
    in_order,
    label_list,
)
from steelyard.inputs.positions import MatrixRows
from steelyard.support.arrays import Array, Column, Label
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
    check_no_padding(truth, names or ())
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


def positive_column(
    matrix: Column, classes: tuple[Label, ...], pos_label: Label, labels: Column, argument: str
) -> int:
    """Which of two columns is that of the positive class of a binary truth."""
    order = None if labels is None else label_list(labels)
    negative, positive = binary_pair(order or classes, pos_label)
    if negative is None or (order and (len(order) != 2 or not set(classes) <= set(order))):
        problem = (
            f"name the classes of the two columns of {argument}, or pass the positive one alone."
        )
        raise InputError(problem, "labels")
    order = order or in_order((negative, positive))
    check_column_order(matrix, order, argument, ", or pass the positive class's column alone")
    return order.index(positive)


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
        check_row_sums(values, argument, "Is a class missing?")
    return values


def check_row_sums(values: Array, argument: str, advice: str) -> None:
    totals = np.einsum("ij->i", values, dtype=np.float64, casting="same_kind")
    # Files round each column, to as few as two decimals.
    tolerance = min(0.005 * values.shape[1], 0.05) + 1e-6
    problem = f"is the sum of the row, and probabilities sum to 1. {advice}"
    refuse_where(~(np.abs(totals - 1) <= tolerance), totals, problem, argument)


def check_logits(values: Array, argument: str) -> None:
    if values.ndim == 2 and np.isinf(values).any():
        top = values.max(axis=1)
        refuse_where(np.isinf(top), top, "is the row's top logit, which must be finite.", argument)
