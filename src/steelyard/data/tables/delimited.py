"""Raw cells from the rows of delimited text.

Polars reads text in which every line is one whole row. It neither reports short rows nor knows
line numbers, so anything else goes through the `csv` module, row by row.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any

import polars as pl

from steelyard.data.tables.columns import Column, Table, numbered
from steelyard.data.tables.field_counts import count_whole_rows
from steelyard.data.tables.layout import (
    SPACES,
    Content,
    Layout,
    mentions_totals,
    refuse_totals,
    single_spaced,
)
from steelyard.data.tables.request import Field, Kind, may_be_all_empty
from steelyard.data.text import decoded, file_name
from steelyard.support.errors import InputError

_SAMPLE_WINDOWS = 16
_WINDOW_BYTES = 1 << 12
_OPEN_CELL = re.compile('"([^"]|"")*+')
_QUOTED_CELL = re.compile('"([^"]|"")*+"')
_ZLIB_STARTS = (b"x\x01", b"x^", b"x\x9c", b"x\xda")


def read_rows(
    content: Content,
    layout: Layout,
    positions: Mapping[Field, int],
    *,
    parse_numbers: bool,
    stored_at: str | None = None,
    whole: bool = True,
) -> Table:
    """The wanted cells of the rows from `layout.start` on, which is line `layout.first_line`.

    A chunk of a file is read with a layout whose `start` is 0. `stored_at` is a file that holds
    exactly `content`, which spares a copy.
    """
    if content.find(b"\n", layout.start) < 0:
        # Polars does not know lines that end in CR alone.
        content, stored_at = content[:].replace(b"\r", b"\n"), None
    sample = cache(partial(sample_rows, content, layout))
    attempts = _types_to_try(positions, sample, parse_numbers)
    cells, lines = _read_whole_lines(content, layout, attempts, stored_at) or _read_row_by_row(
        content,
        layout,
        sorted(set(positions.values())),
        may_be_all_empty(positions, len(layout.names)),
    )
    places = numbered(file_name(layout.path), lines)
    if lines and whole and mentions_totals(_tail(content, layout)):
        refuse_totals(sample(), layout.names, places, len(lines))
    return {want: Column(layout.names[i], cells[i], places) for want, i in positions.items()}


def _types_to_try(
    positions: Mapping[Field, int], sample: Callable[[], list[list[str]]], parse_numbers: bool
) -> list[dict[int, Any]]:
    """The quickest types first. Polars refuses a cell that does not fit its type."""
    kinds = {
        i: {want.kind for want in positions if positions[want] == i} for i in positions.values()
    }
    text: dict[int, Any] = dict.fromkeys(kinds, pl.String)
    numbers = {i: pl.Float64 for i in kinds if kinds[i] == {Kind.NUMBER} and parse_numbers}
    known = {}
    for i in (i for i in kinds if kinds[i] == {Kind.LABEL}):
        counts = Counter(row[i] for row in sample() if len(row) > i)
        # Ids given as labels would make a Categorical slow to refuse.
        if len(counts) < 0.9 * len(sample()):
            text[i] = pl.Categorical
        # If no label occurs just once in the sample, the file is unlikely to hold others.
        if min(counts.values(), default=0) > 1:
            known[i] = pl.Enum(sorted(counts))
    attempts = [text | numbers | known] if known else []
    return [*attempts, text | numbers, text] if numbers else [*attempts, text]


def _read_whole_lines(
    content: Content, layout: Layout, attempts: Sequence[Mapping[int, Any]], stored_at: str | None
) -> tuple[dict[int, pl.Series], Sequence[int]] | None:
    """The cells and their lines, if every line is one whole row."""
    if _is_beyond_polars(content, layout):
        return None
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(count_whole_rows, content, layout)
        # Not having to watch for quotes makes Polars a fifth quicker.
        quoted = b'"' in content[layout.start : layout.start + _SAMPLE_WINDOWS * _WINDOW_BYTES]
        for types in attempts:
            frame = _read_with_polars(content, layout, types, quoted, stored_at)
            rows, has_quotes = counting.result()
            if not rows:
                return None
            if has_quotes and not quoted:
                quoted = True
                frame = _read_with_polars(content, layout, types, quoted, stored_at)
            if frame is None or frame.height < rows:
                continue
            frame = frame.head(rows)
            # Only the unread columns can tell bare separators from a row with missing values.
            if _has_blank_row(frame):
                return None
            lines = range(layout.first_line, layout.first_line + rows)
            return dict(zip(types, frame, strict=True)), lines
    return None


def _is_beyond_polars(content: Content, layout: Layout) -> bool:
    signs = [b'"'] if layout.quotes_are_text else []
    if layout.separator == SPACES:
        signs += [b"  ", b"\t", b"\n ", b" \n", b" \r", b"..."]
    if layout.separator == SPACES or layout.commented or len(layout.names) == 1:
        signs.append(b"\n#")
    first = b"\n" + content[layout.start : layout.start + 1]
    # Polars panics on text that is cut just after an opening quote.
    last_line = content[max(content.rfind(b"\n", 0, len(content) - 1), layout.start) :]
    return (
        first in signs
        or last_line.count(b'"') % 2 == 1
        or last_line.rstrip().endswith(f'{layout.separator}"'.encode())
        or any(content.find(sign, layout.start) >= 0 for sign in signs)
    )


def _read_with_polars(
    content: Content, layout: Layout, types: Mapping[int, Any], quoted: bool, stored_at: str | None
) -> pl.DataFrame | None:
    text = pl.String()
    schema = {f"column_{i + 1}": types.get(i, text) for i in range(len(layout.names))}
    # Polars takes text that starts with x^ and the like for zlib, but not after a blank line.
    stored_at = None if content[:2] in _ZLIB_STARTS else stored_at
    try:
        rows = pl.scan_csv(
            stored_at or b"".join([b"\n", memoryview(content)[layout.start :]]),
            has_header=False,
            skip_lines=layout.first_line - 1 if stored_at else 1,
            separator=layout.separator,
            quote_char='"' if quoted else None,
            schema=schema,
            glob=False,
        )
        return rows.select(f"column_{i + 1}" for i in types).collect()
    except pl.exceptions.PolarsError:
        return None


def _has_blank_row(frame: pl.DataFrame) -> bool:
    for cells in frame:
        is_filled = isinstance(cells.dtype, pl.Enum) and all(map(str.strip, cells.dtype.categories))
        if (is_filled or cells.dtype == pl.Float64) and not cells.has_nulls():
            return False
    blank = pl.all().cast(pl.String).fill_null("").str.contains(r"^\s*$")
    return bool(frame.select(pl.all_horizontal(blank).any()).item())


def _read_row_by_row(
    content: Content, layout: Layout, positions: Sequence[int], with_empty: bool
) -> tuple[dict[int, pl.Series], Sequence[int]]:
    text = decoded(content[layout.start :], layout.path, "utf-8", layout.first_line)
    cells: dict[int, list[str]] = {position: [] for position in positions}
    lines = []
    for line, fields in _even_rows(_split_rows(text, layout, with_empty), layout):
        lines.append(line)
        for position, column in cells.items():
            column.append(fields[position])
    return {i: pl.Series(column, dtype=pl.String) for i, column in cells.items()}, lines


def _split_rows(
    text: str, layout: Layout, with_empty: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, and its first line. `with_empty` keeps bare separators."""
    separator = layout.separator
    text = re.sub(f'"(?<!"") +(?=[{re.escape(separator)}\r\n]|$)', '"', text)
    lines = io.StringIO(text, newline=None).readlines()
    as_text = layout.quotes_are_text
    as_text = quotes_are_text(lambda: lines, layout) if as_text is None else as_text
    done, filled = 0, [i for i, line in enumerate(lines) if layout.blanks_are_rows and line.strip()]
    # A blank line after every row is only a doubled line end.
    is_doubled = all(later - earlier == 2 for earlier, later in pairwise(filled)) and filled[2:]
    last_gap = 0 if is_doubled else max(filled, default=0)

    def table_lines() -> Iterator[str]:
        for index, line in enumerate(map(single_spaced, lines) if separator == SPACES else lines):
            # Within quotes, a line that starts with # is part of a field.
            yield "\n" if line[0] == "#" and index == done and layout.is_comment(line) else line

    reader = csv.reader(
        table_lines(),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if as_text else csv.QUOTE_MINIMAL,
    )
    try:
        for fields in reader:
            if separator == SPACES and "..." in fields:
                raise InputError(
                    f"{file_name(layout.path)}, line {layout.first_line + done}: '...' stands for "
                    "what the printed table leaves out. Save the whole table."
                )
            # A table of one column writes its missing value as "".
            if (
                "".join(fields).strip()
                or (with_empty and len(fields) > 1)
                or (len(layout.names) == 1 and fields and '"' in lines[done])
            ):
                yield layout.first_line + done, fields
            elif done < last_gap and not lines[done].strip():
                yield layout.first_line + done, [""]
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f"{file_name(layout.path)}, line {layout.first_line + done}: a quote opens a field "
            'and does not close at its end. Close it, and write a quote inside a field as "". '
            "If the file is cut short, save it again."
        ) from None


