"""Numbers from cells, as programs print them and as spreadsheets save them."""

import polars as pl

from steelyard.data.tables.columns import Column, first_row
from steelyard.data.tables.request import DecimalMark

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]

# tensor(0.93, device='cuda:0'), np.float32(0.93), array([0.93]) and [0.93], but not [0.1, 0.9].
_CALL = r"^(?:tensor|tf\.Tensor|[aA]rray|(?:np|numpy)\.\w+)\(([^,]*)(?:, ?\w+=.*)?\)$"
_BRACKETS = r"^\[+\s*([^\s,\[\]]+)\s*\]+$"

# 1,234 and 1.234 may be a thousand and more, or one and a bit.
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = {
    DecimalMark.POINT: r"^[+-]?[1-9]\d{0,2}(?:[,'\s]\d{3})+(?:\.\d*)?$",
    DecimalMark.COMMA: r"^[+-]?[1-9]\d{0,2}(?:[.'\s]\d{3})+(?:,\d*)?$",
}
_MARKS = {DecimalMark.POINT: (".", ","), DecimalMark.COMMA: (",", ".")}


def unwrapped(text: pl.Series) -> pl.Series:
    """One value without the tensor or list that Python printed around it."""
    return text.str.replace(_CALL, "${1}").str.replace(_BRACKETS, "${1}")


def parse_numbers(
    columns: list[Column], decimal: DecimalMark | None, *, semicolons: bool
) -> list[Column]:
    """The number columns of one file, read together because they share a decimal mark."""
    parsed = [_parse_plain(column, decimal, semicolons) for column in columns]
    if all(parsed):
        return [column for column in parsed if column]
    texts = [_number_text(column) for column in columns]
    shown = [_marks_shown(text) for text, _ in texts]
    return [
        plain
        or _parse_text(
            column, text, percent, decimal or _choose_mark(column, text, own, shown, semicolons)
        )
        for plain, column, (text, percent), own in zip(parsed, columns, texts, shown, strict=True)
    ]


def mark_shown(columns: list[Column]) -> DecimalMark | None:
    """The one decimal mark that the first rows show, if they show just one."""
    heads = (_number_text(column.holding(column.values.head(1000)))[0] for column in columns)
    marks = {mark for text in heads for mark in _marks_shown(text)}
    return marks.pop() if len(marks) == 1 else None


def _parse_plain(column: Column, decimal: DecimalMark | None, semicolons: bool) -> Column | None:
    """The column, if it needs no more than a cast."""
    values = column.values
    if values.dtype == pl.Boolean:
        return column.holding(values.cast(pl.Int8))
    if str(values.dtype).endswith("Int128"):
        # NumPy has no such type.
        values = values.cast(pl.Float64)
    if not (values.dtype.is_float() or values.dtype.is_integer()):
        text = values.cast(pl.String)
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() > text.null_count() or decimal is DecimalMark.COMMA:
            return None
        if semicolons and not decimal and not _marks_shown(text.head(1000)):
            return None
    if values.dtype.is_float() and values.is_nan().any():
        values = values.fill_nan(None)
    return column.holding(values)


def _number_text(column: Column) -> tuple[pl.Series, pl.Series]:
    """Each cell's bare number, and whether a percent sign followed it."""
    text = unwrapped(column.values.cast(pl.String).str.strip_chars()).str.to_lowercase()
    text = text.set(text.is_in(_MISSING).fill_null(False), None)
    bare = text.str.strip_suffix("%").str.strip_chars_end().str.replace_all("−", "-")
    return bare.replace({"true": "1", "false": "0"}), text.str.ends_with("%")


def _marks_shown(text: pl.Series) -> dict[DecimalMark, int]:
    """For each decimal mark, the first row that can be read with that mark only."""
    clear = ~text.str.contains(_EITHER) & text.str.contains("[.,]")
    rows = {
        mark: first_row(clear & _cast(_with_point(text, mark)).is_not_null()) for mark in _MARKS
    }
    return {mark: row for mark, row in rows.items() if row is not None}


def _choose_mark(
    column: Column,
    text: pl.Series,
    own: dict[DecimalMark, int],
    shown: list[dict[DecimalMark, int]],
    semicolons: bool,
) -> DecimalMark:
    if len(own) > 1:
        earlier, later = sorted(own.values())
        raise column.error(
            f"{text[later]!r} and {text[earlier]!r} ({column.places.of(earlier, with_file=False)}) "
            "have different decimal marks. Use one mark in the whole column.",
            later,
        )
    either = text.str.contains(_EITHER)
    with_comma = first_row(either & text.str.contains(",", literal=True))
    with_point = first_row(either & text.str.contains(".", literal=True))
    if not own and with_comma is not None and with_point is None and semicolons:
        return DecimalMark.COMMA
    marks = set(own) or {mark for found in shown for mark in found}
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
    own, other = _MARKS[mark]
    grouped = text.str.contains(_GROUPED[mark]).fill_null(False)
    if grouped.any():
        text = text.str.replace_all(f"[{other}'\\s]", "").zip_with(grouped, text)
    return text.str.replace_many([own, other], [".", "?"])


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
        raise column.error(f"{str(column.values[row])[:60]!r} is not a number. {mend}", row)
    return column.holding(values.fill_nan(None))
