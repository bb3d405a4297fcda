"""Differences between estimates. An interval leaves out 0 exactly when its p-value says so."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.inference import bounds, choose
from steelyard.inference.blunders import with_blunders
from steelyard.inference.caveats import LONG_TAIL, joined, of_differences
from steelyard.inference.estimates import Estimates, Joint, share_of
from steelyard.inference.folds import CORRECTED_T
from steelyard.inference.influence import slope_of
from steelyard.inference.pairs import (
    Pairs,
    Tested,
    agreeing,
    inverted,
    mcnemar_test,
    student_test,
    symmetric_test,
    tango_test,
)
from steelyard.inference.resampled_tests import from_draws
from steelyard.inference.settings import Settings
from steelyard.inference.spread import Form, Spread
from steelyard.metrics.declaration import Shape
from steelyard.metrics.formula import PLAIN
from steelyard.results import AtMost, Comparison, Undefined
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
    # Where a few rows decide the test, as with right or wrong rows, the gap that one makes.
    step: Floats

    def comparisons(self) -> list[Comparison]:
        names = "difference low high p_value methods reps reps_used standard_error caveats"
        names += " reasons at_floor share_of_runs freedom step"
        columns = [getattr(self, name).tolist() for name in names.split()]
        made, level = [], self.settings.level
        for gap, low, high, p, method, reps, used, error, caveat, why, floor, runs, *rest in zip(
            *columns, strict=True
        ):
            if why is not None:
                gap, caveat = why if gap != gap else gap, None
                low = high = p = error = why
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
                    runs * error**2,
                    *rest,
                )
            )
        return made


def _pairs(
    a: Spread, b: Spread, joint: Joint, i: Any, j: Any, rest: Any, correction: Floats
) -> Pairs:
    second, third = (
        [moments[(x, y, *rest)] for x, y in ((i, i), (j, j), (i, j), (j, i))]
        for moments in (joint.second, joint.third)
    )
    with np.errstate(invalid="ignore"):
        cubed = third[0] - third[1] - 3 * (third[2] - third[3])
    return Pairs(a, b, second[0], second[1], second[2], cubed, correction)


def between(
    estimates: Estimates, pairs: Sequence[tuple[int, int]], method: str = "auto"
) -> Differences:
    """Each pair of models in each group, with the groups of a pair together."""
    joint, groups = estimates.between, estimates.values.shape[1]
    assert joint is not None
    i, j = np.repeat(np.array(pairs).T, groups, axis=1)
    group = np.tile(np.arange(groups), len(pairs))
    spread, correction = estimates.spread, estimates.correction[i, group]
    both = _pairs(spread[i, group], spread[j, group], joint, i, j, [group], correction)
    identical = joint.identical[i, j, group]
    with np.errstate(all="ignore"):
        both = with_blunders(both, estimates.facts, identical)
    same_rows = joint.same_rows[i, j, group]
    return _tested(estimates, both, (i, group), (j, group), same_rows, method, identical)


def against_baseline(estimates: Estimates) -> Differences:
    """Each model against doing nothing, on the whole sample."""
    assert estimates.with_baseline is not None
    joint, at = estimates.with_baseline, (np.arange(len(estimates.values)), 0)
    spread = estimates.spread[at]
    nothing = constant_like(spread, estimates.baseline[at], joint.second[(1, 1, *at)])
    both = _pairs(spread, nothing, joint, 0, 1, at, estimates.correction[at])
    tests = _tested(estimates, both, at, at, joint.same_rows[(0, 1, *at)])
    if estimates.beside_one_constant is None:
        return tests
    # Leaving a fold out tilts the others against it, so that even a constant may beat the baseline.
    other, level = against_baseline(estimates.beside_one_constant), estimates.settings.level
    p_value = np.fmax(tests.p_value, np.where(other.a_leads, other.p_value, 1))
    p_value = np.where(tests.a_leads & (p_value >= 1 - level), p_value, tests.p_value)
    is_unclear = p_value > tests.p_value
    return replace(
        tests,
        low=np.where(is_unclear, np.minimum(tests.low, np.minimum(other.low, 0)), tests.low),
        high=np.where(is_unclear, np.maximum(tests.high, np.maximum(other.high, 0)), tests.high),
        p_value=p_value,
        p_of_lead=np.maximum(tests.p_of_lead, p_value),
    )


def against_constant(estimates: Estimates, constant: float) -> Differences:
    at = np.arange(len(estimates.values)), 0
    spread, zero = estimates.spread[at], np.zeros(len(estimates.values))
    of_runs = 0 if spread.seed_variance is None else spread.seed_variance[0]
    variance = np.square(estimates.standard_error[at]) - of_runs
    fixed = constant_like(spread, zero + constant, zero)
    both = Pairs(spread, fixed, variance, zero, zero, zero, zero + 1)
    return _tested(estimates, both, at, at, zero > 0)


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


@np.errstate(all="ignore")
def _tested(
    estimates: Estimates,
    both: Pairs,
    first: Any,
    second: Any,
    same_rows: Bools,
    method: str = "auto",
    identical: Bools | bool = False,
) -> Differences:
    """`first` and `second` say where each side is in the estimates. One model has only one."""
    facts, settings, of_one = estimates.facts, estimates.settings, first is second
    can_count = same_rows & (both.run_variance[0] == 0)
    can_count &= estimates.measure.metric.scale is PLAIN and not facts.is_chosen
    steps = np.where(can_count, both.right_or_wrong_step(facts.is_share), np.nan)
    tests = _choose_tests(estimates, both, steps > 0, of_one, method)
    run: dict[str, Callable[[Pairs, Ints, float], Tested]] = {
        "student": student_test,
        "mover": lambda both, at, tail: inverted(both.mover, both, at, tail),
        "tango": partial(tango_test, steps=steps),
        "mcnemar": partial(mcnemar_test, steps=steps),
        "t": partial(symmetric_test, is_normal=False),
        "delong": partial(symmetric_test, is_normal=True),
    }
    low, high, p_value = np.full((3, len(tests)), np.nan)
    usable = np.isfinite(both.difference) & ~np.isnan(both.a.variance + both.b.variance)
    at_floor = np.zeros(len(tests), bool)
    for test in np.unique(tests[usable]).tolist():
        at = np.flatnonzero(usable & (tests == test))
        if test in run:
            low[at], high[at], p_value[at] = run[test](both, at, settings.tail)
        elif estimates.draws is not None:
            gaps = (estimates.draws[(..., *first)] - estimates.draws[(..., *second)]).T
            each = [from_draws(both.difference[k], gaps[k], both.units[k], settings) for k in at]
            low[at], high[at], p_value[at], at_floor[at] = np.transpose(each)
    exactly_level = identical & usable & (tests == "tango")
    low[exactly_level] = high[exactly_level] = 0
    sides = [(estimates.values[at], estimates.caveats[at]) for at in (first, second)]
    if not of_one:
        is_long = (tests == "student") & (np.abs(both.skew) > LONG_TAIL) & (not facts.is_bounded)
        shared = of_differences(sides[0][1], sides[1][1], is_long, estimates.safer_metric[first])
        sides = [(values, shared) for values, _ in sides]
    names = _names(estimates, both, tests, first) if method == "auto" else [method] * len(tests)
    differences = finished(estimates, both, (low, high, p_value), np.array(names, object), sides)
    by_count = np.isin(tests, ("tango", "mcnemar"))
    # `detectable_gap` asks for a lead of about 8 steps, and a winner needs one of about 4 blunders.
    by_blunder = (tests == "student") * both.blunders.max(axis=0) / 2
    return replace(
        differences,
        reps=estimates.reps[first],
        reps_used=np.minimum(estimates.reps_used[first], estimates.reps_used[second]),
        at_floor=at_floor,
        step=np.where(by_count, steps / np.maximum(both.units, 1), by_blunder),
    )


def _choose_tests(
    estimates: Estimates, both: Pairs, is_right_or_wrong: Bools, of_one: bool, method: str
) -> Array:
    """The test of each difference: that of the first line whose condition holds."""
    facts, over_folds = estimates.facts, (estimates.methods == CORRECTED_T).any()
    has_range = facts.is_bounded and not facts.has_any_unit
    # A side that scores alike in every fold has bounds of its own, which t would ignore.
    is_steady = (both.a.form != Form.T) & (of_one | (both.b.form != Form.T))
    # These bounds allow for what no influence shows: a moving threshold, a rate of 0, or a bias.
    has_special_bounds = facts.is_chosen or facts.is_share_ratio or facts.shape is Shape.ABSOLUTE
    table: list[tuple[str, Any]] = [
        ("bootstrap", estimates.draws is not None),
        ("mover", over_folds & is_steady & facts.is_bounded),
        ("t", over_folds & ~is_steady & (both.variance > 0)),
        ("student", over_folds),
        (method, method in ("t", "delong")),
        ("mcnemar", (method == "mcnemar") & is_right_or_wrong),
        ("unfit", method == "mcnemar"),
        # A lead over a constant has the value's own interval.
        ("mover", of_one & (both.variance_b <= 1e-24)),
        ("tango", (method != "influence") & is_right_or_wrong),
        ("mover", has_special_bounds or (of_one and has_range)),
    ]
    conditions = [np.broadcast_to(condition, both.units.shape) for _, condition in table]
    return np.select(conditions, [name for name, _ in table], "student")


def _names(estimates: Estimates, both: Pairs, tests: Array, at: Any) -> Array:
    """What users see of each test: the source of its spread, and the form of its bounds."""
    if both.a.seed_variance is not None or (estimates.methods == CORRECTED_T).any():
        return np.asarray(estimates.names[at])
    of_influence = choose.basis(estimates.facts, "influence")
    basis = np.where(estimates.methods[at] == "bootstrap", "bootstrap", of_influence)
    form = np.where(tests == "student", np.where(both.corrected_skew != 0, "skew-t", "t"), tests)
    has_basis = np.isin(tests, ("mover", "student")) & (basis != "")
    return np.where(has_basis, basis + "-" + form, form)


def finished(
    estimates: Estimates,
    both: Pairs,
    tested: Tested,
    methods: Array,
    sides: Sequence[tuple[Array, Array]],
) -> Differences:
    """Bounds that agree with their p-values, the reasons for those that lack them, and caveats.

    `sides` holds the values and the caveats of each side.
    """
    gap, (low, high, p_value), settings = both.difference, tested, estimates.settings
    (values_a, caveats_a), (values_b, caveats_b) = sides
    p_value = np.where((gap == 0) & ~np.isnan(p_value), 1.0, p_value)
    low, high = agreeing(gap, low, high, p_value, settings.tail)
    widest = np.subtract(*estimates.measure.bounds[::-1])
    reasons, caveats = np.full((2, len(gap)), None)
    p_value = np.where(np.isnan(low), np.nan, p_value)
    for k in np.flatnonzero(np.isnan(p_value)).tolist():
        reasons[k] = _why_unknown(values_a[k], values_b[k])
    for k in np.flatnonzero(caveats_a.astype(bool) | caveats_b.astype(bool)).tolist():
        caveats[k] = joined(caveats_a[k], caveats_b[k])
    none = np.zeros(len(gap), np.int64)
    of_runs, spread = both.run_variance
    error = np.sqrt(both.variance * both.correction + of_runs)
    of_folds = np.where((estimates.methods == CORRECTED_T).any(), both.units - 1, np.inf)
    return Differences(
        settings,
        gap,
        np.maximum(low, -widest) + 0.0,
        np.minimum(high, widest) + 0.0,
        p_value,
        error,
        methods,
        reasons,
        caveats,
        none,
        none,
        none > 0,
        *_lead(both, p_value),
        estimates.rows,
        share_of(of_runs, error),
        np.fmax(np.divide(of_runs**2, spread, out=of_folds, where=spread > 0), 1),
        np.zeros(len(gap)),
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
        error = np.sqrt(np.maximum(variance, 0) * both.correction + u * u * both.run_variance[0])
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


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment. Undefined p-values stay so and do not count as tests."""
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.array(p_values, np.float64)
    adjusted[order] = np.minimum(
        np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)), 1
    )
    return adjusted
