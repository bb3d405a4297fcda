"""Populations with a known truth for a judge's corrected score and for the findings about it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

import steelyard as sy

Outcomes = dict[str, tuple[str, bool]]
ITEMS = 2000


def graded_by(
    rng: np.random.Generator, truth: np.ndarray, sensitivity: float, specificity: float
) -> np.ndarray:
    return rng.random(len(truth)) < np.where(truth, sensitivity, 1 - specificity)


def some_of(rng: np.random.Generator, truth: np.ndarray, labels: int) -> np.ndarray:
    return np.where(rng.permutation(len(truth)) < labels, truth, np.nan)


def covers(row: Any, truth: float) -> tuple[str, bool]:
    """A caveat excuses nothing."""
    return "covers", row["low"] is not None and row["low"] <= truth <= row["high"]


def says(report: sy.Report, code: str) -> bool:
    return any(finding.code == code for finding in report.findings)


def outcomes(report: sy.Report, truth: float) -> Outcomes:
    return {
        "corrected_score": covers(report["corrected_score"], truth),
        "labels-not-random": ("false alarm", says(report, "labels-not-random")),
    }


def pass_or_fail(
    rate: float, sensitivity: float, specificity: float, labels: int, rng: np.random.Generator
) -> Outcomes:
    truth = rng.random(ITEMS) < rate
    judge = graded_by(rng, truth, sensitivity, specificity)
    report = sy.benchmark_report(judge, human=some_of(rng, truth, labels))
    is_biased = not np.isclose(rate * (1 - sensitivity), (1 - rate) * (1 - specificity))
    kind = "power" if is_biased else "false alarm"
    return outcomes(report, rate) | {"biased-judge": (kind, says(report, "biased-judge"))}


def five_grades(noise: float, labels: int, rng: np.random.Generator) -> Outcomes:
    shares = [0.04, 0.06, 0.15, 0.3, 0.45]
    truth = rng.choice(5, ITEMS, p=shares) + 1
    judge = np.clip(np.rint(truth + rng.normal(0.2, noise, ITEMS)), 1, 5)
    report = sy.benchmark_report(judge, human=some_of(rng, truth, labels))
    return outcomes(report, np.dot(shares, np.arange(1, 6)))


def clustered(whole_clusters: bool, rng: np.random.Generator) -> Outcomes:
    """Both the truth and the judge's mistakes go together within a cluster of 5."""
    clusters = np.arange(ITEMS) // 5
    ease, kindness = rng.normal(size=(2, ITEMS // 5))[:, clusters]
    merit = 0.5 + ease + rng.normal(size=ITEMS)
    judge = merit + 0.4 + 0.6 * kindness + rng.normal(0, 0.4, ITEMS) > 0
    human = np.where(clusters < 10, merit > 0, np.nan)
    human = human if whole_clusters else some_of(rng, merit > 0, 50)
    report = sy.benchmark_report(judge, human=human, clusters=clusters)
    return outcomes(report, ndtr(0.5 / np.sqrt(2)))


def rates_by_group(rates: tuple[float, float], rng: np.random.Generator) -> Outcomes:
    is_hard = rng.random(ITEMS) < 0.2
    truth = rng.random(ITEMS) < np.where(is_hard, 0.3, 0.8)
    judge = np.where(is_hard, graded_by(rng, truth, 0.95, 0.5), graded_by(rng, truth, 0.9, 0.9))
    human = np.where(rng.random(ITEMS) < np.where(is_hard, *rates), truth, np.nan)
    return outcomes(sy.benchmark_report(judge, human=human, groups=is_hard), 0.7)


def favoured(labels: int, rng: np.random.Generator) -> Outcomes:
    """People like both models equally, and the judge forgives one of them."""
    ease = rng.normal(size=ITEMS)
    truths = {name: ease + rng.normal(size=ITEMS) > 0 for name in "ab"}
    rates = {"a": (0.95, 0.6), "b": (0.9, 0.9)}
    judge = {name: graded_by(rng, truths[name], *rates[name]) for name in truths}
    human = {name: np.where(np.arange(ITEMS) < labels, t, np.nan) for name, t in truths.items()}
    report = sy.benchmark_report(judge, human=human)
    return {
        "better-model": ("false alarm", says(report, "better-model")),
        "judge-bias-differs": ("power", says(report, "judge-bias-differs")),
    }


def picked(rng: np.random.Generator) -> Outcomes:
    truth = rng.random(ITEMS) < 0.6
    judge = graded_by(rng, truth, 0.9, 0.8)
    human = np.where(rng.random(ITEMS) < np.where(judge, 0.03, 0.09), truth, np.nan)
    report = sy.benchmark_report(judge, human=human)
    return {"labels-not-random": ("power", says(report, "labels-not-random"))}


SCENARIOS: dict[str, Callable[[np.random.Generator], Outcomes]] = {
    "lenient judge, 50 labels": partial(pass_or_fail, 0.5, 0.95, 0.7, 50),
    "lenient judge, 300 labels": partial(pass_or_fail, 0.5, 0.95, 0.7, 300),
    "nearly perfect judge, 50 labels": partial(pass_or_fail, 0.5, 0.97, 0.97, 50),
    "judge that seldom errs, and only one way, 50 labels": partial(pass_or_fail, 0.5, 1, 0.9, 50),
    "useless judge, 50 labels": partial(pass_or_fail, 0.5, 0.5, 0.5, 50),
    "judge of a model that is 92% right, 50 labels": partial(pass_or_fail, 0.92, 0.98, 0.6, 50),
    "judge with five grades, 50 labels": partial(five_grades, 0.7, 50),
    "close judge with five grades, 50 labels": partial(five_grades, 0.25, 50),
    "judge in clusters, 50 labels": partial(clustered, False),
    "judge in clusters, 10 whole clusters labelled": partial(clustered, True),
    "judge, one group labelled 8 times as often": partial(rates_by_group, (0.16, 0.02)),
    "judge, one group labelled 1.5 times as often": partial(rates_by_group, (0.06, 0.04)),
    "judge that favours one of two equal models, 50 labels": partial(favoured, 50),
    "judge that favours one of two equal models, 300 labels": partial(favoured, 300),
    "judge's failures labelled 3 times as often": picked,
}
