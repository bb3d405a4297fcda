"""Samples of true and predicted labels."""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.inputs.labels import (
    Coded,
    binary_pair,
    check_listed,
    in_order,
    label_list,
    plain,
    positions,
)
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import MemorySource, Source
from steelyard.summaries.confusion import (
    BY_PREDICTION,
    BY_TRUTH,
    HITS,
    Confusion,
    ConfusionMatrix,
    cells_of,
    without,
)
from steelyard.summaries.sample import Cells, Sample, Tally
from steelyard.summaries.terms import Key, Rows, Term, Totals, UnitTable, resampled_totals
from steelyard.support.arrays import Array, Bools, Column, Floats, Ints, Label, distinct
from steelyard.support.errors import InputError, listing
from steelyard.support.lazy import cached_property

# The most joint cells of several models that are gathered from streamed rows.
_MOST_JOINT_CELLS = 1 << 20
_MANY_CELLS = 100_000


class LabelRows(Rows):
    def __init__(self, labels: tuple[Label, ...], true: Ints, predicted: Ints) -> None:
        super().__init__(true=true, predicted=predicted)
        self.labels = labels

    @classmethod
    def flagging(cls, positive: Bools, flagged: Bools) -> Self:
        return cls((0, 1), positive.view(np.uint8), flagged.view(np.uint8))

    @classmethod
    def of(cls, truth: Coded, guesses: Coded, labels: tuple[Label, ...] | None = None) -> Self:
        labels = labels or in_order(truth.values + guesses.values)
        # Narrow codes stay in the cache when they are gathered by cluster or group.
        kind = np.min_scalar_type(len(labels))
        true, predicted = (
            each.recoded(labels).astype(kind, copy=False) for each in (truth, guesses)
        )
        return cls(labels, true, predicted)

    @property
    def right(self) -> Bools:
        return np.asarray(self.columns["true"] == self.columns["predicted"])

    def classes(self) -> Term:
        return Term(len(self.labels), self.columns["true"])

    def hits(self) -> Term:
        return Term(2, self.right.view(np.uint8))

    def by_truth(self) -> Term:
        size = len(self.labels)
        slots = np.multiply(self.right, size, dtype=np.min_scalar_type(2 * size))
        return Term(2 * size, np.add(slots, self.columns["true"], out=slots, casting="unsafe"))

    def by_prediction(self) -> Term:
        size = len(self.labels)
        # Right rows go in the last slot. Choosing by `where` would take twice as long.
        slots = np.multiply(self.right, size, dtype=np.min_scalar_type(size))
        return Term(size + 1, np.maximum(slots, self.columns["predicted"]))

    def steps_apart(self, order: tuple[Label, ...], power: int) -> Floats:
        """A power of how far the predicted class is from the true one in this order."""
        place = positions(self.labels, order).astype(np.float64)
        return np.abs(place[self.columns["true"]] - place[self.columns["predicted"]]) ** power

    def cells(self) -> Term:
        """The cell of the whole confusion matrix."""
        slots = np.multiply(self.columns["true"], len(self.labels), dtype=np.intp)
        return Term(len(self.labels) ** 2, np.add(slots, self.columns["predicted"], out=slots))

    def joined(self, other: Self) -> Self:
        labels = in_order(self.labels + other.labels)
        true = Coded(self.columns["true"], self.labels).recoded(labels)
        guesses = [Coded(r.columns["predicted"], r.labels).recoded(labels) for r in (self, other)]
        return type(self)(labels, np.tile(true, 2), np.concatenate(guesses))


