"""What each row adds to a summary. Every summary is made of such totals."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.support.arrays import Array, Floats, Ints, Numbers, bin_sums, distinct, rows_of
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

# The name of a method or a column of `Rows`, or a function of them, and then its arguments.
Key = tuple[Any, ...]
# The totals under a key, on the last axis. Groups or resamples may make a leading one.
Totals = Callable[[Key], Numbers]

WEIGHT: Key = ("weight",)
CLASSES: Key = ("classes",)


class Term(NamedTuple):
    """Each row adds its value to the one of `width` totals that its slot names.

    Without `slots`, `values` has a line for each total. Without `values`, each row adds 1.
    """

    width: int
    slots: Ints | None = None
    values: Array | None = None

    def amounts(self, mass: Floats | None) -> Array | None:
        if mass is None or self.values is None:
            return self.values if mass is None else mass
        return weighed(self.values, mass)

    def totals(self, mass: Floats | None, rows: int) -> Floats:
        amounts = self.amounts(mass)
        if self.slots is None:
            added = rows if amounts is None else np.einsum("...r->...", amounts)
            return np.atleast_1d(added).astype(np.float64)
        if amounts is None and self.width <= 4:
            counts = [np.count_nonzero(self.slots == slot) for slot in range(self.width)]
            return np.array(counts, np.float64)
        return np.bincount(self.slots, amounts, self.width).astype(np.float64, copy=False)

    def totals_of(self, run: slice, mass: Floats | None) -> Floats:
        """Of a run of the rows."""
        parts: list[Any] = [a if a is None else a[..., run] for a in (*self[1:], mass)]
        return Term(self.width, *parts[:2]).totals(parts[2], run.stop - run.start)

    def dot(self, slopes: Floats, rows: int) -> Floats:
        """What each row adds to the totals, times a slope for each total."""
        if self.slots is not None:
            taken: Floats = slopes.take(self.slots)
            return taken if self.values is None else taken * self.values
        if self.values is None:
            return np.full(rows, slopes[0])
        # A total that is not read may be infinite.
        read = slice(None) if slopes.all() else slopes != 0
        return np.asarray(np.einsum("w,wr->r", slopes[read], self.values[read]))

    def totals_by(self, bins: Ints, count: int, mass: Floats | None) -> Floats:
        """The totals (bins × width) of the rows in each bin."""
        amounts = self.amounts(mass)
        if self.slots is None and self.values is not None:
            return bin_sums(np.asarray(amounts), bins, count).T
        totals = np.bincount(self.cells(bins), amounts, count * self.width)
        return totals.astype(np.float64, copy=False).reshape(count, self.width)

    def cells(self, bins: Ints) -> Ints:
        """Each row's place among the totals of all the bins."""
        cells: Ints = np.multiply(bins, self.width, dtype=np.intp)
        return cells if self.slots is None else np.add(cells, self.slots, out=cells)


def weighed(values: Array, mass: Array) -> Floats:
    """A row of weight 0 adds nothing, even where its value is infinite."""
    product: Floats = values * mass
    return product if mass.all() else np.where(mass > 0, product, 0.0)


def class_factors(negatives: Numbers, positives: Numbers, base_rate: float) -> list[Numbers]:
    """What each class's weight is multiplied by to make this share of the same total positive."""
    total = negatives + positives
    return [(1 - base_rate) * total / negatives, base_rate * total / positives]


