"""Alignment at unit costs, 64 cells of the table at a time (Myers 1999).

The table has a row for each reference token and a column for each hypothesis token. A row is held
as its slopes: how much each cell exceeds the one to its left, which is -1, 0 or 1. Only a band of
diagonals is filled. A cell may so hold more than its true cost, but none does on a cheapest path,
and the walk back takes the same steps as in the full table.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steelyard.alignment.effort import Effort
from steelyard.alignment.kinds import DELETION, INSERTION, SUBSTITUTION
from steelyard.support.arrays import Array
from steelyard.support.parallel import kernel

_BLOCK = 64
# The walk back fills the table again, in this many strips, each from a row that was saved.
_STRIPS = 64
_BLOCKS_WORTH_A_STRIP = 8
# A strip of more blocks times columns than this is cut into strips again, to bound the memory.
_MOST_HELD = 1 << 18
_FIRST_BAND = 512
_BAND_GROWTH = 32
_NOTHING_HELD = np.zeros((0, 0, 2), np.uint64)


class _Strip(NamedTuple):
    """Some rows of the table, with the slopes of the row above them and of their last row."""

    rows: slice
    above: Array
    last: Array


def distances(readings: list[Array], heard: Array, effort: Effort) -> list[int]:
    """The edits that each reading needs. Any but the fewest may be overstated.

    What the readings share at their start and at their end is searched only once.
    """
    head = _shared_start(readings)
    tail = _shared_start([reading[head:][::-1] for reading in readings])
    first = readings[0]
    forward = _EditTable(first[:head], heard, effort)
    backward = _EditTable(first[len(first) - tail :][::-1].copy(), heard[::-1].copy(), effort)
    middles = [
        _EditTable(reading[head : len(reading) - tail], heard, effort) for reading in readings
    ]
    goals = [len(heard) - len(reading) for reading in readings]
    edits: list[int] = []
    for low, high in _widening_bands(goals, edits):
        start, end = (table.last_row(_top_row(heard), low, high) for table in (forward, backward))
        rest = _running_sum(end)[::-1]
        rows = (middle.last_row(start, low + head, high + head) for middle in middles)
        edits[:] = [
            len(reading) + int((_running_sum(row) + rest).min())
            for reading, row in zip(readings, rows, strict=True)
        ]
    return edits


def mark_edits(
    said: Array, heard: Array, said_edits: Array, heard_edits: Array, effort: Effort
) -> None:
    table = _EditTable(said, heard, effort)
    edits: list[int] = []
    for low, high in _widening_bands([len(heard) - len(said)], edits):
        strips = table.fill(slice(0, len(said)), 0, _top_row(heard), low, high)
        edits[:] = [len(said) + int(strips[-1].last.sum())]
    reached = table.walk_back(strips, 0, len(heard), said_edits, heard_edits)
    heard_edits[:reached] = INSERTION


def _widening_bands(goals: list[int], edits: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of diagonals, until the caller has put a count in `edits` that no path can beat.

    A path of at most `band` edits to the diagonal of a goal stays between them (Ukkonen 1985).
    """
    band = max(map(abs, goals)) + _FIRST_BAND
    while True:
        yield -((band - min(goals)) // 2), (band + max(goals)) // 2
        if min(edits) <= band:
            return
        band = min(*edits, _BAND_GROWTH * band)


def _top_row(heard: Array) -> Array:
    return np.ones(len(heard), np.int8)


def _running_sum(slopes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(slopes)])


def _shared_start(readings: list[Array]) -> int:
    shortest = min(map(len, readings))
    differ = np.any([reading[:shortest] != readings[0][:shortest] for reading in readings], axis=0)
    return int(np.append(differ, True).argmax())


