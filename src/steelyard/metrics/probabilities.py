"""Metrics of predicted probabilities, and of language models."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from steelyard.chunked.rows import Rows
from steelyard.chunked.terms import chunked_log_probs, chunked_probabilities
from steelyard.metrics.declaration import Baseline, Columns, Family, Measure, Options, metric
from steelyard.metrics.formula import Outcome, Ratio, Scale, Share, divide
from steelyard.metrics.options import check_options, in_chunks, is_summary
from steelyard.sources.columns import any_chunked
from steelyard.summaries.probabilities import (
    CALIBRATION_SUMS,
    LOG_PROB_SUMS,
    LogProbSample,
    LogProbSums,
    ProbabilitySample,
    ProbabilitySums,
    nats_per_unit,
    probability_keys,
)
from steelyard.summaries.sample import Sample, Summary, SummarySample
from steelyard.support.arrays import Column, Floats, Label

N_BINS = 10
_LOG = Scale(np.log, np.exp)


class ProbabilityOptions(Options, total=False):
    pos_label: Label
    labels: Column
    from_logits: bool


_DEFAULTS = {"pos_label": None, "labels": None, "from_logits": False}


def _read(
    y_true: Column, y_pred: Column, options: Mapping[str, Any], scores: bool = False
) -> Sample:
    if is_summary(y_true, y_pred, options["sample_weight"], ProbabilitySums):
        return SummarySample(y_true, y_true._weight, None)
    if columns := in_chunks(y_true, y_pred, options["sample_weight"]):
        return _read_chunks(columns, ["y_pred"], options, scores)[0]
    settings = {name: options[name] for name in _DEFAULTS}
    return ProbabilitySample.read(
        y_true, y_pred, options["sample_weight"], scores=scores, **settings
    )


def _read_chunks(
    columns: Columns, arguments: Sequence[str], options: Mapping[str, Any], scores: bool = False
) -> Sequence[Sample]:
    ranks = np.atleast_1d(options.get("k", ())).tolist()
    keys = probability_keys(options.get("eps"), ranks, options.get("n_bins", N_BINS))
    rows, settings = Rows(columns, ["y_true"]), {name: options[name] for name in _DEFAULTS}
    return [chunked_probabilities(rows, arg, keys, scores=scores, **settings) for arg in arguments]


PROBABILITIES = Family(
    "Probabilities", _DEFAULTS, _read, lambda measure, sums: sums._weight, read_chunks=_read_chunks
)
_RANKED_CLASSES = replace(
    PROBABILITIES, read=partial(_read, scores=True), read_chunks=partial(_read_chunks, scores=True)
)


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
    sample_weight: Column = None,
) -> ProbabilitySums:
    """A summary that stands in for the two arrays in every probability metric, and adds up.

    It answers for the `eps`, `k` and `n_bins` that it was made with. Pass `labels` if a batch
    may lack a class.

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
    sums: ProbabilitySums = _read(y_true, y_pred, options).summary
    return sums._holding(probability_keys(eps, ranks, n_bins))


def _frequencies_score(value: Callable[[Measure, ProbabilitySums], Any]) -> Baseline:
    return Baseline("predicting the class frequencies", value)


def _entropy(sums: ProbabilitySums) -> Any:
    shares = sums._frequencies
    return 0.0 - (shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1)


def _entropy_as_asked(measure: Measure, sums: ProbabilitySums) -> Any:
    rows = sums._weight if measure.options["reduction"] == "sum" else 1
    return _entropy(sums) * rows / nats_per_unit(measure.options["base"])


def _surprise(sums: ProbabilitySums, eps: float | None, base: float | None = None) -> Ratio:
    total = sums._scalar("surprise", eps) / nats_per_unit(base)
    return Ratio(total, sums._weight, infinite_rows=lambda: sums._scalar("impossible"))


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
    return mean if reduction == "mean" else mean.part


_PERPLEXITY_OF_FREQUENCIES = _frequencies_score(lambda measure, sums: np.exp(_entropy(sums)))


@metric(PROBABILITIES, "perplexity", (1, math.inf), "lower", _PERPLEXITY_OF_FREQUENCIES, scale=_LOG)
def perplexity(
    sums: ProbabilitySums, *, eps: float | None = None, **_: Unpack[ProbabilityOptions]
) -> Outcome:
    """Among how many equally likely classes the model seems to be choosing.

    exp(cross-entropy in nats).

    >>> round(perplexity([0], [[0.25, 0.25, 0.25, 0.25]]), 9)
    4.0
    """
    return _surprise(sums, eps)


def _brier_of_frequencies(measure: Measure, sums: ProbabilitySums) -> Any:
    shares = sums._frequencies
    return (1 - np.square(shares).sum(axis=-1)) / (2 if shares.shape[-1] == 2 else 1)


@metric(PROBABILITIES, "Brier score", (0, 2), "lower", _frequencies_score(_brier_of_frequencies))
def brier_score(sums: ProbabilitySums, **_: Unpack[ProbabilityOptions]) -> Outcome:
    """The mean squared distance between the probabilities and what happened.

    For two classes it is the mean of (p − y)² for one of them, from 0 to 1. For more, the squares
    are summed over the classes, from 0 to 2.

    >>> brier_score([1, 0], [0.5, 0.0])
    0.125
    """
    columns = len(sums._settings["labels"])
    total = sums._scalar("squared") / (2 if columns == 2 else 1)
    return Ratio(total, sums._weight, most=2 if columns > 2 else 1)


