"""Metrics of the predicted risk of one outcome, as studies of clinical models report them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from steelyard.metrics.declaration import Keywords, Measure, fitted
from steelyard.metrics.formula import LOG, Outcome, Ratio, divide, only_where
from steelyard.metrics.options import refuse_summary
from steelyard.metrics.probabilities import PROBABILITIES, ProbabilityOptions
from steelyard.metrics.registry import metric
from steelyard.sources.source import Source
from steelyard.summaries.risks import FittedRisks, Risks, RiskSums
from steelyard.summaries.terms import CLASSES, Key
from steelyard.support.arrays import Numbers
from steelyard.support.errors import InputError


class RiskOptions(ProbabilityOptions, total=False):
    base_rate: float | None


def _read(
    kind: type[Risks], source: Source, arguments: Sequence[str], options: Keywords
) -> list[Risks]:
    settings = {name: options[name] for name in ("pos_label", "labels", "from_logits")}
    keys: list[Key] = [("expected",)]
    keys += [("treated", options["threshold"])] if "threshold" in options else []
    return [kind(source, argument, keys, **settings) for argument in arguments]


def _class_sizes(measure: Measure, sums: RiskSums) -> list[Numbers]:
    sizes = sums.sum(*CLASSES)
    return [sizes[..., 1], sizes[..., 0]]


RISKS = replace(
    PROBABILITIES,
    defaults={**PROBABILITIES.defaults, "base_rate": None},
    read=partial(_read, Risks),
    read_summary=refuse_summary,
    supports=_class_sizes,
)
FITTED_RISKS = replace(RISKS, read=partial(_read, FittedRisks))


def _regression(sums: RiskSums, *, free_slope: bool) -> Numbers:
    """The slope, or else the level.

    The last step of Newton's method is taken on the sums, so it follows their rows: that gives
    each row's influence, and the value in a resample.
    """
    fit = sums.fit(free_slope)
    if isinstance(fit, str):
        return only_where(sums.weight < 0, sums.weight, fit)
    level, slope = sums.newton_step(fit, free_slope)
    values = fit.slope + slope if free_slope else fit.level + level
    return only_where((sums.sum(*CLASSES) > 0).all(axis=-1), values, "one class only")


_ANY = -math.inf, math.inf


@metric(FITTED_RISKS, "calibration slope", _ANY, "nearer", best=1)
def calibration_slope(sums: RiskSums, **_: Unpack[RiskOptions]) -> Outcome:
    """Whether the probabilities are too extreme (below 1) or too cautious (above 1).

    The slope of the logistic regression of the truth on log(p / (1 − p)), for one column of
    probabilities. Undefined without both classes, with a probability of exactly 0 or 1, and where
    the probabilities are all the same or separate the classes perfectly.

    >>> round(calibration_slope([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4), 9)
    0.5
    """
    return _regression(sums, free_slope=True)


@metric(
    FITTED_RISKS,
    "calibration intercept",
    _ANY,
    "nearer",
    None,
    ("calibration-in-the-large",),
    best=0,
)
def calibration_intercept(sums: RiskSums, **_: Unpack[RiskOptions]) -> Outcome:
    """Whether the probabilities are too high (below 0) or too low (above 0) overall.

    The intercept of the logistic regression of the truth on log(p / (1 − p)) with the slope held
    at 1, for one column of probabilities. Undefined without both classes, and with a probability of
    exactly 0 or 1.

    >>> round(calibration_intercept([0, 0, 0, 1], [0.5] * 4), 4)
    -1.0986
    """
    return _regression(sums, free_slope=False)


@metric(RISKS, "observed / expected", (0, math.inf), "nearer", None, ("O/E",), best=1, scale=LOG)
def observed_expected_ratio(sums: RiskSums, **_: Unpack[RiskOptions]) -> Outcome:
    """The number of positives over the number that the probabilities predict.

    Σ y / Σ p, for one column of probabilities. Below 1, they are too high overall. Undefined when
    every probability is 0.

    >>> observed_expected_ratio([0, 0, 0, 1], [0.5] * 4)
    0.5
    """
    return divide(sums.sum(*CLASSES)[..., 1], sums.scalar("expected"), "every probability is 0")


def _harm(threshold: float) -> float:
    """What a false positive costs, in true positives."""
    if not 0 <= threshold < 1:
        problem = f"{threshold!r} is not a probability below 1, which net benefit needs."
        raise InputError(problem, "threshold")
    return threshold / (1 - threshold)


def _benefit_bounds(options: Keywords) -> tuple[float, float]:
    harm, base_rate = _harm(options["threshold"]), options["base_rate"]
    return (-harm * (1 - base_rate), base_rate) if base_rate else (-harm, 1)


def benefit_of_treating_all(
    sums: RiskSums, threshold: float, base_rate: float | None = None
) -> Numbers:
    if base_rate is not None:
        return base_rate - _harm(threshold) * (1 - base_rate)
    sizes = sums.sum(*CLASSES)
    return (sizes[..., 1] - _harm(threshold) * sizes[..., 0]) / sums.weight


def _all_or_none(measure: Measure, sums: RiskSums, scored: RiskSums) -> Numbers:
    gain, benefit = (
        benefit_of_treating_all(s, measure.options["threshold"]) for s in (sums, scored)
    )
    return np.where(gain > 0, benefit, 0.0)


_ALL_OR_NONE = fitted("the better of treating everyone and treating no one", _all_or_none)


@metric(
    RISKS,
    "net benefit",
    (-math.inf, 1),
    "higher",
    _ALL_OR_NONE,
    bounds_under=_benefit_bounds,
)
def net_benefit(sums: RiskSums, *, threshold: float, **_: Unpack[RiskOptions]) -> Outcome:
    """The gain, in true positives a row, from treating those whose risk reaches a threshold.

    (TP − FP·threshold / (1 − threshold)) / all rows, for one column of probabilities. At best it is
    the prevalence. `plot.decision_curve` draws it over a range of thresholds.

    Where `base_rate` b of the rows will be positive, it is
    recall·b − FPR·(1 − b)·threshold / (1 − threshold).

    Parameters
    ----------
    threshold : float
        The risk from which one would treat. 0.1 accepts nine false positives for each true one.

    >>> net_benefit([1, 1, 0, 0], [0.9, 0.3, 0.4, 0.1], threshold=0.2)
    0.4375
    """
    treated = sums.sum("treated", threshold)
    return Ratio(treated[..., 1] - _harm(threshold) * treated[..., 0], sums.weight)
