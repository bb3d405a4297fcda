"""Pieces that load as the whole file would, once a survey has settled what one cannot tell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.tables.cells import (
    Notation,
    Settled,
    check_cells,
    complete_rows,
    distinct_labels,
    has_nan_among_numbers,
    mark_evidence,
    refuse_sums,
    sum_and_terms,
    too_many_labels,
)
from steelyard.data.tables.columns import Table, stack
from steelyard.data.tables.numbers import decimal_marks
from steelyard.data.tables.pieces import Piece, Stamp
from steelyard.data.tables.reading import OpenTable
from steelyard.data.tables.request import Kind, Wanted
from steelyard.data.tables.selection import Selected, Selection
from steelyard.sources.runner import Runner, Task
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

# These show which spellings are the common ones.
_LEADING_ROWS = 1000
_MOST_LABELS = max(MAX_CLASSES, MAX_GROUPS)
_LABEL_LIMITS = f"{MAX_CLASSES:,} classes or {MAX_GROUPS:,} groups"


@dataclass(frozen=True)
class Glance:
    """What the survey keeps of one piece."""

    file: str
    unit: str
    size: int
    dropped: int
    filtered: int
    # The line and the labels of the leading rows, and of the first row of each label.
    telling: list[tuple[Any, ...]]
    # The rest is taken before rows are dropped: the labels, the numbers of the first and last
    # rows, and each number column's `sum_and_terms`.
    labels: dict[Wanted, list[str]]
    ends: Table
    sums: list[tuple[float, int]]


@dataclass(frozen=True)
class Loader:
    """Reads and checks one piece. It travels to workers."""

    piece: Piece
    stamp: Stamp
    selection: Selection
    # Each wanted column, as the file spells it.
    names: Mapping[Wanted, str]
    notation: Notation
    drop_missing: bool
    # Columns of numbers that some file holds as text, or whose type differs between files.
    widened: frozenset[Wanted]
    settled: Settled

    def cells(self, wanted: Sequence[Wanted]) -> Table:
        return self._complete(self._checked(wanted).table)

    def evidence(self) -> Table:
        numbers = [want for want in self.names if want.kind is Kind.NUMBER]
        return mark_evidence(self._raw(numbers).table, self.notation)

    def glance(self) -> Glance:
        found = self._checked([want for want in self.names if want.kind is not Kind.KEY])
        table, matched = self._complete(found.table), found.size - found.filtered
        numbers = {w: c for w, c in found.table.items() if w.kind is Kind.NUMBER and matched}
        labels = [want for want in self.names if want.kind is Kind.LABEL and matched]
        first = next(iter(table.values()))
        size, (lines,) = len(first.values), first.places.parts
        spellings, telling = {}, [np.arange(min(size, _LEADING_ROWS))]
        for want in labels:
            distinct, values = distinct_labels(found.table[want].values), table[want].values
            if len(distinct) > _MOST_LABELS:
                raise too_many_labels(table[want], _LABEL_LIMITS)
            spellings[want] = distinct.cast(pl.String).to_list()
            if values.head(_LEADING_ROWS).n_unique() < len(distinct):
                telling.append(values.to_physical().arg_unique().to_numpy())
        rows = np.unique(np.concatenate(telling))
        texts = (table[want].values.gather(rows).cast(pl.String) for want in labels)
        return Glance(
            lines.file,
            lines.unit,
            size,
            matched - size,
            found.filtered,
            list(zip(first.places.only(rows).parts[0].numbers, *texts, strict=True)),
            spellings,
            {want: column.only(np.array([0, matched - 1])) for want, column in numbers.items()},
            [sum_and_terms(column) for column in numbers.values()],
        )

    def _raw(self, wanted: Sequence[Wanted]) -> Selected:
        with self.stamp.unchanged():
            return self.selection.read(self.piece, wanted)

    def _checked(self, wanted: Sequence[Wanted]) -> Selected:
        # Which rows are dropped depends on every column.
        found = self._raw(list(self.names) if self.drop_missing else wanted)
        is_empty = found.size == found.filtered
        table = found.table if is_empty else check_cells(found.table, self.notation, self.settled)
        for want in self.widened & table.keys():
            table[want] = table[want].holding(table[want].values.cast(pl.Float64))
        return replace(found, table=table)

    def _complete(self, table: Table) -> Table:
        rows = complete_rows(list(table.values()), self.drop_missing, whole=False)
        return table if rows is None else {want: c.take(rows) for want, c in table.items()}


def surveyed(
    tables: Sequence[OpenTable], wanted: Sequence[Wanted], rows: int, runner: Runner
) -> tuple[list[Loader], list[Glance]]:
    """A loader and a glance for each piece of at most so many rows, in order."""
    files = [(table, file) for table in tables for file in table.files]
    selections = [file.select(wanted, table.options) for table, file in files]
    types = {w: {f.type_of(w) for _, f in files} for w in wanted if w.kind is Kind.NUMBER}
    as_text = {w for w, own in types.items() if not all(dtype.is_numeric() for dtype in own)}
    widened = frozenset(w for w, own in types.items() if len(own) > 1 or own == {pl.String})
    by_file = []
    for (table, file), selection in zip(files, selections, strict=True):
        assert file.pieces is not None
        assert file.stamp is not None
        with file.stamp.unchanged():
            pieces = file.pieces(rows, runner.task_memory)
        if not pieces and not table.may_be_empty(file):
            raise file.no_rows()
        names = {w: next((file.names[i] for i in file.locate(w)), w.name) for w in wanted}
        shared = file.stamp, selection, names, file.notation, table.options.drop_missing, widened
        by_file.append([Loader(piece, *shared, Settled({})) for piece in pieces])
    by_file = [loaders for loaders in by_file if loaders]
    if as_text and not tables[0].options.decimal:
        by_file = list(map(_with_marks, by_file, _each(by_file, Loader.evidence, runner)))
    glances = _glances(by_file, runner)
    settled = list(map(_with_gaps, by_file, glances))
    if any(loaders[0].settled.nan_is_missing for loaders in settled):
        glances = _glances(settled, runner)
    for own in glances:
        _check_sums([glance for glance in own if glance.ends])
    return [one for own in settled for one in own], [one for own in glances for one in own]


def _results(by_file: Sequence[Sequence[Loader]], method: Any, runner: Runner) -> Iterator[Any]:
    tasks = [Task(partial(method, loader)) for loaders in by_file for loader in loaders]
    return runner.results(tasks, "Reading")


def _each(by_file: Sequence[Sequence[Loader]], method: Any, runner: Runner) -> list[list[Any]]:
    return _by_file(by_file, iter(list(_results(by_file, method, runner))))


def _by_file(by_file: Sequence[Sequence[Loader]], results: Iterator[Any]) -> list[list[Any]]:
    return [[next(results) for _ in loaders] for loaders in by_file]


def _glances(by_file: Sequence[Sequence[Loader]], runner: Runner) -> list[list[Glance]]:
    """Each file's glances. Labels that earlier pieces showed are left out, to spare memory."""
    glances, loaders = [], [loader for own in by_file for loader in own]
    told: dict[int, set[str]] = {}
    in_file: dict[tuple[str, Wanted], set[str]] = {}
    leading = 0
    for loader, glance in zip(loaders, _results(by_file, Loader.glance, runner), strict=True):
        telling = []
        for row in glance.telling:
            known = [told.setdefault(i, set()) for i in range(len(row) - 1)]
            if leading < _LEADING_ROWS or not all(map(set.__contains__, known, row[1:])):
                telling.append(row)
                leading += 1
                for own, text in zip(known, row[1:], strict=True):
                    own.add(text)
        labels = {}
        for want, texts in glance.labels.items():
            own = in_file.setdefault((loader.stamp.path, want), set())
            labels[want] = list(set(texts) - own)
            own.update(texts)
        glances.append(replace(glance, telling=telling, labels=labels))
        for want, own in zip(glance.labels, told.values(), strict=False):
            if len(own) > 2 * _MOST_LABELS:
                raise too_many_labels(loader.cells([want])[want], _LABEL_LIMITS)
    return _by_file(by_file, iter(glances))


def _with_marks(loaders: Sequence[Loader], evidence: Sequence[Table]) -> list[Loader]:
    telling = [table for table in evidence if table]
    marks = decimal_marks(stack(telling), loaders[0].notation.semicolons) if telling else {}
    return [replace(loader, settled=Settled(marks)) for loader in loaders]


def _with_gaps(loaders: Sequence[Loader], glances: Sequence[Glance]) -> list[Loader]:
    gaps = frozenset(
        want
        for want in loaders[0].names
        if (texts := [text for glance in glances for text in glance.labels.get(want, ())])
        and has_nan_among_numbers(pl.Series(texts))
    )
    return [replace(own, settled=replace(own.settled, nan_is_missing=gaps)) for own in loaders]


def _check_sums(glances: Sequence[Glance]) -> None:
    if glances:
        ends = stack([glances[0].ends, glances[-1].ends])
        by_column = zip(*(glance.sums for glance in glances), strict=True)
        sums = [(sum(t for t, _ in parts), sum(n for _, n in parts)) for parts in by_column]
        refuse_sums(list(ends.values()), sums)
