"""A report against a stored one, with the two taken as independent samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.content.content import Content
from steelyard.content.findings import Finding, if_cut_short, some, worst_first
from steelyard.content.keys import THRESHOLD_FROM, UNNAMED, At, Key
from steelyard.content.points import point_label
from steelyard.content.rows import Change, ComparisonRow, Result, Side
from steelyard.inference.compare import holm
from steelyard.inference.independent import difference_from_bounds, no_difference
from steelyard.report import mix
from steelyard.report.comparability import Comparability, other_settings
from steelyard.results import Comparison, Undefined
from steelyard.support.display import number
from steelyard.support.errors import InputError, listing

CODES = "got-worse", "got-better", "changed", "no-change", "not-compared", "settings-differ"
# How the risk of a false alarm is divided, so that many groups cannot hide the headline.
_SHARES_OF_RISK = {"headline": 2, "others": 1, "parts": 1}
_VERBS = {"got-worse": "worse than", "got-better": "better than", "changed": "not as"}

Pair = tuple[Result, Result]


def check_task(task: str, stored: Content) -> None:
    if stored.task != task:
        raise InputError(f"it is a report of {stored.task!r}, and this is of {task!r}.", "against")


def stored_model(model: str, models: Sequence[str], stored: Content) -> str:
    """The stored model of the same name, or else the only one that is stored."""
    is_only = len(stored.models) == 1 and stored.models[0] not in models
    return stored.models[0] if is_only else model


def with_changes(content: Content, stored: Content, more: Sequence[Result] = ()) -> Content:
    """`more` are the results of these rows at the thresholds of the stored report."""
    check_task(content.task, stored)
    pairs, vanished = _pairs(content, stored, more)
    if all(new.model is None for new, _ in pairs):
        if any(stored_model(m, content.models, stored) in stored.models for m in content.models):
            Comparability(content, stored).refuse_if_unlike()
        problem = "it has no model in common with this report, or none with the same metrics."
        raise InputError(f"{problem} Its models are {listing(stored.models)}.", "against")
    unlike = Comparability(content, stored).reasons(pairs)
    changes = [*_changes(content, stored, pairs, unlike), *_vanished(content, vanished)]
    held = content.stored and {
        k: v for k, v in content.stored.items() if not k.startswith("changes")
    }
    effects = list(mix.mix_effects([p for p, why in zip(pairs, unlike, strict=True) if not why]))
    results = replace(content.results, changes=changes, mix_effects=effects)
    content = replace(content, results=results, stored=held)
    findings = [
        *_moved(content),
        *mix.mix_findings(content),
        *other_settings(content, stored),
        *_not_compared(content, pairs, vanished),
        *(
            Finding("not-compared", None, f"Since the stored report, {why}.")
            for why in dict.fromkeys(filter(None, unlike))
        ),
        *(finding for finding in content.findings if finding.code not in (*CODES, mix.CODE)),
    ]
    return replace(content, findings=worst_first(findings))


def _pairs(
    content: Content, stored: Content, more: Sequence[Result]
) -> tuple[list[Pair], list[Pair]]:
    """Each estimate with the stored one, and each stored one whose group or class is gone."""
    now = [result for result in content.results.estimates if result.low is not None]
    then = [result for result in stored.results.estimates if result.low is not None]
    # Groups that came without the name of their column are told apart by their own names.
    named = all({r.key.breakdown for r in side} - {None, UNNAMED} for side in (now, then))

    def address(key: Key) -> Key:
        group = None if key.group is None else str(key.group)
        return Key(key.metric, key.at, key.model, None, key.breakdown if named else None, group)

    def stored_address(key: Key) -> Key:
        model = key.model and stored_model(key.model, content.models, stored)
        return address(key._replace(at=key.at.without(THRESHOLD_FROM), model=model))

    old = {address(result.key): result for result in then}
    places = [(result, stored_address(result.key)) for result in (*now, *more)]
    pairs = [(new, old[place]) for new, place in places if place in old]
    alike = [pair for pair in pairs if not _are_unlike_totals(*pair, content, stored)]
    return alike, list(_gone(places, old))


def _part(key: Key) -> tuple[object, Any]:
    """The kind and the name of the class or group that a key is of."""
    return (_noun(key), key.breakdown), key.at.get("class", key.group)


def _in_part(key: Key, name: Any) -> Key:
    is_class = "class" in key.at
    return key._replace(at=At({**key.at, "class": name})) if is_class else key._replace(group=name)


def _gone(places: Sequence[tuple[Result, Key]], old: dict[Key, Result]) -> Iterator[Pair]:
    """Each group or class that only the stored rows have, in each table of its kind."""
    present = {(_part(place)[0], str(_part(place)[1])) for _, place in places}
    gone: dict[Any, dict[Any, Result]] = {}
    for place, result in old.items():
        kind, name = _part(place)
        # A class that was only predicted has no recall.
        had_rows = "class" not in place.at or (result.metric == "recall" and result.value >= 0)
        if name is not None and had_rows and (kind, str(name)) not in present:
            gone.setdefault(kind, {}).setdefault(name, result)
    tables = {_in_part(new.key, None): place for new, place in places if not place.is_whole}
    for table, place in tables.items():
        for name, first in gone.get(_part(place)[0], {}).items():
            # It is lacking also on a metric that the stored report did not measure in it.
            unmeasured = first._replace(key=first.key._replace(model=place.model), value=math.nan)
            was = old.get(_in_part(place, name), unmeasured)
            why = Undefined(f"the {_noun(place)} is in the stored report, and not in these rows")
            yield Result(_in_part(table, _part(was.key)[1]), why, tags=was.tags), was


def _noun(key: Key) -> str:
    return "class" if "class" in key.at else "group"


def _are_unlike_totals(new: Result, old: Result, content: Content, stored: Content) -> bool:
    """For the same model, a sum is larger over more rows, more weight or fewer folds."""
    if new.metric != "sse" and new.key.at.get("reduction") != "sum":
        return False
    now, then = content.settings, stored.settings
    has_other_folds = any(now.get(name) != then.get(name) for name in ("folds", "repeats"))
    return now["weighted"] or then["weighted"] or has_other_folds or new.n != old.n


def _changes(
    content: Content, stored: Content, pairs: Sequence[Pair], unlike: Sequence[str | None]
) -> Iterator[Change]:
    level = content.settings["level"]
    tests = [
        no_difference(Undefined(why), level) if why else _test(*pair, level, stored)
        for pair, why in zip(pairs, unlike, strict=True)
    ]
    adjusted = _adjusted(content, [new.key for new, _ in pairs], tests)
    for (new, old), test, p_value in zip(pairs, tests, adjusted, strict=True):
        definition, winner = content.results.definition(new.key), None
        if p_value < 1 - level and new.model and definition.better in ("higher", "lower"):
            side: Side = "a" if definition.prefers(new.value, old.value) else "b"
            winner = side
        row = ComparisonRow(new.key.versus(old.model), test, p_value, winner, new.tags)
        yield Change(row, new.value, old.value)


def _test(new: Result, old: Result, level: float, stored: Content) -> Comparison:
    now, then = ((r.value, r.low or 0.0, r.high or 0.0) for r in (new, old))
    test = difference_from_bounds(now, then, level, stored.settings["level"])
    if math.isnan(test.p_value):
        return test
    errors = [math.nan if r.standard_error is None else r.standard_error for r in (new, old)]
    return replace(test, standard_error=math.hypot(*errors), caveat=new.caveat or old.caveat)


def _vanished(content: Content, pairs: Sequence[Pair]) -> Iterator[Change]:
    for new, old in pairs:
        why: Any = new.value
        test = no_difference(why, content.settings["level"])
        row = ComparisonRow(new.key.versus(old.model), test, why, None, new.tags)
        yield Change(row, why, old.value, old.observations or 0)


def _adjusted(content: Content, keys: Sequence[Key], tests: Sequence[Comparison]) -> list[float]:
    """Holm's p-values within each kind of result."""

    def kind(key: Key) -> str:
        if not key.is_whole:
            return "parts"
        return "headline" if key.estimand == content.headline else "others"

    kinds = np.array([kind(key) for key in keys])
    p_values = np.array([test.p_value for test in tests], np.float64)
    shares = {name: share for name, share in _SHARES_OF_RISK.items() if name in kinds}
    for name, share in shares.items():
        p_values[kinds == name] = holm(p_values[kinds == name]) * sum(shares.values()) / share
    return [float(p_value) for p_value in np.minimum(p_values, 1)]


