"""How closely predicted numbers follow the true ones, whatever their scale."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from steelyard.metrics.declaration import constant
from steelyard.metrics.formula import IntervalScale, Outcome, only_where
from steelyard.metrics.options import refuse_summary
from steelyard.metrics.registry import MetricOptions, metric
from steelyard.metrics.regression import REGRESSION
from steelyard.summaries.rank_pairs import Ranked, RankPairs
from steelyard.summaries.regression import RegressionSums
from steelyard.support.arrays import Numbers
from steelyard.support.traced import sum_of_products

_LINEAR = replace(REGRESSION, defaults={}, apply=lambda measure, sums: measure.formula(sums))
_RANKS = replace(
    _LINEAR,
    read=lambda source, arguments, options: [Ranked.of(source, name) for name in arguments],
    read_summary=refuse_summary,
)
# Fisher's z suits long tails. It is shrunk a little, so that a perfect correlation has one.
_SHRINK = 0.999
_FISHER = IntervalScale(
    lambda r: np.arctanh(_SHRINK * r), lambda z: np.clip(np.tanh(z) / _SHRINK, -1, 1), is_open=True
)
_UNRELATED = constant(0, "predictions in a random order")


def _mean_correlation(product: Numbers, truth: Numbers, guess: Numbers) -> Numbers:
    """From the sums of products and of squares about the means, with outputs on the last axis."""
    mean = (product / np.sqrt(truth) / np.sqrt(guess)).mean(axis=-1)
    mean = only_where((truth > 0).all(axis=-1), mean, "the truth is constant")
    return only_where((guess > 0).all(axis=-1), mean, "the predictions are constant")


@metric(
    _LINEAR,
    "Pearson correlation",
    (-1, 1),
    "higher",
    _UNRELATED,
    ("Pearson's r", "pearsonr"),
    scale=_FISHER,
)
def pearson(sums: RegressionSums, **_: Unpack[MetricOptions]) -> Outcome:
    """How close the predictions and the truth are to a straight line.

    Cov(truth, prediction) / √(Var(truth) · Var(prediction)). An offset or a wrong scale does not
    lower it. For a vector target, it is the mean over the outputs. Undefined if the truth or the
    predictions are constant.

    >>> round(pearson([1, 2, 3], [10, 30, 20]), 9)
    0.5
    """
    return _mean_correlation(sums.covariation(), sums.spread("truth"), sums.spread("guess"))


_SPEARMAN_NAMES = "Spearman's rho", "spearmanr", "rank correlation"


@metric(_RANKS, "Spearman correlation", (-1, 1), "higher", _UNRELATED, _SPEARMAN_NAMES)
def spearman(pairs: RankPairs, **_: Unpack[MetricOptions]) -> Outcome:
    """How well the predictions put the rows in the order of the truth.

    The Pearson correlation of the ranks, where equal values share their mean rank. For a vector
    target, it is the mean over the outputs. Undefined if the truth or the predictions are constant.
    The rows must be in memory.

    >>> round(spearman([1, 2, 3, 4], [1, 10, 1000, 100]), 9)
    0.8
    """
    weights, each = pairs.weights, []
    for orderings in pairs.outputs:
        truth, guess = (ordering.centred_ranks(weights) for ordering in orderings)
        factors = (truth, guess), (truth, truth), (guess, guess)
        each.append([sum_of_products(weights * first, second) for first, second in factors])
    return _mean_correlation(*(np.stack(sums, axis=-1) for sums in zip(*each, strict=True)))
