"""One request on its way to estimates: values, moments, the method, the spread and caveats."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from steelyard.inference import allowances, bootstrap, choose
from steelyard.inference.caveats import FEW_ROWS, caveats
from steelyard.inference.design import Design, Moments
from steelyard.inference.estimates import Estimates, Joint, Request
from steelyard.inference.evaluation import Evaluation
from steelyard.inference.influence import Tracer, slope_of
from steelyard.inference.settings import Settings
from steelyard.inference.spread import Form, Spread, scaled_range
from steelyard.inference.thresholds import stacked_effects, threshold_effect
from steelyard.metrics.declaration import AnySample, Measure, Shape
from steelyard.metrics.formula import PLAIN
from steelyard.summaries.rules import Chosen
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Array, Bools, Floats, Ints, diagonal
from steelyard.support.parallel import in_threads

RESAMPLED = "bootstrap", "percentile"
# From so many rows on, each model's ranking is worth a thread.
_THREADED_ROWS = 1 << 17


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


class _Noise(NamedTuple):
    """How the values vary on the scale of their intervals, by influence or else in resamples."""

    second: Floats
    third: Floats
    influence_skew: Floats
    variance: Floats
    # Where no row differs from another.
    flat: Bools
    # Of the way back to the metric's own scale, on which the standard error is.
    slope: Floats
    error: Floats
    correction: Floats
    # How many observations or clusters there are.
    sampled: Floats
    bias: Floats
    reps_used: Ints


class Estimator:
    """Asks the design when it is made. `choose`, any resampling and `estimates` then follow."""

    def __init__(
        self, request: Request, tracers: Callable[[AnySample], Tracer], design: Design
    ) -> None:
        self.request, self._design, self.source = request, design, request.samples[0].source
        self._sizes = None if self.source.independent else design.units_of(design.weight)
        self.measure = request.measure.metric.family.narrowed(request.measure, request.samples)
        samples = [self._sample(sample) for sample in request.samples]
        large = (
            self.source.in_memory and self.source.size > _THREADED_ROWS and samples[0].is_ranking
        )
        evaluate = partial(_evaluated, self.measure, tracers, large)
        self.models = list((in_threads if large else map)(evaluate, samples))
        first, ask = self.models[0], design.ask
        self._bounded = math.isfinite(first.most - scaled_range(self.measure)[0])
        # The variance of a count is known without a pass over the rows.
        self._counted = first.is_share and self.source.independent and first.is_count
        compared = request.paired and len(self.models) > 1
        self._moments: list[Callable[[], Moments]] = []
        self._with_baseline: list[Callable[[], Moments]] = []
        self._wholes = None
        if first.has_influence and (compared or not self._counted):
            influences = [model.influence for model in self.models]
            bundles = [influences] if compared else [[alone] for alone in influences]
            skewed = not self._bounded or (compared and self._may_get_paired_t())
            supports = [model.support_influences or [design.weight] for model in self.models]
            supports = [[*chain(*supports)]] if compared else supports
            self._moments = [ask(b, skewed, s) for b, s in zip(bundles, supports, strict=True)]
        if first.has_influence and request.against_baseline:
            self._with_baseline = [
                ask(
                    [m.influence, m.baseline_influence],
                    not self._bounded,
                    m.support_influences or [design.weight],
                )
                for m in self.models
            ]
        if compared and first.is_share and self.source.independent:
            self._wholes = ask([model.support_influences[0] for model in self.models])
        self._supports = [
            [design.units_of(support) for support in model.support_influences]
            for model in (() if self.source.independent else self.models)
        ]
        self._thresholds = [threshold_effect(model, design) for model in self.models]
        self.draws: Floats | None = None
        self.undrawn: Floats | None = None

    def _sample(self, sample: AnySample) -> AnySample:
        """A metric at a chosen threshold is read off its counts, unless it is to be resampled."""
        rule = self.measure.rule
        if rule and isinstance(sample, Scores) and self.request.method not in RESAMPLED:
            return sample.chosen(rule)
        return sample

    def _may_get_paired_t(self) -> bool:
        """Third moments are costly, and the other tests of bounded metrics do without."""
        supports = _stacked(self.models, "support")
        of_same_rows = (
            self._counted and self.measure.metric.scale is PLAIN and not self.request.runs
        )
        is_tango = of_same_rows and (supports == supports[0]).all()
        return not (is_tango or isinstance(self.models[0].sample, Chosen))

    def _units(self) -> Floats:
        if self.source.independent:
            return np.asarray(_stacked(self.models, "independent_units"), np.float64)
        assert self._sizes is not None
        each = (
            [support() for support in supports] or [self._sizes()] for supports in self._supports
        )
        return np.array(
            [np.min([m.effective_units[0] for m in moments], axis=0) for moments in each]
        )

    def _serial(self) -> tuple[Floats, Bools]:
        """Over time: each value's degrees of freedom plus 1, and whether it changes too slowly."""
        assert self._sizes is not None
        each = [serial for asked in self._moments or [self._sizes] if (serial := asked().serial)]
        units = np.minimum([serial.units for serial in each], np.ceil(self.facts.units))
        return units, np.concatenate([s.persistent for s in each]) & bool(self._moments)

    def _two_shares(self) -> Floats:
        units = [
            [support().effective_units[0] for support in supports] for supports in self._supports
        ]
        each = zip(self.models, units or [[]] * len(self.models), strict=True)
        return np.stack([model.two_shares(of_model) for model, of_model in each], axis=2)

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
            has_any_unit=self.request.measure.bounds == (-math.inf, math.inf),
            independent=self.source.independent,
            can_resample=bootstrap.can_resample(self.source)
            and not first.sample.slow_to_resample
            and first.sample.group_count is None,
            units=self._units(),
            smaller_side=smaller_side,
            rarest=np.array([model.class_rows.min(axis=-1) for model in models]),
            rarity=np.array([(1 / model.class_rows).sum(axis=-1) for model in models]),
            timed=self.source.timed,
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
        for index, moments in enumerate(asked() for asked in self._moments):
            at = ... if len(moments.first) == count else (slice(1), slice(index, index + 1))
            second[at] = moments.centred(self._design.units)
            third[at] = moments.third if moments.third.size else 0
        return second, third

    def _drawn(self) -> tuple[Floats, Floats, Floats]:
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

    def _noise(self) -> _Noise:
        models, centre = self.models, _stacked(self.models, "centre")
        second, third = self._joint()
        influence_skew = _skew(second, third)
        count = _stacked(models, "observations") if self._sizes is None else self._design.units
        correction = np.broadcast_to(count / (count - 1), centre.shape)
        bias, used = np.zeros_like(centre), np.zeros(centre.shape, np.int64)
        if self.draws is not None:
            bias, second, third = self._drawn()
            used += np.count_nonzero(~np.isnan(self.draws), axis=1, keepdims=True)
            correction = np.ones_like(centre)
        if self.source.timed:
            correction = 1 + 1 / (self._serial()[0] - 1)
        variance = np.maximum(diagonal(second), 0)
        flat = variance * np.maximum(count, 1) <= np.square(1e-12 * centre)
        slope = slope_of(self.measure.metric.scale.back, centre)
        slope = np.where(flat & ~np.isfinite(slope), 0, slope)
        error = np.abs(slope) * np.sqrt(variance * correction)
        if self.facts.is_two_sample and self.source.independent and self.draws is None:
            # DeLong's variance has the correction of each class in it.
            units = np.maximum(self.facts.units, 1)
            correction, error = np.ones_like(centre), np.sqrt(variance)
            variance = variance * np.maximum(units - 1, 1) / units
        return _Noise(
            second,
            third,
            influence_skew,
            variance,
            flat,
            slope,
            error,
            correction,
            count,
            bias,
            used,
        )

    def _spread(self, noise: _Noise, settings: Settings) -> Spread:
        measure, models, facts, source = self.measure, self.models, self.facts, self.source
        value, centre, support = (_stacked(models, name) for name in ("value", "centre", "support"))
        variance, bias, units = noise.variance, noise.bias, np.maximum(facts.units, 1)
        most_rows, of_ends = zip(*(model.unseen_rows() for model in models), strict=True)
        rows, shifts, link = np.maximum(np.stack(of_ends, axis=1), 1), None, None
        least, most = scaled_range(measure)[0], models[0].most
        share = (centre - least) / (most - least)
        # Periods bring unseen errors as clusters do, but give fewer degrees of freedom.
        independent = np.maximum(self._serial()[0], 1) if source.timed else units
        if self.methods[0, 0] == "order-statistic":
            variance, link, shifts = stacked_effects(
                [effect() for effect in self._thresholds if effect]
            )
        elif facts.is_share and not source.independent:
            variance = allowances.at_least_binomial(
                variance, centre, np.array(most_rows), independent
            )
        if source.correlated:
            of_share = np.where(noise.flat, 0, variance / np.square(most - least))
            rows = allowances.rows_in_clusters(rows, share, of_share, units)
        if facts.shape is Shape.ABSOLUTE:
            bias = allowances.bias_of_absolute_gaps(bias, units)
        distance = np.minimum(rows[0] * (1 - share), rows[1] * share)
        form = choose.forms(facts, self.methods, noise.flat, distance)
        if facts.is_mean_without_range:
            of_all = allowances.as_varied_as_all_groups(centre, variance, units)
            borrows = noise.flat & (of_all > np.square(1e-12 * centre))
            variance = np.where(borrows, of_all, variance)
            form = np.where(borrows & (form == Form.FLAT), Form.SKEW_T, form)
        # These bounds need no variance, and a share of 0 has none on the log scale.
        variance = np.where(form == Form.MOVER, np.nan_to_num(variance), variance)
        too_few = (noise.sampled < 2) & (source.correlated or not self._bounded)
        is_plain = self.methods == "percentile"
        return Spread(
            measure,
            source.correlated,
            form,
            value,
            centre=np.where(is_plain, 0, centre),
            variance=np.where(is_plain, 0, np.where(too_few, np.nan, variance)),
            skew=np.where(noise.flat, 0, np.nan_to_num(_skew(noise.second, noise.third))),
            bias=np.where(is_plain, 0, bias),
            units=np.where(form <= Form.WALD, support, independent),
            most=np.full(value.shape, most),
            nothing=measure.metric.scale.forward(_stacked(models, "baseline")),
            rows=rows,
            shifts=shifts,
            link=link,
            draws=np.sort(self._all_draws(settings), axis=0) if is_plain.any() else None,
            shares=self._shares,
        )

    def _caveats(self, noise: _Noise, form: Array, reps: Array) -> Array:
        clusters, persistent = None, self.source.timed and self._serial()[1] & ~noise.flat
        if self._sizes and self.source.correlated:
            clusters = noise.sampled, self._sizes().effective_units[0]
        no_tail = noise.flat | (form == Form.MOVER) | self._bounded
        long_tail = np.where(no_tail, 0, np.nan_to_num(noise.influence_skew))
        unusable = np.where(reps > 0, 1 - noise.reps_used / np.maximum(reps, 1), 0)
        each = (model.class_rows for model in self.models)
        very_rare = np.array([((rows < FEW_ROWS) / rows).sum(-1) for rows in each])
        always = self.measure.metric.caveat
        return caveats(
            self.facts,
            self.methods,
            always,
            clusters,
            long_tail,
            unusable,
            very_rare,
            persistent,
            self.source.clustered,
        )

    def estimates(self, settings: Settings) -> Estimates:
        models, methods, noise = self.models, self.methods, self._noise()
        spread = self._spread(noise, settings)
        reps = np.full(methods.shape, settings.reps * (methods[0, 0] in RESAMPLED))
        is_auto = self.request.method == "auto"
        return Estimates(
            settings,
            self.source.observations,
            self.facts,
            spread,
            np.array([model.values for model in models], object),
            methods,
            choose.names(self.facts, methods, spread.form) if is_auto else methods,
            noise.error,
            np.array(noise.correction),
            _stacked(models, "baseline"),
            _stacked(models, "n"),
            _stacked(models, "n_observed"),
            np.broadcast_to(noise.sampled * self.source.correlated, methods.shape).copy(),
            _stacked(models, "support"),
            self._caveats(noise, spread.form, reps),
            np.full(methods.shape, "", object),
            reps,
            noise.reps_used,
            self._between(noise) if self.request.paired else None,
            self._against_baseline(noise.slope) if self._with_baseline else None,
            None if spread.draws is None else self._all_draws(settings),
            [model.influence for model in models if model.has_influence],
        )

    def _all_draws(self, settings: Settings) -> Floats:
        unknown = np.full((len(self.models), settings.reps), np.nan)
        return (unknown if self.draws is None else self.draws).T[..., None]

    def _between(self, noise: _Noise) -> Joint:
        same_rows, identical = np.zeros((2, *noise.second.shape), bool)
        same_rows |= self.facts.has_any_unit and self.facts.is_ratio and self.source.independent
        if self._wholes is not None:
            wholes = self._wholes().second
            same_rows = diagonal(wholes)[:, None] + diagonal(wholes) == 2 * wholes
        each = diagonal(noise.second)
        tied = ~(each[:, None] + each - 2 * noise.second > 1e-12 * each).any(axis=-1)
        for a, b in np.argwhere(np.triu(tied, 1)).tolist():
            identical[a, b] = identical[b, a] = self.models[a].is_identical(self.models[b])
        return Joint(*_rescaled(noise.second, noise.third, noise.slope), same_rows, identical)

    def _against_baseline(self, slope: Floats) -> Joint:
        each = [asked() for asked in self._with_baseline]
        second = np.stack([m.centred(self._design.units) for m in each], axis=2)
        third = np.stack([m.third if m.third.size else 0 * m.second for m in each], axis=2)
        same_rows = np.full(second.shape, self._counted and self.models[0].has_shared_rows)
        moments = _rescaled(second, third, np.array([slope, np.ones_like(slope)]))
        return Joint(*moments, same_rows, np.zeros_like(same_rows))


def _rescaled(second: Floats, third: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Moments on the scale of an interval, taken to that of the metric by the delta method."""
    return second * slopes[:, None] * slopes, third * np.square(slopes)[:, None] * slopes


def _skew(second: Floats, third: Floats) -> Floats:
    return diagonal(third) / diagonal(second) ** 1.5
