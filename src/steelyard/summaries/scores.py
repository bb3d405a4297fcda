"""Samples of true labels and scores."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from steelyard.inputs.columns import numbers
from steelyard.inputs.labels import positive_rows
from steelyard.inputs.probabilities import check_row_sums, positive_column
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import MemorySource, Source, added, out_of_core
from steelyard.sources.streamed import StreamedSource
from steelyard.summaries.confusion import Counts
from steelyard.summaries.drawn_steps import step_cells
from steelyard.summaries.labels import LabelRows, Labels
from steelyard.summaries.merged_steps import (
    MergedSteps,
    Question,
    even_marks,
    marked_steps,
    ranked,
)
from steelyard.summaries.operating_points import OperatingPoints, ScoreTable, content_of
from steelyard.summaries.placed import CELLS, Placed, PlacedRows, placed_by_group
from steelyard.summaries.ranges import Range, Ranges
from steelyard.summaries.ranking import cells_among, place, rank, weigh
from steelyard.summaries.rules import Chosen, Rule
from steelyard.summaries.sample import Cells, Part, Sample, Tally, Units, twice
from steelyard.summaries.steps import Steps
from steelyard.summaries.terms import CLASSES, Rows, Term, Totals
from steelyard.support.arrays import Array, Bools, Column, Floats, Ints, Label
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

# A chunk to which of its rows are positive, and their scores.
ReadScores = Callable[[Chunk], "ScoreRows"]

# Streamed rows are resampled on about twice this many steps, and drawn on twice as many as this.
_RESAMPLED_MARKS, _OUTLINE_MARKS = 128, 2000


class ScoreRows(Rows):
    def __init__(self, positive: Bools, scores: Array) -> None:
        super().__init__(positive=positive, scores=scores)

    @property
    def pair(self) -> tuple[Bools, Array]:
        return self.columns["positive"], self.columns["scores"]

    def classes(self) -> Term:
        return Term(2, self.columns["positive"].view(np.uint8))

    def joined(self, other: Self) -> Self:
        # Two models' scores may be on different scales, and their ranks are not.
        ranks = np.concatenate([_midranks(rows.columns["scores"]) for rows in (self, other)])
        return type(self)(np.tile(self.columns["positive"], 2), ranks)


class Scores(Sample[ScoreRows, Steps]):
    """One score a row. `labels` are the classes of the truth as the caller spells them."""

    classes = False, True
    is_ranking = True
    of_own_rows = "summary", "_places", "placed", "_ranges"

    def __init__(
        self,
        source: Source,
        read: ReadScores,
        names: Sequence[str],
        labels: tuple[Label, ...] = (0, 1),
        pos_label: Label = 1,
    ) -> None:
        super().__init__(source, read, names)
        self.labels, self.pos_label = labels, pos_label
        self._forget()

    def _forget(self) -> None:
        self._questions: dict[Hashable, Question] = {}
        self._rules: set[Rule] = set()
        self._flagging: dict[float | None, Labels] = {}
        self._chosen: dict[Rule, Chosen] = {}

    @classmethod
    def of(
        cls, source: Source, argument: str, pos_label: Label = None, order: Column = None
    ) -> Self:
        """The column may also hold both classes' probabilities, sorted or in the given `order`."""
        if (columns := source.columns_in(argument)) > 2:
            if not source.in_memory:
                raise out_of_core("ranking a column of scores for each class", argument)
            raise InputError(f"it has {columns} columns. Pass the one that is meant.", argument)
        labels, positive = source.check_labels("y_true", partial(_two_classes, pos_label))
        read = partial(_read, argument, positive, order)
        sample = cls(source, read, ["y_true", argument], labels, positive)
        _ = sample.rows_in_memory
        return sample

    @classmethod
    def of_points(cls, points: OperatingPoints) -> Self:
        """A positive and a negative row at each score, which stand for their counts."""
        table, steps, labels, pos_label = content_of(points)
        amounts = np.append(table.positives, table.negatives)
        positive, held = np.arange(len(amounts)) < len(table.scores), amounts > 0
        chunk = Chunk.of_amounts(amounts[held])
        read = chunk.hold(ScoreRows(positive[held], np.tile(table.scores, 2)[held]))
        sample = cls(MemorySource(chunk), read, (), labels, pos_label)
        sample.summary, sample.has_rows = steps, not sample.source.weighted
        return sample

    def on(self, source: Source, *, by_group: bool = False) -> Self:
        sample = super().on(source, by_group=by_group)
        sample._forget()
        return sample

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in super().__getstate__().items() if k not in self.of_own_rows}
        return {**state, "_questions": {}, "_flagging": {}, "_chosen": {}}

    @cached_property
    def _ranges(self) -> Ranges:
        assert isinstance(self.source, StreamedSource)
        return Ranges(self.source, partial(_pair, self.read), self.names)

    def summary_from(self, totals: Totals) -> Steps:
        return self.placed.summary_from(totals)

    def _summarise(self) -> Steps:
        if self.source.in_memory:
            pair, mass = self.rows(self.source.chunk).pair, self.source.chunk.mass()
            return rank(*pair) if mass is None else weigh(*pair, mass, 0, lambda: self._places)
        self.know(CLASSES, 1, self._ranges.totals[::-1])
        choosers = [partial(rule.steps_around, self._held_rows(rule)) for rule in self._rules]
        return ranked(self._ranges, self.source.size, choosers, self._questions)

    def expect(self, key: Hashable, question: Question) -> None:
        self._questions[key] = question

    def expect_rule(self, rule: Rule) -> None:
        """See to it that the summary holds the very steps that this rule reads."""
        if rule not in self._rules and isinstance(vars(self).get("summary"), MergedSteps):
            del self.summary
        self._rules.add(rule)

    @cached_property
    def _places(self) -> tuple[Array, Ints]:
        return place(*self.rows(self.source.chunk).pair)

    @cached_property
    def placed(self) -> Placed:
        if self.source.in_memory:
            levels, cells = self._places
            read = self.source.chunk.hold(PlacedRows(len(levels), cells))
            return Placed(self.source, read, (), len(levels))
        sample = self._among(np.arange(1, len(self.summary.tp)))
        sample.know(CELLS, 1, self.summary.cells())
        return sample

    def _among(self, steps: Ints) -> Placed:
        assert self.summary.scores is not None
        read = partial(_place_among, self.read, self.summary.scores[steps - 1])
        sample = Placed(self.source, read, self.names, len(steps))
        for power in range(3) if self.source.weighted else [1]:
            sample.know(CLASSES, power, self.class_totals(power))
        return sample

    def _marked(self, marks: int) -> Ints:
        steps = self.summary
        totals = np.array([steps.positives, steps.negatives])
        return marked_steps(steps.tp, steps.fp, even_marks(totals, marks))

    def for_influence(self) -> Sample[Any, Steps]:
        return self.placed

    def cells(self, others: Sequence[Any]) -> Cells | None:
        return None if others else step_cells(self.summary)

    def tally(self, units: Units) -> tuple[Tally, int]:
        if self.source.in_memory or len(self.summary.tp) <= 4 * _RESAMPLED_MARKS:
            return self.placed.tally(units)
        return self._among(self._marked(_RESAMPLED_MARKS)).tally(units)

    @property
    def has_exact_cells(self) -> bool:
        return not isinstance(self.summary, MergedSteps)

    def row_order(self) -> Ints | None:
        rows = self.placed.rows_in_memory
        return None if rows is None else rows.columns["cells"]

    def joined(self, other: Self) -> Sample[Any, Steps]:
        chunk = self.source.chunk
        both = twice(chunk)
        return Scores(both, both.chunk.hold(self.rows(chunk).joined(other.rows(chunk))), ())

    def by_group(self, source: Source, others: Sequence[Any]) -> list[Part] | None:
        if not source.in_memory:
            return None
        return placed_by_group(source, [model.placed for model in (self, *others)])

    def flagging(self, threshold: float | None) -> Labels:
        """The rows as labels, flagged from a threshold up. None flags nothing."""
        if threshold not in self._flagging:
            read = partial(_flag, self.read, threshold)
            self._flagging[threshold] = Labels(self.source, read, self.names)
        return self._flagging[threshold]

    def _held_rows(self, rule: Rule) -> float:
        weight, squares = (self.class_totals(power) @ rule.classes for power in (1, 2))
        return float(weight**2 / squares) if squares else 1.0

    def threshold(self, rule: Rule) -> float | None:
        """The rule's threshold, or None where it flags nothing."""
        self.expect_rule(rule)
        with np.errstate(all="ignore"):
            step = int(rule.step(self.summary)[0])
        assert self.summary.scores is not None
        # -0.0 ties with 0.0, and which of them stands for both depends on the order of the rows.
        threshold: float | None = self.summary.scores[step - 1].item() + 0 if step else None
        return threshold

    def chosen(self, rule: Rule) -> Chosen:
        if rule not in self._chosen:
            flagged = self.flagging(self.threshold(rule))
            self._chosen[rule] = Chosen(flagged, rule, self.summary, self._held_rows(rule))
        return self._chosen[rule]

    def points(self) -> OperatingPoints:
        """Every operating point: as many as there are distinct scores."""
        points: OperatingPoints = added(self.each(partial(_points, self.labels, self.pos_label)))
        return points

    def lasting(self) -> Self | OperatingPoints:
        """Of rows in chunks, enough real operating points to draw the curve."""
        if self.source.in_memory:
            return self
        steps, kept = self.summary, self._marked(_OUTLINE_MARKS)
        assert steps.scores is not None
        return self._some_points(steps.scores[kept - 1], steps.tp[kept], steps.fp[kept])

    def best_points(self, merit: Callable[[Counts], Floats]) -> OperatingPoints:
        """Operating points among which is the first that is best by some merit."""
        if self.source.in_memory:
            return self.points()
        candidates = self._ranges.each(partial(_best_of_range, merit))
        return self._some_points(*map(np.concatenate, zip(*candidates, strict=True)))

    def _some_points(self, scores: Array, tp: Floats, fp: Floats) -> OperatingPoints:
        """These operating points and the last, at which everything is flagged."""
        ranges, kind = self._ranges, np.float64 if self.source.weighted else np.int64
        sides = [
            np.diff(counts, prepend=0, append=total).astype(kind)
            for counts, total in zip((tp, fp), ranges.totals, strict=True)
        ]
        table = ScoreTable.of(np.append(scores, ranges.lowest), *sides)
        return OperatingPoints([table], self.labels, self.pos_label)


