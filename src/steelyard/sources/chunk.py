"""Some rows in memory, with how they were sampled: weights, counts, clusters, time and groups."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from steelyard.inputs.columns import weights_from_zero, whole_counts
from steelyard.inputs.labels import Coded, encode, encode_classes, encode_groups
from steelyard.inputs.times import TIME
from steelyard.sources.hashing import Hashes, hashed, mixed
from steelyard.sources.splits import FOLDS, IDS, REPEATS, Splits
from steelyard.support.arrays import Array, Column, Floats, Ints, Label, distinct, rows_of

T = TypeVar("T")

WEIGHTS, COUNTS, GROUPS, CLUSTERS = "sample_weight", "counts", "groups", "clusters"


def is_groups(argument: str) -> bool:
    """Several columns of groups go by names such as groups['region']."""
    return argument.partition("[")[0] == GROUPS


class Chunk:
    """Columns by argument. `start` rows come before them, and `labels` are those of all chunks."""

    def __init__(
        self,
        columns: Mapping[str, Column],
        start: int = 0,
        labels: Mapping[str, tuple[Label, ...]] | None = None,
    ) -> None:
        self.columns = columns
        self.start = start
        self.labels = labels or {}
        self._size = len(next(iter(columns.values())))
        self._read: dict[Any, Any] = {}
        self._coded: dict[str, Coded] = {}

    @classmethod
    def of_amounts(cls, amounts: Array) -> "Chunk":
        """Rows that stand for a summary's cells: whole numbers are counts, and floats weights."""
        chunk = cls({"amounts": amounts})
        chunk._read[_counts if amounts.dtype.kind == "i" else _weights] = amounts.astype(np.float64)
        return chunk

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> Column:
        return self.coded(name) if name in self.labels else self.columns[name]

    def coded(self, name: str) -> Coded:
        """A column of classes or groups. A label that only rows of count 0 hold is not there."""
        if name not in self._coded:
            column = self.columns[name]
            coded = (encode_groups if is_groups(name) else encode_classes)(column, name)
            if self.counts is not None and not self.counts.all():
                coded = coded.among(self.counts > 0)
            if name in self.labels:
                codes = coded.recoded(self.labels[name]) if coded.values else coded.codes
                coded = Coded(codes, self.labels[name])
            self._coded[name] = coded
        return self._coded[name]

    def read(self, function: Callable[["Chunk"], T]) -> T:
        """Something with an entry for each row, which is worked out only once."""
        if function not in self._read:
            self._read[function] = function(self)
        rows: T = self._read[function]
        return rows

    def hold(self, rows: T) -> Callable[["Chunk"], T]:
        """A function by which this chunk and its views `read` what was worked out elsewhere."""
        function: Callable[[Chunk], T] = partial(_held)
        self._read[function] = rows
        return function

    @property
    def weights(self) -> Floats | None:
        return self.read(_weights)

    @property
    def counts(self) -> Floats | None:
        return self.read(_counts)

    def mass(self, power: int = 1) -> Floats | None:
        """Each row's count times a power of its weight. A row of weight 0 has none."""
        return self.read(_MASSES[power])

    @property
    def groups(self) -> Ints:
        return self.read(_groups)

    @property
    def clusters(self) -> Ints | None:
        """A number from 0 up for each row's cluster, which other chunks need not share."""
        return self.read(_clusters)

    @property
    def cluster_hashes(self) -> Array:
        """A number for each row's cluster that is the same in every chunk."""
        return self.read(_cluster_hashes)

    @property
    def periods(self) -> Ints | None:
        """The number of each row's period, in the order of time."""
        return self.read(_periods)

    @property
    def splits(self) -> Splits | None:
        return self.read(_splits)

    def take(self, rows: Ints | slice) -> "Chunk":
        return _ChunkView(self, rows)

    def regrouped(self, groups: Ints) -> "Chunk":
        return _ChunkView(self, slice(None), {_groups: groups})

    def reweighted(self, factors: Floats) -> "Chunk":
        weights = factors if self.weights is None else self.weights * factors
        return self._with_amounts({_weights: weights})

    def recounted(self, counts: Floats) -> "Chunk":
        return self._with_amounts({_counts: counts})

    def _with_amounts(self, given: dict[Any, Floats]) -> "Chunk":
        view = _ChunkView(self, slice(None), given)
        view._read |= {mass: mass(view) for mass in _MASSES}
        return view

    def unclustered(self) -> "Chunk":
        return _ChunkView(self, slice(None), {_clusters: None})

    def untimed(self) -> "Chunk":
        return _ChunkView(self, slice(None), {_periods: None})

    def unfolded(self) -> "Chunk":
        return _ChunkView(self, slice(None), {_splits: None})

    def by_period(self) -> "Chunk":
        """The periods as groups. Each pools its folds, unless repeats hold its rows again."""
        given: dict[Any, Any] = {_groups: self.periods, _periods: None}
        if self.splits is not None and not self.splits.is_repeated:
            given[_splits] = None
        return _ChunkView(self, slice(None), given)

    def clustered_within_periods(self) -> "Chunk":
        """The rows of a cluster in each period as a cluster of their own."""
        assert self.periods is not None
        hashes = self.cluster_hashes + mixed(self.periods, seed=1)
        given = {_cluster_hashes: hashes, _clusters: distinct(hashes)[1]}
        return _ChunkView(self, slice(None), given)

    def __getstate__(self) -> dict[str, Any]:
        # A stored report needs what was read of the columns, and not the user's own objects.
        for function in (_weights, _counts, _clusters, _periods):
            self.read(function)
        if self.clusters is not None:
            self.read(_cluster_hashes)
        return {**vars(self), "columns": {}}


