"""Differences between estimates. An interval leaves out 0 exactly when its p-value says so."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from steelyard.inference import bootstrap, bounds, choose
from steelyard.inference.caveats import LONG_TAIL
from steelyard.inference.estimates import Estimates, Joint
from steelyard.inference.settings import Settings
from steelyard.inference.spread import Form, Spread
from steelyard.metrics.declaration import AnySample, Measure
from steelyard.metrics.formula import PLAIN
from steelyard.results import AtMost, Caveat, Comparison, Undefined
from steelyard.support.arrays import Array, Bools, Floats, Ints

# Differences this close, relative to their size, are the same but for rounding.
_ROUNDING = 1e-9
# Past this skewness of a difference, Student's interval is stretched towards the long tail.
_SKEWED = 0.25

# From the tail left outside each bound, for some of the entries, to the margins below and above.
Margins = Callable[[Floats, Ints], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Differences:
    """Arrays with an entry for each difference. NaN where there is none, with the reason."""

    settings: Settings
    difference: Floats
    low: Floats
    high: Floats
    p_value: Floats
    standard_error: Floats
    methods: Array
    reasons: Array
    caveats: Array
    reps: Ints
    reps_used: Ints
    at_floor: Bools
    rows: int

    def comparisons(self) -> list[Comparison]:
        names = "difference low high p_value methods reps reps_used standard_error caveats"
        columns = [getattr(self, name).tolist() for name in (*names.split(), "reasons", "at_floor")]
        made, level = [], self.settings.level
        for gap, low, high, p, method, reps, used, error, caveat, why, floor in zip(
            *columns, strict=True
        ):
            if why is not None:
                gap, low, high, p, error, caveat = (
                    (why if gap != gap else gap),
                    why,
                    why,
                    why,
                    why,
                    None,
                )
            made.append(
                Comparison(
                    gap,
                    low,
                    high,
                    AtMost(p) if floor else p,
                    level,
                    method,
                    reps,
                    used,
                    error,
                    caveat,
                    self.rows,
                )
            )
        return made


@dataclass(frozen=True)
class Pairs:
    """Two flat spreads, and how each two entries vary together on their own scale."""

    a: Spread
    b: Spread
    # The variances and covariance; the third moment of a − b; the factor G / (G − 1).
    variance_a: Floats
    variance_b: Floats
    covariance: Floats
    third: Floats
    correction: Floats

    @property
    def difference(self) -> Floats:
        return self.a.value - self.b.value

    @property
    def variance(self) -> Floats:
        total = self.variance_a + self.variance_b
        variance = total - 2 * self.covariance
        rounding = 1e-13 * total + np.square(1e-12 * (np.abs(self.a.value) + np.abs(self.b.value)))
        return np.where(variance <= rounding, 0.0, variance)

    @property
    def units(self) -> Floats:
        return np.minimum(self.a.units, self.b.units)

    def mover(self, tail: Floats, at: Ints) -> tuple[Floats, Floats]:
        """Join each side's own bounds by their correlation (Zou and Donner 2008)."""
        a, b = self.a[at], self.b[at]
        product = np.sqrt(self.variance_a[at] * self.variance_b[at])
        link = -np.clip(np.where(product > 0, self.covariance[at] / product, 0), -1, 1)
        (low_a, high_a), (low_b, high_b) = a.bounds(tail), b.bounds(tail)
        return (
            bounds.joined(a.value - low_a, high_b - b.value, link),
            bounds.joined(high_a - a.value, b.value - low_b, link),
        )

    @property
    def skew(self) -> Floats:
        return np.where(self.variance > 0, self.third / self.variance**1.5, 0)

    def student(self, tail: Floats, at: Ints) -> tuple[Floats, Floats]:
        """Student's interval. Where every unit shows the same gap, unseen ones may reverse it."""
        units, skew, gap = self.units[at], self.skew[at], self.difference[at]
        error = np.sqrt(self.variance[at] * units / np.maximum(units - 1, 1))
        low, high = bounds.skew_t_bounds(0, error, skew * (np.abs(skew) > _SKEWED), units - 1, tail)
        unseen = 2 * bounds.unseen_share(units, tail) * gap * (error == 0)
        return np.maximum(-low, unseen), np.maximum(high, -unseen)


