"""What steelyard answers with: undefined values, estimates and comparisons."""

import html
import math
import sys
from bisect import bisect_left
from dataclasses import dataclass, field
from numbers import Real
from typing import Self

from steelyard.support.display import literal, number, percent, plural
from steelyard.support.errors import InputError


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


class AtMost(float):
    """A p-value at the floor of its resamples. The true one may be far smaller."""


class Caveat(str):
    """Why bounds may be too narrow. `reasons` are by the code of the finding that reports them."""

    reasons: dict[str, str]

    def __new__(cls, reasons: dict[str, str]) -> Self:
        caveat = super().__new__(
            cls, f"The bounds may be too narrow: {'; '.join(reasons.values())}."
        )
        caveat.reasons = reasons
        return caveat

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, str]]]:
        return type(self), (self.reasons,)


def reason_of(value: float) -> str | None:
    return value.reason if isinstance(value, Undefined) else None


def p_number(p_value: float) -> str:
    if p_value < 1e-4:
        return "<0.0001"
    if not isinstance(p_value, AtMost):
        return f"{p_value:.2g}"
    unit = 10.0 ** (math.floor(math.log10(p_value)) - 1)
    return f"<{math.floor(p_value / unit + 1) * unit:.2g}"


def p_text(p_value: float) -> str:
    shown = p_number(p_value)
    return f"p < {shown[1:]}" if shown[0] == "<" else f"p = {shown}"


def _with_interval(value: float, low: float, high: float, level: float, method: str) -> str:
    if isinstance(value, Undefined):
        return repr(value)
    bounds = repr(low) if isinstance(low, Undefined) else f"{number(low)} to {number(high)}"
    return f"{number(value)} ({percent(level)} interval {bounds}, {method})"


def _formatted(value: float, low: float, high: float, spec: str) -> str:
    if isinstance(value, Undefined):
        return repr(value)
    bounds = f"interval {low!r}" if isinstance(low, Undefined) else f"{low:{spec}} to {high:{spec}}"
    return f"{value:{spec}} ({bounds})"


def _with_caveat(text: str, caveat: str | None) -> str:
    return f"{text}. {caveat}" if caveat else text


class _Shown:
    def _repr_html_(self) -> str:
        return f'<span class="tex2jax_ignore mathjax_ignore">{html.escape(str(self))}</span>'


@dataclass(frozen=True)
class Estimate(_Shown):
    """A value, its bounds and how they were obtained.

    `reps` resamples were drawn and the metric was defined on `reps_used` of them. Both are 0
    where nothing was drawn. `standard_error` is the plain one: s/√n for a mean. `caveat` is None,
    or a sentence that says why the bounds may be too narrow. A format applies to the value and
    its bounds:

    >>> f"{Estimate(0.9137, 0.8552, 0.9499, 0.95, 'wilson'):.1%}"
    '91.4% (85.5% to 95.0%)'
    """

    value: float
    low: float
    high: float
    level: float
    method: str
    reps: int = 0
    reps_used: int = 0
    standard_error: float = math.nan
    caveat: str | None = None

    def __format__(self, spec: str) -> str:
        return _formatted(self.value, self.low, self.high, spec) if spec else str(self)

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        text = _with_interval(self.value, self.low, self.high, self.level, self.method)
        if self.reps_used < self.reps:
            text += f"; {self.reps - self.reps_used:,} of {self.reps:,} resamples left out"
        return _with_caveat(text, self.caveat)


@dataclass(frozen=True)
class Comparison(_Shown):
    """The difference a − b on the same rows, its bounds and a two-sided p-value.

    The p-value is below 1 − `level` exactly when the bounds leave out 0. The other fields are
    those of an `Estimate`.
    """

    difference: float
    low: float
    high: float
    p_value: float
    level: float
    method: str
    reps: int = 0
    reps_used: int = 0
    standard_error: float = math.nan
    caveat: str | None = None
    _rows: int = field(default=0, repr=False, compare=False)
    # The variance between training runs, and the degrees of freedom of it or of the folds.
    _luck: float = field(default=0.0, repr=False, compare=False)
    _freedom: float = field(default=math.inf, repr=False, compare=False)
    # Where each row is right or wrong, the gap that one row makes.
    _step: float = field(default=0.0, repr=False, compare=False)

    def rows_needed(self, difference: float, power: float = 0.8) -> int:
        """The rows that would detect a gap of this size, if sampled as these were.

        Parameters
        ----------
        difference : float
            The true gap between the two models. Its sign does not matter.
        power : float
            The chance of then finding the gap significant at this comparison's level.

        Returns
        -------
        int
            The rows in all. With clusters, it assumes more clusters of the same sizes.
        """
        if not (isinstance(difference, Real) and 0 < abs(difference) < math.inf):
            raise InputError("pass the size of the gap, a number other than 0.", "difference")
        if not (isinstance(power, Real) and (1 - self.level) / 2 < power < 1):
            raise InputError(
                "pass a chance such as 0.8, above (1 − level) / 2 and below 1.", "power"
            )
        if not (self.standard_error > 0 and self._rows):
            raise InputError("this comparison has no standard error to work from.")
        if (of_runs := detectable_gap(self, power, math.inf)) >= abs(difference):
            raise InputError(
                f"no number of rows is enough: training runs alone hide a gap of up to "
                f"{number(of_runs)}. Train more runs.",
                "difference",
            )
        return 1 + bisect_left(
            range(1, sys.maxsize),
            True,
            key=lambda rows: detectable_gap(self, power, rows / self._rows) <= abs(difference),
        )

    def __format__(self, spec: str) -> str:
        return _formatted(self.difference, self.low, self.high, spec) if spec else str(self)

    def __str__(self) -> str:
        text = _with_interval(self.difference, self.low, self.high, self.level, self.method)
        p_value = "" if math.isnan(self.p_value) else f", {p_text(self.p_value)}"
        return _with_caveat(f"difference {text}{p_value}", self.caveat)


def detectable_gap(test: Comparison, power: float = 0.8, times: float = 1) -> float:
    """The smallest true difference that so many `times` the rows would find with this chance."""
    from scipy.special import stdtrit

    normal, student = (
        stdtrit(freedom, [(1 + test.level) / 2, power]) for freedom in (math.inf, test._freedom)
    )
    error = math.sqrt(max(test.standard_error**2 - test._luck, 0) / times)
    of_rows = (normal if test._luck else student).sum() * error
    gap = math.hypot(of_rows, student.sum() * math.sqrt(test._luck))
    if test.method.endswith("mover"):
        # These bounds also allow for unseen errors, which more rows rule out sooner.
        error_of_bounds = (test.high - test.low) / 2 / normal[0]
        unseen = math.sqrt(max(error_of_bounds**2 - test.standard_error**2, 0)) / times
        gap = math.hypot(gap, normal.sum() * unseen)
    # Models a gap apart disagree on at least that share of the rows, however seldom these did.
    return float(max(gap, normal.sum() ** 2 * test._step / times))
