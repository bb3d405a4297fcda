"""How a table lies in delimited text, and which of its lines are not rows."""

import csv
import mmap
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from steelyard.data.tables.columns import Places
from steelyard.support.errors import InputError

Content: TypeAlias = bytes | mmap.mmap

# As a separator, any run of spaces and tabs.
SPACES = " "
CLOSING_ROWS = 10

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
    # Whether a blank line between rows is a missing value, as Polars writes one in a lone column.
    blanks_are_rows: bool = False

    def is_comment(self, line: str) -> bool:
        """A row may start with #, as a hashtag does, so a comment must show more than that."""
        if not line.startswith("#"):
            return False
        is_spaced = line.startswith(("# ", "##"))
        if is_spaced and (self.commented or self.separator == SPACES):
            return True
        width = len(row_at([line], 0, self.separator)[0])
        return width != len(self.names) and (is_spaced or width == 1)


def single_spaced(line: str) -> str:
    """A line of a table that is aligned by spaces, as the `csv` module can split it."""
    return line.replace("\t", " ").strip(" \r\n") + "\n"


def row_at(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """The fields of the row that starts at a line, and the line after it."""
    rest = map(single_spaced, lines[start:]) if separator == SPACES else lines[start:]
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
    return list(map(str.strip, next(reader))), start + reader.line_num


def mentions_totals(text: bytes) -> bool:
    """Whether `refuse_totals` could find anything in this text. This is much quicker."""
    lowered = text.lower()
    return any(word in lowered for word in (b"total", b"sum", b"average", b"mean"))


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
