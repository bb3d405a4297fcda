"""The part of a detection report about each operating point."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.inference.bounds import ratio_bounds
from steelyard.inference.caveats import FEW_ROWS
from steelyard.metrics.declaration import Measure
from steelyard.metrics.thresholds import carried_over
from steelyard.render.content import Section
from steelyard.reports import budgets
from steelyard.reports.draft import Draft
from steelyard.reports.findings import some
from steelyard.reports.lines import Labelled, Line, counted
from steelyard.reports.points import AMOUNT, COST, RATIOS, Choice, Point
from steelyard.results import Result, Undefined
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.support.display import percent, plural

_COUNTS = {"tp": "found (TP)", "fn": "missed (FN)", "fp": "false alarms (FP)", "tn": "passed (TN)"}


def add_point(draft: Draft, point: Point) -> None:
    """The table of an operating point whose lines have been estimated, and its findings."""
    rates = draft.results(list(point.lines.values()))
    each = [_results(draft, point, model, rates) for model in point.samples]
    order = dict.fromkeys(label for results in each for label in results)
    results = [(label, own[label]) for label in order for own in each if label in own]
    draft.blocks.append(Section(f"At {point.target.title}", results, _note(point)))
    if point.target.is_cheapest and point.is_validated:
        budgets.judge_saving(draft, point.lines[COST])


def _note(point: Point) -> str:
    target, confidence = point.target, point.choice.confidence
    if not target.is_chosen:
        return ""
    how = f", to hold with {percent(confidence)} confidence" if confidence and target.rule else ""
    if point.is_validated:
        if target.at.get("max_alerts", 0) >= 1:
            how = f" for the same share of alerts, {percent(point.limit)}{how}"
        return f"The threshold was chosen on the validation rows{how}."
    if target.is_cheapest:
        return "The threshold was chosen on these same rows, which flatters the model."
    note = f"The threshold was chosen on these same rows{how}. The intervals allow for that"
    others = [line.label for name, line in point.lines.items() if name in (*RATIOS, AMOUNT)]
    return (
        f"{note}. Those of {some(others)} hold for this very threshold." if others else f"{note}."
    )


def _results(draft: Draft, point: Point, model: str, rates: Labelled) -> dict[str, Result]:
    target, threshold = point.target, point.thresholds[model]
    at = {**target.at, "threshold": threshold}
    results = {"threshold": Result(model, "threshold", threshold, at=at)}
    if model not in point.flagged:
        assert isinstance(threshold, Undefined)
        draft.find("no-threshold", model, f"{target} has no threshold: {threshold.reason}.")
        titles = {name: measure.metric.title for name, measure in point.measures.items()}
        titles |= {AMOUNT: "amount caught"} if point.choice.has_amounts else {}
        for name, title in titles.items():
            results[title] = Result(model, name, threshold, threshold, threshold, at=at)
        return results
    counts = point.flagged[model].summary.two_by_two()
    if "max_alerts" in at:
        results["alerts"] = counted(model, "alerts", counts.flagged, **at)
    for name, label in _COUNTS.items():
        results[label] = counted(model, name, getattr(counts, name), **at)
    results |= {label: result for label, result in rates if result.model == model}
    own = {name: results[line.label] for name, line in point.lines.items()}
    for name, measure in point.measures.items() if target.rule else ():
        own[name].baseline = _baseline_within(point, measure, counts)
    for name in (*point.held, "false_positive_rate"):
        own[name].baseline = None
    if AMOUNT in own:
        own[AMOUNT].baseline = own["recall"].baseline
    results["alerts per find"] = _alerts_per_find(own["precision"])
    if (base_rate := point.choice.base_rate) is not None:
        carried = _at_base_rate(own["recall"], own["false_positive_rate"], base_rate)
        results[f"precision at {percent(base_rate)}"] = carried
        results[f"alerts per find at {percent(base_rate)}"] = _alerts_per_find(carried)
    if point.is_validated and target.rule:
        for code, message in budgets.verdicts(
            target, point.limit, own[point.held[0]], draft.inference.level, point.choice.confidence
        ):
            draft.find(code, model, message)
    if threshold == math.inf and target.rule and target.rule.is_cap and not counts.tp:
        draft.find("nothing-fits", model, f"no threshold finds anything within {target}.")
    return results


def asked_lines(points: Sequence[Point], measure: Measure) -> list[Line]:
    """A label metric that the user names, at each operating point."""

    def line(point: Point) -> Line:
        if point.target.rule is None:
            return point.line(measure)
        counts = {model: own.summary.two_by_two() for model, own in point.flagged.items()}
        baselines = {model: _baseline_within(point, measure, own) for model, own in counts.items()}
        return replace(point.line(measure), baselines=baselines)

    return [line(point) for point in points if point.flagged]


def _baseline_within(point: Point, measure: Measure, counts: Counts) -> float | None:
    """The better of flagging at random as few rows as the limit allows, and as many."""
    assert point.target.rule is not None
    shares = np.array([0 if point.target.rule.is_cap else 1, point.limit])
    positives, negatives = counts.positives, counts.negatives
    random = Counts(
        positives * shares, positives * (1 - shares), negatives * shares, negatives * (1 - shares)
    )
    values = measure.values(Confusion.binary(random))
    values = np.where(np.abs(values) < 1e-12, 0, values)
    if np.isnan(values).all():
        return None
    return float(f"{values[np.nanargmax(measure.metric.merit(values))]:.15g}")


# A limit that tolerates few errors rests on them: its keyword, their class, and their names.
_THIN_LIMITS = (
    ("max_fpr", 0, "negative", "false alarms", "recall"),
    ("min_recall", 1, "positive", "misses", "specificity"),
)


def add_notes(draft: Draft, points: Sequence[Point], choice: Choice) -> None:
    """The findings and conventions that concern several operating points."""
    same_rows = [point for point in points if point.is_on_same_rows and point.flagged]
    if any(choice.confidence is None or point.target.is_cheapest for point in same_rows):
        what = "the budgets" if all("max_fpr" in p.target.at for p in same_rows) else "they"
        message = (
            "thresholds were chosen on these same rows, so only a validation set can show if "
            f"{what} hold."
        )
        draft.find("threshold-on-same-rows", None, message)
    for keyword, side, noun, errors, gain in _THIN_LIMITS:
        own = [point for point in same_rows if keyword in point.target.at]
        rows = next(iter(own[0].samples.values())).class_totals(0)[side] if own else 0
        if thin := [p.target for p in own if abs(side - p.limit) * rows < FEW_ROWS - 1e-9]:
            message = (
                f"with {plural(rows, noun)}, fewer than {FEW_ROWS} {errors} fit "
                f"{some(thin, last='or')}, so the threshold and {gain} there are poorly known."
            )
            draft.find(f"few-{noun}s", None, message, thin)
    if choice.base_rate is not None:
        draft.conventions.append(
            f"Figures at a base rate of {percent(choice.base_rate)} assume that recall and "
            "the false positive rate carry over to it."
        )


def _alerts_per_find(precision: Result) -> Result:
    def inverse(value: float | None) -> float | None:
        if value is None or isinstance(value, Undefined):
            return value
        return 1 / value if value else math.inf

    values = map(inverse, (precision.value, precision.high, precision.low, precision.baseline))
    fields: dict[str, Any] = dict(zip(("value", "low", "high", "baseline"), values, strict=True))
    name = precision.metric.replace("precision", "alerts_per_find")
    return replace(precision, metric=name, **fields)


def _at_base_rate(recall: Result, fpr: Result, base_rate: float) -> Result:
    value = low = high = carried_over(recall.value, fpr.value, base_rate)
    rates: Any = [(rate.value, rate.low, rate.high) for rate in (fpr, recall)]
    unknown = [bound for rate in rates for bound in rate if isinstance(bound, Undefined)]
    if unknown:
        low = high = unknown[0]
    elif not isinstance(value, Undefined) and 0 < base_rate < 1:
        high, low = (base_rate / (base_rate + r * (1 - base_rate)) for r in ratio_bounds(*rates))
    at = {**recall.at, "base_rate": base_rate}
    return Result(
        recall.model, "precision_at_base_rate", value, low, high, "mover", None, base_rate, at
    )
