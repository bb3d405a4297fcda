"""Intervals that need no resamples. They assume independent, unweighted rows."""

import math
from typing import Any

import numpy as np

from steelyard.inference import bounds, delong
from steelyard.inference.readings import Found, unscaled, without_spread
from steelyard.metrics.declaration import Measure
from steelyard.metrics.formula import Ratio, Share
from steelyard.summaries.sample import Sample
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Floats, Ints

# With fewer rows than this in a class, DeLong's variance is too unsteady to stand alone.
DELONG_FROM = 30
# The same holds where the wrongly ordered pairs add up to fewer rows than this.
_LOGIT_FROM = 3


def of_share(measure: Measure, share: Ratio, method: str, tail: float) -> Found:
    k, n = np.asarray(share.part, np.float64), np.asarray(share.whole, np.float64)
    if method != "auto":
        return Found(
            *unscaled(measure, *bounds.PROPORTION_METHODS[method](k, n, tail)), method, n, n
        )
    rare = np.minimum(k, n - k) < bounds.EXACT_BELOW
    ends = bounds.wilson(k, n, tail)
    if rare.any():
        ends = tuple(
            np.where(rare, *pair) for pair in zip(bounds.exact(k, n, tail), ends, strict=True)
        )
    return Found(*unscaled(measure, *ends), np.where(rare, "exact", "wilson"), n, n)


def row_terms(measure: Measure, sample: Sample) -> Ratio | None:
    """Each row's contribution to the two sums of a ratio."""
    if measure.view or measure.ratio(sample.summary) is None:
        return None
    rows = sample.by_row()
    return None if rows is None else measure.ratio(rows)


def group_sums(terms: Any, groups: Ints | None) -> Any:
    return np.sum(terms) if groups is None else np.bincount(groups, terms)


def ratio_totals(terms: Ratio, groups: Ints | None = None) -> Ratio:
    return terms._replace(
        part=group_sums(terms.part, groups), whole=group_sums(terms.whole, groups)
    )


def influence(terms: Ratio, totals: Ratio, groups: Ints | None = None) -> tuple[Floats, Any]:
    """How far each row moves a ratio of sums, and how many rows count, by group if given."""
    own = slice(None) if groups is None else groups
    value, whole = np.atleast_1d(np.divide(totals.part, totals.whole), totals.whole)
    moves = (terms.part - value[own] * terms.whole) / whole[own]
    return moves, group_sums((terms.whole > 0) | (terms.part != 0), groups)


def moments(terms: Ratio, totals: Ratio, groups: Ints | None = None) -> Floats:
    """The rows that count, and the sums of their influences' squares and cubes. These add up."""
    moves, rows = influence(terms, totals, groups)
    squares = moves * moves
    return np.array([rows, group_sums(squares, groups), group_sums(squares * moves, groups)])


def of_mean(
    measure: Measure, totals: Ratio, sums: Floats, baseline: Any, method: str, tail: float
) -> Found:
    """The interval of a ratio of sums, from its `moments`."""
    value = np.divide(totals.part, totals.whole)
    rows, second, third = sums[0].astype(np.int64), sums[1], sums[2]
    error = np.sqrt(second * rows / (rows - 1))
    if method == "t":
        half = bounds.t_quantile(rows - 1, tail) * error
        low, high = value - half, np.minimum(value + half, totals.most)
        return Found(*unscaled(measure, low, high), "t", rows, rows)
    if math.isfinite(totals.most):
        low, high = bounds.beta_bounds(value / totals.most, (error / totals.most) ** 2, rows, tail)
        return Found(low * totals.most, high * totals.most, "beta", rows, rows)
    flat = (np.sqrt(second * rows) <= 1e-12 * np.abs(value)) & np.isfinite(value)
    skew = np.where(flat, 0.0, third / second**1.5)
    spread = bounds.skew_t_bounds(value, error, skew, rows - 1, tail)
    alike = without_spread(measure, value, baseline, rows, tail)
    ends = (np.where(flat & (rows > 1), *pair) for pair in zip(alike, spread, strict=True))
    return Found(*unscaled(measure, *ends), "skew-t", rows, rows, skew)


def of_pairs(value: float, variance: float, steps: Steps, method: str, tail: float) -> Found:
    """The interval of a share of pairs, from DeLong's variance."""
    rows, fewer = steps.positives + steps.negatives, min(steps.positives, steps.negatives)
    if method == "delong":
        half = bounds.normal_quantile(tail) * math.sqrt(variance)
        return Found(np.maximum(value - half, 0), np.minimum(value + half, 1), method, rows, fewer)
    if fewer >= DELONG_FROM and variance > 0 and fewer * min(value, 1 - value) >= _LOGIT_FROM:
        half = bounds.t_quantile(fewer - 1, tail) * math.sqrt(variance) / (value * (1 - value))
        low, high = 1 / (1 + (1 - value) / value * np.exp([half, -half]))
        return Found(low, high, "delong-logit", rows, fewer)
    # One row of a class says nothing of its spread, so the largest possible is assumed.
    variance = value * (1 - value) / 2 if math.isnan(variance) else variance
    return Found(*bounds.beta_bounds(value, variance, fewer, tail), "delong-beta", rows, fewer)


def counts_pairs(measure: Measure, summary: Any) -> bool:
    pooled = measure.options.get("average") == "micro"
    return measure.metric.counts_pairs and isinstance(summary, Steps) and not pooled


def find(measure: Measure, sample: Sample, method: str, tail: float) -> Found | None:
    """The closed-form interval by this method, or None if the metric has none."""
    summary = sample.summary
    if measure.view:
        return None
    with np.errstate(all="ignore"):
        if counts_pairs(measure, summary) and method in ("auto", "delong"):
            value = np.float64(measure.value(summary))
            return of_pairs(value, delong.variance(summary), summary, method, tail)
        ratio = measure.ratio(summary)
        if isinstance(ratio, Share) and method in ("auto", *bounds.PROPORTION_METHODS):
            return of_share(measure, ratio, method, tail)
        single = ratio is not None and np.ndim(ratio.whole) == 0
        terms = row_terms(measure, sample) if single and method in ("auto", "t") else None
        if terms is not None:
            totals = ratio_totals(terms)
            return of_mean(
                measure, totals, moments(terms, totals), measure.baseline(summary), method, tail
            )
    return None
