"""A line of a report: one measure of every model, and its estimates as results and contrasts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from steelyard.inference.compare import Differences, holm
from steelyard.inference.estimates import Estimates, Request
from steelyard.metrics.declaration import AnySample, Measure, named
from steelyard.reports.training import run_counts
from steelyard.results import AtMost, Contrast, Result, Undefined
from steelyard.support.arrays import Floats, Label

# By model. None is the model of a fact about the data, such as the prevalence.
Samples = Mapping[Any, AnySample]
Labelled = list[tuple[str, Result]]


@dataclass(frozen=True, eq=False)
class Line:
    measure: Measure
    samples: Samples
    at: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    # Where the results go by another name than their metric's.
    name: str = ""
    # What each model's result was measured at besides, such as its threshold.
    model_at: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # Where the line's title needs more to stand alone, as in "recall at 1% budget".
    long_title: str = ""
    method: str = "auto"
    # The samples that groups are measured on, where the whole's choose their own threshold.
    group_samples: Samples | None = None
    # Each model's baseline on the whole sample, where a limit rules out the metric's own.
    baselines: Mapping[str, float | None] | None = None
    # Where each model's threshold was chosen from data: a line with all of them at one error rate.
    at_equal_rate: Callable[[], "Line"] | None = None
    # At such thresholds, this very measure with none of them the luckier. Groups are held to it.
    without_luck: Callable[[], "Line"] | None = None
    # The metric that the whole sample is compared on, if it only ranks the models as this one does.
    compared_as: str = ""

    @property
    def label(self) -> str:
        return self.title or self.measure.metric.title

    @property
    def long_label(self) -> str:
        return self.long_title or self.label

    @property
    def metric(self) -> str:
        return self.name or self.measure.metric.name

    @property
    def models(self) -> list[Any]:
        """The keys of `samples` are these or, with training runs, each model's runs."""
        return list(run_counts(self.samples))

    @property
    def runs(self) -> tuple[int, ...] | None:
        counts = tuple(run_counts(self.samples).values())
        return counts if len(counts) < len(self.samples) else None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.models)), 2))

    def of_models(self) -> "Line":
        """The line to read estimates with that have an entry for each model, and not each run."""
        return (
            replace(self, samples={m: self.samples[m] for m in self.models}) if self.runs else self
        )

    def in_groups(self) -> "Line":
        return self if self.group_samples is None else replace(self, samples=self.group_samples)

    def request(self, *, paired: bool = False, against_baseline: bool = False) -> Request:
        samples = list(self.samples.values())
        paired = paired and len(samples) > 1
        return Request(self.measure, samples, paired, against_baseline, self.method, self.runs)

    def results(
        self,
        estimates: Estimates,
        index: int,
        groups: Sequence[Label] = (None,),
        group_by: str | None = None,
    ) -> list[Result]:
        """One model's result in each group."""
        model = list(self.samples)[index]
        at, name = {**self.at, **self.model_at.get(model, {})}, self.metric
        own = [estimates.values, *estimates.bounds, estimates.names, estimates.n]
        own += [estimates.baseline, estimates.standard_error, estimates.caveats]
        columns = [column[index].tolist() for column in own]
        rows = np.nan_to_num(estimates.observations[index]).round().astype(np.int64).tolist()
        return [
            Result(
                model, name, value, low, high, method, n,
                baseline if baseline == baseline else None, at, group,
                low if low != low else error, None if low != low else caveat, count, group_by,
            )
            for group, count, value, low, high, method, n, baseline, error, caveat in zip(
                groups, rows, *columns, strict=True
            )
        ]  # fmt: skip

    def contrasts(
        self,
        tests: Differences,
        sides: Sequence[tuple[str, Any]],
        groups: Sequence[Label] | None = None,
        group_by: str | None = None,
        tested: int = 0,
    ) -> list[Contrast]:
        """With p-values adjusted for one another, or for `tested` of which these are the least."""
        unseen = np.ones(max(tested - len(sides), 0))
        adjusted: Floats = holm(np.append(tests.p_value, unseen))[: len(sides)]
        clear = holm(np.append(tests.p_of_lead, unseen))[: len(sides)] < 1 - tests.settings.level
        winners = np.where(clear, np.where(tests.a_leads, "a", "b"), "").tolist()
        made = []
        places = [None] * len(sides) if groups is None else groups
        for (a, b), group, test, p, won in zip(
            sides, places, tests.comparisons(), adjusted.tolist(), winners, strict=True
        ):
            if isinstance(test.p_value, Undefined | AtMost):
                p = test.p_value if math.isnan(p) else AtMost(p)
            made.append(Contrast(self.metric, self.at, a, b, test, p, won or None, group, group_by))
        return made


def lines_of(names: Sequence[str], samples: Samples, **options: Any) -> list[Line]:
    """A line for each metric, by any of its names."""
    return [Line(named(name, **options), samples) for name in names]


def counted(model: str | None, name: str, value: float, **at: Any) -> Result:
    amount = int(value) if value == int(value) else float(value)
    return Result(model, name, amount, method="count", at=at)


def worst_first(results: Sequence[Result], measure: Measure) -> list[int]:
    """Positions by value, the larger of equal groups first and the undefined last."""
    values = measure.metric.merit(np.array([result.value for result in results], np.float64))
    sizes = np.array([result.n or 0 for result in results], np.float64)
    order: list[int] = np.lexsort((-sizes, values)).tolist()
    return order
