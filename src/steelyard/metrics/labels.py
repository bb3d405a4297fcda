"""Metrics of predicted labels."""

from typing import Literal, Unpack

import numpy as np

from steelyard.inputs.labels import label_list
from steelyard.metrics.declaration import Baseline, Measure, Metric, constant, fitted
from steelyard.metrics.formula import (
    IntervalScale,
    Outcome,
    Ratio,
    Share,
    average,
    divide,
    only_where,
)
from steelyard.metrics.label_family import (
    CLASSES,
    EVEN_MATRIX,
    FLAG_ALL,
    FLAG_AT_RANDOM,
    LARGEST_CLASS,
    MATRIX,
    ROWS_RIGHT,
    ClassOptions,
    LabelOptions,
    best_class,
    refuse_padding,
)
from steelyard.metrics.registry import metric
from steelyard.sources.kept import Kept
from steelyard.sources.streamed import source_of
from steelyard.summaries.confusion import Confusion, ConfusionMatrix, Counts
from steelyard.summaries.label_sets import SetConfusion
from steelyard.summaries.labels import Labels
from steelyard.support.arrays import Column, Floats, Label, Numbers
from steelyard.support.errors import InputError, listing

# F1 rises with the Jaccard index, which is a plain share of rows and so has an exact interval.
_JACCARD = IntervalScale(lambda f1: f1 / (2 - f1), lambda jaccard: 2 * jaccard / (1 + jaccard))
_NOTHING_POSITIVE = "no positives and no positive predictions"


def confusion_matrix(
    y_true: Column,
    y_pred: Column,
    *,
    pos_label: Label = None,
    labels: Column = None,
    ignore_index: Label = None,
    sample_weight: Column = None,
) -> ConfusionMatrix:
    """Count how often each true class (a row) was predicted as each class (a column).

    A binary matrix is always 2×2 with the negative class first, and has `.tp`, `.fn`, `.fp` and
    `.tn`.

    Parameters
    ----------
    y_true : array-like
        The true labels.
    y_pred : array-like
        The predicted labels.
    labels : array-like, optional
        Every class, in the order of the rows and columns.

    Returns
    -------
    ConfusionMatrix
        It stands in for the two arrays in every label metric, and adds up over batches.

    Examples
    --------
    >>> confusion_matrix([1, 1, 0, 0, 0], [1, 0, 1, 0, 0])
    truth \\ predicted  0  1  total
    0                  2  1      3
    1                  1  1      2
    total              3  2      5
    """
    columns = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight}
    kept = Kept(columns, ["y_pred"], ignore_index)
    with kept.naming_given_rows():
        source = source_of(kept.columns, ["y_true", "y_pred"])
        source.ignored_label = ignore_index
        sample = Labels.of(source, "y_pred", pos_label, labels)
        refuse_padding(source, {"labels": labels, "pos_label": pos_label})
    return sample.matrix


@metric(ROWS_RIGHT, "accuracy", (0, 1), "higher", LARGEST_CLASS)
def accuracy(matrix: Confusion, **_: Unpack[LabelOptions]) -> Outcome:
    """The share of rows whose label is right.

    right rows / all rows. With a rare class, doing nothing scores high: read it beside its
    baseline. For multilabel matrices it is the exact match: every label of a row must be right.

    >>> accuracy(["a", "b", "b", "c"], ["a", "b", "c", "c"])
    0.75
    """
    return Share(matrix.correct, matrix.total)


@metric(ROWS_RIGHT, "error rate", (0, 1), "lower", LARGEST_CLASS, ("misclassification rate",))
def error_rate(matrix: Confusion, **_: Unpack[LabelOptions]) -> Outcome:
    """The share of rows whose label is wrong.

    1 − accuracy.

    >>> error_rate([1, 1, 0, 0], [1, 0, 0, 0])
    0.25
    """
    return Share(matrix.wrong, matrix.total)


