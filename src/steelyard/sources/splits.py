"""The test folds of stacked cross-validation predictions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steelyard.inputs.labels import encode
from steelyard.support.arrays import Column, Ints, distinct
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_FOLDS

FOLDS, REPEATS, IDS = "folds", "repeats", "row_names"


@dataclass(frozen=True)
class Splits:
    """Row i was predicted in the test fold `names[codes[i]]`. Each repeat has `folds` of them."""

    codes: Ints
    names: tuple[str, ...]
    folds: int
    # The same number for the rows of one id, where ids show which rows are repeated.
    ids: Ints | None = None
    # Whether nothing shows if the folds are those of one cross-validation, or of several.
    is_assumed: bool = False

    def __getitem__(self, rows: Ints | slice) -> Self:
        return replace(
            self, codes=self.codes[rows], ids=None if self.ids is None else self.ids[rows]
        )

    @property
    def is_repeated(self) -> bool:
        return len(self.names) > self.folds

    def training_rows(self, fold: int) -> Ints:
        """The rows of the other folds of its repeat."""
        is_tested = self.codes == fold
        if self.ids is not None:
            return np.flatnonzero(~np.isin(self.ids, self.ids[is_tested]))
        return np.flatnonzero((self.codes // self.folds == fold // self.folds) & ~is_tested)

    @classmethod
    def of(cls, folds: Column, repeats: Column, ids: Column = None) -> Self:
        if folds is None:
            raise InputError("repeats are those of a cross-validation. Pass folds too.", REPEATS)
        fold = encode(folds, FOLDS)
        repeat = encode(np.zeros(len(fold), int) if repeats is None else repeats, REPEATS)
        keys, codes = distinct(repeat.codes.astype(np.intp) * len(fold.values) + fold.codes)
        if len(keys) > MAX_FOLDS:
            problem = f"there are {len(keys):,} test folds, and the limit is {MAX_FOLDS:,}."
            raise InputError(problem, FOLDS)
        of_repeat, of_fold = np.divmod(keys, len(fold.values))
        sizes = np.bincount(of_repeat)
        if sizes.min() != sizes.max():
            few, many = (repeat.values[at] for at in (sizes.argmin(), sizes.argmax()))
            problem = f"repeat {few} has {sizes.min()} folds and repeat {many} has {sizes.max()}."
            raise InputError(f"{problem} Every repeat must have as many.", FOLDS)
        if sizes[0] < 2:
            raise InputError("a cross-validation has at least 2 folds, and this has 1.", FOLDS)
        names = tuple(
            f"fold {fold.values[f]}" + ("" if repeats is None else f" of repeat {repeat.values[r]}")
            for r, f in zip(of_repeat.tolist(), of_fold.tolist(), strict=True)
        )
        if repeats is not None or ids is None or getattr(ids, "are_positions", False):
            return cls(codes, names, int(sizes[0]), is_assumed=repeats is None)
        # However the folds are numbered, each repeat tests an id once.
        coded = encode(ids, IDS)
        tested = len(np.unique(coded.codes.astype(np.intp) * len(names) + codes)) / len(
            coded.values
        )
        return cls(codes, names, max(int(len(names) / tested + 0.25), 2), coded.codes)
