"""The figures of a detection report that change with the prevalence, at the user's base rate."""

from collections.abc import Sequence
from dataclasses import replace

from steelyard.metrics.declaration import named
from steelyard.reports import additions, operating
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line, Samples
from steelyard.reports.points import Point
from steelyard.support.display import exact_percent

_OF_PROBABILITIES = "cross_entropy", "brier_score", "expected_calibration_error"
_AT_A_THRESHOLD = "negative_predictive_value", "f1", "mcc", "accuracy"


def add(
    draft: Draft, base_rate: float, scores: Samples, stated: Samples, points: Sequence[Point]
) -> None:
    lines = [Line(named("average_precision"), scores)]
    lines += [Line(named(name), stated) for name in _OF_PROBABILITIES if stated]
    lines = [replace(line, measure=line.measure.but(base_rate=base_rate)) for line in lines]
    for name in _AT_A_THRESHOLD:
        lines += operating.asked_lines(points, named(name).but(base_rate=base_rate))
    lines = [
        replace(line, name=f"{line.metric}_at_base_rate", at={**line.at, "base_rate": base_rate})
        for line in lines
    ]
    title = f"At a base rate of {exact_percent(base_rate)}"
    additions.show(draft, lines, title, len(draft.blocks))
