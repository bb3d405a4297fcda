"""The weight of an unseen error, where rows were sampled by what the model said of them.

A team may review every alert and one in fifty of the other rows. Every positive that it finds
then weighs 1, but one that the model missed would weigh 50.
"""

import numpy as np

from steelyard.support.arrays import Floats

# So many standard errors show that weights depend on the flag, and do not merely vary.
_CLEAR = 3


def error_weights(totals: Floats | None) -> Floats | float:
    """For each true class, from `Sample.flag_totals`. NaN unless the flag clearly matters."""
    if totals is None:
        return np.nan
    # The axes are the groups, wrong or right, and the true class.
    rows, weight, squares = totals.reshape(3, -1, 2, 2)
    mean, typical = weight / rows, squares / weight
    variation = rows.sum(1) * squares.sum(1) / np.square(weight.sum(1)) - 1
    is_clear = np.square(np.log(mean[:, 0] / mean[:, 1])) > _CLEAR**2 * np.maximum(
        variation * (1 / rows).sum(1), 1e-9
    )
    wrong_over_right = np.where(is_clear, typical[:, 0] / typical[:, 1], np.nan)
    # A wrong row of one class has the flag of a right row of the other.
    return np.asarray(typical[:, 1] * np.fmax(wrong_over_right, 1 / wrong_over_right[:, ::-1]))
