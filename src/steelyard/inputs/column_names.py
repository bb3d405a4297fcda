"""What the column names of a frame say about the order of its classes or outputs."""

import re
from collections.abc import Sequence
from itertools import takewhile

from steelyard.support.arrays import Column
from steelyard.support.errors import InputError, listing

# A minus sign is part of a number's name.
_SEPARATORS = re.compile(r"[\s_.:/()\[\]+]|-(?!\d)")
_SIDES = dict.fromkeys(("0", "-1", "false", "no", "neg", "negative"), 0)
_SIDES |= dict.fromkeys(("1", "true", "yes", "pos", "positive"), 1)


def column_names(values: Column) -> list[object]:
    """Those of a pandas, Polars or Arrow frame. Anything else has none."""
    return list(getattr(values, "column_names" if hasattr(values, "num_rows") else "columns", ()))


def _spelled(names: Sequence[object]) -> list[str]:
    return [_SEPARATORS.sub("", str(name).casefold()) for name in names]


def _cores(names: Sequence[object]) -> list[str]:
    """Each name without the start and the end that all share, such as the p_ of p_spam."""
    cores = _spelled(names)
    for _ in ("start", "end"):
        shared = len(
            [*takewhile(lambda letters: len(set(letters)) == 1, zip(*cores, strict=False))]
        )
        cores = [core[shared:][::-1] for core in cores]
    return cores


def are_numbered_from_0(values: Column) -> bool:
    """Whether the columns have names such as p0, p1 and p2. pandas' own numbers say nothing."""
    names = [name for name in column_names(values) if isinstance(name, str)]
    return bool(names) and _cores(names) == [str(number) for number in range(len(names))]


def are_class_names(names: Sequence[object], labels: Sequence[object]) -> bool:
    """Whether columns are called after these labels, as p_spam is, or after the two sides."""
    last_words = [_SEPARATORS.split(str(name).casefold().strip(" )]"))[-1] for name in names]
    for spelled in (_spelled(names), _cores(names), last_words):
        if set(map(_SIDES.get, spelled)) == {0, 1} or set() < {*_spelled(labels)} <= {*spelled}:
            return True
    return False


def _contradict(names: Sequence[object], expected: Sequence[object]) -> bool:
    for spell in (lambda parts: list(map(str, parts)), _spelled, _cores):
        given, wanted = spell(names), spell(expected)
        if sorted(given) == sorted(wanted):
            return given != wanted
    words = [_SEPARATORS.split(str(name).casefold().strip(" )]")) for name in names]
    sides = [_SIDES.get(parts[-1]) for parts in words]
    if sides in ([0, 1], [1, 0]) and sides[::-1] == list(map(_SIDES.get, _spelled(expected))):
        return True
    # One name out of place is enough, but not a number, since columns may be counted from 1.
    places = {name: place for place, name in enumerate(_spelled(expected)) if name.isalpha()}
    last_words = [parts[-1] for parts in words]
    # A word that ends several names, as in spam_score and ham_score, names no class.
    last_words = last_words if len(set(last_words)) == len(names) else []
    return any(
        places.get(name, place) != place
        for spelled in (_spelled(names), _cores(names), last_words)
        for place, name in enumerate(spelled)
    )


def check_column_order(
    values: Column, expected: Sequence[object], argument: str, other_mend: str = ""
) -> None:
    """Refuse a frame whose column names show that pairing by position would be wrong."""
    names = column_names(values)
    if len(names) == len(expected) > 1 and _contradict(names, expected):
        given, wanted = (listing(list(map(str, side))) for side in (names, expected))
        problem = f"its columns are {given}, and are read as {wanted}."
        raise InputError(f"{problem} Put them in that order{other_mend}.", argument)
