"""Metrics of scores, of which only the order matters."""

from typing import Any, Unpack

import numpy as np

from steelyard.inputs.columns import check_between
from steelyard.metrics.declaration import Baseline, Shape
from steelyard.metrics.formula import Outcome, Share, divide, only_where
from steelyard.metrics.label_family import (
    ClassOptions,
    MatrixOptions,
)
from steelyard.metrics.registry import metric
from steelyard.metrics.score_family import (
    CLASS_SCORES,
    RANDOM_AREA,
    RANDOM_PRECISION,
    SCORES,
    SYMMETRIC_SCORES,
    or_frequencies,
    prevalence_of,
)
from steelyard.summaries.confusion import Counts
from steelyard.summaries.rules import Budget
from steelyard.summaries.steps import Steps, at_step, leeway
from steelyard.summaries.terms import class_factors
from steelyard.support.arrays import Numbers
from steelyard.support.traced import untraced


def with_both_classes(steps: Steps | Counts, values: Any) -> Any:
    values = only_where(steps.positives > 0, values, "no positives")
    return only_where(steps.negatives > 0, values, "no negatives")


def _precision(tp: Any, fp: Any) -> Any:
    # Where nothing is flagged yet, this gives a precision of 0 that no positive weighs.
    return tp / (tp + fp + 5e-308)


def _false_positives(tp: Any, fp: Any) -> Any:
    return fp


def roc_area(steps: Steps) -> Numbers:
    beaten = steps.sum_term(_false_positives)
    if steps.tied:
        beaten = (beaten + steps.sum_term(_false_positives, above=True)) / 2
    pairs = steps.positives * steps.negatives
    return with_both_classes(steps, (pairs - beaten) / pairs)


_ROC_NAMES = "AUROC", "c-statistic", "concordance"


@metric(
    SYMMETRIC_SCORES,
    "ROC AUC",
    (0, 1),
    "higher",
    or_frequencies(RANDOM_AREA),
    _ROC_NAMES,
    shape=Shape.PAIRWISE,
    sums_steps=True,
)
def roc_auc(steps: Steps, **_: Unpack[ClassOptions]) -> Outcome:
    """The chance that a positive scores above a negative, with a tie counting half.

    The area under the ROC curve. Undefined without both classes. Given a column of scores for
    each class, it averages each class against the rest.

    >>> roc_auc([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6])
    0.75
    """
    return roc_area(steps)


_AP_NAMES = "AP", "AUPRC", "PR AUC"


@metric(
    CLASS_SCORES,
    "average precision",
    (0, 1),
    "higher",
    or_frequencies(RANDOM_PRECISION),
    _AP_NAMES,
    sums_steps=True,
)
def average_precision(
    steps: Steps, *, base_rate: float | None = None, **_: Unpack[ClassOptions]
) -> Outcome:
    """The mean, over the positives, of the precision at each one's score.

    The area under the steps of the precision-recall curve, never a trapezoid. Undefined without
    both classes. Given a column of scores for each of three classes or more, it averages each
    against the rest. Two columns are read as the positive class's alone.

    >>> round(average_precision([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]), 4)
    0.8333
    """
    if base_rate is None:
        return with_both_classes(steps, steps.sum_term(_precision) / steps.positives)
    negative, positive = class_factors(*steps.sizes[::-1], base_rate)
    total = steps.sum_over_positives(_precision(steps.tp * positive, steps.fp * negative))
    return with_both_classes(steps, total / steps.positives)


_DIAGONAL = Baseline(
    "max_fpr² / 2, or 0.5 if standardized (a random score)",
    lambda m, steps: 0.5 if m.options["standardized"] else m.options["max_fpr"] ** 2 / 2,
)


@metric(
    SCORES,
    "partial ROC AUC",
    (0, 1),
    "higher",
    _DIAGONAL,
    ("pAUC",),
    sums_steps=True,
    bounds_under=lambda options: (0, 1 if options["standardized"] else options["max_fpr"]),
)
def partial_roc_auc(
    steps: Steps, *, max_fpr: float, standardized: bool = False, **_: Unpack[MatrixOptions]
) -> Outcome:
    """The area under the ROC curve up to a false positive rate.

    At most `max_fpr`. If `standardized`, McClish's rescaling makes chance 0.5 and perfection 1.
    Undefined without both classes.

    >>> partial_roc_auc([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_fpr=0.5)
    0.25
    """
    if max_fpr == 0:
        check_between(max_fpr, "max_fpr", ends=False)
    limit = max_fpr * steps.sizes[1]
    # A positive counts fully from its step on, and along a ramp across the negatives it ties with.
    ramp = np.clip(limit, steps.fp_above, steps.fp) - steps.fp_above
    ramp *= ramp / np.maximum(2 * (steps.fp - steps.fp_above), 5e-308)
    area = steps.sum_over_positives(np.maximum(limit - steps.fp, 0) + ramp)
    area = with_both_classes(steps, area / (steps.positives * steps.negatives))
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2 if standardized else area


