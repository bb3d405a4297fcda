"""What the plots do alike with their arguments."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from steelyard.analysis.models import models_of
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
        summaries = _first_runs(y_true, "y_true")
        if all(isinstance(summary, Summary) for _, _, summary in summaries):
            return [(name, arg, summary, None) for name, arg, summary in summaries]
    models = _first_runs(given(as_models(y_pred, y_true, classes=True)), "y_pred")
    return [(name, arg, y_true, values) for name, arg, values in models]


def given(y_pred: Column) -> Column:
    if y_pred is None:
        raise InputError("it is missing. Pass the truth and the predictions.", "y_pred")
    return y_pred


def _first_runs(predictions: Column, argument: str) -> list[tuple[str, str, Column]]:
    """As in a report, a plot of rows shows the first training run."""
    return [(m.name, *next(iter(m.runs.items()))) for m in models_of(predictions, argument)]


def samples_of(
    y_true: Column,
    y_pred: Column,
    options: Mapping[str, Any],
    read: Callable[[Source, list[str]], Iterable[Any]],
) -> dict[str, Any]:
    """By model. `read` makes the samples from the rows and the models' arguments."""
    names, arguments, predictions = zip(*_first_runs(given(y_pred), "y_pred"), strict=True)
    columns = {"y_true": y_true, **dict(zip(arguments, predictions, strict=True))}
    return dict(
        zip(names, read(memory_source(columns | design_of(options)), [*arguments]), strict=True)
    )


def memory_source(columns: Mapping[str, Column]) -> Source:
    for argument, values in columns.items():
        refuse_chunked(values, argument)
    return source_of(columns)


def settings_of(options: Mapping[str, Any]) -> Settings:
    return Settings(
        **{name: options[name] for name in ("reps", "seed", "level") if name in options}
    )


def design_of(options: Mapping[str, Any]) -> dict[str, Column]:
    return {name: options.get(name) for name in ("sample_weight", "counts", "clusters")}
