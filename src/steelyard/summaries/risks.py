"""Predicted risks of one outcome, and the logistic regression of the truth on their logits."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.probabilities import ProbabilityRows, probabilities_of
from steelyard.summaries.scores import flagged
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import CLASSES, Key, Term, Totals
from steelyard.support.arrays import Floats, Numbers
from steelyard.support.lazy import cached_property

_MOST_STEPS = 200
# The squared size, in logits, of a step that no longer matters.
_CONVERGED = 1e-16
# Whether the slope is free, and the base rate.
_Regression = tuple[bool, float | None]


class Fit(NamedTuple):
    """The log odds of the outcome are level + slope · (logit − centre)."""

    level: float
    slope: float
    centre: float = 0


class RiskSums(Sums):
    """`fit` gives the regression on the whole sample, with a free slope or a slope of 1.

    Where there is none, it gives the reason.
    """

    fit: Callable[..., Fit | str]

    def at_base_rate(self, base_rate: float) -> Self:
        sums = super().at_base_rate(base_rate)
        sums.fit = partial(self.fit, base_rate=base_rate)
        return sums

    def newton_step(self, fit: Fit, free_slope: bool) -> tuple[Numbers, Numbers]:
        """The changes of level and slope towards the regression on these sums' own rows."""
        sums = self.sum("likelihood", fit, free_slope)
        residual, weight = sums[..., 1], sums[..., 2]
        if not free_slope:
            return residual / weight, 0 * residual
        tilt, moment, spread = (sums[..., k] for k in (3, 4, 5))
        mean = moment / weight
        slope = (tilt - mean * residual) / (spread - mean * moment)
        return residual / weight - mean * slope, slope


class RiskRows(TermRows[RiskSums]):
    summary_type = RiskSums

    def classes(self) -> Term:
        return Term(2, self.columns["true"])

    def expected(self) -> Floats:
        return self.columns["risk"]

    def treated(self, threshold: float) -> Term:
        """The negatives and the positives whose risk reaches a threshold."""
        return self.classes()._replace(values=flagged(self.columns["risk"], threshold) * 1.0)

    def likelihood(self, fit: Fit, free_slope: bool) -> Term:
        """Minus the log-likelihood; its two derivatives by the level; and those with the slope."""
        logit, sign = self.columns["logit"], 2.0 * self.columns["true"] - 1
        # Only rows that do not count can be infinite here.
        x = np.where(np.isfinite(logit), logit - fit.centre, 0)
        margin = sign * (fit.level + fit.slope * x)
        odds = np.exp(-np.abs(margin))
        likelier, lines = 1 / (1 + odds), np.empty((6 if free_slope else 3, len(x)))
        np.subtract(np.log1p(odds), np.minimum(margin, 0), out=lines[0])
        np.multiply(sign * likelier, np.maximum(odds, margin <= 0), out=lines[1])
        np.multiply(odds * likelier, likelier, out=lines[2])
        if free_slope:
            np.multiply(lines[1:3], x, out=lines[3:5])
            np.multiply(lines[4], x, out=lines[5])
        return Term(len(lines), None, lines)


