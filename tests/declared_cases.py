"""A seeded input for every declared metric, found from its declaration."""

import inspect
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pytest

import steelyard as sy
from steelyard.metrics.decisions import COSTS, DECISIONS
from steelyard.metrics.label_family import CLASSES, ROWS_RIGHT
from steelyard.metrics.prediction_intervals import INTERVALS
from steelyard.metrics.registry import DECLARED
from steelyard.metrics.risks import FITTED_RISKS, RISKS

REQUIRED = {"beta": 2, "k": 2, "max_fpr": 0.3, "min_precision": 0.6, "min_recall": 0.7}
REQUIRED |= {"cost_fn": 5, "cost_fp": 2, "max_alerts": 0.3, "threshold": 0.4}


@dataclass(frozen=True)
class Rows:
    """The truth, two imperfect models and a perfect one. Log-probabilities have no truth."""

    truth: object
    a: object
    b: object
    perfect: object

    def take(self, rows):
        return Rows(*(pick(column, rows) for column in vars(self).values()))


def pick(column, rows):
    if column is None:
        return None
    return [column[row] for row in rows] if isinstance(column, list) else column[rows]


def classes(rng, size, count):
    return rng.permutation(np.arange(size) % count)


def labels(rng, size, count=2):
    truth = classes(rng, size, count)
    guesses = (
        np.where(rng.random(size) < skill, truth, rng.integers(count, size=size))
        for skill in (0.6, 0.4)
    )
    return Rows(truth, *guesses, truth)


def label_sets(rng, size):
    # Every row has a label and lacks one, so that averages over rows have a value.
    def sets(matrix):
        alike = matrix.all(axis=1) | ~matrix.any(axis=1)
        return (matrix ^ (alike[:, None] & np.eye(4, dtype=bool)[np.arange(size) % 4])) * 1

    truth = sets(rng.random((size, 4)) < 0.45)
    guesses = (sets((truth == 1) ^ (rng.random(truth.shape) < slips)) for slips in (0.2, 0.3))
    return Rows(truth, *guesses, truth)


def scores(rng, size):
    truth = classes(rng, size, 2)
    tied = (np.round(rng.normal(truth * skill), 1) for skill in (1.3, 0.8))
    return Rows(truth, *tied, truth + np.arange(size) / size)


def probabilities(rng, size):
    truth = classes(rng, size, 3)
    hot = np.eye(3)[truth]
    odds = (np.exp(rng.normal(hot * skill)) for skill in (1.5, 0.7))
    return Rows(truth, *(each / each.sum(axis=1, keepdims=True) for each in odds), hot)


def risks(rng, size):
    truth = classes(rng, size, 2)
    odds = (np.exp(rng.normal(skill * (truth - 0.5))) for skill in (1.2, 0.6))
    # The best model is calibrated, and does not separate the classes, which has no slope.
    best = np.where(truth, 1 - 2 / size, 2 / size)
    best[[truth.argmin(), truth.argmax()]] = 1 - 2 / size, 2 / size
    return Rows(truth, *(each / (1 + each) for each in odds), best)


def numbers(rng, size, shape=()):
    truth = rng.uniform(5, 15, (size, *shape))
    return Rows(truth, rng.normal(truth, 1), rng.normal(truth, 1.5), truth)


def bounds(rng, size):
    truth = rng.uniform(5, 15, size)
    widths = (rng.uniform(0.5, 2, (size, 1)) * [-scale, scale] for scale in (1, 1.2))
    forecasts = (rng.normal(truth, 1)[:, None] + width for width in widths)
    return Rows(truth, *forecasts, np.column_stack([truth, truth]))


def transcripts(rng, size, join=" ".join):
    words = ["go", "left", "right", "stop", "now"]
    said = [rng.choice(words, rng.integers(2, 7)).tolist() for _ in range(size)]

    def heard(slips):
        outcomes = [1 - slips, slips / 3, slips / 3, slips / 3]
        return [
            join(
                token
                for word, slip in zip(line, rng.choice(4, len(line), p=outcomes), strict=True)
                for token in ([word], ["uh"], [], [word, "um"])[slip]
            )
            for line in said
        ]

    return Rows(heard(0), heard(0.2), heard(0.35), heard(0))


def log_probs(rng, size):
    return Rows(None, -rng.gamma(3, 0.5, size), -rng.gamma(3, 0.7, size), np.zeros(size))


def item_scores(rng, size):
    passed = (1.0 * (rng.random((size, 4)) < rng.beta(skill, 2, (size, 1))) for skill in (2, 1))
    return Rows(None, *passed, np.ones((size, 4)))


