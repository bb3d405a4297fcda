"""A report as one number for each name, as trainers and experiment trackers take them."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from steelyard.content.content import Content
from steelyard.content.keys import Key

# MLflow is the strictest about names, and takes letters, digits and "_-. /".
_UNSAFE = re.compile(r"[^\w.\- ]|\.(?=\.)|^\.$")
_SIGNS = {"<": "lt", ">": "gt", "=": "eq", "≤": "le", "≥": "ge", "+": "plus", "×": "x"}


def _safe(text: str) -> str:
    """What is spelled out keeps names apart, so that each depends only on its own parts."""
    return _UNSAFE.sub(lambda sign: f"_{_SIGNS.get(sign[0]) or f'u{ord(sign[0]):x}'}_", text)


def flat_numbers(content: Content) -> dict[str, float]:
    numbers: dict[str, Mapping[str, Any]] = {}

    def add(owner: str | None, key: Key, values: Mapping[str, Any]) -> None:
        parts = [owner, key.metric, *(f"{name}_{value}" for name, value in key.at.items())]
        parts += [] if key.group is None else [f"{key.breakdown}_{key.group}"]
        numbers["/".join(_safe(part) for part in parts if part)] = values

    several = len(content.models) > 1
    for result in content.results.estimates:
        values = {"": result.value, ".low": result.low, ".high": result.high}
        add(result.model if several else None, result.key, values)
    for row in content.results.comparisons:
        test, other = row.test, row.b or "baseline"
        values = {"": test.difference, ".low": test.low, ".high": test.high, ".p": test.p_value}
        add(f"{row.a}_minus_{other}" if several else f"minus_{other}", row.key, values)
    return {
        name + suffix: math.nan if math.isnan(value) else float(value)
        for name, values in zip(_as_files(list(numbers)), numbers.values(), strict=True)
        for suffix, value in values.items()
        if value is not None
    }


def _as_files(names: list[str]) -> list[str]:
    """MLflow stores each name as a file, so none may be the folder of another.

    What would go below a name that is taken follows it after a dot instead.
    """
    taken, renamed = set(names), defaultdict[str, str](str)
    for name in names:
        path = ""
        for part in name.split("/"):
            joint = "" if not path else "." if path in taken else "/"
            renamed[name] += joint + part
            path += "/" * bool(path) + part
    return [renamed[name] for name in names]
