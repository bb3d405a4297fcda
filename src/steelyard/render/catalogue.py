"""The list and the reference of metrics, from their declarations."""

import inspect
from itertools import groupby

from steelyard.metrics.declaration import Metric
from steelyard.metrics.lookup import find_at_cutoff, find_metric
from steelyard.metrics.registry import DECLARED
from steelyard.render.layout import aligned, wrapped

_COLUMNS = 80
_FAMILIES = (
    "Labels",
    "Scores",
    "Probabilities",
    "Regression",
    "Sequences",
    "Translation",
    "Benchmarks",
    "Retrieval",
    "Spans",
)


def _by_family() -> list[tuple[str, list[Metric]]]:
    ordered = sorted(DECLARED.values(), key=lambda metric: _FAMILIES.index(metric.family.title))
    return [(title, list(same)) for title, same in groupby(ordered, lambda m: m.family.title)]


def _documentation(metric: Metric) -> tuple[list[str], str]:
    """The docstring's paragraphs, each on one line, and its example."""
    prose, mark, example = (inspect.getdoc(metric.formula) or "").partition(">>>")
    prose = prose.partition("Parameters\n---")[0]
    return [" ".join(part.split()) for part in prose.strip().split("\n\n")], mark + example


def _facts(metric: Metric) -> list[list[str]]:
    plain = metric.name.replace("_", " ").casefold()
    others = [name for name in (metric.title, *metric.aliases) if name.casefold() != plain]
    better = metric.better if metric.best is None else f"nearer to {metric.best:g}"
    facts = [
        ["Range", f"{metric.bounds[0]:g} to {metric.bounds[1]:g}; {better} is better"],
        ["Baseline", metric.baseline.text if metric.baseline else "none"],
        ["Keywords", ", ".join(metric.defaults)],
    ]
    return [*facts, ["Also called", ", ".join(others)]] if others else facts


def metric_list() -> str:
    lines, margin = [], 2 + max(len(metric.name) for metric in DECLARED.values())
    for title, metrics in _by_family():
        rows = [[f"  {metric.name}", _documentation(metric)[0][0]] for metric in metrics]
        lines += [title, *aligned(rows, _COLUMNS, [margin, None]), ""]
    return "\n".join([*lines, "Explain one, by any of its names: steelyard metrics sensitivity"])


def explain_metric(name: str) -> str:
    metric = at_cutoff[0] if (at_cutoff := find_at_cutoff(name)) else find_metric(name)
    paragraphs, example = _documentation(metric)
    facts = aligned(_facts(metric), _COLUMNS, [None, None])
    parts = ["\n".join(wrapped(paragraph, _COLUMNS)) for paragraph in paragraphs]
    return "\n\n".join([f"sy.{metric.name}", *parts, "\n".join(facts), example])


def metric_reference() -> str:
    """The text of docs/metrics.md."""
    parts = [
        "# Metric reference",
        "Generated from the declarations by `make docs`. `steelyard metrics NAME` prints an entry.",
    ]
    for title, metrics in _by_family():
        parts.append(f"## {title}")
        for metric in metrics:
            paragraphs, example = _documentation(metric)
            facts = "\n".join(f"- {name}: {fact}" for name, fact in _facts(metric))
            parts += [f"### `{metric.name}`", *paragraphs, facts, f"```pycon\n{example}\n```"]
    return "\n\n".join(parts) + "\n"
