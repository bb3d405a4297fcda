"""Raw cells from a sheet of a workbook."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import polars as pl

from steelyard.data.tables.cells import Notation
from steelyard.data.tables.columns import Column, Table, numbered
from steelyard.data.tables.headers import HEADER_SEARCH_LINES, find_header, numbered_names
from steelyard.data.tables.layout import CLOSING_ROWS, refuse_totals
from steelyard.data.tables.request import Field, Kind, ReadOptions, may_be_all_empty
from steelyard.data.tables.selection import OpenFile
from steelyard.data.tables.sheet_survey import survey_sheet
from steelyard.data.text import file_name
from steelyard.support.errors import InputError, listing, suggestion


def open_sheet(
    content: bytes, path: str, wanted: Sequence[Field], options: ReadOptions
) -> OpenFile:
    file = file_name(path)
    try:
        import fastexcel
    except ImportError:
        raise InputError(
            f"{file}: workbooks need an extra. Run: pip install 'steelyard[excel]'"
        ) from None
    try:
        book = fastexcel.read_excel(content)
        sheet, text = _choose_sheet(book, content, file, wanted, options.sheet)
        # Text such as "1.234" also loads as a float, but only a true number loads as a boolean.
        numbers, typed = (_load(book, sheet, dtype).to_polars() for dtype in ("float", "boolean"))
    except BaseException as error:
        # Each library written in Rust has a PanicException of its own, and none can be imported.
        if not isinstance(error, fastexcel.FastExcelError) and "Panic" not in type(error).__name__:
            raise
        raise InputError(
            f"{file}: this is not a workbook, or it is cut short or damaged. "
            "Save it again, or unpack it if it is a zip archive."
        ) from None
    where = f"{file}, sheet {sheet!r}"
    if text.is_empty():
        raise InputError(f"{where}: the sheet is empty. Name another with --sheet.")
    header, names = -1, numbered_names(text.width)
    if not options.no_header:
        header, _ = find_header(text.head(HEADER_SEARCH_LINES).rows(), wanted)
        names = tuple(name.strip() for name in text.row(header))
    filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    filled |= may_be_all_empty(wanted, text.width)
    rows = filled.arg_true().filter(filled.arg_true() > header)
    text = text[rows]
    places = numbered(where, (rows + 1).to_list(), "row")
    if text.height:
        edges = text.head(-CLOSING_ROWS).head(HEADER_SEARCH_LINES), text.tail(CLOSING_ROWS)
        refuse_totals(pl.concat(edges).rows(), names, places, text.height)

    def column(want: Field, position: int) -> Column:
        exact = numbers[rows, position].set(typed[rows, position].is_null(), None)
        return Column(names[position], _cells(text[:, position], exact, want.kind), places)

    def read(positions: Mapping[Field, int]) -> Table:
        return {want: column(want, i) for want, i in positions.items()}

    notation = Notation(options.decimal, missing=options.missing)
    place = f"{where}, row {max(header, 0) + 1}"
    return OpenFile(path, names, place, read, notation, lambda: text.height)


def _cells(text: pl.Series, numbers: pl.Series, kind: Kind) -> pl.Series:
    """A column from the text of all its cells, which is rounded, and its number cells."""
    if kind is not Kind.NUMBER:
        written = numbers.cast(pl.String).str.strip_suffix(".0")
        return written.set(text.is_in(["true", "false"]), None).fill_null(text)
    if (numbers.is_not_null() | (text == "")).all():
        return numbers
    exact = [None if number is None else _without_mark(number) for number in numbers]
    return pl.Series(exact, dtype=pl.String).fill_null(text)


def _without_mark(number: float) -> str:
    """1.234 as 1234e-3, which means the same whatever decimal mark the text beside it has."""
    sign, digits, exponent = Decimal(repr(number)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _load(book: Any, sheet: str, dtype: str) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def _text(book: Any, content: bytes, file: str, sheet: str) -> pl.DataFrame:
    """Every cell as it would be in CSV, errors such as #DIV/0! among them."""
    errors: dict[int, dict[int, str]] = {}
    for row, column, error in survey_sheet(content, sheet, f"{file}, sheet {sheet!r}"):
        errors.setdefault(column, {})[row] = error
    loaded = _load(book, sheet, "string")
    text: pl.DataFrame = loaded.to_polars().fill_null("")
    for column in loaded.selected_columns if errors else ():
        if by_row := errors.get(column.absolute_index):
            text = text.with_columns(text[column.name].scatter(list(by_row), list(by_row.values())))
    return text


def _choose_sheet(
    book: Any, content: bytes, file: str, wanted: Sequence[Field], sheet: str | None
) -> tuple[str, pl.DataFrame]:
    sheets: list[str] = book.sheet_names
    if sheet is not None and sheet not in sheets:
        raise InputError(
            f"{file}: there is no sheet {sheet!r}. The sheets are {listing(sheets)}."
            + suggestion(sheet, sheets)
        )
    best: dict[str, pl.DataFrame] = {}
    most = -1
    for name in sheets if sheet is None else [sheet]:
        text = _text(book, content, file, name)
        rows = text.head(HEADER_SEARCH_LINES).rows()
        matches = find_header(rows, wanted)[1][0] if rows else -1
        if matches >= most:
            best, most = (best if matches == most else {}) | {name: text}, matches
    if len(best) != 1:
        raise InputError(f"{file}: the table may be on {listing([*best])}. Name one with --sheet.")
    return best.popitem()
