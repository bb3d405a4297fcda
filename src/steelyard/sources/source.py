"""The one interface to rows, wherever they are, and its form for rows in memory."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from steelyard.inputs.columns import as_array, check_same_rows, shape_of
from steelyard.inputs.labels import Coded
from steelyard.inputs.times import TIME, readings
from steelyard.sources.chunk import CLUSTERS, COUNTS, GROUPS, WEIGHTS, Chunk
from steelyard.sources.splits import Splits
from steelyard.sources.timeline import Timeline, timeline_of
from steelyard.support.arrays import Bools, Column, Floats, Ints, Label
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property
from steelyard.support.limits import MAX_COUNT

T = TypeVar("T")


class NeedsRows(InputError):
    """Something that cannot be done a chunk at a time."""


def out_of_core(what: str, argument: str | None = None) -> NeedsRows:
    problem = f"{what} needs the rows in memory, and these are read in chunks."
    return NeedsRows(f"{problem} Do without it, or evaluate rows that fit.", argument)


class ClusterJob(Protocol):
    """A sum over clusters of some function of each cluster's own totals."""

    def whole(self, chunk: Chunk) -> Any:
        """The sum over a chunk that holds every row of its clusters."""

    def partial(self, chunk: Chunk) -> Any:
        """The totals of each cluster so far, which add across chunks."""

    def finish(self, totals: Any) -> Any:
        """The sum over the clusters whose totals these are."""


class Source(ABC):
    """Checked rows in chunks: one in memory, or many on disk or on Dask."""

    in_memory: bool
    # All the rows. Only a source in memory has it.
    chunk: Chunk
    # The rows of the table, and the observations that they stand for once counts are applied.
    size: int
    observations: int
    weighted: bool
    counted: bool
    clustered: bool
    # Whether the rows lie in several periods. The source that was made from the columns names them.
    timed: bool
    timeline: Timeline | None = None
    # The name of each group, by its number.
    groups: tuple[Label, ...] | None
    # The test folds, where the rows are stacked cross-validation predictions.
    splits: Splits | None = None
    # The true label whose rows were left out. It is no class, though a model may predict it.
    ignored_label: Label = None

    @property
    def independent(self) -> bool:
        """Whether every observation counts the same and stands alone."""
        return not (self.weighted or self.correlated)

    @property
    def correlated(self) -> bool:
        return self.clustered or self.timed

    def in_one_chunk(self, what: str, argument: str) -> Chunk:
        """All the rows, for something that cannot be done a chunk at a time."""
        if not self.in_memory:
            raise out_of_core(what, argument)
        return self.chunk

    @abstractmethod
    def each(self, function: Callable[[Chunk], T], names: Iterable[str]) -> Iterator[T]:
        """The function of each chunk, in order. It gets the weights, counts and these columns."""

    def add(self, function: Callable[[Chunk], T], names: Iterable[str]) -> T:
        total: T = added(self.each(function, names))
        return total

    @abstractmethod
    def first(self, function: Callable[[Chunk], T], names: Iterable[str]) -> T:
        """The function of the first chunk."""

    @abstractmethod
    def add_by_cluster(self, job: ClusterJob, names: Iterable[str]) -> Any:
        """The job's sum. Without clusters, each observation is one."""

    @abstractmethod
    def check_labels(self, name: str, check: Callable[[Coded], T]) -> T:
        """Apply a check to a column of classes. An error names a row that holds the label."""

    @cached_property
    def group_sizes(self) -> Floats:
        """The observations in each group."""
        return self.add(partial(_group_sizes, len(self.groups or ())), [GROUPS])

    @abstractmethod
    def first_rows_of_groups(self) -> Ints: ...

    @abstractmethod
    def dimensions(self, name: str) -> int:
        """1 for a column of single values and 2 for a matrix, as far as is known unread."""

    def columns_in(self, name: str) -> int:
        """How many values a row has in this column."""
        return 1 if self.dimensions(name) == 1 else self.first(partial(_width, name), [name])

    @abstractmethod
    def viewed(self, view: Callable[[Chunk], Chunk], names: Iterable[str] = ()) -> Self:
        """The same source, with each chunk seen through a function that reads these columns."""

    @abstractmethod
    def gathered(self, groups: Bools, names: Iterable[str]) -> "MemorySource | None":
        """The rows of the chosen groups in memory, if they fit there."""

    def regrouped(
        self, groups: Sequence[Label], view: Callable[[Chunk], Chunk], names: Iterable[str]
    ) -> Self:
        source = self.viewed(view, names)
        source.groups = tuple(groups)
        return source

    def unclustered(self) -> Self:
        """Without its clusters or, if it has none, without its periods."""
        if not self.clustered:
            return self.untimed()
        source = self.viewed(Chunk.unclustered)
        source.clustered = False
        return source

    def untimed(self) -> Self:
        source = self.viewed(Chunk.untimed)
        source.timed = False
        return source

    def close(self) -> None:  # noqa: B027
        """Remove whatever was spilled to disk."""


