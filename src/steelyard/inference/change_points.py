"""Whether a series changed its level, or only wandered as correlated series do.

The statistic is a log likelihood ratio. Without a change, the series is one level plus noise from
its rows plus a first-order autoregressive wander. With one, a step or a steady slope starts
somewhere. The wander's size and correlation are fitted on both sides, and the p-value is simulated
under the wanders that look most like a change. So it holds without their being known.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from steelyard.results import AtMost
from steelyard.support.arrays import Floats, Ints

FEWEST_PERIODS = 6
# More periods are merged into so many, which loses little and keeps the simulation quick.
MOST_POINTS = 60
# A single odd period at either end is no new level.
_SHORTEST_SIDE = 2
# A wander's correlation from one point to the next, and its share of the variance.
_WANDERS = (0, 0), *((rho, share) for rho in (0.5, 0.75, 0.9) for share in (0.3, 0.6, 0.85, 1))
_LEAST_FAVOURABLE = (0.9, 0.5), (0.9, 0.7), (0.9, 0.9), (0.9, 1)
# A change that also needs a wander loses this much log likelihood, for the two more parameters.
_PENALTY = 1.5
# Under the least favourable wander, over a fifth of series of any length exceed this.
_UNREMARKABLE = 2
_REPS = 2000


class Shift(NamedTuple):
    # The first period after the best step.
    period: int
    p_value: float
    # Whether a slope fits better than a step.
    is_gradual: bool


def find_shift(values: Floats, sizes: Floats, seed: int) -> Shift | None:
    """`sizes` are the rows behind each period's value. None if there is no sign of a change."""
    (known,) = np.nonzero(np.isfinite(values) & (sizes > 0))
    values, sizes = values[known], sizes[known]
    if len(known) < FEWEST_PERIODS or np.ptp(values) <= 1e-9 * np.abs(values).max():
        return None
    values = (values - np.average(values, weights=sizes)) / np.ptp(values)
    point = np.arange(len(known)) * min(len(known), MOST_POINTS) // len(known)
    amounts = np.bincount(point, sizes)
    series = np.bincount(point, values * sizes) / amounts
    (ratio,), (is_gradual,) = _likelihood_ratios(series[None], np.median(amounts) / amounts)
    if not ratio > _UNREMARKABLE:
        return None
    exceeded = int((_simulated(len(series), seed) >= ratio).sum(axis=1).max())
    p_value = (exceeded + 1) / (_REPS + 1)
    period = int(known[_best_step(values, sizes)])
    return Shift(period, p_value if exceeded else AtMost(p_value), bool(is_gradual))


def _best_step(values: Floats, sizes: Floats) -> int:
    """By weighted least squares, of values whose weighted mean is 0."""
    before, lead = (np.cumsum(terms)[:-1] for terms in (sizes, values * sizes))
    explained = np.square(lead) / before / (sizes.sum() - before)
    margin = _SHORTEST_SIDE - 1
    return _SHORTEST_SIDE + int(explained[margin : len(explained) - margin].argmax())


def _root(rho: float, share: float, noise: Floats) -> Floats:
    """The Cholesky factor of the series' covariance."""
    places = np.arange(len(noise))
    wander = float(rho) ** np.abs(places[:, None] - places)
    return np.asarray(np.linalg.cholesky(share * wander + (1 - share) * np.diag(noise)), np.float64)


def _likelihood_ratios(series: Floats, noise: Floats) -> tuple[Floats, Ints]:
    """For each line of `series`, with the level and the scale integrated out."""
    places = np.arange(count := len(noise))
    starts = np.arange(_SHORTEST_SIDE, count - _SHORTEST_SIDE + 1)[:, None]
    slopes = np.maximum(places - starts[:-2:4] + _SHORTEST_SIDE, 0)
    shapes = np.vstack([places >= starts, slopes])
    steady, changed, best = [], [], []
    for rho, share in _WANDERS:
        whitening = np.linalg.inv(root := _root(rho, share, noise))
        level = whitening.sum(axis=1)
        whitening -= np.outer(level, level @ whitening) / (level @ level)
        white, of_shapes = series @ whitening.T, shapes @ whitening.T
        explained = np.square(white @ (of_shapes.T / np.linalg.norm(of_shapes, axis=1)))
        squares = np.square(white).sum(axis=1)
        left = np.maximum(squares - explained.max(axis=1), 1e-12 * squares)
        volume = np.log(np.diag(root)).sum() + np.log(level @ level) / 2
        steady.append(-volume - (count - 1) / 2 * np.log(squares))
        changed.append(-volume - (count - 1) / 2 * np.log(left) - _PENALTY * (share > 0))
        best.append(explained.argmax(axis=1))
    shape = np.take_along_axis(np.array(best), np.argmax(changed, axis=0)[None], 0)[0]
    return np.max(changed, axis=0) - np.max(steady, axis=0), shape >= len(starts)


@lru_cache(16)
def _simulated(count: int, seed: int) -> Floats:
    noise, draws = np.ones(count), np.random.default_rng(seed).normal(size=(_REPS, count))
    each = (draws @ _root(rho, share, noise).T for rho, share in _LEAST_FAVOURABLE)
    return np.array([_likelihood_ratios(series, noise)[0] for series in each])
