"""Sums over predicted probabilities."""

import copy
import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from steelyard.inputs.columns import check_between, converted, numbers, shape_of
from steelyard.inputs.labels import (
    Coded,
    absent_positive,
    binary_pair,
    check_listed,
    encode_classes,
    is_padding,
    label_list,
    positive_rows,
)
from steelyard.inputs.positions import MatrixRows
from steelyard.inputs.probabilities import (
    WIDE,
    check_logits,
    checked_probabilities,
    positive_column,
    truth_by_column,
)
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import Key, Term
from steelyard.summaries.vocabulary import row_statistics
from steelyard.support.arrays import Array, Column, Floats, Ints, Label, Numbers
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_CLASSES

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

    @staticmethod
    def read(
        argument: str,
        chunk: Chunk,
        *,
        labels: Column = None,
        pos_label: Label = None,
        from_logits: bool = False,
        scores: bool = False,
        ranked: bool = False,
        binary: bool = False,
    ) -> "ProbabilityRows":
        """With `scores`, a matrix need not hold probabilities, as only its order will be read.

        With `ranked`, a wide matrix is kept whole unless it is surely of a vocabulary. With
        `binary`, two columns are read as the positive class's alone.
        """
        column = chunk[argument]
        shape, of_tokens = shape_of(column), isinstance(column, MatrixRows)
        if binary and len(shape) == 2 and shape[1] > 2:
            problem = "it has a column for each class. Pass the positive class's column alone."
            raise InputError(problem, argument)
        if len(shape) == 2 and shape[1] > (MAX_CLASSES if ranked and not of_tokens else WIDE):
            truth = _matrix_truth(chunk, argument, shape[1], labels, pos_label)
            matrix = column if of_tokens else converted(column, argument)
            statistics = row_statistics(
                matrix, truth.codes, argument, from_logits=from_logits, scores=scores
            )
            wide = VocabularyRows({"labels": truth.values}, true=truth.codes, **statistics)
            wide.labels = truth.values
            return wide
        stated = numbers(column, argument, matrix=True)
        if from_logits:
            check_logits(stated, argument)
        elif not scores or stated.ndim == 1:
            stated = checked_probabilities(stated, argument)
        if binary and stated.ndim == 2:
            at = positive_column(column, chunk.coded("y_true").values, pos_label, labels, argument)
            other = stated[:, 1 - at].astype(np.float64)
            stated = stated[:, at] - other if from_logits else stated[:, at].copy()
        if stated.ndim == 2:
            truth = _matrix_truth(chunk, argument, stated.shape[1], labels, pos_label)
            true, classes = truth.codes, truth.values
        else:
            true, classes = _binary_truth(chunk.coded("y_true"), labels, pos_label)
        # One column of probabilities is about the positive class, whatever the other is called.
        rows = ProbabilityRows(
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

    def likeliest(self) -> Ints:
        return np.asarray(self.class_probabilities().argmax(axis=1))

    def log_of_truth(self) -> Floats:
        true, stated = self.columns["true"], self.columns["stated"]
        if stated.ndim == 2 and self.from_logits:
            return _pick(_log_softmax(stated.astype(np.float64)), true)
        if stated.ndim == 2:
            return np.asarray(np.log(_pick(stated, true), dtype=np.float64))
        stated = stated.astype(np.float64)
        if self.from_logits:
            return np.asarray(-np.logaddexp(0, np.where(true, -stated, stated)))
        return np.where(true, np.log(stated), np.log1p(-stated))

    def surprise(self, eps: float | None = None) -> Floats:
        """Minus the log of the probability on the true class, which `eps` keeps from 0 and 1."""
        logs = self.log_of_truth()
        return 0.0 - logs if eps is None else np.clip(-logs, -np.log1p(-eps), -np.log(eps))

    def impossible(self) -> Array:
        return np.isinf(self.surprise())

    def squared(self) -> Floats:
        return _squared_distance(self.probabilities(), self.columns["true"])

    def rivals(self) -> tuple[Ints, Ints]:
        """How many classes are above the true one, and how many are level with it or are it."""
        stated = self.columns["stated"]
        by_class = stated if stated.ndim == 2 else self.class_probabilities()
        of_truth = _pick(by_class, self.columns["true"])[:, None]
        return (by_class > of_truth).sum(axis=1), (by_class == of_truth).sum(axis=1)

    def top_k(self, k: int) -> Floats:
        """Classes that tie across the k-th place share it, so that column order does not matter."""
        above, level = self.rivals()
        return np.asarray(np.clip((float(k) - above) / level, 0, 1))

    def confidence(self) -> Floats:
        """The probability of the positive class or, in a matrix, of the most probable one."""
        stated = self.probabilities()
        return stated if stated.ndim == 1 else stated.max(axis=1)

    def happened(self) -> Floats:
        """Whether the class that `confidence` is about came true."""
        is_matrix = len(self.settings["labels"]) > 1
        return self.top_k(1) if is_matrix else self.columns["true"].astype(np.float64)

    def bin_weight(self, n_bins: int) -> Term:
        if "bins" in self.columns:
            return Term(n_bins, self.columns["bins"])
        return Term(n_bins, np.searchsorted(np.arange(1, n_bins) / n_bins, self.confidence()))

    def bin_stated(self, n_bins: int) -> Term:
        return self.bin_weight(n_bins)._replace(values=self.confidence())

    def bin_observed(self, n_bins: int) -> Term:
        return self.bin_weight(n_bins)._replace(values=self.happened())


class VocabularyRows(ProbabilityRows):
    """The columns of `row_statistics`, in place of a matrix that is too wide to copy."""

    def likeliest(self) -> Ints:
        return self.columns["likeliest"]

    def log_of_truth(self) -> Floats:
        return self.columns["log_of_truth"]

    def squared(self) -> Floats:
        return self.columns["squared"]

    def rivals(self) -> tuple[Ints, Ints]:
        return self.columns["above"], self.columns["level"]

    def confidence(self) -> Floats:
        return self.columns["confidence"]


Probabilities = Terms[ProbabilityRows, ProbabilitySums]


def in_quantile_bins(sample: Probabilities, n_bins: int) -> Probabilities:
    """The same model, with `n_bins` calibration bins that hold about as many rows each."""
    chunk = sample.source.in_one_chunk("a calibration bin at a quantile", "strategy")
    rows = copy.copy(sample.rows(chunk))
    stated = rows.confidence()
    edges = _quantiles(stated, np.linspace(0, 1, n_bins + 1)[1:-1], chunk)
    rows.columns = {**rows.columns, "bins": np.searchsorted(edges, stated)}
    return Terms(sample.source, chunk.hold(rows), ())


def _quantiles(values: Floats, shares: Floats, chunk: Chunk) -> Floats:
    mass, weights = chunk.mass(), chunk.weights
    if mass is None:
        return np.asarray(np.percentile(values, shares * 100))
    # With the lightest row as the unit, whole weights split as repeated rows do.
    unit = 1 if weights is None else weights[mass > 0].min()
    order = np.argsort(values)
    through = np.cumsum(mass[order])
    places = shares * (through[-1] - unit) * (1 + 1e-12)
    return np.asarray(values[order[np.searchsorted(through, places, "right")]])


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


def _matrix_truth(
    chunk: Chunk, argument: str, columns: int, labels: Column, pos_label: Label
) -> Coded:
    truth = truth_by_column(chunk["y_true"], chunk[argument], columns, labels, argument)
    if pos_label is not None and pos_label not in truth.values:
        raise absent_positive(pos_label, truth.values)
    return truth


def _binary_truth(
    y_true: Column, labels: Column, pos_label: Label
) -> tuple[Ints, tuple[Label, ...]]:
    truth = encode_classes(y_true, "y_true")
    if len(truth.values) > 2 and is_padding(truth.values):
        binary_pair(truth.values, pos_label)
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


# Stored pickles name this class in this module.
class LogProbSums(Sums):
    """The total log-probability and the count of tokens. Make them with `log_prob_sums`."""


def nats_per_unit(base: float | None) -> float:
    if base is None:
        return 1.0
    check_between(base, "base", 1, math.inf, ends=False)
    return math.log(base)
