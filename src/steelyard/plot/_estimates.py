"""Plots of estimates with their intervals."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from steelyard.analysis.data import Data, by_run
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import columns_of, models_of
from steelyard.analysis.plan import Plan, Section
from steelyard.analysis.task import task
from steelyard.content.content import Content
from steelyard.inference.api import single
from steelyard.inference.functions import as_measure
from steelyard.metrics.lookup import find_metric, named
from steelyard.plot import _input
from steelyard.render.plots import dots
from steelyard.render.plots.canvas import axes
from steelyard.report.report import content_of
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import InputError, listing
from steelyard.tasks.detection import detection_report
from steelyard.tasks.parts.seen_groups import seen_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MetricChoice = Callable[..., Any] | str | None


def _name(metric: Callable[..., Any] | str) -> str:
    return find_metric(metric).name if isinstance(metric, str) else getattr(metric, "__name__", "")


@task("plot")
def _report_on(
    y_true: Column,
    y_pred: Column,
    metric: MetricChoice,
    keywords: dict[str, Any],
    seen_groups: Iterable[Label] | None = None,
    **options: Any,
) -> Plan:
    """`keywords` are the metric's own, and those of the design."""
    if metric is None:
        raise InputError("name the metric to draw, such as metric=sy.accuracy.", "metric")
    models = models_of(_input.given(y_pred), "y_pred")
    design = "reps", "seed", "level", "clusters", "counts"
    options |= {name: keywords.pop(name) for name in design if name in keywords}
    options["sample_weight"] = keywords.get("sample_weight")
    measure = named(metric, **keywords) if isinstance(metric, str) else as_measure(metric, keywords)
    family = measure.metric.family
    columns = {"y_true": y_true if len(family.inputs) > 1 else None, **columns_of(models)}
    data = Data.of(options, models, columns, family.classes_among(columns))
    estimand = Estimand(measure, by_run(partial(single, measure), data.samples(measure)))
    sections = [Section("Overall", [estimand])]
    for breakdown in data.breakdowns:
        seen = None if seen_groups is None else seen_names(seen_groups)
        tags = {} if seen is None else {g: {"seen": str(g) in seen} for g in breakdown.groups}
        sections.append(Section("By group", [estimand], by=replace(breakdown, tags=tags)))
    return Plan(data, "", estimand, sections=sections)


def _report_panel(content: Content, metric: MetricChoice, at: Mapping[str, Any]) -> dots.Panel:
    panels = [panel for panel in dots.panels(content, content.models) if panel.by == "group"]
    if not panels:
        raise InputError("this report has no results by group. Make it with groups=.")
    for panel in panels:
        result = panel.first[0]
        if (metric is None or _name(metric) == result.metric) and at.items() <= result.at.items():
            return panel
    held = listing([panel.label for panel in panels])
    raise InputError(f"by group, this report holds only {held}.")


def groups(
    y_true: Column,
    y_pred: Column = None,
    *,
    groups: Column = None,
    metric: MetricChoice = None,
    max_fpr: float | None = None,
    threshold: float | None = None,
    seen_groups: Iterable[Label] | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """A metric in each group, worst first. Groups outside `seen_groups` are marked as unseen.

    Without a `metric`, it is the recall of scores at `max_fpr` or `threshold`. Of a report, those
    three choose among the results by group, and the first is the default. `options` are
    `clusters`, `reps`, `seed`, `level` and the metric's own, as in `interval`.
    """
    asked = {"max_fpr": max_fpr, "threshold": threshold}
    at: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    given = {"groups": groups, "seen_groups": seen_groups, **options}
    content = _input.content_of(y_true, y_pred=y_pred, **given)
    if content is None and groups is None:
        raise InputError("it is missing. Pass the group of each row.", "groups")
    if content is None and at and (metric is None or _name(metric) == "recall"):
        content = content_of(detection_report(y_true, _input.given(y_pred), **given, **at))
    if content is None:
        report = _report_on(y_true, y_pred, metric, options | at, seen_groups, groups=groups)
        content, metric, at = content_of(report), None, {}
    panel = _report_panel(content, metric, at)
    return dots.groups(axes(ax, panel.size), panel, content.settings["level"])


def comparison(
    y_true: Column,
    y_pred: Column = None,
    *,
    metric: MetricChoice = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """The difference in a metric between each two models of a mapping, with its interval.

    Of a report, the default is its first comparison and those that can share that one's axis.
    `options` are `clusters`, `reps`, `seed`, `level` and the metric's own, as in `compare`.
    """
    if (content := _input.content_of(y_true, y_pred=y_pred, **options)) is None:
        content, metric = content_of(_report_on(y_true, y_pred, metric, options)), None
        if len(content.models) < 2:
            raise InputError("pass a mapping of two models or more, by name.", "y_pred")
    held = dots.comparisons(content)
    rows = [pair for pair in held if metric is None or pair[1].key.metric == _name(metric)]
    if not rows:
        names = listing(list(dict.fromkeys(row.key.metric for _, row in held)))
        raise InputError(f"this report compares {f'only {names}' if held else 'nothing'}.")
    drawn = dots.by_scale(rows)[0]
    return dots.comparison(axes(ax, dots.comparison_size(drawn)), drawn, content.models)
