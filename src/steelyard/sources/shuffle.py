"""Rows stored by cluster, so that a task sees whole clusters however the files are ordered."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from steelyard.inputs.columns import raw_numbers
from steelyard.inputs.labels import Coded
from steelyard.inputs.positions import MatrixRows
from steelyard.sources.chunk import CLUSTERS, Chunk
from steelyard.sources.hashing import Hashes
from steelyard.sources.runner import Arrays, Runner, Task
from steelyard.sources.source import added
from steelyard.support.arrays import Ints, Label, sorted_keys

Labels = Mapping[str, tuple[Label, ...]]

# Clusters are hashed into buckets, of which about this many fill a task.
_BUCKETS_A_TASK = 16
_EDGES = "edges of the buckets"
# Marks a matrix whose columns are numbered tokens, which plain numbers would not show.
_OF_TOKENS = "tokens of "


def as_arrays(chunk: Chunk) -> Arrays:
    """Every column as plain numbers."""

    def array(name: str) -> Any:
        if name == CLUSTERS:
            return chunk.cluster_hashes
        if name in chunk.labels:
            return chunk.coded(name).codes.astype(np.min_scalar_type(len(chunk.labels[name])))
        return raw_numbers(chunk.columns[name], name, matrix=True)

    arrays = {name: array(name) for name in chunk.columns}
    marked = (name for name, values in chunk.columns.items() if isinstance(values, MatrixRows))
    return arrays | {_OF_TOKENS + name: np.ones(len(chunk), bool) for name in marked}


def as_chunk(labels: Labels, parts: Sequence[Arrays]) -> Chunk:
    columns: dict[str, Any] = {n: np.concatenate([part[n] for part in parts]) for n in parts[0]}
    for name in [name for name in columns if _OF_TOKENS + name in columns]:
        columns[name] = MatrixRows(columns[name], np.flatnonzero(columns.pop(_OF_TOKENS + name)))
    present = {name: values for name, values in labels.items() if name in columns}
    columns |= {name: Coded(columns[name], values) for name, values in present.items()}
    if CLUSTERS in columns:
        columns[CLUSTERS] = Hashes(columns[CLUSTERS])
    return Chunk(columns, 0, present)


class Shuffle:
    """The named columns of `size` rows, of which `fit` can be worked on at once."""

    def __init__(
        self,
        runner: Runner,
        tasks: Callable[[Callable[[Chunk], Any], Sequence[str]], list[Task]],
        names: Sequence[str],
        size: int,
        fit: int,
    ) -> None:
        self.names, self._runner, self._fit = names, runner, fit
        buckets = _BUCKETS_A_TASK * -(-size // fit)
        self._runs = runner.keep(tasks(partial(_by_bucket, buckets), names), "Sorting clusters")
        edges = runner.results([Task(_edges, run) for run in self._runs], "Cutting")
        self._edges = np.array(list(edges))

    def _spans(self) -> Iterator[tuple[int, int]]:
        """Runs of buckets that fit a task together, and single buckets that do not."""
        below, start = self._edges.sum(axis=0), 0
        while start < len(below) - 1:
            stop = max(
                int(np.searchsorted(below, below[start] + self._fit, "right")) - 1, start + 1
            )
            if below[stop] > below[start]:
                yield start, stop
            start = stop

    def add(
        self,
        whole: Callable[[Chunk], Any],
        part: Callable[[Chunk], Any],
        finish: Callable[[Any], Any],
        labels: Labels,
    ) -> Any:
        """The sum of a `ClusterJob`, given as its three functions."""
        tasks = []
        for start, stop in self._spans():
            edges = self._edges[:, [start, stop]].tolist()
            pieces = [
                Task(partial(_piece, slice(*run_edges)), run)
                for run_edges, run in zip(edges, self._runs, strict=True)
                if run_edges[0] < run_edges[1]
            ]
            if np.diff(edges).sum() <= self._fit:
                tasks.append(Task(partial(_of_pieces, whole, labels), *pieces))
            else:
                # A cluster too large to hold is added up a piece at a time.
                totals = [Task(partial(_of_pieces, part, labels), piece) for piece in pieces]
                tasks.append(Task(partial(_finished, finish), *totals))
        return added(self._runner.results(tasks, "Adding up clusters"))


def _by_bucket(buckets: int, chunk: Chunk) -> Arrays:
    order, ordered = sorted_keys((chunk.cluster_hashes % np.uint64(buckets)).view(np.int64))
    arrays = {name: values[order] for name, values in as_arrays(chunk).items()}
    return {**arrays, _EDGES: np.searchsorted(ordered, np.arange(buckets + 1))}


def _edges(run: Arrays) -> Ints:
    return run[_EDGES].copy()


def _piece(rows: slice, run: Arrays) -> Arrays:
    return {name: values[rows].copy() for name, values in run.items() if name != _EDGES}


def _of_pieces(function: Callable[[Chunk], Any], labels: Labels, *pieces: Arrays) -> Any:
    with np.errstate(all="ignore"):
        return function(as_chunk(labels, pieces))


def _finished(finish: Callable[[Any], Any], *totals: Any) -> Any:
    with np.errstate(all="ignore"):
        return finish(added(totals))
