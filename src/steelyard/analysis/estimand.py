"""An estimand: one measure of every model, and its estimates as the rows of a report."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, repeat
from typing import Any

import numpy as np

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.data import Samples
from steelyard.content.keys import At, Key, named_tuples
from steelyard.content.rows import ComparisonRow, Result
from steelyard.inference.compare import Differences, holm
from steelyard.inference.estimates import Estimates, Request
from steelyard.metrics.declaration import Measure
from steelyard.metrics.lookup import named
from steelyard.results import AtMost, Undefined
from steelyard.support.lazy import cached_property

_NO_TAGS, _NONE = At(), np.array(None)


@dataclass(frozen=True, eq=False)
class Estimand:
    measure: Measure
    samples: Samples
    at: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    # Where the results go by another name than their metric's.
    name: str = ""
    # Where the title needs more to stand alone, as in "recall at 1% budget".
    long_title: str = ""
    # At an operating point, what each model's results tell beside their key: a chosen threshold.
    tags: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    method: str = "auto"
    # Each model's baseline on the whole sample, where a limit rules out the metric's own.
    baselines: Mapping[str, float | None] | None = None
    # The metric that the whole sample is compared on, if it only ranks the models as this one does.
    compared_as: str = ""
    # Whether it has a value only on all the rows, as a mean over their groups does.
    only_whole: bool = False
    # Whether each model's value depends on which others have one, as a rating does.
    is_relative: bool = False
    # The rest is for thresholds that were chosen from data.
    # The samples that groups are measured on, where the whole's choose their own threshold.
    group_samples: Samples | None = None
    # The estimand on which a winner must also win, with all thresholds at one error rate.
    at_equal_rate: Callable[[], "Estimand"] | None = None
    # This very measure with no model's threshold the luckier. Winners in groups are held to it.
    at_fair_thresholds: Callable[[], "Estimand"] | None = None
    # The thresholds were chosen to hold this rate, so any lead on the whole sample is theirs.
    is_held: bool = False

    @property
    def label(self) -> str:
        return self.title or self.measure.metric.title

    @property
    def long_label(self) -> str:
        return self.long_title or self.label

    @cached_property
    def key(self) -> Key:
        return Key(self.name or self.measure.metric.name, At(self.at))

    def key_of(self, model: str | None, against: Any = None) -> Key:
        return Key(self.key.metric, self.key.at, model, against)

    @cached_property
    def models(self) -> list[Any]:
        return list(self.samples)

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.samples)), 2))

    @property
    def pair_keys(self) -> list[Key]:
        metric, at, *_ = self.key
        return [Key(metric, at, a, b) for a, b in combinations(self.samples, 2)]

    @property
    def is_of_models(self) -> bool:
        """False for a fact about the data, such as the prevalence."""
        return None not in self.samples

    @property
    def is_at_threshold(self) -> bool:
        """Whether it is measured at an operating point of a detector."""
        return bool(self.tags)

    @property
    def is_of_all_rows(self) -> bool:
        """A number of alerts is for all rows, so no group or period has it."""
        return bool(self.measure.rule and self.measure.rule.is_count)

    @property
    def has_paired_baseline(self) -> bool:
        is_chosen = "max_fpr" in self.at or any(self.tags.values())
        return self.measure.metric.baseline is not None and not is_chosen

    @cached_property
    def in_groups(self) -> "Estimand":
        if self.group_samples is None:
            return self
        return replace(self, samples=self.group_samples, group_samples=None)

    def of_models(self, models: Sequence[str]) -> "Estimand":
        return replace(self, samples={model: self.samples[model] for model in models})

    def request(self, *, paired: bool = False, against_baseline: bool = False) -> Request:
        samples = [sample for runs in self.samples.values() for sample in runs]
        runs = tuple(map(len, self.samples.values())) if len(samples) > len(self.samples) else None
        paired = paired and len(samples) > 1
        return Request(self.measure, samples, paired, against_baseline, self.method, runs)

    def results(self, estimates: Estimates, by: Breakdown | None = None) -> list[Result]:
        """Each model's result on the whole sample, or else its results in each group in turn."""
        keys = [self.key_of(model) for model in self.samples]
        tags = [self.tags.get(model, _NO_TAGS) for model in self.samples]
        if by is not None:
            keys = [part for key in keys for part in by.keys(key)]
            tags = [{**t, **by.tags[g]} if g in by.tags else t for t in tags for g in by.groups]
        (low, high), baseline = estimates.bounds, estimates.baseline
        has_no_bounds = np.isnan(low.astype(np.float64))
        arrays = [estimates.values, low, high, estimates.names, estimates.n]
        arrays += [
            np.where(np.isnan(baseline), _NONE, baseline),
            np.where(has_no_bounds, low, estimates.standard_error),
            np.where(has_no_bounds, _NONE, estimates.caveats),
            np.nan_to_num(estimates.observations).round().astype(np.int64),
        ]
        return named_tuples(Result, keys, *(a.ravel().tolist() for a in arrays), tags, repeat(()))


def comparison_rows(tests: Differences, keys: Sequence[Key], more: int = 0) -> list[ComparisonRow]:
    """With p-values that are adjusted for one another, and for so many `more` tests."""
    adjusted, of_lead = (
        holm(np.append(p_values, np.ones(more)))[: len(keys)]
        for p_values in (tests.p_value, tests.p_of_lead)
    )
    clear = of_lead < 1 - tests.settings.level
    winners = np.where(clear, np.where(tests.a_leads, "a", "b"), "").tolist()
    each = zip(keys, tests.comparisons(), adjusted.tolist(), winners, strict=True)
    rows = []
    for key, test, p_value, winner in each:
        if isinstance(test.p_value, Undefined | AtMost):
            p_value = test.p_value if math.isnan(p_value) else AtMost(p_value)
        rows.append(ComparisonRow(key, test, p_value, winner or None))
    return rows


def estimands_of(names: Sequence[str], samples: Samples, **options: Any) -> list[Estimand]:
    """One for each metric, by any of its names."""
    return [Estimand(named(name, **options), samples) for name in names]
