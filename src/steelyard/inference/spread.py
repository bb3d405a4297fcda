"""How values vary from sample to sample, and the bounds that follow at any level."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import Any, Self

import numpy as np

from steelyard.inference import bounds
from steelyard.inference.bounds import Bounds
from steelyard.inference.influence import slope_of
from steelyard.metrics.declaration import Measure
from steelyard.metrics.formula import PLAIN, IntervalScale
from steelyard.support.arrays import Array, Floats

# The normal quantiles at which the effect of choosing a threshold is tabulated.
QUANTILES = np.append(np.linspace(0, 4, 81), np.geomspace(4.2, bounds.LARGEST_QUANTILE, 24))


class Form(IntEnum):
    """How bounds are made from a spread."""

    WILSON, EXACT, WALD, NORMAL, T, LOGIT, BETA, SKEW_T, FLAT, PERCENTILE, MOVER = range(11)


@dataclass(frozen=True)
class Spread:
    """Of one measure. The arrays share their last axes, which are the models and the groups."""

    measure: Measure
    clustered: bool
    form: Array
    value: Floats
    # The value, its plug-in variance, skewness and bias, on the scale of the metric's interval.
    centre: Floats
    variance: Floats
    skew: Floats
    bias: Floats
    # The effective number of independent units behind it.
    units: Floats
    # The most that it can be on that scale, and what doing nothing scores there.
    most: Floats
    nothing: Floats
    # Among so many rows, one that the sample missed could take it to its least, and its most.
    rows: Floats
    # How far down and up a chosen threshold could take it at each of `QUANTILES`, and how that
    # correlates with the rest of the spread.
    shifts: Floats | None = None
    link: Floats | None = None
    # The resampled values, in order.
    draws: Floats | None = None
    # For a mean over training runs, its variance between them, and that squared over its freedom.
    seed_variance: Floats | None = None
    # For one share over another: the two shares, and the effective units of each.
    shares: Floats | None = None

    def arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def __getitem__(self, index: Any) -> Self:
        """Some entries, by an index into the last axes."""
        index = (..., *index) if isinstance(index, tuple) else (..., index)
        entries = {name: values[index] for name, values in self.arrays().items()}
        return type(self)(**vars(self) | entries)

    @property
    def least(self) -> float:
        return scaled_range(self.measure)[0]

    @property
    def error(self) -> Floats:
        """The standard error on the interval's scale, allowing for few units."""
        return np.sqrt(self.variance * self.units / np.maximum(self.units - 1, 1))

    def plain(self) -> Self:
        """On the value's own scale, and with nothing but a variance to it."""
        measure = self.measure.redeclared(scale=PLAIN)
        zero = np.zeros_like(self.value)
        more: dict[str, Any] = dict.fromkeys(("shifts", "link", "draws", "seed_variance", "shares"))
        return replace(self, measure=measure, bias=zero, most=zero + measure.bounds[1], **more)

    def bounds(self, tail: Any) -> tuple[Floats, Floats]:
        """The bounds that leave `tail` outside each. NaN where there are none."""
        low, high = self.bounds_for_rows(tail)
        if self.seed_variance is None:
            return low, high
        with np.errstate(all="ignore"):
            variance = np.square(slope_of(self.measure.metric.scale.back, self.centre) * self.error)
            margins = self.value - low, high - self.value
            down, up = bounds.with_seed_variance(
                margins, np.nan_to_num(variance), self.seed_variance, tail
            )
        least, most = self.measure.bounds
        return np.maximum(self.value - down, least), np.minimum(self.value + up, most)

    def bounds_for_rows(self, tail: Any) -> tuple[Floats, Floats]:
        tails = np.broadcast_to(tail, self.value.shape)
        low, high = np.full((2, *self.value.shape), np.nan)
        known = np.isfinite(self.centre) & ~np.isnan(self.variance)
        known |= (self.form == Form.MOVER) & ~np.isnan(self.value)
        with np.errstate(all="ignore"):
            for form in np.unique(self.form[known]).tolist():
                at = known & (self.form == form)
                low[at], high[at] = _FORMS[form](self[at], tails[at])
            # Resamples overshoot the sample as the sample does the truth.
            low, high = low - np.maximum(self.bias, 0), high - np.minimum(self.bias, 0)
            back = self.measure.metric.scale.back
            ends = [back(np.clip(end, self.least, self.most)) for end in (low, high)]
            low, high = np.minimum(*ends), np.maximum(*ends)
            plain = self.form == Form.PERCENTILE
            low = np.where(plain, low, np.minimum(low, self.value))
            high = np.where(plain, high, np.maximum(high, self.value))
            return (low, high) if self.shifts is None else self._shifted(low, high, tails)

    def _shifted(self, low: Floats, high: Floats, tails: Floats) -> tuple[Floats, Floats]:
        assert self.shifts is not None
        place = np.interp(bounds.normal_quantile(tails), QUANTILES, np.arange(len(QUANTILES)))
        below = np.minimum(place.astype(np.intp), len(QUANTILES) - 2)[None, None]
        near, far = (np.take_along_axis(self.shifts, below + step, 1)[:, 0] for step in (0, 1))
        down, up = near + (far - near) * (place - below[0, 0])
        # A threshold that stops short of its limit is off by so much at any level.
        short_down, short_up = self.shifts[:, 0]
        low = (
            self.value - short_down - bounds.joined(self.value - low, down - short_down, self.link)
        )
        high = self.value + short_up + bounds.joined(high - self.value, up - short_up, self.link)
        return np.maximum(low, self.measure.bounds[0]), np.minimum(high, self.measure.bounds[1])


