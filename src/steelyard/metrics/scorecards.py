"""Metrics of scores as credit scoring and marketing report them."""

import math
from typing import Unpack

import numpy as np

from steelyard.metrics.declaration import Shape, constant
from steelyard.metrics.formula import Outcome
from steelyard.metrics.label_family import MatrixOptions
from steelyard.metrics.registry import metric
from steelyard.metrics.score_family import SCORES
from steelyard.metrics.scores import roc_area, with_both_classes
from steelyard.summaries.steps import Steps
from steelyard.support.traced import untraced

_NO_SKILL = constant(0, "a constant score")


@metric(
    SCORES,
    "Gini",
    (-1, 1),
    "higher",
    _NO_SKILL,
    ("Gini coefficient", "accuracy ratio", "Somers' D"),
    shape=Shape.PAIRWISE,
    sums_steps=True,
)
def gini(steps: Steps, **_: Unpack[MatrixOptions]) -> Outcome:
    """ROC AUC on the scale of credit scoring, where chance is 0 and perfection 1.

    2 · ROC AUC − 1. Undefined without both classes.

    >>> gini([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    return 2 * roc_area(steps) - 1


@metric(
    SCORES,
    "KS statistic",
    (0, 1),
    "higher",
    _NO_SKILL,
    ("KS", "Kolmogorov-Smirnov"),
    shape=Shape.ABSOLUTE,
)
def ks_statistic(steps: Steps, **_: Unpack[MatrixOptions]) -> Outcome:
    """The largest gap between the shares of positives and of negatives that a threshold flags.

    max abs(recall − FPR), the two-sample Kolmogorov-Smirnov statistic. It is the same for a
    reversed score, so read the direction from `gini`. Undefined without both classes.

    >>> ks_statistic([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    positives, negatives = steps.sizes
    ahead = steps.tp / positives - steps.fp / negatives
    # The negatives lead most just above a step.
    behind = steps.fp_above[..., 1:] / negatives - (steps.tp[..., 1:] - steps.gains) / positives
    return with_both_classes(steps, np.concatenate([ahead, behind], axis=-1).max(axis=-1))


@metric(
    SCORES,
    "lift",
    (0, math.inf),
    "higher",
    constant(1, "a constant score"),
    ("cumulative lift",),
    shape=Shape.ROUGH,
    sums_steps=True,
    bounds_under=lambda options: (0, 1 / options["share"]),
)
def lift(steps: Steps, *, share: float = 0.1, **_: Unpack[MatrixOptions]) -> Outcome:
    """How many times as common positives are among the top scores as among all rows.

    The precision of the top `share` of the rows over the prevalence, and so at most 1 / `share`.
    Rows that tie across the cut count in proportion. Undefined without both classes.

    Parameters
    ----------
    share : float
        The share of the rows that is flagged. The default is the top tenth.

    >>> lift([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], share=0.25)
    2.0
    """
    limit = share * untraced(np.add(*steps.sizes))
    tp, fp, fp_above, gains = map(untraced, (steps.tp, steps.fp, steps.fp_above, steps.gains))
    before, through = (tp + fp_above)[..., 1:] - gains, (tp + fp)[..., 1:]
    within = np.clip((limit - before) / np.maximum(through - before, 5e-308), 0, 1)
    caught = (gains * within).sum(axis=-1)
    if untraced(steps.tp) is not steps.tp:
        # The cut moves with the rows, and that alone decides each row's influence.
        last = np.count_nonzero(through <= limit, axis=-1, keepdims=True)
        moved = steps.holding(last, lambda c: c.flagged / (c.positives + c.negatives)).tp
        caught = caught + (moved - untraced(moved))
    return with_both_classes(steps, caught / steps.positives / share)
