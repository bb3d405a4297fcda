"""What steelyard answers with: undefined values, estimates, comparisons and a report's rows."""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from steelyard.support.arrays import Label
from steelyard.support.display import literal, number, percent, plural


class Undefined(float):
    """A NaN that says why there is no value.

    >>> value = Undefined("no positive predictions")
    >>> value, math.isnan(value)
    (undefined (no positive predictions), True)
    """

    reason: str

    def __new__(cls, reason: str) -> Self:
        value = super().__new__(cls, math.nan)
        value.reason = reason
        return value

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.reason,)

    def __repr__(self) -> str:
        return f"undefined ({literal(self.reason)})"

    def __format__(self, spec: str) -> str:
        return repr(self)


class Infinite(float):
    """An infinite loss that says how many rows gave the truth no probability."""

    rows: float

    def __new__(cls, rows: float) -> Self:
        value = super().__new__(cls, math.inf)
        value.rows = rows
        return value

    def __reduce__(self) -> tuple[type[Self], tuple[float]]:
        return type(self), (self.rows,)

    def __repr__(self) -> str:
        return f"inf (probability 0 on the truth in {plural(self.rows, 'row')})"


def reason_of(value: float) -> str | None:
    return value.reason if isinstance(value, Undefined) else None


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def _with_interval(value: float, low: float, high: float, level: float, method: str) -> str:
    if isinstance(value, Undefined):
        return repr(value)
    bounds = repr(low) if isinstance(low, Undefined) else f"{number(low)} to {number(high)}"
    return f"{number(value)} ({percent(level)} interval {bounds}, {method})"


class _Shown:
    def _repr_html_(self) -> str:
        return f'<span class="tex2jax_ignore mathjax_ignore">{html.escape(str(self))}</span>'


@dataclass(frozen=True)
class Estimate(_Shown):
    """A value, its bounds and how they were obtained.

    `reps` resamples were drawn and the metric was defined on `reps_used` of them. Both are 0
    for a closed-form interval.
    """

    value: float
    low: float
    high: float
    level: float
    method: str
    reps: int = 0
    reps_used: int = 0

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        text = _with_interval(self.value, self.low, self.high, self.level, self.method)
        if self.reps_used < self.reps:
            text += f"; {self.reps - self.reps_used:,} of {self.reps:,} resamples left out"
        return text


@dataclass(frozen=True)
class Comparison(_Shown):
    """The difference a − b on the same rows, its bounds and a two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float
    level: float
    method: str
    reps: int = 0
    reps_used: int = 0

    def __str__(self) -> str:
        text = _with_interval(self.difference, self.low, self.high, self.level, self.method)
        p_value = "" if math.isnan(self.p_value) else f", {p_text(self.p_value)}"
        return f"difference {text}{p_value}"


@dataclass(frozen=True)
class Result:
    """One number of a report. A count or a threshold has no bounds."""

    model: str | None
    metric: str
    value: float
    low: float | None = None
    high: float | None = None
    method: str | None = None
    n: float | None = None
    baseline: float | None = None
    at: Mapping[str, Any] = field(default_factory=dict)
    group: Label = None


@dataclass(frozen=True)
class Contrast:
    """One comparison of a report. `b` is None for the do-nothing baseline."""

    metric: str
    at: Mapping[str, Any]
    a: str
    b: str | None
    comparison: Comparison
    p_adjusted: float
    # "a", "b", or None where the data cannot tell.
    winner: str | None


@dataclass(frozen=True)
class Finding:
    """One plain sentence about something that the reader might otherwise miss."""

    code: str
    model: str | None
    message: str
    # The whole list, where the message names only the first few.
    names: tuple[str, ...] = ()
