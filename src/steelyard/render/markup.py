"""A report's tables and findings as HTML, for the page and for notebooks. This needs no extra."""

import re
from html import escape

from steelyard.content.content import Content
from steelyard.content.findings import Finding
from steelyard.render.parts import Item, Part
from steelyard.render.summary import ShortReport
from steelyard.render.tables import Table, is_numbers
from steelyard.support.display import literal, width

_LONGEST_WORD = 14
# A longer word may break at any letter, down to these widths, which page.css also gives.
_NARROWEST_CELL, _NARROWEST_HEADER = 14, 9
_UNBROKEN = re.compile(r"\S+(?: to)?")


def _is_long(text: str) -> bool:
    return any(width(word) > _LONGEST_WORD for word in text.split())


def least_width(table: Table) -> int:
    """The characters that a table's columns take together when every cell wraps as it can."""

    def of_cell(text: str, narrowest: int = _NARROWEST_CELL) -> int:
        if is_numbers(text):
            return max(map(len, _UNBROKEN.findall(text)))
        return narrowest if _is_long(text) else max(map(width, text.split()), default=0)

    columns = zip(table.header, *table.rows, strict=True)
    return sum(
        max([of_cell(top, _NARROWEST_HEADER), *map(of_cell, cells)]) for top, *cells in columns
    )


def _number(match: re.Match[str]) -> str:
    tag = "small" if "–" in match[0] else "span"
    return f"<{tag}>{escape(match[0])}</{tag}>"


def _cell(text: str, wordy: bool, tag: str, attribute: str) -> str:
    # Inline, because notebooks set every cell flush right and drop style sheets.
    attributes = f'{attribute} style="text-align:{"left" if wordy else "right"}"'
    if is_numbers(text):
        return f'<{tag} {attributes} class="number">{_UNBROKEN.sub(_number, text)}</{tag}>'
    attributes += ' class="long"' * _is_long(text)
    inner = escape(text) if text.isascii() else f"<bdi>{escape(text)}</bdi>"
    return f"<{tag} {attributes}>{inner}</{tag}>"


def _row(place: int, table: Table) -> str:
    """A name spans the nameless rows below it, so that a screen reader says it for each."""
    cells, below = table.rows[place], table.rows[place + 1 :]
    span = next((index for index, row in enumerate(below) if row[0]), len(below)) + 1
    name = _cell(cells[0], table.wordy[0], "th", f'scope="row" rowspan="{span}"')
    values = (
        _cell(text, wordy, "td", f'data-label="{escape(label)}"')
        for text, wordy, label in zip(cells[1:], table.wordy[1:], table.header[1:], strict=True)
    )
    start = f"<tr>{name}" if cells[0] or not place else '<tr class="continued">'
    return f"{start}{''.join(values)}</tr>"


def table_html(table: Table) -> str:
    columns = zip(table.header, table.wordy, strict=True)
    header = "".join(_cell(text, wordy, "th", 'scope="col"') for text, wordy in columns)
    body = "\n".join(_row(place, table) for place in range(len(table.rows)))
    return f"<table><thead><tr>{header}</tr></thead><tbody>\n{body}</tbody></table>"


def finding_html(finding: Finding) -> str:
    """A list item. If the message names only a few of a list, the whole list opens below it."""
    message = escape(literal(finding.message))
    if not finding.names:
        return f"<li>{message}</li>"
    names = ", ".join(f"<bdi>{escape(literal(name))}</bdi>" for name in finding.names)
    summary = f"<summary>Show all {len(finding.names):,}</summary>"
    return f"<li>{message}<details>{summary}<p>{names}</p></details></li>"


def _item(item: Item) -> str:
    label = f"<strong>{item.label}</strong> " * bool(item.label)
    rows = "".join(f"<li>{escape(row)}</li>" for row in item.details)
    return f"<li>{label}{escape(item.text)}{rows and f'<ul>{rows}</ul>'}</li>"


def _part(part: Part) -> str:
    if isinstance(part, str):
        return part and f"<p><small>{escape(part)}</small></p>"
    if isinstance(part, Table):
        return f"<h4>{escape(part.title)}</h4>{table_html(part)}{_part(' '.join(part.notes))}"
    return f"<h4>{part.title}</h4><ul>{''.join(map(_item, part.items))}</ul>"


def notebook_html(content: Content) -> str:
    summary = ShortReport(content)
    parts = [f"<h3>{escape(literal(content.title))}</h3>", *map(_part, summary.parts)]
    parts += [f"<details><summary>More: {summary.rest}</summary>"]
    parts += [*map(_part, summary.folded), "</details>"]
    # The classes stop a notebook from typesetting dollar signs in users' text.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
