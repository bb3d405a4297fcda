"""One file of any format, read as far as its header. The content tells the format."""

import codecs
import contextlib
import mmap
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from steelyard.data.tables.arff import ARFF_START, ONLY_COMMENTS, read_arff
from steelyard.data.tables.cells import Notation
from steelyard.data.tables.columnar import ARROW_START, ARROW_STREAM_START, PARQUET_START, Columnar
from steelyard.data.tables.columns import Table, locate, unknown_column
from steelyard.data.tables.delimited import read_rows
from steelyard.data.tables.excel import read_sheet
from steelyard.data.tables.headers import find_layout
from steelyard.data.tables.layout import Content
from steelyard.data.tables.paths import partition_values
from steelyard.data.tables.pieces import Piece, Stamp, text_pieces, text_rows
from steelyard.data.tables.records import Records, read_records
from steelyard.data.tables.request import DecimalMark, Field, ReadOptions
from steelyard.data.tables.selection import Selection
from steelyard.data.tables.sheet_survey import unpacked_size
from steelyard.data.text import (
    STANDARD_INPUT,
    as_utf8,
    decoded,
    file_name,
    is_packed,
    read_bytes,
    read_unpacked,
)
from steelyard.support.errors import InputError
from steelyard.support.parallel import spans

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{\]])')
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_START_BYTES = 4096
_END_ROWS = 1000
# What a report on rows in memory takes at most: for each row, and for each cell that is read.
_BYTES_A_ROW, _BYTES_A_CELL = 80, 40
# A file that must be read whole is held about this many times over, and JSON twice as often.
_COPIES = 3


class TooLarge(InputError):
    """Input that needs more than the memory allowed: `needed` bytes, if that is known."""

    def __init__(self, needed: int | None = None) -> None:
        super().__init__("the input needs more than --memory allows.")
        self.needed = needed


def row_bytes(wanted: Sequence[Field]) -> int:
    return _BYTES_A_ROW + _BYTES_A_CELL * len(wanted)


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
    # The stored type of each position that is used. Without one, the cells are text.
    types: Mapping[int, Any] = field(default_factory=dict)
    # What to do if a column is not there.
    advice: str = ""

    def type_of(self, want: Field) -> Any:
        return next((self.types.get(i, pl.String) for i in self.locate(want)), pl.String)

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

    def select(self, wanted: Sequence[Field], options: ReadOptions) -> Selection:
        """Find the wanted columns and those of --where, or say which is not there."""
        folders = partition_values(self.path)
        positions, constants = {}, {}
        for want in (*wanted, *(condition.column for condition in options.where)):
            if located := self.locate(want):
                positions[want] = located
            elif located := locate(list(folders), want):
                constants[want] = list(folders.values())[located[0]]
            else:
                raise unknown_column(want, [*self.names, *folders], self.header_place, self.advice)
        return Selection(positions, constants, options.where, self.notation)


