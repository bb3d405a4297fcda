"""The truth and each model's predictions, row for row, from one file or from many."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.join import ABSENT, Join
from steelyard.data.tables.columns import Column, RowNames, Table, stack, take
from steelyard.data.tables.incomplete_rows import complete_rows, count_incomplete, fill_ignored
from steelyard.data.tables.pairing import (
    KEY,
    agreed,
    compound_key,
    name_models,
    pair,
    refuse_uneven_runs,
    run_name,
    split_by_model,
    split_by_run,
)
from steelyard.data.tables.reading import (
    OpenTable,
    open_tables,
    refuse_absent_values,
    refuse_other_sizes,
)
from steelyard.data.tables.request import NULL_TEXT, Field, Kind, ReadOptions, ReadRequest
from steelyard.data.tables.row_order import are_apart, refuse_other_order
from steelyard.data.tables.selection import Selected
from steelyard.data.text import file_name
from steelyard.support.errors import InputError
from steelyard.support.progress import tracked

_HOW_TO_PAIR = "pass --id COL to pair their rows, or --by-row if they are in the same order."


@dataclass(frozen=True)
class Predictions:
    """Columns of equal length. `shared` is the same for every model."""

    shared: Table
    models: dict[str, Table]
    ids: Column | None
    _: KW_ONLY
    dropped: int = 0
    # For each model, the rows without its prediction: those that were dropped, and those that
    # were given a text of no words.
    lacking: Mapping[str, int] = field(default_factory=dict)
    filled: Mapping[str, int] = field(default_factory=dict)
    # Files were read as one table although each holds the same truth, as models' files would.
    stacked_alike: bool = False
    # Files were paired by row although --by-row was not given.
    paired_by_row: bool = False
    # Of the rows in all files, how many --where kept and how many it left out.
    matched: int = 0
    filtered: int = 0
    # What --run calls each model's runs.
    runs: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def of_kind(self, kind: Kind) -> dict[str, Column]:
        """The one such column of each model that has it."""
        return {m: t[want] for m, t in self.models.items() for want in t if want.kind is kind}

    def row_names(self) -> Any:
        """Each row's id, or else its line."""
        if self.ids:
            return self.ids.values
        column = next(c for table in (self.shared, *self.models.values()) for c in table.values())
        return RowNames(column.places, len(column.values))


def read_predictions(request: ReadRequest) -> Predictions:
    """The files are sources, which are split by model and by run, and then paired."""
    options, wanted = request.options, request.wanted
    ids, by, run = options.ids, options.by, options.run
    if by and not (ids or run):
        raise InputError("--model: also pass --id, the column that pairs the models' rows.")
    tables = open_tables(request.patterns, wanted, options)
    is_named = any(table.is_named for table in tables)
    if by and is_named:
        raise InputError("--model and NAME=FILE both name the models. Use one of them.")
    clash = _also_the_truth(tables[0], request)
    paired_by_row = not (ids or options.by_row or run) and are_apart(tables, request, bool(clash))
    if paired_by_row:
        # A blank line may now be a row.
        tables = open_tables(request.patterns, wanted, replace(options, by_row=True))
        refuse_other_order(tables, request)
    options = tables[0].options
    # Runs pair by their order unasked only where each has a truth to check that order by.
    by_order = run and is_named and not clash and all(t.holds(request.truth) for t in tables)
    can_pair = bool(ids or options.by_row or by_order) and len(tables) > 1
    if not can_pair:
        check_one_table(tables, request)
    needed = [*wanted, *(condition.column for condition in options.where)]
    # With --run, files that each hold every column may each be a run of the same model.
    are_models = clash or is_named or (options.by_row and not run)
    if can_pair and (are_models or not all(table.holds(needed) for table in tables)):
        read = _read_apart(_plan_apart(tables, request, bool(clash)), options)
        sources, stacked_alike = {name: selected.table for name, selected in read.items()}, False
    else:
        read = _read_alike(tables, wanted, options)
        sources = {name: selected.table for name, selected in read.items() if selected.table}
        parts = list(sources.values())
        are_runs = bool(run) and not _share_a_run(parts, run[0])
        if can_pair and options.by_row and not (by or are_runs):
            raise InputError(
                "--by-row: several files hold the same run. Name each model's file as NAME=FILE "
                "or, if the files are parts of one table, leave out --by-row."
            )
        stacked_alike = not (ids or are_runs) and _share_truth(parts, request.truth)
        if by or run or not (ids and _share_ids(parts)):
            sources = {tables[0].name: stack(parts)}
    refuse_absent_values(tables, (selected.occurring for selected in read.values()))
    runs = split_by_run(split_by_model(sources, by[0]) if by else sources, run)
    if run and not ids:
        refuse_uneven_runs(runs)
    elif ids or can_pair:
        pair(runs, options.missing_is_empty)
    paired = [table for of_source in runs.values() for table in of_source.values()]
    models = name_models(runs, request.models, by_source=bool(by or clash or is_named))
    filtered = sum(selected.filtered for selected in read.values())
    with_gaps = Predictions(
        {want: agreed(paired, want) for want in request.shared},
        {run_name(m, k): t for m, each in models.items() for k, t in enumerate(each.values())},
        paired[0][KEY] if ids else None,
        stacked_alike=stacked_alike,
        paired_by_row=paired_by_row,
        matched=sum(selected.size for selected in read.values()) - filtered,
        filtered=filtered,
        runs={model: list(each) for model, each in models.items()},
    )
    return _without_missing(with_gaps, options)


