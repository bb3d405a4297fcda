"""Tables and paragraphs as lines for a terminal. Rich lays them out, and reads no markup."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from steelyard.render.tables import Table, is_numbers
from steelyard.support.display import width

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

_GAP = 2
# Words are not wrapped into a column narrower than this.
_NARROWEST = 11
# The spaces within a p-value or an interval. Rich breaks at a no-break space too, so a character
# that Unicode leaves unassigned stands in for them.
_PHRASE, _GLUE = re.compile(r"\bp [<=] |\d to (?=-?\d)"), "\ufdd0"

# Text, or text and its style.
Cell = str | tuple[str, str]


def _text(cell: Cell) -> "Text":
    from rich.text import Text

    text, style = (cell, "") if isinstance(cell, str) else cell
    return Text.assemble((_PHRASE.sub(lambda match: match[0].replace(" ", _GLUE), text), style))


def _rendered(shown: "RenderableType", columns: int, color: bool) -> list[str]:
    from rich.console import Console

    file = io.StringIO()
    system = "standard" if color else None
    plainly = {"force_jupyter": False, "legacy_windows": False, "no_color": False}
    Console(file=file, width=columns, height=1, color_system=system, **plainly).print(shown)  # type: ignore[arg-type]
    return [line.rstrip() for line in file.getvalue().replace(_GLUE, " ").split("\n")[:-1]]


def wrapped(text: str, columns: int, style: str = "") -> list[str]:
    return _rendered(_text((text, style)), columns, bool(style))


def aligned(
    rows: Sequence[Sequence[Cell]],
    columns: int,
    widths: Sequence[int | None],
    flush_right: Sequence[bool] = (),
    color: bool = False,
) -> list[str]:
    """Rows in columns. Those without a width share the room that is left."""
    from rich import table

    grid = table.Table.grid(padding=(0, _GAP))
    for place, room in enumerate(widths):
        is_right = flush_right and flush_right[place]
        grid.add_column(justify="right" if is_right else "left", overflow="fold", width=room)
    for row in rows:
        grid.add_row(*map(_text, row))
    return _rendered(grid, columns, color)


def column_runs(widths: Sequence[float], room: int) -> list[list[int]]:
    """As many columns as fit across, each time after the first, which names the rows."""
    runs = [[0]]
    for place in range(1, len(widths)):
        if len(runs[-1]) > 1 and sum(widths[i] for i in (*runs[-1], place)) > room:
            runs.append([0])
        runs[-1].append(place)
    return runs


def table_lines(table: Table, columns: int) -> Iterator[str]:
    """Words wrap and numbers never do, so columns that find no room go on below."""
    rows = [table.header, *table.rows]
    cells = list(zip(*rows, strict=True))
    widest = [max(map(width, column)) for column in cells]
    numbers = [max(map(width, filter(is_numbers, column)), default=0) for column in cells]
    least = [max(n, min(w, _NARROWEST)) for n, w in zip(numbers, widest, strict=True)]
    least[0] = max(least[0], min(widest[0], columns // 5))
    runs = column_runs([each + _GAP for each in least], columns + _GAP)
    for run in runs:
        is_tight = sum(widest[i] + _GAP for i in run) - _GAP > columns
        yield from [""] * (run is not runs[0])
        yield from aligned(
            [[row[i] for i in run] for row in rows],
            columns,
            [least[i] if is_tight and numbers[i] and i else None for i in run],
            [not table.wordy[i] for i in run],
        )
