"""The report on a classifier: labels, probabilities or both."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.analysis.data import ByRun, Data, any_run, by_run, first_runs
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.models import Model, columns_of, models_of, named_like
from steelyard.analysis.options import Options
from steelyard.analysis.plan import Derived, Part, Piece, Plan, Remark, Section, by_group, left_out
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.content.findings import SPAN_TAGS
from steelyard.content.rows import Result
from steelyard.inputs.frames import as_models
from steelyard.inputs.labels import inferred_pair, plain
from steelyard.inputs.spans import is_tag
from steelyard.metrics.label_family import refuse_padding
from steelyard.metrics.lookup import named
from steelyard.metrics.options import check_options
from steelyard.metrics.probabilities import N_BINS
from steelyard.sources.kept import Kept
from steelyard.sources.source import NeedsRows
from steelyard.summaries import derived_labels
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.label_sets import dense, holds_sets, refuse_streamed_sets
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.probabilities import (
    Probabilities,
    ProbabilitySums,
    probabilities_of,
    probability_keys,
)
from steelyard.support.arrays import Column, Label
from steelyard.support.display import plural
from steelyard.support.errors import InputError
from steelyard.tasks.parts.classes import averaged, averages_of, by_class, confusions, rare_classes
from steelyard.tasks.parts.multilabel import multilabel_plan
from steelyard.tasks.parts.probabilities import probability_part

_NOT_FOR_A_VOCABULARY = "ROC AUC and average precision are not given for a vocabulary."
# These averages are the accuracy by another name, and so share its interval.
_ACCURACY = {("precision", "micro"), ("recall", "micro"), ("f1", "micro"), ("recall", "weighted")}


@task("classify")
def classification_report(
    y_true: Column,
    y_pred: Column = None,
    *,
    y_prob: Column = None,
    labels: Column = None,
    pos_label: Label = None,
    from_logits: bool = False,
    base: float | None = None,
    k: int | Sequence[int] | None = None,
    ignore_index: Label = None,
    **options: Any,
) -> Plan:
    """How good a classifier is, overall and class by class, and what it confuses.

    Each of `y_pred` and `y_prob` is one model's predictions or a mapping from names to them.

    Parameters
    ----------
    y_true : array-like
        The true labels, or a multilabel matrix of 0 and 1.
    y_pred : array-like or mapping, optional
        Predicted labels in the same form. The default is the most probable class.
    y_prob : array-like or mapping, optional
        The probability of `pos_label`, or a column of probabilities for each class.
    labels : array-like, optional
        The class of each column of `y_prob` or of a multilabel matrix.
    pos_label : label, optional
        The class of a single column of probabilities.
    base : float, optional
        The base of the cross-entropy's logarithm. The default gives nats.
    k : int or sequence of int, optional
        The top-k accuracies to report.

    Returns
    -------
    Report
        Print it, save it or check it.

    Examples
    --------
    >>> report = classification_report(["a", "b", "b", "c"], ["a", "b", "c", "c"])
    >>> report.check("accuracy >= 0.75")
    []
    """
    guessed, stated = _models(as_models(y_pred, y_true, classes=True), y_prob)
    predictions = {name: dense(values) for name, values in columns_of(guessed).items()}
    classes, predictions = ["y_true", *predictions], predictions | columns_of(stated)
    columns = {"y_true": dense(y_true), **predictions, **Options(**options).columns}
    kept = Kept(columns, predictions, ignore_index)
    refuse_streamed_sets([kept.columns[name] for name in classes])
    reading = {"labels": labels, "pos_label": pos_label, "from_logits": from_logits}
    with kept.naming_given_rows():
        data = Data.of(options, [*guessed, *stated], kept.columns, classes)
        data.source.ignored_label = ignore_index
        multilabel = not stated and holds_sets(data.source, classes[1:])
        about = reading | {"from_logits": from_logits or None, "base": base, "k": k}
        for name, given in about.items():
            if given is not None and not stated and not (multilabel and name == "labels"):
                raise InputError("it is about probabilities, so it needs y_prob.", name)
        if multilabel:
            plan = multilabel_plan(data, labels)
        else:
            plan = _plan(data, guessed, stated, reading, base, k)
    if ignore_index is not None:
        settings = {"ignore_index": plain(ignore_index), "ignored_rows": kept.ignored}
        rows = f"{plural(kept.ignored, 'row')} whose true label is {ignore_index}"
        plan = plan.plus(Part(settings=settings, method_notes=[f"The report leaves out {rows}."]))
    return replace(plan, naming_rows=kept.naming_given_rows)


def _models(y_pred: Column, y_prob: Column) -> tuple[list[Model], list[Model]]:
    guessed = [] if y_pred is None else models_of(y_pred, "y_pred")
    stated = [] if y_prob is None else models_of(y_prob, "y_prob")
    if not guessed and not stated:
        raise InputError("pass predicted labels, or probabilities as y_prob.", "y_pred")
    if not isinstance(y_prob, Mapping):
        stated = named_like(stated, guessed)
    elif not isinstance(y_pred, Mapping):
        guessed = named_like(guessed, stated)
    runs = {model.name: len(model.runs) for model in guessed}
    for model in stated:
        if runs.get(model.name, len(model.runs)) != len(model.runs):
            problem = f"this model has {plural(len(model.runs), 'run')}, and its other predictions"
            advice = f"have {runs[model.name]}. Give both for every run."
            raise InputError(f"{problem} {advice}", next(iter(model.runs)))
    return guessed, stated


def _plan(
    data: Data,
    guessed: Sequence[Model],
    stated: Sequence[Model],
    reading: Mapping[str, Any],
    base: float | None,
    k: int | Sequence[int] | None,
) -> Plan:
    """For one label a row."""
    ranks = [] if k is None else list(dict.fromkeys(k)) if isinstance(k, Iterable) else [k]
    for rank in ranks:
        check_options({"k": rank})
    source, keys = data.source, probability_keys(None, ranks or (2, 5), N_BINS)
    probable = data.each(
        lambda name: probabilities_of(source, name, keys, ranked=True, **reading), stated
    )
    first = any_run(probable) if probable else None
    if not first:
        refuse_padding(source, reading)
    samples = data.each(lambda name: derived_labels.guessed_labels(source, name, first), guessed)
    unguessed = {model: runs for model, runs in probable.items() if model not in samples}
    samples |= by_run(derived_labels.likeliest_labels, unguessed)
    overall = estimands_of(["accuracy", "balanced_accuracy", "mcc", "cohen_kappa"], samples)
    averages = averages_of(("macro", "weighted", "micro"), samples)
    accuracy, macro_f1 = overall[0], averages["f1", "macro"]
    rows = [_as_accuracy(e, accuracy) if key in _ACCURACY else e for key, e in averages.items()]
    note = "The baseline of accuracy and of the averages always guesses the largest class."
    pieces, losses = list[Piece](), []
    if first:
        usual = [5] if len(first.classes) > 10 else [2] if len(first.classes) > 2 else []
        part, loss = _probabilities(probable, base, usual if k is None else ranks)
        pieces, losses = [part], [loss]
    for model, runs in samples.items():
        pieces += [*by_class(data, model, runs, "By class"), *confusions(model, runs[0])]
    # A group's macro F1 follows which classes it holds, whatever the model does.
    groups = by_group(
        data, [accuracy, macro_f1, *losses], watched=[accuracy, *losses], slow=[macro_f1]
    )
    truth, positive = any_run(samples), reading["pos_label"]
    # Also if it is inferred, so that a later report cannot name the other class unnoticed.
    recorded = (inferred_pair(truth.classes) or [None])[-1] if positive is None else positive
    sizes = truth.class_totals(0)
    classes = plural(np.count_nonzero(sizes), "class")
    return Plan(
        data,
        f"Classification of {plural(source.observations, 'row')} in {classes}",
        accuracy,
        sections=[Section("Overall", overall), Section("Class averages", rows, note)],
        compared=[overall[1], macro_f1],
        against_baseline={accuracy: "always guessing the largest class"},
        remarks=[*_span_tags(truth.classes), *rare_classes(truth.classes, sizes)],
        resolvers=[
            MetricResolver(ConfusionMatrix, samples, {"pos_label": positive}),
            MetricResolver((), guessed),
            MetricResolver((OperatingPoints, ProbabilitySums), stated, {**reading, "base": base}),
        ],
        settings={} if recorded is None else {"positive": plain(recorded)},
        method_notes=[
            "Each class is scored against the rest, and macro F1 is the mean of the classes' F1."
        ],
        plot_data={"labels": {model: rows.matrix for model, rows in first_runs(samples).items()}},
    ).plus(*pieces, *groups)


def _span_tags(classes: Sequence[Label]) -> Iterator[Remark]:
    """Single letters may be anything, such as sizes or blood groups, unless they are B, I and O."""
    has_types = any(len(str(label)) > 2 for label in classes) or set(classes) == set("BIO")
    if has_types and "O" in classes and all(map(is_tag, classes)):
        sentence = (
            "these labels are the tags of spans, so use `steelyard spans` (sy.span_report in "
            "Python). Scores of single tags look far better than the spans are, since most tags "
            "are O."
        )
        yield Remark(SPAN_TAGS, None, sentence)


def _as_accuracy(average: Estimand, accuracy: Estimand) -> Estimand | Derived:
    every = [run for runs in average.samples.values() for run in runs]
    # A prediction of the ignored label is an error that no class's precision counts.
    if any(run.summary.scored_classes != run.summary.classes for run in every):
        return average
    if not all(average.measure.value(run.summary) >= 0 for run in every):
        return average

    def renamed(result: Result) -> Result:
        return result._replace(key=average.key_of(result.model), n=every[0].source.observations)

    return Derived(average.label, renamed, [accuracy])


def _probabilities(
    probable: ByRun[Probabilities], base: float | None, ranks: Sequence[int]
) -> tuple[Part, Estimand]:
    """With the macro averages of rankings and, of two classes, each one's average precision."""
    rankings, why_not = [], Part()
    try:
        if any(derived_labels.is_vocabulary(runs[0]) for runs in probable.values()):
            why_not = Part(method_notes=[_NOT_FOR_A_VOCABULARY])
        else:
            rankings = list(_rankings(by_run(derived_labels.class_rankings, probable)))
    except NeedsRows:
        what = "ROC AUC and average precision of each class against the rest"
        why_not = Part(remarks=[left_out(what)])
    note = "ROC AUC and average precision rank each class against the rest." if rankings else ""
    part, loss, _ = probability_part(probable, base, ranks, rankings, note)
    return why_not.plus(part), loss


def _rankings(ranked: ByRun[Any]) -> Iterator[Estimand]:
    yield averaged("roc_auc", "macro", ranked)
    yield averaged("average_precision", "macro", ranked)
    # Of two classes, the larger one's value is high for any model, and lifts the average.
    if len(classes := any_run(ranked).classes) == 2:
        for code, label in enumerate(classes):
            each = by_run(partial(derived_labels.ranking_of_class, code), ranked)
            title = f"average precision, class {label}"
            yield Estimand(named("average_precision"), each, {"class": label}, title)
