"""How label metrics read their input, average over classes and find their baselines."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import methodcaller
from typing import Any, Literal, TypeAlias

import numpy as np

from steelyard.inputs.labels import Coded, check_no_padding, is_padding, label_list
from steelyard.metrics.declaration import (
    AnySample,
    Baseline,
    Family,
    Keywords,
    Measure,
    Metric,
    fitted,
)
from steelyard.metrics.formula import (
    NoValue,
    Outcome,
    Ratio,
    average,
    check_parts,
    divide,
    only_where,
)
from steelyard.metrics.registry import MetricOptions
from steelyard.sources.source import Source
from steelyard.summaries.confusion import Confusion, ConfusionMatrix, Counts
from steelyard.summaries.label_sets import LabelSets, SetConfusion, SetRows, dense, holds_sets
from steelyard.summaries.labels import Labels, no_label_in_common
from steelyard.support.arrays import Column, Floats, Label, Numbers
from steelyard.support.errors import InputError
from steelyard.support.traced import untraced

Average: TypeAlias = Literal["binary", "macro", "micro", "weighted", "samples"] | None

# From a matrix to that of a constant guess on the same rows.
Guess = Callable[[Confusion], Confusion]


class MatrixOptions(MetricOptions, total=False):
    pos_label: Label


class LabelOptions(MatrixOptions, total=False):
    ignore_index: Label


class ClassOptions(LabelOptions, total=False):
    labels: Column
    average: Average


def _positive_label(options: Keywords) -> Label:
    binary = options.get("average", "binary") == "binary"
    if options.get("average") == "binary" and options["labels"] is not None:
        problem = "it picks the classes to average over. Pass average= too, or use pos_label."
        raise InputError(problem, "labels")
    return options["pos_label"] if binary else None


def refuse_padding(source: Source, options: Keywords) -> None:
    """Refuse a truth in which −100 is surely padding, unless the options name it as a class."""

    def check(truth: Coded) -> None:
        if is_padding(truth.values):
            named = () if options.get("labels") is None else label_list(options["labels"])
            check_no_padding(truth, [*named, options.get("pos_label")])

    source.check_labels("y_true", check)


def _read(source: Source, arguments: Sequence[str], options: Keywords) -> list[AnySample]:
    if not holds_sets(source, arguments):
        labels = [Labels.of(source, argument, _positive_label(options)) for argument in arguments]
        refuse_padding(source, options)
        return list(labels)
    samples = [LabelSets.of(source, argument, options.get("labels")) for argument in arguments]
    if options.get("average") == "binary":
        problem = "for multilabel matrices pass 'micro', 'macro', 'weighted', 'samples' or None."
        raise InputError(problem, "average")
    return list(samples)


def _of_one_label_a_row(measure: Measure, matrix: Confusion) -> Outcome:
    if isinstance(matrix, SetConfusion):
        problem = f"{measure.metric.title} needs one label a row, and has no multilabel form."
        raise InputError(f"{problem} For one-hot rows, pass argmax(axis=1).", "y_true")
    return measure.formula(matrix)


def _read_matrix(matrix: ConfusionMatrix, options: Keywords) -> Labels:
    _positive_label(options)
    return Labels.of_matrix(matrix)


def combine_classes(
    measure: Measure,
    values: Floats,
    classes: tuple[Label, ...],
    sizes: Any,
    alone: Callable[[int], Any],
    counted: Any = True,
) -> Numbers:
    """Each class's value, or their average. `alone` gives the summary of one class."""
    how = measure.options["average"]
    if how == "samples":
        problem = "'samples' is for multilabel predictions, given as two matrices of 0 and 1."
        raise InputError(problem, "average")
    if measure.options["if_undefined"] is None and values.ndim == 1:
        try:
            check_parts(
                np.where(counted, values, 0.0),
                classes,
                "class",
                lambda index: measure.resolved(measure.formula(alone(index))),
            )
        except NoValue as missing:
            raise NoValue(missing.reason, missing.each if how is None else None) from None
    if how is None:
        return measure.filled(values)
    return average(measure.filled(values), sizes if how == "weighted" else 1.0, counted)