def scaled_range(measure: Measure) -> tuple[float, float]:
    """The metric's range on the scale of its interval."""
    return _scaled(measure.metric.scale, *measure.bounds)


@lru_cache(256)
def _scaled(scale: IntervalScale, least: float, most: float) -> tuple[float, float]:
    if scale.is_open:
        return -np.inf, np.inf
    with np.errstate(all="ignore"):
        low, high = sorted(scale.forward(np.array([least, most], np.float64)))
    return low, high


def _of_counts(method: Callable[[Any, Any, Any], Bounds]) -> Callable[[Spread, Floats], Bounds]:
    def of_spread(spread: Spread, tail: Floats) -> Bounds:
        hits = spread.centre * spread.units
        return method(
            np.where(np.abs(hits - np.rint(hits)) <= 1e-8 + 1e-13 * hits, np.rint(hits), hits),
            spread.units,
            tail,
        )

    return of_spread


def _symmetric(spread: Spread, tail: Floats) -> Bounds:
    freedom = np.where(spread.form == Form.T, spread.units - 1, np.inf)
    half = bounds.t_quantile(freedom, tail) * np.where(spread.units > 1, spread.error, np.nan)
    return spread.centre - half, spread.centre + half


def _in_range(method: Callable[[Spread, Floats, Floats, Floats], Bounds]) -> Any:
    """From a method for a share between 0 and 1, given with its standard error."""

    def of_spread(spread: Spread, tail: Floats) -> Bounds:
        span = spread.most - spread.least
        share = np.clip((spread.centre - spread.least) / span, 0, 1)
        low, high = method(spread, share, spread.error / span, tail)
        return spread.least + span * low, spread.least + span * high

    return of_spread


def _logit(spread: Spread, share: Floats, error: Floats, tail: Floats) -> Bounds:
    half = bounds.t_quantile(spread.units - 1, tail) * error / (share * (1 - share))
    low, high = 1 / (1 + (1 - share) / share * np.exp([half, -half]))
    return low, high


def _beta(spread: Spread, share: Floats, error: Floats, tail: Floats) -> Bounds:
    if spread.clustered:
        error = error * bounds.t_quantile(spread.units - 1, tail) / bounds.normal_quantile(tail)
    return bounds.beta_bounds(share, np.square(error), spread.rows, tail)


def _skew_t(spread: Spread, tail: Floats) -> Bounds:
    return bounds.skew_t_bounds(spread.centre, spread.error, spread.skew, spread.units - 1, tail)


def _flat(spread: Spread, tail: Floats) -> Bounds:
    """Every row scored alike. Rows too rare to be seen may be perfect, or as bad as nothing."""
    value, unseen = spread.centre, bounds.unseen_share(spread.units, tail)
    reach = np.fmax(np.abs(spread.nothing - value), np.abs(value))
    return value - unseen * np.abs(value), value + unseen * np.where(reach > 0, reach, 1.0)


def _of_two_shares(spread: Spread, tail: Floats) -> Bounds:
    """On the log scale, from the exact bounds of each share."""
    assert spread.shares is not None
    shares, units = spread.shares
    top, bottom = np.stack([shares, *bounds.exact(shares * units, units, tail)], axis=1)
    low, high = np.log(bounds.ratio_bounds(top, bottom))
    return low, high


def _percentiles(spread: Spread, tail: Floats) -> Bounds:
    assert spread.draws is not None
    each = zip(spread.draws.T, tail.tolist(), strict=True)
    low, high = np.array([bounds.central_range(draws, outside) for draws, outside in each]).T
    return low, high


_FORMS: dict[int, Callable[[Spread, Floats], Bounds]] = {
    Form.WILSON: _of_counts(bounds.wilson),
    Form.EXACT: _of_counts(bounds.exact),
    Form.WALD: _of_counts(bounds.wald),
    Form.NORMAL: _symmetric,
    Form.T: _symmetric,
    Form.LOGIT: _in_range(_logit),
    Form.BETA: _in_range(_beta),
    Form.SKEW_T: _skew_t,
    Form.FLAT: _flat,
    Form.PERCENTILE: _percentiles,
    Form.MOVER: _of_two_shares,
}
