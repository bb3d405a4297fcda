"""The syntax of --where. Light to import, so that the command starts quickly."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

from steelyard.data.tables.request import Condition, Field, Kind
from steelyard.support.errors import InputError

_AND = " & "
# The first equals sign decides, so that names and values such as age>30 and <=50K need no quotes.
_WITH_EQUALS = re.compile(r"([^=]+?)([!<>=]?=)(.*)", re.DOTALL)
_WITHOUT_EQUALS = re.compile(r"([^=]+)([<>])([^=]*)")


def parse_conditions(texts: Iterable[str]) -> tuple[Condition, ...]:
    """The conditions that each text joins with " & ".

    >>> [condition.text for condition in parse_conditions(["genre=R & B & age >= 65"])]
    ['genre=R & B', 'age>=65']
    """
    conditions = []
    for text in texts:
        parts, whole = _parts(text), _condition(text)
        if len(parts) > 1:
            fallback = whole if whole and whole.operator == "=" else None
            split = [_condition(part) for part in parts]
            if all(split):
                conditions += [replace(part, unsplit=fallback) for part in split if part]
                continue
            whole = fallback
        if whole is None:
            raise InputError(
                f"--where: write {text!r} as COL=VALUE or COL!=VALUE, or compare with a number by "
                ">=, >, <= or <, as in 'age>=65'. Write a day as 2024-03-31."
            )
        conditions.append(whole)
    return tuple(conditions)


def _parts(text: str) -> list[str]:
    """A piece without an operator belongs to a name or a value, as in genre=R & B."""
    parts: list[str] = []
    for piece in text.split(_AND):
        if parts and not (_split(parts[-1]) and _split(piece)):
            parts[-1] += _AND + piece
        else:
            parts.append(piece)
    return parts


def _split(text: str) -> re.Match[str] | None:
    return _WITH_EQUALS.fullmatch(text) or _WITHOUT_EQUALS.fullmatch(text)


def _condition(text: str) -> Condition | None:
    if not (match := _split(text)):
        return None
    column = Field(match[1].strip(), Kind.KEY, "--where")
    condition = Condition(column, match[2].replace("==", "="), match[3].strip())
    try:
        return None if condition.compares and math.isnan(condition.number) else condition
    except ValueError:
        return None
