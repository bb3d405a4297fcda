"""`ignore_index`, batches of sequences and whole vocabularies."""

import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from declared_cases import PLAIN, over
from scipy.special import log_softmax, softmax
from sklearn import metrics

import steelyard as sy
from steelyard.inputs.probabilities import truth_by_column

pytestmark = pytest.mark.slow


IGNORING = {name: case for name, case in PLAIN.items() if "ignore_index" in case.declared.defaults}
THIRDS = [[0.5, 0.25, 0.25]] * 3


def batch(vocabulary, shape=(6, 9), dtype=np.float32):
    """Labels padded at the end, and logits that hold NaN there."""
    rng = np.random.default_rng(0)
    labels = rng.integers(1, vocabulary, size=shape)
    logits = rng.standard_normal((*shape, vocabulary), np.float32)
    np.put_along_axis(logits, labels[..., None], rng.normal(3, 2, (*shape, 1)), -1)
    padded = np.arange(shape[1]) >= rng.integers(3, shape[1], size=(shape[0], 1))
    labels[padded], logits[padded] = -100, np.nan
    return labels, logits.astype(dtype, copy=False), ~padded


@over(IGNORING)
def test_ignored_rows_are_as_if_absent(case):
    rows, kept = case.rows(), np.arange(120) % 5 > 0
    truth, rest = np.where(kept, rows.truth, -100), rows.take(np.flatnonzero(kept))
    design = {"sample_weight": np.linspace(1, 2, 120), "clusters": np.arange(120) // 2}
    assert case.metric(truth, rows.a, ignore_index=-100) == case.value(rest)
    comparison = sy.compare(
        case.metric, truth, rows.a, rows.b, ignore_index=-100, reps=20, **design
    )
    design = {name: column[kept] for name, column in design.items()}
    assert comparison == sy.compare(case.metric, rest.truth, rest.a, rest.b, reps=20, **design)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series, pa.array])
def test_an_ignored_row_may_lack_its_prediction(kind):
    truth, guess = kind(["a", "pad", "b", "b"]), kind(["a", None, "a", "b"])
    matrix = sy.confusion_matrix(truth, guess, ignore_index="pad")
    assert (matrix.labels, matrix.matrix.tolist()) == (("a", "b"), [[1, 0], [1, 1]])


@pytest.mark.parametrize("vocabulary", [7, 1500])
@pytest.mark.parametrize("from_logits", [True, False])
def test_sequences_agree_with_scikit_learn(vocabulary, from_logits):
    labels, logits, kept = batch(vocabulary, dtype=np.float64)
    stated = softmax(logits, axis=-1)
    given = labels, logits if from_logits else stated
    flat, classes = (labels[kept], stated[kept]), {"labels": np.arange(vocabulary)}
    options = {"ignore_index": -100, "from_logits": from_logits}
    hot = np.eye(vocabulary)[flat[0]]
    for inputs, keywords in ((given, options), ((sy.probability_sums(*given, **options),), {})):
        assert sy.cross_entropy(*inputs, **keywords) == pytest.approx(
            metrics.log_loss(*flat, **classes)
        )
        assert sy.brier_score(*inputs, **keywords) == pytest.approx(
            ((hot - flat[1]) ** 2).sum(1).mean()
        )
        top = metrics.top_k_accuracy_score(*flat, k=3, **classes)
        assert sy.top_k_accuracy(*inputs, k=3, **keywords) == pytest.approx(top)
        expected = sy.expected_calibration_error(flat[1].argmax(1) == flat[0], flat[1].max(1))
        assert sy.expected_calibration_error(*inputs, **keywords) == pytest.approx(expected)
    guesses = np.nan_to_num(logits).argmax(axis=-1)
    assert sy.accuracy(labels, guesses, ignore_index=-100) == (guesses == labels)[kept].mean()


