"""How many items each labelled one stands for, where groups were labelled at different rates."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.support.arrays import Bools, Floats, Ints, distinct

# A group with fewer labels is pooled with others, as its own rate is too poorly known.
FEWEST_LABELS = 5
# Unequal rates are allowed for from this p-value down. That does no harm where they are equal.
_UNEQUAL = 0.05


class Draw(NamedTuple):
    # One over each item's chance of a label, up to a factor, and 0 for an item without one.
    stands_for: Floats
    # The columns of groups whose rates differ.
    by: list[str]
    # The p-value for equal rates among the groups that had to be pooled.
    p_value: float


def draw_of(labelled: Bools, chunk: Chunk, groupings: Mapping[str, Ints]) -> Draw:
    """`groupings` holds each item's group, by the name of their column."""
    counts, everywhere = chunk.mass(0), np.zeros(len(labelled), np.intp)
    counts = np.ones(len(labelled)) if counts is None else counts
    labels, cells, by = counts * labelled, everywhere, list[str]()

    def p_value(groups: Ints, strata: Ints) -> float:
        return _p_of_equal_rates(labels, counts, groups, strata, chunk.clusters)

    for name, groups in groupings.items():
        crossed = distinct(cells * (int(groups.max()) + 1) + groups)[1].astype(np.intp)
        if p_value(crossed, cells) < _UNEQUAL:
            cells, by = crossed, [*by, name]
    if not by:
        return Draw(labelled.astype(np.float64), by, 1.0)
    of_cells = np.bincount(cells, labels)
    is_small, stratum = of_cells < FEWEST_LABELS, np.arange(len(of_cells))
    if is_small.any():
        rates = np.where(is_small, np.inf, of_cells / np.maximum(np.bincount(cells, counts), 1))
        can_stand_alone = of_cells[is_small].sum() >= FEWEST_LABELS
        stratum[is_small] = is_small.argmax() if can_stand_alone else rates.argmin()
    strata = stratum[cells]
    rates = _rates(labels, counts, strata)
    stands_for = np.divide(labelled, rates, out=np.zeros(len(rates)), where=rates > 0)
    return Draw(stands_for, by, p_value(cells, strata))


def _rates(labels: Floats, counts: Floats, groups: Ints) -> Floats:
    """For each item, the share of its group that is labelled."""
    shares = np.bincount(groups, labels) / np.maximum(np.bincount(groups, counts), 1)
    return np.asarray(shares[groups])


def _p_of_equal_rates(
    labels: Floats, counts: Floats, groups: Ints, strata: Ints, clusters: Ints | None
) -> float:
    """Pearson's test that the groups of each stratum share its rate."""
    from scipy.special import chdtrc

    rates = _rates(labels, counts, strata)
    variances = np.bincount(groups, counts * rates * (1 - rates))
    varies = variances > 0
    freedom = varies.sum() - len(np.unique(strata[varies[groups]]))
    if freedom < 1:
        return 1.0
    surplus = np.bincount(groups, labels - counts * rates)
    statistic = (np.square(surplus[varies]) / variances[varies]).sum()
    if clusters is not None:
        # Where whole clusters were labelled, the rates vary more by chance.
        residuals = labels - counts * _rates(labels, counts, groups)
        together, apart = np.square(np.bincount(clusters, residuals)).sum(), residuals @ residuals
        statistic /= max(together / apart, 1) if apart else 1
    return float(chdtrc(freedom, statistic))
