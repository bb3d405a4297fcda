"""Multilabel matrices, ordered classes, quantile forecasts and quantile bins."""

import pickle
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import calibration, metrics

import steelyard as sy

pytestmark = pytest.mark.slow


RNG = np.random.default_rng(0)
SETS = RNG.random((200, 6)) < [0.5, 0.3, 0.2, 0.1, 0.05, 0]
GUESSED = SETS ^ (RNG.random(SETS.shape) < [0.2, 0.1, 0.1, 0.1, 0.05, 0])
WEIGHTS = RNG.uniform(0.2, 2, 200)
GRADES = RNG.choice([1, 2, 3, 10, 20], 200)
GRADED = np.where(RNG.random(200) < 0.5, GRADES, RNG.choice([1, 2, 3, 10], 200))
LISTS = [lambda rows, kind=kind: kind(rows.tolist()) for kind in (pd.Series, pl.Series, pa.array)]
weighted = pytest.mark.parametrize("sample_weight", [None, WEIGHTS], ids=["plain", "weighted"])


@weighted
@pytest.mark.parametrize("labels", [None, [3, 0]])
@pytest.mark.parametrize("average", ["micro", "macro", "weighted", "samples", None])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sy.precision, metrics.precision_score),
        (sy.recall, metrics.recall_score),
        (sy.f1, metrics.f1_score),
        (sy.jaccard, metrics.jaccard_score),
        (partial(sy.f_beta, beta=2), partial(metrics.fbeta_score, beta=2)),
    ],
)
def test_multilabel_averages(ours, theirs, average, labels, sample_weight):
    options = {"average": average, "labels": labels, "sample_weight": sample_weight}
    for fill in (0, 1):
        expected = theirs(SETS, GUESSED, zero_division=fill, **options)
        assert ours(SETS, GUESSED, if_undefined=fill, **options) == pytest.approx(expected)


@weighted
@pytest.mark.parametrize(
    "kind", [np.asarray, np.ndarray.tolist, pd.DataFrame, sparse.csr_array, *LISTS]
)
def test_exact_match_and_hamming_loss(kind, sample_weight):
    for ours, theirs in (
        (sy.accuracy, metrics.accuracy_score),
        (sy.hamming_loss, metrics.hamming_loss),
    ):
        expected = theirs(SETS, GUESSED, sample_weight=sample_weight)
        assert ours(kind(SETS), kind(GUESSED), sample_weight=sample_weight) == pytest.approx(
            expected
        )


def test_a_row_or_a_label_without_a_value_leaves_the_average_undefined():
    with pytest.warns(sy.UndefinedMetricWarning, match="a row"):
        sy.precision(SETS, GUESSED, average="samples")
    named = partial(pd.DataFrame, columns=list("abcdef"))
    with pytest.warns(sy.UndefinedMetricWarning, match="no positives for class 'f'"):
        sy.recall(named(SETS), named(GUESSED), average="macro")


def test_the_row_is_the_unit_of_a_multilabel_interval():
    # Copies of a label tell nothing new.
    copies = (np.tile(each[:, :1], 5) for each in (SETS, GUESSED))
    wrong = SETS[:, 0] != GUESSED[:, 0]
    estimate = sy.interval(sy.hamming_loss, *copies)
    assert estimate.standard_error == pytest.approx(wrong.std(ddof=1) / np.sqrt(200))


def test_the_multilabel_report():
    truth, guess = SETS[:, :5], GUESSED[:, :5]
    report = sy.classification_report(
        truth, {"a": guess, "b": ~guess}, labels=list("vwxyz"), groups=np.arange(200) % 2, reps=50
    )
    rows = [
        row
        for row in pickle.loads(pickle.dumps(report)).to_dict()["results"]
        if row["model"] == "a"
    ]
    actual = {(row["metric"], *row["at"].values(), row["group"]): row for row in rows}
    assert actual["f1", "micro", None]["value"] == pytest.approx(
        metrics.f1_score(truth, guess, average="micro")
    )
    assert actual["hamming_loss", 1]["value"] == pytest.approx((truth != guess)[1::2].mean())
    assert actual["recall", "x", None]["value"] == pytest.approx(guess[truth[:, 2], 2].mean())
    shares, sets = truth.mean(axis=0), np.unique(truth, axis=0, return_counts=True)[1]
    assert actual["hamming_loss", None]["baseline"] == pytest.approx(
        np.minimum(shares, 1 - shares).mean()
    )
    assert actual["accuracy", None]["baseline"] == sets.max() / 200
    (verdict,) = (each for each in report.findings if each.code == "better-model")
    assert verdict.message.startswith("a beats b on micro F1")


@weighted
@pytest.mark.parametrize("labels", [None, [20, 1, 2, 3, 4, 10]])
@pytest.mark.parametrize("weights", ["linear", "quadratic"])
def test_weighted_kappa(weights, labels, sample_weight):
    options = {"weights": weights, "labels": labels, "sample_weight": sample_weight}
    expected = metrics.cohen_kappa_score(GRADES, GRADED, **options)
    assert sy.cohen_kappa(GRADES, GRADED, **options) == pytest.approx(expected)


