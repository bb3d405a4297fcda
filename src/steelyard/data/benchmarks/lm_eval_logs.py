"""A samples file of lm-evaluation-harness, with what the results file beside it says."""

import contextlib
import glob
import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from steelyard.data.benchmarks.logs import (
    Graded,
    Log,
    NoItemScoreError,
    Record,
    Scoring,
    beside,
    first_allowed,
    is_number,
    mismatch,
    read_json,
    refusing_damage,
)
from steelyard.data.tables.records import json_records
from steelyard.data.tables.request import Condition
from steelyard.data.text import read_text, unpacked_name
from steelyard.metrics.item_scores import mean_score
from steelyard.metrics.labels import dice, mcc
from steelyard.metrics.log_probs import bits_per_byte, perplexity_from_log_probs
from steelyard.support.errors import InputError, listing

DOC_ID = "doc_id"
_DATED = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d-]+(\.\d+)?)\..+")
_UNDATED = re.compile(r"samples_(?P<task>.+?)\.jsonl?(\.\w+)?")
_NO_FILTER = "none"
# Prompts and answers are most of a file, and are kept only if a column of theirs is asked for.
_BULKY = "arguments", "resps"

# What the harness assumes where there is no results file to say so.
_LOSSES = re.compile(r".*perplexity|bits_per_byte|brier_score|mae|r?mse|[tcw]er")
_USUAL_AGGREGATIONS = {
    "mcc": "matthews_corrcoef",
    "word_perplexity": "weighted_perplexity",
    "byte_perplexity": "weighted_perplexity",
}


def _brier(entry: Any) -> tuple[float, None]:
    truth, chances = entry
    if isinstance(chances, str):
        # As NumPy prints an array.
        chances = chances.strip("[]").split()
    return sum((float(p) - (i == int(truth))) ** 2 for i, p in enumerate(chances)), None


def _pair(entry: Any) -> tuple[float, float]:
    first, second = entry
    return float(first), float(second)


def _share_met(entry: Any) -> tuple[float, float]:
    if not (entry and all(isinstance(met, bool) for met in entry)):
        raise ValueError
    return sum(entry) / len(entry), len(entry)


@dataclass(frozen=True)
class _Aggregation:
    """`numbers` takes an item's entry to its score, and to the number for the argument `basis`."""

    metric: Callable[..., Any]
    basis: str | None
    numbers: Callable[[Any], tuple[Any, float | None]]


_MEAN = _Aggregation(mean_score, None, lambda entry: (entry, None))
_PERPLEXITY = _Aggregation(perplexity_from_log_probs, "n_tokens", lambda entry: (float(entry), 1))
# IFEval's instruction level: every instruction counts once, whichever prompt it is in.
_POOLED_CHECKS = _Aggregation(mean_score, "sample_weight", _share_met)
_OF_PAIRS = {
    "weighted_perplexity": _Aggregation(perplexity_from_log_probs, "n_tokens", _pair),
    "bits_per_byte": _Aggregation(bits_per_byte, "n_bytes", _pair),
    "matthews_corrcoef": _Aggregation(mcc, "y_true", lambda entry: _pair(entry)[::-1]),
    # The harness's F1 is 0 without a true positive, as the count form is.
    "f1": _Aggregation(dice, "y_true", lambda entry: _pair(entry)[::-1]),
    "brier_score": _Aggregation(mean_score, None, _brier),
}


@dataclass(frozen=True, eq=False)
class LmEvalLog(Log):
    id_column = DOC_ID
    subset_column = "filter"
    unit = "line"
    has_samples = False

    # This task's part of each section of the results file.
    summary: Mapping[str, Any] = field(default_factory=dict)

    def graded(self, metric: str, where: Sequence[Condition], raw: bool) -> Graded:
        filters = [str(record.get("filter", _NO_FILTER)) for record in self.records]
        chosen = first_allowed(list(dict.fromkeys(filters)), self.subset_column, where)
        entries = {i: entry for i, entry in self.values(metric).items() if filters[i] == chosen}
        known = {i: entry for i, entry in entries.items() if entry is not None and entry == entry}
        aggregation = self._aggregation(metric, list(known.values()))
        try:
            numbers = {i: aggregation.numbers(entry) for i, entry in known.items()}
        except (ValueError, TypeError):
            raise NoItemScoreError(
                f"{self.path}: the harness works out {metric!r} from all items together, in a way "
                f"that steelyard cannot repeat. Name another of {listing(self.metrics)} with "
                "--score. For translations, use `steelyard bleu`."
            ) from None
        higher = self.summary.get("higher_is_better", {}).get(metric)
        is_loss = _LOSSES.fullmatch(metric) if higher is None else not higher
        scoring = Scoring(
            metric,
            "lower" if is_loss else "higher",
            aggregation.metric,
            aggregation.basis,
            "" if chosen == _NO_FILTER else chosen,
        )
        scores = {i: numbers[i][0] if i in numbers else None for i in entries}
        basis = {i: second for i, (_, second) in numbers.items() if second is not None}
        graded = Graded(scoring, scores, basis or None)
        reported = self.summary.get("results", {}).get(f"{metric},{chosen}")
        if self.unfinished or not is_number(reported):
            return graded
        return replace(graded, mismatch=mismatch(reported, _value(graded)))

    def _aggregation(self, metric: str, entries: Sequence[Any]) -> _Aggregation:
        declared = self.summary.get("configs", {}).get("metric_list") or ()
        names = (one.get("aggregation") for one in declared if one.get("metric") == metric)
        name = str(next(names, None) or _USUAL_AGGREGATIONS.get(metric, metric))
        if any(isinstance(entry, list | dict) for entry in entries):
            return _OF_PAIRS.get(name, _POOLED_CHECKS)
        return _PERPLEXITY if name == "perplexity" else _MEAN


