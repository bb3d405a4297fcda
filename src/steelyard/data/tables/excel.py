"""Raw cells from a sheet of a workbook."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from steelyard.data.tables.columns import Column, Table, numbered
from steelyard.data.tables.layout import (
    CLOSING_ROWS,
    HEADER_SEARCH_LINES,
    find_header,
    refuse_totals,
)
from steelyard.data.tables.request import Kind, Wanted
from steelyard.support.errors import InputError, listing, suggestion


def read_sheet(
    content: bytes, file: str, wanted: Sequence[Wanted], sheet: str | None
) -> tuple[list[str], str, Callable[[Mapping[Wanted, int]], Table]]:
    """A sheet's header, its place, and a function that gives the cells under it."""
    try:
        import fastexcel
    except ImportError:
        raise InputError(
            f"{file}: workbooks need an extra. Run: pip install 'steelyard[excel]'"
        ) from None
    try:
        book = fastexcel.read_excel(content)
        sheet = _choose_sheet(book, file, wanted, sheet)
        text = _load(book, sheet, "string").fill_null("")
        numbers = _load(book, sheet, "float")
    except fastexcel.FastExcelError:
        raise InputError(
            f"{file}: this is not a workbook, or it is cut short or damaged. "
            "Save it again, or unpack it if it is a zip archive."
        ) from None
    where = f"{file}, sheet {sheet!r}"
    if text.is_empty():
        raise InputError(f"{where}: the sheet is empty. Name another with --sheet.")
    header, _ = find_header(text.head(HEADER_SEARCH_LINES).rows(), wanted)
    names = [name.strip() for name in text.row(header)]
    filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    rows = filled.arg_true().filter(filled.arg_true() > header)
    text, numbers = text[rows], numbers[rows]
    places = numbered(where, (rows + 1).to_list(), "row")
    if text.height:
        edges = text.head(-CLOSING_ROWS).head(HEADER_SEARCH_LINES), text.tail(CLOSING_ROWS)
        refuse_totals(pl.concat(edges).rows(), names, places, text.height)

    def column(want: Wanted, position: int) -> Column:
        cells = text.to_series(position)
        if want.kind is Kind.NUMBER:
            # The text of a number cell is rounded.
            cells = numbers.to_series(position).cast(pl.String).fill_null(cells)
        return Column(names[position], cells, places)

    return (
        names,
        f"{where}, row {header + 1}",
        lambda positions: {want: column(want, i) for want, i in positions.items()},
    )


def _load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    cells: pl.DataFrame = book.load_sheet(
        sheet, header_row=None, skip_rows=0, dtypes=dtype
    ).to_polars()
    return cells


def _choose_sheet(book: Any, file: str, wanted: Sequence[Wanted], sheet: str | None) -> str:
    sheets: list[str] = book.sheet_names
    if sheet is not None and sheet not in sheets:
        raise InputError(
            f"{file}: there is no sheet {sheet!r}. The sheets are {listing(sheets)}."
            + suggestion(sheet, sheets)
        )
    if sheet is not None or len(sheets) == 1:
        return sheet or sheets[0]

    def matches(name: str) -> int:
        rows = _load(book, name, "string").head(HEADER_SEARCH_LINES).fill_null("").rows()
        return find_header(rows, wanted)[1][0] if rows else -1

    counts = [matches(name) for name in sheets]
    best = [name for name, count in zip(sheets, counts, strict=True) if count == max(counts)]
    if len(best) > 1:
        raise InputError(f"{file}: the table may be on {listing(best)}. Name one with --sheet.")
    return best[0]
