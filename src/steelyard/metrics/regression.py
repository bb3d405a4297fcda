"""Metrics of predicted numbers and vectors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from steelyard.metrics.declaration import Baseline, Family, Measure, Metric, constant
from steelyard.metrics.formula import (
    IntervalScale,
    NoValue,
    Outcome,
    Ratio,
    Share,
    Total,
    check_parts,
    divide,
    only_where,
)
from steelyard.metrics.registry import MetricOptions, measure, metric
from steelyard.summaries.regression import (
    FROM_QUANTILE,
    HELD,
    QUANTILE,
    RegressionSums,
    regressions_of,
)
from steelyard.support.arrays import Column, Floats

_NON_NEGATIVE = 0, math.inf
_ROOT = IntervalScale(np.square, np.sqrt)
_UNEXPLAINED = IntervalScale(lambda score: 1 - score, lambda unexplained: 1 - unexplained)


class RegressionOptions(MetricOptions, total=False):
    multioutput: Literal["sum", "uniform_average", "raw_values"]


@dataclass(frozen=True)
class Errors:
    """The sums that a formula reads: of one output, or of all added up."""

    sums: RegressionSums
    output: int | None = None
    # Read the errors of the best constant in place of the model's.
    of_constant: bool = False

    def _select(self, by_output: Floats) -> Any:
        return by_output.sum(axis=-1) if self.output is None else by_output[..., self.output]

    def total(self, term: str) -> Any:
        if self.of_constant and term == "squared":
            return self.spread("truth")
        if self.of_constant and term in ("absolute", "relative"):
            return 2 * self._select(self.sums.sum(FROM_QUANTILE, 0.5, term == "relative"))
        return self._select(self.sums.sum(term))

    def pinball(self, alpha: float) -> Any:
        if self.of_constant:
            return self._select(self.sums.sum(FROM_QUANTILE, alpha, False))
        # Half of the absolute error, tilted by the signed one. Stored summaries hold both.
        signed = self._select(self.sums.mean("error")) * self.sums.weight
        return np.maximum(self.total("absolute") / 2 + (0.5 - alpha) * signed, 0)

    def mean(self, term: str) -> Ratio:
        return Ratio(self.total(term), self.sums.weight)

    def spread(self, name: str) -> Any:
        return self._select(self.sums.spread(name))


def _apply(measure: Measure, sums: RegressionSums, of_constant: bool = False) -> Outcome:
    errors, how = Errors(sums, None, of_constant), measure.options["multioutput"]
    outputs = range(len(sums.settings["truth"]))
    if how == "sum" or (how == "uniform_average" and len(outputs) == 1):
        return measure.formula(errors)

    def alone(output: int) -> Any:
        return measure.resolved(measure.formula(replace(errors, output=output)))

    def or_nan(output: int) -> Any:
        try:
            return alone(output)
        except NoValue:
            return np.asarray(np.nan)

    values = measure.filled(np.stack([or_nan(output) for output in outputs], axis=-1))
    try:
        check_parts(values, outputs, "output", alone)
    except NoValue as missing:
        raise NoValue(missing.reason, missing.each if how == "raw_values" else None) from None
    return values if how == "raw_values" else values.mean(axis=-1)


REGRESSION = Family(
    "Regression",
    RegressionSums,
    lambda source, arguments, options: regressions_of(source, arguments),
    {"multioutput": "sum"},
    apply=_apply,
)


def _best_constant(name: str, of: Callable[[Measure, RegressionSums], Floats]) -> Baseline:
    return Baseline(
        f"always predicting the {name} of the truth",
        lambda measure, sums: measure.resolved(_apply(measure, sums, of_constant=True)),
        lambda m, sums, scored: m.resolved(_apply(m, scored.of_constant(of(m, sums)))),
    )


def _quantile(measure: Measure, sums: RegressionSums, relative: bool = False) -> Floats:
    return np.asarray(sums.sum(QUANTILE, measure.options.get("alpha", 0.5), relative))


_MEAN = _best_constant("mean", lambda measure, sums: np.asarray(sums.mean("truth")))
_NOTHING_EXPLAINED = replace(constant(0, _MEAN.text), held_out=_MEAN.held_out)


def regression_sums(
    y_true: Column, y_pred: Column, *, sample_weight: Column = None
) -> RegressionSums:
    """A summary that stands in for the two arrays in every regression metric, and adds up.

    >>> mse(regression_sums([1, 2], [2, 2]) + regression_sums([3, 4], [3, 7]))
    2.5
    """
    sums: RegressionSums = measure(mse, sample_weight=sample_weight).read(y_true, y_pred).summary
    return sums.holding(HELD)


@metric(REGRESSION, "SSE", _NON_NEGATIVE, "lower", _MEAN, ("sum of squared errors", "RSS"))
def sse(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """The sum of the squared errors.

    Σ (prediction − truth)². The outputs of a vector target are summed, here and in the other
    regression metrics, unless `multioutput` is "uniform_average" or "raw_values".

    >>> sse([1, 2, 3, 4], [10, 10, 10, 10])
    230.0
    """
    return Total(*errors.mean("squared"))


@metric(REGRESSION, "MSE", _NON_NEGATIVE, "lower", _MEAN, ("mean squared error", "L2 loss"))
def mse(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """The mean squared error.

    SSE / rows. A few large errors can make most of it.

    >>> mse([[0, 0]], [[3, 4]])
    25.0
    """
    return errors.mean("squared")


@metric(
    REGRESSION, "RMSE", _NON_NEGATIVE, "lower", _MEAN, ("root mean squared error",), scale=_ROOT
)
def rmse(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """The root of the mean squared error, in the truth's own unit.

    √MSE.

    >>> rmse([[0, 0]], [[3, 4]])
    5.0
    """
    return errors.mean("squared")


_MAE_NAMES = "mean absolute error", "L1 loss"


@metric(REGRESSION, "MAE", _NON_NEGATIVE, "lower", _best_constant("median", _quantile), _MAE_NAMES)
def mae(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """The mean absolute error.

    Σ abs(prediction − truth) / rows.

    >>> mae([1, 2], [2, 5])
    2.0
    """
    return errors.mean("absolute")


@metric(
    REGRESSION,
    "pinball loss",
    _NON_NEGATIVE,
    "lower",
    _best_constant("`alpha` quantile", _quantile),
    ("quantile loss", "mean pinball loss"),
)
def pinball_loss(errors: Errors, *, alpha: float = 0.5, **_: Unpack[RegressionOptions]) -> Outcome:
    """The mean error of a forecast of the `alpha` quantile.

    A prediction that is too low costs `alpha` for each unit, and one that is too high costs
    1 − `alpha`. So the true quantile scores best. At 0.5 it is half of the MAE.

    >>> pinball_loss([10, 10], [6, 12], alpha=0.75)
    1.75
    """
    return Ratio(errors.pinball(alpha), errors.sums.weight)


_RELATIVE_MEDIAN = _best_constant(
    "median, weighted by 1 / abs(truth),", partial(_quantile, relative=True)
)


@metric(
    REGRESSION,
    "MAPE",
    _NON_NEGATIVE,
    "lower",
    _RELATIVE_MEDIAN,
    ("mean absolute percentage error",),
)
def mape(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """The mean absolute error relative to the truth, as a share: 0.25 is 25%.

    Σ abs(prediction − truth) / abs(truth) / rows. Undefined if any truth is 0.

    >>> mape([2, 4], [3, 4])
    0.25
    """
    mean = errors.mean("relative")
    part = only_where(errors.total("zero_truth") == 0, mean.part, "a true value is 0")
    return mean._replace(part=part)


@metric(
    REGRESSION,
    "WAPE",
    _NON_NEGATIVE,
    "lower",
    _best_constant("median", _quantile),
    ("weighted absolute percentage error", "WMAPE"),
)
def wape(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """The total absolute error as a share of the total truth: 0.25 is 25%.

    Σ abs(prediction − truth) / Σ abs(truth). Unlike MAPE, it allows true values of 0, and small
    ones do not dominate it. Undefined if every truth is 0.

    >>> wape([0, 8], [1, 9])
    0.25
    """
    return divide(errors.total("absolute"), errors.total("absolute_truth"), "every true value is 0")


_R2_NAMES = "R2", "R squared", "coefficient of determination"
_UP_TO_1 = -math.inf, 1


@metric(REGRESSION, "R²", _UP_TO_1, "higher", _NOTHING_EXPLAINED, _R2_NAMES, scale=_UNEXPLAINED)
def r2(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """The share of the best constant's squared error that the model removes.

    1 − SSE / Σ (truth − mean)². Negative for a model worse than the mean. Undefined for a
    constant truth.

    >>> r2([2, 4, 6, 8, 10], [3, 5, 7, 9, 11])
    0.875
    """
    return 1 - divide(errors.total("squared"), errors.spread("truth"), "the truth is constant")


@metric(
    REGRESSION, "explained variance", _UP_TO_1, "higher", _NOTHING_EXPLAINED, scale=_UNEXPLAINED
)
def explained_variance(errors: Errors, **_: Unpack[RegressionOptions]) -> Outcome:
    """R² with a constant offset in the predictions forgiven.

    1 − Var(error) / Var(truth). Undefined for a constant truth.

    >>> explained_variance([2, 4, 6, 8, 10], [3, 5, 7, 9, 11])
    1.0
    """
    return 1 - divide(errors.spread("error"), errors.spread("truth"), "the truth is constant")


def _mean_error(errors: Errors, *, output: int) -> Ratio:
    weight = errors.sums.weight
    return Ratio(errors.sums.mean("error")[..., output] * weight, weight)


def _share_covered(errors: Errors, *, output: int) -> Share:
    return Share(errors.sums.sum("covered")[..., output], errors.sums.weight)


# Neither direction is better for these, so they describe a model in a report and are not public.
SHARE_COVERED = Metric(
    "share_covered", "truth at or below prediction", REGRESSION, _share_covered, (0, 1), "higher"
)
MEAN_ERROR = Metric(
    "mean_error", "mean error", REGRESSION, _mean_error, (-math.inf, math.inf), "lower"
)
