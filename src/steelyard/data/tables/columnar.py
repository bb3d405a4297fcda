"""Raw cells from Parquet and Arrow files."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import polars as pl

from steelyard.data.tables.columns import Column, Table, folded_name, locate, numbered
from steelyard.data.tables.request import Field
from steelyard.support.errors import InputError, listing, quoted

PARQUET_START, ARROW_START, ARROW_STREAM_START = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"

T = TypeVar("T")

# Without these, Polars gives up on a file for one such column, even if it is not read.
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
# Later releases of Polars read their environment once.
if hasattr(pl.Config, "reload_env_vars"):
    pl.Config.reload_env_vars()


@dataclass(frozen=True)
class StoredField:
    """A column, or a field within a column of structs, and the names that lead to it."""

    path: tuple[str, ...]
    dtype: Any

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def cells(self) -> pl.Expr:
        # `col` would take a name such as * for a pattern.
        cells = pl.selectors.by_name(self.path[0]).as_expr()
        for name in self.path[1:]:
            cells = cells.struct.field(name)
        return cells


class Columnar:
    """A Parquet or Arrow file, by its path or its bytes, and the bytes that it starts with."""

    def __init__(self, name: str, source: str | bytes, start: bytes) -> None:
        self._name, self._source, self._start = name, source, start
        # A frame remembers the file's footer, which is slow to read if there are many columns.
        self._frame: pl.LazyFrame | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Columnar, (self._name, self._source, self._start)

    def fields(self, wanted: Sequence[Field]) -> tuple[list[str], dict[int, StoredField]]:
        """The names of the columns, and by position the first and those that are wanted.

        Fields within structs follow the columns, unless a column has their dotted name.
        """
        schema = self._ask(lambda frame: frame.collect_schema())
        columns = schema.names()
        structs = (
            StoredField((name,), dtype)
            for name, dtype in schema.items()
            if type(dtype) is pl.Struct
        )
        inner = [field for struct in structs for field in _within(struct)]
        taken = set(map(folded_name, columns)) if inner else set()
        inner = [field for field in inner if folded_name(field.name) not in taken]
        names = columns + [field.name for field in inner]

        def field(i: int) -> StoredField:
            if i < len(columns):
                return StoredField((names[i],), schema[names[i]])
            return inner[i - len(columns)]

        used = [i for want in wanted for i in locate(names, want)]
        return names, {i: field(i) for i in [0, *used] if names}

    def rows(self) -> int:
        return int(self._ask(lambda frame: frame.select(pl.len()).collect()).item())

    def read(
        self, fields: Mapping[int, StoredField], rows: slice, positions: Mapping[Field, int]
    ) -> Table:
        columns = {str(i): fields[i].cells() for i in positions.values()}
        size = None if rows.stop is None else rows.stop - rows.start
        cells = self._ask(
            lambda frame: frame.select(**columns).slice(rows.start, size).collect(),
            f"a column among {listing([fields[i].name for i in positions.values()])}",
        )
        places = numbered(self._name, range(rows.start + 1, rows.start + cells.height + 1), "row")
        return {
            want: Column(fields[i].name, cells[str(i)], places) for want, i in positions.items()
        }

    def _ask(self, question: Callable[[pl.LazyFrame], T], suspect: str = "a column") -> T:
        try:
            self._frame = self._scan() if self._frame is None else self._frame
            return question(self._frame)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            kind = "Parquet" if self._start.startswith(PARQUET_START) else "Arrow"
            cause = quoted(str(error).partition("\n")[0])
            raise InputError(
                f"{self._name}: this {kind} file is cut short or damaged, or {suspect} is of a "
                f"type that cannot be read ({cause}). Copy or save it again."
            ) from None

    def _scan(self) -> pl.LazyFrame:
        if self._start.startswith(PARQUET_START):
            return pl.scan_parquet(self._source, glob=False, hive_partitioning=False)
        if self._start.startswith(ARROW_STREAM_START):
            return pl.read_ipc_stream(self._source).lazy()
        return pl.scan_ipc(self._source, glob=False, hive_partitioning=False)


def _within(field: StoredField) -> Iterator[StoredField]:
    inner: Sequence[Any] = field.dtype.fields if isinstance(field.dtype, pl.Struct) else ()
    for child in (StoredField((*field.path, part.name), part.dtype) for part in inner):
        yield child
        yield from _within(child)
