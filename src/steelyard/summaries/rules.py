"""Rules that choose a threshold from the rows, and samples flagged at such a threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from steelyard.summaries.confusion import Confusion, Counts
from steelyard.summaries.labels import Labels
from steelyard.summaries.steps import Steps, along, leeway
from steelyard.support.arrays import Bools, Floats, Ints, Numbers

# Where the curve is read, in standard errors from a limit: closely at first, then ever wider.
_REACHES = np.sinh(np.arange(-120, 121) / 10)


class Rule(ABC):
    """Chooses the step at which a rate, the share flagged of some classes, meets a limit."""

    # Whether the rate counts the negatives, and the positives.
    classes: ClassVar[tuple[bool, bool]]
    # Whether the limit is the most that the rate may be, or else the least.
    is_cap: ClassVar[bool]
    # What messages call one of the counted rows, and the rate.
    noun: ClassVar[str]
    rate_name: ClassVar[str]
    # Whether the limit is a number of rows, which means something else on a part of them.
    is_count = False

    @abstractmethod
    def __init__(self, limit: float, /) -> None: ...

    @abstractmethod
    def limit(self, whole: float) -> float:
        """The limit as a rate, where the counted rows have this much weight."""

    @abstractmethod
    def step(self, steps: Steps) -> Ints:
        """The chosen step, along any leading axis."""

    @abstractmethod
    def steps_at(self, steps: Steps, limits: Floats) -> Ints:
        """The step of one ranking that each of these limits would choose."""

    def counted(self, negatives: Numbers, positives: Numbers) -> Numbers:
        return self.classes[0] * negatives + self.classes[1] * positives

    def whole(self, counts: Steps | Counts) -> Numbers:
        return self.counted(counts.negatives, counts.positives)

    def rate(self, counts: Counts) -> Numbers:
        return self.counted(counts.fp, counts.tp) / self.whole(counts)

    def limits_around(self, rows: float, steps: Steps) -> Floats:
        """Rates that so many equal rows can have, closest together near the limit."""
        limit = self.limit(self.whole(steps))
        flagged = np.rint(rows * limit + np.sqrt(rows * limit * (1 - limit) + 1) * _REACHES)
        return np.unique(np.clip(flagged / rows, 0, 1))

    def steps_around(self, rows: float, steps: Steps) -> Ints:
        """The steps that `Chosen` reads. The chosen one's neighbours tell how many rows tie."""
        beside = self.step(steps) + np.arange(-1, 2)
        return np.append(beside, self.steps_at(steps, self.limits_around(rows, steps)))


class Cap(Rule):
    """The best recall whose rate is at most the limit, at the highest threshold that has it."""

    is_cap = True

    def best_within(self, steps: Steps, most: float, whole: Numbers) -> Ints:
        def fits(tp: Floats, fp: Floats) -> Bools:
            flagged = self.counted(fp, tp)
            return np.asarray(flagged / whole <= most * leeway(flagged, whole))

        best = along(steps.tp, steps.last_step(fits))
        # A resample can leave steps without a positive, and those only add false alarms.
        return np.where(best > 0, steps.last_step(lambda tp, fp: tp < best) + 1, 0)

    def steps_at(self, steps: Steps, limits: Floats) -> Ints:
        most = limits * self.whole(steps) * (1 + 1e-12)
        last = np.searchsorted(self.counted(steps.fp, steps.tp), most, "right") - 1
        return np.asarray(np.searchsorted(steps.tp, steps.tp[last]))


@dataclass(frozen=True)
class Budget(Cap):
    """A false positive rate of at most `max_fpr`."""

    max_fpr: float
    classes = True, False
    noun, rate_name = "negative", "false positive rate"

    def limit(self, whole: float) -> float:
        return self.max_fpr

    def step(self, steps: Steps) -> Ints:
        return self.best_within(steps, self.max_fpr, steps.sizes[1])


@dataclass(frozen=True)
class Alerts(Cap):
    """At most so many flagged rows, or such a share of the rows."""

    most: float
    is_count: bool = False
    classes = True, True
    noun, rate_name = "row", "share flagged"

    @classmethod
    def of(cls, max_alerts: float) -> Self:
        return cls(max_alerts, max_alerts >= 1)

    def limit(self, whole: float) -> float:
        return min(self.most / float(whole), 1) if self.is_count else self.most

    def step(self, steps: Steps) -> Ints:
        whole = 1 if self.is_count else np.add(*steps.sizes)
        return self.best_within(steps, self.most, whole)


