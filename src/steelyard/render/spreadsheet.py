"""A report's results as CSV."""

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TextIO

from steelyard.content.content import Content
from steelyard.content.keys import Key
from steelyard.content.rows import Result
from steelyard.render.data import table_columns
from steelyard.results import Undefined
from steelyard.support.display import literal

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else repr(float(value))
    text = literal(value)
    # A spreadsheet takes whatever follows an apostrophe as text.
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def write_csv(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)


def report_csv(content: Content) -> str:
    """With gates, two more columns name those that each result passed and failed."""
    results = content.results
    # A gate may fail on a group that has no result, as it is gone since the stored report.
    lacking = {row.key: Undefined(row.message) for row in content.gates if not results.get(row.key)}
    every = [*results.estimates, *(Result(key, why) for key, why in lacking.items())]
    shown = replace(content, results=replace(results, estimates=every))
    columns, text = table_columns(shown, "results"), io.StringIO()
    for name, passed in (("gates_passed", True), ("gates_failed", False)) * bool(content.gates):
        gates: dict[Key, list[str]] = {}
        for row in content.gates:
            gates.setdefault(row.key, []).extend([row.gate] * (row.passed == passed))
        columns[name] = ["; ".join(gates.get(result.key, ())) for result in every]
    write_csv(text, columns, zip(*columns.values(), strict=True))
    return text.getvalue()
