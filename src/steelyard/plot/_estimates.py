"""Plots of estimates with their intervals."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from steelyard.inference.api import single
from steelyard.inference.functions import as_measure
from steelyard.metrics.declaration import find_metric, named
from steelyard.plot import _input
from steelyard.render.content import Content
from steelyard.render.plots import dots
from steelyard.render.plots.canvas import axes
from steelyard.reports.detection import detection_report, seen_names
from steelyard.reports.draft import Draft
from steelyard.reports.groups import by_group
from steelyard.reports.lines import Line, worst_first
from steelyard.reports.report import content_of
from steelyard.reports.shared import by_argument
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import InputError, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MetricChoice = Callable[..., Any] | str | None


def _name(metric: Callable[..., Any] | str) -> str:
    return find_metric(metric).name if isinstance(metric, str) else getattr(metric, "__name__", "")


def _read(
    y_true: Column, y_pred: Column, metric: MetricChoice, groups: Column, options: dict[str, Any]
) -> tuple[Draft, Line]:
    if metric is None:
        raise InputError("name the metric to draw, such as metric=sy.accuracy.", "metric")
    models = _input.predictions_of(y_pred)
    shared: Any = {
        n: options.pop(n) for n in ("reps", "seed", "level", "clusters", "counts") if n in options
    }
    measure = named(metric, **options) if isinstance(metric, str) else as_measure(metric, options)
    family, arguments = measure.metric.family, by_argument(models)
    columns = {"y_true": y_true if len(family.inputs) > 1 else None, **arguments}
    shared |= {"groups": groups, "sample_weight": options.get("sample_weight")}
    draft = Draft(
        "plot", [name for name, _, _ in models], columns, shared, family.classes_among(columns)
    )
    samples = (
        single(measure, sample) for sample in measure.samples_in(draft.source, list(arguments))
    )
    return draft, Line(measure, dict(zip(draft.models, samples, strict=True)))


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
        _input.predictions_of(y_pred)
        content = content_of(detection_report(y_true, y_pred, **given, **at))
    if content is not None:
        panel, level = _report_panel(content, metric, at), content.settings["level"]
        return dots.groups(axes(ax, panel.size), panel, level)
    draft, line = _read(y_true, y_pred, metric, groups, options | at)
    (grouped,) = by_group(draft, draft.groupings[0], [line]).values()
    panel = dots.Panel(line.label, "group")
    seen = None if seen_groups is None else seen_names(seen_groups)
    for index, model in enumerate(draft.models):
        results = grouped.results(index)
        if seen is not None:
            results = [replace(r, at={"seen": str(r.group) in seen}) for r in results]
        panel.results[model] = [results[place] for place in worst_first(results, line.measure)]
    return dots.groups(axes(ax, panel.size), panel, draft.inference.level)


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
    contrasts: dots.Contrasts
    if content := _input.content_of(y_true, y_pred=y_pred, **options):
        held = content.contrasts
        contrasts = [pair for pair in held if metric is None or pair[1].metric == _name(metric)]
        if not contrasts:
            names = listing(list(dict.fromkeys(contrast.metric for _, contrast in held)))
            raise InputError(f"this report compares {f'only {names}' if held else 'nothing'}.")
        contrasts = dots.by_scale(contrasts)[0]
    else:
        draft, line = _read(y_true, y_pred, metric, None, options)
        if len(draft.models) < 2:
            raise InputError("pass a mapping of two models or more, by name.", "y_pred")
        draft.estimate([], compared=[line])
        draft.compare([line])
        contrasts = draft.contrasts
    return dots.comparison(axes(ax, dots.comparison_size(contrasts)), contrasts)
