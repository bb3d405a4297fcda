"""Differences between estimates. An interval leaves out 0 exactly when its p-value says so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from steelyard.inference import bounds, choose
from steelyard.inference.caveats import LONG_TAIL, joined
from steelyard.inference.estimates import Estimates, Joint, share_of
from steelyard.inference.folds import CORRECTED_T
from steelyard.inference.influence import slope_of
from steelyard.inference.pairs import SKEWED, TESTS, Pairs, agreeing
from steelyard.inference.resampled_tests import from_draws
from steelyard.inference.settings import Settings
from steelyard.inference.spread import Form, Spread
from steelyard.metrics.formula import PLAIN
from steelyard.results import AtMost, Caveat, Comparison, Undefined
from steelyard.support.arrays import Array, Bools, Floats, Ints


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
    # Whether a looks better than b, and the p-value for either being better.
    a_leads: Bools
    p_of_lead: Floats
    rows: int
    # How much of each variance is that between training runs.
    share_of_runs: Floats
    # The degrees of freedom between runs or folds. Infinite without either.
    freedom: Floats
    # Where each row is right or wrong, the gap that one row makes. Otherwise 0.
    step: Floats

    def comparisons(self) -> list[Comparison]:
        names = "difference low high p_value methods reps reps_used standard_error caveats"
        names += " reasons at_floor share_of_runs freedom step"
        columns = [getattr(self, name).tolist() for name in names.split()]
        made, level = [], self.settings.level
        for gap, low, high, p, method, reps, used, error, caveat, why, floor, luck, *rest in zip(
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
                    luck * error**2,
                    *rest,
                )
            )
        return made


def _pairs(
    a: Spread, b: Spread, joint: Joint, i: Any, j: Any, rest: Any, correction: Floats
) -> Pairs:
    second, third = (
        [own[(x, y, *rest)] for x, y in ((i, i), (j, j), (i, j), (j, i))] for own in joint[:2]
    )
    with np.errstate(invalid="ignore"):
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
    variance = np.square(estimates.standard_error[at]) - (0 if own.luck is None else own.luck[0])
    both = Pairs(
        own, constant_like(own, zero + constant, zero), variance, zero, zero, zero, zero + 1
    )
    return _tested(estimates, both, at, at, zero > 0, "auto")


def constant_like(spread: Spread, value: Floats, variance: Floats) -> Spread:
    """A value with a plain normal spread, or with none."""
    return replace(
        spread.plain(),
        form=np.full(value.shape, Form.NORMAL),
        value=value,
        centre=value,
        variance=np.maximum(variance, 0),
        units=np.maximum(spread.units, 2),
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
                    from_draws(both.difference[k], gaps[k], both.units[k], settings) for k in at
                ]
                low[at], high[at], p_value[at], at_floor[at] = np.transpose(each)
            else:
                low[at], high[at], p_value[at] = TESTS[test](both, at, settings.tail)
        basis = np.array([choose.basis(facts, own) for own in _bases(estimates, first)], object)
        skewed = (tests == "student") & (np.abs(both.skew) > SKEWED)
        shown = np.where(skewed, "skew-t", np.where(tests == "student", "t", tests)).astype(object)
        named = np.isin(tests, ("mover", "student")) & (basis != "")
        shown = np.where(
            named, basis + "-" + shown, np.where(tests == "percentile", "bootstrap", shown)
        )
        if both.a.luck is not None or (estimates.methods == CORRECTED_T).any():
            shown = estimates.names[first]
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
    if (estimates.methods == CORRECTED_T).any():
        # A side that scores alike in every fold has bounds of its own, which t would ignore.
        alike = (both.a.form != Form.T) & (of_one | (both.b.form != Form.T))
        steady = np.where(both.variance > 0, "t", "student")
        return np.where(alike, "mover" if facts.is_bounded else "student", steady)
    if method in ("t", "delong"):
        return np.full(size, method)
    # With scores of 0 and 1 only, a share's variance is exactly the binomial one.
    binomial = [
        np.isclose(variance * own.units, own.value * (1 - own.value), 1e-9, 1e-15)
        for own, variance in ((both.a, both.variance_a), (both.b, both.variance_b))
    ]
    counted = same_rows & binomial[0] & binomial[1] & (estimates.measure.metric.scale is PLAIN)
    counted &= method != "influence" and not facts.is_chosen
    counted &= both.luck[0] == 0
    if method == "mcnemar":
        return np.where(counted, method, "unfit")
    # A lead over a constant has the value's own interval.
    is_constant = of_one & (both.variance_b <= 1e-24)
    own_bounds = is_constant | facts.is_bounded | facts.is_share_ratio
    return np.select([counted & ~is_constant, own_bounds], ["mcnemar", "mover"], "student")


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
    error = np.sqrt(both.variance * both.correction + both.luck[0])
    of_folds = np.where((estimates.methods == CORRECTED_T).any(), both.units - 1, np.inf)
    luck, spread = both.luck
    return Differences(
        settings,
        gap,
        np.maximum(low, -widest),
        np.minimum(high, widest),
        np.where(unknown, np.nan, p_value),
        error,
        methods,
        reasons,
        caveats,
        reps[0] if reps else none,
        reps[1] if reps else none,
        none > 0 if at_floor is None else at_floor,
        *_lead(both, np.where(unknown, np.nan, p_value)),
        estimates.rows,
        share_of(luck, error),
        np.fmax(np.divide(luck**2, spread, out=of_folds, where=spread > 0), 1),
        np.where(methods == "mcnemar", 1 / np.maximum(both.units, 1), 0),
    )


def _lead(both: Pairs, p_value: Floats) -> tuple[Bools, Floats]:
    """Two values may differ and lie equally far from the best one, on either side of it.

    One is nearer only if their midpoint is clearly off the best value too.
    """
    metric, a, b = both.a.measure.metric, both.a.value, both.b.value
    if metric.best is not None:
        forward = metric.scale.forward
        offset = forward(a) + forward(b) - 2 * forward(metric.best)
        u, v = slope_of(forward, a), slope_of(forward, b)
        variance = u * u * both.variance_a + v * v * both.variance_b + 2 * u * v * both.covariance
        error = np.sqrt(np.maximum(variance, 0) * both.correction + u * u * both.luck[0])
        p_value = np.maximum(p_value, bounds.two_sided_p(offset / error, both.units - 1))
    return metric.merit(a) > metric.merit(b), p_value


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
    own = Caveat({"long-tail": "a few rows make up much of the difference"}) if long_tail else None
    return joined(first, second, own)


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment. Undefined p-values stay so and do not count as tests."""
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.array(p_values, np.float64)
    adjusted[order] = np.minimum(
        np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)), 1
    )
    return adjusted
