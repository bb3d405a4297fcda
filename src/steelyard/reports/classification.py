"""The report on a classifier: labels, probabilities or both."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.chunked.labels import ChunkedLabels
from steelyard.chunked.rows import Chunk, Rows
from steelyard.chunked.terms import chunked_probabilities
from steelyard.inference.estimation import Estimator
from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.inputs.labels import Coded, encode_classes
from steelyard.metrics import labels as formulae
from steelyard.metrics.declaration import measure
from steelyard.metrics.options import check_options
from steelyard.metrics.probabilities import N_BINS
from steelyard.metrics.scores import average_precision, roc_auc
from steelyard.render.content import Listing, Section
from steelyard.reports import probabilities as probability_rows
from steelyard.reports.draft import Draft, Line, Models, named_models, worst_first
from steelyard.reports.findings import FEW_ROWS, rare_classes, some
from steelyard.reports.report import Report
from steelyard.results import Result
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.label_sample import LabelSample, no_label_in_common
from steelyard.summaries.probabilities import ProbabilitySample, probability_keys
from steelyard.summaries.sample import Sample
from steelyard.summaries.score_sample import ClassScoreSample
from steelyard.support.arrays import Column, Label
from steelyard.support.display import plural
from steelyard.support.errors import InputError

_MOST_CLASSES_IN_MATRIX = 20
_MOST_CONFUSIONS = 10
# Macro-F1 takes a bootstrap for each group.
_MOST_GROUPS_WITH_F1 = 100
# Ranking each class against the rest visits every score in every resample.
_MOST_SCORE_VISITS = 2 * 10**9
_FEWEST_REPS = 200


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
    groups: Column = None,
    clusters: Column = None,
    sample_weight: Column = None,
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    require: str | Iterable[str] = (),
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
    columns = {"y_true": y_true, **{argument: values for _, argument, values in guessed + stated}}
    columns["sample_weight"] = sample_weight
    settings, classes = Settings(reps, seed, level), ["y_true", *(model[1] for model in guessed)]
    draft = Draft.start("classify", columns, groups, clusters, settings, require, classes)
    if draft.source:
        return _in_chunks(draft, draft.source, guessed, stated, base, k, **reading)
    probable = {
        name: ProbabilitySample.read(y_true, values, sample_weight, argument=argument, **reading)
        for name, argument, values in stated
    }
    first = next(iter(probable.values()), None)
    truth = Coded(first.true_class(), first.classes) if first else encode_classes(y_true, "y_true")
    samples = {name: _guessed(truth, values, sample_weight, arg) for name, arg, values in guessed}
    samples |= {name: _likeliest(s) for name, s in probable.items() if name not in samples}
    _write_labels(draft, samples)
    if probable:
        _add_probabilities(draft, probable, base, k)
    return _finish(draft, samples)


def _guessed(truth: Coded, values: Column, weights: Column, argument: str) -> LabelSample:
    guesses = encode_classes(values, argument)
    several = min(len(truth.values), len(guesses.values)) > 1
    if several and set(truth.values).isdisjoint(guesses.values):
        raise no_label_in_common(truth.values, guesses.values, argument)
    return LabelSample.read(truth, guesses, weights, argument=argument)


def _likeliest(sample: ProbabilitySample) -> LabelSample:
    truth = Coded(sample.true_class(), sample.classes)
    guesses = Coded(sample.class_probabilities().argmax(axis=1), sample.classes)
    labels = LabelSample.read(truth, guesses)
    labels.weights = sample.weights
    return labels


def _in_chunks(
    draft: Draft,
    source: Rows,
    guessed: Models,
    stated: Models,
    base: float | None,
    k: int | Sequence[int] | None,
    **reading: Any,
) -> Report:
    classes, probable, ranks = source.labels["y_true"], {}, []
    if stated:
        classes = chunked_probabilities(source, stated[0][1], (), **reading).pilot.classes
        ranks = list(top_ranks(k, len(classes)))
        for rank in ranks:
            check_options({"k": rank})
        keys = probability_keys(None, ranks, N_BINS)
        probable = {m: chunked_probabilities(source, arg, keys, **reading) for m, arg, _ in stated}

    def guessing(argument: str, chunk: Chunk, weights: Column) -> LabelSample:
        truth = Coded(chunk["y_true"].recoded(classes), classes)
        return _guessed(truth, chunk[argument], weights, argument)

    def most_probable(read: Callable[[Chunk], Any], chunk: Chunk, weights: Column) -> LabelSample:
        return _likeliest(read(chunk))

    samples = {
        name: ChunkedLabels(source, partial(guessing, argument), ["y_true", argument])
        for name, argument, _ in guessed
    }
    for name, sample in probable.items():
        likeliest = ChunkedLabels(source, partial(most_probable, sample.read), sample.names)
        samples.setdefault(name, likeliest)
    _write_labels(draft, samples)
    if probable:
        probability_rows.add(draft, probable, base, ranks)
        draft.leave_out("ROC AUC and average precision of each class against the rest")
    return _finish(draft, samples)


def _averaged(formula: object, how: str) -> Line:
    averaged = measure(formula, average=how)  # type: ignore[arg-type]
    return Line(averaged, {"average": how}, f"{how} {averaged.metric.title}")


def _write_labels(draft: Draft, samples: Mapping[str, Sample]) -> None:
    draft.models = list(samples)
    draft.evidence["labels"] = {model: sample.summary for model, sample in samples.items()}
    whole = formulae.accuracy, formulae.balanced_accuracy, formulae.mcc, formulae.cohen_kappa
    overall = [Line(measure(formula)) for formula in whole]
    averages = [
        _averaged(formula, how)
        for how in ("macro", "weighted", "micro")
        for formula in (formulae.precision, formulae.recall, formulae.f1)
    ]
    results = draft.measured(samples, overall + averages)
    split = len(overall) * len(samples)
    note = "The baseline of accuracy and of the averages always guesses the largest class."
    draft.blocks += [
        Section("Overall", results[:split]),
        Section("Class averages", results[split:], note),
    ]
    draft.compare(samples, [overall[0], overall[1], averages[2]], announce=True)
    draft.compare_with_nothing(samples, overall[0], "always guessing the largest class")
    draft.conventions.append(
        "Each class is scored against the rest, and macro F1 is the mean of the classes' F1."
    )


def _finish(draft: Draft, samples: Mapping[str, Sample]) -> Report:
    for model, sample in samples.items():
        _add_classes(draft, model, sample)
        _add_confusions(draft, model, sample.summary)
    lines = [Line(measure(formulae.accuracy)), _averaged(formulae.f1, "macro")]
    if draft.groups is not None and len(draft.groups.values) > _MOST_GROUPS_WITH_F1:
        lines.pop()
        draft.conventions.append(
            f"Past {_MOST_GROUPS_WITH_F1} groups, only accuracy is given by group."
        )
    draft.add_groups(samples, lines)
    first = next(iter(samples.values()))
    sizes = first.summary._by_class.positives
    if rare := rare_classes(first):
        message = (
            f"fewer than {FEW_ROWS} rows are of class {some(rare)}, so class averages are rough."
        )
        draft.find("rare-classes", None, message)
    classes = plural(np.count_nonzero(sizes), "class")
    return draft.finish(f"Classification of {plural(first.rows, 'row')} in {classes}", first)


def _add_classes(draft: Draft, model: str, sample: Sample) -> None:
    classes = sample.summary._classes
    lines = [
        Line(measure(f, average=None)) for f in (formulae.recall, formulae.precision, formulae.f1)
    ]
    read = draft.estimator.read_each(sample, [line.measure for line in lines])
    recalls, precisions, scores = (
        [
            line.result(model, reading, **{"class": c})
            for c, reading in zip(classes, each, strict=True)
        ]
        for line, each in zip(lines, read, strict=True)
    )
    results = [
        (line.label, column[index])
        for index in worst_first(scores, lines[2].measure)
        for line, column in zip(lines, (recalls, precisions, scores), strict=True)
    ]
    draft.blocks.append(Section(draft.of("By class, worst F1 first", model), results, by="class"))
    sizes = [(c, r.n, p.n) for c, r, p in zip(classes, recalls, precisions, strict=True)]
    if never := [c for c, true, predicted in sizes if true and not predicted]:
        draft.find("class-never-predicted", model, f"the model never predicts {some(never)}.")
    if invented := [c for c, true, predicted in sizes if predicted and not true]:
        message = f"the model predicts {some(invented)}, which the truth never has."
        draft.find("class-not-in-truth", model, message)


def _add_confusions(draft: Draft, model: str, matrix: ConfusionMatrix) -> None:
    if len(matrix._classes) <= _MOST_CLASSES_IN_MATRIX:
        names = [str(label) for label in matrix.labels]
        rows = [[name, *line] for name, line in zip(names, matrix.matrix.tolist(), strict=True)]
        title, note = (
            draft.of("Confusion matrix", model),
            "Rows are the truth, columns the prediction.",
        )
        draft.blocks.append(
            Listing("confusion_matrix", title, model, ["truth", *names], rows, note)
        )
    wrong = [(t, p, size) for (t, p), size in matrix._filled().items() if t != p]
    if wrong and len(matrix._classes) > 2:
        wrong.sort(key=lambda cell: -cell[2])
        rows = [[str(t), str(p), size] for t, p, size in wrong[:_MOST_CONFUSIONS]]
        title = draft.of("Most frequent confusions", model)
        draft.blocks.append(
            Listing("confusions", title, model, ["truth", "predicted", "rows"], rows)
        )


def top_ranks(k: int | Sequence[int] | None, classes: int) -> Sequence[int]:
    if k is None:
        return [5] if classes > 10 else [2] if classes > 2 else []
    return list(dict.fromkeys(k)) if isinstance(k, Iterable) else [k]


def _add_probabilities(
    draft: Draft,
    samples: Mapping[str, ProbabilitySample],
    base: float | None,
    k: int | Sequence[int] | None,
) -> None:
    ranked = {
        model: ClassScoreSample(s.classes, s.true_class(), s.class_scores(), s.weights)
        for model, s in samples.items()
    }
    first, settings = next(iter(ranked.values())), draft.estimator.settings
    reps = min(settings.reps, max(_MOST_SCORE_VISITS // first.scores.size, _FEWEST_REPS))
    note = "ROC AUC and average precision rank each class against the rest."
    note += f" Their intervals rest on {reps:,} resamples." if reps < settings.reps else ""
    more = _rankings(draft, ranked, replace(draft.estimator, settings=replace(settings, reps=reps)))
    probability_rows.add(draft, samples, base, top_ranks(k, len(first.classes)), more, note)


def _rankings(
    draft: Draft, ranked: Mapping[str, ClassScoreSample], estimator: Estimator
) -> list[tuple[str, Result]]:
    """The macro averages and, of two classes, each one's average precision, from the same draws."""
    classes = next(iter(ranked.values())).classes
    lines = [_averaged(roc_auc, "macro"), _averaged(average_precision, "macro")]
    # Of two classes, the larger one's value is high for any model, and lifts the average.
    each = Line(measure(average_precision, average=None))
    measures = [line.measure for line in lines] + [each.measure] * (len(classes) == 2)
    read = {model: estimator.read_each(sample, measures) for model, sample in ranked.items()}
    macro = {m: draft.keep(m, lines, [own[0] for own in read[m][: len(lines)]]) for m in ranked}
    results = [(line.label, line.result(m, macro[m][line])) for line in lines for m in ranked]
    if len(classes) == 2:
        results += [
            (f"{each.label}, class {c}", each.result(model, read[model][-1][index], **{"class": c}))
            for index, c in enumerate(classes)
            for model in ranked
        ]
    return results
