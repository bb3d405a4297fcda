"""The results file of EvalPlus, with a record for each solution."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from steelyard.data.benchmarks.logs import FINGERPRINT, Log, Record, read_json, refusing_damage

_KEYS = re.compile(rb'"eval"\s*:\s*\{\s*"[^"]+"\s*:\s*\[\s*\{')
_PASSES = {"pass": True, "fail": False, "timeout": False}
_ENDING = re.compile(r"[._]?eval_results\.json.*")


class EvalPlusLog(Log):
    id_column = "task_id"


def read_evalplus(path: str, start: bytes, encoding: str, columns: Sequence[str]) -> Log | None:
    """None unless this is a results file of EvalPlus."""
    if not (_KEYS.search(start) and (b'"solution"' in start or b'"base_status"' in start)):
        return None
    with refusing_damage(path, "EvalPlus results file"):
        document = read_json(path, encoding)
        # The hash is that of the problems and their tests.
        records = [
            {"task_id": problem, FINGERPRINT: document.get("hash"), **_outcomes(solution)}
            for problem, solutions in document["eval"].items()
            for solution in solutions
        ]
    file = Path(os.path.abspath(path))
    model = (_ENDING.sub("", file.name) or file.parent.name) if _ENDING.search(file.name) else ""
    metrics = ["plus", "base"] if any("plus" in record for record in records) else ["base"]
    task = records[0]["task_id"].partition("/")[0]
    return EvalPlusLog(path, model, task, str(document.get("date", "")), metrics, records)


def _outcomes(solution: Record) -> dict[str, bool]:
    """A solution passes "plus" only if it passes the base tests too. A timeout is a failure."""
    base = _PASSES[solution["base_status"]]
    outcomes = {"base": base, "base_status": base}
    if (status := solution.get("plus_status")) is not None:
        outcomes |= {"plus": base and _PASSES[status], "plus_status": _PASSES[status]}
    return outcomes
