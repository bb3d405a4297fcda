"""The steps of a ranking that is too long to hold: exact by range, and merged for its spread."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steelyard.summaries.ranges import Range, Ranges
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Array, Floats, Ints

# A function of one range's `Window`.
Question = Callable[[Steps], Any]
# The steps of a `Window` that must not be merged.
Chooser = Callable[[Steps], Ints]

# Past this many steps, or what the memory holds of them, neighbouring steps are merged.
_MOST_STEPS = 1 << 18
_BYTES_A_STEP = 1000
# So many steps fit any memory, and give a standard error to well within 1%.
FEWEST_MARKS = 2048


@dataclass(frozen=True)
class Window(Steps):
    """One range's steps, after the origin and the point above them, and before the last point.

    All are real operating points, so a metric that seeks the best point finds no better than the
    truth. Only the range's own rows count in sums, so those add up over the ranges.
    """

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
        return cls(tp, fp, fp_above, totals[1])

    @classmethod
    def without_rows(cls, totals: Floats) -> "Window":
        origin, nothing = np.zeros(1), np.zeros(2)
        return cls.of(Steps(origin, origin, origin, 0), nothing, nothing, totals)

    def gains_in(self, span: slice) -> Floats:
        gains = super().gains_in(span)
        gains[0] *= span.start > 0
        gains[-1] *= span.stop < len(self.tp) - 1
        return gains


class ThinnedSteps(NamedTuple):
    """Some of a range's steps. Each stands for itself and for those dropped just above it."""

    scores: Array
    # Rows of tp, fp and fp_above.
    counts: Floats
    negatives_at_infinity: float
    dropped: int


def even_marks(totals: Floats, count: int) -> Floats:
    """Counts of each class that lie equally many standard errors apart: close at both ends."""
    marks: Floats = np.outer(totals, np.sin(np.linspace(0, np.pi / 2, count)) ** 2)
    return marks


def marked_steps(tp: Floats, fp: Floats, marks: Floats) -> Ints:
    """The first and the last step after the origin, and the last within each mark."""
    marked = [np.array([1, len(tp) - 1])]
    for counts, class_marks in zip((tp, fp), marks, strict=True):
        within = class_marks[slice(*np.searchsorted(class_marks, counts[[0, -1]]))]
        marked.append(np.searchsorted(counts, within, "right") - 1)
    steps = np.unique(np.concatenate(marked))
    return steps[(steps > 0) & (steps < len(tp))]


def _thinned(
    marks: int | None, choosers: Sequence[Chooser], questions: Sequence[Question], part: Range
) -> tuple[ThinnedSteps, list[Any]]:
    """A range's steps at so many marks of each class, or all of them without marks."""
    steps = part.steps()
    window = Window.of(steps, part.above, part.through, part.totals)
    tp, fp, fp_above = window.tp[1:-1], window.fp[1:-1], window.fp_above[1:-1]
    kept: Ints = np.arange(1, len(tp))
    if marks is not None:
        marked = marked_steps(tp, fp, even_marks(part.totals, marks))
        kept = np.unique(np.concatenate([marked, *(choose(window) - 1 for choose in choosers)]))
        kept = kept[(kept > 0) & (kept < len(tp))]
    assert steps.scores is not None
    # The negatives among the positives of a merged step count as tied with them.
    counts = np.array([tp[kept], fp[kept], fp_above[np.append(0, kept)[:-1] + 1]])
    thinned = ThinnedSteps(
        steps.scores[kept - 1], counts, steps.negatives_at_infinity, len(tp) - 1 - len(kept)
    )
    return thinned, [question(window) for question in questions]


def _ask(question: Question, part: Range) -> Any:
    return question(Window.of(part.steps(), part.above, part.through, part.totals))


def ranked(
    ranges: Ranges, rows: int, choosers: Sequence[Chooser], questions: Mapping[Hashable, Question]
) -> Steps:
    """All the steps if they fit, and else merged ones that hold the answers and chosen steps."""
    room = max(ranges.runner.memory // _BYTES_A_STEP, FEWEST_MARKS)
    few = ranges.most_steps <= min(_MOST_STEPS, room)
    # This many marks lie half a standard error apart.
    marks = None if few else min(max(math.ceil(2 * math.pi * math.sqrt(rows)), FEWEST_MARKS), room)
    asked = {} if few or not ranges.totals.all() else questions
    thin = partial(_thinned, marks, choosers, [*asked.values()])
    kept, answers = zip(*ranges.each(thin), strict=True)
    tp, fp, fp_above = np.hstack([np.zeros((3, 1)), *(part.counts for part in kept)])
    fp_above = fp if np.array_equal(fp, fp_above) else fp_above
    scores = np.concatenate([part.scores for part in kept])
    parts = tp, fp, fp_above, ranges.totals[1], scores, kept[0].negatives_at_infinity
    if not any(part.dropped for part in kept):
        return Steps(*parts)
    known = dict(zip(asked, zip(*answers, strict=True), strict=True))
    return MergedSteps(*parts, ranges=ranges, known=known)


@dataclass(frozen=True)
class MergedSteps(Steps):
    """Real operating points, but not all. A formula's exact value comes from each range's own."""

    ranges: Ranges = field(kw_only=True)
    known: dict[Hashable, Any] = field(kw_only=True)

    def answer(self, key: Hashable, formula: Question, combine: str) -> Any:
        # Also tells at once if the formula has no value.
        constant = formula(Window.without_rows(self.ranges.totals))
        if key not in self.known:
            self.known[key] = self.ranges.each(partial(_ask, formula))
        values = np.array(self.known[key])
        if combine != "sum":
            return values.max() if combine == "max" else values.min()
        return constant + (values - constant).sum()
