"""Each FILE argument as one table of checked columns. Nothing here pairs rows."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from steelyard.data.tables.cells import cell_names, check_cells
from steelyard.data.tables.columns import Column, stack
from steelyard.data.tables.files import TooLarge, open_file, row_bytes
from steelyard.data.tables.pairing import KEY, compound_key
from steelyard.data.tables.paths import file_arguments, is_part, model_names
from steelyard.data.tables.request import Condition, Field, Kind, ReadOptions
from steelyard.data.tables.selection import OpenFile, Selected
from steelyard.data.text import file_name
from steelyard.support.errors import InputError, listing

_EXAMPLE_FILES, _EXAMPLE_ROWS, _EXAMPLE_BYTES = 100, 10_000, 10**7

Opener = Callable[[str, Sequence[Field], ReadOptions, int | None], OpenFile | None]


@dataclass(frozen=True)
class OpenTable:
    """The files of one argument. `name` is what its model is called; `is_named`, by NAME=FILE."""

    path: str
    name: str
    is_named: bool
    files: Sequence[OpenFile]
    options: ReadOptions

    def holds(self, wanted: Sequence[Field]) -> bool:
        return all(file.holds(wanted) for file in self.files)

    def require(self, wanted: Sequence[Field]) -> None:
        for file in self.files:
            file.select(wanted)

    def under(self, conditions: Sequence[Condition]) -> "OpenTable":
        return replace(self, options=replace(self.options, where=tuple(conditions)))

    def read(self, wanted: Sequence[Field]) -> Selected:
        """The checked rows that --where keeps. If there are none, the table has no columns."""
        tables, kept, size, occurring = [], [], 0, frozenset[Condition]()
        for file in self.files:
            selected = file.select(wanted, self.options.where).read(file.whole, wanted)
            if not selected.size and not may_be_empty(file.path, self.path):
                raise file.no_rows()
            if selected.size > selected.filtered:
                tables.append(check_cells(selected.table, file.notation))
            if selected.kept is not None:
                kept.append(selected.kept + size)
            size += selected.size
            occurring |= selected.occurring
        table = stack(tables) if tables else {}
        return Selected(table, size, np.concatenate(kept) if kept else None, occurring)

    def read_keyed(self, wanted: Sequence[Field], ids: Sequence[Field]) -> Selected:
        """At least one row, each with its KEY: its ids, or without those its number."""
        selected = self.read(wanted)
        if not (table := selected.table):
            raise self.no_rows(selected.filtered)
        if ids:
            table[KEY] = compound_key([table[want] for want in ids])
        else:
            table[KEY] = table[wanted[0]].holding(pl.Series(selected.positions + 1))
        return selected

    def spare_names(self, used: Sequence[Field]) -> list[str]:
        """The columns that the command does not read."""
        file = self.files[0]
        taken = {position for want in used for position in file.locate(want)}
        return [name for position, name in enumerate(file.names) if position not in taken]

    def each_spare(self, names: Iterable[str], used: Sequence[Field]) -> Iterator[Column]:
        """Those of these columns that hold one value a row."""
        table, wanted = self, [Field(name, Kind.KEY, "") for name in names]
        if all(os.path.isfile(file.path) for file in self.files):
            # Of JSON, only the columns that were asked for have been kept.
            asked = [*used, *wanted, *(condition.column for condition in self.options.where)]
            files = (open_file(file.path, asked, self.options, None) for file in self.files)
            table = replace(self, files=list(filter(None, files)))
        for want in wanted:
            with suppress(InputError, KeyError):
                yield table.read([want]).table[want]

    def no_rows(self, filtered: int) -> InputError:
        """Why there is no row to evaluate, when --where left out so many."""
        if not filtered:
            return self.files[0].no_rows()
        asked = listing([condition.text for condition in self.options.where])
        return self.where_error(f"no row matches --where {asked}.", self.options.where)

    def where_error(self, problem: str, conditions: Sequence[Condition]) -> InputError:
        """An error that shows some of what the conditions' columns hold."""
        columns, seen = [condition.column for condition in conditions], []
        for file in self.files[:_EXAMPLE_FILES]:
            pieces = file.stamp and file.pieces and file.pieces(_EXAMPLE_ROWS, _EXAMPLE_BYTES)
            cells = file.select(columns).read(pieces[0] if pieces else file.whole, columns).table
            seen.append({want: c.holding(cell_names(c)) for want, c in cells.items()})
        held = "; ".join(
            f"{column.name!r} holds {listing(column.values.unique(maintain_order=True).to_list())}"
            for column in stack(seen).values()
        )
        if any(" & " in condition.value for condition in conditions):
            held += ". If a second condition was meant, check the name of its column"
        return InputError(f"{file_name(self.path)}: {problem} {held}.")


