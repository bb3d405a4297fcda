"""Metrics of forecasts that give a lower and an upper bound for each row."""

import math
from typing import Unpack

from steelyard.metrics.declaration import Baseline, Family, Measure
from steelyard.metrics.formula import Outcome, Ratio, Share
from steelyard.metrics.options import refuse_summary
from steelyard.metrics.registry import MetricOptions, metric
from steelyard.summaries.prediction_intervals import Intervals, IntervalSums
from steelyard.support.arrays import Numbers
from steelyard.support.traced import untraced

INTERVALS = Family(
    "Regression",
    IntervalSums,
    lambda source, arguments, options: [Intervals(source, name) for name in arguments],
    read_summary=refuse_summary,
)


def _drift(values: Numbers) -> Numbers:
    """Zero, with the gradient of these values."""
    return values - untraced(values)


def _coverage_of_constant(measure: Measure, sums: IntervalSums) -> Numbers:
    if (best := sums.constants()) is None:
        return math.nan
    covered = sums.scalar("within", *best.of_same_width) / sums.weight
    if not best.slopes[0] or math.isinf(best.of_same_width[1]):
        return covered
    return covered + _drift(sums.scalar("widths") / sums.weight) / best.slopes[0]


def _width_of_constant(measure: Measure, sums: IntervalSums) -> Numbers:
    if (best := sums.constants()) is None:
        return math.nan
    low, high = best.of_same_coverage
    lead = (sums.scalar("covered") - sums.scalar("within", low, high)) / sums.weight
    return high - low + _drift(lead) * best.slopes[1]


@metric(
    INTERVALS,
    "interval coverage",
    (0, 1),
    "higher",
    Baseline("the best constant interval of the same mean width", _coverage_of_constant),
    ("PICP", "prediction interval coverage"),
)
def interval_coverage(sums: IntervalSums, **_: Unpack[MetricOptions]) -> Outcome:
    """The share of rows whose truth lies within the predicted interval, ends included.

    A 90% interval should cover about 0.9. Any forecast covers more if it is made wider, so read
    it beside `interval_width`.

    Parameters
    ----------
    y_pred : array-like
        Two columns: each row's lower and upper bound.

    >>> interval_coverage([1, 5], [[0, 2], [0, 4]])
    0.5
    """
    return Share(sums.scalar("covered"), sums.weight)


@metric(
    INTERVALS,
    "interval width",
    (0, math.inf),
    "lower",
    Baseline("the narrowest constant interval with the same coverage", _width_of_constant),
    ("MPIW", "mean interval width"),
)
def interval_width(sums: IntervalSums, **_: Unpack[MetricOptions]) -> Outcome:
    """The mean width of the predicted intervals, in the truth's own unit.

    Σ (upper − lower) / rows. Of two forecasts with the same `interval_coverage`, the narrower is
    better.

    Parameters
    ----------
    y_pred : array-like
        Two columns: each row's lower and upper bound.

    >>> interval_width([1, 5], [[0, 2], [0, 4]])
    3.0
    """
    return Ratio(sums.scalar("widths"), sums.weight)
