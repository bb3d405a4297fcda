"""The direction in which a browser should lay out the steps of an alignment."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable

_OF_LETTERS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
# The digits of a number run from the left in every script.
_OF_CHARACTERS = {**_OF_LETTERS, "EN": "ltr", "AN": "ltr"}
_MARKS = {"ltr": "&lrm;", "rtl": "&rlm;", None: ""}


class Direction:
    """`overall` is that of most of the tokens, as HTML's `dir` names it."""

    def __init__(self, tokens: Iterable[Hashable], unit: str) -> None:
        counts = Counter(_direction(token, _OF_LETTERS) for token in tokens)
        self.overall = "rtl" if counts["rtl"] > counts["ltr"] else "ltr"
        directions = _OF_CHARACTERS if unit == "character" else _OF_LETTERS
        self._directions = directions if counts["rtl"] else {}

    def marked(self, box: str, token: Hashable) -> str:
        """A box has no direction of its own. Between marks, a browser orders it as its token."""
        mark = _MARKS[_direction(token, self._directions)]
        return f"{mark}{box}{mark}"


def _direction(token: Hashable, directions: dict[str, str]) -> str | None:
    kinds = map(unicodedata.bidirectional, str(token))
    return next((directions[kind] for kind in kinds if kind in directions), None)
