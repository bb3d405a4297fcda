"""The names of an operating point, from what its results were measured at."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from steelyard.support.display import exact_percent, plural

# The caveat of bounds that take a threshold as given, although these rows chose it.
NOT_ALLOWED_FOR = "they do not allow for a threshold that was chosen on these same rows"


class PointNames(NamedTuple):
    """On a plot, in a sentence, and in a table's title."""

    label: str
    phrase: str
    title: str


def point_names(at: Mapping[str, Any]) -> PointNames:
    if "max_fpr" in at:
        rate = exact_percent(at["max_fpr"])
        return PointNames(f"{rate} budget", f"the {rate} budget", f"a false-alarm budget of {rate}")
    if "max_alerts" in at:
        most = at["max_alerts"]
        label = plural(most, "alert") if most >= 1 else f"{exact_percent(most)} flagged"
        limit = label.replace(" flagged", " of rows flagged")
        return PointNames(label, f"the limit of {limit}", f"a limit of {limit}")
    if "min_recall" in at:
        rate = exact_percent(at["min_recall"])
        return PointNames(
            f"{rate} recall", f"the {rate} recall floor", f"a recall of {rate} or more"
        )
    if "cost_fp" in at:
        fp, fn = (f"{at[name]:,.12g}" for name in ("cost_fp", "cost_fn"))
        title = f"the least cost, with {fp} for a false alarm and {fn} for a miss"
        return PointNames("least cost", "the cheapest threshold", title)
    if "thresholds" in at:
        return PointNames("own thresholds", "its own threshold", "each model's own threshold")
    return PointNames(*[f"threshold {at['threshold']}"] * 3)


def point_label(at: Mapping[str, Any]) -> str:
    return point_names(at).label


def at_point(title: str, at: Mapping[str, Any]) -> str:
    """A metric's title that can stand alone, as in "FPR at 1% budget"."""
    return f"{_SHORT_TITLES.get(title, title)} at {point_label(at).removeprefix('threshold ')}"


_SHORT_TITLES = {
    "false positive rate": "FPR",
    "negative predictive value": "NPV",
    "positive likelihood ratio": "LR+",
    "negative likelihood ratio": "LR−",
}
