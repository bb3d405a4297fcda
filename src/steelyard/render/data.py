"""A report as plain data, which is strict JSON."""

import copy
import math
from collections.abc import Mapping
from typing import Any

from steelyard.render.content import Content, Listing
from steelyard.results import Change, Contrast, Finding, Result, reason_of

FORMAT = 1


def _plain(value: Any) -> Any:
    if value is None or type(value) is str or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else float(value) if math.isfinite(value) else f"{value:g}"
    return value if isinstance(value, int) else str(value)


def _why(value: float, low: float | None) -> dict[str, str | None]:
    return {
        "undefined": reason_of(value),
        "interval_undefined": None if low is None else reason_of(low),
    }


def result_record(result: Result) -> dict[str, Any]:
    names = "model", "metric", "at", "group", "value", "low", "high", "method", "n", "baseline"
    record = {name: getattr(result, name) for name in names}
    if result.n is not None and result.n == int(result.n):
        record["n"] = int(result.n)
    record |= _why(result.value, result.low)
    more = "standard_error", "caveat", "observations", "group_by"
    return record | {name: getattr(result, name) for name in more}


def result_columns(content: Content) -> dict[str, list[Any]]:
    """The results as flat columns, with one named `at_<name>` for each setting in `at`."""
    records = [result_record(result) for result in content.results]
    for record in records:
        record.update({f"at_{name}": value for name, value in record.pop("at").items()})
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def contrast_record(contrast: Contrast) -> dict[str, Any]:
    test = contrast.comparison
    names = {"a": contrast.a, "b": contrast.b or "baseline"}
    return {
        "metric": contrast.metric,
        "at": contrast.at,
        **names,
        **{
            name: getattr(test, name) for name in ("difference", "low", "high", "p_value", "method")
        },
        "p_adjusted": contrast.p_adjusted,
        "winner": names.get(contrast.winner or ""),
        "against_baseline": contrast.b is None,
        **_why(test.difference, test.low),
        "standard_error": test.standard_error,
        "caveat": test.caveat,
    }


def _in_group_record(contrast: Contrast) -> dict[str, Any]:
    record = contrast_record(contrast)
    del record["against_baseline"]
    return {**record, "group_by": contrast.group_by, "group": contrast.group}


def _gap_record(gap: Contrast) -> dict[str, Any]:
    record = {k: v for k, v in _in_group_record(gap).items() if k not in ("a", "b", "winner")}
    return {"model": gap.a, **record, "reference_group": gap.b}


def _change_record(change: Change) -> dict[str, Any]:
    record = {k: v for k, v in _gap_record(change).items() if k != "reference_group"}
    verdict = {"a": "better", "b": "worse"}.get(change.winner or "")
    sides = {"value": change.value, "stored_value": change.stored_value, "stored_model": change.b}
    return {**record, **sides, "verdict": verdict}


def _finding_record(finding: Finding) -> dict[str, Any]:
    return {name: value for name, value in vars(finding).items() if value != ()}


def _changes(content: Content) -> dict[str, Any]:
    changes = content.changes
    return {} if changes is None else {"changes": [_change_record(own) for own in changes]}


def _stored_data(content: Content, stored: Mapping[str, Any]) -> dict[str, Any]:
    """All that the file held, and the findings and changes that were made since."""
    data = copy.deepcopy(dict(stored))
    held = {(own["code"], own["message"]): own for own in data.get("findings") or ()}
    findings = [
        held.get((own.code, own.message)) or _plain(_finding_record(own))
        for own in content.findings
    ]
    more = {} if "changes" in data else _plain(_changes(content))
    return data | more | ({"findings": findings} if findings or held else {})


def report_data(content: Content) -> dict[str, Any]:
    if content.stored is not None:
        return _stored_data(content, content.stored)
    # The changes have a key of their own.
    listings = (b for b in content.blocks if isinstance(b, Listing) and b.name != "changes")
    data: dict[str, Any] = _plain(
        {
            "format": FORMAT,
            "task": content.task,
            "rows": content.rows,
            "settings": content.settings,
            "results": [result_record(result) for result in content.results],
            "comparisons": [contrast_record(contrast) for _, contrast in content.contrasts],
            "findings": [_finding_record(finding) for finding in content.findings],
            "details": [
                {name: getattr(listing, name) for name in ("name", "model", "columns", "rows")}
                for listing in listings
            ],
            "gaps": [_gap_record(gap) for gap in content.gaps],
            "group_comparisons": [_in_group_record(own) for own in content.group_contrasts],
            "baseline_comparisons": [contrast_record(own) for own in content.baseline_contrasts],
            **_changes(content),
            "title": content.title,
            "conventions": content.conventions,
            "ranks": [rank.record() for rank in content.ranks],
        }
    )
    return data
