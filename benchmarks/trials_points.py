"""Populations for operating points, costs, amounts and clinical metrics."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri

import steelyard as sy

interval = partial(sy.interval, reps=400)
PRICES = {"cost_fp": 1, "cost_fn": 20}
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


def covers(estimate, truth):
    return "covers", bool(estimate.low <= truth <= estimate.high or estimate.caveat)


def scored(rng, rows, prevalence, shift):
    truth = rng.random(rows) < prevalence
    return truth, rng.normal(shift * truth)


def limits(rng, rows, prevalence, shift, share, floor):
    truth, scores = scored(rng, rows, prevalence, shift)

    def flagged(cut):
        return prevalence * ndtr(shift - cut) + (1 - prevalence) * ndtr(-cut)

    recall = ndtr(shift - brentq(lambda cut: flagged(cut) - share, -9, 12))
    alerts = {"max_alerts": round(share * rows)}
    cut = sy.threshold_at_recall(
        truth, scores, min_recall=floor, confidence=0.95, if_undefined=-np.inf
    )
    return {
        "recall at alerts": covers(interval(sy.recall_at_alerts, truth, scores, **alerts), recall),
        "precision at alerts": covers(
            interval(sy.precision_at_alerts, truth, scores, **alerts), recall * prevalence / share
        ),
        "specificity at recall": covers(
            interval(sy.specificity_at_recall, truth, scores, min_recall=floor),
            ndtr(shift - ndtri(floor)),
        ),
        "guaranteed recall": ("covers", bool(ndtr(shift - cut) >= floor)),
    }


def small_study(rng):
    """About 40 positives, with a strict and a lenient test, so that cells are often empty."""
    truth, scores = scored(rng, 200, 0.2, 2.5)
    outcomes = {}
    for name, cut in (("strict", 2.4), ("lenient", 0.6)):
        recall, fpr, flags = ndtr(2.5 - cut), ndtr(-cut), scores >= cut
        for label, metric, value in (
            ("LR+", sy.positive_likelihood_ratio, recall / fpr),
            ("LR−", sy.negative_likelihood_ratio, (1 - recall) / (1 - fpr)),
            ("expected cost", partial(sy.expected_cost, **PRICES), 0.8 * fpr + 4 * (1 - recall)),
        ):
            outcomes[f"{label}, {name} test"] = covers(interval(metric, truth, flags), value)
    return outcomes


def money(rng):
    """Amounts have a long tail, and large frauds are harder to find."""
    truth, scores = scored(rng, 3000, 0.04, 2.5)
    size = rng.normal(size=3000)
    report = sy.detection_report(
        truth, scores - 0.3 * size, threshold=1.5, amounts=np.exp(1.2 * size), reps=400
    )
    (row,) = (row for row in report.to_dict()["results"] if row["metric"] == "amount_caught")
    # Weighted by its amount, a row's size is normal about 1.2.
    caught = ndtr((2.5 - 0.3 * 1.2 - 1.5) / np.hypot(1, 0.3))
    return {"amount caught": ("covers", row["low"] <= caught <= row["high"])}


def risk_model(rng):
    """400 patients, and a model whose logits are too extreme and too low."""
    logits = rng.normal(-2, 1.2, 400)
    truth, risks = rng.random(400) < expit(0.7 * logits), expit(logits)
    nodes, weights = 1.2 * _NODES - 2, _WEIGHTS / _WEIGHTS.sum()
    prevalence = weights @ expit(0.7 * nodes)
    level = brentq(lambda level: weights @ expit(level + nodes) - prevalence, -5, 5)
    above, step = np.linspace(np.log(0.2 / 0.8), 8, 4001, retstep=True)
    density = np.exp(-np.square((above + 2) / 1.2) / 2) / (1.2 * np.sqrt(2 * np.pi))
    benefit = np.trapezoid(density * (1.25 * expit(0.7 * above) - 0.25), dx=step)
    return {
        label: covers(interval(metric, truth, risks), value)
        for label, metric, value in (
            ("calibration slope", sy.calibration_slope, 0.7),
            ("calibration intercept", sy.calibration_intercept, level),
            ("O/E", sy.observed_expected_ratio, prevalence / (weights @ expit(nodes))),
            ("net benefit", partial(sy.net_benefit, threshold=0.2), benefit),
        )
    }


SCENARIOS: dict[str, Callable[[np.random.Generator], dict[str, tuple[str, bool]]]] = {
    "40 alerts among 100 positives": partial(
        limits, rows=2000, prevalence=0.05, shift=2, share=0.02, floor=0.95
    ),
    "200 alerts among 50 positives": partial(
        limits, rows=5000, prevalence=0.01, shift=3, share=0.04, floor=0.9
    ),
    "a small diagnostic study": small_study,
    "amounts with a long tail": money,
    "a miscalibrated risk model": risk_model,
}
