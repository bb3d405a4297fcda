"""Verdicts that a threshold, a direction or a count of rows could give without any real lead."""

from functools import partial

import numpy as np
import pytest
from report_lookup import result, results, said
from scipy import stats

import steelyard as sy
from steelyard.results import detectable_gap

pytestmark = pytest.mark.slow


def detectors(seed, rows=20_000, lead=0.0):
    rng = np.random.default_rng(seed)
    truth, shared = rng.random(rows) < 0.2, rng.normal(size=rows)
    gains = {"a": 1.5 + lead, "b": 1.5}
    return truth, {m: shared + 0.3 * rng.normal(size=rows) + g * truth for m, g in gains.items()}


def winners(report, metric):
    return [c["winner"] for c in report.to_dict()["comparisons"] if c["metric"] == metric]


@pytest.mark.parametrize("point", [{"max_fpr": 0.05}, {"cost_fp": 1, "cost_fn": 4}])
@pytest.mark.parametrize("lead", [0, 0.4])
def test_a_lead_from_a_lower_threshold_wins_on_no_metric(point, lead):
    truth, scores = detectors(0, lead=lead)
    labels, lower = detectors(1, lead=lead)
    lower["a"] -= 0.3
    report = sy.detection_report(
        truth,
        scores,
        validation=(labels, lower),
        amounts=np.random.default_rng(2).uniform(1, 2, len(truth)),
        metrics=["recall", "precision"],
        **point,
    )
    for metric in ("recall", "amount_caught"):
        assert winners(report, metric) == ["a" if lead else None]
    assert winners(report, "precision") != ["b"]
    assert ("not clearly at an equal rate" in said(report, "cannot-tell")) == (not lead)


def errors(seed, rows=400):
    rng = np.random.default_rng(seed)
    truth = rng.normal(10, size=rows)
    return truth, truth + rng.normal(size=rows) / 4


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: abs(np.mean(p - y)),
        lambda y, p: -abs(np.mean(p - y)),
        lambda y, p: np.mean(p - y),
        lambda y, p: np.mean(y - p),
        stats.wasserstein_distance,
    ],
)
def test_a_function_that_ignores_order_still_prefers_the_unbiased_model(function):
    truth, guess = errors(0)
    models = {"biased": guess + 1, "fair": guess}
    report = sy.regression_report(truth, models, metrics={"own": function}, reps=200)
    assert said(report, "better-model").startswith("fair beats biased on own")


def test_a_sum_over_more_rows_is_no_regression():
    stored = sy.regression_report(*errors(0))
    report = sy.regression_report(*errors(1, rows=1600), against=stored)
    assert not said(report, "got-worse")
    assert said(report, "not-compared").endswith("for SSE.")
    assert not said(sy.regression_report(*errors(1), against=stored), "not-compared")


def test_what_the_stored_report_lacks_is_named():
    truth, scores = detectors(0, rows=2000)
    stored = sy.detection_report(truth, scores, max_fpr=0.1)
    scores["c"] = scores.pop("b")
    report = sy.detection_report(truth, scores, max_fpr=0.05, against=stored)
    assert "the model c, recall at 5% budget" in said(report, "not-compared")


def test_a_regressor_that_wins_overall_and_loses_in_a_group():
    truth, guess = errors(0, rows=1000)
    small = np.arange(1000) < 100
    other = truth + (guess - truth) * np.where(small, 0.5, 2)
    report = sy.regression_report(truth, {"a": guess, "b": other}, groups=small)
    assert "on RMSE overall, but is clearly worse in group True" in said(report, "worse-in-group")


def test_one_model_with_groups_and_folds():
    truth, guess = errors(0)
    report = sy.classification_report(
        truth > 10, guess > 10, groups=np.arange(400) % 3, folds=np.arange(400) % 5
    )
    assert len(results(report, "accuracy")) == 4


