"""Raw cells from Parquet and Arrow files."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import polars as pl

from steelyard.data.tables.cells import Notation
from steelyard.data.tables.columns import Column, Table, folded_name, numbered
from steelyard.data.tables.request import Field, ReadOptions
from steelyard.data.tables.selection import OpenFile
from steelyard.data.text import file_name
from steelyard.support.errors import InputError, listing, quoted
from steelyard.support.parallel import spans

_PARQUET_START, ARROW_STREAM_START = b"PAR1", b"\xff\xff\xff\xff"
SCANNED_STARTS = _PARQUET_START, b"ARROW1"
_END_ROWS = 1000

T = TypeVar("T")
# The name of a column, and those of the structs' fields that lead to one within it.
_Route = tuple[str, ...]

# Without these, Polars gives up on a file for one such column, even if it is not read.
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
# Later releases of Polars read their environment once.
if hasattr(pl.Config, "reload_env_vars"):
    pl.Config.reload_env_vars()


def open_columnar(path: str, source: str | bytes, start: bytes, options: ReadOptions) -> OpenFile:
    """Fields within structs follow the columns, unless a column has their dotted name."""
    file = _Columnar(file_name(path), source, start)
    schema = file.ask(pl.LazyFrame.collect_schema)
    structs = ((name, dtype) for name, dtype in schema.items() if type(dtype) is pl.Struct)
    inner = dict(field for name, dtype in structs for field in _within((name,), dtype))
    taken = set(map(folded_name, schema)) if inner else set()
    routes = [route for route in inner if folded_name(".".join(route)) not in taken]
    read = partial(file.read, [*zip(schema), *routes])
    return OpenFile(
        path,
        [*schema, *map(".".join, routes)],
        file_name(path),
        partial(read, slice(0, None)),
        Notation(has_nulls=True, missing=options.missing),
        file.rows,
        pieces=lambda rows, memory: [partial(read, span) for span in spans(file.rows(), rows)],
        ends=lambda: [
            partial(read, slice(first, first + _END_ROWS))
            for first in (0, max(file.rows() - _END_ROWS, 0))
        ],
        types=[*schema.values(), *map(inner.get, routes)],
    )


class _Columnar:
    """A Parquet or Arrow file, by its path or its bytes, and the bytes that it starts with."""

    def __init__(self, name: str, source: str | bytes, start: bytes) -> None:
        self._name, self._source, self._start = name, source, start
        # A frame remembers the file's footer, which is slow to read if there are many columns.
        self._frame: pl.LazyFrame | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Columnar, (self._name, self._source, self._start)

    def rows(self) -> int:
        return int(self.ask(lambda frame: frame.select(pl.len()).collect()).item())

    def read(self, routes: Sequence[_Route], rows: slice, positions: Mapping[Field, int]) -> Table:
        names = {i: ".".join(routes[i]) for i in positions.values()}
        columns = {str(i): _cells(*routes[i]) for i in names}
        size = None if rows.stop is None else rows.stop - rows.start
        cells = self.ask(
            lambda frame: frame.select(**columns).slice(rows.start, size).collect(),
            f"a column among {listing(list(names.values()))}",
        )
        places = numbered(self._name, range(rows.start + 1, rows.start + cells.height + 1), "row")
        return {want: Column(names[i], cells[str(i)], places) for want, i in positions.items()}

    def ask(self, question: Callable[[pl.LazyFrame], T], suspect: str = "a column") -> T:
        try:
            self._frame = self._scan() if self._frame is None else self._frame
            return question(self._frame)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            kind = "Parquet" if self._start.startswith(_PARQUET_START) else "Arrow"
            cause = quoted(str(error).partition("\n")[0])
            raise InputError(
                f"{self._name}: this {kind} file is cut short or damaged, or {suspect} is of a "
                f"type that cannot be read ({cause}). Copy or save it again."
            ) from None

    def _scan(self) -> pl.LazyFrame:
        if self._start.startswith(_PARQUET_START):
            return pl.scan_parquet(self._source, glob=False, hive_partitioning=False)
        if self._start.startswith(ARROW_STREAM_START):
            return pl.read_ipc_stream(self._source).lazy()
        return pl.scan_ipc(self._source, glob=False, hive_partitioning=False)


def _within(route: _Route, dtype: Any) -> Iterator[tuple[_Route, Any]]:
    for field in dtype.fields if isinstance(dtype, pl.Struct) else ():
        yield (*route, field.name), field.dtype
        yield from _within((*route, field.name), field.dtype)


def _cells(column: str, *fields: str) -> pl.Expr:
    # `col` would take a name such as * for a pattern.
    whole = pl.selectors.by_name(column).as_expr()
    return reduce(lambda struct, name: struct.struct.field(name), fields, whole)
