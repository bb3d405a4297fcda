"""The rows that are scored: positions of sequences, less those that `ignore_index` names."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from steelyard.inputs.columns import check_same_rows, shape_of
from steelyard.inputs.positions import at_positions, check_ignore_index, kept_positions
from steelyard.sources.columns import ChunkedColumn, Picks, any_chunked, chunked_columns, loads_of
from steelyard.sources.runner import Task
from steelyard.support.arrays import Bools, Column, Label
from steelyard.support.errors import InputError


class Kept:
    """`columns` holds the kept rows by argument. `models` names the arguments with predictions."""

    def __init__(
        self, columns: Mapping[str, Column], models: Collection[str], ignore_index: Label
    ) -> None:
        self.columns, self._models, self._ignore_index = dict(columns), list(models), ignore_index
        given = {name: values for name, values in columns.items() if values is not None}
        if ignore_index is not None:
            check_ignore_index(ignore_index)
        # Without a sign of sequences, a truth of two axes is one-hot or multilabel.
        shape = _shape(given.get("y_true"))
        self._sequences = len(shape) > 1 and (
            any(len(_shape(given.get(name))) > 2 for name in models)
            or (ignore_index is not None and shape[1:] != (1,))
        )
        self.is_changed = self._sequences or ignore_index is not None
        if not self.is_changed:
            return
        if self._sequences and "clusters" in columns and "clusters" not in given:
            given |= _sequences_as_clusters(given["y_true"])
        self._chunked = chunked_columns(given) if any_chunked(*given.values()) else {}
        if self._chunked:
            self.columns |= {name: self._column(name) for name in given}
            sizes = [(len(mask), np.count_nonzero(mask)) for mask in self._masks()]
        else:
            check_same_rows({"y_true": given.get("y_true", ())})
            self._mask = kept_positions(given["y_true"], ignore_index, self._sequences)
            self.columns |= at_positions(given, models, self._mask, self._sequences)
            if "row_names" in columns and "row_names" not in given:
                self.columns["row_names"] = np.flatnonzero(self._mask)
            sizes = [(len(self._mask), np.count_nonzero(self._mask))]
        every, kept = np.array(sizes).sum(axis=0).tolist()
        self.ignored: int = every - kept
        if every and not kept:
            raise InputError(f"every label is {ignore_index!r}, so no row is left.", "ignore_index")

    def _column(self, name: str) -> ChunkedColumn:
        column = self._chunked[name]
        axes = self._chunked["y_true"].ndim - 1 if self._sequences else 0
        return ChunkedColumn(
            self, column.runner, itemgetter(name), (name,), max(column.ndim - axes, 1)
        )

    def _tasks(self, function: Callable[..., Any], names: Sequence[str]) -> list[Task]:
        picks, loads = loads_of({name: self._chunked[name] for name in ("y_true", *names)})
        visit = partial(function, picks, self._ignore_index, self._sequences)
        return [Task(visit, *of_chunk) for of_chunk in loads]

    def parts(self, fields: Sequence[str]) -> list[Task]:
        return self._tasks(partial(_kept_of_chunk, self._models), fields)

    def _masks(self) -> Iterator[Bools]:
        if not self._chunked:
            return iter([self._mask])
        return self._chunked["y_true"].runner.results(self._tasks(_mask_of_chunk, ()), "Reading")

    @contextmanager
    def naming_given_rows(self) -> Iterator[None]:
        """An error within this block names its row among all that were given."""
        try:
            yield
        except InputError as error:
            if error.row is None or not self.is_changed:
                raise
            raise InputError(error.problem, error.argument, self._given_row(error.row)) from None

    def _given_row(self, row: int) -> int:
        start = 0
        for mask in self._masks():
            places = np.flatnonzero(mask)
            if row < len(places):
                return start + int(places[row])
            start, row = start + len(mask), row - len(places)
        raise LookupError("an error names a row past the last.")


def _sequences_as_clusters(y_true: Column) -> dict[str, Column]:
    """The positions of a sequence are not independent. One sequence has no others to vary among."""
    batch = _shape(y_true)[0]
    if not batch > 1:
        return {}
    if not any_chunked(y_true):
        return {"clusters": np.arange(batch)}
    import dask.array as da

    return (
        {"clusters": da.arange(batch, chunks=(y_true.chunks[0],))}
        if hasattr(y_true, "chunks")
        else {}
    )


def _shape(values: Column) -> tuple[int, ...]:
    return (0,) * values.ndim if isinstance(values, ChunkedColumn) else shape_of(values)


def _mask_of_chunk(picks: Picks, ignore_index: Label, sequences: bool, *loaded: Any) -> Bools:
    source, pick = picks["y_true"]
    try:
        return kept_positions(pick(loaded[source]), ignore_index, sequences)
    except InputError as error:
        # The row is counted within this chunk, whose start is not known.
        raise InputError(error.problem, error.argument) from None


def _kept_of_chunk(
    models: Sequence[str], picks: Picks, ignore_index: Label, sequences: bool, *loaded: Any
) -> dict[str, Column]:
    columns = {name: pick(loaded[source]) for name, (source, pick) in picks.items()}
    mask = kept_positions(columns["y_true"], ignore_index, sequences)
    return at_positions(columns, models, mask, sequences)
