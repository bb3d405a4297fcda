"""A column of times as people save them: numbers, dates and times, or text that spells those."""

import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from steelyard.inputs.columns import (
    MISSING,
    as_array,
    check_finite,
    first_row,
    is_missing,
    library_of,
    raw_numbers,
)
from steelyard.support.arrays import Array, Column
from steelyard.support.errors import InputError

if TYPE_CHECKING:
    import polars as pl

TIME = "time"
SECONDS = np.dtype("datetime64[s]")

# With a space for every separator. A year of two digits is taken to come last.
_DATES = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y%m%d"),
    *("%d %B %Y", "%B %d %Y", "%Y %B %d", "%d %B %y", "%G W%V %u"),
)
# These lack a day, and are read with " 1" after them.
_LONGER = "%Y %m %d", "%m %Y %d", "%B %Y %d", "%G W%V %u"
_ISO = "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<date>.*?)"
    r"(?:[T ,]+(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d)(?:[.,]\d+)?)?"
    r"\s*(?<half>[ap]m)?\s*(?:Z|UTC|GMT)?(?:(?<hours>[+-]\d\d):?(?<minutes>\d\d)?)?)?$"
)
_NO_TIME = "is no number, date or time. Write dates as 2024-03-31, or 2024-03-31 14:05."
# Offsets that differ by no more than summer time does are those of one place.
_SUMMER_TIME = 3600


class TimeFormat(NamedTuple):
    """One way to read a column. Only ways that fit every chunk of it count."""

    date_format: str = ""
    # The standard offset of the one place whose clock the times are in. None for UTC.
    zone: int | None = None


NUMBERS, STORED = TimeFormat("numbers"), TimeFormat(_DATES[0])


def index_as_time(*columns: Column) -> Column:
    """The DatetimeIndex or PeriodIndex of the first pandas or Dask column that has one, or None."""
    for values in columns:
        if library_of(values) in ("pandas", "dask") and hasattr(values, "index"):
            dtype = values.index.dtype
            if dtype.kind == "M" or str(dtype).startswith("period"):
                return values.index
    return None


def readings(column: Column) -> dict[TimeFormat, Array]:
    """Every way to read all of these rows, as numbers or else as seconds of the calendar."""
    values = _plain(column)
    if values.dtype.__class__.__module__.startswith("polars"):
        return _of_text(values)
    if values.ndim > 1:
        raise InputError(f"it has {values.shape[1]} columns. Pass one time a row.", TIME)
    if values.dtype.kind == "M":
        if np.isnat(values).any():
            raise InputError(MISSING, TIME, first_row(np.isnat(values)))
        return {STORED: values.astype(SECONDS, copy=False)}
    if values.dtype.kind == "m":
        return _of_numbers(values / np.timedelta64(1, "s"))
    if values.dtype.kind not in "OUS" or not any(
        isinstance(value, str | datetime.date) for value in values[:100].tolist()
    ):
        return _of_numbers(raw_numbers(values, TIME))
    import polars as pl

    texts = [v if type(v) is str else None if is_missing(v) else str(v) for v in values.tolist()]
    return _of_text(pl.Series(texts, dtype=pl.String))


def _plain(column: Column) -> Any:
    """A NumPy array, or a Polars column of text. Times in a zone are those of its clock."""
    library = library_of(column)
    if library == "pandas" and column.ndim == 1:
        times = column.array
        times = times.to_timestamp() if hasattr(times, "to_timestamp") else times
        column = times.tz_localize(None) if hasattr(times, "tz_localize") else column
    elif library in ("polars", "pyarrow") and not hasattr(column, "columns"):
        import polars as pl

        column = pl.Series(column)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return column.cast(pl.String)
        if column.dtype == pl.Datetime:
            column = column.dt.replace_time_zone(None)
    return as_array(column, TIME)


