"""What a metric's numbers mean, from its declaration or else from its results."""

import math
from collections.abc import Iterable

from steelyard.content.rows import COUNT, Definition, Result
from steelyard.metrics.declaration import Measure
from steelyard.metrics.lookup import declared

# Their declarations say which way is better only so that they can be sorted.
WITHOUT_DIRECTION = "prevalence", "share_flagged", "share_covered", "mean_error", "threshold"
# Shares of something that may pass 1.
_RATES = "error_rate", "ape", "loss_rate"


def definition_of(label: str, measure: Measure | None, results: Iterable[Result]) -> Definition:
    """Without a measure, the name of the results may be that of a declared metric."""
    rows = list(results)
    metric = measure.metric if measure else declared(rows[0].metric)
    most = measure.bounds[1] if measure else metric.bounds[1] if metric else math.inf
    if most in (1, 100):
        full_scale = most
    elif rows and rows[0].method == COUNT:
        full_scale = None
    else:
        is_rate = metric is not None and metric.name.endswith(_RATES)
        # Nothing declares the scale of a user's function, or of a benchmark's scores.
        is_open = metric is None or not declared(metric.name) or metric.bounds[0] == -math.inf
        looks_like_share = is_open and not any(abs(row.value) > 1 for row in rows)
        full_scale = 1 if is_rate or looks_like_share else None
    if metric is None or metric.name in WITHOUT_DIRECTION:
        return Definition(label, full_scale=full_scale)
    return Definition(label, metric.better, metric.best, full_scale)
