"""The score of the best of many models, allowing for its having been chosen as the best.

This is the hybrid method of Andrews, Kitagawa and McCloskey (2024), "Inference on Winners". Given
that it won, the winner's score is a normal variable cut off where another model would have won.
It is also cut off at a wide interval that holds for all models at once, which keeps the bounds
finite after a narrow win.
"""

from typing import NamedTuple

import numpy as np

from steelyard.inference.bounds import normal_quantile, normal_tail
from steelyard.inference.estimates import Estimates
from steelyard.support.arrays import Floats

FEWEST_MODELS = 3
# The authors spend this share of 1 − level on the interval for all models at once.
_FOR_ALL_MODELS = 0.1


class Best(NamedTuple):
    """`model` is the position of the top model, and `value` its median-unbiased estimate."""

    model: int
    value: float
    low: float
    high: float


@np.errstate(all="ignore")
def best_of(estimates: Estimates) -> Best | None:
    """From paired estimates of the whole sample. Of equal models, the first is the best.

    None for under three models with a value, if the top one has no interval, or if the metric's
    best value lies inside its range.
    """
    metric, values = estimates.measure.metric, estimates.spread.value[:, 0]
    merits, count = metric.merit(values), int(np.count_nonzero(~np.isnan(values)))
    if estimates.between is None or count < FEWEST_MODELS or metric.best is not None:
        return None
    top = int(np.nanargmax(merits))
    value, error, spread = values[top], estimates.standard_error[top, 0], estimates.spread[top, :]
    if np.isnan(estimates.numeric_bounds[0][top, 0]):
        return None
    covariance = estimates.between.second[..., 0] * estimates.correction[top, 0]
    if estimates.spread.seed_variance is not None:
        covariance = covariance + np.diag(estimates.spread.seed_variance[0, :, 0])
    tail = estimates.settings.tail
    if error > 0:
        cuts = _cuts(merits, covariance, top, spread.units[0])
        overshoots = _overshoots(*cuts, count, tail)
    else:
        # A perfect score shows no spread to condition on. Bonferroni's bounds need none.
        overshoots = np.array([normal_quantile(tail / count), 0, -normal_quantile(tail)])
    above = overshoots[::-1] * -1 if metric.better == "lower" else overshoots
    low, middle, high = value - above * np.nan_to_num(error)
    # The model's own bounds, taken as far out, allow for skewness, few rows and the range.
    if above[0] > 0:
        low = spread.bounds(normal_tail(above[0]))[0][0]
    if above[2] < 0:
        high = spread.bounds(normal_tail(-above[2]))[1][0]
    low, high = np.clip(sorted([low, high]), *estimates.measure.bounds).tolist()
    return Best(top, float(np.clip(middle, low, high)), low, high)


def _cuts(merits: Floats, covariance: Floats, top: int, units: float) -> tuple[float, float]:
    """How many standard errors the top score could fall, and rise, and still be the top one.

    The other scores move with it as far as they are correlated.
    """
    variance = covariance[top, top]
    of_leads = np.maximum(variance + np.diag(covariance) - 2 * covariance[top], 0)
    # Counts tie, which normal scores never do. A tie counts as a lead of half a typical row.
    leads = np.maximum(merits[top] - merits, np.sqrt(of_leads / units) / 2)
    room = leads / (1 - covariance[top] / variance) / np.sqrt(variance)
    room = room[np.isfinite(room) & (of_leads > 1e-12 * variance)]
    return room[room > 0].min(initial=np.inf), (-room[room < 0]).min(initial=np.inf)


def _overshoots(fall: float, rise: float, models: int, tail: float) -> Floats:
    """How many standard errors the top score is better than the truth: most, median and least."""
    spent = 2 * tail * _FOR_ALL_MODELS
    # Šidák's limit holds however the models are correlated.
    limit = normal_quantile(-np.expm1(np.log1p(-spent) / models) / 2)
    left = (tail - spent / 2) / (1 - spent)
    chances, below, above = np.array([1 - left, 0.5, left]), np.full(3, -limit), np.full(3, limit)
    for _ in range(50):
        z = (below + above) / 2
        least, most = (normal_tail(np.clip(end, -limit, limit)) for end in (z - fall, z + rise))
        is_short = least - normal_tail(z) < chances * (least - most)
        below, above = np.where(is_short, z, below), np.where(is_short, above, z)
    return np.asarray(below)
