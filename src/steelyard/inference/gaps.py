"""Each group against the other rows, or against one group, taken as independent samples."""

from dataclasses import replace

import numpy as np

from steelyard.inference import bounds
from steelyard.inference.compare import Differences, finished
from steelyard.inference.estimates import Estimates
from steelyard.inference.influence import slope_of
from steelyard.inference.pairs import Pairs, inverted
from steelyard.inference.spread import Form, Spread
from steelyard.support.arrays import Array, Bools, Floats


def gaps_to_rest(whole: Estimates, groups: Estimates, rest: Floats, chosen: Bools) -> Differences:
    """Of the chosen models and groups. `rest` holds the values without each group."""
    with np.errstate(all="ignore"):
        spread = _rest(whole, groups, rest)
        return _gaps(groups, spread, rest.astype(object), np.full(rest.shape, None), chosen)


def gaps_to_group(groups: Estimates, reference: int, chosen: Bools) -> Differences:
    at = slice(None), np.full(groups.values.shape[1], reference)
    with np.errstate(all="ignore"):
        return _gaps(groups, groups.spread[at], groups.values[at], groups.caveats[at], chosen)


def _rest(whole: Estimates, groups: Estimates, value: Floats) -> Spread:
    """The spread without each group, from those of the whole and of the groups."""
    part, every = groups.spread, whole.spread[:, np.zeros(value.shape[1], np.intp)]
    share = groups.support / whole.support
    centre = part.measure.metric.scale.forward(value)
    parts = np.square(share) * np.nan_to_num(part.variance)
    # The groups' own variances miss how the other groups differ and share clusters. The whole's
    # has that, and also this group's own gap, which is taken out.
    of_others = parts.sum(axis=1, keepdims=True) - parts
    gap = np.nan_to_num(np.square(share * (part.centre - centre)) * (1 - share) / part.units)
    variance = np.maximum(of_others, every.variance - parts - gap) / np.square(1 - share)
    counted = every.form <= Form.WALD
    units = np.where(counted, every.units - part.units, np.maximum(every.units * (1 - share), 1))
    is_few = np.minimum(centre, 1 - centre) * units < 10
    form = np.where(counted, np.where(is_few, Form.EXACT, Form.WILSON), every.form)
    form = np.where(np.isin(form, (Form.LOGIT,)) & is_few, Form.BETA, form)
    form = np.where((form == Form.SKEW_T) & (variance == 0), Form.FLAT, form)
    form = np.where(form == Form.MOVER, Form.T, form)
    return replace(
        every,
        form=form,
        value=value,
        centre=centre,
        variance=variance,
        units=units,
        rows=np.maximum(every.rows * (1 - share), 1),
        shifts=None,
        link=None,
    )


def _at_least_pooled(*sides: Spread) -> list[Spread]:
    """Few scores with no known range may all miss the rare high ones, and look low and steady.

    So each side varies at least as it would if its units were drawn from both. That takes the
    place of the correction for skewness.
    """
    squares = np.nansum([side.variance * np.square(side.units) for side in sides], axis=0)
    pooled = squares / sum(side.units for side in sides)
    return [
        replace(
            side,
            variance=np.maximum(side.variance, pooled / side.units),
            skew=np.zeros_like(side.skew),
            form=np.where((side.form == Form.FLAT) & (pooled > 0), Form.SKEW_T, side.form),
        )
        for side in sides
    ]


def _gaps(
    groups: Estimates, other: Spread, values: Array, caveats: Array, chosen: Bools
) -> Differences:
    a, b, tail = groups.spread[chosen], other[chosen], groups.settings.tail
    if groups.facts.is_mean_without_range:
        a, b = _at_least_pooled(a, b)
    zero = np.zeros(len(a.value))
    back = a.measure.metric.scale.back
    variances = [np.nan_to_num(np.square(slope_of(back, s.centre) * s.error)) for s in (a, b)]
    both = Pairs(a, b, variances[0], variances[1], zero, zero, zero + 1)
    low, high, p_value = np.full((3, len(zero)), np.nan)
    usable = np.isfinite(both.difference) & ~np.isnan(a.variance + b.variance)
    counted = (a.form <= Form.WALD) & (b.form <= Form.WALD)
    at = np.flatnonzero(usable & ~counted)
    low[at], high[at], p_value[at] = inverted(both.mover, both, at, tail)
    at = np.flatnonzero(usable & counted)
    down, up = both.mover(np.full(len(at), tail), at)
    low[at], high[at] = both.difference[at] - down, both.difference[at] + up
    sides = [np.rint(part[at]) for s in (a, b) for part in (s.centre * s.units, s.units)]
    p_value[at] = bounds.fisher_p(*sides)
    methods = np.where(counted, "fisher", "mover").astype(object)
    each = [(groups.values[chosen], groups.caveats[chosen]), (values[chosen], caveats[chosen])]
    return finished(groups, both, (low, high, p_value), methods, each)
