"""Intervals from the moments of resampled values. One set of draws serves every metric."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from steelyard.inference import bounds
from steelyard.inference.readings import Found, scaled_range, unscaled, without_spread
from steelyard.inference.resampling import plan, resample, unit_count
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Measure
from steelyard.metrics.formula import PLAIN, Share
from steelyard.summaries.sample import Sample
from steelyard.support.arrays import Floats, Ints


def power_sums(gaps: Floats) -> Floats:
    """The count, sum, sum of squares and sum of cubes of the finite values of each column."""
    usable = np.isfinite(gaps)
    gaps = np.where(usable, gaps, 0.0)
    squares = gaps * gaps
    return np.array([power.sum(axis=0) for power in (usable, gaps, squares, squares * gaps)])


def moments(sums: Floats) -> tuple[Any, Any, Any]:
    """Mean, variance and skewness from `power_sums`."""
    mean, second, third = sums[1:] / sums[0]
    variance = np.maximum(second - mean * mean, 0)
    return mean, variance, (third - 3 * mean * variance - mean**3) / variance**1.5


def effective_units(relative_variance: Any, units: int) -> Any:
    """How many equal units a total is worth, from how much it varies between resamples.

    This is Kish's (Σs)² / Σs² over the units' totals s, without needing those totals.
    """
    return 1 / (relative_variance + 1 / units)


class _Tracker:
    """One measure's value on the sample, and how resamples stray from it."""

    def __init__(self, measure: Measure, sample: Sample, independent: bool) -> None:
        self.measure = measure
        self.summary = measure.seen(sample.summary)
        self.independent = independent
        with np.errstate(all="ignore"):
            self.value = measure.metric.scale.forward(np.array(measure.value(self.summary)))
        self.support = measure.support(self.summary)

    def sums(self, resamples: Any) -> Floats:
        gaps = self.measure.metric.scale.forward(self.measure.values(resamples)) - self.value
        if self.independent:
            return power_sums(gaps)[None]
        # Several outputs may share one support.
        shifts = (self.measure.support(resamples) / self.support - 1).T
        return np.array([power_sums(gaps), power_sums(np.broadcast_to(shifts, gaps.T.shape).T)])

    def found(
        self, sums: Floats, sample: Sample, clusters: Ints | None, settings: Settings
    ) -> Found:
        measure, value, tail = self.measure, self.value, settings.tail
        bias, variance, skew = moments(sums[0])
        units = rows = self.support
        if not self.independent:
            units = effective_units(moments(sums[1])[1], unit_count(sample, clusters))
            rows = (
                units if clusters is None else np.maximum(self.support / sample.mean_weight, units)
            )
        flat = variance <= (1e-12 * value) ** 2
        ratio = measure.ratio(self.summary)
        least, most = scaled_range(measure)
        most = min(most, ratio.most) if ratio else most
        units, rows = np.fmax(units, 1), np.fmax(rows, 1)
        if math.isfinite(most - least):
            span = most - least
            share, variance = (value - least) / span, variance / span**2
            if clusters is not None:
                variance = variance * bounds.small_sample_factor(units, tail) ** 2
            if isinstance(ratio, Share):
                variance = np.maximum(variance, share * (1 - share) / (rows + 1))
            rows = np.where(
                flat, units, rows * measure.metric.family.evenness(measure, self.summary)
            )
            low, high = (
                least + span * end for end in bounds.beta_bounds(share, variance, rows, tail)
            )
            method, skew = "bootstrap-beta", 0.0
        else:
            error = np.sqrt(variance * units / np.maximum(units - 1, 1))
            spread = bounds.skew_t_bounds(value, error, skew, units - 1, tail)
            alike = without_spread(measure, value, measure.baseline(self.summary), units, tail)
            low, high = (np.where(flat, *pair) for pair in zip(alike, spread, strict=True))
            # Only the skew of a sum shows a long tail, and only past the noise of resampling.
            is_sum = ratio is not None or measure.metric.scale is PLAIN
            clear = np.maximum(np.abs(skew) - math.sqrt(6 / settings.reps), 0)
            method, skew = "bootstrap-skew-t", np.where(flat, 0.0, clear * is_sum)
        # Resamples overshoot the sample as the sample does the truth.
        low, high = low - np.maximum(bias, 0), np.minimum(high - np.minimum(bias, 0), most)
        if measure.metric.folded:
            # A sum of absolute gaps overshoots a truth of 0 further than its resamples show, and
            # the rows that would close the gaps may not have come up yet.
            low = low - np.maximum(2 * bias, 0) - bounds.unseen_share(units, tail) / 2
        used = sums[0][0]
        unknown = (used < 2) | (clusters is not None and unit_count(sample, clusters) < 2)
        ends = unscaled(measure, np.where(unknown, np.nan, low), high)
        n = ratio.whole if isinstance(ratio, Share) else sample.rows
        return Found(*ends, method, n, units, skew, settings.reps, used)


def find_all(
    measures: Sequence[Measure], sample: Sample, clusters: Ints | None, settings: Settings
) -> list[Found]:
    independent = clusters is None and not sample.weighted
    trackers = [_Tracker(measure, sample, independent) for measure in measures]
    direct = [tracker for tracker in trackers if tracker.measure.view is None]
    views = list(dict.fromkeys(m.view for m in measures if m.view is not None))

    def statistic(resamples: Any) -> tuple[list[Floats], list[Floats]]:
        return [t.sums(resamples) for t in direct], [view.extract(resamples) for view in views]

    totals: dict[_Tracker, Any] = dict.fromkeys(direct, 0)
    extracted = []
    drawing = plan([sample], clusters, pool_seed=settings.seed)
    for sums, extracts in resample(drawing, settings, statistic):
        extracted.append(extracts)
        for tracker, block in zip(direct, sums, strict=True):
            totals[tracker] = totals[tracker] + block
    with np.errstate(all="ignore"):
        for view, parts in zip(views, zip(*extracted, strict=True), strict=True):
            seen = view.summary(np.concatenate(parts))
            totals.update({t: t.sums(seen) for t in trackers if t.measure.view == view})
        return [tracker.found(totals[tracker], sample, clusters, settings) for tracker in trackers]
