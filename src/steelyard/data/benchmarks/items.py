"""Models' rows lined up by item, where an item may have several rows or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from steelyard.data.tables.columns import Column, Table, stack
from steelyard.data.tables.pairing import agreed
from steelyard.data.tables.request import Kind, Wanted
from steelyard.summaries.item_scores import Sampled
from steelyard.support.arrays import Bools, Floats, Ints
from steelyard.support.errors import InputError

# Columns that the reader adds to a table: each row's id, and its item's number.
ID, ITEM = Wanted("", Kind.KEY, "--id"), Wanted("", Kind.NUMBER, "--id")
_MOST_NAMED = 3


@dataclass(frozen=True)
class Scored:
    """One model's rows: the item of each, and its score, which is NaN where it is missing."""

    items: Ints
    scores: Floats

    def sizes(self, count: int) -> Ints:
        return np.bincount(self.items, minlength=count)

    def where(self, kept: Bools) -> "Scored":
        return self if kept.all() else Scored(self.items[kept], self.scores[kept])

    def with_zeros(self, count: int, samples: int) -> "Scored":
        """A missing score is 0, and an absent item has so many samples that score 0."""
        absent = np.repeat(np.flatnonzero(self.sizes(count) == 0), samples)
        scores = np.append(np.nan_to_num(self.scores), np.zeros(len(absent)))
        return Scored(np.append(self.items, absent), scores)

    def sampled(self, kept: Bools) -> Sampled:
        own = self.where(kept[self.items])
        in_order = own.scores[np.argsort(own.items, kind="stable")]
        return Sampled(in_order, own.sizes(len(kept))[kept])


def number_items(tables: Sequence[Table]) -> pl.Series:
    """Give each table the column ITEM, and return the ids in the order of their numbers."""
    first = tables[0][ID].values
    # Most files list the same items in the same order.
    others = [table for table in tables[1:] if not table[ID].values.equals(first)]
    every = pl.concat([first, *(table[ID].values.alias(first.name) for table in others)])
    ids = every.unique(maintain_order=True)
    numbers = every.cast(pl.String).cast(pl.Enum(ids.cast(pl.String))).to_physical().cast(pl.Int64)
    for table in tables:
        table[ITEM] = table[ID].holding(numbers.head(len(first)))
    start = len(first)
    for table in others:
        table[ITEM] = table[ID].holding(numbers.slice(start, len(table[ID].values)))
        start += len(table[ID].values)
    return ids


def of_each_item(tables: Sequence[Table], want: Wanted, ids: pl.Series) -> Column:
    """A column that describes the items, on which all of an item's rows must agree."""
    rows = stack([{key: table[key] for key in (want, ITEM)} for table in tables if want in table])
    column, items = rows[want], rows[ITEM].to_numpy()
    first_rows = np.full(len(ids), len(items))
    np.minimum.at(first_rows, items, np.arange(len(items)))
    if (absent := first_rows == len(items)).any():
        raise column.error(
            f"it has no row for id {ids[int(absent.argmax())]!r}, which another file has. "
            f"Add the row, or give every file the column of {want.flag}."
        )
    if len(items) > len(ids):
        agreed({"first": {want: column.take(first_rows[items])}, "each": rows}, want)
    return column.take(first_rows)


def different_items(present: Mapping[str, Bools], ids: pl.Series) -> InputError:
    shared = np.logical_and.reduce(list(present.values()))
    lacking = [
        f"{model!r} lacks {np.count_nonzero(~own):,}, such as id {ids[int(own.argmin())]!r}"
        for model, own in present.items()
        if not own.all()
    ]
    more = len(lacking) - _MOST_NAMED
    counts = "; ".join(lacking[:_MOST_NAMED] + [f"{more:,} more lack some"] * (more > 0))
    mend = (
        "Pass --missing drop to keep the shared items, or --missing zero to score the others 0."
        if shared.any()
        else "Check --id. If the files are parts of one model's run, pass them as NAME='part*'."
    )
    return InputError(
        f"the models have different items: they share {shared.sum():,} of {len(ids):,}. "
        f"{counts}. {mend}"
    )
