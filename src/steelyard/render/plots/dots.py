"""Dots with intervals: a metric by group or by model, and differences between models."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steelyard.content.content import Content
from steelyard.content.points import point_label
from steelyard.content.rows import ComparisonRow, Rank, Result
from steelyard.metrics.lookup import known_metric
from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.render.plots.names import LONGEST, short_names
from steelyard.support.display import count, percent

MOST_LINES = 40
MOST_RANKED = 60
_LONGEST_ON_PHONE = 18
_BASELINE = "doing nothing"
_NEUTRAL = canvas.Look(canvas.INK, "-", "o")

Comparisons = Sequence[tuple[str, ComparisonRow]]


@dataclass(frozen=True)
class Panel:
    """One metric for each group or class, worst first, by model."""

    label: str
    by: str
    # The name of the column that holds the groups, or else the same as `by`.
    breakdown: str
    # Its place among the columns of its table.
    column: int
    results: dict[str, list[Result]] = field(default_factory=dict)

    @property
    def first(self) -> list[Result]:
        return next(iter(self.results.values()))

    @property
    def is_nearly_empty(self) -> bool:
        """Whether no group has a finite value, or only one of several, so that none compare."""
        finite = (sum(math.isfinite(r.value) for r in column) for column in self.results.values())
        return max(finite) < (2 if len(self.first) > 2 else 1)

    @property
    def size(self) -> canvas.Size:
        return size(len(self.first), len(self.results))


def size(lines: int, models: int = 1, most: int = MOST_LINES) -> canvas.Size:
    return canvas.SIZE[0], 1.6 + max(min(lines, most), 2) * (0.12 + 0.09 * min(models, 6))


def panels(content: Content, models: Sequence[str]) -> list[Panel]:
    by_name: dict[tuple[str, str, str], Panel] = {}
    for block in content.layout:
        if block.by is None:
            continue
        columns: dict[str, int] = {}
        for label, result in content.labelled(block):
            column = columns.setdefault(label, len(columns))
            if "threshold" in result.at:
                label += f" at {point_label(result.at)}"
            if result.model in models:
                name = label, block.by, result.key.breakdown or block.by
                panel = by_name.setdefault(name, Panel(*name, column))
                panel.results.setdefault(str(result.model), []).append(result)
    return list(by_name.values())


def comparisons(content: Content) -> Comparisons:
    return [(content.results.label(row.key), row) for row in content.results.comparisons]


def _dot(ax: Axes, y: float, ends: Sequence[float | None], look: canvas.Look, full: bool) -> None:
    value, low, high = (math.nan if end is None else end for end in ends)
    if not math.isfinite(value):
        text = "undefined" if math.isnan(value) else f"{value:g}"
        x, side = (0.99, "right") if value > 0 else (0.01, "left")
        place = ax.get_yaxis_transform()
        ax.text(x, y, text, color=look.color, fontsize=9, ha=side, va="center", transform=place)
        return
    for bound in filter(math.isinf, (low, high)):
        arrow = {"arrowstyle": "->", "color": look.color, "lw": 1.6, "shrinkA": 0, "shrinkB": 0}
        edge = float(bound > 0), y
        ax.annotate("", edge, (value, y), ax.get_yaxis_transform(), "data", arrow)
    low, high = (value if math.isinf(bound) else bound for bound in (low, high))
    ax.plot([low, high], [y, y], color=look.color, linewidth=1.6, solid_capstyle="butt")
    _marker(ax, [value], [y], look, full)


def _marker(ax: Axes, x: Any, y: Any, look: canvas.Look, full: bool, label: str = "") -> None:
    face = look.color if full else "white"
    ax.plot(x, y, look.marker, color=look.color, mfc=face, ms=5.5, mew=1.3, label=label)


def _finish(ax: Axes, names: Sequence[str], xlabel: str, note: str = "") -> Axes:
    ax.set_yticks(range(len(names)), names, fontsize=9)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    for line in range(0, len(names), 2):
        ax.axhspan(line - 0.5, line + 0.5, color="#888888", alpha=0.08, linewidth=0)
    if not any(np.size(line.get_xdata()) for line in ax.lines):
        # Without a finite value, any scale would be made up.
        ax.set_xticks([])
    canvas.finish(ax, xlabel, note, grid="x")
    # Flush right, a long label runs under the names on the left and not off the edge.
    ax.set_xlabel(xlabel, loc="right", fontsize=9)
    return ax


def _longest(ax: Axes) -> int:
    return _LONGEST_ON_PHONE if canvas.on_phone(ax) else LONGEST


def _line_key(result: Result) -> tuple[Any, bool]:
    return result.at.get("class", result.group), "pooled" in result.at


def groups(ax: Axes, panel: Panel, level: float, order: Sequence[str] = ()) -> Axes:
    lines, models = panel.first[:MOST_LINES], len(panel.results)
    place = {_line_key(result): line for line, result in enumerate(lines)}
    for index, (name, look, results) in enumerate(canvas.series(panel.results, order)):
        shift = 0.75 * (index - (models - 1) / 2) / models
        for result in results:
            if (line := place.get(_line_key(result))) is not None:
                ends = result.value, result.low, result.high
                _dot(ax, line + shift, ends, look, full=result.at.get("seen", True))
        if models > 1:
            _marker(ax, [], [], look, True, name)
    if any(result.at.get("seen") is False for result in lines):
        _marker(ax, [], [], _NEUTRAL, False, "unseen in training")
    # The n of a metric such as precision counts predictions, and so differs between models.
    sizes = {(_line_key(r), r.n) for results in panel.results.values() for r in results}
    sized, names = panel.by == "group" and len(sizes) == len(panel.first), []
    short = short_names((_line_key(result)[0] for result in lines), _longest(ax))
    for name, result in zip(short, lines, strict=True):
        unseen = result.at.get("seen") is False and "pooled" not in result.at
        details = ["unseen"] * unseen + [f"n = {count(result.n or 0)}"] * sized
        names.append(name + (f" ({', '.join(details)})" if details else ""))
    total = len(panel.first)
    note = f"The worst {len(lines)} of {total:,}" if total > len(lines) else ""
    _finish(ax, names, f"{panel.label}, {percent(level)} interval", note)
    for label, result in zip(ax.get_yticklabels(), lines, strict=True):
        label.set_fontweight("bold" if "pooled" in result.at else "normal")
    return ax


def estimates(
    ax: Axes, label: str, results: Sequence[Result], level: float, order: Sequence[str]
) -> Axes:
    """One metric of each model."""
    looks = canvas.looks(order, (result.model for result in results))
    for line, result in enumerate(results):
        _dot(ax, line, (result.value, result.low, result.high), looks[result.model], True)
    names = short_names((result.model for result in results), _longest(ax))
    return _finish(ax, names, f"{label}, {percent(level)} interval")


def ranking(ax: Axes, label: str, ranks: Sequence[Rank], level: float) -> Axes:
    """The models, best first, each named with the ranks that it may have."""
    lines = ranks[:MOST_RANKED]
    for line, rank in enumerate(lines):
        result = rank.result
        _dot(ax, line, (result.value, result.low, result.high), _NEUTRAL, rank.low == 1)
    _marker(ax, [], [], _NEUTRAL, True, "may be the best")
    short = short_names((rank.model for rank in lines), _longest(ax))
    names = [
        f"{name} ({rank.places or 'no rank'})" for name, rank in zip(short, lines, strict=True)
    ]
    note = f"The best {len(lines)} of {len(ranks):,}" if len(ranks) > len(lines) else ""
    return _finish(ax, names, f"{label}, {percent(level)} interval", note)


def _is_bounded(metric: str) -> bool:
    """Nothing is known of the range of a metric that is not declared, such as a user's own."""
    declared = known_metric(metric)
    return declared is not None and all(map(math.isfinite, declared.bounds))


