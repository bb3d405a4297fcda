"""Estimates in each group, as on that group's rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from steelyard.inference.bootstrap import POOLS
from steelyard.inference.estimates import Estimates, Request
from steelyard.inference.estimation import estimate
from steelyard.inference.folds import fold_sources, fold_values
from steelyard.inference.influence import Tracer
from steelyard.inference.runs import run_means
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import AnySample, Measure
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import MemorySource, Source
from steelyard.summaries.sample import Part
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Bools, Floats, Ints, sorted_keys
from steelyard.support.parallel import in_threads
from steelyard.support.progress import tracked

Parts = list[tuple[Ints, Estimates]]

# The rest of each group is evaluated by itself for no more groups than this.
_MOST_RESTS = 100
# Each thread that evaluates a rest needs about as much memory as the rows.
_MOST_COPIES = 4
# Each batch of groups takes a pass over the rows.
_MOST_BATCHES = 32
# Groups share the pools of a resample. So many fix a standard error to about 4%, which costs an
# interval a tenth of a point of coverage.
_FEWEST_POOLS = 256
# Gives the values without each group (models × groups), or None where that costs too much.
Rest = Callable[[], Floats | None]


def estimate_groups(
    requests: Sequence[Request], source: Source, settings: Settings
) -> list[tuple[Estimates, Rest] | None]:
    """By the groups of `source`, a view of the samples' own. None where that needs rows in memory.

    A group that lies within one cluster gets the interval of its own rows. Beside groups of several
    clusters it also keeps its caveat.
    """
    every = np.arange(len(source.groups or ()))
    names = [name for request in requests for sample in request.samples for name in sample.names]
    if not source.in_memory and (gathered := source.gathered(every >= 0, names)):
        source, requests = gathered, _on(requests, gathered)
    if (unfolded := _unfolded(source)) is not None:
        source, requests = unfolded, _on(requests, unfolded)
    by_request, rests = _in_groups(requests, source, settings)
    single = {
        k: estimates
        for k, estimates in enumerate(by_request)
        if estimates and (estimates.clusters == 1).any()
    }
    if single:
        alone, _ = _in_groups([requests[k] for k in single], source.unclustered(), settings)
        for (k, estimates), rows in zip(single.items(), alone, strict=True):
            assert rows is not None
            members = np.flatnonzero(estimates.clusters[0] == 1)
            within = replace(rows.of_groups(members), clusters=estimates.clusters[:, members])
            if (estimates.clusters > 1).any():
                within = replace(within, caveats=estimates.caveats[:, members])
            by_request[k] = Estimates.assembled([(every, estimates), (members, within)], len(every))
    return [
        None if estimates is None else (estimates, rest)
        for estimates, rest in zip(by_request, rests, strict=True)
    ]


def estimate_in_batches(
    requests: Sequence[Request], source: Source, settings: Settings
) -> list[Estimates | None]:
    """The same, but what needs rows in memory gets them for as many groups at a time as fit."""
    each = [parts and parts[0] for parts in estimate_groups(requests, source, settings)]
    lacking = [request for request, known in zip(requests, each, strict=True) if known is None]
    names = [name for request in lacking for sample in request.samples for name in sample.names]
    every, parts = np.arange(len(source.groups or ())), [Parts() for _ in lacking]
    batches = np.array_split(every, 2) if lacking else []
    while batches:
        members = batches.pop()
        if (gathered := source.gathered(np.isin(every, members), names)) is None:
            if len(members) <= max(len(every) / _MOST_BATCHES, 1):
                return each
            # The others are likely to be as large.
            batches = [h for b in (*batches, members) for h in np.array_split(b, 2) if len(h)]
            continue
        rows = gathered.regrouped(members.tolist(), partial(_among, members), ())
        of_batch = estimate_groups(_on(lacking, gathered), rows, settings)
        for of_request, estimates in zip(parts, of_batch, strict=True):
            assert estimates is not None
            of_request.append((members, estimates[0]))
    assembled = (Estimates.assembled(of_request, len(every)) for of_request in parts)
    return [known or next(assembled) for known in each]


def _unfolded(source: Source) -> Source | None:
    """The rows as one sample, if no group has some in every fold, as when each fold is a site."""
    if not source.in_memory or source.splits is None or source.splits.is_repeated:
        return None
    folds = len(source.splits.names)
    cells = np.unique(source.chunk.groups.astype(np.intp) * folds + source.splits.codes)
    return None if folds in np.bincount(cells // folds) else source.viewed(Chunk.unfolded)


def estimate_unfolded(
    requests: Sequence[Request], source: Source, settings: Settings
) -> list[Estimates] | None:
    """Of all the rows, for the gaps of groups that were measured without their folds."""
    unfolded = _unfolded(source)
    return None if unfolded is None else estimate(_on(requests, unfolded), settings)


def _among(members: Ints, chunk: Chunk) -> Chunk:
    return chunk.regrouped(np.searchsorted(members, chunk.groups))


def _on(requests: Sequence[Request], source: Source) -> list[Request]:
    samples = {sample: sample.on(source) for request in requests for sample in request.samples}
    return [
        replace(request, samples=[samples[sample] for sample in request.samples])
        for request in requests
    ]


def _in_groups(
    requests: Sequence[Request], source: Source, settings: Settings
) -> tuple[list[Estimates | None], list[Rest]]:
    count = len(source.groups or ())
    parts, rests = _all_at_once(requests, source, settings)
    wanted = np.ones((len(requests), count), bool)
    for of_request, lacking in zip(parts, wanted, strict=True):
        for members, estimates in of_request:
            lacking[members] = _would_resample(estimates)
    if wanted.any():
        _one_by_one(requests, source, settings, wanted, parts)
    return [
        Estimates.assembled(of_request, count) if of_request else None for of_request in parts
    ], rests


def _would_resample(estimates: Estimates) -> Bools:
    defined = ~np.isnan(estimates.spread.value).all(axis=0)
    return np.asarray(defined & ~estimates.facts.suits_influence.all(axis=0))


def _all_at_once(
    requests: Sequence[Request], source: Source, settings: Settings
) -> tuple[list[Parts], list[Rest]]:
    """Each request's estimates from influence, where its summaries can have an axis of groups."""
    split = cache(lambda first, *others: first.by_group(source, others) or ())
    by_source: dict[Source, list[tuple[int, Ints, Request]]] = {}
    for k, request in enumerate(requests):
        for members, samples in (
            () if request.measure.rule or source.splits else split(*request.samples)
        ):
            in_groups = replace(request, samples=samples)
            by_source.setdefault(samples[0].source, []).append((k, members, in_groups))
    parts: list[Parts] = [[] for _ in requests]
    rests: list[Rest] = [cache(partial(_rest_by_rows, request, source)) for request in requests]
    for batch in by_source.values():
        of_batch = estimate([request for _, _, request in batch], settings)
        for (k, members, request), estimates in zip(batch, of_batch, strict=True):
            parts[k].append((members, estimates))
            if not request.samples[0].is_ranking:
                rests[k] = partial(
                    _by_model,
                    request,
                    [_rest_by_totals(request.measure, s) for s in request.samples],
                )
            elif estimates.facts.is_two_sample:
                whole = requests[k]
                rests[k] = cache(partial(_rest_of_pairs, whole, source, split(*whole.samples)))
    return parts, rests


