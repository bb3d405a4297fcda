"""What a formula is written with: ratios that know when they have no value.

A formula works on a single summary and on one with a leading axis of resamples or classes.
Given traced sums, it also gives their gradient, so it uses NumPy and converts nothing.
Where a single value is undefined it raises `NoValue`, and within an array it leaves NaN.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from steelyard.results import Undefined
from steelyard.support.arrays import Floats, Label, Numbers
from steelyard.support.traced import untraced


class NoValue(Exception):
    """The reason why a formula has no value. `each` holds the values of separate classes."""

    def __init__(self, reason: str, each: list[float] | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.each = each


class IntervalScale(NamedTuple):
    """A monotone map from a metric's value to the scale of its interval, and back."""

    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]
    # Bounds are made as if the scale had no ends, and `back` brings them into the range.
    is_open: bool = False


def _unchanged(values: Numbers) -> Numbers:
    return values


PLAIN = IntervalScale(_unchanged, _unchanged)
LOG = IntervalScale(np.log, np.exp)


class Ratio(NamedTuple):
    """Two sums of per-row terms. Their quotient is the metric on its declared scale."""

    part: Any
    whole: Any
    reason: str = "no rows"
    # The weight of the rows that make the part infinite, if it can be.
    infinite_rows: Callable[[], Any] | None = None
    # The most that a row can score, where that is known.
    most: float = math.inf


class Share(Ratio):
    """So many rows out of so many: a binomial proportion."""


class Total(Ratio):
    """The part alone, on rows of this much weight. Its interval is that of the mean, scaled up."""


class ShareRatio(NamedTuple):
    """One share over another of different rows. It is infinite where only the second is 0."""

    top: Share
    bottom: Share
    # Why it is undefined where both are 0.
    reason: str


Outcome: TypeAlias = Any


def only_where(defined: Any, values: Any, reason: str) -> Any:
    if not getattr(defined, "ndim", 0):
        if not defined:
            raise NoValue(reason)
        return values
    return np.where(defined, values, np.nan)


def divide(part: Any, whole: Any, reason: str) -> Any:
    return only_where(whole != 0, np.divide(part, whole), reason)


def quotient(ratio: Ratio) -> Numbers:
    if isinstance(ratio, Total):
        return ratio.part * divide(untraced(ratio.whole), ratio.whole, ratio.reason)
    return divide(ratio.part, ratio.whole, ratio.reason)


def resolve(outcome: Outcome, scale: IntervalScale) -> Numbers:
    """A formula's outcome as values of the metric."""
    if isinstance(outcome, ShareRatio):
        top, bottom = quotient(outcome.top), quotient(outcome.bottom)
        outcome = only_where(top + bottom > 0, np.divide(top, bottom), outcome.reason)
    values = scale.back(quotient(outcome)) if isinstance(outcome, Ratio) else outcome
    return np.asarray(values, np.float64) if untraced(values) is values else values


def check_parts(
    values: Floats, names: Sequence[Label], kind: str, alone: Callable[[int], object]
) -> None:
    """Raise for the undefined among the values of classes or outputs, naming the first."""
    if values.ndim != 1 or not np.isnan(values).any():
        return
    each: list[float] = values.tolist()
    undefined = np.flatnonzero(np.isnan(values)).tolist()
    reasons = {}
    for part in undefined:
        reasons[part] = "not a number"
        try:
            alone(part)
        except NoValue as missing:
            reasons[part] = missing.reason
        each[part] = Undefined(reasons[part])
    others = f" and {len(undefined) - 1:,} more" if len(undefined) > 1 else ""
    raise NoValue(f"{reasons[undefined[0]]} for {kind} {names[undefined[0]]!r}{others}", each)


def average(values: Floats, weights: Any, counted: Any = True) -> Any:
    """The weighted mean over the last axis, of the entries that count."""
    weights = np.where(counted, weights, 0.0) + np.zeros(values.shape)
    total = np.where(counted, values * weights, 0.0).sum(axis=-1)
    return divide(total, weights.sum(axis=-1), "none of these classes is in the truth")
