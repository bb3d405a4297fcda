"""Input as other libraries hand it over: it gives the right value, or a refusal with the cause."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from declared_cases import PLAIN, over
from sklearn import metrics

import steelyard as sy

pytestmark = pytest.mark.slow


rng = np.random.default_rng(0)
Y = (rng.random(200) < 0.2) * 1
P, Q = 1 / (1 + np.exp(-rng.normal(Y - 1, 1, (2, 200))))
BOTH, OTHER = (np.column_stack([1 - p, p]) for p in (P, Q))
NAMES = np.where(Y, "attack", "normal")
RANKING = {
    n: c
    for n, c in PLAIN.items()
    if c.declared.family.title == "Scores"
    or ("base_rate" in c.declared.defaults and c.declared.family.title == "Probabilities")
}


@over(RANKING)
def test_two_columns_are_the_positive_one(case):
    expected = case.metric(Y, P)
    assert case.metric(Y, BOTH) == expected
    assert case.metric(NAMES, BOTH[:, ::-1], pos_label="attack") == expected
    assert case.metric(da.from_array(Y, 70), da.from_array(BOTH, 70)) == pytest.approx(expected)
    assert sy.interval(case.metric, Y, BOTH, reps=20) == sy.interval(case.metric, Y, P, reps=20)
    assert sy.compare(case.metric, Y, BOTH, OTHER, reps=20) == sy.compare(
        case.metric, Y, P, Q, reps=20
    )


def test_two_columns_in_curves_plots_and_reports():
    assert sy.average_precision(Y, BOTH) == pytest.approx(metrics.average_precision_score(Y, P))
    assert sy.average_precision(Y, BOTH[:, ::-1], labels=[1, 0]) == sy.average_precision(Y, P)
    assert sy.roc_auc(NAMES, BOTH[:, ::-1]) == pytest.approx(metrics.roc_auc_score(Y, P))
    assert sy.average_precision(Y, BOTH, average=None)[1] == sy.average_precision(Y, P)
    for curve in sy.roc_curve, sy.pr_curve, sy.det_curve:
        np.testing.assert_equal(vars(curve(Y, BOTH)), vars(curve(Y, P)))
    assert sy.best_threshold(Y, BOTH) == sy.best_threshold(Y, P)
    for plot in sy.plot.roc, sy.plot.pr, sy.plot.det, sy.plot.thresholds, sy.plot.decision_curve:
        ours, expected = ([line.get_xydata() for line in plot(Y, s).lines] for s in (BOTH, P))
        np.testing.assert_equal(ours, expected)
    ours, expected = (sy.detection_report(Y, s, probabilities=True, reps=20) for s in (BOTH, P))
    assert ours.to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("truth", "scores", "message"),
    [
        (Y, np.column_stack([P, Q]), "probabilities sum to 1.*of two logits, their difference"),
        (NAMES, BOTH, "Name the positive one"),
        (Y, pd.DataFrame({"p1": P, "p0": 1 - P}), "Put them in that order"),
    ],
)
def test_two_columns_that_are_in_doubt_are_refused(truth, scores, message):
    with pytest.raises(sy.InputError, match=message):
        sy.average_precision(truth, scores)


TRUE, GUESSED = [1, 1, 2, 2, 0], [1, 0, 2, 2, 0]


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@pytest.mark.parametrize("name", ["f1", "precision", "recall", "jaccard"])
def test_an_ignored_label_is_no_class(name, average):
    theirs = getattr(metrics, f"{name}_score")
    expected = pytest.approx(theirs(TRUE[:4], GUESSED[:4], labels=[1, 2], average=average))
    ours, options = getattr(sy, name), {"average": average, "ignore_index": 0}
    assert ours(TRUE, GUESSED, **options) == expected
    assert ours(TRUE, GUESSED, labels=[0, 1, 2], **options) == expected
    assert ours(*(da.from_array(np.array(c), 2) for c in (TRUE, GUESSED)), **options) == expected
    halves = (slice(2), slice(2, 5))
    matrix = sum(sy.confusion_matrix(TRUE[h], GUESSED[h], ignore_index=0) for h in halves)
    assert ours(matrix, average=average) == expected


def test_an_ignored_label_in_a_binary_metric_an_interval_and_a_report():
    assert sy.recall([1, 1, 0, -100], [1, -100, 0, 1], ignore_index=-100) == 0.5
    matrix = sy.confusion_matrix([1, 1, 0, -100], [1, -100, 0, 1], ignore_index=-100)
    assert (matrix.labels, matrix.tp, matrix.fn) == ((0, 1, -100), 1, 1)
    estimate = sy.interval(sy.f1, TRUE, GUESSED, average="macro", ignore_index=0)
    assert estimate.value == pytest.approx(5 / 6)
    stated = np.eye(3)[GUESSED] * 0.7 + 0.1
    assert sy.roc_auc(TRUE, stated, ignore_index=0) == (0.75 + 1) / 2
    for given in {"y_pred": GUESSED}, {"y_prob": stated}:
        report = sy.classification_report(TRUE, ignore_index=0, reps=20, **given)
        rows = report.to_dict()["results"]
        f1 = {next(iter(row["at"].values())): row["value"] for row in rows if row["metric"] == "f1"}
        assert f1 == pytest.approx(
            {1: 2 / 3, 2: 1, "macro": 5 / 6, "weighted": 5 / 6, "micro": 6 / 7}
        )
        assert "class-not-in-truth" not in [finding.code for finding in report.findings]


def test_an_ignored_row_may_be_empty_in_every_column():
    gaps = {
        "sample_weight": [1, 1, 1, 1, None],
        "groups": [*"aabb", None],
        "clusters": [1, 2, 3, 4, None],
    }
    report = sy.classification_report(TRUE, [*GUESSED[:4], None], ignore_index=0, reps=20, **gaps)
    assert report.check("accuracy >= 0.75") == []


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("short", [[[0, 0, 0, -2]], [[0, 0, -2, -2], [0, -2, -2, -2], [0] * 4]])
def test_padding_on_either_side_is_left_out(side, short):
    batch = np.array([[-2, -2, -2, -2], *short])[:, ::side]
    with pytest.warns(UserWarning, match="left out as padding"):
        assert sy.perplexity_from_log_probs(batch) == pytest.approx(np.exp(2))
    by_token = {"clusters": np.arange(batch.size) // 4}
    for report in sy.perplexity_report(batch), sy.perplexity_report(batch.ravel(), **by_token):
        assert report.to_dict()["results"][0]["value"] == pytest.approx(np.exp(2))
        assert "padded-log-probs" in [finding.code for finding in report.findings]
    kept = sy.perplexity_from_log_probs(batch, mask=np.ones_like(batch))
    assert kept == pytest.approx(np.exp(-batch.mean()))


@pytest.mark.parametrize("score", [sy.bleu, sy.chrf, sy.translation_report])
@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("the cat sat on the mat", "the cat sat on the mat"),
        ("the cat sat on the mat", "something else altogether"),
        ("good morning", "good morning"),
        ("今天 天气 很 好", "今天天气很好"),
    ],
)
def test_a_tokenised_reference_is_refused(score, tokens, text):
    with pytest.raises(sy.InputError, match="list of tokens"):
        score([tokens.split()], [text])


def test_several_references_without_spaces_are_not_tokens():
    assert sy.chrf([["今天天气很好", "今天天气不错"]], ["今天天气很好"]) == 100
    assert sy.chrf([["hello", "hi"], ["car", "auto"]], ["hi", "car"]) == 100
