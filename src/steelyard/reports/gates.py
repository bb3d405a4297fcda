"""Requirements such as `recall.low >= 0.6`. They are parsed, never run as code."""

import math
import operator
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from steelyard.metrics.declaration import find_metric
from steelyard.results import Finding, Result
from steelyard.support.errors import InputError, listing, suggestion

UNMET = "requirement-unmet"

_TESTS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
}
_FIELDS = "value", "low", "high"
_FORM = re.compile(
    r"\s*(?P<name>[\w -]+?)\s*(?:\[(?P<only>.*)\])?(?:\.(?P<field>\w+))?\s*"
    r"(?P<test>>=|<=|==|>|<)\s*(?P<limit>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)(?P<percent>%?)\s*"
)
_AVERAGED = re.compile(r"(macro|micro|weighted)[ _-](.+)", re.IGNORECASE)
_EXAMPLES = "'recall.low >= 0.6' or 'recall[group=*] >= 0.5'"


@dataclass(frozen=True)
class Requirement:
    text: str
    name: str
    only: dict[str, str]
    field: str
    test: str
    limit: float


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
    if not only.get("min_n", "0").isdecimal():
        raise _refusal(text, "min_n takes a whole number.")
    limit = float(Decimal(form["limit"]).scaleb(-2) if form["percent"] else form["limit"])
    return Requirement(text.strip(), form["name"], only, field, form["test"], limit)


def _place(result: Result) -> dict[str, Any]:
    place = {"model": result.model, **result.at, "group": result.group}
    return {key: value for key, value in place.items() if value is not None}


def _is(actual: Any, wanted: str) -> bool:
    if isinstance(actual, bool):
        return wanted == "*" or wanted.lower() == str(actual).lower()
    if isinstance(actual, int | float):
        with suppress(ValueError):
            return float(wanted) == actual
    return wanted in ("*", str(actual))


def _covered(requirement: Requirement, results: Sequence[Result]) -> list[Result]:
    text, name, only = requirement.text, requirement.name, dict(requirement.only)
    names = list(dict.fromkeys(result.metric for result in results))
    if averaged := _AVERAGED.fullmatch(name):
        name, only["average"] = averaged[2], averaged[1].lower()
    if name not in names:
        with suppress(InputError):
            name = find_metric(name).name
    if name == "perplexity" and "perplexity_from_log_probs" in names:
        name = "perplexity_from_log_probs"
    if name not in names:
        known = f"It has {listing(names, 30)}."
        raise _refusal(text, f"this report has no {name!r}.{suggestion(name, names)} {known}")
    least = int(only.pop("min_n", 0))
    candidates = [(result, _place(result)) for result in results if result.metric == name]
    for key, wanted in only.items():
        values = list(dict.fromkeys(place[key] for _, place in candidates if key in place))
        candidates = [pair for pair in candidates if key in pair[1] and _is(pair[1][key], wanted)]
        if not candidates:
            there = (
                f"There is {listing(values)}.{suggestion(wanted, map(str, values))}"
                if values
                else ""
            )
            raise _refusal(
                text, f"this report has no {name} with {key} {wanted!r}. {there}".strip()
            )
    # Parts of the sample count only when they are asked for.
    asked = set(only) | ({"group"} if "seen" in only else set())
    # Of two classes one is usually meant, and an average would hide its failure.
    if len({result.at["class"] for result in results if "class" in result.at}) == 2:
        asked.add("class")
    if "seen" in only and "group" not in only:
        candidates = [pair for pair in candidates if "pooled" in pair[1]]
    elif only.get("group") == "*":
        candidates = [pair for pair in candidates if "pooled" not in pair[1]]
    covered = [
        result
        for result, place in candidates
        if ({"group", "class"} & set(place)) <= asked
        and (not least or (result.observations or 0) >= least)
    ]
    if not covered:
        raise _refusal(text, f"no {name} in this report is left to check.")
    return covered


def unmet(requirements: Sequence[Requirement], results: Sequence[Result]) -> list[Finding]:
    findings = []
    several = len({result.model for result in results} - {None}) > 1
    for requirement in requirements:
        for result in _covered(requirement, results):
            actual = getattr(result, requirement.field)
            if actual is None and not math.isnan(result.value):
                raise _refusal(
                    requirement.text, f"{result.metric} has no interval. Check its value."
                )
            actual = result.value if actual is None else actual
            if not _TESTS[requirement.test](actual, requirement.limit):
                hidden = ["pooled", "seen", *["threshold"] * ("max_fpr" in result.at)]
                hidden += [] if several else ["model"]
                place = ", ".join(f"{k} {v}" for k, v in _place(result).items() if k not in hidden)
                where = f" for {place}" if place else ""
                found = f"{result.metric}.{requirement.field} is {actual:.6g}{where}"
                findings.append(
                    Finding(UNMET, result.model, f"'{requirement.text}' fails: {found}.")
                )
    return findings
