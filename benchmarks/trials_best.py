"""Whether the interval of the best of many models holds the chosen model's true score."""

import numpy as np
from scipy.special import ndtr, ndtri

import steelyard as sy
from steelyard.inference.api import read_request
from steelyard.inference.best import best_of
from steelyard.inference.estimates import Request
from steelyard.inference.estimation import estimate
from steelyard.inference.settings import Settings
from steelyard.metrics.registry import measure


def claims(name, metric, truth, predictions, true_scores):
    request = read_request(measure(metric), truth, {f"m{k}": p for k, p in enumerate(predictions)})
    (estimates,) = estimate([Request(request.measure, request.samples, True)], Settings())
    best = best_of(estimates)
    plain, true = estimates.estimate(best.model), true_scores[best.model]
    return {
        name: ("covers", best.low <= true <= best.high),
        f"{name}, by its plain interval": ("textbook", plain.low <= true <= plain.high),
    }


def noise(rng, models, rows, shared):
    return shared**0.5 * rng.normal(size=rows) + (1 - shared) ** 0.5 * rng.normal(
        size=(models, rows)
    )


def accuracies(rng):
    cases = {
        "40 equals": (np.full(40, 0.7), 500, 0),
        "40 correlated equals": (np.full(40, 0.7), 500, 0.7),
        "10 nearly perfect, on 100 rows": (np.full(10, 0.96), 100, 0.3),
        "10 spread out": (np.linspace(0.7, 0.8, 10), 300, 0.5),
        "3 with a clear winner": (np.array([0.6, 0.6, 0.8]), 300, 0.5),
    }
    seen = {}
    for name, (true, rows, shared) in cases.items():
        right = noise(rng, len(true), rows, shared) < ndtri(true)[:, None]
        seen |= claims(name, sy.mean_score, None, right, true)
    return seen


def areas_and_errors(rng):
    truth = rng.random(500) < 0.2
    scores, errors = noise(rng, 10, 500, 0.5) + 1.5 * truth, noise(rng, 10, 500, 0.5)
    seen = claims("ROC AUC of 10 equals", sy.roc_auc, truth, scores, [ndtr(1.5 / 2**0.5)] * 10)
    return seen | claims("MSE of 10 equals", sy.mse, np.zeros(500), errors, [1] * 10)


SCENARIOS = {"The best accuracy": accuracies, "The best area and error": areas_and_errors}
