"""Battles as one sample for each model. They all read the same rows, totals and fit."""

import copy
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from steelyard.inputs.battles import TIE, Meetings
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.bradley_terry import BradleyTerry
from steelyard.summaries.sample import Sample
from steelyard.summaries.sums import Sums
from steelyard.summaries.terms import Key, Rows, Term, Totals
from steelyard.support.arrays import Floats

SIDES = "a", "b"
_OUTCOMES: Key = ("outcomes",)


class BattleSums(Sums):
    """By the model on each side: its battles, and how much more the first won than the fit expects.

    The settings hold the `fit`, the position of the `model` that is asked about, and how many
    `decided` battles each model had.
    """


class BattleRows(Rows):
    def __init__(self, met: Meetings) -> None:
        super().__init__(a=met.a, b=met.b, outcome=met.outcome)
        self.models = len(met.names)

    def _pairs(self) -> Any:
        return self.columns["a"] * self.models + self.columns["b"]

    def outcomes(self) -> Term:
        return Term(3 * self.models**2, 3 * self._pairs() + self.columns["outcome"])

    def battles(self, side: str, fit: BradleyTerry) -> Term:
        return Term(self.models, self.columns[side], 1.0 * fit.counted.take(self._pairs()))

    def surplus(self, side: str, fit: BradleyTerry) -> Term:
        pairs = self._pairs()
        surplus = self.columns["outcome"] / 2 - fit.chances.take(pairs)
        return Term(self.models, self.columns[side], surplus * fit.counted.take(pairs))


class Battles(Sample[BattleRows, BattleSums]):
    slow_to_resample = has_sparse_terms = True
    scores_every_row = False
    # Each group has a fit of its own.
    adds_by_group = False

    def __init__(self, source: Source, chunk: Chunk, met: Meetings) -> None:
        super().__init__(source, chunk.hold(BattleRows(met)), ())
        self.model, self._models = 0, len(met.names)
        self._totals_on: WeakKeyDictionary[Source, Any] = WeakKeyDictionary({source: self._totals})
        self._settings_on: WeakKeyDictionary[Source, dict[str, Any]] = WeakKeyDictionary()

    def of_model(self, model: int) -> Self:
        sample = copy.copy(self)
        vars(sample).pop("summary", None)
        sample.model = model
        return sample

    def on(self, source: Source, *, by_group: bool = False) -> Self:
        sample = super().on(source)
        sample._totals = self._totals_on.setdefault(source, {})
        return sample

    def outcomes(self, power: int) -> Floats:
        return self.total(_OUTCOMES, power).reshape(self._models, self._models, 3)

    def summary_from(self, totals: Totals) -> BattleSums:
        if self.source not in self._settings_on:
            fit = BradleyTerry(self.outcomes(1))
            decided = np.delete(self.outcomes(0), TIE, axis=-1).sum(axis=-1) * fit.counted
            self._settings_on[self.source] = {"fit": fit, "decided": (decided + decided.T).sum(0)}
        return BattleSums(totals, {**self._settings_on[self.source], "model": self.model})
