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
from steelyard.metrics.declaration import Measure, measure, measure_of
from steelyard.metrics.options import check_options
from steelyard.results import Undefined
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.rules import Budget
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
    if confidence is not None and scores.source.weighted:
        raise InputError("the guarantee holds only for unweighted rows.", "confidence")
    budget = budget_for(scores, max_fpr, confidence)
    threshold = budget if isinstance(budget, Undefined) else threshold_within(scores, budget)
    return _warned("threshold_at_fpr", threshold, if_undefined)


def budget_for(scores: Scores, max_fpr: float, confidence: float | None) -> Budget | Undefined:
    """The budget to keep on these rows, so that `max_fpr` holds on new ones with a confidence."""
    if confidence is None:
        return Budget(max_fpr)
    negatives = int(scores.class_totals(1)[0])
    if not negatives:
        return Undefined("no negatives")
    allowed = allowed_false_positives(negatives, max_fpr, confidence)
    if allowed is None:
        return Undefined(_too_few_negatives(negatives, max_fpr, confidence))
    return Budget(allowed / negatives)


def threshold_within(scores: Scores, budget: Budget) -> float:
    threshold, steps = scores.threshold(budget), scores.summary
    if not (steps.negatives and steps.positives):
        return Undefined("no positives" if steps.negatives else "no negatives")
    if threshold is None and steps.negatives_at_infinity / steps.negatives > budget.max_fpr:
        return Undefined("too many negatives score inf for any threshold to fit")
    return math.inf if threshold is None else threshold


def allowed_false_positives(negatives: int, max_fpr: float, confidence: float) -> int | None:
    """The largest k with BinomialCDF(k; negatives, max_fpr) ≤ 1 − confidence."""
    import bisect

    from scipy.special import betaincc

    def risk(k: int) -> float:
        return float(betaincc(k + 1, negatives - k, max_fpr))

    fitting = bisect.bisect_right(range(negatives), 1 - confidence, key=risk)
    return fitting - 1 if fitting else None


def negatives_needed(max_fpr: float, confidence: float) -> int:
    """The fewest negatives among which no false positive at all shows that a budget holds."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-max_fpr))


def _too_few_negatives(negatives: int, max_fpr: float, confidence: float) -> str:
    if max_fpr == 0:
        return "no number of negatives can guarantee a false positive rate of 0"
    return (
        f"{negatives_needed(max_fpr, confidence):,} negatives are needed to guarantee "
        f"{percent(max_fpr)} with {percent(confidence)} confidence, and there are {negatives:,}"
    )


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
    pos_label: Label = None,
    sample_weight: Column = None,
    **metric_args: Any,
) -> OperatingPoint:
    """The operating point with the best label metric (F1 by default), or with the least cost.

    Of equally good thresholds it takes the highest. Its rates flatter the model a little, as it
    was chosen on these rows: measure it on others with `at_threshold`.

    >>> best_threshold([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]).threshold
    0.7
    >>> best_threshold([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], cost_fp=5, cost_fn=1).threshold
    0.9
    """
    merit: Callable[[Counts], Floats]
    chosen = None
    if cost_fp is None and cost_fn is None:
        chosen = measure_of(metric or labels.f1, **metric_args)
        if chosen is None or chosen.metric.family.title != "Labels":
            raise InputError("pass one of steelyard's label metrics, such as sy.mcc.", "metric")
        merit = partial(_merit, chosen)
    elif metric is not None or metric_args:
        raise InputError("choose by a metric or by costs, not by both.", "metric")
    else:
        check_between(cost_fp, "cost_fp", 0, 1e300)
        check_between(cost_fn, "cost_fn", 0, 1e300)
        merit = partial(_saving, cost_fn, cost_fp)
    scores = scores_of(y_true, y_pred, pos_label, sample_weight=sample_weight)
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
    threshold = points.thresholds[best - 1].item() if best else math.inf
    return _point(threshold, Counts(*(part[best] for part in counts)), scores.source.weighted)


def _merit(chosen: Measure, counts: Counts) -> Floats:
    values = chosen.values(Confusion.binary(counts))
    return values if chosen.metric.better == "higher" else -values


def _saving(cost_fn: Any, cost_fp: Any, counts: Counts) -> Floats:
    saving: Floats = -(float(cost_fn) * counts.fn + float(cost_fp) * counts.fp)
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
    check_options({"base_rate": base_rate, "if_undefined": if_undefined})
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
