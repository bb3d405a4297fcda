"""From requests to estimates, with one pass over the rows and one set of draws for them all."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from steelyard.inference import bootstrap
from steelyard.inference.design import Design
from steelyard.inference.estimates import Estimates, Request
from steelyard.inference.estimator import Estimator
from steelyard.inference.folds import fold_sources, over_folds
from steelyard.inference.influence import Tracer
from steelyard.inference.long_tails import with_safer_metric
from steelyard.inference.runs import over_runs
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Shape
from steelyard.sources.source import MemorySource
from steelyard.summaries.sample import Sample, rows_are_gone
from steelyard.summaries.sums import Terms
from steelyard.summaries.terms import by_unit
from steelyard.support.arrays import Array, Floats

_FEWEST_REPS_A_FOLD = 50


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
        return [
            over_folds(
                request, replace(of_rows, settings=settings), folds, _bias(request, folds, settings)
            )
            for request, of_rows in zip(requests, pooled, strict=True)
        ]


def _bias(request: Request, folds: Sequence[MemorySource], settings: Settings) -> Floats | float:
    """The mean bias within the folds of a sum of absolute gaps. The folds share the resamples."""
    if request.measure.metric.shape is not Shape.ABSOLUTE or request.samples[0].group_count:
        return 0.0
    settings = replace(settings, reps=max(settings.reps // len(folds), _FEWEST_REPS_A_FOLD))
    each = (
        Request(request.measure, [sample.on(fold) for sample in request.samples], runs=request.runs)
        for fold in folds
        if fold.observations
    )
    return np.asarray(
        np.mean([_over_rows([in_fold], settings)[0].spread.bias for in_fold in each], 0)
    )


def _over_rows(requests: Sequence[Request], settings: Settings) -> list[Estimates]:
    first = requests[0].samples[0]
    requests = [replace(request, paired=True) if request.runs else request for request in requests]
    Sample.prepare(sample for request in requests for sample in request.samples)
    tracers, design = cache(Tracer), Design(first)
    with np.errstate(all="ignore"):
        estimators = [Estimator(request, tracers, design) for request in requests]
        for estimator in estimators:
            estimator.choose()
        _resample([estimator for estimator in estimators if estimator.is_resampled], settings)
        each = ((estimator.estimates(settings), estimator.request.runs) for estimator in estimators)
        estimates = [over_runs(of_runs, runs) if runs else of_runs for of_runs, runs in each]

        def reusing(wanted: Request) -> Estimates:
            for request, known in zip(requests, estimates, strict=True):
                is_same = request.measure.metric is wanted.measure.metric and request.paired
                if is_same and list(request.samples) == list(wanted.samples):
                    return known
            return _over_rows([wanted], settings)[0]

        return [with_safer_metric(*both, reusing) for both in zip(requests, estimates, strict=True)]


def _resample(estimators: Sequence[Estimator], settings: Settings) -> None:
    """Measures of the same samples share their summaries, and plans that draw alike their draws."""
    by_samples: dict[tuple[Any, ...], list[Estimator]] = {}
    for estimator in estimators:
        exact = estimator.request.method == "percentile"
        by_samples.setdefault((exact, *estimator.request.samples), []).append(estimator)
    by_draws: dict[Hashable, list[tuple[bootstrap.Resampler, list[Estimator]]]] = {}
    for (exact, *samples), sharing in by_samples.items():
        pooling = bootstrap.Pooling(settings.seed, sharing[0].request.pools)
        plan = bootstrap.plan(samples, None if exact else pooling)
        alike = plan.sizes.tobytes(), plan.numbers, plan.threads
        by_draws.setdefault(alike, []).append((plan, sharing))
    for plans in by_draws.values():
        _resample_together(plans, settings)


def _resample_together(
    plans: Sequence[tuple[bootstrap.Resampler, Sequence[Estimator]]], settings: Settings
) -> None:
    estimators = [estimator for _, sharing in plans for estimator in sharing]
    are_sums = all(isinstance(estimator.request.samples[0], Terms) for estimator in estimators)

    def values(drawn: Array) -> list[Array]:
        each: list[Array] = []
        drawn = by_unit(drawn) if are_sums else drawn
        for plan, sharing in plans:
            summaries = [tally(drawn) for tally in plan.tallies]
            each += [np.array([e.measure.values(s) for s in summaries]) for e in sharing]
        return each

    joint = replace(plans[0][0], tallies=[values])
    undrawn: list[Array] = bootstrap.undrawn(joint, list)
    blocks = zip(*bootstrap.resample(joint, settings, list), strict=True)
    for estimator, start, drawn in zip(estimators, undrawn, blocks, strict=True):
        estimator.undrawn, estimator.draws = start, np.concatenate(drawn, axis=-1)
