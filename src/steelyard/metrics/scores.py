"""Metrics of scores, of which only the order matters."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from steelyard.inputs.columns import check_between
from steelyard.inputs.labels import inferred_pair, label_list
from steelyard.metrics.declaration import (
    AnySample,
    Baseline,
    Family,
    Keywords,
    Measure,
    Shape,
    constant,
    metric,
)
from steelyard.metrics.formula import NoValue, Outcome, Share, divide, only_where
from steelyard.metrics.label_family import (
    ClassOptions,
    MatrixOptions,
    combine_classes,
    smaller_classes,
)
from steelyard.sources.source import Source
from steelyard.summaries.class_scores import ClassScores
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.rules import Budget
from steelyard.summaries.scores import Scores
from steelyard.summaries.steps import ClassSteps, Steps, at_step, leeway
from steelyard.summaries.terms import class_factors
from steelyard.support.arrays import Numbers
from steelyard.support.errors import InputError
from steelyard.support.traced import untraced

Ranking = Steps | ClassSteps


def _read(
    source: Source, arguments: Sequence[str], options: Keywords, symmetric: bool = False
) -> list[AnySample]:
    """A `symmetric` metric has the same value whichever of two classes is positive."""
    return [_read_one(source, argument, options, symmetric) for argument in arguments]


def _is_one_ranking(source: Source, options: Keywords, symmetric: bool) -> bool:
    """Whether two columns are the probabilities of a binary truth, with the default average."""
    if options["average"] not in ("macro", "binary") or source.columns_in("y_true") > 1:
        return False
    classes = source.check_labels("y_true", lambda truth: truth.values)
    has_positive = options["pos_label"] is not None or inferred_pair(classes) is not None
    return len(classes) <= 2 and (has_positive or not symmetric)


def _read_one(source: Source, argument: str, options: Keywords, symmetric: bool) -> AnySample:
    columns, labels = source.columns_in(argument), options.get("labels")
    by_class = "average" in options and columns > 1
    if by_class and not (columns == 2 and _is_one_ranking(source, options, symmetric)):
        if options["average"] == "binary" or options["pos_label"] is not None:
            problem = "it has a column for each class. Pass the positive class's column alone."
            raise InputError(problem, argument)
        if options.get("base_rate") is not None:
            raise InputError("it is for one positive class, not for an average.", "base_rate")
        return ClassScores.of(source, argument, labels, options["average"] == "micro")
    if labels is not None and columns == 1:
        problem = f"it names the {len(label_list(labels))} columns of a score matrix."
        raise InputError(f"{problem} With one score a row, use pos_label.", "labels")
    return Scores.of(source, argument, options["pos_label"], labels)


def read_points(points: OperatingPoints, options: Keywords) -> Scores:
    sample = Scores.of_points(points)
    if options["pos_label"] not in (None, sample.pos_label):
        raise InputError(f"this summary's positive class is {sample.pos_label!r}.", "pos_label")
    return sample


def _of_steps(measure: Measure, steps: Steps) -> Outcome:
    rule = measure.rule
    return measure.formula(steps.counts_at(rule.step(steps)) if rule else steps)


def _or_nan(measure: Measure, steps: Steps) -> Numbers:
    try:
        return measure.resolved(_of_steps(measure, steps))
    except NoValue:
        return np.nan


def _question(measure: Measure) -> tuple[Hashable, Callable[[Steps], Outcome]]:
    """A key for the formula's answers, and the formula alone, fit to travel to workers."""
    keywords = measure.own_options
    return (measure.metric, *keywords.values()), partial(
        _of_steps, Measure(measure.metric, keywords)
    )


def _expect(measure: Measure, sample: AnySample) -> None:
    if (rule := measure.rule) and isinstance(sample, Scores):
        sample.expect_rule(rule)
    elif not sample.source.in_memory:
        sample.expect(*_question(measure))


def _sizes(summary: ClassSteps) -> Numbers:
    return np.stack([steps.positives for steps in summary.steps], axis=-1)


def _apply(measure: Measure, summary: Ranking | Confusion) -> Outcome:
    declared = measure.metric
    if isinstance(summary, Confusion):
        return measure.formula(summary.two_by_two())
    if isinstance(summary, ClassSteps):
        values = np.stack([_or_nan(measure, steps) for steps in summary.steps], axis=-1)
        sizes, alone = _sizes(summary), summary.steps.__getitem__
        return combine_classes(measure, values, summary.classes, sizes, alone)
    if declared.rule:
        return _of_steps(measure, summary)
    best = "max" if declared.better == "higher" else "min"
    return summary.answer(*_question(measure), "sum" if declared.sums_steps else best)


def _supports(measure: Measure, summary: Ranking) -> list[Numbers]:
    if isinstance(summary, ClassSteps):
        return smaller_classes(_sizes(summary))
    sides = summary.sides
    fewer = sides[0] <= sides[1]
    return [np.where(fewer, *sides), np.where(fewer, *sides[::-1])]


def _macro_sizes(measure: Measure, summary: Ranking) -> Numbers | None:
    is_macro = isinstance(summary, ClassSteps) and measure.options["average"] == "macro"
    return _sizes(summary) if isinstance(summary, ClassSteps) and is_macro else None


SCORES = Family(
    "Scores",
    {"pos_label": None},
    _read,
    OperatingPoints,
    read_points,
    _supports,
    _apply,
    class_inputs=("y_true",),
    expect=_expect,
)
CLASS_SCORES = replace(
    SCORES,
    defaults={"pos_label": None, "labels": None, "average": "macro", "ignore_index": None},
    averaged=_macro_sizes,
)
_SYMMETRIC = replace(CLASS_SCORES, read=partial(_read, symmetric=True))


def _prevalence(steps: Steps | Counts) -> Any:
    return steps.positives / (steps.positives + steps.negatives)


def _mean_prevalence(measure: Measure, summary: Ranking | Confusion) -> Numbers:
    if (base_rate := measure.options.get("base_rate")) is not None:
        return base_rate
    if isinstance(summary, Confusion):
        return _prevalence(summary.two_by_two())
    if isinstance(summary, Steps):
        return _prevalence(summary)
    return _apply(measure.redeclared(formula=_prevalence), summary)


RANDOM_PRECISION = Baseline("the prevalence (a random score)", _mean_prevalence)
_HALF = constant(0.5, "a random score")


def _or_frequencies(random: Baseline) -> Baseline:
    """In a micro average, a constant gains by scoring the larger classes higher."""

    def value(measure: Measure, summary: Ranking) -> Numbers:
        if isinstance(summary, Steps) and summary.pooled_classes:
            return measure.formula(Steps.of_frequencies(summary.pooled_classes()))
        return random.value(measure, summary)

    return Baseline(f"{random.text}; for a micro average, the class frequencies", value)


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
    _SYMMETRIC,
    "ROC AUC",
    (0, 1),
    "higher",
    _or_frequencies(_HALF),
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
    _or_frequencies(RANDOM_PRECISION),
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
    _HALF,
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
    lambda measure, steps: 1.0 * (_prevalence(steps) >= measure.options["min_precision"]),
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
