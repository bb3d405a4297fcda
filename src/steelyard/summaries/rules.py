"""Rules that choose a threshold from the rows, and samples flagged at such a threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.labels import Labels
from steelyard.summaries.steps import Steps, moved_back
from steelyard.support.arrays import Floats, Ints, Numbers
from steelyard.support.traced import untraced

# Where the curve is read, in standard errors from a limit: closely at first, then ever wider.
_REACHES = np.sinh(np.arange(-120, 121) / 10)


class Rule(ABC):
    """Chooses the step at which a rate, the share flagged of some classes, meets a limit."""

    # Whether the rate counts the negatives, and the positives.
    classes: ClassVar[tuple[bool, bool]]
    # A threshold at the r-th of those rows has the rate (r − offset) / rows.
    offset: ClassVar[float]

    @property
    @abstractmethod
    def limit(self) -> float: ...

    @abstractmethod
    def step(self, steps: Steps) -> Ints:
        """The chosen step, along any leading axis."""

    @abstractmethod
    def steps_at(self, steps: Steps, limits: Floats) -> Ints:
        """The step of one ranking that each of these limits would choose."""

    def whole(self, counts: Counts) -> Numbers:
        return self.classes[0] * counts.negatives + self.classes[1] * counts.positives

    def rate(self, counts: Counts) -> Numbers:
        return (self.classes[0] * counts.fp + self.classes[1] * counts.tp) / self.whole(counts)

    def limits_around(self, rows: float) -> Floats:
        """Rates that so many equal rows can have, closest together near the limit."""
        error = np.sqrt(rows * self.limit * (1 - self.limit) + 1)
        flagged = np.rint(rows * self.limit + error * _REACHES)
        return np.unique(np.clip(flagged / rows, 0, 1))

    def steps_around(self, rows: float, steps: Steps) -> Ints:
        return np.append(self.step(steps), self.steps_at(steps, self.limits_around(rows)))


@dataclass(frozen=True)
class Budget(Rule):
    """The best recall at a false positive rate of at most `max_fpr`."""

    max_fpr: float
    classes = True, False
    offset = 1

    @property
    def limit(self) -> float:
        return self.max_fpr

    def step(self, steps: Steps) -> Ints:
        return steps.step_within(self.max_fpr)

    def steps_at(self, steps: Steps, limits: Floats) -> Ints:
        last = np.searchsorted(steps.fp, limits * steps.negatives * (1 + 1e-12), "right") - 1
        return np.searchsorted(steps.tp, steps.tp[last])


class Chosen(Labels):
    """Rows flagged at a threshold that a rule chose on those same rows.

    On other rows it would have chosen another, so the sample keeps the curve around its point.
    `held_rows` is the effective number of rows that the rule's rate is a share of.
    """

    def __init__(self, flagged: Labels, rule: Rule, steps: Steps, held_rows: float) -> None:
        vars(self).update(vars(flagged))
        self.rule, self.held_rows = rule, held_rows
        self._limits = rule.limits_around(held_rows)
        around = rule.steps_at(steps, self._limits)
        self._tp, self._fp = steps.tp[around], steps.fp[around]

    def _curve_at(self, limits: Floats, rows: float) -> tuple[Floats, Floats]:
        """The TP and FP that limits would choose. One row below 0, nothing is flagged."""
        known = np.append(-1 / rows, self._limits)
        return tuple(np.interp(limits, known, np.append(0, side)) for side in (self._tp, self._fp))  # type: ignore[return-value]

    def _mix(self, counts: Counts) -> tuple[Numbers, Numbers]:
        """The TP and FP that a rise of 1 in the rate adds, with the model's skill unchanged."""
        negatives, positives = self.rule.classes
        tp, fp = (
            positives * (counts.tp + 1e-9 * counts.fn),
            negatives * (counts.fp + 1e-9 * counts.tn),
        )
        scale = self.rule.whole(counts) / (tp + fp)
        return tp * scale, fp * scale

    def held(self, confusion: Confusion, *, along_curve: bool) -> Confusion:
        """The same counts, with the gradient of a threshold that keeps the rule's rate.

        Unless `along_curve`, what its moving does to the other class is left out.
        """
        counts, limit = confusion.two_by_two(), self.rule.limit
        slopes = self._mix(Counts(*map(untraced, counts)))
        if along_curve:
            # Woodruff's slope: that of the curve within 1.96 standard errors.
            reach = 1.96 * np.sqrt(self.held_rows * limit * (1 - limit) + 0.25) / self.held_rows
            limits = np.clip([limit - reach, limit + reach], 0, 1)
            ends = self._curve_at(limits, self.held_rows)
            slopes = tuple(np.diff(side)[0] / np.diff(limits)[0] for side in ends)  # type: ignore[assignment]
        return Confusion.binary(moved_back(counts, self.rule.rate(counts), *slopes))

    def shifted(self, rates: Floats, rows: float) -> Confusion:
        """The counts at the limit, if the threshold that meets it had these rates in the sample."""
        counts = self.summary.two_by_two()
        short = self.rule.limit - np.maximum(rates, 0)
        tp, fp = (
            np.clip(side + short * mix, 0, most)
            for side, mix, most in zip(
                self._curve_at(rates, rows),
                self._mix(counts),
                (counts.positives, counts.negatives),
                strict=True,
            )
        )
        return Confusion.binary(Counts(tp, counts.positives - tp, fp, counts.negatives - fp))
