"""How often each finding is said where it is false, and where it is true. And some hard samples."""

from functools import partial

import numpy as np
from scipy.special import expit, ndtr, ndtri

import steelyard as sy

REPS = 200


def says(report, *codes):
    return any(finding.code in codes for finding in report.findings)


def claim(name, when_false, when_true):
    return {f"{name}, wrongly": ("false alarm", when_false), name: ("power", when_true)}


def finding(code, false, true):
    return claim(f"`{code}`", says(false, code), says(true, code))


def scores_and_thresholds(rng):
    truth, noise = rng.random(1000) < 0.3, rng.normal(size=1000)
    # The threshold's false positive rate is exactly 5% on new rows.
    random, better, reverse = (
        sy.detection_report(truth, noise + gap * truth, threshold=1.645, reps=REPS)
        for gap in (0, 0.25, -0.25)
    )
    return finding("beats-baseline", random, better) | finding("reversed-score", random, reverse)


def winners(rng):
    truth = rng.integers(3, size=600)

    def report(right):
        models = {
            m: np.where(rng.random(600) < p, truth, 0) for m, p in zip("abc", right, strict=True)
        }
        return sy.classification_report(truth, models, reps=REPS)

    return finding("better-model", report([0.7] * 3), report([0.82, 0.7, 0.7]))


def calibration(rng):
    logits = rng.normal(size=1000)
    truth = rng.random(1000) < expit(logits)
    right, bold = (
        sy.classification_report(truth, y_prob=expit(slope * logits), reps=REPS)
        for slope in (1, 2.5)
    )
    return finding("miscalibrated", right, bold)


def bias(rng):
    truth, errors = rng.normal(size=(2, 300, 10))
    none, one = (
        sy.regression_report(truth, truth + errors + shift * np.eye(10)[0], reps=REPS)
        for shift in (0, 0.25)
    )
    return finding("biased", none, one)


def groups(rng):
    def report(count, positives, recall, recall_of_first):
        row = np.arange(2 * count * positives)
        truth, group = row < count * positives, row % count
        chance = np.where(truth, np.where(group == 0, recall_of_first, recall), 0.01)
        flagged = 1.0 * (rng.random(len(row)) < chance)
        return sy.detection_report(truth, flagged, threshold=0.5, groups=group, reps=REPS)

    weak = finding("weak-group", report(50, 40, 0.6, 0.6), report(100, 20, 0.8, 0.3))
    return weak | finding("group-missed", report(50, 40, 0.05, 0.05), report(50, 40, 0.4, 0))


def groups_of_scores(rng):
    """Scores with no known range, most of them low, in 30 groups of 12."""
    group, seen = np.arange(360) // 12, {}
    for name, scores in {
        "0 or 100": 100.0 * (rng.random(360) < 0.25),
        "ratings from 1 to 5": rng.choice(5, 360, p=[0.55, 0.1, 0.05, 0.1, 0.2]) + 1,
        "log-normal": rng.lognormal(0, 1.3, 360),
    }.items():
        lower = scores - 2 * scores.std() * (group == 0)
        reports = (sy.benchmark_report(each, groups=group) for each in (scores, lower))
        seen |= {f"{k}, {name}": v for k, v in finding("weak-group", *reports).items()}
    return seen


def validated_thresholds(rng):
    def wins(gap):
        def draw(rows):
            truth = rng.random(rows) < 0.3
            return truth, {m: rng.normal(size=rows) + g * truth for m, g in (("a", gap), ("b", 2))}

        report = sy.detection_report(*draw(10_000), max_fpr=0.01, validation=draw(2000), reps=REPS)
        return next(c["winner"] for c in report.to_dict()["comparisons"] if c["metric"] == "recall")

    return claim("A winner on recall", wins(2) is not None, wins(2.5) == "a")


def blunders(rng):
    """One model owes its errors to 3% of the positives."""
    truth = rng.random(250) < 0.2
    a = rng.normal(size=250) + truth * np.where(rng.random(250) < 0.03, -2, 5)
    equal = 2**0.5 * ndtri(0.97 * ndtr(5 / 2**0.5) + 0.03 * ndtr(-2 / 2**0.5))
    tests = (sy.compare(sy.roc_auc, truth, a, rng.normal(size=250) + truth * g) for g in (equal, 1))
    return claim("A winner on ROC AUC", *(test.p_value < 0.05 for test in tests))


def covers(estimate, truth):
    return "covers", bool(estimate.low <= truth <= estimate.high)


def sampled_down(rng):
    """One negative in a hundred was kept, and weighs 100."""
    truth = np.arange(2000) < 1000
    flagged, weights = rng.normal(size=2000) + 3 * truth >= 3.09, np.where(truth, 1, 100)
    tp, fp = ndtr(-0.09), 100 * ndtr(-3.09)
    true = {sy.precision: tp / (tp + fp), sy.f1: 2 * tp / (1 + tp + fp)}
    return {
        metric.__name__: covers(sy.interval(metric, truth, flagged, sample_weight=weights), value)
        for metric, value in true.items()
    }


def reviewed_by_flag(rng):
    """Every alert was reviewed, and a share of the other rows."""
    gap, cut, kept = rng.uniform(2, 3.2), rng.uniform(1.6, 2.4), rng.choice([0.01, 0.04, 0.15])
    truth = rng.random(20_000) < 0.02
    scores = rng.normal(size=20_000) + gap * truth
    weights = np.where(scores > cut, 1, 1 / kept)
    rows = rng.random(20_000) < 1 / weights
    interval = partial(sy.interval, y_true=truth[rows], sample_weight=weights[rows], reps=REPS)
    return {
        "recall": covers(interval(sy.recall, y_pred=scores[rows] > cut), ndtr(gap - cut)),
        "ROC AUC": covers(interval(sy.roc_auc, y_pred=scores[rows]), ndtr(gap / 2**0.5)),
    }


def budget_not_spent(rng):
    """The sample's positives are often all found before the budget is spent."""
    gap, share, budget = rng.uniform(3.5, 5), rng.uniform(0.1, 0.5), rng.choice([0.02, 0.1])
    truth = rng.random(700) < share
    scores = rng.normal(size=700) + gap * truth
    rows = sy.detection_report(truth, scores, max_fpr=budget, reps=REPS).to_dict()["results"]
    precision = next(row for row in rows if row["metric"] == "precision")
    caught = share * ndtr(gap + ndtri(budget))
    true = caught / (caught + (1 - share) * budget)
    return {"precision": ("covers", precision["low"] <= true <= precision["high"])}


def no_false_alarm_allowed(rng):
    truth = rng.random(500) < 0.5
    estimate = sy.interval(sy.recall_at_fpr, truth, rng.normal(size=500) + 3 * truth, max_fpr=0.001)
    return {"recall": covers(estimate, ndtr(3 + ndtri(0.001)))}


SCENARIOS = {
    "Findings on one score": scores_and_thresholds,
    "Findings on three classifiers": winners,
    "Findings on calibration": calibration,
    "Findings on ten outputs": bias,
    "Findings on 50 or 100 groups": groups,
    "Findings on groups of skewed scores": groups_of_scores,
    "Thresholds from a validation set": validated_thresholds,
    "Errors that are a few blunders": blunders,
    "Negatives sampled down": sampled_down,
    "Rows sampled by their flag": reviewed_by_flag,
    "A budget that is not spent": budget_not_spent,
    "A budget that allows no false alarm": no_false_alarm_allowed,
}
