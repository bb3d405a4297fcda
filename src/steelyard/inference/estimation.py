"""From requests to estimates: values, influences, moments, the method, and resamples if needed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from steelyard.inference import bootstrap, choose
from steelyard.inference.caveats import FEW_ROWS, caveats
from steelyard.inference.design import Design, Moments
from steelyard.inference.estimates import Estimates, Joint, Request
from steelyard.inference.evaluation import Evaluation
from steelyard.inference.folds import fold_sources, over_folds
from steelyard.inference.influence import Influence, Tracer, slope_of
from steelyard.inference.runs import over_runs
from steelyard.inference.settings import Settings
from steelyard.inference.spread import Form, Spread, scaled_range
from steelyard.inference.thresholds import threshold_effect
from steelyard.metrics.declaration import AnySample, Measure, Shape
from steelyard.summaries.rules import Chosen
from steelyard.summaries.sample import Sample, rows_are_gone
from steelyard.summaries.scores import Scores
from steelyard.summaries.terms import WEIGHT
from steelyard.support.arrays import Array, Floats
from steelyard.support.parallel import in_threads

RESAMPLED = "bootstrap", "percentile"
# From so many rows on, each model's ranking is worth a thread.
_THREADED_ROWS = 1 << 17


def estimate(requests: Sequence[Request], settings: Settings) -> list[Estimates]:
    """The samples share a source. One pass gives every influence, and one set of draws the rest.

    Samples by group are never resampled here.
    """
    if not all(sample.has_rows for request in requests for sample in request.samples):
        raise rows_are_gone()
    source = requests[0].samples[0].source
    if source.splits is None:
        return _over_rows(requests, settings)
    folds, pooled = fold_sources(source), _over_rows(requests, replace(settings, reps=1))
    with np.errstate(all="ignore"):
        each = zip(requests, pooled, strict=True)
        return [over_folds(own, replace(found, settings=settings), folds) for own, found in each]


def _over_rows(requests: Sequence[Request], settings: Settings) -> list[Estimates]:
    first = requests[0].samples[0]
    requests = [replace(own, paired=True) if own.runs else own for own in requests]
    Sample.prepare(sample for request in requests for sample in request.samples)
    design = Design(first)
    tracers, asked = cache(Tracer), _Asked(design)
    with np.errstate(all="ignore"):
        sizes = None
        if not first.source.independent:
            weight = {WEIGHT: np.ones((first.group_count or 1, 1))}
            sizes = design.ask([Influence(first, weight)])
        works = [_Work(request, tracers, asked, sizes) for request in requests]
        for work in works:
            work.choose()
        _resample([work for work in works if work.is_resampled], settings)
        each = ((work.estimates(settings), work.request.runs) for work in works)
        return [over_runs(found, runs) if runs else found for found, runs in each]


class _Asked:
    """Asks a design for each support only once, however many measures rest on it."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._known: list[tuple[Influence, Callable[[], Moments]]] = []

    def units_of(self, support: Influence) -> Callable[[], Moments]:
        for known, moments in self._known:
            same = known.sample.read is support.sample.read
            if (
                same
                and known.gradient.keys() == support.gradient.keys()
                and all(
                    np.array_equal(own, known.gradient[key])
                    for key, own in support.gradient.items()
                )
            ):
                return moments
        self._known.append((support, self.design.ask([support])))
        return self._known[-1][1]


def _evaluated(
    measure: Measure, tracers: Callable[[AnySample], Tracer], whole: bool, sample: AnySample
) -> Evaluation:
    """With `whole`, the gradients are found now, on this thread."""
    with np.errstate(all="ignore"):
        model = Evaluation(measure, sample, tracers)
        _ = whole and (model.value, model.influence, model.support_influences)
    return model


def _stacked(models: Sequence[Evaluation], name: str) -> Any:
    return np.array([getattr(model, name) for model in models])


