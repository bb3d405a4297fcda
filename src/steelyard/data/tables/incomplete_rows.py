"""Rows that lack a value: refused, dropped or, where they are ignored anyway, filled in."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from steelyard.data.tables.cells import equal_to
from steelyard.data.tables.columns import Column, Table
from steelyard.data.tables.request import Kind
from steelyard.support.arrays import Ints

# Even an ignored row must be paired.
_PAIRING_FLAGS = ("--id", "--model", "--run")


def complete_rows(
    columns: Sequence[Column], drop_missing: bool, *, whole: bool = True
) -> Ints | None:
    """The rows with a value in every column, or None if all rows have."""
    gaps = [(column, column.values.is_null()) for column in columns if column.values.has_nulls()]
    if not gaps:
        return None
    missing = np.logical_or.reduce([mask.to_numpy() for _, mask in gaps])
    if drop_missing and not (whole and missing.all()):
        return np.flatnonzero(~missing)
    row = int(missing.argmax())
    column = next(column for column, mask in gaps if mask[row])
    if whole and missing.all():
        raise column.error("a value is missing here and in every row. Name another column.", row)
    share = f" ({missing.sum():,} of {len(missing):,})" if whole else ""
    raise column.error(
        "the value is missing. Fill it in, or pass --drop-missing to leave out the rows that "
        f"lack a value{share}.",
        row,
    )


def count_incomplete(columns: Iterable[Column]) -> int:
    """How many rows lack a value in any of the columns."""
    gaps = [column.values.is_null().to_numpy() for column in columns if column.values.has_nulls()]
    return int(np.count_nonzero(np.logical_or.reduce(gaps)))


def fill_ignored(table: Table, truth: Column, label: str) -> Table:
    """Fill the gaps in the rows that --ignore-index leaves out. Nothing reads those values."""
    gaps = [w for w, c in table.items() if c.values.has_nulls() and w.flag not in _PAIRING_FLAGS]
    if not gaps:
        return table
    (ignored,) = equal_to(truth, [label])
    filled = dict(table)
    for want in gaps:
        values = table[want].values
        if want.kind is Kind.NUMBER:
            filler = pl.Series([1]).cast(values.dtype)
        elif not len(filler := values.drop_nulls().head(1)):
            # Any other name would add a class or a group.
            values = values.cast(pl.Categorical if want.kind is Kind.LABEL else pl.String)
            filler = pl.Series([label]).cast(values.dtype)
        rows = np.where(ignored & values.is_null().to_numpy(), len(values), np.arange(len(values)))
        filled[want] = table[want].holding(pl.concat([values, filler]).gather(rows))
    return filled
