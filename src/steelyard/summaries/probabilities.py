"""Sums over predicted probabilities, and over a language model's log-probabilities."""

import math
from collections.abc import Iterable
from typing import Self

import numpy as np

from steelyard.inputs.columns import (
    case_weights,
    check_between,
    check_column_order,
    check_same_rows,
    numbers,
    refuse_where,
)
from steelyard.inputs.labels import (
    absent_positive,
    binary_pair,
    check_listed,
    encode_classes,
    label_list,
    positive_rows,
)
from steelyard.inputs.probabilities import check_logits, check_probabilities, truth_by_column
from steelyard.summaries.sums import Binned, Key, Sums, TermSample
from steelyard.support.arrays import Array, Column, Floats, Ints, Label
from steelyard.support.errors import InputError

CALIBRATION_SUMS = "bin_weight", "bin_stated", "bin_observed"
LOG_PROB_SUMS: list[Key] = [("surprise",), ("tokens",), ("impossible",)]


def probability_keys(eps: float | None, ranks: Iterable[int], n_bins: int) -> list[Key]:
    """The sums behind every probability metric with these settings."""
    keys: list[Key] = [("surprise", None), ("surprise", eps), ("impossible",), ("squared",)]
    keys += [("classes",), *(("top_k", rank) for rank in ranks)]
    return keys + [(name, n_bins) for name in CALIBRATION_SUMS]


class ProbabilitySums(Sums):
    """The sums behind every probability metric. Make them with `probability_sums`."""

    @property
    def _frequencies(self) -> Floats:
        frequencies: Floats = self._sum("classes") / self._weight[..., None]
        return frequencies


class ProbabilitySample(TermSample):
    """A probability for each class or, in one column, for the positive class."""

    summary_type = ProbabilitySums
    from_logits = False
    classes: tuple[Label, ...]

    @classmethod
    def read(
        cls,
        y_true: Column,
        y_pred: Column,
        sample_weight: Column = None,
        *,
        labels: Column = None,
        pos_label: Label = None,
        from_logits: bool = False,
        argument: str = "y_pred",
        scores: bool = False,
    ) -> Self:
        """With `scores`, a matrix need not hold probabilities, as only its order will be read."""
        check_same_rows({"y_true": y_true, argument: y_pred, "sample_weight": sample_weight})
        stated = numbers(y_pred, argument, matrix=True)
        if from_logits:
            check_logits(stated, argument)
        elif not scores or stated.ndim == 1:
            check_probabilities(stated, argument)
        if stated.ndim == 2:
            truth = truth_by_column(y_true, stated.shape[1], labels, argument)
            true, classes = truth.codes, truth.values
            check_column_order(y_pred, classes, argument)
            if pos_label is not None and pos_label not in classes:
                raise absent_positive(pos_label, classes)
        else:
            true, classes = _binary_truth(y_true, labels, pos_label)
        # One column of probabilities is about the positive class, whatever the other is called.
        settings = {"labels": classes if stated.ndim == 2 else classes[1:]}
        sample = cls({"true": true, "stated": stated}, case_weights(sample_weight), settings)
        sample.from_logits, sample.classes = from_logits, classes
        return sample

    def true_class(self) -> Ints:
        return self.columns["true"]

    def probabilities(self, run: slice = slice(None)) -> Floats:
        stated = self.columns["stated"][run].astype(np.float64, copy=False)
        if not self.from_logits:
            return stated
        logs = -np.logaddexp(0, -stated) if stated.ndim == 1 else _log_softmax(stated)
        return np.exp(logs)

    def class_probabilities(self, run: slice = slice(None)) -> Floats:
        """A column for each class, also where only the positive class's was given."""
        stated = self.probabilities(run)
        return stated if stated.ndim == 2 else np.column_stack([1 - stated, stated])

    def class_scores(self) -> Array:
        """For each class, scores in the order of its probabilities, with no ties from rounding."""
        stated = self.columns["stated"]
        if stated.ndim == 1:
            return np.column_stack([-stated.astype(np.float64), stated])
        return _log_odds(stated.astype(np.float64)) if self.from_logits else stated

    def _surprise(self, run: slice) -> Floats:
        """Minus the log of the probability on the true class."""
        true, stated = self.columns["true"][run], self.columns["stated"][run]
        logs: Floats
        if stated.ndim == 2 and self.from_logits:
            logs = _pick(_log_softmax(stated.astype(np.float64)), true)
        elif stated.ndim == 2:
            logs = np.log(_pick(stated, true), dtype=np.float64)
        else:
            stated = stated.astype(np.float64)
            if self.from_logits:
                logs = -np.logaddexp(0, np.where(true, -stated, stated))
            else:
                logs = np.where(true, np.log(stated), np.log1p(-stated))
        return 0.0 - logs

    def _term(self, key: Key, run: slice) -> Floats | Binned:
        true = self.columns["true"][run]
        match key:
            case ("surprise", None):
                return self._surprise(run)
            case ("surprise", eps):
                return np.clip(self._surprise(run), -np.log1p(-eps), -np.log(eps))
            case ("impossible",):
                return np.isinf(self._surprise(run)).astype(np.float64)
            case ("squared",):
                return _squared_distance(self.probabilities(run), true)
            case ("classes",):
                return Binned(np.ones(len(true)), true, len(self.classes))
            case ("top_k", k):
                stated = self.columns["stated"][run]
                by_class = stated if stated.ndim == 2 else self.class_probabilities(run)
                return _top_k_credit(by_class, true, k)
            case (name, n_bins) if name in CALIBRATION_SUMS:
                return _calibration_term(name, self.probabilities(run), true, n_bins)
        raise KeyError(key)


