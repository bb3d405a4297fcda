"""Kinds of fault that users have met in metric software, each as a small input."""

import math
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import steelyard as sy

pytestmark = pytest.mark.filterwarnings("ignore::steelyard.UndefinedMetricWarning")
INF = math.inf


def test_large_counts_do_not_overflow():
    sizes = [60000, 20000, 20000, 60000]
    truth, guess = (np.repeat(np.int8(cells), sizes) for cells in ([1, 1, 0, 0], [1, 0, 1, 0]))
    assert sy.mcc(truth, guess) == sy.cohen_kappa(truth, guess) == 0.5
    tp, fn, fp, tn = np.int32(sizes) * 10_000
    assert sy.mcc(sy.ConfusionMatrix.from_counts(tp=tp, fn=fn, fp=fp, tn=tn)) == pytest.approx(0.5)


@pytest.mark.parametrize("scores", [[40, 41, 42, 43], [1e-20, 2e-20, 3e-20, 4e-20]])
def test_scores_are_not_squashed_into_ties(scores):
    assert sy.roc_auc([0, 1, 0, 1], scores) == 0.75


def test_order_within_a_tie_does_not_matter():
    for rows in permutations(zip([1, 0, 1, 0], [0.7, 0.7, 0.7, 0.2], strict=True)):
        truth, scores = zip(*rows, strict=True)
        assert sy.roc_auc(truth, scores) == 0.75
        assert sy.average_precision(truth, scores) == pytest.approx(2 / 3)


def test_a_constant_score_has_the_prevalence_as_average_precision():
    assert sy.average_precision([1, 0, 0, 0], [0.3] * 4) == 0.25


def test_infinite_scores_are_ordinary():
    rows = [1, 0, 1, 0], [INF, INF, 1, -INF]
    assert (sy.roc_auc(*rows), sy.average_precision(*rows)) == pytest.approx((5 / 8, 7 / 12))


def test_a_nan_score_is_refused():
    with pytest.raises(sy.InputError, match=r"y_pred, row 0: .*NaN"):
        sy.roc_auc([1, 0, 1, 0], [math.nan, 0.6, 0.8, 0.1])


@pytest.mark.parametrize("metric", [sy.roc_auc, sy.average_precision])
def test_ranking_one_class_is_undefined(metric):
    assert metric([0, 0, 0], [1, 2, 3]).reason == "no positives"
    assert metric([1, 1, 1], [1, 2, 3]).reason == "no negatives"


@pytest.mark.parametrize("truth", [[1, 1, 2, 2], ["fraud", "fraud", "ok", "ok"]])
def test_the_positive_class_is_not_guessed(truth):
    for metric, predictions in ((sy.roc_auc, [4, 3, 2, 1]), (sy.recall, truth)):
        with pytest.raises(sy.InputError, match="Name the positive one with pos_label"):
            metric(truth, predictions)
        assert metric(truth, predictions, pos_label=truth[0]) == 1


def test_a_missing_label_is_refused_but_a_nullable_column_is_not():
    with pytest.raises(sy.InputError, match="y_true, row 2: the value is missing"):
        sy.roc_auc([1, 0, math.nan, 0], [4, 3, 2, 1])
    assert sy.roc_auc(pd.Series([1, 0, 1, 0], dtype="Int64"), [4, 3, 2, 1]) == 0.75


def test_the_direction_is_not_guessed():
    assert sy.roc_auc([1, 1, 0, 0], [0.1, 0.2, 0.8, 0.9]) == 0


def test_a_score_on_the_threshold_is_flagged():
    assert sy.at_threshold([1, 1, 0], [0.9, 0.5, 0.1], threshold=0.5).recall == 1


@pytest.mark.parametrize(
    ("truth", "scores", "budget", "threshold", "fp", "recall"),
    [
        ([0] * 100 + [1, 1], [*range(1, 101), 71.5, 72], 0.29, 71.5, 29, 1),
        ([1, 1, 0, 0, 0, 0], [0.9, 0.6, 0.6, 0.6, 0.2, 0.1], 0.25, 0.9, 0, 0.5),
        ([0, 1, 0], [0.9, 0.5, 0.1], 0, INF, 0, 0),
    ],
    ids=["budget times N rounds down", "tie across the budget", "nothing fits"],
)
def test_budgets(truth, scores, budget, threshold, fp, recall):
    assert sy.threshold_at_fpr(truth, scores, max_fpr=budget) == threshold
    assert sy.at_threshold(truth, scores, threshold=threshold).fp == fp
    assert sy.recall_at_fpr(truth, scores, max_fpr=budget) == recall


def test_equal_fractional_weights_do_not_push_a_point_over_its_budget():
    rows = [0] * 10 + [1], [*range(10), 6.5]
    assert sy.recall_at_fpr(*rows, max_fpr=0.3, sample_weight=[0.1] * 11) == 1


