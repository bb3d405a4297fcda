"""True labels and scores in chunks."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from steelyard.chunked.labels import ChunkedLabels
from steelyard.chunked.ranges import Range, Ranges
from steelyard.chunked.rows import Chunk, Rows, added
from steelyard.chunked.sample import ChunkedSample, out_of_core
from steelyard.chunked.steps import (
    Kept,
    MergedSteps,
    Question,
    Thinning,
    even_marks,
    joined,
    marked_steps,
    steps_of,
)
from steelyard.inputs.labels import positive_rows
from steelyard.summaries.drawn_steps import step_cells
from steelyard.summaries.operating_points import OperatingPoints, ScoreTable
from steelyard.summaries.sample import Cells, Drawing, Pools
from steelyard.summaries.score_sample import ScoreSample
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Array, Floats, Label
from steelyard.support.lazy import cached_property

# Past this many steps, or what the memory holds of them, resampling goes by merged steps.
_MOST_STEPS = 1 << 18
_BYTES_A_STEP = 1000
_OUTLINE_MARKS = 2000


class ChunkedScores(ChunkedSample):
    def __init__(self, source: Rows, argument: str = "y_pred", pos_label: Label = None) -> None:
        if source.columns[argument].ndim > 1:
            raise out_of_core("ranking a column of scores for each class", argument)
        _, positive = source.check_labels("y_true", lambda truth: positive_rows(truth, pos_label))

        def read(chunk: Chunk, weights: Floats | None) -> ScoreSample:
            return ScoreSample.read(chunk["y_true"], chunk[argument], weights, positive, argument)

        super().__init__(source, read, ["y_true", argument])
        self.classes, self.pos_label = source.labels["y_true"], positive
        self._questions: dict[Hashable, Question] = {}

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self.source, self.read, self.names)

    @cached_property
    def _ranked(self) -> tuple[Steps, Sequence[Kept]]:
        ranges, room = self.ranges, max(self.source.runner.memory // _BYTES_A_STEP, 2)
        # This many marks lie half a standard error apart.
        marks = min(math.ceil(2 * math.pi * math.sqrt(self.rows)), room)
        few = ranges.most_steps <= min(_MOST_STEPS, room)
        thinning = Thinning(None if few else marks, self.weighted)
        asked = {} if few else self._questions
        kept, answers = zip(*ranges.each(partial(thinning, [*asked.values()])), strict=True)
        steps = steps_of(kept, ranges)
        if any(part.dropped for part in kept):
            known = dict(zip(asked, zip(*answers, strict=True), strict=True))
            steps = MergedSteps(**vars(steps), ranges=ranges, marks=marks, kept=kept, known=known)
        return steps, kept

    def _summarise(self) -> Steps:
        return self._ranked[0]

    @property
    def merged(self) -> bool:
        return self.weighted or isinstance(self.summary, MergedSteps)

    def cells(self) -> Cells:
        steps: Steps = self.summary
        return step_cells(steps)

    def drawing(self, others: Sequence[Any], pools: Pools | None) -> Drawing:
        if others:
            raise out_of_core("a paired resampling of scores", "metric")
        if self.source.clustered:
            raise out_of_core("a ranking's interval under clusters", "clusters")
        if pools is None and self.merged:
            raise out_of_core("the plain bootstrap of this metric, unlike its interval,", "metric")
        if self.weighted:
            return self._weighted_drawing()
        cells = self.cells()
        return Drawing(cells.sizes, [cells.tally], len(cells.sizes))

    def _weighted_drawing(self) -> Drawing:
        """Each cell is drawn as so many equal rows as have its total weight and its variance."""
        steps, kept = self._ranked
        above, parts = np.zeros(2), []
        for counts, totals in (part.squares for part in kept if part.squares):
            parts.append(counts + above[[0, 1, 1], None])
            above = above + totals
        squares = joined(parts, above[1])
        weights, spread = (np.append(s.gains, s.negative_runs()) for s in (steps, squares))
        # A weight or a square lost to rounding in the running totals leaves a cell of one row.
        sizes = np.divide(weights**2, spread, out=np.ones(len(weights)), where=spread > 0)
        sizes = np.clip(np.rint(sizes), 1, self.rows).astype(np.int64)
        filled, count = np.flatnonzero(weights > 0), len(steps.gains)
        each = weights[filled] / sizes[filled]

        def tally(drawn: Array) -> Steps:
            amounts = np.zeros((len(drawn), len(weights) + 1))
            amounts[:, filled + 1] = drawn * each
            tp, fp = amounts[:, : count + 1].cumsum(axis=1), amounts[:, count + 1 :].cumsum(axis=1)
            return Steps(tp, fp[:, 1::2], fp[:, :-1:2], fp[:, -1])

        return Drawing(sizes[filled], [tally], len(weights))

    def flagging(self, threshold: float) -> ChunkedLabels:
        read = self.read
        return ChunkedLabels(self.source, lambda c, _: read(c).flagging(threshold), self.names)

    def expect(self, key: Hashable, question: Question) -> None:
        """Ask this of each range while it is first ranked, which spares ranking it again."""
        self._questions[key] = question

    def points(self) -> OperatingPoints:
        """Every operating point: as many as there are distinct scores."""
        points: OperatingPoints = added(self.each(lambda chunk, sample: sample.points()))
        return points

    def _points(self, scores: Array, tp: Floats, fp: Floats) -> OperatingPoints:
        """These operating points and the last, at which everything is flagged."""
        ranges, kind = self.ranges, np.float64 if self.weighted else np.int64
        sides = [
            np.diff(counts, prepend=0, append=total).astype(kind)
            for counts, total in zip((tp, fp), ranges.totals, strict=True)
        ]
        table = ScoreTable.of(np.append(scores, ranges.lowest), *sides)
        return OperatingPoints([table], self.classes, self.pos_label)

    def outline(self) -> OperatingPoints:
        """A few thousand real operating points for drawing, closest at the ends of the curve."""
        steps = self.summary
        kept = marked_steps(steps.tp, steps.fp, even_marks(self.ranges.totals, _OUTLINE_MARKS))
        return self._points(steps.scores[kept - 1], steps.tp[kept], steps.fp[kept])

    def best_points(self, merit: Callable[[Array], Floats]) -> OperatingPoints:
        """Each range's first and best points, by a merit of TP, FN, FP and TN."""
        found = self.ranges.each(partial(_best_of_range, merit))
        return self._points(*map(np.concatenate, zip(*found, strict=True)))


Scores = ScoreSample | ChunkedScores


def _best_of_range(merit: Callable[[Array], Floats], part: Range) -> tuple[Array, Array, Array]:
    table = part.table()
    tp, fp = np.minimum(part.above + np.column_stack(table[1:]).cumsum(axis=0), part.through).T
    merits = merit(np.column_stack([tp, part.totals[0] - tp, fp, part.totals[1] - fp]))
    best = np.unique([0, np.argmax(np.where(np.isnan(merits), -np.inf, merits))])
    return table.scores[best], tp[best], fp[best]
