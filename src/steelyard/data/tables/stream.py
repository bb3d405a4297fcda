"""Files too large to hold, as chunked columns.

Labels are settled as for a small file, on a digest: a few rows among which every spelling occurs.
The digest's columns, once unified, then stand for the whole columns.
"""

import bisect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.tables.cells import (
    check_cells,
    complete_rows,
    distinct_labels,
    has_nan_among_numbers,
    recode,
    too_many_labels,
)
from steelyard.data.tables.columns import Column, Lines, Places, RowNames, Table
from steelyard.data.tables.files import OpenFile, can_stream, expand, open_file
from steelyard.data.tables.numbers import mark_shown
from steelyard.data.tables.pieces import Piece
from steelyard.data.tables.predictions import Predictions, also_the_truth, is_the_truth
from steelyard.data.tables.request import Kind, ReadOptions, Wanted
from steelyard.inputs.labels import Coded, encode
from steelyard.sources.columns import ChunkedColumn
from steelyard.sources.runner import Runner, Task
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

# What a report on rows in memory takes at most: for each row, and for each cell that is read.
_BYTES_A_ROW, _BYTES_A_CELL = 80, 40
# A file that must be read whole, such as JSON or gzip, takes about this many times its size.
_WHOLE_FILE_FACTOR = 6
# Larger chunks are no quicker.
_MOST_CHUNK_ROWS = 1 << 22
# These show which spellings are the common ones.
_LEADING_ROWS = 1000


def _row_bytes(wanted: Sequence[Wanted]) -> int:
    return _BYTES_A_ROW + _BYTES_A_CELL * len(wanted)


def memory_needed(patterns: Sequence[str], wanted: Sequence[Wanted], options: ReadOptions) -> int:
    """About how many bytes a report takes with these files in memory."""
    total = 0
    for path in expand(patterns):
        if can_stream(path, options):
            splitting = open_file(path, wanted, options).splitting
            total += splitting.rows() * _row_bytes(wanted) if splitting else 0
        elif os.path.isfile(path):
            total += os.path.getsize(path) * _WHOLE_FILE_FACTOR
    return total


@dataclass(frozen=True)
class _Loader:
    """Reads and checks one piece. It travels to workers."""

    piece: Piece
    file_number: int
    positions: Mapping[Wanted, int]
    check: Callable[..., Table]
    drop_missing: bool
    # Columns whose type differs between files.
    widened: frozenset[Wanted]
    nan_is_missing: frozenset[Wanted] = frozenset()

    def load(self, wanted: Sequence[Wanted]) -> tuple[Table, int]:
        """The cells, and how many rows were dropped."""
        # Which rows are dropped depends on every column.
        wanted = list(self.positions) if self.drop_missing else wanted
        table = self.piece({want: self.positions[want] for want in wanted})
        size = len(table[wanted[0]].values)
        table = self.check(table, nan_is_missing=self.nan_is_missing) if size else table
        for want in self.widened & table.keys():
            table[want] = table[want].holding(table[want].values.cast(pl.Float64))
        rows = complete_rows(list(table.values()), self.drop_missing, whole=False)
        if rows is None:
            return table, 0
        return {want: column.take(rows) for want, column in table.items()}, size - len(rows)

    def cells(self, wanted: Sequence[Wanted]) -> Table:
        return self.load(wanted)[0]


