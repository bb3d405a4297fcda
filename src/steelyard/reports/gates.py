"""Requirements such as `recall.low >= 0.6`. They are parsed, never run as code."""

import math
import operator
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from steelyard.metrics.declaration import find_metric
from steelyard.metrics.spelling import metric_hint
from steelyard.render.content import Content
from steelyard.reports.groupings import UNNAMED
from steelyard.reports.places import Places
from steelyard.reports.wanted import without_average
from steelyard.results import Contrast, Finding, Result
from steelyard.support.errors import InputError, listing, suggestion

UNMET = "requirement-unmet"
BASELINE, REST, STORED = "baseline", "rest", "stored"

_TESTS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
}
_FIELDS = "value", "low", "high"
_GROUP_KEYS = "group", "group_by", "seen", "pooled", "min_n"
_FORM = re.compile(
    r"\s*(?P<name>[\w@/%+. -]+?)\s*(?:\[(?P<only>.*)\])?(?:\.(?P<field>[a-zA-Z]\w*))?\s*"
    r"(?P<test>>=|<=|==|>|<)\s*"
    r"(?P<limit>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)(?P<percent>%?)\s*"
)
_EXAMPLES = "'recall.low >= 0.6' or 'recall[group=*] >= 0.5'"


@dataclass(frozen=True)
class Requirement:
    text: str
    name: str
    only: dict[str, str]
    field: str
    test: str
    limit: float
    # What is taken from the value: a model, a group, or BASELINE, REST or STORED.
    against: str | None = None

    @property
    def is_by_group(self) -> bool:
        return not {"group", "group_by", "seen"}.isdisjoint(self.only)

    def among(self, models: Collection[str]) -> "Requirement":
        """With every group, where it asks for the gaps to the rest and names no group."""
        implied = self.against == REST and REST not in models and not self.is_by_group
        return replace(self, only={**self.only, "group": "*"}) if implied else self

    def without_groups(self) -> "Requirement":
        return replace(self, only={k: v for k, v in self.only.items() if k not in _GROUP_KEYS})

    def refusal(self, problem: str) -> InputError:
        return _refusal(self.text, problem)


def _refusal(text: str, problem: str) -> InputError:
    return InputError(f"{text!r}: {problem}", "require")


def parse(require: str | Iterable[str]) -> list[Requirement]:
    return [_parse(text) for text in ([require] if isinstance(require, str) else require or ())]


def _parse(text: str) -> Requirement:
    form = _FORM.fullmatch(text)
    pairs = (
        [pair.partition("=") for pair in form["only"].split(",")] if form and form["only"] else []
    )
    if form is None or not all(equals for _, equals, _ in pairs):
        raise _refusal(text, f"write a requirement like {_EXAMPLES}.")
    field = form["field"] or "value"
    if field not in _FIELDS:
        raise _refusal(
            text, f"{field!r} is not one of {listing(_FIELDS)}.{suggestion(field, _FIELDS)}"
        )
    only = {key.strip(): value.strip() for key, _, value in pairs}
    if len(only) < len(pairs):
        raise _refusal(text, "a key is given twice. Write a requirement for each value.")
    if not only.get("min_n", "0").isdecimal():
        raise _refusal(text, "min_n takes a whole number.")
    limit = float(Decimal(form["limit"]).scaleb(-2) if form["percent"] else form["limit"])
    against = only.pop("against", None)
    return Requirement(text.strip(), form["name"], only, field, form["test"], limit, against)


def _place(result: Result) -> dict[str, Any]:
    place = {"model": result.model, **result.at, "group_by": result.group_by, "group": result.group}
    return {key: value for key, value in place.items() if value is not None}


def _is(actual: Any, wanted: str) -> bool:
    if isinstance(actual, bool):
        return wanted == "*" or wanted.lower() == str(actual).lower()
    if isinstance(actual, int | float):
        with suppress(ValueError):
            return float(wanted) == actual
    return wanted in ("*", str(actual))


def known_as(name: str, names: Collection[str]) -> str:
    """The name that a metric goes by among these."""
    if name not in names:
        with suppress(InputError):
            name = find_metric(name).name
    pooled = "perplexity_from_log_probs"
    return pooled if name == "perplexity" and pooled in names else name


def resolved(requirement: Requirement, names: Collection[str]) -> Requirement:
    """With the metric by its name in the results, and any average as a key."""
    name = known_as(requirement.name, names)
    name, average = (name, {}) if name in names else without_average(name)
    return replace(requirement, name=known_as(name, names), only=requirement.only | average)


