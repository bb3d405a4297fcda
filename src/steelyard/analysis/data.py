"""The rows of a report, checked and split as its options say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self, TypeVar

from steelyard.analysis.breakdowns import Breakdown, breakdowns_of
from steelyard.analysis.models import Model, columns_of
from steelyard.analysis.options import Options
from steelyard.content.content import Content
from steelyard.inference.settings import Settings
from steelyard.inputs.snapshot import snapshot
from steelyard.inputs.times import TIME, index_as_time
from steelyard.metrics.declaration import AnySample, Measure
from steelyard.render.files import check_table_target
from steelyard.report import gates
from steelyard.report.report import stored_content
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.sources.streamed import source_of
from steelyard.support.arrays import Column
from steelyard.support.lazy import cached_property

T = TypeVar("T")
U = TypeVar("U")
# Something for each training run, by model. None is the model of a fact about the data.
ByRun = Mapping[Any, Sequence[T]]
Samples = ByRun[AnySample]


@dataclass(frozen=True, eq=False)
class Data:
    options: Options
    settings: Settings
    gates: Sequence[gates.Gate]
    # The report that this one is compared with.
    stored: Content | None
    models: Sequence[Model]
    source: Source
    breakdowns: Sequence[Breakdown]

    @classmethod
    def of(
        cls,
        given: Mapping[str, Any],
        models: Sequence[Model],
        columns: Mapping[str, Column],
        classes: Sequence[str] = (),
    ) -> Self:
        """`given` are the `Options`, and `columns` the task's others by argument.

        One of them may replace a model's or an option's. `classes` names those that hold labels.
        """
        options = Options(**given)
        if options.flips is not None:
            check_table_target(options.flips, "flips")
        asked, settings = gates.parse(options.require), options.settings
        stored = None if options.against is None else stored_content(options.against)
        every = {"y_true": None, **columns_of(models), **options.columns, **columns}
        if every[TIME] is None:
            every[TIME] = index_as_time(*every.values())
        if options.provenance is None:
            # The times are read at once, and only their periods are kept.
            every |= {name: snapshot(values) for name, values in every.items() if name != TIME}
        source = source_of(every, classes, options.period)
        groups = options.arguments("groups")
        breakdowns = breakdowns_of(source, groups, options.cross, options.reference_group)
        return cls(options, settings, asked, stored, models, source, breakdowns)

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(model.name for model in self.models))

    def each(
        self, read: Callable[[str], T], models: Sequence[Model] | None = None
    ) -> dict[str, list[T]]:
        """A function of the argument that holds each run's predictions."""
        chosen = self.models if models is None else models
        return {model.name: list(map(read, model.runs)) for model in chosen}

    def together(
        self, read: Callable[[list[str]], Sequence[T]], models: Sequence[Model] | None = None
    ) -> dict[str, list[T]]:
        """The same from a function of all the arguments at once."""
        chosen = self.models if models is None else models
        each = iter(read(list(columns_of(chosen))))
        return {model.name: list(islice(each, len(model.runs))) for model in chosen}

    def samples(self, measure: Measure, models: Sequence[Model] | None = None) -> Samples:
        """Each model's rows, as this measure reads them."""
        return self.together(lambda arguments: measure.samples_in(self.source, arguments), models)


def by_run(function: Callable[[T], U], runs: ByRun[T]) -> dict[Any, list[U]]:
    return {model: list(map(function, each)) for model, each in runs.items()}


def first_runs(runs: ByRun[T]) -> dict[Any, T]:
    """Lists of cases and plots are those of each model's first run."""
    return {model: each[0] for model, each in runs.items()}


def any_run(runs: ByRun[T]) -> T:
    """For what is the same in all, such as the truth."""
    return next(iter(runs.values()))[0]


def row_name(row_names: Column, row: int) -> str:
    by_position: Column = getattr(row_names, "iloc", row_names)
    return str(row if row_names is None else by_position[row])


def names_in(chunk: Chunk, rows: Sequence[int]) -> list[str]:
    names = chunk.columns.get("row_names", range(chunk.start, chunk.start + len(chunk)))
    return [row_name(names, row) for row in rows]