@metric(
    SCORES,
    "equal error rate",
    (0, 1),
    "lower",
    RANDOM_AREA,
    ("EER", "crossover error rate"),
    shape=Shape.ROUGH,
)
def equal_error_rate(steps: Steps, **_: Unpack[MatrixOptions]) -> Outcome:
    """The false positive rate at which as large a share of the positives is missed.

    Read off the ROC curve, along the straight line between the two nearest points. Undefined
    without both classes.

    >>> equal_error_rate([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    positives, negatives = steps.positives, steps.negatives
    sizes = steps.sizes
    before = steps.last_step(lambda tp, fp: tp / sizes[0] + fp / sizes[1] <= 1)
    after = np.minimum(before + 1, steps.tp.shape[-1] - 1)
    missed, missed_after = (1 - at_step(steps.tp, step) / positives for step in (before, after))
    start, end = (at_step(fp, after) / negatives for fp in (steps.fp_above, steps.fp))
    along = (missed - start) / (end - start + missed - missed_after)
    rate = untraced(np.where(start >= missed, missed, start + along * (end - start)))
    # The crossing moves with the rows, and that alone decides each row's influence.
    held = steps.holding(before, lambda c: c.tp / c.positives + c.fp / c.negatives)
    moved = held.fp / negatives
    return with_both_classes(steps, rate + (moved - untraced(moved)))


_BUDGET = Baseline("max_fpr (a random score)", lambda measure, steps: measure.options["max_fpr"])


@metric(
    SCORES, "recall at FPR", (0, 1), "higher", _BUDGET, ("TPR at FPR", "TAR at FAR"), rule=Budget
)
def recall_at_fpr(counts: Counts, *, max_fpr: float, **_: Unpack[MatrixOptions]) -> Outcome:
    """The best recall of any threshold whose false positive rate is at most `max_fpr`.

    Never interpolated, and 0 if only flagging nothing fits. Undefined without both classes.

    >>> recall_at_fpr([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_fpr=0)
    0.5
    """
    return Share(with_both_classes(counts, counts.tp), counts.positives, "no positives")


@metric(SCORES, "precision at recall", (0, 1), "higher", RANDOM_PRECISION, shape=Shape.ROUGH)
def precision_at_recall(steps: Steps, *, min_recall: float, **_: Unpack[MatrixOptions]) -> Outcome:
    """The best precision of any threshold whose recall is at least `min_recall`.

    Undefined without both classes.

    >>> round(precision_at_recall([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], min_recall=1), 4)
    0.6667
    """
    tp, fp, positives = map(untraced, (steps.tp, steps.fp, steps.sizes[0]))
    enough = tp / positives >= min_recall / leeway(tp, positives)
    best = np.where(enough, _precision(tp, fp), 0).argmax(axis=-1, keepdims=True)
    counts = steps.holding(best, lambda c: c.tp / c.positives)
    return with_both_classes(steps, _precision(counts.tp, counts.fp))


_ALL_OR_NOTHING = Baseline(
    "1 if the prevalence reaches min_precision, else 0 (a constant score)",
    lambda measure, steps: 1.0 * (prevalence_of(steps) >= measure.options["min_precision"]),
)


def _tp_at_precision(steps: Steps, min_precision: float) -> Any:
    tp, fp = untraced(steps.tp), untraced(steps.fp)
    precise = _precision(tp, fp) >= min_precision / leeway(tp, fp)
    best = np.where(precise, tp, 0).argmax(axis=-1, keepdims=True)
    return steps.holding(best, lambda counts: _precision(counts.tp, counts.fp)).tp


@metric(
    SCORES,
    "recall at precision",
    (0, 1),
    "higher",
    _ALL_OR_NOTHING,
    shape=Shape.ROUGH,
    caveat="a small change in precision can move the threshold far",
)
def recall_at_precision(
    steps: Steps, *, min_precision: float, **_: Unpack[MatrixOptions]
) -> Outcome:
    """The best recall of any threshold whose precision is at least `min_precision`.

    0 if no threshold reaches it. Undefined without both classes.

    >>> recall_at_precision([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], min_precision=0.9)
    0.5
    """
    tp = _tp_at_precision(steps, min_precision)
    return with_both_classes(steps, divide(tp, steps.positives, "no positives"))
