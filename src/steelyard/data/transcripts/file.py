"""A transcript file's lines, and the signs by which ids are told from words."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from steelyard.data.text import file_name, read_text, unpacked_name
from steelyard.support.errors import InputError

# No ordinary word looks like utt1, spk_a or 1089-134686, though one may look like 12 or x-ray.
SURELY_ID = re.compile(r"^[^\W\d].*\d|\d-\w|\w_\w")
PERHAPS_ID = re.compile(r"\d|\w[-_./]\w")
# The lines that decide a file's form. Every line is then held to that form.
SAMPLE = 1000


class Entry(NamedTuple):
    id: str
    text: str
    line: int


class TranscriptBundle(NamedTuple):
    """What one file holds of a test set: each translator's references, and each system's output."""

    references: list[list[Entry]]
    systems: dict[str, list[Entry]]
    # Every segment in the test set's order, and the document of each where there are any.
    ids: list[str]
    documents: dict[str, str]


class TranscriptFile:
    def __init__(self, path: str, encoding: str, *, verbatim: bool = False) -> None:
        self.path, self.verbatim = file_name(str(path)), verbatim
        self.suffixes = PurePath(unpacked_name(self.path.lower())).suffixes
        text = read_text(path, encoding)
        text = text if verbatim else composed(text)
        # Not splitlines, which also breaks at form feeds and Unicode's separators.
        text = text.replace("\r\n", "\n")
        # As in sacreBLEU, a stray CR among other line ends is part of its segment.
        self.lines = (text if verbatim and "\n" in text else text.replace("\r", "\n")).split("\n")
        if not self.lines[-1]:
            self.lines.pop()
        self.filled = [(n, line) for n, line in enumerate(self.lines, 1) if line.strip()]

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(problem, f"{self.path}, line {line}" if line else self.path)


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def most(tests: Iterable[object], total: int) -> bool:
    return 2 * sum(map(bool, tests)) > total


def are_ids(fields: list[str], lines: int) -> bool:
    """Whether fields from the same place in a file's lines are ids. A few lines may be faulty."""
    if most(map(SURELY_ID.search, fields), lines):
        return True
    return lines > 1 and most(set(fields), lines)
