"""Which of the files are the logs of harnesses, and which model's run each belongs to."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from steelyard.content.findings import Finding
from steelyard.data.benchmarks.evalplus_logs import read_evalplus
from steelyard.data.benchmarks.helm_logs import read_helm
from steelyard.data.benchmarks.inspect_logs import read_inspect
from steelyard.data.benchmarks.lm_eval_logs import LmEvalLog, read_lm_eval, undated_task
from steelyard.data.benchmarks.logs import Log, is_allowed
from steelyard.data.tables.paths import Argument, model_names
from steelyard.data.tables.request import Condition
from steelyard.data.text import STANDARD_INPUT, is_packed, read_bytes, read_unpacked
from steelyard.support.errors import InputError, listing

T = TypeVar("T")

LOG_NAME = re.compile(
    r"(samples_.+\.jsonl|.+\.eval|\d{4}-\d\d-\d\dT.+\.json|per_instance_stats\.json)(\.(gz|bz2|xz|zstd?))?"
)
_START_BYTES = 1 << 20
_READERS = read_evalplus, read_inspect, read_lm_eval, read_helm


@dataclass(frozen=True)
class ModelLogs:
    """One model's logs. `path` is what messages call them."""

    name: str
    path: str
    is_named: bool
    logs: Sequence[Log]
    # Whether these are all the logs in their folder, and not some that were picked from it.
    is_whole: bool

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(log.task for log in self.logs))


def read_log(path: str, encoding: str, columns: Sequence[str]) -> Log | None:
    """None for any other file. A pipe can be read only once, and so is not looked at."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return None
    start = read_bytes(path, _START_BYTES)
    if is_packed(start):
        start = read_unpacked(path)[:_START_BYTES]
    # Without its zero bytes, UTF-16 spells the keys as UTF-8 does.
    start = start.replace(b"\0", b"")
    return next((log for read in _READERS if (log := read(path, start, encoding, columns))), None)


def models_in(arguments: Sequence[tuple[Argument, Sequence[Log]]]) -> list[ModelLogs]:
    """A named argument is a model. Other folders and files go by what their logs record."""
    places: list[tuple[Argument, str, Sequence[Log]]] = []
    loose: list[Log] = []
    for argument, logs in arguments:
        if argument.name is None and not os.path.isdir(argument.path):
            loose += logs
            continue
        if len(logs) > 1:
            logs = [replace(log, task=log.task or undated_task(log.path)) for log in logs]
        models = _split(logs, lambda log: log.model)
        if len(models) == 1:
            places.append((argument, logs[0].model if _goes_by_model(argument, logs) else "", logs))
        elif argument.name is None:
            places += [(Argument(_common(part), ()), part[0].model, part) for part in models]
        elif all(isinstance(log, LmEvalLog) for log in logs):
            # These record only their folders, and a model's tasks may have one each.
            places.append((argument, "", logs))
        else:
            raise InputError(
                f"{argument.path}: these logs would be read as one model, but are of "
                f"{listing([part[0].model for part in models])}. Leave out the name."
            )
    places += [(Argument(_common(part), ()), part[0].model, part) for part in _runs_among(loose)]
    order = {log.path: i for i, (_, logs) in enumerate(arguments) for log in logs}
    places.sort(key=lambda place: order[place[2][0].path])
    recorded = Counter(model for _, model, _ in places)
    named = [
        replace(argument, name=model) if model and recorded[model] == 1 else argument
        for argument, model, _ in places
    ]
    varied = _varied_tasks([logs for _, _, logs in places])
    return [
        ModelLogs(
            name,
            argument.path,
            argument.name is not None,
            _with_variants(logs, varied),
            os.path.isdir(arguments[order[logs[0].path]][0].path) or _are_all(logs),
        )
        for name, (argument, _, logs) in zip(model_names(named), places, strict=True)
    ]


def _are_all(logs: Sequence[Log]) -> bool:
    """Whether several files are all the logs in a folder, as those of a glob are."""
    paths = [Path(os.path.abspath(log.path)) for log in logs]
    beside = {path for path in paths[0].parent.iterdir() if LOG_NAME.fullmatch(path.name)}
    return len(paths) > 1 and beside <= set(paths)


def _goes_by_model(argument: Argument, logs: Sequence[Log]) -> bool:
    """A folder gives its name to the model, unless it holds a lone log that records one."""
    return argument.name is None and len(logs) == 1 and not isinstance(logs[0], LmEvalLog)


def _split(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    parts = defaultdict(list)
    for thing in things:
        parts[key(thing)].append(thing)
    return list(parts.values())


def _common(logs: Sequence[Log]) -> str:
    if len(logs) == 1:
        return logs[0].path
    return os.path.relpath(os.path.commonpath([os.path.abspath(log.path) for log in logs]))


def _runs_among(logs: Sequence[Log]) -> Iterator[list[Log]]:
    """Files of one model on different tasks are one run. Two on one task are two runs."""
    for of_model in _split(logs, lambda log: log.model if log.task and log.model else log.path):
        if len({log.task for log in of_model}) == 1:
            yield from ([log] for log in of_model)
        elif len({(log.task, log.variant) for log in of_model}) == len(of_model):
            yield of_model
        else:
            yield from _split(of_model, lambda log: os.path.dirname(os.path.abspath(log.path)))


def _varied_tasks(models: Sequence[Sequence[Log]]) -> set[str]:
    """The tasks that one model ran with several sets of arguments."""
    return {
        of_task[0].task
        for logs in models
        for of_task in _split(logs, lambda log: log.task)
        if len({log.variant for log in of_task}) > 1
    }


def _with_variants(logs: Sequence[Log], varied: set[str]) -> list[Log]:
    return [
        replace(log, task=f"{log.task} {log.variant}".strip()) if log.task in varied else log
        for log in logs
    ]


def latest_runs(model: ModelLogs) -> tuple[ModelLogs, list[Finding]]:
    """Of logs on the same items of a task, the last. Those on other items are parts of one run."""
    earlier = []
    for logs in _split(model.logs, lambda log: log.task):
        seen: set[str] = set()
        is_ordered = len({log.started for log in logs} - {""}) == len(logs)
        for log in sorted(logs, key=lambda log: log.started, reverse=True) if is_ordered else ():
            ids = {str(record.get(log.id_column)) for record in log.records}
            if seen and (ids & seen or not ids):
                earlier.append(log.path)
            else:
                seen |= ids
    message = (
        f"{model.name}: a later run of the same task replaces {listing(earlier)}. With --samples, "
        "all runs are samples of its items."
    )
    kept = replace(model, logs=[log for log in model.logs if log.path not in earlier])
    return kept, [Finding("earlier-runs-unused", model.name, message)] * bool(earlier)


def absent_tasks(model: ModelLogs, where: Sequence[Condition]) -> Iterator[Finding]:
    """The tasks that a folder's summary lists and --where keeps, and that it has no log of."""
    if model.is_whole:
        present = {log.task.removesuffix(f" {log.variant}") for log in model.logs}
        planned = (
            task
            for log in model.logs
            for task in log.planned_tasks
            if is_allowed(task, "task", where)
        )
        if absent := [task for task in dict.fromkeys(planned) if task not in present]:
            message = f"The run in {model.path} has no samples of {listing(absent)}."
            yield Finding("unfinished-run", model.name, message)
