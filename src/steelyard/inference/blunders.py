"""How much a rare, large error that the sample missed could change a difference between models.

A t test sees only the rows that came up. If one model owes its errors to a few blunders, many
samples hold none, and it then looks both better and steady. No publication gives a size for such
rows. These were chosen on the development populations of `benchmarks/real_populations.py`.
"""

from dataclasses import replace

import numpy as np

from steelyard.inference.choose import Facts
from steelyard.inference.pairs import Pairs
from steelyard.inference.spread import Spread
from steelyard.support.arrays import Bools, Floats

# A blunder is a row as bad as a guess, which is half as bad as the worst row.
_OF_WORST_ROW = 0.5
# Models are unlike once var(a − b) is this share of var a + var b. Nearer twins tend to blunder on
# the same rows, so their allowance shrinks in proportion.
_UNLIKE = 0.25
# Where a metric is no mean of rows or pairs, one row can count for many, as a negative at the top
# does in average precision. A sample holds too few such rows to show all of the skewness.
_HIDDEN_SKEW = 2
# Past this, Hall's correction soon triples a margin, which no bounded rows can call for.
_MOST_SKEW = 0.3
# Unbounded losses have no worst row. Past this skewness (squared normal errors have 2.8), a blunder
# is so many standard deviations of the rows' differences, but no more than so many standard errors.
_LONG_TAILED, _DEVIATIONS, _MOST_ERRORS = 4, 16, 0.8


def with_blunders(both: Pairs, facts: Facts, identical: Bools) -> Pairs:
    """The pairs of two models, with their `disagreement`, `blunder` and `assumed_skew`."""
    apart = both.variance_a + both.variance_b
    # Two perfect scores, or the same few hits, do not show that the models are alike.
    no_evidence = (both.variance == 0) & ((apart == 0) | facts.is_share)
    disagreement = np.where(no_evidence, 1, np.minimum(both.variance / apart / _UNLIKE, 1))
    disagreement = np.where(identical, 0, disagreement)
    blunder: Floats | float
    skew = None
    if facts.has_any_unit:
        blunder = 0.0
    elif facts.is_bounded:
        worst = np.maximum(_worst_row(both.a), _worst_row(both.b)[::-1])
        blunder = worst * _OF_WORST_ROW * disagreement
        is_mean = facts.is_ratio or facts.is_two_sample
        skew = both.corrected_skew if is_mean else _HIDDEN_SKEW * both.skew
        skew = np.clip(skew, -_MOST_SKEW, _MOST_SKEW)
    else:
        root = np.sqrt(both.units)
        is_long = np.maximum(np.abs(both.a.skew), np.abs(both.b.skew)) * root > _LONG_TAILED
        errors = np.where(is_long, np.minimum(_DEVIATIONS / root, _MOST_ERRORS), 0)
        blunder = errors * np.sqrt(both.variance)
    return replace(both, disagreement=disagreement, blunder=blunder, assumed_skew=skew)


def _worst_row(spread: Spread) -> Floats:
    """How far one more row could move a bounded value down, and up."""
    ends = np.array([np.full_like(spread.most, spread.least), spread.most])
    moved = spread.centre + (ends - spread.centre) / spread.rows
    return np.asarray(np.abs(spread.measure.metric.scale.back(moved) - spread.value))
