"""An open file of any format, and the raw cells that a command asks of it, whole or in pieces."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.tables.cells import (
    Notation,
    as_days,
    as_feature,
    as_numbers,
    cell_names,
    equal_to,
)
from steelyard.data.tables.columns import Column, Table, first_row, locate, unknown_column
from steelyard.data.tables.paths import partition_values
from steelyard.data.tables.pieces import Piece, Stamp
from steelyard.data.tables.request import Condition, Field, Kind
from steelyard.support.arrays import Bools, Ints
from steelyard.support.errors import InputError, listing

_ANY_COLUMN = Field("", Kind.KEY, "")
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Selected:
    """The rows that --where keeps of `size` rows, and their positions unless all are kept."""

    table: Table
    size: int
    kept: Ints | None = None
    # The conditions of = and != whose value some row holds.
    occurring: frozenset[Condition] = frozenset()

    @property
    def positions(self) -> Ints:
        return np.arange(self.size) if self.kept is None else self.kept.astype(np.int64)

    @property
    def filtered(self) -> int:
        return 0 if self.kept is None else self.size - len(self.kept)


@dataclass(frozen=True)
class Selection:
    """Where each column is: at positions of the header, or in the name of a folder."""

    positions: Mapping[Field, Sequence[int]]
    constants: Mapping[Field, str | None]
    conditions: Sequence[Condition]
    notation: Notation

    def read(self, piece: Piece, wanted: Sequence[Field]) -> Selected:
        table = self._cells(piece, [*wanted, *(condition.column for condition in self.conditions)])
        size = len(table[wanted[0]].values)
        if not self.conditions:
            return Selected(table, size)
        kept, occurring = self._matching(table, size)
        places = table[wanted[0]].places.only(kept)
        table = {w: Column(table[w].name, table[w].values.gather(kept), places) for w in wanted}
        return Selected(table, size, kept, occurring)

    def _matching(self, table: Table, size: int) -> tuple[Ints, frozenset[Condition]]:
        """A row must meet every condition, but one value of a column's = conditions is enough."""
        named = [condition for condition in self.conditions if not condition.compares]
        occurring, allowed = set(), np.ones(size, bool)
        for want in {condition.column for condition in named}:
            conditions = [condition for condition in named if condition.column == want]
            masks = equal_to(table[want], [condition.value for condition in conditions])
            listed = np.full(size, all(condition.operator != "=" for condition in conditions))
            for condition, same in zip(conditions, masks, strict=True):
                equal = same if condition.value or not size else self._missing(table[want])
                if equal.any():
                    occurring.add(condition)
                if condition.operator == "=":
                    listed |= equal
                else:
                    allowed &= ~equal
            allowed &= listed
        kept = np.flatnonzero(allowed)
        # Only the rows that are left need to hold numbers.
        for condition in self.conditions:
            if condition.compares and len(kept):
                read = as_days if condition.is_day else as_numbers
                numbers = read(table[condition.column].only(kept), self.notation).values
                holds = _COMPARISONS[condition.operator]
                with np.errstate(over="ignore"):
                    kept = kept[holds(numbers.to_numpy(), condition.number)]
        return kept, frozenset(occurring)

    def _missing(self, column: Column) -> Bools:
        cells = as_feature(column, self.notation).values
        return (cells.is_nan() if cells.dtype.is_numeric() else cells == "").to_numpy()

    def _cells(self, piece: Piece, wanted: Sequence[Field]) -> Table:
        stored = {want: self.positions[want] for want in wanted if want in self.positions}
        asked = {_copy(w, n): i for w, positions in stored.items() for n, i in enumerate(positions)}
        cells = piece(asked or {_ANY_COLUMN: 0})
        table = {want: cells[want] for want in stored}
        for want, positions in stored.items():
            for n in range(1, len(positions)):
                _refuse_different(cells[want], cells[_copy(want, n)], want, positions)
        some = next(iter(cells.values()))
        for want in self.constants.keys() & set(wanted):
            values = pl.repeat(self.constants[want], len(some.values), dtype=pl.String, eager=True)
            table[want] = Column(want.name, values, some.places)
        return table


@dataclass(frozen=True)
class OpenFile:
    """`whole` reads all rows. A file that can be streamed also has `pieces` and a `stamp`."""

    path: str
    names: Sequence[str]
    header_place: str
    whole: Piece
    notation: Notation
    _located: dict[str, list[int]] = field(default_factory=dict, init=False)
    # About how many rows there are, and how many bytes the open file takes.
    rows: Callable[[], int] = lambda: 0
    held: int = 0
    # From the most rows and bytes that a piece may have.
    pieces: Callable[[int, int], list[Piece]] | None = None
    stamp: Stamp | None = None
    # The first rows and the last, where they can be had without reading the rest.
    ends: Callable[[], list[Piece]] | None = None
    # The stored type of each column. Without them, the cells are text.
    types: Sequence[Any] = ()
    # What to do if a column is not there.
    advice: str = ""

    def type_of(self, want: Field) -> Any:
        return next((self.types[i] for i in self.locate(want) if self.types), pl.String)

    def no_rows(self) -> InputError:
        problem = "there is a header and no rows. Save the predictions again."
        return InputError(f"{self.header_place}: {problem}")

    def locate(self, want: Field) -> list[int]:
        if want.name not in self._located:
            self._located[want.name] = locate(self.names, want)
        return self._located[want.name]

    def holds(self, wanted: Sequence[Field]) -> bool:
        folders = list(partition_values(self.path))
        return all(self.locate(want) or locate(folders, want) for want in wanted)

    def select(self, wanted: Sequence[Field], where: Sequence[Condition] = ()) -> Selection:
        """Find the wanted columns and those of --where, or say which is not there."""
        folders = partition_values(self.path)
        positions, constants = {}, {}
        for want in (*wanted, *(condition.column for condition in where)):
            if located := self.locate(want):
                positions[want] = located
            elif located := locate(list(folders), want):
                constants[want] = list(folders.values())[located[0]]
            else:
                raise unknown_column(want, [*self.names, *folders], self.header_place, self.advice)
        return Selection(positions, constants, where, self.notation)


def _copy(want: Field, number: int) -> Field:
    return replace(want, flag=f"{want.flag} {number}") if number else want


def _refuse_different(one: Column, other: Column, want: Field, positions: Sequence[int]) -> None:
    row = first_row(cell_names(one) != cell_names(other))
    if row is not None:
        raise InputError(
            f"{one.places.of(row)}: columns {listing([i + 1 for i in positions])} are all called "
            f"{want.name!r}, and differ here. Rename all but the one that {want.flag} means."
        )