def _classes_counted(measure: Measure, matrix: Confusion) -> tuple[tuple[Label, ...], Counts]:
    if measure.options["labels"] is None or isinstance(matrix, SetConfusion):
        classes = matrix.scored_classes
        return classes, matrix.by_class if classes == matrix.classes else matrix.for_classes(
            classes
        )
    classes = tuple(c for c in label_list(measure.options["labels"]) if c != matrix.ignored)
    if {isinstance(label, str) for label in classes}.isdisjoint(
        isinstance(c, str) for c in matrix.classes
    ):
        raise no_label_in_common(matrix.classes, classes, "labels")
    return classes, matrix.for_classes(classes)


def _of_each_row(rows: SetRows, metric: Metric, *options: tuple[str, Any]) -> Floats:
    """Two terms: the value on each row's own labels where it has one, and whether it has none."""
    measure = Measure(metric, dict(options))
    values = measure.filled(measure.resolved(measure.formula(rows.by_row())))
    return np.column_stack([np.nan_to_num(values), np.isnan(values)])


def _mean_of_rows(measure: Measure, matrix: SetConfusion) -> Numbers:
    options = {**measure.formula_options, "if_undefined": measure.options["if_undefined"]}
    totals = matrix.totals((_of_each_row, measure.metric, *options.items()))
    mean = divide(totals[..., 0], matrix.total, "no rows")
    of_nothing = measure.formula(Counts(*np.zeros((4, 1))))
    lacking = of_nothing.reason if isinstance(of_nothing, Ratio) else "no labels"
    return only_where(totals[..., 1] == 0, mean, f"{lacking} in a row")


def _apply_to_classes(measure: Measure, matrix: Confusion) -> Outcome:
    how = measure.options["average"]
    if how == "binary":
        return measure.formula(matrix.two_by_two(measure.options["pos_label"]))
    of_sets = isinstance(matrix, SetConfusion)
    if how == "samples" and isinstance(matrix, SetConfusion):
        return _mean_of_rows(measure, matrix)
    classes, counts = _classes_counted(measure, matrix)
    # Unless they are named, the classes are those that occur, in each resample anew.
    named = how is None or of_sets or measure.options["labels"] is not None
    counted = named or counts.positives + counts.fp > 0
    if how == "micro":
        pooled = Counts(*((part * counted).sum(axis=-1, keepdims=True) for part in counts))
        values = measure.resolved(measure.formula(pooled))[..., 0]
        if values.ndim == 0 and np.isnan(values):
            return measure.resolved(measure.formula(Counts(*(part[0] for part in pooled))))
        return values
    outcome = measure.formula(counts)
    values = combine_classes(
        measure,
        measure.resolved(outcome),
        classes,
        counts.positives,
        lambda index: Counts(*(part[index] for part in counts)),
        counted,
    )
    return outcome if how is None else values


def smaller_classes(sizes: Numbers) -> list[Numbers]:
    """The weight outside the largest class, and that within it."""
    largest = sizes.max(axis=-1)
    return [sizes.sum(axis=-1) - largest, largest]


def _matrix_supports(measure: Measure, matrix: Confusion) -> list[Numbers]:
    if isinstance(matrix, SetConfusion):
        return [matrix.total]
    return smaller_classes(matrix.by_class.positives)


def _class_supports(measure: Measure, matrix: Confusion) -> list[Numbers]:
    how = measure.options["average"]
    if how == "binary":
        return [matrix.two_by_two(measure.options["pos_label"]).positives]
    return _matrix_supports(measure, matrix) if how == "macro" else [matrix.total]


def _macro_sizes(measure: Measure, matrix: Confusion) -> Numbers | None:
    is_macro = measure.options["average"] == "macro"
    return _classes_counted(measure, matrix)[1].positives if is_macro else None


MATRIX = Family(
    "Labels",
    ConfusionMatrix,
    _read,
    {"pos_label": None, "ignore_index": None},
    _read_matrix,
    apply=_of_one_label_a_row,
    as_column=dense,
    supports=_matrix_supports,
    class_inputs=("y_true", "y_pred"),
    at_base_rate=lambda matrix, rate, options: matrix.at_base_rate(rate, options["pos_label"]),
)
EVEN_MATRIX = replace(MATRIX, averaged=lambda measure, matrix: matrix.by_class.positives)
# These two also take multilabel matrices.
ROWS_RIGHT = replace(MATRIX, apply=lambda measure, matrix: measure.formula(matrix))
CLASSES = replace(
    MATRIX,
    defaults={**MATRIX.defaults, "labels": None, "average": "binary"},
    supports=_class_supports,
    apply=_apply_to_classes,
    averaged=_macro_sizes,
)