def test_one_label_still_makes_a_two_by_two_matrix():
    zeros = [0, 0, 0]
    assert sy.confusion_matrix(zeros, zeros).matrix.tolist() == [[3, 0], [0, 0]]
    assert isinstance(sy.mcc(zeros, zeros), sy.Undefined)
    assert isinstance(sy.precision(zeros, zeros), sy.Undefined)


def test_scores_given_as_labels_point_to_at_threshold():
    with pytest.raises(sy.InputError, match=r"y_pred, row 0: .*at_threshold"):
        sy.accuracy([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9])


def test_a_class_that_is_only_predicted():
    rows = list("aabb"), list("acbb")
    assert sy.balanced_accuracy(*rows) == 0.75
    assert "'c'" in sy.recall(*rows, average="macro").reason


def test_columns_follow_labels_as_given():
    names = ["spam", "ham"]
    loss = sy.cross_entropy(names, [[0.75, 0.25], [0.25, 0.75]], labels=names)
    assert loss == pytest.approx(math.log(4 / 3))


def test_cross_entropy_is_not_clipped():
    loss = sy.cross_entropy([1, 0], [0, 0.5])
    assert (loss, loss.rows) == (INF, 1)
    assert round(sy.cross_entropy([1, 0], [1e-30, 0.5]), 3) == 34.885


@pytest.mark.parametrize("stated", [[1.5, 0], [[0.9, 0.9], [0.9, 0.9]]])
@pytest.mark.parametrize("metric", [sy.cross_entropy, sy.brier_score, sy.calibration_curve])
def test_what_are_not_probabilities_is_refused(metric, stated):
    with pytest.raises(sy.InputError, match=r"y_pred, row 0: .*probabilit"):
        metric([1, 0], stated)


def test_perplexity_overflows_to_infinity():
    assert sy.perplexity_from_log_probs([-800, -800]) == INF


def test_r2_of_a_constant_truth_is_undefined():
    assert sy.r2([0.1] * 3, [0.2] * 3).reason == "the truth is constant"


def test_narrow_integers_do_not_wrap():
    assert sy.mse(np.uint8([10, 200]), np.uint8([30, 100])) == 5200


def test_a_column_is_not_broadcast():
    assert sy.mse(np.array([1, 2, 4]), np.array([[1], [2], [4]])) == 0


def test_mape_of_a_zero_truth_is_undefined():
    assert sy.mape([0, 2], [1, 2]).reason == "a true value is 0"


@pytest.mark.parametrize(
    ("reference", "hypothesis", "rate"),
    [
        (["yes", "turn left right now"], ["no", "turn left right now"], 1 / 5),
        (["go left", ""], ["go left", "um"], 1 / 2),
        ("turn\tleft\N{NO-BREAK SPACE}now", "turn left now", 0),
        (["go left", "5"], ["go left", "9"], 1 / 3),
        (["go left", "", "stop"], ["", "go left", "stop"], 4 / 3),
    ],
    ids=["pooled", "one empty reference", "white space", "short lines", "blank lines"],
)
def test_word_error_rates(reference, hypothesis, rate):
    assert sy.word_error_rate(reference, hypothesis) == rate


def test_an_empty_reference_has_insertions_but_no_rate():
    assert sy.word_error_rate("", "uh huh").reason == "no reference tokens"
    assert sy.edit_counts("", "uh huh").insertions == 2


def test_labels_that_look_missing_are_ordinary_classes():
    names = ["None", "NA", "nan", "null"]
    assert sy.confusion_matrix(names, names).matrix.trace() == 4


def test_one_class_resamples_are_left_out_and_counted():
    estimate = sy.bootstrap(sy.roc_auc, [1, 0, 0, 0, 0], [0.6, 0.9, 0.3, 0.2, 0.1], reps=20_000)
    assert estimate.value == 0.75
    assert 1 - estimate.reps_used / estimate.reps == pytest.approx(41 / 125, abs=0.012)
    assert "resamples left out" in str(estimate)


def test_percentile_with_infinity():
    assert [sy.percentile([1, 2, INF], p) for p in (0.5, 0.75)] == [2, INF]


@pytest.mark.parametrize("method", ["auto", "delong", "percentile"])
def test_bounds_of_a_nearly_perfect_area_stay_in_range(method):
    truth, scores = [0] * 20 + [1] * 10, [*range(20), 18.5, *range(21, 30)]
    estimate = sy.interval(sy.roc_auc, truth, scores, method=method)
    assert 0 < estimate.low < estimate.value == 0.995 < estimate.high <= 1


@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0), (-0.0, -0.0)])
def test_a_threshold_of_zero_has_no_sign(zeros):
    truth, scores = [1, 1, 0], [*zeros, -1.0]
    assert repr(sy.threshold_at_fpr(truth, scores, max_fpr=0)) == "0.0"
    assert repr(sy.best_threshold(truth, scores, metric=sy.accuracy).threshold) == "0.0"
