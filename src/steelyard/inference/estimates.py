"""One measure's estimates, for each model and group."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.inference.bootstrap import POOLS
from steelyard.inference.choose import Facts
from steelyard.inference.influence import Influence
from steelyard.inference.settings import Settings
from steelyard.inference.spread import Spread
from steelyard.metrics.declaration import AnySample, Measure
from steelyard.results import Estimate, Undefined
from steelyard.support.arrays import Array, Bools, Floats, Ints, diagonal
from steelyard.support.lazy import cached_property


@dataclass(frozen=True, eq=False)
class Request:
    """A measure of each model's sample. `paired` and `against_baseline` prepare comparisons."""

    measure: Measure
    samples: Sequence[AnySample]
    paired: bool = False
    against_baseline: bool = False
    method: str = "auto"
    # Each model's number of training runs, where `samples` has one for each run.
    runs: Sequence[int] | None = None
    pools: int = POOLS


class Joint(NamedTuple):
    """How values vary together, on their own scale: Σ U_a U_b and Σ U_a² U_b."""

    second: Floats
    third: Floats
    # Whether both are shares of the very same rows.
    same_rows: Bools
    # Whether every row counts alike in both.
    identical: Bools

    @classmethod
    def of_covariance(cls, second: Floats) -> Self:
        return cls(second, np.zeros_like(second), *np.zeros((2, *second.shape), bool))

    def of_differences(self) -> tuple[Floats, Floats]:
        """The second and third moments of a − b, for every a and b."""
        second, third = diagonal(self.second), diagonal(self.third)
        mixed = self.third - self.third.swapaxes(0, 1)
        variance = np.maximum(second[:, None] + second - 2 * self.second, 0)
        return variance, third[:, None] - third - 3 * mixed


@dataclass(frozen=True)
class Estimates:
    """Each array has the models and then the groups on its last axes. The whole is one group."""

    settings: Settings
    rows: int
    facts: Facts
    spread: Spread
    # Floats, or `Undefined`.
    values: Array
    # The method as chosen, and as it is shown.
    methods: Array
    names: Array
    standard_error: Floats
    # The factor G / (G − 1) on a variance, for G units.
    correction: Floats
    baseline: Floats
    # The weight that a share is out of, or else the observations; and always the observations.
    n: Floats
    observations: Floats
    clusters: Floats
    # The weight that the value mostly rests on.
    support: Floats
    caveats: Array
    # Where a model's differences from the others have a long tail, a metric on which none has.
    safer_metric: Array
    reps: Ints
    reps_used: Ints
    # Between the models (models × models × groups), and between each and its baseline.
    between: Joint | None
    with_baseline: Joint | None
    # The resampled values as they were drawn, where percentiles of differences are wanted.
    draws: Floats | None = None
    # Of each run, where the metric has any.
    influences: Sequence[Influence] = ()
    # With folds, the same with a baseline that predicts one constant in them all.
    beside_one_constant: "Estimates | None" = None

    @property
    def measure(self) -> Measure:
        return self.spread.measure

    @property
    def within_one_cluster(self) -> Bools:
        return np.asarray(self.clusters == 1)

    @property
    def share_of_runs(self) -> Floats | None:
        """How much of each variance is that between training runs. The rows make the rest."""
        seed_variance = self.spread.seed_variance
        return None if seed_variance is None else share_of(seed_variance[0], self.standard_error)

    @cached_property
    def numeric_bounds(self) -> tuple[Floats, Floats]:
        return self.spread.bounds(self.settings.tail)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Floats, or `Undefined` with the reason why there are none."""
        low, high = self.numeric_bounds
        unknown = np.isnan(low) | np.isnan(high) | np.isnan(self.spread.value)
        low, high = low.astype(object), high.astype(object)
        for place in zip(*np.nonzero(unknown), strict=True):
            low[place] = high[place] = self._why_no_bounds(place)
        return low, high

    def _why_no_bounds(self, place: tuple[Any, ...]) -> Undefined:
        value = self.values[place]
        if isinstance(value, Undefined):
            return value
        if math.isinf(value):
            return Undefined("the value is infinite")
        few_draws = self.reps[place] and self.reps_used[place] < 2
        return Undefined("too few usable resamples" if few_draws else "too few rows or clusters")

    def estimate(self, model: int = 0, group: int = 0) -> Estimate:
        at = model, group
        low, high = self.bounds
        known = not isinstance(low[at], Undefined)
        return Estimate(
            self.values[at],
            low[at],
            high[at],
            self.settings.level,
            self.names[at],
            int(self.reps[at]),
            int(self.reps_used[at]),
            float(self.standard_error[at]) if known else low[at],
            self.caveats[at] if known else None,
        )

    def of_groups(self, members: Ints) -> Self:
        chosen: Self = merged([self], lambda each: each[0][..., members])
        return chosen

    @classmethod
    def assembled(cls, parts: Sequence[tuple[Ints, Self]], groups: int) -> Self:
        """From the estimates of some groups each. A later part replaces an earlier one."""

        def whole(each: list[Array]) -> Array:
            values = np.empty((*each[0].shape[:-1], groups), each[0].dtype)
            for (members, _), part in zip(parts, each, strict=True):
                values[..., members] = part
            return values

        assembled: Self = parts[0][1] if len(parts) == 1 else merged([e for _, e in parts], whole)
        return assembled


def share_of(variance: Floats, standard_error: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(variance > 0, variance / np.square(standard_error), 0.0)


def merged(each: Sequence[Any], merge: Callable[[list[Array]], Array]) -> Any:
    """The first of some like structures, with each of its arrays merged with the others'."""
    first = each[0]
    if isinstance(first, Joint):
        return Joint(*(merge(list(moments)) for moments in zip(*each, strict=True)))
    if isinstance(first, Spread | Facts | Estimates):
        names = [field.name for field in fields(first)]
        return replace(first, **{n: merged([getattr(o, n) for o in each], merge) for n in names})
    return merge(list(each)) if isinstance(first, np.ndarray) else first
