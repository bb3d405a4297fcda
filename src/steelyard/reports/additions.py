"""What a report gains because the user asked for it: their metrics, and what their gates read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from steelyard.metrics.declaration import find_metric
from steelyard.render.content import Deferred, Section
from steelyard.reports import findings, gates, groups
from steelyard.reports.gates import BASELINE, REST, Requirement
from steelyard.reports.lines import Line
from steelyard.reports.places import Places
from steelyard.reports.wanted import Wanted, checked, name_taken, option_value
from steelyard.results import Contrast, Result
from steelyard.support.errors import InputError

if TYPE_CHECKING:
    from steelyard.reports.draft import Draft


def add_metrics(draft: "Draft", metrics: Sequence[Wanted]) -> list[Line]:
    """Give each metric intervals, comparisons and groups, and make the first the headline."""
    lines: list[Line] = []
    for wanted in metrics:
        own = _lines_of(draft, wanted)
        if own is None:
            problem = f"{wanted.name} cannot be measured on the predictions of this report."
            raise InputError(f"{problem} `steelyard metrics` says what each one reads.", "metrics")
        if any(line in lines for line in own):
            raise name_taken(wanted.name)
        lines += own
        if wanted.function is not None and own:
            metric = own[0].measure.metric
            better = metric.better if metric.best is None else f"nearer to {metric.best:g}"
            draft.conventions.append(f"For {wanted.name}, {better} is taken to be better.")
    alone = [line for line in lines if len(line.models) == 1 and _has_paired_baseline(line)]
    draft.estimate(lines, lines, alone)
    show(draft, lines, "Your metrics", 0)
    draft.compare([line for line in lines if not _contrasts_of(draft, line)])
    for line in alone:
        draft.test_baseline(line)
    _group(draft, lines, spare_slow=True)
    if lines:
        draft.announce(lines[0], _contrasts_of(draft, lines[0]))
    return lines


def _lines_of(draft: "Draft", wanted: Wanted) -> list[Line] | None:
    """The report's own lines of a metric or else new ones, or None if the task cannot have it."""
    offer = next((offer for offer in draft.offers if offer.takes(wanted)), None)
    name = wanted.name if wanted.is_renamed else gates.known_as(wanted.name, draft.metric_names)
    if wanted.is_renamed and name in draft.metric_names:
        raise name_taken(name)
    options = dict(wanted.options)
    if offer and "average" in wanted.metric.defaults:
        options["average"] = offer.measure(wanted).options["average"]
    own = [
        line
        for line in draft.shown
        if line.metric == name
        and "class" not in line.at
        and all(_same(line.measure.options.get(key), value) for key, value in options.items())
    ]
    return own or (offer.lines(wanted, draft.source) if offer else None)


def _same(first: object, second: object) -> bool:
    return (first == second) is True


def _has_paired_baseline(line: Line) -> bool:
    has_one = line.measure.metric.baseline is not None
    return has_one and "max_fpr" not in line.at and not _is_at_chosen_threshold(line)


def _is_at_chosen_threshold(line: Line) -> bool:
    return bool(line.model_at) and "threshold" not in line.at


def show(draft: "Draft", lines: Sequence[Line], title: str, place: int) -> None:
    new, results = [line for line in lines if line not in draft.shown], []
    draft.estimate(new)
    for line in new:
        for _, result in draft.results([line]):
            if line.baselines is not None:
                result.baseline = line.baselines[str(result.model)]
            results.append((line.long_label, result))
    if results:
        draft.blocks.insert(place, Section(title, results))


def _contrasts_of(draft: "Draft", line: Line) -> list[Contrast]:
    place = line.metric, line.at
    return [c for _, c in draft.contrasts if (c.metric, c.at) == place and c.b is not None]


def _group(draft: "Draft", lines: Sequence[Line], *, spare_slow: bool = False) -> None:
    """A table for each grouping of those lines that it lacks."""
    for grouping in draft.groupings:
        known = [
            (own.line.metric, own.line.at) for own in draft.grouped if own.grouping is grouping
        ]
        new = [line.in_groups() for line in lines if (line.metric, line.at) not in known]
        new = [replace(line, title=line.long_label) for line in new if None not in line.samples]
        for line in [own for own in new if own.measure.rule and own.measure.rule.is_count]:
            new.remove(line)
            draft.explain(f"A number of alerts is for all rows, so no group has {line.label}.")
        draft.estimate(new)
        slow = [line for line in new if spare_slow and draft.estimates[line].reps.any()]
        kept = groups.affordable(draft, grouping, new, slow)
        if found := list(groups.by_group(draft, grouping, kept).values()) if kept else []:
            groups.add_tables(draft, found, f"More metrics by {grouping.name}, worst first")
            groups.record(draft, found)
            if spare_slow and (found[0].line.metric, found[0].line.at) == (
                lines[0].metric,
                lines[0].at,
            ):
                groups.look_for_weak(draft, found[0])