class _EditTable:
    def __init__(self, said: Array, heard: Array, effort: Effort) -> None:
        self.said, self.heard, self.effort = said, heard, effort
        # For each code, the rows of the current block that hold it.
        self.places = np.zeros(max(said.max(initial=0), heard.max(initial=0)) + 1, np.uint64)

    def last_row(self, above: Array, low: int, high: int) -> Array:
        strips = self.fill(slice(0, len(self.said)), 0, above, low, high)
        return strips[-1].last if strips else above

    def walk_back(
        self, strips: list[_Strip], left: int, column: int, said_edits: Array, heard_edits: Array
    ) -> int:
        """Mark the path from `column` of the last row, and return the column where it leaves.

        The strips' slopes start at the column `left`.
        """
        for strip in reversed(strips):
            start = left + _first_possible_column(strip, column - left)
            above = strip.above[start - left : column - left].copy()
            said, heard = self.said[strip.rows], self.heard[start:column]
            blocks = -(-len(said) // _BLOCK)
            everywhere = -len(self.said), len(self.heard)
            if blocks > 1 and blocks * len(heard) > _MOST_HELD:
                thinner = self.fill(strip.rows, start, above, *everywhere)
                column = self.walk_back(thinner, start, column, said_edits, heard_edits)
            else:
                held = np.empty((blocks, len(heard), 2), np.uint64)
                _descend(said, heard, above, *everywhere, self.places, held)
                edits = said_edits[strip.rows], heard_edits[start:column]
                column = start + _climb(said, heard, held, *edits)
        return column

    def fill(self, rows: slice, left: int, above: Array, low: int, high: int) -> list[_Strip]:
        """Fill rows from the column `left`, between two diagonals counted from their corner."""
        heard = self.heard[left : left + len(above)]
        least = min(_BLOCKS_WORTH_A_STRIP, _MOST_HELD // (len(heard) + 1))
        height = _BLOCK * max(1, least, (rows.stop - rows.start) // (_STRIPS * _BLOCK))
        strips = []
        for start, stop in itertools.pairwise([*range(rows.start, rows.stop, height), rows.stop]):
            self.effort.raise_if_stopped()
            last, shift = above.copy(), start - rows.start
            said = self.said[start:stop]
            _descend(said, heard, last, low + shift, high + shift, self.places, _NOTHING_HELD)
            strips.append(_Strip(slice(start, stop), above, last))
            above = last
        return strips


def _first_possible_column(strip: _Strip, column: int) -> int:
    """The leftmost column at which a cheapest path to `column` of the last row can come in.

    Each column further left takes one more insertion, less the slope of the row above.
    """
    rows = strip.rows.stop - strip.rows.start
    rise = rows + int(strip.last[:column].sum()) - int(strip.above[:column].sum())
    return int(_furthest_within(strip.above, column, rise + rows))


@kernel
def _furthest_within(above: Array, column: int, allowance: int) -> int:
    while column > 0 and allowance >= 1 - above[column - 1]:
        allowance -= 1 - above[column - 1]
        column -= 1
    return column


@kernel
def _descend(
    said: Array, heard: Array, slopes: Array, low: int, high: int, places: Array, held: Array
) -> None:
    """Turn the slopes of the row above `said` into those of its last row.

    Unless `held` is empty it gets, for each block and column, the cells that equal their
    diagonal neighbour and the cells that exceed their left neighbour.
    """
    one = np.uint64(1)
    for top in range(0, len(said), _BLOCK):
        block = said[top : top + _BLOCK]
        for row in range(len(block)):
            places[block[row]] |= one << np.uint64(row)
        bottom = np.uint64(len(block) - 1)
        start, stop = max(top + low, 0), max(top + len(block) + high, 0)
        tokens, band = heard[start:stop], slopes[start:stop]
        # The cells of a column that are 1 more, and 1 less, than the cell above them.
        more, less = ~np.uint64(0), np.uint64(0)
        for at in range(len(band)):
            rising, falling = np.uint64(band[at] > 0), np.uint64(band[at] < 0)
            equal = places[np.uint32(tokens[at])] | falling
            level = (((equal & more) + more) ^ more) | equal | less
            rises, falls = less | ~(level | more), more & level
            band[at] = np.int8((rises >> bottom) & one) - np.int8((falls >> bottom) & one)
            if len(held):
                held[top // _BLOCK, at, 0], held[top // _BLOCK, at, 1] = level, rises
            rises, falls = (rises << one) | rising, (falls << one) | falling
            more, less = falls | ~(level | rises), rises & level
        for row in range(len(block)):
            places[block[row]] = 0


@kernel
def _climb(said: Array, heard: Array, held: Array, said_edits: Array, heard_edits: Array) -> int:
    """Mark the path from the last cell up to the row above, and return its column there."""
    i, j = len(said), len(heard)
    while i > 0:
        block, bit = (i - 1) // _BLOCK, np.uint64(1) << np.uint64((i - 1) % _BLOCK)
        if j > 0 and said[i - 1] == heard[j - 1]:
            i, j = i - 1, j - 1
        elif j > 0 and not held[block, j - 1, 0] & bit:
            i, j = i - 1, j - 1
            said_edits[i] = heard_edits[j] = SUBSTITUTION
        elif j > 0 and held[block, j - 1, 1] & bit:
            j -= 1
            heard_edits[j] = INSERTION
        else:
            i -= 1
            said_edits[i] = DELETION
    return j
