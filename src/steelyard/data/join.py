"""The join by id, for tables, transcripts and benchmarks alike. Its callers word the errors."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from steelyard.support.arrays import Bools, Ints

ABSENT = -1


class Join:
    """The ids of several tables, lined up. A table is named by its position among them.

    `ids` holds each id once, in order of first appearance, and so starts with the first table's.
    `numbers[table]` holds the position in `ids` of each row's id.

    >>> join = Join([pl.Series(["a", "b"]), pl.Series(["c", "a"])])
    >>> join.ids.to_list(), join.numbers[1].tolist(), join.rows(1).tolist()
    (['a', 'b', 'c'], [2, 0], [1, -1, 0])
    """

    def __init__(self, keys: Sequence[pl.Series]) -> None:
        first, *others = frames = [ids.to_frame("id") for ids in keys]
        # Most files list the same ids in the same order.
        differing = [frame for frame in others if not frame.equals(first)]
        index = pl.concat([first, *differing]).unique(maintain_order=True).with_row_index("number")
        self.ids = index["id"]

        def numbered(frame: pl.DataFrame) -> Ints:
            if frame["id"].equals(self.ids.head(frame.height)):
                return np.arange(frame.height)
            joined = frame.join(index, on="id", how="left", maintain_order="left")
            return joined["number"].to_numpy().astype(np.int64)

        of_first = numbered(first)
        self.numbers = [of_first if frame.equals(first) else numbered(frame) for frame in frames]

    def rows(self, table: int) -> Ints:
        """A table's first row for each id, or ABSENT."""
        numbers = self.numbers[table]
        rows = np.full(len(self.ids), len(numbers))
        np.minimum.at(rows, numbers, np.arange(len(numbers)))
        return np.where(rows < len(numbers), rows, ABSENT)

    def repeat(self, table: int) -> tuple[int, int] | None:
        """A table's first row that repeats an id, and the row that it repeats."""
        earlier = self.rows(table)[self.numbers[table]]
        later = np.flatnonzero(earlier != np.arange(len(earlier)))
        return (int(later[0]), int(earlier[later[0]])) if len(later) else None

    def partners(self, table: int, other: int) -> Ints:
        """For each row of a table, the other's row with the same id, or ABSENT."""
        return self.rows(other)[self.numbers[table]]

    def unmatched(self, table: int, other: int) -> Ints:
        """The rows of a table whose id the other lacks."""
        return np.flatnonzero(self.partners(table, other) == ABSENT)

    def in_all(self) -> Bools:
        """Whether every table has each id."""
        present = [self.rows(table) != ABSENT for table in range(len(self.numbers))]
        return np.asarray(np.logical_and.reduce(present))
