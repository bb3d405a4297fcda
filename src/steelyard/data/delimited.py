"""Raw cells from the rows of delimited text.

Polars reads text in which every line is one whole row. It neither reports short rows nor knows
line numbers, so anything else goes through the `csv` module, row by row.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.columns import Column, Table, numbered
from steelyard.data.layout import Content, Layout, refuse_totals
from steelyard.data.request import Kind, Wanted
from steelyard.data.text import decoded, file_name
from steelyard.support.arrays import Array
from steelyard.support.errors import InputError
from steelyard.support.parallel import in_threads

_BLOCK_BYTES = 1 << 19
_EDGE_BYTES = 1 << 16
_NEWLINE, _QUOTE, _SPACE = b'\n" '


def read_rows(
    content: Content,
    layout: Layout,
    positions: Mapping[Wanted, int],
    *,
    parse_numbers: bool,
    stored_at: str | None = None,
) -> Table:
    """The wanted cells of the rows from `layout.start` on, which is line `layout.first_line`.

    A chunk of a file is read with a layout whose `start` is 0. `stored_at` is a file that holds
    exactly `content`, which spares a copy.
    """
    cells = None
    rows = _count_whole_rows(content, layout)
    if rows:
        lines: Sequence[int] = range(layout.first_line, layout.first_line + rows)
        for typed in (True, False) if parse_numbers else (False,):
            types = _column_types(positions, typed)
            cells = cells or _read_with_polars(content, layout, types, rows, stored_at)
    if cells is None:
        cells, lines = _read_row_by_row(content, layout, sorted(set(positions.values())))
    places = numbered(file_name(layout.path), lines)
    if lines:
        refuse_totals(_edge_rows(content, layout), layout.names, places.of(len(lines) - 1))
    return {want: Column(layout.names[i], cells[i], places) for want, i in positions.items()}


def _count_whole_rows(content: Content, layout: Layout) -> int | None:
    """The number of lines, if each has as many fields as the header."""
    tail = content[max(layout.start, len(content) - _EDGE_BYTES) :]
    end = len(content) - len(tail) + len(tail.rstrip(b"\r\n"))
    if content[: layout.start].count(b"\r") != content[: layout.start].count(b"\r\n"):
        return None
    everything = np.frombuffer(content, np.uint8)
    blocks, start = [], layout.start
    while start < end:
        stop = content.find(b"\n", start + _BLOCK_BYTES, end) + 1 or end
        blocks.append(everything[start:stop])
        start = stop
    counts = list(in_threads(lambda block: _count_in_block(block, layout), blocks))
    return sum(counts) if all(counts) else None


def _count_in_block(block: Array, layout: Layout) -> int:
    starts = np.concatenate(([0], np.flatnonzero(block[:-1] == _NEWLINE) + 1))
    separators = block == ord(layout.separator)
    quotes = block == _QUOTE
    if quotes.any():
        quoted = np.logical_xor.accumulate(quotes)
        after_space = quotes[1:] & quoted[1:] & (block[:-1] == _SPACE)
        if quoted[starts - 1].any() or after_space.any():
            return 0
        separators &= ~quoted
    expected = len(layout.names) - 1
    # Summing in bytes is quick but wraps at 256, which the total would show.
    per_line = np.add.reduceat(separators.view(np.uint8), starts, dtype=np.uint8)
    even = np.count_nonzero(separators) == expected * len(starts)
    return len(starts) if even and (per_line == expected % 256).all() else 0


def _column_types(positions: Mapping[Wanted, int], typed: bool) -> dict[int, Any]:
    by_kind = {Kind.LABEL: pl.Categorical, Kind.NUMBER: pl.Float64} if typed else {}
    types: dict[int, Any] = {}
    for want, position in positions.items():
        dtype = by_kind.get(want.kind, pl.String)
        types[position] = dtype if types.get(position, dtype) is dtype else pl.String
    return types


def _read_with_polars(
    content: Content, layout: Layout, types: Mapping[int, Any], rows: int, stored_at: str | None
) -> dict[int, pl.Series] | None:
    try:
        frame = (
            pl.scan_csv(
                stored_at or content[layout.start :],
                has_header=False,
                skip_lines=layout.first_line - 1 if stored_at else 0,
                separator=layout.separator,
                schema={
                    f"column_{i + 1}": types.get(i, pl.String) for i in range(len(layout.names))
                },
                glob=False,
            )
            .select(f"column_{i + 1}" for i in types)
            .collect()
            .head(rows)
        )
    except pl.exceptions.PolarsError:
        return None
    # Only the other columns can tell a row of bare separators from a row with missing values.
    if frame.height < rows or _has_blank_row(frame):
        return None
    return dict(zip(types, frame, strict=True))


def _has_blank_row(frame: pl.DataFrame) -> bool:
    if any(cells.dtype == pl.Float64 and not cells.has_nulls() for cells in frame):
        return False
    blank = pl.all().cast(pl.String).fill_null("").str.contains(r"^\s*$")
    return bool(frame.select(pl.all_horizontal(blank).any()).item())


def _read_row_by_row(
    content: Content, layout: Layout, positions: Sequence[int]
) -> tuple[dict[int, pl.Series], list[int]]:
    text = decoded(content[layout.start :], layout.path, "utf-8", layout.first_line)
    cells: dict[int, list[str]] = {position: [] for position in positions}
    lines = []
    for line, fields in _even_rows(_split_rows(text, layout), layout):
        lines.append(line)
        for position, column in cells.items():
            column.append(fields[position])
    return {i: pl.Series(column, dtype=pl.String) for i, column in cells.items()}, lines


def _split_rows(text: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    separator = layout.separator
    text = re.sub(f'"(?<!"") +(?=[{re.escape(separator)}\r\n]|$)', '"', text)
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if _quotes_are_text(lines, layout) else csv.QUOTE_MINIMAL,
    )
    done = 0
    try:
        for fields in reader:
            # A table of one column writes its missing value as "".
            if "".join(fields).strip() or (len(layout.names) == 1 and '"' in lines[done]):
                yield layout.first_line + done, fields
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f"{file_name(layout.path)}, line {layout.first_line + done}: a quote opens a field "
            'and does not close at its end. Close it, and write a quote inside a field as "".'
        ) from None


def _quotes_are_text(lines: Sequence[str], layout: Layout) -> bool:
    """Tab-separated text is often written unquoted, and its sentences may start with a quote."""
    tabs = len(layout.names) - 1
    if layout.separator != "\t" or any(line.count("\t") != tabs for line in lines if line.strip()):
        return False
    opened = (f.strip() for line in lines if '"' in line for f in line.split("\t"))
    return any(f.startswith('"') and not re.fullmatch('"([^"]|"")*"', f) for f in opened)


def _even_rows(
    rows: Iterator[tuple[int, list[str]]], layout: Layout
) -> Iterator[tuple[int, list[str]]]:
    """Pass rows through, refusing one whose cells might lie under the wrong names."""
    most = len(layout.names)
    least = max(i + 1 for i, name in enumerate(layout.names) if name)
    trailing, ends_blank = None, False
    for line, fields in rows:
        if len(fields) < least or "".join(fields[most:]).strip():
            raise _ragged(line, fields, layout, least)
        if len(fields) > most:
            trailing = trailing or (line, fields)
        elif not fields[-1] and len(fields) == most:
            ends_blank = True
        # Where rows may end in an empty cell, one more is a shift, not a trailing separator.
        if trailing and ends_blank:
            raise _ragged(*trailing, layout, least)
        yield line, fields


def _ragged(line: int, fields: Sequence[str], layout: Layout, width: int) -> InputError:
    if len(fields) < width:
        column = f"column {layout.names[len(fields)]!r}"
        mend = "Complete the row, or delete it if it is a note, a total or cut short."
    else:
        column = f"after column {layout.names[width - 1]!r}"
        mend = f"Put quotes around a value that holds {layout.separator!r}, or name every column."
    return InputError(
        f"{file_name(layout.path)}, line {line}, {column}: the header has {width} fields "
        f"and this row has {len(fields)}. {mend}"
    )


def _edge_rows(content: Content, layout: Layout) -> list[list[str]]:
    """The first and the last rows, roughly split."""
    head_end = layout.start + _EDGE_BYTES
    edges = content[layout.start : head_end] + content[max(head_end, len(content) - _EDGE_BYTES) :]
    lines = edges.decode(errors="replace").splitlines()
    rows = ([cell.strip(' "') for cell in line.split(layout.separator)] for line in lines)
    return [row for row in rows if any(row)] or [[]]
