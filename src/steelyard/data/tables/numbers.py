"""Numbers from cells, as programs print them and as spreadsheets save them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from steelyard.data.tables.columns import Column, Table, first_row
from steelyard.data.tables.request import DecimalMark, Field
from steelyard.support.arrays import Ints

# As R, pandas, NumPy, spreadsheets, databases, Weka, Julia, SAS, Stata and C write it.
_MISSING = (
    r"^(|na|n/a|#n/a|#na|<na>|-?nan(\(ind\))?|nat|null|none|nil|\\n|\?|missing|--|\.[a-z_]?"
    r"|-?1\.#(ind|qnan)0*)$"
)

_BOOLEANS = ("false", "true"), ("False", "True"), ("FALSE", "TRUE")

# tensor(0.93, device='cuda:0'), np.float32(0.93), array([0.93]) and [0.93], but not [0.1, 0.9].
_CALL = r"^(?:tensor|tf\.Tensor|[aA]rray|(?:np|numpy)\.\w+)\(([^,]*)(?:, ?\w+=.*)?\)$"
_BRACKETS = r"^\[+\s*([^\s,\[\]]+)\s*\]+$"

# 1,234 and 1.234 may be a thousand and more, or one and a bit.
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = {
    DecimalMark.POINT: r"^[+-]?[1-9]\d{0,2}(?:[,'\s]\d{3})+(?:\.\d*)?$",
    DecimalMark.COMMA: r"^[+-]?[1-9]\d{0,2}(?:[.'\s]\d{3})+(?:,\d*)?$",
}
# A comma, or points that can only set off thousands.
_COMMA_SIGN = r",|\.\d{3}\."
_MARKS = {DecimalMark.POINT: (".", ","), DecimalMark.COMMA: (",", ".")}


def unwrapped(text: pl.Series) -> pl.Series:
    """One value without the tensor or list that Python printed around it."""
    return text.str.replace(_CALL, "${1}").str.replace(_BRACKETS, "${1}")


def telling_rows(table: Table) -> Ints:
    """The few rows of a file, or of a piece of it, that bear on its decimal marks."""
    rows = []
    for column in (column for column in table.values() if _is_text(column.values)):
        for signs in (_SHOWING, _LEAVING_OPEN):
            if firsts := [row for sign in signs if (row := _first(column, *sign)) is not None]:
                rows += firsts
                break
    return np.unique(np.array(rows, dtype=np.int64))


def decimal_marks(table: Table, semicolons: bool) -> dict[Field, DecimalMark]:
    """The mark of each number column of a file, from at least its telling rows.

    A column that leaves its mark open follows the others.
    """
    texts = {want: _number_text(c)[0] for want, c in table.items() if _is_text(c.values)}
    shown = {want: _marks_shown(text) for want, text in texts.items()}
    return {
        want: _choose_mark(table[want], text, shown[want], list(shown.values()), semicolons)
        for want, text in texts.items()
    }


def may_have_decimal_commas(column: Column) -> bool:
    return _is_text(column.values) and column.values.cast(pl.String).str.contains(_COMMA_SIGN).any()


def parse_numbers(column: Column, plain: Column | None, mark: DecimalMark | None) -> Column:
    """`plain` is the column's `plain_numbers`."""
    if plain and not (mark is DecimalMark.COMMA and _is_text(column.values)):
        return plain
    return _parse_text(column, *_number_text(column), mark or DecimalMark.POINT)


def plain_numbers(column: Column) -> Column | None:
    """The column, if it needs no more than a cast."""
    values = column.values
    if _is_text(values):
        text = values.cast(pl.String)
        values = _cast(text)
        if values.null_count() > text.null_count():
            return _plain_booleans(column.holding(text))
    elif values.dtype == pl.Boolean:
        values = values.cast(pl.Int8)
    elif values.dtype.is_decimal():
        values = _cast(values.cast(pl.String))
    elif str(values.dtype).endswith("Int128"):
        # NumPy has no such type.
        values = values.cast(pl.Float64)
    if values.dtype.is_float() and values.is_nan().any():
        values = values.fill_nan(None)
    return column.holding(values)


def _plain_booleans(column: Column) -> Column | None:
    for words in _BOOLEANS:
        if column.values[0] in words:
            is_true = column.values == words[1]
            if (is_true | (column.values == words[0])).all():
                return column.holding(is_true.cast(pl.Float64))
    return None


def _is_text(values: pl.Series) -> bool:
    return not (values.dtype.is_numeric() or values.dtype == pl.Boolean)


def _shows(mark: DecimalMark, text: pl.Series) -> pl.Series:
    """Where a number can be read with this mark only."""
    clear = ~text.str.contains(_EITHER) & text.str.contains("[.,]")
    return clear & _cast(_with_point(text, mark)).is_not_null()


