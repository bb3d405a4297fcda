"""Samples of a language model's log-probabilities."""

from functools import partial
from typing import Self

import numpy as np

from steelyard.inputs.columns import numbers, refuse_where
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.probabilities import LogProbSums, nats_per_unit
from steelyard.summaries.sums import TermRows, Terms
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Array, Column, Floats

LOG_PROB_SUMS: list[Key] = [("surprise",), ("tokens",), ("impossible",)]


class LogProbRows(TermRows[LogProbSums]):
    """A row is a token or, where the input is a list of sequences, a sequence."""

    summary_type = LogProbSums

    @classmethod
    def read(cls, argument: str, base: float | None, chunk: Chunk) -> Self:
        log_probs = chunk[argument]
        tokens = np.ones(len(log_probs), np.int64)
        first = next(iter(log_probs))
        if not isinstance(first, str) and np.ndim(first) == 1 and not hasattr(log_probs, "columns"):
            sequences = [
                _log_probs(sequence, f"{argument}[{row}]") for row, sequence in enumerate(log_probs)
            ]
            logs = np.array([sequence.sum() for sequence in sequences])
            tokens = np.array([len(sequence) for sequence in sequences])
        else:
            logs = _log_probs(log_probs, argument)
        return cls({}, surprise=0.0 - logs * nats_per_unit(base), tokens=tokens)

    def surprise(self) -> Array:
        return self.columns["surprise"]

    def tokens(self) -> Array:
        return self.columns["tokens"]

    def impossible(self) -> Array:
        return np.isinf(self.columns["surprise"])


def log_probs_of(
    source: Source, argument: str, base: float | None
) -> Terms[LogProbRows, LogProbSums]:
    return Terms(source, partial(LogProbRows.read, argument, base), [argument], LOG_PROB_SUMS)


def _log_probs(values: Column, argument: str) -> Floats:
    logs = numbers(values, argument).astype(np.float64, copy=False)
    # A log-softmax in float32 can round to just above 0.
    problem = "is above 0, so it is no log-probability. If these are losses, negate them."
    refuse_where(logs > 1e-6, logs, problem, argument)
    return logs
