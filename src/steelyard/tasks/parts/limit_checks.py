"""Whether a limit or a saving held at thresholds from a validation set."""

from collections.abc import Iterator

from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Remark
from steelyard.content.rows import Result
from steelyard.inference.runs import RUNS_T
from steelyard.metrics.thresholds import rows_needed
from steelyard.results import Undefined
from steelyard.support.display import count, number, percent_beside
from steelyard.tasks.parts.points import COST, ReportedPoint

_SAVINGS = {
    "a": ("saving-held", "lowers the cost"),
    "b": ("saving-broken", "raises the cost"),
    None: ("saving-unclear", "does not clearly lower the cost"),
}


def limit_held(point: ReportedPoint, evaluator: Evaluator) -> Iterator[Remark]:
    if not (point.is_validated and point.estimands):
        return
    if point.target.is_cheapest:
        yield from _saving(point, evaluator)
        return
    for rate in evaluator.results(point.estimands[point.held[0]]):
        for code, sentence in _limit(point, rate, evaluator.settings.level):
            yield Remark(code, rate.model, sentence)


def _limit(point: ReportedPoint, rate: Result, level: float) -> Iterator[tuple[str, str]]:
    target, limit, confidence = point.target, point.limit, point.settings.confidence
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
    value, low, high = (percent_beside(end, limit) for end in (rate.value, rate.low, rate.high))
    actual = f"the {rule.rate_name} is {value} ({low} to {high})"
    if target.at.get("max_alerts", 0) >= 1:
        total = rate.n or 0
        alerts, low, high = (count(round(end * total)) for end in (rate.value, rate.low, rate.high))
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


def _saving(point: ReportedPoint, evaluator: Evaluator) -> Iterator[Remark]:
    """Whether each model still costs less than the better of flagging everything and nothing."""
    cost = point.estimands[COST]
    for row, result in zip(evaluator.baseline_tests(cost), evaluator.results(cost), strict=True):
        code, verdict = _SAVINGS[row.winner]
        sentence = (
            f"the threshold from the validation rows {verdict}: a row costs "
            f"{number(result.value)}, against {number(result.baseline or 0.0)} for the cheaper of "
            "flagging everything and flagging nothing."
        )
        yield Remark(code, row.a, sentence)