def _leaves_open(character: str, text: pl.Series) -> pl.Series:
    return text.str.contains(_EITHER) & text.str.contains(character, literal=True)


# For each kind of telling cell: a quick pattern that all such cells match, and the full test.
_SHOWING = (
    (r"\.|,.*,", partial(_shows, DecimalMark.POINT)),
    (_COMMA_SIGN, partial(_shows, DecimalMark.COMMA)),
)
_LEAVING_OPEN = (
    (r"[1-9]\d{0,2}\.\d{3}(\D|$)", partial(_leaves_open, ".")),
    (r",\d{3}(\D|$)", partial(_leaves_open, ",")),
)


def _first(column: Column, pattern: str, test: Callable[[pl.Series], pl.Series]) -> int | None:
    """The first row that passes a test. Most columns have one near the top, or none at all."""
    start, size = 0, 1 << 10
    while start < len(column.values):
        block = column.values.slice(start, size).cast(pl.String)
        rows = block.str.contains(pattern).arg_true()
        if len(rows):
            passing = first_row(test(_number_text(column.holding(block.gather(rows)))[0]))
            if passing is not None:
                return start + int(rows[passing])
        start, size = start + size, size * 16
    return None


def _number_text(column: Column) -> tuple[pl.Series, pl.Series]:
    """Each cell's bare number, and whether a percent sign followed it."""
    text = unwrapped(column.values.cast(pl.String).str.strip_chars()).str.to_lowercase()
    text = text.set(text.str.contains(_MISSING).fill_null(False), None)
    # Weka stars the probability of the class that it predicts.
    text = text.str.strip_prefix("*")
    bare = text.str.strip_suffix("%").str.strip_chars_end().str.replace_all("−", "-")
    return bare.replace({"true": "1", "false": "0"}), text.str.ends_with("%")


def _marks_shown(text: pl.Series) -> dict[DecimalMark, int]:
    """For each decimal mark, the first row that can be read with that mark only."""
    rows = {mark: first_row(_shows(mark, text)) for mark in _MARKS}
    return {mark: row for mark, row in rows.items() if row is not None}


def _choose_mark(
    column: Column,
    text: pl.Series,
    in_column: dict[DecimalMark, int],
    shown: list[dict[DecimalMark, int]],
    semicolons: bool,
) -> DecimalMark:
    if len(in_column) > 1:
        earlier, later = sorted(in_column.values())
        raise column.error(
            f"{text[later]!r} and {text[earlier]!r} ({column.places.of(earlier, with_file=False)}) "
            "have different decimal marks. Use one mark in the whole column.",
            later,
        )
    with_comma, with_point = (first_row(_leaves_open(character, text)) for character in ",.")
    if not in_column and with_comma is not None and with_point is None and semicolons:
        return DecimalMark.COMMA
    marks = set(in_column) or {mark for in_other in shown for mark in in_other}
    row = with_point if with_comma is None and semicolons else with_comma
    if len(marks) == 1:
        return marks.pop()
    if row is None:
        return DecimalMark.POINT
    raise column.error(
        f"the mark in {text[row]!r} may set off decimals or thousands. "
        "Name the decimal mark: --decimal point or --decimal comma.",
        row,
    )


def _with_point(text: pl.Series, mark: DecimalMark) -> pl.Series:
    """Numbers written with this mark, as Python writes them. Other cells stay unreadable."""
    decimal, other = _MARKS[mark]
    grouped = text.str.contains(_GROUPED[mark]).fill_null(False)
    if grouped.any():
        text = text.str.replace_all(f"[{other}'\\s]", "").zip_with(grouped, text)
    return text.str.replace_many([decimal, other], [".", "?"])


def _cast(text: pl.Series) -> pl.Series:
    return text.cast(pl.Float64, strict=False)


def _parse_text(column: Column, text: pl.Series, percent: pl.Series, mark: DecimalMark) -> Column:
    text = _with_point(text, mark)
    values = _cast(text)
    if percent.any():
        # Moving the point in the text is exact, and dividing by 100 is not.
        hundredths = _cast(text + "e-2").fill_null(values / 100)
        values = hundredths.zip_with(percent.fill_null(False), values)
    row = first_row(values.is_null() & text.is_not_null())
    if row is not None:
        if row == 0:
            mend = "Delete the row if it holds units, or name a column of numbers."
        elif row == len(values) - 1:
            mend = "Correct it, or delete the row if it holds totals or a note."
        else:
            mend = "Correct it, or empty the cell and pass --drop-missing."
        raise column.error(f"{str(column.values[row])!r} is not a number. {mend}", row)
    return column.holding(values.fill_nan(None))
