"""How metrics of scores read their input, average over classes and find their baselines."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.inputs.labels import inferred_pair, label_list
from steelyard.metrics.declaration import AnySample, Baseline, Family, Keywords, Measure, constant
from steelyard.metrics.formula import NoValue, Outcome
from steelyard.metrics.label_family import (
    combine_classes,
    smaller_classes,
)
from steelyard.sources.source import Source
from steelyard.summaries.class_scores import ClassScores
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.scores import Scores
from steelyard.summaries.steps import ClassSteps, Steps
from steelyard.support.arrays import Numbers
from steelyard.support.errors import InputError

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
    keywords = measure.formula_options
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
    OperatingPoints,
    _read,
    {"pos_label": None},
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
SYMMETRIC_SCORES = replace(CLASS_SCORES, read=partial(_read, symmetric=True))


def prevalence_of(steps: Steps | Counts) -> Any:
    return steps.positives / (steps.positives + steps.negatives)


def _mean_prevalence(measure: Measure, summary: Ranking | Confusion) -> Numbers:
    if (base_rate := measure.options.get("base_rate")) is not None:
        return base_rate
    if isinstance(summary, Confusion):
        return prevalence_of(summary.two_by_two())
    if isinstance(summary, Steps):
        return prevalence_of(summary)
    return _apply(measure.redeclared(formula=prevalence_of), summary)


RANDOM_PRECISION = Baseline("the prevalence (a random score)", _mean_prevalence)
RANDOM_AREA = constant(0.5, "a random score")


def or_frequencies(random: Baseline) -> Baseline:
    """In a micro average, a constant gains by scoring the larger classes higher."""

    def value(measure: Measure, summary: Ranking) -> Numbers:
        if isinstance(summary, Steps) and summary.pooled_classes:
            return measure.formula(Steps.of_frequencies(summary.pooled_classes()))
        return random.value(measure, summary)

    return Baseline(f"{random.text}; for a micro average, the class frequencies", value)
