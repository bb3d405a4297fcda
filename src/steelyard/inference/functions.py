"""Any function of two arrays as a metric."""

import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from steelyard.inputs.columns import as_array, check_no_nan, check_same_rows, library_of, shape_of
from steelyard.inputs.labels import encode_classes
from steelyard.metrics.declaration import Family, Keywords, Measure, Metric
from steelyard.metrics.formula import NoValue
from steelyard.metrics.registry import measure_of
from steelyard.results import reason_of
from steelyard.sources.source import Source
from steelyard.summaries.sample import Sample, Summary, Tally, Units
from steelyard.summaries.terms import Rows, Term, Totals
from steelyard.support.arrays import Array, Column
from steelyard.support.errors import InputError, UndefinedMetricWarning

# A plain function takes rows, so those that counts stand for have to be repeated for it.
_MOST_REPEATED_ROWS = 10**8


class _Arguments(Rows):
    """The truth, the predictions, and the keywords that have an entry for each row."""

    def classes(self) -> Term:
        coded = encode_classes(self.columns["y_true"], "y_true")
        return Term(len(coded.values), coded.codes)


class _Calls(Sample[_Arguments, Any]):
    """The summary is the rows themselves, or a list of them with one for each resample."""

    # Nothing says that a user's function may run on several threads.
    has_influence = thread_safe = adds_by_group = False

    def _repeated(self, times: Array | None) -> _Arguments:
        rows = self.rows(self.source.chunk)
        return (
            rows if times is None else rows[np.repeat(np.arange(len(rows)), times.astype(np.intp))]
        )

    def _summarise(self) -> _Arguments:
        return self._repeated(self.source.chunk.counts)

    def summary_from(self, totals: Totals) -> Any:
        raise TypeError("a plain function reads rows, and no totals.")

    def tally(self, units: Units) -> tuple[Tally, int]:
        unit_of_row, counts = units.of_rows(self.source.chunk), self.source.chunk.counts
        each = counts if units.with_counts and counts is not None else 1
        size = self.source.observations
        return lambda drawn: [self._repeated(times[unit_of_row] * each) for times in drawn], size


def _entries(values: Column, argument: str) -> Array:
    if isinstance(values, list | tuple) and len({np.shape(row) for row in values}) > 1:
        return np.fromiter(values, object, len(values))
    return as_array(values, argument)


def _column(values: Column, argument: str) -> Array:
    array = _entries(values, argument)
    check_no_nan(array, argument)
    return array


def _has_entry_a_row(name: str, value: Any, rows: int) -> bool:
    is_column = hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | Set)
    if not (is_column and getattr(value, "ndim", 1) > 0 and len(value) == rows):
        return False
    # scikit-learn's list of classes may be as long as a few rows by chance.
    return not (name == "labels" and len(shape_of(value)) == 1 and len(set(value)) == rows)


def _is_table(values: Any) -> bool:
    """A function may read it by its methods or its columns' names, which an array lacks."""
    return hasattr(values, "iloc") or (
        library_of(values) == "polars" and hasattr(values, "columns")
    )


def _drawn(given: Any, entries: Array) -> Any:
    if not _is_table(given):
        return entries
    return given.iloc[entries].reset_index(drop=True) if hasattr(given, "iloc") else given[entries]


def _drawable(values: Column, keyword: str) -> Array:
    """A keyword's entries or, where it keeps its own type, their positions."""
    if _is_table(values):
        return np.arange(len(values))
    return np.asarray(values) if getattr(values, "ndim", 1) > 1 else _entries(values, keyword)


def _read(name: str, source: Source, arguments: Sequence[str], options: Keywords) -> list[_Calls]:
    chunk = source.in_one_chunk(name, "metric")
    if source.counted and source.observations > _MOST_REPEATED_ROWS:
        problem = (
            f"a plain function needs the rows repeated, and the limit is {_MOST_REPEATED_ROWS:,}."
        )
        raise InputError(f"{problem} Use one of steelyard's metrics.", "counts")
    by_row = {k: v for k, v in options["keywords"].items() if _has_entry_a_row(k, v, len(chunk))}
    check_same_rows({"y_true": chunk["y_true"], **by_row})
    shared = {key: _drawable(values, key) for key, values in by_row.items()}
    shared["y_true"] = _column(chunk["y_true"], "y_true")
    if chunk.weights is not None:
        shared["sample_weight"] = chunk.weights
    rows = (_Arguments(y_pred=_column(chunk[name], name), **shared) for name in arguments)
    return [_Calls(source, chunk.hold(of_model), ()) for of_model in rows]


def _no_summary(summary: Summary, options: Keywords) -> _Calls:
    raise InputError("a plain function needs two arrays, and not a summary.", "y_true")


def with_design(
    function: Callable[..., Any], options: Keywords, design: Mapping[str, Column]
) -> tuple[Measure, dict[str, Column]]:
    """The measure, and the design without the keywords that a plain function takes itself."""
    taken: dict[str, Column] = {}
    if measure_of(function, **options) is None:
        with suppress(TypeError, ValueError):
            names = inspect.signature(function).parameters.keys() - {"clusters", "period"}
            taken = {k: v for k, v in design.items() if k in names and v is not None}
    rest = {name: values for name, values in design.items() if name not in taken}
    return as_measure(function, {**options, **taken}), rest


def as_measure(function: Callable[..., Any], options: Mapping[str, Any]) -> Measure:
    """A declared metric's measure, or one that calls a plain function on each resample."""
    declared = measure_of(function, **options)
    if declared is not None:
        return declared
    keywords = {name: value for name, value in options.items() if name != "sample_weight"}

    def call(rows: _Arguments) -> Any:
        by_row = {
            name: _drawn(keywords.get(name), entries) for name, entries in rows.columns.items()
        }
        return function(by_row.pop("y_true"), by_row.pop("y_pred"), **(keywords | by_row))

    def formula(rows: _Arguments | list[_Arguments]) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UndefinedMetricWarning)
            if isinstance(rows, list):
                return np.array([call(resample) for resample in rows], np.float64)
            value = call(rows)
        if np.ndim(value) or not hasattr(value, "__float__"):
            raise InputError("the function must return one number.", "metric")
        if math.isnan(value):
            raise NoValue(reason_of(value) or "the function returned NaN")
        return value

    name = getattr(function, "__name__", "the function")
    family = Family("Functions", Summary, partial(_read, name), {"keywords": keywords}, _no_summary)  # type: ignore[type-abstract]
    metric = Metric(name, name, family, formula, (-math.inf, math.inf), "higher")
    return metric.under(sample_weight=options.get("sample_weight"))