class Risks(Terms[RiskRows, RiskSums]):
    of_own_rows = "summary", "_logit_extent"

    def __init__(self, source: Source, argument: str, keys: Sequence[Key], **settings: Any) -> None:
        """The settings are those of `ProbabilityRows.read`."""
        stated = probabilities_of(source, argument, (), binary=True, **settings)
        super().__init__(source, partial(_read, stated.read), stated.names, keys)
        self._starts: dict[_Regression, Fit | str] = {}
        self._fits: dict[_Regression, Fit | str] = {}

    def on(self, source: Source, *, by_group: bool = False) -> Self:
        sample = super().on(source, by_group=by_group)
        # The regression on some of the rows is near that on all.
        sample._starts, sample._fits = self._starts | self._fits, {}
        return sample

    def summary_from(self, totals: Totals) -> RiskSums:
        sums = super().summary_from(totals)
        sums.fit = self._fit
        return sums

    def _fit(self, free_slope: bool, base_rate: float | None = None) -> Fit | str:
        if (key := (free_slope, base_rate)) not in self._fits:
            with np.errstate(all="ignore"):
                sums = self.summary if base_rate is None else self.summary.at_base_rate(base_rate)
                self._fits[key] = self._why_no_fit(free_slope) or self._newton(
                    sums, free_slope, self._starts.get(key)
                )
        return self._fits[key]

    @cached_property
    def _logit_extent(self) -> Floats:
        """The least and the greatest logit (rows) of the negatives and the positives (columns)."""
        each = np.array(list(self.each(_extent)))
        return np.array([each[:, 0].min(axis=0), each[:, 1].max(axis=0)])

    def _why_no_fit(self, free_slope: bool) -> str | None:
        negatives, positives = self.total(CLASSES)
        if not (negatives and positives):
            return "no positives" if negatives else "no negatives"
        least, greatest = extent = self._logit_extent
        if np.isinf(extent).any():
            return "a probability is exactly 0 or 1, so its logit is infinite"
        if free_slope and least.min() == greatest.max():
            return "every probability is the same"
        if free_slope and least.max() >= greatest.min():
            return "the probabilities separate the classes perfectly"
        return None

    def _newton(self, sums: RiskSums, free_slope: bool, start: Fit | str | None) -> Fit | str:
        """Each step is one pass over the rows. One that lowers the likelihood is halved."""
        negatives, positives = sums.sum(*CLASSES)
        if not (negatives and positives):
            return "the base rate leaves one class only"
        least, greatest = self._logit_extent
        log_odds = float(np.log(positives / negatives))
        fit = Fit(log_odds, 0, float(least.max() + greatest.min()) / 2) if free_slope else Fit(0, 1)
        # With a slope of 1, the level puts the overall log odds among those of the rows.
        levels = (
            (-np.inf, np.inf) if free_slope else log_odds - np.array([greatest.max(), least.min()])
        )
        best, least_loss = fit, np.inf
        if isinstance(start, Fit):
            level = start.level + start.slope * (fit.centre - start.centre)
            fit = Fit(float(np.clip(level, *levels)), start.slope, fit.centre)
            if free_slope:
                # A start that does worse than a slope of 0 is halved too.
                sizes = np.array([negatives, positives])
                least_loss = sizes @ np.log1p(sizes[::-1] / sizes)
        for _ in range(_MOST_STEPS):
            loss, residual, weight, *of_slope = sums.sum("likelihood", fit, free_slope)
            tilt = of_slope[0] if free_slope else 0
            if not loss <= least_loss * (1 + 1e-9):
                fit = Fit((fit.level + best.level) / 2, (fit.slope + best.slope) / 2, fit.centre)
                continue
            level, slope = sums.newton_step(fit, free_slope)
            if (level * residual + slope * tilt) / weight < _CONVERGED:
                return fit
            best, least_loss = fit, loss
            fit = Fit(
                float(np.clip(fit.level + level, *levels)), float(fit.slope + slope), fit.centre
            )
        return "the regression on the logits does not converge"


class FittedRisks(Risks):
    """Risks for a metric that reads their regression. Each group needs one of its own."""

    adds_by_group = False


def _read(read: Callable[[Chunk], ProbabilityRows], chunk: Chunk) -> RiskRows:
    given = chunk.read(read)
    stated = given.columns["stated"]
    risk, logit = stated, stated.astype(np.float64, copy=False)
    if given.from_logits:
        risk = given.probabilities()
    else:
        with np.errstate(divide="ignore"):
            logit = np.log(logit) - np.log1p(-logit)
    rows = RiskRows(given.settings, true=given.columns["true"], risk=risk, logit=logit)
    rows.labels = given.labels
    return rows


def _extent(chunk: Chunk, rows: RiskRows) -> Floats:
    mass, logit = chunk.mass(), rows.columns["logit"]
    counted = True if mass is None else mass > 0
    sides = [logit[counted & (rows.columns["true"] == side)] for side in (0, 1)]
    return np.transpose(
        [(logits.min(initial=np.inf), logits.max(initial=-np.inf)) for logits in sides]
    )