def check_one_table(tables: Sequence[OpenTable], request: ReadRequest) -> None:
    """Refuse files that make sense only once their rows are paired."""
    if clash := _also_the_truth(tables[0], request):
        raise InputError(
            f"{clash.flag}: {clash.name!r} is also the truth. Name another column, or give the "
            f"truth's file and then the predictions' file, and {_HOW_TO_PAIR}"
        )
    if len(tables) > 1 and any(table.is_named for table in tables):
        raise InputError(f"NAME=FILE makes each file a model: {_HOW_TO_PAIR}")
    for want in (*request.truth, *request.predicted):
        having = {table.holds([want]): file_name(table.path) for table in reversed(tables)}
        if len(having) > 1:
            raise InputError(
                f"{having[False]}: there is no column {want.name!r} for {want.flag}, as there is "
                f"in {having[True]}. If the files hold different columns of the same rows, "
                f"{_HOW_TO_PAIR}"
            )


def _also_the_truth(table: OpenTable, request: ReadRequest) -> Field | None:
    """A prediction whose name leads to a column of the truth."""
    file = table.files[0]
    taken = {position for want in request.truth for position in file.locate(want)}
    return next((w for w in request.predicted if taken.intersection(file.locate(w))), None)


def _share_ids(tables: Sequence[Table]) -> bool:
    """Whether files of one form are models on the same rows, not parts of one table."""
    if len(tables) < 2:
        return False
    repeated = tables[1][KEY].values.is_in(tables[0][KEY].values.implode())
    return 2 * repeated.sum() > len(repeated)


def _share_a_run(tables: Sequence[Table], run: Field) -> bool:
    names = pl.concat(table[run].values.unique().cast(pl.String) for table in tables)
    return names.is_duplicated().any()


def _share_truth(tables: Sequence[Table], truth: Sequence[Field]) -> bool:
    if len(tables) < 2 or not truth:
        return False
    first, *others = (table[truth[0]].values for table in tables)
    if any(len(other) != len(first) for other in others):
        return False
    text = first.cast(pl.String)
    return all(text.equals(other.cast(pl.String)) for other in others) and first.n_unique() > 1


def _read_alike(
    tables: Sequence[OpenTable], wanted: Sequence[Field], options: ReadOptions
) -> dict[str, Selected]:
    """Tables that all hold every column."""
    read, ids = {}, options.ids
    for table in tracked(tables, "Reading", len(tables)):
        selected = read[table.name] = table.read(wanted)
        if ids and selected.table:
            selected.table[KEY] = compound_key([selected.table[want] for want in ids])
        elif ids and selected.filtered and not options.run:
            # It may be a model, which must not vanish from the report.
            raise table.no_rows(selected.filtered)
    if not any(selected.table for selected in read.values()):
        raise tables[0].no_rows(sum(selected.filtered for selected in read.values()))
    return read


