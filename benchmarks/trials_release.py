"""Populations with a known truth for gaps, changes, training runs and folds."""

from collections.abc import Callable
from typing import Any

import numpy as np

import steelyard as sy

Outcomes = dict[str, tuple[str, bool]]
REPS = 400


def _covers(row: dict[str, Any], truth: float) -> tuple[str, bool]:
    return "covers", bool(row["caveat"]) or row["low"] <= truth <= row["high"]


def _said(report: sy.Report, *codes: str) -> tuple[str, bool]:
    return "false alarm", any(finding.code in codes for finding in report.findings)


def gaps(rng: np.random.Generator) -> Outcomes:
    """Two models that are as good in every group, one of which is small."""
    groups = rng.choice(4, 600, p=[0.05, 0.2, 0.3, 0.45])
    truth = rng.normal(size=600)
    models = {name: truth + rng.normal(0, spread, 600) for name, spread in (("a", 1), ("b", 1.3))}
    report = sy.regression_report(truth, models, groups=groups, reps=REPS)
    small = next(g for g in report.to_dict()["gaps"] if (g["metric"], g["group"]) == ("mae", 0))
    return {
        "a small group's gap in MAE": _covers(small, 0),
        "a weak group": _said(report, "weak-group"),
        "the winner is worse in a group": _said(report, "worse-in-group"),
    }


def gaps_in_recall(rng: np.random.Generator) -> Outcomes:
    groups, truth = rng.choice(5, 800), rng.random(800) < 0.3
    scores = 1.5 * truth + rng.normal(size=800)
    report = sy.detection_report(truth, scores, threshold=0.7, groups=groups, reps=REPS)
    first = {g["metric"]: g for g in report.to_dict()["gaps"] if g["group"] == 0}
    return {
        "a gap in recall": _covers(first["recall"], 0),
        "a gap in ROC AUC": _covers(first["roc_auc"], 0),
        "a group of weak recall": _said(report, "weak-group", "group-missed"),
    }


def changes(rng: np.random.Generator) -> Outcomes:
    """One model on two samples of different sizes."""

    def report(size: int, **options: Any) -> sy.Report:
        truth = rng.random(size) < 0.3
        scores = 1.5 * truth + rng.normal(size=size)
        return sy.detection_report(truth, scores, max_fpr=0.1, reps=REPS, **options)

    later = report(1200, against=report(600))
    rows = {row["metric"]: row for row in later.to_dict()["changes"]}
    return {
        "a change in ROC AUC": _covers(rows["roc_auc"], 0),
        "a change in recall at a budget": _covers(rows["recall"], 0),
        "anything changed": _said(later, "got-worse", "got-better", "changed"),
    }


def runs(rng: np.random.Generator) -> Outcomes:
    """One recipe twice. A run's error has a variance of about 1, which is the true MSE."""
    truth, hard = rng.normal(size=(2, 2000))

    def recipe(count: int) -> sy.Runs:
        errors = (0.8 * hard + 0.6 * rng.normal(size=2000) for _ in range(count))
        return sy.Runs([truth + np.sqrt(rng.normal(1, 0.15)) * error for error in errors])

    a, b = recipe(5), recipe(5)
    test = sy.compare(sy.mse, truth, a, b, reps=REPS)
    return {
        "MSE over five runs": _covers(vars(sy.interval(sy.mse, truth, a, reps=REPS)), 1),
        "a winner among equal recipes": ("false alarm", test.p_value < 0.05),
    }


def folds(rng: np.random.Generator) -> Outcomes:
    """Two repeats of five folds. Each model fits one of two equally useful features."""
    features = rng.normal(size=(200, 2))
    truth = features.sum(axis=1) + rng.normal(size=200)
    fold = np.array([rng.permutation(200) % 5 for _ in range(2)])
    predicted = np.empty((2, 200, 2))
    for repeat, number in np.ndindex(2, 5):
        test = fold[repeat] == number
        slopes = truth[~test] @ features[~test] / np.square(features[~test]).sum(axis=0)
        predicted[repeat, test] = features[test] * slopes
    design = {"folds": fold.ravel(), "repeats": np.repeat([0, 1], 200), "reps": REPS}
    test = sy.compare(sy.mse, np.tile(truth, 2), *predicted.reshape(400, 2).T, **design)
    return {"a winner among equal learners, by folds": ("false alarm", test.p_value < 0.05)}


def calibration_by_folds(rng: np.random.Generator) -> Outcomes:
    """A calibrated model, and one whose risks are too low by a known amount."""
    rows, low = int(rng.choice([500, 2000])), rng.uniform(0, 0.4)
    risk = rng.uniform(low, 0.9, rows)
    truth, design = rng.random(rows) < risk, {"folds": np.arange(rows) % rng.choice([5, 10])}
    right, off = (
        sy.interval(sy.expected_calibration_error, truth, stated, **design, reps=REPS)
        for stated in (risk, risk / 2)
    )
    return {
        "no calibration error, by folds": ("covers", right.low <= 0),
        "the error of halved risks, by folds": ("covers", off.low <= (low + 0.9) / 4 <= off.high),
        "halved risks are off by over 2%, by folds": ("power", off.low > 0.02),
    }


SCENARIOS: dict[str, Callable[[np.random.Generator], Outcomes]] = {
    "gaps between groups": gaps,
    "gaps of a detector": gaps_in_recall,
    "changes since a stored report": changes,
    "training runs": runs,
    "cross-validation": folds,
    "calibration by folds": calibration_by_folds,
}
