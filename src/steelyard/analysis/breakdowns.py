"""Breakdowns: the ways in which a report splits its rows and repeats its estimands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import repeat
from typing import Any, Self

import numpy as np

from steelyard.content.keys import At, Key, named_tuples
from steelyard.inference.classes import estimate_classes, estimate_labels
from steelyard.inference.estimates import Estimates, Request
from steelyard.inference.groups import Rest, estimate_groups, estimate_in_batches
from steelyard.inference.settings import Settings
from steelyard.inputs.labels import check_limit
from steelyard.inputs.times import TIME
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.support.arrays import Ints, Label
from steelyard.support.errors import InputError, listing
from steelyard.support.limits import MAX_GROUPS

# A period's bounds are only shown, and there may be hundreds of periods.
_MOST_REPS_A_PERIOD = 200


@dataclass(frozen=True, eq=False)
class Breakdown:
    """`source` is a view of the rows in which each belongs to one of `groups`."""

    name: str
    source: Source
    groups: Sequence[Label]
    # The group that the others are set against, by its number. None stands for the rest.
    reference: int | None = None
    # What the results of some groups tell beside their keys.
    tags: Mapping[Label, Mapping[str, Any]] = field(default_factory=dict)
    # Sets of these groups. Those with tags go at the top of each table.
    pooled: "Breakdown | None" = None
    # How many more groups are compared elsewhere, for which its p-values allow.
    beside: int = 0

    # What a line of its tables is, and whether its parts are set against each other.
    kind = "group"
    has_gaps = True

    def estimate(
        self, requests: Sequence[Request], settings: Settings
    ) -> Sequence[tuple[Estimates, Rest] | None]:
        """None for a request that needs more than the rows allow."""
        return estimate_groups(requests, self.source, settings)

    def keys(self, key: Key) -> list[Key]:
        """The key of each part, from that of the whole."""
        return named_tuples(Key, *map(repeat, (*key[:4], self.name)), self.groups)

    def merged(self, groups: Sequence[Label], merged_group: Ints, **more: Any) -> "Breakdown":
        """The groups in fewer, given the new number of each."""
        source = self.source.regrouped(groups, partial(_merged, merged_group), ())
        return Breakdown(self.name, source, groups, **more)


class ClassBreakdown(Breakdown):
    """Each class of one model against the rest. A wrong row is in two classes."""

    kind = "class"
    has_gaps = False

    def estimate(
        self, requests: Sequence[Request], settings: Settings
    ) -> Sequence[tuple[Estimates, Rest]]:
        return [(each, lambda: None) for each in estimate_classes(requests, self.groups, settings)]

    def keys(self, key: Key) -> list[Key]:
        return [Key(key.metric, At({"class": label}), key.model) for label in self.groups]


class PeriodBreakdown(Breakdown):
    """Each period as a sample of its own, in the order of time. Its name is that of the unit."""

    kind = "period"
    has_gaps = False

    @classmethod
    def of(cls, source: Source) -> Self | None:
        if not (source.timed and (timeline := source.timeline)):
            return None
        view = source.regrouped(timeline.names, Chunk.by_period, [TIME])
        view.timed = False
        return cls(timeline.unit, view, timeline.names)

    def estimate(
        self, requests: Sequence[Request], settings: Settings
    ) -> Sequence[tuple[Estimates, Rest] | None]:
        settings = replace(settings, reps=min(settings.reps, _MOST_REPS_A_PERIOD))
        alone = [replace(request, paired=False) for request in requests]
        each = estimate_in_batches(alone, self.source, settings)
        return [None if estimates is None else (estimates, lambda: None) for estimates in each]


class LabelBreakdown(ClassBreakdown):
    """The classes of a metric that is told which `labels` to count, such as types of span."""

    def estimate(
        self, requests: Sequence[Request], settings: Settings
    ) -> Sequence[tuple[Estimates, Rest]]:
        return [(estimate_labels(each, self.groups, settings), lambda: None) for each in requests]


def breakdowns_of(
    source: Source, columns: Mapping[str, str], cross: bool, reference: Label
) -> list[Breakdown]:
    """One for each column of groups, given as its argument by its name, and their combinations."""
    arguments = list(columns.values())
    if cross and len(columns) < 2:
        raise InputError("it combines columns of groups, so it needs two or more.", "cross")
    values = [source.check_labels(argument, lambda coded: coded.values) for argument in arguments]
    views = {
        name: source.regrouped(labels, partial(_by_columns, [argument], None), [argument])
        for name, argument, labels in zip(columns, arguments, values, strict=True)
    }
    if cross:
        sizes = [len(labels) for labels in values]
        check_limit(int(np.prod(sizes, dtype=float)), 2**62, "combinations", "cross")
        present = reduce(np.union1d, source.each(partial(_present, arguments), arguments))
        check_limit(len(present), MAX_GROUPS, "groups", "cross")
        codes = zip(*(column.tolist() for column in np.unravel_index(present, sizes)), strict=True)
        names = [
            " × ".join(str(labels[code]) for labels, code in zip(values, each, strict=True))
            for each in codes
        ]
        view = partial(_by_columns, arguments, present)
        views[" × ".join(columns)] = source.regrouped(names, view, arguments)
    breakdowns = [
        Breakdown(name, view, view.groups or (), _number_of(reference, view))
        for name, view in views.items()
    ]
    if reference is not None and all(each.reference is None for each in breakdowns):
        known = [group for each in breakdowns for group in each.groups]
        there = f"The groups are {listing(known)}." if known else "Pass groups too."
        raise InputError(f"there is no group {reference!r}. {there}", "reference_group")
    return breakdowns


def _number_of(reference: Label, source: Source) -> int | None:
    spelled = [str(group) for group in source.groups or ()] if reference is not None else []
    return spelled.index(str(reference)) if str(reference) in spelled else None


def _combined(arguments: Sequence[str], chunk: Chunk) -> Ints:
    coded = [chunk.coded(argument) for argument in arguments]
    if len(coded) == 1:
        return coded[0].codes
    return np.ravel_multi_index([c.codes for c in coded], [len(c.values) for c in coded])


def _present(arguments: Sequence[str], chunk: Chunk) -> Ints:
    combined = _combined(arguments, chunk)
    return np.unique(combined if chunk.counts is None else combined[chunk.counts > 0])


def _by_columns(arguments: Sequence[str], present: Ints | None, chunk: Chunk) -> Chunk:
    codes = _combined(arguments, chunk)
    if present is not None:
        codes = np.minimum(np.searchsorted(present, codes), len(present) - 1)
    return chunk.regrouped(codes)


def _merged(merged_group: Ints, chunk: Chunk) -> Chunk:
    return chunk.regrouped(merged_group[chunk.groups])
