"""The part of a detection report that is by group, with the groups that training saw or did not."""

import math
from collections.abc import Sequence

import numpy as np

from steelyard.render.content import Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.groupings import UNNAMED, Grouping
from steelyard.reports.lines import Labelled, Line
from steelyard.reports.points import Point
from steelyard.support.display import percent

_HALVES = "seen groups", "unseen groups"


def add_groups(
    draft: Draft,
    points: Sequence[Point],
    overall: Sequence[Line],
    slow: Sequence[Line],
    seen: frozenset[str] | None,
) -> None:
    """`overall` are the lines without a threshold. `seen` is about the first column of groups."""
    at_points = {point: point.group_lines for point in points if point.flagged}
    for grouping in draft.groupings:
        kept = groups.affordable(draft, grouping, overall, slow)
        lines = [line for own in at_points.values() for line in own]
        found = groups.by_group(draft, grouping, [*lines, *kept])
        known = None
        if seen is not None and grouping is draft.groupings[0]:
            known = {group: str(group) in seen for group in grouping.groups}
        halves = {} if known is None else _halves(draft, grouping, known, lines)
        name = "group" if len(draft.groupings) == 1 and grouping.name == UNNAMED else grouping.name
        for point, own in at_points.items():
            note = "n counts the positives."
            note += " The intervals hold for this very threshold." * point.is_on_same_rows
            for model in point.flagged:
                results = groups.table([found[line] for line in own], model)
                if known is not None:
                    for _, result in results:
                        result.at = {**result.at, "seen": known[result.group]}
                    results[:0] = _pooled(draft, point, model, [halves[line] for line in own])
                title = draft.of(f"By {name} at {point.target}, worst recall first", model)
                draft.blocks.append(Section(title, results, note, by="group"))
            groups.look_for_weak(draft, found[own[0]], f"at {point.target}", finds=True)
        if ranked := [found[line] for line in kept if line in found]:
            ranked.sort(key=lambda own: None in own.line.samples)
            groups.add_tables(draft, ranked, f"By {name}, without a threshold")
        groups.record(draft, list(found.values()))


def _halves(
    draft: Draft, grouping: Grouping, known: dict[object, bool], lines: Sequence[Line]
) -> dict[Line, groups.ByGroup]:
    if not any(known.values()):
        message = "no group here is among the seen groups: check how they are spelled."
        draft.find("no-seen-groups", None, message)
    present, half = np.unique([not is_seen for is_seen in known.values()], return_inverse=True)
    merged = grouping.merged([_HALVES[int(unseen)] for unseen in present], half)
    return groups.by_group(draft, merged, lines) if lines else {}


def _pooled(draft: Draft, point: Point, model: str, found: Sequence[groups.ByGroup]) -> Labelled:
    results = sorted(groups.table(found, model), key=lambda pair: str(pair[1].group))
    for _, result in results:
        result.at = {**result.at, "seen": result.group == _HALVES[0], "pooled": True}
    recalls = [result.value for _, result in results[:: len(found)]]
    if len(recalls) == 2 and not any(map(math.isnan, recalls)):
        seen, unseen = map(percent, recalls)
        message = f"at {point.target}, recall is {seen} on seen groups and {unseen} on unseen ones."
        draft.find("unseen-groups", model, message)
    return results
