"""A pandas or Polars frame as several named columns, where it can mean nothing else."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steelyard.inputs.column_names import are_class_names, column_names
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError

# So many rows show what a frame's columns are.
_GLANCE = 1000
# Probabilities in a file may have been rounded.
_ROUNDING = 0.02


def by_column(frame: Column, argument: str) -> Column:
    """A mapping from the names of a frame's several columns. Anything else stays as it is."""
    libraries = {
        kind.__module__.partition(".")[0]
        for kind in type(frame).__mro__
        if kind.__name__ == "DataFrame"
    }
    if libraries.isdisjoint(("pandas", "polars")) or len(column_names(frame)) < 2:
        return frame
    return named_columns(frame, argument)


def named_columns(frame: Column, argument: str) -> Mapping[Any, Column]:
    """The columns of a mapping, or of a frame or table of any library."""
    if isinstance(frame, Mapping):
        return frame
    if not (names := list(getattr(frame, "column_names", getattr(frame, "columns", ())))):
        raise InputError("pass a data frame, or a mapping from names to columns.", argument)
    if len(set(names)) < len(names):
        raise InputError("give each column a name of its own.", argument)
    return {name: frame[name] for name in names}


def as_models(y_pred: Column, y_true: Column = None, *, classes: bool = False) -> Column:
    """A frame as a model for each column, unless those may be outputs or, if asked, classes.

    Columns that were only numbered, as when a frame is made from a matrix, name no models.
    """
    names = column_names(y_pred) if hasattr(y_pred, "shape") else []
    is_matrix = names == [f"column_{place}" for place in range(len(names))]
    if is_matrix or not all(isinstance(name, str) for name in names):
        return y_pred
    if not isinstance(models := by_column(y_pred, "y_pred"), Mapping):
        return y_pred
    first = y_true[:_GLANCE] if isinstance(y_true, list | tuple) or hasattr(y_true, "shape") else ()
    truth = np.asarray(first, dtype=object)
    if truth.size > len(truth):
        return y_pred
    if classes and (are_class_names(names, truth.ravel().tolist()) or _sum_to_one(y_pred)):
        return y_pred
    return models


def _sum_to_one(frame: Column) -> bool:
    rows = frame.head(_GLANCE).to_numpy()
    return rows.dtype.kind in "biuf" and np.allclose(rows.sum(axis=1), 1, atol=_ROUNDING)
