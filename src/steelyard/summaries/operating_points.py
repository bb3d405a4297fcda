"""The counts at every distinct score."""

from typing import NamedTuple, Self

import numpy as np

from steelyard.inputs.labels import binary_pair, in_order
from steelyard.summaries.sample import Summary, check_same_setting
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Array, Ints, Label
from steelyard.support.display import count, grid
from steelyard.support.lazy import cached_property


class ScoreTable(NamedTuple):
    """Distinct scores, highest first, and the positives and negatives that have each."""

    scores: Array
    positives: Array
    negatives: Array

    @classmethod
    def of(cls, scores: Array, positives: Array, negatives: Array, *, runs: bool = False) -> Self:
        """Gather equal scores. `runs` says that they come as a few sorted runs."""
        order = np.argsort(scores, kind="stable" if runs else None)[::-1]
        scores = scores[order]
        starts = np.flatnonzero(np.concatenate([[len(scores) > 0], scores[1:] != scores[:-1]]))
        sums = [np.add.reduceat(side[order], starts) for side in (positives, negatives)]
        counted = sums[0] + sums[1] > 0
        return cls(scores[starts][counted], sums[0][counted], sums[1][counted])

    @classmethod
    def merged(cls, tables: "list[ScoreTable]") -> Self:
        columns = (
            np.concatenate([part[::-1] for part in parts]) for parts in zip(*tables, strict=True)
        )
        return cls.of(*columns, runs=True)

    def steps(self) -> Steps:
        at = np.flatnonzero(self.positives > 0)
        tp, alarms = (
            np.concatenate([[0.0], np.cumsum(side)])
            for side in (self.positives[at], self.negatives)
        )
        fp, fp_above = (alarms[np.concatenate([[0], ends])] for ends in (at + 1, at))
        infinite = self.negatives[0] if self.scores[0] == np.inf else 0
        return Steps(tp, fp, fp_above, alarms[-1], self.scores[at], infinite)


class OperatingPoints(Summary):
    """The false and true positives at each distinct score, highest first.

    Make them with `operating_points`. They stand in for the two arrays in every score metric,
    and those of separate batches add up.
    """

    def __init__(
        self, tables: list[ScoreTable], classes: tuple[Label, ...], pos_label: Label
    ) -> None:
        self._tables = tables
        self._classes = classes
        self._pos_label = pos_label

    @property
    def thresholds(self) -> Array:
        return self._table.scores

    @cached_property
    def fp(self) -> Array:
        return np.cumsum(self._table.negatives)

    @cached_property
    def tp(self) -> Array:
        return np.cumsum(self._table.positives)

    def __len__(self) -> int:
        return len(self.thresholds)

    def __repr__(self) -> str:
        shown = range(len(self)) if len(self) <= 10 else [*range(5), None, *range(-5, 0)]
        rows = [
            ["..."] * 3
            if row is None
            else [str(self.thresholds[row]), count(self.fp[row]), count(self.tp[row])]
            for row in shown
        ]
        return grid([["thresholds", "fp", "tp"], *rows], left=0)

    @property
    def _table(self) -> ScoreTable:
        if len(self._tables) > 1:
            self._tables = [ScoreTable.merged(self._tables)]
        return self._tables[0]

    @cached_property
    def _steps(self) -> Steps:
        return self._table.steps()

    def _plus(self, other: Self) -> Self:
        check_same_setting("pos_label", self._pos_label, other._pos_label)
        classes = in_order(self._classes + other._classes)
        binary_pair(classes, self._pos_label)
        # Merging only tables of like size keeps a long loop of additions at n log n.
        tables: list[ScoreTable] = []
        for table in sorted(self._tables + other._tables, key=lambda part: -len(part.scores)):
            tables.append(table)
            while len(tables) > 1 and 2 * len(tables[-1].scores) >= len(tables[-2].scores):
                tables[-2:] = [ScoreTable.merged(tables[-2:])]
        return type(self)(tables, classes, self._pos_label)


class PointsContent(NamedTuple):
    table: ScoreTable
    steps: Steps
    classes: tuple[Label, ...]
    pos_label: Label


def content_of(points: OperatingPoints) -> PointsContent:
    return PointsContent(points._table, points._steps, points._classes, points._pos_label)


def only_at(points: OperatingPoints, kept: Ints) -> OperatingPoints:
    """Some of the operating points, by their rising positions."""
    sides = (np.diff(counts[kept], prepend=0) for counts in (points.tp, points.fp))
    table = ScoreTable(points.thresholds[kept], *sides)
    return OperatingPoints([table], points._classes, points._pos_label)