def _fewest_mistakes(measure: Measure, matrix: Confusion, scored: Confusion) -> Numbers:
    if not isinstance(matrix, SetConfusion):
        return best_class(measure, matrix, scored)
    is_common, counts = matrix.by_class.positives > matrix.by_class.negatives, scored.by_class
    mistakes: Numbers = np.where(is_common, counts.negatives, counts.positives)
    return mistakes.mean(axis=-1) / scored.total


_COMMONER_ANSWER = fitted("always giving the commonest answer for each label", _fewest_mistakes)


@metric(ROWS_RIGHT, "Hamming loss", (0, 1), "lower", _COMMONER_ANSWER)
def hamming_loss(matrix: Confusion, **_: Unpack[LabelOptions]) -> Outcome:
    """The share of the cells of a multilabel matrix that are wrong.

    (FP + FN) / (rows × labels). With one label a row, it is the error rate.

    >>> hamming_loss([[1, 0, 1, 0], [0, 1, 0, 0]], [[1, 0, 0, 0], [0, 1, 0, 0]])
    0.125
    """
    if isinstance(matrix, SetConfusion):
        return Ratio(matrix.wrong_cells / len(matrix.classes), matrix.total, most=1)
    return Share(matrix.wrong, matrix.total)


_ONE_IN_C = Baseline(
    "1/C for C classes (any constant guess)",
    lambda measure, matrix: 1 / np.count_nonzero(matrix.by_class.positives, axis=-1),
    # A fold may lack the class that the others would guess.
    LARGEST_CLASS.held_out,
)


