"""Hashes that are the same on every machine and in every version of the libraries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from steelyard.inputs.columns import library_of
from steelyard.inputs.labels import Coded
from steelyard.support.arrays import Array, Column, Ints, distinct
from steelyard.support.parallel import spans

_CHARACTERS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Hashes:
    """A column that is hashed already."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def codes(self) -> Ints:
        return distinct(self.values)[1]


def mixed(numbers: Array, seed: int = 0) -> Array:
    """A scrambled 64-bit number for each whole number. Different numbers never share one."""
    bits = numbers.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits *= np.uint64(multiplier)
        bits ^= bits >> np.uint64(31)
    return np.asarray(bits)


def hashed(column: Column, encoded: Callable[[], Coded]) -> Array:
    """A hash of each value as it is written, so that the number 7 and the text "7" agree."""
    if isinstance(column, Hashes):
        return column.values
    if library_of(column) == "polars" and not column.null_count():
        import polars as pl

        whole = column.cast(pl.Int64, strict=False) if column.dtype == pl.String else column
        spelled_so = whole is column or whole.cast(pl.String).equals(column)
        if whole.dtype.is_integer() and whole.dtype != pl.Int128 and spelled_so:
            return mixed(whole.to_numpy())
    coded = encoded()
    return _of_values(coded.values)[coded.codes]


def _of_values(values: Sequence[object]) -> Array:
    if all(type(value) is int and abs(value) < 2**63 for value in values):
        return mixed(np.array(values, np.int64))
    texts = [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v) for v in values]
    hashes = np.empty(len(texts), np.uint64)
    for run in spans(len(texts), max(_CHARACTERS_AT_ONCE // max(*map(len, texts), 1), 1)):
        characters = np.array(texts[run], str).view(np.uint32).reshape(run.stop - run.start, -1)
        factors = mixed(np.arange(characters.shape[1])) | np.uint64(1)
        hashes[run] = mixed((characters * factors).sum(axis=1, dtype=np.uint64))
    numbers = {
        i: int(t) for i, t in enumerate(texts) if t.removeprefix("-").isdecimal() and len(t) < 21
    }
    plain = [i for i, number in numbers.items() if str(number) == texts[i] and abs(number) < 2**63]
    hashes[plain] = mixed(np.array([numbers[i] for i in plain], np.int64))
    return hashes
