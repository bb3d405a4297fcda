"""One measure on one sample: its value, its influence, and the rows that it rests on."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from steelyard.inference.error_weights import error_weights
from steelyard.inference.influence import Influence, Tracer
from steelyard.inference.spread import scaled_range
from steelyard.metrics.declaration import AnySample, Measure, Shape
from steelyard.metrics.formula import Outcome, Ratio, Share, ShareRatio, quotient
from steelyard.results import Undefined
from steelyard.sources.chunk import Chunk
from steelyard.summaries.labels import Labels
from steelyard.summaries.rules import Chosen
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Floats, Numbers
from steelyard.support.lazy import cached_property
from steelyard.support.traced import untraced

# So many groups without a value each get a reason of their own, which may name a class.
_MOST_REASONS = 50


def _same_terms(first: AnySample, second: AnySample, keys: Sequence[Key], chunk: Chunk) -> bool:
    terms = ([sample.term(sample.rows(chunk), key) for sample in (first, second)] for key in keys)
    return all(all(map(np.array_equal, *both)) for both in terms)


class Evaluation:
    """Arrays have an entry for each group, and the whole sample is one."""

    def __init__(
        self, measure: Measure, sample: AnySample, tracers: Callable[[AnySample], Tracer]
    ) -> None:
        self.measure, self.sample = measure, sample
        self.has_influence = sample.has_influence
        self._shape = (sample.group_count or 1,)
        self.outcome: Outcome = None
        if self.has_influence:
            self.tracer = tracers(sample)
            self.outcome = measure.outcome(self.tracer.summary)
        self.is_ratio, self.is_share = (isinstance(self.outcome, kind) for kind in (Ratio, Share))
        self.is_share_ratio = isinstance(self.outcome, ShareRatio)
        self.is_count = isinstance(sample, Labels) and not isinstance(sample, Chosen)
        self.is_two_sample = (
            measure.metric.shape is Shape.PAIRWISE
            and len(sample.classes) == 2
            and sample.is_ranking
        )
        self.most = min(scaled_range(measure)[1], self.outcome.most if self.is_ratio else math.inf)

    def _plain(self, numbers: Numbers) -> Floats:
        return np.full(self._shape, untraced(numbers), np.float64)

    @cached_property
    def values(self) -> list[float]:
        """Each a float, or `Undefined` with its reason."""
        measure, sample = self.measure, self.sample
        if sample.group_count is None:
            return [measure.value(sample.summary)]
        values: list[float] = measure.values(sample.summary).tolist()
        undefined = np.flatnonzero(np.isnan(values)).tolist()
        for group in undefined[:_MOST_REASONS]:
            values[group] = Undefined(self._why_undefined(group))
        if others := undefined[_MOST_REASONS:]:
            # Groups that lack the same kinds of rows have no value for the same reason.
            sizes = [*map(self._plain, self._supports), *sample.class_totals(1).T[:2]]
            empty, reasons = np.transpose(sizes) == 0, dict[bytes, float]()
            for group in others:
                if (kind := empty[group].tobytes()) not in reasons:
                    reasons[kind] = Undefined(self._why_undefined(group).partition(" for ")[0])
                values[group] = reasons[kind]
        return values

    def _why_undefined(self, group: int) -> str:
        alone = self.measure.value(self.sample.summary_from(partial(self._total_of, group)))
        return alone.reason if isinstance(alone, Undefined) else "no rows"

    def _total_of(self, group: int, key: Key) -> Floats:
        return np.asarray(self.sample.total(key)[group])

    @cached_property
    def value(self) -> Floats:
        return np.array(self.values, np.float64)

    @cached_property
    def centre(self) -> Floats:
        """The value on the scale of its interval."""
        if self.is_ratio:
            return np.where(
                np.isnan(self.value), np.nan, self._plain(self.measure.scaled(self.outcome))
            )
        return self._plain(self.measure.metric.scale.forward(self.value))

    @cached_property
    def baseline(self) -> Floats:
        if not self.sample.fits:
            return self._plain(np.nan)
        return self._plain(self.measure.baseline(self.sample.summary))

    @cached_property
    def _at_fixed_threshold(self) -> Influence:
        return self.tracer.influence(self.measure.scaled(self.outcome))

    def influence_at(self, *, along_curve: bool) -> Influence:
        if isinstance(self.sample, Chosen):
            return self.tracer.held(self._at_fixed_threshold, along_curve=along_curve)
        return self._at_fixed_threshold

    @cached_property
    def direct_influence(self) -> Influence:
        """Without what the moving of a chosen threshold does to the other class."""
        is_chosen = isinstance(self.sample, Chosen)
        return self.influence_at(along_curve=False) if is_chosen else self.influence

    @cached_property
    def influence(self) -> Influence:
        sample, gradient = self.influence_at(along_curve=True)
        if self.is_two_sample and sample.source.independent:
            gradient = sample.stratified(gradient)
        return Influence(sample, gradient)

    def is_identical(self, other: "Evaluation") -> bool:
        """Whether every row adds the same to the totals that both values read."""
        if not (self.has_influence and np.array_equal(self.value, other.value, equal_nan=True)):
            return False
        (first, gradient), (second, other_gradient) = self.influence, other.influence
        if gradient.keys() != other_gradient.keys():
            return False
        same = partial(_same_terms, first, second, list(gradient))
        return all(first.source.each(same, [*first.names, *second.names]))

    @property
    def baseline_influence(self) -> Influence:
        return self.tracer.influence(self.measure.baseline(self.tracer.summary))

    @property
    def has_shared_rows(self) -> bool:
        """Whether it is a share of all the rows, as its baseline then is."""
        return bool(self.is_share and (self.support == self.observations).all())

    @cached_property
    def _supports(self) -> list[Numbers]:
        return (
            self.measure.supports(self.tracer.summary, self.outcome) if self.has_influence else []
        )

    @cached_property
    def support_influences(self) -> list[Influence]:
        return [self.tracer.influence(support) for support in self._supports]

    @cached_property
    def support(self) -> Floats:
        return self._plain(self._supports[0]) if self._supports else self.observations

    @property
    def hits(self) -> Floats:
        return self._plain(self.outcome.part if self.is_share else np.nan)

    def two_shares(self, units: Sequence[Floats]) -> Floats:
        """`Spread.shares`, given the effective units of each unless the rows are independent."""
        sides = self.outcome.top, self.outcome.bottom
        units = units or [self._plain(side.whole) for side in sides]
        return np.array([[self._plain(quotient(side)) for side in sides], units])

    @cached_property
    def observations(self) -> Floats:
        source = self.sample.source
        return self._plain(
            source.observations if self.sample.group_count is None else source.group_sizes
        )

    @property
    def independent_units(self) -> Floats:
        """The observations that it rests on, where each is a unit."""
        if not self._supports or (self.is_ratio and not self.is_share):
            return self.observations
        return np.asarray(np.min([self._plain(support) for support in self._supports], axis=0))

    @property
    def n(self) -> Floats:
        return self.support if self.is_share else self.observations

    @cached_property
    def _unweighted(self) -> Any:
        return self.tracer.plain_summary(0)

    @property
    def n_observed(self) -> Floats:
        if not (self.is_share and self.sample.source.weighted):
            return self.n
        return self._plain(self.measure.outcome(self._unweighted).whole)

    @cached_property
    def _class_weights(self) -> Floats | None:
        if not self.has_influence:
            return None
        sizes = self.measure.metric.family.averaged(self.measure, self.tracer.summary)
        return None if sizes is None else np.asarray(untraced(sizes))

    @cached_property
    def class_rows(self) -> Floats:
        """The effective rows of each class of an even average. Infinite where there is none."""
        sizes = self._class_weights
        if sizes is None:
            return np.full((*self._shape, 1), np.inf)
        if self.sample.source.weighted:
            squares = self.measure.metric.family.averaged(
                self.measure, self.tracer.plain_summary(2)
            )
            sizes = np.square(sizes) / squares
        return np.where(sizes > 0, sizes, np.inf)

    def _typical_weights(self) -> Floats:
        """The weight that a row of each true class has, as seen from a unit of weight."""
        if not self.sample.source.weighted:
            return np.ones((1, 1))
        weight, squares = (np.atleast_2d(self.tracer.sample.class_totals(p)) for p in (1, 2))
        overall = squares.sum(axis=-1, keepdims=True) / weight.sum(axis=-1, keepdims=True)
        return np.where(weight > 0, squares / weight, overall)

    def unseen_rows(self) -> tuple[Floats, Floats]:
        """The rows of the support, and `Spread.rows`.

        A row that the sample missed has the weight of its own class. So a few heavy negatives
        can count for more than many light positives. If weights also depend on the flag, it has
        that of the flag that an error would get.
        """
        least = scaled_range(self.measure)[0]
        if not (self.has_influence and math.isfinite(self.most - least)):
            return self.support, np.array([self.support, self.support])
        typical, support, sizes = self._typical_weights(), self.support, self._class_weights
        if sizes is not None:
            rarest = np.where(sizes > 0, sizes, np.inf).min(axis=-1)
            support = np.minimum(support, np.count_nonzero(sizes, axis=-1) * rarest)
        most, pulls = support / typical.min(axis=-1), None
        if self.sample.source.weighted and self.sample.fits:
            typical = np.fmax(typical, error_weights(self.tracer.sample.flag_totals()))
        if self.sample.fits and (self.sample.source.weighted or not self.is_ratio):
            sample, gradient = self.direct_influence
            span = self.most - least
            shares = (
                gradient if span == 1 else {key: slope / span for key, slope in gradient.items()}
            )
            pulls = sample.unseen_pull(shares, (self.centre - least) / span)
        if pulls is None:
            return most, np.array([support / typical.max(axis=-1)] * 2)
        strongest = np.fmax.reduce(np.array(pulls) * typical, axis=-1)
        # No single row takes a value that is corrected for chance far towards its least, -1.
        rows = np.where(strongest > 0, np.fmin(most if least >= 0 else np.inf, 1 / strongest), most)
        if (worse := self.tracer.sample.with_heavy_error(typical)) is not None:
            left = self.measure.values(worse) - least
            rows[0] = np.fmin(rows[0], left / np.abs(self.centre - least - left) / 2)
        return most, rows
