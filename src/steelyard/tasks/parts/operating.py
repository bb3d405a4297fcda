"""The table of each operating point of a detector, and what is remarkable about them."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from steelyard.analysis.data import ByRun, Data, any_run, by_run
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.plan import Derived, Fact, Remark, Section
from steelyard.content.findings import some
from steelyard.content.keys import THRESHOLD_FROM, At, Key
from steelyard.content.points import at_point, point_names
from steelyard.content.rows import Result, counted
from steelyard.inference.bounds import ratio_bounds
from steelyard.inference.caveats import FEW_ROWS
from steelyard.metrics.lookup import named
from steelyard.metrics.thresholds import carried_over
from steelyard.report.changes import stored_model
from steelyard.results import Undefined
from steelyard.summaries.scores import Scores
from steelyard.support.display import percent, plural
from steelyard.tasks.parts.points import AMOUNT, FPR, RATIOS, ReportedPoint

_COUNTS = {"tp": "found (TP)", "fn": "missed (FN)", "fp": "false alarms (FP)", "tn": "passed (TN)"}
# A limit that tolerates few errors rests on them: its keyword, their class, and their names.
_THIN_LIMITS = (
    ("max_fpr", 0, "negative", "false alarms", "recall"),
    ("min_recall", 1, "positive", "misses", "specificity"),
)


def section_at(point: ReportedPoint) -> Section:
    at, estimands, tags = At(point.target.at), point.estimands, point.tags
    title, name = f"At {point_names(at).title}", partial(at_point, at=at)
    thresholds = [
        Result(Key("threshold", at, m), runs[0], tags=tags[m], runs=runs if runs[1:] else ())
        for m, runs in point.thresholds.items()
    ]
    items: list[Estimand | Fact | Derived] = [Fact("threshold", thresholds, name("threshold"))]
    if (why := point.why_none) is not None:
        titles = {metric: measure.metric.title for metric, measure in point.measures.items()}
        titles |= {AMOUNT: "amount caught"} if point.settings.has_amounts else {}
        for metric, label in titles.items():
            rows = [Result(Key(metric, at, m), why, why, why, tags=tags[m]) for m in tags]
            items.append(Fact(label, rows, name(label)))
        return Section(title, items, _note(point))
    cells = by_run(lambda run: run.summary.two_by_two(), point.flagged)
    for metric, label in (({"alerts": "alerts"} if "max_alerts" in at else {}) | _COUNTS).items():
        amounts = by_run(attrgetter("flagged" if metric == "alerts" else metric), cells)
        rows = [counted(m, metric, runs, at=at, tags=tags[m]) for m, runs in amounts.items()]
        items.append(Fact(label, rows, name(label)))
    items += estimands.values()
    label = "alerts per find"
    items.append(Derived(label, _alerts_per_find, [estimands["precision"]], name(label)))
    if (base_rate := point.settings.base_rate) is not None:
        rates = [estimands["recall"], estimands[FPR]]
        for stem, formula in {"precision": _precision_at, label: _alerts_per_find_at}.items():
            label = f"{stem} at {percent(base_rate)}"
            items.append(Derived(label, partial(formula, base_rate), rates, name(label)))
    return Section(title, items, _note(point))


def _note(point: ReportedPoint) -> str:
    target, confidence = point.target, point.settings.confidence
    if not target.is_chosen:
        return ""
    how = f", to hold with {percent(confidence)} confidence" if confidence and target.rule else ""
    if point.is_validated:
        if target.at.get("max_alerts", 0) >= 1:
            how = f" for the same share of alerts, {percent(point.limit)}{how}"
        return f"The threshold was chosen on the validation rows{how}."
    if target.is_cheapest or (point.estimands and not point.allows_for_choice):
        return "The threshold was chosen on these same rows, which flatters the model."
    note = f"The threshold was chosen on these same rows{how}. The intervals allow for that"
    others = [each.label for name, each in point.estimands.items() if name in (*RATIOS, AMOUNT)]
    fixed = f" Those of {some(others)} hold for this very threshold." if others else ""
    return f"{note}.{fixed}"


def _alerts_per_find(precision: Result) -> Result:
    def inverse(value: Any) -> Any:
        if value is None or isinstance(value, Undefined):
            return value
        return 1 / value if value else math.inf

    value, low, high, baseline = map(
        inverse, (precision.value, precision.high, precision.low, precision.baseline)
    )
    key = precision.key._replace(metric=precision.metric.replace("precision", "alerts_per_find"))
    return precision._replace(key=key, value=value, low=low, high=high, baseline=baseline)


def _alerts_per_find_at(base_rate: float, recall: Result, fpr: Result) -> Result:
    return _alerts_per_find(_precision_at(base_rate, recall, fpr))


def _precision_at(base_rate: float, recall: Result, fpr: Result) -> Result:
    value = low = high = carried_over(recall.value, fpr.value, base_rate)
    rates: Any = [(rate.value, rate.low, rate.high) for rate in (fpr, recall)]
    if unknown := [bound for rate in rates for bound in rate if isinstance(bound, Undefined)]:
        low = high = unknown[0]
    elif not isinstance(value, Undefined) and 0 < base_rate < 1:
        high, low = (base_rate / (base_rate + r * (1 - base_rate)) for r in ratio_bounds(*rates))
    key = Key("precision_at_base_rate", At(recall.key.at, base_rate=base_rate), recall.model)
    return Result(key, value, low, high, "mover", None, base_rate, tags=recall.tags)


def remarks_on(points: Sequence[ReportedPoint]) -> Iterator[Remark]:
    for point in points:
        target, why = point.target, point.why_none
        for model, thresholds in point.thresholds.items():
            if why is not None:
                yield Remark("no-threshold", model, f"{target} has no threshold: {why.reason}.")
            elif math.inf in thresholds and target.rule and target.rule.is_cap:
                finds = all(run.summary.two_by_two().tp for run in point.flagged[model])
                sentence = f"no threshold finds anything within {target}."
                yield from () if finds else [Remark("nothing-fits", model, sentence)]
    same_rows = [point for point in points if point.is_on_same_rows and point.why_none is None]
    if any(point.settings.confidence is None or point.target.is_cheapest for point in same_rows):
        what = "the budgets" if all("max_fpr" in p.target.at for p in same_rows) else "they"
        sentence = "thresholds were chosen on these same rows, so only a validation set can show if"
        yield Remark("threshold-on-same-rows", None, f"{sentence} {what} hold.")
    for keyword, side, noun, errors, gain in _THIN_LIMITS:
        limited = [point for point in same_rows if keyword in point.target.at]
        rows = any_run(limited[0].samples).class_totals(0)[side] if limited else 0
        if thin := [p.target for p in limited if abs(side - p.limit) * rows < FEW_ROWS - 1e-9]:
            sentence = (
                f"with {plural(rows, noun)}, fewer than {FEW_ROWS} {errors} fit "
                f"{some(thin, last='or')}, so the threshold and {gain} there are poorly known."
            )
            yield Remark(f"few-{noun}s", None, sentence, thin)


def at_stored_thresholds(data: Data, samples: ByRun[Scores]) -> Iterator[Estimand]:
    """The error rates of these scores at each threshold that the stored report chose.

    A threshold that is chosen anew hides a shift of the scores, which one in use would suffer.
    """
    if data.stored is None:
        return
    every = data.stored.results.estimates
    chosen = {r.key: r for r in every if r.metric == "threshold" and r.has_chosen_threshold}
    for at in dict.fromkeys(key.at for key in chosen if "thresholds" not in key.at):
        flagged, tags = {}, {}
        for model, runs in samples.items():
            stored = chosen.get(Key("threshold", at, stored_model(model, data.names, data.stored)))
            if stored and not math.isnan(stored.value):
                has_each_run = len(stored.runs) == len(runs)
                thresholds = stored.runs if has_each_run else [stored.value] * len(runs)
                flagged[model] = list(map(Scores.flagging, runs, thresholds))
                tags[model] = stored.tags
        for measure in map(named, ("recall", FPR)) if flagged else ():
            title = at_point(measure.metric.title, at)
            yield Estimand(measure, flagged, {**at, THRESHOLD_FROM: "stored"}, title, tags=tags)
