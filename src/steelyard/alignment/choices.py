"""The readings of transcripts with alternatives that match each other best.

A reading has a cost, and a penalty that only settles ties: the rank of each alternative taken
and, with NIST's costs, much more for an alternative of no words, as in sclite.
"""

import inspect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from steelyard.alignment.codes import encode
from steelyard.alignment.effort import Effort
from steelyard.alignment.kinds import COSTS
from steelyard.alignment.networks import Network, cheapest_paths
from steelyard.alignment.search import least_costs
from steelyard.inputs.normalization import Normalizer
from steelyard.inputs.text import Alternatives, Part
from steelyard.support.arrays import Array
from steelyard.support.errors import InputError
from steelyard.support.parallel import kernel

# Costs are scaled by this, which leaves room below for the penalties.
_SCALE = 2**38
_NO_WORDS_PENALTY = 2**18
_TOO_DEAR = 2**61

# Sizes, as the product of the two transcripts' tokens.
_SHORT = 200**2
_LONGEST_WITH_CHOICES_IN_BOTH = 2000**2
_FEW_READINGS = 32

_SPACE = np.array([ord(" ")], np.int32)


def best_readings(
    reference: str, hypothesis: str, unit: str, normalizer: Normalizer, costs: str, effort: Effort
) -> tuple[str, str]:
    """The words of both, as written, with every choice made."""
    said, heard = _parts(reference), _parts(hypothesis)
    texts = list(dict.fromkeys(_stretches([*said, *heard])))
    coded = encode(texts, unit, normalizer, compiled=effort.is_large)
    codes = [coded.codes[start:stop] for start, stop in itertools.pairwise(coded.bounds)]
    # By character, a space is put before every stretch of words, even the first.
    spaced = unit == "character" and not normalizer.ignore_spaces
    if spaced:
        codes = [np.concatenate([_SPACE[: len(stretch)], stretch]) for stretch in codes]
    chooser = _Chooser(dict(zip(texts, codes, strict=True)), costs, effort)
    best = chooser.cheapest(said, heard)
    if spaced:
        # The first space matches the other text's, unless one of them has no words.
        shortest = chooser.shortest(said), chooser.shortest(heard)
        if not all(len(chooser.joined(reading)) for reading in shortest):
            best = min(best, shortest, key=chooser.cost_without_first_spaces)
    return " ".join(best[0]), " ".join(best[1])


