"""Sums of regression errors."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from steelyard.inputs.column_names import check_column_order, column_names
from steelyard.inputs.columns import check_finite, raw_numbers
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.quantiles import Quantiles, constant_losses
from steelyard.summaries.sample import check_same_setting
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import WEIGHT, Key, Term
from steelyard.support.arrays import Array, Floats, Numbers
from steelyard.support.errors import InputError

# The quantities whose variance is kept, as sums of powers about a centre near their mean.
_CENTRED = "truth", "error", "guess"
# With a share and whether errors are relative, the pinball loss of the best constant prediction.
FROM_QUANTILE = "from_quantile"
# With the same two, that prediction itself.
QUANTILE = "quantile"
_PRODUCT: Key = ("centred_product",)
HELD: list[Key] = [
    ("squared",),
    ("absolute",),
    ("relative",),
    ("zero_truth",),
    ("absolute_truth",),
    _PRODUCT,
    *(("centred", name, power) for name in _CENTRED for power in (1, 2)),
]


class RegressionSums(Sums):
    """The sums behind every regression metric. Make them with `regression_sums`."""

    def mean(self, name: str) -> Numbers:
        return np.array(self._settings[name]) + self.sum("centred", name, 1) / self.sum(*WEIGHT)

    def spread(self, name: str) -> Numbers:
        """The sum of squares about the mean."""
        first, second = (self.sum("centred", name, power) for power in (1, 2))
        spread = second - first * (first / self.sum(*WEIGHT))
        # What is left of a constant is rounding error.
        return np.where(spread <= 1e-13 * second, 0.0, spread)

    def covariation(self) -> Numbers:
        """The sum of the products of the truth and the prediction about their means."""
        product = self.sum(*_PRODUCT)
        truth, guess = (self.sum("centred", name, 1) for name in ("truth", "guess"))
        return product - truth * (guess / self.sum(*WEIGHT))

    def of_constant(self, guess: Floats) -> Self:
        """The sums of a model that predicts this for every row. It needs the rows."""
        constant = tuple(guess.tolist())
        return type(self)(lambda key: self.sum("of_constant", constant, key), self._settings)

    def _about(self, centres: dict[str, Floats]) -> Self:
        """The same sums about other centres."""
        totals, weight = dict(self._totals), self.sum(*WEIGHT)
        if _PRODUCT in totals:
            pair = "truth", "guess"
            truth, guess = (self._settings[name] - centres[name] for name in pair)
            of_truth, of_guess = (totals["centred", name, 1] for name in pair)
            totals[_PRODUCT] = (
                totals[_PRODUCT] + truth * (of_guess + guess * weight) + guess * of_truth
            )
        for name, centre in centres.items():
            shift = self._settings[name] - centre
            first, second = (totals["centred", name, power] for power in (1, 2))
            totals["centred", name, 1] = first + shift * weight
            totals["centred", name, 2] = second + shift * (2 * first + shift * weight)
        return type(self)(totals, {name: tuple(centre) for name, centre in centres.items()})

    def _plus(self, other: Self) -> Self:
        check_same_setting("outputs", len(self._settings["truth"]), len(other._settings["truth"]))
        # A stored summary may hold fewer sums, and the total has those of both.
        common = [key for key in self._totals if key in other._totals]
        first, second = self.holding(common), other.holding(common)
        share = other.weight / (self.weight + other.weight)
        centres = {
            name: self.mean(name) + share * (other.mean(name) - self.mean(name))
            for name in _CENTRED
            if ("centred", name, 1) in common
        }
        return Sums._plus(first._about(centres), second._about(centres))


class RegressionRows(TermRows[RegressionSums]):
    summary_type = RegressionSums
    argument = "y_pred"

    @classmethod
    def read(cls, argument: str, chunk: Chunk) -> Self:
        y_true, y_pred = chunk["y_true"], chunk[argument]
        truth, guess = (
            raw_numbers(values, name, matrix=True).reshape(len(values), -1)
            for values, name in ((y_true, "y_true"), (y_pred, argument))
        )
        if truth.shape != guess.shape:
            problem = f"it has {guess.shape[1]} columns and y_true has {truth.shape[1]}."
            raise InputError(f"{problem} Predict each output once.", argument)
        check_column_order(y_pred, column_names(y_true), argument)
        rows = cls({}, truth=truth, guess=guess)
        rows.argument = argument
        # Otherwise a value that is not finite shows in the sums, and needs no pass of its own.
        if chunk.mass() is not None:
            rows.check_values()
        return rows

    def check_values(self) -> None:
        check_finite(self.columns["truth"], "y_true")
        check_finite(self.columns["guess"], self.argument)

    def of_constant(self, guess: tuple[float, ...], key: Key) -> Term:
        truth = self.columns["truth"]
        return type(self)(
            self.settings, truth=truth, guess=np.broadcast_to(guess, truth.shape)
        ).term(key)

    def error(self) -> Floats:
        return _minus(self.columns["guess"], self.columns["truth"])

    def squared(self) -> Floats:
        return np.square(values := self.error(), out=values)

    def absolute(self) -> Floats:
        return np.abs(values := self.error(), out=values)

    def relative(self) -> Floats:
        truth = self.columns["truth"]
        return np.asarray(np.abs(self.error() / np.where(truth == 0, 1, truth)))

    def covered(self) -> Array:
        return np.asarray(self.columns["truth"] <= self.columns["guess"])

    def absolute_truth(self) -> Floats:
        return np.asarray(np.abs(self.columns["truth"], dtype=np.float64))

    def centred_product(self) -> Floats:
        return self.centred("truth", 1) * self.centred("guess", 1)

    def zero_truth(self) -> Array:
        return np.asarray(self.columns["truth"] == 0)

    def centred(self, name: str, power: int) -> Floats:
        values = self.error() if name == "error" else self.columns[name]
        values = _minus(values, self.settings[name])
        return values if power == 1 else np.square(values, out=values)


class Regression(Terms[RegressionRows, RegressionSums]):
    def __init__(self, source: Source, argument: str, quantiles: Quantiles | None = None) -> None:
        """Models of the same truth may share its `quantiles`."""
        names, read = ["y_true", argument], partial(RegressionRows.read, argument)
        middles = [pair for pair in source.each(partial(_centres, read), names) if pair is not None]
        centres = dict(zip(_CENTRED, map(_middle, np.swapaxes(middles, 0, 1)), strict=True))
        super().__init__(source, partial(_about, read, centres), names, HELD)
        self.width = len(centres["truth"])
        self.quantiles = quantiles or Quantiles(source, partial(_truth, read), names)
        self._constants: dict[Key, Floats] = {}

    def on(self, source: Source, *, by_group: bool = False) -> Self:
        sample = super().on(source, by_group=by_group)
        sample.quantiles, sample._constants = self.quantiles.on(source), {}
        return sample

    def term(self, rows: RegressionRows, key: Key) -> Term:
        if key[0] != FROM_QUANTILE:
            return rows.term(key)
        return constant_losses(self._constants[key], rows.columns["truth"], *key[1:])

    def total(self, key: Key, power: int = 1) -> Floats:
        if key[0] == QUANTILE:
            return self.quantiles.overall(key[1], key[2], self.width)
        if key[0] == FROM_QUANTILE and self.group_count is not None:
            return self.quantiles.losses_by_group(key[1], key[2], self.width)
        if key[0] == FROM_QUANTILE:
            self._constants[key] = self.quantiles.overall(key[1], key[2], self.width)
        total = super().total(key, power)
        if not np.isfinite(total).all():
            list(self.each(_check))
        return total

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "quantiles": None}


def regressions_of(source: Source, arguments: Sequence[str]) -> list[Regression]:
    first = Regression(source, arguments[0])
    return [first, *(Regression(source, argument, first.quantiles) for argument in arguments[1:])]


def _minus(first: Array, second: Any) -> Floats:
    return np.asarray(np.subtract(first, second, dtype=np.float64))


def _check(chunk: Chunk, rows: RegressionRows) -> None:
    rows.check_values()


def _truth(read: Callable[[Chunk], RegressionRows], chunk: Chunk) -> Array:
    return chunk.read(read).columns["truth"]


def _centres(read: Callable[[Chunk], RegressionRows], chunk: Chunk) -> list[Any] | None:
    """The middles of the truth, the errors and the predictions among a few rows that count."""
    rows, mass = chunk.read(read), chunk.mass()
    counted = (
        np.arange(0, len(rows), len(rows) // 101 + 1) if mass is None else np.flatnonzero(mass)
    )
    few = rows[counted[:: len(counted) // 102 + 1]]
    centred = few.columns["truth"], few.error(), few.columns["guess"]
    return list(map(_middle, centred)) if len(few) else None


def _about(
    read: Callable[[Chunk], RegressionRows], centres: Mapping[str, Any], chunk: Chunk
) -> RegressionRows:
    rows = chunk.read(read)[:]
    rows.settings = centres
    return rows


def _middle(values: Array) -> tuple[float, ...]:
    """A value of each column near its median. For a constant column, it centres to exactly 0."""
    return tuple(np.sort(values, axis=0)[len(values) // 2].astype(np.float64).tolist())
