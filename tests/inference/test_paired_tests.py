"""Each way of comparing two models, against its definition or another library."""

from itertools import product

import numpy as np
import pytest
from declared_cases import labels, numbers, scores
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.contingency_tables import mcnemar

import steelyard as sy

pytestmark = pytest.mark.slow


def delong_by_pairs(truth, *models):
    """Areas and their covariance, from every positive-negative pair."""
    wins = np.array([(np.sign(s[truth == 1, None] - s[truth == 0]) + 1) / 2 for s in models])
    sides = wins.mean(axis=2), wins.mean(axis=1)
    return wins.mean(axis=(1, 2)), sum(np.cov(side) / side.shape[1] for side in sides)


@pytest.mark.parametrize("size", [9, 40, 301])
@pytest.mark.parametrize("decimals", [0, 1])
def test_delong_on_tied_scores(size, decimals):
    rows = scores(np.random.default_rng(size), size)
    a, b = np.round([rows.a, rows.b], decimals)
    areas, covariance = delong_by_pairs(rows.truth, a, b)
    gap = stats.norm(areas[0] - areas[1], np.sqrt([1, -1] @ covariance @ [1, -1]))
    comparison = sy.compare(sy.roc_auc, rows.truth, a, b, method="delong", level=0.9)
    assert (comparison.low, comparison.high) == pytest.approx(gap.interval(0.9))
    assert comparison.p_value == pytest.approx(2 * min(gap.cdf(0), gap.sf(0)))
    alone = sy.interval(sy.roc_auc, rows.truth, a, method="delong")
    expected = stats.norm.interval(0.95, areas[0], np.sqrt(covariance[0, 0]))
    assert (alone.low, alone.high) == pytest.approx(np.clip(expected, 0, 1))


@pytest.mark.parametrize(
    ("only_a", "only_b"), [(0, 0), (0, 1), (6, 0), (5, 5), (9, 21), (400, 340)]
)
@pytest.mark.parametrize("metric", [sy.accuracy, sy.error_rate, sy.recall])
def test_mcnemar(metric, only_a, only_b):
    sizes = [30, only_a, only_b, 7]
    a, b = np.repeat([1, 1, 0, 0], sizes), np.repeat([1, 0, 1, 0], sizes)
    comparison = sy.compare(metric, np.ones(len(a)), a, b, method="mcnemar")
    assert comparison.p_value == pytest.approx(
        mcnemar(np.reshape(sizes, (2, 2)), exact=True).pvalue
    )
    assert -1 <= comparison.low < comparison.high <= 1


@pytest.mark.parametrize(("metric", "loss"), [(sy.mse, np.square), (sy.mae, np.abs)])
def test_paired_t(metric, loss):
    rows = numbers(np.random.default_rng(0), 25)
    expected = stats.ttest_rel(loss(rows.a - rows.truth), loss(rows.b - rows.truth))
    comparison = sy.compare(metric, rows.truth, rows.a, rows.b, method="t", level=0.99)
    assert comparison.p_value == pytest.approx(expected.pvalue)
    assert (comparison.low, comparison.high) == pytest.approx(
        tuple(expected.confidence_interval(0.99))
    )


@pytest.mark.parametrize("rows_in_a_unit", [1, 3])
@pytest.mark.parametrize(
    ("metric", "make"),
    [(sy.mae, numbers), (sy.r2, numbers), (sy.dice, labels), (sy.roc_auc, scores)],
)
def test_permutation_against_every_swap(metric, make, rows_in_a_unit):
    units = np.repeat(np.arange(8), rows_in_a_unit)
    rows = make(np.random.default_rng(4), len(units))
    a, b = stats.rankdata([rows.a, rows.b], axis=1) if make is scores else (rows.a, rows.b)
    swaps = np.array(list(product([False, True], repeat=8)))[:, units]
    gaps = np.abs(
        [
            metric(rows.truth, np.where(s, b, a)) - metric(rows.truth, np.where(s, a, b))
            for s in swaps
        ]
    )
    clusters = units if rows_in_a_unit > 1 else None
    comparison = sy.compare(
        metric, rows.truth, rows.a, rows.b, method="permutation", reps=20_000, clusters=clusters
    )
    assert comparison.p_value == pytest.approx(np.mean(gaps >= gaps[0] - 1e-12), abs=0.012)


