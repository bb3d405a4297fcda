"""Rows of true labels and scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steelyard.inputs.columns import case_weights, check_column_order, check_same_rows, numbers
from steelyard.inputs.labels import encode_classes, positive_rows
from steelyard.inputs.probabilities import truth_by_column
from steelyard.summaries.drawn_steps import Side, step_cells, step_tally
from steelyard.summaries.label_sample import LabelSample
from steelyard.summaries.operating_points import OperatingPoints, ScoreTable
from steelyard.summaries.ranking import rank, rising
from steelyard.summaries.sample import Cells, Sample, Tally
from steelyard.summaries.steps import ClassSteps, Steps
from steelyard.support.arrays import Array, Bools, Column, Floats, Ints, Label
from steelyard.support.lazy import cached_property
from steelyard.support.parallel import in_threads

_THREADS_FROM = 1 << 16


@dataclass(frozen=True)
class Order:
    """Each class's rows from the highest score down, and how many of them each step takes in."""

    positives: Ints
    negatives: Ints
    tp: Ints
    fp: Ints
    fp_above: Ints
    scores: Array
    infinite: int


class ScoreSample(Sample):
    def __init__(
        self,
        positive: Bools,
        scores: Array,
        weights: Floats | None,
        classes: tuple[Label, ...] = (0, 1),
        pos_label: Label = 1,
    ) -> None:
        self.positive = positive
        self.scores = scores
        self.weights = weights
        self.rows = len(scores)
        self.classes = classes
        self.pos_label = pos_label

    @classmethod
    def read(
        cls,
        y_true: Column,
        y_pred: Column,
        sample_weight: Column = None,
        pos_label: Label = None,
        argument: str = "y_pred",
    ) -> Self:
        check_same_rows({"y_true": y_true, argument: y_pred, "sample_weight": sample_weight})
        truth = encode_classes(y_true, "y_true")
        positive, pos_label = positive_rows(truth, pos_label)
        scores = numbers(y_pred, argument)
        return cls(positive, scores, case_weights(sample_weight), truth.values, pos_label)

    def _summarise(self) -> Steps:
        if self.weights is None:
            return rank(self.positive, self.scores)
        order = self.order
        found, alarms = (
            np.concatenate([[0.0], np.cumsum(self.weights[rows])])
            for rows in (order.positives, order.negatives)
        )
        tp, fp, fp_above = found[order.tp], alarms[order.fp], alarms[order.fp_above]
        return Steps(tp, fp, fp_above, alarms[-1], order.scores, alarms[order.infinite])

    @cached_property
    def order(self) -> Order:
        def falling(rows: Bools) -> Ints:
            return rising(self.scores, rows)[::-1]

        sides = [self.positive, ~self.positive]
        run = in_threads if self.rows >= _THREADS_FROM else map
        positives, negatives = run(falling, sides)
        steps = self.summary if self.weights is None else rank(self.positive, self.scores)
        assert steps.scores is not None
        tp, fp, above = (counts.astype(np.intp) for counts in (steps.tp, steps.fp, steps.fp_above))
        infinite = int(steps.negatives_at_infinity)
        return Order(positives, negatives, tp, fp, above, steps.scores, infinite)

    def points(self) -> OperatingPoints:
        weights = np.ones(self.rows, np.int64) if self.weights is None else self.weights
        table = ScoreTable.of(self.scores, weights * self.positive, weights * ~self.positive)
        return OperatingPoints([table], self.classes, self.pos_label)

    def flagging(self, threshold: float) -> LabelSample:
        return LabelSample.flagging(self.positive, flagged(self.scores, threshold), self.weights)

    def cells(self) -> Cells | None:
        return step_cells(self.summary)

    def places(self) -> Ints:
        """Each row's place in sorted order. Rows numbered so are read without a look-up."""
        places = np.empty(self.rows, np.intp)
        places[np.concatenate([self.order.positives, self.order.negatives])] = np.arange(self.rows)
        return places

    def true_class(self) -> Ints:
        return self.positive.view(np.uint8)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.positive[rows], self.scores[rows], self._weights_of(rows))

    def joined(self, other: Self) -> Self:
        # Two models' scores may be on different scales, and their ranks are not.
        ranks = np.concatenate([_midranks(self.scores), _midranks(other.scores)])
        return type(self)(np.tile(self.positive, 2), ranks, self._weights_twice())

    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        order = self.order
        positives, negatives = (
            Side(rows if unit_of_row is None else unit_of_row[rows], self._weights_of(rows))
            for rows in (order.positives, order.negatives)
        )
        return step_tally(positives, negatives, order.tp, order.fp, order.fp_above)


def flagged(scores: Array, threshold: float) -> Bools:
    # A threshold past the range of float32 scores rightly becomes infinite.
    with np.errstate(over="ignore"):
        return scores >= threshold


def _midranks(scores: Array) -> Floats:
    _, level, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(sizes) - sizes / 2)[level]
    return ranks


class ClassScoreSample(Sample):
    """A score for each class. As `pooled`, every score counts in one ranking."""

    def __init__(
        self,
        classes: tuple[Label, ...],
        true: Ints,
        scores: Array,
        weights: Floats | None,
        pooled: bool = False,
    ) -> None:
        self.classes = classes
        self.true = true
        self.scores = scores
        self.weights = weights
        self.rows = len(true)
        self.pooled = pooled

    @classmethod
    def read(
        cls, y_true: Column, y_pred: Column, sample_weight: Column, labels: Column, pooled: bool
    ) -> Self:
        check_same_rows({"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight})
        scores = numbers(y_pred, "y_pred", matrix=True)
        truth = truth_by_column(y_true, scores.shape[1], labels, "y_pred")
        check_column_order(y_pred, truth.values, "y_pred")
        return cls(truth.values, truth.codes, scores, case_weights(sample_weight), pooled)

    @cached_property
    def _parts(self) -> list[ScoreSample]:
        codes = np.arange(len(self.classes))
        if not self.pooled:
            return [ScoreSample(self.true == c, self.scores[:, c], self.weights) for c in codes]
        weights = None if self.weights is None else np.repeat(self.weights, len(codes))
        return [ScoreSample((self.true[:, None] == codes).ravel(), self.scores.ravel(), weights)]

    def _gather(self, steps: list[Steps]) -> Steps | ClassSteps:
        return steps[0] if self.pooled else ClassSteps(self.classes, tuple(steps))

    def _summarise(self) -> Steps | ClassSteps:
        return self._gather([part.summary for part in self._parts])

    def resample_size(self, units: int) -> int:
        return self.scores.size

    def true_class(self) -> Ints:
        return self.true

    def take(self, rows: Ints) -> Self:
        columns = self.true[rows], self.scores[rows], self._weights_of(rows)
        return type(self)(self.classes, *columns, self.pooled)

    def joined(self, other: Self) -> Self:
        columns = np.tile(self.true, 2), np.vstack([self.scores, other.scores])
        return type(self)(self.classes, *columns, self._weights_twice(), self.pooled)

    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        if self.pooled:
            own = np.arange(self.rows) if unit_of_row is None else unit_of_row
            unit_of_row = np.repeat(own, len(self.classes))
        tallies = [part.tally(unit_of_row, units) for part in self._parts]
        return lambda drawn: self._gather([tally(drawn) for tally in tallies])
