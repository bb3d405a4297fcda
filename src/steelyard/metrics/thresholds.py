"""Choosing a threshold, and what happens at one. Flagged means `score >= threshold`."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steelyard.chunked.steps import exact_within
from steelyard.inputs.columns import check_between
from steelyard.metrics import labels
from steelyard.metrics.curves import score_rows
from steelyard.metrics.declaration import Measure, measure, measure_of
from steelyard.metrics.options import check_options, is_summary
from steelyard.metrics.scores import read_scores
from steelyard.results import Undefined
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.score_sample import ScoreSample, flagged
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Array, Column, Floats, Label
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


def _point(threshold: float, matrix: ConfusionMatrix) -> OperatingPoint:
    rates = labels.recall, labels.false_positive_rate, labels.precision, labels.accuracy
    values = (measure(rate).value(matrix) for rate in rates)
    return OperatingPoint(threshold, matrix.tp, matrix.fp, matrix.fn, matrix.tn, *values)


@dataclass(frozen=True)
class WithinBudget:
    """The confusion matrix at the threshold that a sample, or each resample, chooses for itself."""

    max_fpr: float

    def extract(self, summary: Steps) -> Array:
        with np.errstate(all="ignore"):
            steps = exact_within(summary, self.max_fpr)
            return steps.counts_at(steps.step_within(self.max_fpr))

    def summary(self, extracted: Array) -> ConfusionMatrix:
        return ConfusionMatrix._binary(extracted)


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
    sample = read_scores(y_true, y_pred, {"pos_label": pos_label, "sample_weight": sample_weight})
    if confidence is not None and sample.weighted:
        raise InputError("the guarantee holds only for unweighted rows.", "confidence")
    threshold = choose_threshold(sample.summary, max_fpr, confidence)
    return _warned("threshold_at_fpr", threshold, if_undefined)


def choose_threshold(steps: Steps, max_fpr: float, confidence: float | None = None) -> float:
    if steps.negatives == 0:
        return Undefined("no negatives")
    if confidence is not None:
        allowed = allowed_false_positives(int(steps.negatives), max_fpr, confidence)
        if allowed is None:
            return Undefined(_too_few_negatives(int(steps.negatives), max_fpr, confidence))
        max_fpr = allowed / steps.negatives
    if steps.positives == 0:
        return Undefined("no positives")
    steps = exact_within(steps, max_fpr)
    step = int(steps.step_within(max_fpr)[0])
    assert steps.scores is not None
    if step == 0 and steps.negatives_at_infinity / steps.negatives > max_fpr:
        return Undefined("too many negatives score inf for any threshold to fit")
    threshold: float = steps.scores[step - 1].item() if step else math.inf
    return threshold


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
    if is_summary(y_true, y_pred, sample_weight, OperatingPoints):
        reached = np.count_nonzero(flagged(y_true.thresholds, threshold))
        return _point(threshold, ConfusionMatrix._binary(_all_counts(y_true)[reached]))
    sample = score_rows(y_true, y_pred, sample_weight, pos_label)
    return _point(threshold, sample.flagging(threshold).summary)


def _all_counts(points: OperatingPoints) -> Array:
    """TP, FN, FP and TN when flagging nothing, and then at each operating point."""
    tp, fp = np.append(0, points.tp), np.append(0, points.fp)
    return np.column_stack([tp, tp[-1] - tp, fp, fp[-1] - fp])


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
    merit: Callable[[Array], Floats]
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
        merit = partial(_saving, np.array([cost_fn, cost_fp], np.float64))
    points = y_true
    if not is_summary(y_true, y_pred, sample_weight, OperatingPoints):
        sample = score_rows(y_true, y_pred, sample_weight, pos_label)
        points = sample.points() if isinstance(sample, ScoreSample) else sample.best_points(merit)
    counts = _all_counts(points)
    merits = merit(counts)
    if chosen is not None:
        _check_defined(chosen, counts[0 if np.isnan(merits).all() else np.nanargmax(merits)])
    if points.thresholds[0] == math.inf:
        merits[0] = np.nan
    # Rounding must not break a tie.
    top = np.nanmax(merits)
    best = int(np.argmax(merits >= top - 1e-14 * abs(top)))
    threshold = points.thresholds[best - 1].item() if best else math.inf
    return _point(threshold, ConfusionMatrix._binary(counts[best]))


def _merit(chosen: Measure, counts: Array) -> Floats:
    values = chosen.values(ConfusionMatrix._binary(counts))
    return values if chosen.metric.better == "higher" else -values


def _saving(costs: Floats, counts: Array) -> Floats:
    saving: Floats = -(counts[:, 1:3] * costs).sum(axis=1)
    return saving


def _check_defined(chosen: Measure, best_counts: Array) -> None:
    value = chosen.value(ConfusionMatrix._binary(best_counts))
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
