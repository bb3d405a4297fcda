"""Means over training runs and over test folds."""

import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import steelyard as sy

pytestmark = pytest.mark.slow


def trained(rng, truth, runs, error=1.0):
    shared = rng.normal(size=len(truth))
    return [
        truth + shared * error * np.exp(rng.normal(0, 0.05)) + rng.normal(0, 0.3, len(truth))
        for _ in range(runs)
    ]


def welch(rows, *runs):
    """The standard error and freedom, from the rows' mean terms and each model's run means."""
    parts = [(np.var(values, ddof=1) / len(values), len(values) - 1) for values in (rows, *runs)]
    total = sum(variance for variance, _ in parts)
    return math.sqrt(total), total**2 / sum(v**2 / freedom for v, freedom in parts)


def test_runs_follow_welch_and_satterthwaite():
    rng = np.random.default_rng(1)
    truth = rng.normal(size=20_000)
    a, b = trained(rng, truth, 5), trained(rng, truth, 3, 1.1)
    terms_a, terms_b = np.abs(a - truth), np.abs(b - truth)

    alone = sy.interval(sy.mae, truth, sy.Runs(a))
    error, freedom = welch(terms_a.mean(axis=0), terms_a.mean(axis=1))
    assert alone.value == pytest.approx(terms_a.mean()) == sy.mae(truth, sy.Runs(a))
    assert alone.standard_error == pytest.approx(error)
    assert alone.high - alone.low == pytest.approx(2 * stats.t.ppf(0.975, freedom) * error, 0.01)

    test = sy.compare(sy.mae, truth, sy.Runs(a), sy.Runs(b))
    gaps = terms_a.mean(axis=0) - terms_b.mean(axis=0)
    error, freedom = welch(gaps, terms_a.mean(axis=1), terms_b.mean(axis=1))
    assert (test.difference, test.standard_error) == pytest.approx((gaps.mean(), error))
    assert test.p_value == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, freedom), 0.01)


@pytest.mark.parametrize("metric", [sy.accuracy, sy.f1, sy.roc_auc, sy.average_precision])
def test_identical_runs_change_nothing(metric):
    rng = np.random.default_rng(2)
    truth = rng.random(600) < 0.4
    scores = truth + rng.normal(size=600)
    predicted = scores > 0.5 if metric in (sy.accuracy, sy.f1) else scores
    one, three = (
        sy.interval(metric, truth, given) for given in (predicted, sy.Runs([predicted] * 3))
    )
    assert (three.value, three.low, three.high) == pytest.approx((one.value, one.low, one.high))


def test_equal_recipes_seldom_get_a_winner_and_unequal_ones_do():
    rng = np.random.default_rng(3)

    def winners(error):
        truth = rng.normal(size=3000)
        a, b = sy.Runs(trained(rng, truth, 5)), sy.Runs(trained(rng, truth, 5, error))
        return sy.compare(sy.mae, truth, a, b).p_value < 0.05

    assert np.mean([winners(1.0) for _ in range(200)]) < 0.09
    assert np.mean([winners(1.2) for _ in range(30)]) > 0.8


def test_runs_of_a_plain_function():
    rng = np.random.default_rng(4)
    truth = rng.normal(size=500)
    runs = sy.Runs(trained(rng, truth, 4))
    of_function = sy.interval(lambda y, p: np.abs(y - p).mean(), truth, runs, reps=500)
    declared = sy.interval(sy.mae, truth, runs)
    assert (of_function.value, of_function.low, of_function.high) == pytest.approx(
        (declared.value, declared.low, declared.high), 0.02
    )


def test_a_single_run_beside_several_carries_a_caveat():
    rng = np.random.default_rng(5)
    truth = rng.normal(size=500)
    *several, single = trained(rng, truth, 4)
    assert "only one run" in sy.compare(sy.mae, truth, sy.Runs(several), single).caveat


def test_an_undefined_run_is_named():
    estimate = sy.interval(sy.precision, [1, 0, 1], sy.Runs([[1, 0, 0], [0, 0, 0]]))
    assert estimate.value.reason.endswith("in run 2")


def stacked(seed, folds=5, repeats=10, rows=200):
    rng = np.random.default_rng(seed)
    truth = np.tile(rng.random(rows) < 0.4, repeats)
    fold = np.concatenate([rng.permutation(rows) % folds for _ in range(repeats)])
    a, b = (truth * gap + rng.normal(size=len(truth)) for gap in (1.2, 1.0))
    return truth, a, b, {"folds": fold, "repeats": np.repeat(np.arange(repeats), rows)}


def test_folds_follow_nadeau_and_bengio():
    truth, a, b, design = stacked(6)
    key = design["repeats"] * 5 + design["folds"]
    each_a, each_b = (
        np.array([sk.roc_auc_score(truth[key == k], given[key == k]) for k in range(50)])
        for given in (a, b)
    )
    factor, t = 1 / 50 + 1 / 4, stats.t.ppf(0.975, 49)

    alone, error = (
        sy.interval(sy.roc_auc, truth, a, **design),
        math.sqrt(factor * each_a.var(ddof=1)),
    )
    expected = each_a.mean(), each_a.mean() - t * error, each_a.mean() + t * error, error
    assert (alone.value, alone.low, alone.high, alone.standard_error) == pytest.approx(expected)

    test, gaps = sy.compare(sy.roc_auc, truth, a, b, **design), each_a - each_b
    error = math.sqrt(factor * gaps.var(ddof=1))
    assert test.method == alone.method == "corrected-t"
    assert (test.difference, test.high) == pytest.approx((gaps.mean(), gaps.mean() + t * error))
    assert test.p_value == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 49))


