"""The columns that a command asks for, and the cells that remember where they were read."""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from steelyard.data.tables.request import Field
from steelyard.inputs.columns import LazyNames
from steelyard.support.arrays import Array, Ints
from steelyard.support.errors import InputError, listing, suggestion


@dataclass(frozen=True)
class Lines:
    """The line of each row in one file. `unit` is "row" or "record" where there are no lines."""

    file: str
    numbers: range | Ints
    unit: str = "line"


@dataclass(frozen=True)
class Places:
    """Where each row came from: stacked files, of which `rows` are kept, in that order."""

    parts: tuple[Lines, ...]
    rows: Ints | None = None

    @property
    def files(self) -> str:
        first, last = self.parts[0].file, self.parts[-1].file
        return first if first == last else f"{first} to {last}"

    def take(self, rows: Ints) -> "Places":
        return Places(self.parts, rows if self.rows is None else self.rows[rows])

    def only(self, rows: Ints) -> "Places":
        """Some rows of one file, as if it had no others."""
        (part,) = self.parts
        rows = np.asarray(rows if self.rows is None else self.rows[rows], dtype=np.int64)
        lines = part.numbers
        numbers = rows + lines.start if isinstance(lines, range) else lines[rows]
        return Places((replace(part, numbers=numbers),))

    def of(self, row: int, *, with_file: bool = True) -> str:
        row = row if self.rows is None else int(self.rows[row])
        starts = [0, *itertools.accumulate(len(part.numbers) for part in self.parts)]
        index = bisect.bisect_right(starts, row) - 1
        part = self.parts[index]
        line = f"{part.unit} {part.numbers[row - starts[index]]}"
        several = self.parts[0].file != self.parts[-1].file
        return f"{part.file}, {line}" if with_file or several else line


@dataclass(frozen=True)
class RowNames(LazyNames):
    """Rows called "line 7"."""

    places: Places
    size: int
    with_file: bool = False
    # They tell nothing of which rows are the same.
    are_positions = True

    def __len__(self) -> int:
        return self.size

    def take(self, rows: Ints) -> "RowNames":
        return RowNames(self.places.take(rows), len(rows), self.with_file)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(self.size)[index]]
        return self.places.of(range(self.size)[index], with_file=self.with_file)


@dataclass(frozen=True)
class Column:
    """One column's values. A null is a missing value."""

    name: str
    values: pl.Series
    places: Places

    def holding(self, values: pl.Series) -> "Column":
        return replace(self, values=values)

    def take(self, rows: Ints) -> "Column":
        return Column(self.name, self.values.gather(rows), self.places.take(rows))

    def only(self, rows: Ints) -> "Column":
        """`take` for a column of one file, which is then small to send."""
        return Column(self.name, self.values.gather(rows), self.places.only(rows))

    def to_numpy(self) -> Array:
        # Several times as quick as letting Polars join its chunks first.
        return np.concatenate([chunk.to_numpy() for chunk in self.values.get_chunks()])

    def rows_holding(self, text: str) -> Ints:
        dtype = self.values.dtype
        if isinstance(dtype, pl.Enum) and text not in dtype.categories:
            return np.zeros(0, dtype=np.int64)
        return (self.values == text).arg_true().to_numpy()

    def error(self, problem: str, row: int | None = None) -> InputError:
        return error_in([self], problem, row)


Table: TypeAlias = dict[Field, Column]


def error_in(columns: Sequence[Column], problem: str, row: int | None = None) -> InputError:
    """An error that names the file, the line and the columns."""
    places = columns[0].places
    where = places.files if row is None else places.of(row)
    noun = "column" if len(columns) == 1 else "columns"
    return InputError(f"{where}, {noun} {listing([c.name for c in columns])}: {problem}")


def first_row(mask: pl.Series) -> int | None:
    """The first row at which a mask is true."""
    return int(mask.arg_true()[0]) if mask.any() else None


def take(table: Table, rows: Ints) -> Table:
    return {want: column.take(rows) for want, column in table.items()}


def stack(tables: Sequence[Table]) -> Table:
    """The rows of several files, one file after another."""
    if len(tables) == 1:
        return tables[0]
    return {
        wanted: Column(
            column.name,
            _concatenate([table[wanted].values for table in tables]),
            _stacked([table[wanted].places for table in tables]),
        )
        for wanted, column in tables[0].items()
    }


def _stacked(every: Sequence[Places]) -> Places:
    parts = tuple(part for places in every for part in places.parts)
    if all(places.rows is None for places in every):
        return Places(parts)
    sizes = [sum(len(part.numbers) for part in places.parts) for places in every]
    rows = np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1]))
    kept = (r if p.rows is None else r[p.rows] for r, p in zip(rows, every, strict=True))
    return Places(parts, np.concatenate(list(kept)))


def _concatenate(parts: Sequence[pl.Series]) -> pl.Series:
    # Each file's Enum knows that file's labels only.
    parts = [part.cast(pl.Categorical) if part.dtype == pl.Enum else part for part in parts]
    return pl.concat([part.to_frame("cells") for part in parts], how="vertical_relaxed").to_series()


def numbered(file: str, numbers: Sequence[int], unit: str = "line") -> Places:
    lines = numbers if isinstance(numbers, range) else np.array(numbers, dtype=np.int64)
    return Places((Lines(file, lines, unit),))


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().replace("\xa0", " ")


def folded_name(name: str) -> str:
    return plain_name(name).casefold()


def _alike(names: Sequence[str], name: str) -> list[int]:
    """The positions of the names that fold as this one does. There may be 100,000 to look at."""
    folded, text = folded_name(name), folded_name("\0".join(names))
    if not folded:
        return [i for i, written in enumerate(names) if not written.strip()]
    positions, position, counted = [], 0, 0
    for match in re.finditer(re.escape(folded) + r"\s*(?![^\0])", text):
        position, counted = position + text.count("\0", counted, match.start()), match.start()
        if position < len(names) and folded_name(names[position]) == folded:
            positions.append(position)
    return positions


def count_matches(names: Sequence[str], wanted: Sequence[Field]) -> int:
    """How many of the wanted names a row holds, which tells a header from a title."""
    text = folded_name("\0".join(names))
    present = {name for want in wanted if (name := folded_name(want.name)) in text}
    return len(present.intersection(map(str.strip, text.split("\0")))) if present else 0


def locate(names: Sequence[str], want: Field) -> list[int]:
    """The positions in a header that have a column's name. Exact spelling wins."""
    alike = _alike(names, want.name)
    return [i for i in alike if plain_name(names[i]) == plain_name(want.name)] or alike


def unknown_column(want: Field, names: Sequence[str], where: str, advice: str) -> InputError:
    known = list(dict.fromkeys(filter(None, map(plain_name, names))))
    mend = suggestion(want.name, known) or " Name one of them."
    return InputError(
        f"{where}: there is no column {want.name!r} for {want.flag}. "
        f"The columns are {listing(known, 30)}.{mend} {advice}".strip()
    )


def one_row_each(table: Table, first: Ints, rows: Ints, unit: str) -> Table:
    """These rows, once every row is seen to equal the `first` of its query or sentence."""
    for column in table.values():
        if (row := first_row(column.values != column.values.gather(first))) is not None:
            earlier = column.places.of(int(first[row]), with_file=False)
            problem = f"this differs from {earlier}, of the same {unit}."
            raise column.error(f"{problem} Give each {unit} one value.", row)
    return take(table, rows)
