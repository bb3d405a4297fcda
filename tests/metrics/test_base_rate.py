"""What depends on the prevalence, where another share of the rows is positive."""

import numpy as np
import pytest
from sklearn import metrics

import steelyard as sy

# TP 80, FN 20, FP 30 and TN 70 at a threshold of 0.2.
TRUTH = np.repeat([1, 1, 0, 0], [80, 20, 30, 70])
RISK = np.repeat([0.6, 0.1, 0.4, 0.05], [80, 20, 30, 70])
rng = np.random.default_rng(0)
Y = rng.random(400) < 0.5
P = 1 / (1 + np.exp(-rng.normal(1.5 * Y - 2)))
WEIGHTS = np.where(Y, 0.05 / Y.mean(), 0.95 / (1 - Y.mean()))


def rows(report, name):
    return [row for row in report.to_dict()["results"] if row["metric"] == name]


def test_net_benefit_in_the_function_the_report_and_the_curve():
    expected = 0.8 * 0.05 - 0.3 * 0.95 / 4
    assert sy.net_benefit(TRUTH, RISK, threshold=0.2, base_rate=0.05) == pytest.approx(expected)
    report = sy.detection_report(TRUTH, RISK, threshold=0.2, base_rate=0.05, probabilities=True)
    (row,) = rows(report, "net_benefit")
    assert (row["value"], row["baseline"]) == pytest.approx((-0.03125, 0))
    assert row["low"] < expected < row["high"] < 0.01
    assert report.check("net_benefit > 0")
    for inputs, options in ((report,), {}), ((TRUTH, RISK), {"base_rate": 0.05}):
        model, everyone, _ = sy.plot.decision_curve(*inputs, thresholds=[0.2], **options).lines
        assert model.get_ydata() == pytest.approx([expected])
        assert everyone.get_ydata() == pytest.approx([0.05 - 0.95 / 4])


@pytest.mark.parametrize(
    "metric",
    [
        sy.calibration_slope,
        sy.calibration_intercept,
        sy.observed_expected_ratio,
        sy.average_precision,
    ],
)
def test_a_base_rate_is_a_weight_for_each_class(metric):
    expected = metric(Y, P, sample_weight=WEIGHTS)
    assert metric(Y, P, base_rate=0.05) == pytest.approx(expected)
    estimate = sy.interval(metric, Y, P, base_rate=0.05, reps=200)
    assert estimate.low < expected < estimate.high
    assert metric([1, 1], [0.2, 0.4], base_rate=0.05, if_undefined=-7) == -7


def test_the_standard_error_is_that_of_the_two_rates():
    estimate = sy.interval(
        sy.net_benefit, TRUTH, RISK, threshold=0.2, base_rate=0.05, method="influence"
    )
    variance = 0.05**2 * 0.8 * 0.2 / 100 + (0.95 / 4) ** 2 * 0.3 * 0.7 / 100
    assert estimate.standard_error == pytest.approx(variance**0.5, rel=0.01)


def test_costs_and_the_cheapest_threshold():
    costs = {"cost_fp": 1, "cost_fn": 10}
    each = {t: np.average(np.where(Y, 10 * (t > P), t <= P), weights=WEIGHTS) for t in P}
    cheapest = min(each, key=each.get)
    assert sy.best_threshold(Y, P, base_rate=0.05, **costs).threshold == cheapest
    report = sy.detection_report(Y, P, base_rate=0.05, reps=50, **costs)
    assert rows(report, "threshold")[0]["value"] == cheapest
    (row,) = rows(report, "expected_cost")
    assert (row["value"], row["baseline"]) == pytest.approx((each[cheapest], 0.5))
    named = np.where(Y, "fraud", "fine"), np.where(cheapest <= P, "fraud", "fine")
    cost = sy.expected_cost(*named, pos_label="fraud", base_rate=0.05, **costs)
    assert cost == pytest.approx(each[cheapest])
    best = sy.best_threshold(Y, P, base_rate=0.05).threshold
    assert best == sy.best_threshold(Y, P, sample_weight=WEIGHTS).threshold


def test_a_report_adds_every_other_figure_that_depends_on_the_prevalence():
    report = sy.detection_report(Y, P, threshold=0.2, base_rate=0.05, probabilities=True, reps=50)
    flagged, weighted = P >= 0.2, {"sample_weight": WEIGHTS}
    for name, expected in {
        "average_precision": metrics.average_precision_score(Y, P, **weighted),
        "cross_entropy": metrics.log_loss(Y, P, **weighted),
        "brier_score": metrics.brier_score_loss(Y, P, **weighted),
        "expected_calibration_error": sy.expected_calibration_error(Y, P, **weighted),
        "precision": metrics.precision_score(Y, flagged, **weighted),
        "negative_predictive_value": metrics.precision_score(Y, flagged, pos_label=0, **weighted),
        "f1": metrics.f1_score(Y, flagged, **weighted),
        "mcc": metrics.matthews_corrcoef(Y, flagged, **weighted),
        "accuracy": metrics.accuracy_score(Y, flagged, **weighted),
    }.items():
        (row,) = rows(report, f"{name}_at_base_rate")
        assert row["value"] == pytest.approx(expected), name
        assert row["low"] <= expected <= row["high"]
    assert rows(report, "accuracy_at_base_rate")[0]["baseline"] == pytest.approx(0.95)
