"""The logs of harnesses as tables of scores, with one metric for each task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from steelyard.content.findings import Finding
from steelyard.data.benchmarks.harnesses import ModelLogs, absent_tasks, latest_runs
from steelyard.data.benchmarks.logs import (
    FINGERPRINT,
    Graded,
    Log,
    NoItemScoreError,
    Scoring,
    is_allowed,
)
from steelyard.data.benchmarks.request import ScoreOptions
from steelyard.data.tables.files import open_records
from steelyard.data.tables.reading import OpenTable
from steelyard.data.tables.records import read_decoded
from steelyard.data.tables.request import Condition, Field, Kind, ReadOptions
from steelyard.data.tables.selection import OpenFile
from steelyard.support.display import number, plural
from steelyard.support.errors import InputError, listing

DOCUMENT, FILTER = Field(FINGERPRINT, Kind.KEY, ""), Field("filter", Kind.KEY, "")
# Columns that the reader adds to a log's own.
TASK = Field("task", Kind.KEY, "--id")
SCORE = Field("item score", Kind.NUMBER, "--score", takes_verdicts=True)
BASIS = Field("item truth or length", Kind.NUMBER, "")
_ID = "item id"
_MOST_TASKS_NAMED = 3


@dataclass(frozen=True)
class ScoreTables:
    """`scorings` is by task, where "" stands for all items. `optional` columns may be absent."""

    tables: Sequence[OpenTable]
    ids: Sequence[Field]
    scores: Sequence[Field]
    optional: Sequence[Field]
    scorings: Mapping[str, Scoring]
    # The tables whose repeated ids are samples of one item.
    sampled: set[str] = field(default_factory=set)
    findings: Sequence[Finding] = ()

    @property
    def are_logs(self) -> bool:
        return SCORE in self.scores


def open_suite(
    models: Sequence[ModelLogs], asked: ScoreOptions, wanted: Sequence[Field], options: ReadOptions
) -> ScoreTables:
    """`wanted` are the columns that the user named, apart from the scores."""
    findings: list[Finding] = []
    if not asked.samples:
        latest = [latest_runs(model) for model in models]
        models, findings = [m for m, _ in latest], [f for _, notes in latest for f in notes]
    tasks = list(dict.fromkeys(task for model in models for task in model.tasks))
    # Lone tasks are paired by id if the user named them as models, or if one has no name.
    is_lone = len(tasks) == 1 or all(model.is_named for model in models) or "" in tasks
    has_tasks = not (is_lone and all(len(model.tasks) == 1 for model in models))
    if not has_tasks and len(named := [task for task in tasks if task]) > 1:
        message = (
            f"The logs are of different tasks: {listing(named)}. The comparison holds only if an "
            "id means the same item in each."
        )
        findings.append(Finding("different-tasks", None, message))
    by_task: dict[str, list[Log]] = {}
    for log in (log for model in models for log in model.logs):
        by_task.setdefault((log.task or "unnamed") if has_tasks else "", []).append(log)
    # The rows of the tasks that --where leaves out need no metric.
    unwanted = [task for task in by_task if not is_allowed(task, TASK.name, options.where)]
    skipped = {task: by_task.pop(task) for task in unwanted} if len(unwanted) < len(by_task) else {}
    raw = bool(asked.pass_at) or any(want.name == "epoch" for want in wanted)
    graded, scorings, notes = _graded_tasks(by_task, asked, options.where, raw)
    task_of = {log: task for task, logs in (by_task | skipped).items() for log in logs}
    for log in chain.from_iterable(skipped.values()):
        graded[log] = Graded(Scoring(""), dict.fromkeys(range(len(log.records))))
    ids = [] if options.by_row else [Field(_ID, Kind.KEY, "--id")]
    ids = [want for want in wanted if want.flag == "--id"] or ids
    ids = list(dict.fromkeys([TASK] * (has_tasks and bool(ids)) + ids))
    columns, tables = [*wanted, *ids, TASK, SCORE, BASIS], []
    for model in models:
        logs = [log for log in model.logs if log in graded]
        if not logs:
            raise InputError(f"{model.path}: it has no log of {listing(list(scorings))}.")
        files = [opened(log, graded[log], SCORE, columns, options, task_of[log]) for log in logs]
        tables.append(OpenTable(model.path, model.name, model.is_named, files, options))
        used = [log for log in logs if task_of[log] in scorings]
        findings += absent_tasks(model, options.where)
        findings += (f for log in used for f in log_findings(log, graded[log], model.name))
    sampled = {model.name for model in models if all(log.has_samples for log in model.logs)}
    optional = [DOCUMENT, BASIS, TASK] if has_tasks else [DOCUMENT, BASIS]
    return ScoreTables(tables, ids, [SCORE], optional, scorings, sampled, [*findings, *notes])


def opened(
    log: Log,
    graded: Graded,
    score: Field,
    wanted: Sequence[Field],
    options: ReadOptions,
    task: str = "",
) -> OpenFile:
    """The log's records, with their scores in the column `score`."""
    basis, label = graded.basis or {}, {TASK.name: task} if task else {}
    # The rows that --where leaves out stay until it does, so that it finds its values.
    subsets = log.values(log.subset_column).items() if log.subset_column else ()
    unwanted = (i for i, name in subsets if not is_allowed(name, log.subset_column, options.where))
    scores = {**dict.fromkeys(unwanted), **graded.scores}
    rows = (
        (
            log.lines[i] if log.lines else i + 1,
            {TASK.name: log.task, **log.records[i], **label}
            | {_ID: log.records[i].get(log.id_column), score.name: value, BASIS.name: basis.get(i)},
        )
        for i, value in scores.items()
    )
    records = read_decoded(rows, log.path, wanted, log.unit)
    return open_records(log.path, records, replace(options, decimal=None))


