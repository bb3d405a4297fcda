"""A report against a stored one, with the two taken as independent samples."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.inference.bounds import normal_quantile, normal_tail
from steelyard.inference.compare import holm
from steelyard.metrics.declaration import find_metric
from steelyard.render.content import Content, Listing, Section
from steelyard.render.points import point_label
from steelyard.reports import findings
from steelyard.reports.groupings import UNNAMED
from steelyard.reports.places import Places
from steelyard.results import Change, Comparison, Finding, Result, Undefined, p_number
from steelyard.support.display import number, percent
from steelyard.support.errors import InputError, listing

LISTING = "changes"
CODES = "got-worse", "got-better", "changed", "no-change", "not-compared", "settings-differ"

# Settings that leave the meaning of a value as it is.
_HARMLESS = {"version", "reps", "seed", "level", "clusters", "dropped_rows", "filtered_rows"}
_HARMLESS |= {"runs", "folds", "repeats", "ignored_rows"}
_SHARES_OF_RISK = {"headline": 2, "others": 1, "parts": 1}
_PRICES = "cost_fp", "cost_fn"
_PER_TOKEN = "perplexity_from_log_probs", "cross_entropy"
_VERBS = {"got-worse": "worse than", "got-better": "better than", "changed": "not as"}


def with_changes(content: Content, stored: Content, better: Mapping[str, str]) -> Content:
    """`better` says "higher" or "lower" for the metrics that steelyard does not declare."""
    check_task(content.task, stored)
    level = content.settings["level"]
    pairs = list(_pairs(content, stored))
    if all(new.model is None for new, _ in pairs):
        problem = "it has no model in common with this report."
        raise InputError(f"{problem} Its models are {listing(stored.models)}.", "against")
    unlike = list(_why_unlike(content, stored, pairs))
    tests = [
        _without_difference(Undefined(why), level)
        if why
        else _difference(new, old, level, stored.settings["level"])
        for (new, old), why in zip(pairs, unlike, strict=True)
    ]
    adjusted = _adjusted(content, [new for new, _ in pairs], tests)
    changes, of_task = [], content.settings.get("better")
    for (new, old), test, p in zip(pairs, tests, adjusted, strict=True):
        direction = _direction(new, better, of_task) if p < 1 - level else None
        rose = "higher" if test.difference > 0 else "lower"
        winner = None if direction not in ("higher", "lower") else "a" if direction == rose else "b"
        model: Any = new.model
        more = new.group, new.group_by, new.value, old.value
        changes.append(Change(new.metric, new.at, model, old.model, test, p, winner, *more))
    blocks = [b for b in content.blocks if not (isinstance(b, Listing) and b.name == LISTING)]
    held = content.stored and {k: v for k, v in content.stored.items() if k != "changes"}
    changed = replace(content, changes=changes, blocks=blocks, stored=held)
    kept = [found for found in content.findings if found.code not in CODES]
    lacking = _not_compared(content, [new for new, _ in pairs])
    said = [*_unlike_settings(content, stored), *lacking]
    said += [
        Finding("not-compared", None, f"Since the stored report, {why}.")
        for why in dict.fromkeys(filter(None, unlike))
    ]
    said += _findings(changed)
    return replace(changed, findings=[*said, *kept], blocks=[*blocks, *tables(changed)])


def _adjusted(
    content: Content, results: Sequence[Result], tests: Sequence[Comparison]
) -> list[float]:
    """Holm's p-values within each kind of result, so that many groups cannot hide the headline."""
    places = Places(content.results)
    headline = [places.key(first.metric, first.at) for _, first in content.contrasts[:1]]

    def kind(result: Result) -> str:
        if result.group is not None or "class" in result.at:
            return "parts"
        return "headline" if places.key(result.metric, result.at) in headline else "others"

    kinds = np.array([kind(result) for result in results])
    p_values = np.array([test.p_value for test in tests], np.float64)
    shares = {name: share for name, share in _SHARES_OF_RISK.items() if name in kinds}
    for name, share in shares.items():
        p_values[kinds == name] = holm(p_values[kinds == name]) * sum(shares.values()) / share
    return [float(p) for p in np.minimum(p_values, 1)]


def check_task(task: str, stored: Content) -> None:
    if stored.task != task:
        raise InputError(f"it is a report of {stored.task!r}, and this is of {task!r}.", "against")


