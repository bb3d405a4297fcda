"""Each model's scores on the same items, from a file, a column or a --model value for each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steelyard.content.findings import Finding
from steelyard.data.benchmarks.gaps import lined_up
from steelyard.data.benchmarks.items import (
    ITEM,
    Scored,
    number_items,
    of_each_item,
    refuse_other_documents,
)
from steelyard.data.benchmarks.repeats import repeated_id
from steelyard.data.benchmarks.request import Missing, ScoreOptions
from steelyard.data.benchmarks.scales import SuitePart, by_scale
from steelyard.data.benchmarks.sources import check_model_count, open_scores
from steelyard.data.benchmarks.suites import BASIS, DOCUMENT, FILTER, TASK, ScoreTables
from steelyard.data.tables.columns import Column, Table
from steelyard.data.tables.incomplete_rows import complete_rows
from steelyard.data.tables.pairing import (
    KEY,
    ByRun,
    name_models,
    run_name,
    split_by_model,
    split_by_run,
)
from steelyard.data.tables.predictions import Predictions
from steelyard.data.tables.reading import OpenTable, refuse_absent_values, refuse_other_sizes
from steelyard.data.tables.request import Field, Kind, ReadOptions, ReadRequest
from steelyard.data.tables.selection import Selected
from steelyard.inputs.runs import each_run, gathered
from steelyard.support.arrays import Bools, Floats
from steelyard.support.errors import InputError, listing
from steelyard.support.limits import MAX_BENCHMARK_MODELS
from steelyard.support.parallel import in_threads
from steelyard.support.progress import tracked


@dataclass(frozen=True)
class Benchmark(Predictions):
    """`shared` has a row for each item of `main`. `findings` say what was done to the scores."""

    main: SuitePart
    # The tasks that cannot be averaged with those of `main`, one in each part.
    apart: Sequence[SuitePart]
    findings: list[Finding]
    # Of a harness's logs, the metric and filter of each task.
    scorings: Mapping[str, str]
    # With --human, each model's labels of those items, and NaN where there is none.
    human: Mapping[str, Any] | None = None


def read_benchmark(request: ReadRequest, asked: ScoreOptions) -> Benchmark:
    extras, options = request.extras, request.options
    by, run, humans = options.by, options.run, _human_columns(asked)
    opened = open_scores(request.patterns, asked, [*by, *run, *extras, *humans], options)
    _check_pairing(bool(opened.ids), len(opened.tables), asked, options)
    if by and any(table.is_named for table in opened.tables):
        raise InputError("--model and NAME=FILE both name the models. Use one of them.")
    columns = {want: [want] for want in opened.scores}
    for score, human in zip(opened.scores, humans, strict=False):
        columns[score].append(human)
    read = _read(opened, columns, [*by, *run], extras)
    rows = [selected.table for selected in read]
    ids = number_items(rows)
    refuse_other_documents(rows, DOCUMENT, ids)
    runs = {
        run_name(model, index): (model, table)
        for model, of_model in _models(opened, columns, rows, asked, options).items()
        for index, table in enumerate(of_model.values())
    }
    tasks = pl.repeat("", len(ids), eager=True)
    if TASK in opened.optional:
        tasks = of_each_item(rows, TASK, ids).values
    rising = [
        task for task, how in opened.scorings.items() if how.is_mean and how.better == "higher"
    ]
    model_of = {name: model for name, (model, _) in runs.items()}
    scored = {name: _scored(table, asked, options) for name, (_, table) in runs.items()}
    scored, kept, findings = lined_up(scored, model_of, ids, asked, tasks.is_in(rising).to_numpy())
    shared = {want: of_each_item(rows, want, ids) for want in extras}
    if (complete := complete_rows(list(shared.values()), options.drop_missing)) is not None:
        kept = kept & np.isin(np.arange(len(kept)), complete)
    if not kept.any():
        raise InputError("no item has a score from every model. Check --id and --score.")
    has_basis = any(scoring.basis for scoring in opened.scorings.values())
    basis = of_each_item(rows, BASIS, ids).values.to_numpy() if has_basis else None
    main, *apart = by_scale(scored, model_of, kept, tasks, opened.scorings, basis)
    _check_design(main, apart, extras, asked)
    labels = {name: _labels(t, len(ids))[main.items] for name, (_, t) in runs.items() if humans}
    filtered = sum(selected.filtered for selected in read)
    # Positions would pass for ids that show a cross-validation was not repeated.
    is_named = opened.ids or all(want.flag != "--fold" for want in extras)
    return Benchmark(
        {want: column.take(main.items) for want, column in shared.items()},
        {},
        rows[0][KEY].holding(ids.gather(main.items)) if is_named else None,
        main,
        apart,
        [*findings, *opened.findings],
        {task: str(how) for task, how in opened.scorings.items() if opened.are_logs},
        gathered(labels, model_of) or None,
        dropped=int((~kept).sum()),
        matched=sum(selected.size for selected in read) - filtered,
        filtered=filtered,
    )


def _human_columns(asked: ScoreOptions) -> list[Field]:
    if asked.human and len(asked.human) != max(len(asked.columns), 1):
        raise InputError(
            "--human: each model's answers need their own labels. Pass it once for each --score, "
            "in the same order."
        )
    if both := set(asked.human) & set(asked.columns):
        raise InputError(f"--human: {both.pop()!r} is also a --score. Name another column.")
    if asked.human and asked.missing is Missing.ZERO:
        raise InputError(
            "--missing zero: human labels would correct those zeros upwards. Write a score for "
            "each failure into the file before you draw the items to label."
        )
    return [Field(name, Kind.NUMBER, "--human", takes_verdicts=True) for name in asked.human]


def _models(
    opened: ScoreTables,
    columns: Mapping[Field, Sequence[Field]],
    rows: Sequence[Table],
    asked: ScoreOptions,
    options: ReadOptions,
) -> ByRun:
    by, run = options.by, options.run
    origins = {table.name: table for table in opened.tables}
    sources = dict(zip(origins, rows, strict=True))
    if by:
        sources = split_by_model(sources, by[0], MAX_BENCHMARK_MODELS)
    _refuse_metrics_as_models(sources, opened.scores)
    runs = split_by_run(sources, run)
    for name in sources:
        table = origins.get(name, opened.tables[0])
        for of_run in () if table.name in opened.sampled else runs[name].values():
            if np.bincount(of_run[ITEM].to_numpy()).max() > 1:
                _refuse_filters_as_samples(of_run)
                if not (asked.samples or asked.pass_at):
                    scores = [] if opened.are_logs else opened.scores
                    raise repeated_id(of_run[KEY], table, [*opened.ids, *by, *run], scores)
    by_column = len(origins) == 1 and not (by or opened.tables[0].is_named or opened.are_logs)
    by_name = {score.name: wants for score, wants in columns.items()}
    models = name_models(runs, by_name, not by_column, [ITEM])
    check_model_count(len(models))
    return models


def _refuse_metrics_as_models(sources: Mapping[str, Table], scores: Sequence[Field]) -> None:
    """Columns that several models have are their metrics, and are not to be ranked together."""
    holders = Counter(want for table in sources.values() for want in scores if want in table)
    for table in sources.values():
        held = [want for want in scores if want in table]
        if len(held) > 1 and any(holders[want] > 1 for want in held):
            raise InputError(
                f"--score: the models are {listing(list(sources))}, so the columns "
                f"{listing([want.name for want in held])} are different metrics, which cannot be "
                "ranked together. Run the command once for each."
            )


def _refuse_filters_as_samples(table: Table) -> None:
    if FILTER not in table:
        return
    frame = pl.DataFrame({"item": table[ITEM].values, "filter": table[FILTER].values})
    if frame.n_unique() > frame["item"].n_unique():
        names = frame["filter"].unique(maintain_order=True).to_list()
        raise table[FILTER].error(
            f"each item is there once for each of the filters {listing(names)}, and those are no "
            f"samples. Choose one, as in --where 'filter={names[0]}'."
        )


def _check_design(
    main: SuitePart, apart: Sequence[SuitePart], extras: Sequence[Field], asked: ScoreOptions
) -> None:
    design = [want.flag for want in extras if want.flag != "--group"]
    design += ["--human"] * bool(asked.human)
    if asked.human and not main.scoring.is_mean:
        raise InputError(f"--human: it corrects a mean of scores, and not {main.scoring.name}.")
    if apart and design:
        raise InputError(
            f"{design[0]}: it needs tasks on one scale. Choose some with --where task=NAME, or a "
            "metric that they share with --score."
        )
    for part in (main, *apart):
        runs = each_run(part.scores)[0].values()
        is_sampled = asked.pass_at or any(run.sizes.max() > 1 for run in runs)
        if is_sampled and not part.scoring.is_mean:
            raise InputError(f"{part.scoring.name} takes one sample of each item. Give one run.")
    if main.scoring.basis == "sample_weight" and "--weight" in design:
        raise InputError(f"--weight: {main.scoring.name} has weights of its own.")


def _check_pairing(has_ids: bool, tables: int, asked: ScoreOptions, options: ReadOptions) -> None:
    flags = {"--model": options.by, "--run": options.run, "--samples": asked.samples}
    for flag, given in (flags | {"--pass-at": max(asked.pass_at, default=1) > 1}).items():
        if given and not has_ids:
            raise InputError(f"{flag}: also pass --id, the column that names each row's item.")
    if tables > 1 and not (has_ids or options.by_row):
        raise InputError(
            "each file is a model. Pass --id COL to pair their rows, or --by-row if they are in "
            "the same order."
        )


def _read(
    opened: ScoreTables,
    columns: Mapping[Field, Sequence[Field]],
    by: Sequence[Field],
    extras: Sequence[Field],
) -> list[Selected]:
    """Each table with its KEY, and with those of the scores and extras that it holds."""
    tables, ids, scores = opened.tables, opened.ids, opened.scores
    tables[0].require([w for w in (*scores, *extras) if not any(t.holds([w]) for t in tables)])

    def read(table: OpenTable) -> Selected:
        held = [want for want in scores if table.holds([want])] or scores
        held = [want for score in held for want in columns[score]]
        beside = [want for want in (*extras, *opened.optional) if table.holds([want])]
        return table.read_keyed(list(dict.fromkeys([*held, *ids, *by, *beside])), ids)

    every = list(tracked(in_threads(read, tables), "Reading", len(tables)))
    refuse_absent_values(tables, (selected.occurring for selected in every))
    if not ids:
        refuse_other_sizes(tables, every)
    return every


def _scored(table: Table, asked: ScoreOptions, options: ReadOptions) -> Scored:
    column, scores = _finite(table, "--score")
    complete_rows([column], options.drop_missing or asked.missing is not Missing.ERROR)
    if asked.pass_at:
        is_graded = (scores != 0) & (scores != 1) & ~np.isnan(scores)
        _refuse(column, is_graded, "is neither 0 nor 1. For --pass-at, a sample passes or fails.")
    return Scored(table[ITEM].to_numpy(), scores)


def _labels(table: Table, count: int) -> Floats:
    labels = np.full(count, np.nan)
    labels[table[ITEM].to_numpy()] = _finite(table, "--human")[1]
    return labels


def _finite(table: Table, flag: str) -> tuple[Column, Floats]:
    (column,) = (cells for want, cells in table.items() if want.flag == flag)
    numbers = column.values.cast(pl.Float64).to_numpy()
    _refuse(column, np.isinf(numbers), "is not a finite number. Correct it.")
    return column, numbers


def _refuse(column: Column, bad: Bools, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise column.error(f"{column.values[row]} {problem}", row)
