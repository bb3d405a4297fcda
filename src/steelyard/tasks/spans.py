"""The report on entities and other spans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.analysis.breakdowns import LabelBreakdown
from steelyard.analysis.data import Data, any_run, by_run
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.models import models_of
from steelyard.analysis.plan import Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.content.findings import some
from steelyard.inputs.labels import check_limit
from steelyard.inputs.spans import Spans
from steelyard.metrics.declaration import Measure
from steelyard.metrics.options import check_options
from steelyard.metrics.spans import SPAN_ERRORS
from steelyard.summaries.looked_up import looked_up
from steelyard.summaries.spans import Matching, SpanCounts, matchings
from steelyard.support.arrays import Column
from steelyard.support.display import count, plural
from steelyard.support.limits import MAX_SPAN_TYPES

_ERRORS = (
    "Wrong type has the right boundaries, wrong boundary only overlaps a prediction, and missed "
    "overlaps none. A spurious span is a prediction where there is none to find."
)


@task("spans")
def span_report(y_true: Column, y_pred: Column, *, strict: bool = False, **options: Any) -> Plan:
    """How well a model finds entities or other spans, overall and by type, and how it errs.

    A row is a sentence, so `groups`, `clusters` and weights have one value for each sentence.

    Parameters
    ----------
    y_true : list of lists
        For each sentence, its tags (IOB1, IOB2, IOBES or BILOU) or its spans as (start, end, type).
    y_pred : list of lists, or a mapping from names to such lists
        Each model's tags or spans.

    Returns
    -------
    Report
        Its headline is span F1.

    Examples
    --------
    >>> report = span_report([["B-PER", "O", "B-LOC"]], [["B-PER", "O", "B-PER"]])
    >>> report["span_f1"].value, report["wrong_type"].value
    (0.5, 1)
    """
    check_options({"strict": strict})
    models = models_of(y_pred, "y_pred")
    data = Data.of(options, models, {"y_true": y_true})
    matched = data.together(lambda arguments: matchings(data.source, arguments, strict))
    samples = by_run(partial(looked_up, data.source, SpanCounts), matched)
    scores = estimands_of(["span_f1", "span_precision", "span_recall"], samples, strict=strict)
    true, mass = any_run(matched).true, data.source.first(lambda chunk: chunk.counts, ())

    def size(spans: Spans) -> float:
        return len(spans.start) if mass is None else float(mass[spans.sentence].sum())

    errors = by_run(Matching.errors, matched)
    tallies = [counts("true spans", "true_spans", {None: [size(true)]})]
    tallies += [counts("right", "right_spans", by_run(lambda each: size(each.right), matched))]
    for kind in any_run(errors):
        amounts = {model: [size(run[kind]) for run in runs] for model, runs in errors.items()}
        tallies.append(counts(kind, kind.replace(" ", "_"), amounts))
    sections = [Section("Overall", scores), Section("Errors", tallies, _ERRORS)]
    remarks = list(_invalid_tags(None, [true], strict))
    for model, runs in matched.items():
        predicted = {name for run in runs for name in _types(run.predicted)}
        types = sorted({*_types(true), *predicted})
        check_limit(len(types), MAX_SPAN_TYPES, "types of span", "y_pred")
        remarks += _type_remarks(model, set(_types(true)), predicted)
        remarks += _invalid_tags(model, [run.predicted for run in runs], strict)
        if len(runs) == 1 and any(split := [size(spans) for spans in errors[model][0].values()]):
            kinds = (f"{kind} {count(n)}" for kind, n in zip(errors[model][0], split, strict=True))
            sentence = f"the errors on {plural(size(true), 'true span')}: {', '.join(kinds)}."
            remarks.append(Remark("span-errors", model, sentence))
        of_model = [replace(scores[i], samples={model: samples[model]}) for i in (2, 1, 0)]
        by = LabelBreakdown("type", data.source, types)
        title = "By type, worst F1 first"
        if types:
            sections += [Section(title, of_model, by=by, sorted_by=of_model[2])]

    def measured(measure: Measure) -> list[Estimand]:
        is_alike = measure.options["strict"] == strict
        return [Estimand(measure, samples if is_alike else data.samples(measure))]

    rule = "do not count, as in seqeval's strict mode" if strict else "count, as in conlleval"
    return Plan(
        data,
        f"Spans in {plural(data.source.observations, 'sentence')}",
        scores[0],
        sections=[*sections, *by_group(data, scores, watched=scores[:1])],
        compared=scores,
        by_row=Estimand(SPAN_ERRORS.under(), samples),
        remarks=remarks,
        resolvers=[MetricResolver(SpanCounts, measured, {"strict": strict})],
        settings={"strict": strict},
        method_notes=[
            "A span is right if both its boundaries and its type are. Types are pooled.",
            *[f"The tags are {true.scheme}. Spans that break this scheme {rule}."]
            * bool(true.scheme),
        ],
    )


def _types(spans: Spans) -> Sequence[str]:
    return [spans.types[number] for number in np.unique(spans.type)]


def _type_remarks(model: str, true: set[str], predicted: set[str]) -> Iterator[Remark]:
    if names := sorted(true - predicted):
        yield Remark("class-never-predicted", model, f"the model never finds {some(names)}.", names)
    if names := sorted(predicted - true):
        sentence = f"the model predicts {some(names)}, which the truth never has."
        yield Remark("class-not-in-truth", model, sentence, names)


def _invalid_tags(model: str | None, runs: Sequence[Spans], strict: bool) -> Iterator[Remark]:
    if invalid := sum(run.invalid for run in runs):
        spans = plural(invalid, "predicted span" if model else "true span")
        outcome = (
            "Such spans are left out."
            if strict
            else "Such spans count here, and not with --strict (strict=True in Python)."
        )
        yield Remark("invalid-tags", model, f"the tags of {spans} break their scheme. {outcome}")