def _pairs(content: Content, stored: Content) -> Iterator[tuple[Result, Result]]:
    """Each estimate and the stored one of the same model, or of the only model that is stored."""
    columns = [{result.group_by for result in own.results} - {None} for own in (content, stored)]
    # Groups that came without the name of their column are told apart by their own names.
    named = all(own - {UNNAMED} for own in columns)

    def keyed(own: Content) -> Iterator[tuple[Hashable, Result]]:
        places = Places(results := own.results)
        for result in results:
            if result.low is not None:
                group = None if result.group is None else str(result.group)
                yield (
                    (places.key(result.metric, result.at), named and result.group_by, group),
                    result,
                )

    old = {(key, result.model): result for key, result in keyed(stored)}
    only = len(stored.models) == 1 and stored.models[0] not in content.models
    for key, result in keyed(content):
        model = stored.models[0] if only and result.model is not None else result.model
        if (key, model) in old and not _are_unlike_totals(result, old[key, model]):
            yield result, old[key, model]


def _are_unlike_totals(new: Result, old: Result) -> bool:
    """A sum over more rows is larger for the same model."""
    is_total = new.metric == "sse" or new.at.get("reduction") == "sum"
    return is_total and not math.isclose(new.n or 0, old.n or 0)


def _why_unlike(
    content: Content, stored: Content, pairs: Sequence[tuple[Result, Result]]
) -> Iterator[str | None]:
    """For each pair, why its two results are not in the same unit, or None if they are."""
    now, then = _basis(content), _basis(stored)
    has_bytes = ("bytes", None) in now.keys() & then.keys()
    as_much_text = (
        now["bytes", None] == then["bytes", None] if has_bytes else content.rows == stored.rows
    )
    for new, old in pairs:
        sides = (now, new), (then, old)
        prices = [[r.at.get(name, of.get((name, None))) for name in _PRICES] for of, r in sides]
        tokens = [of.get(("tokens", r.model), of.get(("tokens", None))) for of, r in sides]
        if new.metric == "expected_cost" and prices[0] != prices[1]:
            yield "the prices of errors have changed, so costs name no winner"
        elif new.metric in _PER_TOKEN and as_much_text and tokens[0] != tokens[1]:
            yield "the tokenizer seems to have changed, so only bits per byte can name a winner"
        else:
            yield None


def _basis(content: Content) -> dict[tuple[str, str | None], Any]:
    """The prices, bytes and tokens that results are measured in, by name and model."""
    counts = {(r.metric, r.model): r.value for r in content.results if r.method == "count"}
    return counts | {(name, None): content.settings.get(name) for name in _PRICES}


def _without_difference(why: Undefined, level: float, gap: float = math.nan) -> Comparison:
    gap = why if math.isnan(gap) else gap
    return Comparison(gap, why, why, why, level, "mover", standard_error=why)


def _not_compared(content: Content, compared: Sequence[Result]) -> Iterator[Finding]:
    done, models = set(map(id, compared)), {result.model for result in compared}
    names = [f"the model {model}" for model in content.models if model not in models]
    for block in content.blocks:
        for label, own in block.results if isinstance(block, Section) else ():
            is_estimate = own.low is not None and own.group is None and "class" not in own.at
            if is_estimate and own.model in models and id(own) not in done:
                where = point_label(own.at) if "threshold" in own.at else ""
                names.append(f"{label} at {where}" if where and where not in label else label)
    if names := list(dict.fromkeys(names)):
        message = f"The stored report has nothing to compare with for {findings.some(names)}."
        yield Finding("not-compared", None, message, tuple(names) * findings.is_cut_short(names))