@dataclass(frozen=True)
class RecallFloor(Rule):
    """The highest threshold whose recall is at least `min_recall`."""

    min_recall: float
    classes = False, True
    is_cap = False
    noun, rate_name = "positive", "recall"

    def limit(self, whole: float) -> float:
        return self.min_recall

    def step(self, steps: Steps) -> Ints:
        whole = steps.sizes[0]
        short = steps.last_step(lambda tp, fp: tp / whole * leeway(tp, whole) < self.min_recall)
        return np.asarray(np.minimum(short + (self.min_recall > 0), steps.tp.shape[-1] - 1))

    def steps_at(self, steps: Steps, limits: Floats) -> Ints:
        return np.asarray(np.searchsorted(steps.tp, limits * steps.positives * (1 - 1e-12)))


class Chosen(Labels):
    """Rows flagged at a threshold that a rule chose on those same rows.

    On other rows it would have chosen another, so the sample keeps the curve around its point.
    `held_rows` is the effective number of rows that the rule's rate is a share of.
    """

    def __init__(self, flagged: Labels, rule: Rule, steps: Steps, held_rows: float) -> None:
        vars(self).update(vars(flagged))
        self.rule, self.held_rows, self.limit = rule, held_rows, rule.limit(rule.whole(steps))
        self._limits = rule.limits_around(held_rows, steps)
        around = rule.steps_at(steps, self._limits)
        tp, fp = steps.tp[around], steps.fp[around]
        near = np.clip(rule.step(steps) + np.arange(2), 1, len(steps.tp) - 1)
        ties = steps.fp[near] - steps.fp_above[near], steps.tp[near] - steps.tp[near - 1]
        # The share of the counted rows that tie on the threshold, or on the next score.
        self.tied = np.max(rule.counted(*ties)) / rule.whole(steps) - 1 / held_rows
        self._sides = [np.r_[0, tp, steps.positives], np.r_[0, fp, steps.negatives]]
        if rule.is_cap:
            # A cap stops at the last positive that fits. Among more rows, one would lie further on.
            last = len(steps.tp) - 1
            room = np.maximum(self._limits * rule.whole(steps) - rule.counted(fp, tp), 0)
            before_next = np.where(
                around < last, steps.fp_above[np.minimum(around + 1, last)], steps.negatives
            )
            self._sides.append(np.r_[0, np.fmin(fp + room, before_next), steps.negatives])

    def _curve_at(self, limits: Floats, rows: float) -> list[Floats]:
        """The TP and FP that limits would choose, and for a cap the FP that would use it up.

        Nothing is flagged a row below 0, and everything a row above 1.
        """
        known = np.concatenate([[-1 / rows], self._limits, [1 + 1 / rows]])
        return [np.interp(limits, known, side) for side in self._sides]

    def _mix(self, counts: Counts) -> list[Numbers]:
        """The TP and FP that a rise of 1 in the rate adds, with the model's skill unchanged."""
        negatives, positives = self.rule.classes
        tp = positives * (counts.tp + 1e-9 * counts.fn)
        fp = negatives * (counts.fp + 1e-9 * counts.tn)
        scale = self.rule.whole(counts) / (tp + fp)
        return [tp * scale, fp * scale]

    def moves(self, *, along_curve: bool) -> Floats:
        """What FP, FN, TN and TP gain as the threshold moves to undo a rise of 1 in the rate.

        Unless `along_curve`, what its moving does to the other class is left out.
        """
        limit, (tp, fp) = self.limit, self._mix(self.summary.two_by_two())
        if along_curve:
            # Woodruff's slope: that of the curve within 1.96 standard errors.
            reach = 1.96 * np.sqrt(self.held_rows * limit * (1 - limit) + 0.25) / self.held_rows
            limits = np.clip([limit - reach, limit + reach], 0, 1)
            ends = self._curve_at(limits, self.held_rows)[:2]
            tp, fp = (np.diff(side)[0] / np.diff(limits)[0] for side in ends)
        return np.array([-fp, tp, fp, -tp])

    def shifted(self, rates: Floats, rows: float) -> Confusion:
        """The counts at the limit, if the threshold that meets it had these rates in the sample."""
        counts = self.summary.two_by_two()
        short, (tp_mix, fp_mix) = self.limit - np.clip(rates, 0, 1), self._mix(counts)
        hits, *alarms = self._curve_at(rates, rows)
        tp = np.clip(np.concatenate([hits + short * tp_mix] * len(alarms)), 0, counts.positives)
        fp = np.clip(
            np.concatenate([curve + short * fp_mix for curve in alarms]), 0, counts.negatives
        )
        return Confusion.binary(Counts(tp, counts.positives - tp, fp, counts.negatives - fp))
