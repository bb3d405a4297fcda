"""The list and the reference of metrics, from their declarations."""

import inspect
from itertools import groupby

from steelyard.metrics.declaration import Metric
from steelyard.metrics.lookup import find_at_cutoff, find_metric
from steelyard.metrics.registry import DECLARED
from steelyard.metrics.spelling import spelling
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
# Metrics that have no function, by the reports that give them.
_OF_REPORTS = {
    "Battles, in the report of steelyard battles": {
        "rating": "A model's Bradley-Terry strength on the Elo scale. The models average 1000.",
        "position_advantage": "The extra chance to win of the answer that is shown first.",
    },
    "Judges, in the report of steelyard benchmark with human labels": {
        "corrected_score": "What people would have said on all the items that a judge scored.",
        "human_score": "The mean of the human labels alone.",
        "judge_bias": "The judge's mean score minus the corrected score.",
        "agreement": "How often the judge gives the same score as people.",
    },
}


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
    of_functions = {
        title: {metric.name: _documentation(metric)[0][0] for metric in metrics}
        for title, metrics in _by_family()
    }
    lines, margin = [], 2 + max(len(metric.name) for metric in DECLARED.values())
    for title, meanings in (of_functions | _OF_REPORTS).items():
        rows = [[f"  {name}", meaning] for name, meaning in meanings.items()]
        lines += [title, *aligned(rows, _COLUMNS, [margin, None]), ""]
    return "\n".join([*lines, "Explain one, by any of its names: steelyard metrics sensitivity"])


def explain_metric(name: str) -> str:
    for title, meanings in _OF_REPORTS.items():
        for known in (known for known in meanings if spelling(known) == spelling(name)):
            return "\n\n".join([known, meanings[known], f"{title}."])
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
    for title, meanings in _OF_REPORTS.items():
        parts += [
            f"## {title}",
            "\n".join(f"- `{name}`: {text}" for name, text in meanings.items()),
        ]
    return "\n\n".join(parts) + "\n"
