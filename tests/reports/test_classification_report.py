"""The figures and findings of a classification report."""

import math
from functools import partial

import numpy as np
import pytest
from report_lookup import listing, result, results, said
from sklearn.metrics import classification_report, log_loss

import steelyard as sy

classify = partial(sy.classification_report, reps=200)
TRUTH, GUESS = np.array(list("abc"))[
    np.array(np.divmod(np.repeat(np.arange(9), [3, 7, 0, 0, 50, 0, 0, 12, 18]), 3))
]


@pytest.mark.parametrize("weights", [None, np.linspace(0.5, 3, 90)], ids=["plain", "weighted"])
def test_classes_and_averages_agree_with_scikit_learn(weights):
    report = classify(TRUTH, GUESS, sample_weight=weights)
    theirs = classification_report(TRUTH, GUESS, sample_weight=weights, output_dict=True)
    places = {name: {"class": name} for name in "abc"}
    places |= {f"{how} avg": {"average": how} for how in ("macro", "weighted")}
    for name, where in places.items():
        ours = [
            result(report, metric, **where)["value"] for metric in ("precision", "recall", "f1")
        ]
        assert ours == pytest.approx([theirs[name][m] for m in ("precision", "recall", "f1-score")])


def test_baselines_and_confusions():
    report = classify(TRUTH, GUESS)
    baselines = [result(report, m)["baseline"] for m in ("accuracy", "balanced_accuracy", "mcc")]
    assert baselines == pytest.approx([50 / 90, 1 / 3, 0])
    assert listing(report, "confusions") == [["c", "b", 12], ["a", "b", 7]]
    assert listing(report, "confusion_matrix")[0] == ["a", 3, 7, 0]
    assert [finding.code for finding in report.findings] == ["beats-baseline"]


@pytest.mark.parametrize(
    ("code", "words", "truth", "guess"),
    [
        ("class-never-predicted", "never predicts a", TRUTH, np.where(GUESS == "a", "b", GUESS)),
        ("class-not-in-truth", "predicts z", TRUTH, [*GUESS[:-1], "z"]),
        ("rare-classes", "class a", TRUTH[2:], GUESS[2:]),
        ("no-better-than-baseline", "largest class", TRUTH, ["b"] * 90),
        ("worse-than-baseline", "largest class", TRUTH, ["a"] * 90),
    ],
)
def test_findings(code, words, truth, guess):
    assert words in said(classify(truth, guess), code)


def test_a_weak_group_is_named():
    assert "worse in group hard" in said(
        classify(TRUTH, GUESS, groups=np.where(TRUTH == GUESS, "easy", "hard")), "weak-group"
    )
    assert not said(classify(TRUTH, GUESS, groups=np.arange(90) % 2), "weak-group")


def test_probabilities_alone_predict_the_most_probable_class():
    stated = 0.1 + 0.7 * (GUESS[:, None] == np.array(list("abc")))
    report = classify(TRUTH, y_prob=stated[:, ::-1], labels=list("cba"), base=2)
    assert result(report, "accuracy")["value"] == 71 / 90
    loss = result(report, "cross_entropy", unit="bits")
    frequencies = np.tile(np.array([10, 50, 30]) / 90, (90, 1))
    expected = [log_loss(TRUTH, each) / math.log(2) for each in (stated, frequencies)]
    assert [loss["value"], loss["baseline"]] == pytest.approx(expected)
    assert result(report, "top_k_accuracy", k=2)["baseline"] == pytest.approx(80 / 90)


def test_an_infinite_loss_counts_its_rows():
    report = classify(TRUTH, y_prob=GUESS[:, None] == np.array(list("abc")))
    assert result(report, "cross_entropy")["value"] == "inf"
    assert "19 rows" in said(report, "infinite-cross-entropy")


@pytest.mark.parametrize(
    ("stated", "from_logits"), [([40, 41, 42, 43], True), ([1e-20, 2e-20, 3e-20, 4e-20], False)]
)
def test_ranking_is_not_squashed_into_ties(stated, from_logits):
    report = classify([0, 1, 0, 1], y_prob=stated, from_logits=from_logits)
    assert result(report, "roc_auc")["value"] == 0.75


@pytest.mark.slow
def test_ten_thousand_classes():
    truth = np.arange(30_000) % 10_000
    report = classify(truth, np.where(truth == 4321, 0, truth), reps=10)
    assert len(results(report, "recall", average=None)) == 10_000
    assert results(report, "f1", average=None)[0]["class"] == 4321
    assert len(str(report).splitlines()) <= 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "y_pred: pass predicted labels"),
        ({"y_pred": GUESS, "k": 2}, "k: .* needs y_prob"),
        ({"y_pred": GUESS, "from_logits": True}, "from_logits: .* needs y_prob"),
        ({"y_pred": np.char.upper(GUESS)}, "y_pred: it has no label in common"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(sy.InputError, match=message):
        classify(TRUTH, **options)


def test_a_clear_winner_is_found_among_many_models():
    truth, luck = np.arange(600) % 2, np.random.default_rng(0).random((12, 600))
    models = {f"m{i}": np.where(luck[i] < 0.5 + 0.045 * i, truth, 1 - truth) for i in range(12)}
    # Holm multiplies the least p-value that 2,000 resamples can give by 66 pairs.
    report = sy.classification_report(truth, models, clusters=np.arange(600) // 6)
    assert "m11 beats m0" in said(report, "better-model")


def test_probabilities_stay_with_the_model_that_they_are_named_for():
    report = classify([0, 1, 0, 1], {"rule": [0, 1, 1, 1]}, y_prob={"net": [0.2, 0.9, 0.4, 0.6]})
    assert result(report, "brier_score")["model"] == "net"
