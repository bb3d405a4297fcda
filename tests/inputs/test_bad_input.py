"""Each mistake is refused with its argument, its first bad row and a mend."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import steelyard as sy

Y, S = [1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]
HALVES = [[0.5, 0.5]] * 4
MATRIX, POINTS = sy.confusion_matrix(Y, Y), sy.operating_points(Y, S)

MISTAKES = {
    "y_true: expected a list .* not generator": lambda: sy.accuracy((y for y in Y), Y),
    "y_true: expected a list .* not set": lambda: sy.accuracy({0, 1}, [0, 1]),
    "y_pred: it is missing": lambda: sy.accuracy(Y),
    "y_pred: its pandas index differs": lambda: sy.accuracy(pd.Series(Y), pd.Series(Y)[::-1]),
    "sample_weight: its pandas index": lambda: sy.mse(
        pd.Series(Y), S, sample_weight=pd.Series(S)[::-1]
    ),
    "y_true, row 0: .* true labels come first": lambda: sy.roc_auc(S, Y),
    "y_true, row 3: 2 is a third label": lambda: sy.roc_auc([0, 1, 0, 2, 1], [*S, 0]),
    "y_true, row 1: the value is missing": lambda: sy.accuracy(["a", math.nan], ["a", "a"]),
    "y_true: there are 3 labels .* average=": lambda: sy.f1([0, 1, 2], [0, 1, 2]),
    "y_pred: it has no label in common": lambda: sy.accuracy(Y, list("1010")),
    "y_pred: it has 2 columns.*argmax": lambda: sy.accuracy(Y, HALVES),
    "y_pred: it has 3 columns. Pass the one": lambda: sy.equal_error_rate(Y, np.ones((4, 3))),
    "y_pred: it has 2 columns and y_true has 1": lambda: sy.mse(Y, HALVES),
    "y_pred: its shape is": lambda: sy.mse(Y, np.zeros((4, 2, 2))),
    "y_pred.* differ in length": lambda: sy.mse([1, 2], [[1], [1, 2]]),
    "y_pred, row 1: 'high' is not a number": lambda: sy.roc_auc([0, 1], [0.5, "high"]),
    "y_pred, row 1: inf is not a finite": lambda: sy.r2([1, 2], [1, math.inf]),
    "y_true, row 0: the value is missing": lambda: sy.mae(
        [math.nan, 1], S[:2], sample_weight=[0, 1]
    ),
    "pos_label: 'c' occurs nowhere": lambda: sy.recall(list("ab"), list("ab"), pos_label="c"),
    "labels: .* each once": lambda: sy.f1(Y, Y, labels=[0, 0], average="macro"),
    "labels: it names 3 classes": lambda: sy.cross_entropy(Y, HALVES, labels=[0, 1, 2]),
    "y_true, row 1: the class 0 is not among": lambda: sy.confusion_matrix(Y, Y, labels=[1, 2]),
    "y_pred: it has 3 columns .* labels": lambda: sy.cross_entropy([1, 2], [[0.5, 0.25, 0.25]] * 2),
    "y_true, row 0: a one-hot row": lambda: sy.cross_entropy(HALVES, HALVES),
    "log_probs, row 0: .* negate": lambda: sy.perplexity_from_log_probs(S),
    "average: 'mean' is not one of": lambda: sy.f1(Y, Y, average="mean"),
    "max_fpr: 5 .* Write 1% as 0.01": lambda: sy.recall_at_fpr(Y, S, max_fpr=5),
    "max_fpr: 0 is not": lambda: sy.partial_roc_auc(Y, S, max_fpr=0),
    "threshold: nan": lambda: sy.at_threshold(Y, S, threshold=math.nan),
    "beta: 0": lambda: sy.f_beta(Y, Y, beta=0),
    "base: 1": lambda: sy.cross_entropy(Y, S, base=1),
    "k: 1.5": lambda: sy.top_k_accuracy(Y, HALVES, k=1.5),
    "k: 5": lambda: sy.proportion_interval(5, 4),
    "tp: -1": lambda: sy.ConfusionMatrix.from_counts(tp=-1, fn=0, fp=0, tn=0),
    "cost_fn": lambda: sy.best_threshold(Y, S, cost_fp=1),
    "metric: .* not by both": lambda: sy.best_threshold(Y, S, metric=sy.f1, cost_fp=1, cost_fn=1),
    "metric: .* label metrics": lambda: sy.best_threshold(Y, S, metric=sy.roc_auc),
    "y_true: this reads OperatingPoints": lambda: sy.roc_auc(MATRIX),
    "sample_weight: a summary already": lambda: sy.roc_auc(POINTS, sample_weight=Y),
    "pos_label: .* cannot be added": lambda: POINTS + sy.operating_points(Y, S, pos_label=0),
    "clusters: a summary has no rows": lambda: sy.bootstrap(sy.f1, MATRIX, clusters=Y),
    "clusters: it has 2 rows": lambda: sy.bootstrap(sy.f1, Y, Y, clusters=[0, 1]),
    "clusters, row 1: .* missing": lambda: sy.bootstrap(sy.f1, Y, Y, clusters=[0, None, 1, 1]),
    "reps: 0": lambda: sy.bootstrap(sy.f1, Y, Y, reps=0),
    "seed: -1": lambda: sy.bootstrap(sy.f1, Y, Y, seed=-1),
    "level: 95": lambda: sy.interval(sy.f1, Y, Y, level=95),
    "metric: 'f1' is not a function": lambda: sy.bootstrap("f1", Y, Y),
    "metric: .* each class": lambda: sy.bootstrap(sy.f1, Y, Y, average=None),
    "metric: .* one number": lambda: sy.bootstrap(sy.best_threshold, Y, S),
    "method: 'wilson' is for shares of rows, and not for mcc": lambda: sy.interval(
        sy.mcc, Y, Y, method="wilson"
    ),
    "method: 'wilson' assumes": lambda: sy.interval(sy.recall, Y, Y, method="wilson", clusters=Y),
    "method: 'delong' is for": lambda: sy.compare(sy.accuracy, Y, Y, Y, method="delong"),
    "b, row 3: .* missing": lambda: sy.compare(sy.mse, Y, S, [1, 1, 1, math.nan]),
    "b: its pandas index": lambda: sy.compare(sy.mse, Y, pd.Series(S), pd.Series(S)[::-1]),
    "confidence: .* unweighted": lambda: sy.threshold_at_fpr(
        Y, S, max_fpr=0.5, confidence=0.9, sample_weight=S
    ),
    "stratified: .* no classes": lambda: sy.bootstrap(sy.mse, Y, S, stratified=True),
    "clusters, row 1: .* several classes": lambda: sy.bootstrap(
        sy.f1, Y, Y, stratified=True, clusters=[0, 0, 1, 2]
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(message):
    with pytest.raises(sy.InputError, match=f"^{message}"):
        MISTAKES[message]()


def test_the_error_is_a_value_error_that_pickles_with_its_place():
    with pytest.raises(ValueError, match="row 1") as caught:
        sy.mse([1, 2, 3], [1, math.nan, math.nan])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.argument, copy.row, str(copy)) == ("y_pred", 1, str(caught.value))


def test_columns_named_in_another_order_are_not_paired_by_position():
    truth = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    with pytest.raises(sy.InputError, match="y_pred"):
        sy.mse(truth, truth[["b", "a"]])


def test_the_order_of_labels_does_not_name_the_positive_class():
    assert sy.brier_score([1, 0], [0.9, 0.1], labels=[1, 0]) == pytest.approx(0.01)
    with pytest.raises(sy.InputError, match="pos_label"):
        sy.brier_score(["spam", "ham"], [0.9, 0.1], labels=["spam", "ham"])
