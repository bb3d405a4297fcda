"""A report in GitHub's Markdown, for a pull-request comment."""

import re
from collections.abc import Iterator, Sequence

from steelyard.content.content import Content
from steelyard.render.leaderboard import abridged
from steelyard.render.tables import Table, method_paragraph, ranking, tables
from steelyard.support.display import literal

_MOST_ROWS = 25
_LINES_OF_TABLES = 120
# A backslash stops markup. Only a code span stops mentions, references, links, emoji and maths.
_PIECE = re.compile(r"[^\s`|\\]+|[`|\\]")
_ACTIVE = re.compile(
    r"""
    @                                   # a mention, an e-mail address or owner/repo@commit
    | \#\d | (?<![a-z\d])gh-\d          # an issue
    | cve-\d{4}-\d | ghsa-\w{4}-        # a security advisory
    | (?<![a-z\d])(?<!\d\.) [a-f\d]{7,40} (?![a-z\d]|\.\d)  # a commit, and not part of a number
    | :// | www\.                       # a web address
    | :[\w+-]+:                         # an emoji
    | \$                                # a formula
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^\s*(\d+(?=[.)](?: |$))|(?=[-+]))")


def _inline(text: str) -> str:
    def escaped(piece: re.Match[str]) -> str:
        return f"`{piece[0]}`" if _ACTIVE.search(piece[0]) else _MARKUP.sub(r"\\\g<0>", piece[0])

    return _PIECE.sub(escaped, literal(text))


def _paragraph(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\", _inline(text)).lstrip()


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(table: Table) -> Iterator[str]:
    header, *rows = (_row([_inline(cell) for cell in row]) for row in (table.header, *table.rows))
    yield f"### {_inline(table.title)}"
    yield "\n".join([header, _row([":--" if wordy else "--:" for wordy in table.wordy]), *rows])
    if table.notes:
        yield _paragraph(" ".join(table.notes))


def report_markdown(content: Content) -> str:
    shown = abridged(content, _MOST_ROWS, _LINES_OF_TABLES)
    parts = [f"## {_inline(content.title)}"]
    parts += [part for table in ranking(content, shown) for part in _table(table)]
    if shown.findings:
        parts.append("\n".join(f"- {_paragraph(finding.message)}" for finding in shown.findings))
    parts += [part for table in tables(shown, _MOST_ROWS) for part in _table(table)]
    return "\n\n".join([*parts, "### Method", _paragraph(method_paragraph(content))]) + "\n"
