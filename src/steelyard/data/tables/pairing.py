"""Rows of several tables in one order, by their ids or by their positions."""

from collections.abc import Mapping, Sequence

import polars as pl

from steelyard.data.tables.columns import Column, Table, first_row, stack
from steelyard.data.tables.request import Kind, Wanted
from steelyard.support.limits import MAX_MODELS


def compound_key(columns: Sequence[Column]) -> Column:
    """One id from several columns, such as "algebra/7"."""
    for column in columns:
        _refuse_missing(column, "id")
    if len(columns) == 1:
        return columns[0]
    # Escaped, so that a/b with c is not a with b/c.
    parts = [column.values.str.replace_many(["\\", "/"], ["\\\\", "\\/"]) for column in columns]
    values = pl.select(pl.concat_str(parts, separator="/")).to_series()
    return Column("/".join(column.name for column in columns), values, columns[0].places)


def split_by_model(
    sources: Mapping[str, Table], by: Wanted, most: int = MAX_MODELS
) -> dict[str, Table]:
    solution = next(iter(sources.values()))
    split = {} if by in solution else {"": solution}
    long = [table for table in sources.values() if by in table]
    common = [want for want in long[0] if all(want in table for table in long)]
    table = stack([{want: part[want] for want in common} for part in long])
    column = table[by]
    _refuse_missing(column, "model")
    names = column.values.unique(maintain_order=True)
    if len(names) > most:
        raise column.error(
            f"it has {len(names):,} different values, and the limit is {most} models. "
            "Name the column that says which model made each row."
        )
    for name in names:
        rows = column.rows_holding(name)
        split[name] = {want: cells.take(rows) for want, cells in table.items()}
    return split


def _refuse_missing(column: Column, noun: str) -> None:
    if column.values.has_nulls():
        row = first_row(column.values.is_null())
        raise column.error(f"the {noun} is missing. Fill it in, or delete the row.", row)


def pair(sources: Mapping[str, Table], key: Wanted, allow_absent: bool) -> dict[str, Table]:
    """Put every table's rows in the order of the first table's ids."""
    for table in sources.values():
        ids = table[key]
        row = first_row(~ids.values.is_first_distinct())
        if row is not None:
            earlier = ids.places.of(first_row(ids.values == ids.values[row]) or 0, with_file=False)
            raise ids.error(
                f"id {ids.values[row]!r} is repeated from {earlier}. Keep one row for each id, "
                "pass --model if the rows come from different models, or name the column that "
                "tells them apart in --where or in a second --id.",
                row,
            )
    (first_name, first), *others = sources.items()
    paired = {first_name: first}
    for name, table in others:
        rows = _rows_of(first[key], table[key])
        if not allow_absent:
            _refuse_absent(rows, first[key], table[key], name)
        if len(table[key].values) > rows.count():
            _refuse_absent(_rows_of(table[key], first[key]), table[key], first[key], first_name)
        found = rows.fill_null(0).to_numpy()
        paired[name] = {
            want: Column(column.name, column.values.gather(rows), column.places.take(found))
            for want, column in table.items()
        }
    return paired


def _rows_of(ids: Column, among: Column) -> pl.Series:
    """The row of `among` that holds each id, or null."""
    index = among.values.to_frame("id").with_row_index("row")
    return ids.values.to_frame("id").join(index, on="id", how="left", maintain_order="left")["row"]


def _refuse_absent(rows: pl.Series, ids: Column, among: Column, source: str) -> None:
    row = first_row(rows.is_null())
    if row is not None:
        files = among.places.files
        lacking = files if among.places.rows is None else f"the rows of {source!r} in {files}"
        raise ids.error(
            f"id {ids.values[row]!r} is not in {lacking} ({rows.null_count():,} of {len(rows):,} "
            "ids are not). Add the row there, or delete it here.",
            row,
        )


def agreed(sources: Mapping[str, Table], want: Wanted) -> Column:
    """A column that several models' rows repeat, which must say the same each time."""
    first, *others = (table[want] for table in sources.values() if want in table)
    for other in others:
        ours, theirs = first.values, other.values
        if want.kind is not Kind.NUMBER:
            ours, theirs = ours.cast(pl.String), theirs.cast(pl.String)
        differs = ours != theirs
        if want.kind is Kind.LABEL and differs.any():
            as_numbers = ours.cast(pl.Float64, strict=False) == theirs.cast(
                pl.Float64, strict=False
            )
            differs &= ~as_numbers.fill_null(False)
        row = first_row(differs)
        if row is not None:
            raise other.error(
                f"it is {theirs[row]!r} here and {ours[row]!r} in the row paired with it, "
                f"{first.places.of(row)}. Make them agree.",
                row,
            )
    return first
