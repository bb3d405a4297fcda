"""Paired tests of the difference between two models, or between one and doing nothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.inference import bounds, closed_form, delong
from steelyard.inference.estimation import Estimator, method_on
from steelyard.inference.resampled import effective_units
from steelyard.inference.resampling import plan, resample, swap_plan, unit_count
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Measure
from steelyard.metrics.formula import PLAIN, Ratio, Share
from steelyard.results import Comparison, Undefined
from steelyard.summaries.label_sample import LabelSample
from steelyard.summaries.sample import Sample
from steelyard.summaries.sums import TermSample
from steelyard.support.arrays import Floats
from steelyard.support.errors import InputError

METHODS = "auto", "bootstrap", "delong", "mcnemar", "permutation", "t"
CLOSED_FORMS = {
    "delong": "ROC AUC of one score a row",
    "mcnemar": "accuracy and other shares of the same rows",
    "t": "means of per-row terms",
}

_GUARDED_ROWS = 2000
# Differences this close, relative to their size, are the same but for rounding.
_ROUNDING = 1e-9

# Two models by position. The second is None for the do-nothing baseline.
Pair = tuple[int, int | None]


def compare_all(
    estimator: Estimator,
    samples: Sequence[Sample],
    measures: Sequence[Measure],
    pairs: Sequence[Pair],
    method: str = "auto",
) -> list[list[Comparison]]:
    """For each measure, the comparison of each pair. Resamples are drawn once for them all."""
    settings = estimator.settings
    done: dict[tuple[Measure, Pair], Comparison] = {}
    waiting: dict[tuple[Measure, Pair], float] = {}
    for measure in measures:
        for a, b in pairs:
            other = None if b is None else samples[b]
            difference = _difference(measure, samples[a], other)
            if isinstance(difference, Undefined):
                chosen = "bootstrap" if method == "auto" else method
                done[measure, (a, b)] = _unknown(difference, difference, settings, chosen)
            elif test := _closed_form(estimator, measure, samples[a], other, difference, method):
                done[measure, (a, b)] = test
            else:
                waiting[measure, (a, b)] = difference
    if waiting:
        done.update(_bootstrap(estimator, samples, waiting))
    for (measure, (a, b)), difference in waiting.items():
        test = done[measure, (a, b)]
        if b is not None and method == "permutation":
            p_value = _permutation_p(estimator, measure, samples[a], samples[b], difference)
            done[measure, (a, b)] = replace(test, p_value=p_value, method=method)
        elif b is not None and method == "auto" and _is_guarded(estimator, samples[a], test):
            p_value = _permutation_p(estimator, measure, samples[a], samples[b], difference)
            if p_value > max(test.p_value, 1 / (settings.reps + 1)):
                done[measure, (a, b)] = replace(test, p_value=p_value)
    return [[done[measure, pair] for pair in pairs] for measure in measures]


def _is_guarded(estimator: Estimator, sample: Sample, test: Comparison) -> bool:
    """On few rows the bootstrap alone cries wolf, so the permutation test has to agree."""
    small = estimator.clusters is None and sample.rows <= _GUARDED_ROWS
    return small and test.p_value < 0.2 and isinstance(sample, LabelSample | TermSample)


def _difference(measure: Measure, a: Sample, b: Sample | None) -> float:
    summary = measure.seen(a.summary)
    first = measure.value(summary)
    second = measure.baseline(summary) if b is None else measure.value(measure.seen(b.summary))
    for value in (first, second):
        if isinstance(value, Undefined):
            return value
    difference = float(first) - float(second)
    return Undefined("both values are infinite") if math.isnan(difference) else difference


def _unknown(difference: float, why: Undefined, settings: Settings, method: str) -> Comparison:
    return Comparison(difference, why, why, why, settings.level, method)


def _closed_form(
    estimator: Estimator,
    measure: Measure,
    a: Sample,
    b: Sample | None,
    difference: float,
    method: str,
) -> Comparison | None:
    if method in ("bootstrap", "permutation"):
        return None
    settings = estimator.settings
    if not estimator.independent(a):
        if method == "auto":
            return None
        raise not_independent(method)
    test = None
    with np.errstate(all="ignore"):
        if method in ("auto", "delong") and closed_form.counts_pairs(measure, a.summary):
            test = _delong(a, b, difference, settings, method)
        elif b is not None and method != "delong":
            test = _by_row_terms(measure, a, b, difference, settings, method)
    if test is None and method != "auto":
        raise InputError(f"{method!r} is for {CLOSED_FORMS[method]}. Use 'auto'.", "method")
    if test is None:
        return None
    widest = measure.bounds[1] - measure.bounds[0]
    if isinstance(test.low, Undefined):
        return None if method == "auto" else test
    return replace(test, low=max(test.low, -widest), high=min(test.high, widest))


def not_independent(method: str) -> InputError:
    problem = f"{method!r} assumes independent, unweighted rows."
    return InputError(f"{problem} With clusters or weights, use 'auto'.", "method")


def _symmetric(
    difference: float, error: float, freedom: float, settings: Settings, method: str
) -> Comparison:
    if not math.isfinite(error):
        why = Undefined("the difference is infinite" if math.isinf(difference) else "too few rows")
        return _unknown(difference, why, settings, method)
    half = float(bounds.t_quantile(freedom, settings.tail)) * error
    statistic = difference / error if error else math.inf if difference else 0.0
    p_value = bounds.two_sided_p(statistic, freedom)
    return Comparison(
        difference, difference - half, difference + half, p_value, settings.level, method
    )


def _delong(
    a: Sample, b: Sample | None, difference: float, settings: Settings, method: str
) -> Comparison | None:
    if method == "auto" and min(a.summary.positives, a.summary.negatives) < closed_form.DELONG_FROM:
        return None
    variance = delong.variance(a.summary) if b is None else delong.paired_variance(a, b)
    if variance is None or (method == "auto" and difference and not variance):
        return None
    name = "delong" if b is None else method_on([a, b], "delong")
    return _symmetric(difference, math.sqrt(variance), math.inf, settings, name)


def _by_row_terms(
    measure: Measure, a: Sample, b: Sample, difference: float, settings: Settings, method: str
) -> Comparison | None:
    if measure.metric.scale is not PLAIN:
        return None
    first, second = (None if measure.view else measure.ratio(s.summary) for s in (a, b))
    if first is None or second is None:
        return None
    if method != "t" and isinstance(first, Share):
        counts = a.add_up(partial(_of_row_terms, measure, _disagreements), b)
        if counts is None or counts[0]:
            return None
        return _mcnemar(int(counts[1]), int(counts[2]), float(first.whole), difference, settings)
    squared_gaps = partial(_squared_gaps, Ratio(*first[:2]), Ratio(*second[:2]))
    sums = (
        None if method == "mcnemar" else a.add_up(partial(_of_row_terms, measure, squared_gaps), b)
    )
    if sums is None:
        return None
    rows = max(sums[1:])
    error = float(np.sqrt(sums[0] * rows / (rows - 1)))
    if method == "auto" and difference and error <= 1e-12 * abs(difference):
        return None
    return _symmetric(difference, error, rows - 1, settings, "t")


def _of_row_terms(
    measure: Measure, function: Callable[[Ratio, Ratio], Floats], a: Sample, b: Sample
) -> Floats | None:
    first, second = (None if (rows := s.by_row()) is None else measure.ratio(rows) for s in (a, b))
    return None if first is None or second is None else function(first, second)


def _squared_gaps(totals_a: Ratio, totals_b: Ratio, first: Ratio, second: Ratio) -> Floats:
    """The sum of the squared gaps in influence, and the rows that count for each model."""
    moves_a, rows_a = closed_form.influence(first, totals_a)
    moves_b, rows_b = closed_form.influence(second, totals_b)
    return np.array([np.square(moves_a - moves_b).sum(), rows_a, rows_b])


def _disagreements(first: Ratio, second: Ratio) -> Floats:
    """The rows that are not plainly right or wrong for both, and those only a or b gets right."""
    unfit = first.whole != second.whole
    for terms in (first, second):
        unfit |= (terms.part != 0) & (terms.part != 1)
    return np.array(
        [np.sum(rows) for rows in (unfit, first.part > second.part, second.part > first.part)]
    )


def _mcnemar(
    only_a: int, only_b: int, rows: float, difference: float, settings: Settings
) -> Comparison:
    """The exact test, with Bonett and Price's (2012) interval."""
    from scipy.special import betainc

    fewer, more = sorted((only_a, only_b))
    p_value = 1.0 if fewer == more else min(2 * float(betainc(more, fewer + 1, 0.5)), 1.0)
    rows += 2
    centre = (only_a - only_b) / rows
    error = math.sqrt(((only_a + only_b + 2) / rows - centre**2) / rows)
    half = bounds.normal_quantile(settings.tail) * error
    low, high = min(centre - half, difference), max(centre + half, difference)
    return Comparison(difference, low, high, p_value, settings.level, "mcnemar")


