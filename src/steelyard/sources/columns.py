"""Columns that come a chunk at a time: Dask's, and those of streamed files."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from steelyard.inputs.columns import Chunked, is_chunked
from steelyard.sources.runner import Runner
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError

Picks = Mapping[str, tuple[int, Callable[[Any], Column]]]


class ChunkLoader(Protocol):
    def parts(self, fields: Sequence[Any]) -> Sequence[Any]:
        """For each chunk, a task that loads at least these fields."""


@dataclass(frozen=True)
class ChunkedColumn(Chunked):
    """`pick` takes the column's values from a loaded chunk of the source."""

    source: ChunkLoader
    runner: Runner
    pick: Callable[[Any], Column]
    fields: tuple[Hashable, ...] = ()
    ndim: int = 1


class _Partitions:
    def __init__(self, delayed: Sequence[Any]) -> None:
        self.delayed = delayed

    def parts(self, fields: Sequence[Any]) -> Sequence[Any]:
        return self.delayed


def loads_of(columns: Mapping[str, ChunkedColumn]) -> tuple[Picks, list[tuple[Any, ...]]]:
    """For each chunk, the tasks that load it; and how each column is picked from their results."""
    sources = list(dict.fromkeys(column.source for column in columns.values()))
    parts = [
        source.parts([f for c in columns.values() if c.source is source for f in c.fields])
        for source in sources
    ]
    picks = {name: (sources.index(c.source), c.pick) for name, c in columns.items()}
    return picks, list(zip(*parts, strict=True))


def any_chunked(*columns: Column) -> bool:
    return any(map(is_chunked, columns))


def chunked_columns(columns: Mapping[str, Column]) -> dict[str, ChunkedColumn]:
    """The columns, by argument, in chunks that pair up. None is passed over."""
    given = {name: values for name, values in columns.items() if values is not None}
    first = next(name for name, values in given.items() if is_chunked(values))
    for name, values in given.items():
        if not is_chunked(values):
            problem = f"it is in memory and {first} is a Dask collection. Pass both in one way."
            raise InputError(problem, name)
    if isinstance(given[first], ChunkedColumn):
        return given
    from steelyard.sources.on_dask import current_runner
    from steelyard.sources.partitions import paired_partitions

    runner = current_runner()
    sources: dict[int, _Partitions] = {}
    return {
        name: ChunkedColumn(
            sources.setdefault(id(parts), _Partitions(parts)), runner, pick, ndim=given[name].ndim
        )
        for name, (parts, pick) in paired_partitions(given).items()
    }
