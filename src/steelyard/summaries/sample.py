"""Checked rows, and the ways to summarise them under case weights, groups and resamples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.support.arrays import Array, Floats, Ints
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

# From how often each unit was drawn (resamples × units) to a summary with that leading axis.
Tally = Callable[[Array], Any]


@dataclass(frozen=True)
class Cells:
    """Sets of rows that no metric of a summary can tell apart, so they are drawn as one."""

    sizes: Ints
    tally: Tally
    true_class: Ints


@dataclass(frozen=True)
class Pools:
    """Deals numbered rows or clusters into `count` pools, which are then drawn whole."""

    deal: Callable[[Ints], Ints]
    count: int


class Drawing(NamedTuple):
    """The sizes of what is drawn, each model's tally, and the numbers that a resample takes."""

    sizes: Ints
    tallies: Sequence[Tally]
    numbers: int


class Summary(ABC):
    """What formulae read. Summaries of separate batches add up, with `+` and `sum()`."""

    @abstractmethod
    def _plus(self, other: Self) -> Self: ...

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        return self._plus(other)

    def __radd__(self, other: int) -> Self:
        return self if isinstance(other, int) and other == 0 else NotImplemented


def check_same_setting(name: str, first: object, second: object) -> None:
    if first != second:
        raise InputError(
            f"summaries made with different settings cannot be added: {first!r} and {second!r}. "
            "Summarise every batch in the same way.",
            name,
        )


class Sample(ABC):
    """One model's rows, checked and encoded once."""

    rows: int
    weights: Floats | None
    thread_safe = True

    @property
    def weighted(self) -> bool:
        return self.weights is not None

    @property
    def mean_weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights.mean())

    @cached_property
    def summary(self) -> Any:
        return self._summarise()

    @abstractmethod
    def _summarise(self) -> Any: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Sample":
        """The sample of just these rows."""

    @abstractmethod
    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        """Prepare to resample units of rows. Without `unit_of_row`, each row is a unit."""

    @abstractmethod
    def joined(self, other: Self) -> "Sample":
        """These rows and then another model's, so that the two can be swapped row by row."""

    def resample_size(self, units: int) -> int:
        """About how many numbers one resample of so many units goes through."""
        return self.rows

    def cells(self) -> Cells | None:
        """The cells of an unweighted sample, if there are fewer of them than rows."""
        return None

    def drawing(self, others: Sequence[Any], pools: Pools | None) -> Drawing | None:
        """What to draw for this model and the others, if their rows are not in memory."""
        return None

    @property
    def merged(self) -> bool:
        """Whether resamples draw cells of rows that a metric could tell apart."""
        return False

    def add_up(self, function: Callable[..., Any], *others: Any) -> Any:
        """A function of this sample and others on the same rows that is a sum over the rows."""
        return function(self, *others)

    def keys(self) -> Ints | None:
        """A small number per row that is equal for the rows of a cell."""
        return None

    def by_row(self) -> Any:
        """A summary whose leading axis is the rows, each alone and unweighted, if there is one."""
        return None

    def true_class(self) -> Ints:
        raise InputError("this metric has no classes to stratify by.", "stratified")

    def _weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def _weights_twice(self) -> Floats | None:
        return None if self.weights is None else np.tile(self.weights, 2)


class SummarySample(Sample):
    """A summary that stands in for its rows. Only its cells, if it has any, can be resampled."""

    def __init__(self, summary: Any, total: float, cells: Callable[[], Cells] | None) -> None:
        self._summary = summary
        self._cells = cells
        self.rows = int(total)
        self.weights = None

    def _summarise(self) -> Any:
        return self._summary

    def cells(self) -> Cells | None:
        return self._cells() if self._cells else None

    @property
    def weighted(self) -> bool:
        return self._cells is None

    def take(self, rows: Ints) -> Sample:
        raise _rows_are_gone()

    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        raise _rows_are_gone()

    def joined(self, other: Self) -> Sample:
        raise _rows_are_gone()


def unlike_forms() -> InputError:
    return InputError("to swap two models' predictions, give both in the same form.", "b")


def _rows_are_gone() -> InputError:
    problem = "this summary no longer holds the rows that this needs. Pass the two arrays."
    return InputError(problem, "y_true")


def bin_sums(values: Array, bins: Ints, width: int) -> Floats:
    """Sum the last axis of `values` into `width` bins."""
    leading = values.shape[:-1]
    lines = int(np.prod(leading))
    flat = bins if lines == 1 else (np.arange(lines)[:, None] * width + bins).ravel()
    sums = np.bincount(flat, values.ravel(), lines * width)
    return sums.astype(np.float64, copy=False).reshape(*leading, width)


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct values of non-negative keys, and each key's position among them."""
    if keys.max(initial=0) < max(4 * len(keys), 1024):
        present = np.bincount(keys) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]
    return np.unique(keys, return_inverse=True)


def alike_rows(keys: Sequence[Ints]) -> tuple[Ints, Ints]:
    """Number the sets of rows that agree in every key: each row's set, and one row of each set."""
    set_of_row: Any = 0
    for column in keys:
        sets, set_of_row = distinct(set_of_row * (int(column.max()) + 1) + column)
    one_of_each = np.empty(len(sets), np.intp)
    one_of_each[set_of_row] = np.arange(len(set_of_row))
    return set_of_row, one_of_each