def refuse_absent_values(
    tables: Sequence[OpenTable], occurring: Iterable[frozenset[Condition]]
) -> None:
    """Refuse a value of --where that no row of any table holds, since it may be mistyped."""
    options, present = tables[0].options, frozenset[Condition]().union(*occurring)
    for condition in () if options.where_may_miss else options.where:
        # It is no slip to leave out empty cells where there are none.
        leaves_out_gaps = (condition.operator, condition.value) == ("!=", "")
        if not (condition.compares or leaves_out_gaps or condition in present):
            table = next((table for table in tables if table.holds([condition.column])), tables[0])
            problem = f"no row has the value {condition.value!r} of --where {condition.text!r}."
            raise table.where_error(problem, [condition])


def open_tables(
    patterns: Sequence[str],
    wanted: Sequence[Field],
    options: ReadOptions,
    opener: Opener = open_file,
) -> list[OpenTable]:
    """Read each file as far as its header. Raises TooLarge past `options.memory`."""
    wanted = [*wanted, *(condition.column for condition in options.where)]
    arguments, room = file_arguments(patterns), options.memory
    tables = []
    for argument, name in zip(arguments, model_names(arguments), strict=True):
        files = []
        for path in argument.files:
            if file := opener(path, wanted, options, room):
                files.append(file)
                room = None if room is None else room - file.held
            elif not may_be_empty(path, argument.path):
                raise _empty(path)
        if files:
            tables.append(OpenTable(argument.path, name, bool(argument.name), files, options))
        elif argument.name or not is_part(argument.path):
            raise _empty(argument.path)
    if not tables:
        raise _empty(arguments[0].path)
    if options.memory is not None:
        files = [file for table in tables for file in table.files]
        needed = sum(file.held + file.rows() * row_bytes(wanted) for file in files)
        if needed > options.memory:
            raise TooLarge(needed)
    return [table.under(_as_meant(options.where, tables)) for table in tables]


def refuse_other_sizes(tables: Sequence[OpenTable], read: Sequence[Selected]) -> None:
    for table, selected in zip(tables, read, strict=True):
        if selected.size != read[0].size:
            raise InputError(
                f"{file_name(tables[0].path)} has {read[0].size:,} rows and "
                f"{file_name(table.path)} has {selected.size:,}. To pair by row, give both the "
                "same rows, or use --id."
            )


def _as_meant(conditions: Sequence[Condition], tables: Sequence[OpenTable]) -> list[Condition]:
    """Where no column's name follows " & ", it is part of a value."""
    whole = {
        condition.unsplit
        for condition in conditions
        if condition.unsplit
        and not any(table.holds([condition.column]) for table in tables)
        and any(table.holds([condition.unsplit.column]) for table in tables)
    }
    return list(dict.fromkeys(c.unsplit if c.unsplit in whole else c for c in conditions))


def may_be_empty(path: str, argument: str) -> bool:
    return path != argument or is_part(path)


def _empty(path: str) -> InputError:
    return InputError(f"{file_name(path)}: the file is empty. Give one with a header and rows.")
