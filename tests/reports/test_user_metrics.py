"""`metrics=` adds the user's own metrics to any report."""

import pickle
from functools import partial

import numpy as np
import pytest
from report_lookup import result, results, said
from sklearn import metrics as sk

import steelyard as sy

RNG = np.random.default_rng(1)
TRUTH = RNG.integers(0, 2, 300)
SCORES = {"new": TRUTH + RNG.normal(0, 0.5, 300), "old": TRUTH + RNG.normal(0, 1.2, 300)}
LABELS = {name: (scores > 0.5).astype(int) for name, scores in SCORES.items()}
GROUPS = np.repeat(["a", "b", "c"], 100)
F2 = partial(sk.fbeta_score, beta=2)


def compared(report, metric):
    return [row for row in report.to_dict()["comparisons"] if row["metric"] == metric]


def worst_error(y_true, y_pred):
    return np.abs(y_true - y_pred).max()


@pytest.mark.parametrize("given", ["f_beta[beta=2]", [partial(sy.f_beta, beta=2)]])
def test_a_metric_gets_intervals_comparisons_groups_and_gates(given):
    report = sy.classification_report(TRUTH, LABELS, metrics=given, groups=GROUPS, reps=100)
    row = result(report, "f_beta", model="new")
    assert row["at"] == {"beta": 2}
    assert row["low"] < row["value"] == pytest.approx(F2(TRUTH, LABELS["new"]))
    in_b = result(report, "f_beta", model="old", group="b")["value"]
    assert in_b == pytest.approx(F2(TRUTH[100:200], LABELS["old"][100:200]))
    first = report.to_dict()["comparisons"][0]
    assert first["difference"] == pytest.approx(F2(TRUTH, LABELS["new"]) - F2(TRUTH, LABELS["old"]))
    assert "(beta 2)" in said(report, "better-model")
    assert "accuracy" not in said(report, "better-model")
    assert len(report.check("f_beta[beta=2, group=*] > 0.999")) == 6


def test_in_detection_a_label_metric_is_measured_at_each_operating_point():
    report = sy.detection_report(
        TRUTH, SCORES, max_fpr=0.1, threshold=0.5, metrics="jaccard", groups=GROUPS, reps=50
    )
    rows = results(report, "jaccard", model="new")
    assert len(rows) == 2 * 4
    for row in rows:
        in_group = (row["group"] == GROUPS) | (row["group"] is None)
        flags = SCORES["new"][in_group] >= row["threshold"]
        assert row["value"] == pytest.approx(sk.jaccard_score(TRUTH[in_group], flags))


def test_without_a_positive_class_the_average_is_macro():
    truth, guess = list("aabbcc") * 5, list("abbbca") * 5
    report = sy.classification_report(truth, guess, metrics=["jaccard"], reps=20)
    expected = sk.jaccard_score(truth, guess, average="macro")
    assert result(report, "jaccard", average="macro")["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("make", "metric", "value"),
    [
        (partial(sy.detection_report, [1, 0, 1], [0.5, 0.5, 1]), "brier_score", 0.5 / 3),
        (partial(sy.classification_report, [1, 0], y_prob=[0.4, 0.3]), "equal_error_rate", 0),
        (partial(sy.sequence_report, ["AB cd"], ["ab ce"], normalize="case"), "CER", 1 / 5),
        (partial(sy.regression_report, [1, 2, 3], [1, 2, 6]), worst_error, 3),
        (partial(sy.perplexity_report, [-1, -3], base=2), "perplexity", 4),
    ],
)
def test_every_task_takes_metrics_under_its_formula_options(make, metric, value):
    report = make(metrics=[metric], reps=20)
    assert report.to_dict()["results"][0]["value"] == pytest.approx(value)


def test_a_metric_that_the_report_has_becomes_the_headline_and_is_not_repeated():
    report = sy.regression_report(TRUTH, SCORES, metrics=["RMSE"], reps=50)
    assert len(results(report, "rmse")) == 2
    assert report.to_dict()["comparisons"][0]["metric"] == "rmse"


# Of 100 positives and 900 negatives, the first model finds 90 with 200 false alarms, and the second
# 15 with none. Flagging nothing has an accuracy of 0.9, and flagging everything an F2 of 5 / 14.
RARE = np.repeat([1, 0], [100, 900])
EAGER, TIMID = np.repeat([1, 0, 1, 0], [90, 10, 200, 700]), np.repeat([1, 0], [15, 985])


def test_the_finding_about_the_baseline_is_on_the_headline():
    assert said(sy.classification_report(RARE, EAGER), "worse-than-baseline")
    eager = sy.classification_report(RARE, EAGER, metrics="balanced_accuracy")
    assert "on balanced accuracy by 0.3389" in said(eager, "beats-baseline")
    assert not said(eager, "worse-than-baseline")
    assert compared(eager, "accuracy")[0]["difference"] == pytest.approx(0.79 - 0.9)

    assert said(sy.classification_report(RARE, TIMID), "beats-baseline")
    timid = sy.classification_report(RARE, TIMID, metrics="f_beta[beta=2]")
    assert f"(beta 2) by {5 / 14 - 75 / 415:.4f}" in said(timid, "worse-than-baseline")
    assert not said(timid, "beats-baseline")


