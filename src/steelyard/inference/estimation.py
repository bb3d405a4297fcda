"""Estimates for a sample and its groups, each by the method that covers best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from steelyard.inference import closed_form, resampled
from steelyard.inference.readings import Found, Reading
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Measure
from steelyard.metrics.formula import Ratio, Share
from steelyard.results import Undefined
from steelyard.summaries.sample import Sample, distinct
from steelyard.support.arrays import Floats, Ints
from steelyard.support.progress import tracked


def method_on(samples: Sequence[Sample], method: str) -> str:
    """The name of a method that was applied to cells, which says so if they were merged."""
    return f"{method}-merged" if any(sample.merged for sample in samples) else method


@dataclass(frozen=True)
class Estimator:
    settings: Settings = field(default_factory=Settings)
    # Each row's cluster, numbered from 0 without gaps.
    clusters: Ints | None = None

    def independent(self, sample: Sample) -> bool:
        return self.clusters is None and not sample.weighted

    def closed_forms(
        self, sample: Sample, measures: Sequence[Measure], method: str
    ) -> dict[Measure, Found | None]:
        return {m: closed_form.find(m, sample, method, self.settings.tail) for m in measures}

    def read_each(self, sample: Sample, measures: Sequence[Measure]) -> list[list[Reading]]:
        """For each measure a reading, or one for each of its classes or outputs."""
        found: dict[Measure, Found | None] = dict.fromkeys(measures)
        if self.independent(sample):
            found = self.closed_forms(sample, measures, "auto")
        if rest := [measure for measure in measures if found[measure] is None]:
            drawn = resampled.find_all(rest, sample, self.clusters, self.settings)
            drawn = [replace(own, method=method_on([sample], own.method)) for own in drawn]
            found.update(zip(rest, drawn, strict=True))
        return [self.readings(m, sample, known) for m in measures if (known := found[m])]

    def read(self, sample: Sample, measures: Sequence[Measure]) -> list[Reading]:
        return [reading for (reading,) in self.read_each(sample, measures)]

    def readings(self, measure: Measure, sample: Sample, found: Found) -> list[Reading]:
        summary = measure.seen(sample.summary)
        value = measure.value(summary)
        values = value if isinstance(value, list) else [value]
        return found.readings(values, measure.baseline(summary), self.settings)

    def read_groups(self, sample: Sample, groups: Ints, measure: Measure) -> list[Reading]:
        """A reading for each group, numbered from 0 without gaps, as on that subset alone."""
        terms = closed_form.row_terms(measure, sample) if self.independent(sample) else None
        if terms is None or not np.isfinite(terms.part).all():
            members = np.split(
                np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1]
            )
            parts = tracked(members, "Groups", len(members))
            return [self.within(rows).read(sample.take(rows), [measure])[0] for rows in parts]
        totals = closed_form.ratio_totals(terms, groups)
        moments = partial(closed_form.moments, terms, totals, groups)
        return self.group_readings(measure, sample, totals, moments)

    def group_readings(
        self, measure: Measure, sample: Sample, totals: Ratio, moments: Callable[[], Floats]
    ) -> list[Reading]:
        """Closed-form readings of a ratio, from its two sums in each group."""
        with np.errstate(all="ignore"):
            if isinstance(totals, Share):
                found = closed_form.of_share(measure, totals, "auto", self.settings.tail)
            else:
                overall, tail = measure.baseline(sample.summary), self.settings.tail
                found = closed_form.of_mean(measure, totals, moments(), overall, "auto", tail)
            values = measure.resolved(totals).tolist()
        values = [Undefined(totals.reason) if value != value else value for value in values]
        return found.readings(values, np.nan, self.settings)

    def within(self, rows: Ints) -> "Estimator":
        if self.clusters is None:
            return self
        return Estimator(self.settings, distinct(self.clusters[rows])[1])
