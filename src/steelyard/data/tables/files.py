"""One file of any format to checked columns. The content tells the format, not the extension."""

import codecs
import contextlib
import glob
import mmap
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from steelyard.data.tables.cells import check_cells
from steelyard.data.tables.columns import Column, Table, locate, numbered, unknown_column
from steelyard.data.tables.delimited import read_rows
from steelyard.data.tables.excel import read_sheet
from steelyard.data.tables.layout import Content, find_layout
from steelyard.data.tables.pieces import Piece, Splitting, text_splitting
from steelyard.data.tables.records import read_records
from steelyard.data.tables.request import DecimalMark, ReadOptions, Wanted
from steelyard.data.text import (
    GZIP_START,
    STANDARD_INPUT,
    decoded,
    file_name,
    read_bytes,
    unzipped,
)
from steelyard.support.errors import InputError
from steelyard.support.parallel import spans

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{\]])')
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARROW_STREAM_START = b"\xff\xff\xff\xff"


@dataclass(frozen=True)
class OpenFile:
    """A file whose header has been read. `read_raw` takes the position of each wanted column."""

    path: str
    names: Sequence[str]
    header_place: str
    read_raw: Callable[[Mapping[Wanted, int]], Table]
    decimal: DecimalMark | None = None
    semicolons: bool = False
    has_nulls: bool = False
    splitting: Splitting | None = None
    types: Sequence[pl.DataType] | None = None

    def type_at(self, position: int) -> pl.DataType:
        """The type that a column of numbers has once it is read."""
        return pl.Float64() if self.types is None else self.types[position]

    def no_rows(self) -> InputError:
        problem = "there is a header and no rows. Save the predictions again."
        return InputError(f"{self.header_place}: {problem}")

    def holds(self, wanted: Sequence[Wanted]) -> bool:
        return len(locate(self.names, wanted, self.header_place)) == len(set(wanted))

    def positions(self, wanted: Sequence[Wanted]) -> dict[Wanted, int]:
        positions = locate(self.names, wanted, self.header_place)
        for want in wanted:
            if want not in positions:
                raise unknown_column(want, self.names, self.header_place)
        return positions

    def check(self, raw: Table) -> Table:
        return check_cells(
            raw, decimal=self.decimal, semicolons=self.semicolons, has_nulls=self.has_nulls
        )

    def read(self, wanted: Sequence[Wanted]) -> Table:
        raw = self.read_raw(self.positions(wanted))
        if raw[wanted[0]].values.is_empty():
            raise self.no_rows()
        return self.check(raw)


def expand(patterns: Sequence[str]) -> list[str]:
    """The paths that names and globs stand for."""
    paths = []
    for pattern in patterns:
        literal = os.path.exists(pattern) or glob.escape(pattern) == pattern
        found = [pattern] if literal else sorted(glob.glob(pattern, recursive=True))
        if not found:
            raise InputError(f"{pattern}: no file matches this pattern. Check the path.")
        paths += found
    seen = set()
    for path in paths:
        if os.path.isdir(path):
            pattern = os.path.join(path, "*.parquet")
            raise InputError(f"{path}: this is a folder. Name its files, as in {pattern!r}.")
        if os.path.realpath(path) in seen:
            raise InputError(f"{file_name(path)}: this file is named twice. Name it once.")
        seen.add(os.path.realpath(path))
    return paths


