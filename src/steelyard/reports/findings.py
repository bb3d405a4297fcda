"""The sentences that every task's report may need."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from steelyard.inference.compare import holm
from steelyard.inference.estimates import Estimates
from steelyard.metrics.declaration import Measure
from steelyard.reports.lines import Line
from steelyard.results import AtMost, Contrast, Finding, Result, detectable_gap, p_text, reason_of
from steelyard.support.display import count, number

# A finding's code, its model, its sentence in lower case, and the list that it names.
Said = tuple[str, str | None, str, Sequence[object]]

VERDICTS = "better-model", "cannot-tell"
_MOST_NAMES = 4
MOST_VERDICTS = 6
_NEARLY_MISSED = 0.1


def is_cut_short(names: Sequence[object], most: int = _MOST_NAMES) -> bool:
    return len(names) > most + 1


def some(names: Sequence[object], most: int = _MOST_NAMES, last: str = "and") -> str:
    """The names as a phrase (a, b and c), or the first few and how many more."""
    shown = [str(name) for name in names[: most if is_cut_short(names, most) else None]]
    shown += [f"{len(names) - len(shown):,} more"] if len(shown) < len(names) else []
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _lead(contrast: Contrast) -> tuple[float, float, float]:
    """The size of the difference, and its bounds in the same direction."""
    test = contrast.comparison
    flipped = -test.difference, -test.high, -test.low
    return flipped if test.difference < 0 else (test.difference, test.low, test.high)


def _evidence(contrast: Contrast, adjusted: bool = False) -> str:
    gap, low, high = map(number, _lead(contrast))
    holm = " after Holm's adjustment" if adjusted else ""
    return f"{gap} ({low} to {high}, {p_text(contrast.p_adjusted)}{holm})"


def verdicts(label: str, measure: Measure, contrasts: Sequence[Contrast]) -> Iterator[Finding]:
    """Who wins each pair or, among many models, each pair with the one that wins most."""
    adjusted = len(contrasts) > 1
    if len(contrasts) > MOST_VERDICTS:
        wins = Counter(c.b if c.winner == "b" else c.a for c in contrasts if c.winner)
        leader = wins.most_common(1)[0][0] if wins else contrasts[0].a
        contrasts = [contrast for contrast in contrasts if leader in (contrast.a, contrast.b)]
    for contrast in contrasts:
        a, b = contrast.a, contrast.b
        a_leads = (contrast.comparison.difference > 0) == (measure.metric.better == "higher")
        a_leads = a_leads if contrast.winner is None else contrast.winner == "a"
        ahead, behind = (a, b) if a_leads else (b, a)
        if reason := reason_of(contrast.p_adjusted):
            message = f"{a} and {b} cannot be compared on {label}: {reason}."
            yield Finding("cannot-tell", None, message)
        elif contrast.winner is None and (best := measure.metric.best) is not None:
            message = (
                f"The data cannot tell if {a} or {b} is nearer to {best:g} on {label}: they differ "
                f"by {_evidence(contrast, adjusted)}."
            )
            yield Finding("cannot-tell", None, message)
        elif contrast.winner is None and contrast.p_adjusted < 1 - contrast.comparison.level:
            message = (
                f"{ahead} is ahead of {behind} on {label} by {_evidence(contrast, adjusted)}, but "
                "not clearly at an equal rate. The lead may come from its threshold alone."
            )
            yield Finding("cannot-tell", None, message)
        elif contrast.winner is None and isinstance(contrast.comparison.p_value, AtMost):
            message = (
                f"{ahead} is ahead of {behind} on {label} by {_evidence(contrast, adjusted)} in "
                f"all {contrast.comparison.reps_used:,} resamples, which are too few to name a "
                "winner. Draw more with --reps (reps= in Python)."
            )
            yield Finding("cannot-tell", None, message)
        elif contrast.winner is None:
            yield Finding("cannot-tell", None, _undecided(label, contrast, ahead, behind, adjusted))
        else:
            message = f"{ahead} beats {behind} on {label} by {_evidence(contrast, adjusted)}."
            yield Finding("better-model", ahead, message)


def _undecided(label: str, contrast: Contrast, ahead: str, behind: str, adjusted: bool) -> str:
    gap, low, high = _lead(contrast)
    lead = f"{ahead} is ahead on {label} by {_evidence(contrast, adjusted)}"
    allowed = f"The interval allows {ahead} a lead of up to {number(high)}"
    if not gap:
        lead, allowed = (
            f"they are level on {label}",
            f"The interval allows a gap of up to {number(max(high, -low))}",
        )
    elif low < 0:
        allowed += f", and {behind} one of up to {number(-low)}"
    detectable = detectable_gap(contrast.comparison)
    needed = (
        f" These rows could reliably detect a gap of {number(detectable)}."
        if detectable > 0 and not (contrast.comparison.method == "tango" and detectable > 1)
        else ""
    )
    return f"The data cannot tell {contrast.a} from {contrast.b}: {lead}. {allowed}.{needed}"


def against_nothing(line: Line, contrast: Contrast, nothing: str) -> tuple[str, str] | None:
    if math.isnan(contrast.p_adjusted):
        return None
    label, gap = line.long_label, _evidence(contrast, adjusted=len(line.models) > 1)
    if contrast.winner == "a":
        return "beats-baseline", f"the model beats {nothing} on {label} by {gap}."
    if contrast.winner == "b":
        return "worse-than-baseline", f"the model is worse than {nothing} on {label} by {gap}."
    difference = contrast.comparison.difference
    side = "higher" if difference > 0 else "lower"
    how = f"its {label} is {side} by {gap}" if difference else f"they are level on {label}"
    message = f"the model does not clearly beat {nothing}: {how}."
    return "no-better-than-baseline", message


class Suspect(NamedTuple):
    """A group that looks worse than the rest, its p-value, and the model's overall value."""

    result: Result
    p_value: float
    overall: float


