"""Metrics of predicted probabilities."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from steelyard.metrics.declaration import (
    AnySample,
    Baseline,
    Family,
    Keywords,
    Measure,
    Metric,
    Shape,
    fitted,
)
from steelyard.metrics.formula import LOG, Outcome, Ratio, Share, Total, divide
from steelyard.metrics.options import check_options
from steelyard.metrics.registry import MetricOptions, measure, metric
from steelyard.sources.source import Source
from steelyard.summaries.probabilities import (
    CALIBRATION_SUMS,
    ProbabilitySums,
    in_quantile_bins,
    nats_per_unit,
    probabilities_of,
    probability_keys,
)
from steelyard.summaries.sums import stored
from steelyard.support.arrays import Column, Floats, Label
from steelyard.support.errors import InputError
from steelyard.support.traced import untraced

N_BINS = 10


class ProbabilityOptions(MetricOptions, total=False):
    pos_label: Label
    labels: Column
    from_logits: bool
    ignore_index: Label


_READING = {"pos_label": None, "labels": None, "from_logits": False}
Strategy = Literal["uniform", "quantile"]


def _read(
    source: Source, arguments: Sequence[str], options: Keywords, scores: bool = False
) -> list[AnySample]:
    ranks = np.atleast_1d(options.get("k", ())).tolist()
    keys = probability_keys(options.get("eps"), ranks, options.get("n_bins", N_BINS))
    settings = {name: options[name] for name in _READING}
    samples = [
        probabilities_of(source, model, keys, scores=scores, **settings) for model in arguments
    ]
    if options.get("strategy") == "quantile":
        return [in_quantile_bins(sample, options["n_bins"]) for sample in samples]
    return list(samples)


def _read_sums(sums: ProbabilitySums, options: Keywords) -> AnySample:
    if options.get("strategy") == "quantile":
        problem = "a summary holds bins of equal width only. Pass the two arrays."
        raise InputError(problem, "strategy")
    return stored(sums)


PROBABILITIES = Family(
    "Probabilities",
    ProbabilitySums,
    _read,
    {**_READING, "ignore_index": None},
    _read_sums,
    class_inputs=("y_true",),
    at_base_rate=lambda sums, rate, options: sums.at_base_rate(rate),
)
_RANKED_CLASSES = replace(PROBABILITIES, read=partial(_read, scores=True))


def _sums(y_true: Column, y_pred: Column, options: Keywords) -> ProbabilitySums:
    sums: ProbabilitySums = measure(brier_score).but(**options).read(y_true, y_pred).summary
    return sums


def probability_sums(
    y_true: Column,
    y_pred: Column,
    *,
    pos_label: Label = None,
    labels: Column = None,
    from_logits: bool = False,
    eps: float | None = None,
    k: int | Iterable[int] = (1, 2, 3, 5),
    n_bins: int = N_BINS,
    ignore_index: Label = None,
    sample_weight: Column = None,
) -> ProbabilitySums:
    """A summary that stands in for the two arrays in most probability metrics, and adds up.

    It answers for the `eps`, `k` and `n_bins` that it was made with. Pass `labels` if a batch
    may lack a class.

    Parameters
    ----------
    y_true : array-like
        The true labels, column numbers or one-hot rows.
    y_pred : array-like
        The probability of the positive class, or a column of probabilities for each class.
    labels : array-like, optional
        The class of each column. The default is the sorted classes.
    eps : float, optional
        Keep probabilities this far from 0 and 1 in the cross-entropy.
    k : int or iterable of int
        The top-k accuracies to keep.
    n_bins : int
        The number of calibration bins, which have equal width.

    Returns
    -------
    ProbabilitySums
        The sums of these rows.

    Examples
    --------
    >>> total = probability_sums([1], [0.5]) + probability_sums([0], [0.5])
    >>> cross_entropy(total, base=2)
    1.0
    """
    ranks = list(k) if isinstance(k, Iterable) else [k]
    for rank in ranks:
        check_options({"k": rank})
    check_options({"eps": eps, "n_bins": n_bins})
    options = {"pos_label": pos_label, "labels": labels, "from_logits": from_logits}
    options |= {"eps": eps, "k": ranks, "n_bins": n_bins, "sample_weight": sample_weight}
    options["ignore_index"] = ignore_index
    return _sums(y_true, y_pred, options).holding(probability_keys(eps, ranks, n_bins))


def _frequencies_score(
    score: Callable[[Measure, ProbabilitySums, ProbabilitySums], Any],
) -> Baseline:
    return fitted("predicting the class frequencies", score)


def _entropy(sums: ProbabilitySums, scored: ProbabilitySums) -> Any:
    shares = scored.frequencies
    return 0.0 - (shares * np.log(np.where(shares > 0, sums.frequencies, 1))).sum(axis=-1)


def _entropy_as_asked(measure: Measure, sums: ProbabilitySums, scored: ProbabilitySums) -> Any:
    rows = untraced(scored.weight) if measure.options["reduction"] == "sum" else 1
    return _entropy(sums, scored) * rows / nats_per_unit(measure.options["base"])


def _surprise(sums: ProbabilitySums, eps: float | None, base: float | None = None) -> Ratio:
    total = sums.scalar("surprise", eps) / nats_per_unit(base)
    return Ratio(total, sums.weight, infinite_rows=lambda: sums.scalar("impossible"))


@metric(
    PROBABILITIES,
    "cross-entropy",
    (0, math.inf),
    "lower",
    _frequencies_score(_entropy_as_asked),
    ("log loss", "negative log-likelihood", "NLL"),
)
def cross_entropy(
    sums: ProbabilitySums,
    *,
    base: float | None = None,
    reduction: Literal["mean", "sum"] = "mean",
    eps: float | None = None,
    **_: Unpack[ProbabilityOptions],
) -> Outcome:
    """How surprised the model is by the truth.

    The mean of −log(probability on the true class), in nats; `base=2` gives bits and `base=10`
    hartleys. Nothing is clipped unless `eps` is given, so probability 0 on the truth gives an
    `inf` whose `.rows` counts such rows. Columns follow `labels`, else the sorted classes.

    >>> cross_entropy([0], [[0.5, 0.25, 0.25]], base=2)
    1.0
    >>> cross_entropy([1, 0], [0.0, 0.5])
    inf (probability 0 on the truth in 1 row)
    """
    mean = _surprise(sums, eps, base)
    return mean if reduction == "mean" else Total(*mean)


_PERPLEXITY_OF_FREQUENCIES = _frequencies_score(lambda measure, *sums: np.exp(_entropy(*sums)))


@metric(PROBABILITIES, "perplexity", (1, math.inf), "lower", _PERPLEXITY_OF_FREQUENCIES, scale=LOG)
def perplexity(
    sums: ProbabilitySums, *, eps: float | None = None, **_: Unpack[ProbabilityOptions]
) -> Outcome:
    """Among how many equally likely classes the model seems to be choosing.

    exp(cross-entropy in nats).

    >>> round(perplexity([0], [[0.25, 0.25, 0.25, 0.25]]), 9)
    4.0
    """
    return _surprise(sums, eps)


def _brier_of_frequencies(measure: Measure, sums: ProbabilitySums, scored: ProbabilitySums) -> Any:
    shares = sums.frequencies
    return (1 + (shares * (shares - 2 * scored.frequencies)).sum(axis=-1)) / (
        2 if shares.shape[-1] == 2 else 1
    )


@metric(PROBABILITIES, "Brier score", (0, 2), "lower", _frequencies_score(_brier_of_frequencies))
def brier_score(sums: ProbabilitySums, **_: Unpack[ProbabilityOptions]) -> Outcome:
    """The mean squared distance between the probabilities and what happened.

    For two classes it is the mean of (p − y)² for one of them, from 0 to 1. For more, the squares
    are summed over the classes, from 0 to 2.

    >>> brier_score([1, 0], [0.5, 0.0])
    0.125
    """
    columns = len(sums.settings["labels"])
    total = sums.scalar("squared") / (2 if columns == 2 else 1)
    return Ratio(total, sums.weight, most=2 if columns > 2 else 1)


@metric(
    PROBABILITIES,
    "calibration error",
    (0, 1),
    "lower",
    None,
    ("ECE",),
    shape=Shape.ABSOLUTE,
)
def expected_calibration_error(
    sums: ProbabilitySums,
    *,
    n_bins: int = N_BINS,
    strategy: Strategy = "uniform",
    **_: Unpack[ProbabilityOptions],
) -> Outcome:
    """How far stated probabilities are from how often things happen.

    The mean gap between the two over `n_bins` bins, each weighted by its rows. The bins have equal
    width or, with `strategy="quantile"`, about as many rows each, which rare outcomes need.
    For a matrix, the probability is that of the most probable class. Noise alone keeps it above
    0, and the class frequencies score 0 while telling nothing, so it has no baseline to beat.

    >>> expected_calibration_error([1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    gaps = sums.sum("bin_stated", n_bins) - sums.sum("bin_observed", n_bins)
    return divide(np.abs(gaps).sum(axis=-1), sums.weight, "no rows")


def _largest_classes(measure: Measure, sums: ProbabilitySums, scored: ProbabilitySums) -> Any:
    places = np.argsort(np.argsort(-untraced(sums.frequencies), axis=-1, kind="stable"), axis=-1)
    return (scored.frequencies * (places < measure.options["k"])).sum(axis=-1)


_LARGEST_K = fitted("always naming the k largest classes", _largest_classes)


@metric(_RANKED_CLASSES, "top-k accuracy", (0, 1), "higher", _LARGEST_K)
def top_k_accuracy(sums: ProbabilitySums, *, k: int, **_: Unpack[ProbabilityOptions]) -> Outcome:
    """The share of rows whose true class is among the `k` with the highest scores.

    Classes that tie across the k-th place share it.

    >>> top_k_accuracy([0, 2], [[0.3, 0.6, 0.1], [0.3, 0.6, 0.1]], k=2)
    0.5
    """
    return Share(sums.scalar("top_k", k), sums.weight)


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """For each bin that has rows: the mean stated probability, the observed rate, the rows."""

    predicted: Floats
    observed: Floats
    count: Floats


def calibration_curve(
    y_true: Column,
    y_pred: Column = None,
    *,
    n_bins: int = N_BINS,
    strategy: Strategy = "uniform",
    pos_label: Label = None,
    labels: Column = None,
    from_logits: bool = False,
    ignore_index: Label = None,
    sample_weight: Column = None,
) -> CalibrationCurve:
    """How often things happen against the probability stated, bin by bin.

    The bins have equal width or, with `strategy="quantile"`, about as many rows each. A bin
    includes its upper edge, and empty bins are left out. For a matrix, the probability is that of
    the most probable class.

    Parameters
    ----------
    y_true : array-like
        The true labels, column numbers or one-hot rows.
    y_pred : array-like
        The probability of the positive class, or a column of probabilities for each class.
    n_bins : int
        The number of bins.
    strategy : {"uniform", "quantile"}
        Bins of equal width, or with about as many rows each.
    labels : array-like, optional
        The class of each column. The default is the sorted classes.

    Returns
    -------
    CalibrationCurve
        The arrays `predicted`, `observed` and `count`, with an entry for each bin that has rows.

    Examples
    --------
    >>> calibration_curve([0, 1, 1, 1], [0.25, 0.25, 0.75, 0.75], n_bins=2).observed.tolist()
    [0.5, 1.0]
    """
    bins = {"n_bins": n_bins, "strategy": strategy}
    check_options(bins)
    options = {"pos_label": pos_label, "labels": labels, "from_logits": from_logits}
    options |= {"ignore_index": ignore_index, "sample_weight": sample_weight}
    sums = _sums(y_true, y_pred, options | bins)
    rows, stated, observed = (sums.sum(name, n_bins) for name in CALIBRATION_SUMS)
    filled = rows > 0
    return CalibrationCurve(
        stated[filled] / rows[filled], observed[filled] / rows[filled], rows[filled]
    )


def _observed_rate(sums: ProbabilitySums) -> Share:
    return Share(sums.scalar("happened"), sums.weight)


# What a calibration plot shows of each bin.
OBSERVED_RATE = Metric("observed", "observed rate", PROBABILITIES, _observed_rate, (0, 1), "higher")