def covered(requirement: Requirement, results: Sequence[Result]) -> list[Result]:
    """The results that a resolved requirement is about."""
    name, only = requirement.name, dict(requirement.only)
    candidates = [(result, _place(result)) for result in results if result.metric == name]
    if not candidates:
        names = list(dict.fromkeys(result.metric for result in results))
        known = f"It has {listing(names, 30)}."
        raise requirement.refusal(f"this report has no {name!r}.{metric_hint(name, names)} {known}")
    least = int(only.pop("min_n", 0))
    if "group_by" in only and "seen" not in only:
        only.setdefault("group", "*")
    for key, wanted in only.items():
        values = list(dict.fromkeys(place[key] for _, place in candidates if key in place))
        candidates = [pair for pair in candidates if key in pair[1] and _is(pair[1][key], wanted)]
        if not candidates:
            there = f" There is {listing(values)}.{suggestion(wanted, map(str, values))}"
            problem = f"this report has no {name} with {key} {wanted!r}."
            raise requirement.refusal(problem + there * bool(values))
    # Parts of the sample count only when they are asked for.
    asked = set(only) | ({"group"} if "seen" in only else set())
    # Of two classes one is usually meant, and an average would hide its failure.
    if len({result.at["class"] for result in results if "class" in result.at}) == 2:
        asked.add("class")
    if "seen" in only and "group" not in only:
        candidates = [pair for pair in candidates if "pooled" in pair[1]]
    elif only.get("group") == "*":
        candidates = [pair for pair in candidates if "pooled" not in pair[1]]
    found = [
        result
        for result, place in candidates
        if ({"group", "class"} & set(place)) <= asked and (result.observations or 0) >= least
    ]
    if not found:
        raise requirement.refusal(f"no {name} in this report is left to check.")
    return found


class _Checked(NamedTuple):
    """A value or a difference, and its bounds if they are known."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, contrast: Contrast, sign: int = 1) -> "_Checked":
        test = contrast.comparison
        ends = (test.difference, test.low, test.high)
        value, *bounds = (own if math.isnan(own) else sign * own + 0.0 for own in ends)
        return cls(value, *bounds[::sign])


class _Differences:
    """Finds a result's difference from something else among all that a report holds."""

    def __init__(self, content: Content, results: Sequence[Result]) -> None:
        self._content, self._results = content, results
        self.places = Places(results)

    def _key(self, row: Result | Contrast, *sides: Any) -> Hashable:
        return self.places.key(row.metric, row.at), row.group_by, row.group, *sides

    def _index(self, contrasts: Iterable[Contrast]) -> dict[Hashable, Contrast]:
        return {self._key(own, own.a, own.b): own for own in contrasts}

    @cached_property
    def _overall(self) -> dict[Hashable, Contrast]:
        content = self._content
        return self._index([*content.baseline_contrasts, *(own for _, own in content.contrasts)])

    @cached_property
    def _in_groups(self) -> dict[Hashable, Contrast]:
        return self._index(self._content.group_contrasts)

    @cached_property
    def _gaps(self) -> dict[Hashable, Contrast]:
        gaps = self._content.gaps
        return {self._key(g, g.a, None if g.b is None else str(g.b)): g for g in gaps}

    @cached_property
    def _changes(self) -> dict[Hashable, Contrast]:
        return {self._key(own, own.a): own for own in self._content.changes or ()}

    @cached_property
    def _values(self) -> dict[Hashable, Result]:
        return {self._key(result, result.model): result for result in self._results}

    def of(self, result: Result, requirement: Requirement) -> _Checked | None:
        """None where the result is itself the other side."""
        against, name = str(requirement.against), result.metric
        if against in self._content.models:
            return None if result.model == against else self._from_model(result, against)
        if against == BASELINE:
            if result.baseline is None and not math.isnan(result.value):
                raise requirement.refusal(f"{name} has no baseline in this report.")
            return self._from_baseline(result)
        if against == STORED:
            if self._content.changes is None:
                raise requirement.refusal(
                    "it needs a stored report. Pass one as --against, or in Python as against=."
                )
            found = self._changes.get(self._key(result, result.model))
            lack = f"the stored report has no {name}{_where(result, self)} to compare with."
        elif against == REST:
            found = self._gaps.get(self._key(result, result.model, None))
            lack = f"this report holds no gap to the other rows in {name}{_where(result, self)}."
        else:
            if result.group is not None and str(result.group) == against:
                return None
            found = self._gaps.get(self._key(result, result.model, against))
            lack = "" if found else self._why_no_gap(result, against)
        if found is None:
            raise requirement.refusal(lack)
        return _Checked.of(found)

    def _why_no_gap(self, result: Result, against: str) -> str:
        gaps = (gap for gap in self._content.gaps if gap.b is not None)
        if columns := dict.fromkeys(gap.group_by for gap in gaps if str(gap.b) == against):
            which = "".join(f"group_by={name}, " for name in columns if name != UNNAMED)
            return (
                f"only the groups beside {against!r} have a gap to it. "
                f"Choose them with {which}group=*."
            )
        known = [*self._content.models, BASELINE, REST, STORED]
        advice = " For a gap between groups, add group=*." * (result.group is None)
        return (
            f"against takes the reference group or one of {listing(known)}, not {against!r}."
            f"{suggestion(against, known)}{advice}"
        )

    def _from_model(self, result: Result, other: str) -> _Checked | None:
        known = self._overall if result.group is None else self._in_groups
        for sign in (1, -1):
            if found := known.get(self._key(result, *(result.model, other)[::sign])):
                return _Checked.of(found, sign)
        if (second := self._values.get(self._key(result, other))) is None:
            return None
        unknown = [own.value for own in (result, second) if math.isnan(own.value)]
        return _Checked(unknown[0] if unknown else result.value - second.value)

    def _from_baseline(self, result: Result) -> _Checked:
        if found := self._overall.get(self._key(result, result.model, None)):
            return _Checked.of(found)
        is_fixed = result.group is not None or not {"class", "max_fpr"}.isdisjoint(result.at)
        is_fixed |= result.metric == "roc_auc" or self.places.is_chosen(result.at)
        ends = (result.low, result.high) if is_fixed else ()
        shift = result.baseline or 0
        moved: Any = (
            own if own is None or math.isnan(own) else own - shift for own in (result.value, *ends)
        )
        return _Checked(*moved)

    @cached_property
    def hidden(self) -> list[str]:
        """What a failure need not say, since it is the same for every result."""
        groupings = {result.group_by for result in self._results} - {None}
        hidden = ["pooled", "seen", *["group_by"] * (len(groupings) < 2)]
        return hidden + ["model"] * (len(self._content.models) < 2)


