"""Each operating point of a detector: its thresholds, and what is estimated at them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from steelyard.analysis.data import ByRun, Samples, any_run, by_run
from steelyard.analysis.estimand import Estimand
from steelyard.content.points import NOT_ALLOWED_FOR, at_point
from steelyard.metrics.decisions import amount_caught
from steelyard.metrics.declaration import Measure
from steelyard.metrics.labels import SHARE_FLAGGED
from steelyard.metrics.lookup import named
from steelyard.metrics.options import check_options
from steelyard.metrics.thresholds import cheapest_threshold, guaranteed, threshold_by
from steelyard.results import Undefined
from steelyard.summaries.amounts import amounts_of, largest_stake
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.labels import Labels
from steelyard.summaries.rules import Alerts, Rule
from steelyard.summaries.scores import Scores
from steelyard.summaries.terms import class_factors
from steelyard.support.arrays import Numbers
from steelyard.support.display import exact_percent
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property
from steelyard.tasks.parts.targets import LIMITS, Target

COST, AMOUNT, FPR = "expected_cost", "amount_caught", "false_positive_rate"
RATIOS = "positive_likelihood_ratio", "negative_likelihood_ratio"
_RATES = "recall", FPR, "precision", "specificity", "negative_predictive_value"
_SUMMARIES = "f1", "mcc", "accuracy"


@dataclass(frozen=True)
class _AlertsInUse(Alerts):
    """A share of the rows where the model is used. `factors` weigh the classes to its base rate."""

    factors: tuple[float, ...] = (1, 1)

    def counted(self, negatives: Numbers, positives: Numbers) -> Numbers:
        return self.factors[0] * negatives + self.factors[1] * positives


@dataclass(frozen=True)
class ThresholdSettings:
    """Which operating points to report, and how."""

    targets: Sequence[Target]
    validation: ByRun[Scores] | None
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

    def recorded(self) -> dict[str, Any]:
        chosen_on = "same rows" if self.validation is None else "validation"
        given = {"confidence": self.confidence, "base_rate": self.base_rate, **self.costs}
        if self.validation is not None:
            given["validation_rows"] = any_run(self.validation).source.observations
        return {"chosen_on": chosen_on, **given}


@dataclass(frozen=True, eq=False)
class ReportedPoint:
    """One operating point of every model. Each training run has a threshold of its own."""

    target: Target
    samples: ByRun[Scores]
    settings: ThresholdSettings
    # The rule to follow on the rows that choose the threshold.
    rule: Rule | Undefined | None

    @property
    def is_validated(self) -> bool:
        return self.target.is_chosen and self.settings.validation is not None

    @property
    def is_on_same_rows(self) -> bool:
        return self.target.is_chosen and not self.is_validated

    @property
    def _is_for_base_rate(self) -> bool:
        return isinstance(self.rule, _AlertsInUse)

    @property
    def allows_for_choice(self) -> bool:
        """Whether the intervals allow for the threshold's being chosen on these rows."""
        return self.is_on_same_rows and isinstance(self.rule, Rule) and not self._is_for_base_rate

    @property
    def held(self) -> tuple[str, ...]:
        return self.target.limit.held if self.target.limit else ()

    @property
    def limit(self) -> float:
        """The target's limit, as a rate on the measured rows."""
        return _limit_on(self.samples, self.target)

    @property
    def _prices(self) -> dict[str, Any]:
        return {**self.settings.costs, "base_rate": self.settings.base_rate}

    @cached_property
    def thresholds(self) -> ByRun[float]:
        if (given := self.target.thresholds) is not None:
            return {model: [given[model]] * len(runs) for model, runs in self.samples.items()}
        rule, chosen_on = self.rule, self.settings.validation or self.samples
        if rule is None:
            return by_run(partial(cheapest_threshold, **self._prices), chosen_on)
        return by_run(lambda rows: threshold_by(rows, rule), chosen_on)

    @cached_property
    def why_none(self) -> Undefined | None:
        """Why there is no threshold, which lies in the truth and so holds for every model."""
        every = (threshold for runs in self.thresholds.values() for threshold in runs)
        return next((each for each in every if isinstance(each, Undefined)), None)

    @cached_property
    def tags(self) -> dict[str, dict[str, float]]:
        is_in_key = "threshold" in self.target.at
        return {m: {} if is_in_key else {"threshold": t[0]} for m, t in self.thresholds.items()}

    @cached_property
    def flagged(self) -> ByRun[Labels]:
        each = self.samples.items()
        return {m: list(map(Scores.flagging, runs, self.thresholds[m])) for m, runs in each}

    @cached_property
    def _chosen(self) -> Samples | None:
        if not (isinstance(rule := self.rule, Rule) and self.allows_for_choice):
            return None
        return by_run(lambda sample: sample.chosen(rule), self.samples)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        is_clinical = self.settings.is_clinical or "min_recall" in self.target.at
        measures = [named(name) for name in (*_RATES, *RATIOS * is_clinical, *_SUMMARIES)]
        if "max_alerts" in self.target.at:
            in_use = {"base_rate": self.settings.base_rate} if self._is_for_base_rate else {}
            measures += [SHARE_FLAGGED.under().but(**in_use)]
        measures += [named(COST, **self._prices)] if self.settings.costs else []
        return {measure.metric.name: measure for measure in measures}

    @cached_property
    def estimands(self) -> dict[str, Estimand]:
        if self.why_none is not None:
            return {}
        estimands = {name: self.estimand(measure) for name, measure in self.measures.items()}
        for name in (*self.held, FPR):
            estimands[name] = replace(estimands[name], baselines=dict.fromkeys(self.samples))
        if self.settings.has_amounts:
            amounts = by_run(amounts_of, self.flagged)
            measure = self._with_caveat(amount_caught(largest_stake(any_run(amounts))))
            # Flagging at random catches the same share of the money as of the positives.
            recall = self.measures["recall"]
            baselines = estimands["recall"].baselines or {
                model: float(np.mean([recall.baseline(run.summary) for run in runs]))
                for model, runs in self.flagged.items()
            }
            fixed = replace(self._fixed(measure, amounts), baselines=baselines)
            estimands[AMOUNT] = self._matched(fixed)
        return estimands

    def estimand(self, measure: Measure) -> Estimand:
        """A label metric at this point. A threshold chosen on these rows widens or qualifies it."""
        estimand = self._matched(self._fixed(measure, self.flagged))
        if self.target.rule:
            baseline = self._baseline_within_limit(measure)
            estimand = replace(estimand, baselines=dict.fromkeys(self.samples, baseline))
        if measure.metric.name in self.held:
            # Ties keep a model from using all of its limit, which is no merit.
            counterpart = estimand.at_equal_rate or partial(self._counterpart, measure)
            estimand = replace(estimand, at_equal_rate=counterpart)
            # The rule holds this rate, so what is uncertain is that of the threshold on new rows.
            exact = self.is_validated and any_run(self.samples).source.independent
            exact &= not self._is_for_base_rate
            return replace(estimand, method="exact") if exact else estimand
        if self._chosen is None:
            return replace(estimand, measure=self._with_caveat(measure))
        if measure.metric.name not in RATIOS:
            return replace(estimand, samples=self._chosen, group_samples=self.flagged)
        # Likelihood ratios describe a test as it will be used: at this very threshold.
        return replace(estimand, at_equal_rate=partial(self._counterpart, measure))

    def _baseline_within_limit(self, measure: Measure) -> float | None:
        """The better of flagging at random as few rows as the limit allows, and as many."""
        assert self.target.rule is not None
        shares = np.array([0 if self.target.rule.is_cap else 1, self.limit])
        negatives, positives = any_run(self.samples).class_totals(1)
        random = Counts(
            *(size * share for size in (positives, negatives) for share in (shares, 1 - shares))
        )
        values = measure.values(Confusion.binary(random))
        values = np.where(np.abs(values) < 1e-12, 0, values)
        if np.isnan(values).all():
            return None
        return float(f"{values[np.nanargmax(measure.metric.merit(values))]:.15g}")

    @cached_property
    def _equal(self) -> "ReportedPoint | None":
        """This point with all thresholds moved to one rate, near those that the models have.

        None unless the models were free to end up at different rates.
        """
        if len(self.samples) < 2 or not self.target.is_chosen or self.allows_for_choice:
            return None
        limit, allowed = LIMITS["max_fpr"], 0.0
        if self.target.limit and not self._is_for_base_rate:
            limit, allowed = self.target.limit, self.limit
        held = self.measures[limit.held[0]]
        rates = [held.value(run.summary) for runs in self.flagged.values() for run in runs]
        known = [rate for rate in rates if not math.isnan(rate)] or [allowed]
        kind = type(limit.rule(allowed))
        rule = kind((max if kind.is_cap else min)(allowed, sum(known) / len(known)))
        targets = [replace(self.target, limit=limit, rule=rule)]
        settings = replace(self.settings, targets=targets, validation=None, confidence=None)
        (equal,) = operating_points(self.samples, settings)
        return equal if equal.why_none is None else None

    def _matched(self, estimand: Estimand) -> Estimand:
        # The cheapest threshold may have any rate: its cost already prices both errors.
        if self._equal is None or (self.target.is_cheapest and estimand.key.metric == COST):
            return estimand
        counterpart = cache(partial(self._equal._counterpart, estimand.measure))
        return replace(estimand, at_equal_rate=counterpart)

    def _counterpart(self, measure: Measure) -> Estimand:
        """A rate that is held equal is judged by what it buys, and so is a likelihood ratio."""
        alerts = [SHARE_FLAGGED.name] * ("max_alerts" in self.target.at)
        if self.target.limit and measure.metric.name in (*self.held, *RATIOS, *alerts):
            return self.estimands[self.target.limit.gain]
        return self._estimand_of(measure)

    def _estimand_of(self, measure: Measure) -> Estimand:
        usual = self.estimands.get(measure.metric.name)
        if usual and usual.measure.options == measure.options:
            return usual
        return self.estimand(measure)

    def _with_caveat(self, measure: Measure) -> Measure:
        qualified = measure.redeclared(caveat=NOT_ALLOWED_FOR)
        return qualified if self.is_on_same_rows else measure

    def _fixed(self, measure: Measure, samples: Samples) -> Estimand:
        title, at = measure.metric.title, self.target.at
        base_rate = measure.options.get("base_rate")
        if base_rate is not None and measure.metric.name in (COST, SHARE_FLAGGED.name):
            title += f" (base rate {exact_percent(base_rate)})"
        estimand = Estimand(
            measure, samples, at, title, long_title=at_point(title, at), tags=self.tags
        )
        if not self.target.is_chosen or (self.target.is_cheapest and estimand.key.metric == COST):
            return estimand
        fair = cache(lambda: (self._equal or self)._estimand_of(measure))
        return replace(estimand, at_fair_thresholds=fair, is_held=measure.metric.name in self.held)

    @property
    def accuracy(self) -> Estimand:
        """At these very thresholds, which say whether a row is right."""
        return self._fixed(self.measures["accuracy"], self.flagged)

    @property
    def compared(self) -> list[Estimand]:
        names = [] if self.target.is_cheapest else list(_RATES[:2])
        if limit := self.target.limit:
            names = [limit.gain, *limit.held[: self.is_validated]]
        return [self.estimands[name] for name in (*names, COST, AMOUNT) if name in self.estimands]

    @cached_property
    def by_group(self) -> list[Estimand]:
        """Groups are measured at the thresholds of the whole sample."""
        if not (usual := self.estimands):
            return []
        flagged = usual.get(SHARE_FLAGGED.name) or self._fixed(SHARE_FLAGGED.under(), self.flagged)
        shown = *map(usual.get, _RATES[:3]), flagged, usual.get(COST), usual.get(AMOUNT)
        return [estimand.in_groups for estimand in shown if estimand]