def test_names_are_ordered_by_labels_also_in_a_summary_and_in_chunks():
    order = ["low", "mid", "high"]
    truth, guess = np.array(order)[GRADES % 3], np.array(order)[GRADED % 3]
    expected = pytest.approx(metrics.cohen_kappa_score(GRADES % 3, GRADED % 3, weights="linear"))
    kappa = partial(sy.cohen_kappa, weights="linear")
    assert kappa(truth, guess, labels=order) == expected
    assert kappa(sy.confusion_matrix(truth, guess, labels=order)) == expected
    assert kappa(da.from_array(GRADES % 3, 70), da.from_array(GRADED % 3, 70)) == expected


@weighted
@pytest.mark.parametrize("alpha", [0.01, 0.5, 0.9])
def test_pinball_loss_and_its_best_constant(alpha, sample_weight):
    truth, guess = np.random.default_rng(1).lognormal(size=(2, 200))
    theirs = partial(metrics.mean_pinball_loss, truth, alpha=alpha, sample_weight=sample_weight)
    sums = sy.regression_sums(truth, guess, sample_weight=sample_weight)
    assert sy.pinball_loss(sums, alpha=alpha) == pytest.approx(theirs(guess), rel=1e-12)
    best = min(theirs(np.full(200, value)) for value in truth)
    for kind in (np.asarray, partial(da.from_array, chunks=90)):
        weights = None if sample_weight is None else kind(sample_weight)
        report = sy.regression_report(
            kind(truth), kind(guess), quantile=alpha, sample_weight=weights
        )
        loss, covered = report.to_dict()["results"]
        assert (loss["value"], loss["baseline"]) == pytest.approx((theirs(guess), best))
        assert covered["value"] == pytest.approx(np.average(truth <= guess, weights=sample_weight))


@pytest.mark.parametrize("size", [15, 101, 1000])
@pytest.mark.parametrize("decimals", [2, 12])
def test_quantile_bins(size, decimals):
    rng = np.random.default_rng(size)
    stated = rng.beta(1, 20, size).round(decimals)
    truth, counts = rng.random(size) < 4 * stated, rng.integers(1, 4, size)
    for weights, rows in ((None, np.arange(size)), (counts, np.repeat(np.arange(size), counts))):
        options = {"n_bins": 7, "strategy": "quantile"}
        observed, predicted = calibration.calibration_curve(truth[rows], stated[rows], **options)
        curve = sy.calibration_curve(truth, stated, sample_weight=weights, **options)
        assert (*curve.observed, *curve.predicted) == pytest.approx((*observed, *predicted))
        error = sy.expected_calibration_error(truth, stated, sample_weight=weights, **options)
        assert error == pytest.approx(np.average(abs(observed - predicted), weights=curve.count))


def test_quantile_bins_are_compared_and_drawn():
    from matplotlib.figure import Figure

    stated = np.random.default_rng(0).beta(1, 30, 2000)
    truth = np.random.default_rng(1).random(2000) < stated
    error = partial(sy.expected_calibration_error, strategy="quantile")
    test = sy.compare(error, truth, 3 * stated, stated, method="permutation", reps=100)
    assert test.difference == pytest.approx(error(truth, 3 * stated) - error(truth, stated))
    assert test.p_value < 0.05
    expected = calibration.calibration_curve(truth, stated, n_bins=10, strategy="quantile")[0]
    for inputs in ((truth, stated), (sy.classification_report(truth, y_prob=stated, reps=9),)):
        ax = sy.plot.calibration(*inputs, strategy="quantile", ax=Figure().subplots())
        assert ax.lines[0].get_ydata() == pytest.approx(expected)
        assert ax.get_xlim()[1] < 0.5


CHUNKS = partial(da.from_array, chunks=100)
REFUSED = {
    "average: for multilabel": lambda: sy.f1(SETS, GUESSED),
    "average: 'samples' is for multilabel": lambda: sy.f1([0, 1], [0, 1], average="samples"),
    "'samples' is for": lambda: sy.roc_auc([0, 1], np.eye(2), average="samples"),
    "MCC needs one label a row": lambda: sy.mcc(SETS, GUESSED),
    r"y_pred, row 0: 0\.5 is neither 0 nor 1": lambda: sy.accuracy([[1, 0]], [[0.5, 0]]),
    "y_pred: it has 5 columns": lambda: sy.accuracy(SETS, GUESSED[:, :5]),
    "labels: it must pick": lambda: sy.f1(SETS, GUESSED, average="macro", labels=[9]),
    "multilabel matrix needs the rows in memory": lambda: sy.accuracy(CHUNKS(SETS), CHUNKS(SETS)),
    "are names, whose order": lambda: sy.cohen_kappa(list("abc"), list("abb"), weights="linear"),
    "labels: it lacks 3": lambda: sy.cohen_kappa([1, 3], [1, 2], weights="linear", labels=[1, 2]),
    "sample_weight": lambda: sy.cohen_kappa(GRADES, GRADED, weights=WEIGHTS),
    "alpha: 90 is not": lambda: sy.pinball_loss([1], [1], alpha=90),
    "strategy: 'equal'": lambda: sy.calibration_curve([1], [0.5], strategy="equal"),
    "strategy: a summary": lambda: sy.calibration_curve(
        sy.probability_sums([1], [0.5]), strategy="quantile"
    ),
    "strategy: .* in memory": lambda: sy.calibration_curve(
        CHUNKS(SETS[:, 0]), CHUNKS(WEIGHTS / 2), strategy="quantile"
    ),
}


@pytest.mark.parametrize(("message", "call"), REFUSED.items(), ids=REFUSED.keys())
def test_refusals(message, call):
    with pytest.raises(sy.InputError, match=message):
        call()