def _binary_truth(
    y_true: Column, labels: Column, pos_label: Label
) -> tuple[Ints, tuple[Label, ...]]:
    truth = encode_classes(y_true, "y_true")
    if labels is not None:
        names = label_list(labels)
        if len(names) != 2:
            raise InputError("one column of probabilities goes with two classes.", "labels")
        check_listed(truth, names, "y_true")
        pair = binary_pair(names, pos_label)
        return truth.rows_of(pair[1]).view(np.uint8), pair
    positive, pos_label = positive_rows(truth, pos_label)
    return positive.view(np.uint8), binary_pair(truth.values, pos_label)


def _pick(matrix: Array, columns: Ints) -> Array:
    picked: Array = matrix[np.arange(len(matrix)), columns]
    return picked


def _log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return shifted


def _log_odds(logits: Floats) -> Floats:
    """Each class against the rest. For the top class, 1 − p would round to 0."""
    logs = _log_softmax(logits)
    top = np.arange(len(logs)), logs.argmax(axis=1)
    others = logs.copy()
    others[top] = -np.inf
    rest = np.log1p(-np.exp(others))
    rest[top] = np.logaddexp.reduce(others, axis=1)
    logs -= rest
    return logs


def _squared_distance(stated: Floats, true: Ints) -> Floats:
    if stated.ndim == 1:
        return np.asarray(np.square(stated - true))
    gaps = stated.copy()
    gaps[np.arange(len(true)), true] -= 1
    return np.asarray(np.einsum("ij,ij->i", gaps, gaps))


def _top_k_credit(stated: Array, true: Ints, k: int) -> Floats:
    """Classes that tie across the k-th place share it, so that column order does not matter."""
    own = _pick(stated, true)[:, None]
    above, level = (stated > own).sum(axis=1), (stated == own).sum(axis=1)
    return np.asarray(np.clip((k - above) / level, 0, 1))


def _calibration_term(name: str, stated: Floats, true: Ints, n_bins: int) -> Binned:
    happened: Array = true
    if stated.ndim == 2:
        stated, happened = stated.max(axis=1), _top_k_credit(stated, true, 1)
    bins = np.searchsorted(np.arange(1, n_bins) / n_bins, stated)
    values = np.ones(len(true)), stated, happened.astype(np.float64)
    return Binned(values[CALIBRATION_SUMS.index(name)], bins, n_bins)


class LogProbSums(Sums):
    """The total log-probability and the count of tokens. Make them with `log_prob_sums`."""


class LogProbSample(TermSample):
    """A row is a token or, where the input is a list of sequences, a sequence."""

    summary_type = LogProbSums

    @classmethod
    def read(
        cls,
        log_probs: Column,
        sample_weight: Column = None,
        base: float | None = None,
        argument: str = "log_probs",
    ) -> Self:
        check_same_rows({argument: log_probs, "sample_weight": sample_weight})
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
        columns = {"surprise": 0.0 - logs * nats_per_unit(base), "tokens": tokens}
        return cls(columns, case_weights(sample_weight), {})

    def _term(self, key: Key, run: slice) -> Floats:
        if key == ("impossible",):
            return np.isinf(self.columns["surprise"][run]).astype(np.float64)
        return self.columns[key[0]][run].astype(np.float64, copy=False)


def _log_probs(values: Column, argument: str) -> Floats:
    logs = numbers(values, argument).astype(np.float64, copy=False)
    # A log-softmax in float32 can round to just above 0.
    problem = "is above 0, so it is no log-probability. If these are losses, negate them."
    refuse_where(logs > 1e-6, logs, problem, argument)
    return logs


def nats_per_unit(base: float | None) -> float:
    if base is None:
        return 1.0
    check_between(base, "base", 1, math.inf, ends=False)
    return math.log(base)
