"""Batches of sequences as a row for each position, and the rows that `ignore_index` leaves out."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from steelyard.inputs.columns import LazyNames, check_same_rows, converted, library_of, shape_of
from steelyard.inputs.labels import PADDING, Coded, encode
from steelyard.support.arrays import Array, Bools, Column, Ints, Label
from steelyard.support.errors import InputError, listing, quoted


@dataclass(frozen=True)
class MatrixRows:
    """Some vectors along the last axis of an array, which are copied only a few at a time."""

    array: Array
    rows: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.array.shape[-1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> Array:
        return np.asarray(self.array[np.unravel_index(self.rows[rows], self.array.shape[:-1])])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


def kept_positions(y_true: Column, ignore_index: Label, sequences: bool) -> Bools:
    """Whether each row or, in sequences, each position in turn is to be scored."""
    labels = converted(y_true, "y_true").ravel() if sequences else y_true
    if ignore_index is None or not len(labels):
        return np.ones(len(labels), bool)
    truth = encode(labels, "y_true")
    if all(isinstance(label, str) != isinstance(ignore_index, str) for label in truth.values):
        problem = f"{quoted(ignore_index)} is not of the same type as the labels"
        raise InputError(f"{problem} ({listing(truth.values)}).", "ignore_index")
    return ~truth.rows_of(ignore_index)


def check_ignore_index(value: object) -> None:
    if not isinstance(value, str | Real | np.generic) or value != value:
        raise InputError(f"{quoted(value)} is not one label, such as {PADDING}.", "ignore_index")


def at_positions(
    columns: Mapping[str, Column], models: Collection[str], kept: Bools, sequences: bool
) -> dict[str, Column]:
    """The kept rows of each column. Those that are not `models` may have an entry a sequence."""
    rows = np.flatnonzero(kept)
    if not sequences:
        if len(kept):
            check_same_rows(columns)
        return {name: _taken(values, rows, name) for name, values in columns.items()}
    shape, taken = shape_of(columns["y_true"]), dict[str, Column]()
    for name, values in columns.items():
        given = shape_of(values)
        if given == shape:
            taken[name] = converted(values, name).ravel()[rows]
        elif name in models and given[:-1] == shape:
            taken[name] = MatrixRows(converted(values, name), rows)
        elif name not in models and given == shape[:1]:
            taken[name] = _taken(values, rows // math.prod(shape[1:]), name)
        elif given[:1] == (len(kept),):
            taken[name] = _taken(values, rows, name)
        else:
            mend = "the classes on one more axis at the end" if name in models else "one a sequence"
            problem = f"its shape is {given} and that of y_true is {shape}."
            raise InputError(f"{problem} Pass an entry for each position, or {mend}.", name)
    return taken


def _taken(values: Column, rows: Ints, argument: str) -> Column:
    """Some rows of a column of any kind. The other rows may hold anything."""
    if isinstance(values, Coded):
        held = np.zeros(len(values), bool)
        held[rows] = True
        among = values.among(held)
        return Coded(among.codes[rows], among.values)
    if isinstance(values, list | tuple):
        taken = [values[row] for row in rows.tolist()]
        if len(shape_of(taken)) < 2:
            return taken
        values, rows = taken, np.arange(len(taken))
    if library_of(values) in ("pandas", "pyarrow") or isinstance(values, LazyNames):
        return values.take(rows)
    if library_of(values) == "polars" or np.ma.isMaskedArray(values):
        return values[rows]
    array = converted(values, argument)
    return MatrixRows(array, rows) if array.ndim == 2 else array[rows]
