"""The part of a detection report that a study of a clinical prediction model needs."""

from collections.abc import Sequence
from dataclasses import replace

from steelyard.metrics.declaration import named
from steelyard.render.content import Section
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line, Samples, lines_of
from steelyard.support.arrays import Label
from steelyard.support.display import exact_percent

_USUAL_THRESHOLDS = 0.05, 0.1, 0.2, 0.5
_NOTE = (
    "At best, the slope and observed / expected are 1 and the intercept is 0. The baseline of net "
    "benefit is the better of treating everyone and treating no one."
)


def add(
    draft: Draft,
    arguments: Sequence[str],
    pos_label: Label,
    thresholds: Sequence[float],
    base_rate: float | None,
) -> list[Line]:
    """Add the table, and give the lines that groups may show."""

    def samples_for(name: str) -> Samples:
        samples = named(name, pos_label=pos_label).samples_in(draft.source, arguments)
        return dict(zip(draft.models, samples, strict=True))

    fitted, risks = samples_for("calibration_slope"), samples_for("observed_expected_ratio")
    regression = lines_of(
        ["calibration_slope", "calibration_intercept"], fitted, base_rate=base_rate
    )
    lines = [*regression, *lines_of(["observed_expected_ratio"], risks, base_rate=base_rate)]
    for risk in [own for own in thresholds if 0 <= own < 1] or _USUAL_THRESHOLDS:
        title = f"net benefit at {exact_percent(risk)}"
        lines.append(
            Line(
                named("net_benefit", threshold=risk, base_rate=base_rate),
                risks,
                {"threshold": risk},
                title,
            )
        )
    heading = "Calibration and net benefit"
    if base_rate is not None:
        heading += f" at a base rate of {exact_percent(base_rate)}"
        lines = [replace(line, at={**line.at, "base_rate": base_rate}) for line in lines]
    draft.estimate(lines, compared=lines)
    draft.blocks.append(Section(heading, draft.results(lines), _NOTE))
    draft.compare(lines)
    if draft.source.in_memory:
        draft.evidence["risks"] = risks
    return lines[: len(regression)]
