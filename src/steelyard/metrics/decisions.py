"""What a yes-or-no decision is worth: its cost, and how far it changes the odds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from steelyard.inputs.labels import binary_pair
from steelyard.metrics.declaration import (
    AnySample,
    Family,
    Keywords,
    Measure,
    Metric,
    constant,
    fitted,
)
from steelyard.metrics.formula import LOG, Outcome, Ratio, Share, ShareRatio
from steelyard.metrics.label_family import MATRIX, MatrixOptions
from steelyard.metrics.registry import metric
from steelyard.sources.source import Source
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.sums import Sums
from steelyard.support.arrays import Numbers


def _of_two_classes(sample: AnySample, options: Keywords) -> AnySample:
    binary_pair(
        sample.summary.scored_classes, options["pos_label"], "This metric is for two classes."
    )
    return sample


def _read(source: Source, arguments: Sequence[str], options: Keywords) -> list[AnySample]:
    return [_of_two_classes(sample, options) for sample in MATRIX.read(source, arguments, options)]


def _counts(measure: Measure, matrix: Confusion) -> Counts:
    return matrix.two_by_two(measure.options["pos_label"])


def _class_sizes(measure: Measure, matrix: Confusion) -> list[Numbers]:
    counts = _counts(measure, matrix)
    return [counts.positives, counts.negatives]


DECISIONS = replace(
    MATRIX,
    read=_read,
    supports=_class_sizes,
    apply=lambda measure, matrix: measure.formula(_counts(measure, matrix)),
)


def _all_or_nothing(measure: Measure, matrix: Confusion, scored: Confusion) -> Numbers:
    def costs(rows: Confusion) -> tuple[Numbers, Numbers]:
        positives, negatives = _class_sizes(measure, rows)
        return measure.options["cost_fp"] * negatives, measure.options["cost_fn"] * positives

    of_all, of_nothing = costs(matrix)
    positives, negatives = _class_sizes(measure, scored)
    return np.where(of_all < of_nothing, *costs(scored)) / (positives + negatives)


def _cost_bounds(options: Keywords) -> tuple[float, float]:
    alarm, miss, rate = options["cost_fp"], options["cost_fn"], options["base_rate"]
    return 0, (max(alarm, miss) if rate is None else alarm * (1 - rate) + miss * rate) or 1


class CostOptions(MatrixOptions, total=False):
    base_rate: float | None


COSTS = replace(DECISIONS, defaults={**DECISIONS.defaults, "base_rate": None})


@metric(
    COSTS,
    "expected cost",
    (0, math.inf),
    "lower",
    fitted("the cheaper of flagging everything and flagging nothing", _all_or_nothing),
    bounds_under=_cost_bounds,
)
def expected_cost(
    counts: Counts, *, cost_fp: float, cost_fn: float, **_: Unpack[CostOptions]
) -> Outcome:
    """The mean cost of a row, when each kind of error has a price.

    (cost_fp·FP + cost_fn·FN) / all rows, for two classes. `best_threshold` finds the threshold of
    a score at which it is least.

    Parameters
    ----------
    cost_fp : float
        The price of flagging a negative.
    cost_fn : float
        The price of missing a positive.

    >>> expected_cost([1, 1, 0, 0], [1, 0, 1, 0], cost_fp=2, cost_fn=10)
    3.0
    """
    return Ratio(cost_fp * counts.fp + cost_fn * counts.fn, counts.positives + counts.negatives)


def _likelihood_ratio(
    counts: Counts, positives: Numbers, negatives: Numbers, reason: str
) -> Outcome:
    return ShareRatio(
        Share(positives, counts.positives, "no positives"),
        Share(negatives, counts.negatives, "no negatives"),
        reason,
    )


_UNINFORMATIVE = constant(1, "flagging at random")


@metric(DECISIONS, "positive likelihood ratio", (0, math.inf), "higher", _UNINFORMATIVE, scale=LOG)
def positive_likelihood_ratio(counts: Counts, **_: Unpack[MatrixOptions]) -> Outcome:
    """The factor by which a flag multiplies the odds that a row is positive.

    recall / (1 − specificity), for two classes, also written LR+. It is `inf` without a false
    positive, and then still has a lower bound. Undefined without both classes, or when nothing is
    flagged.

    >>> positive_likelihood_ratio([1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 0, 0])
    2.0
    """
    return _likelihood_ratio(counts, counts.tp, counts.fp, "no positive predictions")


@metric(DECISIONS, "negative likelihood ratio", (0, math.inf), "lower", _UNINFORMATIVE, scale=LOG)
def negative_likelihood_ratio(counts: Counts, **_: Unpack[MatrixOptions]) -> Outcome:
    """The factor by which the lack of a flag multiplies the odds that a row is positive.

    (1 − recall) / specificity, for two classes, also written LR−. It is `inf` without a true
    negative. Undefined without both classes, or when everything is flagged.

    >>> negative_likelihood_ratio([1, 1, 0, 0], [1, 0, 0, 0])
    0.5
    """
    return _likelihood_ratio(counts, counts.fn, counts.tn, "no negative predictions")


def _amount_caught(sums: Sums, *, largest: float) -> Outcome:
    part, whole = (sums.scalar(name) / largest for name in ("caught", "at_stake"))
    return Ratio(part, whole, "the positives have no amount")


_AMOUNTS = Family("Amounts", Sums)
_CAUGHT = Metric("amount_caught", "amount caught", _AMOUNTS, _amount_caught, (0, 1), "higher")


def amount_caught(largest: float) -> Measure:
    """The share of the positives' amount that is flagged, as a report gives it.

    Amounts have a long tail. So the interval allows for a positive that the sample missed and that
    has as much at stake as the `largest` that it holds.
    """
    return _CAUGHT.under(largest=largest or 1.0)
