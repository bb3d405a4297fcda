"""Where there is no value, the answer is a NaN with a reason, and a warning."""

import math
import pickle
from functools import partial

import pytest

import steelyard as sy

NO_VALUE = [
    (sy.precision, [1, 0], [0, 0], "no positive predictions"),
    (sy.recall, [0, 0], [1, 0], "no positives"),
    (sy.specificity, [1, 1], [1, 0], "no negatives"),
    (sy.negative_predictive_value, [1, 0], [1, 1], "no negative predictions"),
    (sy.f1, [1, 0], [0, 1], "no true positives"),
    (partial(sy.f_beta, beta=2), [1, 0], [0, 1], "no true positives"),
    (sy.jaccard, [0], [0], "no positives and no positive predictions"),
    (sy.mcc, [1, 0], [1, 1], "one class in the predictions"),
    (sy.cohen_kappa, [1, 1], [1, 1], "one class only"),
    (sy.equal_error_rate, [1, 1], [1, 2], "no negatives"),
    (partial(sy.recall_at_fpr, max_fpr=0.1), [0, 0], [1, 2], "no positives"),
    (partial(sy.partial_roc_auc, max_fpr=0.1), [1, 1], [1, 2], "no negatives"),
    (partial(sy.precision_at_recall, min_recall=0.5), [0, 0], [1, 2], "no positives"),
    (partial(sy.roc_auc, sample_weight=[0, 1]), [1, 0], [1, 2], "no positives"),
    (sy.explained_variance, [3, 3], [1, 2], "the truth is constant"),
    (partial(sy.r2, sample_weight=[0, 1, 1]), [9, 3, 3], [1, 2, 3], "the truth is constant"),
    (sy.character_error_rate, [""], ["a"], "no reference tokens"),
]


@pytest.mark.parametrize(("metric", "truth", "guess", "reason"), NO_VALUE)
class TestEachReason:
    def test_warns_at_the_caller(self, metric, truth, guess, reason):
        with pytest.warns(sy.UndefinedMetricWarning, match=reason) as caught:
            value = metric(truth, guess)
        assert math.isnan(value)
        assert value.reason == reason
        assert [warning.filename for warning in caught] == [__file__]

    @pytest.mark.filterwarnings("error")
    def test_a_chosen_value_is_returned_silently(self, metric, truth, guess, reason):
        assert metric(truth, guess, if_undefined=-7) == -7

    def test_carries_through_inference(self, metric, truth, guess, reason):
        for estimate in (sy.bootstrap, sy.interval):
            result = estimate(metric, truth, guess, reps=10)
            assert result.value.reason == result.low.reason == result.high.reason == reason
        assert sy.compare(metric, truth, guess, guess, reps=10).p_value.reason == reason


def test_prints_and_pickles_with_its_reason():
    value = pickle.loads(pickle.dumps(sy.Undefined("no positives")))
    assert isinstance(value, float)
    assert {str(value), repr(value), f"{value:.3f}"} == {"undefined (no positives)"}


def test_a_total_miss_counts_as_zero_in_dice_averages_and_resamples():
    assert sy.dice([1, 0], [0, 1]) == 0
    assert sy.f1(list("aab"), list("aaa"), average="macro") == pytest.approx(0.4)
    # A third of the resamples lack the one true positive, and nearly none lack every positive.
    estimate = sy.bootstrap(sy.f1, [1] * 10 + [0], [1] + [0] * 10)
    assert (estimate.low, estimate.reps_used) == (0, 2000)


def test_a_chosen_value_applies_to_each_class():
    precision = partial(sy.precision, list("ab"), list("aa"))
    assert precision(average="macro", if_undefined=1) == 0.75
    assert precision(average=None, if_undefined=-1).tolist() == [0.5, -1]
    with pytest.warns(sy.UndefinedMetricWarning, match="position 1"):
        assert precision(average=None) == pytest.approx([0.5, math.nan], nan_ok=True)


def test_an_undefined_output_is_named():
    truth = [[1, 5], [2, 5]]
    with pytest.warns(sy.UndefinedMetricWarning, match="constant for output 1"):
        sy.r2(truth, truth, multioutput="uniform_average")


def test_eps_clips_cross_entropy_only_when_asked():
    assert sy.cross_entropy([1], [0.0], eps=1e-3, base=10) == pytest.approx(3)
    assert sy.cross_entropy([1, 1], [0.0, 0.5], sample_weight=[0, 1], base=2) == 1