def open_file(path: str, wanted: Sequence[Wanted], options: ReadOptions) -> OpenFile:
    """Read as far as the header, which is the row that holds most of the wanted names."""
    content, stored_at = _content(path)
    start, name = content[:8], file_name(path)
    if start.startswith(_WORKBOOK_STARTS):
        names, place, read = read_sheet(content[:], name, wanted, options.sheet)
        return OpenFile(path, names, place, read, options.decimal)
    if start.startswith((b"PAR1", b"ARROW1", _ARROW_STREAM_START)):
        return _open_columnar(path, stored_at or content[:], start)
    if not _is_utf8(options.encoding):
        content, stored_at = decoded(content[:], path, options.encoding).encode(), None
    if _JSON_START.match(content):
        names, read = read_records(decoded(content[:], path, "utf-8"), name, wanted)
        return OpenFile(path, names, name, read, options.decimal, has_nulls=True)
    layout = find_layout(content, path, wanted)
    semicolons = layout.separator == ";"
    # Where a point may set off thousands, numbers are looked at as text first.
    plain = options.decimal is DecimalMark.POINT or not (semicolons or options.decimal)
    return OpenFile(
        path,
        layout.names,
        f"{name}, line {layout.first_line - 1}",
        lambda found: read_rows(content, layout, found, parse_numbers=plain, stored_at=stored_at),
        options.decimal,
        semicolons,
        splitting=text_splitting(content, layout, stored_at, plain) if stored_at else None,
    )


def can_stream(path: str, options: ReadOptions) -> bool:
    """Whether this file splits into pieces, as Parquet, Arrow and UTF-8 delimited text do."""
    start = read_bytes(path, 4096) if path != STANDARD_INPUT and os.path.isfile(path) else b""
    if start.startswith((b"PAR1", b"ARROW1")):
        return True
    is_packed = start.startswith((GZIP_START, _ARROW_STREAM_START, *_WORKBOOK_STARTS))
    return (
        bool(start)
        and not is_packed
        and _is_utf8(options.encoding)
        and not _JSON_START.match(start)
    )


def _content(path: str) -> tuple[Content, str | None]:
    """A file's bytes, and its path if Polars can read the same bytes there."""
    on_disk = path != STANDARD_INPUT and os.path.isfile(path)
    if on_disk and read_bytes(path, len(GZIP_START)) not in (GZIP_START, b""):
        with open(path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), os.path.abspath(path)
    return unzipped(read_bytes(path), path), None


def _is_utf8(encoding: str) -> bool:
    with contextlib.suppress(LookupError):
        return codecs.lookup(encoding).name == "utf-8"
    return False


@dataclass(frozen=True)
class _Columnar:
    """A Parquet or Arrow file, by its path or its bytes, and the bytes that it starts with."""

    name: str
    source: str | bytes
    start: bytes

    def collect(self, choose: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
        is_parquet = self.start.startswith(b"PAR1")
        try:
            if is_parquet:
                return choose(pl.scan_parquet(self.source, glob=False)).collect()
            if self.start.startswith(_ARROW_STREAM_START):
                return choose(pl.read_ipc_stream(self.source).lazy()).collect()
            return choose(pl.scan_ipc(self.source, glob=False)).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(
                f"{self.name}: this {'Parquet' if is_parquet else 'Arrow'} file is cut short or "
                f"damaged ({str(error).splitlines()[0]}). Copy or save it again."
            ) from None

    def read(self, names: Sequence[str], rows: slice, positions: Mapping[Wanted, int]) -> Table:
        columns = pl.nth(sorted(set(positions.values())))
        size = None if rows.stop is None else rows.stop - rows.start
        cells = self.collect(lambda frame: frame.select(columns).slice(rows.start, size))
        places = numbered(self.name, range(rows.start + 1, rows.start + cells.height + 1), "row")
        return {want: Column(names[i], cells[names[i]], places) for want, i in positions.items()}

    def rows(self) -> int:
        return int(self.collect(lambda frame: frame.select(pl.len())).item())


def _open_columnar(path: str, source: str | bytes, start: bytes) -> OpenFile:
    file = _Columnar(file_name(path), source, start)
    empty = file.collect(lambda frame: frame.clear())
    read = partial(file.read, empty.columns)

    def pieces(rows: int, memory: int) -> list[Piece]:
        return [partial(read, span) for span in spans(file.rows(), rows)]

    return OpenFile(
        path,
        empty.columns,
        file.name,
        partial(read, slice(0, None)),
        has_nulls=True,
        splitting=Splitting(file.rows, pieces),
        types=empty.dtypes,
    )
