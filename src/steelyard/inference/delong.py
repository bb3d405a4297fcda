"""DeLong's variance of the share of positive-negative pairs that are in the right order."""

import math
from collections.abc import Iterable

import numpy as np

from steelyard.chunked.scores import ChunkedScores
from steelyard.chunked.steps import MergedSteps
from steelyard.summaries.sample import Sample
from steelyard.summaries.score_sample import ScoreSample
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Bools, Floats


def _positive_placements(steps: Steps) -> Floats:
    """The share of the negatives that a positive of each step beats."""
    placements: Floats = 1 - (steps.fp[1:] + steps.fp_above[1:]) / (2 * steps.negatives)
    return placements


def _negative_placements(steps: Steps) -> tuple[Floats, Floats]:
    """For each run of negatives from the top, the share of positives that beat it, and its size."""
    level = np.repeat(steps.tp, 2)
    return (level[:-1] + level[1:]) / (2 * steps.positives), steps.negative_runs()[2:]


def _spread(values: Floats, sizes: Floats) -> tuple[float, float, float]:
    """The count, the mean and the sum of squares about it."""
    count = float(sizes.sum())
    mean = float(np.einsum("i,i", values, sizes)) / (count or 1)
    gaps = values - mean
    return count, mean, float(np.einsum("i,i,i", gaps, gaps, sizes))


def _spreads(steps: Steps) -> Floats:
    sides = (_positive_placements(steps), steps.gains), _negative_placements(steps)
    return np.array([_spread(*side) for side in sides])


def _variance_of_means(parts: Iterable[Floats]) -> float:
    """From the `_spread` of each class in each part of the rows. NaN if a class has under two."""
    total = 0.0
    for counts, means, squares in np.array(list(parts)).transpose(1, 2, 0):
        count, _, between = _spread(means, counts)
        total += (between + squares.sum()) / (count * (count - 1)) if count > 1 else math.nan
    return float(total)


def expect(sample: Sample) -> None:
    """Have what `variance` needs worked out while scores in chunks are ranked."""
    if isinstance(sample, ChunkedScores) and not sample.weighted:
        sample.expect(_spreads, _spreads)


def variance(steps: Steps) -> float:
    """NaN with fewer than two rows in a class."""
    if min(steps.positives, steps.negatives) < 2:
        return math.nan
    by_range = isinstance(steps, MergedSteps) and steps.answers(_spreads, _spreads)
    return _variance_of_means(by_range or [_spreads(steps)])


def _row_placements(sample: ScoreSample) -> Floats:
    steps, order, placements = sample.summary, sample.order, np.empty(sample.rows)
    sides = (
        (order.positives, (_positive_placements(steps), steps.gains)),
        (order.negatives, _negative_placements(steps)),
    )
    for rows, (values, sizes) in sides:
        placements[rows] = np.repeat(values, sizes.astype(np.intp))
    return placements


def _placements_among(steps: Steps, rows: ScoreSample) -> Floats:
    """The placements of some of the rows behind the steps."""
    assert steps.scores is not None
    rising = np.ascontiguousarray(steps.scores[::-1])
    above = len(rising) - np.searchsorted(rising, rows.scores, "right")
    tied = steps.scores.take(above, mode="clip") == rows.scores
    of_positive = _positive_placements(steps).take(above, mode="clip")
    return np.where(rows.positive, of_positive, _negative_placements(steps)[0][2 * above + tied])


def _gap_spreads(gaps: Floats, positive: Bools) -> Floats:
    sides = gaps.compress(positive), gaps.compress(~positive)
    return np.array([_spread(side, np.ones(len(side))) for side in sides])


def paired_variance(a: Sample, b: Sample) -> float | None:
    """The variance of the difference between two models on the same rows, if those are there."""
    if isinstance(a, ScoreSample) and isinstance(b, ScoreSample):
        gaps = _row_placements(a) - _row_placements(b)
        return _variance_of_means([_gap_spreads(gaps, a.positive)])
    if not isinstance(a, ChunkedScores):
        return None
    first, second = (
        Steps(s.tp, s.fp, s.fp_above, s.negatives, s.scores) for s in (a.summary, b.summary)
    )

    def of_chunk(chunk: object, of_a: ScoreSample, of_b: ScoreSample) -> Floats:
        gaps = _placements_among(first, of_a) - _placements_among(second, of_b)
        return _gap_spreads(gaps, of_a.positive)

    return _variance_of_means(a.each(of_chunk, [b]))
