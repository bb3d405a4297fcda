"""The public functions for intervals and comparisons."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from steelyard.chunked.sample import ChunkedSample, out_of_core
from steelyard.inference import bounds, comparison, delong
from steelyard.inference.chunked import ChunkedEstimator
from steelyard.inference.estimation import Estimator
from steelyard.inference.functions import FUNCTIONS, as_measure
from steelyard.inference.resampling import plan, resample
from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.inputs.columns import as_array, check_between, check_same_rows, check_whole, numbers
from steelyard.inputs.labels import encode
from steelyard.metrics.declaration import Measure
from steelyard.results import Comparison, Estimate, Undefined
from steelyard.sources.columns import any_chunked
from steelyard.summaries.sample import Sample, Summary
from steelyard.support.arrays import Array, Column, Ints
from steelyard.support.errors import InputError, check_choice

_INTERVAL_METHODS = "auto", "delong", "exact", "percentile", "t", "wald", "wilson"


def _single(measure: Measure, sample: Sample) -> Sample:
    if isinstance(measure.value(sample.summary), list):
        problem = "it gives a value for each class or output. Ask for an average, or for one."
        raise InputError(problem, "metric")
    return sample


def cluster_codes(clusters: Column, rows: Column, argument: str = "y_true") -> Ints | None:
    if clusters is None:
        return None
    if isinstance(rows, Summary):
        raise InputError("a summary has no rows to cluster. Pass the two arrays.", "clusters")
    check_same_rows({argument: [rows] if isinstance(rows, str) else rows, "clusters": clusters})
    return encode(clusters, "clusters").codes.astype(np.intp)


def _in_chunks(
    measure: Measure,
    y_true: Column,
    models: Mapping[str, Column],
    clusters: Column,
    settings: Settings,
) -> tuple[Sequence[Sample], Estimator] | None:
    """Each model's sample and their estimator, if the columns come in chunks."""
    family, weights = measure.metric.family, measure.options["sample_weight"]
    columns = {"y_true": y_true, **models, "sample_weight": weights, "clusters": clusters}
    if not any_chunked(*columns.values()):
        return None
    if family.read_chunks is None:
        raise out_of_core(measure.metric.name, "metric")
    for argument, values in models.items():
        if values is None:
            raise InputError("it is missing. Pass the truth and the predictions.", argument)
    samples = family.read_chunks(columns, list(models), measure.options)
    for sample in samples:
        measure.expect(sample)
        delong.expect(sample)
    assert isinstance(samples[0], ChunkedSample)
    estimator = ChunkedEstimator.of(samples[0].source, settings)
    return [_single(measure, sample) for sample in samples], estimator


def _read_one(
    measure: Measure, y_true: Column, y_pred: Column, clusters: Column, settings: Settings
) -> tuple[Sample, Estimator]:
    # A language model's log-probabilities come first, and alone.
    *truth, (argument, values) = zip(measure.metric.family.inputs, (y_true, y_pred), strict=False)
    if found := _in_chunks(
        measure, y_true if truth else None, {argument: values}, clusters, settings
    ):
        return found[0][0], found[1]
    sample = _single(measure, measure.read(y_true, y_pred))
    return sample, Estimator(settings, cluster_codes(clusters, y_true))


def _percentile_interval(
    measure: Measure, sample: Sample, estimator: Estimator, stratified: bool = False
) -> Estimate:
    settings, value = estimator.settings, measure.value(sample.summary)
    if isinstance(value, Undefined):
        return Estimate(value, value, value, settings.level, "percentile", settings.reps, 0)
    if stratified and isinstance(sample, ChunkedSample):
        raise out_of_core("a stratified bootstrap", "stratified")
    drawing = plan([sample], estimator.clusters, stratified=stratified)
    values = np.concatenate(list(resample(drawing, settings, measure.values)))
    values = np.sort(values[~np.isnan(values)])
    low: float = Undefined("no usable resample")
    high = low
    if len(values):
        low, high = (
            bounds.sorted_percentile(values, p) for p in (settings.tail, 1 - settings.tail)
        )
    return Estimate(value, low, high, settings.level, "percentile", settings.reps, len(values))


def bootstrap(
    metric: Callable[..., Any],
    y_true: Column,
    y_pred: Column = None,
    *,
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    clusters: Column = None,
    stratified: bool = False,
    **metric_args: Any,
) -> Estimate:
    """The plain percentile bootstrap of a metric, or of any function of two arrays.

    Whole rows, or whole `clusters`, are drawn with replacement, so the class balance varies unless
    `stratified`. Resamples on which the metric is undefined are left out and counted.
    `interval` covers better on small samples.

    >>> import steelyard as sy
    >>> estimate = sy.bootstrap(sy.roc_auc, [1, 0, 0, 0, 0], [0.6, 0.9, 0.3, 0.2, 0.1])
    >>> estimate.value, estimate.reps_used < estimate.reps
    (0.75, True)
    """
    settings, measure = Settings(reps, seed, level), as_measure(metric, metric_args)
    sample, estimator = _read_one(measure, y_true, y_pred, clusters, settings)
    return _percentile_interval(measure, sample, estimator, stratified)


