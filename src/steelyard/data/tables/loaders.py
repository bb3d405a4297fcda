"""Pieces that load as the whole file would, once a survey has settled what one cannot tell."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.tables.cells import (
    MOST_LABELS,
    Settled,
    check_cells,
    distinct_labels,
    mark_evidence,
    nan_among_numbers,
    scalars,
    too_many_labels,
)
from steelyard.data.tables.columns import Table, stack, take
from steelyard.data.tables.incomplete_rows import complete_rows, count_incomplete, fill_ignored
from steelyard.data.tables.numbers import decimal_marks, may_have_decimal_commas
from steelyard.data.tables.pieces import Piece, Stamp
from steelyard.data.tables.reading import OpenTable, may_be_empty
from steelyard.data.tables.request import Condition, DecimalMark, Field, Kind, ReadOptions
from steelyard.data.tables.selection import OpenFile, Selected, Selection
from steelyard.data.tables.stray_rows import refuse_sums, sum_and_terms
from steelyard.sources.runner import Runner, Task

# These show which spellings are the common ones.
_LEADING_ROWS = 1000


@dataclass(frozen=True)
class Glance:
    """What the survey keeps of one piece."""

    file: str
    unit: str
    size: int
    dropped: int
    # Of those, the rows without each model's prediction.
    lacking: list[int]
    filtered: int
    occurring: frozenset[Condition]
    # The line and the labels of the leading rows, and of the first row of each label.
    telling: list[tuple[Any, ...]]
    # The rest is taken before rows are dropped: each label column's `nan_among_numbers`, the
    # numbers of the first and last rows, and each number column's `sum_and_terms`.
    labels: dict[Field, tuple[bool, bool]]
    ends: Table
    sums: list[tuple[float, int]]


@dataclass(frozen=True)
class Loader:
    """Reads and checks one piece. It travels to workers."""

    piece: Piece
    stamp: Stamp
    selection: Selection
    # Each wanted column, as the file spells it.
    names: Mapping[Field, str]
    # The columns of each model.
    models: Sequence[Sequence[Field]]
    options: ReadOptions
    # Columns of numbers that some file holds as text, or whose type differs between files.
    widened: frozenset[Field]
    # Whether the file may hold a totals row, which only the sums of its numbers can show.
    needs_sums: bool
    # None until the decimal marks have been looked for. Most files need only a point.
    settled: Settled | None = None

    def cells(self, wanted: Sequence[Field]) -> Table:
        return self._complete(self._checked(self._raw(self._needed(wanted))).table)

    def evidence(self) -> Table:
        numbers = [want for want in self.names if want.kind is Kind.NUMBER]
        return mark_evidence(self._raw(numbers, as_text=True).table, self.selection.notation)

    def glance(self) -> Glance | None:
        """None if the decimal marks must be settled first."""
        kinds = (Kind.LABEL, Kind.NUMBER) if self.needs_sums else (Kind.LABEL,)
        wanted = [want for want in self.names if want.kind in kinds] or list(self.names)[:1]
        raw = self._raw(self._needed(wanted))
        cells = (scalars(column) for want, column in raw.table.items() if want.kind is Kind.NUMBER)
        if self.settled is None and any(map(may_have_decimal_commas, cells)):
            return None
        checked = self._checked(raw)
        table, matched = self._complete(checked.table), checked.size - checked.filtered
        numbers = {w: c for w, c in checked.table.items() if w.kind is Kind.NUMBER}
        numbers = numbers if matched and self.needs_sums else {}
        labels = [want for want in self.names if want.kind is Kind.LABEL and matched]
        first = next(iter(table.values()))
        size, (lines,) = len(first.values), first.places.parts
        gaps, telling = {}, [np.arange(min(size, _LEADING_ROWS))]
        for want in labels:
            distinct, values = distinct_labels(checked.table[want].values), table[want].values
            if len(distinct) > MOST_LABELS:
                raise too_many_labels(table[want])
            gaps[want] = nan_among_numbers(distinct.cast(pl.String))
            if values.head(_LEADING_ROWS).n_unique() < len(distinct):
                telling.append(values.to_physical().arg_unique().to_numpy())
        rows = np.unique(np.concatenate(telling))
        texts = (table[want].values.gather(rows).cast(pl.String) for want in labels)
        return Glance(
            lines.file,
            lines.unit,
            size,
            matched - size,
            [count_incomplete(c for w, c in checked.table.items() if w in m) for m in self.models],
            checked.filtered,
            checked.occurring,
            list(zip(first.places.only(rows).parts[0].numbers, *texts, strict=True)),
            gaps,
            {want: column.only(np.array([0, matched - 1])) for want, column in numbers.items()},
            [sum_and_terms(column) for column in numbers.values()],
        )

    def _needed(self, wanted: Sequence[Field]) -> Sequence[Field]:
        # Which rows are dropped depends on every column.
        if self.options.drop_missing:
            return list(self.names)
        return list(dict.fromkeys([*wanted, *(self.options.ignored or ())[:1]]))

    def _raw(self, wanted: Sequence[Field], as_text: bool = False) -> Selected:
        marks = self.settled.marks.values() if self.settled else ()
        as_text = as_text or DecimalMark.COMMA in (self.selection.notation.decimal, *marks)
        piece = partial(_as_text, self.piece) if as_text else self.piece
        with self.stamp.unchanged():
            return self.selection.read(piece, wanted)

    def _checked(self, raw: Selected) -> Selected:
        settled, notation = self.settled or Settled({}), self.selection.notation
        is_empty = raw.size == raw.filtered
        table = raw.table if is_empty else check_cells(raw.table, notation, settled)
        for want in self.widened & table.keys():
            table[want] = table[want].holding(table[want].values.cast(pl.Float64))
        if (ignored := self.options.ignored) and not is_empty:
            table = fill_ignored(table, table[ignored[0]], ignored[1])
        return replace(raw, table=table)

    def _complete(self, table: Table) -> Table:
        rows = complete_rows(list(table.values()), self.options.drop_missing, whole=False)
        return table if rows is None else take(table, rows)


def surveyed(
    tables: Sequence[OpenTable],
    wanted: Sequence[Field],
    models: Sequence[Sequence[Field]],
    rows: int,
    runner: Runner,
) -> tuple[list[Loader], list[Glance]]:
    """A loader and a glance for each piece of at most so many rows, in order."""
    loaders = list(_loaders(tables, wanted, models, rows, runner.task_memory))
    has_numbers = any(want.kind is Kind.NUMBER for want in wanted)
    glances = None
    if not (has_numbers and any(loader.selection.notation.semicolons for loader in loaders)):
        glances = _glances(loaders, runner)
    if glances is None:
        evidence = _by_file(loaders, _results(loaders, Loader.evidence, runner))
        loaders = [each for of_file in evidence for each in _with_marks(*of_file)]
        glances = _glances(loaders, runner) or []
    loaders = [each for of_file in _by_file(loaders, glances) for each in _with_gaps(*of_file)]
    if any(loader.settled and loader.settled.nan_is_missing for loader in loaders):
        glances = _glances(loaders, runner) or []
    for _, of_file in _by_file(loaders, glances):
        if of_file := [glance for glance in of_file if glance.ends]:
            sums = np.sum([glance.sums for glance in of_file], axis=0).tolist()
            refuse_sums(list(stack([of_file[0].ends, of_file[-1].ends]).values()), sums)
    return loaders, glances


def _loaders(
    tables: Sequence[OpenTable],
    wanted: Sequence[Field],
    models: Sequence[Sequence[Field]],
    rows: int,
    memory: int,
) -> Iterator[Loader]:
    files = [(t, file, file.select(wanted, t.options.where)) for t in tables for file in t.files]
    types = {w: {f.type_of(w) for _, f, _ in files} for w in wanted if w.kind is Kind.NUMBER}
    widened = frozenset(w for w in types if len(types[w]) > 1 or types[w] == {pl.String})
    for table, file, selection in files:
        assert file.pieces is not None
        assert file.stamp is not None
        with file.stamp.unchanged():
            pieces = file.pieces(rows, memory)
            if not pieces and not may_be_empty(file.path, table.path):
                raise file.no_rows()
            needs_sums = bool(types) and _may_hold_totals(file, selection, list(types))
        names = {w: next((file.names[i] for i in file.locate(w)), w.name) for w in wanted}
        shared = file.stamp, selection, names, models, table.options, widened, needs_sums
        yield from (Loader(piece, *shared) for piece in pieces)


def _as_text(piece: Piece, positions: Mapping[Field, int]) -> Table:
    """A piece whose numbers are not parsed, since 1.100 may be more than a thousand."""
    asked = {w: replace(w, kind=Kind.KEY) if w.kind is Kind.NUMBER else w for w in positions}
    cells = piece({asked[want]: position for want, position in positions.items()})
    return {want: cells[asked[want]] for want in positions}


def _may_hold_totals(file: OpenFile, selection: Selection, numbers: Sequence[Field]) -> bool:
    """Spares a pass over stored numbers unless an end row is larger than all the rows near it."""
    if file.ends is None or selection.conditions:
        return True
    if not all(file.type_of(want).is_numeric() for want in numbers):
        return True
    for piece, end in zip(file.ends(), (0, -1), strict=True):
        for column in selection.read(piece, numbers).table.values():
            sizes = column.values.cast(pl.Float64).abs()
            if len(sizes) and (sizes >= (sizes[end] or 0)).sum() == 1:
                return True
    return False


def _results(loaders: Sequence[Loader], method: Any, runner: Runner) -> Iterator[Any]:
    return runner.results([Task(partial(method, loader)) for loader in loaders], "Reading")


def _by_file(loaders: Sequence[Loader], results: Iterable[Any]) -> list[tuple[Any, ...]]:
    """Each file's loaders, and their results."""
    files = groupby(zip(loaders, results, strict=True), lambda pair: pair[0].stamp)
    return [tuple(zip(*pairs, strict=True)) for _, pairs in files]


