"""HELM's per-instance statistics, with a record for each instance and training trial."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from steelyard.data.benchmarks.logs import (
    Graded,
    Log,
    Record,
    Scoring,
    beside,
    first_allowed,
    is_number,
    mismatch,
    read_json,
    refusing_damage,
)
from steelyard.data.tables.request import Condition
from steelyard.support.errors import InputError, listing

_KEYS = re.compile(rb'\W*\[\s*\{.*"instance_id"', re.DOTALL), re.compile(rb'"stats"\s*:\s*\[')
# A run does not say which of its dozens of statistics is the main one. The more particular
# names come first, since nearly every scenario has the last two.
_MAIN_METRICS = (
    "chain_of_thought_correctness",
    "ifeval_strict_accuracy",
    "math_equiv_chain_of_thought",
    "math_equiv",
    "final_number_exact_match",
    "f1_score",
    "exact_match",
    "quasi_exact_match",
)
_SPLITS = "test", "valid", "train", ""
_OF_THE_MODEL = re.compile(r",?\bmodel(_deployment)?=[^,]*")


@dataclass(frozen=True, eq=False)
class HelmLog(Log):
    id_column = "instance_id"
    subset_column = "split"
    unit = "instance"

    # The run's own mean of each statistic in each split.
    summary: Mapping[tuple[str, str], Any] = field(default_factory=dict)

    def holds(self, metric: str) -> bool:
        return any(metric in record for record in self.records)

    def graded(self, metric: str, where: Sequence[Condition], raw: bool) -> Graded:
        splits = dict.fromkeys(record["split"] for record in self.records)
        split = first_allowed(sorted(splits, key=_SPLITS.index), self.subset_column, where)
        values = self.values(metric)
        scores = {i: score for i, score in values.items() if self.records[i]["split"] == split}
        ours = fmean([score for score in scores.values() if is_number(score)] or [float("nan")])
        differs = mismatch(self.summary.get((metric, split)), ours)
        return Graded(Scoring(metric, subset=split), scores, mismatch=differs)


def read_helm(path: str, start: bytes, encoding: str, columns: Sequence[str]) -> Log | None:
    """None unless this is a per_instance_stats.json of HELM."""
    if not (_KEYS[0].match(start) and _KEYS[1].search(start) and b'"name"' in start):
        return None
    with refusing_damage(path, "file of HELM"):
        records = _records(read_json(path, encoding))
    model, task, summary = "", "", {}
    for file in beside(path, "run_spec.json"):
        with refusing_damage(file, "file of HELM"):
            spec = read_json(file, encoding)
            model = spec["adapter_spec"]["model"]
            task = _OF_THE_MODEL.sub("", spec["name"]).replace(":,", ":").rstrip(":")
    for file in beside(path, "stats.json"):
        with refusing_damage(file, "file of HELM"):
            whole = (stat for stat in read_json(file, encoding) if len(_context(stat)) < 2)
            summary = {
                (s["name"]["name"], s["name"].get("split", "")): s.get("mean") for s in whole
            }
    names = list(dict.fromkeys(key for record in records for key in record))
    metrics = [name for name in _MAIN_METRICS if name in names]
    if not (metrics or set(columns) & set(names[3:])):
        raise InputError(f"{path}: pass --score, with one of {listing(names[3:], 30)}.")
    # Commas would split the task's name in a gate.
    return HelmLog(path, model, task.replace(",", " "), "", metrics, records, summary=summary)


def _context(stat: Record) -> list[str]:
    return [key for key, value in stat["name"].items() if key != "name" and value is not None]


def _records(entries: Sequence[Record]) -> list[Record]:
    """Each of HELM's metric classes writes an entry of its own for the same instance."""
    records: dict[tuple[str, int], Record] = {}
    for entry in entries:
        instance, trial = entry["instance_id"], entry.get("train_trial_index", 0)
        # A perturbed copy has its original's id, and is no part of the main result.
        for stat in () if entry.get("perturbation") else entry["stats"]:
            if "perturbation" not in _context(stat):
                split = stat["name"].get("split") or ""
                if split not in _SPLITS or not isinstance(stat["name"]["name"], str):
                    raise ValueError
                blank = {"instance_id": instance, "train_trial_index": trial, "split": split}
                record = records.setdefault((instance, trial), blank)
                record[stat["name"]["name"]] = stat.get("mean")
    return list(records.values())
