"""A large file as pieces that can be read apart, in any order and in any process."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

from steelyard.data.tables.columns import Table
from steelyard.data.tables.delimited import read_rows
from steelyard.data.tables.layout import Content, Layout
from steelyard.data.tables.request import Wanted
from steelyard.support.errors import InputError
from steelyard.support.progress import tracked

# From the position of each wanted column to its raw cells.
Piece = Callable[[Mapping[Wanted, int]], Table]

_SAMPLE_BYTES = 1 << 16
# The text of a piece is held a few times over while it is read.
_TEXT_SHARE = 4
# A quote that stays open for longer than this is taken for a stray one.
_LONGEST_FIELD_LINES = 10_000


@dataclass(frozen=True)
class Splitting:
    """About how many rows a file has, and its pieces of at most so many rows and bytes."""

    rows: Callable[[], int]
    pieces: Callable[[int, int], list[Piece]]


def text_splitting(content: Content, layout: Layout, path: str, parse_numbers: bool) -> Splitting:
    size = len(content) - layout.start
    sample = content[layout.start : layout.start + _SAMPLE_BYTES]
    line_bytes = max(len(sample) / max(len(sample.splitlines()), 1), 1)

    def pieces(rows: int, memory: int) -> list[Piece]:
        step = max(min(int(rows * line_bytes), memory // _TEXT_SHARE), 1)
        found: list[Piece] = []
        start, line = layout.start, layout.first_line
        with open(path, "rb") as file:
            file.seek(start)
            for block in tracked(_blocks(file, step), "Scanning", size // step + 1):
                span, last = (start, len(block)), start + len(block) == len(content)
                own = replace(layout, start=0, first_line=line)
                found.append(partial(_read_text, path, span, own, parse_numbers, last))
                start, line = start + len(block), line + block.count(b"\n")
        return found

    return Splitting(lambda: round(size / line_bytes), pieces)


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Blocks that end with a line, and not inside quotes."""
    while block := file.read(size) + file.readline():
        quotes, lines = block.count(b'"'), [block]
        while quotes % 2 and len(lines) < _LONGEST_FIELD_LINES and (line := file.readline()):
            quotes += line.count(b'"')
            lines.append(line)
        yield b"".join(lines)


def _read_text(
    path: str,
    span: tuple[int, int],
    layout: Layout,
    parse_numbers: bool,
    is_last: bool,
    positions: Mapping[Wanted, int],
) -> Table:
    try:
        with open(path, "rb") as file:
            file.seek(span[0])
            content = file.read(span[1])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Every worker needs it at this path.") from None
    return read_rows(content, layout, positions, parse_numbers=parse_numbers, ends_table=is_last)
