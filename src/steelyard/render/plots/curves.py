"""A detector's curve made ready to draw: thinned, with its band and its chosen points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from steelyard.inference.estimation import Estimator
from steelyard.inference.resampling import plan, resample, unit_count
from steelyard.inference.settings import REPS
from steelyard.metrics.scores import read_scores
from steelyard.render.content import Content
from steelyard.summaries.operating_points import OperatingPoints, ScoreTable
from steelyard.summaries.sample import Sample
from steelyard.summaries.score_sample import ScoreSample
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Floats
from steelyard.support.display import percent

MOST_POINTS = 1200
# Many models share this many points, which bounds the size of a page.
_MOST_POINTS_IN_ALL = 3600
_BAND_POINTS = 100
_SMALLEST_RATE = 1e-9


class Mark(NamedTuple):
    """A chosen operating point."""

    label: str
    threshold: float
    tp: float
    fp: float


class Band(NamedTuple):
    x: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Bands:
    """Recall at each false positive rate, and precision at each recall."""

    roc: Band
    pr: Band
    level: float


@dataclass(frozen=True)
class Curve:
    model: str
    points: OperatingPoints
    roc_auc: float
    average_precision: float
    marks: Sequence[Mark]
    bands: Bands | None

    @property
    def positives(self) -> float:
        return float(self.points.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.points.fp[-1])


def mark_label(max_fpr: float | None, threshold: float) -> str:
    return f"threshold {threshold}" if max_fpr is None else f"{percent(max_fpr)} budget"


def smallest_rate(counts: Floats) -> float:
    """The least share above 0 that running counts reach."""
    return max(float(counts[counts > 0][0] / counts[-1]), _SMALLEST_RATE)


def rate_grid(smallest: float, size: int) -> Floats:
    """Shares from 0 to 1 that are close together on a linear axis and on a logarithmic one."""
    return np.union1d(np.linspace(0, 1, size + 1), np.geomspace(smallest, 1, size))


def thinned(points: OperatingPoints, models: int = 1) -> OperatingPoints:
    """At most `MOST_POINTS` real operating points, densest where errors of either kind are few."""
    most = min(MOST_POINTS, max(_MOST_POINTS_IN_ALL // models, MOST_POINTS // 3))
    if len(points) <= most:
        return points
    tp, fp, size = points.tp, points.fp, most // 10
    alarms = fp[-1] * rate_grid(smallest_rate(fp), size)
    rising = rate_grid(smallest_rate(tp), size // 2)
    finds = tp[-1] * np.concatenate([rising, 1 - rising])
    # The point before each crossing is kept too, so that a corner or a tie keeps its shape.
    crossings = np.concatenate([np.searchsorted(fp, alarms, "right"), np.searchsorted(tp, finds)])
    lowest_first = points.thresholds[::-1]
    finite = lowest_first[np.isfinite(lowest_first)]
    even = np.linspace(0, 1, size)
    scores = float(finite[0]) * (1 - even) + float(finite[-1]) * even
    spaced = len(points) - 1 - np.searchsorted(lowest_first, scores)
    wanted = np.concatenate([crossings, crossings - 1, spaced, [0, len(points) - 1]])
    kept = np.unique(np.clip(wanted, 0, len(points) - 1))
    table = ScoreTable(
        points.thresholds[kept], np.diff(tp[kept], prepend=0), np.diff(fp[kept], prepend=0)
    )
    return OperatingPoints([table], points._classes, points._pos_label)


def _recall_at(tp: Floats, fp: Floats, fp_above: Floats, alarms: Floats) -> Floats:
    """The height of the drawn curve, which crosses tied scores on a slope."""
    reached = np.searchsorted(fp, alarms, "right") - 1
    ahead = np.minimum(reached + 1, len(fp) - 1)
    tied = fp[ahead] - fp_above[ahead]
    along = np.where(tied > 0, np.maximum(alarms - fp_above[ahead], 0) / tied, 0)
    recall: Floats = (tp[reached] + along * (tp[ahead] - tp[reached])) / tp[-1]
    return recall


def _precision_at(tp: Floats, fp: Floats, recall: Floats) -> Floats:
    step = np.searchsorted(tp, recall * tp[-1])
    precision: Floats = tp[step] / (tp[step] + fp[step])
    return precision


def bands(sample: Sample, points: OperatingPoints, estimator: Estimator) -> Bands | None:
    """Pointwise percentiles of resampled curves, or None where nothing can be resampled."""
    if estimator.independent(sample):
        # Rows between two drawn points are alike here, so they are drawn as one cell.
        sample = as_sample(points)
    elif not isinstance(sample, ScoreSample) or unit_count(sample, estimator.clusters) < 2:
        return None
    fpr = rate_grid(smallest_rate(points.fp), _BAND_POINTS)
    recall = np.linspace(0, 1, 2 * _BAND_POINTS + 1)
    recall[0] = _SMALLEST_RATE

    def heights(steps: Steps) -> list[Floats]:
        each = zip(steps.tp, steps.fp, steps.fp_above, steps.negatives, strict=True)
        return [
            np.append(_recall_at(tp, fp, above, fpr * negatives), _precision_at(tp, fp, recall))
            for tp, fp, above, negatives in each
            if tp[-1] > 0 and negatives > 0
        ]

    settings = estimator.settings
    drawing = plan([sample], estimator.clusters, pool_seed=settings.seed)
    drawn = [curve for block in resample(drawing, settings, heights) for curve in block]
    if len(drawn) < 2:
        return None
    ends = np.quantile(drawn, [settings.tail, 1 - settings.tail], axis=0)
    roc, pr = np.split(ends, [len(fpr)], axis=1)
    return Bands(Band(fpr, *roc), Band(recall, *pr), settings.level)


def as_sample(points: OperatingPoints) -> Sample:
    return read_scores(points, None, {"sample_weight": None, "pos_label": None})


def report_curves(content: Content, models: Sequence[str], *, band: bool = True) -> list[Curve]:
    """The curves of a detection report, or none if its rows are all of one class."""
    estimator, curves = content.evidence.get("estimator"), []
    independent = not (content.settings["clusters"] or content.settings["weighted"])
    for model in models if "scores" in content.evidence else ():
        scores = content.evidence["scores"][model]
        has_rows = isinstance(scores, ScoreSample)
        points = scores.points() if has_rows else scores
        if not (points.tp[-1] and points.fp[-1]):
            return []
        points, drawn = thinned(points, len(models)), None
        if band and estimator and (has_rows or independent):
            settings = replace(estimator.settings, reps=min(estimator.settings.reps, REPS))
            sample = scores if has_rows else as_sample(points)
            drawn = bands(sample, points, Estimator(settings, estimator.clusters))
        own = [r for r in content.results if r.model == model and r.group is None]
        value = {result.metric: result.value for result in own}
        counts = ([result for result in own if result.metric == name] for name in ("tp", "fp"))
        marks = [
            Mark(mark_label(tp.at.get("max_fpr"), threshold), threshold, tp.value, fp.value)
            for tp, fp in zip(*counts, strict=True)
            if not math.isnan(threshold := tp.at["threshold"])
        ]
        areas = value["roc_auc"], value["average_precision"]
        curves.append(Curve(model, points, *areas, marks, drawn))
    return curves
