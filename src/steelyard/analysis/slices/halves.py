"""The rows that are searched, in two independent halves."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from steelyard.analysis.slices.features import as_series
from steelyard.sources.chunk import Chunk
from steelyard.sources.hashing import mixed
from steelyard.sources.source import MemorySource, Source
from steelyard.support.arrays import Bools, Floats, Ints


class Half(NamedTuple):
    source: MemorySource
    # The position of each of its rows among all.
    rows: Ints


def rows_to_search(
    source: Source, names: Sequence[str], arguments: Sequence[str], seed: int
) -> tuple[MemorySource, list[pl.Series]]:
    """All rows, or as large a random sample as fits in memory, and their features."""
    one_in = 1
    while True:
        view = source.regrouped((False, True), partial(_sampled, one_in, seed), ())
        if (rows := view.gathered(np.array([one_in == 1, True]), names)) is not None:
            break
        one_in *= 2
    parts = zip(*source.each(partial(_features, one_in, seed, arguments), arguments), strict=True)
    return rows, [
        pl.concat([part.to_frame("cells") for part in column], how="vertical_relaxed").to_series()
        for column in parts
    ]


def _is_drawn(one_in: int, seed: int, chunk: Chunk) -> Bools:
    return np.asarray(mixed(np.arange(len(chunk)) + chunk.start, seed + 1) % one_in == 0)


def _sampled(one_in: int, seed: int, chunk: Chunk) -> Chunk:
    return chunk.regrouped(_is_drawn(one_in, seed, chunk).view(np.uint8))


def _features(one_in: int, seed: int, arguments: Sequence[str], chunk: Chunk) -> list[pl.Series]:
    columns = [as_series(chunk.columns[argument], argument) for argument in arguments]
    if one_in == 1:
        return columns
    drawn = np.flatnonzero(_is_drawn(one_in, seed, chunk))
    return [column.gather(drawn) for column in columns]


def units_of(chunk: Chunk) -> Ints | None:
    """What stays whole: each row's cluster or, without clusters, its period."""
    return chunk.periods if chunk.clusters is None else chunk.clusters


def halves(source: MemorySource, seed: int) -> tuple[Half, Half] | None:
    """A row's count is divided between them. None unless both have some weight."""
    chunk = source.chunk
    # Not the stream of `seed` itself, with which the rows may have been simulated or drawn.
    rng = np.random.default_rng([seed, source.size])
    counts = np.ones(len(chunk)) if chunk.counts is None else chunk.counts
    if (units := units_of(chunk)) is not None:
        first = counts * (rng.permutation(int(units.max()) + 1) % 2)[units]
    else:
        first = rng.binomial(counts.astype(np.int64), 0.5).astype(np.float64)

    def half(shares: Floats) -> Half | None:
        rows = np.flatnonzero(shares if chunk.weights is None else shares * chunk.weights)
        view = (chunk.recounted(shares) if source.counted else chunk).take(rows)
        return Half(MemorySource(view), rows) if len(rows) else None

    searched, held_out = half(first), half(counts - first)
    return (searched, held_out) if searched and held_out else None
