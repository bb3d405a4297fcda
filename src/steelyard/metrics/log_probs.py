"""Metrics of a language model's log-probabilities."""

import inspect
import math
import sys
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Unpack

from steelyard.inputs.log_probs import BYTES, MASK, TOKENS
from steelyard.metrics.declaration import AnySample, Family, Keywords, constant
from steelyard.metrics.formula import LOG, Outcome, Ratio
from steelyard.metrics.registry import MetricOptions, measure, metric
from steelyard.sources.source import Source
from steelyard.summaries.log_probs import (
    BYTE_COUNTS,
    DOUBTFUL,
    LOG_PROB_SUMS,
    PADDING,
    UNLIKELY,
    LogProbSample,
    log_probs_of,
    share_tokens,
)
from steelyard.summaries.probabilities import LogProbSums
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError

_BY_ROW = MASK, TOKENS, BYTES


class LogProbOptions(MetricOptions, total=False):
    base: float | None
    mask: Column


class TokenOptions(LogProbOptions, total=False):
    n_tokens: Column


class ByteOptions(LogProbOptions, total=False):
    n_bytes: Column


def _samples(source: Source, arguments: Sequence[str], options: Keywords) -> list[LogProbSample]:
    beside = {name: name for name in _BY_ROW if options.get(name) is not None}
    return [log_probs_of(source, argument, options["base"], beside) for argument in arguments]


def _per_token(source: Source, arguments: Sequence[str], options: Keywords) -> list[LogProbSample]:
    samples = _samples(source, arguments, options)
    for argument, sample in zip(arguments, samples, strict=True):
        if options[TOKENS] is None and (unknown := why_no_tokens(sample)) and not overflows(sample):
            raise InputError(unknown[1], argument)
        if problem := padding_problem(sample):
            _warn(f"{argument}: {problem} Pass mask=.")
    if not all(share_tokens(samples[0], other) for other in samples[1:]):
        problem = (
            "the models have different numbers of tokens, so their perplexities cannot be "
            "compared. Compare them with bits_per_byte."
        )
        raise InputError(problem, arguments[-1])
    return samples


