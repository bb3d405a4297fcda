"""What the default comparison promises, whatever the metric and the design."""

import numpy as np
import pytest
from declared_cases import labels, numbers, scores
from scipy import optimize, stats
from scipy.special import xlogy
from statsmodels.stats.contingency_tables import mcnemar

import steelyard as sy

pytestmark = pytest.mark.slow


ROWS = 120
DESIGNS = {
    "plain": {},
    "weights": {"sample_weight": np.linspace(0.5, 3, ROWS)},
    "counts": {"counts": np.arange(ROWS) % 3 + 1},
    "clusters": {"clusters": np.arange(ROWS) // 3},
}
designs = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
METRICS = [
    (sy.roc_auc, scores, {}),
    (sy.average_precision, scores, {}),
    (sy.recall_at_fpr, scores, {"max_fpr": 0.1}),
    (sy.accuracy, labels, {}),
    (sy.f1, labels, {}),
    (sy.mcc, labels, {}),
    (sy.positive_likelihood_ratio, labels, {}),
    (sy.mse, numbers, {}),
    (sy.r2, numbers, {}),
]
metrics = pytest.mark.parametrize(("metric", "make", "options"), METRICS)


def right_or_wrong(only_a, only_b, both, neither):
    sizes = [both, only_a, only_b, neither]
    return np.repeat([1, 1, 0, 0], sizes), np.repeat([1, 0, 1, 0], sizes)


@designs
@metrics
def test_identical_predictions_differ_by_exactly_0(metric, make, options, design):
    rows = make(np.random.default_rng(0), ROWS)
    for same in (rows.a, rows.perfect)[: 1 + (metric is not sy.positive_likelihood_ratio)]:
        test = sy.compare(metric, rows.truth, same, same.copy(), reps=100, **options, **design)
        assert (test.difference, test.low, test.high, test.p_value) == (0, 0, 0, 1)


def test_scores_in_the_same_order_are_identical_to_a_ranking():
    rows = scores(np.random.default_rng(0), ROWS)
    test = sy.compare(sy.roc_auc, rows.truth, rows.a, np.exp(rows.a))
    assert (test.low, test.high) == (0, 0)


@pytest.mark.parametrize("design", [{}, {"sample_weight": np.linspace(1, 2, 40)}])
def test_different_models_that_tie_on_few_rows_may_still_differ(design):
    rng, truth = np.random.default_rng(0), np.arange(40) < 10
    a, b = truth + rng.random((2, 40))
    flagged = truth | (np.arange(40) > 35)
    for test in (
        sy.compare(sy.roc_auc, truth, a, b, **design),
        sy.compare(sy.recall, truth, truth, flagged, **design),
    ):
        assert test.difference == 0
        assert test.low < -0.1 < 0.1 < test.high


@designs
@metrics
def test_a_model_that_is_better_on_every_row_is_never_called_worse(metric, make, options, design):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        rows = make(rng, ROWS)
        mended = rng.random(ROWS) < 0.02 * 2**seed
        if make is scores:
            better = rows.a + np.where(rows.truth == 1, 1, -1) * rng.pareto(1, ROWS) * mended
        else:
            better = np.where(mended, rows.truth, rows.a)
        test = sy.compare(metric, rows.truth, better, rows.a, reps=100, **options, **design)
        assert not (test.low > 0 if metric is sy.mse else test.high < 0)
        assert np.isnan(test.p_value) or (test.p_value < 0.05) != (test.low <= 0 <= test.high)


@pytest.mark.parametrize(
    ("metric", "make"), [(sy.roc_auc, scores), (sy.f1, labels), (sy.mse, numbers)]
)
@pytest.mark.parametrize("size", [15, 40, 150])
def test_the_interval_reaches_0_at_the_level_of_the_p_value(metric, make, size):
    rows = make(np.random.default_rng(size), size)
    better = np.where(np.arange(size) % 7, rows.a, rows.perfect)
    p_value = sy.compare(metric, rows.truth, better, rows.b).p_value
    test = sy.compare(metric, rows.truth, better, rows.b, level=1 - min(p_value, 0.999))
    assert test.p_value == pytest.approx(p_value)
    assert min(abs(test.low), abs(test.high)) <= 1e-6 or p_value == 1


@designs
@pytest.mark.parametrize("kind", ["graded", "skewed", "right or wrong", "one is perfect"])
def test_no_p_value_depends_on_the_unit_or_origin(kind, design):
    a, b = np.random.default_rng(0).random((2, ROWS))
    a, b = {
        "graded": (a, b**1.3),
        "skewed": (a**40, b**200),
        "right or wrong": (1.0 * (a < 0.8), 1.0 * (b < 0.7)),
        "one is perfect": (np.ones(ROWS), 1.0 * (b < 0.95)),
    }[kind]
    plain = sy.compare(sy.mean_score, None, a, b, **design)
    for unit, origin in ((100, 0), (0.1, 0.2), (2, -1), (1, 1000)):
        moved = sy.compare(sy.mean_score, None, a * unit + origin, b * unit + origin, **design)
        assert (moved.p_value, moved.method) == (pytest.approx(plain.p_value), plain.method)
        assert (moved.low / unit, moved.high / unit) == pytest.approx((plain.low, plain.high))


@pytest.mark.parametrize("levels", [3, 5, 1000])
def test_graded_scores_get_the_paired_t(levels):
    a, b = np.random.default_rng(0).integers(levels, size=(2, 60)) / (levels - 1)
    test, expected = sy.compare(sy.mean_score, None, a, b), stats.ttest_rel(a, b)
    assert (test.method, test.p_value) == ("t", pytest.approx(expected.pvalue))
    assert (test.low, test.high) == pytest.approx(tuple(expected.confidence_interval()))


@pytest.mark.parametrize(("only_a", "only_b"), [(1, 7), (0, 1), (6, 0), (5, 5), (400, 340)])
def test_tango_against_a_numerical_score_test(only_a, only_b):
    a, b = right_or_wrong(only_a, only_b, 1, 12)
    test = sy.compare(sy.accuracy, np.ones(len(a)), a, b)

    def score(gap):
        def misfit(lost):
            chances = np.array([lost + gap, lost, 1 - 2 * lost - gap])
            return -xlogy([only_a, only_b, 13], chances).sum()

        limits = max(0, -gap), (1 - gap) / 2
        lost = optimize.minimize_scalar(misfit, bounds=limits, options={"xatol": 1e-12}).x
        return (only_a - only_b - len(a) * gap) / np.sqrt(len(a) * (2 * lost + gap - gap * gap))

    assert test.method == "tango"
    assert (score(test.low), score(test.high)) == pytest.approx((1.959964, -1.959964), abs=1e-5)
    table = [[1, only_a], [only_b, 12]]
    assert test.p_value == pytest.approx(mcnemar(table, exact=False, correction=False).pvalue)


def test_near_twins_get_the_interval_of_delong():
    rng, truth = np.random.default_rng(0), np.arange(1000) < 300
    a = rng.normal(size=1000) + 3 * truth
    b = a + 0.05 * rng.normal(size=1000)
    ours, delong = (sy.compare(sy.roc_auc, truth, a, b, method=m) for m in ("auto", "delong"))
    assert ours.high - ours.low == pytest.approx(delong.high - delong.low, rel=0.02)


def test_a_lead_of_one_row_between_unrelated_models_could_be_one_missed_blunder():
    rng, truth = np.random.default_rng(0), np.arange(500) < 100
    a, b = rng.normal(size=(2, 500)) + np.array([[9], [3.2]]) * truth
    ours, delong = (sy.compare(sy.roc_auc, truth, a, b, method=m) for m in ("auto", "delong"))
    assert delong.p_value < 0.01
    # The gap would close if this many of the 100 positives were ranked no better than by a guess.
    assert ours.p_value == pytest.approx(2 * stats.poisson.pmf(0, ours.difference * 100 / 0.5))


def test_a_long_tail_names_a_metric_that_is_safe_on_these_rows():
    errors = np.random.default_rng(0).normal(size=(2, 400))

    def caveat(outlier, shared=0):
        a, b = errors + np.outer([outlier, shared], np.arange(400) == 0)
        return sy.compare(sy.mse, np.zeros(400), a, b).caveat

    assert "compare MAE" in caveat(9)
    assert "compare the share of rows" in caveat(900)
    assert caveat(30 - errors[0, 0], 30 - errors[1, 0]) is None