def test_a_large_vocabulary_is_never_copied():
    labels, logits, kept = batch(300_000, (8, 13))
    # Shifted as for a language model, so that the array is not contiguous.
    labels, logits, kept = labels[:, :-1], logits[:, :-1], kept[:, :-1]
    expected = [
        -log_softmax(logits[at] * np.float64(1))[labels[at]]
        for at in zip(*kept.nonzero(), strict=True)
    ]
    tracemalloc.start()
    actual = sy.cross_entropy(labels, logits, from_logits=True, ignore_index=-100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert actual == pytest.approx(np.mean(expected))
    assert peak < logits.nbytes / 2


def test_more_tokens_may_occur_than_the_limit_on_classes():
    size = 50_001
    stated = np.broadcast_to(np.float32(0), (size, size))
    assert len(truth_by_column(np.arange(size), stated, size, None, "y_pred").values) == size


@pytest.mark.parametrize("vocabulary", [5, 60_000])
def test_a_report_on_sequences_takes_a_group_and_a_cluster_for_each(vocabulary):
    labels, logits, kept = batch(vocabulary)
    design = {"groups": {"kind": list("aabbcc")}, "clusters": range(6), "reps": 20}
    report = sy.classification_report(
        labels, y_prob=logits, from_logits=True, ignore_index=-100, **design
    ).to_dict()
    actual = {(row["metric"], row["group"]): row["value"] for row in report["results"]}
    right = (np.nan_to_num(logits).argmax(-1) == labels)[:2][kept[:2]]
    assert actual["accuracy", "a"] == pytest.approx(right.mean())
    assert (report["rows"], report["settings"]["ignored_rows"]) == (kept.sum(), (~kept).sum())
    assert report["settings"]["clusters"] == 6


def test_each_sequence_is_a_cluster_unless_others_are_given():
    labels, logits, _ = batch(7)
    options = {"from_logits": True, "ignore_index": -100}
    default, by_sequence, by_token = (
        sy.interval(sy.cross_entropy, labels, logits, clusters=clusters, **options)
        for clusters in (None, range(6), range(54))
    )
    assert default == by_sequence != by_token
    report = sy.classification_report(labels, y_prob=logits, reps=20, **options)
    assert report.to_dict()["settings"]["clusters"] == 6


def test_predicted_tokens_may_all_be_wrong():
    report = sy.classification_report(
        [5, 6], [7, 8], y_prob=np.zeros((2, 60_000)), from_logits=True
    )
    assert report.check("accuracy <= 0") == []


def test_chunks_give_what_memory_does():
    labels, logits, _ = batch(7)
    labels[2:4] = -100
    chunked = da.from_array(labels, (2, 9)), da.from_array(logits, (2, 9, 7))
    options = {"from_logits": True, "ignore_index": -100}
    actual, expected = (
        sy.interval(sy.cross_entropy, *each, **options) for each in (chunked, (labels, logits))
    )
    assert vars(actual) == pytest.approx(vars(expected))


@pytest.mark.parametrize("kind", [np.array, lambda values: da.from_array(np.array(values), 2)])
def test_an_error_names_the_row_as_it_was_given(kind):
    truth, stated = kind([-100, 0, -100, 1, -100, 1]), kind([9, 0.5, 9, 0.5, 9, 2])
    with pytest.raises(sy.InputError, match=r"y_pred, row 5: 2\.0 is not a probability"):
        sy.brier_score(truth, stated, ignore_index=-100)
    with pytest.raises(sy.InputError, match=r"y_prob, row 5: 2\.0 is not a probability"):
        sy.classification_report(truth, y_prob=stated, ignore_index=-100)


REFUSED = {
    "limit of 50,000 classes": lambda: sy.roc_auc([0, 1], np.zeros((2, 50_001))),
    "row 2: -100 would be a class.*ignore_index": lambda: sy.cross_entropy([0, 1, -100], THIRDS),
    "-100 would be a class": lambda: sy.roc_auc([0, 1, -100], THIRDS),
    "would be a class": lambda: sy.classification_report([0, 1, -100], y_prob=THIRDS),
    "where two are expected.*ignore_index": lambda: sy.brier_score([0, 1, -100], [0.5] * 3),
    "every label is -100": lambda: sy.accuracy([-100], [1], ignore_index=-100),
    "not of the same type": lambda: sy.accuracy([-100, 1], [1, 1], ignore_index="-100"),
    "not one label": lambda: sy.accuracy([0, 1], [1, 1], ignore_index=[0]),
    "y_pred: it has 1 rows": lambda: sy.accuracy([0, 1], [1], ignore_index=0),
    "summary already": lambda: sy.accuracy(sy.confusion_matrix([0], [0]), ignore_index=1),
    r"shape is \(2, 4, 3\)": lambda: sy.cross_entropy(np.zeros((2, 3)), np.zeros((2, 4, 3))),
    "pass ignore_index= with labels": lambda: sy.accuracy([[2, 1]], [[2, 1]]),
}


@pytest.mark.parametrize(("message", "call"), REFUSED.items(), ids=REFUSED.keys())
def test_refusals(message, call):
    with pytest.raises(sy.InputError, match=message):
        call()


@pytest.mark.parametrize("function", [sy.accuracy, sy.confusion_matrix, sy.classification_report])
def test_minus_100_as_a_label_is_refused(function):
    with pytest.raises(sy.InputError, match=r"row 2: -100 would be a class.*ignore_index"):
        function([0, 1, -100], [0, 1, 1])


@pytest.mark.filterwarnings("error")
def test_minus_100_is_a_class_if_named_or_among_other_negative_labels():
    assert sy.cross_entropy([0, 1, -100], THIRDS, labels=[0, 1, -100], base=2) == pytest.approx(
        5 / 3
    )
    assert sy.cross_entropy([0, -50, -100], THIRDS, base=2) == pytest.approx(5 / 3)
    assert sy.recall([0, -100], [0, 0], labels=[0, -100], average="macro") == 0.5
