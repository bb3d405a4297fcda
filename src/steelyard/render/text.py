"""A report for the terminal."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from steelyard.content.content import Content
from steelyard.render.leaderboard import abridged
from steelyard.render.tables import Table, is_numbers, method_paragraph, ranking, tables
from steelyard.support.display import literal, pad, width

_MOST_ROWS = 15
# With the findings and the method, a report on many models then takes about 100 lines.
_LINES_OF_TABLES = 70
_GAP = "  "
# Words are not wrapped into a column narrower than this.
_NARROWEST = 11
# A word, and with it any that complete a p-value or an interval.
_PHRASE = re.compile(r"(?:\(?p [<=] |\(?-?\d[^ ]* to (?=-?\d))?[^ ]*")


def report_text(content: Content, color: bool, columns: int) -> str:
    def styled(lines: list[str], code: int) -> list[str]:
        return [f"\x1b[{code}m{line}\x1b[0m" for line in lines] if color else lines

    def laid_out(table: Table) -> Iterator[str]:
        yield from ["", *styled(wrapped(table.title, columns), 1)]
        yield from (f"  {line}".rstrip() for line in table_lines(table, columns - 2))
        notes = (line for note in table.notes for line in wrapped(note, columns - 2))
        yield from styled([f"  {line}" for line in notes], 2)

    shown = abridged(content, _MOST_ROWS, _LINES_OF_TABLES)
    lines = styled(wrapped(literal(content.title), columns), 1)
    lines += [line for table in ranking(content, shown) for line in laid_out(table)]
    if shown.findings:
        lines += ["", *styled(["Findings"], 1)]
    for finding in shown.findings:
        first, *rest = wrapped(literal(finding.message), columns - 4)
        lines += [f"  - {first}", *(f"    {line}" for line in rest)]
    lines += [line for table in tables(shown, _MOST_ROWS) for line in laid_out(table)]
    return "\n".join([*lines, "", *styled(wrapped(method_paragraph(content), columns), 2)])


def wrapped(text: str, columns: int) -> list[str]:
    """Lines of at most so many terminal columns, which `textwrap` does not count."""
    if width(text) <= columns:
        return [text]
    lines = [""]
    for word in _unbroken(text, columns):
        joined = f"{lines[-1]} {word}" if lines[-1] else word
        if width(joined) <= columns:
            lines[-1] = joined
            continue
        lines += [""] if lines[-1] else []
        for character in word:
            lines += [""] if width(lines[-1] + character) > columns else []
            lines[-1] += character
    return lines


def _unbroken(text: str, columns: int) -> Iterator[str]:
    for phrase in filter(None, _PHRASE.findall(text)):
        yield from [phrase] if width(phrase) <= columns else phrase.split(" ")


def table_lines(table: Table, columns: int) -> Iterator[str]:
    """Wrap the widest words until the table fits, and go on below with any columns left over."""
    rows = [table.header, *table.rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for _ in range(table.optional):
        if sum(widths) + len(_GAP) * (len(widths) - 1) > columns:
            widths.pop()
    # An interval reads badly when broken, so names give way first, but not in mid-word.
    keep = [
        max((width(c) for c in column if is_numbers(c)), default=0)
        for column in zip(*rows, strict=True)
    ]
    words = (word for row in rows for word in row[0].split())
    keep[0] = max(keep[0], min(max(map(width, words), default=0), columns // 5))
    while sum(widths) + len(_GAP) * (len(widths) - 1) > columns:
        floors = (max(_NARROWEST, keep[i]) for i in range(len(widths)))
        spare = [i for i, floor in enumerate(floors) if widths[i] > floor]
        if not spare:
            break
        widths[max(spare, key=widths.__getitem__)] -= 1
    for part, shown in enumerate(_column_runs(widths, columns)):
        yield from [""] * bool(part)
        for row in rows:
            for line in zip_longest(*(wrapped(row[i], widths[i]) for i in shown), fillvalue=""):
                cells = zip(shown, line, strict=True)
                yield _GAP.join(pad(cell, widths[i], right=not table.wordy[i]) for i, cell in cells)


def _column_runs(widths: Sequence[int], columns: int) -> list[list[int]]:
    runs = [[0]]
    for column in range(1, len(widths)):
        if (
            len(runs[-1]) > 1
            and sum(widths[i] + len(_GAP) for i in runs[-1]) + widths[column] > columns
        ):
            runs.append([0])
        runs[-1].append(column)
    return runs
