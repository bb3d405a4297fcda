"""Each FILE argument as one table of checked columns. Nothing here pairs rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from steelyard.data.tables.cells import check_cells
from steelyard.data.tables.columns import stack
from steelyard.data.tables.files import OpenFile, TooLarge, open_file, row_bytes
from steelyard.data.tables.paths import Argument, file_arguments, is_part, model_names
from steelyard.data.tables.request import Condition, ReadOptions, Wanted
from steelyard.data.tables.selection import Selected, no_match
from steelyard.data.text import file_name
from steelyard.support.errors import InputError

_EXAMPLE_ROWS, _EXAMPLE_BYTES = 10_000, 10**7

Opener = Callable[[str, Sequence[Wanted], ReadOptions, int | None], OpenFile | None]


@dataclass(frozen=True)
class OpenTable:
    """The files of one argument. `name` is what its model is called; `is_named`, by NAME=FILE."""

    path: str
    name: str
    is_named: bool
    files: Sequence[OpenFile]
    options: ReadOptions

    def holds(self, wanted: Sequence[Wanted]) -> bool:
        return all(file.holds(wanted) for file in self.files)

    def require(self, wanted: Sequence[Wanted]) -> None:
        for file in self.files:
            file.select(wanted, replace(self.options, where=()))

    def may_be_empty(self, file: OpenFile) -> bool:
        return _may_be_empty(file.path, self.path)

    def under(self, conditions: Sequence[Condition]) -> "OpenTable":
        return replace(self, options=replace(self.options, where=tuple(conditions)))

    def read(self, wanted: Sequence[Wanted]) -> Selected:
        """The checked rows that --where keeps. If there are none, the table has no columns."""
        tables, kept, size = [], [], 0
        for file in self.files:
            found = file.select(wanted, self.options).read(file.whole, wanted)
            if not found.size and not self.may_be_empty(file):
                raise file.no_rows()
            if found.size > found.filtered:
                tables.append(check_cells(found.table, file.notation))
            if found.kept is not None:
                kept.append(found.kept + size)
            size += found.size
        return Selected(
            stack(tables) if tables else {}, size, np.concatenate(kept) if kept else None
        )

    def no_rows(self, filtered: int) -> InputError:
        """Why there is no row to evaluate, when --where left out so many."""
        if not filtered:
            return self.files[0].no_rows()
        file, columns = self.files[0], [condition.column for condition in self.options.where]
        pieces = file.pieces(_EXAMPLE_ROWS, _EXAMPLE_BYTES) if file.stamp and file.pieces else []
        selection = file.select(columns, replace(self.options, where=()))
        seen = selection.read(pieces[0] if pieces else file.whole, columns).table
        return no_match(file_name(self.path), self.options.where, seen)


def open_tables(
    patterns: Sequence[str],
    wanted: Sequence[Wanted],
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
            elif not _may_be_empty(path, argument.path):
                raise _empty(path)
        if files:
            tables.append(OpenTable(argument.path, name, bool(argument.name), files, options))
        elif not _is_loose_part(argument):
            raise _empty(argument.path)
    if not tables:
        raise _empty(arguments[0].path)
    if options.memory is not None:
        files = [file for table in tables for file in table.files]
        needed = sum(file.held + file.rows() * row_bytes(wanted) for file in files)
        if needed > options.memory:
            raise TooLarge(needed)
    return tables


def _may_be_empty(path: str, argument: str) -> bool:
    return path != argument or is_part(path)


def _is_loose_part(argument: Argument) -> bool:
    return not argument.name and is_part(argument.path)


def _empty(path: str) -> InputError:
    return InputError(f"{file_name(path)}: the file is empty. Give one with a header and rows.")
