"""Samples of a language model's log-probabilities."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np

from steelyard.inputs.log_probs import (
    BYTES,
    MASK,
    TOKENS,
    read_log_probs,
    read_summed_log_probs,
    sizes,
)
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.probabilities import LogProbSums, nats_per_unit
from steelyard.summaries.sums import TermRows, Terms
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Array
from steelyard.support.errors import InputError

LOG_PROB_SUMS: list[Key] = [("surprise",), ("tokens",), ("impossible",)]
BYTE_COUNTS: Key = ("byte_counts",)
PADDING: Key = ("padding",)
DOUBTFUL: Key = ("doubtful",)
UNLIKELY: Key = ("unlikely",)
# The loss of a uniform guess among a million tokens. No model does worse on a typical token.
_WORST_LOSS = math.log(1e6)


class LogProbRows(TermRows[LogProbSums]):
    """A row is a token, a sequence, or the sum over a sequence."""

    summary_type = LogProbSums

    @classmethod
    def read(
        cls, argument: str, base: float | None, beside: Mapping[str, str], chunk: Chunk
    ) -> Self:
        given = {keyword: (chunk[name], name) for keyword, name in beside.items()}
        if TOKENS in given:
            logs = read_summed_log_probs(chunk[argument], argument, given[TOKENS])
        else:
            logs = read_log_probs(chunk[argument], argument, given.get(MASK), chunk.clusters)
        more = {"byte_counts": sizes(*given[BYTES]) * logs.kept} if BYTES in given else {}
        surprise = 0.0 - logs.sums * nats_per_unit(base)
        return cls(
            {},
            surprise=surprise,
            tokens=logs.tokens,
            padding=logs.padding,
            doubtful=logs.doubtful,
            **more,
        )

    def unlikely(self) -> Array:
        """Rows of one token whose loss is more like that of a whole document."""
        is_large = (self.columns["surprise"] > _WORST_LOSS) & ~self.impossible()
        return np.asarray(is_large & (self.columns["tokens"] == 1))

    def impossible(self) -> Array:
        return np.isinf(self.columns["surprise"])


LogProbSample = Terms[LogProbRows, LogProbSums]


def log_probs_of(
    source: Source, argument: str, base: float | None, beside: Mapping[str, str]
) -> LogProbSample:
    """`beside` names the columns of those of mask, n_tokens and n_bytes that are given."""
    if MASK in beside and TOKENS in beside:
        problem = "it is for single tokens, and n_tokens for sums over them. Pass one of the two."
        raise InputError(problem, MASK)
    keys = [*LOG_PROB_SUMS, PADDING, DOUBTFUL, UNLIKELY, *[BYTE_COUNTS] * (BYTES in beside)]
    read = partial(LogProbRows.read, argument, base, beside)
    return Terms(source, read, [argument, *beside.values()], keys)


def share_tokens(first: LogProbSample, other: LogProbSample) -> bool:
    """Whether two models on one source have the same number of tokens in every row."""
    return all(first.each(partial(_share_tokens, other), other.names))


def _share_tokens(other: LogProbSample, chunk: Chunk, rows: LogProbRows) -> bool:
    same = rows.columns["tokens"] == other.rows(chunk).columns["tokens"]
    observations = chunk.mass(0)
    return bool(np.all(same if observations is None else same | (observations == 0)))
