"""What a detector catches in each kind of case."""

from collections.abc import Set
from typing import NamedTuple

import numpy as np

from steelyard.chunked.rows import Rows, added
from steelyard.chunked.scores import ChunkedScores
from steelyard.inputs.columns import check_same_rows
from steelyard.inputs.labels import Coded, encode, encode_groups
from steelyard.metrics.declaration import measure
from steelyard.metrics.labels import recall
from steelyard.metrics.options import check_options
from steelyard.results import Undefined
from steelyard.sources.columns import any_chunked
from steelyard.summaries.label_sample import LabelSample
from steelyard.summaries.score_sample import ScoreSample
from steelyard.support.arrays import Array, Column, Ints, Label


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
    columns = {"y_true": y_true, "y_pred": y_pred, "groups": groups}
    if any_chunked(*columns.values(), sample_weight):
        rows = Rows({**columns, "sample_weight": sample_weight}, ["y_true"])
        flagging = ChunkedScores(rows, pos_label=pos_label).flagging(threshold)
        sums = added(flagging.each(lambda chunk, s: _sums(s, chunk["groups"]), more=["groups"]))
        names, first = rows.labels["groups"], rows.vocabularies["groups"].first_rows
        order: Ints = np.argsort([first[name] for name in names])
    else:
        check_same_rows(columns)
        sample = ScoreSample.read(y_true, y_pred, sample_weight, pos_label).flagging(threshold)
        coded = encode_groups(groups)
        sums, names, order = _sums(sample, coded), coded.values, coded.first_appearances()
    found, positives = sums.tolist()
    return [
        GroupRecall(
            names[code],
            positives[code],
            found[code],
            found[code] / positives[code] if positives[code] else Undefined("no positives"),
        )
        for code in order
    ]


def _sums(sample: LabelSample, groups: Coded) -> Array:
    """The finds and the positives of each group."""
    share, weights = measure(recall).ratio(sample.by_row()), sample.weights
    assert share is not None
    sides = (terms if weights is None else terms * weights for terms in share[:2])
    sums = np.array([np.bincount(groups.codes, side, len(groups.values)) for side in sides])
    return sums if sample.weighted else sums.astype(np.int64)


def unseen_groups(earlier: Column, later: Column) -> list[Label]:
    """The groups of `later` that `earlier` lacks, in order of first appearance.

    >>> unseen_groups(["dos", "probe"], ["worm", "dos", "root", "worm"])
    ['worm', 'root']
    """
    seen = earlier if isinstance(earlier, Set) else set(encode(earlier, "earlier").values)
    coded = encode(later, "later")
    in_order = (coded.values[code] for code in coded.first_appearances())
    return [group for group in in_order if group not in seen]
