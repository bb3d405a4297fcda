"""One alignment, step by step, and how it is shown."""

import html
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from steelyard.alignment.direction import Direction
from steelyard.support import display
from steelyard.support.errors import InputError

Kind = Literal["match", "substitution", "deletion", "insertion"]

_HEADINGS = ("REF", "HYP", "")
_MARKS = {"match": "", "substitution": "S", "deletion": "D", "insertion": "I"}
_COLOURS = {"S": "#e69f0055", "D": "#d55e0055", "I": "#56b4e955"}


class Step(NamedTuple):
    """A deletion has no hypothesis token, and an insertion has no reference token."""

    kind: Kind
    reference: Hashable | None
    hypothesis: Hashable | None


@dataclass(frozen=True, repr=False)
class Alignment:
    """The steps that turn a reference into a hypothesis. It prints them with errors marked."""

    steps: tuple[Step, ...]
    unit: str = "word"

    @property
    def substitutions(self) -> int:
        return self._count("substitution")

    @property
    def deletions(self) -> int:
        return self._count("deletion")

    @property
    def insertions(self) -> int:
        return self._count("insertion")

    @property
    def reference_length(self) -> int:
        return len(self.steps) - self.insertions

    @property
    def errors(self) -> int:
        return len(self.steps) - self._count("match")

    def to_text(self, width: int = 80) -> str:
        """The reference above the hypothesis, with S, D or I under each error.

        Lines wrap at `width` columns, between tokens.
        """
        if width < 1:
            raise InputError(f"{width!r} is not a number of columns from 1 up.", "width")
        between = "" if self.unit == "character" else " "
        margin = max(map(len, _HEADINGS)) + 2
        blocks: list[list[tuple[str, ...]]] = [[]]
        used = margin
        for cells in self._cells():
            columns = max(map(display.width, cells))
            if blocks[-1] and used + columns > width:
                blocks.append([])
                used = margin
            blocks[-1].append(tuple(display.pad(cell, columns) for cell in cells))
            used += columns + len(between)
        return "\n\n".join(
            "\n".join(
                (heading.ljust(margin) + between.join(cells[row] for cells in block)).rstrip()
                for row, heading in enumerate(_HEADINGS)
            ).rstrip()
            for block in blocks
        )

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        direction = Direction(map(leading_token, self.steps), self.unit)
        boxes = "".join(
            direction.marked(_box(cells), leading_token(step))
            for step, cells in zip(self.steps, self._cells(), strict=True)
        )
        # The classes stop a notebook from typesetting dollar signs in users' text.
        start = '<div class="tex2jax_ignore mathjax_ignore" style="font-family:monospace"'
        return f'{start} dir="{direction.overall}">{_box(_HEADINGS)}{boxes}</div>'

    def _count(self, kind: Kind) -> int:
        return sum(step.kind == kind for step in self.steps)

    def _cells(self) -> Iterator[tuple[str, str, str]]:
        for step in self.steps:
            reference, hypothesis = shown_token(step.reference), shown_token(step.hypothesis)
            gap = "*" * display.width(reference or hypothesis)
            yield reference or gap, hypothesis or gap, _MARKS[step.kind]


def leading_token(step: Step) -> Hashable:
    """The reference's token, or the inserted one."""
    return step.hypothesis if step.reference is None else step.reference


def _box(cells: tuple[str, str, str]) -> str:
    """Each step is its own box, so a long alignment wraps with the page."""
    lines = "<br>".join(html.escape(cell) or " " for cell in cells)
    return (
        '<span style="display:inline-block;vertical-align:top;white-space:pre;padding:0 .3em;'
        f'margin-bottom:.5em;background:{_COLOURS.get(cells[2], "none")}">{lines}</span>'
    )


def shown_token(token: Hashable | None) -> str:
    if token is None:
        return ""
    text = display.literal(token)
    # A lone combining mark or a zero-width character would otherwise be an invisible error.
    return text if display.width(text) else ascii(text)[1:-1] or "''"