def _warn(message: str) -> None:
    """Warn at the user's own line, however deep in steelyard this is."""
    modules = (
        frame.f_globals.get("__name__", "")
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    ours = list(takewhile(lambda name: name.startswith("steelyard."), modules))
    warnings.warn(message, stacklevel=len(ours) + 1)


def _per_byte(source: Source, arguments: Sequence[str], options: Keywords) -> list[LogProbSample]:
    if options[BYTES] is None:
        raise InputError("it is missing. Pass the length in bytes of each row's text.", BYTES)
    return _samples(source, arguments, options)


def _count(sample: AnySample, key: Key) -> int:
    return int(sample.total(key, power=0)[0])


def padding_problem(sample: AnySample) -> str | None:
    if not (padding := _count(sample, PADDING)):
        return None
    return (
        f"the sequences start or end in runs of exact zeros, so {plural(padding, 'zero')} were "
        "left out as padding. If they are real tokens, perplexity is too high."
    )


def overflows(sample: AnySample) -> bool:
    """Whether a huge loss makes perplexity infinite, which nobody takes for a measurement."""
    surprise, tokens = (float(sample.total((key,))[0]) for key in ("surprise", "tokens"))
    return math.inf > surprise > math.log(sys.float_info.max) * tokens


def why_no_tokens(sample: AnySample) -> tuple[str, str] | None:
    """A finding's code and sentence, if the tokens of rows without `n_tokens` cannot be counted."""
    if 2 * _count(sample, UNLIKELY) > _count(sample, ("tokens",)) - _count(sample, ("impossible",)):
        return "sums-as-tokens", (
            "most rows are less likely than one in a million, so they seem to be sums over "
            "documents and not single tokens. For a perplexity, give each row's number of tokens "
            "with --tokens or, in Python, 'n_tokens'. If the rows are tokens after all, it is 1."
        )
    if doubtful := _count(sample, DOUBTFUL):
        return "padded-log-probs", (
            f"there is a run of exact zeros at the start or end of {plural(doubtful, 'sequence')}, "
            "which may be padding or tokens that were certain. For a perplexity, mark each token "
            "with 1 and padding with 0, in a column for --tokens or, in Python, in 'mask'."
        )
    return None


_PER_TOKEN = Family(
    "Probabilities",
    LogProbSums,
    _per_token,
    {"base": None, MASK: None, TOKENS: None},
    inputs=("log_probs",),
    row_keywords=_BY_ROW,
)
_PER_BYTE = replace(_PER_TOKEN, defaults={BYTES: None, "base": None, MASK: None}, read=_per_byte)


def log_prob_sums(
    log_probs: Column,
    *,
    base: float | None = None,
    mask: Column = None,
    n_tokens: Column = None,
    n_bytes: Column = None,
    sample_weight: Column = None,
) -> LogProbSums:
    """A summary that stands in for the array in `perplexity_from_log_probs`, and adds up.

    Parameters
    ----------
    log_probs, base, mask, n_tokens, sample_weight
        As for `perplexity_from_log_probs`.
    n_bytes : array-like, optional
        The length in bytes of each row's text. With it, `bits_per_byte` reads the summary too.

    Returns
    -------
    LogProbSums
        Those of separate batches add with `+` and `sum()`.

    Examples
    --------
    >>> round(perplexity_from_log_probs(log_prob_sums([-1], base=2) + log_prob_sums([-3], base=2)))
    4
    """
    counted = perplexity_from_log_probs if n_bytes is None else bits_per_byte
    pooled = measure(counted, base=base, sample_weight=sample_weight)
    sample = pooled.but(mask=mask, n_tokens=n_tokens, n_bytes=n_bytes).read(log_probs, None)
    keys = [*LOG_PROB_SUMS, *[BYTE_COUNTS] * (n_bytes is not None)]
    if n_bytes is not None and n_tokens is None and why_no_tokens(sample):
        keys.remove(("tokens",))
    sums: LogProbSums = sample.summary
    return sums.holding(keys)


@metric(_PER_TOKEN, "token perplexity", (1, math.inf), "lower", None, ("PPL",), scale=LOG)
def perplexity_from_log_probs(sums: LogProbSums, **_: Unpack[TokenOptions]) -> Outcome:
    """A language model's perplexity, pooled over tokens.

    exp(−mean log-probability). It compares only models that share a tokenizer; a uniform guess
    scores the size of the vocabulary. Undefined without tokens. In a batch without a `mask`, runs
    of exact zeros at the start or the end of the sequences are left out as padding, with a warning.
    Other such runs need a `mask`, and sums over documents need `n_tokens`.

    Parameters
    ----------
    log_probs : array-like
        The log-probability of each token: one list, a list for each sequence, or a
        (batch, length) array or tensor. An interval takes each sequence as one observation.
    base : float, optional
        The base of the logarithms, if it is not e.
    mask : array-like, optional
        Of the same shape as `log_probs`: 1 or True for a token, and 0 or False for padding.
    n_tokens : array-like, optional
        Says that each of `log_probs` is the sum over a document of so many tokens.
    sample_weight : array-like, optional
        The weight of each row.

    Returns
    -------
    float
        From 1 up.

    Examples
    --------
    >>> round(perplexity_from_log_probs([-1, -2, -3], base=2), 9)
    4.0
    """
    impossible = partial(sums.scalar, "impossible")
    return Ratio(sums.scalar("surprise"), sums.scalar("tokens"), "no tokens", impossible)


_ANY_BYTE = constant(8, "a uniform guess at each byte")


@metric(_PER_BYTE, "bits per byte", (0, math.inf), "lower", _ANY_BYTE, ("BPB",))
def bits_per_byte(sums: LogProbSums, **_: Unpack[ByteOptions]) -> Outcome:
    """The bits that a language model needs for each byte of the text.

    −Σ log₂ probability / Σ bytes. Unlike perplexity, it compares models with different
    tokenizers. Undefined without bytes.

    Parameters
    ----------
    log_probs : array-like
        For each row, its summed log-probability or the log-probabilities of its tokens.
    n_bytes : array-like
        The length of each row's text in UTF-8: `len(text.encode())`.
    base : float, optional
        The base of the logarithms, if it is not e.
    mask : array-like, optional
        Of the same shape as `log_probs`: 1 or True for a token, and 0 or False for padding.
    sample_weight : array-like, optional
        The weight of each row.

    Returns
    -------
    float
        From 0 up.

    Examples
    --------
    >>> round(bits_per_byte([-30, -20], n_bytes=[25, 15], base=2), 9)
    1.25
    """
    bits, impossible = sums.scalar("surprise") / math.log(2), partial(sums.scalar, "impossible")
    return Ratio(bits, sums.scalar(*BYTE_COUNTS), "no bytes", impossible)