class GroupTests(NamedTuple):
    """Of one line and grouping. `where` names an operating point, and `finds` marks a recall."""

    label: str
    where: str
    kind: str
    finds: bool
    tested: int
    suspects: Sequence[Suspect]


def weak_groups(tables: Sequence[GroupTests], level: float) -> Iterator[Said]:
    """The groups that are worse than the rest, allowing for every group that was looked at."""
    p_values = [suspect.p_value for table in tables for suspect in table.suspects]
    others = np.ones(max(sum(table.tested for table in tables) - len(p_values), 0))
    significant = iter((holm(np.append(p_values, others)) < 1 - level).tolist())
    for table in tables:
        weak = [suspect for suspect in table.suspects if next(significant)]
        for model in dict.fromkeys(suspect.result.model for suspect in weak):
            yield from _weak_groups(table, [own for own in weak if own.result.model == model])


def _weak_groups(table: GroupTests, weak: Sequence[Suspect]) -> Iterator[Said]:
    model, overall = weak[0].result.model, weak[0].overall
    results = sorted((own.result for own in weak), key=lambda r: -abs(r.value - overall))
    missed = [r for r in results if table.finds and r.value <= _NEARLY_MISSED]
    if missed:
        names = [
            f"{r.group} ({count(round(r.value * r.observations, 6))} of {count(r.observations)})"
            if r.n == r.observations and r.observations
            else f"{r.group} ({number(r.value)})"
            for r in sorted(missed, key=lambda result: -(result.observations or 0))
        ]
        yield "group-missed", model, f"{table.where} it finds almost none of {some(names)}.", names
    if names := [f"{r.group} ({number(r.value)})" for r in results[len(missed) :]]:
        which = table.kind + "s" * (len(names) > 1)
        label = f"{table.label} {table.where}".strip()
        message = (
            f"against {number(overall)} overall, {label} is clearly worse in {which} {some(names)}."
        )
        yield "weak-group", model, message, names


def cautions(lines: Sequence[tuple[Line, Estimates]]) -> Iterator[Said]:
    """A finding for each model and kind of caveat, which names the lines that carry it."""
    labels: dict[tuple[str, str | None], dict[str, None]] = {}
    reasons: dict[tuple[str, str | None], str] = {}
    for line, estimates in lines:
        for index, model in enumerate(line.samples):
            caveat = (
                estimates.caveats[index, 0] if math.isfinite(estimates.values[index, 0]) else None
            )
            for code, reason in caveat.reasons.items() if caveat else ():
                # The clusters are the same for every model and line.
                key = code, None if code == "few-clusters" else model
                labels.setdefault(key, {})[line.long_label] = None
                reasons.setdefault(key, reason)
    for (code, model), names in labels.items():
        listed = [] if code == "few-clusters" else list(names)
        which = f"the bounds of {some(listed)}" if listed else "intervals and p-values"
        yield (
            code,
            model,
            f"{which} may be too {'narrow' if listed else 'sure'}: {reasons[code, model]}.",
            listed,
        )