def _value(graded: Graded) -> float:
    scoring, basis = graded.scoring, list((graded.basis or {}).values())
    # The harness writes NumPy's numbers and booleans as text.
    spelled = (str(score) for score in graded.scores.values() if score is not None)
    with contextlib.suppress(ValueError):
        scores = [float({"True": 1, "False": 0}.get(text, text)) for text in spelled]
        if scoring.basis == "y_true":
            return float(scoring.metric(basis, scores, if_undefined=0))
        return float(scoring.metric(scores, **({scoring.basis: basis} if scoring.basis else {})))
    return math.nan


def read_lm_eval(path: str, start: bytes, encoding: str, columns: Sequence[str]) -> Log | None:
    """None unless this is a samples file. `columns` are those that will be asked for."""
    if not re.match(rb'\W*\{.*"doc_id"', start, re.DOTALL):
        return None
    read = json_records(read_text(path, encoding), path, json.JSONDecoder())
    try:
        start_line, first = next(read)
    except InputError:
        return None
    if not (DOC_ID in first and first.keys() & {"metrics", "filtered_resps"}):
        return None
    unused = [key for key in _BULKY if not any(name.startswith(key) for name in columns)]
    lines, records = [], []
    for line, record in chain([(start_line, first)], read):
        lines.append(line)
        records.append({key: value for key, value in record.items() if key not in unused})
    with refusing_damage(path, "samples file"):
        lacking = _unfinished(records)
        log = LmEvalLog(path, "", "", "", _metrics(records), records, lacking, lines=lines)
    return _with_results(log, encoding)


def _metrics(records: Sequence[Record]) -> list[str]:
    if isinstance(records[0].get("metrics"), list):
        return list(dict.fromkeys(str(name) for one in records for name in one.get("metrics", ())))
    # Older versions do not list them, and write them after the keys that every record has.
    fixed = {DOC_ID, "target", "filtered_resps", *_BULKY}
    scored = (key for key, value in records[0].items() if isinstance(value, int | float | list))
    return [key for key in scored if key not in fixed]


def _unfinished(records: Sequence[Record], planned: int = 0) -> str:
    """Every filter must have every item."""
    present = {(str(record.get("filter")), str(record.get(DOC_ID))) for record in records}
    count = min(Counter(name for name, _ in present).values())
    planned = max(planned, len({item for _, item in present}))
    return f"has {count:,} of its {planned:,} items" if count < planned else ""


def _with_results(log: LmEvalLog, encoding: str) -> LmEvalLog:
    """The harness names a file after the task and the time, and its folder after the model."""
    path = Path(os.path.abspath(log.path))
    dated = _DATED.fullmatch(path.name)
    if dated:
        log = replace(log, model=path.parent.name, task=dated["task"], started=dated["date"])
    pattern = f"*_{glob.escape(dated['date'])}.json" if dated else "results*.json"
    files = [file for file in beside(log.path, pattern) if not file.name.startswith("samples_")]
    if len({unpacked_name(file.name) for file in files}) != 1:
        return log
    with refusing_damage(files[0], "results file"):
        results = read_json(files[0], encoding)
        if not (isinstance(results, dict) and isinstance(results.get("results"), dict)):
            return log
        # A group lists its tasks, and some versions list each lone task as a group of none.
        groups = {name for name, tasks in results.get("group_subtasks", {}).items() if tasks}
        tasks = [
            task for task in results.get("n-samples") or results["results"] if task not in groups
        ]
        task = log.task or undated_task(log.path) or (tasks[0] if len(tasks) == 1 else "")
        if task not in tasks or not (dated or path.name.startswith("samples")):
            return log
        sections = "results", "configs", "higher_is_better", "n-samples"
        summary = {name: results.get(name, {}).get(task) or {} for name in sections}
        # The results give the order of the task's own list of metrics.
        order = [*summary["higher_is_better"], *log.metrics]
        return replace(
            log,
            model=log.model or path.parent.name,
            task=task,
            metrics=sorted(log.metrics, key=order.index),
            unfinished=_unfinished(log.records, summary["n-samples"].get("effective", 0)),
            summary=summary,
            planned_tasks=tasks,
        )


def undated_task(path: str) -> str:
    """The task in a name such as samples_arc.jsonl."""
    named = _UNDATED.fullmatch(os.path.basename(path))
    return named["task"] if named else ""
