"""The steps of a ranking that is too long to hold: exact by range, and merged for resampling."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steelyard.chunked.ranges import Range, Ranges
from steelyard.summaries.steps import Steps, leeway
from steelyard.support.arrays import Array, Floats, Ints
from steelyard.support.lazy import cached_property

# A function of one range's `Window`.
Question = Callable[[Steps], Any]


@dataclass(frozen=True)
class Window(Steps):
    """One range's steps, after the origin and the point above them, and before the last point.

    All are real operating points, so a metric that seeks the best point finds no better than the
    truth. Only the range's own rows count in sums, so those add up over the ranges.
    """

    fp_through: float = 0

    @classmethod
    def of(cls, steps: Steps, above: Floats, through: Floats, totals: Floats) -> "Window":
        def padded(counts: Floats, side: int) -> Floats:
            raised = np.empty(len(counts) + 2)
            raised[0], raised[-1] = 0, totals[side]
            # Weights added in another order may pass the range's total by a rounding error.
            np.minimum(
                np.add(counts, above[side], out=raised[1:-1]), through[side], out=raised[1:-1]
            )
            return raised

        tp, fp = padded(steps.tp, 0), padded(steps.fp, 1)
        tp[-2] = through[0]
        fp_above = fp if steps.fp_above is steps.fp else padded(steps.fp_above, 1)
        return cls(tp, fp, fp_above, totals[1], fp_through=through[1])

    @classmethod
    def without_rows(cls, totals: Floats) -> "Window":
        origin, nothing = np.zeros(1), np.zeros(2)
        return cls.of(Steps(origin, origin, origin, 0), nothing, nothing, totals)

    @cached_property
    def gains(self) -> Floats:
        gains = np.diff(self.tp)
        gains[[0, -1]] = 0
        return gains

    def negative_runs(self) -> Floats:
        runs = super().negative_runs()
        runs[2], runs[-3] = 0, self.fp_through - self.fp[-2]
        return runs


class Kept(NamedTuple):
    """Some of a range's steps. Each stands for itself and for those dropped just above it."""

    scores: Array
    # Rows of tp, fp and fp_above.
    counts: Floats
    # The same for the squares of the weights, within the range alone, and their two totals.
    squares: tuple[Floats, Floats] | None
    negatives_at_infinity: float
    dropped: int


def even_marks(totals: Floats, count: int) -> Floats:
    """Counts of each class that lie equally many standard errors apart: close at both ends."""
    marks: Floats = np.outer(totals, np.sin(np.linspace(0, np.pi / 2, count)) ** 2)
    return marks


def marked_steps(tp: Floats, fp: Floats, marks: Floats) -> Ints:
    """The first and the last step after the origin, and the last within each mark."""
    found = [np.array([1, len(tp) - 1])]
    for counts, own in zip((tp, fp), marks, strict=True):
        within = own[slice(*np.searchsorted(own, counts[[0, -1]]))]
        found.append(np.searchsorted(counts, within, "right") - 1)
    steps = np.unique(np.concatenate(found))
    return steps[(steps > 0) & (steps < len(tp))]


def _merged(tp: Floats, fp: Floats, fp_above: Floats, kept: Ints) -> Floats:
    # The negatives among the positives of a merged step count as tied with them.
    return np.array([tp[kept], fp[kept], fp_above[np.append(0, kept)[:-1] + 1]])


@dataclass(frozen=True)
class Thinning:
    """Keeps a range's steps at so many marks of each class, or all of them without marks."""

    marks: int | None
    weighted: bool
    budgets: tuple[float, ...] = ()

    def __call__(self, questions: Sequence[Question], part: Range) -> tuple[Kept, list[Any]]:
        steps = part.steps()
        window = Window.of(steps, part.above, part.through, part.totals)
        tp, fp, fp_above = window.tp[1:-1], window.fp[1:-1], window.fp_above[1:-1]
        if self.marks is None:
            kept = np.arange(1, len(tp))
        else:
            chosen = [window.step_within(budget) - 1 for budget in self.budgets]
            marked = marked_steps(tp, fp, even_marks(part.totals, self.marks))
            kept = np.unique(np.concatenate([marked, *chosen]))
            kept = kept[(kept > 0) & (kept < len(tp))]
        assert steps.scores is not None
        scores, infinite = steps.scores[kept - 1], steps.negatives_at_infinity
        squares = _squares(part, steps.scores, kept) if self.weighted else None
        counts, dropped = _merged(tp, fp, fp_above, kept), len(tp) - 1 - len(kept)
        answers = [question(window) for question in questions]
        return Kept(scores, counts, squares, infinite, dropped), answers


def _squares(part: Range, levels: Array, kept: Ints) -> tuple[Floats, Floats]:
    table = part.table("squares")
    found, alarms = (np.append(0, np.cumsum(side)) for side in table[1:])
    # By score, since a tiny weight's square may be 0 and then has no step.
    rising = table.scores[::-1]
    reach = np.append(0, len(rising) - np.searchsorted(rising, levels, "left"))
    beyond = np.append(0, len(rising) - np.searchsorted(rising, levels, "right"))
    counts = _merged(found[reach], alarms[reach], alarms[beyond], kept)
    return counts, np.array([found[-1], alarms[-1]])


def _ask(question: Question, part: Range) -> Any:
    return question(Window.of(part.steps(), part.above, part.through, part.totals))


def joined(parts: Sequence[Floats], negatives: Any, *more: Any) -> Steps:
    tp, fp, fp_above = np.hstack([np.zeros((3, 1)), *parts])
    return Steps(tp, fp, fp if np.array_equal(fp, fp_above) else fp_above, negatives, *more)


def steps_of(kept: Sequence[Kept], ranges: Ranges) -> Steps:
    scores = np.concatenate([part.scores for part in kept])
    counts = [part.counts for part in kept]
    return joined(counts, ranges.totals[1], scores, kept[0].negatives_at_infinity)


@dataclass(frozen=True)
class MergedSteps(Steps):
    """Real operating points, but not all. Exact values come from `answers` and `within`."""

    ranges: Ranges = field(kw_only=True)
    marks: int = field(kw_only=True)
    kept: Sequence[Kept] = field(kw_only=True)
    known: dict[Hashable, Any] = field(kw_only=True)

    def answers(self, key: Hashable, question: Question) -> list[Any]:
        """Each range's answer, remembered under the key."""
        if key not in self.known:
            self.known[key] = self.ranges.each(partial(_ask, question))
        answers: list[Any] = self.known[key]
        return answers

    def within(self, max_fpr: float) -> Steps:
        key = "within", max_fpr
        if key not in self.known:
            # A range that fits whole has kept its last step, so only the next needs another look.
            fp, negatives = self.ranges.through[:, 1], self.negatives
            over = np.flatnonzero(fp / negatives > max_fpr * leeway(fp, negatives))
            kept, thinning = list(self.kept), Thinning(self.marks, False, (max_fpr,))
            for index in over[:1].tolist():
                ((kept[index], _),) = self.ranges.each(partial(thinning, ()), index)
            self.known[key] = steps_of(kept, self.ranges)
        steps: Steps = self.known[key]
        return steps


def exact_within(steps: Steps, max_fpr: float) -> Steps:
    """Steps among which is the very one that a budget chooses."""
    return steps.within(max_fpr) if isinstance(steps, MergedSteps) else steps
