"""Confusion counts, held as the non-empty cells of the matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.inputs.columns import check_between
from steelyard.inputs.labels import binary_pair, in_order, inferred_pair, positions
from steelyard.summaries.sample import Cells, Summary, bin_sums, check_same_setting, distinct
from steelyard.support.arrays import Array, Ints, Label
from steelyard.support.display import count, grid, html_grid, literal
from steelyard.support.lazy import cached_property

_MOST_CLASSES_PRINTED = 30
_NEEDS_AVERAGE = "For several classes pass average='macro', 'micro', 'weighted' or None."


class Counts(NamedTuple):
    """One class against the rest."""

    tp: Array
    fn: Array
    fp: Array
    tn: Array

    @property
    def positives(self) -> Array:
        return np.asarray(self.tp + self.fn)

    @property
    def negatives(self) -> Array:
        return np.asarray(self.fp + self.tn)

    @property
    def flagged(self) -> Array:
        return np.asarray(self.tp + self.fp)


class ConfusionMatrix(Summary):
    """How often each true class (a row) was predicted as each class (a column).

    Make one with `confusion_matrix` or `from_counts`. It stands in for the two arrays in every
    label metric, and matrices of separate batches add up.
    """

    def __init__(
        self,
        classes: tuple[Label, ...],
        true: Ints,
        predicted: Ints,
        counts: Array,
        pos_label: Label = None,
        ordered: bool = False,
    ) -> None:
        # The last axis of the three arrays is the cells, and they may have a leading one.
        self._classes = classes
        self._true = true
        self._predicted = predicted
        self._counts = counts
        self._pos_label = pos_label
        self._ordered = ordered

    @classmethod
    def from_counts(cls, *, tp: float, fn: float, fp: float, tn: float) -> Self:
        """A binary matrix from its four cells.

        >>> ConfusionMatrix.from_counts(tp=32, fn=8, fp=64, tn=896).matrix.tolist()
        [[896, 64], [8, 32]]
        """
        for name, value in {"tp": tp, "fn": fn, "fp": fp, "tn": tn}.items():
            check_between(value, name, 0, 2**62)
        counts = np.array([tp, fn, fp, tn])
        return cls._binary(counts.astype(np.float64 if counts.dtype.kind == "f" else np.int64))

    @classmethod
    def _binary(cls, tp_fn_fp_tn: Array) -> Self:
        return cls((0, 1), np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0]), tp_fn_fp_tn)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The class of each row and column. A binary matrix has the negative class first."""
        if self._pos_label is None and self._ordered and len(self._classes) != 1:
            return self._classes
        if self._pos_label is None and inferred_pair(self._classes) is None:
            return self._classes
        negative, positive = binary_pair(self._classes, self._pos_label)
        return f"not {positive}" if negative is None else negative, positive

    @property
    def matrix(self) -> Array:
        """The counts as a square array, the truth in rows."""
        labels = self.labels
        place = positions(self._classes, labels)
        matrix = np.zeros((len(labels), len(labels)), self._counts.dtype)
        matrix[place[self._true], place[self._predicted]] = self._counts
        return matrix

    @property
    def tp(self) -> Any:
        """Positives that were flagged."""
        return self._two_by_two().tp.item()

    @property
    def fn(self) -> Any:
        """Positives that were missed."""
        return self._two_by_two().fn.item()

    @property
    def fp(self) -> Any:
        """Negatives that were flagged."""
        return self._two_by_two().fp.item()

    @property
    def tn(self) -> Any:
        """Negatives that were left alone."""
        return self._two_by_two().tn.item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.matrix, dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        return self.labels == other.labels and self._filled() == other._filled()

    def __repr__(self) -> str:
        if len(self._classes) > _MOST_CLASSES_PRINTED:
            size, right, total = len(self._classes), count(self._correct), count(self._total)
            return f"<ConfusionMatrix of {size:,} classes: {right} of {total} rows right>"
        return grid(self._printed())

    def _repr_html_(self) -> str | None:
        return html_grid(self._printed()) if len(self._classes) <= _MOST_CLASSES_PRINTED else None

    def _printed(self) -> list[list[str]]:
        names = [*map(literal, self.labels), "total"]
        body = np.column_stack([self.matrix, self.matrix.sum(axis=1)])
        body = np.vstack([body, body.sum(axis=0)])
        rows = [[name, *map(count, line)] for name, line in zip(names, body, strict=True)]
        return [["truth \\ predicted", *names], *rows]

    def _filled(self) -> dict[tuple[Label, Label], float]:
        """The count of each non-empty cell, by its true and predicted class."""
        cells = zip(self._true, self._predicted, self._counts.tolist(), strict=True)
        return {(self._classes[t], self._classes[p]): size for t, p, size in cells if size}

    def _plus(self, other: Self) -> Self:
        check_same_setting("pos_label", self._pos_label, other._pos_label)
        orders = [part._classes if part._ordered else None for part in (self, other)]
        check_same_setting("labels", *orders)
        classes = orders[0] or in_order(self._classes + other._classes)
        if self._pos_label is not None:
            binary_pair(classes, self._pos_label)
        keys = []
        for part in (self, other):
            place = positions(part._classes, classes)
            keys.append(place[part._true] * len(classes) + place[part._predicted])
        cells, cell_of = distinct(np.concatenate(keys))
        sizes = np.concatenate([self._counts, other._counts])
        counts = np.zeros(len(cells), sizes.dtype)
        np.add.at(counts, cell_of, sizes)
        true, predicted = np.divmod(cells, len(classes))
        return type(self)(classes, true, predicted, counts, self._pos_label, self._ordered)

    def _with(self, counts: Array, predicted: Ints | None = None) -> Self:
        predicted = self._predicted if predicted is None else predicted
        return type(self)(
            self._classes, self._true, predicted, counts, self._pos_label, self._ordered
        )

    def _cells(self) -> Cells:
        return Cells(self._counts, self._with, self._true)

    @cached_property
    def _total(self) -> Any:
        return self._counts.sum(axis=-1)

    @cached_property
    def _correct(self) -> Any:
        return self._sum_where(self._true == self._predicted)

    @cached_property
    def _wrong(self) -> Any:
        return self._sum_where(self._true != self._predicted)

    def _sum_where(self, cells: Array) -> Any:
        return (self._counts * cells).sum(axis=-1)

    def _two_by_two(self, pos_label: Label = None) -> Counts:
        named = self._pos_label if pos_label is None else pos_label
        _, positive = binary_pair(self._classes, named, _NEEDS_AVERAGE)
        code = self._classes.index(positive) if positive in self._classes else -1
        actual, flagged = self._true == code, self._predicted == code
        cells = actual & flagged, actual & ~flagged, ~actual & flagged, ~actual & ~flagged
        return Counts(*map(self._sum_where, cells))

    @cached_property
    def _by_class(self) -> Counts:
        """Each class against the rest, with the classes on the last axis."""
        width, right = len(self._classes), self._true == self._predicted
        mistakes = self._counts[..., ~right]
        tp = bin_sums(self._counts[..., right], self._true[right], width)
        fn = bin_sums(mistakes, self._true[~right], width)
        fp = bin_sums(mistakes, self._predicted[~right], width)
        total = (tp + fn).sum(axis=-1, keepdims=True)
        tn = total - tp - fn - fp
        # Fractional weights leave rounding error where there are no true negatives.
        return Counts(tp, fn, fp, np.where(tn > 1e-14 * total, tn, 0.0))

    def _for_classes(self, labels: Sequence[Label]) -> Counts:
        """`_by_class` for these classes, which need not occur."""
        place = positions(labels, tuple(dict.fromkeys((*self._classes, *labels))))
        place = np.minimum(place, len(self._classes))
        total = np.asarray(self._total, np.float64)[..., None]
        absent = 0 * total, 0 * total, 0 * total, total
        parts = zip(self._by_class, absent, strict=True)
        return Counts(*(np.concatenate(pair, axis=-1)[..., place] for pair in parts))

    def _always_largest(self) -> Self:
        """The counts of a model that always guesses the largest class."""
        largest = np.argmax(self._by_class.positives.reshape(-1, len(self._classes)).sum(axis=0))
        return self._with(self._counts, np.full_like(self._predicted, largest))
