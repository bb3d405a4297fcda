"""The mean over groups of a benchmark's scores, in which each group counts the same."""

from dataclasses import replace

import numpy as np

from steelyard.metrics.declaration import AnySample, Measure
from steelyard.metrics.formula import Outcome, Ratio
from steelyard.metrics.item_scores import term_of
from steelyard.reports.draft import Draft
from steelyard.reports.groupings import UNNAMED, Grouping
from steelyard.reports.lines import Line
from steelyard.results import reason_of
from steelyard.sources.source import MemorySource
from steelyard.summaries.item_scores import ItemSums
from steelyard.summaries.sums import TermRows, Terms
from steelyard.support.arrays import Array

# A smaller group's own spread is too poorly known to stand alone.
_ITEMS_OF_A_STRATUM = 20


class _EvenRows(TermRows[ItemSums]):
    """Items with a share that gives each group the same total."""

    summary_type = ItemSums

    def column(self, name: str) -> Array:
        return self.columns[name]


def mean_over_groups(draft: Draft, grouping: Grouping, line: Line) -> Line:
    """A line for the mean of the groups' values on `line`, which has been estimated.

    The groups are fixed, so the gaps between them are no part of the uncertainty. Moving the
    groups to a common level removes those gaps and keeps the mean. Small groups stay where they
    are, as do all groups of clustered items, which errs towards a wider interval.
    """
    assert isinstance(grouping.source, MemorySource)
    assert isinstance(draft.source, MemorySource)
    chunk, group = draft.source.chunk, grouping.source.chunk.groups
    count, mass, key = len(grouping.groups), chunk.mass(), term_of(line.measure)
    weights = np.bincount(group, mass, count)
    shares = np.divide(1, weights, out=np.zeros(count), where=weights > 0)
    shares *= weights.sum() / np.count_nonzero(weights)
    squares = np.bincount(group, chunk.mass(2), count)
    is_stratum = (np.square(weights) >= _ITEMS_OF_A_STRATUM * squares) & (weights > 0)
    is_stratum &= not draft.source.clustered
    whole, share, samples = draft.estimates[line], shares[group], dict[str, AnySample]()
    for (model, sample), value in zip(line.samples.items(), whole.values[:, 0], strict=True):
        values = np.asarray(sample.rows(chunk).term(key).values)[0]
        totals = np.bincount(group, values if mass is None else values * mass, count)
        means = totals[is_stratum] / weights[is_stratum]
        gaps = np.zeros(count)
        gaps[is_stratum] = means - means.sum() / max(len(means), 1)
        settings = {"undefined": reason_of(value)}
        rows = _EvenRows(settings, part=share * (values - gaps[group]), whole=share)
        samples[model] = Terms(draft.source, chunk.hold(rows), ())
    metric = whole.measure.metric
    family = replace(metric.family, apply=_even_mean, narrowed=lambda measure, _: measure)
    over = "groups" if grouping.name == UNNAMED else grouping.name
    return Line(
        replace(whole.measure, metric=replace(metric, family=family)),
        samples,
        {**line.at, "over": grouping.name},
        f"{line.label} over {over}",
        f"{line.metric}_over_groups",
    )


def _even_mean(measure: Measure, sums: ItemSums) -> Outcome:
    reason = sums.settings["undefined"]
    if reason is not None:
        return Ratio(sums.weight, 0 * sums.weight, reason)
    return Ratio(sums.scalar("column", "part"), sums.scalar("column", "whole"), "no items")
