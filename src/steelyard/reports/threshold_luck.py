"""Winners within groups, where each model's threshold was chosen from data.

A threshold that came out low by luck raises recall in every group at once. The whole sample shows
how far: by its lead at these thresholds, beside its lead and its interval at an equal rate.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from steelyard.inference.bounds import normal_quantile
from steelyard.inference.compare import between
from steelyard.reports.lines import Line
from steelyard.results import Contrast

if TYPE_CHECKING:
    from steelyard.reports.draft import Draft


class Luck(NamedTuple):
    """What the thresholds add to a − b, and the margin of that."""

    shift: float
    margin: float


LuckOfPairs = Callable[[], Mapping[tuple[str, str], Luck]]


def luck_of(draft: "Draft", lines: Sequence[Line]) -> dict[Line, LuckOfPairs]:
    """For the lines at chosen thresholds. Rows in memory are read only if a group has a winner."""
    level = {line: line.without_luck for line in lines if line.without_luck and line.pairs}

    def estimate() -> None:
        draft.estimate(lines, compared=[*level, *(own() for own in level.values())])

    def luck(line: Line) -> dict[tuple[str, str], Luck]:
        estimate()
        seen, fair = (between(draft.of_models(own), own.pairs) for own in (line, level[line]()))
        shifts = seen.difference - fair.difference
        squares = ((fair.high - fair.low) ** 2 - (seen.high - seen.low) ** 2).clip(0) / 4
        return {
            (line.models[a], line.models[b]): Luck(shift, math.sqrt(square))
            for (a, b), shift, square in zip(line.pairs, shifts, squares, strict=True)
        }

    if not draft.source.in_memory:
        estimate()
    return {line: cache(partial(luck, line)) for line in level}


def without_lucky_wins(
    contrasts: Sequence[Contrast], luck: LuckOfPairs, tested: int
) -> list[Contrast]:
    def stands(contrast: Contrast) -> bool:
        test, (shift, margin) = contrast.comparison, luck()[contrast.a, contrast.b]
        tail, sign = (1 - test.level) / 2, math.copysign(1, test.difference)
        own = abs(test.difference - (test.low if sign > 0 else test.high))
        # The group's own margin allows for their number. The thresholds' luck is drawn only once.
        own *= normal_quantile(tail / tested) / normal_quantile(tail)
        lead = sign * (test.difference - shift)
        return not (margin + abs(shift) > 0 and lead <= math.hypot(own, margin))

    return [c if c.winner is None or stands(c) else replace(c, winner=None) for c in contrasts]
