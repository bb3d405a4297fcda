"""Pointwise bands around a ranking's curves, from the one bootstrap."""

from dataclasses import replace

import numpy as np

from steelyard.inference import bootstrap
from steelyard.inference.bounds import small_sample_factor
from steelyard.inference.draws import drawer
from steelyard.inference.settings import Settings
from steelyard.summaries.scores import Scores
from steelyard.summaries.steps import Steps
from steelyard.support.arrays import Floats

# A band is drawn once, and up to this size NumPy takes less time than its plot does.
_FEW_CELLS = 8192


def curve_bounds(
    sample: Scores, fpr: Floats, recall: Floats, settings: Settings
) -> tuple[Floats, Floats] | None:
    """Bounds on recall at each `fpr`, and on precision at each `recall`, if there are any."""

    def heights(steps: Steps) -> list[Floats]:
        each = zip(steps.tp, steps.fp, steps.fp_above, steps.negatives, strict=True)
        return [
            np.append(_recall_at(tp, fp, above, fpr * negatives), _precision_at(tp, fp, recall))
            for tp, fp, above, negatives in each
            if tp[-1] > 0 and negatives > 0
        ]

    if not (sample.has_rows and bootstrap.can_resample(sample.source)):
        return None
    plan = bootstrap.plan([sample], bootstrap.Pooling(settings.seed))
    plan = replace(plan, draw=drawer(plan.sizes, few_cells=_FEW_CELLS))
    drawn = [curve for block in bootstrap.resample(plan, settings, heights) for curve in block]
    if len(drawn) < 2 or plan.sizes.sum() < 2:
        return None
    ends = np.quantile(drawn, [settings.tail, 1 - settings.tail], axis=0)
    if sample.source.timed:
        # Percentiles do not allow for how few stretches of time there are.
        units, middle = len(plan.sizes), np.median(drawn, axis=0)
        factor = small_sample_factor(units, settings.tail)
        ends = np.clip(middle + (ends - middle) * factor, 0, 1)
    return ends[:, : len(fpr)], ends[:, len(fpr) :]


def _recall_at(tp: Floats, fp: Floats, fp_above: Floats, alarms: Floats) -> Floats:
    """The height of the drawn curve, which crosses tied scores on a slope."""
    reached = np.searchsorted(fp, alarms, "right") - 1
    ahead = np.minimum(reached + 1, len(fp) - 1)
    tied = fp[ahead] - fp_above[ahead]
    along = np.where(tied > 0, np.maximum(alarms - fp_above[ahead], 0) / tied, 0)
    recall: Floats = (tp[reached] + along * (tp[ahead] - tp[reached])) / tp[-1]
    return recall


def _precision_at(tp: Floats, fp: Floats, recall: Floats) -> Floats:
    step = np.searchsorted(tp, recall * tp[-1])
    precision: Floats = tp[step] / (tp[step] + fp[step])
    return precision
