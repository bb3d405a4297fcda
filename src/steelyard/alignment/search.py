"""The cheapest alignment of coded token sequences, by the search that suits each pair."""

import inspect

import numpy as np

from steelyard.alignment import bit_vectors
from steelyard.alignment.diagonals import GAVE_UP, search_diagonals
from steelyard.alignment.effort import Effort
from steelyard.alignment.kinds import COSTS
from steelyard.support.arrays import Array

_UNLIMITED = 2**62
# A pair that needs more steps along diagonals, for each stretch of so many tokens, has so many
# errors that bit vectors are quicker.
_STEPS_A_STRETCH = 400_000
_STRETCH = 20_000


def find_edits(codes: Array, bounds: Array, costs: str, effort: Effort) -> Array:
    """What befell each token: MATCH, SUBSTITUTION, DELETION or INSERTION.

    Sequence s is `codes[bounds[s]:bounds[s + 1]]`. The references come first, then as many
    hypotheses.
    """
    edits = np.zeros(len(codes), np.uint8)
    totals = _along_diagonals(codes, bounds, costs, _UNLIMITED, edits, effort)
    for pair in np.flatnonzero(totals == GAVE_UP):
        said, heard = (slice(bounds[s], bounds[s + 1]) for s in (pair, len(totals) + pair))
        bit_vectors.mark_edits(codes[said], codes[heard], edits[said], edits[heard], effort)
    return edits


def least_costs(readings: list[Array], other: Array, costs: str, effort: Effort) -> list[int]:
    """What it costs to align each reading with another text.

    Only the least is exact. Of the others, all that is known is that they are higher.
    """
    totals: list[int] = []
    for reading in readings:
        codes = np.concatenate([reading, other])
        bounds = np.array([0, len(reading), len(codes)], np.int64)
        ceiling = min(totals, default=_UNLIMITED) + 1
        (total,) = _along_diagonals(codes, bounds, costs, ceiling, np.zeros(0, np.uint8), effort)
        if total == GAVE_UP:
            return bit_vectors.distances(readings, other, effort)
        totals.append(int(total))
    return totals


def _along_diagonals(
    codes: Array, bounds: Array, costs: str, ceiling: int, edits: Array, effort: Effort
) -> Array:
    """Each pair's cost, or GAVE_UP where it is left to the bit vectors."""
    totals = np.full(len(bounds) // 2, GAVE_UP, np.int64)
    shared = *COSTS[costs], ceiling, totals, edits, effort.stop
    if effort.interprets():
        interpreted = inspect.unwrap(search_diagonals)
        taken = interpreted(codes.data, bounds.data, effort.steps_left, _UNLIMITED, *shared)
        if effort.interprets(int(taken)):
            return totals
    stretches = 1 + int(np.diff(bounds).max()) // _STRETCH
    steps_a_pair = _STEPS_A_STRETCH * stretches if costs == "unit" else _UNLIMITED
    search_diagonals(codes, bounds, _UNLIMITED, steps_a_pair, *shared)
    effort.raise_if_stopped()
    return totals
