"""The figures and findings of a regression report."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from report_lookup import listing, result, results, said

import steelyard as sy

regress = partial(sy.regression_report, reps=100)
TRUTH = np.linspace(10, 20, 200)
GUESS = TRUTH + np.resize([-1, -0.5, 0.5, 1], 200)


def test_baselines_are_the_best_constants():
    truth = np.array([2, 3, 4, 5, 100])
    report = regress(truth, truth + 1)
    assert result(report, "mse")["baseline"] == pytest.approx(np.mean((truth - 22.8) ** 2))
    assert result(report, "mae")["baseline"] == pytest.approx(np.mean(np.abs(truth - 4)))


def test_the_weighted_median_is_the_baseline_of_mae():
    report = regress([1, 2, 10], [0, 0, 0], sample_weight=[1, 1, 8])
    assert result(report, "mae")["baseline"] == pytest.approx((9 + 8) / 10)


def test_a_sound_model_gets_no_warning():
    assert [finding.code for finding in sy.regression_report(TRUTH, GUESS).findings] == [
        "beats-baseline"
    ]


@pytest.mark.parametrize(
    ("code", "words", "guess"),
    [
        ("biased", "too high", GUESS + 1),
        ("biased", "too low", GUESS - 1),
        ("worse-than-baseline", "predicting the mean", TRUTH[::-1]),
        ("no-better-than-baseline", "predicting the mean", np.full(200, 15)),
        ("long-tail", "MSE", np.where(np.arange(200) == 7, 90, GUESS)),
    ],
)
def test_findings(code, words, guess):
    assert words in said(regress(TRUTH, guess), code)


def test_rows_that_make_most_of_the_error_are_named():
    names = pd.Series([f"car{row}" for row in range(200)], index=np.arange(200)[::-1])
    report = regress(TRUTH, np.where(np.arange(200) == 7, 90, GUESS), row_names=names)
    assert "1 row: car7" in said(report, "few-rows-dominate")
    assert listing(report, "worst_rows")[0][:3] == ["car7", TRUTH[7], 90]


@pytest.mark.parametrize(("multioutput", "mse"), [("sum", 25), ("uniform_average", 12.5)])
def test_vector_targets(multioutput, mse):
    truth = np.arange(1, 21).reshape(10, 2)
    report = regress(truth, truth + np.array([3, -4]), multioutput=multioutput)
    assert result(report, "mse")["value"] == mse
    assert [row["value"] for row in results(report, "mean_error")] == [3, -4]
