"""The report on a classifier: labels, probabilities or both."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from steelyard.inference.caveats import FEW_ROWS
from steelyard.inference.estimation import estimate
from steelyard.inputs.labels import Coded, in_order
from steelyard.metrics.declaration import named
from steelyard.metrics.options import check_options
from steelyard.metrics.probabilities import N_BINS
from steelyard.render.content import Listing, Section
from steelyard.reports import groups
from steelyard.reports import probabilities as probability_rows
from steelyard.reports.draft import Draft
from steelyard.reports.findings import some
from steelyard.reports.lines import Labelled, Line, Samples, lines_of, worst_first
from steelyard.reports.report import Report
from steelyard.reports.shared import Models, Shared, by_argument, named_models, with_shared_keywords
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.class_scores import ClassScoreRows, ClassScores
from steelyard.summaries.confusion import ConfusionMatrix, cells_of
from steelyard.summaries.labels import LabelRows, Labels, no_label_in_common
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.probabilities import (
    Probabilities,
    ProbabilityRows,
    ProbabilitySums,
    probabilities_of,
    probability_keys,
)
from steelyard.summaries.scores import ScoreRows, Scores
from steelyard.support.arrays import Column, Label
from steelyard.support.display import plural
from steelyard.support.errors import InputError

OVERALL = "accuracy", "balanced_accuracy", "mcc", "cohen_kappa"
BY_CLASS = "recall", "precision", "f1"
RANKING = "roc_auc", "average_precision"
# These averages are the accuracy by another name, and so share its interval.
_ACCURACY = {("precision", "micro"), ("recall", "micro"), ("f1", "micro"), ("recall", "weighted")}
_MOST_CLASSES_IN_MATRIX = 20
_MOST_CONFUSIONS = 10

ReadProbabilities = Callable[[Chunk], ProbabilityRows]


@with_shared_keywords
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
    **shared: Unpack[Shared],
) -> Report:
    """How good a classifier is, overall and class by class, and what it confuses.

    `y_pred` holds labels and `y_prob` a column of probabilities for each class, in the order of
    `labels` or else of the sorted classes; a single column is the probability of `pos_label`. Each
    is one model's or a mapping from names. Without `y_pred`, the prediction is the most probable
    class. `base` sets the unit of cross-entropy, and `k` the top-k accuracies.

    >>> report = classification_report(["a", "b", "b", "c"], ["a", "b", "c", "c"])
    >>> report.check("accuracy >= 0.75")
    []
    """
    guessed = [] if y_pred is None else named_models(y_pred, "y_pred")
    stated = [] if y_prob is None else named_models(y_prob, "y_prob")
    if not guessed and not stated:
        raise InputError("pass predicted labels, or probabilities as y_prob.", "y_pred")
    reading = {"labels": labels, "pos_label": pos_label, "from_logits": from_logits}
    about = reading | {"from_logits": from_logits or None, "base": base, "k": k}
    for name, given in about.items():
        if given is not None and not stated:
            raise InputError("it is about probabilities, so it needs y_prob.", name)
    # Labels or probabilities that come without a name belong to the one model that has one.
    if len(guessed) == len(stated) == 1 and not isinstance(y_prob, Mapping):
        stated = [(guessed[0][0], *stated[0][1:])]
    elif len(guessed) == len(stated) == 1 and not isinstance(y_pred, Mapping):
        guessed = [(stated[0][0], *guessed[0][1:])]
    models = dict.fromkeys(name for name, _, _ in guessed + stated)
    columns = {"y_true": y_true, **by_argument(guessed + stated)}
    draft = Draft("classify", list(models), columns, shared, ["y_true", *by_argument(guessed)])
    probable = _probabilities(draft.source, stated, k, reading)
    first = next(iter(probable.values()), None)
    samples = {name: _guessed(draft.source, argument, first) for name, argument, _ in guessed}
    for name, own in probable.items():
        samples.setdefault(
            name,
            Labels(own.source, partial(_likeliest, own.read), own.names, in_order(own.classes)),
        )

    by_group, slow = _add_labels(draft, samples)
    if first:
        ranks = top_ranks(k, len(first.classes))
        note = "ROC AUC and average precision rank each class against the rest."
        rankings = _rankings(draft, probable)
        by_group.append(
            probability_rows.add(draft, probable, base, ranks, rankings, note * bool(rankings))[
                "loss"
            ]
        )
    for model, sample in samples.items():
        _add_classes(draft, model, sample)
        _add_confusions(draft, model, sample)
    groups.add_groups(draft, by_group, slow)
    draft.offer(ConfusionMatrix, samples, pos_label=pos_label)
    draft.offer((), guessed)
    draft.offer((OperatingPoints, ProbabilitySums), stated, **reading, base=base)
    labelled = samples[draft.models[0]]
    sizes = labelled.class_totals(0)
    if rare := [
        c for c, size in zip(labelled.classes, sizes.tolist(), strict=True) if 0 < size < FEW_ROWS
    ]:
        message = (
            f"fewer than {FEW_ROWS} rows are of class {some(rare)}, so class averages are rough."
        )
        draft.find("rare-classes", None, message, rare)
    rows, classes = (
        plural(draft.source.observations, "row"),
        plural(np.count_nonzero(sizes), "class"),
    )
    return draft.finish(f"Classification of {rows} in {classes}")


def _probabilities(
    source: Source, stated: Models, k: Any, reading: Mapping[str, Any]
) -> dict[str, Probabilities]:
    for rank in top_ranks(k, 0):
        check_options({"k": rank})
    keys = probability_keys(None, top_ranks(k, 0) or (2, 5), N_BINS)
    return {
        name: probabilities_of(source, argument, keys, **reading) for name, argument, _ in stated
    }


def _guessed(source: Source, argument: str, stated: Probabilities | None) -> Labels:
    """The labels in a column. The truth is read as the probabilities read it, if there are any."""
    guesses = source.check_labels(argument, lambda coded: coded.values)
    truth = stated.classes if stated else source.check_labels("y_true", lambda coded: coded.values)
    if min(len(truth), len(guesses)) > 1 and set(truth).isdisjoint(guesses):
        raise no_label_in_common(truth, guesses, argument)
    if stated is None:
        return Labels.of(source, argument)
    classes = in_order(truth + guesses)
    return Labels(
        source, partial(_beside, stated.read, argument, classes), [*stated.names, argument], classes
    )


def _beside(
    read: ReadProbabilities, argument: str, classes: tuple[Label, ...], chunk: Chunk
) -> LabelRows:
    rows = chunk.read(read)
    return LabelRows.of(Coded(rows.columns["true"], rows.labels), chunk.coded(argument), classes)


def _likeliest(read: ReadProbabilities, chunk: Chunk) -> LabelRows:
    rows = chunk.read(read)
    codes = rows.columns["true"], rows.class_probabilities().argmax(axis=1)
    return LabelRows.of(*(Coded(own, rows.labels) for own in codes), in_order(rows.labels))


def _averaged(name: str, how: str, samples: Samples) -> Line:
    averaged = named(name, average=how)
    return Line(averaged, samples, {"average": how}, f"{how} {averaged.metric.title}")


def _add_labels(draft: Draft, samples: Mapping[str, Labels]) -> tuple[list[Line], list[Line]]:
    """Add the overall tables. Give the lines that groups show, and the slow ones among them."""
    draft.evidence["labels"] = {model: sample.matrix for model, sample in samples.items()}
    overall = lines_of(OVERALL, samples)
    averages = {
        (name, how): _averaged(name, how, samples)
        for how in ("macro", "weighted", "micro")
        for name in ("precision", "recall", "f1")
    }
    accuracy, macro_f1 = overall[0], averages["f1", "macro"]
    same = [
        line
        for key, line in averages.items()
        if key in _ACCURACY and all(line.measure.value(s.summary) >= 0 for s in samples.values())
    ]
    compared = [accuracy, overall[1], macro_f1]
    draft.estimate(
        [line for line in [*overall, *averages.values()] if line not in same], compared, [accuracy]
    )
    everyone = np.full_like(draft.estimates[accuracy].n, draft.source.observations)
    draft.estimates |= dict.fromkeys(same, replace(draft.estimates[accuracy], n=everyone))
    note = "The baseline of accuracy and of the averages always guesses the largest class."
    draft.blocks += [
        Section("Overall", draft.results(overall)),
        Section("Class averages", draft.results(list(averages.values())), note),
    ]
    draft.compare(compared, announce=True)
    draft.compare_with_nothing(accuracy, "always guessing the largest class")
    draft.conventions.append(
        "Each class is scored against the rest, and macro F1 is the mean of the classes' F1."
    )
    return [accuracy, macro_f1], [macro_f1]


def _add_classes(draft: Draft, model: str, sample: Labels) -> None:
    classes, against_rest = sample.classes, sample.by_class()
    lines = lines_of(BY_CLASS, {model: against_rest.on(against_rest.source, by_group=True)})
    found = estimate([line.request() for line in lines], draft.inference)
    columns = []
    for line, estimates in zip(lines, found, strict=True):
        # Only the baselines read the true negatives.
        baseline = line.measure.but(average=None).baseline(sample.summary)[None]
        columns.append(line.results(replace(estimates, baseline=baseline), 0, classes))
    places = [{"class": label} for label in classes]
    for column in columns:
        for result, at in zip(column, places, strict=True):
            result.at, result.group = at, None
    recalls, precisions, scores = columns
    results = [
        (line.label, column[index])
        for index in worst_first(scores, lines[2].measure)
        for line, column in zip(lines, columns, strict=True)
    ]
    draft.blocks.append(Section(draft.of("By class, worst F1 first", model), results, by="class"))
    sizes = [(c, r.n, p.n) for c, r, p in zip(classes, recalls, precisions, strict=True)]
    if never := [c for c, true, predicted in sizes if true and not predicted]:
        draft.find(
            "class-never-predicted", model, f"the model never predicts {some(never)}.", never
        )
    if invented := [c for c, true, predicted in sizes if predicted and not true]:
        message = f"the model predicts {some(invented)}, which the truth never has."
        draft.find("class-not-in-truth", model, message, invented)


def _add_confusions(draft: Draft, model: str, sample: Labels) -> None:
    matrix = sample.matrix
    if len(sample.classes) <= _MOST_CLASSES_IN_MATRIX:
        names = [str(label) for label in matrix.labels]
        rows = [[name, *line] for name, line in zip(names, matrix.matrix.tolist(), strict=True)]
        title, note = (
            draft.of("Confusion matrix", model),
            "Rows are the truth, columns the prediction.",
        )
        draft.blocks.append(
            Listing("confusion_matrix", title, model, ["truth", *names], rows, note)
        )
    classes, true, predicted, counts, _ = cells_of(matrix)
    wrong = np.flatnonzero(true != predicted)
    if len(wrong) and len(classes) > 2:
        most = wrong[np.argsort(-counts[wrong], kind="stable")[:_MOST_CONFUSIONS]]
        rows = [[str(classes[true[i]]), str(classes[predicted[i]]), counts[i].item()] for i in most]
        title = draft.of("Most frequent confusions", model)
        draft.blocks.append(
            Listing("confusions", title, model, ["truth", "predicted", "rows"], rows)
        )


def top_ranks(k: int | Sequence[int] | None, classes: int) -> Sequence[int]:
    if k is None:
        return [5] if classes > 10 else [2] if classes > 2 else []
    return list(dict.fromkeys(k)) if isinstance(k, Iterable) else [k]


def _class_scores(read: ReadProbabilities, chunk: Chunk) -> ClassScoreRows:
    rows = chunk.read(read)
    return ClassScoreRows(rows.labels, rows.columns["true"], rows.class_scores())


def _one_class(read: Callable[[Chunk], ClassScoreRows], code: int, chunk: Chunk) -> ScoreRows:
    columns = chunk.read(read).columns
    return ScoreRows(columns["true"] == code, columns["scores"][:, code])


def _rankings(draft: Draft, probable: Mapping[str, Probabilities]) -> Labelled:
    """The macro averages and, of two classes, each one's average precision."""
    source = draft.source
    if not source.in_memory:
        draft.leave_out("ROC AUC and average precision of each class against the rest")
        return []
    ranked = {m: ClassScores(source, partial(_class_scores, s.read)) for m, s in probable.items()}
    lines = [_averaged(name, "macro", ranked) for name in RANKING]
    classes = next(iter(ranked.values())).classes
    # Of two classes, the larger one's value is high for any model, and lifts the average.
    for code, label in enumerate(classes if len(classes) == 2 else ()):
        each = {
            m: Scores(source, partial(_one_class, own.read, code), ()) for m, own in ranked.items()
        }
        title = f"average precision, class {label}"
        lines.append(Line(named("average_precision"), each, {"class": label}, title))
    return draft.results(lines)
