"""The errors and the warning that steelyard raises."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

from steelyard.support.display import literal

_LONGEST_QUOTE = 80
_LONGEST_LIST = 120
# A string as `repr` writes it. An apostrophe within a word opens none.
_QUOTATION = re.compile(r"""(?<!\w)b?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")""")


class InputError(ValueError):
    """Input that cannot be evaluated. The message names the place, the cause and the mend.

    `argument` and `row` (counted from 0) hold the place where there is one, and `problem`
    holds the rest of the message. Quoted text in it is cut to the length of a line.
    """

    def __init__(self, problem: str, argument: str | None = None, row: int | None = None) -> None:
        problem = _QUOTATION.sub(lambda match: _shortened(match[0]), problem)
        super().__init__(problem, argument, row)
        self.problem = problem
        self.argument = argument
        self.row = row

    def __str__(self) -> str:
        if self.argument is None:
            return self.problem
        place = self.argument if self.row is None else f"{self.argument}, row {self.row}"
        return f"{place}: {self.problem}"


class MachineError(InputError):
    """The machine failed, as when a disk is full. The same input may succeed another time."""


class GateError(AssertionError):
    """A gate of `Report.require` does not hold. `failures` has a sentence for each result."""

    def __init__(self, failures: Sequence[str]) -> None:
        super().__init__(failures)
        self.failures = list(failures)

    def __str__(self) -> str:
        return "\n".join(map(literal, self.failures))


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this input. Pass `if_undefined=` to choose one."""


def quoted(value: object) -> str:
    """Any value for a message, in one line at most."""
    return _shortened(re.sub(r"\n\s*", " ", repr(value)))


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_QUOTE:
        return text
    # Neither cut may split an escape such as \' in two.
    return (
        text[: _LONGEST_QUOTE - 23].rstrip("\\") + "..." + text[-20:-1].lstrip("\\'\"") + text[-1]
    )


def listing(values: Sequence[object], most: int = 8) -> str:
    """Quote the first few values for a message, as many as fit in a line."""
    shown = [quoted(value) for value in values[:most]]
    while len(", ".join(shown)) > _LONGEST_LIST:
        shown.pop()
    more = len(values) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def check_choice(value: object, choices: Sequence[object], argument: str) -> None:
    if value not in choices:
        raise InputError(
            f"{quoted(value)} is not one of {', '.join(map(repr, choices))}.", argument
        )


def check_keywords(given: Iterable[str], known: Collection[str], taker: str) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"{taker} takes no argument {name!r}.{suggestion(name, known)}")
