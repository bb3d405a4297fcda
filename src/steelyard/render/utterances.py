"""An alignment on the page: every error, with the correct stretches between them folded."""

from collections.abc import Hashable, Iterator, Sequence
from html import escape
from itertools import groupby

from steelyard.alignment.direction import Direction
from steelyard.alignment.steps import Alignment, Step, leading_token, shown_token
from steelyard.support.display import plural

# The correct tokens that are shown on each side of an error.
_CONTEXT = {"word": 4, "token": 4, "character": 12}
_LETTERS = {"substitution": "S", "deletion": "D", "insertion": "I"}


def alignment_html(alignment: Alignment) -> str:
    direction = Direction(map(leading_token, alignment.steps), alignment.unit)
    parts = []
    for part in _folded(alignment.steps, _CONTEXT[alignment.unit]):
        if isinstance(part, int):
            text = plural(part, f"correct {alignment.unit}")
            parts.append(f'<span class="folded" dir="ltr">{text}</span>')
        else:
            parts.append(direction.marked(_box(part), leading_token(part)))
    return f'<div class="steps" dir="{direction.overall}">{"".join(parts)}</div>'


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


def _box(step: Step) -> str:
    lines = f"{_token(step.reference)}<br>{_token(step.hypothesis)}"
    if step.kind == "match":
        return f"<span>{lines}</span>"
    return f'<span class="{step.kind}">{lines}<br>{_LETTERS[step.kind]}</span>'


def _token(token: Hashable | None) -> str:
    return escape(shown_token(token)) or "*"
