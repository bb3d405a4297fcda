"""The advice in docs/migrating.md on scikit-learn's search for a threshold."""

import math

import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import steelyard as sy


def tuned(scoring):
    data = make_classification(300, weights=[0.8], flip_y=0.1, random_state=0)
    search = TunedThresholdClassifierCV(
        LogisticRegression(), scoring=scoring, thresholds=20, cv=3, store_cv_results=True
    )
    return search.fit(*data)


@pytest.mark.parametrize(("metric", "theirs"), [(sy.f1, "f1"), (sy.mcc, "matthews_corrcoef")])
def test_if_undefined_gives_the_threshold_of_scikit_learns_own_metric(metric, theirs):
    ours, expected = tuned(make_scorer(metric, if_undefined=0)), tuned(theirs)
    assert ours.best_threshold_ == expected.best_threshold_
    assert ours.best_score_ == pytest.approx(expected.best_score_)


def test_without_it_some_thresholds_score_nan_and_a_warning_names_it():
    with pytest.warns(sy.UndefinedMetricWarning, match="if_undefined"):
        search = tuned(make_scorer(sy.mcc))
    assert any(map(math.isnan, search.cv_results_["scores"]))