def _best_of(
    measure: Measure, guesses: Iterable[Guess], matrix: Confusion, scored: Confusion
) -> Numbers:
    """The value on `scored` of the guess that is best on `matrix`."""
    lenient, guesses = measure.but(if_undefined=0), list(guesses)
    values = [lenient.resolved(lenient.outcome(guess(matrix))) for guess in guesses]
    if scored is matrix:
        return reduce(np.maximum if measure.metric.better == "higher" else np.minimum, values)
    best = guesses[int(np.argmax(measure.metric.merit(np.array(values))))]
    return lenient.resolved(lenient.outcome(best(scored)))


def _always_these(labels: tuple[bool, ...]) -> Guess:
    return methodcaller("always_these", labels)


def best_class(measure: Measure, matrix: Confusion, scored: Confusion) -> Numbers:
    """The best constant guess is the largest or the smallest class, in or outside `labels`."""
    if isinstance(matrix, SetConfusion):
        return _best_of(measure, [_always_these(matrix.sample.commonest)], matrix, scored)
    sizes = untraced(matrix.by_class.positives)
    guesses = [sizes.argmax(axis=-1)]
    if "average" in measure.options:
        averaged = set(_classes_counted(measure, matrix)[0])
        inside = np.array([label in averaged for label in matrix.classes])
        for among in (inside & (sizes > 0), ~inside & (sizes > 0)):
            ends = np.where(among, sizes, -1).argmax(-1), np.where(among, sizes, np.inf).argmin(-1)
            guesses += [np.where(among.any(-1), end, guesses[0]) for end in ends if among.any()]
    return _best_of(measure, (methodcaller("always", each) for each in guesses), matrix, scored)


def _with_flags(flag: Callable[[Counts], Counts], matrix: Confusion) -> Confusion:
    guessed = copy.copy(matrix)
    guessed.by_class = flag(matrix.by_class)
    return guessed


def _commonest_labels(measure: Measure, matrix: SetConfusion) -> Guess:
    """Always guessing as many of the commonest labels as is best when pooled."""
    counts = matrix.by_class
    positives, negatives = untraced(counts.positives), untraced(counts.negatives)
    order = np.argsort(-positives, axis=-1)
    tp, fp = (np.take_along_axis(side, order, -1).cumsum(-1) for side in (positives, negatives))
    values = measure.resolved(measure.formula(Counts(tp, tp[..., -1:] - tp, fp, fp[..., -1:] - fp)))
    guessed = np.argsort(order, axis=-1) <= np.nan_to_num(values).argmax(axis=-1, keepdims=True)
    return partial(_with_flags, partial(_flagging, share=1.0 * guessed))


def _one_class_baseline(text: str, guess: Callable[[Counts], Counts]) -> Baseline:
    def value(measure: Measure, matrix: Confusion, scored: Confusion) -> Numbers:
        how = measure.options["average"]
        if how == "binary":
            counts = scored.two_by_two(measure.options["pos_label"])
        elif how is None:
            counts = _classes_counted(measure, scored)[1]
        elif not isinstance(matrix, SetConfusion):
            return best_class(measure, matrix, scored)
        elif how == "samples":
            sets = matrix.sample.likely_sets if guess is _flag_all else [matrix.sample.commonest]
            return _best_of(measure, map(_always_these, sets), matrix, scored)
        elif how == "micro" and guess is _flag_all:
            return _best_of(measure, [_commonest_labels(measure, matrix)], matrix, scored)
        else:
            return _best_of(measure, [partial(_with_flags, guess)], matrix, scored)
        return measure.resolved(measure.formula(guess(counts)))

    return fitted(f"{text}; for a class average, the best constant guess", value)


def _flagging(counts: Counts, share: Numbers) -> Counts:
    positives, negatives = counts.positives, counts.negatives
    return Counts(
        positives * share, positives * (1 - share), negatives * share, negatives * (1 - share)
    )


def _flag_all(counts: Counts) -> Counts:
    return _flagging(counts, 1.0)


def _flag_at_random(counts: Counts) -> Counts:
    return _flagging(counts, counts.flagged / (counts.positives + counts.negatives))


LARGEST_CLASS = fitted("always guessing the largest class", best_class)
FLAG_ALL = _one_class_baseline("flagging everything", _flag_all)
FLAG_AT_RANDOM = _one_class_baseline("flagging as many rows at random", _flag_at_random)
