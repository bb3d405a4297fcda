"""A log of Inspect, .json or .eval, with a record for each sample and epoch."""

import json
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from steelyard.data.benchmarks.logs import (
    Graded,
    Log,
    Record,
    Scoring,
    beside,
    is_number,
    mismatch,
    read_json,
    refusing_damage,
)
from steelyard.data.tables.request import Condition
from steelyard.data.text import read_bytes
from steelyard.support.errors import InputError

# Inspect compresses with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_KIND = "Inspect log"
_ZIP_START = b"PK\x03\x04"
_FIRST_MEMBERS = b"_journal/", b"header.json", b"samples/", b"summaries.json"
_JSON_KEYS = re.compile(rb'"eval"\s*:\s*\{'), re.compile(rb'"(run|eval)_id"\s*:|"status"\s*:')
_SAMPLE_KEYS = "id", "epoch", "target", "metadata", "scores", "invalidation"
# As Inspect turns grades into numbers.
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_WORDS = {"yes": 1, "true": 1, "no": 0, "false": 0}
_SPREADS = "stderr", "bootstrap_stderr", "std", "var"
_MEAN = "mean"


@dataclass(frozen=True)
class _View:
    """One score under one epoch reducer: the log's result, and each sample's reduced value."""

    column: str
    reducer: str
    reported: float | None
    reduced: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class InspectLog(Log):
    # The headline is first.
    views: Sequence[_View] = ()

    def graded(self, metric: str, where: Sequence[Condition], raw: bool) -> Graded:
        name = re.sub(r"^scores\.(.+)\.value$", r"\1", metric)
        scores = self.values(name)
        view = next((view for view in self.views if view.column == name), None)
        if view is None or raw:
            return Graded(Scoring(name), scores)
        ids = [str(record["id"]) for record in self.records]
        plain = _mean_of_samples(ids, scores)
        if view.reducer == _MEAN and not mismatch(view.reported, plain):
            return Graded(Scoring(name), scores)
        # The log's reductions hold what any reducer, with any value_to_float, made of the epochs.
        reduced = {i: view.reduced.get(sample) for i, sample in enumerate(ids)}
        value = _mean_of_samples(ids, reduced)
        if view.reducer == _MEAN and mismatch(view.reported, value):
            return Graded(Scoring(name), scores, mismatch=mismatch(view.reported, plain))
        scoring = Scoring(name, reducer="" if view.reducer == _MEAN else view.reducer)
        if not view.reduced:
            return Graded(scoring, scores, mismatch=mismatch(view.reported, plain))
        # A sample that lost an epoch has no value under its reducer.
        lost = {ids[i] for i, score in scores.items() if score is None}
        kept = {i: None if ids[i] in lost else score for i, score in reduced.items()}
        return Graded(scoring, kept, mismatch=mismatch(view.reported, value))


def _mean_of_samples(ids: Sequence[str], scores: Mapping[int, Any]) -> float:
    epochs = defaultdict(list)
    for position, score in scores.items():
        if is_number(score):
            epochs[ids[position]].append(score)
    return fmean(map(fmean, epochs.values())) if epochs else float("nan")


def read_inspect(path: str, start: bytes, encoding: str, columns: Sequence[str]) -> Log | None:
    """None unless this is a log of Inspect. `columns` are those that will be asked for."""
    with refusing_damage(path, _KIND):
        if read_bytes(path, len(_ZIP_START)) == _ZIP_START:
            if not (path.endswith(".eval") or any(name in start[:80] for name in _FIRST_MEMBERS)):
                return None
            in_full = bool(set(columns) - {"id", "epoch"})
            return _log(path, _unzipped(path, in_full), encoding)
        if not all(key.search(start) for key in _JSON_KEYS):
            return None
        try:
            document = read_json(path, encoding)
        except json.JSONDecodeError as error:
            # JSON Lines may have such keys too.
            if error.msg == "Extra data":
                return None
            raise
        # The listing that eval_set writes has such keys only under each log's name.
        is_log = isinstance(document, dict) and "status" in document and "eval" in document
        return _log(path, document, encoding) if is_log else None


def _unzipped(path: str, in_full: bool) -> Record:
    """The summaries have every score, but cut long metadata short. The samples are large."""
    faults = zipfile.BadZipFile, ZstdError, zlib.error, EOFError, OSError, RuntimeError
    with refusing_damage(path, _KIND, *faults), zipfile.ZipFile(path) as archive:
        names = dict.fromkeys(archive.namelist())
        if "header.json" not in names:
            raise InputError(
                f"{path}: this Inspect run has not ended. Wait for it, or finish it with "
                "`inspect eval-retry`."
            )

        def member(name: str) -> Any:
            return json.loads(archive.read(name)) if name in names else []

        samples = member("summaries.json")
        if in_full or not samples:
            whole = (member(name) for name in names if re.fullmatch(r"samples/.+\.json", name))
            samples += [{key: sample.get(key) for key in _SAMPLE_KEYS} for sample in whole]
        reductions = member("reductions.json")
        return {"reductions": reductions, **member("header.json"), "samples": samples}