def can_stream(path: str, options: ReadOptions) -> bool:
    """Whether this file splits into pieces, as Parquet, Arrow and UTF-8 delimited text do."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return False
    start = read_bytes(path, _START_BYTES)
    if not start or start.startswith((PARQUET_START, ARROW_START)):
        return True
    is_binary = is_packed(start) or start.startswith((ARROW_STREAM_START, *_WORKBOOK_STARTS))
    may_be_arff = ARFF_START.match(start) or (start.strip() and ONLY_COMMENTS.fullmatch(start))
    return _is_utf8(options.encoding) and not (is_binary or may_be_arff or _JSON_START.match(start))


def open_file(
    path: str, wanted: Sequence[Field], options: ReadOptions, room: int | None
) -> OpenFile | None:
    """Read as far as the header, holding at most `room` bytes. An empty file gives None."""
    if not can_stream(path, options):
        return _open_whole(path, wanted, options, room)
    stamp, start = Stamp.of(path), read_bytes(path, _START_BYTES)
    if len(start) < _START_BYTES and not start.strip():
        return None
    if start.startswith((PARQUET_START, ARROW_START)):
        file = _open_columnar(path, stamp.path, start, wanted, options)
    else:
        file = _open_text(path, partial(_mapped, path), stamp.path, wanted, options)
    return replace(file, stamp=stamp)


def _open_whole(
    path: str, wanted: Sequence[Field], options: ReadOptions, room: int | None
) -> OpenFile | None:
    def within_room(held: int) -> int:
        if room is not None and held > room:
            raise TooLarge
        return held

    content = read_unpacked(path, None if room is None else room // _COPIES)
    held, name = within_room(_COPIES * len(content)), file_name(path)
    if not content or content.isspace():
        return None
    if content.startswith(_WORKBOOK_STARTS):
        held = within_room(_COPIES * unpacked_size(content))
        names, place, read, rows = read_sheet(content, name, wanted, options)
        notation = Notation(options.decimal, missing=options.missing)
        return OpenFile(path, names, place, read, notation, lambda: rows, held)
    if content.startswith((PARQUET_START, ARROW_START, ARROW_STREAM_START)):
        return replace(_open_columnar(path, content, content[:8], wanted, options), held=held)
    content = as_utf8(content, path, options.encoding)
    is_arff = ARFF_START.match(content)
    if not (is_arff or _JSON_START.match(content)):
        return replace(_open_text(path, lambda: content, None, wanted, options), held=held)
    held = within_room(2 * held)
    text = decoded(content, path, "utf-8")
    if is_arff:
        return open_records(path, read_arff(text, name), options, held)
    return open_records(path, read_records(text, name, wanted, options.records), options, held)


def open_records(path: str, records: Records, options: ReadOptions, held: int = 0) -> OpenFile:
    notation = Notation(options.decimal, has_nulls=True, missing=options.missing)
    names, place = records.names, file_name(path)
    return OpenFile(path, names, place, records.read, notation, held=held, advice=records.advice)


def _mapped(path: str) -> Content:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _is_utf8(encoding: str) -> bool:
    with contextlib.suppress(LookupError, ValueError):
        return codecs.lookup(encoding).name == "utf-8"
    return False


def _open_text(
    path: str,
    content: Callable[[], Content],
    stored_at: str | None,
    wanted: Sequence[Field],
    options: ReadOptions,
) -> OpenFile:
    """The content is asked for at each use, since thousands of parts cannot all stay open."""
    layout = find_layout(content(), path, wanted, options)
    semicolons = layout.separator == ";"
    # Where a point may set off thousands, numbers are looked at as text first.
    plain = options.decimal is DecimalMark.POINT or not (semicolons or options.decimal)

    def whole(positions: Mapping[Field, int]) -> Table:
        return read_rows(content(), layout, positions, parse_numbers=plain, stored_at=stored_at)

    advice = "If the file has no header, pass --no-header and name the columns 1, 2 and so on."
    return OpenFile(
        path,
        layout.names,
        f"{file_name(path)}, line {layout.header_line}",
        whole,
        Notation(options.decimal, semicolons, missing=options.missing),
        lambda: text_rows(content(), layout),
        pieces=lambda rows, memory: text_pieces(content(), layout, stored_at or path, rows, memory),
        advice="" if options.no_header else advice,
    )


def _open_columnar(
    path: str, source: str | bytes, start: bytes, wanted: Sequence[Field], options: ReadOptions
) -> OpenFile:
    file = Columnar(file_name(path), source, start[:8])
    names, used = file.fields(wanted)
    read = partial(file.read, used)
    return OpenFile(
        path,
        names,
        file_name(path),
        partial(read, slice(0, None)),
        Notation(has_nulls=True, missing=options.missing),
        file.rows,
        pieces=lambda rows, memory: [partial(read, span) for span in spans(file.rows(), rows)],
        ends=lambda: [
            partial(read, slice(start, start + _END_ROWS))
            for start in (0, max(file.rows() - _END_ROWS, 0))
        ],
        types={i: field.dtype for i, field in used.items()},
    )
