"""The report on a classifier: labels, probabilities or both."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, Unpack

import numpy as np

from steelyard.inputs.labels import (
    Coded,
    in_order,
    plain,
)
from steelyard.metrics.declaration import named
from steelyard.metrics.label_family import refuse_padding
from steelyard.metrics.options import check_options
from steelyard.metrics.probabilities import N_BINS
from steelyard.render.content import Listing, Section
from steelyard.reports import groups
from steelyard.reports import probabilities as probability_rows
from steelyard.reports.classes import add_classes, averaged, find_rare
from steelyard.reports.draft import Draft
from steelyard.reports.kept import KeptArguments
from steelyard.reports.lines import Labelled, Line, lines_of
from steelyard.reports.multilabel import add_multilabel
from steelyard.reports.report import Report
from steelyard.reports.shared import (
    Models,
    Shared,
    by_argument,
    check_same_runs,
    named_models,
    renamed,
    with_shared_keywords,
)
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.class_scores import ClassScoreRows, ClassScores
from steelyard.summaries.confusion import ConfusionMatrix, cells_of
from steelyard.summaries.label_sets import dense, holds_sets, refuse_streamed_sets
from steelyard.summaries.labels import LabelRows, Labels, no_label_in_common
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.probabilities import (
    Probabilities,
    ProbabilityRows,
    ProbabilitySums,
    VocabularyRows,
    probabilities_of,
    probability_keys,
)
from steelyard.summaries.scores import ScoreRows, Scores
from steelyard.support.arrays import Column, Ints, Label, distinct
from steelyard.support.display import plural
from steelyard.support.errors import InputError

OVERALL = "accuracy", "balanced_accuracy", "mcc", "cohen_kappa"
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
    ignore_index: Label = None,
    **shared: Unpack[Shared],
) -> Report:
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
    guessed = [] if y_pred is None else named_models(y_pred, "y_pred")
    stated = [] if y_prob is None else named_models(y_prob, "y_prob")
    if not guessed and not stated:
        raise InputError("pass predicted labels, or probabilities as y_prob.", "y_pred")
    reading = {"labels": labels, "pos_label": pos_label, "from_logits": from_logits}
    # Labels or probabilities that come without a name belong to the one model that has one.
    if not isinstance(y_prob, Mapping):
        stated = renamed(stated, like=guessed)
    elif not isinstance(y_pred, Mapping):
        guessed = renamed(guessed, like=stated)
    check_same_runs(guessed, stated)
    models = dict.fromkeys(name for name, _, _ in guessed + stated)
    guessed = [(name, argument, dense(values)) for name, argument, values in guessed]
    kept = KeptArguments(dense(y_true), guessed + stated, shared, ignore_index)
    guessed, stated = kept.models(guessed), kept.models(stated)
    columns = {"y_true": kept.y_true, **by_argument(guessed + stated)}
    classes = ["y_true", *by_argument(guessed)]
    refuse_streamed_sets([columns[name] for name in classes])
    with kept.naming_given_rows():
        draft = Draft("classify", list(models), columns, kept.shared, classes)
        draft.source.ignored_label = ignore_index
        multilabel = not stated and holds_sets(draft.source, classes[1:])
        about = reading | {"from_logits": from_logits or None, "base": base, "k": k}
        for name, given in about.items():
            if given is not None and not stated and not (multilabel and name == "labels"):
                raise InputError("it is about probabilities, so it needs y_prob.", name)
        if ignore_index is not None:
            draft.settings |= {"ignore_index": plain(ignore_index), "ignored_rows": kept.ignored}
            left = f"{plural(kept.ignored, 'row')} whose true label is {ignore_index}"
            draft.conventions.append(f"The report leaves out {left}.")
        if multilabel:
            return draft.finish(add_multilabel(draft, guessed, labels))
        return draft.finish(_add_tables(draft, guessed, stated, reading, base, k))


def _add_tables(
    draft: Draft,
    guessed: Models,
    stated: Models,
    reading: Mapping[str, Any],
    base: float | None,
    k: int | Sequence[int] | None,
) -> str:
    """Add every table for one label a row, and give the report's title."""
    probable = _probabilities(draft.source, stated, k, reading)
    first = next(iter(probable.values()), None)
    if not first:
        refuse_padding(draft.source, reading)
    samples = {name: _guessed(draft.source, argument, first) for name, argument, _ in guessed}
    samples |= {name: _likeliest(own) for name, own in probable.items() if name not in samples}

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
        add_classes(draft, model, sample, "By class")
        _add_confusions(draft, model, sample)
    groups.add_groups(draft, by_group, slow)
    draft.offer(ConfusionMatrix, samples, pos_label=reading["pos_label"])
    draft.offer((), guessed)
    draft.offer((OperatingPoints, ProbabilitySums), stated, **reading, base=base)
    labelled = samples[draft.models[0]]
    sizes = labelled.class_totals(0)
    find_rare(draft, labelled.classes, sizes)
    rows, classes = draft.source.observations, np.count_nonzero(sizes)
    return f"Classification of {plural(rows, 'row')} in {plural(classes, 'class')}"