def _bootstrap(
    estimator: Estimator,
    samples: Sequence[Sample],
    differences: dict[tuple[Measure, Pair], float],
) -> dict[tuple[Measure, Pair], Comparison]:
    settings, independent = estimator.settings, estimator.independent(samples[0])
    measures = list(dict.fromkeys(measure for measure, _ in differences))
    with_baseline = {measure for measure, (_, b) in differences if b is None}

    def statistic(*summaries: Any) -> list[Floats]:
        """For each measure: every model's values, the baseline, and the support."""
        blocks = []
        for measure in measures:
            seen = [measure.seen(summary) for summary in summaries]
            baseline = measure.baseline(seen[0]) if measure in with_baseline else np.nan
            support = np.nan if independent else measure.support(seen[0])
            blocks.append(
                np.array(np.broadcast_arrays(*map(measure.values, seen), baseline, support))
            )
        return blocks

    drawing = plan(samples, estimator.clusters, pool_seed=settings.seed)
    blocks = zip(*resample(drawing, settings, statistic), strict=True)
    draws = dict(zip(measures, map(np.hstack, blocks), strict=True))
    comparisons, pairs = {}, len({pair for _, pair in differences})
    for (measure, (a, b)), difference in differences.items():
        *values, baseline, support = draws[measure]
        units = float(measure.support(measure.seen(samples[a].summary)))
        with np.errstate(all="ignore"):
            if not independent:
                total = unit_count(samples[0], estimator.clusters)
                units = float(effective_units(np.var(support / units), total))
            gaps = values[a] - (baseline if b is None else values[b])
        test = _from_draws(difference, gaps, units, settings, pairs)
        comparisons[measure, (a, b)] = replace(test, method=method_on(samples, test.method))
    return comparisons


