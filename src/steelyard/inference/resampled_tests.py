"""Tests of a difference that read its resamples one by one."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.inference import bootstrap, bounds
from steelyard.inference.estimates import Request
from steelyard.inference.pairs import agreeing
from steelyard.inference.settings import Settings
from steelyard.results import AtMost, Comparison, Undefined
from steelyard.support.arrays import Floats

# Differences this close, relative to their size, are the same but for rounding.
_ROUNDING = 1e-9


def from_draws(
    gap: float, gaps: Floats, units: float, settings: Settings
) -> tuple[float, float, float, bool]:
    """Percentiles and their p-value, both widened as Student's t is when the units are few."""
    gaps = np.sort(gaps[~np.isnan(gaps)])
    if not len(gaps) or (gaps.any() and not units >= 1.5):
        return math.nan, math.nan, math.nan, False
    units = max(units, 2)
    z = bounds.normal_quantile(settings.tail) * bounds.small_sample_factor(units, settings.tail)
    low, high = bounds.central_range(gaps, float(bounds.normal_tail(z)))
    if math.isclose(low, high, rel_tol=_ROUNDING):
        # Every row agrees, but rows too rare to have been seen may go the other way.
        low = high = gap * (1 - 2 * float(bounds.unseen_share(units, settings.tail)))
    beyond = min(np.count_nonzero(gaps <= 0), np.count_nonzero(gaps >= 0))
    z = bounds.normal_quantile(min((beyond + 1) / (len(gaps) + 1), 0.5))
    p_value = float(bounds.two_sided_p(z * math.sqrt((units - 1) / units), units - 1))
    return low, high, p_value, not beyond


def permuted(test: Comparison, request: Request, settings: Settings) -> Comparison:
    """The same difference, with the p-value of swapping the two models' predictions at random."""

    def gap(first: Any, second: Any) -> Floats:
        return request.measure.values(first) - request.measure.values(second)

    plan = bootstrap.swap_plan(*request.samples)
    if isinstance(test.low, Undefined):
        return test
    gaps = np.concatenate(list(bootstrap.resample(plan, settings, gap)))
    gaps = np.abs(gaps[~np.isnan(gaps)])
    # A swap that gives the same difference may differ from it by rounding.
    as_large = np.count_nonzero(gaps >= abs(test.difference) * (1 - _ROUNDING))
    p_value = float((as_large + 1) / (len(gaps) + 1))
    difference, *ends, p = np.array([test.difference, test.low, test.high, p_value])
    low, high = map(float, agreeing(difference, ends[0], ends[1], p, settings.tail))
    return replace(test, low=low, high=high, p_value=p_value if as_large else AtMost(p_value))
