"""Coverage of the metrics of scorecards and forecasts, and of those at another base rate."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import steelyard as sy

POPULATION, REPS = 200_000, 400
AT_BASE_RATE = {
    "net benefit at a base rate": partial(sy.net_benefit, threshold=0.1, base_rate=0.05),
    "slope at a base rate": partial(sy.calibration_slope, base_rate=0.05),
}
METRICS = {
    "scores": {"Gini": sy.gini, "KS": sy.ks_statistic, "lift": sy.lift, **AT_BASE_RATE},
    "numbers": {"WAPE": sy.wape, "Pearson": sy.pearson, "Spearman": sy.spearman},
    "bounds": {"interval coverage": sy.interval_coverage, "interval width": sy.interval_width},
}


def simulated(skill):
    """Each kind of truth, with a model and a worse one. Demand is skewed, and often 0."""
    rng = np.random.default_rng(0)
    bad = rng.random(POPULATION) < 0.25
    logits = rng.normal(skill * bad * [[1], [0.6]]) - 2
    level = rng.lognormal(1, 0.6, POPULATION)
    demand = rng.poisson(level)
    guesses = level**skill * rng.lognormal(0, [[0.2], [0.4]], (2, POPULATION))
    return (bad, *(1 / (1 + np.exp(-logits)))), (demand, *guesses)


def real():
    """Single measurements of tumours as scores, and regressions on the diabetes data."""
    features, benign = load_breast_cancer(return_X_y=True)
    scores = [stats.rankdata(features[:, column]) / (len(benign) + 1) for column in (0, 1)]
    features, progression = load_diabetes(return_X_y=True)
    guesses = (
        LinearRegression().fit(x, progression).predict(x) for x in (features, features[:, :3])
    )
    return (benign == 0, *scores), (progression, *guesses)


POPULATIONS = {"simulated": partial(simulated, 1), "no skill": partial(simulated, 0), "real": real}


@cache
def population(name):
    scores, (truth, *guesses) = POPULATIONS[name]()
    bounds = (guess[:, None] * [0.4, 1.8] for guess in guesses)
    rows = {"scores": scores, "numbers": (truth, *guesses), "bounds": (truth, *bounds)}
    truths = {
        label: [metric(rows[kind][0], model) for model in rows[kind][1:]]
        for kind, metrics in METRICS.items()
        for label, metric in metrics.items()
    }
    assert np.isclose(truths["Gini"][0], 2 * roc_auc_score(*scores[:2]) - 1)
    if name == "no skill":
        # No finite population shows exactly 0.
        truths["KS"] = [0, 0]
    return rows, truths


def samples(name, size, rng):
    rows, truths = population(name)
    for kind, metrics in METRICS.items():
        drawn = rng.integers(len(rows[kind][0]), size=size)
        for label, metric in metrics.items():
            yield label, metric, truths[label], *(column[drawn] for column in rows[kind])


def intervals(name, size, rng):
    outcomes = {}
    for label, metric, truths, truth, a, _ in samples(name, size, rng):
        estimate = sy.interval(metric, truth, a, reps=REPS)
        if not np.isnan(estimate.low):
            outcomes[label] = "covers", bool(estimate.low <= truths[0] <= estimate.high)
    return outcomes


def comparisons(name, size, rng):
    outcomes = {}
    for label, metric, truths, truth, a, b in samples(name, size, rng):
        test = sy.compare(metric, truth, a, b, reps=REPS)
        outcomes[label] = "covers", bool(test.low <= truths[0] - truths[1] <= test.high)
        outcomes[f"{label}, a difference"] = "power", test.p_value < 0.05
        # Two models that toss a coin for each other's predictions are equally good.
        swapped = (rng.random(size) < 0.5).reshape(-1, *[1] * (a.ndim - 1))
        alike = sy.compare(
            metric, truth, np.where(swapped, b, a), np.where(swapped, a, b), reps=REPS
        )
        outcomes[f"{label}, equal models"] = "false alarm", alike.p_value < 0.05
    return outcomes


SCENARIOS: dict[str, Callable[[np.random.Generator], dict[str, tuple[str, bool]]]] = {
    **{
        f"Scorecards and forecasts, {name}, {size} rows": partial(intervals, name, size)
        for name in POPULATIONS
        for size in (50, 500)
    },
    **{
        f"Scorecards and forecasts, {name}, two models on {size} rows": partial(
            comparisons, name, size
        )
        for name, size in (("real", 50), ("simulated", 300))
    },
}