class _Work:
    """One request on its way to estimates."""

    def __init__(
        self,
        request: Request,
        tracers: Callable[[AnySample], Tracer],
        asked: _Asked,
        sizes: Callable[[], Moments] | None,
    ) -> None:
        self.request, self._sizes = request, sizes
        self.measure = request.measure.metric.family.narrowed(request.measure, request.samples)
        self._design, self.source = asked.design, request.samples[0].source
        samples = [self._sample(own) for own in request.samples]
        large = (
            self.source.in_memory and self.source.size > _THREADED_ROWS and samples[0].is_ranking
        )
        evaluate = partial(_evaluated, self.measure, tracers, large)
        self.models = list((in_threads if large else map)(evaluate, samples))
        first, ask = self.models[0], self._design.ask
        self._bounded = math.isfinite(first.most - scaled_range(self.measure)[0])
        # The variance of a count is known without a pass over the rows.
        self._counted = first.is_share and self.source.independent and first.is_count
        compared = request.paired and len(self.models) > 1
        self._moments: list[Callable[[], Moments]] = []
        self._with_baseline: list[Callable[[], Moments]] = []
        self._wholes = None
        if first.has_influence and (compared or not self._counted):
            influences = [model.influence for model in self.models]
            bundles = [influences] if compared else [[own] for own in influences]
            self._moments = [ask(bundle, not self._bounded) for bundle in bundles]
        if first.has_influence and request.against_baseline:
            pairs = ([model.influence, model.baseline_influence] for model in self.models)
            self._with_baseline = [ask(pair, not self._bounded) for pair in pairs]
        if compared and first.is_share and self.source.independent:
            self._wholes = ask([model.support_influences[0] for model in self.models])
        self._supports = [
            [asked.units_of(own) for own in model.support_influences]
            for model in (() if self.source.independent else self.models)
        ]
        self._thresholds = [threshold_effect(model, self._design) for model in self.models]
        self.draws: Floats | None = None
        self.undrawn: Floats | None = None

    def _sample(self, sample: AnySample) -> AnySample:
        """A metric at a chosen threshold is read off its counts, unless it is to be resampled."""
        rule = self.measure.rule
        if rule and isinstance(sample, Scores) and self.request.method not in RESAMPLED:
            return sample.chosen(rule)
        return sample

    def _units(self) -> Floats:
        if self.source.independent:
            return np.asarray(_stacked(self.models, "independent_units"), np.float64)
        assert self._sizes is not None
        each = ([own() for own in supports] or [self._sizes()] for supports in self._supports)
        return np.array([np.min([m.effective_units[0] for m in own], axis=0) for own in each])

    def _two_shares(self) -> Floats:
        units = [[own().effective_units[0] for own in supports] for supports in self._supports]
        each = zip(self.models, units or [[]] * len(self.models), strict=True)
        return np.stack([model.two_shares(own) for model, own in each], axis=2)

    def choose(self) -> None:
        first, models = self.models[0], self.models
        hits, whole = _stacked(models, "hits"), _stacked(models, "support")
        self._shares, smaller_side = None, np.minimum(hits, whole - hits)
        if first.is_share_ratio:
            shares, units = self._shares = self._two_shares()
            smaller_side = (np.minimum(shares, 1 - shares) * units).min(axis=0)
        self.facts = choose.Facts(
            self.measure.metric.shape,
            is_function=not first.has_influence,
            is_chosen=isinstance(first.sample, Chosen),
            is_ratio=first.is_ratio,
            is_share=first.is_share,
            is_share_ratio=first.is_share_ratio,
            is_two_sample=first.is_two_sample,
            is_bounded=self._bounded,
            independent=self.source.independent,
            can_resample=bootstrap.can_resample(self.source)
            and not first.sample.slow_to_resample
            and first.sample.group_count is None,
            units=self._units(),
            smaller_side=smaller_side,
            rarest=np.array([model.class_rows.min(axis=-1) for model in models]),
            rarity=np.array([(1 / model.class_rows).sum(axis=-1) for model in models]),
        )
        self.methods = choose.choose(self.facts)
        if self.request.method != "auto":
            self.methods[:] = self.request.method
        defined = any(not math.isnan(value) for value in _stacked(models, "value").ravel()[:99])
        self.is_resampled = self.methods[0, 0] in RESAMPLED and defined

    def _joint(self) -> tuple[Floats, Floats]:
        """Second and third moments between the models, on the scale of the interval."""
        count, (groups,) = len(self.models), self.models[0].value.shape
        second, third = np.zeros((2, count if self.request.paired else 1, count, groups))
        if not self._moments:
            share, rows = _stacked(self.models, "centre"), _stacked(self.models, "support")
            second[0] = share * (1 - share) / rows
        for index, moments in enumerate(found() for found in self._moments):
            own = ... if len(moments.first) == count else (slice(1), slice(index, index + 1))
            second[own] = moments.centred(self._design.units)
            third[own] = moments.third if moments.third.size else 0
        return second, third

    def _drawn(self, centre: Floats) -> tuple[Floats, Floats, Floats]:
        """The bias, and second and third moments, of the resampled values."""
        assert self.draws is not None
        assert self.undrawn is not None
        forward = self.measure.metric.scale.forward
        gaps = forward(self.draws) - forward(self.undrawn)
        usable = np.isfinite(gaps)
        bias = np.where(usable, gaps, 0).sum(axis=1, keepdims=True) / usable.sum(
            axis=1, keepdims=True
        )
        gaps = np.where(usable, gaps - bias, 0)
        counts = np.einsum("ar,br->ab", 1.0 * usable, 1.0 * usable)
        counts = np.where(counts > 1, counts, np.nan)
        second, third = (np.einsum("ar,br->ab", gaps**power, gaps) / counts for power in (1, 2))
        return bias, second[..., None], third[..., None]

    def estimates(self, settings: Settings) -> Estimates:
        measure, models, facts, source = self.measure, self.models, self.facts, self.source
        value, centre, support = (_stacked(models, name) for name in ("value", "centre", "support"))
        second, third = self._joint()
        skew = influence_skew = _diagonal(third) / _diagonal(second) ** 1.5
        count = _stacked(models, "observations") if self._sizes is None else self._design.units
        correction = np.broadcast_to(count / (count - 1), value.shape)
        bias, used = np.zeros_like(value), np.zeros(value.shape, np.int64)
        if self.draws is not None:
            bias, second, third = self._drawn(centre)
            skew = _diagonal(third) / _diagonal(second) ** 1.5
            used += np.count_nonzero(~np.isnan(self.draws), axis=1, keepdims=True)
            correction = np.ones_like(value)
        variance = np.maximum(_diagonal(second), 0)
        flat = variance * np.maximum(count, 1) <= np.square(1e-12 * centre)
        slope = slope_of(measure.metric.scale.back, centre)
        slope = np.where(flat & ~np.isfinite(slope), 0, slope)
        units = np.maximum(facts.units, 1)
        error = np.abs(slope) * np.sqrt(variance * correction)
        if facts.is_two_sample and source.independent and self.draws is None:
            # DeLong's variance has the correction of each class in it.
            correction, error = np.ones_like(value), np.sqrt(variance)
            variance = variance * np.maximum(units - 1, 1) / units
        most, rows = zip(*(model.unseen_rows() for model in models), strict=True)
        rows = np.maximum(np.stack(rows, axis=1), 1)
        shifts = link = None
        if self.methods[0, 0] == "order-statistic":
            effects = [effect() for effect in self._thresholds if effect]
            variance, link = (np.array([own[i] for own in effects]) for i in (0, 1))
            shifts = np.stack([own[2] for own in effects], axis=2)
        elif facts.is_share and not source.independent:
            # By luck, a few weighted or clustered rows may vary less than independent ones would.
            least = centre * (1 - centre) / (np.array(most) + 1) * np.maximum(units - 1, 1) / units
            variance = np.maximum(variance, least)
        too_few = np.broadcast_to(
            (count < 2) & (source.clustered or not self._bounded), value.shape
        )
        lowest, highest = scaled_range(measure)[0], models[0].most
        share = (centre - lowest) / (highest - lowest)
        if source.clustered:
            # An unseen error comes with others of its cluster, and perhaps more than seen ones do.
            alike = share * (1 - share) * np.square(highest - lowest) / variance
            rows = np.fmin(rows, np.where(flat, units, np.sqrt(np.fmax(alike, units) * units)))
        distance = np.minimum(rows[0] * (1 - share), rows[1] * share)
        form = choose.forms(facts, self.methods, flat, distance)
        is_plain = self.methods == "percentile"
        if facts.shape is Shape.FOLDED:
            # A sum of absolute gaps overshoots a truth of 0 further than its resamples show, and
            # the rows that would close the gaps may not have come up yet.
            bias = np.maximum(3 * bias, 0) + 1.8 / units
        # These bounds need no variance, and a share of 0 has none on the log scale.
        is_exact = form == Form.MOVER
        variance = np.where(is_exact, np.nan_to_num(variance), variance)
        baseline = _stacked(models, "baseline")
        spread = Spread(
            measure,
            source.clustered,
            form,
            value,
            np.where(is_plain, 0, centre),
            np.where(is_plain, 0, np.where(too_few, np.nan, variance)),
            np.where(flat, 0, np.nan_to_num(skew)),
            np.where(is_plain, 0, bias),
            np.where(form <= Form.WALD, support, units),
            np.full(value.shape, highest),
            measure.metric.scale.forward(baseline),
            rows,
            shifts,
            link,
            self._sorted_draws(settings) if is_plain.any() else None,
            shares=self._shares,
        )
        reps = np.full(value.shape, settings.reps * (self.methods[0, 0] in RESAMPLED))
        sizes = self._sizes().effective_units[0] if self._sizes and source.clustered else None
        long_tail = np.where(flat | is_exact | self._bounded, 0, np.nan_to_num(influence_skew))
        very_rare = np.array([((m.class_rows < FEW_ROWS) / m.class_rows).sum(-1) for m in models])
        clusters = None if sizes is None else (count, sizes)
        unusable = np.where(reps > 0, 1 - used / np.maximum(reps, 1), 0)
        shown = (
            self.methods
            if self.request.method != "auto"
            else choose.names(facts, self.methods, form)
        )
        return Estimates(
            settings,
            source.observations,
            facts,
            spread,
            np.array([model.values for model in models], object),
            self.methods,
            shown,
            error,
            np.array(correction),
            baseline,
            _stacked(models, "n"),
            _stacked(models, "n_observed"),
            np.broadcast_to(count * source.clustered, value.shape).copy(),
            support,
            caveats(
                facts, self.methods, measure.metric.caveat, clusters, long_tail, unusable, very_rare
            ),
            reps,
            used,
            self._between(second, third, slope) if self.request.paired else None,
            self._against_baseline(slope) if self._with_baseline else None,
            None if not is_plain.any() else self._all_draws(settings),
        )

    def _all_draws(self, settings: Settings) -> Floats:
        unknown = np.full((len(self.models), settings.reps), np.nan)
        return (unknown if self.draws is None else self.draws).T[..., None]

    def _sorted_draws(self, settings: Settings) -> Floats:
        return np.sort(self._all_draws(settings), axis=0)

    def _between(self, second: Floats, third: Floats, slope: Floats) -> Joint:
        same = np.zeros(second.shape, bool)
        if self._wholes is not None:
            wholes = self._wholes().second
            same = _diagonal(wholes)[:, None] + _diagonal(wholes) == 2 * wholes
        return Joint(
            second * slope[:, None] * slope, third * np.square(slope)[:, None] * slope, same
        )

    def _against_baseline(self, slope: Floats) -> Joint:
        each = [found() for found in self._with_baseline]
        second = np.stack([own.centred(self._design.units) for own in each], axis=2)
        third = np.stack([own.third if own.third.size else 0 * own.second for own in each], axis=2)
        slopes = np.array([slope, np.ones_like(slope)])
        same = np.full(second.shape, self._counted and self.models[0].has_shared_rows)
        return Joint(
            second * slopes[:, None] * slopes, third * np.square(slopes)[:, None] * slopes, same
        )


def _diagonal(moments: Floats) -> Floats:
    """Each model's own moments, from a matrix of them or from a single line."""
    return np.asarray(moments[0] if len(moments) == 1 else np.einsum("aag->ag", moments))


def _resample(works: Sequence[_Work], settings: Settings) -> None:
    """Measures of the same samples share their draws."""
    by_samples: dict[tuple[Any, ...], list[_Work]] = {}
    for work in works:
        exact = work.request.method == "percentile"
        by_samples.setdefault((exact, *work.request.samples), []).append(work)
    for (exact, *samples), own in by_samples.items():

        def statistic(*summaries: Any, own: list[_Work] = own) -> Array:
            return np.array([[work.measure.values(each) for each in summaries] for work in own])

        plan = bootstrap.plan(samples, None if exact else settings.seed)
        undrawn = bootstrap.undrawn(plan, statistic)
        draws = np.concatenate(list(bootstrap.resample(plan, settings, statistic)), axis=-1)
        for work, start, drawn in zip(own, undrawn, draws, strict=True):
            work.undrawn, work.draws = start, drawn
