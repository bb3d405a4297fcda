"""Baselines and repeats of a cross-validation."""

import numpy as np
import pytest
from report_lookup import result, said
from scipy import stats
from sklearn import dummy, metrics
from sklearn.model_selection import PredefinedSplit, RepeatedKFold, cross_val_score

import steelyard as sy

pytestmark = pytest.mark.slow


RNG = np.random.default_rng(0)
SITE = np.repeat(np.arange(6), 30)
NUMBERS = 20 + 2 * SITE + RNG.gamma(2, 2, 180)
# The largest class differs from site to site.
CLASSES = np.where(RNG.random(180) < 0.5, SITE % 3 * (SITE > 1), RNG.integers(3, size=180))
WEIGHTS = RNG.uniform(0.5, 2, 180)


def of_dummy(model, truth, score, **options):
    scorer = metrics.make_scorer(score, **options)
    return cross_val_score(model, truth[:, None], truth, cv=PredefinedSplit(SITE), scoring=scorer)


def test_leave_one_out_does_not_make_the_baseline_perfect():
    truth = np.arange(100) < 60
    report = sy.classification_report(truth, truth ^ (np.arange(100) % 10 == 0), folds=range(100))
    assert result(report, "accuracy")["baseline"] == pytest.approx(0.6)
    assert result(report, "balanced_accuracy")["baseline"] == pytest.approx(0.6)
    assert said(report, "beats-baseline")
    assert not said(report, "worse-than-baseline")


@pytest.mark.parametrize(
    ("metric", "model", "score", "options"),
    [
        ("accuracy", "most_frequent", metrics.accuracy_score, {}),
        ("hamming_loss", "most_frequent", metrics.hamming_loss, {}),
        ("cross_entropy", "prior", metrics.log_loss, {"response_method": "predict_proba"}),
        ("brier_score", "prior", metrics.brier_score_loss, {"response_method": "predict_proba"}),
        (
            "top_k_accuracy",
            "prior",
            metrics.top_k_accuracy_score,
            {"response_method": "predict_proba"},
        ),
    ],
)
def test_baselines_of_classes_equal_a_dummy_s(metric, model, score, options):
    stated = RNG.dirichlet(np.ones(3), 180)
    report = sy.classification_report(CLASSES, y_prob=stated, folds=SITE, metrics="hamming_loss")
    expected = of_dummy(dummy.DummyClassifier(strategy=model), CLASSES, score, **options)
    assert result(report, metric)["baseline"] == pytest.approx(expected.mean())


@pytest.mark.parametrize(
    ("metric", "score"), [("mse", metrics.mean_squared_error), ("r2", metrics.r2_score)]
)
def test_baselines_of_numbers_equal_a_dummy_s(metric, score):
    report = sy.regression_report(NUMBERS, NUMBERS + 1, folds=SITE)
    expected = of_dummy(dummy.DummyRegressor(), NUMBERS, score)
    assert result(report, metric)["baseline"] == pytest.approx(expected.mean())


def test_a_weighted_median_is_that_of_the_other_folds():
    def loss(site):
        test = site == SITE
        guess = np.quantile(NUMBERS[~test], 0.5, weights=WEIGHTS[~test], method="inverted_cdf")
        return np.average(np.abs(NUMBERS[test] - guess), weights=WEIGHTS[test])

    report = sy.regression_report(NUMBERS, NUMBERS + 1, folds=SITE, sample_weight=WEIGHTS)
    assert result(report, "mae")["baseline"] == pytest.approx(np.mean([*map(loss, range(6))]))


def test_flagging_all_or_nothing_is_chosen_on_the_other_folds():
    # Each fold alone would choose what the other's rows advise against.
    truth, fold = np.array([1, 1, 1, 0, 0, 0, 0, 1]), np.arange(8) // 4
    report = sy.detection_report(
        truth,
        0.2 + 0.6 * truth,
        threshold=0.5,
        cost_fp=1,
        cost_fn=1,
        probabilities=True,
        folds=fold,
    )
    assert report["expected_cost[threshold=0.5]"].baseline == 0.75
    assert report["net_benefit"].baseline == -0.25


def repeated():
    tests = [
        test for _, test in RepeatedKFold(n_splits=5, n_repeats=10, random_state=0).split(SITE)
    ]
    rows, fold = np.concatenate(tests), np.repeat(np.arange(50), 36)
    noise = np.random.default_rng(1).normal(size=(2, 180))
    return (
        rows,
        fold,
        {name: (NUMBERS + each)[rows] for name, each in zip("ab", noise, strict=True)},
    )


def test_ids_show_the_repeats_however_the_folds_are_numbered():
    rows, fold, models = repeated()
    told = sy.regression_report(NUMBERS[rows], models, folds=fold % 5, repeats=fold // 5)
    shown = sy.regression_report(NUMBERS[rows], models, folds=fold * 7 % 50, row_names=rows)
    for selector in ("mse[model=a, against=b]", "mse[model=a, against=baseline]"):
        for field in ("low", "high", "p_value"):
            assert shown[selector][field] == pytest.approx(told[selector][field])
    assert not said(told, "folds-assumed") + said(shown, "folds-assumed")
    assumed = sy.regression_report(NUMBERS[rows], models, folds=fold)
    assert "50 folds were taken for one cross-validation" in said(assumed, "folds-assumed")


@pytest.mark.parametrize(("wrong_every", "is_better"), [(2, False), (10, True)])
def test_a_baseline_that_leaving_one_out_ruins_is_not_enough_to_beat(wrong_every, is_better):
    truth = np.arange(100) < 50
    guess = truth ^ (np.arange(100) % wrong_every == 0)
    report = sy.classification_report(truth, guess, folds=range(100))
    assert result(report, "accuracy")["baseline"] == 0
    assert ("beats-baseline" in [finding.code for finding in report.findings]) == is_better
    for gate in "accuracy[against=baseline] better", "accuracy[against=baseline].low > 0":
        assert (not report.check(gate)) == is_better


def test_a_site_that_was_left_out_and_failed_is_a_weak_group():
    guess = np.where((SITE == 2) | (np.arange(180) % 10 == 0), (CLASSES + 1) % 3, CLASSES)
    report = sy.classification_report(CLASSES, guess, folds=SITE, groups=SITE)
    (weak,) = (finding.message for finding in report.findings if finding.code == "weak-group")
    assert "group 2 (0)" in weak


def test_groups_that_are_folds_are_measured_on_their_own_rows():
    guess = np.where(np.arange(180) % 4 == 0, 0, CLASSES)
    report = sy.classification_report(CLASSES, guess, folds=SITE, groups=SITE)
    for site in range(6):
        expected = stats.binomtest(int((guess == CLASSES)[site == SITE].sum()), 30)
        shown = report[f"accuracy[group={site}]"]
        assert shown.value == pytest.approx(expected.statistic)
        assert shown.low == pytest.approx(expected.proportion_ci().low, abs=0.02)
