"""Scores whose steps are settled, so that each row adds to one cell as a label does."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.source import MemorySource, Source
from steelyard.summaries.drawn_steps import table_tally
from steelyard.summaries.ranking import place
from steelyard.summaries.sample import Part, Sample, Tally, Units
from steelyard.summaries.steps import Steps
from steelyard.summaries.terms import CLASSES, Key, Rows, Term, Totals
from steelyard.support.arrays import Bools, Floats, Ints

CELLS: Key = ("cells",)
_BY_FLAG: Key = ("by_flag",)


class PlacedRows(Rows):
    """Each row's cell among so many steps."""

    def __init__(self, steps: int, cells: Ints) -> None:
        super().__init__(cells=cells)
        self.steps = steps

    def cells(self) -> Term:
        return Term(3 * self.steps + 1, self.columns["cells"])

    def classes(self) -> Term:
        return Term(2, (self.columns["cells"] > 2 * self.steps).view(np.uint8))

    def by_flag(self) -> Term:
        """FP, FN, TN or TP, at the threshold that takes in nine tenths of the steps."""
        cells, steps = self.columns["cells"], self.steps
        positive, flagged = cells > 2 * steps, _position(cells, steps)[0] < 0.9 * steps
        return Term(4, positive.view(np.uint8) + 2 * (positive == flagged).view(np.uint8))


class Placed(Sample[PlacedRows, Steps]):
    classes = False, True
    cell_keys = *Sample.cell_keys, CELLS
    is_ranking = True

    def __init__(
        self, source: Source, read: Callable[[Chunk], PlacedRows], names: Sequence[str], steps: int
    ) -> None:
        super().__init__(source, read, names)
        self.width = 3 * steps + 1

    def summary_from(self, totals: Totals) -> Steps:
        return Steps.of_cells(totals(CELLS), partial(totals, CLASSES))

    def stratified(self, gradient: dict[Key, Floats]) -> dict[Key, Floats]:
        sizes, steps = np.atleast_2d(self.class_totals(1)), self.width // 3
        factors = np.sqrt(sizes / np.maximum(sizes - 1, 1))
        return {
            k: slope * np.repeat(factors, [2 * steps + 1, steps], -1)
            for k, slope in gradient.items()
        }

    def _usual_totals(self) -> list[tuple[Key, int]]:
        # These come with a pass that is made anyway.
        powers = range(3) if self.source.weighted and self.group_count is None else ()
        flags = [(_BY_FLAG, power) for power in powers if (_BY_FLAG, power) not in self._totals]
        return [*super()._usual_totals(), *flags]

    def flag_totals(self) -> Floats | None:
        # The steps of groups are padded, so no one threshold suits them all.
        if self.group_count is not None:
            return None
        return np.array([self.total(_BY_FLAG, power) for power in range(3)])

    def unseen_pull(
        self, gradient: dict[Key, Floats], share: Floats
    ) -> tuple[Floats, Floats] | None:
        if not self.source.weighted or CELLS not in gradient:
            return None
        sizes, negatives = self.class_totals(1), gradient[CELLS][:, : 2 * (self.width // 3) + 1]
        # A positive may be missed altogether. A negative above every positive is less likely,
        # so it counts no more than a row of the smaller class does.
        down, up = (
            np.stack(
                np.broadcast_arrays(np.fmin(pull, 1 / sizes.min(axis=-1)), 1 / sizes[..., 1]), -1
            )
            for pull in (-negatives.min(axis=-1) / share, negatives.max(axis=-1) / (1 - share))
        )
        return down, up

    def with_heavy_error(self, typical: Floats) -> Steps | None:
        # Negatives that were sampled down leave a gap at the top, where precision looks perfect.
        excess = typical[:, 0] - 1.5 * typical[:, -1]
        if not (excess > 0).any():
            return None
        cells = np.array(self.total(CELLS), ndmin=2)
        cells[:, 0] += np.maximum(excess, 0) / 2
        return Steps.of_cells(cells)

    def tally(self, units: Units) -> tuple[Tally, int]:
        table = self.unit_tables(units)(CELLS)
        return table_tally(table), max(len(table.amounts), units.size)


def placed_by_group(source: Source, models: Sequence[Placed]) -> list[Part]:
    """Each group has steps of its own. Groups with about as many are padded to one array."""
    chunk, names = source.chunk, source.groups or ()
    groups = chunk.groups.astype(np.intp, copy=False)
    each = [_within_groups(model.rows(chunk), groups, len(names)) for model in models]
    most = np.max([steps for steps, *_ in each], axis=0)
    padded = 2 ** np.ceil(np.log2(np.maximum(most, 1))).astype(np.intp)
    padded = (
        np.full_like(most, max(most.max(), 1))
        if most.max() * len(most) <= 2 * padded.sum()
        else padded
    )
    size, parts = padded.astype(np.uint32).take(groups), list[Part]()
    cells = [
        above + on_level * (size + 1) + positive * size for _, above, on_level, positive in each
    ]
    for steps in np.unique(padded).tolist():
        members, members_source, rows = np.flatnonzero(padded == steps), source, slice(None)
        if len(members) < len(names):
            rows = np.flatnonzero(size == steps)  # type: ignore[assignment]
            view = chunk.take(rows).regrouped((np.cumsum(padded == steps) - 1)[groups[rows]])
            members_source = MemorySource(view, tuple(names[member] for member in members))
        reads = (members_source.chunk.hold(PlacedRows(steps, column[rows])) for column in cells)
        parts.append(
            (
                members,
                [
                    Placed(members_source, r, (), steps).on(members_source, by_group=True)
                    for r in reads
                ],
            )
        )
    return parts


def _within_groups(rows: PlacedRows, groups: Ints, count: int) -> tuple[Ints, Ints, Bools, Bools]:
    """Each group's steps; and each row's steps above it, whether it is on one, and its class."""
    span, positive = 2 * rows.steps + 1, rows.columns["cells"] > 2 * rows.steps
    above, on_level = _position(rows.columns["cells"], rows.steps)
    levels, cells = place(positive, groups * -span - (2 * above + on_level))
    first = np.searchsorted(-levels, np.arange(count + 1) * span)
    above, on_level = _position(cells, len(levels))
    return np.diff(first), above - first.astype(np.uint32).take(groups), on_level, positive


def _position(cells: Ints, steps: int) -> tuple[Ints, Bools]:
    """The steps above each cell, and whether it lies on the next."""
    # Without a sign, what falls below 0 is larger than any cell.
    unsigned = cells.astype(np.uint32)
    return np.minimum(
        np.minimum(unsigned, unsigned - (steps + 1)), unsigned - (2 * steps + 1)
    ), unsigned > steps