@pytest.mark.parametrize("method", ["bootstrap", "permutation"])
def test_a_resampled_p_value_is_never_zero(method):
    truth = np.arange(200) % 2
    comparison = sy.compare(sy.accuracy, truth, truth, 1 - truth, method=method, reps=999)
    assert 1 / 1000 <= comparison.p_value < 0.01


def test_both_models_share_each_resample():
    rows = numbers(np.random.default_rng(0), 400)
    nearly = rows.a + np.random.default_rng(1).normal(0, 0.01, 400)
    t, drawn = (
        sy.compare(sy.mse, rows.truth, rows.a, nearly, method=m) for m in ("t", "bootstrap")
    )
    assert (drawn.low, drawn.high) == pytest.approx((t.low, t.high), abs=(t.high - t.low) / 10)


@pytest.mark.parametrize(
    ("metric", "make", "size", "plain", "clustered"),
    [
        (sy.roc_auc, scores, 200, "delong-t", "influence-t"),
        (sy.accuracy, labels, 200, "tango", "influence-t"),
        (sy.mse, numbers, 200, "t", "influence-t"),
        (sy.mcc, labels, 100, "bootstrap-skew-t", "bootstrap-skew-t"),
        (sy.mcc, labels, 1000, "influence-skew-t", "influence-skew-t"),
    ],
)
def test_auto_names_its_choice(metric, make, size, plain, clustered):
    rows = make(np.random.default_rng(0), size)
    for clusters, method in ((None, plain), (np.arange(size) // 2, clustered)):
        comparison = sy.compare(metric, rows.truth, rows.a, rows.b, clusters=clusters)
        assert (comparison.method, comparison.reps) == (method, 2000 * ("bootstrap" in method))


def test_three_rows_with_the_same_gap_are_not_certainty():
    assert sy.compare(sy.mse, [1, 2, 3], [2, 3, 4], [1, 2, 3]).p_value > 0


def test_a_plain_function_is_compared_too():
    rows = labels(np.random.default_rng(0), 60)
    comparison = sy.compare(f1_score, rows.truth, rows.perfect, rows.b, reps=50, average="macro")
    assert comparison.difference == pytest.approx(1 - f1_score(rows.truth, rows.b, average="macro"))
    assert comparison.low > 0


@pytest.mark.parametrize("metric", [sy.brier_score, sy.roc_auc])
def test_permuting_a_column_with_a_matrix_works_or_is_refused(metric):
    stated = np.array([0.1, 0.8, 0.3, 0.6])
    matrix = np.column_stack([1 - stated, stated])
    try:
        outcome = sy.compare(metric, [0, 1, 0, 1], stated, matrix, method="permutation").p_value
    except sy.InputError:
        outcome = "refused"
    assert outcome in (1, "refused")


def test_rounding_noise_is_no_evidence():
    def compared(step, first, second):
        truth = np.arange(40) * step
        return sy.compare(sy.mae, truth, truth + first, truth + second, clusters=np.arange(40) % 2)

    rounded, exact = compared(0.37, 0.3, 0.1), compared(1, 0.75, 0.25)
    # Two clusters that agree are two tosses of a coin.
    assert (rounded.p_value, exact.p_value) == pytest.approx((0.5, 0.5))
    assert rounded.low < 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_two_perplexities_that_overflow_have_no_difference():
    a, b = [-800.0, -900.0, -850.0], [-820.0, -950.0, -800.0]
    comparison = sy.compare(sy.perplexity_from_log_probs, None, a, b)
    assert comparison.p_value.reason == "both values are infinite"
