"""Means over the test folds of a cross-validation, with Nadeau and Bengio's corrected t."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from steelyard.inference.caveats import joined
from steelyard.inference.estimates import Estimates, Joint, Request
from steelyard.inference.runs import of_runs
from steelyard.inference.spread import Form
from steelyard.inputs.runs import mean_of_runs, mean_value
from steelyard.metrics.declaration import AnySample
from steelyard.results import Caveat, Undefined
from steelyard.sources.source import MemorySource, Source
from steelyard.sources.splits import Splits
from steelyard.support.arrays import Array, Floats, diagonal, sorted_keys
from steelyard.support.errors import InputError

CORRECTED_T = "corrected-t"
# The folds' own spread answers these doubts about the pooled rows.
_OF_POOLED_ROWS = "unusable-resamples", "one-run"


def fold_sources(source: Source) -> list[MemorySource]:
    assert source.splits is not None
    order, ordered = sorted_keys(source.splits.codes)
    edges = np.searchsorted(ordered, np.arange(len(source.splits.names) + 1))
    return [MemorySource(source.chunk.take(order[a:b])) for a, b in pairwise(edges)]


def fold_values(request: Request, folds: list[MemorySource]) -> Array:
    """Each model's value in each fold."""

    def value(sample: AnySample, fold: MemorySource) -> float:
        is_empty = not fold.observations
        return Undefined("no rows") if is_empty else request.measure.value(sample.on(fold).summary)

    values = np.array([[value(run, fold) for fold in folds] for run in request.samples], object)
    models = of_runs(values, request.runs or (1,) * len(values))
    return np.array([[mean_of_runs(fold) for fold in runs.T.tolist()] for runs in models], object)


def _fold_baselines(request: Request, folds: list[MemorySource], held_out: bool = True) -> Floats:
    """Each model's baseline in each fold.

    A constant is fitted where a model would be trained or, unless `held_out`, on all the rows.
    """
    measure, source = request.measure, request.samples[0].source
    assert source.splits is not None
    is_fitted = measure.metric.baseline and measure.metric.baseline.held_out
    models = [request.samples[first] for first in np.cumsum([0, *(request.runs or ())[:-1]])]
    models = models if request.runs else list(request.samples)
    baselines = np.full((len(models), len(folds)), np.nan)
    for index, fold in enumerate(folds if measure.metric.baseline else ()):
        rest = source
        if is_fitted and held_out:
            rest = MemorySource(source.chunk.take(source.splits.training_rows(index)))
        for model, sample in enumerate(models if fold.observations and rest.observations else ()):
            others = (sample.on(rest) if held_out else sample).summary if is_fitted else None
            baselines[model, index] = measure.baseline(sample.on(fold).summary, others)
    return baselines


def _without_pooled_doubts(caveat: Caveat | None) -> Caveat | None:
    reasons = caveat.reasons.items() if caveat else ()
    return joined(*(Caveat({c: why}) for c, why in reasons if c not in _OF_POOLED_ROWS))


def over_folds(
    request: Request, pooled: Estimates, folds: list[MemorySource], bias: Floats | float
) -> Estimates:
    """`pooled` are the estimates of all rows as one sample, which give the facts about them.

    `bias` is how far a fold's value overshoots by noise alone, which no mean over folds undoes.
    """
    source, count = request.samples[0].source, request.samples[0].group_count
    assert source.splits is not None
    if request.measure.rule and request.measure.rule.is_count:
        problem = "each fold is measured by itself, so give the limit as a share of the rows."
        raise InputError(problem, "max_alerts")
    if count is None:
        each = fold_values(request, folds)
        means = _means(each, _fold_baselines(request, folds), pooled, source.splits)
        baseline = request.measure.metric.baseline
        if request.against_baseline and baseline and baseline.held_out:
            constant = _fold_baselines(request, folds, held_out=False)
            means = replace(
                means, beside_one_constant=_means(each, constant, pooled, source.splits)
            )
        return replace(means, spread=replace(means.spread, bias=means.spread.bias + bias))
    # Models × folds × groups, for samples that are summarised by group, as classes are.
    views = [MemorySource(fold.chunk, source.groups) for fold in folds]
    summaries = [[run.on(view, by_group=True).summary for view in views] for run in request.samples]
    numbers = np.array([list(map(request.measure.values, of_run)) for of_run in summaries])
    values = numbers.astype(object)
    values[np.isnan(numbers)] = Undefined("it has no value")
    parts = []
    for group in np.arange(count)[:, None]:
        of_group = pooled.of_groups(group)
        baselines = np.broadcast_to(of_group.baseline, values.shape[:2])
        parts.append((group, _means(values[..., group[0]], baselines, of_group, source.splits)))
    return Estimates.assembled(parts, count)


def _means(each: Array, baselines: Floats, pooled: Estimates, splits: Splits) -> Estimates:
    """From each model's value and baseline in each fold."""
    values = np.array([[mean_value(folds, splits.names)] for folds in each.tolist()], object)
    value, count, numbers = values.astype(np.float64), len(splits.names), each.astype(np.float64)
    # Training sets overlap, so the folds' variance over their number is far too small.
    factor = (1 / count + 1 / (splits.folds - 1)) * (count - 1) / count

    def joint(rows: Floats) -> Joint:
        return Joint.of_covariance(factor * np.atleast_2d(np.cov(rows))[..., None])

    between = joint(numbers)
    if pooled.between is not None:
        between = between._replace(identical=pooled.between.identical)
    variance = diagonal(between.second)
    pairs = [joint(np.array(pair)) for pair in zip(numbers, baselines, strict=True)]
    old, zero = pooled.spread, np.zeros_like(value)
    # Where every fold scores alike, rows that none of them held may still score otherwise.
    alike = variance <= np.square(1e-12 * value)
    # The stacked rows are worth this many times fewer independent ones, by the same correction.
    stacking = 1 + count / (splits.folds - 1)
    unseen = Form.BETA if pooled.facts.is_bounded else Form.FLAT
    rows, (least, most) = np.maximum(old.rows / stacking, 1), old.measure.bounds
    as_share = (value - least) * (most - value) / rows.min(axis=0)
    spread = replace(
        old.plain(),
        form=np.where(alike, unseen, Form.T),
        value=value,
        centre=value,
        variance=np.where(alike & pooled.facts.is_bounded, as_share, variance),
        skew=zero,
        units=np.where(alike, np.maximum(old.units / stacking, count), count),
        nothing=pooled.baseline,
        rows=rows,
    )
    named, correction = np.full(value.shape, CORRECTED_T, object), count / (count - 1)
    return replace(
        pooled,
        spread=spread,
        values=values,
        methods=named,
        names=named,
        standard_error=np.sqrt(variance * correction),
        correction=zero + correction,
        baseline=baselines.mean(axis=1, keepdims=True),
        caveats=np.array(
            [[_without_pooled_doubts(caveat)] for (caveat,) in pooled.caveats], object
        ),
        reps=0 * pooled.reps,
        reps_used=0 * pooled.reps,
        between=between,
        with_baseline=Joint(*(np.stack(moments, axis=2) for moments in zip(*pairs, strict=True))),
        draws=None,
    )
