"""The threshold of Tong, Feng and Li (2018), whose budget holds with a stated confidence."""

import numpy as np
import pytest
from scipy import stats

import steelyard as sy


def interleaved(negatives):
    """A positive just above each negative, so that every false alarm allowed is spent."""
    return np.arange(2 * negatives) % 2, np.arange(2 * negatives)


@pytest.mark.parametrize(
    ("negatives", "budget", "guaranteed", "plain"),
    [
        (10_000, 0.001, 4, 10),
        (100_000, 0.001, 83, 100),
        (5_000, 0.01, 38, 50),
        (2_995, 0.001, 0, 2),
    ],
)
def test_false_positives_allowed(negatives, budget, guaranteed, plain):
    rows = interleaved(negatives)
    for confidence, allowed in ((0.95, guaranteed), (None, plain)):
        threshold = sy.threshold_at_fpr(*rows, max_fpr=budget, confidence=confidence)
        assert sy.at_threshold(*rows, threshold=threshold).fp == allowed


def test_too_few_negatives_says_how_many_are_needed():
    with pytest.warns(sy.UndefinedMetricWarning):
        threshold = sy.threshold_at_fpr(*interleaved(2_994), max_fpr=0.001, confidence=0.95)
    assert "2,995 negatives are needed" in threshold.reason


@pytest.mark.slow
def test_the_budget_breaks_at_most_one_time_in_twenty():
    rng, trials, truth = np.random.default_rng(0), 1500, np.repeat([0, 1], [500, 2000])
    broken = {0.95: 0, None: 0}
    for scores in rng.random((trials, len(truth))):
        for confidence in broken:
            # Negatives are uniform, so the true false positive rate is 1 − threshold.
            threshold = sy.threshold_at_fpr(truth, scores, max_fpr=0.05, confidence=confidence)
            broken[confidence] += 1 - threshold > 0.05
    assert trials * 0.01 < broken[0.95] <= stats.binom.ppf(0.999, trials, 0.05)
    assert broken[None] > trials * 0.4
