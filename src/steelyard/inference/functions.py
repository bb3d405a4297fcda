"""Any function of two arrays as a metric."""

import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from steelyard.inputs.columns import as_array, case_weights, check_no_nan, check_same_rows
from steelyard.inputs.labels import encode_classes
from steelyard.metrics.declaration import Family, Measure, Metric, measure_of
from steelyard.metrics.formula import NoValue
from steelyard.results import reason_of
from steelyard.summaries.sample import Sample, Tally
from steelyard.support.arrays import Array, Column, Floats, Ints
from steelyard.support.errors import InputError, UndefinedMetricWarning


class _Rows(Sample):
    """Rows kept as they are. The summary is the sample itself, or one for each resample."""

    # Nothing says that a user's function may run on several threads.
    thread_safe = False

    def __init__(self, truth: Array, predictions: Array, weights: Floats | None) -> None:
        self.truth = truth
        self.predictions = predictions
        self.weights = weights
        self.rows = len(truth)

    def _summarise(self) -> Self:
        return self

    def true_class(self) -> Ints:
        return encode_classes(self.truth, "y_true").codes

    def take(self, rows: Ints) -> Self:
        return type(self)(self.truth[rows], self.predictions[rows], self._weights_of(rows))

    def joined(self, other: Self) -> Self:
        truth = np.concatenate([self.truth, other.truth])
        predictions = np.concatenate([self.predictions, other.predictions])
        return type(self)(truth, predictions, self._weights_twice())

    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        rows = np.arange(self.rows)
        unit = rows if unit_of_row is None else unit_of_row
        return lambda drawn: [self.take(np.repeat(rows, times[unit])) for times in drawn]


def _column(values: Column, argument: str) -> Array:
    if isinstance(values, list | tuple) and len({np.shape(row) for row in values}) > 1:
        return np.fromiter(values, object, len(values))
    array = as_array(values, argument)
    check_no_nan(array, argument)
    return array


def _read(y_true: Column, y_pred: Column, options: Mapping[str, Any]) -> Sample:
    if y_pred is None:
        raise InputError("it is missing. A plain function needs two arrays.", "y_pred")
    weights = options["sample_weight"]
    check_same_rows({"y_true": y_true, "y_pred": y_pred, "sample_weight": weights})
    return _Rows(_column(y_true, "y_true"), _column(y_pred, "y_pred"), case_weights(weights))


def _support(measure: Measure, rows: _Rows | list[_Rows]) -> Any:
    return rows.rows if isinstance(rows, _Rows) else [resample.rows for resample in rows]


FUNCTIONS = Family("Functions", {}, _read, _support)


def as_measure(function: Callable[..., Any], options: Mapping[str, Any]) -> Measure:
    """A declared metric's measure, or one that calls a plain function on each resample."""
    declared = measure_of(function, **options)
    if declared is not None:
        return declared
    keywords = {name: value for name, value in options.items() if name != "sample_weight"}

    def call(rows: _Rows) -> Any:
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        return function(rows.truth, rows.predictions, **keywords, **weights)

    def formula(rows: _Rows | list[_Rows]) -> Any:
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
    metric = Metric(name, name, FUNCTIONS, formula, (-math.inf, math.inf), "higher")
    return metric.under(sample_weight=options.get("sample_weight"))