def _of_numbers(numbers: Array) -> dict[TimeFormat, Array]:
    """Whole numbers such as 20240331 are dates."""
    check_finite(numbers, TIME)
    as_dates: dict[TimeFormat, Array] = {}
    if 19_000_101 <= numbers.min().item() <= numbers.max().item() <= 21_991_231:
        year, rest = np.divmod(numbers.astype(np.int64), 10_000)
        months = ((year - 1970) * 12 + rest // 100 - 1).astype("datetime64[M]")
        days = months + (rest % 100 - 1).astype("timedelta64[D]")
        is_date = (days.astype(months.dtype) == months) & (rest > 100) & (rest < 1300)
        if is_date.all() and not (numbers % 1).any():
            as_dates[STORED] = days.astype(SECONDS)
    return as_dates | {NUMBERS: numbers}


def _of_text(text: "pl.Series") -> dict[TimeFormat, Array]:
    import polars as pl

    if text.has_nulls():
        raise InputError(MISSING, TIME, first_row(text.is_null().to_numpy()))
    text = text.str.strip_chars()
    if text.head(1).cast(pl.Float64, strict=False)[0] is not None:
        whole = text.cast(pl.Int64, strict=False)
        numbers = text.cast(pl.Float64, strict=False) if whole.has_nulls() else whole
        if numbers.has_nulls():
            raise _unread(text, numbers.is_null().to_numpy(), "is no number, as the first time is.")
        return _of_numbers(numbers.to_numpy())
    for spelling in _ISO:
        # The usual spelling is read several times as quickly without being taken apart.
        for part in (text.head(1), text):
            if (times := part.str.to_datetime(spelling, strict=False)).has_nulls():
                break
        else:
            if (times.dt.year() > 1000).all():
                return {STORED: times.to_numpy().astype(SECONDS)}
    spellings = text.unique(maintain_order=True)
    rows = text.cast(pl.Enum(spellings)).to_physical().to_numpy()
    return {way: times[rows] for way, times in _of_spellings(spellings, text, rows).items()}


def _of_spellings(
    spellings: "pl.Series", text: "pl.Series", rows: Array
) -> dict[TimeFormat, Array]:
    import polars as pl

    parts = spellings.str.extract_groups(_PARTS).struct.unnest().fill_null("")
    hour, minute, second, hours, minutes = (
        parts[name].cast(pl.Int64, strict=False).fill_null(0).to_numpy()
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = parts["half"].str.to_lowercase().to_numpy()
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    clock = (3600 * hour + 60 * minute + second).astype("timedelta64[s]")
    offset = 3600 * hours + np.where(hours < 0, -60, 60) * minutes
    least, most = int(offset.min()), int(offset.max())
    zones = [zone for zone in (least, most - _SUMMER_TIME) if most - _SUMMER_TIME <= zone <= least]
    dates = parts["date"].str.replace_all(r"[-/.,\s]+", " ")
    ways, fewest = dict[TimeFormat, Array](), np.ones(len(spellings), bool)
    for spelling, day in [*((s, "") for s in _DATES), *((s, " 1") for s in _LONGER)]:
        days = (dates + day).str.to_date(spelling, strict=False)
        # The format of a year of four digits would also take one of two.
        failed = (days.dt.year() < 1000).fill_null(True).to_numpy()
        if not failed.any():
            local = days.to_numpy().astype(SECONDS) + clock
            ways |= {TimeFormat(spelling, zone): local for zone in zones}
            ways[TimeFormat(spelling)] = local - offset.astype("timedelta64[s]")
        fewest = min(fewest, failed, key=np.count_nonzero)
    if not ways:
        unlike = "is no date as the other rows write them. Write all as 2024-03-31."
        raise _unread(text, fewest[rows], _NO_TIME if fewest.all() else unlike)
    return ways


def _unread(text: "pl.Series", bad: Array, problem: str) -> InputError:
    row = first_row(bad)
    return InputError(f"{text[row]!r} {problem}", TIME, row)
