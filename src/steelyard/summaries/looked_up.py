"""Rows of uneven size, such as queries or sentences, whose terms are worked out for all at once."""

from collections.abc import Callable, Sized
from typing import Any, Self, TypeVar

import numpy as np

from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import Key, Term
from steelyard.support.arrays import Floats

S = TypeVar("S", bound=Sums)


class LookedUpRows(TermRows[S]):
    """A row is a position in `wholes`. A key is a function of a whole, and then its arguments."""

    def __init__(self, summary_type: type[S], whole: Sized) -> None:
        super().__init__({"whole": whole}, position=np.arange(len(whole)))
        self.summary_type, self.wholes = summary_type, [whole]
        self._values: dict[Key, Floats] = {}

    def term(self, key: Key) -> Term:
        if not callable(key[0]):
            return super().term(key)
        if key not in self._values:
            function: Callable[..., Any] = key[0]
            each = [function(whole, *key[1:]) for whole in self.wholes]
            self._values[key] = np.concatenate(each, dtype=np.float64)
        return Term(1, None, self._values[key][None, self.columns["position"]])

    def joined(self, other: Self) -> Self:
        later = other.columns["position"] + sum(map(len, self.wholes))
        rows = self._holding({"position": np.append(self.columns["position"], later)})
        rows.wholes, rows._values = [*self.wholes, *other.wholes], {}
        return rows


def looked_up(source: Source, summary_type: type[S], whole: Sized) -> Terms[LookedUpRows[S], S]:
    return Terms(source, source.chunk.hold(LookedUpRows(summary_type, whole)), ())
