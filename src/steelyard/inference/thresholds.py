"""What choosing a threshold on the measured rows adds to a spread, from order statistics.

The threshold that meets a limit in the population lies between two order statistics of the rows
that the rule counts. The value is read at each, so that this holds with ties and with no false
alarm at all.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from steelyard.inference import bounds
from steelyard.inference.design import Design, Moments
from steelyard.inference.evaluation import Evaluation
from steelyard.inference.spread import QUANTILES
from steelyard.summaries.rules import Chosen
from steelyard.support.arrays import Floats
from steelyard.support.traced import untraced


class Effect(NamedTuple):
    """The variance at a threshold that keeps its rate, and `Spread.link` and `Spread.shifts`."""

    variance: Floats
    link: Floats
    shifts: Floats


def threshold_effect(model: Evaluation, design: Design) -> Callable[[], Effect] | None:
    """Ask the design for what the effect needs, and give a function that then finds it."""
    sample = model.sample
    if not isinstance(sample, Chosen):
        return None
    influences = [model.direct_influence, model.influence]
    both = design.ask(influences, supports=model.support_influences or [design.weight])
    of_rate = None
    if not design.source.independent:
        counts = model.tracer.summary.two_by_two()
        rate = sample.rule.rate(counts)
        each = [model.tracer.influence(n) for n in (rate, sample.rule.whole(counts))]
        of_rate = [design.ask(each[:1], supports=each[1:]), design.ask(each[1:])]

    def effect() -> Effect:
        (fixed, shared), (_, total) = both().centred(design.units)
        moving = np.maximum(total + fixed - 2 * shared, 0)
        link = np.clip(
            np.nan_to_num((shared - fixed) / np.sqrt(fixed * moving), posinf=0, neginf=0), -1, 1
        )
        rows = np.float64(sample.held_rows)
        if of_rate is not None:
            share = float(untraced(rate)[0])
            rows = np.minimum(rows, _effective_rows(share, of_rate[0](), of_rate[1](), design))
        # A tie is flagged whole or not at all. Such a jump adds to the other margin in full.
        error = np.sqrt(sample.limit * (1 - sample.limit) / rows) + 1 / rows
        link = link + (1 - link) * np.clip(np.nan_to_num(sample.tied / error / 2), 0, 1)
        return Effect(np.maximum(fixed, 0), link, _shifts(model, sample, max(float(rows), 1)))

    return effect


def stacked_effects(effects: Sequence[Effect]) -> Effect:
    """With the models on the axis before the groups."""
    return Effect(*(np.stack(part, axis=-2) for part in zip(*effects, strict=True)))


def _effective_rows(rate: float, of_rate: Moments, of_whole: Moments, design: Design) -> float:
    """So many independent rows would give the rule's rate the variance that it has."""
    units, variance = of_whole.effective_units.item(), of_rate.second.item()
    if not variance > 1e-30:
        return units
    units = units if of_rate.serial is None else of_rate.serial.units.item()
    factor = bounds.small_sample_factor(units, 0.025) if design.source.correlated else 1
    return float(rate * (1 - rate) / variance / factor**2)


@lru_cache(256)
def _order_statistics(share: float, rows: float) -> Floats:
    return bounds.order_statistics(share, rows, QUANTILES)


def _shifts(model: Evaluation, sample: Chosen, rows: float) -> Floats:
    # Ranks are found most precisely from the nearer end.
    rates = _order_statistics(min(sample.limit, 1 - sample.limit), rows)
    rates = rates if sample.limit <= 0.5 else 1 + 1 / rows - rates
    # Under a cap, the threshold stops short of the row that would pass the limit.
    rates = rates - sample.rule.is_cap / rows
    moves = model.measure.values(sample.shifted(rates, rows)) - model.value
    down, up = (np.fmax.reduce(sign * moves, axis=0, initial=0) for sign in (-1, 1))
    return np.maximum.accumulate([down, up], axis=1)[..., None]
