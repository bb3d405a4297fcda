"""Summaries of batches add up, as in a training loop."""

import pickle

import numpy as np
import pytest

import steelyard as sy
from steelyard.summaries.operating_points import ScoreTable

pytestmark = pytest.mark.slow


rng = np.random.default_rng(0)
TRUTH = np.sort(rng.integers(2, size=200))
STATED = rng.random(200).round(2) * 0.9 + 0.05
WORDS = [" ".join(rng.choice(list("abcd"), 5)) for _ in range(400)]


@pytest.mark.parametrize(
    ("summarise", "metric", "columns"),
    [
        (sy.confusion_matrix, sy.mcc, (np.sort(rng.integers(5, size=200)), TRUTH)),
        (sy.operating_points, sy.average_precision, (TRUTH, STATED)),
        (sy.probability_sums, sy.expected_calibration_error, (TRUTH, STATED)),
        (sy.regression_sums, sy.r2, (np.sort(STATED) + 1e8, STATED + 1e8)),
        (sy.log_prob_sums, sy.perplexity_from_log_probs, (np.log(STATED),)),
        (sy.edit_counts, sy.word_error_rate, (WORDS[:200], WORDS[200:])),
    ],
)
def test_pickled_batches_add_up_to_the_whole(summarise, metric, columns):
    batches = [summarise(*(c[i : i + 7] for c in columns)) for i in range(0, 200, 7)]
    total = pickle.loads(pickle.dumps(sum(pickle.loads(pickle.dumps(batches)))))
    assert metric(total) == pytest.approx(metric(*columns), rel=1e-12)
    if summarise is not sy.operating_points:
        assert len(pickle.dumps(sum([total] * 100))) < 1.2 * len(pickle.dumps(total))


@pytest.mark.parametrize(
    ("summarise", "columns", "setting"),
    [
        (sy.confusion_matrix, (TRUTH, TRUTH), {"pos_label": 0}),
        (sy.operating_points, (TRUTH, STATED), {"pos_label": 0}),
        (sy.probability_sums, (TRUTH, STATED), {"n_bins": 3}),
        (sy.edit_counts, (WORDS, WORDS), {"unit": "character"}),
    ],
)
def test_different_settings_refuse_to_add(summarise, columns, setting):
    with pytest.raises(sy.InputError, match="different settings"):
        summarise(*columns) + summarise(*columns, **setting)


def test_many_small_batches_take_n_log_n_work(monkeypatch):
    merged, moved = ScoreTable.merged, []

    def counting(tables):
        moved.append(sum(len(table.scores) for table in tables))
        return merged(tables)

    monkeypatch.setattr(ScoreTable, "merged", counting)
    scores = np.random.default_rng(0).random((10_000, 2))
    total = sum(sy.operating_points([0, 1], pair) for pair in scores)
    assert len(total) == scores.size
    assert sum(moved) < 2 * scores.size * np.log2(scores.size)
