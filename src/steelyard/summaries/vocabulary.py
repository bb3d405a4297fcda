"""Probabilities of very many classes, of which a few numbers a row are all that is kept."""

from typing import Any

import numpy as np

from steelyard.inputs.columns import numbers
from steelyard.inputs.probabilities import check_logits, checked_probabilities
from steelyard.support.arrays import Array, Ints
from steelyard.support.errors import InputError
from steelyard.support.parallel import in_threads, spans

_VALUES_AT_ONCE = 1 << 18


def row_statistics(
    matrix: Any, true: Ints, argument: str, *, from_logits: bool, scores: bool
) -> dict[str, Array]:
    """What the probability metrics need of each row. The matrix is read a few rows at a time."""

    def of_run(run: slice) -> dict[str, Array]:
        try:
            stated = numbers(matrix[run], argument, matrix=True)
            if from_logits:
                check_logits(stated, argument)
            elif not scores:
                stated = checked_probabilities(stated, argument)
        except InputError as error:
            row = None if error.row is None else run.start + error.row
            raise InputError(error.problem, error.argument, row) from None
        with np.errstate(all="ignore"):
            return _statistics(stated, true[run], from_logits)

    runs = spans(len(true), max(_VALUES_AT_ONCE // matrix.shape[1], 1))
    parts = list(in_threads(of_run, runs))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _statistics(stated: Array, true: Ints, from_logits: bool) -> dict[str, Array]:
    rows, likeliest = np.arange(len(true)), stated.argmax(axis=1)
    of_truth, top, odds = stated[rows, true], stated[rows, likeliest], stated.astype(np.float64)
    if from_logits:
        odds -= top[:, None]
        logs = odds[rows, true]
        totals = np.exp(odds, out=odds).sum(axis=1)
        logs -= np.log(totals)
    else:
        logs, totals = np.log(odds[rows, true]), np.ones(len(true))
    confidence = odds[rows, likeliest] / totals
    odds[rows, true] -= totals
    return {
        "log_of_truth": logs,
        "squared": np.einsum("ij,ij->i", odds, odds) / np.square(totals),
        "confidence": confidence,
        "likeliest": likeliest,
        "above": np.count_nonzero(stated > of_truth[:, None], axis=1),
        "level": np.count_nonzero(stated == of_truth[:, None], axis=1),
    }
