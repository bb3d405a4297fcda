"""Files that stack the predictions of several training runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from steelyard.data.tables.columns import Table
from steelyard.data.tables.pairing import (
    KEY,
    agreed,
    compound_key,
    pair,
    refuse_missing,
    split_by_model,
)
from steelyard.data.tables.paths import file_arguments
from steelyard.data.tables.predictions import (
    Predictions,
    name_models,
    read_with_gaps,
    without_missing,
)
from steelyard.data.tables.request import Field, ReadRequest
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_RUNS


def run_name(model: str, index: int) -> str:
    """The name of one run's table."""
    return f"{model}, run {index + 1}" if index else model


def read_runs(request: ReadRequest, run: Field) -> Predictions:
    """`read_predictions`, with a table for each run. Without ids, rows pair by their order."""
    patterns, models, options = request.patterns, request.models, request.options
    ids, by = options.ids, options.by
    unpaired = replace(options, id_columns=(), model_column=None, by_row=False)
    whole = replace(request, extras=[*request.extras, *ids, run, *by], options=unpaired)
    names = [file_arguments([pattern])[0].name for pattern in patterns]
    if any(names) and (by or not all(names) or len(set(names)) < len(names)):
        raise InputError("--run: name each model once, either as NAME=FILE or with --model.")
    files = [[pattern] for pattern in patterns] if any(names) else [patterns]
    read = [read_with_gaps(replace(whole, patterns=paths)) for paths in files]
    sources = {name or "": _one_table(each) for name, each in zip(names, read, strict=False)}
    sources = split_by_model(sources, by[0]) if by else sources
    runs = {source: split_by_run(table, run, ids) for source, table in sources.items()}
    tables = {
        f"{s} run {k}".strip(): table for s, each in runs.items() for k, table in each.items()
    }
    tables = pair(tables, options.missing_is_empty) if ids else _of_one_length(tables, run)
    paired = iter(tables.values())
    by_run: dict[str, list[Table]] = {}
    stacked = {source: [next(paired) for _ in each] for source, each in runs.items()}
    named = name_models({s: each[0] for s, each in stacked.items()}, models, bool(by) or any(names))
    owners = [each for each in stacked.values() for _ in models]
    run_names = [each for each in runs.values() for _ in models]
    for (name, columns), each in zip(named.items(), owners, strict=True):
        by_run[name] = [{want: table[want] for want in columns} for table in each]
    with_gaps = Predictions(
        {want: agreed(tables, want) for want in request.shared},
        {run_name(name, k): table for name, each in by_run.items() for k, table in enumerate(each)},
        next(iter(tables.values())).get(KEY),
        matched=sum(predictions.matched for predictions in read),
        filtered=sum(predictions.filtered for predictions in read),
        runs={name: list(labels) for name, labels in zip(named, run_names, strict=True)},
    )
    return without_missing(with_gaps, options)


def _one_table(predictions: Predictions) -> Table:
    return predictions.shared | {
        w: c for table in predictions.models.values() for w, c in table.items()
    }


def split_by_run(table: Table, run: Field, ids: Sequence[Field] = ()) -> dict[str, Table]:
    column = table[run]
    refuse_missing(column, "run")
    # Files pair their runs by name, whatever their order. Shorter first, so that 2 is before 10.
    names = sorted(column.values.unique(), key=lambda name: (len(str(name)), str(name)))
    if len(names) > MAX_RUNS:
        raise column.error(
            f"it has {len(names):,} different values, and the limit is {MAX_RUNS} runs. "
            "Name the column that says which run made each row."
        )
    if ids:
        table = {**table, KEY: compound_key([table[want] for want in ids])}
    rows = {name: column.rows_holding(name) for name in names}
    return {
        name: {w: cells.take(kept) for w, cells in table.items()} for name, kept in rows.items()
    }


def _of_one_length(tables: Mapping[str, Table], run: Field) -> dict[str, Table]:
    (first, size), *others = ((name, len(table[run].values)) for name, table in tables.items())
    for name, length in others:
        if length != size:
            raise tables[name][run].error(
                f"{name} has {length:,} rows and {first} has {size:,}. Every run must predict the "
                "same rows; for the test folds of a cross-validation, use --fold."
            )
    return dict(tables)
