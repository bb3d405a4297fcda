"""The steps of a ROC curve: all that a ranking metric reads."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from steelyard.summaries.confusion import Counts
from steelyard.support.arrays import Array, Bools, Floats, Ints, Label, Numbers
from steelyard.support.lazy import cached_property
from steelyard.support.parallel import in_threads, spans
from steelyard.support.traced import sum_of_products, untraced

# Plain arithmetic on tp and fp, which works on arrays and, compiled, on single numbers.
StepTerm = Callable[[Any, Any], Any]

# So many steps are summed at a time, which keeps a term's arrays in the processor's cache.
_SPAN = 1 << 16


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
    # Gives the weight of each class by itself, whose gradient need not pass through every step.
    class_totals: Callable[[], Numbers] | None = field(default=None, kw_only=True)
    # Where a column of scores for each class was pooled, it gives the weight of each true class.
    pooled_classes: Callable[[], Numbers] | None = field(default=None, kw_only=True)

    @classmethod
    def of_cells(cls, cells: Numbers, class_totals: Callable[[], Numbers] | None = None) -> Self:
        """From the weight in each cell, as `ranking.cells_among` numbers them."""
        size = cells.shape[-1] // 3
        between, tied = cells[..., :size], cells[..., size + 1 : 2 * size + 1]
        gains, origin = cells[..., 2 * size + 1 :], np.zeros((*cells.shape[:-1], 1))
        ties = bool(untraced(tied).any())
        tp, fp = (
            np.cumsum(np.concatenate([origin, side], axis=-1), axis=-1)
            for side in (gains, between + tied if ties else between)
        )
        above = np.concatenate([origin, fp[..., :-1] + between], axis=-1) if ties else fp
        steps = cls(tp, fp, above, fp[..., -1] + cells[..., size], class_totals=class_totals)
        vars(steps)["gains"] = gains
        return steps

    @classmethod
    def of_frequencies(cls, sizes: Numbers) -> Self:
        """The pooled ranking of a model that gives every row the frequencies of these classes."""
        falling = np.sort(sizes)[..., ::-1]
        others, none = sizes.sum(axis=-1, keepdims=True) - falling, np.zeros(sizes.shape)
        return cls.of_cells(np.concatenate([none, none[..., :1], others, falling], axis=-1))

    def cells(self) -> Floats:
        runs = self.negative_runs()[2:]
        return np.concatenate([runs[::2], runs[1::2], self.gains])

    def answer(self, key: Hashable, formula: Callable[["Steps"], Any], combine: str) -> Any:
        """The formula's value. A ranking held in parts combines theirs: "sum", "max" or "min"."""
        return formula(self)

    @property
    def positives(self) -> Any:
        return self.tp[..., -1]

    @property
    def sides(self) -> tuple[Numbers, Numbers]:
        """The positives and the negatives."""
        if self.class_totals is None:
            return self.positives, self.negatives
        totals = self.class_totals()
        return totals[..., 1], totals[..., 0]

    @property
    def sizes(self) -> tuple[Numbers, Numbers]:
        """The positives and the negatives, shaped to broadcast along the steps."""
        positives, negatives = self.positives, self.negatives
        if np.ndim(negatives) == 0:
            return np.array([positives]), np.array([negatives])
        return positives[..., None], negatives[..., None]

    @cached_property
    def gains(self) -> Floats:
        """The true positives that each step after the origin adds."""
        return self.gains_in(slice(0, self.tp.shape[-1] - 1))

    def gains_in(self, span: slice) -> Floats:
        return self.tp[..., span.start + 1 : span.stop + 1] - self.tp[..., span]

    def sum_over_positives(self, values: Floats) -> Any:
        """Add up a value of each step, once for each positive in it."""
        return sum_of_products(self.gains, values[..., 1:])

    def sum_term(self, term: StepTerm, *, above: bool = False) -> Any:
        """`sum_over_positives` of a term of tp and fp or, with `above`, of tp and fp_above."""
        tp, fp = self.tp, self.fp_above if above else self.fp
        if tp.shape[-1] <= 4 * _SPAN or untraced(tp) is not tp:
            return self.sum_over_positives(term(tp, fp))

        def sum_in(span: slice) -> Any:
            within = slice(span.start + 1, span.stop + 1)
            return sum_of_products(self.gains_in(span), term(tp[..., within], fp[..., within]))

        return sum(in_threads(sum_in, spans(tp.shape[-1] - 1, _SPAN)))

    @property
    def tied(self) -> bool:
        """Whether a negative may have the score of a positive."""
        return self.fp_above is not self.fp

    def fp_at(self, steps: Ints) -> Floats:
        return along(self.fp, steps)

    def last_step(self, holds: Callable[[Floats, Floats], Bools]) -> Ints:
        """The last step whose tp and fp meet a test that holds up to some step and then fails."""
        size = self.tp.shape[-1]
        stride = 1 if size < 1024 else int(size**0.5)
        coarse = holds(self.tp[..., ::stride], self.fp_at(np.arange(0, size, stride))).sum(
            axis=-1, keepdims=True
        )
        step: Ints = np.maximum(coarse - 1, 0) * stride
        if stride > 1:
            near = np.minimum(step + np.arange(1, stride), size - 1)
            fine = holds(along(self.tp, near), self.fp_at(near))
            step = np.minimum(step + fine.sum(axis=-1, keepdims=True), size - 1)
        return step

    def counts_at(self, step: Ints) -> Counts:
        tp, fp = at_step(self.tp, step), self.fp_at(step)[..., 0]
        return Counts(tp, self.positives - tp, fp, self.negatives - fp)

    def holding(self, step: Ints, rate: Callable[[Counts], Numbers]) -> Counts:
        """`counts_at` a step that was chosen for its rate, and moves to keep it as rows change."""
        counts = self.counts_at(step)
        if untraced(counts.tp) is counts.tp:
            return counts
        # The slope of the curve is read two standard errors to each side, as Woodruff does.
        last = self.tp.shape[-1] - 1
        reach = np.ceil(2 * np.sqrt(step * (last - step) / max(last, 1) + 1)).astype(np.intp)
        before, after = (
            Counts(*map(untraced, self.counts_at(np.clip(step + side * reach, 0, last))))
            for side in (-1, 1)
        )
        change = rate(after) - rate(before)
        slope = np.where(np.isfinite(change) & (change != 0), 1 / change, 0.0)
        return moved_back(
            counts, rate(counts), (after.tp - before.tp) * slope, (after.fp - before.fp) * slope
        )

    def negative_runs(self) -> Floats:
        """The negatives before each step and tied with it in turn, then those after the last."""
        edges = np.column_stack([self.fp_above, self.fp]).ravel()
        return np.diff(edges, prepend=0, append=self.negatives)


@dataclass(frozen=True)
class ClassSteps:
    """The steps of each class against the rest."""

    classes: tuple[Label, ...]
    steps: tuple[Steps, ...]


def moved_back(counts: Counts, rate: Numbers, tp_slope: Numbers, fp_slope: Numbers) -> Counts:
    """The same counts, whose gradient is that of a threshold moving to undo a change in a rate."""
    drift = rate - untraced(rate)
    tp, fp = tp_slope * drift, fp_slope * drift
    return Counts(counts.tp - tp, counts.fn + tp, counts.fp - fp, counts.tn + fp)


def leeway(part: Any, whole: Any) -> Any:
    """A factor on a limit: 1 for counts, and a little more for weights, whose sums are rounded."""
    return 1 + 1e-12 * ((part != np.rint(part)) | (whole != np.rint(whole)))


def along(values: Floats, positions: Ints) -> Floats:
    """Values on the last axis, at positions that are shared or are each line's own."""
    return (
        values[..., positions] if positions.ndim == 1 else np.take_along_axis(values, positions, -1)
    )


def at_step(values: Floats, step: Ints) -> Any:
    return along(values, step)[..., 0]