class _ChunkView(Chunk):
    """Some of a chunk's rows, which are read there and not again."""

    def __init__(self, whole: Chunk, rows: Ints | slice, given: dict[Any, Any] | None = None):
        self.columns, self.labels = {}, whole.labels
        self.start = whole.start if isinstance(rows, slice) else 0
        self._whole, self._rows, self._read = whole, rows, given or {}
        self._size = len(range(len(whole))[rows] if isinstance(rows, slice) else rows)

    def read(self, function: Callable[[Chunk], T]) -> T:
        if function not in self._read:
            every: Any = self._whole.read(function)
            self._read[function] = None if every is None else rows_of(every, self._rows)
        rows: T = self._read[function]
        return rows


def _held(chunk: Chunk) -> Any:
    raise LookupError("these rows belong to another chunk.")


def _weights(chunk: Chunk) -> Floats | None:
    return weights_from_zero(chunk.columns[WEIGHTS]) if WEIGHTS in chunk.columns else None


def _counts(chunk: Chunk) -> Floats | None:
    return whole_counts(chunk.columns[COUNTS]) if COUNTS in chunk.columns else None


def _mass(power: int, chunk: Chunk) -> Floats | None:
    weights, counts = chunk.weights, chunk.counts
    if weights is None or (not power and weights.all()):
        return counts
    powers = weights if power == 1 else np.square(weights) if power else np.sign(weights)
    return powers if counts is None else powers * counts


def _observations(chunk: Chunk) -> Floats | None:
    return _mass(0, chunk)


def _masses(chunk: Chunk) -> Floats | None:
    return _mass(1, chunk)


def _squares(chunk: Chunk) -> Floats | None:
    return _mass(2, chunk)


_MASSES = _observations, _masses, _squares


def _splits(chunk: Chunk) -> Splits | None:
    folds, repeats = chunk.columns.get(FOLDS), chunk.columns.get(REPEATS)
    is_given = folds is not None or repeats is not None
    return Splits.of(folds, repeats, chunk.columns.get(IDS)) if is_given else None


def _periods(chunk: Chunk) -> Ints | None:
    return chunk.columns.get(TIME)


def _groups(chunk: Chunk) -> Ints:
    return chunk.coded(GROUPS).codes


def _coded_clusters(chunk: Chunk) -> Coded:
    return encode(chunk.columns[CLUSTERS], CLUSTERS)


def _clusters(chunk: Chunk) -> Ints | None:
    if CLUSTERS not in chunk.columns:
        return None
    column = chunk.columns[CLUSTERS]
    return column.codes() if isinstance(column, Hashes) else chunk.read(_coded_clusters).codes


def _cluster_hashes(chunk: Chunk) -> Array:
    return hashed(chunk.columns[CLUSTERS], partial(chunk.read, _coded_clusters))
