"""The declared metric that a name stands for."""

from collections.abc import Collection
from typing import Any

from steelyard.metrics.declaration import Measure, Metric
from steelyard.metrics.registry import BY_SPELLING, DECLARED
from steelyard.metrics.spelling import metric_hint, spelling, split_cutoff
from steelyard.support.errors import InputError


def _called(name: str) -> list[Metric]:
    """The metrics that have this name, in any case and with any separators; the likeliest first."""
    matches = BY_SPELLING.get(spelling(name), ())
    return sorted(matches, key=lambda m: (name != m.name, name not in m.aliases))


def declared(name: str) -> Metric | None:
    """The metric whose function has this very name."""
    return next((metric for metric in _called(name) if metric.name == name), None)


def known_metric(name: str, preferred: Collection[str] = ()) -> Metric | None:
    """A metric by any of its names. Fields share some: a detector's hit rate is its recall."""
    return min(_called(name), key=lambda m: m.name not in preferred, default=None)


def find_metric(name: str) -> Metric:
    if (metric := known_metric(name)) is None:
        known = [each for m in DECLARED.values() for each in (m.name, m.title, *m.aliases)]
        raise InputError(f"there is no metric {name!r}.{metric_hint(name, known)}")
    return metric


def find_at_cutoff(name: str) -> tuple[Metric, str] | None:
    """The metric and the k of a name such as P@10."""
    if parts := split_cutoff(name):
        for spelled in (f"{parts[0]}@k", parts[0]):
            for metric in _called(spelled):
                if "k" in metric.defaults:
                    return metric, parts[1]
    return None


def named(name: str, **options: Any) -> Measure:
    return find_metric(name).under(**options)
