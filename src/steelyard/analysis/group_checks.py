"""The checks that every report has on its groups."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from steelyard.analysis.plan import Remark
from steelyard.analysis.split import Split
from steelyard.analysis.worked_plan import WorkedPlan
from steelyard.content.findings import some
from steelyard.content.keys import UNNAMED
from steelyard.content.points import point_names
from steelyard.content.rows import Result
from steelyard.inference.compare import holm
from steelyard.support.display import count, number

_NEARLY_MISSED = 0.1


class _Suspects(NamedTuple):
    """The groups that look worse than the rest, their p-values, and how many were looked at."""

    split: Split
    results: Sequence[Result]
    p_values: Sequence[float]
    tested: int


def _suspects(split: Split, *, is_main: bool) -> _Suspects:
    estimates, metric = split.estimates, split.estimand.measure.metric
    if len(split.breakdown.groups) < 2 or (rest := split.rest()) is None:
        return _Suspects(split, (), (), 0)
    low, high = estimates.numeric_bounds
    ideal = {"higher": np.inf, "lower": -np.inf}.get(metric.better, metric.best or 0)
    # A group whose own interval holds the rest's value is not worse, and needs no test.
    suspect = metric.merit(np.minimum(np.maximum(ideal, low), high)) < metric.merit(rest)
    if (estimates.clusters > 1).any():
        # Beside groups of many clusters, a lone cluster may differ only as any of theirs does.
        suspect &= ~estimates.within_one_cluster
    if not is_main:
        suspect &= ~estimates.caveats.astype(bool)
    models = split.estimand.models
    results = [split.results[models[m]][g] for m, g in zip(*np.nonzero(suspect), strict=True)]
    # Only a worse group is looked for, so the tests are one-sided.
    p_values = [gap.test.p_value / 2 for gap in split.gaps(suspect, to_rest=True) if results]
    tested = int(np.count_nonzero(~np.isnan(estimates.spread.value + rest)))
    return _Suspects(split, results, p_values, tested)


def weak_groups(worked: WorkedPlan) -> Iterator[Remark]:
    """The groups that are worse than the rest, allowing for every group and metric looked at.

    The first metric of each table has half of the risk of a false finding, so that the others
    cannot hide it.
    """
    families: tuple[list[_Suspects], ...] = [], []
    for section in worked.plan.tables:
        for split in worked.splits(section):
            if split.estimand in section.watched:
                is_main = split.estimand is section.watched[0] and not section.is_minor
                families[not is_main].append(_suspects(split, is_main=is_main))
    risk, named = (1 - worked.evaluator.settings.level) / 2, set[tuple[object, ...]]()
    for family in families:
        p_values = [p_value for table in family for p_value in table.p_values]
        others = np.ones(max(sum(table.tested for table in family) - len(p_values), 0))
        is_clear = iter((holm(np.append(p_values, others)) < risk).tolist())
        for table in family:
            weak = [result for result in table.results if next(is_clear)]
            # A group that is weak on a table's first metric need not be named again.
            weak = [r for r in weak if (r.model, r.key.breakdown, r.group) not in named]
            # Resamples show no p-value below one in their number, whatever is fitted to them.
            if (worked.evaluator.settings.reps + 1) * risk < len(p_values) + len(others):
                yield from _too_few_resamples(table.split, [r for r in weak if _is_drawn(r)])
                weak = [result for result in weak if not _is_drawn(result)]
            yield from _weak_remarks(table.split, weak, len(worked.plan.data.breakdowns))
            if family is families[1] or not table.split.estimand.is_at_threshold:
                named |= {(r.model, r.key.breakdown, r.group) for r in weak}


def _is_drawn(result: Result) -> bool:
    return result.method == "percentile"


def _too_few_resamples(split: Split, weak: Sequence[Result]) -> Iterator[Remark]:
    for model in dict.fromkeys(result.model for result in weak):
        names = [f"{r.group} ({number(r.value)})" for r in weak if r.model == model]
        sentence = (
            f"{split.estimand.long_label} looks worse in group{'s' * (len(names) > 1)} "
            f"{some(names)}, but the resamples are too few to tell. Draw more with --reps (reps= "
            "in Python)."
        )
        yield Remark("few-resamples", model, sentence, names)


def _weak_remarks(split: Split, weak: Sequence[Result], breakdowns: int) -> Iterator[Remark]:
    estimand, name = split.estimand, split.breakdown.name
    where = f"at {point_names(estimand.at).phrase}" if estimand.is_at_threshold else ""
    is_recall = estimand.is_at_threshold and estimand.key.metric == "recall"
    clearly_missed = [r for r in weak if is_recall and r.value <= _NEARLY_MISSED]
    # What is listed goes by the counts alone, so that it is the same for every model.
    fewest = min((r.observations or 0 for r in clearly_missed), default=np.inf)
    for index, (model, results) in enumerate(split.results.items()):
        low = [r for r in results if r.value <= _NEARLY_MISSED] if clearly_missed else []
        missed = [r for r in low if (r.observations or 0) >= fewest]
        if names := [_share(r) for r in sorted(missed, key=lambda r: -(r.observations or 0))]:
            sentence = f"{where} it finds almost none of {some(names)}."
            yield Remark("group-missed", model, sentence, names)
        assert split.whole is not None
        overall = split.whole.values[index, 0]
        others = [r for r in weak if r.model == model and r not in clearly_missed]
        others.sort(key=lambda result: -abs(result.value - overall))
        if names := [f"{r.group} ({number(r.value)})" for r in others]:
            kind = "group" if name == UNNAMED or breakdowns == 1 else f"{name} group"
            label = f"{estimand.label} {where}".strip()
            sentence = (
                f"against {number(overall)} overall, {label} is clearly worse in "
                f"{kind}{'s' * (len(names) > 1)} {some(names)}."
            )
            yield Remark("weak-group", model, sentence, names)


def _share(result: Result) -> str:
    rows = result.observations
    if not (rows and result.n == rows):
        return f"{result.group} ({number(result.value)})"
    return f"{result.group} ({count(round(result.value * rows, 6))} of {count(rows)})"


def reversals(worked: WorkedPlan) -> Iterator[Remark]:
    """Where the overall winner is clearly worse."""
    overall = {estimand.key: estimand for estimand in worked.compared}
    for split in worked.group_splits:
        estimand, models = split.estimand, split.estimand.models
        metric = estimand.compared_as or estimand.key.metric
        whole = overall.get(estimand.key._replace(metric=metric))
        label = estimand.long_label
        if split.breakdown.beside and worked.plan.headline:
            # A task on another scale has no part in the overall value.
            whole, label = worked.plan.headline, worked.plan.headline.long_label
        rows = worked.evaluator.comparisons(whole) if whole else ()
        wins, merit = {row.winner_and_loser for row in rows if row.winner}, split.merit
        # The comparisons of many groups take time, and few readers want them.
        if not any((merit[models.index(a)] < merit[models.index(b)]).any() for a, b in wins):
            continue
        losses: dict[tuple[str, str], list[str]] = {}
        for row in split.comparisons:
            if row.winner and (pair := row.winner_and_loser[::-1]) in wins:
                name = f"{row.key.group} (by {number(abs(row.test.difference))})"
                losses.setdefault(pair, []).append(name)
        for (winner, loser), names in losses.items():
            sentence = (
                f"it beats {loser} on {label} overall, but is clearly worse in "
                f"{'group' if len(names) == 1 else 'groups'} {some(names)}."
            )
            yield Remark("worse-in-group", winner, sentence, names)
