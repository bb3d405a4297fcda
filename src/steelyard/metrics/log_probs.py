"""Metrics of a language model's log-probabilities."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Unpack

from steelyard.metrics.declaration import AnySample, Family, Keywords, Options, measure, metric
from steelyard.metrics.formula import LOG, Outcome, Ratio
from steelyard.sources.source import Source
from steelyard.summaries.log_probs import LOG_PROB_SUMS, log_probs_of
from steelyard.summaries.probabilities import LogProbSums
from steelyard.summaries.sums import stored
from steelyard.support.arrays import Column


class LogProbOptions(Options, total=False):
    base: float | None


def _read_log_probs(source: Source, arguments: Sequence[str], options: Keywords) -> list[AnySample]:
    return [log_probs_of(source, argument, options["base"]) for argument in arguments]


TOKENS = Family(
    "Probabilities", {"base": None}, _read_log_probs, LogProbSums, stored, inputs=("log_probs",)
)


def log_prob_sums(
    log_probs: Column, *, base: float | None = None, sample_weight: Column = None
) -> LogProbSums:
    """A summary that stands in for the array in `perplexity_from_log_probs`, and adds up.

    >>> round(perplexity_from_log_probs(log_prob_sums([-1], base=2) + log_prob_sums([-3], base=2)))
    4
    """
    pooled = measure(perplexity_from_log_probs, base=base, sample_weight=sample_weight)
    sums: LogProbSums = pooled.read(log_probs, None).summary
    return sums.holding(LOG_PROB_SUMS)


@metric(TOKENS, "token perplexity", (1, math.inf), "lower", None, ("PPL",), scale=LOG)
def perplexity_from_log_probs(sums: LogProbSums, **_: Unpack[LogProbOptions]) -> Outcome:
    """A language model's perplexity, pooled over tokens.

    exp(−mean log-probability), from natural logs unless `base` says otherwise. A list of lists is
    pooled too, and resampled by sequence. It compares only models that share a tokenizer; a
    uniform guess scores the size of the vocabulary. Undefined without tokens.

    >>> round(perplexity_from_log_probs([-1, -2, -3], base=2), 9)
    4.0
    """
    impossible = partial(sums.scalar, "impossible")
    return Ratio(sums.scalar("surprise"), sums.scalar("tokens"), "no tokens", impossible)