def added(parts: Iterable[Any]) -> Any:
    """The sum of the chunks' results, of which None adds nothing."""
    return reduce(operator.add, (part for part in parts if part is not None))


def _width(name: str, chunk: Chunk) -> int:
    return shape_of(chunk.columns[name])[-1]


def _group_sizes(count: int, chunk: Chunk) -> Floats:
    return np.bincount(chunk.groups, chunk.counts, count).astype(np.float64)


def amounts(chunk: Chunk) -> tuple[int, float]:
    """The observations in a chunk, and their weight."""
    counts, mass = chunk.counts, chunk.mass()
    observations = len(chunk) if counts is None else int(counts.sum())
    return observations, observations if mass is None else float(mass.sum())


def check_amounts(observations: int, weight: float) -> None:
    if not observations:
        raise InputError("every count is 0. At least one row must count.", COUNTS)
    if observations > MAX_COUNT:
        raise InputError(f"they add up to more than the limit of {MAX_COUNT:,} rows.", COUNTS)
    if not weight:
        raise InputError("every weight is 0. At least one row must count.", WEIGHTS)


class MemorySource(Source):
    in_memory = True

    def __init__(self, chunk: Chunk, groups: tuple[Label, ...] | None = None) -> None:
        self.chunk, self.groups, self.size = chunk, groups, len(chunk)
        self.weighted, self.counted = chunk.weights is not None, chunk.counts is not None
        self.clustered, self.splits = chunk.clusters is not None, chunk.splits
        self.timed = chunk.periods is not None
        self.observations = len(chunk) if chunk.counts is None else int(chunk.counts.sum())

    @classmethod
    def of(cls, columns: Mapping[str, Column], period: str | None = None) -> Self:
        """From columns by argument. None is passed over."""
        check_same_rows(columns)
        given = {name: values for name, values in columns.items() if values is not None}
        timeline = None
        if TIME in given:
            times = readings(given.pop(TIME))
            timeline = timeline_of(lambda function: [function(times)], period)
            given |= {TIME: timeline.periods(times)} if len(timeline.names) > 1 else {}
        chunk = Chunk(given)
        check_amounts(*amounts(chunk))
        source = cls(chunk, chunk.coded(GROUPS).values if GROUPS in chunk.columns else None)
        source.timeline = timeline
        return source

    def each(self, function: Callable[[Chunk], T], names: Iterable[str]) -> Iterator[T]:
        yield self.first(function, names)

    def first(self, function: Callable[[Chunk], T], names: Iterable[str]) -> T:
        with np.errstate(all="ignore"):
            return function(self.chunk)

    def add_by_cluster(self, job: ClusterJob, names: Iterable[str]) -> Any:
        return self.first(job.whole, [*names, CLUSTERS])

    def check_labels(self, name: str, check: Callable[[Coded], T]) -> T:
        return check(self.chunk.coded(name))

    def first_rows_of_groups(self) -> Ints:
        return self.chunk.coded(GROUPS).first_rows()

    def dimensions(self, name: str) -> int:
        return as_array(self.chunk.columns[name], name).ndim

    def viewed(self, view: Callable[[Chunk], Chunk], names: Iterable[str] = ()) -> Self:
        return type(self)(view(self.chunk), self.groups)

    def gathered(self, groups: Bools, names: Iterable[str]) -> "MemorySource":
        if groups.all():
            return self
        return MemorySource(self.chunk.take(np.flatnonzero(groups[self.chunk.groups])), self.groups)
