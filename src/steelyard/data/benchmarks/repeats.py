"""The error for an id that is repeated, with the column that would tell its rows apart."""

from collections.abc import Sequence

import polars as pl

from steelyard.data.tables.columns import Column, first_row
from steelyard.data.tables.reading import OpenTable
from steelyard.data.tables.request import Field
from steelyard.support.errors import InputError, listing

_MOST_COLUMNS_TRIED = 50
_FEW_VALUES = 8


def repeated_id(
    ids: Column, table: OpenTable, keys: Sequence[Field], scores: Sequence[Field]
) -> InputError:
    """`keys` are the columns that should name one row. A log has no column of `scores`."""
    row = first_row(~ids.values.is_first_distinct()) or 0
    earlier = ids.places.of(first_row(ids.values == ids.values[row]) or 0, with_file=False)
    problem = f"id {ids.values[row]!r} is repeated from {earlier}."
    telling = _telling_column(table, keys, scores) if scores else None
    if len(table.files) > 1 and scores:
        problem += (
            " If the files are different tasks, give them a column that names the task, and pass "
            "it as a second --id. If they are tries at the very same items, pass --samples."
        )
    elif telling is None or telling.name not in ("filter", "task"):
        problem += " If such rows are samples of one item, pass --samples."
    if telling is not None:
        values = telling.values.unique(maintain_order=True).to_list()
        problem += (
            f" Column {telling.name!r} tells them apart, with {listing(values)}. To keep one of "
            f"those, pass --where {f'{telling.name}={values[0]}'!r}. If they are models, pass "
            f"--model {telling.name!r}, and if they are different items, a second --id."
        )
    return ids.error(problem, row)


def _telling_column(
    table: OpenTable, keys: Sequence[Field], scores: Sequence[Field]
) -> Column | None:
    """Of the columns that make each row unique, that with the fewest values."""
    rows = pl.DataFrame({str(i): c.values for i, c in enumerate(table.read(keys).table.values())})
    names, items = table.spare_names([*keys, *scores]), rows.n_unique()
    # A column with a value for each row, such as the answer, is no use as a filter.
    most = max(2 * rows.height / items, _FEW_VALUES) if items < rows.height else 0
    candidates = (
        column
        for column in table.each_spare(names[:_MOST_COLUMNS_TRIED], keys)
        if column.values.n_unique() <= most and not column.values.has_nulls()
        if rows.with_columns(other=column.values).n_unique() == rows.height
    )
    return min(candidates, key=lambda column: column.values.n_unique(), default=None)
