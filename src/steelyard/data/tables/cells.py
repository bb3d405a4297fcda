"""Raw cells to checked columns. Works on a whole file or on any chunk of its rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from steelyard.data.tables.columns import Column, Table, first_row, plain_name
from steelyard.data.tables.numbers import decimal_marks, parse_numbers, plain_numbers, telling_rows
from steelyard.data.tables.request import (
    LIST_MARK,
    LISTING_KINDS,
    NULL_TEXT,
    DecimalMark,
    Field,
    Kind,
)
from steelyard.data.tables.stored_types import (
    bytes_as_text,
    without_extension,
    without_fixed_offset,
)
from steelyard.data.tables.stray_rows import refuse_second_header, refuse_sums, sum_and_terms
from steelyard.support.arrays import Bools
from steelyard.support.errors import InputError, quoted
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

_MISSING = ["NA", "#N/A", "<NA>", "NaN", "NULL", "\\N"]
# These may name a class ("nan" is a language, "?" ends a sentence), but not among numbers.
_MISSING_AMONG_NUMBERS = ["nan", "null", "N/A", "n/a", "?", ".", "missing"]
# Weka writes a class as its number and its name, and an unknown one as 1:?.
_WEKA_CLASS, _WEKA_UNKNOWN = r"^\d+:", r"^\d+:\?$"
_VERDICTS = dict.fromkeys(("pass", "passed", "yes", "correct"), "1")
_VERDICTS |= dict.fromkeys(("fail", "failed", "no", "incorrect"), "0")
_SHEET_ERROR = r"^#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)$"
# Up to this many, looking for each label in turn is quicker than hashing every row.
_FEW_LABELS = 16
MOST_LABELS = max(MAX_CLASSES, MAX_GROUPS)
_SMALL_NUMBERS = 10_000
# A feature with no more different whole numbers than this may be one of codes.
_MOST_CODES = 1000
ISO_DAY = r"^\d{4}-\d\d-\d\d"


@dataclass(frozen=True)
class Notation:
    """How a file writes its values.

    `has_nulls` says that the format has its own missing value, so that "NA" is a word. `missing`
    are the user's marks for one.
    """

    decimal: DecimalMark | None = None
    semicolons: bool = False
    has_nulls: bool = False
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settled:
    """What a piece of a file cannot tell: decimal marks, and labels among which nan is a gap."""

    marks: Mapping[Field, DecimalMark]
    nan_is_missing: frozenset[Field] = frozenset()


def check_cells(raw: Table, notation: Notation, settled: Settled | None = None) -> Table:
    """Numbers, labels as Enum or Categorical, and the rest as String; null where missing.

    The cells are all those of a file, or a piece of one of which the rest is `settled`.
    """
    table = _plain_cells(raw, notation)
    numeric = [want for want in table if want.kind is Kind.NUMBER]
    plain = {want: plain_numbers(table[want]) for want in numeric}
    marks = settled.marks if settled else {}
    # Between semicolons, even a point that Polars can read may set off thousands.
    if not settled and (notation.semicolons or not all(plain.values())):
        marks = decimal_marks(mark_evidence(raw, notation), notation.semicolons)
    for want, column in table.items():
        if want.kind is Kind.NUMBER:
            parsed = parse_numbers(column, plain[want], notation.decimal or marks.get(want))
            # Only now is -999,0 known to be the mark -999.
            table[want] = _without_marks(parsed, notation, want.kind)
        elif want.kind is Kind.LABEL:
            gaps = want in settled.nan_is_missing if settled else None
            table[want] = column.holding(_labels(column, notation.has_nulls, gaps))
        elif want.kind is Kind.LABEL_SET:
            _refuse_spreadsheet_errors(column, column.values)
            table[want] = column.holding(_label_sets(column.values, notation))
        elif want.kind is Kind.FEATURE:
            table[want] = as_feature(column, notation)
        elif want.kind is Kind.KEY:
            _refuse_spreadsheet_errors(column, column.values)
            table[want] = column.holding(as_names(column.values, notation.has_nulls))
        else:
            table[want] = column.holding(_transcripts(column.values, want.kind, notation))
            _refuse_spreadsheet_errors(table[want], table[want].values)
    if not numeric:
        refuse_second_header([c for w, c in table.items() if w.kind is not Kind.FEATURE])
    elif not settled:
        numbers = [table[want] for want in numeric]
        refuse_sums(numbers, map(sum_and_terms, numbers))
    return table


def mark_evidence(raw: Table, notation: Notation) -> Table:
    """The rows of the number columns that bear on their decimal marks."""
    numbers = {want: column for want, column in raw.items() if want.kind is Kind.NUMBER}
    table = {} if notation.decimal else _plain_cells(numbers, notation)
    rows = telling_rows(table)
    return {want: column.only(rows) for want, column in table.items()} if len(rows) else {}


def as_numbers(column: Column, notation: Notation) -> Column:
    """A column of raw cells as numbers, by the decimal mark that it shows itself."""
    want = Field(column.name, Kind.NUMBER, "")
    marks = decimal_marks(mark_evidence({want: column}, notation), notation.semicolons)
    return check_cells({want: column}, notation, Settled(marks))[want]


def as_days(column: Column, notation: Notation) -> Column:
    """The day of each date or time, counted from 1970."""
    names = _without_marks(scalars(column), notation, Kind.KEY).values
    texts = as_names(names, notation.has_nulls)
    days = texts.str.head(10).str.to_date("%Y-%m-%d", strict=False)
    is_day = (days.is_not_null() & texts.str.contains(ISO_DAY)) | texts.is_null()
    if (row := first_row(~is_day)) is not None:
        raise column.error(f"{texts[row]!r} is not a date that is written as 2024-03-31.", row)
    return column.holding(days.to_physical())


def as_feature(column: Column, notation: Notation) -> Column:
    """What --where would take the cells for: numbers with NaN where missing, or else names."""
    if not column.values.dtype.is_temporal():
        with suppress(InputError):
            numbers = as_numbers(column, notation).values
            if not _are_codes(column, numbers):
                floats = numbers if numbers.dtype.is_float() else numbers.cast(pl.Float64)
                return column.holding(floats.fill_null(np.nan) if numbers.has_nulls() else numbers)
    names = cell_names(_without_marks(scalars(column), notation, Kind.KEY))
    # Among dates, as among numbers, NA is no name.
    known = _without(names, ["", *_MISSING])
    return column.holding(known.fill_null("") if known.str.contains(ISO_DAY).all() else names)


def _are_codes(column: Column, numbers: pl.Series) -> bool:
    """Whether whole numbers are written so that = would not match them, as 007 or true is."""
    if column.values.dtype.is_numeric() or not (numbers == numbers.floor()).all():
        return False
    both = pl.DataFrame({"cell": column.values, "number": numbers}).drop_nulls().unique()
    spelled = equal_names(as_names(both["cell"], has_nulls=True))
    return len(both) <= _MOST_CODES and (spelled != _as_text(both["number"])).any()


def cell_names(column: Column) -> pl.Series:
    """Cells of any type as text, which is empty where they are null."""
    return as_names(scalars(column).values, has_nulls=True).fill_null("")


def equal_names(names: pl.Series) -> pl.Series:
    """One spelling for names that are equal: 1.0 is 1 and True is true, but 007 is not 7."""
    return (
        names.str.replace(r"^(-?\d+)\.0+$", "${1}")
        .str.replace("^(True|TRUE)$", "true")
        .str.replace("^(False|FALSE)$", "false")
    )


def equal_to(column: Column, values: Sequence[str]) -> Iterator[Bools]:
    """For each value, the rows that hold it."""
    cells = equal_names(cell_names(column))
    for value in equal_names(pl.Series([plain_name(value) for value in values])):
        yield (cells == value).to_numpy()


def distinct_labels(labels: pl.Series) -> pl.Series:
    """The labels that occur in an Enum or Categorical series."""
    if isinstance(labels.dtype, pl.Enum) and len(labels.dtype.categories) <= _FEW_LABELS:
        codes, known = labels.to_physical(), labels.dtype.categories
        return known.cast(labels.dtype).filter([(codes == i).any() for i in range(len(known))])
    return labels.unique().drop_nulls()


def recode(labels: pl.Series, distinct: pl.Series, replacements: pl.Series) -> pl.Series:
    """Replace each distinct value of an Enum or Categorical, without touching its text."""
    if labels.is_empty():
        return replacements.clear()
    codes = distinct.to_physical().to_numpy()
    if replacements.dtype == labels.dtype and replacements.equals(distinct):
        return labels
    if replacements.dtype.is_integer() and np.array_equal(replacements.to_numpy(), codes):
        return labels.to_physical().cast(replacements.dtype, wrap_numerical=True)
    slots = np.zeros(codes.max(initial=0) + 1, dtype=np.uint32)
    slots[codes] = np.arange(len(codes))
    return replacements.gather(slots).gather(labels.to_physical())


def nan_among_numbers(names: pl.Series) -> tuple[bool, bool]:
    """Whether a label is a word that marks a gap among numbers, and whether the others are such."""
    others = _without(names, _MISSING_AMONG_NUMBERS).drop_nulls().str.to_lowercase()
    numeric = others.cast(pl.Float64, strict=False).is_not_null() | others.is_in(["true", "false"])
    return len(others) < names.count(), (numeric | others.str.contains(_WEKA_CLASS)).all()


def too_many_labels(column: Column, limit: str = "") -> InputError:
    limit = limit or f"{MAX_CLASSES:,} classes or {MAX_GROUPS:,} groups"
    return column.error(
        f"it has too many different values: the limit is {limit}. "
        "If it holds ids or scores, name another column."
    )


def scalars(column: Column) -> Column:
    """One plain value a row, whatever type it was stored in."""
    values = without_fixed_offset(without_extension(column.values))
    if isinstance(values.dtype, pl.Array):
        values = values.arr.to_list()
    if isinstance(values.dtype, pl.List) and (values.list.len() <= 1).all():
        return scalars(column.holding(values.list.first()))
    if values.dtype.is_nested() or values.dtype in (pl.Duration, pl.Object):
        raise column.error(
            f"it holds {quoted(values.dtype)}, not one number or name a row. "
            "Save each value in a column of its own."
        )
    column = column.holding(values)
    return column.holding(bytes_as_text(column)) if values.dtype == pl.Binary else column


def _joined(column: Column, kind: Kind) -> Column:
    """A list of labels, references or tags as one text."""
    values = column.values
    if not isinstance(values.dtype, pl.List | pl.Array):
        return column
    if kind is Kind.SENTENCE:
        lists = values.to_list()
        return column.holding(pl.Series([None if row is None else repr(row) for row in lists]))
    if kind not in LISTING_KINDS or values.dtype.inner.is_nested():
        return column
    items = values.cast(pl.List(pl.String)).list
    text = LIST_MARK + items.join(LIST_MARK, ignore_nulls=False)
    if kind is Kind.REFERENCE:
        text = text.zip_with((items.len() > 1).fill_null(False), items.first())
    return column.holding(text)


def _plain_cells(raw: Table, notation: Notation) -> Table:
    table = {}
    for want, column in raw.items():
        column = scalars(_joined(column, want.kind))
        column = _as_digits(column) if want.takes_verdicts else column
        table[want] = _without_marks(column, notation, want.kind)
    return table


def _as_digits(column: Column) -> Column:
    if column.values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.values.cast(pl.String)
    # Reading numbers is much quicker than looking for words among them.
    if text.cast(pl.Float64, strict=False).null_count() == text.null_count():
        return column.holding(text)
    digits = text.str.strip_chars().str.to_lowercase().replace_strict(_VERDICTS, default=None)
    return column.holding(digits.cast(pl.String).fill_null(text))


def _without_marks(column: Column, notation: Notation, kind: Kind) -> Column:
    # In these kinds, a null may be a transcript of no words or a set of no labels.
    if not notation.missing or kind in (Kind.HYPOTHESIS, Kind.LABEL_SET):
        return column
    values, asked = column.values, pl.Series([*map(plain_name, notation.missing)])
    text = as_names(values, has_nulls=True)
    marked = text.is_in(asked.implode())
    if kind in (Kind.NUMBER, Kind.LABEL):
        numbers = asked.cast(pl.Float64, strict=False).drop_nulls()
        marked |= text.cast(pl.Float64, strict=False).is_in(numbers.implode())
    return column.holding(pl.select(pl.when(~marked.fill_null(False)).then(values)).to_series())


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def as_names(values: pl.Series, has_nulls: bool) -> pl.Series:
    if values.dtype.is_integer():
        return values.cast(pl.String)
    text = _as_text(values).str.strip_chars()
    if (text.str.len_bytes() > text.str.len_chars()).any():
        text = text.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return _without(text, [""] if has_nulls else ["", *_MISSING])


def _without(text: pl.Series, markers: list[str]) -> pl.Series:
    if not markers:
        return text
    missing = text.is_in(pl.Series(markers, dtype=pl.String).implode()).fill_null(False)
    return text.set(missing, None) if missing.any() else text


def _small_numbers_as_labels(values: pl.Series) -> pl.Series:
    """Booleans and small whole numbers become an Enum without a text for each row."""
    if values.dtype == pl.Boolean:
        names, values = ["false", "true"], values.cast(pl.UInt8)
    elif values.dtype.is_integer() and values.null_count() < len(values):
        low, high = cast(int, values.min()), cast(int, values.max())
        if low < -1 or high > _SMALL_NUMBERS:
            return values
        # A negative position counts from the end.
        names = [str(number) for number in (*range(high + 1), *range(low, 0))]
    else:
        return values
    labels = pl.Series(names, dtype=pl.Enum(names))
    if len(names) == 2:
        # Several times as quick as gathering.
        first = values == 0
        return pl.select(pl.when(first).then(labels[:1]).when(~first).then(labels[1:])).to_series()
    return labels.gather(values)


def _labels(column: Column, has_nulls: bool, nan_is_missing: bool | None) -> pl.Series:
    values = _small_numbers_as_labels(column.values)
    if values.dtype not in (pl.Categorical, pl.Enum):
        # This refuses millions of ids sooner than the count of all rows that comes later.
        if values.head(4 * MOST_LABELS).n_unique() > 2 * MOST_LABELS:
            raise too_many_labels(column)
        values = _as_text(values).cast(pl.Categorical)
    distinct = distinct_labels(values)
    text = distinct.cast(pl.String)
    _refuse_spreadsheet_errors(column, text)
    names = as_names(text, has_nulls)
    names = _without(names, names.filter(names.str.contains(_WEKA_UNKNOWN)).to_list())
    if all(nan_among_numbers(names)) if nan_is_missing is None else nan_is_missing:
        names = _without(names, _MISSING_AMONG_NUMBERS)
    return values if names.equals(text) else recode(values, distinct, names.cast(pl.Categorical))


def _refuse_spreadsheet_errors(column: Column, names: pl.Series) -> None:
    has_hashes = names.dtype == pl.String and names.str.starts_with("#").any()
    if has_hashes and len(errors := names.filter(names.str.contains(_SHEET_ERROR))):
        raise column.error(
            f"{errors[0]!r} is a spreadsheet's error. Correct it, or pass --na {errors[0]!r} to "
            "take it for a missing value.",
            int(column.rows_holding(errors[0])[0]),
        )


def _transcripts(values: pl.Series, kind: Kind, notation: Notation) -> pl.Series:
    text = values.cast(pl.String).str.strip_chars()
    if kind is Kind.HYPOTHESIS:
        text = text.fill_null(NULL_TEXT if notation.has_nulls else "")
        return _without(text, [*notation.missing, *["NA"] * (not notation.has_nulls)])
    return _without(text, [] if notation.has_nulls else ["", "NA"])


def _label_sets(values: pl.Series, notation: Notation) -> pl.Series:
    text = _as_text(values).str.strip_chars(" ")
    if notation.has_nulls:
        return _without(text, [*notation.missing])
    return _without(text.fill_null(""), [*notation.missing, *_MISSING])
