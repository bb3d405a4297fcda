"""Confusion counts: the public matrix, and the totals by class that label formulae read."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.inputs.columns import check_between
from steelyard.inputs.labels import binary_pair, in_order, inferred_pair, positions
from steelyard.summaries.sample import Summary, check_same_setting
from steelyard.summaries.terms import Key, Totals, class_factors
from steelyard.support.arrays import Array, Ints, Label, Numbers, distinct
from steelyard.support.display import count, grid, html_grid, literal
from steelyard.support.lazy import cached_property

# The rows that are wrong and right: in all, and of each true class. Then the wrong rows of each
# predicted class, followed by the right ones.
HITS: Key = ("hits",)
BY_TRUTH: Key = ("by_truth",)
BY_PREDICTION: Key = ("by_prediction",)

_MOST_CLASSES_PRINTED = 30
_NEEDS_AVERAGE = "For several classes pass average='macro', 'micro', 'weighted' or None."


class Counts(NamedTuple):
    """One class against the rest."""

    tp: Numbers
    fn: Numbers
    fp: Numbers
    tn: Numbers

    @classmethod
    def out_of(cls, total: Numbers, tp: Numbers, fn: Numbers, fp: Numbers) -> Self:
        tn = total - tp - fn - fp
        # Fractional weights leave rounding error where there are no true negatives.
        return cls(tp, fn, fp, np.where(tn > 1e-14 * total, tn, 0.0))

    @property
    def positives(self) -> Numbers:
        return self.tp + self.fn

    @property
    def negatives(self) -> Numbers:
        return self.fp + self.tn

    @property
    def flagged(self) -> Numbers:
        return self.tp + self.fp


class Confusion:
    """What a label formula reads. Classes are on the last axis of the totals."""

    def __init__(
        self,
        classes: tuple[Label, ...],
        totals: Totals,
        pos_label: Label = None,
        ordered: bool = False,
        ignored: Label = None,
    ) -> None:
        """`ordered` says that the user gave the classes in this order.

        The `ignored` label is among `classes` if it was predicted, which is always a mistake.
        """
        self.classes, self.totals, self.pos_label = classes, totals, pos_label
        self.ordered, self.ignored = ordered, ignored
        self.scored_classes = without(ignored, classes)
        self._two_by_two: dict[Label, Counts] = {}

    @classmethod
    def binary(cls, counts: Counts) -> Self:
        by_truth = np.stack([counts.fp, counts.fn, counts.tn, counts.tp], axis=-1) * 1.0
        matrix = cls((0, 1), {BY_TRUTH: by_truth}.__getitem__)
        # A gradient then need not pass through the totals.
        matrix._two_by_two[1] = Counts(*(np.multiply(part, 1.0) for part in counts))
        return matrix

    @cached_property
    def _wrong_and_right(self) -> tuple[Numbers, Numbers]:
        by_truth, size = self.totals(BY_TRUTH), len(self.classes)
        return by_truth[..., :size], by_truth[..., size:]

    def _hits(self, right: int) -> Numbers:
        if len(self.classes) > 2:
            return self.totals(HITS)[..., right]
        return self._wrong_and_right[right].sum(axis=-1)

    @property
    def wrong(self) -> Numbers:
        return self._hits(0)

    @property
    def correct(self) -> Numbers:
        return self._hits(1)

    @property
    def total(self) -> Numbers:
        return self.wrong + self.correct

    @cached_property
    def by_class(self) -> Counts:
        """Each class against the rest."""
        fn, tp = self._wrong_and_right
        if len(self.classes) == 2:
            return Counts(tp, fn, fn[..., ::-1], tp[..., ::-1])
        fp = self.totals(BY_PREDICTION)[..., :-1]
        return Counts.out_of((tp + fn).sum(axis=-1, keepdims=True), tp, fn, fp)

    def two_by_two(self, pos_label: Label = None) -> Counts:
        named = self.pos_label if pos_label is None else pos_label
        _, positive = binary_pair(self.scored_classes, named, _NEEDS_AVERAGE)
        if positive not in self.classes:
            return Counts(*(part[..., 0] for part in self.for_classes([positive])))
        if positive not in self._two_by_two:
            at = self.classes.index(positive)
            self._two_by_two[positive] = Counts(*(part[..., at] for part in self.by_class))
        return self._two_by_two[positive]

    def for_classes(self, labels: Sequence[Label]) -> Counts:
        """`by_class` for these classes, which need not occur."""
        place = positions(labels, tuple(dict.fromkeys((*self.classes, *labels))))
        place = np.minimum(place, len(self.classes))
        total = self.by_class.positives.sum(axis=-1, keepdims=True)
        parts = zip(self.by_class, (0 * total, 0 * total, 0 * total, total), strict=True)
        return Counts(*(np.concatenate(pair, axis=-1)[..., place] for pair in parts))

    def at_base_rate(self, base_rate: float, pos_label: Label) -> "Confusion":
        """With the two classes reweighted, so that this share of the rows is positive."""
        counts = self.two_by_two(pos_label)
        negative, positive = class_factors(counts.negatives, counts.positives, base_rate)
        parts = (
            counts.fp * negative,
            counts.fn * positive,
            counts.tn * negative,
            counts.tp * positive,
        )
        named = self.pos_label if pos_label is None else pos_label
        totals = {BY_TRUTH: np.stack(parts, axis=-1)}
        return Confusion(binary_pair(self.scored_classes, named), totals.__getitem__, named)

    def always(self, guess: Ints) -> "Confusion":
        """The counts of a model that always guesses the class at this position."""
        fn, tp = self._wrong_and_right
        sizes, guessed = fn + tp, np.arange(len(self.classes)) == guess[..., None]
        missed, hit = sizes * ~guessed, sizes * guessed
        wrong, right = (part.sum(axis=-1, keepdims=True) for part in (missed, hit))
        parts = {HITS: [wrong, right], BY_TRUTH: [missed, hit]}
        parts[BY_PREDICTION] = [wrong * guessed, right]

        def totals(key: Key) -> Numbers:
            return np.concatenate(parts[key], axis=-1)

        return Confusion(self.classes, totals, self.pos_label, ignored=self.ignored)


def without(ignored: Label, classes: tuple[Label, ...]) -> tuple[Label, ...]:
    return classes if ignored is None else tuple(label for label in classes if label != ignored)


class MatrixCells(NamedTuple):
    """The non-empty cells of a confusion matrix, by the positions of their classes."""

    classes: tuple[Label, ...]
    true: Ints
    predicted: Ints
    counts: Array
    pos_label: Label
    ordered: bool
    ignored: Label


def cells_of(matrix: "ConfusionMatrix") -> MatrixCells:
    columns = matrix._true, matrix._predicted, matrix._counts
    return MatrixCells(
        matrix._classes, *columns, matrix._pos_label, matrix._ordered, matrix._ignored
    )


class ConfusionMatrix(Summary):
    """How often each true class (a row) was predicted as each class (a column).

    Make one with `confusion_matrix` or `from_counts`. It stands in for the two arrays in every
    label metric, and matrices of separate batches add up.
    """

    # Stored matrices may lack it.
    _ignored: Label = None

    def __init__(
        self,
        classes: tuple[Label, ...],
        true: Ints,
        predicted: Ints,
        counts: Array,
        pos_label: Label = None,
        ordered: bool = False,
        ignored: Label = None,
    ) -> None:
        self._classes = classes
        self._true = true
        self._predicted = predicted
        self._counts = counts
        self._pos_label = pos_label
        self._ordered = ordered
        self._ignored = ignored

    @classmethod
    def from_counts(cls, *, tp: float, fn: float, fp: float, tn: float) -> Self:
        """A binary matrix from its four cells.

        >>> ConfusionMatrix.from_counts(tp=32, fn=8, fp=64, tn=896).matrix.tolist()
        [[896, 64], [8, 32]]
        """
        for name, value in {"tp": tp, "fn": fn, "fp": fp, "tn": tn}.items():
            check_between(value, name, 0, 2**62)
        counts = np.array([tp, fn, fp, tn])
        counts = counts.astype(np.float64 if counts.dtype.kind == "f" else np.int64)
        return cls((0, 1), np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0]), counts)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The class of each row and column. A binary matrix has the negative class first."""
        classes = without(self._ignored, self._classes)
        if self._pos_label is None and self._ordered and len(self._classes) != 1:
            return self._classes
        if self._pos_label is None and inferred_pair(classes) is None:
            return self._classes
        negative, positive = binary_pair(classes, self._pos_label)
        pair = f"not {positive}" if negative is None else negative, positive
        return (*pair, *(label for label in self._classes if label not in pair))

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
        return self._binary_cell(actual=True, flagged=True)

    @property
    def fn(self) -> Any:
        """Positives that were missed."""
        return self._binary_cell(actual=True, flagged=False)

    @property
    def fp(self) -> Any:
        """Negatives that were flagged."""
        return self._binary_cell(actual=False, flagged=True)

    @property
    def tn(self) -> Any:
        """Negatives that were left alone."""
        return self._binary_cell(actual=False, flagged=False)

    def _binary_cell(self, *, actual: bool, flagged: bool) -> Any:
        _, positive = binary_pair(
            without(self._ignored, self._classes), self._pos_label, _NEEDS_AVERAGE
        )
        code = self._classes.index(positive) if positive in self._classes else -1
        cells = ((self._true == code) == actual) & ((self._predicted == code) == flagged)
        return self._counts[cells].sum().item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.matrix, dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        return self.labels == other.labels and self._filled() == other._filled()

    def __repr__(self) -> str:
        if len(self._classes) > _MOST_CLASSES_PRINTED:
            size, total = len(self._classes), count(self._counts.sum())
            right = count(self._counts[self._true == self._predicted].sum())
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
        ignored = other._ignored if self._ignored is None else self._ignored
        if other._ignored is not None:
            check_same_setting("ignore_index", ignored, other._ignored)
        for part in (self, other):
            # A matrix made without ignore_index may be added unless it scored that label.
            if ignored in part._classes and part._classes.index(ignored) in part._true:
                check_same_setting("ignore_index", self._ignored, other._ignored)
        if self._pos_label is not None:
            binary_pair(without(ignored, classes), self._pos_label)
        keys = []
        for part in (self, other):
            place = positions(part._classes, classes)
            keys.append(place[part._true] * len(classes) + place[part._predicted])
        cells, cell_of = distinct(np.concatenate(keys))
        sizes = np.concatenate([self._counts, other._counts])
        counts = np.zeros(len(cells), sizes.dtype)
        np.add.at(counts, cell_of, sizes)
        true, predicted = np.divmod(cells, len(classes))
        return type(self)(classes, true, predicted, counts, self._pos_label, self._ordered, ignored)