def flagged(scores: Array, threshold: float) -> Bools:
    # A threshold past the range of float32 scores rightly becomes infinite.
    with np.errstate(over="ignore"):
        return scores >= threshold


def _two_classes(pos_label: Label, truth: Any) -> tuple[tuple[Label, ...], Label]:
    return truth.values, positive_rows(truth, pos_label)[1]


def _read(argument: str, positive: Label, order: Column, chunk: Chunk) -> ScoreRows:
    truth, scores = chunk.coded("y_true"), numbers(chunk[argument], argument, matrix=True)
    if scores.ndim == 2:
        check_row_sums(scores, argument, "Pass one score a row: of two logits, their difference.")
        column = positive_column(chunk[argument], truth.values, positive, order, argument)
        scores = np.ascontiguousarray(scores[:, column])
    return ScoreRows(truth.rows_of(positive), scores)


def _pair(read: ReadScores, chunk: Chunk) -> tuple[Bools, Array]:
    return chunk.read(read).pair


def _flag(read: ReadScores, threshold: float | None, chunk: Chunk) -> LabelRows:
    positive, scores = chunk.read(read).pair
    flags = np.zeros_like(positive) if threshold is None else flagged(scores, threshold)
    return LabelRows.flagging(positive, flags)


def _place_among(read: ReadScores, levels: Array, chunk: Chunk) -> PlacedRows:
    # Only a positive of weight 0 can lie below the last level.
    cells = np.minimum(cells_among(levels, *chunk.read(read).pair), 3 * len(levels))
    return PlacedRows(len(levels), cells)


def _midranks(scores: Array) -> Floats:
    _, level, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(sizes) - sizes / 2)[level]
    return ranks


def _points(
    labels: tuple[Label, ...], pos_label: Label, chunk: Chunk, rows: ScoreRows
) -> OperatingPoints:
    (positive, scores), mass = rows.pair, chunk.mass()
    amounts: Array = np.ones(len(rows)) if mass is None else mass
    amounts = amounts.astype(np.int64) if chunk.weights is None else amounts
    table = ScoreTable.of(scores, amounts * positive, amounts * ~positive)
    return OperatingPoints([table], labels, pos_label)


def _best_of_range(merit: Callable[[Counts], Floats], part: Range) -> tuple[Array, Array, Array]:
    table = part.table()
    tp, fp = np.minimum(part.above + np.column_stack(table[1:]).cumsum(axis=0), part.through).T
    merits = merit(Counts(tp, part.totals[0] - tp, fp, part.totals[1] - fp))
    best = np.unique([0, np.argmax(np.where(np.isnan(merits), -math.inf, merits))])
    return table.scores[best], tp[best], fp[best]
