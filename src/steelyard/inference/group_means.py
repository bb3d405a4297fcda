"""The mean over groups of a benchmark's scores, in which each group counts the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from steelyard.metrics.declaration import AnySample, Measure
from steelyard.metrics.formula import Outcome, Ratio
from steelyard.metrics.item_scores import term_of
from steelyard.results import reason_of
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.item_scores import ItemRows, ItemSums
from steelyard.summaries.sums import Terms
from steelyard.support.arrays import Floats, Ints, distinct

# A smaller group's own spread is too poorly known to stand alone.
_ITEMS_OF_A_STRATUM, _CLUSTERS_OF_A_STRATUM = 20, 5


def mean_over_groups(
    measure: Measure, samples: Mapping[str, Sequence[AnySample]], grouped: Source
) -> tuple[Measure, dict[str, list[AnySample]]]:
    """The measure, and each model's runs, for the mean of the groups' values.

    The groups are fixed, so the gaps between them are no part of the uncertainty. Moving the
    groups to a common level removes those gaps and keeps the mean. It also gives each item its
    influence on its group's mean, where clusters span groups. Small groups stay where they are.
    """
    every = [run for runs in samples.values() for run in runs]
    source = every[0].source
    chunk, group, count = source.chunk, grouped.chunk.groups, len(grouped.groups or ())
    mass, key = chunk.mass(), term_of(measure)
    weights = np.bincount(group, mass, count).astype(np.float64)
    shares = np.divide(1, weights, out=np.zeros(count), where=weights > 0)
    share = (shares * weights.sum() / np.count_nonzero(weights))[group]
    units = _effective_units(chunk, group, weights)
    is_stratum = units >= (_CLUSTERS_OF_A_STRATUM if source.clustered else _ITEMS_OF_A_STRATUM)
    # A group's own mean takes up one of its few clusters.
    stretch = np.ones(count)
    if source.clustered:
        stretch[is_stratum] = np.sqrt(units[is_stratum] / (units[is_stratum] - 1))

    def evened(sample: AnySample) -> AnySample:
        values = np.asarray(sample.rows(chunk).term(key).values)[0]
        means = np.bincount(group, values if mass is None else values * mass, count) * shares
        levels = np.where(is_stratum, means[is_stratum].sum() / max(is_stratum.sum(), 1), means)
        moved = levels[group] + stretch[group] * (values - means[group])
        settings = {"undefined": reason_of(measure.value(sample.summary))}
        return Terms(source, chunk.hold(ItemRows(settings, part=share * moved, whole=share)), ())

    narrowed = measure.metric.family.narrowed(measure, every)
    family = replace(narrowed.metric.family, apply=_even_mean, narrowed=lambda even, _: even)
    even = narrowed.redeclared(family=family)
    return even, {model: list(map(evened, runs)) for model, runs in samples.items()}


def _effective_units(chunk: Chunk, group: Ints, weights: Floats) -> Floats:
    """Kish's number of each group's items, or of its clusters."""
    if (clusters := chunk.clusters) is None:
        squares = np.bincount(group, chunk.mass(2), len(weights))
    else:
        span = int(clusters.max()) + 1
        cells, cell = distinct(group.astype(np.intp) * span + clusters)
        squares = np.bincount(
            cells // span, np.square(np.bincount(cell, chunk.mass())), len(weights)
        )
    return np.divide(np.square(weights), squares, out=np.zeros(len(weights)), where=squares > 0)


def _even_mean(measure: Measure, sums: ItemSums) -> Outcome:
    reason = sums.settings["undefined"]
    if reason is not None:
        return Ratio(sums.weight, 0 * sums.weight, reason)
    return Ratio(sums.scalar("part"), sums.scalar("whole"), "no items")