def quotes_are_text(lines: Callable[[], Iterable[str]], layout: Layout) -> bool:
    """Tab-separated text is often written unquoted, and its sentences may start with a quote."""
    if layout.separator != "\t":
        return False
    has_quoted, ends_open = False, False
    for line in filter(str.strip, lines()):
        if ends_open:
            break
        *inner, last = map(str.strip, line.split("\t")) if '"' in line else [""]
        # A file that is cut short ends in an open cell, which says nothing of how it was written.
        ends_open = _OPEN_CELL.fullmatch(last) is not None
        opened = [cell for cell in (inner if ends_open else [*inner, last]) if cell[:1] == '"']
        if not all(map(_QUOTED_CELL.fullmatch, opened)):
            break
        has_quoted |= bool(opened)
    else:
        if not ends_open or has_quoted or not line.endswith(("\n", "\r")):
            return False
    return all(line.count("\t") == len(layout.names) - 1 for line in lines() if line.strip())


def _even_rows(
    rows: Iterator[tuple[int, list[str]]], layout: Layout
) -> Iterator[tuple[int, list[str]]]:
    """Pass rows through, refusing one whose cells might lie under the wrong names."""
    most = len(layout.names)
    least = max(i + 1 for i, name in enumerate(layout.names) if name or not i)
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
        f"{file_name(layout.path)}, line {line}, {column}: {layout.model_row} has {width} fields "
        f"and this row has {len(fields)}. {mend}"
    )


