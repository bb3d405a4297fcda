"""Reports on several training runs, and on the folds of a cross-validation."""

import json
import pickle

import numpy as np
import pytest
from report_lookup import listing, result, results, said
from scipy import stats
from sklearn import metrics as sk

import steelyard as sy

pytestmark = pytest.mark.slow


RNG = np.random.default_rng(2)
SIZE = 200
TRUTH, GROUPS = np.arange(SIZE) % 2, np.repeat(["a", "b"], SIZE // 2)
NOISE = [RNG.normal(0, spread, SIZE) for spread in (0.4, 0.5, 0.6, 0.9, 1.1)]
TASKS = {
    "detect": (sy.detection_report, (TRUTH,), [TRUTH + each for each in NOISE], sy.roc_auc),
    "classify": (
        sy.classification_report,
        (TRUTH,),
        [(TRUTH + each > 0.5).astype(int) for each in NOISE],
        sy.accuracy,
    ),
    "regress": (sy.regression_report, (TRUTH,), [TRUTH + each for each in NOISE], sy.mse),
    "wer": (
        sy.sequence_report,
        (["go left"] * SIZE,),
        [np.where(np.abs(each) < 0.5, "go left", "go lift") for each in NOISE],
        sy.word_error_rate,
    ),
    "perplexity": (
        sy.perplexity_report,
        (),
        [-np.abs(each) for each in NOISE],
        sy.perplexity_from_log_probs,
    ),
}
every_task = pytest.mark.parametrize(("make", "truth", "each", "metric"), TASKS.values(), ids=TASKS)
FOLDS, REPEATS = np.arange(SIZE) // 2 % 5, np.arange(SIZE) // 10 % 2


def comparison(report, metric):
    (row,) = (each for each in report.to_dict()["comparisons"] if each["metric"] == metric)
    return row


@every_task
def test_a_model_of_several_runs_is_one_model(make, truth, each, metric, tmp_path):
    models = {"new": sy.Runs(each[:3]), "old": sy.Runs(each[3:])}
    report = make(*truth, models, groups=GROUPS, reps=50)
    values = [metric(*truth, entry) for entry in each]
    row = result(report, metric.__name__, model="new")
    assert (row["value"], row["method"]) == (pytest.approx(np.mean(values[:3])), "runs-t")
    difference = comparison(report, metric.__name__)["difference"]
    assert difference == pytest.approx(np.mean(values[:3]) - np.mean(values[3:]))
    in_a = [metric(*(entry[:100] for entry in (*truth, run))) for run in each[3:]]
    name = metric.__name__
    if metric is not sy.mse:
        assert result(report, name, model="old", group="a")["value"] == pytest.approx(np.mean(in_a))
    assert report.to_dict()["settings"]["runs"] == {"new": 3, "old": 2}
    assert ", run " not in report.to_json() + report.to_text(full=True)
    assert pickle.loads(pickle.dumps(report)).to_dict() == json.loads(report.to_json())
    assert [row[1] for row in listing(report, "uncertainty")] == ["new", "old", "new − old"]


def test_the_variance_is_that_of_the_runs_plus_that_of_the_rows():
    losses = np.square(NOISE)
    of_runs, of_rows = losses.mean(axis=1).var(ddof=1) / 5, losses.mean(axis=0).var(ddof=1) / SIZE
    report = sy.regression_report(TRUTH, sy.Runs(TASKS["regress"][2]), reps=20)
    assert result(report, "mse")["standard_error"] ** 2 == pytest.approx(of_runs + of_rows, 1e-3)
    ((_, _, runs, rows),) = listing(report, "uncertainty")
    assert (runs, runs + rows) == pytest.approx((of_runs / (of_runs + of_rows), 1), 1e-3)


def test_each_run_has_its_own_threshold_and_the_first_is_shown():
    runs = [scale * each for scale, each in zip((1, 10, 100), TASKS["detect"][2], strict=False)]
    report = sy.detection_report(TRUTH, sy.Runs(runs), max_fpr=0.1, metrics="jaccard", reps=20)
    recalls = [sy.recall_at_fpr(TRUTH, each, max_fpr=0.1) for each in runs]
    assert result(report, "recall")["value"] == pytest.approx(np.mean(recalls))
    assert result(report, "tp")["value"] == pytest.approx(100 * recalls[0])
    assert "those of the first run" in " ".join(report.to_text(full=True).split())


def test_a_class_has_the_mean_over_the_runs():
    runs = TASKS["classify"][2]
    report = sy.classification_report(TRUTH, sy.Runs(runs), reps=20)
    (row,) = results(report, "recall", **{"class": 1})
    recalls = [sk.recall_score(TRUTH, each) for each in runs]
    assert row["value"] == pytest.approx(np.mean(recalls))
    assert row["low"] < stats.ttest_1samp(recalls, 0).confidence_interval().low


def test_a_model_of_one_run_is_pointed_out():
    each = TASKS["regress"][2]
    report = sy.regression_report(TRUTH, {"new": sy.Runs(each[:3]), "old": each[4]}, reps=20)
    assert said(report, "one-run").startswith("old:")
    assert report.check("mae[model=new, against=old] < 0") == []


@every_task
def test_folds_get_the_corrected_t(make, truth, each, metric):
    report = make(
        *truth, {"a": each[0], "b": each[1]}, folds=FOLDS, repeats=REPEATS, groups=GROUPS, reps=20
    )
    parts = [(fold == FOLDS) & (repeat == REPEATS) for fold in range(5) for repeat in range(2)]
    a, b = (
        np.array([metric(*(np.asarray(entry)[part] for entry in (*truth, run))) for part in parts])
        for run in each[:2]
    )
    error = np.sqrt((1 / 10 + 1 / 4) * np.var(a - b, ddof=1))
    row = comparison(report, metric.__name__)
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(np.mean(a - b)) / error, 9))
    assert result(report, metric.__name__, model="a")["value"] == pytest.approx(a.mean())
    rows = report.to_dict()["results"]
    assert {entry["method"] for entry in rows if entry["low"] is not None} == {"corrected-t"}


