"""The steps of a ROC curve: all that a ranking metric reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from steelyard.summaries.sample import Cells, Tally
from steelyard.support.arrays import Array, Bools, Floats, Ints, Label
from steelyard.support.parallel import kernel

# Below this many values NumPy finishes before a compiled loop has been loaded.
COMPILE_FROM = 1 << 15


@dataclass(frozen=True)
class Steps:
    """One step for each distinct score of a positive, highest first, on the last axis.

    Thresholds between steps add only false positives, so no metric needs them. Step 0 is the
    origin, where nothing is flagged. `fp_above` leaves out the negatives that tie with a step.
    """

    tp: Floats
    fp: Floats
    fp_above: Floats
    negatives: Any
    # The scores of the steps after the origin. Resamples have none.
    scores: Array | None = None
    # Even the threshold inf flags these.
    negatives_at_infinity: float = 0

    @property
    def positives(self) -> Any:
        return self.tp[..., -1]

    @cached_property
    def gains(self) -> Floats:
        """The true positives that each step after the origin adds."""
        return self.tp[..., 1:] - self.tp[..., :-1]

    def sum_over_positives(self, values: Floats) -> Any:
        """Add up a value of each step, once for each positive in it."""
        return np.einsum("...k,...k->...", self.gains, values[..., 1:])

    def last_step(self, holds: Callable[[Floats, Floats], Bools]) -> Ints:
        """The last step whose tp and fp meet a test that holds up to some step and then fails."""
        size = self.tp.shape[-1]
        stride = 1 if size < 1024 else int(size**0.5)
        coarse = holds(self.tp[..., ::stride], self.fp[..., ::stride]).sum(axis=-1, keepdims=True)
        step: Ints = np.maximum(coarse - 1, 0) * stride
        if stride > 1:
            near = np.minimum(step + np.arange(1, stride), size - 1)
            fine = holds(*(np.take_along_axis(side, near, -1) for side in (self.tp, self.fp)))
            step = np.minimum(step + fine.sum(axis=-1, keepdims=True), size - 1)
        return step

    def step_within(self, max_fpr: float) -> Ints:
        """The step of best recall that fits a false-alarm budget."""
        negatives = np.asarray(self.negatives)[..., None]
        last = self.last_step(lambda tp, fp: fp / negatives <= max_fpr)
        # A resample can leave steps without a positive, and those only add false alarms.
        best = np.take_along_axis(self.tp, last, -1)
        return np.where(best > 0, self.last_step(lambda tp, fp: tp < best) + 1, 0)

    def counts_at(self, step: Ints) -> Floats:
        """TP, FN, FP and TN on the last axis."""
        tp, fp = at_step(self.tp, step), at_step(self.fp, step)
        return np.stack([tp, self.positives - tp, fp, self.negatives - fp], axis=-1)

    def negative_runs(self) -> Floats:
        """The negatives before each step and tied with it in turn, then those after the last."""
        edges = np.column_stack([self.fp_above, self.fp]).ravel()
        return np.diff(edges, prepend=0, append=self.negatives)

    def cells(self) -> Cells:
        """The positives of a step are a cell, as are its tied negatives and those before it."""
        runs = self.negative_runs()
        ends = np.cumsum(runs > 0, dtype=np.intp)[:-1].reshape(-1, 2)
        sizes = np.concatenate([self.gains, runs[runs > 0]]).astype(np.int64)
        steps = len(self.gains)
        tally = step_tally(
            Side(np.arange(steps), None),
            Side(np.arange(steps, len(sizes)), None),
            np.arange(steps + 1),
            ends[:, 1],
            ends[:, 0],
        )
        return Cells(sizes, tally, (np.arange(len(sizes)) < steps).view(np.uint8))


@dataclass(frozen=True)
class ClassSteps:
    """The steps of each class against the rest."""

    classes: tuple[Label, ...]
    steps: tuple[Steps, ...]


def at_step(values: Floats, step: Ints) -> Any:
    return np.take_along_axis(values, step, -1)[..., 0]


class Side:
    """The positives or the negatives, from the highest score down: each one's unit and weight."""

    def __init__(self, units: Ints, weights: Floats | None) -> None:
        # Unsigned indexes spare the compiled loop its check for negative ones.
        self.units = units.astype(np.uint32)
        self.weights = weights

    def running_totals(self, drawn: Array) -> Floats:
        """The weight drawn among the first 0, 1, 2 ... rows."""
        totals = np.empty((len(drawn), len(self.units) + 1))
        totals[:, 0] = 0
        if drawn.shape[1] >= COMPILE_FROM:
            _accumulate(drawn, self.units, self.weights, totals[:, 1:])
        else:
            amounts = drawn.take(self.units, axis=1)
            amounts = amounts if self.weights is None else amounts * self.weights
            np.cumsum(amounts, axis=1, dtype=np.float64, out=totals[:, 1:])
        return totals


@kernel
def _accumulate(drawn: Array, units: Array, weights: Floats | None, totals: Floats) -> None:
    for line in range(len(drawn)):
        times, out = drawn[line], totals[line]
        if weights is None:
            whole = 0
            for row in range(len(units)):
                whole += times[units[row]]
                out[row] = whole
        else:
            total = 0.0
            for row in range(len(units)):
                total += times[units[row]] * weights[row]
                out[row] = total


def step_tally(positives: Side, negatives: Side, tp: Ints, fp: Ints, fp_above: Ints) -> Tally:
    """Steps from draws, given how many rows of each side every step takes in."""
    one_positive_a_step = len(tp) == len(positives.units) + 1
    tied = not np.array_equal(fp, fp_above)
    fp, fp_above = np.ascontiguousarray(fp), np.ascontiguousarray(fp_above)

    def tally(drawn: Array) -> Steps:
        found, alarms = positives.running_totals(drawn), negatives.running_totals(drawn)
        with_ties = alarms.take(fp, axis=1, mode="clip")
        return Steps(
            found if one_positive_a_step else found.take(tp, axis=1, mode="clip"),
            with_ties,
            alarms.take(fp_above, axis=1, mode="clip") if tied else with_ties,
            alarms[:, -1],
        )

    return tally
