"""Files too large to hold, as chunked columns.

Labels are settled as for a small file, on a digest: a few rows among which every spelling occurs.
The digest's columns, once unified, then stand for the whole columns.
"""

import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.tables.cells import distinct_labels, recode
from steelyard.data.tables.columns import Column, Lines, Places, RowNames, Table
from steelyard.data.tables.files import row_bytes
from steelyard.data.tables.loaders import Glance, Loader, surveyed
from steelyard.data.tables.pairing import name_models
from steelyard.data.tables.predictions import Predictions, check_one_table
from steelyard.data.tables.reading import OpenTable, open_tables, refuse_absent_values
from steelyard.data.tables.request import Field, Kind, ReadRequest
from steelyard.inputs.labels import Coded, encode
from steelyard.sources.columns import ChunkedColumn
from steelyard.sources.runner import Runner, Task
from steelyard.support.errors import InputError

# Larger chunks are no quicker.
_MOST_CHUNK_ROWS = 1 << 22


class Stream:
    """The stacked rows of files that all hold the wanted columns."""

    def __init__(
        self,
        tables: Sequence[OpenTable],
        wanted: Sequence[Field],
        models: Sequence[Sequence[Field]],
        runner: Runner,
    ) -> None:
        self.runner, self._wanted = runner, wanted
        # Half is left for what the allocators of Polars and NumPy hold on to between chunks.
        rows = max(min(runner.task_memory // (2 * row_bytes(wanted)), _MOST_CHUNK_ROWS), 1)
        self._loaders, glances = surveyed(tables, wanted, models, rows, runner)
        self._has_many_files = sum(len(table.files) for table in tables) > 1
        self._starts = list(accumulate((glance.size for glance in glances), initial=0))
        self.dropped = sum(glance.dropped for glance in glances)
        self.lacking = [sum(each) for each in zip(*(g.lacking for g in glances), strict=True)]
        self.filtered = sum(glance.filtered for glance in glances)
        self.matched = self._starts[-1] + self.dropped
        if not self.matched:
            raise tables[0].no_rows(self.filtered)
        refuse_absent_values(tables, (glance.occurring for glance in glances))
        if not self._starts[-1]:
            problem = "no row has a value in every column. Name other columns."
            raise InputError(f"{tables[0].path}: {problem}")
        self.digest = self._digest(glances)

    def parts(self, fields: Sequence[Field]) -> list[Task]:
        wanted = list(dict.fromkeys(fields))
        return [Task(partial(Loader.cells, loader, wanted)) for loader in self._loaders]

    def _digest(self, glances: Sequence[Glance]) -> Table:
        labels = [want for want in self._wanted if want.kind is Kind.LABEL]
        spellings = [row[1:] for glance in glances for row in glance.telling]
        parts = [Lines(g.file, np.array([row[0] for row in g.telling]), g.unit) for g in glances]
        cells = dict(zip(labels, zip(*spellings, strict=True), strict=True))
        zeros = pl.zeros(len(spellings), eager=True)
        return {
            want: Column(
                self._loaders[0].names[want],
                pl.Series(cells[want], dtype=pl.Categorical) if want in cells else zeros,
                _DigestPlaces(tuple(parts), stream=self, want=want),
            )
            for want in self._wanted
        }

    def whole(self, columns: Sequence[Column]) -> ChunkedColumn:
        """What columns of the digest stand for. Several numbers make a matrix."""
        wanted = tuple(c.places.want for c in columns if isinstance(c.places, _DigestPlaces))
        pick: Callable[[Table], Any] = partial(_values, wanted)
        if wanted[0].kind is Kind.LABEL:
            settled = encode(columns[0].values, columns[0].name)
            written = self.digest[wanted[0]].values.cast(pl.String)
            codes = dict(zip(written, settled.codes.tolist(), strict=True))
            pick = partial(_labels, wanted[0], codes, settled.values)
        return ChunkedColumn(self, self.runner, pick, wanted, min(len(wanted), 2))

    def row_names(self) -> ChunkedColumn:
        pick = partial(_row_names, self._wanted[0], self._has_many_files)
        return ChunkedColumn(self, self.runner, pick, (self._wanted[0],))

    def place_of(self, row: int) -> str:
        index, first = bisect.bisect_right(self._starts, row) - 1, self._wanted[0]
        return self._loaders[index].cells([first])[first].places.of(row - self._starts[index])


@dataclass(frozen=True)
class _DigestPlaces(Places):
    stream: Stream = field(kw_only=True)
    want: Field = field(kw_only=True)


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


def stream_predictions(request: ReadRequest, runner: Runner) -> StreamedPredictions:
    """`read_predictions` for files that `can_stream`, and whose rows need no pairing."""
    models, tables = request.models, open_tables(request.patterns, request.wanted, request.options)
    check_one_table(tables, request)
    stream = Stream(tables, request.wanted, list(models.values()), runner)
    named = name_models({tables[0].name: {"": stream.digest}}, models, tables[0].is_named)
    return StreamedPredictions(
        {want: stream.digest[want] for want in request.shared},
        {model: runs[""] for model, runs in named.items()},
        None,
        stream,
        dropped=stream.dropped,
        lacking=dict(zip(named, stream.lacking, strict=True)),
        matched=stream.matched,
        filtered=stream.filtered,
    )


def _values(wanted: Sequence[Field], table: Table) -> Any:
    if wanted[0].kind is not Kind.NUMBER:
        return table[wanted[0]].values
    arrays = [table[want].to_numpy() for want in wanted]
    return arrays[0] if len(arrays) == 1 else np.column_stack(arrays)


def _labels(want: Field, codes: Mapping[str, int], values: tuple[Any, ...], table: Table) -> Coded:
    column = table[want]
    distinct = distinct_labels(column.values)
    replacements = pl.Series([codes[text] for text in distinct.cast(pl.String)]).shrink_dtype()
    return Coded(column.holding(recode(column.values, distinct, replacements)).to_numpy(), values)


def _row_names(want: Field, with_file: bool, table: Table) -> RowNames:
    return RowNames(table[want].places, len(table[want].values), with_file)
