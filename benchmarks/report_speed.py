"""Whole reports with every interval, in calls of scikit-learn's `roc_auc_score` on 10^6 rows."""

from functools import cache, partial

import numpy as np
from scipy.special import softmax
from sklearn import metrics as sk
from speed import (
    SHARES,
    check_same,
    labelled,
    measured,
    one_call,
    peak_bytes,
    scored,
    show,
    timed,
    value_in,
    whole,
)

import steelyard as sy

ROWS = 10**6
CALL = "one `roc_auc_score`"
FULL = "two models, weights, clusters, 20 groups"


@cache
def design(rows, groups=20):
    rng = np.random.default_rng(2)
    return {
        "sample_weight": rng.lognormal(0, 0.5, rows),
        "clusters": rng.integers(rows // 10, size=rows),
        "groups": rng.integers(groups, size=rows),
    }


def detections(rows, share):
    """Each kind of report, with its target."""
    (truth, a), (_, b), full = scored(rows, share), scored(rows, share, seed=1), design(rows)
    one, two = (partial(sy.detection_report, truth, given) for given in (a, {"a": a, "b": b}))
    return {
        "one model": (one, 0.6),
        "two models": (two, 1.5),
        "one model, weights": (partial(one, sample_weight=full["sample_weight"]), 2),
        "one model, clusters": (partial(one, clusters=full["clusters"]), 2),
        FULL: (partial(two, **full), 3),
        "the same with 10,000 groups": (partial(two, **design(rows, 10_000)), 12),
    }


def classification(rows):
    truth, a = labelled(rows, 10)
    b = np.where(np.random.default_rng(3).random(rows) < 0.8, truth, np.roll(a, 1))
    return partial(sy.classification_report, truth, {"a": a, "b": b}, **design(rows))


def regression(rows):
    truth, a = measured(rows)
    b = truth + np.random.default_rng(3).normal(size=rows) / 2
    return partial(sy.regression_report, truth, {"a": a, "b": b}, **design(rows))


def race(name, work, target, share, metric, peer, unit=CALL):
    seconds, report = timed(partial(whole, work))
    truth, predictions = work.args
    first = predictions["a"] if isinstance(predictions, dict) else predictions
    value = value_in(report, metric)
    check_same(value, peer(truth, first, sample_weight=work.keywords.get("sample_weight")))
    show(name, seconds / one_call(sk.roc_auc_score, share)[0], unit, most=target)


def reports():
    for share in SHARES:
        for name, (work, target) in detections(ROWS, share).items():
            name = f"`detection_report`, {name}, {share:.0%} positive"
            race(name, work, target, share, "roc_auc", sk.roc_auc_score)
    work = classification(ROWS)
    race(f"`classification_report`, {FULL}", work, 3, 0.5, "accuracy", sk.accuracy_score)
    race(f"`regression_report`, {FULL}", regression(ROWS), 4, 0.5, "r2", sk.r2_score)


def classes():
    work = partial(sy.classification_report, *labelled(ROWS, 50_000))
    race("`classification_report`, 50,000 classes", work, 10, 0.5, "accuracy", sk.accuracy_score)
    probabilities_of_classes(100, 10**4)


def probabilities_of_classes(count, rows):
    rng = np.random.default_rng(0)
    truth = rng.integers(count, size=rows)
    stated = softmax(rng.normal(size=(rows, count)) + 3 * np.eye(count)[truth], axis=1)
    seconds, report = timed(partial(whole, sy.classification_report, truth, y_prob=stated))
    theirs, area = timed(partial(sk.roc_auc_score, truth, stated, multi_class="ovr"))
    check_same(value_in(report, "roc_auc"), area)
    name = f"`classification_report`, probabilities of {count} classes, {rows:,} rows"
    show(name, seconds / theirs, "one-against-rest `roc_auc_score`", most=2)


def growth():
    """With two models, weights, a cluster to ten rows and 20 groups."""
    works = {
        "`detection_report`": lambda rows: detections(rows, 0.5)[FULL][0],
        "`classification_report`": classification,
        "`regression_report`": regression,
    }
    for name, at_size in works.items():
        small, large = (partial(whole, at_size(rows)) for rows in (ROWS, 10 * ROWS))
        work = f"{name}, ten times the rows"
        show(work, timed(large, 2)[0] / timed(small)[0], "the time", most=13)
        show(work, peak_bytes(large) / peak_bytes(small), "the memory", most=11)
    for cached in (design, scored, labelled, measured):
        cached.cache_clear()
