"""Metrics of scores at the threshold that a limit on alerts, or a floor on recall, chooses."""

from typing import Unpack

import numpy as np

from steelyard.metrics.declaration import Baseline, Measure
from steelyard.metrics.formula import Outcome, Share
from steelyard.metrics.label_family import MatrixOptions
from steelyard.metrics.registry import metric
from steelyard.metrics.score_family import RANDOM_PRECISION, SCORES
from steelyard.metrics.scores import with_both_classes
from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.rules import Alerts, RecallFloor
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Numbers
from steelyard.support.traced import untraced


def _share_allowed(measure: Measure, summary: Steps | Confusion) -> Numbers:
    rule = Alerts.of(measure.options["max_alerts"])
    sizes = summary.two_by_two() if isinstance(summary, Confusion) else summary
    return np.minimum(rule.most / (untraced(rule.whole(sizes)) if rule.is_count else 1), 1)


_SHARE_ALLOWED = Baseline("max_alerts as a share of the rows (a random score)", _share_allowed)


@metric(SCORES, "recall at alerts", (0, 1), "higher", _SHARE_ALLOWED, rule=Alerts.of)
def recall_at_alerts(counts: Counts, *, max_alerts: float, **_: Unpack[MatrixOptions]) -> Outcome:
    """The best recall of any threshold that flags at most `max_alerts` rows.

    Rows with equal scores are flagged together or not at all, so it is 0 if the top score has too
    many. Undefined without both classes.

    Parameters
    ----------
    max_alerts : float
        A number of rows, or a share of them if below 1. With weights, it limits their sum.

    >>> recall_at_alerts([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_alerts=2)
    0.5
    """
    return Share(with_both_classes(counts, counts.tp), counts.positives, "no positives")


@metric(SCORES, "precision at alerts", (0, 1), "higher", RANDOM_PRECISION, rule=Alerts.of)
def precision_at_alerts(
    counts: Counts, *, max_alerts: float, **_: Unpack[MatrixOptions]
) -> Outcome:
    """The precision at the threshold of `recall_at_alerts`.

    That threshold stops at the last positive that fits, so it may flag fewer rows than are
    allowed. Undefined without both classes, or if no positive fits.

    Parameters
    ----------
    max_alerts : float
        A number of rows, or a share of them if below 1. With weights, it limits their sum.

    >>> precision_at_alerts([1, 0, 0, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5], max_alerts=4)
    0.5
    """
    reason = "no positive is within max_alerts"
    return Share(with_both_classes(counts, counts.tp), counts.flagged, reason)


_REST_OF_RECALL = Baseline(
    "1 − min_recall (a random score)", lambda measure, steps: 1 - measure.options["min_recall"]
)


@metric(
    SCORES,
    "specificity at recall",
    (0, 1),
    "higher",
    _REST_OF_RECALL,
    ("specificity at sensitivity",),
    rule=RecallFloor,
)
def specificity_at_recall(
    counts: Counts, *, min_recall: float, **_: Unpack[MatrixOptions]
) -> Outcome:
    """The best specificity of any threshold whose recall is at least `min_recall`.

    Never interpolated. Undefined without both classes.

    Parameters
    ----------
    min_recall : float
        The share of the positives that must be flagged.

    >>> specificity_at_recall([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], min_recall=0.95)
    0.5
    """
    return Share(with_both_classes(counts, counts.tn), counts.negatives, "no negatives")