def _pairs(
    a: Spread, b: Spread, joint: Joint, i: Any, j: Any, rest: Any, correction: Floats
) -> Pairs:
    second, third = (
        [own[(x, y, *rest)] for x, y in ((i, i), (j, j), (i, j), (j, i))] for own in joint[:2]
    )
    cubed = third[0] - third[1] - 3 * (third[2] - third[3])
    return Pairs(a, b, second[0], second[1], second[2], cubed, correction)


def between(
    estimates: Estimates, pairs: Sequence[tuple[int, int]], method: str = "auto"
) -> Differences:
    """Each pair of models in each group, with the groups of a pair together."""
    assert estimates.between is not None
    groups = estimates.values.shape[1]
    i, j = np.repeat(np.array(pairs).T, groups, axis=1)
    group = np.tile(np.arange(groups), len(pairs))
    spread, correction = estimates.spread, estimates.correction[i, group]
    both = _pairs(spread[i, group], spread[j, group], estimates.between, i, j, [group], correction)
    same_rows = estimates.between.same_rows[i, j, group]
    return _tested(estimates, both, (i, group), (j, group), same_rows, method)


def against_baseline(estimates: Estimates) -> Differences:
    """Each model against doing nothing, on the whole sample."""
    assert estimates.with_baseline is not None
    joint, at = estimates.with_baseline, (np.arange(len(estimates.values)), 0)
    own = estimates.spread[at]
    nothing = constant_like(own, estimates.baseline[at], joint.second[(1, 1, *at)])
    both = _pairs(own, nothing, joint, 0, 1, at, estimates.correction[at])
    return _tested(estimates, both, at, at, joint.same_rows[(0, 1, *at)], "auto")


def against_constant(estimates: Estimates, constant: float) -> Differences:
    at = np.arange(len(estimates.values)), 0
    own, zero = estimates.spread[at], np.zeros(len(estimates.values))
    variance = np.square(estimates.standard_error[at])
    both = Pairs(
        own, constant_like(own, zero + constant, zero), variance, zero, zero, zero, zero + 1
    )
    return _tested(estimates, both, at, at, zero > 0, "auto")


def constant_like(spread: Spread, value: Floats, variance: Floats) -> Spread:
    """A value with a plain normal spread, or with none."""
    plain = replace(spread.measure, metric=replace(spread.measure.metric, scale=PLAIN))
    return replace(
        spread,
        measure=plain,
        form=np.full(value.shape, Form.NORMAL),
        value=value,
        centre=value,
        variance=np.maximum(variance, 0),
        bias=np.zeros_like(value),
        units=np.maximum(spread.units, 2),
        most=np.full(value.shape, plain.bounds[1]),
        shifts=None,
        link=None,
        draws=None,
    )