@metric(
    PROBABILITIES,
    "calibration error",
    (0, 1),
    "lower",
    None,
    ("ECE",),
    folded=True,
)
def expected_calibration_error(
    sums: ProbabilitySums, *, n_bins: int = N_BINS, **_: Unpack[ProbabilityOptions]
) -> Outcome:
    """How far stated probabilities are from how often things happen.

    The mean gap between the two over `n_bins` bins of equal width, each weighted by its rows.
    For a matrix, the probability is that of the most probable class. Noise alone keeps it above
    0, and the class frequencies score 0 while telling nothing, so it has no baseline to beat.

    >>> expected_calibration_error([1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    gaps = sums._sum("bin_stated", n_bins) - sums._sum("bin_observed", n_bins)
    return divide(np.abs(gaps).sum(axis=-1), sums._weight, "no rows")


_LARGEST_K = Baseline(
    "always naming the k largest classes",
    lambda m, sums: np.sort(sums._frequencies)[..., -m.options["k"] :].sum(axis=-1),
)


@metric(_RANKED_CLASSES, "top-k accuracy", (0, 1), "higher", _LARGEST_K)
def top_k_accuracy(sums: ProbabilitySums, *, k: int, **_: Unpack[ProbabilityOptions]) -> Outcome:
    """The share of rows whose true class is among the `k` with the highest scores.

    Classes that tie across the k-th place share it.

    >>> top_k_accuracy([0, 2], [[0.3, 0.6, 0.1], [0.3, 0.6, 0.1]], k=2)
    0.5
    """
    return Share(sums._scalar("top_k", k), sums._weight)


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
    pos_label: Label = None,
    labels: Column = None,
    from_logits: bool = False,
    sample_weight: Column = None,
) -> CalibrationCurve:
    """How often things happen against the probability stated, in bins of equal width.

    A bin includes its upper edge, and empty bins are left out. For a matrix, the probability is
    that of the most probable class.

    >>> calibration_curve([0, 1, 1, 1], [0.25, 0.25, 0.75, 0.75], n_bins=2).observed.tolist()
    [0.5, 1.0]
    """
    check_options({"n_bins": n_bins})
    options = {"pos_label": pos_label, "labels": labels, "from_logits": from_logits}
    sums = _read(
        y_true, y_pred, {**options, "n_bins": n_bins, "sample_weight": sample_weight}
    ).summary
    rows, stated, observed = (sums._sum(name, n_bins) for name in CALIBRATION_SUMS)
    filled = rows > 0
    return CalibrationCurve(
        stated[filled] / rows[filled], observed[filled] / rows[filled], rows[filled]
    )


class LogProbOptions(Options, total=False):
    base: float | None


def _read_log_probs(first: Column, second: Column, options: Mapping[str, Any]) -> Sample:
    # There is no truth, so `compare` passes each model's log-probabilities second.
    log_probs = first if second is None else second
    weights = options["sample_weight"]
    if isinstance(log_probs, Summary) and is_summary(log_probs, None, weights, LogProbSums):
        return SummarySample(log_probs, 0, None)
    if any_chunked(log_probs, weights):
        columns = {"log_probs": log_probs, "sample_weight": weights}
        return _read_log_prob_chunks(columns, ["log_probs"], options)[0]
    return LogProbSample.read(log_probs, weights, options["base"])


def _read_log_prob_chunks(
    columns: Columns, arguments: Sequence[str], options: Mapping[str, Any]
) -> Sequence[Sample]:
    rows = Rows(columns)
    return [chunked_log_probs(rows, argument, options["base"]) for argument in arguments]


TOKENS = Family(
    "Probabilities",
    {"base": None},
    _read_log_probs,
    lambda measure, sums: sums._weight,
    inputs=("log_probs",),
    read_chunks=_read_log_prob_chunks,
)


def log_prob_sums(
    log_probs: Column, *, base: float | None = None, sample_weight: Column = None
) -> LogProbSums:
    """A summary that stands in for the array in `perplexity_from_log_probs`, and adds up.

    >>> round(perplexity_from_log_probs(log_prob_sums([-1], base=2) + log_prob_sums([-3], base=2)))
    4
    """
    sample = _read_log_probs(log_probs, None, {"base": base, "sample_weight": sample_weight})
    sums: LogProbSums = sample.summary
    return sums._holding(LOG_PROB_SUMS)


@metric(TOKENS, "token perplexity", (1, math.inf), "lower", None, ("PPL",), scale=_LOG)
def perplexity_from_log_probs(sums: LogProbSums, **_: Unpack[LogProbOptions]) -> Outcome:
    """A language model's perplexity, pooled over tokens.

    exp(−mean log-probability), from natural logs unless `base` says otherwise. A list of lists is
    pooled too, and resampled by sequence. It compares only models that share a tokenizer; a
    uniform guess scores the size of the vocabulary. Undefined without tokens.

    >>> round(perplexity_from_log_probs([-1, -2, -3], base=2), 9)
    4.0
    """
    impossible = partial(sums._scalar, "impossible")
    return Ratio(sums._scalar("surprise"), sums._scalar("tokens"), "no tokens", impossible)
