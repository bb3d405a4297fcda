"""What classify --multilabel reads: cells that list labels, as matrices of 0 and 1."""

from collections.abc import Sequence

from steelyard.cli.class_columns import ClassColumns
from steelyard.cli.invocation import Invocation, one_column_each
from steelyard.data.tables.label_sets import label_matrices
from steelyard.data.tables.request import Kind, Wanted
from steelyard.support.errors import InputError


def read_label_sets(
    run: Invocation, files: Sequence[str], truth: str, pred: Sequence[str], separator: str
) -> ClassColumns:
    if not separator:
        raise InputError("--multilabel: give the text between two labels, as in --multilabel ';'.")
    true = Wanted(truth, Kind.LABEL_SET, "--truth")
    predictions = run.read(files, [true], one_column_each(pred, Kind.LABEL_SET, "--pred"))
    if run.streaming:
        raise InputError("--multilabel needs the rows in memory. Raise --memory.")
    columns = [
        predictions.shared[true],
        *(c for table in predictions.models.values() for c in table.values()),
    ]
    (actual, *predicted), names = label_matrices(columns, separator, run.shared.letter_case)
    return ClassColumns(actual, dict(zip(predictions.models, predicted, strict=True)), {}, names)