def _difference(new: Result, old: Result, level: float, old_level: float) -> Comparison:
    """Join the two intervals (Zou and Donner 2008), which is all that a stored report has."""
    ends: Any = new.value, old.value, new.low, new.high, old.low, old.high
    unknown = [end for end in ends if isinstance(end, Undefined)]
    gap = unknown[0] if math.isnan(new.value + old.value) and unknown else new.value - old.value
    if not all(map(math.isfinite, ends)):
        why = unknown[0] if unknown else Undefined("a value or a bound is infinite")
        return _without_difference(why, level, gap)
    z, old_z = (float(normal_quantile((1 - own) / 2)) for own in (level, old_level))
    down = math.hypot(new.value - ends[2], (ends[5] - old.value) * z / old_z)
    up = math.hypot(ends[3] - new.value, (old.value - ends[4]) * z / old_z)
    margin = down if gap > 0 else up
    p_value = 2 * float(normal_tail(z * abs(gap) / margin)) if margin else float(gap == 0)
    errors = [math.nan if own.standard_error is None else own.standard_error for own in (new, old)]
    error, caveat = math.hypot(*errors), new.caveat or old.caveat
    return Comparison(gap, gap - down, gap + up, p_value, level, "mover", 0, 0, error, caveat)


def _direction(result: Result, better: Mapping[str, str], of_task: Any) -> str | None:
    """None for a fact about the data, and for a value such as the share flagged."""
    if result.metric in better or result.model is None:
        return better.get(result.metric)
    with suppress(InputError):
        if (declared := find_metric(result.metric)).name == result.metric:
            return of_task if of_task in ("higher", "lower") else declared.better
    return None


def _labels(content: Content) -> list[str]:
    """What each change is of, in the words of the report's tables."""
    places, labels = Places(content.results), dict[Hashable, str]()
    for block in content.blocks:
        for label, result in block.results if isinstance(block, Section) else ():
            labels.setdefault(places.key(result.metric, result.at), label)
    names = []
    for change in content.changes or ():
        label = labels.get(places.key(change.metric, change.at), change.metric)
        at = {**places.settings(change.at), change.group_by or UNNAMED: change.group}
        more = [f"{k} {v}" for k, v in at.items() if v is not None and str(v) not in label]
        names.append(f"{label} ({', '.join(more)})" if more else label)
    return names


def _findings(content: Content) -> Iterator[Finding]:
    moved: dict[tuple[str, str | None], list[str]] = {}
    for label, change in zip(_labels(content), content.changes or (), strict=True):
        if change.p_adjusted < 1 - content.settings["level"]:
            code = {"a": "got-better", "b": "got-worse", None: "changed"}[change.winner]
            name = f"{label} (from {number(change.stored_value)} to {number(change.value)})"
            moved.setdefault((code, change.a), []).append(name)
    for (code, model), names in sorted(moved.items(), key=lambda item: CODES.index(item[0][0])):
        whose = f"{model} is" if model is not None and len(content.models) > 1 else "Results are"
        message = f"{whose} clearly {_VERBS[code]} in the stored report on {findings.some(names)}."
        yield Finding(code, model, message, tuple(names) * findings.is_cut_short(names))
    if not moved and any(own.p_adjusted >= 0 for own in content.changes or ()):
        yield Finding("no-change", None, "No result differs clearly from the stored report.")


def _unlike_settings(content: Content, stored: Content) -> Iterator[Finding]:
    new, old = content.settings, stored.settings
    shared: Sequence[str] = [name for name in new if name in old and name not in _HARMLESS]
    names = [f"{k} ({old[k]} then, {new[k]} now)" for k in shared if str(old[k]) != str(new[k])]
    if names:
        message = f"The stored report was made with other settings: {findings.some(names)}."
        yield Finding("settings-differ", None, message)


def tables(content: Content) -> list[Listing]:
    """The changes on the whole sample. Those of groups and classes are only in the JSON."""

    def shown(value: float) -> str:
        return "undefined" if math.isnan(value) else number(value)

    several, rows = len(content.models) > 1, []
    for label, change in zip(_labels(content), content.changes or (), strict=True):
        test = change.comparison
        if change.group is None and "class" not in change.at:
            known = not math.isnan(test.low + test.high + change.p_adjusted)
            rows.append(
                [
                    label,
                    *[change.a or ""] * several,
                    shown(change.stored_value),
                    shown(test.difference),
                    f"{number(test.low)} to {number(test.high)}" if known else "",
                    p_number(change.p_adjusted) if known else "",
                ]
            )
    interval = f"{percent(content.settings['level'])} interval"
    columns = ["metric", *["model"] * several, "stored", "change", interval, "p"]
    note = "The two samples are taken as independent, and p-values are adjusted for their number."
    return [Listing(LISTING, "Changes since the stored report", "", columns, rows, note)] * bool(
        rows
    )
