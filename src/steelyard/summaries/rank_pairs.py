"""The ranks of the truth and of the predictions, which follow the weights of the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.regression import RegressionRows
from steelyard.summaries.sample import Sample, twice
from steelyard.summaries.terms import Rows, Term, Totals
from steelyard.support.arrays import Array, Ints, Numbers


class Ordering(NamedTuple):
    """The rows in rising order, and for each row where its run of equal values starts and ends."""

    order: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, values: Array) -> Self:
        order = np.argsort(values)
        ordered = values[order]
        starts, ends = np.empty((2, len(values)), np.intp)
        starts[order], ends[order] = (
            ordered.searchsorted(ordered),
            ordered.searchsorted(ordered, "right"),
        )
        return cls(order, starts, ends)

    def centred_ranks(self, weights: Numbers) -> Numbers:
        """The weight below each row less that above it: twice its midrank, about the mean."""
        origin = np.zeros((*weights.shape[:-1], 1))
        below = np.cumsum(np.concatenate([origin, weights[..., self.order]], axis=-1), axis=-1)
        return below[..., self.starts] - (below[..., -1:] - below[..., self.ends])


class RankPairs(NamedTuple):
    """The weight of each row on the last axis, and the orders of the truth and the predictions."""

    weights: Numbers
    outputs: Sequence[tuple[Ordering, Ordering]]

    @property
    def weight(self) -> Numbers:
        return self.weights.sum(axis=-1)


class _NumberedRows(Rows):
    def __init__(self, size: int) -> None:
        super().__init__(numbers=np.arange(size))
        self.size = size

    def each_row(self) -> Term:
        return Term(self.size, self.columns["numbers"])


class Ranked(Sample[_NumberedRows, RankPairs]):
    """Every row's rank depends on all the others, so the rows must be in memory."""

    adds_by_group = False

    def __init__(self, source: Source, read: Callable[[Chunk], RegressionRows]) -> None:
        super().__init__(source, source.chunk.hold(_NumberedRows(source.size)), ())
        self._read_values, self._chunk, self.width = read, source.chunk, source.size
        rows = source.chunk.read(read)
        rows.check_values()
        columns = zip(rows.columns["truth"].T, rows.columns["guess"].T, strict=True)
        self._outputs = [(Ordering.of(truth), Ordering.of(guess)) for truth, guess in columns]

    @classmethod
    def of(cls, source: Source, argument: str) -> Self:
        source.in_one_chunk("a rank correlation", argument)
        return cls(source, partial(RegressionRows.read, argument))

    def summary_from(self, totals: Totals) -> RankPairs:
        return RankPairs(totals(("each_row",)), self._outputs)

    def on(self, source: Source, *, by_group: bool = False) -> Self:
        return type(self)(source, self._read_values)

    def joined(self, other: Self) -> Sample[Any, RankPairs]:
        # Two models' predictions may be on different scales, and their ranks are not.
        outputs = [sample._outputs for sample in (self, other)]
        ranks = np.array([[[o.starts + o.ends for o in pair] for pair in each] for each in outputs])
        truth, guess = np.concatenate(ranks, axis=-1).transpose(1, 2, 0)
        both = twice(self._chunk)
        return Ranked(both, both.chunk.hold(RegressionRows({}, truth=truth, guess=guess)))