def _where(result: Result, known: _Differences) -> str:
    hidden = known.hidden + ["threshold"] * known.places.is_chosen(result.at)
    place = ", ".join(f"{k} {v}" for k, v in _place(result).items() if k not in hidden)
    return f" for {place}" if place else ""


def unmet(requirements: Sequence[Requirement], content: Content) -> list[Finding]:
    if not requirements:
        return []
    results = content.results
    known, names = _Differences(content, results), {result.metric for result in results}
    findings = []
    for given in requirements:
        requirement = resolved(given.among(content.models), names)
        each = [
            (result, _Checked(result.value, result.low, result.high))
            if requirement.against is None
            else (result, known.of(result, requirement))
            for result in covered(requirement, results)
        ]
        if all(checked is None for _, checked in each):
            problem = f"no {requirement.name} is left to compare with {requirement.against!r}."
            raise requirement.refusal(problem)
        for result, checked in each:
            if checked and (found := _failure(requirement, checked)):
                message = f"'{requirement.text}' fails: {found}{_where(result, known)}."
                findings.append(Finding(UNMET, result.model, message))
    return findings


def _failure(requirement: Requirement, checked: _Checked) -> str | None:
    name, field, against = requirement.name, requirement.field, requirement.against
    actual = getattr(checked, field)
    if actual is None and not math.isnan(checked.value):
        if against is None:
            raise requirement.refusal(f"{name} has no interval. Check its value.")
        raise requirement.refusal(
            f"this report holds no interval for the difference in {name} from {against!r}. Check "
            "its value, or give the requirement when the report is made."
        )
    actual = checked.value if actual is None else actual
    if _TESTS[requirement.test](actual, requirement.limit):
        return None
    if against is None:
        return f"{name}.{field} is {actual:.6g}"
    found = f"the difference in {name} from {against} is {checked.value:.6g}"
    if checked.low is None or checked.high is None or math.isnan(checked.value):
        return found
    if math.isnan(checked.low):
        return f"{found}, and its interval is {checked.low!r}"
    return f"{found} ({checked.low:.6g} to {checked.high:.6g})"
