"""Which plots a page shows. That follows from the data at hand, and never from the task's name."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steelyard.content.content import Content
from steelyard.render.explorer import marker_track
from steelyard.render.leaderboard import best_models
from steelyard.render.plots import canvas, confusion, detection, dots, periods, regression, spread
from steelyard.render.plots.calibration import calibration
from steelyard.render.plots.canvas import Axes
from steelyard.render.plots.curves import Curve
from steelyard.render.plots.decisions import decision_curve
from steelyard.summaries.edits import EDITS
from steelyard.support.display import literal

# Past the number of colours, a plot no longer tells models apart.
MOST_MODELS = len(canvas.COLORS)
_MOST_REGRESSION_PAIRS = 8
_MOST_GROUP_PLOTS = 4
# A series is one model in one plot by group.
_MOST_GROUP_SERIES = 12


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    draw: Callable[[Axes], object]
    size: canvas.Size = canvas.SIZE
    # Where the slider's marker goes on the drawn plot, if that shows it.
    track: Callable[[Axes], dict[str, Any]] | None = None


def drawn_data(content: Content, kind: str) -> dict[str, Any]:
    held = content.plot_data.get(kind, {})
    return {model: held[model] for model in best_models(content, MOST_MODELS) if model in held}


def _any_finite(values: Iterable[float]) -> bool:
    """Otherwise a plot would be empty axes."""
    return any(map(math.isfinite, values))


def curve_figures(curves: Sequence[Curve], budgets: Sequence[float]) -> Iterator[Figure]:
    if not curves:
        return
    size = canvas.SIZE[0], canvas.SIZE[1] + 0.18 * (len(curves) - 1)
    roc, det = (partial(f, curves=curves, budgets=budgets) for f in (detection.roc, detection.det))
    places = detection.roc_place, detection.pr_place, detection.det_place
    on_roc, on_pr, on_det = (partial(marker_track, place=place, curves=curves) for place in places)
    caption = "Recall against false alarms. Up and to the left is better."
    yield Figure("ROC curve", caption, roc, size, on_roc)
    caption = "The share of alerts that are right, as more of the positives are found."
    yield Figure("Precision and recall", caption, partial(detection.pr, curves=curves), size, on_pr)
    caption = "The same curve, with its low false positive rates spread out."
    yield Figure("ROC curve at low budgets", caption, partial(roc, log_fpr=True), size, on_roc)
    caption = "Misses against false alarms. Down and to the left is better."
    yield Figure("DET curve", caption, det, size, on_det)


def model_figures(content: Content, curves: Sequence[Curve]) -> Iterator[Figure]:
    """Plots of like size, which read across the page."""

    def titled(title: str, model: str) -> str:
        return f"{title}: {literal(model)}" if len(content.models) > 1 else title

    for curve in (curve for curve in curves if np.isfinite(curve.points.thresholds).any()):
        caption = "A higher threshold flags fewer rows."
        draw = partial(detection.thresholds, curves=[curve])
        yield Figure(titled("Rates by threshold", curve.model), caption, draw)
    for model, matrix in drawn_data(content, "labels").items():
        caption = "The share of each true class that went to each predicted class."
        draw = partial(confusion.confusion, matrices={model: matrix}, by_row=True)
        size = confusion.size({model: matrix})
        yield Figure(titled("Confusion matrix", model), caption, draw, size)
    yield from _regression(drawn_data(content, "regression"), titled)


def ranking_figures(content: Content) -> Iterator[Figure]:
    ranks = content.results.ranks
    if _any_finite(rank.result.value for rank in ranks):
        caption = "The ranks in brackets come from paired tests, not from how intervals overlap."
        label = content.results.label(ranks[0].result.key)
        draw = partial(dots.ranking, label=label, ranks=ranks, level=content.settings["level"])
        yield Figure("The ranking", caption, draw, dots.size(len(ranks), most=dots.MOST_RANKED))


def summary_figures(content: Content) -> Iterator[Figure]:
    """Plots of all the models together, of any height."""
    models = best_models(content, MOST_MODELS)
    yield from _over_time(content, models)
    if stated := drawn_data(content, "calibration"):
        caption = "Below the diagonal, the stated probability is too high."
        draw = partial(calibration, curves=stated, order=models)
        yield Figure("Calibration", caption, draw)
    if benefits := drawn_data(content, "decisions"):
        caption = "A model is worth using at the thresholds where it is above both references."
        draw = partial(decision_curve, curves=benefits, order=models)
        yield Figure("Decision curve", caption, draw)
    yield from _spread(drawn_data(content, "edits"), drawn_data(content, "log_probs"))
    yield from _differences(content, models)
    yield from _breakdowns(content, models)


def _over_time(content: Content, models: Sequence[str]) -> Iterator[Figure]:
    results = content.results
    for key, by_model in results.over_time.items():
        series = {model: by_model[model] for model in models if model in by_model}
        if any(np.isfinite(result.value) for each in series.values() for result in each):
            changes = [change for change in results.change_points if change.key.estimand == key]
            label = (label := results.label(key))[:1].upper() + label[1:]
            shown = {"series": series, "changes": changes, "level": content.settings["level"]}
            caption = "Each band allows only for the sampling of that period's rows."
            draw = partial(periods.over_time, label=label, **shown)
            yield Figure(f"{label} over time", caption, draw, periods.SIZE)


def _regression(samples: dict[str, Any], titled: Callable[[str, str], str]) -> Iterator[Figure]:
    outputs = min(regression.outputs(samples), _MOST_REGRESSION_PAIRS) if samples else 0
    pairs = [(output, *model) for output in range(outputs) for model in enumerate(samples)]
    for output, index, model in pairs[:_MOST_REGRESSION_PAIRS]:
        yield Figure(
            titled("Predicted against true", model),
            "Where the means leave the diagonal, the model is off in a regular way.",
            partial(regression.predicted_vs_true, samples=samples, output=output, only=index),
        )
        yield Figure(
            titled("Residuals", model),
            "A bend is a pattern that the model misses, and a funnel is uneven error.",
            partial(regression.residuals, samples=samples, output=output, only=index),
        )


def _spread(edits: dict[str, Any], log_probs: dict[str, Any]) -> Iterator[Figure]:
    if edits:
        losses = {m: np.sum([s.columns[name] for name in EDITS], axis=0) for m, s in edits.items()}
        weights, xlabel, rows = next(iter(edits.values())).weights, "Errors", "Utterances"
    elif log_probs:
        first = next(iter(log_probs.values()))
        tokens = np.array([rows.columns["tokens"] for rows in log_probs.values()])
        if not (filled := tokens.all(axis=0)).any():
            return
        losses = {
            m: s.columns["surprise"][filled] / s.columns["tokens"][filled]
            for m, s in log_probs.items()
        }
        weights = None if first.weights is None else first.weights[filled]
        xlabel = "Loss (nats per token)"
        rows = "Tokens" if tokens.max() == 1 else "Sequences"
    else:
        return
    if not any(np.isfinite(loss).any() for loss in losses.values()):
        return
    yield Figure(
        f"Spread over the {rows.lower()}",
        f"A long tail to the right means that a few {rows.lower()} go badly wrong.",
        partial(spread.exceeding, losses=losses, weights=weights, xlabel=xlabel, rows=rows),
    )


def headline_figures(content: Content) -> list[Figure]:
    """Each model's headline number, unless the ranking shows it."""
    if (key := content.headline) is None or content.results.ranks:
        return []
    models = best_models(content, MOST_MODELS)
    results = [r for model in models if (r := content.results.get(key._replace(model=model)))]
    if not _any_finite(result.value for result in results):
        return []
    label, better = content.results.label(key), content.results.definition(key).better
    level = content.settings["level"]
    draw = partial(dots.estimates, label=label, results=results, level=level, order=models)
    caption = f"{better.capitalize()} is better." if better in ("higher", "lower") else ""
    if len(models) > 1:
        caption += " Compare models by their paired difference, not by how intervals overlap."
    title = label[0].upper() + label[1:] if label.split()[0].islower() else label
    return [Figure(title, caption.strip(), draw, dots.size(len(models), 3))]


