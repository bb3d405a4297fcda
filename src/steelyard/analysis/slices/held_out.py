"""The test of a slice, on rows that the search did not see."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steelyard.analysis.estimand import Estimand
from steelyard.inference.compare import between
from steelyard.inference.gaps import gaps_to_group
from steelyard.inference.groups import estimate_groups
from steelyard.inference.independent import difference_from_bounds
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import AnySample, Shape
from steelyard.results import Comparison
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import MemorySource
from steelyard.support.arrays import Bools, Floats, Ints


def true_classes(sample: AnySample, chunk: Chunk) -> Ints:
    """Where the truth has no classes, all rows are in one."""
    slots = sample.rows(chunk).classes().slots if sample.classes else None
    return np.zeros(len(chunk), np.intp) if slots is None else slots.astype(np.intp)


def tested(
    estimand: Estimand, chunk: Chunk, inside: Bools, earlier: Bools, settings: Settings
) -> Comparison | None:
    """One model in the slice against the other rows, or the first of two against the second there.

    The slice must also be worse without the rows of `earlier` slices and at the same mix of classes
    as the rest, so the p-value is the larger of two. None unless it looks worse in both ways.
    """
    test = _worse(estimand, chunk, inside, settings)
    if test is None or test.p_value >= 1 - settings.level:
        return test
    factors = (~earlier).astype(np.float64)
    # A mean over pairs of a positive and a negative row does not depend on the mix.
    if estimand.measure.metric.shape is not Shape.PAIRWISE:
        sample, mass = next(iter(estimand.samples.values()))[0], chunk.mass()
        if sample.classes:
            weights = factors if mass is None else factors * mass
            factors *= _to_common_mix(true_classes(sample, chunk), inside, weights)
    rows = np.flatnonzero(factors)
    is_even = len(rows) and np.ptp(factors[rows]) == 0
    if is_even and len(rows) == len(chunk):
        return test
    fair = (chunk if is_even else chunk.reweighted(factors)).take(rows)
    other = _worse(estimand, fair, inside[rows], settings)
    return other and replace(test, p_value=max(test.p_value, other.p_value))


def _to_common_mix(classes: Ints, inside: Bools, weights: Floats) -> Floats:
    """Overlap weights: a row counts by the share of its class that lies on the other side."""
    sizes = np.bincount(2 * classes + inside, weights, 2 * int(classes.max()) + 2).reshape(-1, 2)
    totals = np.maximum(sizes.sum(axis=1), np.finfo(float).tiny)
    return np.asarray(sizes[classes, 1 - inside] / totals[classes])


def _worse(
    estimand: Estimand, chunk: Chunk, inside: Bools, settings: Settings
) -> Comparison | None:
    if inside.all() or not inside.any():
        return None
    source = MemorySource(chunk.regrouped(inside.view(np.uint8)), ("rest", "slice"))
    request = replace(estimand.request(paired=True), method="auto")
    (split,) = estimate_groups([request], source, settings)
    # One cluster may differ from the others only as any of them does.
    if split is None or (estimates := split[0]).within_one_cluster.any():
        return None
    tests: Sequence[Comparison]
    if estimand.pairs:
        # A model that is worse by as much everywhere is not worse in a slice.
        elsewhere, there = between(estimates, estimand.pairs).comparisons()
        first, second = ((test.difference, test.low, test.high) for test in (there, elsewhere))
        tests = there, difference_from_bounds(first, second, settings.level, settings.level)
    else:
        tests = gaps_to_group(estimates, 0, np.array([[False, True]])).comparisons()
    merits = estimand.measure.metric.merit(np.array([test.difference for test in tests]))
    if not (merits < 0).all() or any(math.isnan(test.p_value) for test in tests):
        return None
    return replace(tests[0], p_value=max(float(test.p_value) for test in tests))
