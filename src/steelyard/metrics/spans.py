"""Metrics of entities and other spans, as conlleval and seqeval compute them."""

import math
from collections.abc import Sequence
from typing import Unpack

from steelyard.metrics.declaration import AnySample, Family, Keywords, Metric, constant
from steelyard.metrics.formula import Outcome, Ratio
from steelyard.metrics.registry import MetricOptions, metric
from steelyard.sources.source import Source
from steelyard.summaries.looked_up import looked_up
from steelyard.summaries.spans import SpanCounts, matchings, span_counts
from steelyard.support.arrays import Numbers

_NOTHING = constant(0, "no spans")
_Types = str | Sequence[str] | None


class SpanOptions(MetricOptions, total=False):
    strict: bool


def _read(source: Source, arguments: Sequence[str], options: Keywords) -> list[AnySample]:
    each = matchings(source, arguments, options["strict"])
    return [looked_up(source, SpanCounts, matching) for matching in each]


SPANS = Family("Spans", SpanCounts, _read, {"strict": False})


def _count(counts: SpanCounts, side: str, labels: _Types) -> Numbers:
    listed = [labels] if isinstance(labels, str | int) else labels
    return counts.scalar(span_counts, side, None if listed is None else tuple(map(str, listed)))


@metric(SPANS, "span precision", (0, 1), "higher", None, ("entity precision",))
def span_precision(
    counts: SpanCounts, *, labels: _Types = None, **_: Unpack[SpanOptions]
) -> Outcome:
    """The share of the predicted spans that are right in both boundaries and in type.

    The counts are pooled over all sentences and types. Undefined without predicted spans.

    >>> span_precision([["B-PER", "I-PER", "O"]], [["B-PER", "I-PER", "B-LOC"]])
    0.5
    """
    right, predicted = (_count(counts, side, labels) for side in ("right", "predicted"))
    return Ratio(right, predicted, "no predicted spans")


@metric(SPANS, "span recall", (0, 1), "higher", _NOTHING, ("entity recall",))
def span_recall(counts: SpanCounts, *, labels: _Types = None, **_: Unpack[SpanOptions]) -> Outcome:
    """The share of the true spans that are predicted with both boundaries and their type.

    The counts are pooled over all sentences and types. Undefined without true spans.

    >>> span_recall([[(0, 2, "PER"), (5, 6, "LOC")]], [[(0, 1, "PER"), (5, 6, "LOC")]])
    0.5
    """
    return Ratio(_count(counts, "right", labels), _count(counts, "true", labels), "no true spans")


@metric(SPANS, "span F1", (0, 1), "higher", _NOTHING, ("entity F1",))
def span_f1(counts: SpanCounts, *, labels: _Types = None, **_: Unpack[SpanOptions]) -> Outcome:
    """The harmonic mean of span precision and recall: the usual score of entity recognition.

    2 × right spans / (true spans + predicted spans), pooled over all sentences and types, which
    is seqeval's micro average. It is 0 if no span is right, and undefined without any span.

    >>> truth, tags = [["B-PER", "O", "B-LOC"]], [["B-PER", "O", "I-LOC"]]
    >>> span_f1(truth, tags), round(span_f1(truth, tags, strict=True), 3)
    (1.0, 0.667)
    """
    right, true, predicted = (_count(counts, s, labels) for s in ("right", "true", "predicted"))
    return Ratio(right, (true + predicted) / 2, "no spans")


def _errors(counts: SpanCounts) -> Outcome:
    return Ratio(_count(counts, "missed", None) + _count(counts, "extra", None), counts.weight)


# What two models are compared on sentence by sentence, where F1 may have no value.
SPAN_ERRORS = Metric("span_errors", "span errors", SPANS, _errors, (0, math.inf), "lower")