def test_a_fold_without_a_value_is_named():
    report = sy.detection_report([1, 0, 1, 0, 0, 0], [3, 1, 2, 4, 1, 2], folds=list("xxyyzz"))
    assert "fold 'z'" in result(report, "roc_auc")["undefined"].replace("fold z", "fold 'z'")


def test_a_class_has_the_mean_over_the_folds():
    guess, folds = TASKS["classify"][2][3], np.arange(SIZE) // 2 % 4
    report = sy.classification_report(TRUTH, guess, folds=folds, reps=20)
    each = [sk.precision_score(TRUTH[folds == k], guess[folds == k]) for k in range(4)]
    (row,) = results(report, "precision", **{"class": 1})
    half = stats.t.ppf(0.975, 3) * np.sqrt((1 / 4 + 1 / 3) * np.var(each, ddof=1))
    assert [row["value"], row["low"]] == pytest.approx([np.mean(each), np.mean(each) - half])


def test_labels_and_probabilities_come_from_the_same_runs():
    labels = TASKS["classify"][2][:2]
    stated = sy.Runs([0.2 + 0.6 * each for each in labels])
    report = sy.classification_report(TRUTH, {"m": sy.Runs(labels)}, y_prob=stated, reps=20)
    assert report.to_dict()["settings"]["runs"] == {"m": 2}
    with pytest.raises(sy.InputError, match="2 runs, and its other predictions have 1"):
        sy.classification_report(TRUTH, labels[0], y_prob=stated)


def test_ignored_rows_leave_their_folds():
    truth, guess, folds = [1, 0, 9, 1, 0, 1], [1, 1, 0, 1, 0, 1], list("xxxyyy")
    report = sy.classification_report(truth, guess, folds=folds, ignore_index=9, reps=20)
    assert result(report, "accuracy")["value"] == (1 / 2 + 1) / 2


def test_a_models_own_threshold_and_validation_rows_serve_its_runs():
    runs = TASKS["detect"][2][:2]
    models = {"a": sy.Runs(runs)}
    limits = {"threshold": {"a": 0.5}, "max_fpr": 0.1, "validation": (TRUTH, sy.Runs(runs))}
    report = sy.detection_report(TRUTH, models, reps=20, **limits)
    expected = np.mean([sk.recall_score(TRUTH, each >= 0.5) for each in runs])
    assert result(report, "recall", thresholds="a=0.5")["value"] == pytest.approx(expected)
