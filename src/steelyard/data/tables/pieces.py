"""A large file as pieces that can be read apart, in any order and in any process."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TextIO

from steelyard.data.tables.columns import Table, numbered
from steelyard.data.tables.delimited import quotes_are_text, read_rows, sample_rows
from steelyard.data.tables.layout import Content, Layout, refuse_totals
from steelyard.data.tables.request import Field
from steelyard.support.errors import InputError
from steelyard.support.progress import tracked

# From the position of each wanted column to its raw cells.
Piece = Callable[[Mapping[Field, int]], Table]

_SAMPLES, _SAMPLE_BYTES = 16, 1 << 16
# The text of a piece is held a few times over while it is read.
_TEXT_SHARE = 4
# A quote that stays open for longer than this is taken for a stray one.
_LONGEST_FIELD_LINES = 10_000


@dataclass(frozen=True)
class Stamp:
    """What tells that a file is still the one that was opened."""

    path: str
    size: int
    host: str
    version: tuple[int, int, int]

    @classmethod
    def of(cls, path: str) -> "Stamp":
        try:
            status = os.stat(path)
        except OSError as error:
            problem = "It must stay at this path, for every worker, until the report is made."
            raise InputError(f"{path}: {error.strerror}. {problem}") from None
        version = status.st_ino, status.st_mtime_ns, status.st_ctime_ns
        return cls(os.path.abspath(path), status.st_size, platform.node(), version)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Refuse what is read here, and any error in it, if it came from another file."""
        try:
            yield
        finally:
            now = Stamp.of(self.path)
            # Another machine may have a copy of its own, with its own times.
            if now.size != self.size or (now.host == self.host and now.version != self.version):
                raise InputError(
                    f"{self.path}: the file changed while it was being read. Run the command "
                    "again when nothing is writing to it."
                ) from None


def text_rows(content: Content, layout: Layout) -> int:
    """About how many lines there are, from samples all over the text."""
    size = len(content) - layout.start
    starts = range(layout.start, len(content), max(size // _SAMPLES, _SAMPLE_BYTES))
    samples = [content[start : start + _SAMPLE_BYTES] for start in starts]
    ends = sum(max(sample.count(b"\n"), sample.count(b"\r")) for sample in samples)
    return round(size * max(ends, 1) / max(sum(map(len, samples)), 1))


def text_pieces(content: Content, layout: Layout, path: str, rows: int, memory: int) -> list[Piece]:
    size = len(content) - layout.start
    step = max(min(rows * size // max(text_rows(content, layout), 1), memory // _TEXT_SHARE), 1)
    layout = replace(layout, quotes_are_text=quotes_are_text(partial(_lines, path, layout), layout))
    pieces: list[Piece] = []
    start, line, last_line = layout.start, layout.first_line, 0
    with _open_at(path, start) as file:
        for block in tracked(_blocks(file, step, layout), "Scanning", size // step + 1):
            block_layout = replace(layout, start=0, first_line=line)
            pieces.append(partial(_read_text, path, start, len(block), block_layout))
            start, line = start + len(block), line + _line_ends(block)
            if filled := len(block.rstrip(f" \r\n{layout.separator}")):
                last_line = line - _line_ends(block[filled:])
    places = numbered(layout.path, range(last_line + 1))
    refuse_totals(sample_rows(content, layout), layout.names, places, last_line + 1)
    return pieces


def _open_at(path: str, offset: int) -> TextIO:
    """A character for each byte, and lines that end in any way."""
    file = open(path, encoding="latin-1", newline="")  # noqa: SIM115
    file.seek(offset)
    return file


def _lines(path: str, layout: Layout) -> Iterator[str]:
    with _open_at(path, layout.start) as file:
        yield from file


def _line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _blocks(file: TextIO, size: int, layout: Layout) -> Iterator[str]:
    """Blocks that end with a line, and not inside quotes."""
    while block := file.read(size) + file.readline():
        quotes, lines = 0 if layout.quotes_are_text else block.count('"'), [block]
        while quotes % 2 and len(lines) < _LONGEST_FIELD_LINES and (line := file.readline()):
            quotes += line.count('"')
            lines.append(line)
        yield "".join(lines)


def _read_text(
    path: str, start: int, size: int, layout: Layout, positions: Mapping[Field, int]
) -> Table:
    with open(path, "rb") as file:
        file.seek(start)
        content = file.read(size)
    return read_rows(content, layout, positions, parse_numbers=True, whole=False)
