"""Operating points, and the curves drawn from them."""

import warnings
from dataclasses import dataclass

import numpy as np

from steelyard.metrics.options import is_summary
from steelyard.metrics.score_family import read_points
from steelyard.sources.streamed import source_of
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Array, Column, Floats, Label
from steelyard.support.errors import UndefinedMetricWarning


@dataclass(frozen=True, eq=False)
class RocCurve:
    thresholds: Array
    fpr: Floats
    tpr: Floats


@dataclass(frozen=True, eq=False)
class PrCurve:
    thresholds: Array
    recall: Floats
    precision: Floats


@dataclass(frozen=True, eq=False)
class DetCurve:
    thresholds: Array
    fpr: Floats
    fnr: Floats


def scores_of(
    y_true: Column,
    y_pred: Column,
    pos_label: Label = None,
    argument: str = "y_pred",
    **design: Column,
) -> Scores:
    """One score a row, or the operating points that stand in for the rows."""
    if is_summary(y_true, y_pred, OperatingPoints, **design):
        return read_points(y_true, {"pos_label": pos_label})
    source = source_of({"y_true": y_true, argument: y_pred, **design}, ["y_true"])
    return Scores.of(source, argument, pos_label)


def operating_points(
    y_true: Column, y_pred: Column = None, *, pos_label: Label = None, sample_weight: Column = None
) -> OperatingPoints:
    """The false and true positives at each distinct score, highest first, none thinned out.

    >>> operating_points([1, 0, 1, 0], [0.9, 0.7, 0.7, 0.6])
    thresholds  fp  tp
           0.9   0   1
           0.7   1   2
           0.6   2   2
    """
    if is_summary(y_true, y_pred, OperatingPoints, sample_weight=sample_weight):
        points: OperatingPoints = y_true
        return points
    return scores_of(y_true, y_pred, pos_label, sample_weight=sample_weight).points()


def _rates(counts: Array, name: str, lacking: str) -> Floats:
    if counts[-1] > 0:
        rates: Floats = counts / counts[-1]
        return rates
    warnings.warn(f"{name} is undefined (no {lacking}).", UndefinedMetricWarning, stacklevel=3)
    return np.full(len(counts), np.nan)


def roc_curve(
    y_true: Column, y_pred: Column = None, *, pos_label: Label = None, sample_weight: Column = None
) -> RocCurve:
    """`thresholds`, `fpr` and `tpr`: the origin at threshold inf, then every operating point.

    >>> roc_curve([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]).tpr.tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    points = operating_points(y_true, y_pred, pos_label=pos_label, sample_weight=sample_weight)
    return RocCurve(
        np.append(np.inf, points.thresholds),
        _rates(np.append(0, points.fp), "fpr", "negatives"),
        _rates(np.append(0, points.tp), "tpr", "positives"),
    )


def pr_curve(
    y_true: Column, y_pred: Column = None, *, pos_label: Label = None, sample_weight: Column = None
) -> PrCurve:
    """`thresholds`, `recall` and `precision` at every operating point, with none added.

    >>> pr_curve([1, 0, 0, 1], [0.9, 0.8, 0.6, 0.6]).precision.tolist()
    [1.0, 0.5, 0.5]
    """
    points = operating_points(y_true, y_pred, pos_label=pos_label, sample_weight=sample_weight)
    recall = _rates(points.tp, "recall", "positives")
    return PrCurve(points.thresholds, recall, points.tp / (points.tp + points.fp))


def det_curve(
    y_true: Column, y_pred: Column = None, *, pos_label: Label = None, sample_weight: Column = None
) -> DetCurve:
    """`thresholds`, `fpr` and `fnr`: the points of the ROC curve, with misses in place of finds.

    >>> det_curve([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]).fnr.tolist()
    [1.0, 0.5, 0.5, 0.0, 0.0]
    """
    curve = roc_curve(y_true, y_pred, pos_label=pos_label, sample_weight=sample_weight)
    return DetCurve(curve.thresholds, curve.fpr, 1 - curve.tpr)