class _Chooser:
    def __init__(self, codes: dict[str, Array], costs: str, effort: Effort) -> None:
        self.codes, self.costs, self.effort = codes, costs, effort
        self.substitution, self.gap = (cost * _SCALE for cost in COSTS[costs])

    def cheapest(self, said: list[Part], heard: list[Part]) -> tuple[list[str], list[str]]:
        size = self._size(said) * self._size(heard)
        in_said, in_heard = _count_readings(said), _count_readings(heard)
        in_both = in_said > 1 and in_heard > 1
        if size > _SHORT and in_said * in_heard <= _FEW_READINGS:
            if in_said >= in_heard:
                best = self._cheapest_of_all(said, heard)
            else:
                best = [pair[::-1] for pair in self._cheapest_of_all(heard, said)]
            # Equal penalties, which take two choices or more, are settled by their places.
            if len(best) == 1 or in_both:
                return best[0]
        if in_both and size > _LONGEST_WITH_CHOICES_IN_BOTH:
            raise InputError(
                "both the reference and the hypothesis hold alternatives, and they are too long "
                f"for that: the limit is about {math.isqrt(_LONGEST_WITH_CHOICES_IN_BOTH):,} "
                "tokens each. Split them into utterances."
            )
        if in_both or (self.costs == "nist" and size <= _SHORT):
            networks = Network(said, self.codes), Network(heard, self.codes)
            return cheapest_paths(*networks, self.costs, self.effort)
        first_said, first_heard = _first_reading(said), _first_reading(heard)
        codes = self.joined(first_said), self.joined(first_heard)
        bound = (least_costs([codes[0]], codes[1], self.costs, self.effort)[0] + 1) * _SCALE
        if in_said > 1:
            return list(self._choose(said, codes[1], bound)), first_heard
        return first_said, list(self._choose(heard, codes[0], bound))

    def _cheapest_of_all(
        self, parts: list[Part], other: list[Part]
    ) -> list[tuple[list[str], list[str]]]:
        """Try every pair of readings, and keep those of the least cost and penalty."""
        candidates = defaultdict(list)
        readings = self._readings(parts)
        codes = [self.joined(reading) for reading, _ in readings]
        for against, its_penalty in self._readings(other):
            totals = least_costs(codes, self.joined(against), self.costs, self.effort)
            for (reading, penalty), total in zip(readings, totals, strict=True):
                candidates[total, penalty + its_penalty].append((reading, against))
        return candidates[min(candidates)]

    def _readings(self, parts: list[Part]) -> list[tuple[list[str], int]]:
        """Each reading with its penalty."""
        readings: list[tuple[list[str], int]] = [([], 0)]
        for part in parts:
            if isinstance(part, str):
                endings = [([part], 0)]
            else:
                endings = [
                    (ending, penalty + inner)
                    for option, penalty in self._with_penalties(part)
                    for ending, inner in self._readings(option)
                ]
            readings = [(start + end, a + b) for start, a in readings for end, b in endings]
        return readings

    def _choose(self, parts: list[Part], other: Array, bound: int) -> Iterator[str]:
        """The best reading, whose scaled cost is at most `bound`.

        It is found by halving (Hirschberg 1975), so the readings are never listed and memory
        stays linear.
        """
        words = [part for part in parts if isinstance(part, str)]
        if len(words) == len(parts):
            yield from words
        elif len(parts) == 1 and isinstance(parts[0], tuple):
            totals = [
                self._row(option, other, bound)[-1] + penalty
                for option, penalty in self._with_penalties(parts[0])
            ]
            yield from self._choose(parts[0][np.argmin(totals)], other, bound)
        else:
            left, right = parts[: len(parts) // 2], parts[len(parts) // 2 :]
            before = self._row(left, other, bound)
            after = self._row(right, other[::-1].copy(), bound, direction=-1)[::-1]
            cut = int(np.argmin(before + after))
            yield from self._choose(left, other[:cut], int(before[cut]))
            yield from self._choose(right, other[cut:], int(after[cut]))

    def _row(self, parts: list[Part], other: Array, bound: int, direction: int = 1) -> Array:
        """The least cost of the parts against each prefix of the other text, where within bound."""
        start = np.arange(len(other) + 1, dtype=np.int64) * self.gap
        start[start > bound] = _TOO_DEAR
        return self._advance(start, parts, other, bound, direction)

    def _advance(
        self, row: Array, parts: list[Part], other: Array, bound: int, direction: int
    ) -> Array:
        row = row.copy()
        for part in parts[::direction]:
            if isinstance(part, tuple):
                rows = [
                    self._advance(row, option, other, bound, direction) + penalty
                    for option, penalty in self._with_penalties(part)
                ]
                row = np.minimum.reduce(rows)
                continue
            tokens = self.codes[part][::direction].copy()
            settings = self.substitution, self.gap, bound, self.effort.stop
            if self.effort.interprets(len(tokens) * len(row)):
                inspect.unwrap(_advance_row)(row.data, tokens.data, other.data, *settings)
            else:
                _advance_row(row, tokens, other, *settings)
            self.effort.raise_if_stopped()
        return row

    def _with_penalties(self, options: tuple[list[Part], ...]) -> list[tuple[list[Part], int]]:
        no_words = _NO_WORDS_PENALTY if self.costs == "nist" else 0
        return [(option, rank + no_words * (not option)) for rank, option in enumerate(options)]

    def joined(self, reading: list[str]) -> Array:
        return np.concatenate([np.zeros(0, np.int32), *(self.codes[text] for text in reading)])

    def _size(self, parts: list[Part]) -> int:
        """The tokens of all alternatives together."""
        return sum(
            len(self.codes[part]) if isinstance(part, str) else sum(map(self._size, part))
            for part in parts
        )

    def shortest(self, parts: list[Part]) -> list[str]:
        reading = []
        for part in parts:
            options = [[part]] if isinstance(part, str) else map(self.shortest, part)
            reading += min(options, key=lambda option: len(self.joined(option)))
        return reading

    def cost_without_first_spaces(self, readings: tuple[list[str], list[str]]) -> int:
        said, heard = (self.joined(reading)[1:] for reading in readings)
        return least_costs([said], heard, self.costs, self.effort)[0]


def _parts(text: str) -> list[Part]:
    return text.parts if isinstance(text, Alternatives) else [text]


def _stretches(parts: list[Part]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str):
            yield part
        else:
            for option in part:
                yield from _stretches(option)


def _first_reading(parts: list[Part]) -> list[str]:
    return [
        text
        for part in parts
        for text in ([part] if isinstance(part, str) else _first_reading(part[0]))
    ]


def _count_readings(parts: list[Part]) -> int:
    return math.prod(sum(map(_count_readings, part)) for part in parts if isinstance(part, tuple))


@kernel
def _advance_row(
    row: Array, tokens: Array, other: Array, substitution: int, gap: int, bound: int, stop: Array
) -> None:
    """Move a row of the table down by some tokens. Cells beyond the bound are dropped."""
    low, high = 0, len(row) - 1
    for token in tokens:
        while low <= high and row[low] > bound:
            row[low] = _TOO_DEAR
            low += 1
        while low <= high and row[high] > bound:
            row[high] = _TOO_DEAR
            high -= 1
        if low > high or stop[0]:
            return
        diagonal = row[low]
        left = row[low] = diagonal + gap
        at = low + 1
        while at < len(row) and (at <= high + 1 or left <= bound):
            above = row[at]
            from_above = min(above + gap, diagonal + substitution * (other[at - 1] != token))
            left = row[at] = min(from_above, left + gap)
            diagonal = above
            at += 1
        high = at - 1
