"""Verdicts at thresholds from a validation set: whether a limit or a saving held."""

from collections.abc import Iterator

from steelyard.inference.runs import RUNS_T
from steelyard.metrics.thresholds import rows_needed
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line
from steelyard.reports.targets import Target
from steelyard.results import Result, Undefined
from steelyard.support.display import count, number, percent_beside


def verdicts(
    target: Target, limit: float, rate: Result, level: float, confidence: float | None
) -> Iterator[tuple[str, str]]:
    """The code and sentence of each finding on a target, whose `limit` is on `rate`."""
    assert target.rule is not None
    assert target.limit is not None
    rule, code = target.rule, target.limit.code
    cause = f"too few {rule.noun}s"
    if rate.method == RUNS_T:
        cause = f"the runs differ too much, or there are {cause},"
    unclear = f"{cause} to tell if {target} held"
    if rate.low is None or rate.high is None or isinstance(rate.low, Undefined):
        yield f"{code}-unclear", f"{unclear}."
        return
    value, low, high = (percent_beside(own, limit) for own in (rate.value, rate.low, rate.high))
    actual = f"the {rule.rate_name} is {value} ({low} to {high})"
    if target.at.get("max_alerts", 0) >= 1:
        total = rate.n or 0
        alerts, low, high = (count(round(own * total)) for own in (rate.value, rate.low, rate.high))
        actual = f"there are {alerts} alerts (for such rows, {low} to {high} on average)"
    if rate.low > limit if rule.is_cap else rate.high < limit:
        yield f"{code}-broken", f"{target} broke: {actual}."
        if confidence is not None:
            message = f"even a guaranteed threshold broke {target}"
            yield "sets-differ", f"{message}, so the validation and test sets differ."
    elif rate.high <= limit if rule.is_cap else rate.low >= limit:
        yield f"{code}-held", f"{target} held: {actual}."
    else:
        tolerated, rows = limit if rule.is_cap else 1 - limit, rate.observations or 0
        least = rows_needed(tolerated, (1 + level) / 2) if tolerated else 0
        needed = f", and it takes {least:,} at least" if least > rows else ""
        yield f"{code}-unclear", f"{unclear}: {actual} among {count(rows)}{needed}."


def judge_saving(draft: Draft, cost: Line) -> None:
    """Whether each model still costs less than the better of flagging everything and nothing."""
    contrasts, estimates = draft.test_baseline(cost), draft.of_models(cost)
    for index, contrast in enumerate(contrasts):
        code, verdict = {
            "a": ("saving-held", "lowers the cost"),
            "b": ("saving-broken", "raises the cost"),
            None: ("saving-unclear", "does not clearly lower the cost"),
        }[contrast.winner]
        value, baseline = (number(own[index, 0]) for own in (estimates.values, estimates.baseline))
        message = (
            f"the threshold from the validation rows {verdict}: a row costs {value}, against "
            f"{baseline} for the cheaper of flagging everything and flagging nothing."
        )
        draft.find(code, contrast.a, message)
