"""Each model's scores on the same items, from a file, a column or a --model value for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from steelyard.data.benchmarks.harnesses import Harnesses, filters_as_samples
from steelyard.data.benchmarks.items import (
    ID,
    ITEM,
    Scored,
    different_items,
    number_items,
    of_each_item,
)
from steelyard.data.benchmarks.repeats import repeated_id
from steelyard.data.benchmarks.request import Missing, ScoreOptions
from steelyard.data.tables.cells import complete_rows
from steelyard.data.tables.columns import Column, Table
from steelyard.data.tables.pairing import compound_key, split_by_model
from steelyard.data.tables.paths import file_arguments
from steelyard.data.tables.predictions import Predictions, name_models
from steelyard.data.tables.reading import OpenTable, open_tables
from steelyard.data.tables.request import Kind, ReadOptions, Wanted
from steelyard.data.tables.selection import Selected
from steelyard.data.tables.stacked_runs import split_by_run
from steelyard.data.text import file_name
from steelyard.results import Finding
from steelyard.summaries.item_scores import Sampled
from steelyard.support.arrays import Bools
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing
from steelyard.support.limits import MAX_BENCHMARK_MODELS
from steelyard.support.parallel import in_threads
from steelyard.support.progress import tracked


@dataclass(frozen=True)
class Benchmark(Predictions):
    """`shared` has a row for each item. `findings` say what was done to the scores."""

    scores: dict[str, Sampled]
    findings: list[Finding]


def read_benchmark(
    patterns: Sequence[str],
    asked: ScoreOptions,
    extras: Sequence[Wanted],
    options: ReadOptions,
    run_name: Callable[[str, int], str],
) -> Benchmark:
    harnesses, arguments = Harnesses(options), file_arguments(patterns)
    if len(arguments) > MAX_BENCHMARK_MODELS:
        raise _too_many(len(arguments))
    ids, scores, findings = _columns(harnesses, arguments[0].files[0], asked, options)
    by = [Wanted(options.model_column, Kind.LABEL, "--model")] if options.model_column else []
    run = [Wanted(asked.run_column, Kind.LABEL, "--run")] if asked.run_column else []
    _check_pairing(bool(ids), len(arguments), asked, options)
    options = replace(options, by_row=not ids)
    tables = open_tables(patterns, [*ids, *by, *run, *scores, *extras], options, harnesses.open)
    if by and any(table.is_named for table in tables):
        raise InputError("--model and NAME=FILE both name the models. Use one of them.")
    names, read = harnesses.model_names(tables), _read(tables, ids, [*by, *run], scores, extras)
    rows = [found.table for found in read]
    items = number_items(rows)
    sources, origins = dict(zip(names, rows, strict=True)), dict(zip(names, tables, strict=True))
    if by:
        sources = split_by_model(sources, by[0], MAX_BENCHMARK_MODELS)
    for name, source in sources.items():
        table = origins.get(name, tables[0])
        for own in () if harnesses.logs_of(table) else _runs(source, run):
            if np.bincount(own[ITEM].to_numpy()).max() > 1:
                if not (asked.samples or asked.pass_at):
                    raise repeated_id(own[ID], table, [*ids, *by, *run], scores)
                findings += filters_as_samples(table)
    by_column = len(tables) == 1 and not (by or tables[0].is_named or harnesses.logs_of(tables[0]))
    models = name_models(sources, {w.name: [w] for w in scores}, not by_column, [ITEM, *run])
    if len(models) > MAX_BENCHMARK_MODELS:
        raise _too_many(len(models))
    shared = {want: of_each_item(rows, want, items) for want in extras}
    scored = {
        run_name(model, index): _scored(own, asked, options)
        for model, table in models.items()
        for index, own in enumerate(_runs(table, run))
    }
    scored, kept, dropped, said = _lined_up(scored, items, asked)
    if (complete := complete_rows(list(shared.values()), options.drop_missing)) is not None:
        dropped += int(kept.sum() - kept[complete].sum())
        kept &= np.isin(np.arange(len(kept)), complete)
    if not kept.any():
        raise InputError("no item has a score from every model. Check --id and --score.")
    filtered = sum(found.filtered for found in read)
    return Benchmark(
        {want: column.take(np.flatnonzero(kept)) for want, column in shared.items()},
        {},
        None,
        dropped,
        {model: own.sampled(kept) for model, own in scored.items()},
        [*said, *findings, *harnesses.cautions()],
        matched=sum(found.size for found in read) - filtered,
        filtered=filtered,
    )


def _runs(table: Table, run: Sequence[Wanted]) -> list[Table]:
    if not run:
        return [table]
    complete_rows([table[run[0]]], drop_missing=False)
    return list(split_by_run(table, run[0]).values())


def _too_many(count: int) -> InputError:
    return InputError(f"there are {count:,} models, and the limit is {MAX_BENCHMARK_MODELS}.")


def _columns(
    harnesses: Harnesses, path: str, asked: ScoreOptions, options: ReadOptions
) -> tuple[list[Wanted], list[Wanted], list[Finding]]:
    """The columns of the id and of the scores. The first file tells those that were not named."""
    ids, scores, findings = list(dict.fromkeys(options.id_columns)), asked.columns, []
    if not (ids and scores):
        usual_ids, usual = harnesses.usual_columns(path)
        ids = ids or ([] if options.by_row else usual_ids)
        if not scores and len(usual) > 1 and harnesses.log(path):
            message = f"This is the first of the scorers {listing(usual)}. --score picks another."
            findings.append(Finding("first-scorer", None, message))
        elif not scores and len(usual) != 1:
            there = f" It has the metrics {listing(usual)}." if usual else ""
            problem = f"pass --score COL, the column that holds each item's score.{there}"
            raise InputError(f"{file_name(path)}: {problem}")
        scores = scores or usual[:1]
    keys = [Wanted(name, Kind.KEY, "--id") for name in ids]
    return keys, [Wanted(name, Kind.NUMBER, "--score") for name in scores], findings


def _check_pairing(has_ids: bool, tables: int, asked: ScoreOptions, options: ReadOptions) -> None:
    flags = {"--model": options.model_column, "--run": asked.run_column, "--samples": asked.samples}
    for flag, given in (flags | {"--pass-at": max(asked.pass_at, default=1) > 1}).items():
        if given and not has_ids:
            raise InputError(f"{flag}: also pass --id, the column that names each row's item.")
    if tables > 1 and not (has_ids or options.by_row):
        raise InputError(
            "each file is a model. Pass --id COL to pair their rows, or --by-row if they are in "
            "the same order."
        )


def _read(
    tables: Sequence[OpenTable],
    ids: Sequence[Wanted],
    by: Sequence[Wanted],
    scores: Sequence[Wanted],
    extras: Sequence[Wanted],
) -> list[Selected]:
    """Each table with its ID, and with those of the scores and extras that it holds."""
    tables[0].require([w for w in (*scores, *extras) if not any(t.holds([w]) for t in tables)])

    def read(table: OpenTable) -> Selected:
        held = [want for want in scores if table.holds([want])] or scores
        found = table.read([*held, *ids, *by, *(w for w in extras if table.holds([w]))])
        if not found.table:
            raise table.no_rows(found.filtered)
        if ids:
            found.table[ID] = compound_key([found.table[want] for want in ids])
        else:
            found.table[ID] = found.table[held[0]].holding(pl.Series(found.positions + 1))
        return found

    every = list(tracked(in_threads(read, tables), "Reading", len(tables)))
    for table, found in zip(tables, every, strict=True):
        if not ids and found.size != every[0].size:
            raise InputError(
                f"--by-row: {file_name(tables[0].path)} has {every[0].size:,} rows and "
                f"{file_name(table.path)} has {found.size:,}. Give both the same rows, or use --id."
            )
    return every


def _scored(table: Table, asked: ScoreOptions, options: ReadOptions) -> Scored:
    (column,) = (own for want, own in table.items() if want.flag == "--score")
    complete_rows([column], options.drop_missing or asked.missing is not Missing.ERROR)
    scores = column.values.cast(pl.Float64).to_numpy()
    _refuse(column, np.isinf(scores), "is not a finite number. Correct it.")
    if asked.pass_at:
        is_graded = (scores != 0) & (scores != 1) & ~np.isnan(scores)
        _refuse(column, is_graded, "is neither 0 nor 1. For --pass-at, a sample passes or fails.")
    return Scored(table[ITEM].to_numpy(), scores)


def _refuse(column: Column, bad: Bools, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise column.error(f"{column.values[row]} {problem}", row)


def _lined_up(
    scored: Mapping[str, Scored], items: pl.Series, asked: ScoreOptions
) -> tuple[dict[str, Scored], Bools, int, list[Finding]]:
    """The models without gaps, the items to keep, the rows without a score, and what was done."""
    count = len(items)
    present = {model: own.sizes(count) > 0 for model, own in scored.items()}
    shared = np.logical_and.reduce(list(present.values()))
    if not (shared.all() if asked.missing is Missing.ERROR else shared.any()):
        raise different_items(present, items)
    if asked.missing is Missing.ZERO:
        samples = min(max(asked.pass_at, default=1), max(len(own.items) for own in scored.values()))
        filled = {model: own.with_zeros(count, samples) for model, own in scored.items()}
        return filled, np.ones(count, bool), 0, list(_zeros(scored, present, asked))
    known = {model: own.where(~np.isnan(own.scores)) for model, own in scored.items()}
    dropped = sum(len(scored[model].items) - len(own.items) for model, own in known.items())
    kept = np.logical_and.reduce([own.sizes(count) > 0 for own in known.values()])
    message = (
        f"Kept the {kept.sum():,} of {plural(count, 'item')} that every model has a score for, "
        f"and dropped {count - kept.sum():,}."
    )
    return known, kept, dropped, [Finding("items-dropped", None, message)] * (not kept.all())


def _zeros(
    scored: Mapping[str, Scored], present: Mapping[str, Bools], asked: ScoreOptions
) -> Iterator[Finding]:
    warning = " Lower is better, so that may reward it for failing. --missing drop would not."
    for model, own in scored.items():
        gaps = {"absent item": (~present[model]).sum(), "missing score": np.isnan(own.scores).sum()}
        if counts := [plural(amount, noun) for noun, amount in gaps.items() if amount]:
            message = f"{model}: {' and '.join(counts)} scored zero."
            yield Finding("items-scored-zero", model, message + warning * asked.lower_is_better)
