"""An alignment on the page: every error, with the correct stretches between them folded."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from html import escape
from itertools import groupby

from steelyard.alignment.edits import Alignment, Step
from steelyard.support.display import literal, plural, width

# The correct tokens that are shown on each side of an error.
_CONTEXT = {"word": 4, "token": 4, "character": 12}
_LETTERS = {"substitution": "S", "deletion": "D", "insertion": "I"}
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
# The digits of a number run from the left in every script.
_CHARACTER_DIRECTIONS = {**_DIRECTIONS, "EN": "ltr", "AN": "ltr"}
_DIRECTION_MARKS = {"ltr": "&lrm;", "rtl": "&rlm;", None: ""}


def alignment_html(alignment: Alignment) -> str:
    found = Counter(_direction(step, _DIRECTIONS) for step in alignment.steps)
    own = _CHARACTER_DIRECTIONS if alignment.unit == "character" else _DIRECTIONS
    parts = []
    for part in _folded(alignment.steps, _CONTEXT[alignment.unit]):
        if isinstance(part, int):
            text = plural(part, f"correct {alignment.unit}")
            parts.append(f'<span class="folded" dir="ltr">{text}</span>')
        else:
            # A box has no direction of its own. Between marks, a browser orders it as its word.
            mark = _DIRECTION_MARKS[_direction(part, own)] if found["rtl"] else ""
            parts.append(f"{mark}{_box(part)}{mark}")
    direction = "rtl" if found["rtl"] > found["ltr"] else "ltr"
    return f'<div class="steps" dir="{direction}">{"".join(parts)}</div>'


def _folded(steps: Sequence[Step], context: int) -> Iterator[Step | int]:
    """The steps to show and, in place of each stretch left out, its length."""
    runs = [list(run) for _, run in groupby(steps, lambda step: step.kind == "match")]
    for index, run in enumerate(runs):
        before, after = context * (index > 0), context * (index < len(runs) - 1)
        left_out = len(run) - before - after
        if run[0].kind == "match" and left_out > 2 * context:
            yield from run[:before]
            yield left_out
            yield from run[len(run) - after :]
        else:
            yield from run


def _direction(step: Step, directions: dict[str, str]) -> str | None:
    text = str(step.hypothesis if step.reference is None else step.reference)
    kinds = map(unicodedata.bidirectional, text)
    return next((directions[kind] for kind in kinds if kind in directions), None)


def _box(step: Step) -> str:
    lines = f"{_token(step.reference)}<br>{_token(step.hypothesis)}"
    if step.kind == "match":
        return f"<span>{lines}</span>"
    return f'<span class="{step.kind}">{lines}<br>{_LETTERS[step.kind]}</span>'


def _token(token: Hashable | None) -> str:
    if token is None:
        return "*"
    text = literal(token)
    # A lone combining mark or a zero-width character would otherwise be an invisible error.
    return escape(text if width(text) else ascii(text)[1:-1] or "''")
