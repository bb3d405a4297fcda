"""The report on a detector: labels and scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.chunked.rows import Rows
from steelyard.chunked.sample import out_of_core
from steelyard.chunked.scores import ChunkedScores, Scores
from steelyard.chunked.terms import chunked_probabilities
from steelyard.inference import delong
from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.labels import Coded, absent_positive, encode, encode_classes, positive_rows
from steelyard.metrics import labels
from steelyard.metrics.declaration import measure
from steelyard.metrics.options import check_options
from steelyard.metrics.probabilities import N_BINS
from steelyard.metrics.scores import average_precision, roc_auc
from steelyard.render.content import Section
from steelyard.reports import probabilities as probability_rows
from steelyard.reports.draft import Draft, Line, Models, counted, named_models
from steelyard.reports.operating import Choice, PointTables, Rule
from steelyard.reports.report import Report
from steelyard.sources.columns import any_chunked
from steelyard.summaries.probabilities import ProbabilitySample, probability_keys
from steelyard.summaries.sample import Sample
from steelyard.summaries.score_sample import ScoreSample
from steelyard.support.arrays import Column, Label
from steelyard.support.display import number, plural
from steelyard.support.errors import InputError, listing

BUDGETS = 0.01, 0.001
_PROBABILITY_SUMS = probability_keys(None, (), N_BINS)


def detection_report(
    y_true: Column,
    y_pred: Column,
    *,
    pos_label: Label = None,
    max_fpr: float | Sequence[float] | None = None,
    threshold: float | Sequence[float] | None = None,
    validation: tuple[Column, ...] | None = None,
    confidence: float | None = None,
    base_rate: float | None = None,
    seen_groups: Iterable[Label] | None = None,
    probabilities: bool = False,
    groups: Column = None,
    clusters: Column = None,
    sample_weight: Column = None,
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    require: str | Iterable[str] = (),
) -> Report:
    """How much a detector catches within false-alarm budgets, how sure that is, and what it misses.

    `y_pred` is one model's scores or a mapping from names to scores. Each `max_fpr` (by default
    0.01 and 0.001) or `threshold` is an operating point. With `validation`, which is
    `(y_true, y_pred)` or `(y_true, y_pred, sample_weight)`, thresholds are chosen there and
    measured here; `confidence` gives them a guarantee. `base_rate` carries precision over to
    another prevalence, `seen_groups` names the groups that training saw, and `probabilities`
    says that the scores are probabilities, whose calibration is then measured.

    >>> report = detection_report([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_fpr=0.5)
    >>> [row["value"] for row in report.to_dict()["results"] if row["metric"] == "threshold"]
    [0.7]
    """
    models = named_models(y_pred, "y_pred")
    columns = {"y_true": y_true, **{argument: scores for _, argument, scores in models}}
    columns["sample_weight"] = sample_weight
    if clusters is not None and any_chunked(*columns.values()):
        raise out_of_core("resampling a ranking by cluster", "clusters")
    settings = Settings(reps, seed, level)
    draft = Draft.start("detect", columns, groups, clusters, settings, require, ["y_true"])
    source = draft.source
    truth = source or encode_classes(y_true, "y_true")
    samples = _scores(truth, models, sample_weight, pos_label)
    classes = next(iter(samples.values())).classes
    if pos_label is not None and pos_label not in classes:
        raise absent_positive(pos_label, classes)
    stated: dict[str, Sample] = {
        name: chunked_probabilities(source, arg, _PROBABILITY_SUMS, pos_label=pos_label)
        if source
        else ProbabilitySample.read(truth, scores, sample_weight, pos_label=pos_label, argument=arg)
        for name, arg, scores in (models if probabilities else [])
    }
    chosen_on = None if validation is None else _validation(validation, samples)
    if seen_groups is not None and groups is None:
        raise InputError("it needs groups, the group of each row.", "seen_groups")
    seen = None if seen_groups is None else _names(seen_groups)
    choice = Choice(_rules(max_fpr, threshold), chosen_on, confidence, base_rate, seen)
    return _write_detection(draft, samples, choice, stated)


def _scores(
    truth: Rows | Coded, models: Models, weights: Column, pos_label: Label
) -> dict[str, Scores]:
    return {
        name: ChunkedScores(truth, argument, pos_label)
        if isinstance(truth, Rows)
        else ScoreSample.read(truth, scores, weights, pos_label, argument)
        for name, argument, scores in models
    }


def _names(seen_groups: Iterable[Label]) -> frozenset[str]:
    refuse_chunked(seen_groups, "seen_groups")
    names = [seen_groups] if isinstance(seen_groups, str) else list(seen_groups)
    return frozenset(map(str, encode(names, "seen_groups").values))


def _rules(max_fpr: Any, threshold: Any) -> list[Rule]:
    if max_fpr is None and threshold is None:
        max_fpr = BUDGETS
    rules = []
    for name, given in (("max_fpr", max_fpr), ("threshold", threshold)):
        for value in dict.fromkeys(() if given is None else given if np.ndim(given) else [given]):
            check_options({name: value})
            rules.append(Rule(**{name: value}))
    return rules


def _validation(validation: Any, samples: Mapping[str, Scores]) -> dict[str, Scores]:
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise InputError("pass (y_true, y_pred) or (y_true, y_pred, sample_weight).", "validation")
    y_true, y_pred, weights = (*validation, None)[:3]
    models = named_models(y_pred, "y_pred")
    if len(samples) == 1 and not isinstance(y_pred, Mapping):
        models = [(next(iter(samples)), *models[0][1:])]
    if missing := [name for name in samples if name not in [model[0] for model in models]]:
        raise InputError(f"it has no scores for {listing(missing)}.", "validation")
    test = next(iter(samples.values()))
    models = [model for model in models if model[0] in samples]
    columns = {"y_true": y_true, **{arg: s for _, arg, s in models}, "sample_weight": weights}

    def check(truth: Coded) -> None:
        positive_rows(truth, test.pos_label)
        if len({*truth.values, *test.classes, test.pos_label}) > 2:
            problem = f"its labels are {listing(truth.values)}, not {listing(test.classes)}."
            raise InputError(f"{problem} Spell them as the test rows do.", "y_true")

    try:
        truth: Rows | Coded
        if any_chunked(*columns.values()):
            truth = Rows(columns, ["y_true"])
            truth.check_labels("y_true", check)
        else:
            check(truth := encode_classes(y_true, "y_true"))
        chosen_on = _scores(truth, models, weights, test.pos_label)
        # Scores in chunks are checked as they are ranked, and an error must name its set.
        for sample in chosen_on.values():
            _ = sample.summary
    except InputError as error:
        argument = error.argument and f"validation {error.argument}"
        raise InputError(error.problem, argument, error.row) from None
    return chosen_on


def _ranking_lines(samples: Mapping[str, Scores]) -> list[Line]:
    lines = [Line(measure(roc_auc)), Line(measure(average_precision))]
    for sample in samples.values():
        for line in lines:
            line.measure.expect(sample)
        delong.expect(sample)
    return lines


def _write_detection(
    draft: Draft,
    samples: Mapping[str, Scores],
    choice: Choice,
    stated: Mapping[str, Sample],
) -> Report:
    first = next(iter(samples.values()))
    draft.models = list(samples)
    ranking = _ranking_lines(samples)
    draft.evidence["scores"] = {
        model: s.outline() if isinstance(s, ChunkedScores) else s for model, s in samples.items()
    }
    draft.settings |= {"positive": first.pos_label, **choice.settings()}
    points = PointTables(draft, samples, choice)
    # One set of resamples serves the ranking metrics and every threshold chosen on these rows.
    read = {
        m: draft.read(m, sample, ranking + points.resampled[m]) for m, sample in samples.items()
    }

    everything = first.flagging(-np.inf)
    prevalence = Line(measure(labels.precision), name="prevalence")
    (share,) = draft.estimator.read(everything, [prevalence.measure])
    results = [
        ("rows", counted(None, "rows", first.rows)),
        ("positives", counted(None, "positives", everything.summary.tp)),
        ("prevalence", prevalence.result(None, replace(share, baseline=None))),
        *((line.label, line.result(m, read[m][line])) for line in ranking for m in samples),
    ]
    draft.blocks.append(Section("Ranking", results))
    for model in samples:
        area = read[model][ranking[0]].estimate.value
        if area < 0.5:
            message = f"ROC AUC is {number(area)}, below one half: check the sign of the score."
            draft.find("reversed-score", model, message)
    if not everything.summary.tp or not everything.summary.fp:
        lacking = "negatives" if everything.summary.tp else "positives"
        draft.find("one-class", None, f"there are no {lacking}, so most metrics are undefined.")

    draft.compare(samples, ranking + points.compared, announce=True)
    points.add(read)
    draft.compare_with_nothing(samples, ranking[0], "a random score")
    if stated:
        probability_rows.add(draft, stated, base=None)
    draft.conventions[:0] = [
        "A row is flagged when its score is at or above the threshold.",
        "Average precision sums steps, and no curve is interpolated.",
    ]
    if any(sample.merged for sample in samples.values()):
        draft.conventions.append(
            "Values, counts and thresholds are exact. A method that ends in -merged took its "
            "spread from cells of neighbouring or weighted rows."
        )
    title = f"Detection of the class {first.pos_label!r} in {plural(first.rows, 'row')}"
    return draft.finish(title, first)