def test_a_number_of_alerts_is_not_given_anew_to_each_part():
    truth, scores = detectors(0, rows=2000)
    part, metric = np.arange(2000) % 4, "recall_at_alerts[max_alerts=100]"
    report = sy.detection_report(truth, scores["a"], groups=part, metrics=metric)
    assert [row["group"] for row in results(report, "recall_at_alerts")] == [None]
    with pytest.raises(sy.InputError, match="each fold"):
        sy.interval(sy.recall_at_alerts, truth, scores["a"], max_alerts=100, folds=part)
    with pytest.raises(sy.InputError, match="each repeat"):
        sy.detection_report(truth, scores["a"], max_alerts=100, folds=part % 2, repeats=part // 2)


def test_multilabel_averages_have_the_baselines_of_their_labels():
    truth = np.array([[0, 0]] * 5 + [[1, 0]] * 3 + [[1, 1]] * 1 + [[0, 1]] * 1)
    report = sy.classification_report(truth, truth[::-1])
    # Flagging everything has an F1 of 2p / (1 + p) at a prevalence p.
    expected = (0.8 / 1.4 + 0.4 / 1.2) / 2
    assert result(report, "f1", average="macro")["baseline"] == pytest.approx(expected)


def test_named_classes_are_put_in_order_by_the_metric():
    truth, guess = ["low", "mid", "high"] * 9, ["low", "high", "mid"] * 9
    for metric in (
        "cohen_kappa[weights=quadratic,labels=low|mid|high]",
        partial(sy.cohen_kappa, weights="quadratic", labels=["low", "mid", "high"]),
    ):
        report = sy.classification_report(truth, guess, metrics=metric)
        assert result(report, "cohen_kappa", weights="quadratic")["value"] == pytest.approx(0.5)


@pytest.mark.parametrize("n_bytes", [None, [50] * 20])
def test_a_finer_tokenizer_is_no_gain_over_a_stored_report(n_bytes):
    sums, tokens = np.array([-30.0, -40, -35, -50] * 5), np.array([10, 14, 12, 16] * 5)
    old = sy.perplexity_report(sums, n_tokens=tokens, n_bytes=n_bytes)
    finer = sy.perplexity_report(1.1 * sums, n_tokens=2 * tokens, n_bytes=n_bytes, against=old)
    assert not said(finer, "got-better")
    assert "tokenizer" in said(finer, "not-compared")
    assert "undefined" in finer.check("perplexity[against=stored].high < 0")[0]
    better = sy.perplexity_report(sums / 2, n_tokens=tokens, n_bytes=n_bytes, against=old)
    assert "perplexity" in said(better, "got-better")


def test_lower_prices_are_no_gain_over_a_stored_report():
    rng = np.random.default_rng(0)
    risk = rng.random(1000)
    truth, options = rng.random(1000) < risk, {"threshold": 0.5, "cost_fp": 1}
    old = sy.detection_report(truth, risk, cost_fn=10, **options)
    cheaper = sy.detection_report(truth, risk, cost_fn=1, against=old, **options)
    assert not said(cheaper, "got-better")
    assert "prices" in said(cheaper, "not-compared")
    better = sy.detection_report(truth, truth * 1.0, cost_fn=10, against=old, **options)
    assert not better.check("expected_cost[threshold=0.5, against=stored].high < 0")


def test_too_few_resamples_are_not_blamed_on_the_data():
    truth = np.random.default_rng(0).normal(size=100)
    models = {f"m{number}": truth + 2**number for number in range(4)}
    metrics = {"error": lambda y, p: np.abs(y - p).mean()}
    few = sy.regression_report(truth, models, metrics=metrics, reps=100)
    assert "all 100 resamples" in said(few, "cannot-tell")
    assert not said(sy.regression_report(truth, models, metrics=metrics), "cannot-tell")


def test_runs_that_differ_are_named_where_a_limit_is_unclear():
    rng = np.random.default_rng(0)
    risk = rng.random(1000)
    truth, runs = rng.random(1000) < risk, sy.Runs([risk, risk + 0.3, risk + 0.3])
    report = sy.detection_report(
        truth, runs, max_alerts=100, validation=(truth, sy.Runs([risk] * 3))
    )
    assert "runs differ too much" in said(report, "alert-limit-unclear")


def test_precision_covers_where_every_positive_is_found_before_the_budget_is_spent():
    caught, alarms = 0.3 * stats.norm.cdf(4 + stats.norm.ppf(0.05)), 0.7 * 0.05
    covered = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = rng.random(400) < 0.3
        report = sy.detection_report(truth, rng.normal(size=400) + 4 * truth, max_fpr=0.05, reps=20)
        row = result(report, "precision")
        covered += row["low"] <= caught / (caught + alarms) <= row["high"]
    assert covered >= 27


def test_the_gap_that_near_perfect_rankings_could_detect_is_found():
    truth = np.arange(200) < 50

    def compared(seed, area):
        noise = np.random.default_rng(seed).normal(size=(2, 200))
        gaps = 2**0.5 * stats.norm.ppf([[0.993], [area]])
        return sy.compare(sy.roc_auc, truth, *(noise + gaps * truth))

    gap = detectable_gap(compared(0, 0.993))
    assert np.mean([compared(seed, 0.993 - gap).p_value < 0.05 for seed in range(40)]) >= 0.6


def group_winners(report, metric):
    rows = report.to_dict()["group_comparisons"]
    return [row["winner"] for row in rows if row["metric"] == metric]


@pytest.mark.parametrize("validated", [False, True])
@pytest.mark.parametrize("lead", [0, 1])
def test_a_lucky_threshold_wins_in_no_group(validated, lead):
    truth, groups = np.arange(2000) < 1500, np.arange(2000) % 2
    winners = []
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(size=(2, 2, 2000))
        test, held = (
            {"a": a + (1.5 + lead * groups) * truth, "b": b + 1.5 * truth} for a, b in noise
        )
        report = sy.detection_report(
            truth,
            test,
            max_fpr=0.02,
            groups=groups,
            validation=(truth, held) if validated else None,
            metrics=["f1"],
        )
        winners += [group_winners(report, metric) for metric in ("recall", "f1")]
    # By the groups' own tests alone, over half of the equal pairs get a winner.
    assert sum(winner != [None, "a" if lead else None] for winner in winners) <= 2


def test_a_likelihood_ratio_wins_only_at_an_equal_rate():
    truth, rng = np.arange(2100) < 100, np.random.default_rng(2)
    scores = {model: 1.5 * truth + rng.normal(size=2100) for model in "ab"}
    options = {"min_recall": 0.9, "metrics": ["positive_likelihood_ratio"]}
    equal = sy.detection_report(truth, scores, **options)
    assert winners(equal, "positive_likelihood_ratio") == [None]
    better = sy.detection_report(truth, {**scores, "a": scores["a"] + 2 * truth}, **options)
    assert winners(better, "positive_likelihood_ratio") == ["a"]


def test_a_lone_cluster_is_weak_only_among_other_lone_clusters():
    clusters = np.repeat(np.arange(40), 30)
    scores = np.random.default_rng(0).random(1200) < np.where(clusters == 0, 0.2, 0.8)
    mixed = sy.benchmark_report(scores, clusters=clusters, groups=np.minimum(clusters, 1))
    assert not said(mixed, "weak-group")
    assert "1 cluster" in result(mixed, "mean_score", group=0)["caveat"]
    assert said(sy.benchmark_report(scores, clusters=clusters, groups=clusters), "weak-group")


def test_a_model_near_the_baseline_is_told_its_side_and_the_adjustment():
    truth = np.arange(100) >= 60
    behind = np.where((np.arange(100) < 30) | (np.arange(100) >= 84), ~truth, truth)
    report = sy.classification_report(truth, {"behind": behind, "perfect": truth})
    assert "accuracy is lower by 0.06000" in said(report, "no-better-than-baseline")
    assert "Holm" in said(report, "no-better-than-baseline")
