"""Rows in many chunks: what one first pass learns of them, and the passes that follow."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import accumulate
from threading import Event
from typing import Any, Self, TypeVar

import numpy as np

from steelyard.inputs.columns import check_same_rows
from steelyard.inputs.labels import Coded, check_limit, in_order
from steelyard.inputs.times import TIME, readings
from steelyard.sources.chunk import CLUSTERS, COUNTS, GROUPS, WEIGHTS, Chunk, is_groups
from steelyard.sources.columns import Picks, any_chunked, chunked_columns, loads_of
from steelyard.sources.runner import Arrays, Task
from steelyard.sources.shuffle import Shuffle, as_arrays, as_chunk
from steelyard.sources.source import (
    ClusterJob,
    MemorySource,
    Source,
    amounts,
    check_amounts,
    out_of_core,
)
from steelyard.sources.splits import FOLDS, REPEATS
from steelyard.sources.timeline import Readings, timeline_of
from steelyard.support.arrays import Bools, Column, Ints, Label
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

T = TypeVar("T")
View = Callable[[Chunk], Chunk]

# What work on a chunk takes at most, for each row and for each of its columns.
_BYTES_A_ROW, _BYTES_A_CELL = 160, 40
# So few rows fit whatever the limit on memory.
_ROWS_THAT_FIT = 1 << 14


def source_of(
    columns: Mapping[str, Column], classes: Sequence[str] = (), period: str | None = None
) -> Source:
    """The rows of columns by argument. `classes` names the arguments that hold class labels."""
    if period is not None and columns.get(TIME) is None:
        raise InputError("it says how to divide the time. Pass `time` too.", "period")
    if any_chunked(*columns.values()):
        for name in (FOLDS, REPEATS):
            if columns.get(name) is not None:
                raise out_of_core("cross-validation", name)
        return StreamedSource(columns, classes, period)
    return MemorySource.of(columns, period)


@dataclass
class Vocabulary:
    """How many rows hold each label, and the first that does."""

    sizes: Counter[Label] = field(default_factory=Counter)
    first_rows: dict[Label, int] = field(default_factory=dict)


class StreamedSource(Source):
    in_memory = False

    def __init__(
        self, columns: Mapping[str, Column], classes: Sequence[str] = (), period: str | None = None
    ) -> None:
        self._columns = chunked_columns(columns)
        self.runner = next(iter(self._columns.values())).runner
        self.weighted, self.counted, self.clustered = (
            name in self._columns for name in (WEIGHTS, COUNTS, CLUSTERS)
        )
        self._labels: dict[str, tuple[Label, ...]] = {}
        self._vocabularies = {
            name: Vocabulary() for name in self._columns if name in classes or is_groups(name)
        }
        self._places: list[tuple[int, int]] | None = None
        self._views: tuple[View, ...] = ()
        self._always: tuple[str, ...] = WEIGHTS, COUNTS
        # Shared with the views of this source.
        self._shuffles: list[Shuffle] = []
        self._closed = Event()
        self._survey([*self._vocabularies] or [next(iter(self._columns))])
        self.groups = self._labels.get(GROUPS)
        self.timed = TIME in self._columns and self._number_periods(period)

    def _number_periods(self, period: str | None) -> bool:
        """Whether there are several. If so, the column of times gives their numbers from now on."""
        self.timeline = timeline_of(lambda f: self.each(partial(_of_times, f), [TIME]), period)
        column, self._columns = self._columns[TIME], dict(self._columns)
        self._columns[TIME] = replace(column, pick=partial(self.timeline.periods_in, column.pick))
        if len(self.timeline.names) == 1:
            del self._columns[TIME]
        return TIME in self._columns

    def _survey(self, names: Sequence[str]) -> None:
        sizes, self.size, self.observations, weight = [], 0, 0, 0.0
        try:
            for size, amount, censuses in self.each(partial(_look, [*self._vocabularies]), names):
                for name, (counts, first_rows) in censuses.items():
                    known = self._vocabularies[name]
                    known.sizes.update(counts)
                    for label, row in first_rows.items():
                        known.first_rows.setdefault(label, self.size + row)
                    limit = (MAX_GROUPS, "groups") if is_groups(name) else (MAX_CLASSES, "classes")
                    check_limit(len(known.sizes), *limit, name)
                sizes.append(size)
                self.size += size
                self.observations, weight = self.observations + amount[0], weight + amount[1]
        except _BadChunk as bad:
            raise _moved(bad.error, self.size) from None
        self._places = list(zip(accumulate(sizes, initial=0), sizes, strict=False))
        # Later passes skip the empty chunks, so every column must be empty there.
        empty = [index for index, size in enumerate(sizes) if not size]
        list(self.runner.results(self._tasks(len, self._columns, empty), "Reading"))
        if not self.size:
            check_same_rows({next(iter(self._columns)): ()})
        check_amounts(self.observations, weight)
        self._labels = {name: in_order(known.sizes) for name, known in self._vocabularies.items()}

    def _loaded(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys((*names, *self._always)) if name in self._columns]

    def _tasks(
        self,
        function: Callable[[Chunk], Any],
        names: Iterable[str],
        only: Sequence[int] | None = None,
    ) -> list[Task]:
        if self._closed.is_set():
            raise out_of_core("adding to a finished report")
        picks, loads = loads_of({name: self._columns[name] for name in self._loaded(names)})
        labels = {name: values for name, values in self._labels.items() if name in picks}
        places: Sequence[tuple[int, int] | None] = self._places or [None] * len(loads)
        if only is None:
            only = [index for index, place in enumerate(places) if place is None or place[1]]
        return [Task(partial(_visit, function, picks, labels, places[i]), *loads[i]) for i in only]

    def tasks(self, function: Callable[[Chunk], Any], names: Iterable[str]) -> list[Task]:
        """A task for each chunk that has rows."""
        return self._tasks(partial(_through, self._views, function), names)

    def each(self, function: Callable[[Chunk], T], names: Iterable[str]) -> Iterator[T]:
        return self.runner.results(self.tasks(function, names), "Reading")

    def first(self, function: Callable[[Chunk], T], names: Iterable[str]) -> T:
        results: list[T] = list(self.runner.results(self.tasks(function, names)[:1], "Reading"))
        return results[0]

    def _rows_that_fit(self, names: Sequence[str]) -> int:
        fit = self.runner.task_memory // (_BYTES_A_ROW + _BYTES_A_CELL * len(names))
        return max(fit, _ROWS_THAT_FIT)

    def add_by_cluster(self, job: ClusterJob, names: Iterable[str]) -> Any:
        if not self.clustered:
            return self.add(job.whole, names)
        names = self._loaded([*names, CLUSTERS, *filter(is_groups, self._columns)])
        if not (self._shuffles and set(names) <= set(self._shuffles[0].names)):
            names = self._loaded([*names, *(self._shuffles[0].names if self._shuffles else ())])
            fit = self._rows_that_fit(names)
            self._shuffles[:] = [Shuffle(self.runner, self._tasks, names, self.size, fit)]
        whole, part = (partial(_through, self._views, f) for f in (job.whole, job.partial))
        return self._shuffles[0].add(whole, part, job.finish, self._labels)

    def check_labels(self, name: str, check: Callable[[Coded], T]) -> T:
        # A few rows hold every label, the rarest least often.
        known, values = self._vocabularies[name], self._labels[name]
        sizes = np.array([known.sizes[value] for value in values])
        codes = np.repeat(np.arange(len(values)), 1 + (sizes > sizes.min()))
        try:
            return check(Coded(codes, values))
        except InputError as error:
            row = None if error.row is None else known.first_rows[values[codes[error.row]]]
            raise InputError(error.problem, error.argument, row) from None

    def first_rows_of_groups(self) -> Ints:
        return np.array([self._vocabularies[GROUPS].first_rows[g] for g in self._labels[GROUPS]])

    def dimensions(self, name: str) -> int:
        return self._columns[name].ndim

    def viewed(self, view: View, names: Iterable[str] = ()) -> Self:
        source = copy.copy(self)
        vars(source).pop("group_sizes", None)
        source._views, source._always = (*self._views, view), (*self._always, *names)
        return source

    def gathered(self, groups: Bools, names: Iterable[str]) -> MemorySource | None:
        names, parts, size = self._loaded([*names, CLUSTERS, GROUPS, TIME]), [], 0
        if groups.all() and self.size > self._rows_that_fit(names):
            return None
        tasks = self._tasks(partial(_in_groups, self._views, groups), names)
        for part in self.runner.results(tasks, "Reading"):
            parts.append(part)
            size += len(part[names[0]])
            if size > self._rows_that_fit(names):
                return None
        return MemorySource(_viewed(self._views, as_chunk(self._labels, parts)), self.groups)

    def close(self) -> None:
        self._closed.set()
        self.runner.close()


def _viewed(views: Sequence[View], chunk: Chunk) -> Chunk:
    return reduce(lambda seen, view: view(seen), views, chunk)


def _through(views: Sequence[View], function: Callable[[Chunk], T], chunk: Chunk) -> T:
    return function(_viewed(views, chunk))


def _of_times(function: Callable[[Readings], T], chunk: Chunk) -> T:
    return function(readings(chunk.columns[TIME]))


def _row_numbers(chunk: Chunk) -> Any:
    return np.arange(len(chunk))


def _in_groups(views: Sequence[View], groups: Bools, chunk: Chunk) -> Arrays:
    seen = _viewed(views, chunk)
    rows = np.unique(seen.read(_row_numbers)[groups[seen.groups]])
    return {name: values[rows] for name, values in as_arrays(chunk).items()}


class _BadChunk(Exception):
    """An error in a chunk whose first row is not known yet."""

    def __init__(self, error: InputError) -> None:
        super().__init__(error)
        self.error = error


def _moved(error: InputError, start: int) -> InputError:
    row = None if error.row is None else start + error.row
    return InputError(error.problem, error.argument, row)


def _visit(
    function: Callable[[Chunk], T],
    picks: Picks,
    labels: Mapping[str, tuple[Label, ...]],
    place: tuple[int, int] | None,
    *loaded: Any,
) -> T:
    columns = {name: pick(loaded[source]) for name, (source, pick) in picks.items()}
    start, size = place or (0, len(next(iter(columns.values()))))
    try:
        for name, values in columns.items():
            if len(values) != size:
                problem = f"a partition has {len(values):,} rows where another column has {size:,}."
                raise InputError(f"{problem} Partition them alike.", name)
        if size:
            check_same_rows(columns)
        with np.errstate(all="ignore"):
            return function(Chunk(columns, start, labels))
    except InputError as error:
        raise _moved(error, start) if place else _BadChunk(error) from None


def _look(names: Sequence[str], chunk: Chunk) -> tuple[int, tuple[int, float], dict[str, Any]]:
    if not len(chunk):
        return 0, (0, 0.0), {}
    censuses = {}
    for name in names:
        coded = chunk.coded(name)
        sizes, first_rows = _census(coded)
        present = [(v, code) for code, v in enumerate(coded.values) if sizes[code]]
        censuses[name] = tuple(
            {v: int(of[code]) for v, code in present} for of in (sizes, first_rows)
        )
    return len(chunk), amounts(chunk), censuses


def _census(coded: Coded) -> tuple[Any, Any]:
    """The rows that hold each code, and the first of them."""
    if len(coded.values) > 2:
        return np.bincount(coded.codes, minlength=len(coded.values)), coded.first_rows()
    ones = np.count_nonzero(coded.codes)
    return [len(coded) - ones, ones], [coded.codes.argmin(), coded.codes.argmax()]
