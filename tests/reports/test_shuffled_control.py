"""The shuffled-label control flags a leak and passes an honest pipeline."""

import pickle

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import steelyard as sy

pytestmark = pytest.mark.slow

Y_TRAIN, Y_TEST = np.arange(60) % 2, np.arange(200) % 2
X_TRAIN, X_TEST = (
    np.random.default_rng(len(y)).normal(y[:, None] * (np.arange(30) < 5), size=(len(y), 30))
    for y in (Y_TRAIN, Y_TEST)
)


def fitted(features, labels):
    return make_pipeline(SelectKBest(k=8), RidgeClassifier()).fit(features, labels)


def honest(labels):
    return fitted(X_TRAIN, labels).decision_function(X_TEST)


def leaking(labels):
    """The test rows and their labels have slipped into the training set."""
    model = fitted(np.vstack([X_TRAIN, X_TEST]), np.concatenate([labels, Y_TEST]))
    return model.decision_function(X_TEST)


@pytest.mark.parametrize(("pipeline", "leak"), [(honest, False), (leaking, True)])
@pytest.mark.parametrize("metric", [sy.roc_auc, sy.error_rate])
def test_verdict(pipeline, leak, metric):
    def predict(labels):
        return pipeline(labels) if metric is sy.roc_auc else pipeline(labels) > 0

    result = sy.shuffled_label_control(predict, Y_TRAIN, Y_TEST, metric=metric)
    assert result.leak is leak
    assert ("Leak:" in str(result)) is leak
    assert result.chance == pytest.approx(0.5, abs=0.02)


def test_each_round_can_be_reproduced_from_its_seed():
    result = sy.shuffled_label_control(honest, Y_TRAIN, Y_TEST, rounds=3, seed=5)
    again = [
        roc_auc_score(Y_TEST, honest(sy.shuffle_labels(Y_TRAIN, seed=s))) for s in result.seeds
    ]
    assert result.values == pytest.approx(again)
    assert len(set(result.values)) == 3
    assert pickle.loads(pickle.dumps(result)) == result


def test_constant_predictions_are_no_leak():
    assert not sy.shuffled_label_control(lambda _: np.ones(200), Y_TRAIN, Y_TEST, rounds=3).leak


def test_f1_copes_with_shuffles_that_leave_no_true_positive():
    rare = np.arange(200) < 4
    assert sy.shuffled_label_control(lambda _: rare, rare, rare, metric=sy.f1, rounds=5).leak


def test_a_value_for_each_class_is_refused():
    with pytest.raises(sy.InputError, match="metric"):
        sy.shuffled_label_control(lambda y: y, Y_TRAIN, Y_TRAIN, metric=sy.f1, average=None)


def test_shuffling_keeps_the_labels_and_follows_the_seed():
    labels = np.arange(50)
    first, again, other = (sy.shuffle_labels(labels, seed=seed).tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert sorted(first) == labels.tolist() == list(range(50))