def interval(
    metric: Callable[..., Any],
    y_true: Column,
    y_pred: Column = None,
    *,
    method: str = "auto",
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    clusters: Column = None,
    **metric_args: Any,
) -> Estimate:
    """A metric with its interval, by the method that covers best. The result names the method.

    `method` may also be "wilson", "exact" or "wald" for a share of rows, "delong" for ROC AUC
    (the symmetric interval of pROC), "t" for a mean, or "percentile". With clusters or weights,
    the interval is always resampled.

    >>> import steelyard as sy
    >>> print(sy.interval(sy.accuracy, [0, 1] * 10, [0, 1] * 10))
    1.000 (95% interval 0.8316 to 1.000, exact)
    """
    check_choice(method, _INTERVAL_METHODS, "method")
    settings, measure = Settings(reps, seed, level), as_measure(metric, metric_args)
    sample, estimator = _read_one(measure, y_true, y_pred, clusters, settings)
    # Nothing is known of a plain function's range, which percentiles cannot leave.
    if method == "percentile" or (method == "auto" and measure.metric.family is FUNCTIONS):
        return _percentile_interval(measure, sample, estimator)
    if method == "auto":
        return estimator.read(sample, [measure])[0].estimate
    if not estimator.independent(sample):
        raise comparison.not_independent(method)
    found = estimator.closed_forms(sample, [measure], method)[measure]
    if found is not None:
        return estimator.readings(measure, sample, found)[0].estimate
    if isinstance(value := measure.value(sample.summary), Undefined):
        return Estimate(value, value, value, level, method)
    raise InputError(f"{measure.metric.name} has no {method!r} interval. Use 'auto'.", "method")


def compare(
    metric: Callable[..., Any],
    y_true: Column,
    a: Column,
    b: Column,
    *,
    method: str = "auto",
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    clusters: Column = None,
    **metric_args: Any,
) -> Comparison:
    """The difference a − b between two models on the same rows, its interval and a p-value.

    `method` is "delong" for ROC AUC, "mcnemar" (exact) for accuracy, "t" for means of per-row
    terms, or "bootstrap" or "permutation" for anything. "auto" picks, and the result names its
    choice. For `perplexity_from_log_probs`, `y_true` is None.

    >>> import steelyard as sy
    >>> result = sy.compare(sy.accuracy, [1] * 8, [1] * 8, [1, 1, 0, 0, 0, 0, 0, 0])
    >>> result.difference, result.p_value, result.method
    (0.75, 0.03125, 'mcnemar')
    """
    check_choice(method, comparison.METHODS, "method")
    settings, measure = Settings(reps, seed, level), as_measure(metric, metric_args)
    if found := _in_chunks(measure, y_true, {"a": a, "b": b}, clusters, settings):
        samples, estimator = found
    else:
        samples = [read_as(measure, y_true, *model) for model in ((a, "a"), (b, "b"))]
        if not isinstance(a, str):
            check_same_rows({"a": a, "b": b})
        estimator = Estimator(settings, cluster_codes(clusters, a, "a"))
    return comparison.compare_all(estimator, samples, [measure], [(0, 1)], method)[0][0]


def read_as(measure: Measure, y_true: Column, y_pred: Column, argument: str) -> Sample:
    """Read predictions, and name them as the caller does in any error."""
    try:
        sample = _single(measure, measure.read(y_true, y_pred))
    except InputError as error:
        if error.argument not in ("y_pred", "log_probs"):
            raise
        raise InputError(error.problem, argument, error.row) from None
    return sample


def proportion_interval(
    k: float, n: float, *, method: str = "wilson", level: float = LEVEL
) -> Estimate:
    """The share k of n with its "wilson", "exact" (Clopper-Pearson) or "wald" interval.

    >>> round(proportion_interval(0, 1000).high, 6)
    0.003827
    """
    check_choice(method, tuple(bounds.PROPORTION_METHODS), "method")
    check_between(n, "n", 0, 2**63)
    check_between(k, "k", 0, n)
    tail = Settings(level=level).tail
    if n == 0:
        nothing = Undefined("no rows")
        return Estimate(nothing, nothing, nothing, level, method)
    low, high = bounds.PROPORTION_METHODS[method](float(k), float(n), tail)
    return Estimate(float(k / n), float(low), float(high), level, method)


def percentile(values: Column, p: float) -> float:
    """The value a share `p` of the way through the sorted values, interpolated linearly.

    `p` is clamped to the range from 0 to 1.

    >>> percentile([1, 2, math.inf], 0.25), percentile([1, 2, math.inf], 0.75)
    (1.5, inf)
    """
    check_same_rows({"values": values})
    check_between(p, "p", -math.inf, math.inf)
    return bounds.sorted_percentile(np.sort(numbers(values, "values")), p)


def shuffle_labels(labels: Column, *, seed: int = SEED) -> Array:
    """The same labels in a random order, as a new array.

    >>> sorted(shuffle_labels([1, 0, 0], seed=3).tolist())
    [0, 0, 1]
    """
    check_same_rows({"labels": labels})
    check_whole(seed, "seed", 0)
    return np.random.default_rng(seed).permutation(as_array(labels, "labels"))
