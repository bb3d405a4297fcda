"""A suite's tasks in parts that can be averaged: those on one scale, and each other task alone."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from steelyard.data.benchmarks.items import Scored
from steelyard.data.benchmarks.logs import Scoring
from steelyard.inputs.runs import Runs, gathered
from steelyard.summaries.item_scores import Sampled
from steelyard.support.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class SuitePart:
    """Each model's scores on some of the items."""

    scoring: Scoring
    scores: Mapping[str, Sampled | Runs]
    # The items' positions among all, and the task of each unless there is only one, with no name.
    items: Ints
    tasks: Sequence[str] | None
    # Each item's number for the argument `scoring.basis`.
    basis: Floats | None


def by_scale(
    scored: Mapping[str, Scored],
    model_of: Mapping[str, str],
    kept: Bools,
    tasks: pl.Series,
    scorings: Mapping[str, Scoring],
    basis: Floats | None,
) -> list[SuitePart]:
    """The first part has the commonest scale, and of equally common ones, that from 0 to 1."""
    is_outside = np.zeros(len(kept), bool)
    for rows in scored.values():
        is_outside[rows.items[(rows.scores < 0) | (rows.scores > 1)]] = True
    unbounded, present = set(tasks.filter(is_outside).unique()), set(tasks.filter(kept).unique())
    scales: dict[Hashable, list[str]] = {}
    for task, scoring in scorings.items():
        if task in present:
            is_share = scoring.better == "higher" and task not in unbounded
            scale = None if is_share else (scoring.name, scoring.better)
            scales.setdefault(scale if scoring.is_mean else task, []).append(task)
    main = scales.pop(max(scales, key=lambda scale: (len(scales[scale]), scale is None)))

    def part(names: Sequence[str]) -> SuitePart:
        chosen, scoring = kept & tasks.is_in(names).to_numpy(), scorings[names[0]]
        return SuitePart(
            scoring,
            gathered({run: rows.sampled(chosen) for run, rows in scored.items()}, model_of),
            np.flatnonzero(chosen),
            tasks.filter(chosen).to_list() if names[0] else None,
            basis[chosen] if scoring.basis and basis is not None else None,
        )

    return [part(main), *(part([task]) for names in scales.values() for task in names)]
