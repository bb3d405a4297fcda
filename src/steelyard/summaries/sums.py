"""Weighted sums of per-row terms: the summary of probabilities, regression and transcripts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Generic, Self, TypeVar

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.source import MemorySource, Source
from steelyard.summaries.sample import Sample, Summary, check_same_setting
from steelyard.summaries.terms import CLASSES, WEIGHT, Key, Rows, Totals, class_factors
from steelyard.support.arrays import Array, Floats, Numbers
from steelyard.support.errors import InputError, listing


class Sums(Summary):
    """Sums by key. Each has a last axis of outputs or bins, and may have a leading axis."""

    def __init__(self, totals: Mapping[Key, Floats] | Totals, settings: Mapping[str, Any]) -> None:
        # Given a function, a sum is worked out only when a formula first asks for it.
        self._compute = totals if callable(totals) else None
        self._totals = {} if callable(totals) else dict(totals)
        self._settings = dict(settings)

    @property
    def settings(self) -> Mapping[str, Any]:
        return self._settings

    def sum(self, *key: Any) -> Numbers:
        """The sum of a term: a method of the rows by its name, or any function of them."""
        if key not in self._totals:
            if self._compute is None:
                held = [other[1:] for other in self._totals if other[0] == key[0]]
                detail = f" for {listing(key[1:])}, only for {listing(held)}" if held else ""
                name = getattr(key[0], "__name__", key[0]).strip("_").replace("_", " ")
                problem = f"this summary holds no {name}{detail}."
                raise InputError(f"{problem} Pass the two arrays, or summarise with that setting.")
            self._totals[key] = self._compute(key)
        return self._totals[key]

    def scalar(self, *key: Any) -> Numbers:
        return self.sum(*key)[..., 0]

    @property
    def weight(self) -> Numbers:
        return self.scalar(*WEIGHT)

    def holding(self, keys: Iterable[Key]) -> Self:
        """Just these sums, cut loose from the rows."""
        return type(self)({key: self.sum(*key) for key in (WEIGHT, *keys)}, self._settings)

    def at_base_rate(self, base_rate: float) -> Self:
        """With the two classes reweighted, so that this share of the rows is positive."""
        sizes = self.sum(*CLASSES)
        negative, positive = class_factors(sizes[..., :1], sizes[..., 1:], base_rate)

        def total(key: Key) -> Numbers:
            return negative * self.sum("of_class", 0, key) + positive * self.sum("of_class", 1, key)

        return type(self)(total, self._settings)

    def _plus(self, other: Self) -> Self:
        for name, value in self._settings.items():
            check_same_setting(name, value, other._settings[name])
        if self._totals.keys() != other._totals.keys():
            ours, theirs = set(self._totals), set(other._totals)
            check_same_setting("summary", [*(ours - theirs)], [*(theirs - ours)])
        totals = {key: total + other._totals[key] for key, total in self._totals.items()}
        return type(self)(totals, self._settings)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_compute": None}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {float(self.weight):,.15g} rows>"


S = TypeVar("S", bound=Sums)


class TermRows(Rows, Generic[S]):
    """Rows whose terms add up to `summary_type`, under settings that all chunks share."""

    summary_type: type[S]
    # The true classes, where there are some.
    labels: tuple[Any, ...] = ()
    # Each row's weight, where a report keeps the rows for its plots.
    weights: Floats | None = None

    def __init__(self, settings: Mapping[str, Any], **columns: Array) -> None:
        super().__init__(**columns)
        self.settings = settings


R = TypeVar("R", bound=TermRows[Any])


class Terms(Sample[R, S]):
    """`keys` are the sums that are likely to be asked for."""

    def __init__(
        self,
        source: Source,
        read: Callable[[Chunk], R],
        names: Sequence[str],
        keys: Sequence[Key] = (),
    ) -> None:
        super().__init__(source, read, names)
        self.usual_keys = WEIGHT, *keys
        first = source.first(partial(_first_row, read), names)
        self._summary_type: type[S] = first.summary_type
        self.settings, self.classes = first.settings, first.labels
        self.width = max(len(self.classes), 1)

    def summary_from(self, totals: Totals) -> S:
        return self._summary_type(totals, self.settings)


def _first_row(read: Callable[[Chunk], R], chunk: Chunk) -> R:
    return chunk.read(read)[np.arange(1)]


class _StoredSums(Sample[Rows, Sums]):
    """Sums that stand in for rows which are gone. They have a value, and no interval."""

    has_rows = False

    def __init__(self, sums: Sums) -> None:
        chunk = Chunk.of_amounts(np.ones(1))
        super().__init__(MemorySource(chunk), chunk.hold(Rows()), ())
        self._sums = sums

    def summary_from(self, totals: Totals) -> Sums:
        return self._sums


def stored(sums: Sums, options: object = None) -> Sample[Rows, Sums]:
    return _StoredSums(sums)
