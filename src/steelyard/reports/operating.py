"""The part of a detection report about each operating point."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steelyard.inference.bounds import ratio_bounds
from steelyard.inference.caveats import FEW_ROWS
from steelyard.metrics.declaration import Measure, named
from steelyard.metrics.labels import SHARE_FLAGGED
from steelyard.metrics.options import check_options
from steelyard.metrics.thresholds import carried_over, guaranteed, threshold_by
from steelyard.render.content import Section
from steelyard.reports import budgets
from steelyard.reports.draft import Draft
from steelyard.reports.findings import some
from steelyard.reports.lines import Labelled, Line, counted
from steelyard.results import Result, Undefined
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.labels import Labels
from steelyard.summaries.rules import Budget, Rule
from steelyard.summaries.scores import Scores
from steelyard.support.display import exact_percent, percent, plural
from steelyard.support.errors import InputError

RATES = "recall", "false_positive_rate", "precision", "f1", "mcc", "accuracy"
_COUNTS = {"tp": "found (TP)", "fn": "missed (FN)", "fp": "false alarms (FP)", "tn": "passed (TN)"}
_SHORT_TITLES = {"false_positive_rate": "FPR"}


@dataclass(frozen=True)
class Target:
    """What the caller asked of an operating point: a budget, or else a threshold."""

    max_fpr: float | None = None
    threshold: float | None = None

    @property
    def at(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def short(self) -> str:
        return (
            f"{self.threshold}" if self.max_fpr is None else f"{exact_percent(self.max_fpr)} budget"
        )

    def __str__(self) -> str:
        return f"threshold {self.threshold}" if self.max_fpr is None else f"the {self.short}"


@dataclass(frozen=True)
class Choice:
    """Which operating points to report, and how."""

    targets: Sequence[Target]
    validation: Mapping[str, Scores] | None
    confidence: float | None
    base_rate: float | None

    def __post_init__(self) -> None:
        check_options({"confidence": self.confidence})
        if self.base_rate is not None:
            check_options({"base_rate": self.base_rate})
        for name in ("validation", "confidence"):
            if getattr(self, name) is not None and all(t.max_fpr is None for t in self.targets):
                raise InputError("it is for choosing a threshold, so it needs max_fpr.", name)

    def settings(self) -> dict[str, Any]:
        chosen_on = "same rows" if self.validation is None else "validation"
        return {"chosen_on": chosen_on, "confidence": self.confidence, "base_rate": self.base_rate}


class Point:
    """One operating point of every model: its thresholds, and the lines measured at them."""

    def __init__(
        self,
        target: Target,
        samples: Mapping[str, Scores],
        choice: Choice,
        rule: Rule | Undefined | None,
    ) -> None:
        self.target, self.samples, self.choice = target, samples, choice
        chosen_on = choice.validation or samples
        self.thresholds: dict[str, Any] = {
            model: target.threshold
            if rule is None
            else rule
            if isinstance(rule, Undefined)
            else threshold_by(chosen_on[model], rule)
            for model in samples
        }
        self.flagged: dict[str, Labels] = {
            model: sample.flagging(self.thresholds[model])
            for model, sample in samples.items()
            if not math.isnan(self.thresholds[model])
        }
        self.is_validated = target.max_fpr is not None and choice.validation is not None
        self.is_on_same_rows = isinstance(rule, Budget) and not self.is_validated
        self._chosen = self.flagged
        if isinstance(rule, Budget) and self.is_on_same_rows:
            self._chosen = {model: samples[model].chosen(rule) for model in self.flagged}
        self.rates = {name: self.line(named(name)) for name in RATES if self.flagged}
        if self.flagged:
            # The rule holds this rate, so what is uncertain is that of the threshold on new rows.
            exact = self.is_validated and next(iter(samples.values())).source.independent
            fpr = self.fixed_line(named("false_positive_rate"))
            self.rates["false_positive_rate"] = replace(fpr, method="exact") if exact else fpr

    def line(self, measure: Measure) -> Line:
        """A label metric at this point, allowing for a threshold that was chosen on these rows."""
        return replace(self.fixed_line(measure), samples=self._chosen, group_samples=self.flagged)

    def fixed_line(self, measure: Measure) -> Line:
        """A label metric at these very thresholds."""
        title = _SHORT_TITLES.get(measure.metric.name, measure.metric.title)
        at = {model: {"threshold": self.thresholds[model]} for model in self.flagged}
        long_title = f"{title} at {self.target.short}"
        return Line(measure, self.flagged, self.target.at, model_at=at, long_title=long_title)

    @property
    def compared(self) -> list[Line]:
        names = RATES[: 1 if self.is_on_same_rows else 2]
        return [self.rates[name] for name in names if self.rates]

    def group_lines(self) -> list[Line]:
        own = [self.rates[name] for name in RATES[:3]]
        fixed = [
            line if line.samples is self.flagged else self.fixed_line(line.measure) for line in own
        ]
        return [*fixed, self.fixed_line(SHARE_FLAGGED.under())]


def points_of(draft: Draft, samples: Mapping[str, Scores], choice: Choice) -> list[Point]:
    chosen_on = choice.validation or samples
    first = next(iter(chosen_on.values()))
    if choice.confidence is not None and (draft.source.clustered or first.source.weighted):
        problem = "the guarantee holds only for independent rows, without clusters or weights."
        raise InputError(problem, "confidence")
    rules = [
        None if t.max_fpr is None else guaranteed(first, Budget(t.max_fpr), choice.confidence)
        for t in choice.targets
    ]
    for sample in chosen_on.values():
        for rule in rules:
            if isinstance(rule, Budget):
                sample.expect_rule(rule)
    return [Point(t, samples, choice, rule) for t, rule in zip(choice.targets, rules, strict=True)]


def add_point(draft: Draft, point: Point) -> None:
    """The table of an operating point whose lines have been estimated, and its findings."""
    target = point.target
    rates = draft.results(list(point.rates.values()))
    each = [_results(draft, point, model, rates) for model in point.samples]
    order = dict.fromkeys(label for results in each for label in results)
    results = [(label, own[label]) for label in order for own in each if label in own]
    title = f"At {target}"
    if target.max_fpr is not None:
        title = f"At a false-alarm budget of {exact_percent(target.max_fpr)}"
    draft.blocks.append(Section(title, results, _note(point)))


def _note(point: Point) -> str:
    if point.target.max_fpr is None:
        return ""
    confidence = point.choice.confidence
    guarantee = f", to hold with {percent(confidence)} confidence" if confidence else ""
    if point.is_validated:
        return f"The threshold was chosen on the validation rows{guarantee}."
    return f"The threshold was chosen on these same rows{guarantee}. The intervals allow for that."


def _results(draft: Draft, point: Point, model: str, rates: Labelled) -> dict[str, Result]:
    target, threshold = point.target, point.thresholds[model]
    at = {**target.at, "threshold": threshold}
    results = {"threshold": Result(model, "threshold", threshold, at=at)}
    if model not in point.flagged:
        draft.find("no-threshold", model, f"{target} has no threshold: {threshold.reason}.")
        for measure in map(named, RATES):
            name = measure.metric.name
            results[measure.metric.title] = Result(
                model, name, threshold, threshold, threshold, at=at
            )
        return results
    counts = point.flagged[model].summary.two_by_two()
    for name, label in _COUNTS.items():
        results[label] = counted(model, name, getattr(counts, name), **at)
    own = {label: result for label, result in rates if result.model == model}
    for line in point.rates.values() if target.max_fpr is not None else ():
        own[line.label].baseline = _baseline_within(line.measure, counts, target.max_fpr or 0)
    recall, fpr, precision = (own[point.rates[name].label] for name in RATES[:3])
    fpr.baseline = None
    results |= own
    results["alerts per find"] = _alerts_per_find(precision)
    if (base_rate := point.choice.base_rate) is not None:
        carried = _at_base_rate(recall, fpr, base_rate)
        results[f"precision at {percent(base_rate)}"] = carried
        results[f"alerts per find at {percent(base_rate)}"] = _alerts_per_find(carried)
    if point.is_validated and target.max_fpr is not None:
        for code, message in budgets.verdicts(
            str(target), target.max_fpr, fpr, draft.inference.level, point.choice.confidence
        ):
            draft.find(code, model, message)
    if threshold == math.inf and target.max_fpr is not None:
        draft.find("nothing-fits", model, f"no threshold finds anything within {target}.")
    return results


def _baseline_within(measure: Measure, counts: Counts, max_fpr: float) -> float | None:
    """The better of flagging nothing, and flagging at random as many rows as the budget allows."""
    shares, positives, negatives = np.array([0, max_fpr]), counts.positives, counts.negatives
    random = Counts(
        positives * shares, positives * (1 - shares), negatives * shares, negatives * (1 - shares)
    )
    values = measure.values(Confusion.binary(random))
    values = np.where(np.abs(values) < 1e-12, 0, values)
    best = np.fmax if measure.metric.better == "higher" else np.fmin
    return None if np.isnan(values).all() else float(f"{best.reduce(values):.15g}")


def add_notes(draft: Draft, points: Sequence[Point], choice: Choice) -> None:
    """The findings and conventions that concern several operating points."""
    if same_rows := [point for point in points if point.is_on_same_rows and point.flagged]:
        if choice.confidence is None:
            message = (
                "thresholds were chosen on these same rows, so only a validation set can show if "
                "the budgets hold."
            )
            draft.find("threshold-on-same-rows", None, message)
        negatives = next(iter(same_rows[0].samples.values())).class_totals(0)[0]
        if thin := [p.target for p in same_rows if (p.target.max_fpr or 0) * negatives < FEW_ROWS]:
            message = (
                f"with {plural(negatives, 'negative')}, fewer than {FEW_ROWS} false alarms fit "
                f"{some(thin, last='or')}, so the threshold and recall there are poorly known."
            )
            draft.find("few-negatives", None, message, thin)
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
