"""The ways in which a report splits its rows: each column of groups, and their combinations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from steelyard.inputs.labels import check_limit
from steelyard.sources.chunk import GROUPS, Chunk
from steelyard.sources.source import Source
from steelyard.support.arrays import Column, Ints, Label
from steelyard.support.errors import InputError, listing
from steelyard.support.limits import MAX_GROUPS

# The name of groups that were given without one.
UNNAMED = "group"


@dataclass(frozen=True)
class Grouping:
    name: str
    source: Source
    # The group that the others are set against, by its number. None stands for the rest.
    reference: int | None = None

    @property
    def groups(self) -> tuple[Label, ...]:
        return self.source.groups or ()

    def merged(self, groups: Sequence[Label], merged_group: Ints) -> "Grouping":
        """The groups in fewer, given the new number of each."""
        return Grouping(
            self.name, self.source.regrouped(groups, partial(_merged, merged_group), ())
        )


def group_columns(groups: Column) -> dict[str, tuple[str, Column]]:
    """Each column's argument and values, by its name."""
    if not isinstance(groups, Mapping):
        return {} if groups is None else {UNNAMED: (GROUPS, groups)}
    if len({str(name) for name in groups}) < len(groups):
        raise InputError("give each column a name of its own.", GROUPS)
    return {str(name): (f"{GROUPS}[{name!r}]", values) for name, values in groups.items()}


def groupings_of(
    source: Source, columns: Mapping[str, tuple[str, Column]], cross: bool, reference: Label
) -> list[Grouping]:
    arguments = [argument for argument, _ in columns.values()]
    if cross and len(columns) < 2:
        raise InputError("it combines columns of groups, so it needs two or more.", "cross")
    values = [source.check_labels(argument, lambda coded: coded.values) for argument in arguments]
    views = {
        name: source.regrouped(own, partial(_by_columns, [argument], None), [argument])
        for name, argument, own in zip(columns, arguments, values, strict=True)
    }
    if cross:
        sizes = [len(own) for own in values]
        check_limit(int(np.prod(sizes, dtype=float)), 2**62, "combinations", "cross")
        present = reduce(np.union1d, source.each(partial(_present, arguments), arguments))
        check_limit(len(present), MAX_GROUPS, "groups", "cross")
        codes = zip(*(column.tolist() for column in np.unravel_index(present, sizes)), strict=True)
        names = [
            " × ".join(str(own[c]) for own, c in zip(values, each, strict=True)) for each in codes
        ]
        view = partial(_by_columns, arguments, present)
        views[" × ".join(columns)] = source.regrouped(names, view, arguments)
    groupings = [Grouping(name, view, _number_of(reference, view)) for name, view in views.items()]
    if reference is not None and all(grouping.reference is None for grouping in groupings):
        known = [group for grouping in groupings for group in grouping.groups]
        there = f"The groups are {listing(known)}." if known else "Pass groups too."
        raise InputError(f"there is no group {reference!r}. {there}", "reference_group")
    return groupings


def _number_of(reference: Label, source: Source) -> int | None:
    spelled = [str(group) for group in source.groups or ()] if reference is not None else []
    return spelled.index(str(reference)) if str(reference) in spelled else None


def _combined(arguments: Sequence[str], chunk: Chunk) -> Ints:
    coded = [chunk.coded(argument) for argument in arguments]
    if len(coded) == 1:
        return coded[0].codes
    return np.ravel_multi_index([own.codes for own in coded], [len(own.values) for own in coded])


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
