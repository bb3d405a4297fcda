"""Probabilities, logits and score matrices, matched to the classes of the truth."""

import numpy as np

from steelyard.inputs.columns import as_array, first_row, numbers, refuse_where
from steelyard.inputs.labels import Coded, check_listed, encode_classes, label_list
from steelyard.support.arrays import Array, Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing


def truth_by_column(y_true: Column, columns: int, labels: Column, argument: str) -> Coded:
    """Each row's true class as a column of the matrix. The values are in column order."""
    names = None if labels is None else label_list(labels)
    if names is not None and len(names) != columns:
        problem = f"it names {len(names):,} classes and {argument} has {columns:,} columns."
        raise InputError(f"{problem} Name the class of each column.", "labels")
    if _is_matrix(y_true):
        return Coded(_hot_column(y_true, columns), names or tuple(range(columns)))
    truth = encode_classes(y_true, "y_true")
    if names is None and len(truth.values) == columns:
        return truth
    if names is None and columns == 2 and isinstance(truth.values[0], bool):
        names = False, True
    if names is None:
        # Class numbers from 0 are column numbers, unless they might as well count from 1.
        if truth.values[0] != 0 or not set(truth.values) <= set(range(columns)):
            raise InputError(
                f"it has {columns:,} columns and the truth has "
                f"{plural(len(truth.values), 'class')} "
                f"({listing(truth.values)}). Name the class of each column with labels.",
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


def check_probabilities(values: Array, argument: str) -> None:
    if values.min() < 0 or values.max() > 1:
        problem = (
            "is not a probability from 0 to 1. Convert logits, or use from_logits where it is "
            "offered."
        )
        refuse_where((values < 0) | (values > 1), values, problem, argument)
    if values.ndim == 2:
        totals = np.einsum("ij->i", values, dtype=np.float64, casting="same_kind")
        # Files round each column, to as few as two decimals.
        tolerance = min(0.005 * values.shape[1], 0.05) + 1e-6
        problem = "is the sum of the row, and probabilities sum to 1. Is a class missing?"
        refuse_where(np.abs(totals - 1) > tolerance, totals, problem, argument)


def check_logits(values: Array, argument: str) -> None:
    if values.ndim == 2 and np.isinf(values).any():
        top = values.max(axis=1)
        refuse_where(np.isinf(top), top, "is the row's top logit, which must be finite.", argument)