def _tested(
    estimates: Estimates, both: Pairs, first: Any, second: Any, same_rows: Bools, method: str
) -> Differences:
    facts, settings = estimates.facts, estimates.settings
    with np.errstate(all="ignore"):
        tests = _choose_tests(estimates, both, same_rows, first is second, method)
        low, high, p_value = np.full((3, len(tests)), np.nan)
        usable = np.isfinite(both.difference) & ~np.isnan(both.a.variance + both.b.variance)
        at_floor = np.zeros(len(tests), bool)
        for test in np.unique(tests[usable]).tolist():
            at = np.flatnonzero(usable & (tests == test))
            if test == "percentile":
                assert estimates.draws is not None
                gaps = (estimates.draws[(..., *first)] - estimates.draws[(..., *second)]).T
                each = [
                    _from_draws(both.difference[k], gaps[k], both.units[k], settings) for k in at
                ]
                low[at], high[at], p_value[at], at_floor[at] = np.transpose(each)
            else:
                low[at], high[at], p_value[at] = _TESTS[test](both, at, settings.tail)
        basis = np.array([choose.basis(facts, own) for own in _bases(estimates, first)], object)
        skewed = (tests == "student") & (np.abs(both.skew) > _SKEWED)
        shown = np.where(skewed, "skew-t", np.where(tests == "student", "t", tests)).astype(object)
        joined = np.isin(tests, ("mover", "student")) & (basis != "")
        shown = np.where(
            joined, basis + "-" + shown, np.where(tests == "percentile", "bootstrap", shown)
        )
        long_tail = (tests == "student") & (np.abs(both.skew) > LONG_TAIL)
        return finished(
            estimates,
            both,
            (low, high, p_value),
            shown if method == "auto" else np.full(len(tests), method, object),
            [(estimates.values[at], estimates.caveats[at]) for at in (first, second)],
            long_tail=long_tail if first is not second else None,
            reps=(
                estimates.reps[first],
                np.minimum(estimates.reps_used[first], estimates.reps_used[second]),
            ),
            at_floor=at_floor,
        )


def _bases(estimates: Estimates, at: Any) -> list[str]:
    return [own if own == "bootstrap" else "influence" for own in estimates.methods[at].tolist()]


def _choose_tests(
    estimates: Estimates, both: Pairs, same_rows: Bools, of_one: bool, method: str
) -> Array:
    facts, size = estimates.facts, len(both.difference)
    if estimates.draws is not None:
        return np.full(size, "percentile")
    if method in ("t", "delong"):
        return np.full(size, method)
    # With scores of 0 and 1 only, a share's variance is exactly the binomial one.
    binomial = [
        np.isclose(variance * own.units, own.value * (1 - own.value), 1e-9, 1e-15)
        for own, variance in ((both.a, both.variance_a), (both.b, both.variance_b))
    ]
    counted = same_rows & binomial[0] & binomial[1] & (estimates.measure.metric.scale is PLAIN)
    counted &= method != "influence" and not facts.is_chosen
    if method == "mcnemar":
        return np.where(counted, method, "unfit")
    # A lead over a constant has the value's own interval.
    is_constant = of_one & (both.variance_b <= 1e-24)
    return np.select(
        [counted & ~is_constant, is_constant | facts.is_bounded], ["mcnemar", "mover"], "student"
    )


def finished(
    estimates: Estimates,
    both: Pairs,
    found: tuple[Floats, Floats, Floats],
    methods: Array,
    sides: Sequence[tuple[Array, Array]],
    *,
    long_tail: Bools | None = None,
    reps: tuple[Ints, Ints] | None = None,
    at_floor: Bools | None = None,
) -> Differences:
    """Bounds that agree with their p-values, the reasons for those that lack them, and caveats."""
    gap, (low, high, p_value), settings = both.difference, found, estimates.settings
    p_value = np.where((gap == 0) & ~np.isnan(p_value), 1.0, p_value)
    low, high = agreeing(gap, low, high, p_value, settings.tail)
    widest = np.subtract(*estimates.measure.bounds[::-1])
    reasons, caveats = np.full((2, len(gap)), None)
    unknown = np.isnan(p_value) | np.isnan(low)
    for k in np.flatnonzero(unknown).tolist():
        reasons[k] = _why_unknown(sides[0][0][k], sides[1][0][k])
    warned = (sides[0][1] != None) | (sides[1][1] != None)  # noqa: E711
    for k in np.flatnonzero(warned | (False if long_tail is None else long_tail)).tolist():
        caveats[k] = _caveat(
            sides[0][1][k], sides[1][1][k], None if long_tail is None else bool(long_tail[k])
        )
    none = np.zeros(len(gap), np.int64)
    return Differences(
        settings,
        gap,
        np.maximum(low, -widest),
        np.minimum(high, widest),
        np.where(unknown, np.nan, p_value),
        np.sqrt(both.variance * both.correction),
        methods,
        reasons,
        caveats,
        *(reps or (none, none)),
        none > 0 if at_floor is None else at_floor,
        estimates.rows,
    )


