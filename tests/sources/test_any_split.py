"""However rows are cut into chunks, the results are those of the rows in memory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import steelyard as sy
from steelyard.metrics.curves import scores_of
from steelyard.summaries import merged_steps, steps

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::steelyard.UndefinedMetricWarning"),
]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Starting threads would take longer than these few rows do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEELYARD_THREADS", "1")
        yield


RANKING = [
    (sy.roc_auc, {}),
    (sy.average_precision, {}),
    (sy.partial_roc_auc, {"max_fpr": 0.3, "standardized": True}),
    (sy.equal_error_rate, {}),
    (sy.recall_at_fpr, {"max_fpr": 0.1}),
    (sy.precision_at_recall, {"min_recall": 0.6}),
    (sy.recall_at_precision, {"min_precision": 0.7}),
]


@st.composite
def layouts(draw):
    """A generator, a number of rows, cuts that may leave chunks empty, and perhaps weights."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(1, 150))
    weights = None
    if draw(st.booleans()):
        # Sums of quarters are exact, and a run of zeros can fill a chunk.
        weights = rng.integers(0, 9, rows) / 4
        weights[: rows // 3], weights[-1] = 0, 1
    return rng, rows, draw(st.lists(st.integers(0, rows), max_size=4)), weights


@st.composite
def detections(draw):
    rng, rows, cuts, weights = draw(layouts())
    truth = rng.random(rows) < draw(st.sampled_from([0.5, 0.1, 0.9]))
    scores = rng.normal(size=rows) + truth
    match draw(st.sampled_from(["distinct", "tied", "one for most", "infinite", "whole"])):
        case "tied":
            scores = scores.round(1).astype(np.float32)
        case "one for most":
            scores[rng.random(rows) < 0.8] = 0.5
        case "infinite":
            scores[np.abs(scores) > 1] *= np.inf
        case "whole":
            scores = (scores * 10).astype(np.int64) + 2**60
    by = draw(st.sampled_from([np.arange(rows), scores, -scores, truth]))
    order = np.argsort(by, kind="stable")
    # The small memory leaves a few dozen rows to a range, and room for six steps.
    return truth[order], scores[order], weights, cuts, draw(st.sampled_from([6000, 10**9]))


def assert_close(actual, expected):
    assert getattr(actual, "reason", None) == getattr(expected, "reason", None)
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-14)


@given(detections())
def test_ranking_metrics(splitter, case):
    truth, scores, weights, cuts, memory = case
    split = splitter(cuts, len(truth), memory)
    for metric, options in RANKING:
        actual = metric(split(truth), split(scores), sample_weight=split(weights), **options)
        assert_close(actual, metric(truth, scores, sample_weight=weights, **options))