class Rows:
    """One model's rows of one chunk, checked and encoded."""

    def __init__(self, **columns: Array) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, rows: Ints | slice) -> Self:
        return self._holding({name: rows_of(values, rows) for name, values in self.columns.items()})

    def _holding(self, columns: dict[str, Array]) -> Self:
        rows = object.__new__(type(self))
        vars(rows).update(vars(self), columns=columns)
        return rows

    def joined(self, other: Self) -> Self:
        """These rows and then another model's, so that the two can be swapped row by row."""
        if any(column.shape != other.columns[name].shape for name, column in self.columns.items()):
            raise unlike_forms()
        return self._holding(
            {
                name: np.concatenate([values, other.columns[name]])
                for name, values in self.columns.items()
            }
        )

    def term(self, key: Key) -> Term:
        """A method may give a `Term` or, as a column does, a value or a vector for each row."""
        name, *arguments = key
        with np.errstate(all="ignore"):
            method = name if callable(name) else getattr(type(self), name, None)
            term = self.columns[name] if method is None else method(self, *arguments)
        if isinstance(term, Term):
            return term
        values = np.atleast_2d(term.T).astype(np.float64, copy=False)
        return Term(len(values), None, values)

    def weight(self) -> Term:
        return Term(1)

    def of_class(self, code: int, key: Key) -> Term:
        """A term of the rows of one true class only."""
        term, chosen = self.term(key), self.classes().slots == code
        values = np.where(chosen, 1.0 if term.values is None else term.values, 0.0)
        return term._replace(values=np.atleast_2d(values) if term.slots is None else values)

    def classes(self) -> Term:
        """The true class of each row."""
        raise InputError("this metric has no classes to stratify by.", "stratified")


def unlike_forms() -> InputError:
    return InputError("to swap two models' predictions, give both in the same form.", "b")


class UnitTable:
    """A term's totals in each unit that is resampled, where they are not 0. Tables add."""

    def __init__(self, width: int, units: int, cells: Ints, amounts: Array | None) -> None:
        self.width, self.units = width, units
        self._cells, cell_of = distinct(cells)
        self.amounts = np.bincount(cell_of, amounts).astype(np.float64, copy=False)

    @classmethod
    def of(cls, term: Term, mass: Floats | None, unit_of_row: Ints, units: int) -> Self:
        if term.slots is None:
            totals = term.totals_by(unit_of_row, units, mass).T.ravel()
            return cls(term.width, units, np.arange(len(totals)), totals)
        cells = np.multiply(term.slots, units, dtype=np.intp) + unit_of_row
        return cls(term.width, units, cells, term.amounts(mass))

    def __add__(self, other: Self) -> Self:
        cells = np.append(self._cells, other._cells)
        amounts = np.append(self.amounts, other.amounts)
        return type(self)(self.width, self.units, cells, amounts)

    @cached_property
    def entries(self) -> tuple[Ints, Ints]:
        """The slot and the unit of each amount, by slot."""
        return np.divmod(self._cells, self.units)

    @cached_property
    def _matrices(self) -> tuple[Any, list[tuple[float, Any]]]:
        """Of the finite amounts; and for each other value, of where it stands."""
        from scipy.sparse import csr_array

        slots, units = self.entries
        starts = slots.searchsorted(np.arange(self.width + 1))

        def matrix(amounts: Array) -> Any:
            return csr_array((amounts, units, starts), (self.width, self.units), np.float64)

        finite = np.isfinite(self.amounts)
        others = [
            (value, matrix(np.isclose(self.amounts, value, equal_nan=True)))
            for value in np.unique(self.amounts[~finite])
        ]
        return matrix(np.where(finite, self.amounts, 0)), others

    def resampled(self, drawn: Array) -> Floats:
        """The totals (resamples × width), given how often each unit was drawn."""
        # A dense product would round in a way that depends on the threads of BLAS.
        matrix, others = self._matrices
        totals = matrix @ drawn.T
        for value, places in others:
            totals[places @ drawn.T > 0] += value
        return np.ascontiguousarray(totals.T)


def by_unit(drawn: Array) -> Floats:
    """The draws in the layout in which no table has to copy them."""
    return np.asfortranarray(drawn, np.float64)


def resampled_totals(tables: Callable[[Key], UnitTable], drawn: Array) -> Totals:
    times = by_unit(drawn)
    return cache(lambda key: tables(key).resampled(times))
