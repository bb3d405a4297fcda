"""The join by id, for tables, transcripts and benchmarks alike. Its callers word the errors."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from steelyard.support.arrays import Ints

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
        self.ids = keys[0].unique(maintain_order=True)
        self.numbers: list[Ints] = []
        for ids in keys:
            # Most files list the same ids in the same order.
            if self.numbers and ids.equals(keys[0]):
                self.numbers.append(self.numbers[0])
            else:
                self.numbers.append(self._numbered(ids))

    def _numbered(self, ids: pl.Series) -> Ints:
        """The position of each id in `ids`, to which new ones are added."""
        if ids.equals(self.ids):
            return np.arange(len(ids))
        index = self.ids.to_frame("id").with_row_index("number")
        numbers = ids.to_frame("id").join(
            index, "id", "left", maintain_order="left", nulls_equal=True
        )["number"]
        if not numbers.has_nulls():
            return numbers.to_numpy().astype(np.int64)
        self.ids = pl.concat([self.ids, ids.filter(numbers.is_null()).unique(maintain_order=True)])
        return self._numbered(ids)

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