def _differences(content: Content, models: Sequence[str]) -> Iterator[Figure]:
    between = [pair for pair in dots.comparisons(content) if {pair[1].a, pair[1].b} <= set(models)]
    for rows in dots.by_scale(between):
        if not _any_finite(row.test.difference for _, row in rows):
            continue
        labels = {label for label, _ in rows}
        yield Figure(
            "Differences between models" if len(labels) > 1 else f"Difference in {labels.pop()}",
            "Paired on the same rows. An interval that crosses 0 leaves the order open.",
            partial(dots.comparison, contrasts=rows, order=models),
            dots.comparison_size(rows),
        )


def _breakdowns(content: Content, models: Sequence[str]) -> Iterator[Figure]:
    """The first column of every table comes before the second of any."""
    panels = [
        panel
        for panel in sorted(dots.panels(content, models), key=lambda panel: panel.column)
        if (panel.by == "group" or panel.first[0].metric.endswith("f1"))
        and not panel.is_nearly_empty
    ]
    for panel in panels[: min(_MOST_GROUP_PLOTS, _MOST_GROUP_SERIES // len(models))]:
        draw = partial(dots.groups, panel=panel, level=content.settings["level"], order=models)
        caption = "A long interval means few rows."
        yield Figure(f"By {literal(panel.breakdown)}: {panel.label}", caption, draw, panel.size)
