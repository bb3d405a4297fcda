"""The checks that every report has on the whole sample: who wins, and how far to trust it."""

import math
from collections import Counter
from collections.abc import Iterator

from steelyard.analysis.estimand import Estimand
from steelyard.analysis.plan import Remark
from steelyard.analysis.worked_plan import WorkedPlan
from steelyard.content.findings import Finding, some
from steelyard.content.rows import ComparisonRow
from steelyard.results import AtMost, Comparison, detectable_gap, p_text, reason_of
from steelyard.support.display import number

_OF_THE_SAMPLE = "few-clusters", "few-periods"
_MOST_VERDICTS = 6
_AGAINST_BASELINE = {
    "a": ("beats-baseline", "beats"),
    "b": ("worse-than-baseline", "is worse than"),
}


def _lead(test: Comparison) -> tuple[float, float, float]:
    """The size of the difference, and its bounds in the same direction."""
    flipped = -test.difference, -test.high, -test.low
    return flipped if test.difference < 0 else (test.difference, test.low, test.high)


def gap_in_words(test: Comparison, more: str = "") -> str:
    gap, low, high = map(number, _lead(test))
    return f"{gap} ({low} to {high}{more})"


def _gap(row: ComparisonRow, adjusted: bool) -> str:
    holm = " after Holm's adjustment" if adjusted else ""
    return gap_in_words(row.test, f", {p_text(row.p_adjusted)}{holm}")


def winners(worked: WorkedPlan) -> Iterator[Finding]:
    """Who wins each pair or, among many models, each pair with the one that wins most."""
    if (headline := worked.plan.headline) is None:
        return
    rows = worked.evaluator.comparisons(headline)
    adjusted = len(rows) > 1
    if len(rows) > _MOST_VERDICTS:
        wins = Counter(row.winner_and_loser[0] for row in rows if row.winner)
        leader = wins.most_common(1)[0][0] if wins else rows[0].a
        rows = [row for row in rows if leader in (row.a, row.b)]
    for row in rows:
        if row.winner:
            ahead, behind = row.winner_and_loser
            message = f"{ahead} beats {behind} on {headline.long_label} by {_gap(row, adjusted)}."
            yield Finding("better-model", ahead, message)
        else:
            yield Finding("cannot-tell", None, _why_no_winner(headline, row, adjusted))


def _why_no_winner(headline: Estimand, row: ComparisonRow, adjusted: bool) -> str:
    a, b, test, label, metric = row.a, row.b, row.test, headline.long_label, headline.measure.metric
    if reason := reason_of(row.p_adjusted):
        return f"{a} and {b} cannot be compared on {label}: {reason}."
    if metric.best is not None:
        return (
            f"The data cannot tell if {a} or {b} is nearer to {metric.best:g} on {label}: they "
            f"differ by {_gap(row, adjusted)}."
        )
    ahead, behind = (a, b) if (test.difference > 0) == (metric.better == "higher") else (b, a)
    lead = f"{ahead} is ahead of {behind} on {label} by {_gap(row, adjusted)}"
    if row.p_adjusted < 1 - test.level:
        return (
            f"{lead}, but not clearly at an equal rate. The lead may come from its threshold alone."
        )
    if isinstance(test.p_value, AtMost):
        return (
            f"{lead} in all {test.reps_used:,} resamples, which are too few to name a winner. "
            "Draw more with --reps (reps= in Python)."
        )
    gap, low, high = _lead(test)
    lead = f"{ahead} is ahead on {label} by {_gap(row, adjusted)}"
    allowed = f"The interval allows {ahead} a lead of up to {number(high)}"
    if not gap:
        lead = f"they are level on {label}"
        allowed = f"The interval allows a gap of up to {number(max(high, -low))}"
    elif low < 0:
        allowed += f", and {behind} one of up to {number(-low)}"
    detectable = detectable_gap(test)
    widest = headline.measure.bounds[1] - headline.measure.bounds[0]
    is_possible = 0 < detectable <= (1 if test.method == "tango" else widest)
    if is_possible:
        allowed += f". These rows could reliably detect a gap of {number(detectable)}"
    return f"The data cannot tell {a} from {b}: {lead}. {allowed}."


def baselines(worked: WorkedPlan) -> Iterator[Remark]:
    """Each model against doing nothing, on the headline or else on the task's own metric.

    Among several, only bad news is worth a finding.
    """
    several, judged = len(worked.plan.data.names) > 1, set()
    for estimand in worked.against_baseline:
        label, baseline = estimand.long_label, worked.plan.against_baseline[estimand]
        for row in worked.evaluator.baseline_tests(estimand) if baseline else ():
            if math.isnan(row.p_adjusted) or row.a in judged:
                continue
            judged.add(row.a)
            if several and row.winner == "a":
                continue
            gap, difference = _gap(row, several), row.test.difference
            if row.winner:
                code, verb = _AGAINST_BASELINE[row.winner]
                yield Remark(code, row.a, f"the model {verb} {baseline} on {label} by {gap}.")
            else:
                how = f"its {label} is {'higher' if difference > 0 else 'lower'} by {gap}"
                how = how if difference else f"they are level on {label}"
                sentence = f"the model does not clearly beat {baseline}: {how}."
                yield Remark("no-better-than-baseline", row.a, sentence)


def disagreements(worked: WorkedPlan) -> Iterator[Remark]:
    """Where another metric names a different winner than the headline."""
    if (headline := worked.plan.headline) is None:
        return
    wins = {row.winner_and_loser for row in worked.evaluator.comparisons(headline) if row.winner}
    upsets: dict[tuple[str, str], list[str]] = {}
    for estimand in worked.compared:
        # At a threshold, one error is traded for the other, so the rates there often disagree.
        is_traded = estimand.is_at_threshold and estimand not in worked.plan.asked_for
        for row in () if is_traded else worked.evaluator.comparisons(estimand):
            if row.winner and (pair := row.winner_and_loser[::-1]) in wins:
                upsets.setdefault(pair, []).append(estimand.long_label)
    for (winner, loser), labels in list(upsets.items())[:_MOST_VERDICTS]:
        sentence = (
            f"the metrics name different winners: {winner} beats {loser} on "
            f"{headline.long_label}, but {loser} beats {winner} on {some(labels)}."
        )
        yield Remark("metrics-disagree", None, sentence, labels)


def cautions(worked: WorkedPlan) -> Iterator[Remark]:
    """One for each model and kind of caveat, which names the estimands that carry it."""
    labels: dict[tuple[str, str | None], dict[str, None]] = {}
    reasons: dict[tuple[str, str | None], str] = {}
    for estimand in worked.plan.estimands:
        estimates = worked.evaluator.estimates(estimand)
        for index, model in enumerate(estimand.samples):
            caveat = math.isfinite(estimates.values[index, 0]) and estimates.caveats[index, 0]
            for code, reason in caveat.reasons.items() if caveat else ():
                # The clusters and periods are the same for every model and metric.
                key = code, None if code in _OF_THE_SAMPLE else model
                labels.setdefault(key, {})[estimand.long_label] = None
                reasons.setdefault(key, reason)
    for (code, model), names in labels.items():
        listed = [] if code in _OF_THE_SAMPLE else list(names)
        doubt = "intervals and p-values may be too sure"
        if listed:
            doubt = f"the bounds of {some(listed)} may be too narrow"
        yield Remark(code, model, f"{doubt}: {reasons[code, model]}.", listed)
