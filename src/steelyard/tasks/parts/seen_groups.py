"""The groups that training saw and those that it did not, each pooled."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Remark
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.labels import encode
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Label
from steelyard.support.display import percent
from steelyard.tasks.parts.points import ReportedPoint

_POOLS = "seen groups", "unseen groups", "groups of negatives"


def seen_names(seen_groups: Iterable[Label]) -> frozenset[str]:
    refuse_chunked(seen_groups, "seen_groups")
    names = [seen_groups] if isinstance(seen_groups, str) else list(seen_groups)
    return frozenset(map(str, encode(names, "seen_groups").values))


def with_seen(breakdown: Breakdown, seen: frozenset[str], truth: Scores) -> Breakdown:
    """The breakdown with each group marked, and with the two pools.

    Where the groups are kinds of positives, such as attacks, the negatives have groups to
    themselves. Those are no kind that training could have missed, and are in neither pool.
    """
    is_seen = np.array([str(group) in seen for group in breakdown.groups])
    negatives, positives = (
        truth.flagging(None).on(breakdown.source, by_group=True).class_totals(0).T
    )
    apart = (positives == 0) & (2 * negatives[positives == 0].sum() > negatives.sum())
    present, pool = np.unique(np.where(apart, 2, ~is_seen), return_inverse=True)
    pools: dict[Label, dict[str, Any]] = {
        name: {"seen": index == 0, "pooled": True} for index, name in enumerate(_POOLS[:2])
    }
    pooled = breakdown.merged([_POOLS[index] for index in present], pool, tags=pools)
    each = zip(breakdown.groups, is_seen.tolist(), apart.tolist(), strict=True)
    tags = {
        group: {"seen": was_seen} for group, was_seen, is_apart in each if was_seen or not is_apart
    }
    return replace(breakdown, tags=tags, pooled=pooled)


def unseen_groups(
    breakdown: Breakdown, points: Iterable[ReportedPoint], evaluator: Evaluator
) -> Iterator[Remark]:
    assert breakdown.pooled is not None
    if not any(tags["seen"] for tags in breakdown.tags.values()):
        sentence = "no group here is among the seen groups: check how they are spelled."
        yield Remark("no-seen-groups", None, sentence)
    for point in points:
        for split in filter(None, evaluator.splits(breakdown.pooled, point.by_group[:1])):
            for model, results in split.results.items():
                recalls = [result.value for result in results if "pooled" in result.tags]
                if len(recalls) == 2 and not any(map(math.isnan, recalls)):
                    seen, unseen = map(percent, recalls)
                    rates = f"recall is {seen} on seen groups and {unseen} on unseen ones"
                    yield Remark("unseen-groups", model, f"at {point.target}, {rates}.")
