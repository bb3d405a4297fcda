"""Sums over predicted probabilities."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from steelyard.inputs.columns import check_between, check_column_order, numbers
from steelyard.inputs.labels import (
    absent_positive,
    binary_pair,
    check_listed,
    encode_classes,
    label_list,
    positive_rows,
)
from steelyard.inputs.probabilities import check_logits, check_probabilities, truth_by_column
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import Key, Term
from steelyard.support.arrays import Array, Column, Floats, Ints, Label, Numbers
from steelyard.support.errors import InputError

CALIBRATION_SUMS = "bin_weight", "bin_stated", "bin_observed"


def probability_keys(eps: float | None, ranks: Iterable[int], n_bins: int) -> list[Key]:
    """The sums behind every probability metric with these settings."""
    keys: list[Key] = [("surprise", None), ("surprise", eps), ("impossible",), ("squared",)]
    keys += [("classes",), *(("top_k", rank) for rank in ranks)]
    return keys + [(name, n_bins) for name in CALIBRATION_SUMS]


class ProbabilitySums(Sums):
    """The sums behind every probability metric. Make them with `probability_sums`."""

    @property
    def frequencies(self) -> Numbers:
        return self.sum("classes") / self.weight[..., None]


class ProbabilityRows(TermRows[ProbabilitySums]):
    """A probability for each class or, in one column, for the positive class."""

    summary_type = ProbabilitySums
    from_logits = False

    @classmethod
    def read(
        cls,
        argument: str,
        chunk: Chunk,
        *,
        labels: Column = None,
        pos_label: Label = None,
        from_logits: bool = False,
        scores: bool = False,
    ) -> Self:
        """With `scores`, a matrix need not hold probabilities, as only its order will be read."""
        stated = numbers(chunk[argument], argument, matrix=True)
        if from_logits:
            check_logits(stated, argument)
        elif not scores or stated.ndim == 1:
            check_probabilities(stated, argument)
        if stated.ndim == 2:
            truth = truth_by_column(chunk["y_true"], stated.shape[1], labels, argument)
            true, classes = truth.codes, truth.values
            check_column_order(chunk[argument], classes, argument)
            if pos_label is not None and pos_label not in classes:
                raise absent_positive(pos_label, classes)
        else:
            true, classes = _binary_truth(chunk.coded("y_true"), labels, pos_label)
        # One column of probabilities is about the positive class, whatever the other is called.
        rows = cls(
            {"labels": classes if stated.ndim == 2 else classes[1:]}, true=true, stated=stated
        )
        rows.from_logits, rows.labels = from_logits, classes
        return rows

    def probabilities(self) -> Floats:
        stated = self.columns["stated"].astype(np.float64, copy=False)
        if not self.from_logits:
            return stated
        logs = -np.logaddexp(0, -stated) if stated.ndim == 1 else _log_softmax(stated)
        return np.exp(logs)

    def class_probabilities(self) -> Floats:
        """A column for each class, also where only the positive class's was given."""
        stated = self.probabilities()
        return stated if stated.ndim == 2 else np.column_stack([1 - stated, stated])

    def class_scores(self) -> Array:
        """For each class, scores in the order of its probabilities, with no ties from rounding."""
        stated = self.columns["stated"]
        if stated.ndim == 1:
            return np.column_stack([-stated.astype(np.float64), stated])
        return _log_odds(stated.astype(np.float64)) if self.from_logits else stated

    def classes(self) -> Term:
        return Term(len(self.labels), self.columns["true"])

    def surprise(self, eps: float | None = None) -> Floats:
        """Minus the log of the probability on the true class, which `eps` keeps from 0 and 1."""
        true, stated = self.columns["true"], self.columns["stated"]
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
        return 0.0 - logs if eps is None else np.clip(-logs, -np.log1p(-eps), -np.log(eps))

    def impossible(self) -> Array:
        return np.isinf(self.surprise())

    def squared(self) -> Floats:
        return _squared_distance(self.probabilities(), self.columns["true"])

    def top_k(self, k: int) -> Floats:
        stated = self.columns["stated"]
        by_class = stated if stated.ndim == 2 else self.class_probabilities()
        return _top_k_credit(by_class, self.columns["true"], k)

    def confidence(self) -> Floats:
        """The probability of the positive class or, in a matrix, of the most probable one."""
        stated = self.probabilities()
        return stated if stated.ndim == 1 else stated.max(axis=1)

    def happened(self) -> Floats:
        """Whether the class that `confidence` is about came true."""
        true, stated = self.columns["true"], self.columns["stated"]
        return true.astype(np.float64) if stated.ndim == 1 else self.top_k(1)

    def bin_weight(self, n_bins: int) -> Term:
        return Term(n_bins, np.searchsorted(np.arange(1, n_bins) / n_bins, self.confidence()))

    def bin_stated(self, n_bins: int) -> Term:
        return self.bin_weight(n_bins)._replace(values=self.confidence())

    def bin_observed(self, n_bins: int) -> Term:
        return self.bin_weight(n_bins)._replace(values=self.happened())


Probabilities = Terms[ProbabilityRows, ProbabilitySums]


def probabilities_of(
    source: Source, argument: str, keys: Sequence[Key], **settings: Any
) -> Probabilities:
    """The settings are those of `ProbabilityRows.read`."""
    # A chunk alone might lack the row that is at fault.
    if not source.in_memory and settings.get("labels") is not None:
        names = label_list(settings["labels"])
        source.check_labels("y_true", lambda truth: check_listed(truth, names, "y_true"))
    elif not source.in_memory and source.dimensions(argument) == 1:
        source.check_labels("y_true", lambda truth: positive_rows(truth, settings.get("pos_label")))
    read = partial(ProbabilityRows.read, argument, **settings)
    return Terms(source, read, ["y_true", argument], keys)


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


# Stored pickles name this class in this module.
class LogProbSums(Sums):
    """The total log-probability and the count of tokens. Make them with `log_prob_sums`."""


def nats_per_unit(base: float | None) -> float:
    if base is None:
        return 1.0
    check_between(base, "base", 1, math.inf, ends=False)
    return math.log(base)
