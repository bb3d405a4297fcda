"""Rows of true and predicted labels."""

from typing import Any, Self

import numpy as np

from steelyard.inputs.columns import case_weights, check_same_rows
from steelyard.inputs.labels import (
    Coded,
    binary_pair,
    check_listed,
    encode_classes,
    in_order,
    label_list,
    plain,
)
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.sample import Cells, Sample, Tally, bin_sums, distinct
from steelyard.support.arrays import Array, Bools, Column, Floats, Ints, Label
from steelyard.support.errors import InputError, listing
from steelyard.support.parallel import in_threads, spans

# A matrix of up to this many cells is counted whole, a cache-sized run of rows at a time.
_DENSE_CELLS = 1 << 16
_RUN = 1 << 19


class LabelSample(Sample):
    def __init__(
        self,
        classes: tuple[Label, ...],
        true: Ints,
        predicted: Ints,
        weights: Floats | None,
        pos_label: Label = None,
        ordered: bool = False,
    ) -> None:
        self.classes = classes
        self.true = true
        self.predicted = predicted
        self.weights = weights
        self.rows = len(true)
        self._settings = pos_label, ordered

    @classmethod
    def read(
        cls,
        y_true: Column,
        y_pred: Column,
        sample_weight: Column = None,
        pos_label: Label = None,
        order: Column = None,
        argument: str = "y_pred",
    ) -> Self:
        check_same_rows({"y_true": y_true, argument: y_pred, "sample_weight": sample_weight})
        truth, guesses = encode_classes(y_true, "y_true"), encode_classes(y_pred, argument)
        _check_comparable(truth, guesses, argument)
        classes = in_order(truth.values + guesses.values)
        if order is not None:
            classes = label_list(order)
            check_listed(truth, classes, "y_true")
            check_listed(guesses, classes, argument)
        if pos_label is not None:
            binary_pair(classes, pos_label, "Mend the stray labels, or leave out pos_label.")
        codes = truth.recoded(classes), guesses.recoded(classes)
        return cls(
            classes, *codes, case_weights(sample_weight), plain(pos_label), order is not None
        )

    @classmethod
    def flagging(cls, positive: Bools, flagged: Bools, weights: Floats | None) -> Self:
        return cls((0, 1), positive.view(np.uint8), flagged.view(np.uint8), weights)

    def _matrix(self, cells: Ints, counts: Array) -> ConfusionMatrix:
        true, predicted = np.divmod(cells, len(self.classes))
        return ConfusionMatrix(self.classes, true, predicted, counts, *self._settings)

    def _summarise(self) -> ConfusionMatrix:
        size = len(self.classes) ** 2
        counts: Array
        if size > _DENSE_CELLS:
            cells, cell_of_row = distinct(self.keys())
            counts = np.bincount(cell_of_row, self.weights)
        else:
            cells = np.arange(size)
            counts = self._four_counts() if size == 4 and not self.weighted else self._count(size)
        return self._matrix(cells[counts > 0], counts[counts > 0])

    def _four_counts(self) -> Ints:
        true, predicted = np.count_nonzero(self.true), np.count_nonzero(self.predicted)
        both = np.count_nonzero(np.logical_and(self.true, self.predicted))
        neither = self.rows - true - predicted + both
        return np.array([neither, predicted - both, true - both, both], np.int64)

    def _count(self, size: int) -> Array:
        def count(run: slice) -> Array:
            weights = None if self.weights is None else self.weights[run]
            return np.bincount(self.keys(run), weights, size)

        return np.asarray(sum(in_threads(count, spans(self.rows, _RUN))))

    def keys(self, run: slice = slice(None)) -> Ints:
        keys: Ints = np.multiply(self.true[run], len(self.classes), dtype=np.intp)
        keys += self.predicted[run]
        return keys

    def cells(self) -> Cells | None:
        cells: Cells = self.summary._cells()
        return cells

    def resample_size(self, units: int) -> int:
        return min(self.rows, units * len(self.summary._counts))

    def true_class(self) -> Ints:
        return self.true

    def by_row(self) -> Any:
        true, predicted = self.true[:, None], self.predicted[:, None]
        return ConfusionMatrix(self.classes, true, predicted, np.ones(true.shape), *self._settings)

    def take(self, rows: Ints) -> Self:
        codes = self.true[rows], self.predicted[rows]
        return type(self)(self.classes, *codes, self._weights_of(rows), *self._settings)

    def joined(self, other: Self) -> Self:
        classes = in_order(self.classes + other.classes)
        true = Coded(self.true, self.classes).recoded(classes)
        guesses = [Coded(part.predicted, part.classes).recoded(classes) for part in (self, other)]
        codes = np.tile(true, 2), np.concatenate(guesses)
        return type(self)(classes, *codes, self._weights_twice(), *self._settings)

    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        cells, cell_of_row = distinct(self.keys())
        unit_of_row = np.arange(self.rows) if unit_of_row is None else unit_of_row
        # The rows that share a unit and a cell are added up once, not in every resample.
        pairs, pair_of_row = distinct(unit_of_row.astype(np.intp) * len(cells) + cell_of_row)
        unit, cell = np.divmod(pairs, len(cells))
        amounts = np.bincount(pair_of_row, self.weights)
        return lambda drawn: self._matrix(
            cells, bin_sums(drawn[:, unit] * amounts, cell, len(cells))
        )


def _check_comparable(truth: Coded, guesses: Coded, argument: str) -> None:
    if isinstance(truth.values[0], str) != isinstance(guesses.values[0], str) and not (
        set(truth.values) & set(guesses.values)
    ):
        raise no_label_in_common(truth.values, guesses.values, argument)


def no_label_in_common(
    truth: tuple[Label, ...], guesses: tuple[Label, ...], argument: str
) -> InputError:
    return InputError(
        f"it has no label in common with the truth: {listing(guesses)} against {listing(truth)}. "
        "Spell the classes in one way.",
        argument,
    )
