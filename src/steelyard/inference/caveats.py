"""Where simulation finds that bounds cover too seldom, and the sentence that says so."""

from functools import cache, lru_cache

import numpy as np

from steelyard.inference.choose import MOST_RARITY, Facts
from steelyard.results import Caveat
from steelyard.support.arrays import Array, Bools, Floats
from steelyard.support.display import percent, plural

FEW_ROWS = 10
FEW_CLUSTERS = 30
LONG_TAIL = 0.4
_MOST_UNUSABLE = 0.05


def caveats(
    facts: Facts,
    methods: Array,
    of_metric: str | None,
    clusters: tuple[Floats, Floats] | None,
    skew: Floats,
    unusable: Floats,
    very_rare: Floats,
    persistent: Bools | bool,
    clustered: bool,
) -> Array:
    """Each entry's caveat or None. `clusters` holds each group's count and effective number.

    For rows in time that are not `clustered`, those are of the periods.
    """
    unit = "row" if clusters is None else "cluster" if clustered else "period"
    units, few = f"{unit}s", f"few-{unit}s" if clusters else "few-clusters"
    count, effective = clusters or (np.zeros(1), np.full(1, np.inf))
    few_clusters = np.rint(effective) < FEW_CLUSTERS
    by_influence = (methods == "influence") & ~facts.suits_influence
    checks = [
        (few, "", few_clusters),
        (
            "persistent-series",
            "the results drift too slowly for this span of time to show how far they can go",
            np.asarray(persistent),
        ),
        (
            "few-rows",
            f"they rest on fewer than {FEW_ROWS} {units}",
            (facts.units < FEW_ROWS - 0.5) & ~few_clusters & (methods != "exact"),
        ),
        (
            "rare-classes",
            "many classes have only a few rows, which biases their average",
            (very_rare > 1.5) | (by_influence & (facts.rarity > MOST_RARITY)),
        ),
        ("long-tail", f"a few {units} make up much of the value", np.abs(skew) > LONG_TAIL),
        (
            "unusable-resamples",
            f"over {percent(_MOST_UNUSABLE)} of the resamples gave no value and were left out",
            unusable > _MOST_UNUSABLE,
        ),
        (
            "unsteady-metric",
            of_metric or "this metric needs resamples, and none were drawn",
            (of_metric is not None) | (by_influence & facts.needs_resamples),
        ),
    ]

    @cache
    def caveat(applies: int, count: int, effective: int) -> Caveat:
        reasons = {code: why for bit, (code, why, _) in enumerate(checks) if applies >> bit & 1}
        if few in reasons:
            reasons[few] = (
                f"there {'is' if count == 1 else 'are'} only {plural(count, unit)}"
                if count < FEW_CLUSTERS
                else f"the {count:,} {units} are so uneven that they count as only {effective}"
            )
            if clustered and facts.timed and count >= FEW_CLUSTERS:
                reasons[few] = f"the clusters or the periods count as only {effective}"
        return Caveat(reasons)

    applies = np.zeros(methods.shape, np.int64)
    for bit, (_, _, holds) in enumerate(checks):
        applies += holds * (1 << bit)
    sizes = [
        np.broadcast_to(np.where(few_clusters, np.rint(s), 0), methods.shape)
        for s in (count, effective)
    ]
    each, some = np.full(methods.shape, None), np.nonzero(applies)
    keys = (column[some].astype(np.int64).tolist() for column in (applies, *sizes))
    each[some] = np.fromiter(map(caveat, *keys), object, len(some[0]))
    return each


@lru_cache(1024)
def joined(*each: Caveat | None) -> Caveat | None:
    reasons = {code: why for caveat in each if caveat for code, why in caveat.reasons.items()}
    return Caveat(reasons) if reasons else None


def of_differences(first: Array, second: Array, is_long: Bools, safer_metric: Array) -> Array:
    """Both models' caveats. A tail that they share cancels, so the difference's own is judged."""
    caveats = np.full(len(first), None)
    for k in np.flatnonzero(first.astype(bool) | second.astype(bool) | is_long).tolist():
        caveats[k] = _of_difference(joined(first[k], second[k]), is_long[k], safer_metric[k])
    return caveats


@lru_cache(1024)
def _of_difference(of_models: Caveat | None, is_long: bool, safer_metric: str) -> Caveat | None:
    reasons = dict(of_models.reasons) if of_models else {}
    reasons.pop("long-tail", None)
    if is_long:
        advice = f"so compare {safer_metric}, which has no such tail here"
        reasons["long-tail"] = f"a few rows make up much of the difference, {advice}"
    return Caveat(reasons) if reasons else None
