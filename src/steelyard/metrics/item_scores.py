"""Metrics of a benchmark's scores. Each item counts once, however many samples it has."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from steelyard.metrics.declaration import AnySample, Family, Keywords, Measure
from steelyard.metrics.formula import Outcome, Ratio, Share, only_where
from steelyard.metrics.registry import MetricOptions, metric
from steelyard.sources.source import Source
from steelyard.summaries.item_scores import MEAN, ItemSums, items_of
from steelyard.summaries.terms import Key

# An option that only `_narrowed` sets: every item's value is 0 or 1.
_IS_SHARE = "is_share"


def term_of(measure: Measure) -> Key:
    """The term that gives each item's value."""
    return ("pass_at", measure.options["k"]) if "k" in measure.options else MEAN


def _read(source: Source, arguments: Sequence[str], options: Keywords) -> list[AnySample]:
    return [items_of(source, argument, options.get("k")) for argument in arguments]


def _apply(measure: Measure, sums: ItemSums) -> Outcome:
    ratio = measure.formula(sums)
    return Share(*ratio) if measure.options.get(_IS_SHARE) else ratio


def _narrowed(measure: Measure, samples: Sequence[AnySample]) -> Measure:
    """Values of 0 and 1 make a share of the items, and those between keep bounds between."""
    kinds = [sample.total(("kinds", term_of(measure))).reshape(-1, 2) for sample in samples]
    is_graded, is_unbounded = np.concatenate(kinds).sum(axis=0)
    if is_unbounded:
        return measure
    bounded = measure.redeclared(bounds=(0, 1))
    return bounded.but(**{_IS_SHARE: not is_graded})


ITEMS = Family("Benchmarks", ItemSums, _read, apply=_apply, narrowed=_narrowed, inputs=("scores",))


@metric(ITEMS, "mean score", (-math.inf, math.inf), "higher")
def mean_score(sums: ItemSums, **_: Unpack[MetricOptions]) -> Outcome:
    """The mean of a benchmark's scores, with each item counted once.

    An item with several samples scores their mean. For scores of 0 and 1 this is the accuracy,
    or pass@1. Scores may be any finite numbers. If all lie from 0 to 1, so does the interval.

    Parameters
    ----------
    scores : array-like
        A number or boolean for each item, or a list of them for each item's samples.
    sample_weight : array-like, optional
        A weight for each item.

    Returns
    -------
    float
        The mean over the items.

    Examples
    --------
    >>> mean_score([True, False, True, True]), mean_score([[1, 1, 1, 0], [0]])
    (0.75, 0.375)
    """
    return Ratio(sums.scalar(*MEAN), sums.weight, "no items")


@metric(ITEMS, "pass@k", (0, 1), "higher")
def pass_at_k(sums: ItemSums, *, k: int, **_: Unpack[MetricOptions]) -> Outcome:
    """The chance that at least one of k samples passes, averaged over the items.

    An item with n samples, of which c pass, scores 1 − C(n − c, k) / C(n, k). This is the
    unbiased estimator. Undefined if any item has fewer than k samples.

    Parameters
    ----------
    scores : array-like
        For each item, a list of its samples: 1 or True if it passed, 0 or False if it failed.
    k : int
        How many tries the model is allowed.
    sample_weight : array-like, optional
        A weight for each item.

    Returns
    -------
    float
        The mean over the items, from 0 to 1.

    Examples
    --------
    >>> pass_at_k([[1, 0, 0, 0], [0, 0, 0, 0]], k=2)
    0.25
    """
    enough = sums.scalar("fewer_than", k) == 0
    reason = f"an item has fewer than {k:,} samples"
    return Ratio(only_where(enough, sums.scalar("pass_at", k), reason), sums.weight, "no items")
