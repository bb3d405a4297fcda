"""Where the table is in delimited text: its separator, its header and its first row."""

import csv
import itertools
import mmap
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from steelyard.data.tables.columns import Places, count_matches, folded_name
from steelyard.data.tables.request import Kind, Wanted
from steelyard.data.text import decoded, file_name
from steelyard.support.errors import InputError

Content: TypeAlias = bytes | mmap.mmap

SEPARATORS = ",;\t|"
# As a separator, any run of spaces and tabs.
SPACES = " "
HEADER_SEARCH_LINES = 200
CLOSING_ROWS = 10

_LINE = re.compile(rb"[^\r\n]++(?:\r\n|\r|\n)?|\r\n|\r|\n")
_LONG_LINE = 1 << 14
_MARK = b"\xef\xbb\xbf"
# The line under the header of a printed table.
_RULE = re.compile(r"(?=.*[-=]{3})[-=\s|:+]*")
_SPLIT_NUMBER = re.compile(r"[+-]?\d+,\d+(\.\d+)?(e[+-]?\d+)? ?%?", re.IGNORECASE)
_SEPARATOR_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\s]*', re.IGNORECASE)
_TOTALS = re.compile(r"((grand |sub-?)?totals?|sum|average|mean)\b[\s:]*(\(.*\))?", re.IGNORECASE)
_OTHER_STATISTICS = re.compile(
    r"count|n|sd|std\.? ?(dev)?|stdev|var(iance)?|median|min(imum)?|max(imum)?|[257][05]%",
    re.IGNORECASE,
)

# The default would refuse a long transcript.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Layout:
    """`start` is the offset of the first byte of the rows, which is on `first_line`."""

    path: str
    separator: str
    names: tuple[str, ...]
    start: int
    first_line: int
    header_line: int = 1
    # What shows how many fields a row has.
    model_row: str = "the header"
    # Whether a line that starts with "# " is a comment even if it is as wide as a row.
    commented: bool = False
    # None leaves it to the rows that are read.
    quotes_are_text: bool | None = None

    def is_comment(self, line: str) -> bool:
        """A row may start with #, as a hashtag does, so a comment must show more than that."""
        if not line.startswith("#"):
            return False
        is_spaced = line.startswith(("# ", "##"))
        if is_spaced and (self.commented or self.separator == SPACES):
            return True
        width = len(_row_at([line], 0, self.separator)[0])
        return width != len(self.names) and (is_spaced or width == 1)


def find_layout(
    content: Content, path: str, wanted: Sequence[Wanted], no_header: bool = False
) -> Layout:
    """Work out the layout from the first lines of UTF-8 text."""
    raw = _first_lines(content)
    if "\0" in decoded(b"".join(raw), path, "utf-8"):
        raise InputError(
            f"{file_name(path)}: this is not utf-8 text. Name the file's encoding, as in "
            "--encoding utf-16-le, or save the table as CSV or Parquet."
        )
    lines = [decoded(line, path, "utf-8") for line in raw]
    separators = SEPARATORS + SPACES
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        separators, lines[0] = declared[1], ""
    if not "".join(lines).strip():
        raise InputError(f"{file_name(path)}: the file is empty. Give one with a header and rows.")
    layout = (_without_header if no_header else _with_header)(lines, path, wanted, separators)
    start = sum(map(len, raw[: layout.first_line - 1]))
    return replace(layout, start=start or len(_MARK) * raw[0].startswith(_MARK))


def _first_lines(content: Content) -> list[bytes]:
    lines: list[bytes] = []
    for found in itertools.islice(_LINE.finditer(content), HEADER_SEARCH_LINES):
        lines.append(found[0])
        # Lines this long are a wide table's own, and two of them show its form.
        if sum(len(line) > _LONG_LINE for line in lines[-2:]) == 2:
            break
    return lines


def _with_header(
    lines: Sequence[str], path: str, wanted: Sequence[Wanted], separators: str
) -> Layout:
    best = None
    for separator in separators:
        is_spaces = separator == SPACES and best is not None
        has_all = best and best[0][0] == len({folded_name(want.name) for want in wanted})
        # No separator can then find more names, and most do not even occur.
        if has_all and (is_spaces or not any(separator in line for line in lines)):
            continue
        # Each line is parsed afresh, so that a stray quote in a title cannot hide the header.
        parsed = [_row_at(lines, i, separator) for i in range(len(lines))]
        rows = [_without_hash(fields, separator, wanted) for fields, _ in parsed]
        header, fit = find_header(rows, wanted)
        if lines[header].startswith("#") and fit[0]:
            plain = [[] if line[:1] == "#" else row for line, row in zip(lines, rows, strict=True)]
            if (uncommented := find_header(plain, wanted))[1][0] == fit[0]:
                header, fit = uncommented
        # Any title has spaces, so they must find more names, or the only columns there are.
        if best and is_spaces:
            has_rows = any(0 <= len(row) - len(rows[header]) <= 1 for row in rows[header + 1 :])
            if not has_rows or (fit[0] <= best[0][0] and any(best[0][:2])):
                continue
        if best is None or fit > best[0]:
            best = fit, separator, header, rows, parsed
    assert best is not None
    _, separator, header, rows, parsed = best
    names, end = rows[header], parsed[header][1]
    _refuse_row_as_header(rows[:header], names, wanted, f"{file_name(path)}, line {header + 1}")
    end += end < len(lines) and _RULE.fullmatch(lines[end]) is not None
    commented = lines[header].startswith("# ") and names != parsed[header][0]
    layout = Layout(path, separator, tuple(names), 0, end + 1, header + 1, commented=commented)
    below = []
    while end < len(lines):
        fields, after = parsed[end]
        if layout.is_comment(lines[end]):
            after = end + 1
        elif any(fields) and (after == end + 1 or after < len(lines)):
            below.append((lines[end], fields))
        end = after
    if below and _has_row_names(layout, *zip(*below, strict=True)):
        return replace(layout, names=("", *names), model_row="the first row")
    return layout


