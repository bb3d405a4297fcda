"""Weighted quantiles of the truth, which are the best constant predictions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.source import MemorySource, Source
from steelyard.sources.streamed import StreamedSource
from steelyard.summaries.ranges import Range, Ranges
from steelyard.summaries.terms import Term
from steelyard.support.arrays import Array, Bools, Floats, Ints, sorted_keys, widened


class Quantiles:
    """`truth` reads a chunk's true values, with a column for each output."""

    def __init__(self, source: Source, truth: Callable[[Chunk], Array], names: Sequence[str]):
        self._source, self._truth, self._names = source, truth, names
        self._known: dict[tuple[float, bool], Floats] = {}
        self._orders: Ints | None = None

    def on(self, source: Source) -> Self:
        return self if source is self._source else type(self)(source, self._truth, self._names)

    def overall(self, share: float, outputs: int) -> Floats:
        if (share, False) not in self._known:
            self._known[share, False] = self._overall(share, outputs)
        return self._known[share, False]

    def _overall(self, share: float, outputs: int) -> Floats:
        source = self._source
        if isinstance(source, StreamedSource):
            return np.array([self._by_ranges(source, share, output) for output in range(outputs)])
        assert isinstance(source, MemorySource)
        if source.chunk.mass() is None:
            truth = source.chunk.read(self._truth)
            return np.quantile(widened(truth), share, axis=0, method="inverted_cdf").astype(
                np.float64
            )
        return np.asarray(
            self._in_groups(source.chunk, np.zeros(source.size, np.uint8), 1, share)[0]
        )

    def losses_by_group(
        self, share: float, loss: Callable[[Floats, float], Floats], outputs: int
    ) -> Floats:
        """Each group's total loss of predicting its own quantile. NaN for streamed rows."""
        source, count = self._source, len(self._source.groups or ())
        if not isinstance(source, MemorySource):
            return np.full((count, outputs), np.nan)
        if (share, True) not in self._known:
            chunk = source.chunk
            constants = self._in_groups(chunk, chunk.groups, count, share)
            losses = loss(constants[chunk.groups] - chunk.read(self._truth), share)
            term = Term(outputs, None, losses.T)
            self._known[share, True] = term.totals_by(chunk.groups, count, chunk.mass())
        return self._known[share, True]

    def _in_groups(self, chunk: Chunk, groups: Ints, count: int, share: float) -> Floats:
        truth, mass = chunk.read(self._truth), chunk.mass()
        if self._orders is None:
            self._orders = np.argsort(truth, axis=0).T
        found = []
        for values, order in zip(truth.T, self._orders, strict=True):
            order = order[sorted_keys(groups[order])[0]] if count > 1 else order
            below = np.append(0, np.cumsum(np.ones(len(order)) if mass is None else mass[order]))
            edges = np.append(0, np.cumsum(np.bincount(groups, minlength=count)))
            start, end = below[edges[:-1]], below[edges[1:]]
            at = np.searchsorted(below, start + share * (end - start)) - 1
            found.append(values[order[np.clip(at, edges[:-1], edges[1:] - 1)]])
        return np.array(found, np.float64).T

    def _by_ranges(self, source: StreamedSource, share: float, output: int) -> float:
        ranges = Ranges(source, partial(_as_scores, self._truth, output), self._names)
        above = (1 - share) * ranges.totals[0]
        past = int(np.argmax(ranges.through[:, 0] > above))
        return ranges.each(partial(_score_past, above), past)[0]


def _as_scores(truth: Callable[[Chunk], Array], output: int, chunk: Chunk) -> tuple[Bools, Array]:
    return np.ones(len(chunk), bool), chunk.read(truth)[:, output]


def _score_past(above: float, part: Range) -> float:
    steps = part.steps()
    assert steps.scores is not None
    return float(steps.scores[np.searchsorted(part.above[0] + steps.tp[1:-1], above, "right")])