def _why_unknown(first: float, second: float) -> Undefined:
    for value in (first, second):
        if isinstance(value, Undefined):
            return value
    if math.isinf(first) or math.isinf(second):
        return Undefined(
            "both values are infinite" if first == second else "the difference is infinite"
        )
    return Undefined("too few rows or clusters")


@lru_cache(1024)
def _caveat(first: Caveat | None, second: Caveat | None, long_tail: bool | None) -> Caveat | None:
    """The caveats of both sides. A paired difference has a tail of its own."""
    reasons = {code: why for own in (first, second) if own for code, why in own.reasons.items()}
    if long_tail:
        reasons["long-tail"] = "a few rows make up much of the difference"
    return Caveat(reasons) if reasons else None


def agreeing(
    gap: Floats, low: Floats, high: Floats, p_value: Floats, tail: float
) -> tuple[Floats, Floats]:
    """Where the bound nearer 0 disagrees with the p-value, move it to where the p-value puts it."""
    low, high = np.minimum(low, gap), np.maximum(high, gap)
    significant = p_value < 2 * tail
    disagree = (significant != ((low > 0) | (high < 0))) & ~np.isnan(p_value)
    ratio = bounds.normal_quantile(tail) / np.maximum(bounds.normal_quantile(p_value / 2), 1)
    near = gap * np.where(significant, np.maximum(1 - ratio, 1e-9), np.minimum(1 - ratio, 0))
    return np.where(disagree & (gap > 0), near, low), np.where(disagree & (gap < 0), near, high)