def find_disagreements(draft: "Draft", chosen: Sequence[Line]) -> None:
    """Say where another metric names a different winner than the headline, which comes first."""
    between = [pair for pair in draft.contrasts if pair[1].b is not None]
    if not between:
        return
    headline = between[0][0]
    # At a threshold, one error is traded for the other, so the rates there often disagree.
    traded = {line.long_label for line in draft.shown if line.model_at and line not in chosen}
    winners = {(c.a, c.b): c.winner for label, c in between if label == headline and c.winner}
    others: dict[tuple[str, str], list[str]] = {}
    for label, c in between:
        if label not in traded and c.winner and winners.get((c.a, c.b)) not in (None, c.winner):
            others.setdefault((c.b, c.a) if c.winner == "a" else (c.a, c.b), []).append(label)
    for (winner, loser), labels in list(others.items())[: findings.MOST_VERDICTS]:
        message = (
            f"the metrics name different winners: {winner} beats {loser} on {headline}, "
            f"but {loser} beats {winner} on {findings.some(labels)}."
        )
        draft.find("metrics-disagree", None, message, labels)


def serve(draft: "Draft", requirement: Requirement) -> None:
    """Add what a gate reads and the report lacks. The gate itself says what cannot be added."""
    whole = requirement.without_groups()
    if not _covered(draft, whole) and (wanted := _wanted_by(requirement)):
        show(draft, _lines_of(draft, wanted) or (), "For the requirements", len(draft.blocks))
    results = _covered(draft, whole)
    places = Places(draft.rows)
    keys = {places.key(result.metric, result.at) for result in results}
    lines = [line for line in draft.shown if places.key(line.metric, line.at) in keys]
    if requirement.is_by_group:
        _group(draft, lines)
        if requirement.against == REST:
            _add_gaps_to_rest(draft, [(line.metric, line.at) for line in lines])
    elif requirement.against in draft.names:
        if any(
            requirement.against not in line.models for line in lines if None not in line.samples
        ):
            raise requirement.refusal(f"the models cannot be compared on {requirement.name}.")
        lines += _class_lines(draft, results, lines)
        lacking = [line for line in lines if not _contrasts_of(draft, line)]
        draft.estimate([], lacking)
        draft.compare(lacking)
    elif requirement.against == BASELINE:
        for line in filter(_has_paired_baseline, lines):
            draft.test_baseline(line)


def _covered(draft: "Draft", requirement: Requirement) -> list[Result]:
    try:
        return gates.covered(requirement, draft.rows)
    except InputError:
        return []


def _wanted_by(requirement: Requirement) -> Wanted | None:
    try:
        metric = find_metric(requirement.name)
    except InputError:
        return None
    options = {k: option_value(v) for k, v in requirement.only.items() if k in metric.defaults}
    try:
        return checked(Wanted(metric.name, metric, options))
    except InputError as error:
        raise requirement.refusal(error.problem) from None


def _class_lines(
    draft: "Draft", results: Sequence[Result], known: Sequence[Line]
) -> Iterator[Line]:
    """A line for each row of a table by class, as the average over that one class."""
    for name, label in dict.fromkeys((r.metric, r.at["class"]) for r in results if "class" in r.at):
        at = {"class": label}
        macro = [own for own in draft.shown if (own.metric, own.at) == (name, {"average": "macro"})]
        if macro and all(line.at != at for line in known):
            measure = macro[0].measure.but(labels=[label])
            yield Line(measure, macro[0].samples, at, f"{measure.metric.title}, class {label}")


def _add_gaps_to_rest(draft: "Draft", places: Sequence[object]) -> None:
    for own in draft.grouped:
        wanted = own.grouping.reference is not None and (own.line.metric, own.line.at) in places
        if wanted and own not in draft.with_gaps_to_rest:
            draft.with_gaps_to_rest.append(own)
            draft.gaps.append(Deferred(own.gaps_to_rest))