def by_scale(contrasts: Comparisons) -> list[Comparisons]:
    """Metrics with a bounded range can share an axis. Each other one has its own unit."""
    scales: dict[str, list[tuple[str, ComparisonRow]]] = {}
    for label, contrast in contrasts:
        scale = "" if _is_bounded(contrast.key.metric) else label
        scales.setdefault(scale, []).append((label, contrast))
    return list(scales.values())


def _models(contrasts: Comparisons, longest: int = LONGEST) -> dict[str | None, str]:
    """The short name of each model, in order of appearance."""
    models = list(dict.fromkeys(model for _, c in contrasts for model in (c.a, c.b)))
    return dict(zip(models, short_names((m or _BASELINE for m in models), longest), strict=True))


def _pair(contrast: ComparisonRow, names: dict[str | None, str], room: int) -> str:
    a, b = names[contrast.a], names[contrast.b]
    return f"{a} − {b}" if len(a + b) + 3 <= room else f"{a} −\n{b}"


def comparison_size(contrasts: Comparisons) -> canvas.Size:
    if len({(contrast.a, contrast.b) for _, contrast in contrasts}) == 1:
        return size(len(contrasts), 3)
    # Each line names its pair, and the legend has a line for each winner.
    width, height = size(len(contrasts), 5)
    return width, height + 0.2 * len(_models(contrasts))


def comparison(ax: Axes, contrasts: Comparisons, order: Sequence[str]) -> Axes:
    lines = contrasts[:MOST_LINES]
    one_pair = len({(contrast.a, contrast.b) for _, contrast in contrasts}) == 1
    models = _models(contrasts, _longest(ax))
    looks = canvas.looks(order, models)
    for line, (_, contrast) in enumerate(lines):
        test, look, key = contrast.test, _NEUTRAL, "cannot tell"
        if contrast.winner:
            winner = contrast.winner_and_loser[0]
            look, key = looks[winner], f"{models[winner]} is better"
        _dot(ax, line, (test.difference, test.low, test.high), look, bool(contrast.winner))
        _marker(ax, [], [], look, bool(contrast.winner), key)
    ax.axvline(0, **canvas.GUIDE)
    xlabel = f"Difference, {percent(lines[0][1].test.level)} interval"
    if one_pair:
        ax.set_title(_pair(lines[0][1], models, 36), size=10)
        names = [textwrap.fill(label, LONGEST) for label, _ in lines]
    else:
        xlabel += "; winners by Holm-adjusted p"
        names = [f"{label}\n{_pair(contrast, models, LONGEST)}" for label, contrast in lines]
    note = f"The first {len(lines)} of {len(contrasts):,}" if len(contrasts) > len(lines) else ""
    return _finish(ax, names, xlabel, note)
