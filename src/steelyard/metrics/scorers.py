"""Metrics as scorers for scikit-learn's searches and cross-validation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from steelyard.metrics.registry import DECLARED, measure_of, unwrapped
from steelyard.support.errors import InputError

# What an estimator is asked for, by the family of the metric.
_RESPONSES = {
    "Labels": "predict",
    "Regression": "predict",
    "Scores": ("decision_function", "predict_proba"),
    "Probabilities": "predict_proba",
}


class _Nearness:
    """Minus a metric's distance from its best value."""

    def __init__(self, metric: Callable[..., Any]) -> None:
        self.metric, self.__name__ = metric, metric.__name__

    def __call__(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, **options: Any
    ) -> float:
        value = self.metric(y_true, y_pred, sample_weight=sample_weight, **options)
        return float(DECLARED[self.metric].merit(np.asarray(value)))


def scorer(metric: Callable[..., Any], **metric_args: Any) -> Any:
    """A metric as a scikit-learn scorer, with the right sign and the right kind of predictions.

    A label metric that has no value scores 0, or 1 if lower is better, because
    `TunedThresholdClassifierCV` would take NaN for the best score. It needs scikit-learn.

    Parameters
    ----------
    metric : function
        One of steelyard's metrics of labels, scores, probabilities or numbers.
    **metric_args
        The metric's own keywords.

    Returns
    -------
    callable
        For `scoring=`. As always in scikit-learn, higher is better, so a loss is negated.

    Examples
    --------
    >>> import steelyard as sy
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0], [0], [0]], [0, 0, 1]
    >>> scorer(sy.mcc)(DummyClassifier().fit(X, y), X, y)
    0.0
    """
    from sklearn.metrics import make_scorer

    measure, (function, _, keywords) = measure_of(metric, **metric_args), unwrapped(metric)
    family = measure and measure.metric.family
    if not (measure and family and "y_true" in family.inputs and family.title in _RESPONSES):
        problem = "pass one of steelyard's metrics of labels, scores, probabilities or numbers."
        raise InputError(problem, "metric")
    declared, is_loss = measure.metric, measure.metric.better == "lower"
    options = keywords | metric_args
    if family.title == "Labels" and options.get("if_undefined") is None:
        options["if_undefined"] = float(is_loss)
    return make_scorer(
        _Nearness(function) if declared.better == "nearer" else function,
        response_method=_RESPONSES[family.title],
        greater_is_better=not is_loss,
        **options,
    )
