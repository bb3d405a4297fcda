"""A report in GitHub's Markdown, for a pull-request comment."""

import re
from collections.abc import Iterator, Sequence

from steelyard.content.content import Content
from steelyard.render.parts import Items, Part, gates_part
from steelyard.render.summary import ShortReport
from steelyard.render.tables import Table
from steelyard.support.display import literal

# GitHub refuses a comment of more than 65,536 characters. A pipeline may add a few of its own.
_LONGEST = 65_000
_CUT = "The rest is too long for a comment. The JSON and the HTML page have it."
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


def _blocks(part: Part) -> Iterator[str]:
    if isinstance(part, str):
        yield _paragraph(part)
        return
    yield f"### {_inline(part.title)}"
    if isinstance(part, Table):
        header, *rows = (_row([_inline(cell) for cell in row]) for row in (part.header, *part.rows))
        yield "\n".join([header, _row([":--" if wordy else "--:" for wordy in part.wordy]), *rows])
        yield from [_paragraph(" ".join(part.notes))] * bool(part.notes)
        return
    yield "\n".join(
        (f"- **{item.label}** " if item.label else "- ")
        + "\n  - ".join(map(_paragraph, [item.text, *item.details]))
        for item in part.items
    )


def _joined(parts: Sequence[Part]) -> str:
    return "".join(f"{block}\n\n" for part in parts for block in _blocks(part))


def report_markdown(content: Content) -> str:
    """The summary, and below it, folded, as much of the rest as fits in a comment."""
    summary, title = ShortReport(content), f"## {_inline(content.title)}\n\n"
    text, most = title + _joined(summary.parts), len(content.gates)
    fold, end = f"<details><summary>More: {summary.rest}</summary>\n\n", "</details>\n"
    room = _LONGEST - len(fold + _joined([_CUT]) + end)
    while len(text) > room and most:
        # Failed rows go by their names alone and, if even those are too long, by their number.
        (gates,) = gates_part(content, most=most)
        parts = [gates if isinstance(p, Items) and p.title == "Gates" else p for p in summary.parts]
        text, most = title + _joined(parts), most * 3 // 4
    for part in summary.folded:
        if (room := room - len(more := _joined([part]))) < len(text):
            return text + fold + _joined([_CUT]) + end
        fold += more
    return text + fold + end