def _limit_on(samples: ByRun[Scores], target: Target) -> float:
    assert target.rule is not None
    return target.rule.limit(target.rule.counted(*any_run(samples).class_totals(1)))


def _at_base_rate(share: Alerts, rows: Scores, settings: ThresholdSettings) -> Rule | None:
    negatives, positives = rows.class_totals(1)
    if settings.base_rate is None or not (negatives and positives):
        return None
    if settings.confidence is not None:
        problem = "no share of alerts can be guaranteed at a base rate. Limit max_fpr instead."
        raise InputError(problem, "confidence")
    factors = class_factors(negatives, positives, settings.base_rate)
    return _AlertsInUse(share.most, factors=tuple(map(float, factors)))


def operating_points(samples: ByRun[Scores], settings: ThresholdSettings) -> list[ReportedPoint]:
    chosen_on = settings.validation or samples
    first, source = any_run(chosen_on), any_run(samples).source
    if settings.confidence is not None and (source.correlated or first.source.weighted):
        problem = (
            "the guarantee holds only for independent rows, without clusters, time or weights."
        )
        raise InputError(problem, "confidence")
    is_repeated = source.splits is not None and len(source.splits.names) > source.splits.folds
    if is_repeated and any(target.rule and target.rule.is_count for target in settings.targets):
        problem = "each repeat holds every row again, so give the limit as a share of the rows."
        raise InputError(problem, "max_alerts")
    if is_repeated and settings.confidence is not None and settings.validation is None:
        problem = "each repeat holds every row again, and the guarantee needs independent rows."
        raise InputError(f"{problem} Choose the threshold on validation rows.", "confidence")
    points = []
    for target in settings.targets:
        rule = target.rule
        if rule and settings.validation:
            # A number of alerts is meant for the measured rows, and other rows keep its share.
            rule = type(rule)(_limit_on(samples, target))
        followed = rule and guaranteed(first, rule, settings.confidence)
        if isinstance(target.rule, Alerts) and not target.rule.is_count:
            followed = _at_base_rate(target.rule, first, settings) or followed
        if isinstance(followed, Rule):
            by_run(partial(Scores.expect_rule, rule=followed), chosen_on)
        points.append(ReportedPoint(target, samples, settings, followed))
    for point in points:
        _ = point.thresholds
    return points
