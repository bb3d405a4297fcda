"""Where a sample's plain spread is known to be too small, what is added to it, and why."""

import numpy as np

from steelyard.support.arrays import Floats

# Where a true gap is 0, its absolute value overshoots by σ√(2/π), and resamples show only √2 − 1 of
# that: a factor of 2.4. It is rounded up, since they show least where the overshoot is largest.
_HIDDEN_BIAS = 3
# One sample in 40 holds none of the 3.7 rows of a kind that it should, as exp(−3.7) is 0.025. Such
# rows would close a gap by about half each.
_MISSED_ROWS = 1.8


def at_least_binomial(variance: Floats, share: Floats, rows: Floats, units: Floats) -> Floats:
    """By luck, a few weighted or clustered rows may vary less than independent ones would.

    So the design effect is kept at 1 or more, as is usual in surveys.
    """
    binomial = share * (1 - share) / (rows + 1) * np.maximum(units - 1, 1) / units
    return np.asarray(np.maximum(variance, binomial))


def rows_in_clusters(rows: Floats, share: Floats, variance: Floats, clusters: Floats) -> Floats:
    """`Spread.rows`, where an unseen error comes with others of its cluster.

    It may bring as many as the seen ones do, or its whole cluster: this is the geometric mean. With
    no variance, nothing shows how errors cluster, and only the latter is left.
    """
    as_seen = np.fmax(share * (1 - share) / variance, clusters)
    return np.asarray(np.fmin(rows, np.where(variance == 0, clusters, np.sqrt(as_seen * clusters))))


def as_varied_as_all_groups(means: Floats, variances: Floats, units: Floats) -> Floats:
    """The variance of each group's mean, were its units drawn from all the groups.

    Scores that are all alike show nothing of their unit, so such a group borrows this.
    """
    shares = np.where(np.isnan(means), 0, units)
    shares /= shares.sum(axis=-1, keepdims=True)
    gaps = means - np.nansum(shares * means, axis=-1, keepdims=True)
    each = shares * (np.nan_to_num(variances) * units + np.square(gaps))
    return np.asarray(np.nansum(each, axis=-1, keepdims=True) / units)


def bias_of_absolute_gaps(resampled_bias: Floats, units: Floats) -> Floats:
    """How far a sum of absolute gaps, such as the calibration error, may overshoot its truth."""
    return np.maximum(_HIDDEN_BIAS * resampled_bias, 0) + _MISSED_ROWS / units
