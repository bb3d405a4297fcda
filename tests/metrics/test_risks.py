"""Calibration slope and intercept, observed / expected, and net benefit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import steelyard as sy

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(-1, 1.5, 800)
TRUTH = (RNG.random(800) < expit(0.3 + 0.7 * LOGITS)) * 1
RISKS = expit(LOGITS)
CLUSTERS = np.arange(800) // 4


def regressions(logits, weights=None, **fitting):
    """Each metric, and the fit whose last parameter it is."""
    options = {"family": sm.families.Binomial(), "var_weights": weights}
    slope = sm.GLM(TRUTH, sm.add_constant(logits), **options)
    intercept = sm.GLM(TRUTH, np.ones(800), offset=logits, **options)
    yield sy.calibration_slope, slope.fit(tol=1e-13, **fitting)
    yield sy.calibration_intercept, intercept.fit(tol=1e-13, **fitting)


@pytest.mark.parametrize("weights", [None, RNG.uniform(0.1, 3, 800)], ids=["plain", "weighted"])
@pytest.mark.parametrize("logits", [LOGITS, -LOGITS, 3 * LOGITS, LOGITS / 1000 - 9])
def test_values_agree_with_statsmodels(logits, weights):
    for metric, fit in regressions(logits, weights):
        expected = pytest.approx(fit.params[-1], rel=1e-7)
        assert metric(TRUTH, expit(logits), sample_weight=weights) == expected
        assert metric(TRUTH, logits, from_logits=True, sample_weight=weights) == expected


def test_huge_logits_converge():
    actual = sy.calibration_slope(TRUTH, 500 * LOGITS, from_logits=True)
    assert 500 * actual == pytest.approx(sy.calibration_slope(TRUTH, RISKS))
    level = sy.calibration_intercept(TRUTH, 500 * LOGITS, from_logits=True)
    assert expit(500 * LOGITS + level).sum() == pytest.approx(TRUTH.sum())


@pytest.mark.parametrize("clusters", [None, CLUSTERS], ids=["rows", "clusters"])
def test_standard_errors_are_the_sandwich(clusters):
    groups = np.arange(800) if clusters is None else clusters
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    for metric, fit in regressions(LOGITS, **robust):
        estimate = sy.interval(metric, TRUTH, RISKS, method="influence", clusters=clusters)
        assert estimate.standard_error == pytest.approx(fit.bse[-1], rel=1e-3)


@pytest.mark.parametrize(
    ("metric", "truth", "risks", "reason"),
    [
        (sy.calibration_slope, [0, 1, 0, 1], [0.0, 0.2, 0.4, 0.6], "exactly 0 or 1"),
        (sy.calibration_intercept, [0, 1, 0, 1], [0.1, 0.2, 0.4, 1], "exactly 0 or 1"),
        (sy.calibration_slope, [0, 0, 1, 1], [0.1, 0.2, 0.4, 0.6], "separate"),
        (sy.calibration_slope, [0, 0, 1, 1], [0.1, 0.4, 0.4, 0.6], "separate"),
        (sy.calibration_slope, [1, 1, 0, 0], [0.1, 0.2, 0.4, 0.6], "separate"),
        (sy.calibration_slope, [0, 1], [0.3, 0.3], "the same"),
        (sy.calibration_intercept, [0, 0], [0.1, 0.3], "no positives"),
        (sy.observed_expected_ratio, [0, 1], [0, 0], "every probability is 0"),
    ],
)
def test_undefined_values_say_why(metric, truth, risks, reason):
    with pytest.warns(sy.UndefinedMetricWarning, match=reason):
        value = metric(truth, risks)
    assert sy.interval(metric, truth, risks).low.reason == value.reason


def test_a_row_of_weight_0_may_be_certain():
    weights = np.arange(801) < 800
    estimate = sy.interval(
        sy.calibration_slope, np.append(TRUTH, 1), np.append(RISKS, 0), sample_weight=weights * 1
    )
    assert estimate.low < estimate.value == pytest.approx(sy.calibration_slope(TRUTH, RISKS))


def test_observed_over_expected():
    assert sy.observed_expected_ratio(TRUTH, RISKS) == pytest.approx(TRUTH.sum() / RISKS.sum())


def test_net_benefit_and_its_curve_agree_with_dcurves():
    dcurves, thresholds = pytest.importorskip("dcurves"), [0.0, 0.05, 0.2, 0.5, 0.8]
    risks = RISKS.round(2)
    table = dcurves.dca(pd.DataFrame({"y": TRUTH, "model": risks}), "y", ["model"], thresholds)
    expected = {name: value["net_benefit"].tolist() for name, value in table.groupby("model")}
    actual = [sy.net_benefit(TRUTH, risks, threshold=value) for value in thresholds]
    assert actual == pytest.approx(expected["model"])
    ax = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    sy.plot.decision_curve(TRUTH, risks, thresholds=thresholds, ax=ax)
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert drawn["model"] == pytest.approx(expected["model"])
    assert drawn["treat all"] == pytest.approx(expected["all"])
    assert not drawn["treat none"].any()


@pytest.mark.parametrize(
    ("inputs", "threshold", "message"),
    [
        ((TRUTH, RISKS), 1, "threshold: 1 is not a probability below 1"),
        ((TRUTH, LOGITS), 0.1, "is not a probability"),
        ((TRUTH, np.column_stack([RISKS] * 3)), 0.1, "positive class's column"),
        ((sy.probability_sums(TRUTH, RISKS),), 0.1, "Pass the two arrays"),
    ],
)
def test_mistakes(inputs, threshold, message):
    with pytest.raises(sy.InputError, match=message):
        sy.net_benefit(*inputs, threshold=threshold)


@pytest.mark.parametrize("slope", [-40, 0.01, 40])
def test_a_group_unlike_the_whole_and_its_rest_get_their_own_regressions(slope):
    is_odd = np.arange(800) < 60
    logits = np.where(is_odd, 3 + LOGITS / slope / 50, LOGITS)
    report = sy.detection_report(TRUTH, expit(logits), probabilities=True, groups=is_odd * 1)
    odd, rest = (
        sm.Logit(TRUTH[at], sm.add_constant(logits[at])).fit(disp=0, tol=1e-6).params[1]
        for at in (is_odd, ~is_odd)
    )
    assert report["calibration_slope[group=1]"].value == pytest.approx(odd, rel=1e-6)
    gaps = [gap for gap in report.to_dict()["gaps"] if gap["metric"] == "calibration_slope"]
    assert [gap["difference"] for gap in gaps] == pytest.approx([rest - odd, odd - rest], rel=1e-6)
