"""Cells of a table that hold a list of texts, stored as a list or printed as one."""

import ast
import json
import re
from collections.abc import Sequence
from itertools import zip_longest

from steelyard.data.tables.columns import Column
from steelyard.data.tables.request import LIST_MARK

_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
# As Python, JSON and NumPy print it. NumPy writes no commas.
_PRINTED = re.compile(
    rf"\[\s*(?:(?:{_STRING.pattern})[\s,]*+)+\]|\((?:(?:{_STRING.pattern}),\s*)+(?:{_STRING.pattern})?\)"
)


def single_texts(column: Column, advice: str) -> list[str]:
    """One text a row, which may be the only item of a list."""
    rows = _lists(column)
    for row, texts in enumerate(rows):
        if len(texts) > 1:
            raise column.error(f"this is a list of {len(texts):,} texts, not one. {advice}", row)
    return [text for (text,) in rows]


def reference_columns(column: Column, hypotheses: Sequence[str]) -> list[Sequence[str | None]]:
    """Each row's first reference, its second and so on, with None where it has fewer."""
    rows = _lists(column)
    several = [row for row, texts in enumerate(rows) if len(texts) > 1]
    if (
        several
        and not any(" " in text.strip() for row in several for text in rows[row])
        and any(" " in hypotheses[row] for row in several)
    ):
        raise column.error(
            "this is a list of words, not of references. Join the words into one text.", several[0]
        )
    return list(zip_longest(*rows))


def _lists(column: Column) -> list[list[str]]:
    rows = []
    for row, cell in enumerate(column.values):
        try:
            rows.append(_items(cell))
        except (SyntaxError, ValueError):
            raise column.error("this list has a faulty escape. Correct it.", row) from None
    if any(texts != [cell] for texts, cell in zip(rows, column.values, strict=True)):
        for row, cell in enumerate(column.values):
            if cell == "[]":
                raise column.error("the list is empty. Give it a text, or delete the row.", row)
    return rows


def _items(cell: str) -> list[str]:
    if cell.startswith(LIST_MARK):
        return cell.split(LIST_MARK)[1:]
    if not _PRINTED.fullmatch(cell):
        return [cell]
    try:
        return list(json.loads(cell))
    except ValueError:
        return [ast.literal_eval(text) for text in _STRING.findall(cell)]
