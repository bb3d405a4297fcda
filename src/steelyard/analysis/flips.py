"""The rows that one model gets right and another wrong, or on which their scores differ."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from steelyard.analysis.data import any_run, first_runs, names_in
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.plan import Plan
from steelyard.content.results import Deferred, Results
from steelyard.content.rows import Flip, FlippedRows
from steelyard.inference.row_values import RowScorer
from steelyard.render.files import replacing
from steelyard.render.spreadsheet import write_csv
from steelyard.sources.chunk import Chunk
from steelyard.support.arrays import Floats, Ints
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property
from steelyard.support.parallel import spans

# What a report keeps for its page.
_MOST_LISTED, _MOST_LISTED_SCORES = 2000, 200_000
# The scores of all models on a block of rows fit the cache.
_BLOCK_SCORES, _FEWEST_BLOCK_ROWS = 1 << 16, 1 << 11
_MANY_MODELS = 8
_COLUMNS = "a", "b", "id", "change", "a_score", "b_score"


def with_flips(results: Results, plan: Plan) -> Results:
    """Rows in memory are gone through only when the flips are first read."""
    estimand, path = plan.by_row, plan.data.options.flips
    sample = any_run(estimand.samples) if estimand and estimand.pairs else None
    if estimand is None or sample is None or sample.is_ranking or not sample.scores_every_row:
        if path is not None:
            raise InputError("it needs two models that can be compared row by row.", "flips")
        return results
    flips = _Flips(estimand)
    if path is not None:
        flips.save(path)
    if sample.lasting() is None:
        counts, listed = zip(*flips.each(_counted_and_listed), strict=True)
        return replace(results, flips=flips.pairs(counts), flipped_rows=flips.table(listed))
    return replace(
        results,
        flips=Deferred(lambda: flips.pairs(list(flips.each(_counted)))),
        flipped_rows=Deferred(lambda: flips.table(list(flips.each(_listed)))),
    )


@dataclass(frozen=True)
class _Scorers:
    """Those of each model's first run. `sign` makes a higher score the better one."""

    each: Sequence[RowScorer]
    sign: int

    def merits(self, chunk: Chunk) -> Floats:
        merits = np.array([score(chunk) for score in self.each])
        return merits if self.sign > 0 else np.negative(merits, out=merits)

    def differing(self, chunk: Chunk) -> tuple[Ints, Floats]:
        """The rows on which the models are not all alike, and their merits (models × rows)."""
        merits, observations = self.merits(chunk), chunk.mass(0)
        differs = np.fmax.reduce(merits) > np.fmin.reduce(merits)
        rows = np.flatnonzero(differs if observations is None else differs & (observations > 0))
        return rows, merits[:, rows]


class _Listed(NamedTuple):
    ids: list[str]
    merits: Floats

    def then(self, other: "_Listed") -> "_Listed":
        ids, merits = self.ids + other.ids, np.hstack([self.merits, other.merits])
        kept = _widest(merits)
        return _Listed([ids[row] for row in kept.tolist()], merits[:, kept])


class _Flips:
    def __init__(self, estimand: Estimand) -> None:
        self._estimand, self._samples = estimand, list(first_runs(estimand.samples).values())

    @cached_property
    def _scorers(self) -> _Scorers:
        measure = self._estimand.measure
        each = [RowScorer.of(measure, sample) for sample in self._samples]
        return _Scorers(each, -1 if measure.metric.better == "lower" else 1)

    def each(self, function: Any) -> Iterator[Any]:
        names = [*(name for sample in self._samples for name in sample.names), "row_names"]
        return self._samples[0].source.each(partial(function, self._scorers), names)

    def pairs(self, counts: Sequence[Floats]) -> list[Flip]:
        ahead, models = np.sum(counts, axis=0).astype(np.int64).tolist(), self._estimand.models
        return [
            Flip(models[a], models[b], ahead[a][b], ahead[b][a], self._estimand.key)
            for a, b in self._estimand.pairs
        ]

    def table(self, parts: Sequence[_Listed]) -> list[FlippedRows]:
        (ids, merits), sign = reduce(_Listed.then, parts), self._scorers.sign
        scores = dict(zip(self._estimand.models, sign * merits, strict=True))
        return [FlippedRows(self._estimand.long_label, sign > 0, ids, scores)]

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, _COLUMNS, self._lines())

    def _lines(self) -> Iterator[tuple[Any, ...]]:
        models, sign = self._estimand.models, self._scorers.sign
        for ids, merits in self.each(partial(_listed, every_row=True)):
            scores = [
                [int(score) if score.is_integer() else score for score in of_model]
                for of_model in (sign * merits).tolist()
            ]
            for a, b in combinations(range(len(models)), 2):
                for change, (x, y) in {"lost": (a, b), "gained": (b, a)}.items():
                    for row in np.flatnonzero(merits[x] > merits[y]).tolist():
                        yield models[a], models[b], ids[row], change, scores[a][row], scores[b][row]


def _counted(scorers: _Scorers, chunk: Chunk) -> Floats:
    """On how many observations each model is ahead of each other."""
    models = len(scorers.each)
    ahead = np.zeros((models, models))
    for run in spans(len(chunk), max(_BLOCK_SCORES // models, _FEWEST_BLOCK_ROWS)):
        block = chunk.take(run)
        merits, times = scorers.merits(block), block.mass(0)
        if models > _MANY_MODELS and np.isin(merits, (0, scorers.sign)).all():
            right = (merits == max(scorers.sign, 0)) * 1.0
            ahead += (right if times is None else right * times) @ (1 - right).T
            continue
        for a, merit in enumerate(merits):
            leads = merit > merits
            ahead[a] += list(map(np.count_nonzero, leads)) if times is None else leads @ times
    return ahead


def _widest(merits: Floats) -> Ints:
    """The rows on which the models differ most, and of equal ones the first."""
    most = min(_MOST_LISTED, _MOST_LISTED_SCORES // len(merits))
    spread = np.fmax.reduce(merits) - np.fmin.reduce(merits)
    return np.sort(np.argsort(-spread, kind="stable")[:most])


def _listed(scorers: _Scorers, chunk: Chunk, *, every_row: bool = False) -> _Listed:
    rows, merits = scorers.differing(chunk)
    kept = slice(None) if every_row else _widest(merits)
    return _Listed(names_in(chunk, rows[kept].tolist()), merits[:, kept])


def _counted_and_listed(scorers: _Scorers, chunk: Chunk) -> tuple[Floats, _Listed]:
    return _counted(scorers, chunk), _listed(scorers, chunk)
