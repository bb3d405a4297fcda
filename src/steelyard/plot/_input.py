"""What the plots do alike with their arguments."""

from collections.abc import Mapping
from typing import Any, TypedDict

from steelyard.inference.settings import Settings
from steelyard.render.content import Content
from steelyard.render.plots.canvas import check_installed
from steelyard.reports import report
from steelyard.reports.shared import named_models
from steelyard.summaries.sample import Summary
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError, suggestion


class Resampling(TypedDict, total=False):
    """The keywords of every plot with intervals."""

    sample_weight: Column
    counts: Column
    clusters: Column
    reps: int
    seed: int
    level: float


def check_keywords(given: Mapping[str, Any], known: Any) -> None:
    for name in given.keys() - known.__annotations__.keys():
        hint = suggestion(name, known.__annotations__)
        raise TypeError(f"this plot takes no argument {name!r}.{hint}")


def content_of(source: Column, **settled: Any) -> Content | None:
    """A report's content. `settled` are the arguments that a report has already fixed."""
    check_installed("Plotting", "matplotlib")
    if not isinstance(source, report.Report):
        return None
    for name, value in settled.items():
        if value is not None:
            raise InputError("a report already holds it. Pass it when you make the report.", name)
    return report.content_of(source)


def evidence(content: Content, kind: str, what: str) -> Any:
    if not content.evidence.get(kind):
        raise InputError(f"this {content.task} report holds no {what}. Pass the two arrays.")
    return content.evidence[kind]


def models_of(y_true: Column, y_pred: Column) -> list[tuple[str, str, Column, Column]]:
    """Each model's name, argument, truth and predictions. A summary stands in for the last two."""
    if y_pred is None:
        summaries = named_models(y_true, "y_true")
        if all(isinstance(summary, Summary) for _, _, summary in summaries):
            return [(name, arg, summary, None) for name, arg, summary in summaries]
    return [(name, arg, y_true, values) for name, arg, values in predictions_of(y_pred)]


def predictions_of(y_pred: Column) -> list[tuple[str, str, Column]]:
    if y_pred is None:
        raise InputError("it is missing. Pass the truth and the predictions.", "y_pred")
    return named_models(y_pred, "y_pred")


def settings_of(options: Mapping[str, Any]) -> Settings:
    return Settings(
        **{name: options[name] for name in ("reps", "seed", "level") if name in options}
    )


def design_of(options: Mapping[str, Any]) -> dict[str, Column]:
    return {name: options.get(name) for name in ("sample_weight", "counts", "clusters")}
