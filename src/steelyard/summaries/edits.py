"""Substitutions, deletions and insertions, summed over utterances."""

from typing import Any, Self

import numpy as np

from steelyard.alignment.edits import count_edits
from steelyard.inputs.columns import case_weights, check_same_rows
from steelyard.summaries.sums import Key, Sums, TermSample
from steelyard.support.arrays import Column, Floats
from steelyard.support.display import count

EDITS = "substitutions", "deletions", "insertions"
COUNTS = *EDITS, "reference_length"


class EditCounts(Sums):
    """The edits that turn references into hypotheses. Make them with `edit_counts`."""

    def _count(self, name: str) -> Any:
        total = float(self._scalar(name))
        return int(total) if total.is_integer() else total

    @property
    def substitutions(self) -> Any:
        return self._count("substitutions")

    @property
    def deletions(self) -> Any:
        return self._count("deletions")

    @property
    def insertions(self) -> Any:
        return self._count("insertions")

    @property
    def reference_length(self) -> Any:
        return self._count("reference_length")

    @property
    def _errors(self) -> Any:
        return sum(self._scalar(name) for name in EDITS)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}={count(self._count(name))}" for name in COUNTS)
        return f"EditCounts({counts})"


class EditSample(TermSample):
    summary_type = EditCounts

    @classmethod
    def read(
        cls, reference: Column, hypothesis: Column, sample_weight: Column = None, **settings: Any
    ) -> Self:
        """The settings are `unit`, `normalize` and `costs`."""
        counts = count_edits(reference, hypothesis, **settings)
        rows = [reference] if isinstance(reference, str) else reference
        check_same_rows({"y_true": rows, "sample_weight": sample_weight})
        return cls(dict(zip(COUNTS, counts, strict=True)), case_weights(sample_weight), settings)

    def _term(self, key: Key, run: slice) -> Floats:
        return self.columns[key[0]][run].astype(np.float64)
