"""Hints for the name of a metric that does not exist."""

import pytest

import steelyard as sy
from steelyard.metrics.lookup import find_metric


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("recal", "recall"),
        ("precison", "precision"),
        ("rmes", "rmse"),
        ("spearmann", "spearman"),
        ("roc_auc_score", "roc_auc"),
        ("brier", "brier_score"),
        ("neg_log_loss", "log loss"),
    ],
)
def test_a_slip_or_another_name_gets_a_hint(typed, meant):
    with pytest.raises(sy.InputError, match=f"Did you mean '{meant}'"):
        find_metric(typed)


@pytest.mark.parametrize(
    "name", ["mase", "smape", "rmsle", "ter", "kendall", "median_absolute_error"]
)
def test_another_metric_gets_none(name):
    with pytest.raises(sy.InputError, match=rf"there is no metric '{name}'\.$"):
        find_metric(name)


def test_a_gate_on_map_is_not_taken_for_mape():
    with pytest.raises(sy.InputError) as refusal:
        sy.regression_report([1, 2, 3], [1, 2, 4], reps=10).check("map >= 0.5")
    assert "Did you mean" not in str(refusal.value)
