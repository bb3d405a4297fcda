"""What the files of evaluation harnesses say for themselves: ids, scores and models' names."""

import contextlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from steelyard.data.benchmarks.inspect_logs import Log, read_log
from steelyard.data.tables.files import OpenFile, open_file
from steelyard.data.tables.reading import OpenTable
from steelyard.data.tables.request import ReadOptions, Wanted
from steelyard.data.text import STANDARD_INPUT, decoded, is_packed, read_bytes, read_unpacked
from steelyard.results import Finding
from steelyard.support.errors import InputError, listing

_START_BYTES = 1 << 14
_LM_EVAL_ID = "doc_id"
# lm-evaluation-harness names a file after the task and the time, and its folder after the model.
_LM_EVAL_NAME = re.compile(r"samples_.+_\d{4}-\d\d-\d\dT[\d.-]+")


class Harnesses:
    """Opens files of any kind, and remembers the logs of Inspect among them."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._logs: dict[str, Log | None] = {}

    def log(self, path: str) -> Log | None:
        if path not in self._logs:
            is_whole = self._options.records in (None, "samples")
            start = _start(path) if is_whole else b""
            self._logs[path] = read_log(path, start, self._options.encoding)
        return self._logs[path]

    def open(
        self, path: str, wanted: Sequence[Wanted], options: ReadOptions, room: int | None
    ) -> OpenFile | None:
        log = self.log(path)
        return log.opened(wanted, options) if log else open_file(path, wanted, options, room)

    def usual_columns(self, path: str) -> tuple[list[str], Sequence[str]]:
        """The columns of a harness's file that hold the id, and those that hold scores."""
        if log := self.log(path):
            return ["id"], log.scores
        metrics = _lm_eval_metrics(path, self._options.encoding)
        return ([], []) if metrics is None else ([_LM_EVAL_ID], metrics)

    def logs_of(self, table: OpenTable) -> list[Log]:
        logs = [log for file in table.files if (log := self.log(file.path))]
        runs = list(dict.fromkeys(f"{log.model} on {log.task}" for log in logs))
        if len(runs) > 1:
            raise InputError(
                f"{table.path}: these logs would be read as one model, but are of {listing(runs)}. "
                "Name each log as a FILE of its own."
            )
        return logs

    def model_names(self, tables: Sequence[OpenTable]) -> list[str]:
        """The model that a file records, unless it was given a name or another has the same."""
        names = list(map(self._recorded, tables))
        times = Counter(names)
        names = [own if times[own] == 1 else t.name for own, t in zip(names, tables, strict=True)]
        return names if len(set(names)) == len(names) else [table.name for table in tables]

    def _recorded(self, table: OpenTable) -> str:
        logs = self.logs_of(table)
        if logs or table.is_named:
            return table.name if table.is_named else logs[0].model
        is_dated = _LM_EVAL_NAME.fullmatch(table.name)
        return (is_dated and Path(os.path.abspath(table.path)).parent.name) or table.name

    def cautions(self) -> Iterator[Finding]:
        logs = [log for log in self._logs.values() if log]
        for log in logs:
            if log.status != "success":
                message = f"The run in {log.path} has status {log.status!r}, and may lack items."
                yield Finding("unfinished-run", None, message)
        if len(tasks := list(dict.fromkeys(log.task for log in logs))) > 1:
            message = (
                f"The logs are of different tasks: {listing(tasks)}. The comparison holds only "
                "if an id means the same item in each."
            )
            yield Finding("different-tasks", None, message)


def filters_as_samples(table: OpenTable) -> Iterator[Finding]:
    """For a table whose repeated ids are taken as samples."""
    start = _start(table.files[0].path) if len(table.files) == 1 else b""
    if all(f'"{key}":'.encode() in start for key in (_LM_EVAL_ID, "filter")):
        message = (
            f"{table.path} may repeat each item once for each filter, and those are no samples. "
            "If so, choose one with --where filter=NAME."
        )
        yield Finding("filters-as-samples", None, message)


def _start(path: str) -> bytes:
    """The first bytes. A pipe can be read only once, and so is not looked at."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return b""
    start = read_bytes(path, _START_BYTES)
    return read_unpacked(path)[:_START_BYTES] if is_packed(start) else start


def _lm_eval_metrics(path: str, encoding: str) -> list[str] | None:
    """None unless this is a samples file of lm-evaluation-harness."""
    if _LM_EVAL_ID.encode() not in _start(path).replace(b"\0", b""):
        return None
    text, record = decoded(read_unpacked(path), path, encoding), None
    with contextlib.suppress(ValueError, RecursionError):
        record, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    if not (record and _LM_EVAL_ID in record and record.keys() & {"metrics", "filtered_resps"}):
        return None
    if isinstance(record.get("metrics"), list):
        return list(map(str, record["metrics"]))
    # Older versions do not list them.
    numeric = (key for key, value in record.items() if isinstance(value, int | float))
    return [key for key in numeric if key not in (_LM_EVAL_ID, "target")]
