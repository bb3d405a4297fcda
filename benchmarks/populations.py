"""Populations with a known truth, for measuring coverage and false alarms.

Each draws rows for two equally good models, `a` and `b`, whose errors are correlated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri, softmax

import steelyard as sy
from steelyard.metrics.declaration import measure
from steelyard.summaries.edits import COUNTS, EditSample

BUDGET = 0.05


@dataclass(frozen=True)
class Population:
    name: str
    # (rng, rows, rows a cluster) to a truth and the two models' predictions, by kind.
    draw: Callable
    clustered: bool = False
    weighted: bool = False

    def measures(self, kind, rows):
        """Ranking metrics that no report shows are slow to resample, so they get fewer cells."""
        thorough = "10% positive" in self.name and (rows < 10_000 or "weak" in self.name)
        return MEASURES[kind][: 3 if kind == "scores" and not thorough else None]


def noise(rng, rows, size, columns=()):
    """Standard normal noise for two models: half is shared, and half is any cluster's."""

    def one():
        own = rng.normal(size=(rows, *columns))
        if size == 1:
            return own
        return (own + np.repeat(rng.normal(size=(rows // size, *columns)), size, axis=0)) / 2**0.5

    shared = one()
    return [(shared + one()) / 2**0.5 for _ in "ab"]


def detector(rng, rows, size, *, area, share, tied=False):
    truth = np.repeat(rng.random(rows // size) < share, size)
    gap = 2**0.5 * ndtri(area)
    scores = [gap * truth + error for error in noise(rng, rows, size)]
    scores = [np.round(score) for score in scores] if tied else scores
    return {"scores": (truth, *scores), "flags": (truth, *(s > gap / 2 + 0.5 for s in scores))}


def classifier(rng, rows, size, *, gap):
    sizes = np.array([0.45, 0.3, 0.15, 0.08, 0.02])
    truth = rng.choice(5, rows, p=sizes)
    evidence = [gap * np.eye(5)[truth] + error for error in noise(rng, rows, size, [5])]
    chances = [softmax(gap * seen + np.log(sizes), axis=1) for seen in evidence]
    return {"chances": (truth, *chances), "classes": (truth, *(c.argmax(axis=1) for c in chances))}


def regressor(rng, rows, size, *, skew):
    """Errors are normal or, with `skew` as the spread of their logarithm, log-normal."""
    signal = 20 + 3 * noise(rng, rows, size)[0]
    errors = [np.exp(skew * e) - np.exp(skew**2 / 2) if skew else e for e in noise(rng, rows, size)]
    return {"numbers": (signal, *(signal + error for error in errors))}


def recogniser(rng, rows, size, *, rate):
    words = 1 + rng.poisson(15, rows)
    chances = (np.minimum(rate * np.exp(error - 0.5), 1) for error in noise(rng, rows, size))
    losses = [-np.exp(0.8 * error) for error in noise(rng, rows, size)]
    edits = (words, *(rng.binomial(words, chance) for chance in chances))
    return {"edits": edits, "log_probs": (None, *losses)}


FIVE = {"labels": range(5)}
MEASURES = {
    "scores": [
        measure(sy.roc_auc),
        measure(sy.average_precision),
        measure(sy.recall_at_fpr, max_fpr=BUDGET),
        measure(sy.partial_roc_auc, max_fpr=0.1),
        measure(sy.equal_error_rate),
        measure(sy.precision_at_recall, min_recall=0.8),
        measure(sy.recall_at_precision, min_precision=0.8),
    ],
    "flags": [
        *map(measure, (sy.accuracy, sy.recall, sy.precision, sy.false_positive_rate)),
        *map(measure, (sy.negative_predictive_value, sy.f1, sy.mcc, sy.cohen_kappa)),
        measure(sy.balanced_accuracy),
        measure(sy.f_beta, beta=2),
    ],
    "classes": [
        *map(measure, (sy.accuracy, sy.balanced_accuracy, sy.mcc)),
        *(measure(sy.f1, average=how) for how in ("macro", "weighted")),
    ],
    "chances": [
        *(
            measure(m, **FIVE)
            for m in (sy.cross_entropy, sy.brier_score, sy.expected_calibration_error)
        ),
        measure(sy.top_k_accuracy, k=2, **FIVE),
    ],
    "numbers": list(map(measure, (sy.mse, sy.mae, sy.mape, sy.r2, sy.explained_variance))),
    "edits": [measure(sy.word_error_rate)],
    "log_probs": [measure(sy.perplexity_from_log_probs)],
}
# The metrics whose default test is measured, and those whose permutation test is too.
TESTED = {"roc_auc", "average_precision", "recall_at_fpr", "accuracy", "f1", "mcc", "cross_entropy"}
TESTED |= {"mse", "mae", "r2", "word_error_rate"}
PERMUTED = {"mse", "word_error_rate", "accuracy"}


def sample_of(kind, truth, predictions, weights):
    if kind == "edits":
        counts = predictions, 0 * truth, 0 * truth, truth
        return EditSample(dict(zip(COUNTS, counts, strict=True)), weights, {})
    return MEASURES[kind][0].but(sample_weight=weights).read(truth, predictions)


def _populations():
    models = {
        "weak": {"area": 0.7},
        "near-perfect": {"area": 0.99},
        "tied": {"area": 0.85, "tied": True},
    }
    for share in (0.02, 0.1, 0.5):
        for name, model in models.items():
            yield Population(
                f"{name} detector, {share:.0%} positive", partial(detector, share=share, **model)
            )
    for name, gap in {"weak": 1, "near-perfect": 4}.items():
        yield Population(f"{name} classifier", partial(classifier, gap=gap))
    for name, skew in {"normal": 0, "skewed": 0.5, "very skewed": 1}.items():
        yield Population(f"{name} errors", partial(regressor, skew=skew))
    for name, rate in {"weak": 0.25, "near-perfect": 0.005}.items():
        yield Population(f"{name} recogniser", partial(recogniser, rate=rate))
    others = {
        "detector": partial(detector, area=0.85, share=0.3),
        "classifier": partial(classifier, gap=2),
        "errors": partial(regressor, skew=0),
        "recogniser": partial(recogniser, rate=0.1),
    }
    for name, draw in others.items():
        yield Population(f"clustered {name}", draw, clustered=True)
    for name in ("detector", "errors"):
        yield Population(f"weighted {name}", others[name], weighted=True)


POPULATIONS = {population.name: population for population in _populations()}