def _without_hash(fields: list[str], separator: str, wanted: Sequence[Wanted]) -> list[str]:
    """The names in a header that is written as a comment, as numpy.savetxt does."""
    if not fields or not fields[0].startswith("#") or count_matches(fields[:1], wanted):
        return fields
    first = fields[0].lstrip("# ")
    return [first, *fields[1:]] if first or separator != SPACES else fields[1:]


def _refuse_row_as_header(
    above: Sequence[Sequence[str]], names: Sequence[str], wanted: Sequence[Wanted], place: str
) -> None:
    """Columns named by number may be found in a row of data, and the rows above would be lost."""
    by_number = all(want.name.isdigit() for want in wanted)
    if by_number and any(len(row) == len(names) and any(map(str.isdigit, row)) for row in above):
        raise InputError(
            f"{place}: this looks like a row of data, not a header. If the file has no header, "
            "pass --no-header."
        )


def _has_row_names(layout: Layout, lines: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether each row starts with a name of its own, above which the header has no field."""
    if any(len(row) != len(layout.names) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows):
        return False
    if layout.separator != "," or all(line.startswith('"') for line in lines):
        return True
    # A number with a comma in it, in every row, would make one more field too.
    return not any(
        all(_SPLIT_NUMBER.fullmatch(f"{row[i]},{row[i + 1]}") for row in rows)
        for i in range(len(layout.names))
        if i or not _counts_rows([row[0] for row in rows])
    )


def _counts_rows(names: Sequence[str]) -> bool:
    counts = (list(map(str, range(first, first + len(names)))) for first in (0, 1))
    return len(names) > 2 and list(names) in counts


def _without_header(
    lines: Sequence[str], path: str, wanted: Sequence[Wanted], separators: str
) -> Layout:
    filled = [i for i, line in enumerate(lines) if line.strip() and not line.startswith("# ")]
    first = filled[0] if filled else len(lines)
    # One column of labels or sentences may have spaces in it.
    is_text = all(want.name == "1" for want in wanted) and any(
        want.kind is not Kind.NUMBER for want in wanted
    )

    def fit(separator: str) -> tuple[int, bool, int]:
        widths = [len(_row_at(lines, i, separator)[0]) for i in filled] or [1]
        splits = widths[0] > 1 and not (separator == SPACES and is_text)
        # Commas and spaces also occur within values, so they lose a tie.
        return widths.count(widths[0]) * splits, separator not in ", " and splits, separator == ","

    separator = max(separators, key=fit)
    width = len(_row_at(lines, first, separator)[0]) if filled else 1
    return Layout(
        path, separator, numbered_names(width), 0, first + 1, first + 1, "the first row", True
    )


def numbered_names(width: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, width + 1))


def single_spaced(line: str) -> str:
    """A line of a table that is aligned by spaces, as the `csv` module can split it."""
    return line.replace("\t", " ").strip(" \r\n") + "\n"


def _row_at(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """The fields of the row that starts at a line, and the line after it."""
    rest = map(single_spaced, lines[start:]) if separator == SPACES else lines[start:]
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
    return list(map(str.strip, next(reader))), start + reader.line_num


def find_header(
    rows: Sequence[Sequence[str]], wanted: Sequence[Wanted]
) -> tuple[int, tuple[int, int, int]]:
    """The first row that holds most of the wanted names, and how well it fits as a header."""
    widths = Counter(len(row) for row in rows if any(row))

    def fit(row: Sequence[str]) -> tuple[int, int, int]:
        rows_as_wide = widths[len(row)] if len(row) > 1 else 0
        return count_matches(row, wanted), rows_as_wide, min(len(row) - row.count(""), 2)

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
            f"{places.of(count - back)}, column {names[position]!r}: {word!r} marks a "
            "totals row. Delete that row, or move it up if it is a prediction."
        )
