"""The search for slices beside `roc_auc_score` and SliceLine, and what flips add to a report."""

from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score
from sliceline.slicefinder import Slicefinder
from speed import labelled, one_call, show, timed

import steelyard as sy

COLUMNS, LEVELS = 20, 10


def planted(rows, column):
    """Twenty features, and a detector that is blind where the first two are high."""
    rng = np.random.default_rng(0)
    features = {f"x{k}": column(rng, rows) for k in range(COLUMNS)}
    truth, blind = rng.random(rows) < 0.3, (features["x0"] >= 9) & (features["x1"] >= 9)
    return features, truth, rng.normal(size=rows) + 2 * truth * ~blind


def rules(report):
    return report.to_frame("slices")["rule"].to_list()


def main():
    call = one_call(roc_auc_score, 0.5)[0]
    features, truth, scores = planted(10**6, lambda rng, rows: rng.uniform(0, 12, rows))
    rival = scores + np.random.default_rng(1).normal(size=10**6) / 2
    for name, models in (("one detector", scores), ("two detectors", {"a": scores, "b": rival})):
        report = partial(sy.detection_report, truth, models)
        seconds, made = timed(partial(report, slices=features), 2)
        assert rules(made)[0] == "x0>=9 & x1>=9"
        work = f"A search over 20 columns, 10^6 rows, {name}"
        show(work, (seconds - timed(report, 2)[0]) / call, "one `roc_auc_score`", most=10)

    features, truth, scores = planted(10**5, lambda rng, rows: rng.integers(LEVELS, size=rows))
    right = (scores > 1) == truth
    ours, made = timed(partial(sy.benchmark_report, right, slices=features))
    # With a smaller alpha it finds no slice this small.
    finder = Slicefinder(alpha=0.99, k=1, max_l=2, min_sup=100, verbose=False)
    table = np.column_stack(list(features.values()))
    theirs, _ = timed(partial(finder.fit, table, 1.0 - right), 2)
    assert rules(made) == ["x0=9 & x1=9"]
    assert list(finder.top_slices_[0][:2]) == [9, 9]
    work = "A report with tested slices of 20 columns, 10^5 rows"
    show(work, theirs / ours, "the speed of SliceLine's search", least=1)

    truth, guess = labelled(10**6, 10)
    seconds, made = timed(partial(sy.classification_report, truth, {"a": guess, "b": guess[::-1]}))
    counting = timed(partial(made.to_frame, "flips"), 1)[0]
    show("Counting flips, 10^6 rows", counting / seconds, "the report of two models", most=0.05)


if __name__ == "__main__":
    print("| Work | Measured | Target |\n|---|---|---|")
    main()
