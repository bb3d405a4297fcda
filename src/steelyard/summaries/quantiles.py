"""Weighted quantiles of the truth, which are the best constant predictions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.sources.streamed import StreamedSource
from steelyard.summaries.ranges import Range, Ranges
from steelyard.summaries.terms import Term
from steelyard.support.arrays import Array, Bools, Floats, Ints, sorted_keys, widened

# A sample of up to so many values nearly always places a quantile to within this share.
_SAMPLED, _MARGIN = 8192, 0.02


class Quantiles:
    """`truth` reads a chunk's true values, with a column for each output.

    A `relative` quantile weighs each row by 1 / abs(truth), as a relative error does.
    """

    def __init__(self, source: Source, truth: Callable[[Chunk], Array], names: Sequence[str]):
        self._source, self._truth, self._names = source, truth, names
        self._overall: dict[tuple[float, bool], Floats] = {}
        self._group_losses: dict[tuple[float, bool], Floats] = {}
        self._orders: Ints | None = None

    def on(self, source: Source) -> Self:
        return self if source is self._source else type(self)(source, self._truth, self._names)

    def overall(self, share: float, relative: bool, outputs: int) -> Floats:
        if (share, relative) not in self._overall:
            each = [self._of_output(share, relative, output) for output in range(outputs)]
            self._overall[share, relative] = np.array(each, np.float64)
        return self._overall[share, relative]

    def _of_output(self, share: float, relative: bool, output: int) -> float:
        source = self._source
        if isinstance(source, StreamedSource):
            return self._by_ranges(source, share, relative, output)
        values = widened(source.chunk.read(self._truth)[:, output])
        return _quantile(values, _mass(values, source.chunk.mass(), relative), share)

    def losses_by_group(self, share: float, relative: bool, outputs: int) -> Floats:
        """Each group's total loss of predicting its own quantile. NaN for streamed rows."""
        source, count = self._source, len(self._source.groups or ())
        if not source.in_memory:
            return np.full((count, outputs), np.nan)
        if (share, relative) not in self._group_losses:
            chunk = source.chunk
            constants = self._in_groups(chunk, count, share, relative)
            losses = constant_losses(
                constants[chunk.groups], chunk.read(self._truth), share, relative
            )
            self._group_losses[share, relative] = losses.totals_by(
                chunk.groups, count, chunk.mass()
            )
        return self._group_losses[share, relative]

    def _in_groups(self, chunk: Chunk, count: int, share: float, relative: bool) -> Floats:
        truth, groups = chunk.read(self._truth), chunk.groups
        if self._orders is None:
            self._orders = np.argsort(truth, axis=0).T
        quantiles = []
        for values, order in zip(truth.T, self._orders, strict=True):
            mass = _mass(values, chunk.mass(), relative)
            if mass is not None:
                # All groups share one running sum, in which a heavy one must not drown the next.
                totals = np.bincount(groups, mass, count)
                mass = mass / np.where(totals > 0, totals, 1)[groups]
            order = order[sorted_keys(groups[order])[0]] if count > 1 else order
            below = np.append(0, np.cumsum(np.ones(len(order)) if mass is None else mass[order]))
            edges = np.append(0, np.cumsum(np.bincount(groups, minlength=count)))
            start, end = below[edges[:-1]], below[edges[1:]]
            at = np.searchsorted(below, start + share * (end - start)) - 1
            quantiles.append(values[order[np.clip(at, edges[:-1], edges[1:] - 1)]])
        return np.array(quantiles, np.float64).T

    def _by_ranges(
        self, source: StreamedSource, share: float, relative: bool, output: int
    ) -> float:
        if relative:
            source = source.viewed(partial(_weighed_by_size, self._truth, output))
        ranges = Ranges(source, partial(_as_scores, self._truth, output), self._names)
        above = (1 - share) * ranges.totals[0]
        past = int(np.argmax(ranges.through[:, 0] > above))
        return ranges.each(partial(_score_past, above), past)[0]


def constant_losses(constants: Floats, truth: Array, share: float, relative: bool) -> Term:
    """The pinball loss of predicting constants that are meant as a quantile."""
    errors = np.subtract(constants, truth, dtype=np.float64)
    losses = np.maximum((1 - share) * errors, -share * errors)
    return Term(truth.shape[1], None, (losses * _inverse_size(truth) if relative else losses).T)


def _inverse_size(truth: Array) -> Floats:
    """A truth of 0 leaves relative errors undefined, so its weight does not matter."""
    sizes: Floats = np.abs(truth, dtype=np.float64)
    sizes[sizes == 0] = 1
    return np.reciprocal(sizes, out=sizes)


def _mass(values: Array, mass: Floats | None, relative: bool) -> Floats | None:
    if not relative:
        return mass
    return _inverse_size(values) if mass is None else _inverse_size(values) * mass


def _weighed_by_size(truth: Callable[[Chunk], Array], output: int, chunk: Chunk) -> Chunk:
    return chunk.reweighted(_inverse_size(chunk.read(truth)[:, output]))


def _quantile(values: Array, mass: Floats | None, share: float) -> float:
    """A sample shows where to look, which is quicker than sorting all."""
    wanted = share * _weight(values, mass)
    while len(values) > _SAMPLED and (total := _weight(values, mass)):
        few = slice(None, None, len(values) // _SAMPLED + 1)
        sample = values[few], None if mass is None else mass[few]
        shares = wanted / total + np.array([-_MARGIN, _MARGIN])
        low, high = _reaching(*sample, shares * _weight(*sample))
        lower, higher = values < low, values > high
        below, above = (
            np.count_nonzero(side) if mass is None else np.einsum("r,r->", mass, side)
            for side in (lower, higher)
        )
        if below and below >= wanted:
            kept = lower
        elif above and total - above < wanted:
            kept, wanted = higher, wanted - (total - above)
        elif (kept := ~(lower | higher)).all():
            break
        else:
            wanted -= below
        values, mass = values.compress(kept), None if mass is None else mass.compress(kept)
    return float(_reaching(values, mass, wanted))


def _weight(values: Array, mass: Floats | None) -> float:
    return len(values) if mass is None else float(mass.sum())


def _reaching(values: Array, mass: Floats | None, wanted: Any) -> Any:
    """The least values with so much weight at or below them."""
    order = np.argsort(values)
    through = np.arange(1, len(order) + 1) if mass is None else np.cumsum(mass[order])
    return values[order.take(through.searchsorted(wanted), mode="clip")]


def _as_scores(truth: Callable[[Chunk], Array], output: int, chunk: Chunk) -> tuple[Bools, Array]:
    return np.ones(len(chunk), bool), chunk.read(truth)[:, output]


def _score_past(above: float, part: Range) -> float:
    steps = part.steps()
    assert steps.scores is not None
    return float(steps.scores[np.searchsorted(part.above[0] + steps.tp[1:-1], above, "right")])
