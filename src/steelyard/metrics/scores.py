"""Metrics of scores, of which only the order matters."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from steelyard.chunked.rows import Rows
from steelyard.chunked.scores import ChunkedScores
from steelyard.chunked.steps import MergedSteps, Window
from steelyard.inputs.columns import as_array, check_between
from steelyard.inputs.labels import label_list
from steelyard.metrics.declaration import Baseline, Columns, Family, Measure, constant, metric
from steelyard.metrics.formula import NoValue, Outcome, divide, only_where
from steelyard.metrics.label_family import ClassOptions, MatrixOptions, combine_classes, evenness
from steelyard.metrics.options import in_chunks, is_summary
from steelyard.summaries.drawn_steps import step_cells
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.sample import Sample, SummarySample
from steelyard.summaries.score_sample import ClassScoreSample, ScoreSample
from steelyard.summaries.steps import ClassSteps, Steps, at_step, leeway
from steelyard.support.arrays import Column, Floats
from steelyard.support.errors import InputError


def read_scores(y_true: Column, y_pred: Column, options: Mapping[str, Any]) -> Sample:
    weights, pos_label = options["sample_weight"], options["pos_label"]
    if is_summary(y_true, y_pred, weights, OperatingPoints):
        if pos_label is not None and pos_label != y_true._pos_label:
            raise InputError(
                f"this summary's positive class is {y_true._pos_label!r}.", "pos_label"
            )
        steps, counted = y_true._steps, y_true._table.positives.dtype.kind == "i"
        total = steps.positives + steps.negatives
        return SummarySample(steps, total, partial(step_cells, steps) if counted else None)
    if columns := in_chunks(y_true, y_pred, weights):
        return _read_chunks(columns, ["y_pred"], options)[0]
    if "average" in options and as_array(y_pred, "y_pred").ndim == 2:
        if options["average"] == "binary" or pos_label is not None:
            problem = "it has a column for each class. Pass the positive class's column alone."
            raise InputError(problem, "y_pred")
        pooled = options["average"] == "micro"
        return ClassScoreSample.read(y_true, y_pred, weights, options["labels"], pooled)
    _refuse_labels(options)
    return ScoreSample.read(y_true, y_pred, weights, pos_label)


def _refuse_labels(options: Mapping[str, Any]) -> None:
    if options.get("labels") is not None:
        problem = f"it names the {len(label_list(options['labels']))} columns of a score matrix."
        raise InputError(f"{problem} With one score a row, use pos_label.", "labels")


def _read_chunks(
    columns: Columns, arguments: Sequence[str], options: Mapping[str, Any]
) -> Sequence[Sample]:
    rows = Rows(columns, ["y_true"])
    samples = [ChunkedScores(rows, argument, options["pos_label"]) for argument in arguments]
    _refuse_labels(options)
    return samples


def _or_nan(measure: Measure, steps: Steps) -> Outcome:
    try:
        return measure.formula(steps)
    except NoValue:
        return np.nan


def _question(measure: Measure) -> tuple[Hashable, Callable[[Steps], Outcome]]:
    """The formula alone, fit to travel to workers, and a key for its answers."""
    own = {name: measure.options[name] for name in measure.metric.own_defaults}
    return (measure.metric, *own.values()), partial(_or_nan, Measure(measure.metric, own))


def _expect(measure: Measure, sample: Sample) -> None:
    if isinstance(sample, ChunkedScores):
        sample.expect(*_question(measure))


def _exactly(measure: Measure, summary: Steps | ClassSteps) -> Outcome:
    """Where steps were merged, the value comes from the formula on each range of scores."""
    if not isinstance(summary, MergedSteps):
        return _apply(measure, summary)
    constant_part = measure.formula(Window.without_rows(summary.ranges.totals))
    values = np.array(summary.answers(*_question(measure)))
    if measure.metric.sums_steps:
        return constant_part + (values - constant_part).sum()
    return values.max() if measure.metric.better == "higher" else values.min()


def _sizes(summary: ClassSteps) -> Floats:
    return np.stack([steps.positives for steps in summary.steps], axis=-1)


def _apply(measure: Measure, summary: Steps | ClassSteps) -> Outcome:
    if isinstance(summary, Steps):
        return measure.formula(summary)
    values = np.stack([_or_nan(measure, steps) for steps in summary.steps], axis=-1)
    return combine_classes(
        measure, values, summary.classes, _sizes(summary), summary.steps.__getitem__
    )


def _support(measure: Measure, summary: Steps | ClassSteps) -> Any:
    if isinstance(summary, Steps):
        return np.minimum(summary.positives, summary.negatives)
    sizes = _sizes(summary)
    if measure.options["average"] is None:
        return np.minimum(sizes, sizes.sum(axis=-1, keepdims=True) - sizes)
    return sizes.sum(axis=-1) - sizes.max(axis=-1)


def _evenness(measure: Measure, summary: Steps | ClassSteps) -> float:
    if isinstance(summary, Steps) or measure.options["average"] != "macro":
        return 1.0
    return evenness(_sizes(summary), _support(measure, summary))


SCORES = Family(
    "Scores",
    {"pos_label": None},
    read_scores,
    _support,
    _exactly,
    read_chunks=_read_chunks,
    expect=_expect,
)
CLASS_SCORES = replace(
    SCORES, defaults={"pos_label": None, "labels": None, "average": "macro"}, evenness=_evenness
)


def _prevalence(steps: Steps) -> Any:
    return steps.positives / (steps.positives + steps.negatives)


_PREVALENCE = Baseline(
    "the prevalence (a random score)",
    lambda measure, summary: _apply(
        replace(measure, metric=replace(measure.metric, formula=_prevalence)), summary
    ),
)
_HALF = constant(0.5, "a random score")


def _with_both_classes(steps: Steps, values: Any) -> Any:
    values = only_where(steps.positives > 0, values, "no positives")
    return only_where(steps.negatives > 0, values, "no negatives")


def _precision(tp: Any, fp: Any) -> Any:
    # Where nothing is flagged yet, this gives a precision of 0 that no positive weighs.
    return tp / (tp + fp + 5e-308)


def _false_positives(tp: Any, fp: Any) -> Any:
    return fp


_ROC_NAMES = "AUROC", "c-statistic", "concordance"


@metric(
    CLASS_SCORES, "ROC AUC", (0, 1), "higher", _HALF, _ROC_NAMES, counts_pairs=True, sums_steps=True
)
def roc_auc(steps: Steps, **_: Unpack[ClassOptions]) -> Outcome:
    """The chance that a positive scores above a negative, with a tie counting half.

    The area under the ROC curve. Undefined without both classes. Given a column of scores for
    each class, it averages each class against the rest.

    >>> roc_auc([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6])
    0.75
    """
    beaten = steps.sum_term(_false_positives)
    if steps.tied:
        beaten = (beaten + steps.sum_term(_false_positives, above=True)) / 2
    pairs = steps.positives * steps.negatives
    return _with_both_classes(steps, (pairs - beaten) / pairs)


_AP_NAMES = "AP", "AUPRC", "PR AUC"


@metric(
    CLASS_SCORES, "average precision", (0, 1), "higher", _PREVALENCE, _AP_NAMES, sums_steps=True
)
def average_precision(steps: Steps, **_: Unpack[ClassOptions]) -> Outcome:
    """The mean, over the positives, of the precision at each one's score.

    The area under the steps of the precision-recall curve, never a trapezoid. Undefined without
    both classes. Given a column of scores for each class, it averages each against the rest.

    >>> round(average_precision([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]), 4)
    0.8333
    """
    return _with_both_classes(steps, steps.sum_term(_precision) / steps.positives)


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
    limit = max_fpr * np.asarray(steps.negatives)[..., None]
    # A positive counts fully from its step on, and along a ramp across the negatives it ties with.
    ramp = np.clip(limit, steps.fp_above, steps.fp) - steps.fp_above
    ramp *= ramp / np.maximum(2 * (steps.fp - steps.fp_above), 5e-308)
    area = steps.sum_over_positives(np.maximum(limit - steps.fp, 0) + ramp)
    area = _with_both_classes(steps, area / (steps.positives * steps.negatives))
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2 if standardized else area


@metric(SCORES, "equal error rate", (0, 1), "lower", _HALF, ("EER", "crossover error rate"))
def equal_error_rate(steps: Steps, **_: Unpack[MatrixOptions]) -> Outcome:
    """The false positive rate at which as large a share of the positives is missed.

    Read off the ROC curve, along the straight line between the two nearest points. Undefined
    without both classes.

    >>> equal_error_rate([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    positives, negatives = steps.positives, steps.negatives
    sizes = np.asarray(positives)[..., None], np.asarray(negatives)[..., None]
    before = steps.last_step(lambda tp, fp: tp / sizes[0] + fp / sizes[1] <= 1)
    after = np.minimum(before + 1, steps.tp.shape[-1] - 1)
    missed, missed_after = (1 - at_step(steps.tp, step) / positives for step in (before, after))
    start, end = (at_step(fp, after) / negatives for fp in (steps.fp_above, steps.fp))
    along = (missed - start) / (end - start + missed - missed_after)
    return _with_both_classes(
        steps, np.where(start >= missed, missed, start + along * (end - start))
    )


_BUDGET = Baseline("max_fpr (a random score)", lambda measure, steps: measure.options["max_fpr"])


@metric(SCORES, "recall at FPR", (0, 1), "higher", _BUDGET, ("TPR at FPR", "TAR at FAR"))
def recall_at_fpr(steps: Steps, *, max_fpr: float, **_: Unpack[MatrixOptions]) -> Outcome:
    """The best recall of any threshold whose false positive rate is at most `max_fpr`.

    Never interpolated, and 0 if only flagging nothing fits. Undefined without both classes.

    >>> recall_at_fpr([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_fpr=0)
    0.5
    """
    found = at_step(steps.tp, steps.step_within(max_fpr))
    return _with_both_classes(steps, found / steps.positives)


@metric(SCORES, "precision at recall", (0, 1), "higher", _PREVALENCE)
def precision_at_recall(steps: Steps, *, min_recall: float, **_: Unpack[MatrixOptions]) -> Outcome:
    """The best precision of any threshold whose recall is at least `min_recall`.

    Undefined without both classes.

    >>> round(precision_at_recall([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], min_recall=1), 4)
    0.6667
    """
    positives = np.asarray(steps.positives)[..., None]
    enough = steps.tp / positives >= min_recall / leeway(steps.tp, positives)
    return _with_both_classes(
        steps, np.where(enough, _precision(steps.tp, steps.fp), 0).max(axis=-1)
    )


_ALL_OR_NOTHING = Baseline(
    "1 if the prevalence reaches min_precision, else 0 (a constant score)",
    lambda measure, steps: 1.0 * (_prevalence(steps) >= measure.options["min_precision"]),
)


def _found_at_precision(steps: Steps, min_precision: float) -> Any:
    precise = _precision(steps.tp, steps.fp) >= min_precision / leeway(steps.tp, steps.fp)
    return np.where(precise, steps.tp, 0).max(axis=-1)


# Whether the precision is reached rests on the rows flagged, which may be very few.
_FLAGGED_SCORES = replace(
    SCORES, support=lambda m, steps: _found_at_precision(steps, m.options["min_precision"])
)


@metric(_FLAGGED_SCORES, "recall at precision", (0, 1), "higher", _ALL_OR_NOTHING)
def recall_at_precision(
    steps: Steps, *, min_precision: float, **_: Unpack[MatrixOptions]
) -> Outcome:
    """The best recall of any threshold whose precision is at least `min_precision`.

    0 if no threshold reaches it. Undefined without both classes.

    >>> recall_at_precision([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], min_precision=0.9)
    0.5
    """
    found = _found_at_precision(steps, min_precision)
    return _with_both_classes(steps, divide(found, steps.positives, "no positives"))
