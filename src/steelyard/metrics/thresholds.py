"""Choosing a threshold, and what happens at one. Flagged means `score >= threshold`."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steelyard.inputs.columns import check_between
from steelyard.metrics import labels
from steelyard.metrics.curves import scores_of
from steelyard.metrics.declaration import Measure
from steelyard.metrics.options import check_options
from steelyard.metrics.registry import measure, measure_of
from steelyard.results import Undefined
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.rules import Budget, RecallFloor, Rule
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Column, Floats, Label
from steelyard.support.display import percent
from steelyard.support.errors import InputError, UndefinedMetricWarning


@dataclass(frozen=True)
class OperatingPoint:
    """The counts and rates at one threshold. A rate with nothing to count is `Undefined`."""

    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    recall: float
    fpr: float
    precision: float
    accuracy: float

    def precision_at_base_rate(self, base_rate: float) -> float:
        """The precision if recall and FPR carry over to where this share of rows is positive."""
        return precision_at_base_rate(self.recall, self.fpr, base_rate)


def _point(threshold: float, counts: Counts, weighted: bool) -> OperatingPoint:
    rates = labels.recall, labels.false_positive_rate, labels.precision, labels.accuracy
    values = (measure(rate).value(Confusion.binary(counts)) for rate in rates)
    tp, fn, fp, tn = map(float if weighted else int, counts)
    return OperatingPoint(threshold, tp, fp, fn, tn, *values)


def _warned(name: str, value: float, if_undefined: float | None) -> float:
    if not isinstance(value, Undefined):
        return value
    if if_undefined is None:
        warnings.warn(f"{name} is {value}.", UndefinedMetricWarning, stacklevel=3)
    return value if if_undefined is None else if_undefined


def threshold_at_fpr(
    y_true: Column,
    y_pred: Column = None,
    *,
    max_fpr: float,
    confidence: float | None = None,
    pos_label: Label = None,
    sample_weight: Column = None,
    if_undefined: float | None = None,
) -> float:
    """The highest of the thresholds with the best recall within a false-alarm budget.

    It is `inf` if only flagging nothing fits. With `confidence`, the false positive rate on new
    rows like these is within the budget with that probability (Tong, Feng and Li 2018). That
    needs independent, unweighted rows, and is undefined with too few negatives.

    >>> threshold_at_fpr([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_fpr=0.5)
    0.7
    """
    check_options({"max_fpr": max_fpr, "confidence": confidence, "if_undefined": if_undefined})
    scores = scores_of(y_true, y_pred, pos_label, sample_weight=sample_weight)
    threshold = threshold_by(scores, guaranteed(scores, Budget(max_fpr), confidence))
    return _warned("threshold_at_fpr", threshold, if_undefined)


def threshold_at_recall(
    y_true: Column,
    y_pred: Column = None,
    *,
    min_recall: float,
    confidence: float | None = None,
    pos_label: Label = None,
    sample_weight: Column = None,
    if_undefined: float | None = None,
) -> float:
    """The highest threshold whose recall is at least `min_recall`.

    Parameters
    ----------
    y_true : array or OperatingPoints
        The true labels, of two classes, or the operating points in place of both arrays.
    y_pred : array
        The scores, higher if positive.
    min_recall : float
        The share of the positives that must be flagged.
    confidence : float, optional
        Choose a lower threshold, so that the recall on new rows like these is at least
        `min_recall` with this probability. That needs independent, unweighted rows.

    Returns
    -------
    float
        The score of a positive, or `inf` for a `min_recall` of 0. `Undefined` without both
        classes, or with too few positives for the guarantee.

    Examples
    --------
    >>> threshold_at_recall([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], min_recall=0.95)
    0.7
    """
    check_options(
        {"min_recall": min_recall, "confidence": confidence, "if_undefined": if_undefined}
    )
    scores = scores_of(y_true, y_pred, pos_label, sample_weight=sample_weight)
    threshold = threshold_by(scores, guaranteed(scores, RecallFloor(min_recall), confidence))
    return _warned("threshold_at_recall", threshold, if_undefined)


def guaranteed(scores: Scores, rule: Rule, confidence: float | None) -> Rule | Undefined:
    """The rule to follow on these rows, so that `rule` holds on new ones with a confidence."""
    if confidence is None:
        return rule
    if scores.source.weighted:
        raise InputError("the guarantee holds only for unweighted rows.", "confidence")
    rows = int(rule.counted(*scores.class_totals(1)))
    if not rows:
        return Undefined(f"no {rule.noun}s")
    limit = rule.limit(rows)
    tolerated = limit if rule.is_cap else 1 - limit
    if (allowed := allowed_errors(rows, tolerated, confidence)) is not None:
        return type(rule)((allowed if rule.is_cap else rows - allowed) / rows)
    if not tolerated:
        return Undefined(f"no number of {rule.noun}s can guarantee a {rule.rate_name} of {limit:g}")
    return Undefined(
        f"{rows_needed(tolerated, confidence):,} {rule.noun}s are needed to guarantee "
        f"{percent(limit)} with {percent(confidence)} confidence, and there are {rows:,}"
    )


def threshold_by(scores: Scores, rule: Rule | Undefined) -> float:
    if isinstance(rule, Undefined):
        return rule
    threshold, steps = scores.threshold(rule), scores.summary
    if not (steps.negatives and steps.positives):
        return Undefined("no positives" if steps.negatives else "no negatives")
    if threshold is not None or not rule.is_cap:
        return math.inf if threshold is None else threshold
    at_infinity = scores.flagging(math.inf).summary.two_by_two()
    if rule.rate(at_infinity) > rule.limit(rule.whole(steps)):
        return Undefined(f"too many {rule.noun}s score inf for any threshold to fit")
    return math.inf


def allowed_errors(rows: int, rate: float, confidence: float) -> int | None:
    """The largest k with BinomialCDF(k; rows, rate) ≤ 1 − confidence."""
    import bisect

    from scipy.special import betaincc

    def risk(k: int) -> float:
        return float(betaincc(k + 1, rows - k, rate))

    fitting = bisect.bisect_right(range(rows), 1 - confidence, key=risk)
    return fitting - 1 if fitting else None


def rows_needed(rate: float, confidence: float) -> int:
    """The fewest rows among which no error at all shows that errors are rarer than `rate`."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-rate)) if rate < 1 else 1


def at_threshold(
    y_true: Column,
    y_pred: Column = None,
    *,
    threshold: float,
    pos_label: Label = None,
    sample_weight: Column = None,
) -> OperatingPoint:
    """The counts and rates when every score from `threshold` up is flagged.

    >>> point = at_threshold([1, 1, 0], [0.9, 0.5, 0.1], threshold=0.5)
    >>> point.tp, point.fp, point.recall
    (2, 0, 1.0)
    """
    check_options({"threshold": threshold})
    scores = scores_of(y_true, y_pred, pos_label, sample_weight=sample_weight)
    counts = scores.flagging(threshold).summary.two_by_two()
    return _point(threshold, counts, scores.source.weighted)


def best_threshold(
    y_true: Column,
    y_pred: Column = None,
    *,
    metric: Callable[..., Any] | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    base_rate: float | None = None,
    pos_label: Label = None,
    sample_weight: Column = None,
    **metric_args: Any,
) -> OperatingPoint:
    """The operating point with the best label metric (F1 by default), or with the least cost.

    Of equally good thresholds it takes the highest. Its rates flatter the model a little, as it
    was chosen on these rows: measure it on others with `at_threshold`. With `base_rate`, it is
    the best where that share of the rows is positive. Its counts and rates are those of these rows.

    >>> best_threshold([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]).threshold
    0.7
    >>> best_threshold([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], cost_fp=5, cost_fn=1).threshold
    0.9
    """
    merit: Callable[[Counts], Floats]
    chosen = None
    check_options({"base_rate": base_rate})
    if cost_fp is None and cost_fn is None:
        chosen = measure_of(metric or labels.f1, **metric_args)
        if chosen is None or chosen.metric.family.title != "Labels":
            raise InputError("pass one of steelyard's label metrics, such as sy.mcc.", "metric")
        chosen = chosen.but(base_rate=base_rate)
        merit = partial(_merit, chosen)
    elif metric is not None or metric_args:
        raise InputError("choose by a metric or by costs, not by both.", "metric")
    else:
        check_options({"cost_fp": cost_fp, "cost_fn": cost_fn})
        merit = partial(_saving, cost_fn, cost_fp, base_rate)
    scores = scores_of(y_true, y_pred, pos_label, sample_weight=sample_weight)
    return _best_point(scores, merit, chosen)


def cheapest_threshold(
    scores: Scores, cost_fp: float, cost_fn: float, base_rate: float | None = None
) -> float:
    return _best_point(scores, partial(_saving, cost_fn, cost_fp, base_rate), None).threshold


def _best_point(
    scores: Scores, merit: Callable[[Counts], Floats], chosen: Measure | None
) -> OperatingPoint:
    points = scores.best_points(merit)
    tp, fp = np.append(0, points.tp), np.append(0, points.fp)
    counts = Counts(tp, tp[-1] - tp, fp, fp[-1] - fp)
    merits = merit(counts)
    if chosen is not None:
        best = 0 if np.isnan(merits).all() else int(np.nanargmax(merits))
        _check_defined(chosen, Counts(*(part[best] for part in counts)))
    if points.thresholds[0] == math.inf:
        merits[0] = np.nan
    # Rounding must not break a tie.
    top = np.nanmax(merits)
    best = int(np.argmax(merits >= top - 1e-14 * abs(top)))
    threshold = points.thresholds[best - 1].item() + 0 if best else math.inf
    return _point(threshold, Counts(*(part[best] for part in counts)), scores.source.weighted)


def _merit(chosen: Measure, counts: Counts) -> Floats:
    return chosen.metric.merit(chosen.values(Confusion.binary(counts)))


def _saving(cost_fn: Any, cost_fp: Any, base_rate: float | None, counts: Counts) -> Floats:
    alarms, misses = counts.fp, counts.fn
    if base_rate is not None:
        alarms = alarms * (1 - base_rate) / np.where(alarms > 0, counts.negatives, 1)
        misses = misses * base_rate / np.where(misses > 0, counts.positives, 1)
    saving: Floats = -(float(cost_fn) * misses + float(cost_fp) * alarms)
    return saving


def _check_defined(chosen: Measure, best: Counts) -> None:
    value = chosen.value(Confusion.binary(best))
    if isinstance(value, Undefined):
        raise InputError(f"{chosen.metric.name} is {value} at every threshold.", "y_true")


def precision_at_base_rate(
    recall: float, fpr: float, base_rate: float, *, if_undefined: float | None = None
) -> float:
    """The precision of a detector where `base_rate` of the rows are positive.

    recall·b / (recall·b + fpr·(1 − b)). It assumes that recall and FPR carry over.

    >>> round(precision_at_base_rate(0.8, 0.008, 0.0001), 4)
    0.0099
    """
    check_between(base_rate, "base_rate")
    check_options({"if_undefined": if_undefined})
    return _warned("precision_at_base_rate", carried_over(recall, fpr, base_rate), if_undefined)


def carried_over(recall: float, fpr: float, base_rate: float) -> float:
    for name, rate in (("recall", recall), ("fpr", fpr)):
        if isinstance(rate, Undefined):
            return rate
        check_between(rate, name)
    finds, alarms = recall * base_rate, fpr * (1 - base_rate)
    return (
        float(finds / (finds + alarms)) if finds + alarms else Undefined("no positive predictions")
    )
