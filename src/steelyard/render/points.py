"""The short name of an operating point, from what its results were measured at."""

from collections.abc import Mapping
from typing import Any

from steelyard.support.display import exact_percent, plural


def point_label(at: Mapping[str, Any]) -> str:
    if "max_fpr" in at:
        return f"{exact_percent(at['max_fpr'])} budget"
    if "max_alerts" in at:
        most = at["max_alerts"]
        return plural(most, "alert") if most >= 1 else f"{exact_percent(most)} flagged"
    if "min_recall" in at:
        return f"{exact_percent(at['min_recall'])} recall"
    if "cost_fp" in at:
        return "least cost"
    return "own thresholds" if "thresholds" in at else f"threshold {at['threshold']}"
