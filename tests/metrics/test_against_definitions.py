"""Agreement with slow, obvious implementations in exact arithmetic, on heavily tied rows."""

import math
from fractions import Fraction
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steelyard as sy

SCORES = st.sampled_from([-math.inf, -1.0, -0.0, 0.0, 1.0, 2.0, 3.0])
SHARES = st.integers(0, 20).map(lambda twentieths: Fraction(twentieths, 20))


@st.composite
def samples(draw):
    """Truth, scores and weights, with some weight in both classes."""
    rows = draw(st.lists(st.tuples(st.integers(0, 1), SCORES, st.integers(0, 3)), max_size=25))
    truth, scores, weights = zip((0, draw(SCORES), 1), (1, draw(SCORES), 2), *rows, strict=True)
    return truth, scores, draw(st.sampled_from([None, weights]))


class Point(NamedTuple):
    threshold: float
    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def recall(self):
        return Fraction(self.tp, self.tp + self.fn)

    @property
    def fpr(self):
        return Fraction(self.fp, self.fp + self.tn)

    @property
    def precision(self):
        return Fraction(self.tp, self.tp + self.fp)


def every_point(truth, scores, weights):
    """Flagging nothing, then each distinct score from the top."""
    rows = list(zip(truth, scores, weights or [1] * len(truth), strict=True))

    def point(threshold):
        cells = (1, True), (0, True), (1, False), (0, False)
        counts = (sum(w for y, s, w in rows if (y, s >= threshold) == cell) for cell in cells)
        return Point(threshold, *counts)

    return [point(t) for t in [math.inf, *sorted({s for _, s, w in rows if w}, reverse=True)]]


def both_ways(function, sample, **options):
    """The answer from the rows, after checking that their summary gives the same."""
    truth, scores, weights = sample
    answer = function(truth, scores, sample_weight=weights, **options)
    summary = sy.operating_points(truth, scores, sample_weight=weights)
    again = function(summary, **options)
    assert (
        again == pytest.approx(answer) if isinstance(answer, float) else str(again) == str(answer)
    )
    return answer


@given(samples())
def test_operating_points(sample):
    points = sy.operating_points(*sample[:2], sample_weight=sample[2])
    expected = [point[:3] for point in every_point(*sample)[1:]]
    assert list(zip(points.thresholds, points.tp, points.fp, strict=True)) == expected


@given(samples(), SCORES | st.just(0.5))
def test_at_threshold(sample, threshold):
    expected = [point for point in every_point(*sample) if point.threshold >= threshold][-1]
    actual = both_ways(sy.at_threshold, sample, threshold=threshold)
    assert (actual.tp, actual.fp, actual.fn, actual.tn) == expected[1:]


@given(samples(), SHARES)
def test_budgets(sample, budget):
    fitting = [point for point in every_point(*sample) if point.fpr <= budget]
    best = max(fitting, key=lambda point: (point.tp, point.threshold))
    assert both_ways(sy.recall_at_fpr, sample, max_fpr=float(budget)) == float(best.recall)
    assert both_ways(sy.threshold_at_fpr, sample, max_fpr=float(budget)) == best.threshold


@given(samples(), SHARES)
def test_floors_on_recall_and_precision(sample, floor):
    points = every_point(*sample)[1:]
    precision = max(point.precision for point in points if point.recall >= floor)
    recall = max((point.recall for point in points if point.precision >= floor), default=0)
    assert both_ways(sy.precision_at_recall, sample, min_recall=float(floor)) == float(precision)
    assert both_ways(sy.recall_at_precision, sample, min_precision=float(floor)) == float(recall)


@given(samples())
def test_average_precision(sample):
    area = sum((b.recall - a.recall) * b.precision for a, b in pairwise(every_point(*sample)))
    assert both_ways(sy.average_precision, sample) == pytest.approx(float(area))


@given(samples(), SHARES.filter(bool))
def test_partial_area(sample, limit):
    area = 0
    for a, b in pairwise(every_point(*sample)):
        if (width := min(b.fpr, limit) - a.fpr) > 0:
            area += width * (a.recall + (b.recall - a.recall) / (b.fpr - a.fpr) * width / 2)
    assert both_ways(sy.partial_roc_auc, sample, max_fpr=float(limit)) == pytest.approx(float(area))


