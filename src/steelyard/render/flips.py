"""What the page lists of the rows on which two models differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.content.content import Content
from steelyard.support.display import literal, number


@dataclass(frozen=True)
class FlipList:
    """`data` is for the page's script, which lists any pair. It opens on the `first`."""

    label: str
    data: dict[str, Any]
    # For the rows lost and the rows gained: how many there are, and those that are listed.
    first: list[tuple[int, list[str]]]


def flip_list(content: Content) -> FlipList | None:
    if (rows := next(iter(content.results.flipped_rows), None)) is None:
        return None
    place = {model: index for index, model in enumerate(rows.scores)}
    ahead = np.zeros((len(place), len(place)), np.int64)
    for a, b, lost, gained, _ in content.results.flips:
        ahead[place[a], place[b]], ahead[place[b], place[a]] = lost, gained
    # The script compares ranks, since scores may be infinite or differ past the digits shown.
    scores = np.array(list(rows.scores.values()))
    levels, ranks = np.unique(scores, return_inverse=True)
    ranks, is_graded = ranks.reshape(scores.shape), not np.isin(levels, (0, 1)).all()
    shown = [f"{level:.0f}" if level.is_integer() else number(level) for level in levels.tolist()]
    sign, ids = 1 if rows.higher_is_better else -1, list(map(literal, rows.ids))

    def listed(better: int, worse: int) -> tuple[int, list[str]]:
        leads = np.flatnonzero(sign * scores[better] > sign * scores[worse]).tolist()
        return int(ahead[better, worse]), [
            ids[row] + f" ({shown[ranks[0, row]]} → {shown[ranks[1, row]]})" * is_graded
            for row in leads
        ]

    data = {
        "models": list(map(literal, place)),
        "ahead": ahead.tolist(),
        "ids": ids,
        "ranks": np.where(np.isnan(scores), -1, ranks).tolist(),
        "shown": shown if is_graded else None,
        "sign": sign,
    }
    return FlipList(rows.label, data, [listed(0, 1), listed(1, 0)])
