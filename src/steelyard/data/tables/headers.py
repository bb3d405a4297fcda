"""Finding a table's separator, its header and its first row."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from steelyard.data.tables.columns import count_matches, folded_name
from steelyard.data.tables.layout import SPACES, Content, Layout, row_at
from steelyard.data.tables.request import DecimalMark, Field, Kind, ReadOptions
from steelyard.data.text import decoded, file_name
from steelyard.support.errors import InputError

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 200
_LINE = re.compile(rb"[^\r\n]++(?:\r\n|\r|\n)?|\r\n|\r|\n")
_LONG_LINE = 1 << 14
_MARK = b"\xef\xbb\xbf"
# The line under the header of a printed table.
_RULE = re.compile(r"(?=.*[-=]{3})[-=\s|:+]*")
_SPLIT_NUMBER = re.compile(r"[+-]?\d+,\d+(\.\d+)?(e[+-]?\d+)? ?%?", re.IGNORECASE)
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+(e[+-]?\d+)?", re.IGNORECASE)
_CELL = re.compile(r'"[^"]*"|\S+')
_SEPARATOR_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\s]*', re.IGNORECASE)


def find_layout(
    content: Content, path: str, wanted: Sequence[Field], options: ReadOptions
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
    if options.no_header and options.decimal is DecimalMark.COMMA and '"' not in "".join(lines):
        separators = separators.replace(",", "") or separators
    find = _without_header if options.no_header else _with_header
    layout = find(lines, path, wanted, separators)
    start = sum(map(len, raw[: layout.first_line - 1]))
    start = start or len(_MARK) * raw[0].startswith(_MARK)
    return replace(layout, start=start, blanks_are_rows=options.by_row and len(layout.names) == 1)


def _first_lines(content: Content) -> list[bytes]:
    lines: list[bytes] = []
    for match in itertools.islice(_LINE.finditer(content), HEADER_SEARCH_LINES):
        lines.append(match[0])
        # Lines this long are a wide table's own, and two of them show its form.
        if sum(len(line) > _LONG_LINE for line in lines[-2:]) == 2:
            break
    return lines


@dataclass(frozen=True)
class _SplitLines:
    """The first lines, split at one separator, and the row that best fits as a header."""

    separator: str
    # Each line's fields, and the line after its row.
    parsed: list[tuple[list[str], int]]
    rows: list[list[str]]
    header: int
    fit: tuple[int, int, int]

    @classmethod
    def of(cls, lines: Sequence[str], separator: str, wanted: Sequence[Field]) -> "_SplitLines":
        # Each line is parsed on its own, so that a stray quote in a title cannot hide the header.
        parsed = [row_at(lines, i, separator) for i in range(len(lines))]
        rows = [_without_hash(fields, separator, wanted) for fields, _ in parsed]
        header, fit = find_header(rows, wanted)
        if lines[header].startswith("#") and fit[0]:
            plain = [[] if line[:1] == "#" else row for line, row in zip(lines, rows, strict=True)]
            if (uncommented := find_header(plain, wanted))[1][0] == fit[0]:
                header, fit = uncommented
        return cls(separator, parsed, rows, header, fit)


def _best_split(lines: Sequence[str], wanted: Sequence[Field], separators: str) -> _SplitLines:
    first, others = separators[0], separators[1:]
    occurring = [mark for mark in others if mark != SPACES and any(mark in line for line in lines)]
    splits = (_SplitLines.of(lines, separator, wanted) for separator in (first, *occurring))
    best = max(splits, key=lambda split: split.fit)
    if SPACES not in others or best.fit[0] == len({folded_name(want.name) for want in wanted}):
        return best
    # Any title has spaces, so they must find more names, or the only columns that there are.
    spaced = _SplitLines.of(lines, SPACES, wanted)
    width, below = len(spaced.rows[spaced.header]), spaced.rows[spaced.header + 1 :]
    has_rows = lines[spaced.header][:2] == "# " or any(0 <= len(row) - width <= 1 for row in below)
    is_better = spaced.fit[0] > best.fit[0] or not any(best.fit[:2])
    return spaced if has_rows and is_better and spaced.fit > best.fit else best


def _with_header(
    lines: Sequence[str], path: str, wanted: Sequence[Field], separators: str
) -> Layout:
    split = _best_split(lines, wanted, separators)
    header, names = split.header, split.rows[split.header]
    written, end = split.parsed[header]
    place = f"{file_name(path)}, line {header + 1}"
    _refuse_row_as_header(split.rows[:header], names, wanted, place)
    end += end < len(lines) and _RULE.fullmatch(lines[end]) is not None
    layout = Layout(path, split.separator, tuple(names), 0, end + 1, header + 1)
    if lines[header].startswith("# ") and names != written:
        layout = _with_separator_of_rows(replace(layout, commented=True), lines[end:])
        if layout.separator != split.separator:
            return layout
    below = list(_rows_below(layout, lines, split))
    row_name = ""
    if split.separator == SPACES and below and len(below[0][1]) == 1 < len(names):
        # pandas prints the name of the index on a line of its own.
        row_name = below.pop(0)[1][0]
    if below and _has_row_names(layout, wanted, *zip(*below, strict=True)):
        first_line = layout.first_line + bool(row_name)
        layout = replace(
            layout, names=(row_name, *names), first_line=first_line, model_row="the first row"
        )
    if split.separator == SPACES and names == written:
        _refuse_misaligned(layout, lines[header], [line for line, _ in below], wanted)
    return layout


def _refuse_misaligned(
    layout: Layout, header: str, rows: Sequence[str], wanted: Sequence[Field]
) -> None:
    """In a printed table, a space within a name or a value moves cells under other names."""
    if "  " not in header or any(len(row.rstrip()) != len(header.rstrip()) for row in rows):
        return
    names, *cells = ([cell.span() for cell in _CELL.finditer(line)] for line in (header, *rows))
    for row in (spans for spans in cells if len(spans) == len(layout.names)):
        for name, above, below in zip(layout.names[::-1], names[::-1], row[::-1], strict=False):
            if count_matches([name], wanted) and above[0] != below[0] and above[1] != below[1]:
                raise InputError(
                    f"{file_name(layout.path)}, line {layout.header_line}: the values of {name!r} "
                    "do not lie under that name, so a name or a value has a space in it. Put "
                    "quotes around it, or save the table as CSV."
                )


def _with_separator_of_rows(layout: Layout, lines: Sequence[str]) -> Layout:
    """numpy.savetxt writes a header as it was typed, which may not be as the rows are separated."""
    rows = [line for line in lines if line.strip() and not layout.is_comment(line)][:1]
    for separator in layout.separator + SEPARATORS + SPACES if rows else "":
        if len(row_at(rows, 0, separator)[0]) >= len(layout.names):
            return replace(layout, separator=separator)
    return layout


def _rows_below(
    layout: Layout, lines: Sequence[str], split: _SplitLines
) -> Iterator[tuple[str, list[str]]]:
    """The first line and the fields of each row, but not of one that may go on past the lines."""
    start = layout.first_line - 1
    while start < len(lines):
        fields, end = split.parsed[start]
        if layout.is_comment(lines[start]):
            end = start + 1
        elif any(fields) and (end == start + 1 or end < len(lines)):
            yield lines[start], fields
        start = end


def _without_hash(fields: list[str], separator: str, wanted: Sequence[Field]) -> list[str]:
    """The names in a header that is written as a comment, as numpy.savetxt does."""
    if not fields or not fields[0].startswith("#") or count_matches(fields[:1], wanted):
        return fields
    first = fields[0].lstrip("# ")
    return [first, *fields[1:]] if first or separator != SPACES else fields[1:]


def _refuse_row_as_header(
    above: Sequence[Sequence[str]], names: Sequence[str], wanted: Sequence[Field], place: str
) -> None:
    """Columns named by number may be found in a row of data, and the rows above would be lost."""
    by_number = all(want.name.isdigit() for want in wanted)
    if by_number and any(len(row) == len(names) and any(map(str.isdigit, row)) for row in above):
        raise InputError(
            f"{place}: this looks like a row of data, not a header. If the file has no header, "
            "pass --no-header."
        )


def _has_row_names(
    layout: Layout, wanted: Sequence[Field], lines: Sequence[str], rows: Sequence[Sequence[str]]
) -> bool:
    """Whether each row starts with a name of its own, above which the header has no field."""
    if any(len(row) != len(layout.names) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows):
        return False
    # Those are measurements, and it is the last column that lacks a name.
    fractions = sum(bool(_FRACTION.fullmatch(row[0])) for row in rows)
    if 2 * fractions > len(rows) and not lines[0].startswith('"'):
        return False
    if layout.separator != "," or all(line.startswith('"') for line in lines):
        return True
    counts_rows = _counts_rows([row[0] for row in rows])
    # Neither labels nor many measurements count the rows.
    kinds = {want.kind for want in wanted if count_matches(layout.names[:1], [want])}
    if counts_rows and (Kind.LABEL in kinds or (Kind.NUMBER in kinds and len(rows) > 20)):
        return True
    # A number with a comma in it, in every row, would make one more field too.
    return not any(
        all(_SPLIT_NUMBER.fullmatch(f"{row[i]},{row[i + 1]}") for row in rows)
        for i in range(len(layout.names))
        if i or not counts_rows
    )


def _counts_rows(names: Sequence[str]) -> bool:
    counts = (list(map(str, range(first, first + len(names)))) for first in (0, 1))
    return len(names) > 2 and list(names) in counts


def _without_header(
    lines: Sequence[str], path: str, wanted: Sequence[Field], separators: str
) -> Layout:
    filled = [i for i, line in enumerate(lines) if line.strip() and not line.startswith("# ")]
    first = filled[0] if filled else len(lines)
    # One column of labels or sentences may have spaces in it.
    is_text = all(want.name == "1" for want in wanted) and any(
        want.kind is not Kind.NUMBER for want in wanted
    )

    def fit(separator: str) -> tuple[int, bool, int]:
        widths = [len(row_at(lines, i, separator)[0]) for i in filled] or [1]
        splits = widths[0] > 1 and not (separator == SPACES and is_text)
        # Commas and spaces also occur within values, so they lose a tie.
        return widths.count(widths[0]) * splits, separator not in ", " and splits, separator == ","

    separator = max(separators, key=fit)
    width = len(row_at(lines, first, separator)[0]) if filled else 1
    return Layout(
        path, separator, numbered_names(width), 0, first + 1, first + 1, "the first row", True
    )


def numbered_names(width: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, width + 1))


def find_header(
    rows: Sequence[Sequence[str]], wanted: Sequence[Field]
) -> tuple[int, tuple[int, int, int]]:
    """The first row that holds most of the wanted names, and how well it fits as a header."""
    widths = Counter(len(row) for row in rows if any(row))

    def fit(row: Sequence[str]) -> tuple[int, int, int]:
        rows_as_wide = widths[len(row)] if len(row) > 1 else 0
        return count_matches(row, wanted), rows_as_wide, min(len(row) - row.count(""), 2)

    fits, every = [], max(len({folded_name(want.name) for want in wanted}), 2)
    for row in rows:
        fits.append(fit(row))
        if fits[-1][0] >= every:
            break
    best = max(fits)
    # Among rows that hold the names, a later one is data even if it is of a commoner width.
    if best[0] > 1:
        best = next(candidate for candidate in fits if candidate[0] == best[0])
    return fits.index(best), best
