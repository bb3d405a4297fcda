"""Raw cells to checked columns. Works on a whole file or on any chunk of its rows."""

from collections.abc import Collection, Sequence
from typing import cast

import numpy as np
import polars as pl

from steelyard.data.tables.columns import Column, Table, error_in, folded_name
from steelyard.data.tables.numbers import parse_numbers
from steelyard.data.tables.request import DecimalMark, Kind, Wanted
from steelyard.support.arrays import Ints
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

_MISSING = ["NA", "#N/A", "<NA>", "NaN", "NULL", "\\N"]
# These may name a class ("nan" is a language), but not among numbers.
_MISSING_AMONG_NUMBERS = ["nan", "null", "N/A", "n/a"]
# Up to this many, looking for each label in turn is quicker than hashing every row.
_FEW_LABELS = 16
_SMALL_NUMBERS = 10_000


def check_cells(
    raw: Table,
    *,
    decimal: DecimalMark | None,
    semicolons: bool,
    has_nulls: bool,
    whole: bool = True,
    nan_is_missing: Collection[Wanted] = (),
) -> Table:
    """Numbers, labels as Enum or Categorical, and the rest as String; null where missing.

    `has_nulls` says that the format has its own missing value, so that "NA" is a word. `whole` says
    that these are all the rows of a file. A part of one cannot tell whether "nan" is a label, and
    is told by `nan_is_missing`.
    """
    table = {want: _scalars(column) for want, column in raw.items()}
    numeric = [want for want in table if want.kind is Kind.NUMBER]
    numbers = parse_numbers([table[want] for want in numeric], decimal, semicolons=semicolons)
    if whole:
        _refuse_sums(numbers)
    table.update(zip(numeric, numbers, strict=True))
    for want, column in table.items():
        if want.kind is Kind.LABEL:
            table[want] = column.holding(
                _labels(column, has_nulls, None if whole else want in nan_is_missing)
            )
        elif want.kind is Kind.KEY:
            table[want] = column.holding(_names(_as_text(column.values), has_nulls))
        elif want.kind is not Kind.NUMBER:
            table[want] = column.holding(_transcripts(column.values, want.kind, has_nulls))
    if not numeric:
        _refuse_second_header(list(table.values()))
    return table


def distinct_labels(labels: pl.Series) -> pl.Series:
    """The labels that occur in an Enum or Categorical series."""
    if isinstance(labels.dtype, pl.Enum) and len(labels.dtype.categories) <= _FEW_LABELS:
        codes, known = labels.to_physical(), labels.dtype.categories
        return known.cast(labels.dtype).filter([(codes == i).any() for i in range(len(known))])
    return labels.unique().drop_nulls()


def recode(labels: pl.Series, distinct: pl.Series, replacements: pl.Series) -> pl.Series:
    """Replace each distinct value of an Enum or Categorical, without touching its text."""
    codes = distinct.to_physical().to_numpy()
    if replacements.dtype == labels.dtype and replacements.equals(distinct):
        return labels
    if replacements.dtype.is_integer() and np.array_equal(replacements.to_numpy(), codes):
        return labels.to_physical().cast(replacements.dtype, wrap_numerical=True)
    slots = np.zeros(codes.max(initial=0) + 1, dtype=np.uint32)
    slots[codes] = np.arange(len(codes))
    return replacements.gather(slots).gather(labels.to_physical())


def complete_rows(
    columns: Sequence[Column], drop_missing: bool, *, whole: bool = True
) -> Ints | None:
    """The rows with a value in every column, or None if all rows have."""
    gaps = [(column, column.values.is_null()) for column in columns if column.values.has_nulls()]
    if not gaps:
        return None
    missing = np.logical_or.reduce([mask.to_numpy() for _, mask in gaps])
    if drop_missing and not (whole and missing.all()):
        return np.flatnonzero(~missing)
    row = int(missing.argmax())
    column = next(column for column, mask in gaps if mask[row])
    if whole and missing.all():
        raise column.error("a value is missing here and in every row. Name another column.", row)
    share = f" ({missing.sum():,} of {len(missing):,})" if whole else ""
    raise column.error(
        "the value is missing. Fill it in, or pass --drop-missing to leave out the rows that "
        f"lack a value{share}.",
        row,
    )


