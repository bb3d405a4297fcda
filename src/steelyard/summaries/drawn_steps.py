"""The steps of resamples, from how often each presorted row or cell was drawn."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from steelyard.summaries.sample import Cells, Tally
from steelyard.summaries.steps import Steps, StepTerm, along
from steelyard.summaries.terms import UnitTable
from steelyard.support.arrays import Array, Floats, Ints
from steelyard.support.lazy import cached_property
from steelyard.support.parallel import kernel, within_kernels

# Below this many values a resample, NumPy finishes before a compiled loop has been loaded.
COMPILE_FROM = 1 << 13


class Side:
    """The positives or the negatives, from the highest score down: each one's unit and weight."""

    def __init__(self, units: Ints, weights: Floats | None) -> None:
        start = int(units[0]) if len(units) else 0
        in_place = np.array_equal(units, np.arange(start, start + len(units)))
        self.units = slice(start, start + len(units)) if in_place else _indexes(units)
        self.weights = weights

    def amounts(self, drawn: Array) -> Array:
        """The weight drawn of each row."""
        times = drawn[:, self.units] if isinstance(self.units, slice) else _pick(drawn, self.units)
        return times if self.weights is None else times * self.weights


def _indexes(positions: Ints) -> Array:
    # Unsigned indexes spare a compiled loop its check for negative ones.
    return positions.astype(np.uint32)


def _pick(lines: Array, positions: Array) -> Array:
    if len(positions) < COMPILE_FROM:
        return lines.take(positions, axis=1)
    picked = np.empty((len(lines), len(positions)), lines.dtype)
    for line, out in zip(lines, picked, strict=True):
        _gather(line, positions, out)
    return picked


@kernel
def _gather(values: Array, positions: Array, out: Array) -> None:
    for index in range(len(positions)):
        out[index] = values[positions[index]]


def _zero(amounts: Array) -> float:
    """Where a compiled running total starts. Integers add with less delay than floats."""
    return 0.0 if amounts.dtype.kind == "f" else 0


def _running_totals(amounts: Array, dtype: Any = np.float64) -> Array:
    """The sums of the first 0, 1, 2 ... amounts of each line."""
    totals = np.empty((len(amounts), amounts.shape[1] + 1), dtype)
    totals[:, 0] = 0
    if amounts.shape[1] < COMPILE_FROM:
        np.cumsum(amounts, axis=1, dtype=dtype, out=totals[:, 1:])
    else:
        for line, out in zip(amounts, totals, strict=True):
            _accumulate(line, _zero(amounts), out[1:])
    return totals


@kernel
def _accumulate(amounts: Array, total: Any, out: Floats) -> None:
    for index in range(len(amounts)):
        total += amounts[index]
        out[index] = total


@cache
def _summing(term: StepTerm) -> Callable[[Array, Any, Floats, Array], tuple[float, float]]:
    """A loop that sums a term over the positives, and counts them, with no array in between."""
    compiled = within_kernels(term)

    def sum_term(gains: Array, tp: Any, alarms: Floats, ends: Array) -> tuple[float, float]:
        total = 0.0
        for step in range(len(gains)):
            tp += gains[step]
            total += gains[step] * compiled(tp, alarms[ends[step]])
        return total, tp

    return kernel(sum_term)


