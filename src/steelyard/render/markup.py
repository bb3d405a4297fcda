"""A report's tables as HTML, for the page and for notebooks. This needs no extra."""

import re
from collections.abc import Sequence
from html import escape

from steelyard.render.content import Content
from steelyard.render.tables import Table, is_numbers, method_paragraph, tables
from steelyard.support.display import literal

_MOST_NOTEBOOK_ROWS = 25
_INTERVAL_AFTER_VALUE = re.compile(r" (\S+–\S+)")


def _cell(text: str, tag: str, wordy: bool, scope: str = "") -> str:
    # Inline, because notebooks set every cell flush right and drop style sheets.
    attributes = f' style="text-align:{"left" if wordy else "right"}"'
    inner = escape(text)
    if scope:
        attributes += f' scope="{scope}"'
    elif is_numbers(text):
        attributes += ' class="number"'
        inner = _INTERVAL_AFTER_VALUE.sub(r" <small>\1</small>", inner).replace(" to", "&nbsp;to")
    return f"<{tag}{attributes}>{inner}</{tag}>"


def _row(cells: Sequence[str], wordy: Sequence[bool]) -> str:
    name = _cell(cells[0], "th", wordy[0], "row")
    values = (_cell(text, "td", left) for text, left in zip(cells[1:], wordy[1:], strict=True))
    start = "<tr>" if cells[0] else '<tr class="continued">'
    return f"{start}{name}{''.join(values)}</tr>"


def table_html(table: Table) -> str:
    columns = zip(table.header, table.wordy, strict=True)
    header = "".join(_cell(text, "th", wordy, "col") for text, wordy in columns)
    body = "\n".join(_row(row, table.wordy) for row in table.rows)
    return f"<table><thead><tr>{header}</tr></thead><tbody>\n{body}</tbody></table>"


def notebook_html(content: Content) -> str:
    findings = "".join(f"<li>{escape(literal(found.message))}</li>" for found in content.findings)
    parts = [f"<h3>{escape(literal(content.title))}</h3>", findings and f"<ul>{findings}</ul>"]
    for table in tables(content, _MOST_NOTEBOOK_ROWS):
        parts += [f"<h4>{escape(table.title)}</h4>", table_html(table)]
        parts += [f"<p><small>{escape(' '.join(table.notes))}</small></p>"] * bool(table.notes)
    parts.append(f"<p><small>{escape(method_paragraph(content))}</small></p>")
    # The classes stop a notebook from typesetting dollar signs in users' text.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