def has_nan_among_numbers(names: pl.Series) -> bool:
    """Whether labels are numbers or booleans, apart from a word that then marks a gap."""
    others = _without(names, _MISSING_AMONG_NUMBERS).drop_nulls().str.to_lowercase()
    numeric = others.cast(pl.Float64, strict=False).is_not_null() | others.is_in(["true", "false"])
    return len(others) < names.count() and numeric.all()


def too_many_labels(column: Column, limit: str) -> InputError:
    return column.error(
        f"it has too many different values: the limit is {limit}. "
        "If it holds ids or scores, name another column."
    )


def _scalars(column: Column) -> Column:
    values = column.values
    if isinstance(values.dtype, pl.Array):
        values = values.arr.to_list()
    if isinstance(values.dtype, pl.List) and (values.list.len() <= 1).all():
        return _scalars(column.holding(values.list.first()))
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration, pl.Object):
        raise column.error(
            f"it holds {values.dtype}, not one number or name a row. "
            "Save each value in a column of its own."
        )
    return column


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def _names(text: pl.Series, has_nulls: bool) -> pl.Series:
    text = text.str.strip_chars().str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return _without(text, [""] if has_nulls else ["", *_MISSING])


def _without(text: pl.Series, markers: list[str]) -> pl.Series:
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
    return pl.Series(names, dtype=pl.Enum(names)).gather(values)


def _labels(column: Column, has_nulls: bool, nan_is_missing: bool | None) -> pl.Series:
    values = _small_numbers_as_labels(column.values)
    if values.dtype not in (pl.Categorical, pl.Enum):
        # An estimate refuses millions of ids sooner than the exact count that comes later.
        estimate = values.hash().to_frame().select(pl.all().approx_n_unique()).item()
        if estimate > 2 * max(MAX_CLASSES, MAX_GROUPS):
            raise too_many_labels(column, f"{MAX_CLASSES:,} classes or {MAX_GROUPS:,} groups")
        values = _as_text(values).cast(pl.Categorical)
    distinct = distinct_labels(values)
    text = distinct.cast(pl.String)
    names = _names(text, has_nulls)
    if has_nan_among_numbers(names) if nan_is_missing is None else nan_is_missing:
        names = _without(names, _MISSING_AMONG_NUMBERS)
    return values if names.equals(text) else recode(values, distinct, names.cast(pl.Categorical))


def _transcripts(values: pl.Series, kind: Kind, has_nulls: bool) -> pl.Series:
    text = values.cast(pl.String).str.strip_chars()
    if kind is Kind.HYPOTHESIS:
        return _without(text.fill_null(""), [] if has_nulls else ["NA"])
    return _without(text, [] if has_nulls else ["", "NA"])


def _refuse_sums(columns: Sequence[Column]) -> None:
    """A totals row need not say so: its numbers are the sums of the others."""
    if not columns:
        return
    last = len(columns[0].values) - 1
    # Totals seldom come first, so there it takes two columns to show them.
    rows = [last, 0] if len(columns) > 1 else [last]
    for values in (column.values for column in columns):
        total = values.cast(pl.Float64).sum()
        rows = [r for r in rows if (own := values[r]) and abs(2 * own - total) < 1e-6 * abs(own)]
        # A few small counts may add up by chance.
        if not rows or (values != 0).sum() <= 5:
            return
    raise error_in(
        columns,
        "this row holds the sums of the other rows. Delete it if it is a totals row, "
        "or move it among them if it is a prediction.",
        rows[0],
    )


def _refuse_second_header(columns: Sequence[Column]) -> None:
    """Files joined end to end repeat their header, which would pass for labels or words."""
    if len({folded_name(column.name) for column in columns}) < 2:
        return
    rows = columns[0].rows_holding(columns[0].name)
    for column in columns[1:]:
        rows = np.intersect1d(rows, column.rows_holding(column.name))
    if len(rows):
        raise error_in(columns, "this row repeats the header. Delete it.", int(rows[0]))
