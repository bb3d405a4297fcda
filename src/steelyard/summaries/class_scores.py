"""Samples with a score for each class, which is ranked against the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from steelyard.inputs.columns import numbers, shape_of
from steelyard.inputs.probabilities import truth_by_column
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.drawn_steps import table_tally
from steelyard.summaries.ranking import place, rank, weigh
from steelyard.summaries.sample import Sample, Tally, Units, twice
from steelyard.summaries.steps import ClassSteps, Steps
from steelyard.summaries.terms import CLASSES, Rows, Term, Totals
from steelyard.support.arrays import Array, Bools, Column, Ints, Label
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property
from steelyard.support.limits import MAX_CLASSES

_MANY_SCORES = 500_000


class ClassScoreRows(Rows):
    def __init__(self, labels: tuple[Label, ...], true: Ints, scores: Array) -> None:
        super().__init__(true=true, scores=scores)
        self.labels = labels

    def classes(self) -> Term:
        return Term(len(self.labels), self.columns["true"])

    def rankings(self, pooled: bool) -> list[tuple[Bools, Array]]:
        """Which scores are of the true class: in each column or, if pooled, in all as one."""
        true, scores, codes = self.columns["true"], self.columns["scores"], range(len(self.labels))
        if pooled:
            return [((true[:, None] == np.array(codes)).ravel(), scores.ravel())]
        return [(true == code, column) for code, column in enumerate(scores.T.copy())]


class _PlacedClassRows(Rows):
    def __init__(self, steps: Sequence[int], true: Ints, cells: Ints) -> None:
        super().__init__(true=true, cells=cells)
        self.steps = steps

    def classes(self) -> Term:
        return Term(len(self.steps), self.columns["true"])

    def cells(self, column: int) -> Term:
        return Term(3 * self.steps[column] + 1, self.columns["cells"][:, column])


class _PlacedClasses(Sample[_PlacedClassRows, Steps | ClassSteps]):
    def __init__(self, scores: "ClassScores", chunk: Chunk) -> None:
        rows, self._pooled = scores.rows(chunk), scores.pooled
        levels, cells = zip(*(place(*each) for each in rows.rankings(self._pooled)), strict=True)
        self.classes, steps = scores.classes, [len(each) for each in levels]
        if self._pooled:
            placed = _PlacedClassRows(
                steps * len(self.classes), rows.columns["true"], cells[0].reshape(len(rows), -1)
            )
        else:
            placed = _PlacedClassRows(steps, rows.columns["true"], np.array(cells).T)
        super().__init__(scores.source, chunk.hold(placed), ())
        self.width = 3 * sum(placed.steps) + len(self.classes)

    def summary_from(self, totals: Totals) -> Steps | ClassSteps:
        cells = (totals(("cells", column)) for column in range(len(self.classes)))
        if self._pooled:
            return replace(Steps.of_cells(sum(cells)), pooled_classes=partial(totals, CLASSES))
        return ClassSteps(self.classes, tuple(map(Steps.of_cells, cells)))

    def tally(self, units: Units) -> tuple[Tally, int]:
        if self._pooled:
            return super().tally(units)[0], self.width
        tables = [self.unit_tables(units)(("cells", c)) for c in range(len(self.classes))]
        tallies = [table_tally(table) for table in tables]
        size = sum(len(table.amounts) for table in tables)
        return lambda drawn: ClassSteps(self.classes, tuple(t(drawn) for t in tallies)), size


class ClassScores(Sample[ClassScoreRows, Steps | ClassSteps]):
    """As `pooled`, every score counts in one ranking. The rows must be in memory."""

    adds_by_group = False

    def __init__(
        self, source: Source, read: Callable[[Chunk], ClassScoreRows], pooled: bool = False
    ) -> None:
        self._chunk = source.in_one_chunk("ranking a column of scores for each class", "y_pred")
        if (ignored := source.ignored_label) in self._chunk.read(read).labels:
            read = partial(_without_class, read, ignored)
        super().__init__(source, read, ())
        self.pooled, self.classes = pooled, self.rows(source.chunk).labels
        self.slow_to_resample = source.size * len(self.classes) > _MANY_SCORES

    @classmethod
    def of(cls, source: Source, argument: str, labels: Column, pooled: bool) -> Self:
        return cls(source, partial(_read, argument, labels), pooled)

    def _summarise(self) -> Steps | ClassSteps:
        rankings, mass = self.rows(self._chunk).rankings(self.pooled), self._chunk.mass()
        mass = np.repeat(mass, len(self.classes)) if self.pooled and mass is not None else mass
        steps = [rank(*ranking) if mass is None else weigh(*ranking, mass) for ranking in rankings]
        if self.pooled:
            return replace(steps[0], pooled_classes=partial(self.total, CLASSES))
        return ClassSteps(self.classes, tuple(steps))

    @cached_property
    def _placed(self) -> _PlacedClasses:
        return _PlacedClasses(self, self._chunk)

    def summary_from(self, totals: Totals) -> Steps | ClassSteps:
        return self._placed.summary_from(totals)

    def for_influence(self) -> Sample[Any, Steps | ClassSteps]:
        return self._placed

    def tally(self, units: Units) -> tuple[Tally, int]:
        return self._placed.tally(units)

    def on(self, source: Source, *, by_group: bool = False) -> Self:
        return type(self)(source, self.read, self.pooled)

    def joined(self, other: Self) -> Sample[Any, Steps | ClassSteps]:
        both = twice(self._chunk)
        rows = self.rows(self._chunk).joined(other.rows(self._chunk))
        return ClassScores(both, both.chunk.hold(rows), self.pooled)


def _without_class(
    read: Callable[[Chunk], ClassScoreRows], ignored: Label, chunk: Chunk
) -> ClassScoreRows:
    rows = chunk.read(read)
    column, true = rows.labels.index(ignored), rows.columns["true"]
    labels = rows.labels[:column] + rows.labels[column + 1 :]
    return ClassScoreRows(
        labels, true - (true > column), np.delete(rows.columns["scores"], column, 1)
    )


def _read(argument: str, labels: Column, chunk: Chunk) -> ClassScoreRows:
    if (columns := shape_of(chunk[argument])[-1]) > MAX_CLASSES:
        problem = f"it has {columns:,} columns, past ranking's limit of {MAX_CLASSES:,} classes."
        raise InputError(f"{problem} Use top_k_accuracy for a vocabulary.", argument)
    scores = numbers(chunk[argument], argument, matrix=True)
    truth = truth_by_column(chunk["y_true"], chunk[argument], scores.shape[1], labels, argument)
    return ClassScoreRows(truth.values, truth.codes, scores)
