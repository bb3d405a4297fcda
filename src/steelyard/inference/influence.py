"""Each row's influence on a value: its weight times the value's derivative with respect to it.

A summary is made of totals to which each row adds. So a row's influence is what it adds to each
total, times the formula's gradient there.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from steelyard.metrics.declaration import AnySample
from steelyard.summaries.confusion import BY_TRUTH
from steelyard.summaries.rules import Chosen
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Floats, Numbers
from steelyard.support.lazy import cached_property
from steelyard.support.traced import Traced, chained, gradients


class Influence(NamedTuple):
    sample: AnySample
    # With respect to the totals under each key (groups × width).
    gradient: dict[Key, Floats]


class Tracer:
    """A sample's summary in traced numbers. The whole sample counts as one group."""

    def __init__(self, sample: AnySample) -> None:
        self.sample = sample.for_influence()
        self._totals: dict[Key, Traced] = {}
        self._moves: dict[bool, Floats] = {}
        with np.errstate(all="ignore"):
            self.summary = self.sample.summary_from(self._traced)

    def _traced(self, key: Key) -> Traced:
        if key not in self._totals:
            self._totals[key] = Traced(np.atleast_2d(self.sample.total(key)))
        return self._totals[key]

    def influence(self, value: Numbers) -> Influence:
        """The influence on a value that was computed from `summary`."""
        slopes = zip(self._totals, gradients(value, list(self._totals.values())), strict=True)
        return Influence(self.sample, {key: slope for key, slope in slopes if slope is not None})

    def held(self, fixed: Influence, *, along_curve: bool) -> Influence:
        """From that at a fixed threshold: at one that moves to keep its rate as the rows change."""
        assert isinstance(self.sample, Chosen)
        if along_curve not in self._moves:
            self._moves[along_curve] = self.sample.moves(along_curve=along_curve)
        slopes = fixed.gradient[BY_TRUTH]
        of_rate = chained(self._moves[along_curve], slopes).sum()
        return Influence(self.sample, {BY_TRUTH: slopes + chained(self._rate_slopes, of_rate)})

    @cached_property
    def _rate_slopes(self) -> Floats:
        assert isinstance(self.sample, Chosen)
        return self.influence(self.sample.rule.rate(self.summary.two_by_two())).gradient[BY_TRUTH]

    def plain_summary(self, power: int) -> Any:
        """The summary in plain numbers, with the weights raised to a power."""
        with np.errstate(all="ignore"):
            return self.sample.summary_from(
                lambda key: np.atleast_2d(self.sample.total(key, power))
            )


def slope_of(function: Callable[[Numbers], Numbers], values: Floats) -> Floats:
    """The derivative of a function at each value."""
    with np.errstate(all="ignore"):
        (slope,) = gradients(function(traced := Traced(values)), [traced])
    assert slope is not None
    return slope