def test_perfect_folds_leave_room_for_errors():
    truth = np.arange(100) % 2
    estimate = sy.interval(sy.accuracy, truth, truth, folds=np.arange(100) // 20)
    assert 0.9 < estimate.low < 0.99


def test_an_undefined_fold_is_named():
    truth, a, _, design = stacked(7)
    truth[(design["folds"] == 3) & (design["repeats"] == 2)] = False
    assert "in fold 3 of repeat 2" in sy.interval(sy.roc_auc, truth, a, **design).value.reason


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ([0, 1, 0, 1], {"repeats": [0, 0, 1, 1]}, "Pass folds too"),
        ([0, 1, 0, 1], {"folds": [0] * 4}, "at least 2 folds"),
        ([0, 1, 0, 1], {"folds": [0, 1, 2, 0], "repeats": [0, 0, 0, 1]}, "repeat 1 has 1 folds"),
        ([0, 1, 0, 1], {"folds": [0, 0, 1, 1], "method": "wilson"}, "does not allow for folds"),
        (sy.Runs([[0, 1, 0, 1], [0, 1]]), {}, r"y_pred.runs\[1\]: it has 2 rows"),
    ],
)
def test_mistakes(predictions, options, message):
    with pytest.raises(sy.InputError, match=message):
        sy.interval(sy.accuracy, [0, 1, 1, 1], predictions, **options)


def runs_off_by(truth, *offsets):
    return sy.Runs([truth + offset for offset in offsets])


def test_two_runs_that_agree_on_a_large_gap_find_it():
    truth, a, b = np.random.default_rng(0).normal(size=(3, 500))
    test = sy.compare(sy.mae, truth, runs_off_by(truth + a / 1e3, 5, 5.01), truth + b / 1e3 + 1)
    # Student's t with one degree of freedom, for a gap of 4.005 and an error of 0.005.
    assert test.p_value == pytest.approx(2 / np.pi * np.arctan(0.005 / 4.005), rel=0.05)


def test_more_rows_cannot_remove_the_luck_of_training():
    truth, noise = np.random.default_rng(0).normal(size=(2, 500))
    test = sy.compare(sy.mae, truth, runs_off_by(truth + noise, 4, 5, 6), truth + noise)
    with pytest.raises(sy.InputError, match="Train more runs"):
        test.rows_needed(0.5)
    assert test.rows_needed(10) < 500


def test_rows_needed_allows_for_few_folds():
    truth, a, b = np.random.default_rng(0).normal(size=(3, 500))
    test = sy.compare(sy.mae, truth, a, b, folds=np.arange(500) % 5)
    # Student's quantiles at 0.975 and 0.8 with 4 degrees of freedom.
    assert test.rows_needed((2.776 + 0.941) * test.standard_error) == pytest.approx(500, abs=1)


def test_folds_that_score_alike_are_no_surer_than_their_rows():
    truth = np.arange(100) % 2
    guess = np.where(np.arange(100) % 20 < 2, 1 - truth, truth)
    estimate = sy.interval(sy.accuracy, truth, guess, folds=np.arange(100) // 20)
    # Wilson's interval for 90 of 100 is 0.826 to 0.945.
    assert estimate.low < 0.835
    assert estimate.high > 0.94


def test_perfect_folds_are_no_surer_than_the_exact_bounds_of_their_rows():
    a, folds = np.ones(30), np.arange(30) % 5
    assert sy.interval(sy.mean_score, None, a, folds=folds).low < 0.025 ** (1 / 30)
    for shared_errors in 0, 1:
        a[5] = 1 - shared_errors
        b = np.where(np.arange(30) < 5, 0, a)
        # One row in each fold is in dispute, for which McNemar's p is 2 / 2⁵.
        assert sy.compare(sy.mean_score, None, a, b, folds=folds).p_value > 0.06


def test_a_perfect_model_is_compared_over_folds_alike_from_either_side():
    a, b, folds = np.ones(30), np.arange(30) > 5, np.arange(30) % 5
    one, other = (
        sy.compare(sy.mean_score, None, *models, folds=folds) for models in [(a, b), (b, a)]
    )
    assert (one.low, one.p_value) == pytest.approx((-other.high, other.p_value))


@pytest.mark.parametrize(("power", "is_off"), [(1, False), (3, True)])
def test_the_noise_of_small_folds_is_not_taken_for_miscalibration(power, is_off):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.02, 0.98, 2000)
    truth, folds = rng.random(2000) < risk, np.arange(2000) % 10
    report = sy.detection_report(truth, risk**power, probabilities=True, folds=folds)
    assert any(finding.code == "miscalibrated" for finding in report.findings) == is_off
    estimate = sy.interval(sy.expected_calibration_error, truth, risk**power, folds=folds)
    assert estimate.low <= np.mean(risk - risk**power) <= estimate.high


def test_a_threshold_chosen_on_all_the_folds_keeps_its_caveat():
    rng = np.random.default_rng(0)
    risk = rng.random(500)
    report = sy.detection_report(
        rng.random(500) < risk, risk, cost_fp=1, cost_fn=3, folds=np.arange(500) % 5
    )
    (cost,) = (row for row in report.to_dict()["results"] if row["metric"] == "expected_cost")
    assert "chosen on these same rows" in cost["caveat"]


@pytest.mark.parametrize("gap", [0.05, 0.2, 0.5])
def test_rows_needed_hold_enough_disagreements_for_the_exact_test(gap):
    a = np.ones(1000)
    rows = sy.compare(sy.mean_score, None, a, np.arange(1000) > 0).rows_needed(gap)
    # At best every disagreement goes one way, and then it takes six.
    assert 0.78 < stats.binom.sf(5, rows, gap) < 0.9