def rankings(rng, size):
    grades = rng.choice(3, (size, 12), p=[0.8, 0.1, 0.1])
    grades[:, 0] = 1
    runs = ([np.argsort(-rng.normal(skill * row))[:4] for row in grades] for skill in (0.8, 0.3))
    best = [np.argsort(-row)[: np.count_nonzero(row)] for row in grades]
    scored = (
        [{int(d): -rank for rank, d in enumerate(top)} for top in run] for run in (*runs, best)
    )
    return Rows([dict(enumerate(row)) for row in grades.tolist()], *scored)


def tags(rng, size):
    def drawn(count):
        return rng.choice(["O", "B-X", "I-X", "B-Y"], count)

    truth = [np.append("B-X", drawn(count)) for count in rng.integers(1, 6, size)]
    guesses = (
        [np.where(rng.random(len(row)) < slips, drawn(len(row)), row).tolist() for row in truth]
        for slips in (0.2, 0.35)
    )
    listed = [row.tolist() for row in truth]
    return Rows(listed, *guesses, listed)


@dataclass(frozen=True)
class Case:
    function: object
    make: object
    summarise: object
    options: dict

    @property
    def declared(self):
        return DECLARED[self.function]

    @property
    def metric(self):
        return partial(self.function, **self.options)

    def rows(self, size=120, seed=0):
        return self.make(np.random.default_rng(seed), size)

    def inputs(self, rows, model="a"):
        predictions = getattr(rows, model)
        return (predictions,) if rows.truth is None else (rows.truth, predictions)

    def value(self, rows, model="a", **options):
        return self.metric(*self.inputs(rows, model), **options)


def plain_case(function, declared):
    empty = inspect.Parameter.empty
    options = {name: REQUIRED[name] for name, v in declared.formula_defaults.items() if v is empty}
    if declared.family.inputs == ("log_probs",):
        return Case(function, log_probs, sy.log_prob_sums, options)
    if declared.family.title == "Benchmarks":
        return Case(function, item_scores, None, options)
    if declared.family.title == "Sequences":
        unit = declared.name.partition("_")[0]
        make = partial(transcripts, join=list) if unit == "token" else transcripts
        return Case(function, make, partial(sy.edit_counts, unit=unit), options)
    if declared.family in (RISKS, FITTED_RISKS):
        return Case(function, risks, None, options)
    if declared.family is INTERVALS:
        return Case(function, bounds, None, options)
    if function is sy.spearman:
        return Case(function, numbers, None, options)
    make, summarise = {
        "Translation": (transcripts, None),
        "Retrieval": (rankings, None),
        "Spans": (tags, None),
        "Labels": (labels, sy.confusion_matrix),
        "Scores": (scores, sy.operating_points),
        "Probabilities": (probabilities, partial(sy.probability_sums, labels=[0, 1, 2])),
        "Regression": (numbers, sy.regression_sums),
    }[declared.family.title]
    return Case(function, make, summarise, options)


def variants(case):
    """The case itself, then its forms for several classes or outputs."""
    yield "", case
    keywords, family = case.declared.defaults, case.declared.family.title
    several = partial(labels, count=3)
    if "average" in keywords:
        for how in ("macro", "micro", "weighted"):
            averaged = replace(case, options={**case.options, "average": how}, make=several)
            if family == "Scores":
                averaged = replace(averaged, make=probabilities, summarise=None)
            yield f"-{how}", averaged
    elif family == "Labels" and case.declared.family not in (DECISIONS, COSTS):
        yield "-multiclass", replace(case, make=several)
    if case.declared.family in (CLASSES, ROWS_RIGHT):
        for how in ("macro", "micro", "samples") if "average" in keywords else (None,):
            options = {**case.options, "average": how} if how else case.options
            multilabel = replace(case, options=options, make=label_sets, summarise=None)
            yield f"-multilabel-{how or 'rows'}", multilabel
    for weights in ("linear", "quadratic") if "weights" in keywords else ():
        yield f"-{weights}", replace(case, options={"weights": weights}, make=several)
    if "alpha" in keywords:
        yield "-upper", replace(case, options={"alpha": 0.8})
    if "multioutput" in keywords:
        for how in ("sum", "uniform_average"):
            options = {**case.options, "multioutput": how}
            yield f"-{how}", replace(case, options=options, make=partial(numbers, shape=(2,)))


# Bits per byte needs a further column. metrics/test_log_probs.py checks the same things of it.
PLAIN = {m.name: plain_case(f, m) for f, m in DECLARED.items() if f is not sy.bits_per_byte}
CASES = {name + suffix: form for name, case in PLAIN.items() for suffix, form in variants(case)}


def over(cases):
    return pytest.mark.parametrize("case", cases.values(), ids=cases.keys())


def designs(size):
    """Each mixture of weights and clusters."""
    weights = np.random.default_rng(1).uniform(0.2, 2, size)
    for sample_weight, clusters in product((None, weights), (None, np.arange(size) // 3)):
        yield {"sample_weight": sample_weight, "clusters": clusters}
