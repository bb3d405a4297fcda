"""The cheapest paths through two transcripts that may both hold alternatives.

Ties fall as in sclite: the full table is filled over the arcs of two networks, and walked back.
"""

from collections.abc import Mapping

from steelyard.alignment.effort import Effort
from steelyard.alignment.kinds import COSTS
from steelyard.inputs.text import Part
from steelyard.support.arrays import Array

# Passing an arc without a token costs 1, and every other cost is scaled far above that.
_SCALE = 2**20


class Network:
    """Arcs in reading order. Arc 0 is the start, and each other arc holds a token or none."""

    def __init__(self, parts: list[Part], codes: Mapping[str, Array]) -> None:
        self.codes = codes
        self.tokens: list[int | None] = [None]
        self.before: list[list[int]] = [[]]
        # Each stretch of text, by its last arc.
        self.stretches: dict[int, str] = {}
        self.ends = self._add(parts, [0])

    def _add(self, parts: list[Part], ends: list[int]) -> list[int]:
        for part in parts or [""]:
            if isinstance(part, tuple):
                ends = [end for option in part for end in self._add(option, ends)]
                continue
            for token in (self.codes[part].tolist() if part else []) or [None]:
                self.tokens.append(token)
                self.before.append(ends)
                ends = [len(self.tokens) - 1]
            self.stretches[ends[0]] = part
        return ends

    def gaps(self, gap: int) -> list[int]:
        return [1 if token is None else gap for token in self.tokens]

    def reading(self, arcs: set[int]) -> list[str]:
        return [text for arc, text in self.stretches.items() if arc in arcs and text]


def cheapest_paths(
    said: Network, heard: Network, costs: str, effort: Effort
) -> tuple[list[str], list[str]]:
    substitution, gap = (cost * _SCALE for cost in COSTS[costs])
    deleting, inserting = said.gaps(gap), heard.gaps(gap)
    table: list[list[int]] = []

    def moves(i: int, j: int) -> list[tuple[int, int, int]]:
        """The ways into a cell, the preferred first: a cost, and the cell that it comes from."""
        ways = []
        if said.tokens[i] is not None and heard.tokens[j] is not None:
            step = substitution * (said.tokens[i] != heard.tokens[j])
            ways = [(table[a][b] + step, a, b) for a in said.before[i] for b in heard.before[j]]
        ways += [(table[i][b] + inserting[j], i, b) for b in heard.before[j]]
        return ways + [(table[a][j] + deleting[i], a, j) for a in said.before[i]]

    for i in range(len(said.tokens)):
        effort.raise_if_stopped()
        table.append([])
        for j in range(len(heard.tokens)):
            table[i].append(min(moves(i, j))[0] if i or j else 0)

    path = [min(((i, j) for i in said.ends for j in heard.ends), key=lambda c: table[c[0]][c[1]])]
    while path[-1] != (0, 0):
        path.append(min(moves(*path[-1]), key=lambda way: way[0])[1:])
    return said.reading({i for i, _ in path}), heard.reading({j for _, j in path})
