"""A report from its JSON. The file is untrusted, so each value is checked before it is used."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeVar

from steelyard.data.text import file_name, read_unpacked
from steelyard.metrics.declaration import find_metric
from steelyard.render.content import Content, Listing, Section
from steelyard.render.data import FORMAT
from steelyard.render.ranks import Rank
from steelyard.reports import changes
from steelyard.reports.groupings import UNNAMED
from steelyard.reports.places import Places
from steelyard.results import Change, Comparison, Contrast, Finding, Result, Undefined
from steelyard.support.errors import InputError, quoted

T = TypeVar("T")

MOST_BYTES = 1 << 30
_DEEPEST = 20
_NUMBER, _NOTHING = (int, float), type(None)
_SCALAR = (str, int, float, bool, _NOTHING)


class _Record:
    """An object of the file, and its place there."""

    def __init__(self, data: Any, place: str) -> None:
        if not isinstance(data, dict):
            raise _damaged(place, data)
        self.data, self.place = data, place

    def get(self, key: str, *kinds: type) -> Any:
        value = self.data.get(key)
        if type(value) not in kinds:
            raise _damaged(f"{self.place}.{key}", value)
        return value

    def text(self, key: str) -> str:
        return str(self.get(key, str))

    def optional_text(self, key: str) -> Any:
        return self.get(key, str, _NOTHING)

    def texts(self, key: str) -> list[str]:
        values = self.get(key, list, _NOTHING) or []
        if not all(isinstance(value, str) for value in values):
            raise _damaged(f"{self.place}.{key}", values)
        return list(values)

    def number(self, key: str, *reasons: str) -> Any:
        """A number, or else undefined for the first of the reasons that is given, or else None."""
        if self.data.get(key) in ("inf", "-inf"):
            return float(self.data[key])
        value = self.get(key, *_NUMBER, _NOTHING)
        why = next(filter(None, map(self.optional_text, reasons)), None)
        return Undefined(why) if value is None and why else value

    def known(self, key: str, *reasons: str) -> Any:
        value = self.number(key, *reasons)
        return Undefined("it is not in the stored report") if value is None else value

    def within(self, key: str, low: float, high: float) -> Any:
        value = self.number(key)
        if value is not None and not low <= value <= high:
            raise _damaged(f"{self.place}.{key}", value)
        return value

    def at(self) -> dict[str, Any]:
        at = _Record(self.data.get("at"), f"{self.place}.at")
        found = {key: at.get(key, *_SCALAR) for key in at.data}
        if "max_fpr" in found:
            at.get("max_fpr", *_NUMBER)
        return found | ({"threshold": at.known("threshold")} if "threshold" in found else {})

    def group(self) -> tuple[Any, str | None]:
        group = self.get("group", *_SCALAR)
        return group, self.optional_text("group_by") or (None if group is None else UNNAMED)

    def each(self, key: str, read: Callable[["_Record"], T]) -> list[T]:
        rows = self.get(key, list, _NOTHING) or ()
        return [read(_Record(row, f"{key}[{index}]")) for index, row in enumerate(rows)]


def _damaged(place: str, value: Any) -> InputError:
    what = "is missing" if value is None else f"cannot be {quoted(value)}"
    return InputError(f"this report is damaged: {place.lstrip('.')} {what}. Make it again.")


def load(path: str | os.PathLike[str]) -> Content:
    name = os.fspath(path)
    content = read_unpacked(name, MOST_BYTES)
    try:
        if len(content) > MOST_BYTES:
            raise InputError(f"it is larger than a report may be, which is {MOST_BYTES:,} bytes.")
        return _content(_parsed(content))
    except InputError as error:
        raise InputError(f"{file_name(name)}: {error}") from None


def _parsed(content: bytes) -> dict[str, Any]:
    no_report = "this is not a steelyard report. Save one with --output report.json."
    try:
        data = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"it is not JSON from line {error.lineno} on, so {no_report}") from None
    except (ValueError, RecursionError):
        raise InputError(no_report) from None
    if not isinstance(data, dict) or type(data.get("format")) is not int or data["format"] < 1:
        raise InputError(no_report)
    if data["format"] > FORMAT:
        problem = f"this report has format {data['format']}, and this version reads up to {FORMAT}."
        raise InputError(f"{problem} Upgrade steelyard.")
    if not {"task", "settings", "results"} <= data.keys():
        raise InputError(no_report)
    _check_strict(data, "", 0)
    return data


def _check_strict(value: Any, place: str, depth: int) -> None:
    """Refuse what no report holds and JSON cannot give back, such as NaN."""
    if isinstance(value, dict | list):
        if depth > _DEEPEST:
            raise _damaged(place, "so deeply nested")
        for key, own in value.items() if isinstance(value, dict) else enumerate(value):
            if own is not None and type(own) is not str:
                inner = f"{place}[{key}]" if isinstance(key, int) else f"{place}.{key[:40]}"
                _check_strict(own, inner, depth + 1)
    elif not abs(value) <= 1.7976931348623157e308:
        raise _damaged(place, value if isinstance(value, float) else "so large")


def _content(data: dict[str, Any]) -> Content:
    file = _Record(data, "")
    settings = _settings(_Record(data["settings"], "settings"))
    results = file.each("results", _result)
    if not results:
        raise _damaged("results", None)
    places, level = Places(results), settings["level"]

    def contrasts(key: str, read: Callable[[_Record, float], T]) -> list[T]:
        return file.each(key, lambda record: read(record, level))

    task, rows = file.text("task"), file.get("rows", int)
    content = Content(
        task,
        file.optional_text("title") or f"A report of steelyard {task} on {rows:,} rows",
        rows,
        list(dict.fromkeys(result.model for result in results if result.model is not None)),
        settings,
        file.each("findings", _finding),
        [*_sections(results, places), *(own for own in file.each("details", _listing) if own.rows)],
        [
            (_label(own, places.settings(own.at)), own)
            for own in contrasts("comparisons", _contrast)
        ],
        file.texts("conventions"),
        gaps=contrasts("gaps", _gap),
        group_contrasts=contrasts("group_comparisons", _contrast),
        baseline_contrasts=contrasts("baseline_comparisons", _contrast),
        changes=contrasts("changes", _change) if "changes" in data else None,
        ranks=file.each("ranks", lambda row: _rank(row, results, places)),
        stored=data,
    )
    return replace(content, blocks=[*content.blocks, *changes.tables(content)])


def _settings(settings: _Record) -> Mapping[str, Any]:
    kinds = {"version": (str,), "reps": (int,), "seed": (int,), "level": (float,)}
    for key, own in {**kinds, "clusters": (int, _NOTHING), "weighted": (bool,)}.items():
        settings.get(key, *own)
    settings.within("level", 1e-15, 1 - 1e-15)
    settings.within("reps", 1, math.inf)
    settings.within("seed", 0, math.inf)
    settings.within("base_rate", 0, 1)
    return {"clusters": None, **settings.data}


def _result(row: _Record) -> Result:
    value, method = row.known("value", "undefined"), row.optional_text("method")
    low, high = (row.number(end, "interval_undefined") for end in ("low", "high"))
    if (method == "count" and math.isinf(value)) or (low is None) != (high is None):
        raise _damaged(row.place, row.data)
    group, group_by = row.group()
    n, observations = (row.within(key, 0, 1e308) for key in ("n", "observations"))
    return Result(
        row.optional_text("model"),
        row.text("metric"),
        value,
        low,
        high,
        method,
        n,
        row.number("baseline"),
        row.at(),
        group,
        row.number("standard_error"),
        row.optional_text("caveat"),
        round(n) if observations is None and n is not None else observations,
        group_by,
    )


def _compared(row: _Record, level: float, a: Any, b: Any, winner: str | None) -> list[Any]:
    """The fields of a `Contrast`."""
    why = "interval_undefined", "undefined"
    for key in ("p_value", "p_adjusted"):
        row.within(key, 0, 1)
    test = Comparison(
        row.known("difference", "undefined"),
        row.known("low", *why),
        row.known("high", *why),
        row.known("p_value", *why),
        level,
        row.text("method"),
        standard_error=row.known("standard_error", *why),
        caveat=row.optional_text("caveat"),
    )
    p_adjusted = row.known("p_adjusted", *why)
    return [row.text("metric"), row.at(), a, b, test, p_adjusted, winner, *row.group()]


def _contrast(row: _Record, level: float) -> Contrast:
    a, b, named = row.text("a"), row.text("b"), row.optional_text("winner")
    winner = None if named is None else "a" if named == a else "b"
    other = None if row.get("against_baseline", bool, _NOTHING) else b
    return Contrast(*_compared(row, level, a, other, winner))


def _gap(row: _Record, level: float) -> Contrast:
    sides = row.optional_text("model"), row.get("reference_group", *_SCALAR)
    return Contrast(*_compared(row, level, *sides, None))


def _change(row: _Record, level: float) -> Change:
    sides = row.optional_text("model"), row.optional_text("stored_model")
    winner = {"better": "a", "worse": "b"}.get(row.optional_text("verdict"))
    values = row.known("value", "undefined"), row.known("stored_value", "undefined")
    return Change(*[*_compared(row, level, *sides, winner), *values])


def _rank(row: _Record, results: Sequence[Result], places: Places) -> Rank:
    place = row.text("model"), row.text("metric"), row.at(), None
    result = next((r for r in results if (r.model, r.metric, r.at, r.group) == place), None)
    ranks = [row.get(key, int, _NOTHING) for key in ("rank", "low", "high")]
    if result is None or 0 < ranks.count(None) < len(ranks):
        raise _damaged(row.place, row.data)
    return Rank(_label(result, places.settings(result.at)), result, *ranks)


def _finding(row: _Record) -> Finding:
    names = tuple(row.texts("names"))
    return Finding(row.text("code"), row.optional_text("model"), row.text("message"), names)


def _listing(detail: _Record) -> Listing:
    name, model, columns = (
        detail.text("name"),
        detail.optional_text("model"),
        detail.texts("columns"),
    )
    rows = detail.get("rows", list)
    for index, row in enumerate(rows):
        is_row = isinstance(row, list) and 0 < len(row) == len(columns)
        if not (is_row and all(type(cell) in _SCALAR for cell in row)):
            raise _damaged(f"{detail.place}.rows[{index}]", row)
    title = name.replace("_", " ").capitalize() + (f": {model}" if model else "")
    return Listing(name, title, model or "", columns, rows)


def _label(row: Result | Contrast, at: Mapping[str, Any]) -> str:
    title = row.metric.replace("_", " ")
    with suppress(InputError):
        declared = find_metric(row.metric)
        title = declared.title if declared.name == row.metric else title
    title = f"{at['average']} {title}" if "average" in at else title
    more = ", ".join(f"{name} {value}" for name, value in at.items() if name != "average")
    return f"{title} ({more})" if more else title


def _sections(results: Sequence[Result], places: Places) -> Iterator[Section]:
    """The JSON lists results table by table, so a table ends where the kind of row changes."""
    several = len({result.model for result in results} - {None}) > 1
    model = None

    def table_of(result: Result) -> tuple[Any, ...]:
        nonlocal model
        # A fact about a group goes with the model before it.
        model = result.model or model
        by = result.group_by or ("class" if "class" in result.at else None)
        return by, by and several and model, places.point(result.at)

    for (by, whose, point), rows in groupby(results, table_of):
        own = list(rows)
        shown = {*point, "class"}
        labels = [
            _label(r, {k: v for k, v in places.settings(r.at).items() if k not in shown})
            for r in own
        ]
        where = ", ".join(f"{name} {value}" for name, value in point.items())
        title = " ".join([f"by {by}"] * bool(by) + [f"at {where}"] * bool(where)) or "results"
        title = title[0].upper() + title[1:] + (f": {whose}" if whose else "")
        yield from _tables(title, by, list(zip(labels, own, strict=True)))


def _tables(title: str, by: str | None, rows: list[tuple[str, Result]]) -> Iterator[Section]:
    """By group or class, a table holds the lines that have the same columns."""
    if by is None:
        yield Section(title, rows)
        return
    lines: list[dict[str, Result]] = []
    for _, same in groupby(rows, lambda row: (row[1].group, row[1].at.get("class"))):
        lines.append({})
        for label, result in same:
            lines += [{}] * (label in lines[-1])
            lines[-1][label] = result
    for _, alike in groupby(lines, list):
        results = [pair for line in alike for pair in line.items()]
        yield Section(title, results, by="class" if results[0][1].group is None else "group")
