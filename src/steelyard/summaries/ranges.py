"""An exact ranking without a global table.

Each chunk's scores are sorted by class and kept. They are then cut into ranges of scores, so that
ties stay together, and each range is ranked alone and raised by the totals of those above it.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.runner import Arrays, Task
from steelyard.sources.streamed import StreamedSource
from steelyard.summaries.operating_points import ScoreTable
from steelyard.summaries.ranking import rank, weigh
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    selected,
    sort_in_place,
    starts_of_runs,
)
from steelyard.support.lazy import cached_property

T = TypeVar("T")

# Which rows of a chunk are positive, and their scores.
Read = Callable[[Chunk], tuple[Bools, Array]]

SIDES = "positive", "negative"
# Every sorted run shows this many of its scores, evenly spaced, for choosing the cuts.
_FENCES = 2048
# What ranking a range and applying formulae to it takes, at most.
_BYTES_A_SCORE = 400


@dataclass(frozen=True)
class Range:
    """The rows within a range of scores. Totals are of positives and negatives, in that order."""

    pieces: Sequence[Arrays]
    above: Floats
    through: Floats
    totals: Floats
    # In all the ranges.
    rows: int

    def _sides(self, column: str) -> list[list[Array]]:
        """Each side's values. A run without weights has one row a score."""
        return [
            [
                piece[f"{side} {column}"]
                if f"{side} {column}" in piece
                else np.ones(len(piece[f"{side} scores"]), np.int64)
                for piece in self.pieces
            ]
            for side in SIDES
        ]

    @cached_property
    def _scores(self) -> tuple[Array, Array]:
        positives, negatives = self._sides("scores")
        scores = np.concatenate(positives + negatives)
        positive = np.zeros(len(scores), bool)
        positive[: sum(map(len, positives))] = True
        return positive, scores

    def _weights(self) -> Array:
        return np.concatenate([part for side in self._sides("weights") for part in side])

    def table(self) -> ScoreTable:
        (positive, scores), weights = self._scores, self._weights()
        return ScoreTable.of(scores, weights * positive, weights * ~positive, runs=True)

    def steps(self) -> Steps:
        """The steps of these rows alone."""
        weighted = any(f"{side} weights" in piece for piece in self.pieces for side in SIDES)
        if weighted:
            return weigh(*self._scores, self._weights().astype(np.float64, copy=False), self.rows)
        return rank(*self._scores, self.rows)


class Ranges:
    """Scores in ranges, highest first. `through[i]` is the weight in range i and those above."""

    def __init__(self, source: StreamedSource, read: Read, names: Sequence[str]) -> None:
        self.runner, self._rows = source.runner, source.size
        self._runs = self.runner.keep(source.tasks(partial(_sorted_runs, read), names), "Sorting")
        fences, strides, positives = zip(*self._of_runs(_fences), strict=True)
        # Equal scores in separate chunks count separately.
        self.most_steps: int = sum(positives)
        scores = np.concatenate(fences)
        order = np.argsort(scores)
        scores, below = scores[order], np.cumsum(np.concatenate(strides)[order])
        size = max(self.runner.task_memory // _BYTES_A_SCORE, 1)
        # Each cut is a score that occurs, so that no range is empty.
        cuts = scores[np.searchsorted(below, np.arange(0, below[-1], size), "right")]
        cuts = cuts[starts_of_runs(cuts)]
        self.lowest = cuts[0]
        self._edges, weights = zip(*self._of_runs(partial(_cut, cuts)), strict=True)
        self.through: Floats = np.cumsum(sum(weights)[::-1], axis=0)  # type: ignore[index]
        self.totals: Floats = self.through[-1]

    def __len__(self) -> int:
        return len(self.through)

    def _of_runs(self, function: Callable[[Arrays], T]) -> Iterator[T]:
        return self.runner.results([Task(function, run) for run in self._runs], "Cutting")

    def each(self, function: Callable[[Range], T], only: int | None = None) -> list[T]:
        tasks = []
        for index in range(len(self)) if only is None else [only]:
            spans = (edges[len(self) - 1 - index :][:2] for edges in self._edges)
            pieces = [
                Task(partial(_piece, span), run)
                for span, run in zip(spans, self._runs, strict=True)
                if (span[0] < span[1]).any()
            ]
            above = self.through[index - 1] if index else np.zeros(2)
            totals = above, self.through[index], self.totals, self._rows
            tasks.append(Task(partial(_of_range, function, totals), *pieces))
        # Left where a thread made it, a small result would pin the large freed blocks around it.
        return [deepcopy(result) for result in self.runner.results(tasks, "Ranking")]


def _of_range(function: Callable[[Range], T], totals: Any, *pieces: Arrays) -> T:
    with np.errstate(all="ignore"):
        return function(Range(pieces, *totals))


def _stride(scores: Array) -> int:
    return len(scores) // _FENCES + 1


def _sorted_runs(read: Read, chunk: Chunk) -> Arrays:
    """Each class's scores, lowest first. Long ties become one score with a weight."""
    (positive, every), mass = read(chunk), chunk.mass()
    runs: Arrays = {}
    for side, rows in zip(SIDES, (positive, ~positive), strict=True):
        rows = rows if mass is None else rows & (mass > 0)
        scores, weights = selected(every, rows), None
        if mass is None:
            scores = sort_in_place(scores)
        else:
            order = scores.argsort()
            scores, weights = scores.take(order), selected(mass, rows).take(order)
        fences = scores[:: _stride(scores)]
        if (fences[1:] == fences[:-1]).any():
            starts = np.flatnonzero(starts_of_runs(scores))
            sizes = np.diff(starts, append=len(scores))
            weights = sizes if weights is None else np.add.reduceat(weights, starts)
            scores = scores[starts]
        runs[f"{side} scores"] = scores
        if weights is not None:
            runs[f"{side} weights"] = weights
    return runs


def _fences(runs: Arrays) -> tuple[Array, Ints, int]:
    """Evenly spaced scores, how many each stands for, and how many the positives have."""
    sides = [runs[f"{side} scores"] for side in SIDES]
    fences = [scores[:: _stride(scores)] for scores in sides]
    strides = np.repeat([_stride(scores) for scores in sides], [len(part) for part in fences])
    return np.concatenate(fences), strides, len(sides[0])


def _cut(cuts: Array, runs: Arrays) -> tuple[Ints, Floats]:
    """Where each side's ranges start, lowest first, and the weight within each."""
    edges, totals = [], []
    for side in SIDES:
        scores, weights = runs[f"{side} scores"], runs.get(f"{side} weights")
        at = np.append(np.searchsorted(scores, cuts), len(scores))
        edges.append(at)
        totals.append(
            np.diff(at) if weights is None else [part.sum() for part in np.split(weights, at[1:-1])]
        )
    return np.column_stack(edges), np.column_stack(totals).astype(np.float64)


def _piece(span: Ints, runs: Arrays) -> Arrays:
    piece = {}
    for name, values in runs.items():
        side, column = name.split()
        part = values[slice(*span[:, SIDES.index(side)])]
        # Ties elsewhere in the run need not slow this range down.
        if column != "weights" or part.dtype.kind == "f" or (part != 1).any():
            piece[name] = part.copy()
    return piece
