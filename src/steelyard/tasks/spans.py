"""The report on entities and other spans."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from steelyard.analysis.breakdowns import LabelBreakdown
from steelyard.analysis.data import Data, any_run, by_run
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.models import models_of
from steelyard.analysis.plan import Piece, Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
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
from steelyard.tasks.parts.classes import unmatched_classes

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
    pieces: list[Piece] = [*_invalid_tags(None, [true], strict)]
    for model, runs in matched.items():
        pieces += _by_type(data, model, runs, scores)
        pieces += _invalid_tags(model, [run.predicted for run in runs], strict)
        if len(runs) == 1 and any(split := [size(spans) for spans in errors[model][0].values()]):
            kinds = (f"{kind} {count(n)}" for kind, n in zip(errors[model][0], split, strict=True))
            sentence = f"the errors on {plural(size(true), 'true span')}: {', '.join(kinds)}."
            pieces.append(Remark("span-errors", model, sentence))

    def measured(measure: Measure) -> list[Estimand]:
        is_alike = measure.options["strict"] == strict
        return [Estimand(measure, samples if is_alike else data.samples(measure))]

    rule = "do not count, as in seqeval's strict mode" if strict else "count, as in conlleval"
    return Plan(
        data,
        f"Spans in {plural(data.source.observations, 'sentence')}",
        scores[0],
        sections=[Section("Overall", scores), Section("Errors", tallies, _ERRORS)],
        compared=scores,
        by_row=Estimand(SPAN_ERRORS.under(), samples),
        resolvers=[MetricResolver(SpanCounts, measured, {"strict": strict})],
        settings={"strict": strict},
        method_notes=[
            "A span is right if both its boundaries and its type are. Types are pooled.",
            *[f"The tags are {true.scheme}. Spans that break this scheme {rule}."]
            * bool(true.scheme),
        ],
    ).plus(*pieces, *by_group(data, scores, watched=scores[:1]))


def _types(spans: Spans) -> set[str]:
    return {spans.types[number] for number in np.unique(spans.type)}


def _by_type(
    data: Data, model: str, runs: Sequence[Matching], scores: Sequence[Estimand]
) -> Iterator[Piece]:
    true, predicted = _types(runs[0].true), set().union(*(_types(run.predicted) for run in runs))
    if types := sorted(true | predicted):
        check_limit(len(types), MAX_SPAN_TYPES, "types of span", "y_pred")
        f1, precision, recall = (each.of_models([model]) for each in scores)
        by = LabelBreakdown("type", data.source, types)
        yield Section("By type, worst F1 first", [recall, precision, f1], by=by, sorted_by=f1)
    yield from unmatched_classes(model, "finds", sorted(true - predicted), sorted(predicted - true))


def _invalid_tags(model: str | None, runs: Sequence[Spans], strict: bool) -> Iterator[Remark]:
    if invalid := sum(run.invalid for run in runs):
        spans = plural(invalid, "predicted span" if model else "true span")
        outcome = (
            "Such spans are left out."
            if strict
            else "Such spans count here, and not with --strict (strict=True in Python)."
        )
        yield Remark("invalid-tags", model, f"the tags of {spans} break their scheme. {outcome}")