class Labels(Sample[LabelRows, Confusion]):
    cell_keys = *Sample.cell_keys, HITS, BY_TRUTH, BY_PREDICTION
    of_own_rows = "summary", "matrix"

    def __init__(
        self,
        source: Source,
        read: Callable[[Chunk], LabelRows],
        names: Sequence[str],
        classes: tuple[Label, ...] = (),
        pos_label: Label = None,
        ordered: bool = False,
    ) -> None:
        """Without `classes`, the rows are flags: 0 or 1."""
        super().__init__(source, read, names)
        self.ignored = plain(source.ignored_label) if classes else None
        classes = classes or (0, 1)
        self.classes, self.pos_label, self._ordered = classes, pos_label, ordered
        self.width = 3 * len(classes)
        self.slow_to_resample = (
            min(len(classes) ** 2, source.size) > _MANY_CELLS and len(classes) > 2000
        )
        self.usual_keys = [BY_TRUTH] if len(classes) == 2 else [HITS, BY_TRUTH, BY_PREDICTION]

    @classmethod
    def of(
        cls, source: Source, argument: str, pos_label: Label = None, order: Column = None
    ) -> Self:
        """The labels in the column `argument`. `order` lists every class."""
        truth, guesses = (source.check_labels(n, lambda c: c.values) for n in ("y_true", argument))
        if isinstance(truth[0], str) != isinstance(guesses[0], str) and not {*truth} & {*guesses}:
            raise no_label_in_common(truth, guesses, argument)
        classes = in_order(truth + guesses) if order is None else label_list(order)
        if (ignored := source.ignored_label) in guesses and ignored not in classes:
            classes += (ignored,)
        for name in () if order is None else ("y_true", argument):
            source.check_labels(name, partial(check_listed, labels=classes, argument=name))
        if pos_label is not None:
            advice = "Correct the stray labels, or leave out pos_label."
            binary_pair(without(ignored, classes), pos_label, advice)
        read = partial(_read, argument, classes)
        return cls(source, read, ["y_true", argument], classes, plain(pos_label), order is not None)

    @classmethod
    def of_matrix(cls, matrix: ConfusionMatrix) -> Self:
        """A row for each cell, which stands for its count."""
        classes, true, predicted, counts, pos_label, ordered, ignored = cells_of(matrix)
        chunk = Chunk.of_amounts(counts)
        read = chunk.hold(LabelRows(classes, true, predicted))
        sample = cls(MemorySource(chunk), read, (), classes, pos_label, ordered)
        sample.has_rows, sample.ignored = not sample.source.weighted, ignored
        return sample

    def summary_from(self, totals: Totals) -> Confusion:
        return Confusion(self.classes, totals, self.pos_label, self._ordered, self.ignored)

    @property
    def _class_key(self) -> Key:
        # These totals are wanted anyway, which spares a pass over the rows.
        return BY_TRUTH if len(self.classes) == 2 else super()._class_key

    def class_totals(self, power: int) -> Floats:
        totals = super().class_totals(power)
        return totals[..., :2] + totals[..., 2:] if len(self.classes) == 2 else totals

    def flag_totals(self) -> Floats | None:
        if len(self.classes) != 2:
            return None
        return np.array([self.total(BY_TRUTH, power) for power in range(3)])

    @cached_property
    def matrix(self) -> ConfusionMatrix:
        (cells,), counts = self._alike([self])
        counts = counts if self.source.weighted else counts.astype(np.int64)
        true, predicted = np.divmod(cells, len(self.classes))
        return ConfusionMatrix(
            self.classes, true, predicted, counts, self.pos_label, self._ordered, self.ignored
        )

    def _alike(self, models: Sequence["Labels"]) -> "_Alike":
        names = [name for model in models for name in model.names]
        return reduce(_Alike.merged, self.source.each(partial(_alike, models), names))

    def cells(self, others: Sequence["Labels"]) -> Cells | None:
        models = [self, *others]
        if not self.source.in_memory and len(self.classes) ** (len(models) + 1) > _MOST_JOINT_CELLS:
            return None
        cells, sizes = self._alike(models)
        tallies = [model._cell_tally(column) for model, column in zip(models, cells, strict=True)]
        return Cells(sizes.astype(np.int64), tallies, cells[0] // len(self.classes))

    def _cell_tally(self, cells: Ints) -> Tally:
        rows = LabelRows(self.classes, *np.divmod(cells, len(self.classes)))
        table = cache(
            lambda key: UnitTable.of(rows.term(key), None, np.arange(len(rows)), len(rows))
        )
        return lambda drawn: self.summary_from(resampled_totals(table, drawn))

    def joined(self, other: Self) -> Sample[Any, Confusion]:
        sample = super().joined(other)
        sample.classes = in_order(self.classes + other.classes)
        return sample

    def unseen_pull(
        self, gradient: dict[Key, Floats], share: Floats
    ) -> tuple[Floats, Floats] | None:
        if gradient.keys() - {HITS, BY_TRUTH, BY_PREDICTION}:
            return None
        size, nothing = len(self.classes), np.zeros(2 * len(self.classes) + 1)
        hits, by_truth, by_prediction = (
            gradient.get(key, nothing[:width])
            for key, width in ((HITS, 2), (BY_TRUTH, 2 * size), (BY_PREDICTION, size + 1))
        )
        right = hits[..., 1:] + by_truth[..., size:] + by_prediction[..., size:]
        wrong, guessed = hits[..., :1] + by_truth[..., :size], by_prediction[..., :size]
        least = np.minimum(right, wrong + guessed.min(axis=-1, keepdims=True))
        most = np.maximum(right, wrong + guessed.max(axis=-1, keepdims=True))
        return -least / share[:, None], most / (1 - share[:, None])

    def by_class(self) -> "Labels":
        """Each class against the rest, as a group. True negatives are left out."""
        classes = without(self.ignored, self.classes)
        codes = positions(classes, self.classes)
        source = self.source.regrouped(classes, partial(_in_classes, self, codes), self.names)
        return _OneClass(source, self, codes)


class _OneClass(Labels):
    def __init__(self, source: Source, whole: Labels, codes: Ints) -> None:
        """`codes` holds the class of each group."""
        super().__init__(source, partial(_against_rest, whole, codes), whole.names)
        self._whole, self._codes = whole, codes

    def class_totals(self, power: int) -> Floats:
        sizes = self._whole.class_totals(power)[self._codes]
        return np.column_stack([sizes.sum() - sizes, sizes])

    def flag_totals(self) -> None:
        return None

    def rows(self, chunk: Chunk) -> LabelRows:
        # A row is read in the light of its group, which only this view of the chunk knows.
        return self.read(chunk)


def _read(argument: str, classes: tuple[Label, ...], chunk: Chunk) -> LabelRows:
    return LabelRows.of(chunk.coded("y_true"), chunk.coded(argument), classes)


def _in_classes(sample: Labels, codes: Ints, chunk: Chunk) -> Chunk:
    """Each row in its true class and, if it is wrong, once more in its predicted class."""
    rows = sample.rows(chunk)
    group_of = np.full(len(sample.classes), -1)
    group_of[codes] = np.arange(len(codes))
    true, predicted = group_of[rows.columns["true"]], group_of[rows.columns["predicted"]]
    wrong = np.flatnonzero(~rows.right & (predicted >= 0))
    groups = np.append(true, predicted[wrong])
    return chunk.take(np.append(np.arange(len(rows)), wrong)).regrouped(groups)


def _against_rest(sample: Labels, codes: Ints, chunk: Chunk) -> LabelRows:
    columns, code = sample.rows(chunk).columns, codes[chunk.groups]
    return LabelRows.flagging(columns["true"] == code, columns["predicted"] == code)


class _Alike(NamedTuple):
    """The sets of rows that are in the same cell under each model, and their amounts."""

    cells: list[Ints]
    amounts: Array

    @classmethod
    def of(cls, cells: list[Ints], amounts: Array | None) -> Self:
        sets, set_of_row = distinct(cells[0])
        columns = [sets]
        for column in cells[1:]:
            width = int(column.max(initial=0)) + 1
            sets, set_of_row = distinct(set_of_row * width + column)
            columns = [*(earlier[sets // width] for earlier in columns), sets % width]
        totals = np.bincount(set_of_row, amounts)
        return cls([column[totals > 0] for column in columns], totals[totals > 0])

    def merged(self, other: Self) -> Self:
        cells = [np.append(*pair) for pair in zip(self.cells, other.cells, strict=True)]
        return self.of(cells, np.append(self.amounts, other.amounts))


def _alike(models: Sequence[Labels], chunk: Chunk) -> _Alike:
    cells: Any = [model.rows(chunk).cells().slots for model in models]
    return _Alike.of(cells, chunk.mass())


def no_label_in_common(
    truth: tuple[Label, ...], guesses: tuple[Label, ...], argument: str
) -> InputError:
    return InputError(
        f"it has no label in common with the truth: {listing(guesses)} against {listing(truth)}. "
        "Spell the classes in one way.",
        argument,
    )
