"""Where a few rows make up a difference between models, the metric to compare them on instead."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from steelyard.inference.caveats import LONG_TAIL
from steelyard.inference.estimates import Estimates, Request
from steelyard.metrics.lookup import named
from steelyard.support.arrays import Bools

_OF_SQUARED_ERRORS = "sse", "mse", "rmse", "r2", "explained_variance"
_OF_LOG_LOSSES = "cross_entropy", "perplexity"
# No row can count for more than another in this.
_ALWAYS_SAFE = "the share of rows on which each model is better"


def with_safer_metric(
    request: Request, estimates: Estimates, estimate: Callable[[Request], Estimates]
) -> Estimates:
    """Fill in `safer_metric`. MAE is named only once `estimate` has shown that it has no tail."""
    if estimates.between is None or estimates.facts.is_bounded:
        return estimates
    name, safer = request.measure.metric.name, np.full(estimates.values.shape, _ALWAYS_SAFE, object)
    is_whole = request.samples[0].group_count is None
    if name in _OF_LOG_LOSSES:
        safer[:] = "the Brier score"
    elif name in _OF_SQUARED_ERRORS and is_whole and _is_long(estimates).any():
        absolute = Request(named("mae"), request.samples, paired=True, runs=request.runs)
        safer[~_is_long(estimate(absolute))] = "MAE"
    return replace(estimates, safer_metric=safer)


def _is_long(estimates: Estimates) -> Bools:
    """Whether any of each model's differences from the others has a long tail."""
    assert estimates.between is not None
    variance, third = estimates.between.of_differences()
    return np.asarray(((variance > 0) & (np.abs(third) > LONG_TAIL * variance**1.5)).any(axis=1))