def _moved(content: Content) -> Iterator[Finding]:
    changes, moved = content.results.changes or (), dict[tuple[str, str | None], list[str]]()
    for change in changes:
        if change.row.p_adjusted < 1 - content.settings["level"]:
            code = {"a": "got-better", "b": "got-worse", None: "changed"}[change.row.winner]
            if code == "got-better" and THRESHOLD_FROM in change.row.key.at:
                # Scores that merely shift gain on one rate what they lose on the other.
                code = "changed"
            span = f"from {number(change.stored_value)} to {number(change.value)}"
            name = f"{content.results.full_label(change.row.key)} ({span})"
            moved.setdefault((code, change.row.a), []).append(name)
    for (code, model), names in sorted(moved.items(), key=lambda item: CODES.index(item[0][0])):
        whose = f"{model} is" if model is not None and len(content.models) > 1 else "Results are"
        message = f"{whose} clearly {_VERBS[code]} in the stored report on {some(names)}."
        yield Finding(code, model, message, if_cut_short(names))
    if not moved and any(change.row.p_adjusted >= 0 for change in changes):
        yield Finding("no-change", None, "No result differs clearly from the stored report.")


def _not_compared(
    content: Content, pairs: Sequence[Pair], vanished: Sequence[Pair]
) -> Iterator[Finding]:
    done, models = {new.key for new, _ in pairs}, {new.model for new, _ in pairs}
    names = [f"the model {model}" for model in content.models if model not in models]
    for block in content.layout:
        for label, result in () if block.by else content.labelled(block):
            is_estimate = result.low is not None and result.key.is_whole
            if is_estimate and result.model in models and result.key not in done:
                where = point_label(result.at) if "threshold" in result.at else ""
                names.append(f"{label} at {where}" if where and where not in label else label)
    if names := list(dict.fromkeys(names)):
        message = f"The stored report has nothing to compare with for {some(names)}."
        yield Finding("not-compared", None, message, if_cut_short(names))
    for noun, nouns in (("group", "groups"), ("class", "classes")):
        lacking = (str(_part(new.key)[1]) for new, _ in vanished if _noun(new.key) == noun)
        if names := list(dict.fromkeys(lacking)):
            which = f"{noun if len(names) == 1 else nouns} {some(names)}"
            message = f"These rows lack the {which} of the stored report."
            yield Finding("not-compared", None, message, if_cut_short(names))
    moved = [
        f"{point_label(new.at)} (from {old.tags['threshold']} to {new.tags['threshold']})"
        for new, old in pairs
        if new.metric == "recall" and new.key.is_whole and new.has_chosen_threshold
        if old.has_chosen_threshold and new.tags["threshold"] != old.tags["threshold"]
    ]
    if moved and not any(THRESHOLD_FROM in new.key.at for new, _ in pairs):
        message = (
            f"The threshold has moved at {some(moved)}. To judge the new scores at the stored "
            "threshold, pass the stored report when you make this one."
        )
        yield Finding("not-compared", None, message)
