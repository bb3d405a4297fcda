"""The finished numbers behind a report's plots. They are found only when a plot is wanted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from steelyard.content.content import Content
from steelyard.inference.bands import curve_bounds
from steelyard.inference.estimates import Request
from steelyard.inference.estimation import estimate
from steelyard.inference.settings import REPS, Settings
from steelyard.metrics.lookup import named
from steelyard.metrics.probabilities import N_BINS, OBSERVED_RATE, calibration_curve
from steelyard.metrics.risks import benefit_of_treating_all
from steelyard.render.figures import MOST_MODELS, drawn_data
from steelyard.render.leaderboard import best_models
from steelyard.render.plots.calibration import Reliability
from steelyard.render.plots.curves import (
    SMALLEST_RATE,
    Band,
    Bands,
    Curve,
    Mark,
    rate_grid,
    smallest_rate,
    thinned,
)
from steelyard.render.plots.decisions import Benefits
from steelyard.sources.chunk import Chunk
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.probabilities import Probabilities
from steelyard.summaries.risks import Risks
from steelyard.summaries.scores import Scores
from steelyard.summaries.terms import class_factors
from steelyard.support.arrays import Floats

_BAND_POINTS = 100
_DECISION_POINTS = 51


def settings_of(content: Content) -> Settings:
    held = content.settings
    return Settings(min(held["reps"], REPS), held["seed"], held["level"])


def with_plots(content: Content) -> Content:
    """The content, with what the page draws."""
    settings, base_rate = settings_of(content), content.settings.get("base_rate")
    plots = {
        "curves": curves_of(content, best_models(content, MOST_MODELS)),
        "calibration": reliabilities(
            drawn_data(content, "probabilities"), settings, N_BINS, base_rate
        ),
        "decisions": benefits(drawn_data(content, "risks"), settings, base_rate=base_rate),
    }
    drawn = {kind: data for kind, data in plots.items() if data}
    return replace(content, plot_data={**content.plot_data, **drawn})


def bands(sample: Scores, points: OperatingPoints, settings: Settings) -> Bands | None:
    if sample.source.independent:
        # Rows between two drawn points are alike here, so they are drawn as one cell.
        sample = Scores.of_points(points)
    fpr = rate_grid(smallest_rate(points.fp), _BAND_POINTS)
    recall = np.maximum(np.linspace(0, 1, 2 * _BAND_POINTS + 1), SMALLEST_RATE)
    bounds = curve_bounds(sample, fpr, recall, settings)
    return bounds and Bands(Band(fpr, *bounds[0]), Band(recall, *bounds[1]), settings.level)


def curves_of(content: Content, models: Sequence[str], *, band: bool = True) -> list[Curve]:
    """The curves of a detection report, or none if its rows are all of one class."""
    curves, settings = [], settings_of(content)
    for model in models if content.plot_data.get("scores") else ():
        held = content.plot_data["scores"][model]
        has_rows = isinstance(held, Scores)
        points = held.points() if has_rows else held
        if not (points.tp[-1] and points.fp[-1]):
            return []
        points, around = thinned(points, len(models)), None
        are_independent = not (content.settings["clusters"] or "period" in content.settings)
        if band and (has_rows or are_independent):
            around = bands(held if has_rows else Scores.of_points(points), points, settings)
        whole = [r for r in content.results.estimates if r.model == model and r.group is None]
        value = {result.metric: result.value for result in whole}
        counts = ([result for result in whole if result.metric == name] for name in ("tp", "fp"))
        marks = [Mark(tp.at, tp.value, fp.value) for tp, fp in zip(*counts, strict=True)]
        areas = value["roc_auc"], value["average_precision"]
        curves.append(Curve(model, points, *areas, marks, around))
    return curves


def reliabilities(
    samples: Mapping[str, Probabilities], settings: Settings, n_bins: int, base_rate: float | None
) -> dict[str, Reliability]:
    """Each bin is a group, and gets the interval that any share of rows would."""
    curves = {}
    for model, sample in samples.items():
        source = sample.source.regrouped(range(n_bins), partial(_by_bin, sample, n_bins), ())
        request = Request(OBSERVED_RATE.under(), [sample.on(source, by_group=True)])
        (estimates,) = estimate([request], settings)
        low, high = (end[0, estimates.n[0] > 0] for end in estimates.numeric_bounds)
        summary = sample.summary
        if base_rate is not None and (sizes := sample.class_totals(1)).all() and 0 < base_rate < 1:
            negative, positive = class_factors(sizes[0], sizes[1], base_rate)
            low, high = (positive * p / (positive * p + negative * (1 - p)) for p in (low, high))
            summary = summary.at_base_rate(base_rate)
        else:
            base_rate = None
        curve = calibration_curve(summary, n_bins=n_bins)
        of_likeliest = len(sample.settings["labels"]) > 1
        curves[model] = Reliability(
            curve.predicted, curve.observed, low, high, settings.level, of_likeliest, base_rate
        )
    return curves


def _by_bin(sample: Probabilities, n_bins: int, chunk: Chunk) -> Chunk:
    bins = sample.rows(chunk).bin_weight(n_bins).slots
    assert bins is not None
    return chunk.regrouped(bins)


def benefits(
    samples: Mapping[str, Risks],
    settings: Settings,
    thresholds: Floats | None = None,
    base_rate: float | None = None,
) -> dict[str, Benefits]:
    """By default, the thresholds go up to where few rows are left to treat."""
    if not samples:
        return {}
    if thresholds is None:
        held = (sample.kept_rows() for sample in samples.values())
        top = max(np.quantile(rows.expected(), 0.995) for rows in held if rows is not None)
        thresholds = np.linspace(0, np.clip(top, 0.01, 0.95), _DECISION_POINTS)
    models, risks = list(samples.values()), thresholds.tolist()
    by_risk = estimate(
        [Request(named("net_benefit", threshold=t, base_rate=base_rate), models) for t in risks],
        settings,
    )
    ends = np.array([[each.spread.value, *each.numeric_bounds] for each in by_risk])[..., 0]
    prevalence, *treating_all = (
        benefit_of_treating_all(models[0].summary, t, base_rate) for t in (0, *risks)
    )
    return {
        model: Benefits(
            thresholds, value, low, high, np.array(treating_all), prevalence, settings.level
        )
        for model, (value, low, high) in zip(samples, ends.T, strict=True)
    }
