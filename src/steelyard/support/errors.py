"""The error and the warning that steelyard raises."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """Input that cannot be evaluated. The message names the place, the cause and the mend.

    `argument` and `row` (counted from 0) hold the place where there is one, and `problem`
    holds the rest of the message.
    """

    def __init__(self, problem: str, argument: str | None = None, row: int | None = None) -> None:
        super().__init__(problem, argument, row)
        self.problem = problem
        self.argument = argument
        self.row = row

    def __str__(self) -> str:
        if self.argument is None:
            return self.problem
        place = self.argument if self.row is None else f"{self.argument}, row {self.row}"
        return f"{place}: {self.problem}"


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this input. Pass `if_undefined=` to choose one."""


def listing(values: Sequence[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def check_choice(value: object, choices: Sequence[object], argument: str) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not one of {listing(choices, len(choices))}.", argument)
