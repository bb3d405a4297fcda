"""The error for an id that is repeated, with the column that would tell its rows apart."""

import contextlib
import os
from collections.abc import Sequence

import polars as pl

from steelyard.data.tables.columns import Column, first_row
from steelyard.data.tables.reading import OpenTable, open_tables
from steelyard.data.tables.request import Field, Kind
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
    file = table.files[0]
    taken = {position for want in (*keys, *scores) for position in file.locate(want)}
    names = [name for position, name in enumerate(file.names) if position not in taken]
    others = [Field(name, Kind.KEY, "") for name in names[:_MOST_COLUMNS_TRIED]]
    if os.path.isfile(file.path):
        # Of JSON, only the columns that were asked for have been kept.
        (table,) = open_tables([file.path], [*keys, *others], table.options)
    candidates = []
    for other in others:
        with contextlib.suppress(InputError, KeyError):
            read = table.read([*keys, other]).table
            frame = pl.DataFrame({str(i): column.values for i, column in enumerate(read.values())})
            kinds, items = read[other].values.n_unique(), frame[:, :-1].n_unique()
            # A column with a value for each row, such as the answer, is no use as a filter.
            is_few = kinds <= max(2 * frame.height / items, _FEW_VALUES) and items < frame.height
            if is_few and frame.n_unique() == frame.height and not read[other].values.has_nulls():
                candidates.append((kinds, read[other]))
    return min(candidates, key=lambda pair: pair[0])[1] if candidates else None