def _by_model(request: Request, values: Sequence[Floats]) -> Floats:
    return run_means(np.array(values), request.runs) if request.runs else np.array(values)


def value_on(request: Request, rows: MemorySource) -> Floats:
    """Each model's value on a view of its rows."""
    if rows.splits:
        each = fold_values(request, fold_sources(rows))
        return np.asarray(each.astype(np.float64).mean(axis=1))
    values = [
        np.array([request.measure.value(sample.on(rows).summary)]) for sample in request.samples
    ]
    return _by_model(request, values)[:, 0]


def _rest_by_totals(measure: Measure, sample: AnySample) -> Floats:
    def others(key: Key) -> Floats:
        # Running sums from both ends, since a difference from the whole would be rounded.
        totals = np.pad(sample.total(key), [(1, 1), (0, 0)])
        return np.asarray(np.cumsum(totals, axis=0)[:-2] + np.cumsum(totals[::-1], axis=0)[-3::-1])

    return measure.values(sample.summary_from(cache(others)))


def _rest_of_pairs(request: Request, source: Source, parts: Sequence[Part]) -> Floats:
    """Of a mean over the pairs of a positive and a negative, with no ranking of the other rows.

    A row's influence gives the sum over its pairs. Those of a group's rows are taken out, and
    the pairs within the group, which that takes out twice, are put back.
    """
    measure, chunk, count = request.measure, source.chunk, len(source.groups or ())
    mass = chunk.mass()

    @np.errstate(all="ignore")
    def of_run(run: int) -> Floats:
        sample = request.samples[run]
        sizes, within = np.zeros((count, 2)), np.zeros(count)
        for members, samples in parts:
            sizes[members] = samples[run].class_totals(1)
            within[members] = np.nan_to_num(measure.values(samples[run].summary))
        tracer, value = Tracer(sample), measure.value(sample.summary)
        placed, gradient = tracer.influence(measure.resolved(measure.outcome(tracer.summary)))
        of_rows = sum(g[0][placed.rows(chunk).term(key).slots] for key, g in gradient.items())
        influence = np.bincount(chunk.groups, of_rows if mass is None else of_rows * mass, count)
        negatives, positives = (sizes / sizes.sum(axis=0)).T
        pairs = (1 - negatives) * (1 - positives)
        left = value * (1 - negatives - positives) - influence + within * negatives * positives
        return np.where(pairs > 1e-12, np.clip(left / pairs, *measure.bounds), np.nan)

    return _by_model(request, list(in_threads(of_run, range(len(request.samples)), _MOST_COPIES)))


