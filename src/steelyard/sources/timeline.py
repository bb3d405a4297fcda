"""The periods that the rows fall in. Each row's time is replaced by the number of its period."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from steelyard.inputs.times import NUMBERS, SECONDS, TIME, TimeFormat, readings
from steelyard.support.arrays import Array, Column, Ints, Label, starts_of_runs
from steelyard.support.errors import InputError, check_choice

# The seconds in each period, the unit in which it is named, and how many a default may give.
_PERIODS = {
    "second": (1, "s", 200),
    "minute": (60, "m", 200),
    "hour": (3600, "h", 168),
    "day": (86_400, "D", 200),
    "week": (7 * 86_400, "D", 200),
    "month": (2_629_746, "D", math.inf),
}
# Up to so many different numbers are each a period. More are put in about half as many ranges.
_MOST_NUMBERS = 400
MAX_PERIODS = 10_000
# Seconds since 1970 that lie between 1973 and 5138.
_UNIX_TIMES = 1e8, 1e11

Readings = dict[TimeFormat, Array]
# Applies a function to the readings of each chunk.
EachChunk = Callable[[Callable[[Readings], Any]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Timeline:
    """Only periods that hold rows count, so that Monday follows Friday if weekends have none."""

    # Such as "week". Numbers have "period".
    unit: str
    # The first day, hour or number of each period that has a row.
    names: tuple[Label, ...]
    reading: TimeFormat
    # From times to whole numbers from 0 up, and the period of each of those.
    ticks: Callable[[Array], Ints]
    period_of_tick: Ints

    def periods(self, ways: Readings) -> Ints:
        return self.period_of_tick.take(self.ticks(ways[self.reading]))

    def periods_in(self, pick: Callable[[Any], Column], loaded: Any) -> Ints:
        """Of a chunk's column of times."""
        column = pick(loaded)
        return self.periods(readings(column)) if len(column) else np.zeros(0, np.intp)


class _Span(NamedTuple):
    first: Any
    last: Any
    # The time of the first row.
    example: Any
    # The different numbers, as long as they are few.
    numbers: Array


def timeline_of(each: EachChunk, period: str | None) -> Timeline:
    """This takes two passes over the times."""
    if period is not None:
        check_choice(period, tuple(_PERIODS), "period")
    reading, span = _reading(reduce(_joined, each(_spans)))
    if reading == NUMBERS and period is None:
        return _of_numbers(each, span)
    per_second = _per_second(span) if reading == NUMBERS else 0
    first, last = _as_seconds(per_second, np.array([span.first, span.last]))
    seconds = int((last - first).astype(np.int64))
    unit = period or next(u for u, (size, _, most) in _PERIODS.items() if seconds < size * most)
    size, tick, _ = _PERIODS[unit]
    if seconds > size * MAX_PERIODS:
        problem = f"the times span {seconds // size:,} {unit}s, and the limit is {MAX_PERIODS:,}."
        raise InputError(f"{problem} Choose a longer period, or look for a wrong date.", TIME)
    start = first.astype(f"datetime64[{tick}]")
    ticks = partial(_calendar_ticks, per_second, start)
    present = _present(each, reading, ticks)
    times = start + present
    whole = {name: _whole_periods(times, name) for name in _PERIODS if _PERIODS[name][0] >= size}
    if period is None:
        # Rows that come once a month are monthly, however long they span.
        count = len(np.unique(whole[unit]))
        unit = [name for name in whole if len(np.unique(whole[name])) == count][-1]
    _, firsts, period_of = np.unique(whole[unit], return_index=True, return_inverse=True)
    shown: Any = _PERIODS[unit][1].replace("h", "m")
    names = np.datetime_as_string(times[firsts].astype(SECONDS), shown).tolist()
    return Timeline(unit, tuple(names), reading, ticks, _table(present, period_of))


def _spans(ways: Readings) -> dict[TimeFormat, _Span]:
    def few(times: Array) -> Array:
        head = np.unique(times[: 64 * _MOST_NUMBERS])
        return (head if len(head) > _MOST_NUMBERS else np.unique(times))[: _MOST_NUMBERS + 1]

    return {
        way: _Span(times.min(), times.max(), times[0], few(times) if way == NUMBERS else times[:0])
        for way, times in ways.items()
    }


