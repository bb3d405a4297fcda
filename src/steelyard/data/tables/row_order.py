"""Whether the truth and the predictions, in separate files without ids, may pair by row."""

import os
from collections.abc import Sequence
from itertools import product

from steelyard.data.tables.cells import equal_names
from steelyard.data.tables.columns import Column, first_row, folded_name
from steelyard.data.tables.reading import OpenTable
from steelyard.data.tables.request import Field, ReadRequest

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
        our_names, their_names = solution.spare_names(used), table.spare_names(used)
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


def _read(
    table: OpenTable, names: Sequence[str], beside: Sequence[str], used: Sequence[Field]
) -> list[Column]:
    """The first of the named columns, and the first of those that the other table has too."""
    shared = sorted(set(map(folded_name, names)) & set(map(folded_name, beside)))
    tried = dict.fromkeys([*names[:_MOST_COLUMNS_TRIED], *shared[:_MOST_COLUMNS_TRIED]])
    columns = table.under([]).each_spare(tried, used)
    return [column.holding(equal_names(column.values.fill_null(""))) for column in columns]


def _are_one_column(one: Column, other: Column) -> bool:
    """They have one name, or they are ids under two names."""
    if folded_name(one.name) == folded_name(other.name):
        return True
    if not (one.values.is_unique().all() and other.values.is_unique().all()):
        return False
    return 2 * one.values.is_in(other.values.implode()).sum() > len(one.values)
