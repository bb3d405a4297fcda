"""Samples of a benchmark's scores: one for each item, or one for each of an item's samples."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from steelyard.inputs.columns import as_array, check_finite, raw_numbers, refuse_where
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Array, Column, Floats, Ints, distinct
from steelyard.support.errors import InputError

MEAN: Key = ("mean",)


@dataclass(frozen=True)
class Sampled:
    """The scores of all samples, item after item, and how many each item has."""

    scores: Column
    sizes: Ints

    def __len__(self) -> int:
        return len(self.sizes)


def planned_samples(sizes: Sequence[Ints]) -> list[Ints]:
    """How many samples each model should have of each item, from how many it has.

    A model was meant to have as many of every item as of any. Uneven numbers are the plan only if
    there is one model, or if two have the very same.
    """
    shared = np.logical_and.reduce([counts > 0 for counts in sizes])
    alike = defaultdict(list)
    for counts in sizes:
        if np.ptp(counts[shared]):
            alike[counts[shared].tobytes()].append(counts)
    for models in alike.values():
        if len(models) > 1 or len(sizes) == 1:
            plan = np.maximum(np.maximum.reduce(models), 1)
            return [np.maximum(counts, plan) for counts in sizes]
    return [np.full(len(counts), counts.max()) for counts in sizes]


class ItemSums(Sums):
    """Sums over the items of a benchmark."""


class ItemRows(TermRows[ItemSums]):
    """A row is an item, with the total of its samples' scores and their number."""

    summary_type = ItemSums

    @classmethod
    def read(cls, argument: str, pass_or_fail: bool, chunk: Chunk) -> Self:
        sampled = _sampled(chunk[argument], argument)
        if not (sizes := sampled.sizes).all():
            problem = "this item has no samples. Give it a score, or leave it out."
            raise InputError(problem, argument, int(sizes.argmin()))
        try:
            scores = _checked(sampled.scores, argument, pass_or_fail)
        except InputError as error:
            item = error.row and int(np.searchsorted(np.cumsum(sizes), error.row, "right"))
            raise InputError(error.problem, argument, item) from None
        if len(scores) > len(sizes):
            scores = np.add.reduceat(scores, np.cumsum(sizes) - sizes)
        return cls({}, total=scores, samples=sizes)

    def samples(self) -> Ints:
        return self.columns["samples"]

    def mean(self) -> Floats:
        return np.asarray(self.columns["total"] / self.samples())

    def fewer_than(self, k: int) -> Array:
        return self.samples() < k

    def pass_at(self, k: int) -> Floats:
        """In exact arithmetic, once for each pair of counts. 0 with fewer than k samples."""
        base = int(self.samples().max()) + 1
        pairs, pair_of = distinct(self.samples() * base + self.columns["total"].astype(np.int64))
        counts = (divmod(pair, base) for pair in pairs.tolist())
        chances = [1 - math.comb(n - c, k) / math.comb(n, k) if n >= k else 0.0 for n, c in counts]
        return np.asarray(np.array(chances)[pair_of])

    def kinds(self, key: Key) -> Array:
        """Whether a term is other than 0 and 1, and whether it lies outside them."""
        values = np.asarray(self.term(key).values)[0]
        return np.array([(values != 0) & (values != 1), (values < 0) | (values > 1)]).T


Items = Terms[ItemRows, ItemSums]


def items_of(source: Source, argument: str, k: int | None = None) -> Items:
    """With `k`, the samples must pass or fail."""
    keys: list[Key] = [MEAN, ("kinds", MEAN)]
    keys += [] if k is None else [("pass_at", k), ("kinds", ("pass_at", k)), ("fewer_than", k)]
    return Terms(source, partial(ItemRows.read, argument, k is not None), [argument], keys)


def _is_sequence(value: object) -> bool:
    is_sized = hasattr(value, "__len__") and getattr(value, "ndim", None) != 0
    return is_sized and not isinstance(value, str | bytes | dict)


def _sampled(column: Column, argument: str) -> Sampled:
    if isinstance(column, Sampled):
        return column
    for to_list in ("to_pylist", "to_list"):
        # A column of lists, whose lengths may differ.
        kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
        if hasattr(column, to_list) and ("list" in kind or kind == "object"):
            column = getattr(column, to_list)()
    is_loose = isinstance(column, list | tuple) or (
        isinstance(column, np.ndarray) and column.dtype == object and column.ndim == 1
    )
    if is_loose and any(hasattr(kind, "__len__") for kind in set(map(type, column))):
        items = [item if _is_sequence(item) else [item] for item in column]
        return Sampled(list(chain.from_iterable(items)), np.array([len(item) for item in items]))
    array = as_array(column, argument)
    return Sampled(array.ravel(), np.full(len(array), array.size // len(array)))


def _checked(values: Column, argument: str, pass_or_fail: bool) -> Floats:
    scores = raw_numbers(values, argument).astype(np.float64, copy=False)
    check_finite(scores, argument)
    if pass_or_fail:
        problem = "is neither 0 nor 1. For pass@k, each sample must pass or fail."
        refuse_where((scores != 0) & (scores != 1), scores, problem, argument)
    return scores
