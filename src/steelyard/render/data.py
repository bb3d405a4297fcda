"""A report as plain data, which is strict JSON."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from steelyard.content.content import Content
from steelyard.content.findings import Finding
from steelyard.content.keys import THRESHOLD_FROM, Key
from steelyard.content.rows import Change, ComparisonRow, Result
from steelyard.results import reason_of
from steelyard.support.collector import collector_paused
from steelyard.support.errors import InputError, listing, suggestion

FORMAT = 1
Record = dict[str, Any]
_MIX = "model metric at group_by difference mix within"
_CHANGE_POINT = "model metric at time before after p_value"
_SLICE = "rule model against metric at n value rest against_value difference low high p_adjusted"
_GATE = "gate model group value passed metric at group_by p_adjusted undefined message"


class Row(Record):
    """A row of a report, whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"this row has no {name!r}.{suggestion(name, self)}")
        return self[name]


_AS_IS = frozenset([type(None), str, int, bool])


def _plain(value: Any) -> Any:
    if isinstance(value, dict | Mapping):
        # Most fields are plain already, and there may be millions.
        return {
            key: item
            if type(item) in _AS_IS or (type(item) is float and math.isfinite(item))
            else _plain(item)
            for key, item in value.items()
        }
    if type(value) in _AS_IS:
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else float(value) if math.isfinite(value) else f"{value:g}"
    return value if isinstance(value, int) else str(value)


def _why(value: float, low: float | None) -> Record:
    return {
        "undefined": reason_of(value),
        "interval_undefined": None if low is None else reason_of(low),
    }


def result_record(result: Result) -> Record:
    key, n = result.key, result.n
    return {
        "model": key.model,
        "metric": key.metric,
        "at": result.at,
        "group": key.group,
        "value": result.value,
        "low": result.low,
        "high": result.high,
        "method": result.method,
        "n": int(n) if n is not None and n == int(n) else n,
        "baseline": result.baseline,
        **_why(result.value, result.low),
        "standard_error": result.standard_error,
        "caveat": result.caveat,
        "observations": result.observations,
        "group_by": key.breakdown,
        **({"runs": result.runs} if result.runs else {}),
    }


def _tested(row: ComparisonRow, **sides: Any) -> Record:
    """The keys that every kind of difference has."""
    test = row.test
    return {
        "metric": row.key.metric,
        "at": {**row.key.at, **row.tags},
        **sides,
        "difference": test.difference,
        "low": test.low,
        "high": test.high,
        "p_value": test.p_value,
        "method": test.method,
        "p_adjusted": row.p_adjusted,
        **_why(test.difference, test.low),
        "standard_error": test.standard_error,
        "caveat": test.caveat,
    }


def _group(key: Key) -> Record:
    return {"group_by": key.breakdown, "group": key.group}


def difference_record(row: ComparisonRow, b: str | None = None) -> Record:
    """`b` names the other side, where that is no model."""
    names = {"a": row.a, "b": b or row.b or "baseline"}
    record = _tested(row, **names) | {"winner": names.get(row.winner or "")}
    is_whole = row.key.group is None
    return record | ({"against_baseline": row.b is None} if is_whole else _group(row.key))


def _gap_record(gap: ComparisonRow) -> Record:
    return {"model": gap.a, **_tested(gap), **_group(gap.key), "reference_group": gap.b}


def _change_record(change: Change) -> Record:
    row = change.row
    return {
        "model": row.a,
        **_tested(row),
        **_group(row.key),
        "value": change.value,
        "stored_value": change.stored_value,
        "stored_model": row.b,
        "verdict": {"a": "better", "b": "worse", None: None}[row.winner],
        **({} if change.vanished is None else {"vanished": change.vanished}),
    }


def _finding_record(finding: Finding) -> Record:
    record = {"code": finding.code, "model": finding.model, "message": finding.message}
    names = {"names": finding.names} if finding.names else {}
    return {**record, **names, "severity": finding.severity}


def _period_record(result: Result) -> Record:
    record = result_record(result)
    return {"time": record.pop("group"), "period": record.pop("group_by"), **record}


def _keyed(rows: Iterable[Any], columns: str) -> Iterator[Record]:
    """Rows whose columns are their own fields and the parts of their key."""
    for row in rows:
        fields = {**row.key._asdict(), **_group(row.key), "time": row.key.group, **row._asdict()}
        fields["undefined"] = reason_of(fields.get("value", 0))
        yield {name: fields[name] for name in columns.split()}