def _rest_by_rows(request: Request, source: Source) -> Floats | None:
    count = len(source.groups or ())
    if not source.in_memory or count > _MOST_RESTS:
        return None
    chunk = source.chunk

    def without(group: int) -> Floats:
        return value_on(request, MemorySource(chunk.take(np.flatnonzero(chunk.groups != group))))

    threads = _MOST_COPIES if request.samples[0].thread_safe else 1
    return np.array(list(in_threads(without, range(count), threads))).T


def _one_by_one(
    requests: Sequence[Request],
    source: Source,
    settings: Settings,
    wanted: Bools,
    parts: list[Parts],
) -> None:
    """Add the estimates of the wanted groups (requests × groups), each from its own rows."""
    names = [name for request in requests for sample in request.samples for name in sample.names]
    if (gathered := source.gathered(np.asarray(wanted.any(axis=0)), names)) is None:
        return
    order, ordered = sorted_keys(gathered.chunk.groups)
    edges = np.searchsorted(ordered, np.arange(wanted.shape[1] + 1))
    groups = np.flatnonzero(wanted.any(axis=0)).tolist()
    if np.diff(edges)[groups].sum() > 2 * POOLS:
        requests = [replace(r, pools=max(POOLS // len(groups), _FEWEST_POOLS)) for r in requests]
    for group in tracked(groups, "Groups", len(groups)):
        rows = MemorySource(gathered.chunk.take(order[edges[group] : edges[group + 1]]))
        asked = np.flatnonzero(wanted[:, group]).tolist()
        in_group = _on([requests[k] for k in asked], rows)
        for k, estimates in zip(asked, estimate(in_group, settings), strict=True):
            parts[k].append((np.array([group]), estimates))
