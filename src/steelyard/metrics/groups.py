"""What a detector catches in each kind of case."""

from typing import NamedTuple

import numpy as np

from steelyard.inputs.columns import check_same_rows
from steelyard.inputs.labels import encode, encode_groups
from steelyard.metrics.declaration import measure
from steelyard.metrics.labels import recall
from steelyard.metrics.options import check_options
from steelyard.results import Undefined
from steelyard.summaries.score_sample import ScoreSample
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
    check_same_rows({"y_true": y_true, "y_pred": y_pred, "groups": groups})
    sample = ScoreSample.read(y_true, y_pred, sample_weight, pos_label).flagging(threshold)
    coded, share = encode_groups(groups), measure(recall).ratio(sample.by_row())
    assert share is not None

    def by_group(terms: Column) -> list[float]:
        sums = np.bincount(coded.codes, terms if sample.weights is None else terms * sample.weights)
        return list((sums if sample.weighted else sums.astype(np.int64)).tolist())

    found, positives = by_group(share.part), by_group(share.whole)
    return [
        GroupRecall(
            coded.values[code],
            positives[code],
            found[code],
            found[code] / positives[code] if positives[code] else Undefined(share.reason),
        )
        for code in coded.first_appearances()
    ]


def unseen_groups(earlier: Column, later: Column) -> list[Label]:
    """The groups of `later` that `earlier` lacks, in order of first appearance.

    >>> unseen_groups(["dos", "probe"], ["worm", "dos", "root", "worm"])
    ['worm', 'root']
    """
    seen = (
        earlier if isinstance(earlier, set | frozenset) else set(encode(earlier, "earlier").values)
    )
    coded = encode(later, "later")
    in_order = (coded.values[code] for code in coded.first_appearances())
    return [group for group in in_order if group not in seen]
