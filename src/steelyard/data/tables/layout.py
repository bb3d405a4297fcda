"""Where the table is in delimited text: its separator, its header and its first row."""

import csv
import itertools
import mmap
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from steelyard.data.tables.columns import Places, count_matches
from steelyard.data.tables.request import Wanted
from steelyard.data.text import decoded, file_name
from steelyard.support.errors import InputError

Content: TypeAlias = bytes | mmap.mmap

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 200
CLOSING_ROWS = 10

_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_TOTALS = re.compile(r"((grand |sub-?)?totals?|sum|average|mean)\b[\s:]*(\(.*\))?", re.IGNORECASE)
_OTHER_STATISTICS = re.compile(
    r"count|n|sd|std\.? ?(dev)?|stdev|var(iance)?|median|min(imum)?|max(imum)?|[257][05]%",
    re.IGNORECASE,
)

# The default would refuse a long transcript.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Layout:
    """`start` is the offset of the byte after the header, which is on `first_line`."""

    path: str
    separator: str
    names: tuple[str, ...]
    start: int
    first_line: int


def find_layout(content: Content, path: str, wanted: Sequence[Wanted]) -> Layout:
    """Work out the layout from the first lines of UTF-8 text."""
    raw = [found[0] for found in itertools.islice(_LINE.finditer(content), HEADER_SEARCH_LINES)]
    if "\0" in decoded(b"".join(raw), path, "utf-8"):
        raise InputError(
            f"{file_name(path)}: this is not utf-8 text. Name the file's encoding, as in "
            "--encoding utf-16-le, or save the table as CSV or Parquet."
        )
    lines = [decoded(line, path, "utf-8") for line in raw]
    if not "".join(lines).strip():
        raise InputError(f"{file_name(path)}: the file is empty. Give one with a header and rows.")
    declared = _SEPARATOR_LINE.fullmatch(lines[0])
    candidates = []
    for separator in declared[1] if declared else SEPARATORS:
        # Each line is parsed afresh, so that a stray quote in a title cannot hide the header.
        rows = [_row_at(lines, i, separator) for i in range(bool(declared), len(lines))]
        rows = rows or [([], 1)]
        header, fit = find_header([fields for fields, _ in rows], wanted)
        candidates.append((fit, separator, *rows[header]))
    _, separator, names, end = max(candidates, key=lambda candidate: candidate[0])
    return Layout(path, separator, tuple(names), sum(map(len, raw[:end])), end + 1)


def _row_at(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """The fields of the row that starts at a line, and the line after it."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    return [field.strip() for field in next(reader)], start + reader.line_num


def find_header(
    rows: Sequence[Sequence[str]], wanted: Sequence[Wanted]
) -> tuple[int, tuple[int, int, int]]:
    """The first row that holds most of the wanted names, and how well it fits as a header."""
    widths = Counter(len(row) for row in rows if any(row))

    def fit(row: Sequence[str]) -> tuple[int, int, int]:
        rows_as_wide = widths[len(row)] if len(row) > 1 else 0
        return count_matches(row, wanted), rows_as_wide, min(sum(map(bool, row)), 2)

    fits = [fit(row) for row in rows]
    best = max(fits)
    # Among rows that hold the names, a later one is data even if it is of a commoner width.
    if best[0] > 1:
        best = next(found for found in fits if found[0] == best[0])
    return fits.index(best), best


def refuse_totals(
    rows: Sequence[Sequence[str]], names: Sequence[str], places: Places, count: int
) -> None:
    """Given some of a table's `count` rows and its last ones, refuse totals at its end."""
    for back in range(1, min(len(rows), CLOSING_ROWS + 1)):
        row, others = rows[-back], rows[:-back]
        position, word = next(
            ((i, cell.strip()) for i, cell in enumerate(row) if cell.strip()), (0, "")
        )
        if _OTHER_STATISTICS.fullmatch(word):
            continue
        if position >= len(names) or not _TOTALS.fullmatch(word):
            return
        seen = {cell.strip() for other in others for cell in other}
        if word in seen or word in map(str.strip, row[position + 1 :]):
            return
        raise InputError(
            f"{places.of(count - back)}, column {names[position]!r}: {word!r} marks a totals row. "
            "Delete that row, or move it up if it is a prediction."
        )
