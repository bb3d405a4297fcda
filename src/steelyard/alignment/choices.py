"""The reading of a reference with alternatives that matches a hypothesis best.

The choices are made by halving (Hirschberg 1975), so the readings are never listed and memory
stays linear.
"""

from collections.abc import Iterator

import numpy as np

from steelyard.alignment.search import COSTS
from steelyard.inputs.normalization import Normalizer, single_spaced
from steelyard.inputs.text import Alternatives, Part
from steelyard.support.arrays import Array

# Costs are scaled by this, which leaves room below for a reading's rank to settle ties.
_SCALE = 2**32


def best_reading(
    reference: Alternatives, hypothesis: str, unit: str, normalizer: Normalizer, costs: str
) -> str:
    """The words of the reference, as written, with every choice made."""
    chooser = _Chooser(unit, normalizer, costs)
    heard = chooser.codes(hypothesis)
    reading = " ".join(chooser.choose(reference.parts, heard))
    if unit == "character" and len(heard) and not normalizer.ignore_spaces:
        # The space put before every word is free unless the reading has no words at all.
        shortest = " ".join(chooser.choose(reference.parts, heard[:0]))
        all_inserted = (len(heard) - 1) * chooser.gap
        if not len(chooser.codes(shortest)) and all_inserted < chooser.costs([reading], heard)[-1]:
            return shortest
    return reading


class _Chooser:
    def __init__(self, unit: str, normalizer: Normalizer, costs: str) -> None:
        self.unit = unit
        self.normalizer = normalizer
        self.substitution, self.gap = (cost * _SCALE for cost in COSTS[costs])
        self.vocabulary: dict[str, int] = {}
        self.coded: dict[str, Array] = {}

    def codes(self, text: str) -> Array:
        if text not in self.coded:
            words = single_spaced(self.normalizer([text])[0])
            space = "" if self.normalizer.ignore_spaces else " "
            tokens = (space + words).rstrip() if self.unit == "character" else words.split()
            known = self.vocabulary
            self.coded[text] = np.array([known.setdefault(t, len(known)) for t in tokens], int)
        return self.coded[text]

    def choose(self, parts: list[Part], heard: Array) -> Iterator[str]:
        words = [part for part in parts if isinstance(part, str)]
        if len(words) == len(parts):
            yield from words
        elif len(parts) == 1 and isinstance(parts[0], tuple):
            best = np.argmin([self.costs(r, heard)[-1] + rank for rank, r in enumerate(parts[0])])
            yield from self.choose(parts[0][best], heard)
        else:
            left, right = parts[: len(parts) // 2], parts[len(parts) // 2 :]
            total = self.costs(left, heard) + self.costs(right, heard[::-1], direction=-1)[::-1]
            cut = int(np.argmin(total))
            yield from self.choose(left, heard[:cut])
            yield from self.choose(right, heard[cut:])

    def costs(self, parts: list[Part], heard: Array, direction: int = 1) -> Array:
        """The least cost of the parts against each prefix of what was heard."""
        start = np.zeros(len(heard) + 1, np.int64)
        return self._advance(start, parts, heard, direction) + np.arange(len(start)) * self.gap

    def _advance(self, row: Array, parts: list[Part], heard: Array, direction: int) -> Array:
        # A row holds costs less one gap per column, which makes insertions a running minimum.
        for part in parts[::direction]:
            if isinstance(part, tuple):
                rows = [self._advance(row, r, heard, direction) + n for n, r in enumerate(part)]
                row = np.minimum.reduce(rows)
                continue
            for code in self.codes(part)[::direction]:
                diagonal = row[:-1] + (heard != code) * self.substitution - self.gap
                row = row + self.gap
                np.minimum(row[1:], diagonal, out=row[1:])
                np.minimum.accumulate(row, out=row)
        return row
