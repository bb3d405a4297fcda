"""The partitions of several Dask collections, such that their rows pair up.

A shuffle, as in a merge, leaves the rows of a partition in another order each time it runs.
Persisting a column runs it once more, and leaves no trace of it in the graph.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from typing import Any

import dask
import numpy as np
import pandas as pd

from steelyard.support.errors import InputError

# The names of a shuffle's tasks, apart from those that are named at random.
_SHUFFLE = re.compile(r"shuffle(?!-partition)|p2p")
_MERGE = re.compile(r"merge|join")
# The task that turns a frame into an array.
_FROM_FRAME = re.compile(r"(^|-)values-")


def paired_partitions(
    collections: Mapping[str, Any],
) -> dict[str, tuple[list[Any], Callable[[Any], Any]]]:
    """For each argument, delayed chunks and the function that takes its values from one."""
    for name, values in collections.items():
        if not hasattr(values, "npartitions") or not hasattr(values, "ndim") or not values.ndim:
            raise InputError("pass a Dask series, frame or array with a value per row.", name)
        if _depends_on_shuffled_order(values):
            problem = (
                "its rows were sampled or split after a shuffle, so each pass would see others."
            )
            raise InputError(f"{problem} Persist the frame after the shuffle.", name)
    shuffles = {name: _shuffles(values) for name, values in collections.items()}
    first, shuffled = next(iter(collections)), any(shuffles.values())
    apart = next((name for name in shuffles if shuffles[name] != shuffles[first]), None)
    if apart and not _share_divisions(list(collections.values())):
        raise _unpaired(apart, first)
    persisted = {name: data for name, values in collections.items() if (data := _persisted(values))}
    if not apart and len(set(persisted.values())) > 1:
        first = next(iter(persisted))
        apart = next(name for name in persisted if persisted[name] != persisted[first])
        if not all(hasattr(values, "index") for values in collections.values()):
            raise _unpaired(apart, first)
    partitions = _partitions(collections, shuffled)
    for name, parts in partitions.items():
        if len(parts) != len(partitions[first]):
            raise InputError(
                f"it has {len(parts):,} partitions and {first} has {len(partitions[first]):,}. "
                "Take both from one frame, or partition them alike.",
                name,
            )
    if not (shuffled or apart):
        return {name: (parts, lambda part: part) for name, parts in partitions.items()}
    parts = list(zip(*partitions.values(), strict=True))
    if apart:
        before = [None, *(columns[0].index for columns in parts[:-1])]
        by_index = dask.delayed(partial(_by_index, apart, first))
        together = [by_index(*pair) for pair in zip(parts, before, strict=True)]
    else:
        together = [dask.delayed(_in_fixed_order)(columns) for columns in parts]
    return {name: (together, itemgetter(index)) for index, name in enumerate(partitions)}


def _shuffles(collection: Any) -> set[str]:
    names = {key[0] if isinstance(key, tuple) else key for key in collection.__dask_graph__()}
    shuffles = {name for name in map(str, names) if _SHUFFLE.search(name)}
    # Two merges of the same frames share their shuffles, and still order the rows differently.
    return shuffles and shuffles | {name for name in map(str, names) if _MERGE.search(name)}


def _steps(collection: Any, *kinds: str) -> list[Any]:
    """The steps of these kinds in the plan of a frame or series. An array has none."""
    plan = collection.expr.walk() if hasattr(collection, "divisions") else ()
    return [step for step in plan if type(step).__name__ in kinds]


def _depends_on_shuffled_order(collection: Any) -> bool:
    steps = _steps(collection, "Sample", "Split")
    steps += [s for s in _steps(collection, "Repartition") if s.npartitions > s.frame.npartitions]
    return any(_shuffles(step.frame.lower_completely()) for step in steps)


def _persisted(collection: Any) -> frozenset[str]:
    """The names of the persisted data that came from a frame, and so perhaps from a shuffle."""
    if hasattr(collection, "divisions"):
        return frozenset(step._name for step in _steps(collection, "FromGraph"))
    graph = dict(collection.__dask_graph__())
    # Data stands in the graph as itself or, on a cluster, as a future.
    held = (
        key
        for key, task in graph.items()
        if isinstance(task, np.ndarray) or hasattr(task, "result")
    )
    names = {str(key[0] if isinstance(key, tuple) else key) for key in held}
    return frozenset(filter(_FROM_FRAME.search, names))


def _share_divisions(collections: list[Any]) -> bool:
    """Whether all are sorted by their index and cut at the same places, as by `set_index`."""
    known = all(getattr(values, "known_divisions", False) for values in collections)
    return known and len({values.divisions for values in collections}) == 1


def _unpaired(name: str, first: str) -> InputError:
    return InputError(
        f"its rows and those of {first} were shuffled apart, as by a merge or a sort, or persisted "
        "apart, so they cannot be paired. Pass both as columns of one Dask frame, and persist that "
        "frame whole.",
        name,
    )


def _partitions(collections: Mapping[str, Any], shuffled: bool) -> dict[str, list[Any]]:
    partitions, sizes = {}, None
    for name, values in collections.items():
        if not hasattr(values, "rechunk"):
            # Left to optimize each column, Dask gives it its own shuffle and its own partitions.
            plan = values if shuffled else values.simplify()
            partitions[name] = plan.to_delayed(optimize_graph=False)
            continue
        sizes = sizes or values.chunks[0]
        # Unknown sizes are NaN, and so never equal.
        by_rows = {0: sizes} if sum(sizes) == values.shape[0] else {}
        whole_rows = dict.fromkeys(range(1, values.ndim), -1)
        blocks = values.rechunk(by_rows | whole_rows).to_delayed(optimize_graph=not shuffled)
        partitions[name] = list(blocks.ravel())
    return partitions


def _by_index(apart: str, first: str, parts: tuple[Any, ...], before: Any) -> tuple[Any, ...]:
    """One partition of each column, paired by an index that names each row.

    A merge numbers the rows of every partition anew, which shows in the index `before` this one.
    """
    parts = tuple(part.sort_index() for part in parts)
    index = parts[0].index
    restarts = before is not None and index.isin(before).any()
    if restarts or not index.is_unique or not all(part.index.equals(index) for part in parts):
        raise _unpaired(apart, first)
    return parts


def _in_fixed_order(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """One partition of each column, in an order that depends on the values alone."""
    if len({len(part) for part in parts}) > 1:
        # The checks of each chunk name the column at fault.
        return parts
    keys = [pd.util.hash_pandas_object(pd.DataFrame(part), index=False) for part in parts]
    order = np.lexsort([key.to_numpy() for key in keys])
    return tuple(part.take(order, axis=0) for part in parts)