class _DrawnSteps(Steps):
    """A part is worked out only if a formula reads it."""

    _positives: Array
    _alarms: Floats
    # How many rows of its side each step takes in. None stands for one positive a step.
    _tp_ends: Array | None
    _fp_ends: Array
    _above_ends: Array

    def __init__(self, **parts: Array | None) -> None:
        vars(self).update(parts)

    @cached_property
    def tp(self) -> Floats:
        totals = _running_totals(self._positives)
        return totals if self._tp_ends is None else _pick(totals, self._tp_ends)

    @cached_property
    def fp(self) -> Floats:
        return _pick(self._alarms, self._fp_ends).astype(np.float64, copy=False)

    @cached_property
    def fp_above(self) -> Floats:
        if not self.tied:
            return self.fp
        return _pick(self._alarms, self._above_ends).astype(np.float64, copy=False)

    @property
    def tied(self) -> bool:
        return self._above_ends is not self._fp_ends

    @property
    def negatives(self) -> Any:
        return self._alarms[:, -1].astype(np.float64)

    @cached_property
    def positives(self) -> Any:
        return self.tp[:, -1]

    def fp_at(self, steps: Ints) -> Floats:
        return along(self._alarms, self._fp_ends[steps])

    def sum_term(self, term: StepTerm, *, above: bool = False) -> Any:
        if len(self._fp_ends) < COMPILE_FROM:
            return super().sum_term(term, above=above)
        gains = self._positives if self._tp_ends is None else self.gains
        ends = (self._above_ends if above else self._fp_ends)[1:]
        lines = zip(gains, self._alarms, strict=True)
        sums = [_summing(term)(line, _zero(gains), alarms, ends) for line, alarms in lines]
        totals, positives = np.array(sums, np.float64).T
        vars(self).setdefault("positives", positives)
        return totals


def _step_tally(positives: Side, negatives: Side, tp: Ints, fp: Ints, fp_above: Ints) -> Tally:
    """Steps from draws, given how many rows of each side every step takes in."""
    fp_ends = _indexes(fp)
    ends = {
        "_tp_ends": None if tp[-1] == len(tp) - 1 else _indexes(tp),
        "_fp_ends": fp_ends,
        "_above_ends": fp_ends if np.array_equal(fp, fp_above) else _indexes(fp_above),
    }

    def tally(drawn: Array) -> Steps:
        alarms = negatives.amounts(drawn)
        # Whole numbers add up several times as quickly, where they cannot overflow.
        is_narrow = alarms.dtype == np.uint8 or (alarms.dtype == np.int16 and len(alarms.T) < 2**16)
        totals = _running_totals(alarms, np.int32 if is_narrow else np.float64)
        return _DrawnSteps(_positives=positives.amounts(drawn), _alarms=totals, **ends)

    return tally


def table_tally(table: UnitTable) -> Tally:
    """Steps from draws of the units of a table, whose slots are the cells of a ranking."""
    (slots, units), size = table.entries, table.width // 3
    amounts: Floats | None = table.amounts
    if table.amounts.sum() <= 2 * len(slots) and (table.amounts % 1 == 0).all():
        # Single rows are added up in bytes, which is several times as quick as weighing them.
        times = table.amounts.astype(np.intp)
        slots, units, amounts = slots.repeat(times), units.repeat(times), None
    positives = int(np.searchsorted(slots, 2 * size + 1))
    # Among the negatives, those that tie with a step come after those just above it.
    places = slots[:positives]
    places = np.where(places > size, 2 * (places - size) - 1, 2 * places)
    order = np.argsort(places, kind="stable")
    ends = np.append(0, np.cumsum(np.bincount(places, minlength=2 * size + 1)))
    tp = np.append(0, np.cumsum(np.bincount(slots[positives:] - 2 * size - 1, minlength=size)))
    above, below = (
        Side(units[entries], None if amounts is None else amounts[entries])
        for entries in (slice(positives, None), order)
    )
    return _step_tally(above, below, tp, ends[::2], np.append(0, ends[1:-1:2]))


def step_cells(steps: Steps) -> Cells:
    """The positives of a step are a cell, as are its tied negatives and those just before it."""
    runs, count = steps.negative_runs(), len(steps.gains)
    above, fp = np.cumsum(runs > 0, dtype=np.intp)[:-1].reshape(-1, 2).T
    sizes = np.concatenate([steps.gains, runs[runs > 0]]).astype(np.int64)
    sides = Side(np.arange(count), None), Side(np.arange(count, len(sizes)), None)
    tally = _step_tally(*sides, np.arange(count + 1), fp, above)
    return Cells(sizes, [tally], (np.arange(len(sizes)) < count).view(np.uint8))
