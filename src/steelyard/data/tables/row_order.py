"""Whether the truth and the predictions, in separate files without ids, may pair by row."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from steelyard.data.join import Join
from steelyard.data.tables.cells import equal_names
from steelyard.data.tables.columns import Column, first_row, folded_name
from steelyard.data.tables.reading import OpenTable, open_tables
from steelyard.data.tables.request import Field, Kind, ReadRequest
from steelyard.support.errors import InputError

# Ids come early in a table.
_MOST_COLUMNS_TRIED = 20


def are_apart(tables: Sequence[OpenTable], request: ReadRequest, same_names: bool) -> bool:
    """Whether one table holds the truth and no predictions, and no other holds the truth."""
    # A pipe cannot be read again to look for ids.
    if len(tables) < 2 or not all(os.path.isfile(f.path) for table in tables for f in table.files):
        return False
    solutions = [table for table in tables if table.holds(request.truth)]
    return same_names or (
        len(solutions) == 1 and not any(solutions[0].holds([want]) for want in request.predicted)
    )


def refuse_other_order(tables: Sequence[OpenTable], request: ReadRequest) -> None:
    """Refuse files whose other columns show that their rows are not in the same order."""
    used = [*request.truth, *request.predicted]
    solution = next((table for table in tables if table.holds(request.truth)), tables[0])
    for table in tables:
        our_names, their_names = _spare_names(solution, used), _spare_names(table, used)
        if table is solution or not (our_names and their_names):
            continue
        ours = _read(solution, our_names, their_names, used)
        theirs = _read(table, their_names, our_names, used)
        for one, other in product(ours, theirs):
            if len(one.values) != len(other.values) or not _are_one_column(one, other):
                continue
            row = first_row(one.values != other.values)
            if row is not None:
                raise other.error(
                    f"it is {other.values[row]!r} here and {one.values[row]!r} in "
                    f"{one.places.of(row)}, so the files may not be in the same order. Pass --id "
                    "COL to pair their rows, or --by-row if they are in the same order.",
                    row,
                )


def _spare_names(table: OpenTable, used: Sequence[Field]) -> list[str]:
    file = table.files[0]
    taken = {position for want in used for position in file.locate(want)}
    return [folded_name(name) for i, name in enumerate(file.names) if i not in taken]


def _read(
    table: OpenTable, names: Sequence[str], beside: Sequence[str], used: Sequence[Field]
) -> list[Column]:
    """The first of the named columns, and the first of those that the other table has too."""
    shared = sorted(set(names) & set(beside))
    tried = dict.fromkeys([*names[:_MOST_COLUMNS_TRIED], *shared[:_MOST_COLUMNS_TRIED]])
    wanted = [Field(name, Kind.KEY, "--by-row") for name in tried]
    # Of JSON, only the columns that were asked for have been kept.
    options = replace(table.options, where=(), memory=None)
    (table,) = open_tables([table.path], [*used, *wanted], options)
    columns = []
    for want in wanted:
        # A column of lists or objects holds no ids.
        with contextlib.suppress(InputError):
            column = table.read([want]).table[want]
            columns.append(column.holding(equal_names(column.values.fill_null(""))))
    return columns


def _are_one_column(one: Column, other: Column) -> bool:
    """They have one name, or they are ids under two names."""
    if folded_name(one.name) == folded_name(other.name):
        return True
    if not (one.values.is_unique().all() and other.values.is_unique().all()):
        return False
    return bool(2 * np.sum(Join([one.values, other.values]).in_all()) > len(one.values))
