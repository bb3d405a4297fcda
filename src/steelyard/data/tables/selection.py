"""The raw cells that a command asks of one file, whole or a piece at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from steelyard.data.tables.cells import as_names, scalars
from steelyard.data.tables.columns import Column, Table, first_row, plain_name
from steelyard.data.tables.pieces import Piece
from steelyard.data.tables.request import Condition, Kind, Wanted
from steelyard.support.arrays import Ints
from steelyard.support.errors import InputError, listing

_ANY_COLUMN = Wanted("", Kind.KEY, "")


@dataclass(frozen=True)
class Selected:
    """The rows that --where keeps of `size` rows, and their positions unless all are kept."""

    table: Table
    size: int
    kept: Ints | None = None

    @property
    def positions(self) -> Ints:
        return np.arange(self.size) if self.kept is None else self.kept.astype(np.int64)

    @property
    def filtered(self) -> int:
        return 0 if self.kept is None else self.size - len(self.kept)


@dataclass(frozen=True)
class Selection:
    """Where each column is: at positions of the header, or in the name of a folder."""

    positions: Mapping[Wanted, Sequence[int]]
    constants: Mapping[Wanted, str | None]
    conditions: Sequence[Condition]

    def read(self, piece: Piece, wanted: Sequence[Wanted]) -> Selected:
        table = self._cells(piece, [*wanted, *(condition.column for condition in self.conditions)])
        size = len(table[wanted[0]].values)
        if not self.conditions:
            return Selected(table, size)
        matches = [_matching(table[own.column], own.values) for own in self.conditions]
        kept = pl.select(pl.all_horizontal(matches)).to_series().arg_true().to_numpy()
        places = table[wanted[0]].places.only(kept)
        return Selected(
            {w: Column(table[w].name, table[w].values.gather(kept), places) for w in wanted},
            size,
            kept,
        )

    def _cells(self, piece: Piece, wanted: Sequence[Wanted]) -> Table:
        stored = {want: self.positions[want] for want in wanted if want in self.positions}
        asked = {_copy(want, n): i for want, own in stored.items() for n, i in enumerate(own)}
        cells = piece(asked or {_ANY_COLUMN: 0})
        table = {want: cells[want] for want in stored}
        for want, own in stored.items():
            for n in range(1, len(own)):
                _refuse_different(cells[want], cells[_copy(want, n)], want, own)
        some = next(iter(cells.values()))
        for want in self.constants.keys() & set(wanted):
            values = pl.repeat(self.constants[want], len(some.values), dtype=pl.String, eager=True)
            table[want] = Column(want.name, values, some.places)
        return table


def no_match(files: str, conditions: Sequence[Condition], seen: Table) -> InputError:
    """`seen` has some of the cells of the conditions' columns."""
    held = "; ".join(
        f"{column.name!r} holds {listing(_names(column).unique(maintain_order=True).to_list())}"
        for column in seen.values()
    )
    asked = listing([text for condition in conditions for text in condition.texts])
    return InputError(f"{files}: no row matches --where {asked}. {held}.")


def _copy(want: Wanted, number: int) -> Wanted:
    return replace(want, flag=f"{want.flag} {number}") if number else want


def _refuse_different(one: Column, other: Column, want: Wanted, positions: Sequence[int]) -> None:
    row = first_row(_names(one) != _names(other))
    if row is not None:
        raise InputError(
            f"{one.places.of(row)}: columns {listing([i + 1 for i in positions])} are all called "
            f"{want.name!r}, and differ here. Rename all but the one that {want.flag} means."
        )


def _names(column: Column) -> pl.Series:
    return as_names(scalars(column).values, has_nulls=True).fill_null("")


def _matching(column: Column, values: Sequence[str]) -> pl.Series:
    """As with labels, 1.0 is 1 and True is true, but 007 is not 7."""
    cells, asked = (
        text.str.replace(r"^(-?\d+)\.0+$", "${1}")
        .str.replace("^(True|TRUE)$", "true")
        .str.replace("^(False|FALSE)$", "false")
        for text in (_names(column), pl.Series([plain_name(value) for value in values]))
    )
    return cells.is_in(asked.implode())
