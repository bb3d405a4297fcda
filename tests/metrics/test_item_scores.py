import math
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import steelyard as sy

RAGGED = [[1, 1, 1, 0], [0], [1, 0]]


@pytest.mark.parametrize(
    "form",
    [list, tuple, pd.Series, pl.Series, pa.array, lambda rows: [np.array(row) for row in rows]],
)
def test_each_item_counts_once_in_any_container(form):
    assert sy.mean_score(form(RAGGED)) == pytest.approx((3 / 4 + 0 + 1 / 2) / 3)


def test_weights_are_by_item():
    assert sy.mean_score(RAGGED, sample_weight=[2, 1, 1]) == pytest.approx(0.5)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_pass_at_k_is_the_share_of_subsets_with_a_pass(k):
    rng = np.random.default_rng(0)
    items = [(rng.random(rng.integers(4, 8)) < 0.3).tolist() for _ in range(30)]
    by_item = [np.mean([any(tries) for tries in combinations(item, k)]) for item in items]
    assert sy.pass_at_k(items, k=k) == pytest.approx(np.mean(by_item))


def test_pass_at_k_holds_for_thousands_of_samples():
    assert sy.pass_at_k([[1] + [0] * 4999], k=2000) == pytest.approx(2000 / 5000)


def test_pass_at_k_is_undefined_with_too_few_samples():
    with pytest.warns(sy.UndefinedMetricWarning, match="fewer than 2 samples"):
        assert math.isnan(sy.pass_at_k(RAGGED, k=2))
    assert isinstance(sy.interval(sy.pass_at_k, RAGGED, k=2).low, sy.Undefined)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([[1, 0], [0, 0.5]], "row 1: 0.5 is neither 0 nor 1"),
        ([[1, 0], [1], []], "row 2: this item has no samples"),
        ([[1, 0, 1], [0, None]], "row 1: the value is missing"),
        ([1, 0, math.inf], "row 2: inf is not a finite"),
        (["C", "I"], "row 0: 'C' is not a number"),
    ],
)
def test_bad_scores_are_refused_by_item(scores, message):
    with pytest.raises(sy.InputError, match=message):
        sy.pass_at_k(scores, k=1)


def test_right_and_wrong_get_wilson_and_tango():
    a, b = [True] * 30 + [False] * 20, [True] * 18 + [False] * 29 + [True] * 3
    estimate = sy.interval(sy.mean_score, a)
    assert estimate.method == "wilson"
    assert (estimate.low, estimate.high) == pytest.approx(
        proportion_confint(30, 50, method="wilson")
    )
    test = sy.compare(sy.mean_score, None, a, b)
    assert test.method == "tango"
    assert test.p_value == pytest.approx(stats.chi2.sf((12 - 3) ** 2 / 15, 1))


def test_a_graded_model_beside_a_binary_one_gets_no_test_of_counts():
    assert sy.compare(sy.mean_score, None, [0, 1] * 20, [0.5, 0.75] * 20).method == "t"


def test_scores_from_0_to_1_keep_their_bounds_there():
    assert sy.interval(sy.mean_score, [1] * 11 + [0.4]).high <= 1
    assert sy.interval(sy.mean_score, [0] * 11 + [0.6]).low >= 0


def test_other_scores_get_about_students_interval():
    scores = np.random.default_rng(0).normal(-40, 10, 400)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    estimate = sy.interval(sy.mean_score, scores)
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.03)


def test_copies_of_a_sample_do_not_narrow_the_interval():
    scores = np.random.default_rng(0).random(60)
    once, copied = (sy.interval(sy.mean_score, s) for s in (scores, np.tile(scores, (9, 1)).T))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
