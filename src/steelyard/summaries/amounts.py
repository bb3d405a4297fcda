"""What is at stake in each row, such as the money of a payment."""

from collections.abc import Callable
from functools import partial

import numpy as np

from steelyard.inputs.columns import check_finite, raw_numbers, refuse_where
from steelyard.sources.chunk import Chunk
from steelyard.summaries.labels import LabelRows, Labels
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import Term
from steelyard.support.arrays import Floats

AMOUNTS = "amounts"


class AmountRows(TermRows[Sums]):
    summary_type = Sums
    # Only positives can be missed, so only their weights say what an unseen row might weigh.
    labels = (True,)

    def classes(self) -> Term:
        return Term(1, None, self.columns["positive"][None] * 1.0)

    def at_stake(self) -> Floats:
        stake: Floats = self.columns["amount"] * self.columns["positive"]
        return stake

    def caught(self) -> Floats:
        caught: Floats = self.at_stake() * self.columns["flagged"]
        return caught


def amounts_of(flagged: Labels) -> Terms[AmountRows, Sums]:
    """The source's column of amounts, in rows that a detector has flagged or not."""
    keys = [("at_stake",), ("caught",)]
    return Terms(flagged.source, partial(_read, flagged.read), [*flagged.names, AMOUNTS], keys)


def largest_stake(sample: Terms[AmountRows, Sums]) -> float:
    return max(sample.each(_largest))


def _largest(chunk: Chunk, rows: AmountRows) -> float:
    mass = chunk.mass()
    return float(rows.at_stake().max(initial=0, where=True if mass is None else mass > 0))


def _checked(chunk: Chunk) -> Floats:
    amounts = raw_numbers(chunk[AMOUNTS], AMOUNTS).astype(np.float64, copy=False)
    check_finite(amounts, AMOUNTS)
    refuse_where(amounts < 0, amounts, "is negative. Amounts start at 0.", AMOUNTS)
    return amounts


def _read(read: Callable[[Chunk], LabelRows], chunk: Chunk) -> AmountRows:
    labels = chunk.read(read).columns
    return AmountRows(
        {}, positive=labels["true"], flagged=labels["predicted"], amount=chunk.read(_checked)
    )
