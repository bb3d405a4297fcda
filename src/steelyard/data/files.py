"""One file of any format to checked columns. The content tells the format, not the extension."""

import codecs
import contextlib
import glob
import mmap
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from steelyard.data.cells import check_cells
from steelyard.data.columns import Column, Table, locate, numbered, unknown_column
from steelyard.data.delimited import read_rows
from steelyard.data.excel import read_sheet
from steelyard.data.layout import Content, find_layout
from steelyard.data.records import read_records
from steelyard.data.request import DecimalMark, ReadOptions, Wanted
from steelyard.data.text import (
    GZIP_START,
    STANDARD_INPUT,
    decoded,
    file_name,
    read_bytes,
    unzipped,
)
from steelyard.support.errors import InputError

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
            raise InputError(
                f"{self.header_place}: there is a header and no rows. Save the predictions again."
            )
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


def _open_columnar(path: str, source: str | bytes, start: bytes) -> OpenFile:
    name, is_parquet = file_name(path), start.startswith(b"PAR1")

    def collect(choose: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
        try:
            if is_parquet:
                return choose(pl.scan_parquet(source, glob=False)).collect()
            if start.startswith(_ARROW_STREAM_START):
                return choose(pl.read_ipc_stream(source).lazy()).collect()
            return choose(pl.scan_ipc(source, glob=False)).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(
                f"{name}: this {'Parquet' if is_parquet else 'Arrow'} file is cut short or "
                f"damaged ({str(error).splitlines()[0]}). Copy or save it again."
            ) from None

    names = collect(lambda frame: frame.clear()).columns

    def read(positions: Mapping[Wanted, int]) -> Table:
        cells = collect(lambda frame: frame.select(pl.nth(sorted(set(positions.values())))))
        places = numbered(name, range(1, cells.height + 1), "row")
        return {want: Column(names[i], cells[names[i]], places) for want, i in positions.items()}

    return OpenFile(path, names, name, read, has_nulls=True)
