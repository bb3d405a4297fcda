"""Groups that fill several blocks of rows get what their rows alone would."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

import steelyard as sy

pytestmark = pytest.mark.slow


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


def test_groups_that_share_the_pools_get_the_sandwich_standard_error():
    rng, rows = np.random.default_rng(0), 30_000
    logits, groups = rng.normal(-1, 1.5, rows), np.arange(rows) % 20
    truth = rng.random(rows) < expit(0.8 * logits)
    report = sy.detection_report(truth, expit(logits), probabilities=True, groups=groups)
    ratios = []
    for group in range(20):
        fit = sm.Logit(truth[group::20], sm.add_constant(logits[group::20]))
        result = report[f"calibration_slope[group={group}]"]
        assert result.method == "bootstrap-skew-t"
        ratios.append(result.standard_error / fit.fit(disp=0, cov_type="HC0").bse[1])
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)
    assert np.std(ratios) < 0.08
