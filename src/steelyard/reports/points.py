"""Each operating point of a detection report: its thresholds, and the lines measured at them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from steelyard.metrics.decisions import amount_caught
from steelyard.metrics.declaration import Measure, named
from steelyard.metrics.labels import SHARE_FLAGGED
from steelyard.metrics.options import check_options
from steelyard.metrics.thresholds import cheapest_threshold, guaranteed, threshold_by
from steelyard.reports.lines import Line, Samples
from steelyard.reports.targets import LIMITS, Target
from steelyard.results import Undefined
from steelyard.summaries.amounts import amounts_of, largest_stake
from steelyard.summaries.labels import Labels
from steelyard.summaries.rules import Rule
from steelyard.summaries.scores import Scores
from steelyard.support.display import exact_percent
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

COST, AMOUNT = "expected_cost", "amount_caught"
_RATES = "recall", "false_positive_rate", "precision", "specificity", "negative_predictive_value"
_SUMMARIES = "f1", "mcc", "accuracy"
RATIOS = "positive_likelihood_ratio", "negative_likelihood_ratio"
_SHORT_TITLES = {"false_positive_rate": "FPR", "negative_predictive_value": "NPV"}
_SHORT_TITLES |= dict(zip(RATIOS, ("LR+", "LR−"), strict=True))
_NOT_ALLOWED_FOR = "they do not allow for a threshold that was chosen on these same rows"


@dataclass(frozen=True)
class Choice:
    """Which operating points to report, and how."""

    targets: Sequence[Target]
    validation: Mapping[str, Scores] | None
    confidence: float | None
    base_rate: float | None
    costs: Mapping[str, float] = field(default_factory=dict)
    has_amounts: bool = False
    is_clinical: bool = False

    def __post_init__(self) -> None:
        check_options({"confidence": self.confidence})
        if self.base_rate is not None:
            check_options({"base_rate": self.base_rate})
        problem = "it is for choosing a threshold, so it needs max_fpr, max_alerts"
        if self.validation is not None and not any(t.is_chosen for t in self.targets):
            raise InputError(f"{problem}, min_recall, or cost_fp and cost_fn.", "validation")
        if self.confidence is not None and not any(t.rule for t in self.targets):
            raise InputError(f"{problem} or min_recall.", "confidence")

    def settings(self) -> dict[str, Any]:
        chosen_on = "same rows" if self.validation is None else "validation"
        given = {"confidence": self.confidence, "base_rate": self.base_rate, **self.costs}
        return {"chosen_on": chosen_on, **given}


class Point:
    """One operating point of every model. `rule` is the one to follow on the choosing rows."""

    def __init__(
        self,
        target: Target,
        samples: Mapping[str, Scores],
        choice: Choice,
        rule: Rule | Undefined | None,
    ) -> None:
        self.target, self.samples, self.choice = target, samples, choice
        self.is_validated = target.is_chosen and choice.validation is not None
        self.is_on_same_rows = target.is_chosen and not self.is_validated
        self.thresholds = {model: self._threshold(model, rule) for model in samples}
        self.flagged: dict[str, Labels] = {
            model: sample.flagging(self.thresholds[model])
            for model, sample in samples.items()
            if not math.isnan(self.thresholds[model])
        }
        self._chosen = None
        if isinstance(rule, Rule) and self.is_on_same_rows:
            self._chosen = {model: samples[model].chosen(rule) for model in self.flagged}
        self.measures = {measure.metric.name: measure for measure in self._measures()}
        # The same point with every model's threshold at one rate. See `match_rates`.
        self.equal: Point | None = None

    @cached_property
    def _amounts(self) -> Mapping[str, Any]:
        return {model: amounts_of(own) for model, own in self.flagged.items()}

    @cached_property
    def lines(self) -> dict[str, Line]:
        lines = {name: self.line(own) for name, own in self.measures.items() if self.flagged}
        if self.choice.has_amounts and self.flagged:
            measure = amount_caught(largest_stake(next(iter(self._amounts.values()))))
            lines[AMOUNT] = self._matched(
                self._fixed_line(self._with_caveat(measure), self._amounts)
            )
        return lines

    def _threshold(self, model: str, rule: Rule | Undefined | None) -> float:
        if self.target.thresholds is not None:
            return self.target.thresholds[model]
        rows = (self.choice.validation or self.samples)[model]
        return (
            cheapest_threshold(rows, **self.choice.costs, base_rate=self.choice.base_rate)
            if rule is None
            else threshold_by(rows, rule)
        )

    def _measures(self) -> list[Measure]:
        is_clinical = self.choice.is_clinical or "min_recall" in self.target.at
        measures = [named(name) for name in (*_RATES, *RATIOS * is_clinical, *_SUMMARIES)]
        measures += [SHARE_FLAGGED.under()] * ("max_alerts" in self.target.at)
        if self.choice.costs:
            measures.append(named(COST, **self.choice.costs, base_rate=self.choice.base_rate))
        return measures

    @property
    def held(self) -> tuple[str, ...]:
        return self.target.limit.held if self.target.limit else ()

    @property
    def limit(self) -> float:
        """The target's limit, as a rate on the measured rows."""
        return _limit_on(self.samples, self.target)

    def line(self, measure: Measure) -> Line:
        """A label metric at this point. A threshold chosen on these rows widens or qualifies it."""
        line = self._matched(self._fixed_line(measure, self.flagged))
        if measure.metric.name in self.held:
            # The rule holds this rate, so what is uncertain is that of the threshold on new rows.
            exact = self.is_validated and next(iter(self.samples.values())).source.independent
            return replace(line, method="exact") if exact else line
        if self._chosen is None:
            return replace(line, measure=self._with_caveat(measure))
        if measure.metric.name not in RATIOS:
            return replace(line, samples=self._chosen, group_samples=self.flagged)
        # Likelihood ratios describe a test as it will be used: at this very threshold.
        return replace(line, at_equal_rate=partial(self.counterpart, measure))

    def _matched(self, line: Line) -> Line:
        # The cheapest threshold may have any rate: its cost already prices both errors.
        if self.equal is None or (self.target.is_cheapest and line.metric == COST):
            return line
        return replace(line, at_equal_rate=cache(partial(self.equal.counterpart, line.measure)))

    def counterpart(self, measure: Measure) -> Line:
        """This point's line of a measure. A rate that is held equal is judged by what it buys.

        So is a likelihood ratio, which then ranks the models in the same order.
        """
        name = measure.metric.name
        if self.target.limit and name in (*self.held, *RATIOS):
            return self.lines[self.target.limit.gain]
        return self._line_of(measure)

    def _line_of(self, measure: Measure) -> Line:
        name = measure.metric.name
        is_own = name in self.lines and self.lines[name].measure.options == measure.options
        return self.lines[name] if is_own else self.line(measure)

    def _with_caveat(self, measure: Measure) -> Measure:
        qualified = replace(measure, metric=replace(measure.metric, caveat=_NOT_ALLOWED_FOR))
        return qualified if self.is_on_same_rows else measure

    def _fixed_line(self, measure: Measure, samples: Samples) -> Line:
        title = _SHORT_TITLES.get(measure.metric.name, measure.metric.title)
        label = ""
        if measure.metric.name == COST and (base_rate := measure.options["base_rate"]) is not None:
            title = label = f"{title} (base rate {exact_percent(base_rate)})"
        at = {model: {"threshold": self.thresholds[model]} for model in self.flagged}
        long_title = f"{title} at {self.target.short}"
        line = Line(measure, samples, self.target.at, label, model_at=at, long_title=long_title)
        if not self.target.is_chosen or (self.target.is_cheapest and line.metric == COST):
            return line
        return replace(line, without_luck=cache(lambda: (self.equal or self)._line_of(measure)))

    @property
    def compared(self) -> dict[str, Line]:
        names = [] if self.target.is_cheapest else list(_RATES[:2])
        if limit := self.target.limit:
            names = [limit.gain, *limit.held[: self.is_validated]]
        return {name: self.lines[name] for name in (*names, COST, AMOUNT) if name in self.lines}

    @cached_property
    def group_lines(self) -> list[Line]:
        """Groups are measured at the thresholds of the whole sample."""
        if not self.flagged:
            return []
        measures = {name: self.measures[name] for name in _RATES[:3]}
        measures[SHARE_FLAGGED.name] = SHARE_FLAGGED.under()
        measures |= {
            name: self.lines[name].measure for name in (COST, AMOUNT) if name in self.lines
        }
        lines = []
        for name, measure in measures.items():
            samples = self._amounts if name == AMOUNT else self.flagged
            is_fixed = name in self.lines and self.lines[name].samples is samples
            lines.append(self.lines[name] if is_fixed else self._fixed_line(measure, samples))
        return lines


