"""One file of any format, read as far as its header. The content tells the format."""

import codecs
import contextlib
import mmap
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from steelyard.data.tables.arff import ARFF_START, ONLY_COMMENTS, read_arff
from steelyard.data.tables.cells import Notation
from steelyard.data.tables.columnar import ARROW_STREAM_START, SCANNED_STARTS, open_columnar
from steelyard.data.tables.columns import Table
from steelyard.data.tables.delimited import read_rows
from steelyard.data.tables.excel import open_sheet
from steelyard.data.tables.headers import find_layout
from steelyard.data.tables.layout import Content
from steelyard.data.tables.pieces import Stamp, text_pieces, text_rows
from steelyard.data.tables.records import Records, read_records
from steelyard.data.tables.request import DecimalMark, Field, ReadOptions
from steelyard.data.tables.selection import OpenFile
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

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{\]])')
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_START_BYTES = 4096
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


def can_stream(path: str, options: ReadOptions) -> bool:
    """Whether this file splits into pieces, as Parquet, Arrow and UTF-8 delimited text do."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return False
    start = read_bytes(path, _START_BYTES)
    if not start or start.startswith(SCANNED_STARTS):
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
    if start.startswith(SCANNED_STARTS):
        file = open_columnar(path, stamp.path, start[:8], options)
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
        return replace(open_sheet(content, path, wanted, options), held=held)
    if content.startswith((*SCANNED_STARTS, ARROW_STREAM_START)):
        return replace(open_columnar(path, content, content[:8], options), held=held)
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
