"""Every declared metric's baseline, against a search over constant predictions."""

from itertools import product

import dask.array as da
import numpy as np
import pytest
from declared_cases import CASES, over

import steelyard as sy
from steelyard.metrics.prediction_intervals import INTERVALS
from steelyard.metrics.registry import measure

pytestmark = pytest.mark.slow


SIZE = 60
# No search can go through every constant text. The empty one is checked below.
TEXTS = {
    name: c for name, c in CASES.items() if c.declared.family.title in ("Sequences", "Translation")
}
# Nor are rankings and tags constants. test_retrieval.py checks the baselines of rankings.
SEARCHED = {
    name: c
    for name, c in CASES.items()
    if c.declared.baseline and name not in TEXTS
    if c.declared.family.title not in ("Retrieval", "Spans")
}
# Flagging all or none scores perfectly on these, so their baseline flags as many rows at random.
ONE_SIDED = {"recall", "specificity", "false_positive_rate", "negative_predictive_value"}
# A constant score has two operating points, and a random score has all those between them.
AT_A_LIMIT = {"recall_at_fpr", "recall_at_alerts", "precision_at_alerts", "specificity_at_recall"}


def uneven(case):
    """Rows with classes of different sizes, or a skewed truth."""
    rows = case.rows(3 * SIZE)
    if rows.truth is None:
        return rows.take(np.arange(SIZE))
    key = np.reshape(rows.truth, (3 * SIZE, -1))[:, 0]
    chance = 3.0 ** (-2 * (key - key.min()) / np.ptp(key))
    return rows.take(np.random.default_rng(0).choice(3 * SIZE, SIZE, False, chance / chance.sum()))


def constants(case, rows):
    family, shape = case.declared.family.title, np.shape(rows.a)[1:]
    if family == "Labels":
        return product((0, 1), repeat=shape[0]) if shape else np.unique(rows.truth)
    if family == "Scores":
        return product(range(3), repeat=shape[0]) if shape else [1]
    return np.linspace(0.01, 0.99, 50)


def merit_of(case, rows, constant, weights):
    predictions = np.tile(constant, (SIZE, 1))
    inputs = (predictions,) if rows.truth is None else (rows.truth, predictions)
    value = case.metric(
        *inputs, sample_weight=weights, if_undefined=0 if "average" in case.options else np.nan
    )
    return case.declared.merit(np.float64(value))


def best_merit(case, rows, weights):
    def merit(constant):
        return merit_of(case, rows, constant, weights)

    family, shape = case.declared.family.title, np.shape(rows.a)[1:]
    if family == "Regression":
        # The outputs do not interact, and each loss is least at a true value or at the mean.
        truth = rows.truth.reshape(SIZE, -1)
        best = np.average(truth, axis=0, weights=weights)
        for output, values in enumerate(truth.T):
            tried = [np.where(np.arange(len(best)) == output, value, best) for value in values]
            best = max([best, *tried], key=merit)
        return merit(best)
    if family == "Probabilities" and shape:
        from scipy.optimize import minimize
        from scipy.special import softmax

        starts = (minimize(lambda x: -merit(softmax(x)), start) for start in np.eye(shape[0]))
        return max(
            *(-fit.fun for fit in starts),
            *(merit(p) for p in product((0.1, 0.3, 0.6), repeat=3) if len(set(p)) == 3),
        )
    return np.fmax.reduce([merit(constant) for constant in constants(case, rows)])


def baseline_of(case, rows, weights):
    chosen = measure(case.function, sample_weight=weights, **case.options)
    return float(chosen.baseline(chosen.read(rows.truth, rows.a).summary))


