"""Forecasts that give a lower and an upper bound for each row."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.inputs.columns import check_finite, numbers, refuse_where
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import Totals
from steelyard.support.arrays import Array, Floats
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property


class ConstantIntervals(NamedTuple):
    """The best intervals that are the same for every row, each as its two ends."""

    of_same_width: tuple[float, float]
    of_same_coverage: tuple[float, float]
    # The width that a unit of coverage costs, near each of the two.
    slopes: tuple[float, float]


class IntervalSums(Sums):
    """`constants` gives the intervals to beat, or None if the rows are not in memory."""

    constants: Callable[[], ConstantIntervals | None]


class IntervalRows(TermRows[IntervalSums]):
    summary_type = IntervalSums

    @classmethod
    def read(cls, argument: str, chunk: Chunk) -> Self:
        truth = numbers(chunk["y_true"], "y_true")
        bounds = numbers(chunk[argument], argument, matrix=True)
        check_finite(truth, "y_true")
        if bounds.shape[1:] != (2,):
            raise InputError("pass two columns: each row's lower and upper bound.", argument)
        low, high = bounds.T
        refuse_where(
            low > high, low, "is above the upper bound. Put the lower one first.", argument
        )
        return cls({}, truth=truth, low=low, high=high)

    def covered(self) -> Array:
        return self.within(self.columns["low"], self.columns["high"])

    def within(self, low: Any, high: Any) -> Array:
        return np.asarray((low <= self.columns["truth"]) & (self.columns["truth"] <= high))

    def widths(self) -> Floats:
        return np.asarray(np.subtract(self.columns["high"], self.columns["low"], dtype=np.float64))


class Intervals(Terms[IntervalRows, IntervalSums]):
    # Each group has constants of its own.
    adds_by_group = False
    of_own_rows = "summary", "_constants"

    def __init__(self, source: Source, argument: str) -> None:
        read, keys = partial(IntervalRows.read, argument), [("covered",), ("widths",)]
        super().__init__(source, read, ["y_true", argument], keys)

    def summary_from(self, totals: Totals) -> IntervalSums:
        sums = super().summary_from(totals)
        sums.constants = partial(getattr, self, "_constants")
        return sums

    @cached_property
    def _constants(self) -> ConstantIntervals | None:
        if not self.source.in_memory or not self.summary.weight:
            return None
        truth, mass = self.rows(self.source.chunk).columns["truth"], self.source.chunk.mass()
        values, codes = np.unique(truth.astype(np.float64), return_inverse=True)
        below = np.append(0, np.bincount(codes, mass).cumsum()) / self.summary.weight
        coverage, width = (
            self.summary.scalar(k) / self.summary.weight for k in ("covered", "widths")
        )

        def narrowest(share: float) -> tuple[float, float]:
            ends = np.maximum(
                below.searchsorted(below[:-1] + share - 1e-12) - 1, np.arange(len(values))
            )
            start = np.argmin(np.append(values, np.inf)[ends] - values)
            return values[start], values[min(ends[start], len(values) - 1)]

        def slope(share: float) -> float:
            # It is read two standard errors to each side, as Woodruff does.
            reach = 2 * math.sqrt(abs(share * (1 - share)) + 1 / len(truth)) / math.sqrt(len(truth))
            shares = max(share - reach, 0), min(share + reach, 1)
            return float(np.diff([np.ptp(narrowest(each)) for each in shares])[0] / np.ptp(shares))

        held = below[values.searchsorted(values + width, "right")] - below[:-1]
        start = values[np.argmax(held)]
        slopes = slope(held.max()), slope(coverage)
        return ConstantIntervals((start, start + width), narrowest(coverage), slopes)
