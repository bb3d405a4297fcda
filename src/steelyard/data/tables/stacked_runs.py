"""Files that stack the predictions of several training runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from steelyard.data.tables.columns import Table
from steelyard.data.tables.pairing import (
    KEY,
    agreed,
    compound_key,
    pair,
    split_by_model,
    split_by_run,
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
    sources = {name or "": _one_table(each, ids) for name, each in zip(names, read, strict=False)}
    sources = split_by_model(sources, by[0]) if by else sources
    runs = {source: split_by_run(table, run) for source, table in sources.items()}
    tables = {_called(s, k): table for s, each in runs.items() for k, table in each.items()}
    tables = pair(tables, options.missing_is_empty) if ids else _of_one_length(tables, run)
    named = name_models(sources, models, bool(by) or any(names))
    source_of = dict(zip(named, (source for source in sources for _ in models), strict=True))
    by_run = {
        run_name(model, index): {want: tables[_called(source, k)][want] for want in named[model]}
        for model, source in source_of.items()
        for index, k in enumerate(runs[source])
    }
    with_gaps = Predictions(
        {want: agreed(tables, want) for want in request.shared},
        by_run,
        next(iter(tables.values())).get(KEY),
        matched=sum(predictions.matched for predictions in read),
        filtered=sum(predictions.filtered for predictions in read),
        runs={model: list(runs[source]) for model, source in source_of.items()},
    )
    return without_missing(with_gaps, options)


def _called(source: str, run: str) -> str:
    return f"{source} run {run}".strip()


def _one_table(read: Predictions, ids: Sequence[Field]) -> Table:
    table = read.shared | {w: c for each in read.models.values() for w, c in each.items()}
    return table | {KEY: compound_key([table[want] for want in ids])} if ids else table


def _of_one_length(tables: Mapping[str, Table], run: Field) -> dict[str, Table]:
    (first, size), *others = ((name, len(table[run].values)) for name, table in tables.items())
    for name, length in others:
        if length != size:
            raise tables[name][run].error(
                f"{name} has {length:,} rows and {first} has {size:,}. Every run must predict the "
                "same rows; for the test folds of a cross-validation, use --fold."
            )
    return dict(tables)