def inverted(margins: Margins, both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    """An interval, and as its p-value twice the tail at which it would just reach 0."""
    gap = both.difference[at]
    down, up = margins(np.full(len(at), tail), at)
    size, z = np.abs(gap), np.zeros(len(at))
    # The margin grows about in proportion to the normal quantile, so secants find it in a few steps.
    below, above = np.zeros(len(at)), np.full(len(at), bounds.LARGEST_QUANTILE)
    last_z, last_miss = np.zeros(len(at)), -size
    trial = np.clip(np.nan_to_num(size / np.sqrt(both.variance[at]), nan=1), 0.1, 8)
    open_ = np.flatnonzero((size > 0) & ~np.isnan(down + up))
    for _ in range(40):
        if not len(open_):
            break
        k, here = open_, trial[open_]
        miss = np.where(gap[k] > 0, *margins(bounds.normal_tail(here), at[k])) - size[k]
        miss = np.where(np.isnan(miss), np.inf, miss)
        below[k], above[k] = np.where(miss < 0, here, below[k]), np.where(miss < 0, above[k], here)
        secant = np.minimum(
            here - miss * (here - last_z[k]) / (miss - last_miss[k]), bounds.LARGEST_QUANTILE
        )
        inside = (secant > below[k]) & ((secant < above[k]) | (above[k] == bounds.LARGEST_QUANTILE))
        z[k] = trial[k] = np.where(inside | (miss == 0), secant, (below[k] + above[k]) / 2)
        last_z[k], last_miss[k] = here, miss
        open_ = k[np.abs(trial[k] - here) > 1e-4]
    p_value = np.where(np.isnan(down + up), np.nan, 2 * bounds.normal_tail(z))
    return gap - down, gap + up, p_value


def _mover(both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    return inverted(both.mover, both, at, tail)


def _student(both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    plain = (np.abs(both.skew[at]) <= _SKEWED) & (both.variance[at] > 0)
    units = both.units[at]
    found = np.array(_symmetric(both, at, tail, units / np.maximum(units - 1, 1), units - 1))
    found[:, ~plain] = inverted(both.student, both, at[~plain], tail)
    return found[0], found[1], found[2]


def _symmetric(
    both: Pairs, at: Ints, tail: float, correction: Floats, freedom: Any
) -> tuple[Floats, Floats, Floats]:
    gap, error = both.difference[at], np.sqrt(both.variance[at] * correction)
    half = bounds.t_quantile(freedom, tail) * error
    return gap - half, gap + half, bounds.two_sided_p(np.where(gap == 0, 0, gap / error), freedom)


def _mcnemar(both: Pairs, at: Ints, tail: float) -> tuple[Floats, Floats, Floats]:
    """The exact test, with Bonett and Price's (2012) interval."""
    from scipy.special import betainc

    gap, rows = both.difference[at], both.a.units[at]
    lead, disputed = np.rint(gap * rows), np.rint(rows * (rows * both.variance[at] + gap * gap))
    more, fewer = (disputed + np.abs(lead)) / 2, (disputed - np.abs(lead)) / 2
    p_value = np.where(lead == 0, 1.0, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1))
    centre = lead / (rows + 2)
    half = bounds.normal_quantile(tail) * np.sqrt(
        ((disputed + 2) / (rows + 2) - centre**2) / (rows + 2)
    )
    return centre - half, centre + half, p_value


_TESTS: dict[str, Callable[[Pairs, Ints, float], Any]] = {
    "mover": _mover,
    "student": _student,
    "mcnemar": _mcnemar,
    "t": lambda both, at, tail: _symmetric(
        both, at, tail, both.units[at] / (both.units[at] - 1), both.units[at] - 1
    ),
    "delong": lambda both, at, tail: _symmetric(
        both, at, tail, np.where(both.units[at] > 1, 1, np.nan), np.inf
    ),
    "unfit": lambda both, at, tail: (np.nan,) * 3,
}


def _from_draws(
    gap: float, gaps: Floats, units: float, settings: Settings
) -> tuple[float, float, float, bool]:
    """Percentiles and their p-value, both widened as Student's t is when the units are few."""
    gaps = np.sort(gaps[~np.isnan(gaps)])
    if not len(gaps) or (gaps.any() and not units >= 1.5):
        return math.nan, math.nan, math.nan, False
    units = max(units, 2)
    z = bounds.normal_quantile(settings.tail) * bounds.small_sample_factor(units, settings.tail)
    low, high = bounds.central_range(gaps, float(bounds.normal_tail(z)))
    if math.isclose(low, high, rel_tol=_ROUNDING):
        # Every row agrees, but rows too rare to have been seen may go the other way.
        low = high = gap * (1 - 2 * float(bounds.unseen_share(units, settings.tail)))
    beyond = min(np.count_nonzero(gaps <= 0), np.count_nonzero(gaps >= 0))
    z = bounds.normal_quantile(min((beyond + 1) / (len(gaps) + 1), 0.5))
    p_value = float(bounds.two_sided_p(z * math.sqrt((units - 1) / units), units - 1))
    return low, high, p_value, not beyond


def permuted(
    test: Comparison, measure: Measure, a: AnySample, b: AnySample, settings: Settings
) -> Comparison:
    """The same difference, with the p-value of swapping the two models' predictions at random."""

    def gap(first: Any, second: Any) -> Floats:
        return measure.values(first) - measure.values(second)

    plan = bootstrap.swap_plan(a, b)
    if isinstance(test.low, Undefined):
        return test
    gaps = np.concatenate(list(bootstrap.resample(plan, settings, gap)))
    gaps = np.abs(gaps[~np.isnan(gaps)])
    # A swap that gives the same difference may differ from it by rounding.
    as_large = np.count_nonzero(gaps >= abs(test.difference) * (1 - _ROUNDING))
    p_value = float((as_large + 1) / (len(gaps) + 1))
    low, high = map(
        float, agreeing(*np.array([test.difference, test.low, test.high, p_value]), settings.tail)
    )  # type: ignore[call-arg]
    return replace(test, low=low, high=high, p_value=p_value if as_large else AtMost(p_value))


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment. Undefined p-values stay so and do not count as tests."""
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.array(p_values, np.float64)
    adjusted[order] = np.minimum(
        np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)), 1
    )
    return adjusted
