"""The estimate and interval of the best of many models."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import steelyard as sy
from steelyard.inference.api import read_request
from steelyard.inference.best import best_of
from steelyard.inference.estimation import estimate
from steelyard.inference.settings import Settings
from steelyard.metrics.registry import measure


def best(metric, truth, models):
    request = read_request(measure(metric), truth, {f"m{k}": m for k, m in enumerate(models)})
    return best_of(estimate([replace(request, paired=True)], Settings())[0])


def unrelated_scores(means, rows=10_000):
    """Exactly uncorrelated, and each with a standard error of 1."""
    noise = np.random.default_rng(0).normal(size=(rows, len(means)))
    orthogonal = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    return np.array(means)[:, None] + orthogonal * np.sqrt(rows * (rows - 1))


def test_the_bounds_are_quantiles_of_a_truncated_normal():
    top = best(sy.mean_score, None, unrelated_scores([9, 10, 5]))
    limit = stats.norm.isf((1 - 0.995 ** (1 / 3)) / 2)
    chances = [
        stats.truncnorm.cdf(10, max(9 - mean, -limit), limit, loc=mean)
        for mean in (top.low, top.value, top.high)
    ]
    tail = 0.045 / 2 / 0.995
    assert (top.model, chances) == (1, pytest.approx([1 - tail, 0.5, tail], abs=0.005))


def test_a_clear_winner_keeps_its_score_and_nearly_its_interval():
    top = best(sy.mean_score, None, unrelated_scores([0, 1, 30]))
    assert top == pytest.approx((2, 30, 30 - 1.96, 30 + 1.96), abs=0.06)


def test_the_lowest_error_is_corrected_upwards():
    errors = np.random.default_rng(0).normal(size=(20, 300))
    top, losses = best(sy.mse, np.zeros(300), errors), np.mean(errors**2, axis=1)
    assert top.model == losses.argmin()
    assert top.low < 1 < top.high
    assert losses.min() < top.value


def test_perfect_and_identical_models_get_bounds_in_range():
    right, some = np.ones(50), np.arange(50) < 40
    perfect, same = (best(sy.mean_score, None, m) for m in ([some, right, right], [some] * 3))
    assert (perfect.model, perfect.value, perfect.high) == (1, 1, 1)
    assert perfect.low == pytest.approx((0.025 / 3) ** (1 / 50))
    wilson = sy.proportion_interval(40, 50)
    assert same == pytest.approx((0, 0.8, wilson.low, wilson.high), abs=0.005)


def test_two_models_have_no_best():
    assert best(sy.mean_score, None, unrelated_scores([0, 1])) is None


@pytest.mark.slow
def test_the_best_of_equals_covers():
    rng = np.random.default_rng(0)
    tops = [best(sy.mean_score, None, rng.random((15, 200)) < 0.7) for _ in range(100)]
    assert sum(top.low <= 0.7 <= top.high for top in tops) >= 90
    assert np.median([top.value for top in tops]) == pytest.approx(0.7, abs=0.02)
