"""True and predicted spans, matched, and counted by sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from steelyard.inputs.spans import Spans, spans_of
from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums
from steelyard.support.arrays import Bools, Ints


class SpanCounts(Sums):
    """Counts of spans, summed over the sentences."""


@dataclass(frozen=True)
class Matching:
    """`right` are the spans that both sides have. `missed` and `extra` are the others of each."""

    sentences: int
    true: Spans
    predicted: Spans
    right: Spans
    missed: Spans
    extra: Spans

    @classmethod
    def of(cls, sentences: int, true: Spans, predicted: Spans) -> Self:
        shared, is_right = _in_both(true, predicted, typed=True)
        unmatched = true.only(~shared), predicted.only(~is_right)
        return cls(sentences, true, predicted, true.only(shared), *unmatched)

    def __len__(self) -> int:
        return self.sentences

    def errors(self) -> dict[str, Spans]:
        """Each true span that is not right is of one of the first three kinds."""
        same_place, _ = _in_both(self.missed, self.extra, typed=False)
        is_touched = _overlapped(self.missed, self.extra)
        return {
            "wrong boundary": self.missed.only(is_touched & ~same_place),
            "wrong type": self.missed.only(same_place),
            "missed": self.missed.only(~is_touched),
            "spurious": self.extra.only(~_overlapped(self.extra, self.missed)),
        }


def matchings(source: Source, arguments: Sequence[str], strict: bool) -> list[Matching]:
    chunk = source.in_one_chunk("matching spans", arguments[0])
    true = spans_of(chunk["y_true"], "y_true", strict)
    each = (spans_of(chunk[argument], argument, strict, true) for argument in arguments)
    return [Matching.of(source.size, true, predicted) for predicted in each]


def span_counts(matching: Matching, side: str, types: tuple[str, ...] | None = None) -> Ints:
    """The term that counts the spans of these types among one of a matching's sets."""
    spans: Spans = getattr(matching, side)
    if types is not None:
        spans = spans.only(np.array([name in types for name in spans.types], bool)[spans.type])
    return np.bincount(spans.sentence, minlength=len(matching))


def _in_both(one: Spans, other: Spans, *, typed: bool) -> tuple[Bools, Bools]:
    """For each span of either, whether the other has one with its boundaries, or also its type."""
    keys = [np.append(one.end, other.end), np.append(one.start, other.start)]
    if typed:
        _, numbers = np.unique(np.array([*one.types, *other.types], str), return_inverse=True)
        keys.insert(0, numbers[np.append(one.type, other.type + len(one.types))])
    order = np.lexsort(keys)
    kind, ordered = np.zeros(len(order), np.intp), [key[order] for key in keys]
    kind[order[1:]] = np.cumsum(reduce(np.logical_or, (key[1:] != key[:-1] for key in ordered)))
    first, second = np.split(kind, [len(one.start)])
    return np.isin(first, second), np.isin(second, first)


def _overlapped(spans: Spans, others: Spans) -> Bools:
    begun = np.searchsorted(np.sort(others.start), spans.end)
    return np.asarray(begun > np.searchsorted(np.sort(others.end), spans.start, "right"))