def test_each_of_several_models_meets_the_baseline_on_the_headline():
    models = {"eager": EAGER, "timid": TIMID}
    report = sy.classification_report(RARE, models, metrics="f_beta[beta=2]")
    assert [f.model for f in report.findings if "baseline" in f.code] == ["timid"]


def test_the_recall_of_a_whole_run_is_not_judged_against_shuffling_it():
    judged = {query: ["right"] for query in range(30)}
    run = {query: ["right", "wrong", "worse"] for query in judged}
    report = sy.retrieval_report(judged, run, metrics="recall@20")
    assert "nDCG@10" in said(report, "beats-baseline")
    assert not said(report, "no-better-than-baseline")


def test_a_headline_without_a_baseline_leaves_that_finding_to_the_tasks_metric():
    report = sy.regression_report(SCORES["new"], TRUTH, metrics=worst_error, reps=20)
    assert "always predicting the mean on MSE" in said(report, "beats-baseline")


@pytest.mark.parametrize("metric", ["f1", "precision[average=weighted]"])
def test_guessing_at_random_does_not_beat_the_baseline_by_a_class_average(metric):
    truth, guess = np.repeat(range(4), 200), np.tile(range(4), 200)
    report = sy.classification_report(truth, guess, metrics=metric, reps=200)
    assert not said(report, "beats-baseline")
    assert "level on accuracy" in said(report, "no-better-than-baseline")


@pytest.mark.parametrize(
    ("metric", "value"), [("expected_cost", 250 / 1000), ("amount_caught", 0.9)]
)
def test_a_metric_that_the_report_has_needs_its_settings_only_once(metric, value):
    asked = {"cost_fp": 1, "cost_fn": 5, "amounts": np.full(1000, 7), "metrics": metric}
    report = sy.detection_report(RARE, {"eager": EAGER, "timid": TIMID}, reps=20, **asked)
    assert report.to_dict()["comparisons"][0]["metric"] == metric
    assert result(report, metric, model="eager")["value"] == pytest.approx(value)


def test_a_plain_function_knows_which_way_is_better():
    def hits(y_true, y_pred):
        return np.mean(np.abs(y_true - y_pred) < 0.5)

    def misses(y_true, y_pred):
        return 1 - hits(y_true, y_pred)

    def told(y_true, y_pred):
        return misses(y_true, y_pred)

    told.greater_is_better = True
    metrics = {"good": hits, "bad": misses, "told": told}
    report = sy.regression_report(TRUTH, SCORES, metrics=metrics, groups=GROUPS, reps=100)
    assert [compared(report, name)[0]["winner"] for name in metrics] == ["new", "new", "old"]
    assert "but old beats new on told" in said(report, "metrics-disagree")
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_metrics_and_ranks_may_come_from_an_iterator():
    report = sy.regression_report([1, 2, 3], [1, 2, 6], metrics=iter(["wape"]), reps=20)
    assert result(report, "wape")["value"] == pytest.approx(3 / 6)
    report = sy.classification_report([0, 1, 2], y_prob=np.eye(3), k=iter([1]), reps=20)
    assert result(report, "top_k_accuracy", k=1)["value"] == 1


def test_metrics_that_agree_make_no_finding():
    assert not said(sy.regression_report(TRUTH, SCORES, metrics="r2", reps=50), "metrics-disagree")


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (["mae", sy.mae], "used twice"),
        ([worst_error, worst_error], "used twice"),
        ([lambda y, p: 1, lambda y, p: 2], "used twice"),
        ({"rmse": worst_error}, "used twice"),
        ("roc_auc", "cannot be measured"),
        ("rmes", "Did you mean"),
        ("mae[bta=2]", "takes no argument 'bta'"),
        ("mae[2]", "write a metric like"),
        ([3], "not a metric"),
    ],
)
def test_mistakes(metrics, message):
    with pytest.raises(sy.InputError, match=f"^metrics: .*{message}"):
        sy.regression_report(TRUTH, SCORES, metrics=metrics, reps=20)


def test_with_weights_a_function_must_take_them():
    make = partial(sy.regression_report, [0, 0], [1, 2], sample_weight=[3, 1], reps=20)
    assert make(metrics={"l0.5": sk.mean_absolute_error}).check("l0.5 == 1.25") == []
    with pytest.raises(sy.InputError, match="worst_error must take sample_weight"):
        make(metrics=worst_error)


def test_under_a_budget_the_baseline_keeps_to_it():
    report = sy.detection_report([1, 0] * 50, range(100), max_fpr=0.2, metrics="jaccard", reps=20)
    # Flagging a fifth at random finds 10 of the 50 positives, with 10 false alarms.
    assert result(report, "jaccard")["baseline"] == pytest.approx(10 / 60)


def test_a_page_may_lead_with_a_plain_function(tmp_path):
    pytest.importorskip("matplotlib")
    metrics = {"exact": lambda said, heard: np.mean(said == heard)}
    report = sy.sequence_report(["a b", "c"], ["a b", "d"], metrics=metrics, reps=20)
    report.save(tmp_path / "page.html")
    assert "Lower is better" not in (tmp_path / "page.html").read_text(encoding="utf-8")
