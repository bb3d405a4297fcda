"""How label metrics read their input, average over classes and find their baselines."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from steelyard.chunked.labels import ChunkedLabels
from steelyard.chunked.rows import Rows
from steelyard.inputs.labels import label_list
from steelyard.metrics.declaration import Baseline, Columns, Family, Measure, Options
from steelyard.metrics.formula import NoValue, Outcome, Share, average, check_parts
from steelyard.metrics.options import in_chunks, is_summary
from steelyard.summaries.confusion import ConfusionMatrix, Counts
from steelyard.summaries.label_sample import LabelSample, no_label_in_common
from steelyard.summaries.sample import Sample, SummarySample
from steelyard.support.arrays import Column, Floats, Label
from steelyard.support.errors import InputError

Average: TypeAlias = Literal["binary", "macro", "micro", "weighted"] | None


class MatrixOptions(Options, total=False):
    pos_label: Label


class ClassOptions(MatrixOptions, total=False):
    labels: Column
    average: Average


def _positive_label(options: Mapping[str, Any]) -> Label:
    binary = options.get("average", "binary") == "binary"
    if binary and options.get("labels") is not None:
        problem = "it picks the classes to average over. Pass average= too, or use pos_label."
        raise InputError(problem, "labels")
    return options["pos_label"] if binary else None


def _read(y_true: Column, y_pred: Column, options: Mapping[str, Any]) -> Sample:
    pos_label = _positive_label(options)
    if is_summary(y_true, y_pred, options["sample_weight"], ConfusionMatrix):
        counted = y_true._counts.dtype.kind == "i"
        return SummarySample(y_true, y_true._total, y_true._cells if counted else None)
    if columns := in_chunks(y_true, y_pred, options["sample_weight"]):
        return _read_chunks(columns, ["y_pred"], options)[0]
    return LabelSample.read(y_true, y_pred, options["sample_weight"], pos_label)


def _read_chunks(
    columns: Columns, arguments: Sequence[str], options: Mapping[str, Any]
) -> Sequence[Sample]:
    pos_label, rows = _positive_label(options), Rows(columns, ["y_true", *arguments])
    return [ChunkedLabels.of(rows, argument, pos_label) for argument in arguments]


def combine_classes(
    measure: Measure,
    values: Floats,
    classes: tuple[Label, ...],
    sizes: Any,
    alone: Callable[[int], Any],
    counted: Any = True,
) -> Floats:
    """Each class's value, or their average. `alone` gives the summary of one class."""
    how = measure.options["average"]
    if measure.options["if_undefined"] is None:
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
    mean: Floats = average(measure.filled(values), sizes if how == "weighted" else 1.0, counted)
    return mean


def _classes_counted(measure: Measure, matrix: ConfusionMatrix) -> tuple[tuple[Label, ...], Counts]:
    if measure.options["labels"] is None:
        return matrix._classes, matrix._by_class
    classes = label_list(measure.options["labels"])
    if {isinstance(label, str) for label in classes}.isdisjoint(
        isinstance(c, str) for c in matrix._classes
    ):
        raise no_label_in_common(matrix._classes, classes, "labels")
    return classes, matrix._for_classes(classes)


def _apply_to_classes(measure: Measure, matrix: ConfusionMatrix) -> Outcome:
    how = measure.options["average"]
    if how == "binary":
        return measure.formula(matrix._two_by_two(measure.options["pos_label"]))
    classes, counts = _classes_counted(measure, matrix)
    # Unless they are named, the classes are those that occur, in each resample anew.
    named = how is None or measure.options["labels"] is not None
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


def _minority(measure: Measure, matrix: ConfusionMatrix) -> Any:
    """The rows outside the largest class."""
    sizes = matrix._by_class.positives
    return sizes.sum(axis=-1) - sizes.max(axis=-1)


def _class_support(measure: Measure, matrix: ConfusionMatrix) -> Any:
    how = measure.options["average"]
    if how not in ("binary", None):
        return _minority(measure, matrix) if how == "macro" else matrix._total
    binary = how == "binary"
    pos_label = measure.options["pos_label"]
    counts = matrix._two_by_two(pos_label) if binary else _classes_counted(measure, matrix)[1]
    with np.errstate(all="ignore"):
        outcome = measure.formula(Counts(*(np.asarray(part)[None] for part in counts)))
    return outcome.whole[0] if isinstance(outcome, Share) else counts.positives


def evenness(sizes: Floats, support: float) -> float:
    """A row of the rarest class moves an even average as far as one in so many rows."""
    sizes = sizes[sizes > 0]
    return min(float(len(sizes) * sizes.min() / support), 1.0) if support > 0 else 1.0


def _evenness(measure: Measure, matrix: ConfusionMatrix) -> float:
    return evenness(matrix._by_class.positives, _minority(measure, matrix))


def _matrix_support(measure: Measure, matrix: ConfusionMatrix) -> Any:
    return matrix._total if measure.ratio(matrix) else _minority(measure, matrix)


_family = partial(Family, "Labels", read_chunks=_read_chunks)
MATRIX = _family({"pos_label": None}, _read, _matrix_support)
EVEN_MATRIX = _family({"pos_label": None}, _read, _minority, evenness=_evenness)
CLASSES = _family(
    {"pos_label": None, "labels": None, "average": "binary"},
    _read,
    _class_support,
    _apply_to_classes,
    lambda m, matrix: _evenness(m, matrix) if m.options["average"] == "macro" else 1.0,
)


def _largest_class(measure: Measure, matrix: ConfusionMatrix) -> Floats:
    return measure.but(if_undefined=0).values(matrix._always_largest())


def _one_class_baseline(text: str, guess: Callable[[Counts], Counts]) -> Baseline:
    def value(measure: Measure, matrix: ConfusionMatrix) -> Floats:
        how = measure.options["average"]
        if how not in ("binary", None):
            return _largest_class(measure, matrix)
        if how is None:
            counts = _classes_counted(measure, matrix)[1]
        else:
            counts = matrix._two_by_two(measure.options["pos_label"])
        return measure.resolved(measure.formula(guess(counts)))

    return Baseline(f"{text}; for a class average, always guessing the largest class", value)


def _flag_all(counts: Counts) -> Counts:
    return Counts(counts.positives, 0 * counts.fn, counts.negatives, 0 * counts.tn)


def _flag_at_random(counts: Counts) -> Counts:
    rate = counts.flagged / (counts.positives + counts.negatives)
    positives, negatives = counts.positives, counts.negatives
    return Counts(
        positives * rate, positives * (1 - rate), negatives * rate, negatives * (1 - rate)
    )


LARGEST_CLASS = Baseline("always guessing the largest class", _largest_class)
FLAG_ALL = _one_class_baseline("flagging everything", _flag_all)
FLAG_AT_RANDOM = _one_class_baseline("flagging as many rows at random", _flag_at_random)
