"""Long tables by group or class, without the lines and columns that a sentence can stand for.

Where each group holds one class, as types of attack do, only the recall tells groups apart.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from steelyard.content.content import Block, Content
from steelyard.content.findings import some
from steelyard.content.keys import Key
from steelyard.content.rows import Result
from steelyard.render.tables import value_text
from steelyard.results import reason_of
from steelyard.support.display import number

# A table of so few lines is shown whole.
_FEW_LINES = 10
_FEW_VALUES = 2


def condensed(content: Content, block: Block) -> Block:
    """The block's note says what was left out."""
    return _without_columns(content, _without_lines(content, block)) if block.by else block


def _without_lines(content: Content, block: Block) -> Block:
    """Many lines that say only "undefined" go, unless there are no others."""
    cells, width = content.labelled(block), len({label for label, _ in block.cells})
    kept: list[tuple[str, Key]] = []
    reasons: list[str] = []
    for start in range(0, len(cells), width):
        line = [result for _, result in cells[start : start + width] if result.model is not None]
        if line and not _defined(line):
            reasons.append(reason_of(line[0].value) or "no value")
        else:
            kept += block.cells[start : start + width]
    if len(reasons) <= _FEW_LINES or not kept:
        return block
    why = some([*dict.fromkeys(reasons)], last="or")
    note = f"{block.note} The {len(reasons):,} lines that are undefined ({why}) are left out."
    return replace(block, cells=kept, note=note.strip())


def _without_columns(content: Content, block: Block) -> Block:
    """Only a table with a nearly undefined column changes. The first column stays."""
    columns: dict[str, list[Result]] = {}
    for label, result in content.labelled(block):
        columns.setdefault(label, []).append(result)
    sparse = [len(_defined(column)) <= _FEW_VALUES for column in columns.values()]
    if len(block.cells) <= _FEW_LINES * len(columns) or not any(sparse) or sparse[0]:
        return block
    labels, sentences = list(columns), {}
    for place, label in enumerate(labels[1:], 1):
        if words := _in_words(columns[label], {name: columns[name] for name in labels[:place]}):
            sentences[label] = f"{label[0].upper()}{label[1:]} {words}."
    cells = [cell for cell in block.cells if cell[0] not in sentences]
    return replace(block, cells=cells, note=" ".join([block.note, *sentences.values()]).strip())


def _defined(column: Sequence[Result]) -> list[Result]:
    return [result for result in column if not math.isnan(result.value)]


def _listed(results: Sequence[Result]) -> str:
    def bounds(result: Result) -> str:
        return ", interval " * bool(result.bounds) + " to ".join(map(number, result.bounds))

    return some([f"{r.at.get('class', r.group)} ({value_text(r)}{bounds(r)})" for r in results])


def _in_words(column: Sequence[Result], earlier: Mapping[str, Sequence[Result]]) -> str:
    """What a column says, or nothing if it takes a column to say it."""
    if not (defined := _defined(column)):
        return "is undefined throughout"
    if len(defined) <= _FEW_VALUES:
        return f"is defined only in {_listed(defined)}"
    ((usual, times),) = Counter(result.value for result in defined).most_common(1)
    if times > _FEW_VALUES >= len(defined) - times:
        exceptions = [result for result in defined if result.value != usual]
        but = f", except in {_listed(exceptions)}" if exceptions else ""
        return f"is {usual:.4g} wherever it is defined{but}"
    repeated = [
        next((name for name in earlier if earlier[name][line].value == result.value), None)
        for line, result in enumerate(column)
        if not math.isnan(result.value)
    ]
    return "" if None in repeated else f"equals {some([*dict.fromkeys(repeated)], last='or')}"
