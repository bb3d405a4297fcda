"""Selectors such as `recall[model=new, group=*]`, which name metrics, results and differences."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from steelyard.content.keys import THRESHOLD_FROM
from steelyard.content.rows import Result
from steelyard.metrics.declaration import Metric
from steelyard.metrics.lookup import find_at_cutoff, known_metric
from steelyard.metrics.spelling import metric_hint, with_cutoff
from steelyard.support.errors import InputError, listing, suggestion

BASELINE, REST, STORED = "baseline", "rest", "stored"
_GROUP_KEYS = "group", "group_by", "seen", "pooled", "min_n"
_FORM = re.compile(r"\s*(?P<name>[^\[\]]+?)\s*(?:\[(?P<keys>.*)\])?\s*")
_AVERAGED = re.compile(r"(macro|micro|weighted)[ _-](.+)", re.IGNORECASE)
# A result, and the keys by which a selector can choose it.
_Placed = tuple[Result, dict[str, Any]]


class NotInReport(InputError):
    """A selector names something that the report does not hold."""


@dataclass(frozen=True)
class Selector:
    name: str
    keys: Mapping[str, str]
    # What is taken from the value: a model, a group, or BASELINE, REST or STORED.
    against: str | None = None

    @classmethod
    def parse(cls, text: str, advice: str) -> Self:
        """`advice` says how to write one, if this is none."""
        form = _FORM.fullmatch(text)
        given = form["keys"].split(",") if form and form["keys"] else []
        pairs = [pair.partition("=") for pair in given]
        if form is None or not all(equals for _, equals, _ in pairs):
            raise InputError(advice)
        keys = {key.strip(): value.strip() for key, _, value in pairs}
        if len(keys) < len(pairs):
            raise InputError("a key is given twice. Write one for each value.")
        if not keys.get("min_n", "0").isdecimal():
            raise InputError("min_n takes a whole number.")
        against = keys.pop("against", None)
        return cls(form["name"], keys, against)

    @property
    def is_by_group(self) -> bool:
        return not {"group", "group_by", "seen"}.isdisjoint(self.keys)

    def without_groups(self) -> Self:
        return replace(self, keys={k: v for k, v in self.keys.items() if k not in _GROUP_KEYS})

    def resolved(self, metrics: Collection[str] = (), models: Collection[str] = ()) -> Self:
        """With the metric by its name among these, and the keys that the selector implies."""
        name, keys = known_as(self.name, metrics), dict(self.keys)
        is_known = name in metrics or known_metric(name)
        if not is_known and (form := _AVERAGED.fullmatch(name)):
            name, keys["average"] = known_as(form[2], metrics), form[1].lower()
        elif not is_known and (at_cutoff := find_at_cutoff(name)):
            if "k" in keys:
                raise InputError("k is given twice. Write it after @, or as k=.")
            name, keys["k"] = at_cutoff[0].name, at_cutoff[1]
        if self.against == REST and REST not in models and not self.is_by_group:
            keys["group"] = "*"
        return replace(self, name=name, keys=keys)

    def options(self, among: Collection[str] | None = None) -> dict[str, Any]:
        """The keys as a metric's options, or those of them that are `among` these."""
        return {k: _option(v) for k, v in self.keys.items() if among is None or k in among}

    def covered(self, results: Sequence[Result]) -> list[Result]:
        """The results that a resolved selector is about."""
        keys = dict(self.keys)
        least = int(keys.pop("min_n", 0))
        if "group_by" in keys and "seen" not in keys:
            keys.setdefault("group", "*")
        candidates, metric = self._matching(keys, results), known_metric(self.name)
        if metric and metric.has_cutoff and "k" not in keys:
            candidates = _at_one_cutoff(metric, candidates)
        # Parts of the sample count only when they are asked for.
        asked = set(keys) | ({"group"} if "seen" in keys else set())
        # Of two classes one is usually meant, and an average would hide its failure.
        classes = {result.key.at["class"] for result in results if "class" in result.key.at}
        if len(classes) == 2 and (metric is None or "average" in metric.defaults):
            asked.add("class")
        if "seen" in keys and "group" not in keys:
            candidates = [pair for pair in candidates if "pooled" in pair[1]]
        elif keys.get("group") == "*":
            candidates = [pair for pair in candidates if "pooled" not in pair[1]]
        chosen = [
            result
            for result, place in candidates
            if ({"group", "class"} & set(place)) <= asked and (result.observations or 0) >= least
        ]
        if not chosen:
            advice = " For its groups, add group=*." if "group" not in asked else ""
            raise NotInReport(f"no {self.name} in this report is left to check.{advice}")
        return chosen

    def _matching(self, keys: Mapping[str, str], results: Sequence[Result]) -> list[_Placed]:
        name = self.name
        candidates = [(r, place_of(r)) for r in results if r.key.metric == name]
        if not candidates:
            names = list(dict.fromkeys(result.metric for result in results))
            known = f"It has {listing(names, 30)}."
            raise NotInReport(f"this report has no {name!r}.{metric_hint(name, names)} {known}")
        for key, wanted in keys.items():
            if (key, wanted) in ((THRESHOLD_FROM, "rows"), ("k", "none")):
                candidates = [pair for pair in candidates if key not in pair[1]]
                continue
            values = list(dict.fromkeys(place[key] for _, place in candidates if key in place))
            candidates = [p for p in candidates if key in p[1] and _is(p[1][key], wanted)]
            if not candidates:
                there = f" There is {listing(values)}.{suggestion(wanted, map(str, values))}"
                problem = f"this report has no {name} with {key} {wanted!r}."
                raise NotInReport(problem + there * bool(values))
        return candidates


def place_of(result: Result) -> dict[str, Any]:
    """The keys by which a selector can choose a result."""
    key = result.key
    place = {"model": key.model, **result.at, "group_by": key.breakdown, "group": key.group}
    return {name: value for name, value in place.items() if value is not None}


def known_as(name: str, names: Collection[str]) -> str:
    """The name that a metric goes by among these."""
    if name not in names and (metric := known_metric(name, names)):
        name = metric.name
    pooled = "perplexity_from_log_probs"
    return pooled if name == "perplexity" and pooled in names else name


def _at_one_cutoff(metric: Metric, candidates: list[_Placed]) -> list[_Placed]:
    """A name without k means the whole ranking or, if the report lacks that, its only k."""
    if whole := [pair for pair in candidates if "k" not in pair[1]]:
        return whole
    if len(cutoffs := dict.fromkeys(place["k"] for _, place in candidates)) > 1:
        names = listing([with_cutoff(metric.title, k) for k in cutoffs])
        raise InputError(f"this report has {names}. Name one, or write k=* for each of them.")
    return candidates


def _option(text: str) -> Any:
    """A number, true, false, none or a list such as a|b, and otherwise the text itself."""
    if "|" in text:
        return [_option(part.strip()) for part in text.split("|")]
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text.strip("'\""))


def as_setting(option: Any) -> Any:
    """A metric's option as `at` holds it, where a list is JSON text."""
    if option is None or isinstance(option, str | Real):
        return option
    return json.dumps(option, default=lambda array: np.asarray(array).tolist())


def _is(actual: Any, wanted: str) -> bool:
    """A number may be written in any way. Whole ones are read exactly, as ids can be long."""
    if wanted in ("*", str(actual)):
        return True
    value = as_setting(_option(wanted))
    return isinstance(value, bool) == isinstance(actual, bool) and bool(value == actual)
