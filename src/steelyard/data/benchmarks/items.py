"""Models' rows lined up by item, where an item may have several rows or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from steelyard.data.join import Join
from steelyard.data.tables.columns import Column, Table, stack
from steelyard.data.tables.pairing import KEY, agreed
from steelyard.data.tables.request import Field, Kind
from steelyard.summaries.item_scores import Sampled
from steelyard.support.arrays import Bools, Floats, Ints
from steelyard.support.errors import InputError

# The column that the reader adds to a table for the number of each row's item.
ITEM = Field("", Kind.NUMBER, "--id")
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

    def with_zeros(self, counts: Ints) -> "Scored":
        """With so many more samples of each item, which score 0."""
        added = np.repeat(np.arange(len(counts)), counts)
        return Scored(np.append(self.items, added), np.append(self.scores, np.zeros(len(added))))

    def sampled(self, kept: Bools) -> Sampled:
        rows = self.where(kept[self.items])
        in_order = rows.scores[np.argsort(rows.items, kind="stable")]
        return Sampled(in_order, rows.sizes(len(kept))[kept])


def number_items(tables: Sequence[Table]) -> pl.Series:
    """Give each table the column ITEM, and return the ids in the order of their numbers."""
    join = Join([table[KEY].values for table in tables])
    for table, numbers in zip(tables, join.numbers, strict=True):
        table[ITEM] = table[KEY].holding(pl.Series(numbers, dtype=pl.Int64))
    return join.ids


def of_each_item(tables: Sequence[Table], want: Field, ids: pl.Series) -> Column:
    """A column that describes the items, on which all of an item's rows must agree."""
    rows = stack([{key: table[key] for key in (want, ITEM)} for table in tables if want in table])
    column, items = rows[want], rows[ITEM].to_numpy()
    # An empty cell comes last, so that one model's blank row does not take an item from all.
    ranks = np.arange(len(items)) + len(items) * column.values.is_null().to_numpy()
    first_rows = np.full(len(ids), 2 * len(items))
    np.minimum.at(first_rows, items, ranks)
    if (absent := first_rows == 2 * len(items)).any():
        raise column.error(
            f"it has no row for id {ids[int(absent.argmax())]!r}, which another file has. "
            f"Add the row, or give every file the column of {want.flag}."
        )
    first_rows %= len(items)
    if len(items) > len(ids):
        agreed([{want: column.take(first_rows[items])}, rows], want)
    return column.take(first_rows)


def refuse_other_documents(tables: Sequence[Table], want: Field, ids: pl.Series) -> None:
    """Rows with one id must have one fingerprint, where they have any."""
    marked = [{key: table[key] for key in (want, ITEM)} for table in tables if want in table]
    if not marked:
        return
    rows = stack(marked)
    frame = pl.DataFrame({"item": rows[ITEM].values, "mark": rows[want].values}).with_row_index()
    pairs = frame.drop_nulls().unique(["item", "mark"], keep="first", maintain_order=True)
    if (clashes := pairs.filter(~pl.col("item").is_first_distinct())).height:
        row, item, _ = clashes.row(0)
        earlier = rows[want].places.of(pairs.filter(item=item)["index"][0])
        raise rows[want].error(
            f"id {ids[item]!r} is another document here than in {earlier}, so the two cannot be "
            "paired. If they are of different tasks, pass each model's folder. Otherwise run the "
            "models on the same version of the data.",
            row,
        )


def different_items(present: Mapping[str, Bools], shared: Bools, ids: pl.Series) -> InputError:
    lacking = [
        f"{model!r} lacks {np.count_nonzero(~has):,}, such as id {ids[int(has.argmin())]!r}"
        for model, has in present.items()
        if not has.all()
    ]
    more = len(lacking) - _MOST_NAMED
    counts = "; ".join(lacking[:_MOST_NAMED] + [f"{more:,} more lack some"] * (more > 0))
    mend = (
        "Pass --missing drop to keep the shared items, or --missing zero to score the others 0."
        if shared.any()
        else "Check --id. If the files are parts of one model's run, pass them as NAME='part*'. "
        "To pair logs of two tasks that have the same items, name each: NAME=FILE."
    )
    return InputError(
        f"the models have different items: they share {shared.sum():,} of {len(ids):,}. "
        f"{counts}. {mend}"
    )