def _glances(loaders: Sequence[Loader], runner: Runner) -> list[Glance] | None:
    """Labels that earlier pieces showed are left out, to spare memory."""
    glances, leading = [], 0
    known: dict[Field, set[str]] = {}
    for loader, glance in zip(loaders, _results(loaders, Loader.glance, runner), strict=True):
        if glance is None:
            return None
        telling, told = [], [known.setdefault(want, set()) for want in glance.labels]
        for row in glance.telling:
            if leading < _LEADING_ROWS or not all(map(set.__contains__, told, row[1:])):
                telling.append(row)
                leading += 1
                for spellings, text in zip(told, row[1:], strict=True):
                    spellings.add(text)
        glances.append(replace(glance, telling=telling))
        for want in glance.labels:
            if len(known[want]) > 2 * MOST_LABELS:
                raise too_many_labels(loader.cells([want])[want])
    return glances


def _with_marks(loaders: Sequence[Loader], evidence: Sequence[Table]) -> list[Loader]:
    telling, notation = [table for table in evidence if table], loaders[0].selection.notation
    marks = decimal_marks(stack(telling), notation.semicolons) if telling else {}
    return [replace(loader, settled=Settled(marks)) for loader in loaders]


def _with_gaps(loaders: Sequence[Loader], glances: Sequence[Glance]) -> list[Loader]:
    signs = [pair for glance in glances for pair in glance.labels.items()]
    marked = frozenset(want for want, (has_mark, _) in signs if has_mark)
    gaps = marked - {want for want, (_, are_numbers) in signs if not are_numbers}
    settled = replace(loaders[0].settled or Settled({}), nan_is_missing=gaps)
    return [replace(loader, settled=settled) for loader in loaders]
