"""Gini, KS, lift, WAPE, correlations and prediction intervals, against other implementations."""

import pickle
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import steelyard as sy

pytestmark = pytest.mark.slow


def lift_by_hand(truth, scores, share):
    """Every row of a tie is given the tie's mean outcome."""
    outcome = np.array([truth[scores == score].mean() for score in np.sort(scores)[::-1]])
    flagged = np.clip(share * len(truth) - np.arange(len(truth)), 0, 1)
    return np.average(outcome, weights=flagged) / truth.mean()


@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize("skill", [1, 0, -1])
def test_metrics_of_scores(decimals, skill):
    rng = np.random.default_rng(decimals)
    truth = rng.random(333) < 0.3
    scores = np.round(rng.normal(skill * truth), decimals)
    assert sy.gini(truth, scores) == pytest.approx(2 * metrics.roc_auc_score(truth, scores) - 1)
    expected = stats.ks_2samp(scores[truth], scores[~truth], method="asymp").statistic
    assert sy.ks_statistic(truth, scores) == pytest.approx(expected)
    for share in 0.001, 0.1, 0.5:
        assert sy.lift(truth, scores, share=share) == pytest.approx(
            lift_by_hand(truth, scores, share)
        )


@pytest.mark.parametrize("metric", [sy.gini, sy.ks_statistic, sy.lift])
@pytest.mark.parametrize("skill", [1, -1])
def test_scores_in_many_ranges_give_the_value_in_memory(metric, skill):
    rng = np.random.default_rng(0)
    truth = rng.random(30_000) < 0.5
    scores = np.round(rng.normal(skill * truth), 4)
    with dask.config.set({"steelyard.memory": "2MB"}):
        chunked = metric(da.from_array(truth, 7000), da.from_array(scores, 7000))
    assert chunked == pytest.approx(metric(truth, scores), rel=1e-12)


def test_gini_has_the_interval_of_roc_auc():
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.3
    scores = rng.normal(truth)
    gini, area = (sy.interval(metric, truth, scores) for metric in (sy.gini, sy.roc_auc))
    assert (gini.low, gini.high) == pytest.approx((2 * area.low - 1, 2 * area.high - 1))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e8)])
def test_metrics_of_numbers(scale, offset):
    rng = np.random.default_rng(0)
    truth = rng.poisson(2, (200, 2))
    guess = np.round(rng.normal(truth), 1) * scale + offset
    for ours, theirs in (sy.pearson, stats.pearsonr), (sy.spearman, stats.spearmanr):
        each = [theirs(truth[:, output], guess[:, output]).statistic for output in (0, 1)]
        assert ours(truth[:, 0], guess[:, 0]) == pytest.approx(each[0])
        assert ours(truth, guess) == pytest.approx(np.mean(each))
    error = metrics.mean_absolute_error(truth[:, 0], guess[:, 0])
    assert sy.wape(truth[:, 0], guess[:, 0]) == pytest.approx(error / truth[:, 0].mean())


@pytest.mark.filterwarnings("ignore::steelyard.UndefinedMetricWarning")
@pytest.mark.parametrize("weights", [None, [0.1, 0.7, 0.2]])
@pytest.mark.parametrize("metric", [sy.pearson, sy.spearman])
def test_a_constant_has_no_correlation(metric, weights):
    constant, rising = [0.1] * 3, [1, 2, 3]
    assert metric(constant, rising, sample_weight=weights).reason == "the truth is constant"
    assert metric(rising, constant, sample_weight=weights).reason == "the predictions are constant"


def test_a_stored_summary_says_that_it_lacks_a_newer_sum():
    stored = Path(__file__).parents[1] / "release/0.1.0/regression_sums.pickle"
    total = pickle.loads(stored.read_bytes()) + sy.regression_sums([1, 2], [1, 3])
    for metric in sy.wape, sy.pearson:
        with pytest.raises(sy.InputError, match=r"holds no .* Pass the two arrays"):
            metric(total)


def test_prediction_intervals():
    truth, bounds = [1, 2, 3, 4], [[1, 2], [0, 2], [4, 5], [0, 8]]
    assert (sy.interval_coverage(truth, bounds), sy.interval_width(truth, bounds)) == (0.75, 3)
    assert sy.interval_coverage([1], [[-np.inf, np.inf]]) == 1
    with pytest.raises(sy.InputError, match="y_pred, row 1: 3 is above the upper bound"):
        sy.interval_coverage([1, 2], [[0, 2], [3, 1]])
    with pytest.raises(sy.InputError, match="two columns"):
        sy.interval_width([1, 2], [1, 2])


rng = np.random.default_rng(1)
NUMBERS = rng.gamma(3, size=90)
A, B = rng.normal(NUMBERS, [[0.5], [1]])
AROUND = [guess[:, None] + [-1, 1] for guess in (A, B)]


@pytest.mark.parametrize(
    ("report", "truth", "models", "names"),
    [
        (sy.detection_report, NUMBERS > 3, [A, B], ["gini", "ks_statistic", "lift"]),
        (sy.regression_report, NUMBERS, [A, B], ["wape", "pearson", "spearman"]),
        (sy.regression_report, NUMBERS, AROUND, ["interval_coverage", "interval_width"]),
    ],
)
def test_in_a_report_with_groups(report, truth, models, names):
    groups = np.arange(90) % 2
    content = report(
        truth, dict(zip("ab", models, strict=True)), metrics=names, groups=groups, reps=50
    ).to_dict()
    for name in names:
        rows = [row for row in content["results"] if (row["metric"], row["model"]) == (name, "a")]
        assert len(rows) == 3
        for row in rows:
            part = slice(None) if row["group"] is None else groups == int(row["group"])
            assert row["value"] == pytest.approx(getattr(sy, name)(truth[part], models[0][part]))
            assert row["low"] <= row["value"] <= row["high"]
            assert row["baseline"] is not None
        assert name in [row["metric"] for row in content["comparisons"]]


def test_noise_does_not_beat_the_baseline_of_ks():
    winners = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        inputs = rng.random(200) < 0.3, rng.random(200)
        report = sy.detection_report(*inputs, metrics="KS", max_fpr=0.1, reps=200).to_dict()
        winners += [c["winner"] for c in report["comparisons"] if c["metric"] == "ks_statistic"]
    assert winners.count(None) >= 17


@pytest.mark.parametrize("perfect", [0, 2])
def test_a_perfect_group_leaves_the_correlations_of_the_others_alone(perfect):
    groups = np.arange(90) % 3
    guess = np.where(groups == perfect, NUMBERS, B)
    report = sy.regression_report(NUMBERS, guess, metrics="pearson", groups=groups, reps=50)
    for row in report.to_dict()["results"]:
        if row["metric"] == "pearson" and row["group"] is not None:
            part = groups == int(row["group"])
            alone = sy.interval(sy.pearson, NUMBERS[part], guess[part], reps=50)
            assert (row["low"], row["high"]) == pytest.approx((alone.low, alone.high))
