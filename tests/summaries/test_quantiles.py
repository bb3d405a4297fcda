"""The best constant of a pinball loss, on more rows than are sorted whole."""

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

import steelyard as sy

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=40_000)
TRUTHS = {
    "distinct": NORMAL,
    "tied": np.rint(NORMAL),
    "two values": (NORMAL > 0) * 1.0,
    "periodic": NORMAL + 9 * (np.arange(40_000) % 5 == 0),
}


@pytest.mark.parametrize("weights", [None, RNG.pareto(0.7, 40_000)], ids=["plain", "heavy weights"])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.9])
@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_the_baseline_predicts_numpys_quantile(truth, share, weights):
    report = sy.regression_report(truth, truth + 1, quantile=share, sample_weight=weights)
    constant = np.full(
        len(truth), np.quantile(truth, share, method="inverted_cdf", weights=weights)
    )
    expected = mean_pinball_loss(truth, constant, alpha=share, sample_weight=weights)
    assert report["pinball_loss"].baseline == pytest.approx(expected, rel=1e-9)


def test_a_large_fold_without_weight_leaves_the_mean_undefined():
    fold = np.arange(40_000) % 2
    report = sy.regression_report(NORMAL, NORMAL + 1, folds=fold, sample_weight=fold)
    assert isinstance(report["mae"].value, sy.Undefined)
