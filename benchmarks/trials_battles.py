"""Arenas with known ratings, for their intervals, their ranks and the test of going first."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

import steelyard as sy

Outcomes = dict[str, tuple[str, float]]
ELO_POINTS = 400 / np.log(10)


def arena(
    models: int,
    battles: int,
    rng: np.random.Generator,
    *,
    spread: float = 1.0,
    by_prompt: int = 1,
    advantage: float = 0.0,
) -> Outcomes:
    """Some models are drawn four times as often as others, and up to a fifth of battles are tied.

    The battles of a prompt are between one pair, and mostly go the same way.
    """
    strengths, popularity = np.linspace(spread, -spread, models), 1 + 3 * (np.arange(models) % 2)
    prompts = np.arange(battles) // by_prompt
    a = rng.choice(models, battles, p=popularity / popularity.sum())[prompts]
    b = (a + rng.integers(1, models, battles)[prompts]) % models
    luck = np.where(rng.random(battles) < 0.8, rng.random(battles)[prompts], rng.random(battles))
    chance = expit(strengths[a] - strengths[b] + advantage)
    half_tied = 0.2 * np.minimum(chance, 1 - chance)
    winner = np.select([luck < chance - half_tied, luck > chance + half_tied], ["a", "b"], "tie")
    report = sy.battle_report(a, b, winner, clusters=prompts if by_prompt > 1 else None)
    is_flagged = any(finding.code == "position-bias" for finding in report.findings)
    if advantage:
        return {"position-bias": ("power", is_flagged)}
    ranks = report.to_frame("ranks").rows(named=True)
    ratings = [row for row in report.to_frame().rows(named=True) if row["metric"] == "rating"]
    truth = 1000 + ELO_POINTS * strengths
    covered = {
        row["model"]: (row["low"] or np.nan) <= truth[int(row["model"])] <= (row["high"] or np.nan)
        for row in ratings
    }
    if not spread:
        narrowed = any(row["low"] > 1 for row in ranks)
        return {"any range of ranks is narrowed": ("false alarm", narrowed)}
    held = all(row["low"] and row["low"] <= int(row["model"]) + 1 <= row["high"] for row in ranks)
    return {
        "rating of the best model": ("covers", covered["0"]),
        "each rating": ("covers", np.mean(list(covered.values()))),
        "all ranges of ranks together": ("covers", held),
        "position-bias": ("false alarm", is_flagged),
    }


SCENARIOS: dict[str, Callable[[np.random.Generator], Outcomes]] = {
    "5 models, 200 battles": partial(arena, 5, 200),
    "5 models, 1,000 battles on 200 prompts": partial(arena, 5, 1000, by_prompt=5),
    "50 models, 5,000 battles": partial(arena, 50, 5000),
    "50 models, 15,000 battles on 3,000 prompts": partial(arena, 50, 15_000, by_prompt=5),
    "5 equal models, 500 battles": partial(arena, 5, 500, spread=0),
    "5 models, 1,000 battles, 35 points for going first": partial(arena, 5, 1000, advantage=0.2),
}
