"""`sy.scorer`, in scikit-learn's search for a threshold and in its cross-validation."""

import math
import pickle

import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, cross_val_score

import steelyard as sy

pytestmark = pytest.mark.slow


def tuned(scoring):
    data = make_classification(300, weights=[0.8], flip_y=0.1, random_state=0)
    search = TunedThresholdClassifierCV(
        LogisticRegression(), scoring=scoring, thresholds=20, cv=3, store_cv_results=True
    )
    return search.fit(*data)


@pytest.mark.parametrize(("metric", "theirs"), [(sy.f1, "f1"), (sy.mcc, "matthews_corrcoef")])
def test_a_scorer_gives_the_threshold_of_scikit_learns_own_metric(metric, theirs):
    ours, expected = tuned(sy.scorer(metric)), tuned(theirs)
    assert ours.best_threshold_ == expected.best_threshold_
    assert ours.best_score_ == pytest.approx(expected.best_score_)


def test_without_it_some_thresholds_score_nan_and_a_warning_names_it():
    with pytest.warns(sy.UndefinedMetricWarning, match=r"sy\.scorer\(sy\.mcc\), as TunedThreshold"):
        search = tuned(make_scorer(sy.mcc))
    assert any(map(math.isnan, search.cv_results_["scores"]))


@pytest.mark.parametrize("metric", [sy.precision, sy.negative_likelihood_ratio, sy.error_rate])
def test_no_threshold_scores_nan(metric):
    assert not any(map(math.isnan, tuned(sy.scorer(metric)).cv_results_["scores"]))


def folds(scoring):
    data = make_classification(200, flip_y=0.2, random_state=0)
    return cross_val_score(LogisticRegression(), *data, scoring=scoring, error_score="raise")


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        (sy.average_precision, "average_precision"),
        (sy.cross_entropy, "neg_log_loss"),
        (sy.mae, "neg_mean_absolute_error"),
    ],
)
def test_a_scorer_has_the_sign_and_the_predictions_of_scikit_learns(metric, theirs):
    assert folds(pickle.loads(pickle.dumps(sy.scorer(metric)))) == pytest.approx(folds(theirs))


def test_nearer_to_the_best_value_scores_higher():
    slopes = folds(make_scorer(sy.calibration_slope, response_method="predict_proba"))
    assert folds(sy.scorer(sy.calibration_slope)) == pytest.approx(-abs(slopes - 1))


def test_a_metric_of_text_is_refused():
    with pytest.raises(sy.InputError, match="labels, scores, probabilities or numbers"):
        sy.scorer(sy.word_error_rate)
