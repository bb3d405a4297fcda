"""A report's results as CSV."""

import csv
import io
import math
import re
from typing import Any

from steelyard.content.content import Content
from steelyard.render.data import table_columns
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


def report_csv(content: Content) -> str:
    columns, text = table_columns(content, "results"), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))
    return text.getvalue()
