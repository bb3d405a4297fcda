"""What the plots do alike with their arguments."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from steelyard.analysis.models import Model, models_of
from steelyard.content.content import Content
from steelyard.inference.settings import Settings
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.frames import as_models
from steelyard.render.plots.canvas import check_installed
from steelyard.report import report
from steelyard.sources.source import Source
from steelyard.sources.streamed import source_of
from steelyard.summaries.sample import Summary
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError


class Resampling(TypedDict, total=False):
    """The keywords of every plot with intervals."""

    sample_weight: Column
    counts: Column
    clusters: Column
    reps: int
    seed: int
    level: float


def content_of(source: Column, **settled: Any) -> Content | None:
    """A report's content. `settled` are the arguments that a report has already fixed."""
    check_installed("Plotting", "matplotlib")
    if not isinstance(source, report.Report):
        return None
    for name, value in settled.items():
        if value is not None:
            raise InputError("a report already holds it. Pass it when you make the report.", name)
    return report.content_of(source)


def plot_data(content: Content, kind: str, what: str) -> Any:
    if not content.plot_data.get(kind):
        raise InputError(f"this {content.task} report holds no {what}. Pass the two arrays.")
    return content.plot_data[kind]


def each_model(y_true: Column, y_pred: Column) -> list[tuple[str, str, Column, Column]]:
    """Each model's name, argument, truth and predictions. A summary stands in for the last two."""
    if y_pred is None:
        summaries = _first_runs(models_of(y_true, "y_true"))
        if all(isinstance(summary, Summary) for _, _, summary in summaries):
            return [(name, arg, summary, None) for name, arg, summary in summaries]
    models = predictions_of(as_models(y_pred, y_true, classes=True))
    return [(name, arg, y_true, values) for name, arg, values in models]


def predictions_of(y_pred: Column) -> list[tuple[str, str, Column]]:
    """Each model's name, argument and predictions."""
    if y_pred is None:
        raise InputError("it is missing. Pass the truth and the predictions.", "y_pred")
    return _first_runs(models_of(y_pred, "y_pred"))


def _first_runs(models: Sequence[Model]) -> list[tuple[str, str, Column]]:
    """As in a report, a plot of rows shows the first training run."""
    return [(model.name, *next(iter(model.runs.items()))) for model in models]


def by_argument(models: Sequence[tuple[str, str, Column]]) -> dict[str, Column]:
    return {argument: values for _, argument, values in models}


def rows_of(columns: Mapping[str, Column]) -> Source:
    for argument, values in columns.items():
        refuse_chunked(values, argument)
    return source_of(columns)


def settings_of(options: Mapping[str, Any]) -> Settings:
    return Settings(
        **{name: options[name] for name in ("reps", "seed", "level") if name in options}
    )


def design_of(options: Mapping[str, Any]) -> dict[str, Column]:
    return {name: options.get(name) for name in ("sample_weight", "counts", "clusters")}