def _from_draws(
    difference: float, gaps: Floats, units: float, settings: Settings, pairs: int
) -> Comparison:
    """Percentiles and their p-value, both widened as Student's t is when the units are few."""
    gaps = np.sort(gaps[~np.isnan(gaps)])
    if not len(gaps) or (gaps.any() and not units >= 1.5):
        why = Undefined("too few rows or clusters" if len(gaps) else "no usable resample")
        return Comparison(
            difference, why, why, why, settings.level, "bootstrap", settings.reps, len(gaps)
        )
    units = units if units > 2 else 2
    z = bounds.normal_quantile(settings.tail) * bounds.small_sample_factor(units, settings.tail)
    tail = bounds.two_sided_p(z) / 2
    low, high = (bounds.sorted_percentile(gaps, p) for p in (tail, 1 - tail))
    beyond = min(np.count_nonzero(gaps <= 0), np.count_nonzero(gaps >= 0))
    one_sided = min((beyond + 1) / (len(gaps) + 1), 0.5)

    def widened_p(z: float) -> float:
        return max(bounds.two_sided_p(z * math.sqrt((units - 1) / units), units - 1), 1e-16)

    p_value = widened_p(bounds.normal_quantile(one_sided)) if difference else 1.0
    # Counting cannot give a p-value small enough to survive an adjustment for many pairs.
    spread = gaps.std() if np.isfinite(gaps).all() else 0
    if not beyond and p_value * pairs > settings.tail and spread > _ROUNDING * abs(difference):
        p_value = min(p_value, widened_p(difference / spread))
    if math.isclose(low, high, rel_tol=_ROUNDING):
        # Every row agrees, but rows too rare to have been seen may go the other way.
        low = high = difference * (1 - 2 * float(bounds.unseen_share(units, settings.tail)))
    low, high = min(low, difference), max(high, difference)
    return Comparison(
        difference, low, high, p_value, settings.level, "bootstrap", settings.reps, len(gaps)
    )


def _permutation_p(
    estimator: Estimator, measure: Measure, a: Sample, b: Sample, difference: float
) -> float:
    def gap(first: Any, second: Any) -> Floats:
        return measure.values(first) - measure.values(second)

    gaps = np.concatenate(
        list(resample(swap_plan(a, b, estimator.clusters), estimator.settings, gap))
    )
    gaps = np.abs(gaps[~np.isnan(gaps)])
    # A swap that gives the same difference may differ from it by rounding.
    as_large = np.count_nonzero(gaps >= abs(difference) * (1 - _ROUNDING))
    return float((as_large + 1) / (len(gaps) + 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment. Undefined p-values stay so and do not count as tests."""
    adjusted = list(p_values)
    order = sorted(
        (i for i, p in enumerate(p_values) if not math.isnan(p)), key=p_values.__getitem__
    )
    running = 0.0
    for rank, index in enumerate(order):
        running = max(running, min(p_values[index] * (len(order) - rank), 1.0))
        adjusted[index] = running
    return adjusted
