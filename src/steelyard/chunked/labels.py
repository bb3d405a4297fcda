"""True and predicted labels in chunks."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np

from steelyard.chunked.rows import Chunk, Rows, added
from steelyard.chunked.sample import Bins, Part, PooledSample
from steelyard.inputs.labels import check_listed, label_list
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.label_sample import LabelSample
from steelyard.summaries.sample import Cells, Drawing, Pools, alike_rows, distinct
from steelyard.support.arrays import Array, Column, Floats, Ints, Label


class Alike(NamedTuple):
    """Sets of rows that agree in their bin and in every model's cell, with their totals."""

    keys: list[Ints]
    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, keys: list[Ints], rows: Ints | None, weights: Floats | None) -> Self:
        if not len(keys[0]):
            return cls(keys, np.zeros(0, np.int64), np.zeros(0))
        set_of_row, one_of_each = alike_rows(keys)
        sizes = np.bincount(set_of_row, rows).astype(np.int64)
        totals = sizes if weights is None else np.bincount(set_of_row, weights)
        return cls([column[one_of_each] for column in keys], sizes, totals.astype(np.float64))

    def merged(self, other: Self) -> Self:
        keys = [np.concatenate(pair) for pair in zip(self.keys, other.keys, strict=True)]
        return self.of(
            keys, np.append(self.rows, other.rows), np.append(self.weights, other.weights)
        )


def _alike(bins: Bins, chunk: Chunk, *samples: LabelSample) -> Alike:
    bin_of_row, rows = bins.of(chunk)
    kept = [sample if rows is None else sample.take(rows) for sample in samples]
    return Alike.of([bin_of_row, *(sample.keys() for sample in kept)], None, kept[0].weights)


class ChunkedLabels(PooledSample):
    @classmethod
    def of(
        cls, source: Rows, argument: str = "y_pred", pos_label: Label = None, order: Column = None
    ) -> Self:
        for name in () if order is None else ("y_true", argument):
            source.check_labels(
                name, partial(check_listed, labels=label_list(order), argument=name)
            )

        def read(chunk: Chunk, weights: Floats | None) -> LabelSample:
            columns = chunk["y_true"], chunk[argument], weights
            return LabelSample.read(*columns, pos_label, order, argument)

        return cls(source, read, ["y_true", argument])

    def _summarise(self) -> ConfusionMatrix:
        matrix: ConfusionMatrix = added(self.each(lambda chunk, sample: sample.summary))
        return matrix

    def cells(self) -> Cells:
        cells: Cells = self.summary._cells()
        return cells

    def _width(self) -> int:
        return len(self.summary._counts)

    def _table(self, bins: Bins, others: Sequence[Self] = ()) -> Alike:
        return reduce(Alike.merged, self.each(partial(_alike, bins), others, bins.names))

    def _sample(self, keys: Ints, weights: Floats | None) -> LabelSample:
        matrix = self.summary
        true, predicted = np.divmod(keys, len(matrix._classes))
        settings = matrix._pos_label, matrix._ordered
        return LabelSample(matrix._classes, true, predicted, weights, *settings)

    def _drawing(self, table: Alike, others: Sequence[Self] = ()) -> Drawing:
        bins, *keys = table.keys
        models = list(zip([self, *others], keys, strict=True))
        if self.independent:
            tallies = [model._sample(own, None).tally(None, len(own)) for model, own in models]
            return Drawing(table.rows, tallies, len(bins))
        filled, unit = distinct(bins)
        tallies = [m._sample(own, table.weights).tally(unit, len(filled)) for m, own in models]
        return Drawing(np.ones(len(filled), np.int64), tallies, len(bins))

    def drawing(self, others: Sequence[Self], pools: Pools | None) -> Drawing:
        if self.independent and not others:
            cells = self.cells()
            return Drawing(cells.sizes, [cells.tally], len(cells.sizes))
        width = sum(model._width() for model in (self, *others))
        bins = Bins(self.source, None if self.independent else self._fitting(pools, width))
        return self._drawing(self._table(bins, others), others)

    def _parts(self, bins: Bins) -> list[Part]:
        table = self._table(bins)
        edges = np.searchsorted(table.keys[0], np.arange(bins.count + 1) * bins.units)
        parts = []
        for own in map(slice, edges[:-1], edges[1:]):
            part = Alike([keys[own] for keys in table.keys], table.rows[own], table.weights[own])
            matrix = self._sample(part.keys[1], part.weights).summary
            counts: Array = matrix._counts if self.weighted else matrix._counts.astype(np.int64)
            weight = float(part.weights.sum()) if self.weighted else None
            parts.append(Part(matrix._with(counts), part.rows.sum(), weight, self._drawing(part)))
        return parts