@over(
    {
        n: c
        for n, c in SEARCHED.items()
        if c.rows(3).truth is not None and c.declared.family is not INTERVALS
    }
)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_baseline_is_the_best_constant(case, weighted):
    rows, name = uneven(case), case.declared.name
    weights = np.random.default_rng(1).lognormal(0, 1, SIZE) if weighted else None
    baseline = baseline_of(case, rows, weights)
    if name in ONE_SIDED and (np.ndim(rows.truth) == 2 or "average" not in case.options):
        if case.options.get("average") != "samples":
            # Pairing every true row with every predicted one is flagging at random.
            i, j = np.divmod(np.arange(SIZE**2), SIZE)
            pairs = None if weights is None else weights[i] * weights[j]
            assert baseline == pytest.approx(
                case.metric(rows.truth[i], rows.a[j], sample_weight=pairs)
            )
        return
    best, merit = best_merit(case, rows, weights), case.declared.merit(np.float64(baseline))
    if np.isnan(best):
        assert name in {"mcc", "pearson", "spearman", "precision_at_alerts"} or "likelihood" in name
    elif name in AT_A_LIMIT:
        assert merit >= best
    else:
        assert merit == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_an_interval_is_held_to_the_best_constant_one_of_its_width_and_of_its_coverage(weighted):
    coverage, width = CASES["interval_coverage"], CASES["interval_width"]
    rows = uneven(coverage)
    truth, weights = rows.truth, np.random.default_rng(1).random(SIZE) if weighted else None

    def covered(low, high):
        return np.average((low <= truth) & (truth <= high), weights=weights)

    share, size = (case.value(rows, sample_weight=weights) for case in (coverage, width))
    most = max(covered(low, low + size) for low in truth)
    least = min(b - a for a, b in product(truth, truth) if covered(a, b) >= share - 1e-12)
    assert baseline_of(coverage, rows, weights) == pytest.approx(most)
    assert baseline_of(width, rows, weights) == pytest.approx(least)


@over(TEXTS)
def test_the_baseline_of_a_text_is_no_text(case):
    rows = case.rows(SIZE)
    assert baseline_of(case, rows, None) == case.metric(rows.truth, [t[:0] for t in rows.truth])


def test_an_average_over_some_classes_may_guess_one_of_those():
    chosen = measure(sy.f1, average="macro", labels=[1, 2])
    sample = chosen.read([0] * 5 + [1] * 3 + [2] * 2, [0] * 10)
    # Always 1: precision 0.3 and recall 1 for that class, and 0 for the other.
    assert chosen.baseline(sample.summary) == pytest.approx(0.6 / 1.3 / 2)


def least_mape(truth, weights):
    order = np.argsort(truth)
    shares = np.cumsum((weights / np.abs(truth))[order])
    near = truth[order][np.searchsorted(shares, shares[-1] / 2) + np.arange(-3, 4)]
    return min(np.average(np.abs(c / truth - 1), weights=weights) for c in near)


@pytest.mark.parametrize("kind", [np.asarray, lambda values: da.from_array(values, 7000)])
@pytest.mark.parametrize("decimals", [0, 9])
def test_mape_of_many_rows_in_memory_and_in_chunks(kind, decimals):
    rng = np.random.default_rng(0)
    truth, weights = np.round(rng.lognormal(3, 1, 20_000) + 1, decimals), rng.random(20_000)
    truth[:500] *= -1
    chosen = measure(sy.mape, sample_weight=kind(weights))
    baseline = chosen.baseline(chosen.read(kind(truth), kind(truth + 1)).summary)
    assert baseline == pytest.approx(least_mape(truth, weights))


def test_a_report_gives_each_group_its_own_mape_baseline():
    truth, groups = [1, 2, 4, 10, 30, 40], [*"aaabbb"]
    report = sy.regression_report(truth, [2] * 6, groups=groups, metrics="mape", reps=20)
    rows = report.to_dict()["results"]
    baselines = {row["group"]: row["baseline"] for row in rows if row["metric"] == "mape"}
    assert baselines["a"] == pytest.approx((1 / 2 + 3 / 4) / 3)
    assert baselines["b"] == pytest.approx((2 / 3 + 3 / 4) / 3)
