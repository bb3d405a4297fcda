"""A report from its JSON. The file is untrusted, so each value is checked before it is used."""

import json
import math
import os
from collections.abc import Sequence
from datetime import datetime
from itertools import cycle
from typing import Any

import msgspec

from steelyard.content.content import Block, Content
from steelyard.content.findings import worst_first
from steelyard.content.keys import UNNAMED, At, Key
from steelyard.content.results import Results
from steelyard.content.rows import (
    COUNT,
    Change,
    ChangePoint,
    ComparisonRow,
    Definition,
    Flip,
    GateRow,
    Listing,
    MixEffect,
    Rank,
    Result,
    Side,
    Slice,
)
from steelyard.data.text import file_name, read_unpacked
from steelyard.render.data import FORMAT
from steelyard.report import migration, schema
from steelyard.results import Comparison, Undefined
from steelyard.support.errors import InputError

MOST_BYTES = 1 << 30
_NO_REPORT = "this is not a steelyard report. Save one with --output report.json."
_NOT_STORED = "it is not in the stored report"


def load(path: str | os.PathLike[str]) -> Content:
    name = os.fspath(path)
    text = read_unpacked(name, MOST_BYTES)
    try:
        if len(text) > MOST_BYTES:
            raise InputError(f"it is larger than a report may be, which is {MOST_BYTES:,} bytes.")
        data = _parsed(text)
        content = _ReportLoader(msgspec.convert(data, schema.StoredReport)).content(data)
        # All of it must be fit to be written again, also what this version does not read.
        json.dumps(data, allow_nan=False)
        return content
    except InputError as error:
        raise InputError(f"{file_name(name)}: {error}") from None
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        problem = _damaged(str(error).replace("$.", "").replace("`", ""))
        raise InputError(f"{file_name(name)}: {problem}") from None


def _damaged(what: str) -> InputError:
    return InputError(f"this report is damaged: {what}. Make it again.")


def _parsed(text: bytes) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"it is not JSON from line {error.lineno} on, so {_NO_REPORT}") from None
    except (ValueError, RecursionError):
        raise InputError(_NO_REPORT) from None
    if not isinstance(data, dict) or type(data.get("format")) is not int or data["format"] < 1:
        raise InputError(_NO_REPORT)
    if data["format"] > FORMAT:
        problem = f"this report has format {data['format']}, and this version reads up to {FORMAT}."
        raise InputError(f"{problem} Upgrade steelyard.")
    if not {"task", "settings", "results"} <= data.keys():
        raise InputError(_NO_REPORT)
    return data


def _known(value: Any, *reasons: str | None) -> Any:
    if value is None:
        return Undefined(next(filter(None, reasons), _NOT_STORED))
    # JSON has no infinity, so that is stored as text. A whole number must fit a float.
    number = float(value)
    return value if isinstance(value, int) else number


def _given(value: Any) -> Any:
    return None if value is None else _known(value)


