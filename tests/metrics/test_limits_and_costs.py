"""Limits on alerts, floors on recall, costs and likelihood ratios."""

import math

import numpy as np
import pytest
from scipy.stats import beta, binom
from sklearn import metrics
from statsmodels.stats.contingency_tables import Table2x2

import steelyard as sy


def scored(seed, size=60):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(size) < size // 3)
    return truth, rng.normal(truth).round(seed % 3), rng.integers(1, 4, size)


def every_point(truth, scores, weights):
    """The threshold, TP and FP of each operating point, from scikit-learn."""
    fpr, tpr, cuts = metrics.roc_curve(
        truth, scores, sample_weight=weights, drop_intermediate=False
    )
    tp, fp = np.rint([tpr * weights[truth].sum(), fpr * weights[~truth].sum()])
    return list(zip(cuts, tp, fp, strict=True))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("most", [0, 0.1, 0.25, 1, 7, 30, 1000])
def test_alerts_take_the_best_point_that_fits(seed, most):
    truth, scores, weights = scored(seed)
    allowed = most if most >= 1 else most * weights.sum()
    fitting = [p for p in every_point(truth, scores, weights) if p[1] + p[2] <= allowed]
    _, tp, fp = max(fitting, key=lambda point: (point[1], point[0]))
    options = {"max_alerts": most, "sample_weight": weights, "if_undefined": -1}
    assert sy.recall_at_alerts(truth, scores, **options) == tp / weights[truth].sum()
    assert sy.precision_at_alerts(truth, scores, **options) == (tp / (tp + fp) if tp else -1)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("least", [0, 0.3, 0.5, 0.95, 1])
def test_a_floor_takes_the_highest_threshold_that_reaches_it(seed, least):
    truth, scores, weights = scored(seed)
    points = every_point(truth, scores, weights)
    cut, _, fp = next(p for p in points if p[1] / weights[truth].sum() >= least)
    options = {"min_recall": least, "sample_weight": weights}
    assert sy.threshold_at_recall(truth, scores, **options) == cut
    actual = sy.specificity_at_recall(truth, scores, **options)
    assert actual == pytest.approx(1 - fp / weights[~truth].sum())


def test_a_share_of_alerts_is_not_lost_to_rounding():
    # 0.29 * 100 is just below 29.
    assert sy.recall_at_alerts(np.arange(100) < 50, -np.arange(100), max_alerts=0.29) == 29 / 50


def test_a_number_of_alerts_holds_in_resamples_of_uneven_clusters():
    truth, clusters = np.arange(600) % 2, np.repeat(np.arange(24), np.arange(24) * 2 + 2)
    scores = truth + np.random.default_rng(0).random(600)
    weights = np.where(truth, 1.0, 1e-9)
    options = {"clusters": clusters, "sample_weight": weights, "reps": 200}
    drawn = sy.bootstrap(sy.recall_at_alerts, truth, scores, max_alerts=60, **options)
    share = sy.bootstrap(sy.recall_at_alerts, truth, scores, max_alerts=0.2, **options)
    # 60 of a varying number of positives, against a fifth of them.
    assert share.high <= 0.2 < 0.22 < drawn.high


@pytest.mark.parametrize("most", [1.5, -1, math.inf, math.nan, "200", True])
def test_a_wrong_number_of_alerts_is_refused(most):
    with pytest.raises(sy.InputError, match="max_alerts"):
        sy.recall_at_alerts([1, 0], [2, 1], max_alerts=most)


@pytest.mark.parametrize(("positives", "least"), [(59, 0.95), (200, 0.95), (500, 0.8)])
def test_a_guaranteed_recall_misses_as_many_as_the_binomial_allows(positives, least):
    truth, scores = np.arange(positives + 5) < positives, np.arange(positives + 5)
    misses = sy.threshold_at_recall(truth, scores, min_recall=least, confidence=0.95)
    assert (
        binom.cdf(misses, positives, 1 - least)
        <= 0.05
        < binom.cdf(misses + 1, positives, 1 - least)
    )


def test_too_few_positives_give_no_guarantee():
    truth = np.arange(100) < 58
    with pytest.warns(sy.UndefinedMetricWarning, match="59 positives are needed .* there are 58"):
        assert math.isnan(sy.threshold_at_recall(truth, truth, min_recall=0.95, confidence=0.95))


def test_the_interval_at_a_floor_reaches_past_the_last_positive():
    # All 40 positives lie above the population's 5th percentile one time in eight.
    truth, scores = np.arange(440) < 40, -np.arange(440)
    estimate = sy.interval(sy.specificity_at_recall, truth, scores, min_recall=0.95)
    assert estimate.value == 1
    assert estimate.low < 0.8


def test_expected_cost_is_least_at_the_best_threshold():
    truth, scores, weights = scored(1)
    prices = {"cost_fp": 2, "cost_fn": 7}
    least = min(
        (2 * fp + 7 * (weights[truth].sum() - tp)) / weights.sum()
        for _, tp, fp in every_point(truth, scores, weights)
    )
    cut = sy.best_threshold(truth, scores, sample_weight=weights, **prices).threshold
    actual = sy.expected_cost(truth, scores >= cut, sample_weight=weights, **prices)
    assert actual == pytest.approx(least)


def test_likelihood_ratios_agree_with_scikit_learn():
    truth, scores, weights = scored(2)
    expected = metrics.class_likelihood_ratios(truth, scores > 0.5, sample_weight=weights)
    ratios = sy.positive_likelihood_ratio, sy.negative_likelihood_ratio
    actual = [ratio(truth, scores > 0.5, sample_weight=weights) for ratio in ratios]
    assert actual == pytest.approx(expected)


def test_likelihood_ratios_have_the_bounds_of_a_risk_ratio():
    matrix = sy.ConfusionMatrix.from_counts(tp=800, fn=200, fp=300, tn=2700)
    for ratio, table in (
        (sy.positive_likelihood_ratio, [[800, 200], [300, 2700]]),
        (sy.negative_likelihood_ratio, [[200, 800], [2700, 300]]),
    ):
        estimate = sy.interval(ratio, matrix)
        assert (estimate.low, estimate.high) == pytest.approx(
            Table2x2(table).riskratio_confint(), 1e-3
        )


def test_likelihood_ratios_have_bounds_with_an_empty_cell():
    matrix = sy.ConfusionMatrix.from_counts(tp=30, fn=0, fp=0, tn=50)
    recall, fpr = beta.ppf(0.025, 30, 1), beta.ppf(0.975, 1, 50)
    estimate = sy.interval(sy.positive_likelihood_ratio, matrix)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(
        (math.inf, recall / fpr, math.inf)
    )
    estimate = sy.interval(sy.negative_likelihood_ratio, matrix)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(
        (0, 0, (1 - recall) / (1 - fpr))
    )


@pytest.mark.parametrize(
    ("truth", "flags", "reason"),
    [([1, 0], [0, 0], "no positive predictions"), ([1, 1], [1, 0], "no negatives")],
)
def test_a_likelihood_ratio_says_why_it_is_undefined(truth, flags, reason):
    with pytest.warns(sy.UndefinedMetricWarning):
        assert sy.positive_likelihood_ratio(truth, flags).reason == reason


def test_three_classes_are_refused():
    with pytest.raises(sy.InputError, match="for two classes"):
        sy.expected_cost([0, 1, 2], [0, 1, 2], cost_fp=1, cost_fn=1)
