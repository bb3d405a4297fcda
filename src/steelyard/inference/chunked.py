"""Estimates from rows in chunks, by the methods that rows in memory get."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.chunked.ranges import Ranges
from steelyard.chunked.rows import CLUSTERS, GROUPS, Chunk, Rows, added
from steelyard.chunked.sample import ChunkedSample, PooledSample
from steelyard.inference import closed_form
from steelyard.inference.estimation import Estimator
from steelyard.inference.readings import Found, Reading
from steelyard.inference.resampling import POOLS, pool_of
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Measure
from steelyard.metrics.formula import Ratio
from steelyard.summaries.sample import Pools, Sample
from steelyard.summaries.score_sample import ScoreSample
from steelyard.support.arrays import Array, Floats, Ints
from steelyard.support.progress import tracked


class ChunkedEstimator(Estimator):
    """Of `clusters` it holds only the highest number: each chunk has those of its own rows."""

    @classmethod
    def of(cls, source: Rows, settings: Settings) -> "ChunkedEstimator":
        return cls(settings, np.array([_count_clusters(source) - 1]) if source.clustered else None)

    def closed_forms(
        self, sample: Sample, measures: Sequence[Measure], method: str
    ) -> dict[Measure, Found | None]:
        found = super().closed_forms(sample, measures, method)
        if not isinstance(sample, PooledSample) or method not in ("auto", "t"):
            return found
        ratios = {m: _single_ratio(m, sample) for m in measures if found[m] is None}
        means = {m: ratio for m, ratio in ratios.items() if ratio is not None}
        if means:
            moments = added(sample.each(partial(_moments, means, None)))
            for (measure, ratio), sums in zip(means.items(), moments, strict=True):
                baseline, tail = measure.baseline(sample.summary), self.settings.tail
                with np.errstate(all="ignore"):
                    found[measure] = closed_form.of_mean(
                        measure, ratio, sums, baseline, method, tail
                    )
        return found

    def read_groups(self, sample: Sample, groups: Ints, measure: Measure) -> list[Reading]:
        """`groups` gives a number to each of the source's groups, and not to each row."""
        assert isinstance(sample, PooledSample)
        groups, ratio = groups.astype(np.intp), _single_ratio(measure, sample)
        if self.independent(sample) and ratio is not None:
            totals = partial(_group_totals, measure, groups)
            part, whole = added(sample.each(totals, more=[GROUPS]))
            sums = ratio._replace(part=part, whole=whole)
            if np.isfinite(sums.part).all():
                moments = partial(_moments, {measure: sums}, groups)
                return self.group_readings(
                    measure, sample, sums, lambda: added(sample.each(moments, more=[GROUPS]))[0]
                )
        pools = Pools(partial(pool_of, seed=self.settings.seed), POOLS)
        by_cells = self.independent(sample) and sample.cells() is not None
        parts = sample.parts(groups, None if by_cells else pools)
        readings = []
        for part in tracked(parts, "Groups", int(groups.max()) + 1):
            units = np.arange(len(part.drawing((), pools).sizes))
            within = self if self.clusters is None else replace(self, clusters=units)
            readings += within.read(part, [measure])
        return readings


def _single_ratio(measure: Measure, sample: ChunkedSample) -> Ratio | None:
    ratio = None if measure.view else measure.ratio(sample.summary)
    if ratio is None or np.ndim(ratio.whole):
        return None
    # Workers get the two sums, and no function that would lead back to the sample.
    return ratio._replace(infinite_rows=None)


def _terms(measure: Measure, sample: Sample) -> Ratio:
    terms = measure.ratio(sample.by_row())
    assert terms is not None
    return terms


def _padded(sums: Any, groups: Ints) -> Floats:
    """Sums by group, also for the last groups, which a chunk may lack."""
    sums = np.array(sums, np.float64)
    return np.pad(sums, [(0, 0), (0, int(groups.max()) + 1 - sums.shape[1])])


def _group_totals(measure: Measure, groups: Ints, chunk: Chunk, sample: Sample) -> Floats:
    terms, of_row = _terms(measure, sample), groups[chunk[GROUPS].codes]
    return _padded(closed_form.ratio_totals(terms, of_row)[:2], groups)


def _moments(
    totals: dict[Measure, Ratio], groups: Ints | None, chunk: Chunk, sample: Sample
) -> Floats:
    of_row = None if groups is None else groups[chunk[GROUPS].codes]
    each = [closed_form.moments(_terms(m, sample), sums, of_row) for m, sums in totals.items()]
    return np.array(each if groups is None else [_padded(sums, groups) for sums in each])


def _count_clusters(source: Rows) -> int:
    """The clusters are counted, and remembered if they are few enough to be a pool each."""
    hashes: Array = np.zeros(0, np.uint64)
    for some in source.each(lambda c: np.unique(c.cluster_hashes())[: POOLS + 1], [CLUSTERS]):
        hashes = np.union1d(hashes, some)[: POOLS + 1]
    if len(hashes) <= POOLS:
        source.few_clusters = hashes
        return len(hashes)

    def as_scores(chunk: Chunk) -> ScoreSample:
        return ScoreSample(np.ones(len(chunk), bool), chunk.cluster_hashes(), None)

    return sum(Ranges(source, as_scores, [CLUSTERS]).each(lambda part: len(part.steps().gains)))