class _ReportLoader:
    def __init__(self, file: schema.StoredReport) -> None:
        self._file, self._level = file, file.settings.level
        thresholds = (row.at for row in file.results if row.metric == "threshold")
        self._rules = {name for at in thresholds for name in at} - {"threshold"}
        self._settings: dict[tuple[Any, ...], tuple[At, At]] = {}

    def content(self, data: dict[str, Any]) -> Content:
        file = self._file
        estimates = [self._result(row) for row in file.results]
        models = list(dict.fromkeys(r.model for r in estimates if r.model is not None))
        cases = [self._listing(row) for row in file.details]
        comparisons = [self._comparison(row) for row in file.comparisons]
        if file.metrics is None or file.layout is None:
            definitions, layout = migration.described(file.task, data["settings"], estimates, cases)
            headline = next((row.key.estimand for row in comparisons), None)
        else:
            definitions = {
                self._key(row): Definition(
                    row.label, row.better, row.best, row.full_scale, row.function
                )
                for row in file.metrics
            }
            layout = [self._block(row, estimates) for row in file.layout]
            headline = next((self._key(row) for row in file.metrics if row.headline), None)
        by_key = {result.key: result for result in estimates}
        results = Results(
            estimates,
            definitions,
            comparisons,
            [self._comparison(row) for row in file.baseline_comparisons],
            [self._comparison(row) for row in file.group_comparisons],
            [self._difference(row, row.model, row.reference_group) for row in file.gaps],
            [self._rank(row, by_key) for row in file.ranks],
            self._result(file.best) if file.best else None,
            cases,
            None
            if file.changes is None
            else list(map(self._change, [*file.changes, *file.changes_at_stored_threshold])),
            flips=[self._keyed(Flip, row) for row in file.flips],
            periods=[self._period(row) for row in file.periods],
            change_points=[self._keyed(ChangePoint, row) for row in file.change_points],
            slices=[self._keyed(Slice, row) for row in file.slices],
            mix_effects=[self._keyed(MixEffect, row) for row in file.changes_by_mix],
        )
        return Content(
            file.task,
            file.title or f"A report of steelyard {file.task} on {file.rows:,} rows",
            file.rows,
            models,
            {"clusters": None, **data["settings"]},
            results,
            layout,
            headline,
            worst_first(file.findings),
            [self._keyed(GateRow, row) for row in file.gates],
            file.conventions,
            stored=data,
            featured=[self._key(row) for row in file.metrics or () if row.featured],
        )

    def _at(self, row: schema.StoredRow) -> tuple[At, At]:
        """The JSON's `at` holds both the settings of a key and the tags beside it."""
        if (given := tuple(row.at.items())) not in self._settings:
            msgspec.convert(row.at, schema.StoredPoint)
            at = At({k: _known(v) if k == "threshold" else v for k, v in row.at.items()})
            tagged = "seen", "pooled", *["threshold"] * (not self._rules.isdisjoint(at))
            self._settings[given] = at.without(*tagged), At({k: at[k] for k in at if k in tagged})
        return self._settings[given]

    def _key(self, row: schema.StoredRow) -> Key:
        if isinstance(row.time, str):
            # The plots read it as a date.
            datetime.fromisoformat(row.time)
        breakdown = row.group_by or (None if row.group is None else UNNAMED)
        group = row.group if row.time is None else row.time
        return Key(row.metric, self._at(row)[0], row.model, row.against, breakdown, group)

    def _result(self, row: schema.StoredResult) -> Result:
        value, why = _known(row.value, row.undefined), row.interval_undefined
        low, high = (_known(end, why) if why else _given(end) for end in (row.low, row.high))
        error, baseline = _given(row.standard_error), _given(row.baseline)
        if (row.method == COUNT and math.isinf(value)) or (low is None) != (high is None):
            raise _damaged(f"a result of {row.metric!r} has impossible numbers")
        n = _given(row.n)
        observations = round(n) if row.observations is None and n is not None else row.observations
        more = error, row.caveat, observations, self._at(row)[1], list(map(_known, row.runs))
        return Result(self._key(row), value, low, high, row.method, n, baseline, *more)

    def _keyed(self, kind: Any, row: schema.StoredRow) -> Any:
        """A row whose fields, apart from its key, have the names that the JSON gives them."""
        fields = {name: getattr(row, name) for name in kind._fields if name != "key"}
        read: Any = {float: lambda value: _known(value, row.undefined), float | None: _given}
        for name, hint in kind.__annotations__.items():
            fields |= {name: read[hint](fields[name])} if hint in read else {}
        return kind(key=self._key(row), **fields)

    def _period(self, row: schema.StoredPeriod) -> Result:
        return self._result(row)._replace(key=self._key(row)._replace(breakdown=row.period))

    def _difference(
        self, row: schema.StoredDifference, model: Any, against: Any, winner: Side | None = None
    ) -> ComparisonRow:
        low, high, p_value, error, p_adjusted = (
            _known(number, row.interval_undefined, row.undefined)
            for number in (row.low, row.high, row.p_value, row.standard_error, row.p_adjusted)
        )
        gap = _known(row.difference, row.undefined)
        test = Comparison(gap, low, high, p_value, self._level, row.method, 0, 0, error, row.caveat)
        key = self._key(row)._replace(model=model, against=against)
        return ComparisonRow(key, test, p_adjusted, winner, self._at(row)[1])

    def _comparison(self, row: schema.StoredDifference) -> ComparisonRow:
        if row.a is None or row.b is None:
            raise _damaged(f"a comparison of {row.metric!r} lacks a model")
        winner: Side | None = None if row.winner is None else "a" if row.winner == row.a else "b"
        return self._difference(row, row.a, None if row.against_baseline else row.b, winner)

    def _change(self, row: schema.StoredDifference) -> Change:
        sides: dict[str | None, Side] = {"better": "a", "worse": "b"}
        values = (_known(value, row.undefined) for value in (row.value, row.stored_value))
        difference = self._difference(row, row.model, row.stored_model, sides.get(row.verdict))
        return Change(difference, next(values), next(values), row.vanished)

    def _rank(self, row: schema.StoredRank, results: dict[Key, Result]) -> Rank:
        result = results.get(self._key(row))
        places: list[Any] = [row.rank, row.low, row.high]
        if result is None or {type(place) for place in places} not in ({int}, {type(None)}):
            raise _damaged(f"the rank of {row.model!r} is not that of a result")
        return Rank(result, *places)

    def _listing(self, row: schema.StoredListing) -> Listing:
        if any(len(cells) != len(row.columns) for cells in row.rows):
            raise _damaged(f"the rows of the details {row.name!r} do not fit its columns")
        return Listing(row.name, row.model or "", row.columns, row.rows)

    def _block(self, row: schema.StoredBlock, estimates: Sequence[Result]) -> Block:
        keys = [result.key for result in estimates[row.first : row.first + row.count]]
        if row.detail is None:
            fits = len(keys) == row.count > 0 and row.labels and row.count % len(row.labels) == 0
        else:
            fits = row.detail < len(self._file.details)
        if not fits:
            raise _damaged(f"the layout of {row.title!r} does not fit the results")
        return Block(row.title, list(zip(cycle(row.labels), keys)), row.note, row.by, row.detail)
