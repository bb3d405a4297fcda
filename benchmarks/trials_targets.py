"""Populations with several labels a row, ordered classes, quantile forecasts and rare outcomes."""

from collections.abc import Callable
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.special import ndtri
from sklearn import metrics

import steelyard as sy

Outcomes = dict[str, tuple[str, bool]]

REPS = 400
# Each label's share of rows, and the chance that it is flipped in an easy and in a hard row.
SHARES, SLIPS = np.array([0.5, 0.3, 0.15, 0.08]), (0.04, 0.3)


def covers(estimate, truth):
    return "covers", bool(estimate.low <= truth <= estimate.high or estimate.caveat)


@cache
def label_sets():
    """Every pair of a true and a predicted set, and its probability."""
    truth, flips = np.hsplit(np.array(list(product([False, True], repeat=2 * len(SHARES)))), 2)
    of_flips = np.mean([np.where(flips, slip, 1 - slip).prod(axis=1) for slip in SLIPS], axis=0)
    return truth, truth ^ flips, np.where(truth, SHARES, 1 - SHARES).prod(axis=1) * of_flips


@cache
def multilabel_truths():
    *sets, chances = label_sets()
    f1 = partial(metrics.f1_score, *sets, sample_weight=chances, zero_division=0)
    truths = {
        f"{how} F1": (partial(sy.f1, average=how, if_undefined=0), f1(average=how))
        for how in ("micro", "macro", "samples")
    }
    return truths | {"Hamming loss": (sy.hamming_loss, np.mean(SLIPS))}


def multilabel(size, rng):
    truth, guess, chances = label_sets()
    rows = rng.choice(len(chances), size, p=chances)
    return {
        label: covers(sy.interval(metric, truth[rows], guess[rows], reps=REPS), value)
        for label, (metric, value) in multilabel_truths().items()
    }


@cache
def grades():
    true, given = np.divmod(np.arange(25), 5)
    chances = np.array([0.4, 0.25, 0.2, 0.1, 0.05])[true] * 0.25 ** np.abs(true - given)
    chances /= chances.sum()
    kappa = partial(metrics.cohen_kappa_score, true, given, sample_weight=chances)
    return true, given, chances, {how: kappa(weights=how) for how in ("linear", "quadratic")}


def ordered_classes(rng):
    true, given, chances, truths = grades()
    rows = rng.choice(len(chances), 100, p=chances)
    interval = partial(sy.interval, sy.cohen_kappa, true[rows], given[rows], labels=range(5))
    return {
        f"{how} kappa": covers(interval(weights=how, reps=REPS), value)
        for how, value in truths.items()
    }


def quantile_forecasts(rng):
    # Two models each know one half of a truth of variance 2, and forecast its 0.9 quantile.
    halves, z = rng.normal(size=(2, 200)), ndtri(0.9)
    truth, loss = halves.sum(axis=0), partial(sy.pinball_loss, alpha=0.9)
    estimate = sy.interval(loss, truth, halves[0] + z, reps=REPS)
    test = sy.compare(loss, truth, *(halves + z), reps=REPS)
    return {
        "pinball loss": covers(estimate, np.exp(-z * z / 2) / np.sqrt(2 * np.pi)),
        "pinball loss, equal models": ("false alarm", bool(test.p_value < 0.05)),
    }


def rare_outcome(rng):
    # The outcome is as likely as stated, or half as likely again, so the gap is 0 or half of 1/31.
    stated, outcomes = rng.beta(1, 30, 400), {}
    for label, factor in (("calibrated", 1), ("too low", 1.5)):
        truth = rng.random(len(stated)) < factor * stated
        error = sy.interval(
            sy.expected_calibration_error, truth, stated, strategy="quantile", reps=REPS
        )
        outcomes[f"calibration error in quantile bins, {label}"] = covers(error, (factor - 1) / 31)
    return outcomes


SCENARIOS: dict[str, Callable[[np.random.Generator], Outcomes]] = {
    "multilabel, 60 rows": partial(multilabel, 60),
    "multilabel, 1,000 rows": partial(multilabel, 1000),
    "5 ordered classes, 100 rows": ordered_classes,
    "quantile forecasts, 200 rows": quantile_forecasts,
    "a rare outcome, 400 rows": rare_outcome,
}
