"""A report as one number for each name, as trainers and experiment trackers take them."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from steelyard.render.content import Content
from steelyard.results import Contrast, Result

# MLflow is the strictest about names, and takes letters, digits and "_-. /".
_UNSAFE = re.compile(r"[^\w.\- ]|\.(?=\.)")


def flat_numbers(
    content: Content, settings: Callable[[Mapping[str, Any]], Mapping[str, Any]]
) -> dict[str, float]:
    """`settings` gives those of a row's that stay the same from run to run."""
    flat: dict[str, float] = {}

    def add(owner: str | None, row: Result | Contrast, numbers: Mapping[str, Any]) -> None:
        parts = [owner, row.metric, *(f"{k}_{v}" for k, v in settings(row.at).items())]
        parts += [] if row.group is None else [f"{row.group_by}_{row.group}"]
        name = stem = "/".join(_UNSAFE.sub("_", part) for part in parts if part)
        repeats = 1
        while name in flat:
            repeats += 1
            name = f"{stem}_{repeats}"
        for suffix, value in numbers.items():
            if value is not None:
                flat[name + suffix] = math.nan if math.isnan(value) else float(value)

    several = len(content.models) > 1
    for result in content.results:
        numbers = {"": result.value, ".low": result.low, ".high": result.high}
        add(result.model if several else None, result, numbers)
    for _, contrast in content.contrasts:
        test = contrast.comparison
        numbers = {"": test.difference, ".low": test.low, ".high": test.high, ".p": test.p_value}
        pair = f"{contrast.a}_minus_" * several + (contrast.b or "baseline")
        add(pair if several else f"minus_{pair}", contrast, numbers)
    return flat
