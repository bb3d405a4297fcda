"""DeLong's variance of the share of positive-negative pairs that are in the right order."""

import math

import numpy as np

from steelyard.summaries.score_sample import ScoreSample
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Floats


def _positive_placements(steps: Steps) -> Floats:
    """The share of the negatives that a positive of each step beats."""
    placements: Floats = 1 - (steps.fp[1:] + steps.fp_above[1:]) / (2 * steps.negatives)
    return placements


def _negative_placements(steps: Steps) -> tuple[Floats, Floats]:
    """For each run of negatives from the top, the share of positives that beat it, and its size."""
    level = np.repeat(steps.tp, 2)
    return (level[:-1] + level[1:]) / (2 * steps.positives), steps.negative_runs()[2:]


def _variance_of_mean(values: Floats, sizes: Floats) -> float:
    count = float(sizes.sum())
    gaps = values - np.einsum("i,i", values, sizes) / count
    return float(np.einsum("i,i,i", gaps, gaps, sizes)) / (count * (count - 1))


def variance(steps: Steps) -> float:
    """NaN with fewer than two rows in a class."""
    if min(steps.positives, steps.negatives) < 2:
        return math.nan
    of_positives = _variance_of_mean(_positive_placements(steps), steps.gains)
    return of_positives + _variance_of_mean(*_negative_placements(steps))


def _row_placements(sample: ScoreSample) -> Floats:
    steps, order, placements = sample.summary, sample.order, np.empty(sample.rows)
    sides = (
        (order.positives, (_positive_placements(steps), steps.gains)),
        (order.negatives, _negative_placements(steps)),
    )
    for rows, (values, sizes) in sides:
        placements[rows] = np.repeat(values, sizes.astype(np.intp))
    return placements


def paired_variance(a: ScoreSample, b: ScoreSample) -> float:
    """The variance of the difference between two models on the same rows."""
    gaps = _row_placements(a) - _row_placements(b)
    sides = gaps.compress(a.positive), gaps.compress(~a.positive)
    if min(map(len, sides)) < 2:
        return math.nan
    return sum(float(side.var(ddof=1)) / len(side) for side in sides)
