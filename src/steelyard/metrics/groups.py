"""What a detector catches in each kind of case."""

from collections.abc import Set
from typing import NamedTuple

import numpy as np

from steelyard.inputs.labels import encode
from steelyard.metrics.curves import scores_of
from steelyard.metrics.options import check_options
from steelyard.results import Undefined
from steelyard.support.arrays import Column, Label


class GroupRecall(NamedTuple):
    group: Label
    positives: float
    detected: float
    recall: float


def recall_by_group(
    y_true: Column,
    y_pred: Column,
    *,
    groups: Column,
    threshold: float,
    pos_label: Label = None,
    sample_weight: Column = None,
) -> list[GroupRecall]:
    """The positives, finds and recall of each group, in order of first appearance.

    A group without positives stays, with undefined recall.

    >>> for row in recall_by_group([1, 1, 0], [9, 2, 1], groups=["x", "x", "y"], threshold=5):
    ...     print(row)
    GroupRecall(group='x', positives=2, detected=1, recall=0.5)
    GroupRecall(group='y', positives=0, detected=0, recall=undefined (no positives))
    """
    check_options({"threshold": threshold})
    scores = scores_of(y_true, y_pred, pos_label, groups=groups, sample_weight=sample_weight)
    source = scores.source
    counts = scores.flagging(threshold).on(source, by_group=True).summary.two_by_two()
    kind = np.float64 if source.weighted else np.int64
    detected, positives = np.array([counts.tp, counts.positives], kind).tolist()
    names, order = source.groups or (), np.argsort(source.first_rows_of_groups())
    return [
        GroupRecall(
            names[code],
            positives[code],
            detected[code],
            detected[code] / positives[code] if positives[code] else Undefined("no positives"),
        )
        for code in order
    ]


def unseen_groups(earlier: Column, later: Column) -> list[Label]:
    """The groups of `later` that `earlier` lacks, in order of first appearance.

    >>> unseen_groups(["dos", "probe"], ["worm", "dos", "root", "worm"])
    ['worm', 'root']
    """
    seen = earlier if isinstance(earlier, Set) else set(encode(earlier, "earlier").values)
    coded = encode(later, "later")
    in_order = (coded.values[code] for code in coded.first_appearances())
    return [group for group in in_order if group not in seen]
