"""Measures of a model judge's scores, given human labels of some of the items."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from steelyard.metrics.declaration import Family, Measure, Metric
from steelyard.metrics.formula import Outcome, Share, divide, only_where
from steelyard.summaries.judged import JudgedSums
from steelyard.support.arrays import Numbers
from steelyard.support.traced import untraced

_NO_LABELS = "no human labels"
# Fewer labels cannot tell how far to trust the judge, so they stand alone.
_FEWEST_TO_TUNE = 10


def _labels(measure: Measure | None, sums: JudgedSums) -> list[Numbers]:
    return [sums.of("drawn") * sums.per_label()]


_JUDGED = Family("Judges", JudgedSums, supports=_labels)


def judged_measure(
    formula: Callable[[JudgedSums], Outcome],
    title: str,
    bounds: tuple[float, float] = (0, 1),
    better: Literal["higher", "lower", "nearer"] = "higher",
) -> Measure:
    """The range is that of the scores at hand, so these metrics are declared for each report."""
    name, best = formula.__name__, 0 if better == "nearer" else None
    return Metric(name, title, _JUDGED, formula, bounds, better, best=best).under()


def judge_weight(sums: JudgedSums) -> Any:
    """The slope of the labels on the judge that leaves the least variance.

    It is the λ of PPI++ (Angelopoulos, Duchi and Zrnic 2023) over the share of unlabelled items,
    with λ kept from 0 to 1. At the best slope, its own error has no influence.
    """
    rows, labels = untraced(sums.of("row")), untraced(sums.of("row", "labelled"))
    covariance = sums.labelled("human", "judge") - sums.labelled("human") * sums.labelled("judge")
    squares = untraced(sums.overall("judge", "judge"))
    variance = (squares - untraced(sums.overall("judge")) ** 2) * rows / (rows - 1)
    slope = np.clip(untraced(covariance) / variance, 0, rows / np.maximum(rows - labels, 0))
    return np.where((variance > 1e-12 * squares) & (labels > _FEWEST_TO_TUNE - 0.5), slope, 0.0)


def human_mean(sums: JudgedSums) -> Outcome:
    return divide(sums.of("drawn", "human"), sums.of("drawn"), _NO_LABELS)


def human_share(sums: JudgedSums) -> Outcome:
    return _share(sums, sums.of("drawn", "human"), _NO_LABELS)


def score_gap(sums: JudgedSums) -> Outcome:
    """How much higher the judge scores the labelled items than all items."""
    return _gap(sums, "judge")


def spread_gap(sums: JudgedSums) -> Outcome:
    """The same for how far its scores are from their mean."""
    return _gap(sums, "unusual")


def corrected_score(sums: JudgedSums) -> Outcome:
    """The labels' mean, less the luck of their draw as far as the judge can see it."""
    value = human_mean(sums) - judge_weight(sums) * score_gap(sums)
    # Near an end of the scale, the correction may overshoot it.
    return value + (np.clip(untraced(value), *sums.settings["scale"]) - untraced(value))


def judge_bias(sums: JudgedSums) -> Outcome:
    return sums.overall("judge") - corrected_score(sums)


def agreement(sums: JudgedSums) -> Outcome:
    return _share(sums, sums.scalar("agrees"), _NO_LABELS)


def kappa(sums: JudgedSums) -> Outcome:
    """With quadratic weights, which for two grades is Cohen's plain kappa."""
    by_chance = human_mean(sums) * sums.labelled("judge")
    squares = sums.labelled("human", "human") + sums.labelled("judge", "judge")
    apart = squares - 2 * by_chance
    varies = untraced(apart) > 1e-12 * untraced(squares)
    covariance = sums.labelled("human", "judge") - by_chance
    return only_where(varies, 2 * covariance / apart, "all grades are the same")


def sensitivity(sums: JudgedSums) -> Outcome:
    return _share(sums, sums.of("drawn", "human", "judge"), "people passed no item", "human")


def specificity(sums: JudgedSums) -> Outcome:
    failed_by_both = sums.of("drawn", "failed") - sums.of("drawn", "failed", "judge")
    return _share(sums, failed_by_both, "people failed no item", "failed")


def _gap(sums: JudgedSums, column: str) -> Outcome:
    return divide(sums.of("drawn", column), sums.of("drawn"), _NO_LABELS) - sums.overall(column)


def _share(sums: JudgedSums, part: Numbers, reason: str, *among: str) -> Share:
    scale = sums.per_label(*among)
    return Share(part * scale, sums.of("drawn", *among) * scale, reason)
