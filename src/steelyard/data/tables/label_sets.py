"""Cells that list labels, or that hold a 0 or 1 for each label, as matrices of 0 and 1."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from steelyard.data.tables.cells import as_names, distinct_labels
from steelyard.data.tables.columns import Column
from steelyard.data.tables.labels import Name, check_comparable, unify
from steelyard.data.tables.request import LIST_MARK, LetterCase
from steelyard.inputs.labels import encode
from steelyard.support.arrays import Bools, Ints
from steelyard.support.errors import listing

# Rows times labels. A cell takes a byte for each model, and several more while it is scored.
_MOST_CELLS = 200_000_000
# A list, a set or a tuple as Python, NumPy, PyTorch or JSON prints it.
_CALL = r"(?s)^(?:tensor|array)\((\[.*\])(?:,\s*\w+=.*)?\)$"
_PRINTED = r"""(?s)^(\[.*\]|\{.*\}|set\(\)|\((['"\d].*,.*)?\))$"""
_PRINTED_ITEM = r"""'[^']*'|"[^"]*"|[^\s,;'"\[\]{}]+"""
_FLAG = r"(?i)^([01](\.0*)?|true|false)$"


class _ListedItems(NamedTuple):
    """Each item that a column's cells list, with its row, and the number of items in each row."""

    cells: Column
    items: Column
    rows: Ints
    sizes: Ints

    def holding(self, pattern: str) -> Bools:
        distinct = distinct_labels(self.items.values).cast(pl.String)
        matching = distinct.filter(distinct.str.contains(pattern))
        return self.items.values.cast(pl.String).is_in(matching.implode()).to_numpy()


def label_matrices(
    columns: Sequence[Column], separator: str, letter_case: LetterCase | None
) -> tuple[Sequence[Bools], list[Name]]:
    """A matrix for each column, and the labels of the matrices' columns. The truth comes first."""
    listed = [_items(column, separator) for column in columns]
    if not len(listed[0].rows):
        raise columns[0].error("no row has a label. Name another column.")
    if _are_indicators(listed):
        width = int(np.bincount(listed[0].sizes).argmax() or listed[0].sizes.max())
        return [_indicator_matrix(column, width) for column in listed], list(range(width))
    _refuse_other_separator(listed, separator)
    labels = unify([column.items for column in listed], (), letter_case)
    if all(labels.classes):
        check_comparable(labels)
    names, size = sorted(set[Name]().union(*labels.classes)), len(columns[0].values)
    if len(names) == 1:
        raise columns[0].error(f"{listing(names)} is the only label. Is {separator!r} right?")
    if size * len(names) > _MOST_CELLS:
        raise columns[0].error(
            f"{size:,} rows times {len(names):,} labels is past the limit of {_MOST_CELLS:,}. "
            f"Is {separator!r} the right separator?"
        )
    matrices = np.zeros((len(columns), size, len(names)), bool)
    for matrix, column, unified in zip(matrices, listed, labels.columns, strict=True):
        if len(column.rows):
            matrix[column.rows, encode(unified.values, unified.name).recoded(names)] = True
    return list(matrices), names


def _items(column: Column, separator: str) -> _ListedItems:
    cell = pl.col("cell")
    bare = cell.str.strip_prefix("set()").str.replace(r"(?s)^\((.*)\)$", "${1}")
    printed = bare.str.extract_all(_PRINTED_ITEM)
    lists = (
        pl.when(cell.str.starts_with(LIST_MARK))
        .then(cell.str.split(LIST_MARK))
        .when(cell.str.contains(_PRINTED) & (cell.str.count_matches(r"[\[{]") <= 1))
        .then(printed.list.eval(pl.element().str.replace(r"""^['"](.*)['"]$""", "${1}")))
        .otherwise(cell.str.split(separator))
    )
    frame = column.values.str.replace(_CALL, "${1}").to_frame("cell")
    frame = frame.select(cell=lists).with_row_index().filter(cell.list.len() > 0).explode("cell")
    frame = frame.with_columns(cell=as_names(frame["cell"], has_nulls=True)).drop_nulls()
    rows = frame["index"].to_numpy()
    items = column.take(rows).holding(frame["cell"].cast(pl.Categorical))
    return _ListedItems(column, items, rows, np.bincount(rows, minlength=len(column.values)))


def _are_indicators(listed: Sequence[_ListedItems]) -> bool:
    """No set holds 0 or 1 twice, and no task has both of two labels in every row."""
    for column in listed:
        is_flag = column.holding(_FLAG)
        ones = np.bincount(column.rows, column.holding(r"(?i)^[1t]"), len(column.sizes))
        if is_flag.all() and (np.maximum(ones, column.sizes - ones) > 1).any():
            return True
    return bool(listed[0].holding(_FLAG).all() and (listed[0].sizes == 2).all())


def _indicator_matrix(column: _ListedItems, width: int) -> Bools:
    faulty = column.sizes != width
    faulty[column.rows[~column.holding(_FLAG)]] = True
    if faulty.any():
        raise column.cells.error(
            f"other cells hold a 0 or 1 for each of {width:,} labels, and this one does not. "
            "Write every cell in that way, or list the labels' names in every cell.",
            int(faulty.argmax()),
        )
    return column.holding(r"(?i)^[1t]").reshape(-1, width)


def _refuse_other_separator(listed: Sequence[_ListedItems], separator: str) -> None:
    """Refuse labels such as a;b in a column whose cells the separator never splits."""
    names = [set(distinct_labels(column.items.values).cast(pl.String)) for column in listed]
    unsplit = [
        column.sizes.max() <= 1
        and not column.cells.values.str.contains(f"{_PRINTED}|^{LIST_MARK}").any()
        for column in listed
    ]
    known = set[str]().union(
        *(held for held, doubt in zip(names, unsplit, strict=True) if not doubt)
    )
    every = set[str]().union(*names)
    pieces = Counter(piece.strip() for name in every for piece in set(name.split(",")))
    for column, held, doubt in zip(listed, names, unsplit, strict=True):
        for name in sorted(held - known) if doubt else ():
            for mark in (mark for mark in ";|,\t /+" if mark in name and mark != separator):
                parts = [part.strip() for part in name.split(mark)]
                if (
                    mark in ";|"
                    or (mark == "," and any(pieces[part] > 1 for part in parts))
                    or every.issuperset(parts)
                ):
                    raise column.items.error(
                        f"{name!r} looks like several labels, and {separator!r} splits no cell. "
                        f"Pass --multilabel {mark!r}. If it is one label, write it as [{name!r}].",
                        int(column.items.rows_holding(name)[0]),
                    )