def _ranks(content: Content) -> Iterator[Record]:
    for rank in content.results.ranks:
        places = {"rank": rank.rank, "low": rank.low, "high": rank.high}
        yield {"model": rank.model, "metric": rank.result.metric, **places, "at": rank.result.at}


def _changes(at_stored_threshold: bool, content: Content) -> Iterator[Record]:
    for change in content.results.changes or ():
        if (THRESHOLD_FROM in change.row.key.at) == at_stored_threshold:
            yield _change_record(change)


def _definitions(content: Content) -> Iterator[Record]:
    for key, definition in content.results.definitions.items():
        roles = {"headline": key == content.headline, "featured": key in content.featured}
        yield {"metric": key.metric, "at": key.at, **definition._asdict(), **roles}


def _layout(content: Content) -> Iterator[Record]:
    """The results are listed table by table, so each table is a run of them."""
    first = 0
    for block in content.layout:
        record: Record = {"title": block.title, "note": block.note}
        if block.case is not None:
            yield record | {"detail": block.case}
            continue
        labels = [label for label, _ in block.cells]
        labels = list(dict.fromkeys(labels)) if block.by else labels
        yield record | {"by": block.by, "labels": labels, "first": first, "count": len(block.cells)}
        first += len(block.cells)


# The rows of each table of the JSON.
_TABLES: dict[str, Callable[[Content], Iterable[Record]]] = {
    "results": lambda content: map(result_record, content.results.estimates),
    "comparisons": lambda content: map(difference_record, content.results.comparisons),
    "findings": lambda content: map(_finding_record, content.findings),
    "details": lambda content: map(vars, content.results.cases),
    "gaps": lambda content: map(_gap_record, content.results.gaps),
    "group_comparisons": lambda c: map(difference_record, c.results.group_comparisons),
    "baseline_comparisons": lambda c: map(difference_record, c.results.baseline_comparisons),
    "changes": partial(_changes, False),
    "changes_at_stored_threshold": partial(_changes, True),
    "changes_by_mix": lambda c: _keyed(c.results.mix_effects, _MIX),
    "ranks": _ranks,
    "flips": lambda c: _keyed(c.results.flips, "a b lost gained metric at"),
    "periods": lambda content: map(_period_record, content.results.periods),
    "change_points": lambda c: _keyed(c.results.change_points, _CHANGE_POINT),
    "slices": lambda c: _keyed(c.results.slices, _SLICE),
    "gates": lambda content: _keyed(content.gates, _GATE),
    "metrics": _definitions,
    "layout": _layout,
}


def table_columns(content: Content, table: str) -> dict[str, list[Any]]:
    """A table as flat columns, with one named `at_<name>` for each setting in `at`."""
    if table not in _TABLES:
        problem = f"there is no table {table!r}.{suggestion(table, _TABLES)}"
        raise InputError(f"{problem} There are {listing(list(_TABLES), 20)}.", "table")
    records = [dict(record) for record in _TABLES[table](content)]
    for record in records:
        record.update({f"at_{name}": value for name, value in record.pop("at", {}).items()})
        # The cells of a listing mix text and numbers, which one column of a frame cannot.
        record.update({"rows": json.dumps(_plain(record["rows"]))} if "rows" in record else {})
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _stored_data(content: Content, stored: Mapping[str, Any]) -> Record:
    """All that the file held, and the findings, gates and changes that were made since."""
    data: Record = json.loads(json.dumps(stored))
    held = {(row["code"], row["message"]): row for row in data.get("findings") or ()}
    made = [f for f in content.findings if (f.code, f.message) not in held]
    kept = {(finding.code, finding.message) for finding in content.findings}
    if made or held:
        data["findings"] = _plain(list(map(_finding_record, made)))
        data["findings"] += [row for key, row in held.items() if key in kept]
    if content.results.changes is not None and "changes" not in data:
        data |= {
            name: _plain(list(_TABLES[name](content))) for name in ("changes", "changes_by_mix")
        }
    if (gates := _plain(list(_TABLES["gates"](content)))) != data.get("gates", []):
        data["gates"] = gates
    return data


@collector_paused()
def report_data(content: Content) -> Record:
    if content.stored is not None:
        return _stored_data(content, content.stored)
    results = content.results
    data = {"format": FORMAT, "task": content.task, "rows": content.rows}
    data |= {"settings": content.settings}
    data |= {name: list(rows(content)) for name, rows in _TABLES.items()}
    data |= {"title": content.title, "conventions": content.method_notes}
    data |= {"best": results.best and result_record(results.best)}
    if results.changes is None:
        del data["changes"], data["changes_at_stored_threshold"], data["changes_by_mix"]
    plain: Record = _plain(data)
    return plain
