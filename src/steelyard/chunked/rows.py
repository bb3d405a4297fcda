"""Rows in chunks: what one first pass learns of them, and the passes that follow."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from steelyard.inputs.columns import check_same_rows, no_weight, weights_from_zero
from steelyard.inputs.labels import (
    Coded,
    check_limit,
    encode,
    encode_classes,
    encode_groups,
    in_order,
)
from steelyard.sources.columns import chunked_columns
from steelyard.sources.runner import Task
from steelyard.summaries.sample import Pools
from steelyard.support.arrays import Array, Column, Floats, Ints, Label
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

T = TypeVar("T")

WEIGHTS, GROUPS, CLUSTERS = "sample_weight", "groups", "clusters"


@dataclass(frozen=True)
class Chunk:
    """Some rows in memory, by argument. `start` rows come before them."""

    columns: Mapping[str, Column]
    start: int
    labels: Mapping[str, tuple[Label, ...]]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> Column:
        """A column. Labels are coded among those of all chunks."""
        if name not in self.labels:
            return self.columns[name]
        return Coded(encode(self.columns[name], name).recoded(self.labels[name]), self.labels[name])

    @cached_property
    def weights(self) -> Floats | None:
        return weights_from_zero(self.columns[WEIGHTS]) if WEIGHTS in self.columns else None

    def cluster_hashes(self) -> Array:
        import polars as pl

        coded = encode(self.columns[CLUSTERS], CLUSTERS)
        hashes: Array = pl.Series(list(map(str, coded.values))).hash().to_numpy()[coded.codes]
        return hashes

    def pools(self, pools: Pools, few_clusters: Array | None) -> Ints:
        if CLUSTERS not in self.columns:
            return pools.deal(np.arange(self.start, self.start + len(self))) % pools.count
        if few_clusters is not None and len(few_clusters) <= pools.count:
            return np.searchsorted(few_clusters, self.cluster_hashes())
        return pools.deal(self.cluster_hashes()) % pools.count


@dataclass
class Vocabulary:
    """How many rows hold each label, and the first that does."""

    sizes: Counter[Label] = field(default_factory=Counter)
    first_rows: dict[Label, int] = field(default_factory=dict)


class Rows:
    """Chunked columns by argument. `classes` names the arguments that hold class labels."""

    def __init__(self, columns: Mapping[str, Column], classes: Sequence[str] = ()) -> None:
        self.columns = chunked_columns(columns)
        self.runner = next(iter(self.columns.values())).runner
        self.weighted, self.clustered = WEIGHTS in self.columns, CLUSTERS in self.columns
        self.labels: dict[str, tuple[Label, ...]] = {}
        self.vocabularies = {
            name: Vocabulary() for name in (*classes, GROUPS) if name in self.columns
        }
        # The sorted hashes of all clusters, where they are few.
        self.few_clusters: Array | None = None
        self._places: list[tuple[int, int]] | None = None
        self._survey([*self.vocabularies] or [next(iter(self.columns))])

    def _survey(self, names: Sequence[str]) -> None:
        sizes, self.rows, self.weight = [], 0, 0.0
        try:
            for size, weight, found in self.each(partial(_look, [*self.vocabularies]), names):
                for name, (counts, first_rows) in found.items():
                    known = self.vocabularies[name]
                    known.sizes.update(counts)
                    for label, row in first_rows.items():
                        known.first_rows.setdefault(label, self.rows + row)
                    limit = (MAX_GROUPS, "groups") if name == GROUPS else (MAX_CLASSES, "classes")
                    check_limit(len(known.sizes), *limit, name)
                sizes.append(size)
                self.rows, self.weight = self.rows + size, self.weight + weight
        except _BadChunk as bad:
            raise _moved(bad.error, self.rows) from None
        self._places = list(zip(accumulate(sizes, initial=0), sizes, strict=False))
        # Later passes skip the empty chunks, so every column must be empty there.
        empty = [index for index, size in enumerate(sizes) if not size]
        list(self.runner.results(self.tasks(len, self.columns, empty), "Reading"))
        if not self.rows:
            check_same_rows({next(iter(self.columns)): ()})
        if not self.weight:
            raise no_weight()
        self.labels = {name: in_order(known.sizes) for name, known in self.vocabularies.items()}

    def tasks(
        self,
        function: Callable[[Chunk], Any],
        names: Iterable[str],
        only: Sequence[int] | None = None,
    ) -> list[Task]:
        """A task for each chunk that has rows. It loads the weights and the named columns."""
        columns = {name: self.columns[name] for name in (*names, WEIGHTS) if name in self.columns}
        sources = list(dict.fromkeys(column.source for column in columns.values()))
        parts = [
            source.parts([f for c in columns.values() if c.source is source for f in c.fields])
            for source in sources
        ]
        picks = {name: (sources.index(c.source), c.pick) for name, c in columns.items()}
        labels = {name: values for name, values in self.labels.items() if name in columns}
        places: Sequence[tuple[int, int] | None] = self._places or [None] * len(parts[0])
        if only is None:
            only = [index for index, place in enumerate(places) if place is None or place[1]]
        return [
            Task(partial(_visit, function, picks, labels, places[i]), *(part[i] for part in parts))
            for i in only
        ]

    def each(
        self, function: Callable[[Chunk], T], names: Iterable[str], title: str = "Reading"
    ) -> Iterator[T]:
        return self.runner.results(self.tasks(function, names), title)

    def first(self, function: Callable[[Chunk], T], names: Iterable[str]) -> T:
        found: list[T] = list(self.runner.results(self.tasks(function, names)[:1], "Reading"))
        return found[0]

    def check_labels(self, name: str, check: Callable[[Coded], T]) -> T:
        """Apply a check to a few rows that hold every label, the rarest least often."""
        known, values = self.vocabularies[name], self.labels[name]
        sizes = np.array([known.sizes[value] for value in values])
        codes = np.repeat(np.arange(len(values)), 1 + (sizes > sizes.min()))
        try:
            return check(Coded(codes, values))
        except InputError as error:
            row = None if error.row is None else known.first_rows[values[codes[error.row]]]
            raise InputError(error.problem, error.argument, row) from None


def added(parts: Iterable[Any]) -> Any:
    """The sum of the chunks' results, of which None adds nothing."""
    return reduce(operator.add, (part for part in parts if part is not None))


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
    picks: Mapping[str, tuple[int, Callable[[Any], Column]]],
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


def _look(names: Sequence[str], chunk: Chunk) -> tuple[int, float, dict[str, Any]]:
    if not len(chunk):
        return 0, 0.0, {}
    found = {}
    for name in names:
        coded = encode_groups(chunk[name]) if name == GROUPS else encode_classes(chunk[name], name)
        sizes, first_rows = _census(coded)
        present = [(coded.values[code], code) for code in np.flatnonzero(sizes)]
        found[name] = tuple({v: int(of[code]) for v, code in present} for of in (sizes, first_rows))
    return len(chunk), len(chunk) if chunk.weights is None else float(chunk.weights.sum()), found


def _census(coded: Coded) -> tuple[Any, Any]:
    """The rows that hold each code, and the first of them."""
    if len(coded.values) > 2:
        return np.bincount(coded.codes), coded.first_rows()
    ones = np.count_nonzero(coded.codes)
    return [len(coded) - ones, ones], [coded.codes.argmin(), coded.codes.argmax()]