@pytest.mark.parametrize("span", [1, 7, 64])
@pytest.mark.parametrize("weighted", [False, True])
def test_sums_over_many_steps_are_taken_in_spans(splitter, monkeypatch, span, weighted):
    monkeypatch.setattr(steps, "_SPAN", span)
    monkeypatch.setattr(merged_steps, "_MOST_STEPS", 10)
    rng, rows = np.random.default_rng(span), 12_000
    truth = rng.random(rows) < 0.5
    scores = (rng.normal(size=rows) + truth).round(4)
    weights = rng.random(rows) if weighted else None
    for ours, theirs in (
        (sy.roc_auc, sk.roc_auc_score),
        (sy.average_precision, sk.average_precision_score),
    ):
        expected = theirs(truth, scores, sample_weight=weights)
        for split in lambda values: values, splitter([rows // 3], rows, 10**6):
            assert_close(ours(split(truth), split(scores), sample_weight=split(weights)), expected)


@given(detections(), st.sampled_from([0, 0.05, 0.25, 0.5, 1]))
def test_thresholds_and_counts(splitter, case, budget):
    truth, scores, weights, cuts, memory = case
    split = splitter(cuts, len(truth), memory)
    for function, options in [
        (sy.threshold_at_fpr, {"max_fpr": budget}),
        (sy.at_threshold, {"threshold": scores[0].item()}),
        (sy.best_threshold, {"cost_fp": 1, "cost_fn": 4 * budget}),
        (sy.best_threshold, {"metric": sy.accuracy}),
        (sy.recall_by_group, {"threshold": 0.5, "groups": -np.arange(len(truth)) % 3}),
    ]:
        actual = function(
            split(truth), split(scores), sample_weight=split(weights), **split(options)
        )
        assert repr(actual) == repr(function(truth, scores, sample_weight=weights, **options))


@given(detections())
def test_operating_points_and_delong(splitter, case):
    truth, scores, _, cuts, memory = case
    split = splitter(cuts, len(truth), memory)
    actual, expected = (sy.operating_points(f(truth), f(scores)) for f in (split, np.asarray))
    for column in ("thresholds", "tp", "fp"):
        assert getattr(actual, column).tolist() == getattr(expected, column).tolist()
    actual, expected = (sy.interval(sy.roc_auc, f(truth), f(scores)) for f in (split, np.asarray))
    assert actual.method == expected.method
    np.testing.assert_allclose([actual.low, actual.high], [expected.low, expected.high], rtol=1e-9)


@given(layouts(), st.booleans())
def test_label_metrics(splitter, layout, by_label):
    rng, rows, cuts, weights = layout
    truth, guesses = rng.choice(["a", "b", "c"], rows), rng.choice(["b", "c", "d"], rows)
    truth, split = np.sort(truth) if by_label else truth, splitter(cuts, rows)
    for metric, options in [(sy.mcc, {}), (sy.f1, {"average": "macro"}), (sy.accuracy, {})]:
        actual = metric(split(truth), split(guesses), sample_weight=split(weights), **options)
        assert_close(actual, metric(truth, guesses, sample_weight=weights, **options))
    assert sy.confusion_matrix(split(truth), split(guesses)) == sy.confusion_matrix(truth, guesses)


@given(layouts(), st.sampled_from([0, 1e9]))
def test_regression_metrics(splitter, layout, offset):
    rng, rows, cuts, weights = layout
    truth = np.sort(rng.normal(size=(rows, 2)), axis=0) + offset
    guesses, split = truth + rng.normal(size=truth.shape), splitter(cuts, rows)
    for metric in (sy.rmse, sy.mae, sy.mape, sy.r2, sy.explained_variance):
        actual = metric(split(truth), split(guesses), sample_weight=split(weights))
        assert_close(actual, metric(truth, guesses, sample_weight=weights))


@given(layouts())
def test_probability_metrics(splitter, layout):
    rng, rows, cuts, weights = layout
    truth, stated = np.sort(rng.integers(3, size=rows)), rng.dirichlet([1, 1, 1], rows)
    split = splitter(cuts, rows)
    for metric, options in [
        (sy.cross_entropy, {"eps": 0.1}),
        (sy.brier_score, {}),
        (sy.top_k_accuracy, {"k": 2}),
        (sy.expected_calibration_error, {"n_bins": 3}),
    ]:
        options = {"labels": [2, 0, 1], "sample_weight": weights, **options}
        actual = metric(split(truth), split(stated), **split(options))
        assert_close(actual, metric(truth, stated, **options))
    logs = np.log(stated[:, 0])
    assert_close(sy.perplexity_from_log_probs(split(logs)), np.exp(-logs.mean()))


def test_many_ranges_agree_with_scikit_learn(splitter):
    rng = np.random.default_rng(0)
    truth = rng.random(60_000) < 0.5
    scores = np.where(rng.random(len(truth)) < 0.3, 0, rng.normal(size=len(truth)) + truth)
    split = splitter([9000, 30_000], len(truth), 10**6)
    assert_close(sy.roc_auc(split(truth), split(scores)), sk.roc_auc_score(truth, scores))
    expected = sk.average_precision_score(truth, scores)
    assert_close(sy.average_precision(split(truth), split(scores)), expected)


@pytest.mark.parametrize("shape", ["one for most", "sorted", "infinite"])
def test_no_range_outgrows_the_memory(splitter, shape):
    rng = np.random.default_rng(0)
    truth, scores = rng.random(100_000) < 0.3, np.sort(rng.normal(size=100_000))
    if shape != "sorted":
        scores[rng.random(len(scores)) < 0.9] = 0 if shape == "one for most" else np.inf
    split = splitter(range(0, len(truth), 10_000), len(truth), 10**6)
    ranges = scores_of(split(truth), split(scores))._ranges
    held = ranges.each(
        lambda part: sum(len(p[name]) for p in part.pieces for name in p if "scores" in name)
    )
    assert max(held) < 6000
