"""The part of a detection report about each operating point."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steelyard.chunked.scores import Scores
from steelyard.inference import closed_form
from steelyard.inference.bounds import ratio_bounds
from steelyard.inference.readings import Reading
from steelyard.inputs.labels import Coded, encode
from steelyard.metrics import labels
from steelyard.metrics.declaration import measure
from steelyard.metrics.options import check_options
from steelyard.metrics.thresholds import (
    WithinBudget,
    allowed_false_positives,
    carried_over,
    choose_threshold,
    negatives_needed,
)
from steelyard.render.content import Section
from steelyard.reports.draft import Draft, Line, counted, worst_first
from steelyard.reports.findings import FEW_ROWS, is_thin_budget, some, weak_groups
from steelyard.results import Result, Undefined
from steelyard.summaries.sample import Sample
from steelyard.support.display import count, percent, plural
from steelyard.support.errors import InputError

_RATES = (
    labels.recall,
    labels.false_positive_rate,
    labels.precision,
    labels.f1,
    labels.mcc,
    labels.accuracy,
)
_COUNTS = {"tp": "found (TP)", "fn": "missed (FN)", "fp": "false alarms (FP)", "tn": "passed (TN)"}
_NEARLY_MISSED = 0.1


@dataclass(frozen=True)
class Rule:
    """A budget, or else a threshold."""

    max_fpr: float | None = None
    threshold: float | None = None

    @property
    def at(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def short(self) -> str:
        return f"{self.threshold}" if self.max_fpr is None else f"{percent(self.max_fpr)} budget"

    def __str__(self) -> str:
        if self.max_fpr is None:
            return f"threshold {self.threshold}"
        return f"the {percent(self.max_fpr)} budget"


@dataclass(frozen=True)
class Choice:
    """Which operating points to report, and how."""

    rules: Sequence[Rule]
    validation: Mapping[str, Scores] | None
    confidence: float | None
    base_rate: float | None
    seen: frozenset[str] | None

    def __post_init__(self) -> None:
        check_options({"confidence": self.confidence})
        if self.base_rate is not None:
            check_options({"base_rate": self.base_rate})
        for name in ("validation", "confidence"):
            if getattr(self, name) is not None and all(r.max_fpr is None for r in self.rules):
                raise InputError("it is for choosing a threshold, so it needs max_fpr.", name)

    def settings(self) -> dict[str, Any]:
        chosen_on = "same rows" if self.validation is None else "validation"
        return {"chosen_on": chosen_on, "confidence": self.confidence, "base_rate": self.base_rate}


def _rate_lines(view: WithinBudget | None = None) -> list[Line]:
    return [Line(replace(measure(rate), view=view)) for rate in _RATES]


class PointTables:
    def __init__(self, draft: Draft, samples: Mapping[str, Scores], choice: Choice) -> None:
        self.draft, self.samples, self.choice = draft, samples, choice
        chosen_on = choice.validation or samples
        if choice.confidence is not None and not draft.estimator.independent(
            next(iter(chosen_on.values()))
        ):
            problem = "the guarantee holds only for independent rows, without clusters or weights."
            raise InputError(problem, "confidence")
        self.thresholds = {
            (rule, model): rule.threshold
            if rule.max_fpr is None
            else choose_threshold(chosen_on[model].summary, rule.max_fpr, choice.confidence)
            for rule in choice.rules
            for model in samples
        }
        # The lines of thresholds that each resample chooses afresh.
        self._afresh = {
            rule: _rate_lines(self._view(rule.max_fpr))
            for rule in choice.rules
            if rule.max_fpr is not None and choice.validation is None and self._is_defined(rule)
        }
        lines = [line for of_rule in self._afresh.values() for line in of_rule]
        self.resampled = dict.fromkeys(samples, lines)
        self.compared = [
            Line(of_rule[0].measure, rule.at, f"recall at {rule.short}")
            for rule, of_rule in self._afresh.items()
        ]

    def _threshold(self, rule: Rule, model: str) -> float:
        threshold = self.thresholds[rule, model]
        assert threshold is not None
        return threshold

    def _is_defined(self, rule: Rule) -> bool:
        return not any(math.isnan(self._threshold(rule, model)) for model in self.samples)

    def _view(self, max_fpr: float) -> WithinBudget:
        if self.choice.confidence is None:
            return WithinBudget(max_fpr)
        negatives = int(next(iter(self.samples.values())).summary.negatives)
        allowed = allowed_false_positives(negatives, max_fpr, self.choice.confidence)
        return WithinBudget((allowed or 0) / negatives)

    def add(self, read: Mapping[str, Mapping[Line, Reading]]) -> None:
        """Add the tables and findings, given the readings of the `resampled` lines."""
        draft, choice = self.draft, self.choice
        for rule in choice.rules:
            flagging = {
                model: sample.flagging(self._threshold(rule, model))
                for model, sample in self.samples.items()
                if not math.isnan(self._threshold(rule, model))
            }
            each = [self._results(rule, m, flagging.get(m), read[m]) for m in self.samples]
            order = dict.fromkeys(label for results in each for label in results)
            results = [(label, own[label]) for label in order for own in each if label in own]
            title = (
                f"At {rule}"
                if rule.max_fpr is None
                else f"At a false-alarm budget of {percent(rule.max_fpr)}"
            )
            draft.blocks.append(Section(title, results, self._note(rule)))
            if rule not in self._afresh:
                recall, fpr = (line.measure for line in _rate_lines()[:2])
                pairs = (recall, "recall"), (fpr, "FPR")
                draft.compare(
                    flagging, [Line(m, rule.at, f"{t} at {rule.short}") for m, t in pairs]
                )
            for model, sample in flagging.items() if draft.groups else ():
                self._add_groups(rule, model, sample)
        if self._afresh:
            self._warn_of_same_rows()
        if choice.base_rate is not None:
            draft.conventions.append(
                f"Figures at a base rate of {percent(choice.base_rate)} assume that recall and "
                "the false positive rate carry over to it."
            )

    def _note(self, rule: Rule) -> str:
        if rule.max_fpr is None:
            return ""
        confidence = self.choice.confidence
        guarantee = f", to hold with {percent(confidence)} confidence" if confidence else ""
        if self.choice.validation is not None:
            return f"The threshold was chosen on the validation rows{guarantee}."
        return (
            f"The threshold was chosen on these same rows{guarantee}, and afresh in each resample."
        )

    def _results(
        self, rule: Rule, model: str, sample: Sample | None, read: Mapping[Line, Reading]
    ) -> dict[str, Result]:
        threshold = self._threshold(rule, model)
        at = {**rule.at, "threshold": threshold}
        results = {"threshold": Result(model, "threshold", threshold, at=at)}
        if sample is None:
            assert isinstance(threshold, Undefined)
            self.draft.find("no-threshold", model, f"{rule} has no threshold: {threshold.reason}.")
            for line in _rate_lines():
                name = line.measure.metric.name
                results[line.label] = Result(model, name, threshold, threshold, threshold, at=at)
            return results
        for name, label in _COUNTS.items():
            results[label] = counted(model, name, getattr(sample.summary, name), **at)
        lines = self._afresh.get(rule) or _rate_lines()
        readings = dict(read) if rule in self._afresh else self.draft.read(model, sample, lines)
        judged = rule.max_fpr is not None and self.choice.validation is not None
        if judged and self.draft.estimator.independent(sample):
            estimator, fpr = self.draft.estimator, lines[1].measure
            if found := closed_form.find(fpr, sample, "exact", estimator.settings.tail):
                (readings[lines[1]],) = estimator.readings(fpr, sample, found)
        rates = [line.result(model, readings[line], **at) for line in lines]
        recall, false_rate, precision = rates[:3]
        rates[1] = replace(false_rate, baseline=None)
        results |= {line.label: rate for line, rate in zip(lines, rates, strict=True)}
        results["alerts per find"] = _alerts_per_find(precision)
        if (base_rate := self.choice.base_rate) is not None:
            carried = _at_base_rate(recall, false_rate, base_rate)
            results[f"precision at {percent(base_rate)}"] = carried
            results[f"alerts per find at {percent(base_rate)}"] = _alerts_per_find(carried)
        if judged:
            self._judge(rule, model, false_rate)
        if threshold == math.inf and rule.max_fpr is not None:
            self.draft.find("nothing-fits", model, f"no threshold finds anything within {rule}.")
        return results

    def _judge(self, rule: Rule, model: str, fpr: Result) -> None:
        budget, level = rule.max_fpr, self.draft.estimator.settings.level
        assert budget is not None
        if fpr.low is None or fpr.high is None or isinstance(fpr.low, Undefined):
            self.draft.find("budget-unclear", model, f"too few negatives to tell if {rule} held.")
            return
        actual = (
            f"the false positive rate is {percent(fpr.value)} ({percent(fpr.low)} to "
            f"{percent(fpr.high)})"
        )
        if fpr.low > budget:
            self.draft.find("budget-broken", model, f"{rule} broke: {actual}.")
            if self.choice.confidence is not None:
                message = (
                    f"even a guaranteed threshold broke {rule}, so the validation and test sets "
                    "differ."
                )
                self.draft.find("sets-differ", model, message)
        elif fpr.high <= budget:
            self.draft.find("budget-held", model, f"{rule} held: {actual}.")
        else:
            least = negatives_needed(budget, (1 + level) / 2) if budget else 0
            needed = f", and it takes {least:,} at least" if least > (fpr.n or 0) else ""
            message = (
                f"too few negatives to tell if {rule} held: {actual} among "
                f"{count(fpr.n or 0)}{needed}."
            )
            self.draft.find("budget-unclear", model, message)

    def _warn_of_same_rows(self) -> None:
        if self.choice.confidence is None:
            message = (
                "thresholds were chosen on these same rows, so only a validation set can show if "
                "the budgets hold."
            )
            self.draft.find("threshold-on-same-rows", None, message)
        first = next(iter(self.samples.values()))
        negatives = first.summary.negatives / first.mean_weight
        thin = [
            r for r in self._afresh if r.max_fpr is not None and is_thin_budget(r.max_fpr, first)
        ]
        if thin:
            message = (
                f"with {plural(round(negatives), 'negative')}, fewer than {FEW_ROWS} false alarms "
                f"fit {some(thin, last='or')}, so the intervals there may be too narrow."
            )
            self.draft.find("few-negatives", None, message)

    def _add_groups(self, rule: Rule, model: str, sample: Sample) -> None:
        draft, seen, groups = self.draft, self.choice.seen, self.draft.groups
        assert groups is not None
        line = Line(measure(labels.recall), {**rule.at, "threshold": self._threshold(rule, model)})
        results, pooled = draft.by_group(model, sample, line, groups), []
        if seen is not None:
            known = [str(group) in seen for group in groups.values]
            results = [
                replace(r, at={**r.at, "seen": k}) for r, k in zip(results, known, strict=True)
            ]
            halves = encode(["seen groups" if k else "unseen groups" for k in known], "groups")
            halves = Coded(halves.codes[groups.codes], halves.values)
            pooled = [
                replace(half, at={**half.at, "seen": half.group == "seen groups", "pooled": True})
                for half in draft.by_group(model, sample, line, halves)
            ]
            self._compare_seen(rule, model, pooled)
        results = [results[i] for i in worst_first(results, line.measure)]
        title = draft.of(f"Recall by group at {rule}, worst first", model)
        entries = [(line.label, result) for result in (*pooled, *results)]
        draft.blocks.append(Section(title, entries, "n counts the positives.", by="group"))
        missed = [
            f"{r.group} ({count(round(r.value * (r.n or 0), 6))} of {count(r.n or 0)})"
            for r in sorted(results, key=lambda result: -(result.n or 0))
            if r.value <= _NEARLY_MISSED and r.high is not None and r.high < 0.5
        ]
        if missed:
            draft.find("group-missed", model, f"at {rule} it finds almost none of {some(missed)}.")
            return
        (overall,) = draft.estimator.read(sample, [line.measure])
        if message := weak_groups(f"recall at {rule}", line.measure, results, overall):
            draft.find("weak-group", model, message)

    def _compare_seen(self, rule: Rule, model: str, halves: list[Result]) -> None:
        if [half.group for half in halves] == ["unseen groups"]:
            if rule == self.choice.rules[0] and model == self.draft.models[0]:
                message = "no group here is among the seen groups: check how they are spelled."
                self.draft.find("no-seen-groups", None, message)
        elif len(halves) == 2 and not any(math.isnan(half.value) for half in halves):
            seen, unseen = (percent(half.value) for half in halves)
            message = f"at {rule}, recall is {seen} on seen groups and {unseen} on unseen ones."
            self.draft.find("unseen-groups", model, message)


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
