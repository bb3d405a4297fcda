"""Multilabel samples: each row has a set of true labels and a set of predicted ones."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from steelyard.inputs.column_names import check_column_order, column_names
from steelyard.inputs.columns import is_chunked, library_of, numbers, refuse_where, shape_of
from steelyard.inputs.labels import label_list, plain, positions
from steelyard.sources.source import MemorySource, Source, out_of_core
from steelyard.summaries.confusion import HITS, Confusion, Counts
from steelyard.summaries.labels import LabelRows, Labels
from steelyard.summaries.sample import Sample
from steelyard.summaries.terms import WEIGHT, Key, Rows, Term, Totals
from steelyard.support.arrays import Array, Bools, Column, Floats, Label, Numbers
from steelyard.support.errors import InputError, listing
from steelyard.support.lazy import cached_property

_CELLS: tuple[Key, ...] = ("found",), ("missed",), ("invented",)
# Each size of a constant guess costs a pass over the rows.
_LARGEST_GUESS = 12


class SetRows(Rows):
    """Two matrices with a column for each label."""

    def found(self) -> Array:
        return np.asarray(self.columns["true"] & self.columns["predicted"])

    def missed(self) -> Array:
        return np.asarray(self.columns["true"] > self.columns["predicted"])

    def invented(self) -> Array:
        return np.asarray(self.columns["true"] < self.columns["predicted"])

    def wrong_cells(self) -> Array:
        return np.asarray(np.count_nonzero(self.columns["true"] != self.columns["predicted"], 1))

    def hits(self) -> Term:
        return Term(2, (self.wrong_cells() == 0).view(np.uint8))

    def by_row(self) -> Counts:
        """The counts of each row, over its labels."""
        tp, fn, fp = (cells.sum(axis=1) for cells in (self.found(), self.missed(), self.invented()))
        return Counts(tp, fn, fp, self.columns["true"].shape[1] - tp - fn - fp)

    def of_constant(self, labels: tuple[bool, ...], key: Key) -> Term:
        """A term of the model that always predicts this set."""
        true = self.columns["true"]
        return SetRows(true=true, predicted=np.broadcast_to(labels, true.shape)).term(key)


class SetConfusion(Confusion):
    """Each label is a class against the rest, and a row is right if all of its labels are."""

    def __init__(self, sample: "LabelSets", totals: Totals) -> None:
        super().__init__(sample.labels, totals)
        self.sample = sample

    def _hits(self, right: int) -> Numbers:
        return self.totals(HITS)[..., right]

    @property
    def wrong_cells(self) -> Numbers:
        return self.totals(("wrong_cells",))[..., 0]

    @cached_property
    def by_class(self) -> Counts:
        return Counts.out_of(self.totals(WEIGHT), *map(self.totals, _CELLS))

    def two_by_two(self, pos_label: Label = None) -> Counts:
        raise InputError("this metric needs one label a row, and has no multilabel form.", "y_true")

    def always_these(self, labels: tuple[bool, ...]) -> "SetConfusion":
        """The counts of a model that always guesses this set of labels."""
        return SetConfusion(self.sample, lambda key: self.totals(("of_constant", labels, key)))


class LabelSets(Sample[SetRows, SetConfusion]):
    def __init__(self, source: Source, rows: SetRows, labels: tuple[Label, ...]) -> None:
        super().__init__(source, source.chunk.hold(rows), ())
        self.labels, self.width, self._chunk = labels, 3 * len(labels), source.chunk

    @classmethod
    def of(cls, source: Source, argument: str, chosen: Column = None, names: Column = None) -> Self:
        """`chosen` picks labels by name or by position, and `names` names every column."""
        columns = {name: source.chunk[name] for name in ("y_true", argument)}
        true, predicted = (_indicators(values, name) for name, values in columns.items())
        if true.shape != predicted.shape:
            problem = f"it has {predicted.shape[1]:,} columns and y_true has {true.shape[1]:,}."
            raise InputError(f"{problem} Give both a column for each label.", argument)
        numbered = tuple(range(true.shape[1]))
        labels = tuple(map(plain, column_names(columns["y_true"]))) or numbered
        labels = labels if names is None else label_list(names)
        if len(labels) != len(numbered):
            problem = f"it names {len(labels):,} labels and y_true has {len(numbered):,} columns."
            raise InputError(problem, "labels")
        for name, values in columns.items():
            check_column_order(values, labels, name)
        if chosen is not None:
            picked = label_list(chosen)
            among = next((known for known in (labels, numbered) if set(picked) <= set(known)), None)
            if among is None:
                raise InputError(f"it must pick among the columns {listing(labels)}.", "labels")
            place = positions(picked, among)
            true, predicted, labels = true[:, place], predicted[:, place], picked
        return cls(source, SetRows(true=true, predicted=predicted), labels)

    def summary_from(self, totals: Totals) -> SetConfusion:
        return SetConfusion(self, totals)

    @cached_property
    def commonest(self) -> tuple[bool, ...]:
        """The set of true labels that has the most weight in the whole sample."""
        true = self.rows(self._chunk).columns["true"]
        packed = np.ascontiguousarray(np.packbits(true, axis=1))
        sets = packed.view(f"V{packed.shape[1]}")[:, 0]
        _, first, set_of_row = np.unique(sets, return_index=True, return_inverse=True)
        return tuple(true[first[np.bincount(set_of_row, self._chunk.mass()).argmax()]].tolist())

    @cached_property
    def likely_sets(self) -> list[tuple[bool, ...]]:
        """Constant guesses for a mean over rows: the commonest set, and a good one of each size.

        Those are the sets with the best F1 for their size (Dembczyński et al. 2011).
        """
        true, mass = self.rows(self._chunk).columns["true"], self._chunk.mass()
        sizes, sets = true.sum(axis=1), [self.commonest]
        for size in range(1, min(true.shape[1], _LARGEST_GUESS) + 1):
            gains = np.einsum("r,rl->l", (1 if mass is None else mass) / (sizes + size), true)
            sets.append(tuple((np.argsort(np.argsort(-gains)) < size).tolist()))
        return list(dict.fromkeys(sets))

    def unseen_pull(
        self, gradient: dict[Key, Floats], share: Floats
    ) -> tuple[Floats, Floats] | None:
        if not (slopes := [gradient[key] for key in _CELLS if key in gradient]):
            return None
        pulls = np.concatenate(slopes, axis=-1) + gradient.get(WEIGHT, 0)
        least, most = pulls.min(axis=-1, keepdims=True), pulls.max(axis=-1, keepdims=True)
        return -least / share[:, None], most / (1 - share[:, None])

    def by_class(self) -> Labels:
        """Each label as a group of the rows that have it or are given it."""
        true, predicted = self.rows(self._chunk).columns.values()
        rows, labels = places = np.nonzero(true | predicted)
        chunk = self._chunk.take(rows).regrouped(labels)
        read = chunk.hold(LabelRows.flagging(true[places], predicted[places]))
        return Labels(MemorySource(chunk, self.labels), read, ())


def dense(values: Column) -> Column:
    """A SciPy sparse matrix as an array, and anything else as it is."""
    return values.toarray() if library_of(values) == "scipy" else values


def holds_sets(source: Source, arguments: Sequence[str]) -> bool:
    """Whether the truth and the predictions are matrices."""
    if not source.in_memory:
        return False
    shapes = (shape_of(source.chunk.columns[name]) for name in ("y_true", *arguments))
    return all(len(shape) == 2 and shape[1] > 1 for shape in shapes)


def refuse_streamed_sets(labels: Sequence[Column]) -> None:
    """`labels` are the columns that should hold a class for each row."""
    if len(labels) > 1 and all(
        is_chunked(column) and getattr(column, "ndim", 1) == 2 for column in labels
    ):
        raise out_of_core("a multilabel matrix", "y_true")


def _indicators(values: Column, argument: str) -> Bools:
    matrix = numbers(values, argument, matrix=True)
    problem = (
        "is neither 0 nor 1, as the cells of a multilabel matrix are. Apply a threshold to scores, "
        "and pass ignore_index= with labels of the shape (batch, length)."
    )
    refuse_where((matrix != 0) & (matrix != 1), matrix, problem, argument)
    return np.asarray(matrix != 0)
