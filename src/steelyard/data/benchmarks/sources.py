"""The FILE arguments as a table for each model: the logs of harnesses, or any other tables."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from steelyard.data.benchmarks.harnesses import LOG_NAME, models_in, read_log
from steelyard.data.benchmarks.lm_eval_logs import DOC_ID
from steelyard.data.benchmarks.logs import Log, Scoring, damaged
from steelyard.data.benchmarks.request import ScoreOptions
from steelyard.data.benchmarks.suites import (
    DOCUMENT,
    FILTER,
    ScoreTables,
    log_findings,
    open_suite,
    opened,
)
from steelyard.data.tables.files import open_file
from steelyard.data.tables.paths import file_arguments
from steelyard.data.tables.reading import open_tables
from steelyard.data.tables.request import Field, Kind, ReadOptions
from steelyard.data.tables.selection import OpenFile
from steelyard.data.text import STANDARD_INPUT, file_name, read_bytes, unpacked_name
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_BENCHMARK_MODELS
from steelyard.support.progress import tracked

_SUMMARY = re.compile(r"(results_\d{4}-.+|logs|listing|eval-set)\.json")


def open_scores(
    patterns: Sequence[str], asked: ScoreOptions, others: Sequence[Field], options: ReadOptions
) -> ScoreTables:
    """`others` are the columns that the user named, apart from ids and scores."""
    arguments = file_arguments(patterns)
    named = [*options.ids, *others, *(condition.column for condition in options.where)]
    columns = [*asked.columns, *(want.name for want in named)]
    paths = [path for argument in arguments for path in argument.files]
    logs = {
        path: log
        for path in tracked(paths, "Reading", len(paths))
        if options.records in (None, "samples")
        and (log := read_log(path, options.encoding, columns))
    }
    # A glob also matches the summaries that lie beside the logs.
    held = [(argument, [logs[p] for p in argument.files if p in logs]) for argument in arguments]
    plain = [argument for argument, inside in held if not (inside or _is_summary(argument.path))]
    if logs and not plain:
        # A folder's other files are passed over, but not one that a crash left empty.
        for path in paths:
            if path not in logs and LOG_NAME.fullmatch(os.path.basename(path)):
                raise damaged(path, "log")
        models = models_in([pair for pair in held if pair[1]])
        check_model_count(len(models))
        return open_suite(models, asked, [*named, DOCUMENT], options)
    check_model_count(len(arguments))
    if not asked.columns:
        first = (plain or arguments)[0]
        if first.path != STANDARD_INPUT and not read_bytes(first.files[0], 1):
            raise InputError(f"{first.files[0]}: the file is empty. Save the results again.")
        advice = " lm-evaluation-harness writes scores only with --log_samples."
        raise InputError(
            f"{file_name(first.path)}: pass --score COL, the column that holds each item's score."
            + advice * any(map(_is_summary, first.files))
        )
    return _open_plain(patterns, logs, asked, others, options)


def check_model_count(count: int) -> None:
    if count > MAX_BENCHMARK_MODELS:
        raise InputError(f"there are {count:,} models, and the limit is {MAX_BENCHMARK_MODELS}.")


def _is_summary(path: str) -> bool:
    return _SUMMARY.fullmatch(unpacked_name(os.path.basename(path))) is not None


def _open_plain(
    patterns: Sequence[str],
    logs: Mapping[str, Log],
    asked: ScoreOptions,
    others: Sequence[Field],
    options: ReadOptions,
) -> ScoreTables:
    """Tables, among which a log is one more with the same columns."""
    scores = [Field(name, Kind.NUMBER, "--score", takes_verdicts=True) for name in asked.columns]
    # The rows of lm-evaluation-harness may have come through a pipe or another format.
    optional = [DOCUMENT, FILTER] if DOC_ID in options.id_columns else []
    graded = {}

    def open_any(
        path: str, wanted: Sequence[Field], options: ReadOptions, room: int | None
    ) -> OpenFile | None:
        if path not in logs:
            return open_file(path, wanted, options, room)
        score = next((want for want in scores if logs[path].holds(want.name)), scores[0])
        graded[path] = logs[path].graded(score.name, options.where, bool(asked.pass_at))
        if not graded[path].scoring.is_mean:
            raise InputError(f"{path}: {score.name!r} can be compared only with other logs.")
        return opened(logs[path], graded[path], score, wanted, options)

    ids = options.ids
    wanted = [*ids, *others, *scores, *optional]
    tables = open_tables(patterns, wanted, replace(options, by_row=not ids), open_any)
    used = [(t.name, logs[file.path]) for t in tables for file in t.files if file.path in logs]
    findings = [f for name, log in used for f in log_findings(log, graded[log.path], name)]
    is_loss = asked.lower_is_better or any(g.scoring.better == "lower" for g in graded.values())
    return ScoreTables(
        tables,
        ids,
        scores,
        optional,
        {"": Scoring("score", "lower" if is_loss else "higher")},
        {name for name, log in used if log.has_samples},
        findings,
    )