def _probabilities(
    source: Source, stated: Models, k: Any, reading: Mapping[str, Any]
) -> dict[str, Probabilities]:
    for rank in top_ranks(k, 0):
        check_options({"k": rank})
    keys = probability_keys(None, top_ranks(k, 0) or (2, 5), N_BINS)
    return {
        name: probabilities_of(source, argument, keys, ranked=True, **reading)
        for name, argument, _ in stated
    }


def _guessed(source: Source, argument: str, stated: Probabilities | None) -> Labels:
    """The labels in a column. The truth is read as the probabilities read it, if there are any."""
    guesses = source.check_labels(argument, lambda coded: coded.values)
    truth = stated.classes if stated else source.check_labels("y_true", lambda coded: coded.values)
    if min(len(truth), len(guesses)) > 1 and set(truth).isdisjoint(guesses):
        raise no_label_in_common(truth, guesses, argument)
    if stated is None:
        return Labels.of(source, argument)
    classes = in_order(_classes_of(stated) + guesses)
    return Labels(
        source, partial(_beside, stated.read, argument, classes), [*stated.names, argument], classes
    )


def _beside(
    read: ReadProbabilities, argument: str, classes: tuple[Label, ...], chunk: Chunk
) -> LabelRows:
    rows = chunk.read(read)
    return LabelRows.of(_coded(rows, rows.columns["true"]), chunk.coded(argument), classes)


def _is_vocabulary(sample: Probabilities) -> bool:
    return sample.source.first(partial(_has_vocabulary, sample.read), sample.names)


def _has_vocabulary(read: ReadProbabilities, chunk: Chunk) -> bool:
    return isinstance(chunk.read(read), VocabularyRows)


def _classes_of(sample: Probabilities, *, likeliest: bool = False) -> tuple[Label, ...]:
    """Every column's class or, of a vocabulary, those that are ever true or `likeliest`."""
    if not _is_vocabulary(sample):
        return in_order(sample.classes)
    held = reduce(np.union1d, sample.each(partial(_held_columns, likeliest)))
    return in_order(sample.classes[column] for column in held.tolist())


def _held_columns(likeliest: bool, chunk: Chunk, rows: ProbabilityRows) -> Ints:
    return np.union1d(rows.columns["true"], rows.likeliest() if likeliest else np.zeros(0, np.intp))


def _coded(rows: ProbabilityRows, columns: Ints) -> Coded:
    held, codes = distinct(columns)
    return Coded(codes, tuple(rows.labels[column] for column in held.tolist()))


def _likeliest(sample: Probabilities) -> Labels:
    classes = _classes_of(sample, likeliest=True)
    read = partial(_read_likeliest, sample.read, classes)
    return Labels(sample.source, read, sample.names, classes)


def _read_likeliest(read: ReadProbabilities, classes: tuple[Label, ...], chunk: Chunk) -> LabelRows:
    rows = chunk.read(read)
    return LabelRows.of(_coded(rows, rows.columns["true"]), _coded(rows, rows.likeliest()), classes)


def _add_labels(draft: Draft, samples: Mapping[str, Labels]) -> tuple[list[Line], list[Line]]:
    """Add the overall tables. Give the lines that groups show, and the slow ones among them."""
    draft.evidence["labels"] = {model: sample.matrix for model, sample in samples.items()}
    overall = lines_of(OVERALL, samples)
    averages = {
        (name, how): averaged(name, how, samples)
        for how in ("macro", "weighted", "micro")
        for name in ("precision", "recall", "f1")
    }
    accuracy, macro_f1 = overall[0], averages["f1", "macro"]
    # A prediction of the ignored label is an error that no class's precision counts.
    all_classes = all(s.summary.scored_classes == s.summary.classes for s in samples.values())
    same = [
        line
        for key, line in averages.items()
        if key in _ACCURACY
        and all_classes
        and all(line.measure.value(s.summary) >= 0 for s in samples.values())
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
    classes, true, predicted, counts, *_ = cells_of(matrix)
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
    if any(map(_is_vocabulary, probable.values())):
        draft.conventions.append("ROC AUC and average precision are not given for a vocabulary.")
        return []
    ranked = {m: ClassScores(source, partial(_class_scores, s.read)) for m, s in probable.items()}
    lines = [averaged(name, "macro", ranked) for name in RANKING]
    classes = next(iter(ranked.values())).classes
    # Of two classes, the larger one's value is high for any model, and lifts the average.
    for code, label in enumerate(classes if len(classes) == 2 else ()):
        each = {
            m: Scores(source, partial(_one_class, own.read, code), ()) for m, own in ranked.items()
        }
        title = f"average precision, class {label}"
        lines.append(Line(named("average_precision"), each, {"class": label}, title))
    return draft.results(lines)