def _plan_apart(
    tables: Sequence[OpenTable], request: ReadRequest, same_names: bool
) -> list[tuple[OpenTable, list[Field]]]:
    """What to read from each table: the id and whatever else it holds. The truth's comes first."""
    truth, models, extras = request.truth, request.models, [*request.extras, *request.options.run]
    ids, by = request.options.ids, request.options.by
    first_model, *_ = models.values()
    solution = next((table for table in tables if table.holds(truth)), tables[0])
    plans = []
    for table in sorted(tables, key=lambda table: table is not solution):
        held = [want for wants in models.values() if table.holds(wants) for want in wants]
        if table is solution:
            wanted = [*truth, *([] if same_names or by else held), *ids]
        else:
            # Asking a file with no model for the first one's columns names what it lacks.
            wanted = [*(held or first_model), *ids, *by]
            wanted += truth if table.holds(truth) and not same_names else []
        wanted += [want for want in extras if table.holds([want])]
        plans.append((table, wanted or list(first_model)))
    planned = {want for _, wanted in plans for want in wanted}
    solution.require([want for want in extras if want not in planned])
    for wants in models.values():
        tables[-1].require([want for want in wants if want not in planned])
    return plans


def _read_apart(
    plans: Sequence[tuple[OpenTable, list[Field]]], options: ReadOptions
) -> dict[str, Selected]:
    """Tables with their keys. One that lacks a column of --where follows one that has it."""
    if options.run and not options.ids:
        # Their rows cannot be paired, and so cannot follow, until they are split by run.
        return {table.name: table.read_keyed(wanted, ()) for table, wanted in plans}
    read, tables = {}, [table for table, _ in plans]
    for table, wanted in tracked(plans, "Reading", len(plans)):
        held = [condition for condition in options.where if table.holds([condition.column])]
        read[table.name] = table.under(held).read_keyed(wanted, options.ids)
    if not options.ids:
        refuse_other_sizes(tables, list(read.values()))
    for condition in options.where:
        leader = next((table for table in tables if table.holds([condition.column])), tables[0])
        leader.require([condition.column])
        for table in tables:
            if not table.holds([condition.column]):
                read[table.name] = _following(read[table.name], read[leader.name].table[KEY])
    return read


def _following(selected: Selected, keys: Column) -> Selected:
    ids = selected.table[KEY]
    rows = np.flatnonzero(Join([ids.values, keys.values]).partners(0, 1) != ABSENT)
    if not len(rows):
        raise ids.error(f"it has none of the rows that --where keeps in {keys.places.files}.")
    return replace(selected, table=take(selected.table, rows), kept=selected.positions[rows])


def _without_missing(read: Predictions, options: ReadOptions) -> Predictions:
    """Fill in, drop or refuse the rows that lack a value, and count those of each model."""
    shared, models = read.shared, read.models
    tables = [shared, *models.values()]
    if options.ignored:
        for table in tables:
            table |= fill_ignored(table, shared[options.ignored[0]], options.ignored[1])
    _fill_texts(shared, options)
    read = replace(
        read,
        filled={model: _fill_texts(table, options) for model, table in models.items()},
        lacking={model: count_incomplete(table.values()) for model, table in models.items()},
    )
    columns = [column for table in tables for column in table.values()]
    rows = complete_rows(columns, options.drop_missing)
    if rows is None:
        return read
    shared, *kept = [take(table, rows) for table in tables]
    return replace(
        read,
        shared=shared,
        models=dict(zip(models, kept, strict=True)),
        ids=read.ids.take(rows) if read.ids else None,
        dropped=len(columns[0].values) - len(rows),
    )


def _fill_texts(table: Table, options: ReadOptions) -> int:
    """Give absent texts no words, and say how many there were."""
    filled = 0
    for want, column in table.items():
        if want.kind in (Kind.REFERENCE, Kind.HYPOTHESIS):
            texts = column.values
            texts = texts.fill_null(NULL_TEXT) if options.missing_is_empty else texts
            filled += int((texts == NULL_TEXT).sum())
            table[want] = column.holding(texts.replace(NULL_TEXT, ""))
    return filled
