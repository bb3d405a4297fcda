"""The part of a report that is by group: values, gaps, and comparisons within each group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from steelyard.inference.compare import between
from steelyard.inference.estimates import Estimates
from steelyard.inference.gaps import gaps_to_group, gaps_to_rest
from steelyard.inference.groups import Rest, estimate_groups
from steelyard.render.content import Deferred, Section
from steelyard.reports import findings
from steelyard.reports.groupings import UNNAMED, Grouping
from steelyard.reports.lines import Line, worst_first
from steelyard.reports.threshold_luck import LuckOfPairs, luck_of, without_lucky_wins
from steelyard.results import Contrast, Result
from steelyard.support.arrays import Bools
from steelyard.support.collector import collector_paused
from steelyard.support.display import number

if TYPE_CHECKING:
    from steelyard.reports.draft import Draft

# A metric that resamples each group by itself is given for no more groups than this.
MOST_RESAMPLED_GROUPS = 100
_MOST_GROUP_COMPARISONS = 200_000


@dataclass(frozen=True, eq=False)
class ByGroup:
    """One line in each group of a grouping."""

    line: Line
    grouping: Grouping
    whole: Estimates
    estimates: Estimates
    rest: Rest
    # Where each model's threshold was chosen from data.
    luck: LuckOfPairs | None = None

    def results(self, index: int) -> list[Result]:
        return self.line.results(self.estimates, index, self.grouping.groups, self.grouping.name)

    def gaps(self, only: Bools | None = None, *, to_rest: bool = False) -> list[Contrast]:
        """The gaps of each model and group, or `only` of some."""
        reference = None if to_rest else self.grouping.reference
        chosen = np.ones(self.estimates.values.shape, bool) if only is None else only.copy()
        groups, models = self.grouping.groups, list(self.line.samples)
        if reference is not None:
            chosen[:, reference] = False
            tests = gaps_to_group(self.estimates, reference, chosen)
        elif len(groups) > 1 and (rest := self.rest()) is not None:
            tests = gaps_to_rest(self.whole, self.estimates, rest, chosen)
        else:
            return []
        places = list(zip(*(own.tolist() for own in np.nonzero(chosen)), strict=True))
        other = None if reference is None else groups[reference]
        sides = [(models[model], other) for model, _ in places]
        contrasts = self.line.contrasts(
            tests, sides, [groups[g] for _, g in places], self.grouping.name
        )
        at = {model: {**self.line.at, **self.line.model_at.get(model, {})} for model in models}
        return [replace(c, at=at[c.a]) for c in contrasts] if self.line.model_at else contrasts

    def gaps_to_rest(self) -> list[Contrast]:
        return self.gaps(to_rest=True)

    def comparisons(self, only: Bools | None = None) -> list[Contrast]:
        """a − b in each group, or `only` in some, adjusted for all of them."""
        if self.estimates.between is None or not self.line.pairs:
            return []
        every, models, pairs = self.grouping.groups, list(self.line.samples), self.line.pairs
        members = np.arange(len(every)) if only is None else np.flatnonzero(only)
        tests = between(self.estimates.of_groups(members), pairs)
        sides = [(models[a], models[b]) for a, b in pairs for _ in members]
        groups = [every[member] for _ in pairs for member in members.tolist()]
        tested = 0 if only is None else len(pairs) * self.defined_groups
        found = self.line.contrasts(tests, sides, groups, self.grouping.name, tested)
        if self.luck is None:
            return found
        return without_lucky_wins(found, self.luck, len(pairs) * self.defined_groups)

    @property
    def defined_groups(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.estimates.spread.value).all(axis=0)))

    @property
    def merit(self) -> np.ndarray:
        """The values, with higher always better."""
        return self.line.measure.metric.merit(self.estimates.spread.value)


def by_group(draft: "Draft", grouping: Grouping, lines: Sequence[Line]) -> dict[Line, ByGroup]:
    """Each line in each group. One that needs rows which are not in memory is left out."""
    luck = luck_of(draft, lines)
    draft.estimate(lines)
    pairs = len(draft.names) * (len(draft.names) - 1) // 2
    paired = pairs * len(grouping.groups) <= _MOST_GROUP_COMPARISONS
    requests = [replace(line.request(paired=paired), method="auto") for line in lines]
    found = {}
    for line, own in zip(
        lines, estimate_groups(requests, grouping.source, draft.inference), strict=True
    ):
        if own is None:
            draft.leave_out(f"{line.long_label} in each group")
        else:
            whole = draft.of_models(line)
            found[line] = ByGroup(line.of_models(), grouping, whole, *own, luck.get(line))
    if any(own.estimates.within_one_cluster.any() for own in found.values()):
        draft.explain("A group that lies within one cluster has the interval of its own rows.")
    return found


def add_groups(draft: "Draft", lines: Sequence[Line], slow: Sequence[Line] = ()) -> list[ByGroup]:
    """A table for each grouping and model. `slow` lines are left out among many groups."""
    every = []
    for grouping in draft.groupings:
        found = list(by_group(draft, grouping, affordable(draft, grouping, lines, slow)).values())
        add_tables(draft, found, f"By {grouping.name}, worst first")
        look_for_weak(draft, found[0])
        record(draft, found)
        every += found
    return every


def affordable(
    draft: "Draft", grouping: Grouping, lines: Sequence[Line], slow: Sequence[Line]
) -> list[Line]:
    if len(grouping.groups) <= MOST_RESAMPLED_GROUPS or not slow:
        return list(lines)
    names = findings.some([line.long_label for line in slow])
    draft.explain(f"Past {MOST_RESAMPLED_GROUPS} groups, the tables by group leave out {names}.")
    return [line for line in lines if line not in slow]


def add_tables(draft: "Draft", found: Sequence[ByGroup], title: str, note: str = "") -> None:
    for model in found[0].line.samples:
        draft.blocks.append(Section(draft.of(title, model), table(found, model), note, by="group"))


@collector_paused()
def table(found: Sequence[ByGroup], model: str) -> list[tuple[str, Result]]:
    """A model's results, worst group first. Facts of the data go with the first model."""
    if model not in found[0].line.samples:
        return []
    columns = {
        own.line.label: own.results(
            list(own.line.samples).index(model) if model in own.line.samples else 0
        )
        for own in found
        if model in own.line.samples or model == next(iter(found[0].line.samples))
    }
    order = worst_first(columns[found[0].line.label], found[0].line.measure)
    return [(label, results[group]) for group in order for label, results in columns.items()]


