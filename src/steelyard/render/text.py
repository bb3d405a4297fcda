"""A report for the terminal."""

from steelyard.content.content import Content
from steelyard.render.layout import wrapped
from steelyard.render.parts import gates_part, part_lines, verdict_part
from steelyard.render.summary import ShortReport, details
from steelyard.support.display import literal

# A longer table is for a program to read, and says that the JSON has the rest.
_MOST_ROWS = 1000


def report_text(content: Content, color: bool, columns: int, full: bool) -> str:
    if full:
        parts = [*verdict_part(content), *gates_part(content, full=True)]
        parts += details(content, content, _MOST_ROWS)
    else:
        summary = ShortReport(content)
        parts = [*summary.parts, summary.pointer]
    title = wrapped(literal(content.title), columns, "bold" * color)
    return "\n".join([*title, *(row for part in parts for row in part_lines(part, columns, color))])