class Stream:
    """The stacked rows of files that all hold the wanted columns."""

    def __init__(
        self,
        files: Sequence[OpenFile],
        wanted: Sequence[Wanted],
        options: ReadOptions,
        runner: Runner,
    ) -> None:
        self.runner, self._wanted = runner, wanted
        self._files = [file.path for file in files]
        memory = runner.task_memory
        # Half is left for what the allocators of Polars and NumPy hold on to between chunks.
        rows = max(min(memory // (2 * _row_bytes(wanted)), _MOST_CHUNK_ROWS), 1)
        numbers = [want for want in wanted if want.kind is Kind.NUMBER]
        positions = [file.positions(wanted) for file in files]
        self._names = {want: files[0].names[i] for want, i in positions[0].items()}
        widened = frozenset(
            want
            for want in numbers
            if len({f.type_at(own[want]) for f, own in zip(files, positions, strict=True)}) > 1
        )
        self._loaders = []
        for number, (file, own) in enumerate(zip(files, positions, strict=True)):
            assert file.splitting is not None
            pieces = file.splitting.pieces(rows, memory)
            if not pieces:
                raise file.no_rows()
            mark = file.decimal
            if mark is None and numbers and not file.has_nulls:
                # One mark for the file, which a piece alone might leave open.
                mark = mark_shown(list(pieces[0]({want: own[want] for want in numbers}).values()))
            check = partial(
                check_cells,
                decimal=mark,
                semicolons=file.semicolons,
                has_nulls=file.has_nulls,
                whole=False,
            )
            self._loaders += [
                _Loader(piece, number, own, check, options.drop_missing, widened)
                for piece in pieces
            ]
        self.digest = self._survey()
        if gaps := frozenset(
            want
            for want, column in self.digest.items()
            if want.kind is Kind.LABEL and has_nan_among_numbers(column.values.cast(pl.String))
        ):
            self._loaders = [replace(loader, nan_is_missing=gaps) for loader in self._loaders]
            self.digest = self._survey()

    def parts(self, fields: Sequence[Wanted]) -> list[Task]:
        wanted = list(dict.fromkeys(fields))
        return [Task(partial(loader.cells, wanted)) for loader in self._loaders]

    def _survey(self) -> Table:
        labels = [want for want in self._wanted if want.kind is Kind.LABEL]
        read = labels or self._wanted[:1]
        tasks = [Task(partial(_digest, loader, read, labels)) for loader in self._loaders]
        sizes, self.dropped, unit = [], 0, "line"
        seen: list[set[str]] = [set() for _ in labels]
        spellings: list[tuple[str, ...]] = []
        lines: list[list[int]] = [[] for _ in self._files]
        for loader, found in zip(self._loaders, self.runner.results(tasks, "Reading"), strict=True):
            size, dropped, unit, rows = found
            sizes.append(size)
            self.dropped += dropped
            for line, *texts in rows:
                is_new = any(text not in known for text, known in zip(texts, seen, strict=True))
                if is_new or len(spellings) < _LEADING_ROWS:
                    spellings.append(tuple(texts))
                    lines[loader.file_number].append(line)
                    for text, known in zip(texts, seen, strict=True):
                        known.add(text)
            if max(map(len, seen), default=0) > max(MAX_CLASSES, MAX_GROUPS):
                # The limits are checked on the digest, which has seen enough.
                break
        self._starts = list(accumulate(sizes, initial=0))
        if not spellings:
            problem = "no row has a value in every column. Name other columns."
            raise InputError(f"{self._files[0]}: {problem}")
        parts = tuple(
            Lines(*own, unit) for own in zip(self._files, map(np.array, lines), strict=True)
        )
        cells = dict(zip(labels, zip(*spellings, strict=True), strict=True))
        zeros = pl.zeros(len(spellings), eager=True)
        return {
            want: Column(
                self._names[want],
                pl.Series(cells[want], dtype=pl.Categorical) if want in cells else zeros,
                _DigestPlaces(parts, stream=self, want=want),
            )
            for want in self._wanted
        }

    def whole(self, columns: Sequence[Column]) -> ChunkedColumn:
        """What columns of the digest stand for. Several numbers make a matrix."""
        wanted = tuple(c.places.want for c in columns if isinstance(c.places, _DigestPlaces))
        pick: Callable[[Table], Any] = partial(_numbers, wanted)
        if wanted[0].kind is Kind.LABEL:
            settled = encode(columns[0].values, columns[0].name)
            written = self.digest[wanted[0]].values.cast(pl.String)
            codes = dict(zip(written, settled.codes.tolist(), strict=True))
            pick = partial(_labels, wanted[0], codes, settled.values)
        elif wanted[0].kind is Kind.KEY:
            pick = partial(_keys, wanted[0])
        return ChunkedColumn(self, self.runner, pick, wanted, min(len(wanted), 2))

    def row_names(self) -> ChunkedColumn:
        pick = partial(_row_names, self._wanted[0], len(self._files) > 1)
        return ChunkedColumn(self, self.runner, pick, (self._wanted[0],))

    def place_of(self, row: int) -> str:
        index, first = bisect.bisect_right(self._starts, row) - 1, self._wanted[0]
        return self._loaders[index].cells([first])[first].places.of(row - self._starts[index])


@dataclass(frozen=True)
class _DigestPlaces(Places):
    stream: Stream = field(kw_only=True)
    want: Wanted = field(kw_only=True)


class _WholePlaces(_DigestPlaces):
    """The places of all rows. One is found by reading its piece again."""

    def of(self, row: int, *, with_file: bool = True) -> str:
        return self.stream.place_of(row)


@dataclass(frozen=True)
class StreamedPredictions(Predictions):
    """Its columns are those of the digest."""

    stream: Stream

    def row_names(self) -> ChunkedColumn:
        return self.stream.row_names()


def streamed(columns: Sequence[Column]) -> tuple[ChunkedColumn, list[Column]] | None:
    """For columns of a digest: the whole column, and columns that can name any of its rows."""
    places = columns[0].places
    if not isinstance(places, _DigestPlaces):
        return None
    everywhere = _WholePlaces(places.parts, stream=places.stream, want=places.want)
    return places.stream.whole(columns), [replace(c, places=everywhere) for c in columns]


def stream_predictions(
    patterns: Sequence[str],
    truth: Sequence[Wanted],
    models: Mapping[str, Sequence[Wanted]],
    extras: Sequence[Wanted],
    options: ReadOptions,
    runner: Runner,
) -> StreamedPredictions:
    """`read_predictions` for files that `can_stream`, and whose rows need no pairing."""
    predicted = [want for wants in models.values() for want in wants]
    wanted = list(dict.fromkeys([*truth, *predicted, *extras]))
    files = [open_file(path, wanted, options) for path in expand(patterns)]
    if clash := also_the_truth(files[0], truth, predicted):
        raise is_the_truth(clash)
    stream = Stream(files, wanted, options, runner)
    shared, *tables = [
        {want: stream.digest[want] for want in wants}
        for wants in ([*truth, *extras], *models.values())
    ]
    by_model = dict(zip(models, tables, strict=True))
    return StreamedPredictions(shared, by_model, None, stream.dropped, stream)


def _digest(
    loader: _Loader, read: Sequence[Wanted], labels: Sequence[Wanted]
) -> tuple[int, int, str, list[tuple[Any, ...]]]:
    """A piece's rows, dropped rows and unit, and the line and labels of its telling rows."""
    table, dropped = loader.load(read)
    first = table[read[0]]
    size, (lines,) = len(first.values), first.places.parts
    telling = [np.arange(min(size, _LEADING_ROWS))]
    for column in (table[want] for want in labels if size):
        distinct = distinct_labels(column.values)
        if len(distinct) > max(MAX_CLASSES, MAX_GROUPS):
            raise too_many_labels(column, f"{MAX_CLASSES:,} classes or {MAX_GROUPS:,} groups")
        if column.values.head(_LEADING_ROWS).n_unique() < len(distinct):
            telling.append(column.values.to_physical().arg_unique().to_numpy())
    rows = np.unique(np.concatenate(telling))
    in_piece = rows if first.places.rows is None else first.places.rows[rows]
    texts = (table[want].values.gather(rows).cast(pl.String) for want in labels)
    numbers = [int(lines.numbers[row]) for row in in_piece.tolist()]
    return size, dropped, lines.unit, list(zip(numbers, *texts, strict=True))


def _numbers(wanted: Sequence[Wanted], table: Table) -> Any:
    arrays = [table[want].to_numpy() for want in wanted]
    return arrays[0] if len(arrays) == 1 else np.column_stack(arrays)


def _keys(want: Wanted, table: Table) -> pl.Series:
    return table[want].values


def _labels(want: Wanted, codes: Mapping[str, int], values: tuple[Any, ...], table: Table) -> Coded:
    column = table[want]
    if column.values.is_empty():
        return Coded(np.zeros(0, np.intp), values)
    distinct = distinct_labels(column.values)
    replacements = pl.Series([codes[text] for text in distinct.cast(pl.String)]).shrink_dtype()
    return Coded(column.holding(recode(column.values, distinct, replacements)).to_numpy(), values)


def _row_names(want: Wanted, with_file: bool, table: Table) -> RowNames:
    return RowNames(table[want].places, len(table[want].values), with_file)