def record(draft: "Draft", found: Sequence[ByGroup]) -> None:
    """Note the gaps and comparisons, and find where an overall winner is clearly worse."""
    draft.grouped += found
    for own in found:
        draft.gaps.append(Deferred(own.gaps))
        draft.group_contrasts.append(Deferred(own.comparisons))
        _find_reversals(draft, own)


def look_for_weak(draft: "Draft", own: ByGroup, where: str = "", finds: bool = False) -> None:
    """Test whether each group is worse than the rest. `finds` says that the line is a recall."""
    if len(own.grouping.groups) < 2 or (rest := own.rest()) is None:
        return
    metric, (low, high) = own.line.measure.metric, own.estimates.numeric_bounds
    ideal = {"higher": np.inf, "lower": -np.inf}.get(metric.better, metric.best or 0)
    # A group whose own interval holds the rest's value is not worse, and needs no test.
    suspect = metric.merit(np.minimum(np.maximum(ideal, low), high)) < metric.merit(rest)
    if (own.estimates.clusters > 1).any():
        # Beside groups of many clusters, a lone cluster may differ only as any of theirs does.
        suspect &= ~own.estimates.within_one_cluster
    places = zip(*np.nonzero(suspect), strict=True)
    results = {index: own.results(index) for index in np.flatnonzero(suspect.any(axis=1)).tolist()}
    suspects = [
        findings.Suspect(results[model][group], gap.comparison.p_value, own.whole.values[model, 0])
        for (model, group), gap in zip(places, own.gaps(suspect, to_rest=True), strict=True)
    ]
    tested = int(np.count_nonzero(~np.isnan(own.estimates.spread.value + rest)))
    kind = (
        "group"
        if own.grouping.name == UNNAMED or len(draft.groupings) == 1
        else f"{own.grouping.name} group"
    )
    draft.group_tests.append(
        findings.GroupTests(own.line.label, where, kind, finds, tested, suspects)
    )


def _find_reversals(draft: "Draft", own: ByGroup) -> None:
    line, models = own.line, list(own.line.samples)
    place = line.compared_as or line.metric, line.at
    overall = [c for _, c in draft.contrasts if (c.metric, c.at) == place and c.b is not None]
    leads = {(c.a, c.b): 1 if c.winner == "a" else -1 for c in overall if c.winner}
    if not leads or own.estimates.between is None:
        return
    merit, second = own.merit, own.estimates.between.second
    suspect = np.zeros(len(own.grouping.groups), bool)
    for (a, b), lead in leads.items():
        i, j = models.index(a), models.index(b)
        variance = np.maximum(second[i, i] + second[j, j] - 2 * second[i, j], 0)
        suspect |= lead * (merit[j] - merit[i]) > 1.5 * np.sqrt(variance)
    losses: dict[tuple[str, str], list[Contrast]] = {}
    for contrast in own.comparisons(suspect) if suspect.any() else ():
        a, b = contrast.a, contrast.b
        if (a, b) in leads and contrast.winner == ("b" if leads[a, b] > 0 else "a"):
            losses.setdefault((a, b) if leads[a, b] > 0 else (b, a), []).append(contrast)
    for (winner, loser), lost in losses.items():
        names = [f"{c.group} (by {number(abs(c.comparison.difference))})" for c in lost]
        message = (
            f"it beats {loser} on {line.long_label} overall, but is clearly worse in "
            f"{'group' if len(names) == 1 else 'groups'} {findings.some(names)}."
        )
        draft.find("worse-in-group", winner, message, names)
