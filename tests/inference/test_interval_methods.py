"""Named intervals against other libraries, and what the bootstrap draws."""

import numpy as np
import pytest
from declared_cases import labels, numbers, scores
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import steelyard as sy


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize(
    ("ours", "theirs"), [("wilson", "wilson"), ("exact", "beta"), ("wald", "normal")]
)
@pytest.mark.parametrize(("k", "n"), [(0, 1), (1, 1), (1, 20), (20, 20), (37, 90), (3, 10**5)])
def test_proportions(ours, theirs, k, n):
    expected = pytest.approx(proportion_confint(k, n, alpha=0.1, method=theirs), abs=1e-12)
    matrix = sy.ConfusionMatrix.from_counts(tp=k, fn=n - k, fp=4, tn=5)
    for estimate in (
        sy.proportion_interval(k, n, method=ours, level=0.9),
        sy.interval(sy.recall, matrix, method=ours, level=0.9),
    ):
        assert (estimate.low, estimate.high) == expected
        assert (estimate.value, estimate.level, estimate.method) == (k / n, 0.9, ours)


def test_t_interval_of_a_mean():
    rows = numbers(np.random.default_rng(0), 30)
    expected = stats.ttest_1samp(np.abs(rows.a - rows.truth), 0).confidence_interval()
    estimate = sy.interval(sy.mae, rows.truth, rows.a, method="t")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_a_binary_brier_score_is_bounded_by_one():
    assert sy.interval(sy.brier_score, [1, 0, 1, 0], [0, 1, 0.1, 0.5]).high <= 1


@pytest.mark.parametrize("p", [-1, 0, 0.025, 0.5, 0.9, 1, 2])
def test_percentile_interpolates_and_clamps(p):
    values = np.random.default_rng(0).normal(size=17)
    assert sy.percentile(values, p) == pytest.approx(np.quantile(values, np.clip(p, 0, 1)))


def test_the_bootstrap_of_accuracy_is_binomial():
    estimate = sy.bootstrap(sy.accuracy, [1] * 400, [1] * 300 + [0] * 100, reps=20_000)
    expected = np.array(stats.binom.interval(0.95, 400, 0.75)) / 400
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.003)


def test_the_seed_fixes_the_result():
    rows = numbers(np.random.default_rng(0), 50)
    default, zero, one = (
        sy.bootstrap(sy.mse, rows.truth, rows.a, **seed) for seed in ({}, {"seed": 0}, {"seed": 1})
    )
    assert default == zero != one


def test_stratified_resamples_keep_the_class_balance():
    truth, guess = [1, 0, 0, 0, 0], [0.6, 0.9, 0.3, 0.2, 0.1]
    assert sy.bootstrap(sy.roc_auc, truth, guess, stratified=True).reps_used == 2000
    # Flagging everything scores the prevalence, and so does the plain function.
    for prevalence in (sy.accuracy, lambda y, _: y.mean()):
        for design in ({}, {"clusters": [0, 1, 1, 2, 2]}):
            estimate = sy.bootstrap(prevalence, truth, [1] * 5, stratified=True, reps=100, **design)
            assert (estimate.low, estimate.high) == (0.2, 0.2)
        assert width(sy.bootstrap(prevalence, truth, [1] * 5, reps=100)) > 0.3


@pytest.mark.parametrize(
    ("metric", "make"), [(sy.roc_auc, scores), (sy.accuracy, labels), (sy.mae, numbers)]
)
@pytest.mark.parametrize("estimate", [sy.bootstrap, sy.interval, sy.compare])
def test_copies_within_a_cluster_add_no_certainty(metric, make, estimate):
    rows, clusters = make(np.random.default_rng(0), 200), np.tile(np.arange(200), 9)

    def spread(rows, **design):
        models = (rows.a, rows.b) if estimate is sy.compare else (rows.a,)
        return width(estimate(metric, rows.truth, *models, reps=1000, **design))

    copies = rows.take(clusters)
    assert spread(copies, clusters=clusters.astype(str)) == pytest.approx(spread(rows), rel=0.2)
    assert spread(copies) == pytest.approx(spread(rows) / 3, rel=0.2)


@pytest.mark.parametrize(
    ("metric", "make"), [(sy.roc_auc, scores), (sy.recall, labels), (sy.r2, numbers)]
)
def test_the_unit_of_the_weights_does_not_change_an_interval(metric, make):
    rows, weights = make(np.random.default_rng(0), 100), np.linspace(1, 3, 100)
    small, large = (
        sy.interval(metric, rows.truth, rows.a, sample_weight=weights * unit, reps=200)
        for unit in (1e-3, 1e3)
    )
    assert (small.low, small.high) == pytest.approx((large.low, large.high))


@pytest.mark.parametrize("found_first", [0, 1])
def test_a_value_at_an_end_keeps_the_spread_of_its_resamples(found_first):
    # A resample lacks the one high negative with chance 1/e, and then has a recall of 1.
    truth = [1] * found_first + [0] + [1] * 300 + [0] * 500
    estimate = sy.interval(sy.recall_at_fpr, truth, -np.arange(len(truth)), max_fpr=0.001)
    assert estimate.value < 0.01
    assert estimate.high > 0.9


def test_an_unseen_miss_weighs_as_the_rows_that_were_not_flagged():
    """All 470 alerts were reviewed, and one in fifty of the other rows."""
    truth, flagged = np.arange(660) < 250, np.arange(660) < 470
    weights, scores = np.where(flagged, 1, 50), -np.arange(660.0)
    with_one_miss = 250 / (250 + 50)
    assert sy.interval(sy.recall, truth, flagged, sample_weight=weights).low < with_one_miss
    scores[:470] = np.random.default_rng(0).random(470) + truth[:470] / 2
    area = sy.interval(sy.roc_auc, truth, scores, sample_weight=weights)
    assert area.low < area.value * with_one_miss
    by_class = np.where(truth, 1, 50)
    assert sy.interval(sy.recall, truth, flagged, sample_weight=by_class).low > 0.98
