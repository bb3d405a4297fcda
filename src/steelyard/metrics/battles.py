"""Measures of battles. A fit gives their values, and its equations give their gradients."""

import math

import numpy as np

from steelyard.metrics.declaration import Family, Measure, Metric
from steelyard.metrics.formula import Outcome, only_where
from steelyard.summaries.battles import SIDES, BattleSums
from steelyard.summaries.bradley_terry import BradleyTerry
from steelyard.support.arrays import Floats, Numbers
from steelyard.support.traced import Traced

CENTRE, ELO_POINTS = 1000, 400 / math.log(10)
# The sandwich takes a model's variance from its own results, and so few of them say too little.
FEWEST_DECIDED = 5


def _solved(sums: BattleSums, value: float, slopes: tuple[Floats, Floats], reason: str) -> Outcome:
    """A value of the fit, which moves by `slopes` with each side's surplus. NaN has a `reason`."""
    a, b = (sums.sum("surplus", side, sums.settings["fit"]) for side in SIDES)
    values = np.full(a.shape[:-1], value)
    if math.isnan(value) or not isinstance(a, Traced):
        return only_where(~np.isnan(values), values, reason)
    return Traced(
        values, (a, lambda by: by[..., None] * slopes[0]), (b, lambda by: by[..., None] * slopes[1])
    )


def rating(sums: BattleSums) -> Outcome:
    """Bradley-Terry strength on the Elo scale. Its influence gives the sandwich estimator."""
    fit, model = sums.settings["fit"], sums.settings["model"]
    slopes = ELO_POINTS * fit.sensitivities[model]
    if not fit.rated[model]:
        return _solved(sums, math.nan, (slopes, -slopes), fit.why_unrated(model))
    if sums.settings["decided"][model] < FEWEST_DECIDED:
        slopes = slopes * math.nan
    return _solved(sums, CENTRE + ELO_POINTS * fit.strengths[model], (slopes, -slopes), "")


def position_advantage(sums: BattleSums) -> Outcome:
    """How much more often a model wins when it is shown first than the ratings predict.

    Where strong models tend to be shown first, the ratings have absorbed some of it, and that is
    put back. This is the score test of a term for the position.
    """
    fit: BradleyTerry = sums.settings["fit"]
    information, battles = fit.information, fit.outcomes.sum(axis=-1) * fit.counted
    imbalance = information.sum(axis=1) - information.sum(axis=0)
    absorbed = fit.sensitivities @ imbalance
    left = 1 - imbalance @ absorbed / information.sum()
    worth = battles.sum() * left if left > 1e-9 else math.nan
    scored = fit.outcomes @ np.array([0, 0.5, 1]) * fit.counted
    value = (scored - battles * fit.chances).sum() / worth
    slopes = (1 - absorbed) / worth, absorbed / worth
    return _solved(sums, value, slopes, "the order cannot be told from the models")


def _battles(measure: Measure, sums: BattleSums) -> list[Numbers]:
    a, b = (sums.sum("battles", side, sums.settings["fit"]) for side in SIDES)
    return [(a + b)[..., sums.settings["model"]] if measure.metric is RATING.metric else a.sum(-1)]


_BATTLES = Family("Battles", BattleSums, supports=_battles)
_ANY = -math.inf, math.inf
RATING = Metric("rating", "rating", _BATTLES, rating, _ANY, "higher").under()
POSITION_ADVANTAGE = Metric(
    "position_advantage",
    "gain from going first",
    _BATTLES,
    position_advantage,
    _ANY,
    "nearer",
    best=0,
).under()
