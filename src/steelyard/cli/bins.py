"""--bins: a column of numbers as groups."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.columns import ChunkedColumn
from steelyard.sources.streamed import source_of
from steelyard.support.arrays import Array, Column
from steelyard.support.errors import InputError

MOST_BINS = 1000
_ROWS_FOR_QUANTILES = 1 << 20


def parse_bins(texts: Iterable[str]) -> dict[str, int | list[float]]:
    """Each column's edges, or its number of bins.

    >>> parse_bins(["age=30,50", "income=4", "weight=80,"])
    {'age': [30.0, 50.0], 'income': 4, 'weight': [80.0]}
    """
    bins: dict[str, int | list[float]] = {}
    for text in texts:
        name, _, given = (part.strip() for part in text.rpartition("="))
        try:
            edges = [float(edge) for edge in given.removesuffix(",").split(",")]
        except ValueError:
            edges = [math.nan]
        if not (name and all(map(math.isfinite, edges))):
            problem = (
                f"write {text!r} as COL=30,50,70 for the edges, or as COL=4 for 4 equal parts."
            )
        elif name in bins:
            problem = f"{name!r} is named twice. Name it once."
        elif any(a >= b for a, b in pairwise(edges)):
            problem = f"the edges of {name!r} must rise, and have a point as their decimal mark."
        elif not 2 <= (edges[0] if given.isdecimal() else len(edges) + 1) <= MOST_BINS:
            problem = f"ask for 2 to {MOST_BINS:,} bins. For one edge, add a comma: '{text},'."
        else:
            bins[name] = int(given) if given.isdecimal() else edges
            continue
        raise InputError(f"--bins: {problem}")
    return bins


def binned(numbers: Column, bins: int | list[float]) -> Column:
    """The name of each row's bin. A bin holds its lower edge."""
    edges = _quantiles(numbers, bins) if isinstance(bins, int) else bins
    if isinstance(numbers, ChunkedColumn):
        return replace(numbers, pick=partial(_picked, numbers.pick, edges))
    return _names(numbers, edges)


def _quantiles(numbers: Column, count: int) -> list[float]:
    """Edges that give about equal parts. Equal values stay together, so there may be fewer."""
    source = source_of({"numbers": numbers})
    step = -(-source.size // _ROWS_FOR_QUANTILES)
    ordered = np.sort(np.concatenate(list(source.each(partial(_every, step), ["numbers"]))))
    edges = np.unique(ordered[np.arange(1, count) * len(ordered) // count])
    # By way of text, so that 0.7 in single precision is 0.7.
    return [float(edge) for edge in edges[edges > ordered[0]].astype(str)] or [
        float(str(edge)) for edge in ordered[ordered > ordered[0]][:1]
    ]


def _every(step: int, chunk: Chunk) -> Array:
    return np.array(chunk["numbers"][-chunk.start % step :: step])


def _picked(pick: Callable[[Any], Array], edges: list[float], loaded: Any) -> Column:
    return _names(pick(loaded), edges)


def _names(numbers: Array, edges: list[float]) -> Column:
    # Every command reads this module's options as it starts.
    import polars as pl

    shown = [repr(edge).removesuffix(".0") for edge in edges]
    inner = (f"{low} to under {high}" for low, high in pairwise(shown))
    names = [f"under {shown[0]}", *inner, f"{shown[-1]} or more"] if shown else ["all"]
    limits = np.array(edges, numbers.dtype if numbers.dtype.kind == "f" else np.float64)
    return pl.Series(names, dtype=pl.Enum(names)).gather(np.searchsorted(limits, numbers, "right"))
