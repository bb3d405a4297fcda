"""Weighted sums of per-row terms: the summary of probabilities, regression and transcripts."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.summaries.sample import (
    Sample,
    Summary,
    Tally,
    bin_sums,
    check_same_setting,
    unlike_forms,
)
from steelyard.support.arrays import Array, Floats, Ints
from steelyard.support.errors import InputError, listing
from steelyard.support.lazy import cached_property
from steelyard.support.parallel import in_threads, spans

# A term's name, then any settings that it depends on.
Key = tuple[Any, ...]
WEIGHT: Key = ("weight",)

# Terms are summed a cache-sized run at a time, and a batch of runs goes to one thread.
_RUN_VALUES = 1 << 16
_RUNS_A_BATCH = 16
_DENSE_TABLE = 1 << 22


class Binned(NamedTuple):
    """A term that each row adds to one of several bins."""

    values: Floats
    bins: Ints
    width: int


class Sums(Summary):
    """Sums by name. Each has a last axis of outputs or bins, and may have a leading axis."""

    def __init__(
        self, totals: Mapping[Key, Floats] | Callable[[Key], Floats], settings: Mapping[str, Any]
    ) -> None:
        # Given a function, a sum is worked out only when a formula first asks for it.
        self._compute = totals if callable(totals) else None
        self._totals = {} if callable(totals) else dict(totals)
        self._settings = dict(settings)

    def _sum(self, *key: Any) -> Floats:
        if key not in self._totals:
            if self._compute is None:
                held = [other[1:] for other in self._totals if other[0] == key[0]]
                detail = f" for {listing(key[1:])}, only for {listing(held)}" if held else ""
                problem = f"this summary holds no {key[0]}{detail}."
                raise InputError(f"{problem} Pass the two arrays, or summarise with that setting.")
            self._totals[key] = self._compute(key)
        return self._totals[key]

    def _scalar(self, *key: Any) -> Any:
        return self._sum(*key)[..., 0]

    @property
    def _weight(self) -> Any:
        return self._scalar(*WEIGHT)

    def _holding(self, keys: Iterable[Key]) -> Self:
        """Just these sums, cut loose from the rows."""
        return type(self)({key: self._sum(*key) for key in (WEIGHT, *keys)}, self._settings)

    def _plus(self, other: Self) -> Self:
        for name, value in self._settings.items():
            check_same_setting(name, value, other._settings[name])
        if self._totals.keys() != other._totals.keys():
            own, theirs = set(self._totals), set(other._totals)
            check_same_setting("summary", [*(own - theirs)], [*(theirs - own)])
        totals = {key: total + other._totals[key] for key, total in self._totals.items()}
        return type(self)(totals, self._settings)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_compute": None}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {float(self._weight):,.15g} rows>"


class TermSample(Sample):
    """Rows that each contribute terms to a `Sums`. Subclasses say what the terms are."""

    summary_type: type[Sums]

    def __init__(
        self, columns: dict[str, Array], weights: Floats | None, settings: Mapping[str, Any]
    ) -> None:
        self.columns = columns
        self.weights = weights
        self.settings = settings
        self.rows = len(next(iter(columns.values())))

    @abstractmethod
    def _term(self, key: Key, run: slice) -> Floats | Binned:
        """A value, a vector of outputs or a binned value for each row of the run."""

    def term(self, key: Key, run: slice = slice(None)) -> Floats | Binned:
        """The term with its outputs first and the rows last."""
        if key == WEIGHT:
            return np.ones((1, len(range(self.rows)[run])))
        with np.errstate(all="ignore"):
            term = self._term(key, run)
        return term if isinstance(term, Binned) else np.atleast_2d(term.T)

    def weighted_term(self, key: Key, run: slice = slice(None)) -> Floats | Binned:
        term = self.term(key, run)
        if self.weights is None:
            return term
        if isinstance(term, Binned):
            return term._replace(values=term.values * self.weights[run])
        return _times(term, self.weights[run])

    def row_totals(self, key: Key) -> Floats:
        """Each row's weighted term, summed over its outputs."""
        term = self.weighted_term(key)
        return term.values if isinstance(term, Binned) else term.sum(axis=0)

    def _total(self, key: Key) -> Floats:
        if key == WEIGHT:
            return np.array([self.rows if self.weights is None else self.weights.sum()], np.float64)

        def run_total(run: slice) -> Floats:
            term = self.weighted_term(key, run)
            with np.errstate(all="ignore"):
                return bin_sums(*term) if isinstance(term, Binned) else np.einsum("or->o", term)

        width = max(column[0].size for column in self.columns.values())
        runs = spans(self.rows, max(_RUN_VALUES // width, 1))
        batches = [runs[batch] for batch in spans(len(runs), _RUNS_A_BATCH)]
        with np.errstate(all="ignore"):
            return np.asarray(sum(in_threads(lambda batch: sum(map(run_total, batch)), batches)))

    def _summarise(self) -> Sums:
        return self.summary_type(self._total, self.settings)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "summary"}

    def resample_size(self, units: int) -> int:
        return units

    def by_row(self) -> Any:
        def terms(key: Key) -> Floats:
            term = self.term(key)
            assert not isinstance(term, Binned), "a mean of per-row terms reads no bins"
            return term.T

        return self.summary_type(terms, self.settings)

    def _with_rows(self, columns: dict[str, Array], weights: Floats | None) -> Self:
        sample = copy.copy(self)
        TermSample.__init__(sample, columns, weights, self.settings)
        return sample

    def take(self, rows: Ints) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return self._with_rows(columns, self._weights_of(rows))

    def joined(self, other: Self) -> Self:
        if any(column.shape != other.columns[name].shape for name, column in self.columns.items()):
            raise unlike_forms()
        columns = {
            name: np.concatenate([column, other.columns[name]])
            for name, column in self.columns.items()
        }
        return self._with_rows(columns, self._weights_twice())

    def unit_totals(self, key: Key, unit_of_row: Ints | None, units: int) -> Floats | Binned:
        """A term summed by unit (outputs × units), or left binned where that would be large."""
        term = self.weighted_term(key)
        if not isinstance(term, Binned):
            return term if unit_of_row is None else bin_sums(term, unit_of_row, units)
        if term.width * units > _DENSE_TABLE:
            return term
        unit = np.arange(self.rows) if unit_of_row is None else unit_of_row
        cells = term.bins.astype(np.intp) * units + unit
        return bin_sums(term.values, cells, term.width * units).reshape(term.width, units)

    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        @cache
        def table(key: Key) -> UnitTable | Binned:
            totals = self.unit_totals(key, unit_of_row, units)
            return totals if isinstance(totals, Binned) else UnitTable(totals)

        def tally(drawn: Array) -> Sums:
            times = drawn.astype(np.float64)

            def total(key: Key) -> Floats:
                term = table(key)
                if isinstance(term, UnitTable):
                    return term.resampled(times)
                by_row = times if unit_of_row is None else times[:, unit_of_row]
                return bin_sums(by_row * term.values, term.bins, term.width)

            return self.summary_type(total, self.settings)

        return tally


class UnitTable:
    """One term's total in each unit (outputs × units)."""

    def __init__(self, totals: Floats) -> None:
        self.totals = np.ascontiguousarray(totals, np.float64)

    @cached_property
    def _finite(self) -> bool:
        return bool(np.isfinite(self.totals).all())

    def resampled(self, times: Floats) -> Floats:
        # Not a matrix product, whose rounding would depend on the threads of BLAS.
        totals: Floats = (
            np.einsum("ru,ou->ro", times, self.totals)
            if self._finite
            else _times(self.totals, times[:, None, :]).sum(axis=-1)
        )
        return totals


def _times(terms: Floats, weights: Floats) -> Floats:
    """A row of weight 0 adds nothing, even where its term is infinite."""
    with np.errstate(invalid="ignore"):
        return np.where(weights > 0, terms * weights, 0.0)
