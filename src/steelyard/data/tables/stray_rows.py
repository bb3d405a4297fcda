"""Rows that are no predictions: a row of totals, or a second header."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from steelyard.data.tables.columns import Column, error_in, folded_name

# This few small counts may add up by chance.
_FEW_TERMS = 5


def sum_and_terms(column: Column) -> tuple[float, int]:
    """A column's sum, and how many of its values are not 0, counted until they are many."""
    terms = int((column.values.head(1000) != 0).sum())
    terms = terms if terms > _FEW_TERMS else int((column.values != 0).sum())
    return float(column.values.cast(pl.Float64).sum()), terms


def refuse_sums(columns: Sequence[Column], sums: Iterable[tuple[float, int]]) -> None:
    """A totals row need not say so: its numbers are the sums of the others.

    The columns hold at least a file's first and last rows, and `sums` are of all its rows.
    """
    last = len(columns[0].values) - 1
    # Totals seldom come first, so there it takes two columns to show them.
    rows = [last, 0] if len(columns) > 1 else [last]
    for column, (total, terms) in zip(columns, sums, strict=True):
        values = column.values
        rows = [r for r in rows if (cell := values[r]) and abs(2 * cell - total) < 1e-6 * abs(cell)]
        if not rows or terms <= _FEW_TERMS:
            return
    raise error_in(
        columns,
        "this row holds the sums of the other rows. Delete it if it is a totals row, "
        "or move it among them if it is a prediction.",
        rows[0],
    )


def refuse_second_header(columns: Sequence[Column]) -> None:
    """Files joined end to end repeat their header, which would pass for labels or words."""
    if len({folded_name(column.name) for column in columns}) < 2:
        return
    rows = columns[0].rows_holding(columns[0].name)
    for column in columns[1:]:
        rows = np.intersect1d(rows, column.rows_holding(column.name))
    if len(rows):
        raise error_in(columns, "this row repeats the header. Delete it.", int(rows[0]))