def _joined(
    ours: dict[TimeFormat, _Span], theirs: dict[TimeFormat, _Span]
) -> dict[TimeFormat, _Span]:
    both = {way: (a, theirs[way]) for way, a in ours.items() if way in theirs}
    if not both:
        raise InputError("its rows are not all written alike. Write all dates as 2024-03-31.", TIME)
    return {
        way: _Span(
            min(a.first, b.first),
            max(a.last, b.last),
            a.example,
            np.union1d(a.numbers, b.numbers)[: _MOST_NUMBERS + 1],
        )
        for way, (a, b) in both.items()
    }


def _reading(spans: dict[TimeFormat, _Span]) -> tuple[TimeFormat, _Span]:
    """The first that fits every row, unless the day and the month could change places."""
    reading, span = next(iter(spans.items()))
    if reading.date_format.startswith("%d %m") and any(
        way.date_format.startswith("%m %d") for way in spans
    ):
        date = span.example.item()
        problem = (
            f"the dates are ambiguous: no day is past 12, so {date:%d/%m/%Y} may be day first or "
            f"month first. Write them year first, as {date:%Y-%m-%d} or {date:%Y-%d-%m}."
        )
        raise InputError(problem, TIME, 0)
    return reading, span


def _of_numbers(each: EachChunk, span: _Span) -> Timeline:
    ticks: Callable[[Array], Ints]
    present: Ints
    if len(span.numbers) <= _MOST_NUMBERS:
        starts, ticks = span.numbers, partial(_places_among, span.numbers)
        present = np.arange(len(starts))
    else:
        least = 2 * (float(span.last) - float(span.first)) / _MOST_NUMBERS
        digits = math.floor(math.log10(least))
        width = next(step * 10**digits for step in (1, 2, 5, 10) if step * 10**digits >= least)
        start = math.floor(span.first.item() / width)
        ticks = partial(_number_ticks, width, start)
        present = _present(each, NUMBERS, ticks)
        starts = np.array([round((start + tick) * width, -digits) for tick in present.tolist()])
    names = tuple(int(n) if n == int(n) else n for n in starts.tolist())
    return Timeline("period", names, NUMBERS, ticks, _table(present, np.arange(len(present))))


def _per_second(span: _Span) -> int:
    """With a period of the calendar, numbers are seconds since 1970, or thousandths and so on."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if _UNIX_TIMES[0] <= span.first / per_second <= span.last / per_second < _UNIX_TIMES[1]:
            return per_second
    raise InputError("it needs dates, and the times are plain numbers. Leave it out.", "period")


def _as_seconds(per_second: int, times: Array) -> Array:
    return (times // per_second).astype(np.int64).astype(SECONDS) if per_second else times


def _calendar_ticks(per_second: int, start: np.datetime64, times: Array) -> Ints:
    # Whole numbers divide several times as quickly as dates convert.
    seconds = ((start + 1) - start) // np.timedelta64(1, "s")
    ticks: Ints = _as_seconds(per_second, times).view(np.int64) // seconds
    ticks -= start.astype(np.int64)
    return ticks


def _places_among(numbers: Array, times: Array) -> Ints:
    return np.searchsorted(numbers, times)


def _number_ticks(width: float, start: int, times: Array) -> Ints:
    return np.asarray(np.maximum(np.floor(times / float(width)) - start, 0), np.intp)


def _whole_periods(times: Array, unit: str) -> Array:
    if unit == "week":
        # NumPy's weeks start on a Thursday, and these on a Monday.
        return (times + np.timedelta64(3, "D")).astype("datetime64[W]")
    return times.astype(f"datetime64[{'M' if unit == 'month' else _PERIODS[unit][1]}]")


def _present(each: EachChunk, reading: TimeFormat, ticks: Callable[[Array], Ints]) -> Ints:
    return reduce(np.union1d, each(partial(_present_in, reading, ticks)))


def _present_in(reading: TimeFormat, ticks: Callable[[Array], Ints], ways: Readings) -> Ints:
    each = ticks(ways[reading])
    return np.flatnonzero(np.bincount(each[starts_of_runs(each)]))


def _table(present: Ints, periods: Ints) -> Ints:
    table = np.zeros(present[-1] + 1, np.intp)
    table[present] = periods
    return table
