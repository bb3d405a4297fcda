"""Sums of regression errors."""

from typing import Any, Self

import numpy as np

from steelyard.inputs.columns import (
    case_weights,
    check_column_order,
    check_finite,
    check_same_rows,
    raw_numbers,
)
from steelyard.summaries.sample import check_same_setting
from steelyard.summaries.sums import WEIGHT, Key, Sums, TermSample
from steelyard.support.arrays import Array, Column, Floats
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

# The quantities whose variance is kept, as sums of powers about a centre near their mean.
_CENTRED = "truth", "error"
FROM_MEDIAN: Key = ("from_median",)
HELD: list[Key] = [
    ("squared",),
    ("absolute",),
    ("relative",),
    ("zero_truth",),
    *(("centred", name, power) for name in _CENTRED for power in (1, 2)),
]


class RegressionSums(Sums):
    """The sums behind every regression metric. Make them with `regression_sums`."""

    def _mean(self, name: str) -> Floats:
        mean: Floats = self._settings[name] + self._sum("centred", name, 1) / self._sum(*WEIGHT)
        return mean

    def _spread(self, name: str) -> Floats:
        """The sum of squares about the mean."""
        first, second = (self._sum("centred", name, power) for power in (1, 2))
        spread = second - first * (first / self._sum(*WEIGHT))
        # What is left of a constant is rounding error.
        return np.where(spread <= 1e-13 * second, 0.0, spread)

    def _about(self, centres: dict[str, Floats]) -> Self:
        """The same sums about other centres."""
        totals, weight = dict(self._totals), self._sum(*WEIGHT)
        for name, centre in centres.items():
            shift = self._settings[name] - centre
            first, second = (totals["centred", name, power] for power in (1, 2))
            totals["centred", name, 1] = first + shift * weight
            totals["centred", name, 2] = second + shift * (2 * first + shift * weight)
        return type(self)(totals, {name: tuple(centre) for name, centre in centres.items()})

    def _plus(self, other: Self) -> Self:
        check_same_setting("outputs", len(self._settings["truth"]), len(other._settings["truth"]))
        share = other._weight / (self._weight + other._weight)
        centres = {
            name: self._mean(name) + share * (other._mean(name) - self._mean(name))
            for name in _CENTRED
        }
        return Sums._plus(self._about(centres), other._about(centres))


class RegressionSample(TermSample):
    summary_type = RegressionSums
    argument = "y_pred"

    @classmethod
    def read(
        cls, y_true: Column, y_pred: Column, sample_weight: Column = None, argument: str = "y_pred"
    ) -> Self:
        check_same_rows({"y_true": y_true, argument: y_pred, "sample_weight": sample_weight})
        truth, guess = (
            raw_numbers(values, name, matrix=True).reshape(len(values), -1)
            for values, name in ((y_true, "y_true"), (y_pred, argument))
        )
        if truth.shape != guess.shape:
            problem = f"it has {guess.shape[1]} columns and y_true has {truth.shape[1]}."
            raise InputError(f"{problem} Predict each output once.", argument)
        check_column_order(y_pred, getattr(y_true, "columns", ()), argument)
        weights = case_weights(sample_weight)
        rows = np.arange(0, len(truth), len(truth) // 101 + 1)
        if weights is not None:
            counted = np.flatnonzero(weights)
            rows = counted[:: len(counted) // 101 + 1]
        with np.errstate(invalid="ignore"):
            errors = np.subtract(guess[rows], truth[rows], dtype=np.float64)
        centres = {"truth": _middle(truth[rows]), "error": _middle(errors)}
        sample = cls({"truth": truth, "guess": guess}, weights, centres)
        sample.argument = argument
        if weights is not None:
            sample.check_values()
        return sample

    def check_values(self) -> None:
        check_finite(self.columns["truth"], "y_true")
        check_finite(self.columns["guess"], self.argument)

    def _total(self, key: Key) -> Floats:
        # A value that is not finite shows in the sum, so clean input needs no pass of its own.
        total = super()._total(key)
        if not np.isfinite(total).all():
            self.check_values()
        return total

    @cached_property
    def _median(self) -> Floats:
        truth = self.columns["truth"]
        if self.weights is not None and not self.weights.any():
            # A group may hold nothing but rows of weight 0.
            return np.full(truth.shape[1], np.nan)
        median = np.quantile(truth, 0.5, axis=0, weights=self.weights, method="inverted_cdf")
        return np.asarray(median, np.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_median"}

    def _term(self, key: Key, run: slice) -> Floats:
        truth = self.columns["truth"][run]

        def minus(first: Array, second: Any) -> Floats:
            return np.asarray(np.subtract(first, second, dtype=np.float64))

        def error() -> Floats:
            return minus(self.columns["guess"][run], truth)

        match key:
            case ("squared",):
                return np.square(values := error(), out=values)
            case ("absolute",):
                return np.abs(values := error(), out=values)
            case ("relative",):
                values = error()
                values /= np.where(truth == 0, 1, truth)
                return np.asarray(np.abs(values))
            case ("zero_truth",):
                return np.asarray(truth == 0, np.float64)
            case ("from_median",):
                return np.abs(minus(truth, self._median))
            case ("centred", name, power):
                values = minus(truth if name == "truth" else error(), self.settings[name])
                return values if power == 1 else np.square(values, out=values)
        raise KeyError(key)


def _middle(values: Array) -> tuple[float, ...]:
    """A value of each column near its median. For a constant column, it centres to exactly 0."""
    return tuple(np.sort(values, axis=0)[len(values) // 2].astype(np.float64).tolist())
