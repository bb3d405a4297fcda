"""What each row scores by itself, and how far it moves the value of them all."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from steelyard.inference.evaluation import Evaluation
from steelyard.inference.influence import Influence, Tracer, slope_of
from steelyard.metrics.declaration import AnySample, Measure
from steelyard.metrics.formula import Ratio
from steelyard.sources.chunk import Chunk
from steelyard.summaries.scores import Scores
from steelyard.summaries.terms import Key, Rows, weighed
from steelyard.support.arrays import Floats


def row_influences(influence: Influence, chunk: Chunk) -> Floats:
    """The influence of one observation of each row, as if it had a weight of 1."""
    sample, gradient = influence
    rows = sample.rows(chunk)
    each = (sample.term(rows, key).dot(slopes[0], len(rows)) for key, slopes in gradient.items())
    first = next(each, None)
    return np.zeros(len(rows)) if first is None else sum(each, first)


def weighted_influences(measure: Measure, sample: AnySample) -> Floats:
    """Each row's weight times the derivative of the metric's value with respect to that weight.

    All are NaN where the value is not finite.
    """
    if (influence := influence_on(measure, sample)) is None:
        return np.full(sample.source.size, np.nan)
    chunks = sample.source.each(partial(_weighted, influence), influence.sample.names)
    return np.concatenate(list(chunks))


def influence_on(measure: Measure, sample: AnySample) -> Influence | None:
    """On the value itself, and not on the scale of its interval. None unless it is finite."""
    if not math.isfinite(measure.value(sample.summary)):
        return None
    if (rule := measure.rule) and isinstance(sample, Scores):
        sample = sample.chosen(rule)
    with np.errstate(all="ignore"):
        evaluation = Evaluation(measure, sample, Tracer)
        placed, gradient = evaluation.influence_at(along_curve=True)
        slope = slope_of(measure.metric.scale.back, evaluation.centre)
    # The root of a perfect model's squared error has no slope, and no row moves it.
    slope = np.where(np.isfinite(slope), slope, 0)
    return Influence(placed, {key: slope * slopes for key, slopes in gradient.items()})


def _weighted(influence: Influence, chunk: Chunk) -> Floats:
    values = row_influences(influence, chunk)
    return values if chunk.weights is None else weighed(values, chunk.weights)


@dataclass(frozen=True)
class RowScorer:
    """A row's score is what it adds to the top of a ratio, such as 1 for a hit or its number of
    word errors. Under any other metric, it is the value of the row alone.
    """

    sample: AnySample
    of_ratio: Influence | None
    # Only where it is needed, since a scorer is sent to each worker.
    measure: Measure | None

    @classmethod
    def of(cls, measure: Measure, sample: AnySample) -> Self:
        tracer = Tracer(sample)
        if isinstance(outcome := measure.outcome(tracer.summary), Ratio):
            return cls(sample, tracer.influence(outcome.part), None)
        return cls(sample, None, measure)

    def __call__(self, chunk: Chunk) -> Floats:
        if self.of_ratio is not None:
            return row_influences(self.of_ratio, chunk)
        assert self.measure is not None
        totals = partial(self._totals_of_each, self.sample.rows(chunk))
        return self.measure.values(self.sample.summary_from(totals))

    def _totals_of_each(self, rows: Rows, key: Key) -> Floats:
        return self.sample.term(rows, key).totals_by(np.arange(len(rows)), len(rows), None)
