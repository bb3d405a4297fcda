"""What classify --multilabel reads: cells that list labels, as matrices of 0 and 1."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from steelyard.cli.class_columns import ClassColumns
from steelyard.cli.evaluation import Evaluation, one_column_each
from steelyard.data.tables.cells import as_names
from steelyard.data.tables.columns import Column
from steelyard.data.tables.labels import check_comparable, unify
from steelyard.data.tables.request import LIST_MARK, Kind, Wanted
from steelyard.inputs.labels import encode
from steelyard.support.arrays import Ints
from steelyard.support.errors import InputError, listing

# Rows times labels. A cell takes a byte for each model, and several more while it is scored.
_MOST_CELLS = 200_000_000
# A list as Python, NumPy or JSON prints it.
_PRINTED = r"^(\[.*\]|\{.*\}|set\(\))$"
_PRINTED_ITEM = r"""'[^']*'|"[^"]*"|[^\s,;'"\[\]{}]+"""


def read_label_sets(
    run: Evaluation, files: Sequence[str], truth: str, pred: Sequence[str], separator: str
) -> ClassColumns:
    if not separator:
        raise InputError("--multilabel: give the text between two labels, as in --multilabel ';'.")
    true = Wanted(truth, Kind.LABEL_SET, "--truth")
    found = run.read(files, [true], one_column_each(pred, Kind.LABEL_SET, "--pred"))
    if run.streaming:
        raise InputError("--multilabel needs the rows in memory. Raise --memory.")
    columns = [found.shared[true], *(c for table in found.models.values() for c in table.values())]
    rows, items = zip(*(_items(column, separator) for column in columns), strict=True)
    if not len(rows[0]):
        raise columns[0].error("no row has a label. Name another column.")
    labels = unify(items, (), run.shared.letter_case)
    if all(labels.classes):
        check_comparable(labels)
    names, size = sorted(set().union(*labels.classes)), len(columns[0].values)
    if len(names) == 1:
        raise columns[0].error(f"{listing(names)} is the only label. Is {separator!r} right?")
    if size * len(names) > _MOST_CELLS:
        raise columns[0].error(
            f"{size:,} rows times {len(names):,} labels is past the limit of {_MOST_CELLS:,}. "
            f"Is {separator!r} the right separator?"
        )
    matrices = np.zeros((len(columns), size, len(names)), bool)
    for matrix, own, column in zip(matrices, rows, labels.columns, strict=True):
        if len(own):
            matrix[own, encode(column.values, column.name).recoded(names)] = True
    return ClassColumns(matrices[0], dict(zip(found.models, matrices[1:], strict=True)), {}, names)


def _items(column: Column, separator: str) -> tuple[Ints, Column]:
    """Each label that the cells list, and its row."""
    cell = pl.col("cell")
    printed = cell.str.strip_prefix("set()").str.extract_all(_PRINTED_ITEM)
    lists = (
        pl.when(cell.str.starts_with(LIST_MARK))
        .then(cell.str.split(LIST_MARK))
        .when(cell.str.contains(_PRINTED) & (cell.str.count_matches(r"[\[{]") <= 1))
        .then(printed.list.eval(pl.element().str.replace(r"""^['"](.*)['"]$""", "${1}")))
        .otherwise(cell.str.split(separator))
    )
    frame = column.values.to_frame("cell").select(cell=lists).with_row_index()
    frame = frame.filter(cell.list.len() > 0).explode("cell")
    frame = frame.with_columns(cell=as_names(frame["cell"], has_nulls=True)).drop_nulls()
    rows = frame["index"].to_numpy()
    return rows, column.take(rows).holding(frame["cell"].cast(pl.Categorical))
