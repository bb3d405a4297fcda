"""The test folds of stacked cross-validation predictions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steelyard.inputs.labels import encode
from steelyard.support.arrays import Column, Ints, distinct
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_FOLDS

FOLDS, REPEATS = "folds", "repeats"


@dataclass(frozen=True)
class Splits:
    """Row i was predicted in the test fold `names[codes[i]]`. Each repeat has `folds` of them."""

    codes: Ints
    names: tuple[str, ...]
    folds: int

    def __getitem__(self, rows: Ints | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    @classmethod
    def of(cls, folds: Column, repeats: Column) -> Self:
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
        return cls(codes, names, int(sizes[0]))