def log_findings(log: Log, graded: Graded, model: str) -> Iterator[Finding]:
    """Why a log's scores are not evidence enough for a gate."""
    if log.unfinished:
        yield Finding("unfinished-run", model, f"The run in {log.path} {log.unfinished}.")
    if graded.mismatch:
        reported, ours = map(number, graded.mismatch)
        message = (
            f"{log.path}: the harness reports {reported} for {graded.scoring}, but the items' "
            f"scores give {ours}. Either it is worked out in the task's own code, or the file was "
            "changed."
        )
        yield Finding("result-not-reproduced", model, message)


def _graded_tasks(
    by_task: Mapping[str, Sequence[Log]],
    asked: ScoreOptions,
    where: Sequence[Condition],
    raw: bool,
) -> tuple[dict[Log, Graded], dict[str, Scoring], list[Finding]]:
    graded: dict[Log, Graded] = {}
    scorings: dict[str, Scoring] = {}
    refusals: dict[str, InputError] = {}
    used = set()
    for task, logs in by_task.items():
        for metric in _candidates(logs, asked):
            try:
                of_task = {log: log.graded(metric, where, raw) for log in logs}
            except NoItemScoreError as error:
                if asked.columns:
                    raise
                refusals.setdefault(task, error)
                continue
            graded |= of_task
            scorings[task] = _agreed_scoring(of_task, asked)
            used.add(metric)
            break
    if not scorings:
        raise next(iter(refusals.values()))
    if unused := [name for name in asked.columns if name not in used]:
        raise InputError(
            f"--score: no task is scored by {listing(unused)}, since each takes the first of the "
            "names that it has. Run the command once for each metric."
        )
    findings = [] if asked.columns else list(_choices(by_task, scorings, graded))
    if left_out := [task for task in refusals if task not in scorings]:
        message = (
            f"Left out {listing(left_out)}: the harness works out each metric there from all items "
            "together, in a way that steelyard cannot repeat."
        )
        findings.append(Finding("tasks-left-out", None, message))
    return graded, scorings, findings


def _candidates(logs: Sequence[Log], asked: ScoreOptions) -> list[str]:
    """The metrics that all the logs of a task have, in the order of preference."""
    for log in logs:
        if not (log.metrics or asked.columns) or not log.records:
            ending = f" The run {log.unfinished}." if log.unfinished else ""
            raise InputError(
                f"{log.path}: this log has no scored samples.{ending} Run the task again with its "
                "samples logged and scored."
            )
    names = asked.columns or logs[0].metrics
    if shared := [name for name in names if all(log.holds(name) for log in logs)]:
        return shared
    lacking = next(log for log in logs if not log.holds(names[0]))
    raise InputError(
        f"{lacking.path}: it has no metric {listing(names)}, only {listing(lacking.metrics)}. "
        "Name one that every model has with --score. Repeat --score if the tasks differ."
    )


def _agreed_scoring(graded: Mapping[Log, Graded], asked: ScoreOptions) -> Scoring:
    (first, scoring), *others = ((log, one.scoring) for log, one in graded.items())
    for log, other in others:
        if str(other) != str(scoring) or other.metric is not scoring.metric:
            raise InputError(
                f"{first.path} is scored by {scoring} and {log.path} by {other}, which cannot be "
                "compared. Choose a filter or split that both have with --where, or take epochs "
                "as they are with --pass-at."
            )
    # Only some of the logs may have a results file that gives the direction.
    is_loss = asked.lower_is_better or any(one.scoring.better == "lower" for one in graded.values())
    return replace(scoring, better="lower") if is_loss else scoring


def _choices(
    by_task: Mapping[str, Sequence[Log]],
    scorings: Mapping[str, Scoring],
    graded: Mapping[Log, Graded],
) -> Iterator[Finding]:
    """Say which metric and filter were taken, where there was a choice or they differ."""
    firsts = [by_task[task][0] for task in scorings]
    tasks: dict[str, list[str]] = {}
    for task, scoring in scorings.items():
        tasks.setdefault(str(scoring), []).append(task)
    has_subsets = any(len(graded[log].scores) < len(log.records) for log in firsts)
    has_metrics = any(len(log.metrics) > 1 for log in firsts)
    is_plain = all(one.is_mean and not one.reducer for one in scorings.values())
    if len(tasks) == 1 and is_plain and not (has_subsets or has_metrics):
        return
    if "" in scorings:
        message = f"The score is {scorings['']}"
        message += f", of the metrics {listing(firsts[0].metrics)}." if has_metrics else "."
    else:
        parts = (f"{name} for {_some(names)}" for name, names in tasks.items())
        message = f"Each task has the score that its harness lists first: {'; '.join(parts)}."
    message += " --score picks another metric." * has_metrics
    message += " --where picks another filter or split." * has_subsets
    yield Finding("first-scorer", None, message)


def _some(tasks: Sequence[str]) -> str:
    return ", ".join(tasks) if len(tasks) <= _MOST_TASKS_NAMED else plural(len(tasks), "task")
