"""Populations with a known truth for benchmark scores and for the ranges of ranks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import beta, ndtr

import steelyard as sy

Outcomes = dict[str, tuple[str, bool]]


def covers(estimate: Any, truth: float) -> tuple[str, bool]:
    return "covers", bool(estimate["caveat"]) or estimate["low"] <= truth <= estimate["high"]


def mean_scores(rng: np.random.Generator) -> Outcomes:
    populations = {
        "right or wrong": (rng.random(100) < 0.85, 0.85),
        "graded from 0 to 1": (rng.beta(4, 1, 100), 0.8),
        "skewed and unbounded": (2 - rng.gamma(2, 3, 100), -4),
    }
    return {
        f"mean_score, {name}": covers(vars(sy.interval(sy.mean_score, scores)), truth)
        for name, (scores, truth) in populations.items()
    }


def samples(rng: np.random.Generator) -> Outcomes:
    """Each item's chance is from Beta(a, b), so all of k tries fail with B(a, b + k) / B(a, b)."""
    a, b = 0.3, 0.6
    chances = rng.beta(a, b, 150)
    first, second = ([rng.random(rng.integers(5, 11)) < p for p in chances] for _ in range(2))
    truth = 1 - beta(a, b + 5) / beta(a, b)
    test = sy.compare(sy.pass_at_k, None, first, second, k=5)
    return {
        "mean_score": covers(vars(sy.interval(sy.mean_score, first)), a / (a + b)),
        "pass_at_k": covers(vars(sy.interval(sy.pass_at_k, first, k=5)), truth),
        "pass_at_k, equal models": ("false alarm", test.p_value < 0.05),
    }


def subjects(rng: np.random.Generator) -> Outcomes:
    chances = np.array([0.9, 0.7, 0.5, 0.2])
    groups = np.repeat(np.arange(4), [200, 60, 25, 15])
    report = sy.benchmark_report(rng.random(len(groups)) < chances[groups], groups=groups)
    (row,) = (r for r in report.to_dict()["results"] if r["metric"] == "mean_score_over_groups")
    return {"mean over groups": covers(row, chances.mean())}


def leaderboard(skills: np.ndarray, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Each model's row of ranks, in the order of the skills."""
    difficulty = rng.normal(size=300)
    chances = ndtr(skills[:, None] - difficulty)
    report = sy.benchmark_report(dict(enumerate(rng.random(chances.shape) < chances)))
    return sorted(report.to_dict()["ranks"], key=lambda row: int(row["model"]))


def close_ranks(rng: np.random.Generator) -> Outcomes:
    rows = leaderboard(np.linspace(0.2, 0, 10), rng)
    held = all(row["low"] <= rank <= row["high"] for rank, row in enumerate(rows, 1))
    return {"all ranges of ranks together": ("covers", held)}


def equal_ranks(rng: np.random.Generator) -> Outcomes:
    narrowed = any(row["low"] > 1 for row in leaderboard(np.zeros(10), rng))
    return {"any range of ranks is narrowed": ("false alarm", narrowed)}


def many_tasks(rng: np.random.Generator) -> Outcomes:
    """Equal models on 27 tasks of 250 items. Then the first task loses 50 items and gains 12."""
    task = np.repeat(np.arange(27), 250)
    old, new = rng.random((2, len(task))) < rng.beta(0.6, 0.4, len(task))

    def fails() -> bool:
        report = sy.benchmark_report({"new": new, "old": old}, groups=task)
        return bool(report.check("mean_score[model=new, against=old, group=*] not worse"))

    fails_equals = fails()
    new[:250] = old[:250] = np.arange(250) < 150
    new[:50], new[150:162] = False, True
    return {"not worse fails": ("false alarm", fails_equals), "one task lost": ("power", fails())}


SCENARIOS: dict[str, Callable[[np.random.Generator], Outcomes]] = {
    "benchmark of 100 items": mean_scores,
    "150 items with 5 to 10 samples each": samples,
    "4 subjects of 15 to 200 items": subjects,
    "10 close models on 300 items": close_ranks,
    "10 equal models on 300 items": equal_ranks,
    "two models on 27 tasks": many_tasks,
}
