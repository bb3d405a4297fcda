"""The public functions for intervals and comparisons."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.inference import bootstrap as resampling
from steelyard.inference import bounds
from steelyard.inference.choose import Facts
from steelyard.inference.compare import between
from steelyard.inference.estimates import Estimates, Request
from steelyard.inference.estimation import estimate
from steelyard.inference.functions import with_design
from steelyard.inference.resampled_tests import permuted
from steelyard.inference.row_values import weighted_influences
from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.inputs.columns import as_array, check_between, check_same_rows, check_whole, numbers
from steelyard.inputs.runs import each_run
from steelyard.inputs.times import TIME, index_as_time
from steelyard.metrics.declaration import AnySample, Measure
from steelyard.metrics.formula import PLAIN
from steelyard.metrics.registry import measure_of
from steelyard.results import Comparison, Estimate, Undefined
from steelyard.sources.source import out_of_core
from steelyard.summaries.sample import Summary, rows_are_gone
from steelyard.support.arrays import Array, Column, Floats, widened
from steelyard.support.errors import InputError, check_choice

_INTERVAL_METHODS = (
    "auto",
    "bootstrap",
    "delong",
    "exact",
    "influence",
    "percentile",
    "t",
    "wald",
    "wilson",
)
_COMPARE_METHODS = "auto", "bootstrap", "delong", "influence", "mcnemar", "permutation", "t"
_WITH_TIME = "auto", "influence"

# What each method that has conditions is for.
_SHARES = "shares of rows", lambda facts: facts.is_share and not facts.is_chosen
_SUITS: dict[str, tuple[str, Callable[[Facts], bool]]] = {
    "wilson": _SHARES,
    "exact": _SHARES,
    "wald": _SHARES,
    "mcnemar": ("accuracy and other shares of the same rows", _SHARES[1]),
    "t": ("means of per-row terms", lambda facts: facts.is_ratio and not facts.is_chosen),
    "delong": ("ROC AUC of one score a row", lambda facts: facts.is_two_sample),
    "influence": ("steelyard's own metrics", lambda facts: not facts.is_function),
}


def single(measure: Measure, sample: AnySample) -> AnySample:
    if isinstance(measure.value(sample.summary), list):
        problem = "it gives a value for each class or output. Ask for an average, or for one."
        raise InputError(problem, "metric")
    return sample


def _unfit(measure: Measure, method: str) -> InputError:
    problem = f"{method!r} is for {_SUITS[method][0]}, and not for {measure.metric.name}."
    return InputError(f"{problem} Use 'auto'.", "method")


def _estimates(request: Request, settings: Settings, asked: str) -> Estimates:
    source = request.samples[0].source
    if asked in _SUITS and asked != "influence" and not source.independent:
        problem = f"{asked!r} assumes independent, unweighted rows."
        raise InputError(f"{problem} With clusters or weights, use 'auto'.", "method")
    (estimates,) = estimate([request], settings)
    if asked in _SUITS and not _SUITS[asked][1](estimates.facts):
        raise _unfit(request.measure, asked)
    return estimates


def _percentiles(
    measure: Measure, sample: AnySample, settings: Settings, stratified: bool
) -> Estimate:
    value, level = measure.value(sample.summary), settings.level
    if isinstance(value, Undefined):
        return Estimate(value, value, value, level, "percentile", settings.reps, 0, value)
    if not sample.has_rows:
        raise rows_are_gone()
    plan = resampling.plan([sample], stratified=stratified)
    values = np.concatenate(list(resampling.resample(plan, settings, measure.values)))
    values = np.sort(values[~np.isnan(values)])
    low = high = error = Undefined("no usable resample")
    if len(values):
        low, high = bounds.central_range(values, settings.tail)  # type: ignore[assignment]
        with np.errstate(all="ignore"):
            error = float(values.std())  # type: ignore[assignment]
    return Estimate(value, low, high, level, "percentile", settings.reps, len(values), error)


def bootstrap(
    metric: Callable[..., Any],
    y_true: Column,
    y_pred: Column = None,
    *,
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    clusters: Column = None,
    counts: Column = None,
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
    design = {"clusters": clusters, "counts": counts}
    settings = Settings(reps, seed, level)
    measure, design = with_design(metric, metric_args, design)
    request = read_request(measure, *measure.arguments(y_true, y_pred), "percentile", **design)
    return _percentiles(measure, request.samples[0], settings, stratified)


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
    counts: Column = None,
    folds: Column = None,
    repeats: Column = None,
    time: Column = None,
    period: str | None = None,
    **metric_args: Any,
) -> Estimate:
    """A metric with its interval, by the method that covers best. The result names the method.

    `method` may also be "influence" or "bootstrap" for the source of the spread, "wilson", "exact"
    or "wald" for a share of rows, "delong" for ROC AUC (the symmetric interval of pROC), "t" for a
    mean, or "percentile". `counts` says how many identical rows each row stands for.

    >>> import steelyard as sy
    >>> print(sy.interval(sy.accuracy, [0, 1] * 10, [0, 1] * 10))
    1.000 (95% interval 0.8316 to 1.000, exact)
    """
    check_choice(method, _INTERVAL_METHODS, "method")
    design = {"clusters": clusters, "counts": counts, "folds": folds, "repeats": repeats}
    design |= {TIME: time, "period": period}
    settings = Settings(reps, seed, level)
    measure, design = with_design(metric, metric_args, design)
    request = read_request(measure, *measure.arguments(y_true, y_pred), method, **design)
    if method == "percentile":
        return _percentiles(measure, request.samples[0], settings, stratified=False)
    return _estimates(request, settings, method).estimate()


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
    counts: Column = None,
    folds: Column = None,
    repeats: Column = None,
    time: Column = None,
    period: str | None = None,
    **metric_args: Any,
) -> Comparison:
    """The difference a − b between two models on the same rows, its interval and a p-value.

    `method` is "delong" for ROC AUC, "mcnemar" (exact) for accuracy, "t" for means of per-row
    terms, "influence" for any of steelyard's metrics, or "bootstrap" or "permutation" for anything.
    "auto" picks, and the result names its choice. With `perplexity_from_log_probs`, pass None as
    `y_true`.

    >>> import steelyard as sy
    >>> result = sy.compare(sy.accuracy, [1] * 8, [1] * 8, [1, 1, 0, 0, 0, 0, 0, 0])
    >>> result.difference, round(result.p_value, 4), result.method
    (0.75, 0.0143, 'tango')
    """
    check_choice(method, _COMPARE_METHODS, "method")
    design = {"clusters": clusters, "counts": counts, "folds": folds, "repeats": repeats}
    design |= {TIME: time, "period": period}
    settings = Settings(reps, seed, level)
    measure, design = with_design(metric, metric_args, design)
    request = read_request(measure, y_true, {"a": a, "b": b}, method, **design)
    if method in ("t", "mcnemar") and measure.metric.scale is not PLAIN:
        raise _unfit(measure, method)
    if method == "permutation" and not request.samples[0].source.in_memory:
        raise out_of_core("the permutation test", "method")
    each = {"bootstrap": "percentile", "permutation": "percentile", "mcnemar": "auto"}
    request = replace(request, paired=True, method=each.get(method, method))
    (test,) = between(_estimates(request, settings, method), [(0, 1)], method).comparisons()
    if method == "mcnemar" and isinstance(test.low, Undefined) and math.isfinite(test.difference):
        raise _unfit(measure, method)
    return permuted(test, request, settings) if method == "permutation" else test


def influence(
    metric: Callable[..., Any], y_true: Column, y_pred: Column = None, **metric_args: Any
) -> Floats:
    """How far each row moves a metric: about the value with the row, minus the value without it.

    Exactly, it is the row's weight times the derivative of the metric with respect to that weight.
    The influences on a mean add up to 0, and their squares to about its squared standard error.

    Parameters
    ----------
    metric : callable
        One of steelyard's metrics, such as `roc_auc`.
    y_true, y_pred : array-like
        As the metric takes them.
    **metric_args
        The metric's own keywords, such as `sample_weight` or `average`.

    Returns
    -------
    numpy.ndarray
        A number for each row that is scored. All are NaN if the metric is undefined or infinite.

    Examples
    --------
    >>> import steelyard as sy
    >>> sy.influence(sy.mae, [0, 0, 0, 0], [1, 1, 1, 5]).tolist()
    [-0.25, -0.25, -0.25, 0.75]
    """
    if (measure := measure_of(metric, **metric_args)) is None:
        raise InputError("influence is known only for steelyard's own metrics.", "metric")
    if isinstance(y_true, Summary):
        raise rows_are_gone()
    request = read_request(measure, *measure.arguments(y_true, y_pred))
    each = [weighted_influences(measure, sample) for sample in request.samples]
    return np.asarray(np.mean(each, axis=0))


def read_request(
    measure: Measure,
    y_true: Column,
    models: Mapping[str, Column],
    method: str = "auto",
    **design: Column,
) -> Request:
    """Of the models, by argument, for a measure that has one value."""
    columns, runs = each_run(models)
    for argument, predictions in columns.items():
        if predictions is None and not isinstance(y_true, Summary):
            raise InputError("it is missing. Pass the truth and the predictions.", argument)
    if method not in _WITH_TIME and design.get(TIME) is not None:
        raise InputError(f"{method!r} does not allow for time. Use 'auto'.", "method")
    if method in _WITH_TIME and design.get(TIME) is None:
        design[TIME] = index_as_time(y_true, *columns.values())
    if method != "auto" and (runs or design.get("folds") is not None):
        what = "training runs" if runs else "folds"
        problem = f"{method!r} does not allow for {what}. Use interval or compare with 'auto'."
        raise InputError(problem, "method")
    samples = [single(measure, sample) for sample in measure.read_all(y_true, columns, **design)]
    return Request(measure, samples, method=method, runs=runs)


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
        return Estimate(nothing, nothing, nothing, level, method, standard_error=nothing)
    low, high = bounds.PROPORTION_METHODS[method](float(k), float(n), tail)
    error = math.sqrt(k / n * (1 - k / n) / max(n - 1, 1))
    return Estimate(float(k / n), float(low), float(high), level, method, standard_error=error)


def percentile(values: Column, p: float) -> float:
    """The value a share `p` of the way through the sorted values, interpolated linearly.

    `p` is clamped to the range from 0 to 1.

    >>> percentile([1, 2, math.inf], 0.25), percentile([1, 2, math.inf], 0.75)
    (1.5, inf)
    """
    check_same_rows({"values": values})
    check_between(p, "p", -math.inf, math.inf)
    return bounds.sorted_percentile(np.sort(widened(numbers(values, "values"))), p)


def shuffle_labels(labels: Column, *, seed: int = SEED) -> Array:
    """The same labels in a random order, as a new array.

    >>> sorted(shuffle_labels([1, 0, 0], seed=3).tolist())
    [0, 0, 1]
    """
    check_same_rows({"labels": labels})
    check_whole(seed, "seed", 0)
    return np.random.default_rng(seed).permutation(as_array(labels, "labels"))