def _limit_on(samples: Mapping[str, Scores], target: Target) -> float:
    assert target.rule is not None
    return target.rule.limit(target.rule.counted(*next(iter(samples.values())).class_totals(1)))


def points_of(samples: Mapping[str, Scores], choice: Choice) -> list[Point]:
    chosen_on = choice.validation or samples
    first = next(iter(chosen_on.values()))
    source = next(iter(samples.values())).source
    if choice.confidence is not None and (source.clustered or first.source.weighted):
        problem = "the guarantee holds only for independent rows, without clusters or weights."
        raise InputError(problem, "confidence")
    is_repeated = source.splits is not None and len(source.splits.names) > source.splits.folds
    if is_repeated and any(target.rule and target.rule.is_count for target in choice.targets):
        problem = "each repeat holds every row again, so give the limit as a share of the rows."
        raise InputError(problem, "max_alerts")
    rules: list[Rule | Undefined | None] = []
    for target in choice.targets:
        rule = target.rule
        if rule and choice.validation:
            # A number of alerts is meant for the measured rows, and other rows keep its share.
            rule = type(rule)(_limit_on(samples, target))
        rules.append(rule and guaranteed(first, rule, choice.confidence))
    for sample in chosen_on.values():
        for own in rules:
            if isinstance(own, Rule):
                sample.expect_rule(own)
    return [Point(t, samples, choice, rule) for t, rule in zip(choice.targets, rules, strict=True)]


def match_rates(points: Sequence[Point]) -> None:
    """Give an `equal` to each point whose models were free to end up at different rates.

    It moves every model's threshold to one rate on the measured rows, near those that they have.
    """
    chosen = [p for p in points if p.is_validated or p.target.is_cheapest]
    if free := [point for point in chosen if len(point.flagged) > 1]:
        targets = [_at_mean_rate(point) for point in free]
        choice = replace(free[0].choice, targets=targets, validation=None, confidence=None)
        for point, equal in zip(free, points_of(free[0].samples, choice), strict=True):
            point.equal = equal if equal.flagged.keys() == point.flagged.keys() else None


def _at_mean_rate(point: Point) -> Target:
    limit = point.target.limit or LIMITS["max_fpr"]
    held, allowed = point.measures[limit.held[0]], point.limit if point.target.rule else 0.0
    rates = [held.value(sample.summary) for sample in point.flagged.values()]
    known = [rate for rate in rates if not math.isnan(rate)] or [allowed]
    kind = type(limit.rule(allowed))
    looser = max if kind.is_cap else min
    return replace(point.target, limit=limit, rule=kind(looser(allowed, sum(known) / len(known))))
