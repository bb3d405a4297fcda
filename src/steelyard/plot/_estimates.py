"""Plots of estimates with their intervals."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from steelyard.inference.api import read_as
from steelyard.inference.functions import as_measure
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import find_metric
from steelyard.plot import _input
from steelyard.render.content import Content
from steelyard.render.plots import dots
from steelyard.render.plots.canvas import axes
from steelyard.reports.detection import _names, detection_report
from steelyard.reports.draft import Draft, Line, worst_first
from steelyard.reports.operating import Rule
from steelyard.summaries.sample import Sample
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import InputError, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MetricChoice = Callable[..., Any] | str | None


def _name(metric: Callable[..., Any] | str) -> str:
    return find_metric(metric).name if isinstance(metric, str) else getattr(metric, "__name__", "")


def _read(
    y_true: Column, y_pred: Column, metric: MetricChoice, groups: Column, options: dict[str, Any]
) -> tuple[Draft, dict[str, Sample], Line]:
    if metric is None:
        raise InputError("name the metric to draw, such as metric=sy.accuracy.", "metric")
    models = _input.predictions_of(y_pred)
    settings = Settings(**{n: options.pop(n) for n in ("reps", "seed", "level") if n in options})
    columns = {argument: values for _, argument, values in models}
    draft = Draft.start("plot", columns, groups, options.pop("clusters", None), settings, ())
    measure = (
        find_metric(metric).under(**options)
        if isinstance(metric, str)
        else as_measure(metric, options)
    )
    samples = {
        model: read_as(measure, y_true, values, argument) for model, argument, values in models
    }
    return draft, samples, Line(measure)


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
    at = Rule(max_fpr, threshold).at
    given = {"groups": groups, "seen_groups": seen_groups, **options}
    content = _input.content_of(y_true, y_pred=y_pred, **given)
    if content is None and groups is None:
        raise InputError("it is missing. Pass the group of each row.", "groups")
    if content is None and at and (metric is None or _name(metric) == "recall"):
        _input.predictions_of(y_pred)
        content = detection_report(y_true, y_pred, **given, **at)._content
    if content is not None:
        panel, level = _report_panel(content, metric, at), content.settings["level"]
        return dots.groups(axes(ax, panel.size), panel, level)
    draft, samples, line = _read(y_true, y_pred, metric, groups, options | at)
    assert draft.groups is not None
    panel = dots.Panel(line.label, "group")
    seen = None if seen_groups is None else _names(seen_groups)
    for model, sample in samples.items():
        results = draft.by_group(model, sample, line, draft.groups)
        if seen is not None:
            results = [replace(r, at={"seen": str(r.group) in seen}) for r in results]
        panel.results[model] = [results[index] for index in worst_first(results, line.measure)]
    return dots.groups(axes(ax, panel.size), panel, draft.estimator.settings.level)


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
        draft, samples, line = _read(y_true, y_pred, metric, None, options)
        if len(samples) < 2:
            raise InputError("pass a mapping of two models or more, by name.", "y_pred")
        draft.compare(samples, [line])
        contrasts = draft.contrasts
    return dots.comparison(axes(ax, dots.comparison_size(contrasts)), contrasts)
