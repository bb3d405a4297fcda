"""Groups that fill several blocks of rows get what their rows alone would."""

import numpy as np
import pytest

import steelyard as sy


def test_large_groups_with_weights_and_clusters_agree_with_their_own_rows():
    rng, rows = np.random.default_rng(0), 150_000
    truth, groups = rng.integers(3, size=rows), rng.integers(5, size=rows)
    guess = np.where(rng.random(rows) < 0.8, truth, rng.integers(3, size=rows))
    design = {"sample_weight": rng.random(rows), "clusters": rng.integers(rows // 4, size=rows)}
    report = sy.classification_report(truth, guess, groups=groups, **design)
    for group in range(5):
        at = groups == group
        within = {name: column[at] for name, column in design.items()}
        alone = sy.interval(sy.accuracy, truth[at], guess[at], **within)
        result = report[f"accuracy[group={group}]"]
        assert (result.low, result.high) == pytest.approx((alone.low, alone.high), rel=1e-9)
