"""A language model's log-probabilities, checked, and added up for each row."""

from typing import NamedTuple

import numpy as np

from steelyard.inputs.columns import (
    check_finite,
    check_no_nan,
    first_row,
    raw_numbers,
    refuse_where,
)
from steelyard.support.arrays import Array, Bools, Column, Floats, Ints
from steelyard.support.errors import InputError

MASK, TOKENS, BYTES = "mask", "n_tokens", "n_bytes"
# A log-softmax in float32 can round to just above 0.
_ROUNDING = 1e-6


class LogProbs(NamedTuple):
    """For each row: the sum of its logs, its tokens, and its zeros that look like padding."""

    sums: Floats
    tokens: Array
    padding: Array
    # Sequences that start or end in zeros which were counted, as they may be real.
    doubtful: Bools
    # False for a row that is one token, which the mask hides.
    kept: Bools | bool = True


class _Tokens(NamedTuple):
    """A value for each token, and the length of each sequence where the rows are sequences."""

    values: Array
    lengths: Ints | None

    def place(self, error: InputError) -> InputError:
        """An error about one of the values, with the sequence and the position in it."""
        if self.lengths is None or error.row is None:
            return error
        row = int(np.searchsorted(np.cumsum(self.lengths), error.row, side="right"))
        position = error.row - int(self.lengths[:row].sum())
        return InputError(error.problem, f"{error.argument}[{row}]", position)


def read_log_probs(
    values: Column, argument: str, mask: tuple[Column, str] | None, documents: Ints | None
) -> LogProbs:
    """A row is a token or a sequence. `documents` tell where the sequences of single tokens end."""
    given = _tokens(values, argument)
    logs, lengths = given.values.astype(np.float64, copy=False), given.lengths
    kept = None if mask is None else _kept(*mask, given, argument)
    logs = logs if kept is None else np.where(kept, logs, 0.0)
    try:
        _check(logs, argument)
    except InputError as error:
        raise given.place(error) from None
    if kept is not None:
        tokens = kept.astype(np.int64)
        if lengths is None:
            return LogProbs(logs, tokens, *_no_padding(len(logs)), kept)
        return LogProbs(_sums(logs, lengths), _sums(tokens, lengths), *_no_padding(len(lengths)))
    if lengths is not None:
        front, back, doubtful = _padding(logs, lengths)
        return LogProbs(_sums(logs, lengths), lengths - front - back, front + back, doubtful)
    ends = np.array([len(logs)])
    if documents is not None:
        ends = np.append(np.flatnonzero(documents[1:] != documents[:-1]) + 1, ends)
    lengths = np.diff(ends, prepend=0)
    front, back, in_doubt = _padding(logs, lengths)
    runs = np.column_stack([front, lengths - front - back, back]).ravel()
    padding = np.tile([1, 0, 1], len(ends)).repeat(runs)
    doubtful = np.zeros(len(logs), bool)
    doubtful[ends - 1] = in_doubt
    return LogProbs(logs, 1 - padding, padding, doubtful)


def _no_padding(rows: int) -> tuple[Ints, Bools]:
    return np.zeros(rows, np.int64), np.zeros(rows, bool)


def read_summed_log_probs(values: Column, argument: str, n_tokens: tuple[Column, str]) -> LogProbs:
    """A row is the sum over so many tokens."""
    given, tokens = _tokens(values, argument), sizes(*n_tokens)
    if given.lengths is not None and (given.lengths != 1).any():
        problem = "it is for one summed log-probability a row, and these rows list their tokens."
        raise InputError(f"{problem} Leave it out.", n_tokens[1])
    logs = given.values.astype(np.float64, copy=False)
    _check(logs, argument)
    if (empty := (tokens == 0) & (logs < 0)).any():
        problem = "there are 0 tokens, but their log-probability is not 0. Correct the count."
        raise InputError(problem, n_tokens[1], first_row(empty))
    return LogProbs(logs, tokens, *_no_padding(len(logs)))


def sizes(values: Column, argument: str) -> Floats:
    """Each row's number of tokens or bytes."""
    counts = raw_numbers(values, argument).astype(np.float64, copy=False)
    check_finite(counts, argument)
    bad = (counts < 0) | (counts != np.floor(counts))
    refuse_where(bad, counts, "is not a whole number from 0 up.", argument)
    return counts


def _tokens(values: Column, argument: str) -> _Tokens:
    first = next(iter(values))
    if isinstance(first, str) or np.ndim(first) != 1 or hasattr(values, "columns"):
        return _Tokens(raw_numbers(values, argument), None)
    if getattr(values, "ndim", 1) == 2 and len(first):
        array = raw_numbers(values, argument, matrix=True)
        return _Tokens(array.ravel(), np.full(len(array), len(first)))
    sequences = [raw_numbers(sequence, f"{argument}[{row}]") for row, sequence in enumerate(values)]
    return _Tokens(np.concatenate(sequences), np.array([len(sequence) for sequence in sequences]))


def _kept(values: Column, argument: str, logs: _Tokens, of: str) -> Bools:
    mask = _tokens(values, argument)
    given, wanted = (1 if each.lengths is None else each.lengths for each in (mask, logs))
    given, wanted = np.broadcast_arrays(np.atleast_1d(given), wanted)
    if (given != wanted).any():
        row = first_row(given != wanted)
        problem = f"its length is {given[row]:,}, and that of {of} is {wanted[row]:,}."
        advice = "Give it an entry for each log-probability, shifted as the labels were."
        raise InputError(f"{problem} {advice}", argument, row)
    try:
        problem = "is neither 1 for a token nor 0 for padding."
        refuse_where((mask.values != 0) & (mask.values != 1), mask.values, problem, argument)
    except InputError as error:
        raise mask.place(error) from None
    return np.asarray(mask.values == 1)


def _check(logs: Floats, argument: str) -> None:
    check_no_nan(logs, argument)
    problem = "is above 0, so it is no log-probability. If these are losses, negate them."
    refuse_where(logs > _ROUNDING, logs, problem, argument)


def _sums(values: Array, lengths: Ints) -> Array:
    sums, filled = np.zeros(len(lengths), values.dtype), lengths > 0
    sums[filled] = np.add.reduceat(values, (np.cumsum(lengths) - lengths)[filled])
    return sums


def _padding(logs: Floats, lengths: Ints) -> tuple[Ints, Ints, Bools]:
    """Each sequence's padding in front and at the back, and whether it has zeros that may be more.

    One exact zero may be a certain token that was rounded, and so may all, of a perfect model.
    A run of them shows which side is padded, if most sequences are as long as a neighbour, as
    those of a batch are.
    """
    nothing, none_doubtful = _no_padding(len(lengths))
    if logs.all() or not logs.any():
        return nothing, nothing, none_doubtful
    ends, real = np.cumsum(lengths), np.concatenate([[-1], np.flatnonzero(logs), [len(logs)]])
    starts = ends - lengths
    front = np.minimum(real[real.searchsorted(starts)] - starts, lengths)
    back = np.minimum(ends - 1 - real[real.searchsorted(ends) - 1], lengths - front)
    alike = lengths[1:] == lengths[:-1]
    if (np.append(alike, False) | np.append(False, alike)).mean() <= 0.5:
        return nothing, nothing, np.maximum(front, back) > 1
    empty = (front == lengths) & (lengths > 1)
    front *= empty | ((front > 1) & ~empty).any()
    return front, back * (back > 1).any(), none_doubtful
