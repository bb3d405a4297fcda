"""Tagged sentences whose true scores seqeval gives, for the coverage benchmark."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from seqeval import metrics as seqeval

import steelyard as sy

WNUT = Path(__file__).resolve().parents[2] / "shared" / "data" / "wnut17.csv"
METRICS = {
    sy.span_precision: seqeval.precision_score,
    sy.span_recall: seqeval.recall_score,
    sy.span_f1: seqeval.f1_score,
}


def simulated():
    """Two good models, which make most of their errors in a few hard sentences."""
    rng, tags = np.random.default_rng(0), ["O", "B-PER", "I-PER", "B-ORG", "I-ORG"]
    truth = [rng.choice(tags, size, p=[0.8, *[0.05] * 4]) for size in rng.integers(3, 25, 3000)]
    hardness = rng.beta(0.5, 4, len(truth))
    models = (
        [
            np.where(rng.random(len(row)) < slips * hard, rng.choice(tags, len(row)), row)
            for row, hard in zip(truth, hardness, strict=True)
        ]
        for slips in (0.2, 0.28)
    )
    return [[row.tolist() for row in side] for side in (truth, *models)]


def wnut():
    sentences = pl.read_csv(WNUT).group_by("sentence", maintain_order=True).agg(pl.all())
    return [sentences[name].to_list() for name in ("gold", "uh_ritual", "spinningbytes")]


@cache
def population(make):
    truth, *models = make()
    scores = {ours: [peer(truth, tags) for tags in models] for ours, peer in METRICS.items()}
    return [np.fromiter(side, object) for side in (truth, *models)], scores


def trial(make, size, rng):
    sides, scores = population(make)
    rows, swapped = rng.integers(len(sides[0]), size=size), rng.random(size) < 0.5
    truth, a, b = (side[rows] for side in sides)
    claims = {}
    for metric, (of_a, of_b) in scores.items():
        alone, test = sy.interval(metric, truth, a), sy.compare(metric, truth, a, b)
        level = sy.compare(metric, truth, np.where(swapped, b, a), np.where(swapped, a, b))
        claims |= {
            metric.__name__: ("covers", alone.low <= of_a <= alone.high),
            f"{metric.__name__}, difference": ("covers", test.low <= of_a - of_b <= test.high),
            f"{metric.__name__}, equal models": ("false alarm", level.p_value < 0.05),
        }
    return claims


POPULATIONS = {"simulated": simulated} | ({"WNUT 2017": wnut} if WNUT.exists() else {})
SCENARIOS = {
    f"Spans, {size} sentences, {name}": partial(trial, make, size)
    for size in (50, 300)
    for name, make in POPULATIONS.items()
}