def sample_rows(content: Content, layout: Layout) -> list[list[str]]:
    """Rows from all over the text, the last one among them, roughly split."""
    size = len(content) - layout.start
    if size <= _SAMPLE_WINDOWS * _WINDOW_BYTES:
        lines = content[layout.start :].splitlines()
    else:
        starts = range(layout.start, len(content) - _WINDOW_BYTES, size // _SAMPLE_WINDOWS)
        lines = [
            line for at in starts for line in content[at : at + _WINDOW_BYTES].splitlines()[1:-1]
        ]
        lines += _tail(content, layout).splitlines()[1:][-200:]
    texts = b"\n".join(lines).decode(errors="replace").split("\n")
    separator = None if layout.separator == SPACES else layout.separator
    texts = [text for text in texts if text[:1] != "#" or not layout.is_comment(text)]
    rows = [text.replace('"', "").split(separator) for text in texts]
    return [row for row in rows if "".join(row).strip()] or [[]]


def _tail(content: Content, layout: Layout) -> bytes:
    """The end of the text. However wide the rows are, the last two are whole."""
    back = max(len(content) - content.rfind(b"\n", 0, len(content) - 2), _WINDOW_BYTES * 4)
    return content[max(len(content) - min(4 * back, 1 << 24), layout.start) :]
