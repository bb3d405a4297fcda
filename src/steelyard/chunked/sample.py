"""One model's rows, read a chunk at a time into the ordinary sample."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from steelyard.chunked.rows import CLUSTERS, GROUPS, Chunk, Rows, added
from steelyard.summaries.sample import Drawing, Pools, Sample, SummarySample, Tally
from steelyard.support.arrays import Floats, Ints
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

T = TypeVar("T")

# A chunk and its weights, or None, to a sample. It travels to workers, so it holds no `Rows`.
Read = Callable[[Chunk, Floats | None], Any]

# The most numbers in a table by pool. Fewer pools are used to keep within it, down to a floor.
_TABLE_NUMBERS = 1 << 21
_FEWEST_POOLS = 256


class NeedsRows(InputError):
    """Something that cannot be done a chunk at a time."""


def out_of_core(what: str, argument: str | None = None) -> NeedsRows:
    problem = f"{what} needs the rows in memory, and these are read in chunks."
    return NeedsRows(f"{problem} Do without it, or evaluate rows that fit.", argument)


class ChunkedSample(Sample):
    """`names` are the arguments that `read` takes from a chunk."""

    def __init__(self, source: Rows, read: Read, names: Sequence[str]) -> None:
        self.source = source
        self.read = partial(_weighed, read)
        self.names = names
        self.rows = source.rows
        self.weights = None

    @property
    def weighted(self) -> bool:
        return self.source.weighted

    @property
    def mean_weight(self) -> float:
        return self.source.weight / self.rows

    @property
    def independent(self) -> bool:
        return not (self.weighted or self.source.clustered)

    @cached_property
    def pilot(self) -> Any:
        """The sample of the first row, which knows the classes and settings of all."""
        read = self.read
        return self.source.first(lambda chunk: read(chunk).take(np.arange(1)), self.names)

    def each(
        self, function: Callable[..., T], others: Sequence[Any] = (), more: Sequence[str] = ()
    ) -> Iterator[T]:
        """`function(chunk, *samples)` for this model and the others, with `more` columns."""
        models = [self, *others]
        names = [*(name for model in models for name in model.names), *more]
        reads = [model.read for model in models]
        return self.source.each(partial(_of_samples, function, reads), names, "Adding up")

    def add_up(self, function: Callable[..., Any], *others: Any) -> Any:
        return added(self.each(lambda chunk, *samples: function(*samples), others))

    def take(self, rows: Ints) -> Sample:
        raise out_of_core("a subset of the rows")

    def tally(self, unit_of_row: Ints | None, units: int) -> Tally:
        raise out_of_core("a resample of single rows")

    def joined(self, other: Self) -> Sample:
        raise out_of_core("the permutation test", "method")


class Part(SummarySample):
    """One group's rows, reduced to their summary and to what is drawn."""

    def __init__(self, summary: Any, rows: int, weight: float | None, drawn: Drawing) -> None:
        super().__init__(summary, rows, None)
        self._weight = weight
        self._drawn = drawn

    @property
    def weighted(self) -> bool:
        return self._weight is not None

    @property
    def mean_weight(self) -> float:
        return 1.0 if self._weight is None else self._weight / self.rows

    def drawing(self, others: Sequence[Any], pools: Pools | None) -> Drawing:
        return self._drawn


class PooledSample(ChunkedSample):
    """A sample whose summaries add, so that pools of rows can be drawn in place of rows."""

    @abstractmethod
    def _width(self) -> int:
        """How many numbers the summary holds."""

    @abstractmethod
    def _parts(self, bins: "Bins") -> list[Part]: ...

    def _fitting(self, pools: Pools | None, width: int) -> Pools:
        if pools is None:
            raise out_of_core("the plain bootstrap of this metric, unlike its interval,", "metric")
        fit = 1 << max(_TABLE_NUMBERS // width, _FEWEST_POOLS).bit_length() - 1
        return Pools(pools.deal, min(fit, pools.count))

    def parts(self, groups: Ints, pools: Pools | None) -> Iterator[Part]:
        """The rows of each number in `groups`, which has one for each of the source's groups."""
        count, width = int(groups.max()) + 1, self._width()
        pools = pools and self._fitting(pools, count * width)
        batch = max(_TABLE_NUMBERS // (width * pools.count), 1) if pools else count
        for first in range(0, count, batch):
            yield from self._parts(
                Bins(self.source, pools, groups - first, min(batch, count - first))
            )


class Bins:
    """Rows by group and pool. `groups` renumbers the groups; only those below `count` are kept."""

    def __init__(
        self, source: Rows, pools: Pools | None, groups: Ints | None = None, count: int = 1
    ) -> None:
        self.few_clusters = source.few_clusters
        self.pools = pools
        self.groups = groups
        self.count = count
        self.units = pools.count if pools else 1
        self.names = [*([CLUSTERS] if pools else []), *([] if groups is None else [GROUPS])]

    def of(self, chunk: Chunk) -> tuple[Ints, Ints | None]:
        """The bin of each row that is kept, and which rows those are if not all."""
        bins = (
            chunk.pools(self.pools, self.few_clusters)
            if self.pools
            else np.zeros(len(chunk), np.intp)
        )
        if self.groups is None:
            return bins, None
        groups = self.groups.astype(np.intp)[chunk[GROUPS].codes]
        rows = np.flatnonzero((groups >= 0) & (groups < self.count))
        return (groups * self.units + bins)[rows], rows


def _weighed(read: Read, chunk: Chunk) -> Any:
    # A sample refuses weights that are all 0, and one chunk among others may well have them.
    weights = chunk.weights
    sample = read(chunk, weights if weights is not None and weights.any() else None)
    sample.weights = weights
    return sample


def _of_samples(function: Callable[..., T], reads: Sequence[Any], chunk: Chunk) -> T:
    return function(chunk, *(read(chunk) for read in reads))