def _log(path: str, document: Record, encoding: str) -> InspectLog:
    # A sample that was run again is logged again.
    latest = {(sample["id"], sample["epoch"]): sample for sample in document.get("samples") or ()}
    samples, run = list(latest.values()), document["eval"]
    scores = [dict(_scores(sample.get("scores") or {})) for sample in samples]
    names = list(dict.fromkeys(name for of_sample in scores for name in of_sample))
    records = [
        {**(sample.get("metadata") or {}), **dict.fromkeys(names), **of_sample}
        | {key: sample.get(key) for key in ("id", "epoch", "target", "metadata")}
        | {f"scores.{name}.value": value for name, value in of_sample.items()}
        for sample, of_sample in zip(samples, scores, strict=True)
    ]
    views = _views(document, names)
    arguments = run.get("task_args_passed") or run.get("task_args") or {}
    return InspectLog(
        path,
        str(run["model"]),
        str(run["task"]),
        str(run.get("created", "")),
        list(dict.fromkeys([*(view.column for view in views), *names])),
        records,
        _unfinished(document, samples),
        " ".join(f"{key}:{value}" for key, value in sorted(arguments.items())),
        _planned_tasks(path, run, encoding),
        views=views,
    )


def _planned_tasks(path: str, run: Record, encoding: str) -> list[str]:
    for file in beside(path, "eval-set.json"):
        with refusing_damage(file, "list of tasks"):
            plan = read_json(file, encoding)
            if plan["eval_set_id"] == run.get("eval_set_id"):
                return [task["name"] for task in plan["tasks"] if task["model"] == run["model"]]
    return []


def _unfinished(document: Record, samples: Sequence[Record]) -> str:
    run = document["eval"]
    listed = len((run.get("dataset") or {}).get("sample_ids") or ())
    planned = (document.get("results") or {}).get("total_samples")
    planned = planned or listed * ((run.get("config") or {}).get("epochs") or 1)
    if document["status"] != "success":
        return f"has status {document['status']!r}, and may lack items"
    if len(samples) < planned:
        return f"has {len(samples):,} of its {planned:,} samples"
    if document.get("invalidated") or any(sample.get("invalidation") for sample in samples):
        return "has samples that were invalidated"
    return ""


def _views(document: Record, names: Sequence[str]) -> list[_View]:
    """Each score that the header lists, with the headline first."""
    run, results = document["eval"], document.get("results") or {}
    declared = run.get("headline_metric") or {}
    headline = results.get("headline") or declared
    # A run that failed has no results, and lists only its scorers.
    reducer, *_ = (run.get("config") or {}).get("epochs_reducer") or [_MEAN]
    listed = results.get("scores") or [
        {"name": scorer["name"].rpartition("/")[2], "reducer": reducer}
        for scorer in run.get("scorers") or ()
    ]
    reductions = document.get("reductions") or results.get("sample_reductions") or ()
    views = []
    for score in sorted(listed, key=lambda score: not _is_headline(score, headline)):
        scorer = score.get("scorer", score["name"])
        column = next((c for c in (f"{scorer}.{score['name']}", scorer) if c in names), None)
        if column is None:
            continue
        # Logs leave the name out where there is only the one reducer.
        name = score.get("reducer") or reducer
        reduced = {
            str(sample["sample_id"]): dict(_scores({scorer: sample})).get(column)
            for entry in reductions
            if (entry["scorer"], entry.get("reducer") or reducer) == (scorer, name)
            for sample in entry["samples"]
        }
        metric = declared.get("metric") if _is_headline(score, headline) else None
        views.append(_View(column, name, _reported(score.get("metrics") or {}, metric), reduced))
    return views


def _is_headline(score: Record, headline: Record) -> bool:
    has = {"scorer": score.get("scorer", score["name"]), "score": score["name"]}
    has["reducer"] = score.get("reducer")
    metric, metrics = headline.get("metric"), score.get("metrics")
    has_metric = metric is None or metrics is None or metric in metrics
    return has_metric and all(headline.get(key) in (None, value) for key, value in has.items())


def _reported(metrics: Mapping[str, Record], declared: str | None) -> float | None:
    """The declared metric or else the first, which for a metric by group is that of all groups."""
    names = [name for name in metrics if name not in _SPREADS]
    if names and "all" in names and names[0] not in ("accuracy", _MEAN):
        names = ["all"]
    name = declared if declared in metrics else next(iter(names), None)
    return None if name is None else metrics[name].get("value")


def _scores(by_scorer: Record) -> Iterator[tuple[str, Any]]:
    for scorer, score in by_scorer.items():
        if isinstance(value := score["value"], dict):
            yield from ((f"{scorer}.{key}", _number(part)) for key, part in value.items())
        else:
            yield scorer, _number(value)


def _number(value: Any) -> Any:
    """None for a sample that was left unscored. Other text stays, to be refused in its place."""
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return _GRADES.get(value, _WORDS.get(value.lower(), value))
    return value if value == value else None