@given(samples())
def test_equal_error_rate(sample):
    # FPR + recall rises along the curve, and is 1 where the two error rates meet.
    points = every_point(*sample)
    expected = np.interp(
        1, [float(p.fpr + p.recall) for p in points], [float(p.fpr) for p in points]
    )
    assert both_ways(sy.equal_error_rate, sample) == pytest.approx(expected)


@given(samples(), st.integers(0, 4), st.integers(0, 4))
def test_best_threshold_is_the_highest_of_the_best(sample, cost_fp, cost_fn):
    points = every_point(*sample)
    for options, merit in [
        ({}, lambda p: Fraction(2 * p.tp, 2 * p.tp + p.fp + p.fn)),
        ({"metric": sy.error_rate}, lambda p: -p.fp - p.fn),
        ({"metric": sy.balanced_accuracy}, lambda p: p.recall - p.fpr),
        ({"metric": sy.f_beta, "beta": 2}, lambda p: Fraction(p.tp, 5 * p.tp + 4 * p.fn + p.fp)),
        ({"cost_fp": cost_fp, "cost_fn": cost_fn}, lambda p: -cost_fp * p.fp - cost_fn * p.fn),
    ]:
        actual = both_ways(sy.best_threshold, sample, **options)
        assert actual.threshold == max(points, key=merit).threshold, options


def test_rounding_does_not_decide_between_equally_good_thresholds():
    # Thresholds 12 and 10 both cost 0.3 in exact arithmetic, and 0.1 * 3 exceeds 0.3 in floats.
    truth, scores = [1, 0, 1, 1, 1], [12, 11, 10, 10, 10]
    assert sy.best_threshold(truth, scores, cost_fp=0.3, cost_fn=0.1).threshold == 12


def test_budgets_on_more_steps_than_are_searched_one_by_one():
    rng = np.random.default_rng(0)
    truth = rng.random(6000) < 0.5
    scores = rng.normal(truth)
    negatives = np.sort(scores[~truth])[::-1]
    for allowed in (0, 1, 17, 400, 1234, len(negatives) - 1):
        actual = sy.recall_at_fpr(truth, scores, max_fpr=allowed / len(negatives))
        assert actual == np.mean(scores[truth] > negatives[allowed])


@given(st.lists(st.integers(0, 2), min_size=4, max_size=4), st.integers(0, 3), st.integers(1, 4))
def test_top_k_is_the_mean_over_every_way_to_break_ties(row, true, k):
    orders = permutations(range(4))
    expected = np.mean([true in sorted(order, key=lambda c: -row[c])[:k] for order in orders])
    assert sy.top_k_accuracy([true], [row], k=k, labels=range(4)) == pytest.approx(expected)


@given(
    st.lists(st.tuples(st.integers(0, 1), SHARES, st.integers(1, 3)), min_size=1, max_size=30),
    st.sampled_from([1, 4, 10, 20]),
)
def test_calibration_error_with_probabilities_on_the_edges_of_bins(rows, n_bins):
    gaps = [0] * n_bins
    for happened, stated, weight in rows:
        gaps[max(math.ceil(stated * n_bins) - 1, 0)] += weight * (stated - happened)
    truth, stated, weights = np.array(rows, float).T
    actual = sy.expected_calibration_error(truth, stated, n_bins=n_bins, sample_weight=weights)
    assert actual == pytest.approx(sum(map(abs, gaps)) / weights.sum())


def test_calibration_error_of_a_matrix_reads_the_most_probable_class():
    stated = [[0.7, 0.2, 0.1], [0.7, 0.2, 0.1], [0.05, 0.05, 0.9]]
    expected = (abs(1.4 - 1) + abs(0.9 - 1)) / 3
    assert sy.expected_calibration_error([0, 1, 2], stated) == pytest.approx(expected)


def test_perplexity_pools_the_tokens_of_sequences():
    assert sy.perplexity_from_log_probs([[-1], [], [-2, -3, -6]], base=2) == pytest.approx(8)


def test_recall_by_group_keeps_first_appearance_and_groups_without_positives():
    rows = [1, 0, 1, 1, 1], [0.9, 0.9, 0.5, 0.1, 0.2]
    z, m, a = sy.recall_by_group(
        *rows, groups=list("zmaaz"), threshold=0.5, sample_weight=[1, 1, 3, 1, 4]
    )
    assert (z, a) == (("z", 5, 1, 0.2), ("a", 4, 3, 0.75))
    assert (*m[:3], m.recall.reason) == ("m", 0, 0, "no positives")
    assert sy.unseen_groups(["a"], list("zmaaz")) == ["z", "m"]