@metric(EVEN_MATRIX, "balanced accuracy", (0, 1), "higher", _ONE_IN_C, ("UAR",))
def balanced_accuracy(matrix: Confusion, **_: Unpack[LabelOptions]) -> Outcome:
    """The mean recall of the classes in the truth.

    Every class counts the same, however rare.

    >>> balanced_accuracy([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    counts = matrix.by_class
    return average(counts.tp / counts.positives, 1.0, counts.positives > 0)


@metric(CLASSES, "precision", (0, 1), "higher", FLAG_ALL, ("PPV", "positive predictive value"))
def precision(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """The share of flagged rows that are positive.

    TP / (TP + FP). Undefined when nothing is flagged.

    >>> precision([1, 1, 0, 0], [1, 0, 1, 0])
    0.5
    """
    return Share(counts.tp, counts.flagged, "no positive predictions")


_RECALL_NAMES = "sensitivity", "TPR", "true positive rate", "hit rate", "detection rate"


@metric(CLASSES, "recall", (0, 1), "higher", FLAG_AT_RANDOM, _RECALL_NAMES)
def recall(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """The share of positives that are flagged.

    TP / (TP + FN). Undefined without positives.

    >>> recall(["spam", "spam", "ham"], ["spam", "ham", "ham"], pos_label="spam")
    0.5
    """
    return Share(counts.tp, counts.positives, "no positives")


_SPECIFICITY_NAMES = "TNR", "true negative rate", "selectivity"


@metric(CLASSES, "specificity", (0, 1), "higher", FLAG_AT_RANDOM, _SPECIFICITY_NAMES)
def specificity(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """The share of negatives that are left alone.

    TN / (TN + FP). Undefined without negatives.

    >>> specificity([1, 0, 0, 0, 0], [1, 1, 0, 0, 0])
    0.75
    """
    return Share(counts.tn, counts.negatives, "no negatives")


_FPR_NAMES = "FPR", "false alarm rate", "fall-out"


@metric(CLASSES, "false positive rate", (0, 1), "lower", FLAG_AT_RANDOM, _FPR_NAMES)
def false_positive_rate(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """The share of negatives that are flagged.

    FP / (FP + TN). Undefined without negatives.

    >>> false_positive_rate([1, 0, 0, 0, 0], [1, 1, 0, 0, 0])
    0.25
    """
    return Share(counts.fp, counts.negatives, "no negatives")


@metric(CLASSES, "negative predictive value", (0, 1), "higher", FLAG_AT_RANDOM, ("NPV",))
def negative_predictive_value(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """The share of unflagged rows that are negative.

    TN / (TN + FN). Undefined when everything is flagged.

    >>> negative_predictive_value([1, 1, 0], [1, 0, 0])
    0.5
    """
    return Share(counts.tn, counts.tn + counts.fn, "no negative predictions")


def _overlap(counts: Counts) -> Share:
    return Share(counts.tp, counts.positives + counts.fp, _NOTHING_POSITIVE)


def _need_true_positive(counts: Counts) -> None:
    """A single F-score needs one. Resamples and classes, which come as arrays, do not."""
    if np.ndim(counts.tp) == 0:
        only_where(counts.tp > 0, None, "no true positives")


@metric(CLASSES, "F1", (0, 1), "higher", FLAG_ALL, ("F-score", "F-measure"), scale=_JACCARD)
def f1(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """The harmonic mean of precision and recall.

    2·TP / (2·TP + FP + FN). Undefined without a true positive. In resamples and for the classes
    of an average it is 0 there, since leaving out a total miss would flatter the model.

    >>> f1([1, 1, 0, 0], [1, 0, 1, 0])
    0.5
    """
    _need_true_positive(counts)
    return _overlap(counts)


@metric(CLASSES, "F-beta", (0, 1), "higher", FLAG_ALL)
def f_beta(counts: Counts, *, beta: float, **_: Unpack[ClassOptions]) -> Outcome:
    """An F-score that counts recall `beta` times as much as precision.

    (1 + β²)·TP / ((1 + β²)·TP + β²·FN + FP). Undefined where F1 is.

    >>> round(f_beta([1, 1, 0], [1, 0, 0], beta=2), 4)
    0.5556
    """
    _need_true_positive(counts)
    on_precision = 1 / (1 + beta * beta)
    whole = on_precision * counts.flagged + (1 - on_precision) * counts.positives
    return divide(counts.tp, whole, _NOTHING_POSITIVE)


@metric(CLASSES, "Dice", (0, 1), "higher", FLAG_ALL, ("Sørensen-Dice", "DSC"), scale=_JACCARD)
def dice(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """F1 in its count form, which is 0 without a true positive.

    2·TP / (2·TP + FP + FN). Undefined when nothing is positive or flagged.

    >>> dice([1, 0], [0, 0])
    0.0
    """
    return _overlap(counts)


@metric(CLASSES, "Jaccard", (0, 1), "higher", FLAG_ALL, ("IoU", "intersection over union"))
def jaccard(counts: Counts, **_: Unpack[ClassOptions]) -> Outcome:
    """The overlap of the positives and the flagged rows.

    TP / (TP + FP + FN). Undefined when nothing is positive or flagged.

    >>> jaccard([1, 1, 0], [1, 0, 0])
    0.5
    """
    return _overlap(counts)


def _unlike_pairs(first: Floats, second: Floats) -> Floats:
    """The pairs, one from each set of class sizes, whose classes differ."""
    pairs: Floats = (first * (second.sum(axis=-1, keepdims=True) - second)).sum(axis=-1)
    return pairs


def _agreement_past_chance(counts: Counts) -> Floats:
    agreement: Floats = (counts.tp * counts.tn - counts.fp * counts.fn).sum(axis=-1)
    return agreement


_CHANCE = constant(0, "guessing at random")


@metric(
    MATRIX, "MCC", (-1, 1), "higher", _CHANCE, ("Matthews correlation", "matthews_corrcoef", "phi")
)
def mcc(matrix: Confusion, **_: Unpack[LabelOptions]) -> Outcome:
    """The correlation between true and predicted labels, for any number of classes.

    (TP·TN − FP·FN) / √((TP+FP)(TP+FN)(TN+FP)(TN+FN)) for two classes. Undefined when the truth
    or the predictions hold one class only.

    >>> mcc(ConfusionMatrix.from_counts(tp=60, fn=20, fp=20, tn=60))
    0.5
    """
    counts = matrix.by_class
    truth = _unlike_pairs(counts.positives, counts.positives)
    truth = only_where(truth > 0, truth, "one class in the truth")
    spread = truth * np.sqrt(_unlike_pairs(counts.flagged, counts.flagged) / truth)
    return divide(_agreement_past_chance(counts), spread, "one class in the predictions")


def _class_order(matrix: Confusion, labels: Column) -> tuple[Label, ...]:
    if labels is not None:
        order = label_list(labels)
        if unlisted := sorted(set(matrix.classes) - set(order), key=matrix.classes.index):
            raise InputError(f"it lacks {listing(unlisted)}. List every class.", "labels")
        return order
    if matrix.ordered or all(isinstance(label, int | float) for label in matrix.classes):
        return matrix.classes
    problem = f"the classes {listing(matrix.classes)} are names, whose order is not known."
    example = "'cohen_kappa[weights=linear,labels=low|mid|high]'"
    raise InputError(f"{problem} Give the metric its labels in order: {example}.", "weights")


def _steps_by_chance(matrix: Confusion, order: tuple[Label, ...], power: int) -> Numbers:
    """The sum of `steps_apart` over every pair of a true and a predicted label."""
    counts = matrix.for_classes(order)
    true, predicted = counts.positives, counts.flagged
    # Each boundary between two classes is a step for the pairs that lie on both sides of it.
    crossing = 0
    for low, high in ((true, predicted), (predicted, true)):
        below, above = np.cumsum(low, -1)[..., :-1], np.cumsum(high[..., ::-1], -1)[..., -2::-1]
        # A square of d steps is the sum of the first d odd numbers.
        reach = below if power == 1 else 2 * np.cumsum(below, -1) - below
        crossing += (reach * above).sum(axis=-1)
    return crossing


@metric(MATRIX, "Cohen's kappa", (-1, 1), "higher", _CHANCE, ("kappa",))
def cohen_kappa(
    matrix: Confusion,
    *,
    weights: Literal["linear", "quadratic"] | None = None,
    labels: Column = None,
    **_: Unpack[LabelOptions],
) -> Outcome:
    """How much of the room above chance agreement the predictions take up.

    (accuracy − chance) / (1 − chance), where chance is the accuracy of the same predictions
    shuffled. Undefined when truth and predictions hold one and the same class.

    For ordered classes, `weights="linear"` counts a mistake by how many classes apart it is, and
    `"quadratic"` by the square of that. Numbers are in their own order. Names need `labels`, which
    lists every class in order and may add some that do not occur.

    >>> cohen_kappa([1, 1, 0, 0], [1, 0, 0, 0])
    0.5
    >>> cohen_kappa([1, 2, 3], [1, 3, 2], weights="quadratic")
    0.5
    """
    if weights is None:
        counts = matrix.by_class
        room = _unlike_pairs(counts.positives, counts.flagged)
        return divide(_agreement_past_chance(counts), room, "one class only")
    if matrix.scored_classes != matrix.classes:
        problem = f"the model predicts the ignored label {matrix.ignored!r}, which is no class"
        raise InputError(f"{problem} and so has no distance from one.", "weights")
    order, power = _class_order(matrix, labels), 1 if weights == "linear" else 2
    steps = matrix.totals(("steps_apart", order, power))[..., 0]
    by_chance = _steps_by_chance(matrix, order, power)
    return 1 - divide(steps * matrix.total, by_chance, "one class only")


def _prevalence(counts: Counts) -> Share:
    return Share(counts.positives, counts.positives + counts.negatives)


def _share_flagged(counts: Counts) -> Share:
    return Share(counts.flagged, counts.positives + counts.negatives)


# No direction is better for these, so they describe rows in a report and are no public functions.
PREVALENCE = Metric("prevalence", "prevalence", CLASSES, _prevalence, (0, 1), "higher")
SHARE_FLAGGED = Metric("share_flagged", "share flagged", CLASSES, _share_flagged, (0, 1), "lower")
