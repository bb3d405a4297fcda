"""Moments of many influences that read a few wide terms, of which each row adds to one total.

As in `basis.py`, the products of the totals are summed over the rows once, and then combined. Here
the table of units by totals is sparse, so a row costs the same however many models there are.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from steelyard.inference.influence import Influence
from steelyard.metrics.declaration import AnySample
from steelyard.sources.chunk import Chunk
from steelyard.summaries.terms import WEIGHT, Key
from steelyard.support.arrays import Floats


class SparseProducts:
    """For the whole of one source, whose clusters each lie in one chunk."""

    def __init__(self) -> None:
        self._known: dict[tuple[Key, ...], Floats] = {}

    @staticmethod
    def admits(influences: Sequence[Influence]) -> bool:
        return all(e.sample.has_sparse_terms and WEIGHT not in e.gradient for e in influences)

    def moments(self, influences: Sequence[Influence]) -> tuple[Floats, Floats]:
        """ΣU and Σ U_a U_b."""
        sample = influences[0].sample
        keys = tuple(dict.fromkeys(key for each in influences for key in each.gradient))
        if not keys:
            return np.zeros((len(influences), 1)), np.zeros((len(influences), len(influences), 1))
        totals = [sample.total(key) for key in keys]
        if keys not in self._known:
            self._known[keys] = sample.source.add(
                lambda c: _products(sample, keys, c), sample.names
            )
        absent = dict(zip(keys, map(np.zeros_like, totals), strict=True))
        slopes = np.array(
            [np.concatenate([*(absent | each.gradient).values()], None) for each in influences]
        )
        second = slopes @ self._known[keys] @ slopes.T
        return (slopes @ np.concatenate(totals))[:, None], second[..., None]


def _products(sample: AnySample, keys: Sequence[Key], chunk: Chunk) -> Any:
    from scipy.sparse import csr_array

    terms = [sample.term(sample.rows(chunk), key) for key in keys]
    starts, rows = np.cumsum([0, *(term.width for term in terms)]).tolist(), len(chunk)
    slots = np.column_stack(
        [term.slots + start for term, start in zip(terms, starts, strict=False)]
    )
    values = np.column_stack([np.asarray(term.values) for term in terms])
    ends = np.arange(0, slots.size + 1, len(terms))
    table = csr_array((values.ravel(), slots.ravel(), ends), shape=(rows, starts[-1]))
    if (clusters := chunk.clusters) is not None:
        mass = np.ones(rows) if chunk.mass() is None else chunk.mass()
        table = csr_array((mass, (clusters, np.arange(rows)))) @ table
    elif (squares := chunk.mass(2)) is not None:
        table.data *= np.repeat(np.sqrt(squares), len(terms))
    return (table.T @ table).toarray()
