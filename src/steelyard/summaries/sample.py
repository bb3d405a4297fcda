"""One model's rows in a source, and the totals and summary that they add up to."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from steelyard.sources.chunk import GROUPS, Chunk
from steelyard.sources.source import MemorySource, Source
from steelyard.summaries.terms import (
    CLASSES,
    WEIGHT,
    Key,
    Rows,
    Term,
    Totals,
    UnitTable,
    resampled_totals,
)
from steelyard.support.arrays import Array, Floats, Ints
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property
from steelyard.support.parallel import in_threads, spans

S = TypeVar("S")
R = TypeVar("R", bound=Rows)
T = TypeVar("T")

# From how often each unit was drawn (resamples × units) to a summary with that leading axis.
Tally = Callable[[Array], Any]

# The keys and powers of the totals that each sample lacks.
LackingTotals = Mapping["Sample[Any, Any]", Sequence[tuple[Key, int]]]

# Terms are summed a cache-sized run at a time, and a batch of runs goes to one thread.
_RUN_VALUES = 1 << 17
_RUNS_A_BATCH = 4
# The most numbers in a summary by group.
MOST_TOTALS = 1 << 24


class Cells(NamedTuple):
    """Sets of observations that no metric can tell apart, and each model's tally of them."""

    sizes: Ints
    tallies: Sequence[Tally]
    true_class: Ints


class Units(NamedTuple):
    """What is drawn whole in a resample. A unit of several identical rows is drawn row by row."""

    size: int
    of_rows: Callable[[Chunk], Ints]
    # Whether `of_rows` needs the clusters, and whether a unit's counts are drawn with it.
    names: tuple[str, ...] = ()
    with_counts: bool = True


class Summary(ABC):
    """A public summary. Those of separate batches add up, with `+` and `sum()`."""

    @abstractmethod
    def _plus(self, other: Self) -> Self: ...

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        return self._plus(other)

    def __radd__(self, other: int) -> Self:
        return self if isinstance(other, int) and other == 0 else NotImplemented


def check_same_setting(name: str, first: object, second: object) -> None:
    if first != second:
        raise InputError(
            f"summaries made with different settings cannot be added: {first!r} and {second!r}. "
            "Summarise every batch in the same way.",
            name,
        )


class Sample(ABC, Generic[R, S]):
    """`read` takes the model's rows from the columns `names` of a chunk."""

    # Totals that are found together when a pass over the rows is costly.
    usual_keys: Sequence[Key] = ()
    # The keys of terms to which a row adds nothing but its weight, in one place.
    cell_keys: Sequence[Key] = WEIGHT, CLASSES
    # The classes of the truth, if it has any, and about how many totals the summary has.
    classes: tuple[Any, ...] = ()
    width = 1
    # False where a summary of weighted rows stands in for them.
    has_rows = True
    has_influence = thread_safe = True
    is_ranking = False
    slow_to_resample = False
    # Whether many models read the same few wide terms, in memory. They then do without skewness.
    has_sparse_terms = False
    # False where a row says something of some models and nothing of the others.
    scores_every_row = True
    # Whether every group's summary can be made at once, from totals with an axis of groups.
    adds_by_group = True
    # The cached work that does not hold for a view of the rows.
    of_own_rows: Sequence[str] = ("summary",)

    def __init__(self, source: Source, read: Callable[[Chunk], R], names: Sequence[str]) -> None:
        self.source, self.read, self.names = source, read, tuple(names)
        self.group_count: int | None = None
        self._totals: dict[tuple[Key, int], Floats] = {}

    def rows(self, chunk: Chunk) -> R:
        return chunk.read(self.read)

    def term(self, rows: R, key: Key) -> Term:
        return rows.term(key)

    def each(self, function: Callable[[Chunk, R], T], more: Sequence[str] = ()) -> Iterator[T]:
        """A function of each chunk and its rows, with `more` columns loaded."""
        return self.source.each(partial(_with_rows, self, function), [*self.names, *more])

    @property
    def rows_in_memory(self) -> R | None:
        return self.rows(self.source.chunk) if self.source.in_memory else None

    def lasting(self) -> Any:
        """What a report may keep of it for its plots: itself, unless the rows will be gone."""
        return self if self.source.in_memory else None

    def kept_rows(self) -> R | None:
        """The rows with their weights, for a report to keep. None if they will be gone."""
        if not self.source.in_memory:
            return None
        rows = copy.copy(self.rows(self.source.chunk))
        vars(rows)["weights"] = self.source.chunk.mass()
        return rows

    @abstractmethod
    def summary_from(self, totals: Totals) -> S: ...

    @cached_property
    def summary(self) -> S:
        return self._summarise()

    def _summarise(self) -> S:
        return self.summary_from(self.total)

    def total(self, key: Key, power: int = 1) -> Floats:
        """The totals under a key, with weights raised to a power. Power 0 counts observations."""
        power = power if self.source.weighted else 1
        if (key, power) not in self._totals:
            self._add_up({self: list(dict.fromkeys([(key, power), *self._usual_totals()]))})
        return self._totals[key, power]

    def know(self, key: Key, power: int, totals: Floats) -> None:
        self._totals[key, power] = totals

    def _usual_totals(self) -> list[tuple[Key, int]]:
        if self.source.in_memory:
            return []
        usual = [(key, 1) for key in self.usual_keys if self.fits]
        usual += [(self._class_key, p) for p in (range(3) if self.source.weighted else [1])]
        return [pair for pair in dict.fromkeys(usual) if pair not in self._totals]

    @staticmethod
    def prepare(samples: Iterable["Sample[Any, Any]"]) -> None:
        """Find the usual totals of samples that share a source, all in one pass."""
        alike = {sample.read: sample for sample in samples if sample.usual_keys}
        if wanted := {model: keys for model in alike.values() if (keys := model._usual_totals())}:
            Sample._add_up(wanted)

    @staticmethod
    def _add_up(wanted: LackingTotals) -> None:
        first = next(iter(wanted))
        names = [name for sample in wanted for name in sample.names]
        names += [GROUPS] * (first.group_count is not None)
        places = [(sample, *pair) for sample, keys in wanted.items() for pair in keys]
        totals: list[Any] = [0] * len(places)
        for parts in first.source.each(partial(_totals_of_each, wanted), names):
            totals = [total + part for total, part in zip(totals, parts, strict=True)]
        for (sample, key, power), total in zip(places, totals, strict=True):
            sample.know(key, power, total)

    @property
    def fits(self) -> bool:
        """Whether the whole summary can be held for every group at once."""
        return self.width * (self.group_count or 0) <= MOST_TOTALS

    @property
    def _class_key(self) -> Key:
        return CLASSES if self.classes and self.fits else WEIGHT

    def class_totals(self, power: int) -> Floats:
        """`total` for each true class, or for all rows as one where there are no classes."""
        return self.total(self._class_key, power)

    def flag_totals(self) -> Floats | None:
        """With two classes, FP, FN, TN and TP for each power of the weights from 0 to 2."""
        return None

    def unseen_pull(
        self, gradient: dict[Key, Floats], share: Floats
    ) -> tuple[Floats, Floats] | None:
        """How far a row of weight 1 of each true class could move a value down, and up.

        The value is a `share` of its range, and a pull is a share of the way to that end.
        """
        return None

    def with_heavy_error(self, typical: Floats) -> S | None:
        """The summary with half a row more of the worst kind, if gradients misjudge that.

        `typical` is the weight of a row of each true class.
        """
        return None

    def expect(self, key: Hashable, question: Callable[[Any], Any]) -> None:
        """Hear what will be asked of the summary, where that spares a pass over the rows."""

    def on(self, source: Source, *, by_group: bool = False) -> Self:
        """The same model on a view of the source. By group, totals get a leading axis."""
        sample = copy.copy(self)
        for name in self.of_own_rows:
            vars(sample).pop(name, None)
        sample.source, sample._totals = source, {}
        sample.group_count = len(source.groups or ()) if by_group else None
        return sample

    def by_group(self, source: Source, others: Sequence[Any]) -> "list[Part] | None":
        """This model and the others by the groups of a view of their source, if that can be."""
        if not self.adds_by_group:
            return None
        samples = [sample.on(source, by_group=True) for sample in (self, *others)]
        return [(np.arange(len(source.groups or ())), samples)]

    def stratified(self, gradient: dict[Key, Floats]) -> dict[Key, Floats]:
        """The gradient times √(n / (n − 1)) for the n rows of each class, where it is by class."""
        return gradient

    def for_influence(self) -> "Sample[Any, S]":
        """The same model as a sample whose summary is made of totals of its terms."""
        return self

    def row_order(self) -> Ints | None:
        """A key for each row in memory, in whose order a resample reads them most quickly."""
        return None

    @property
    def has_exact_cells(self) -> bool:
        return True

    def cells(self, others: Sequence[Any]) -> Cells | None:
        """The cells of independent rows under this model and the others, if they are few."""
        return None

    def unit_tables(self, units: Units) -> Callable[[Key], UnitTable]:
        @cache
        def tables_of(keys: tuple[Key, ...]) -> dict[Key, UnitTable]:
            names, tables = [*self.names, *units.names], dict[Key, UnitTable]()
            for parts in self.source.each(partial(_tables_of, self, keys, units), names):
                tables = {k: tables[k] + part if tables else part for k, part in parts.items()}
            return tables

        read = () if self.source.in_memory else tuple(key for key, _ in self._totals)
        return lambda key: tables_of(read if key in read else (key,))[key]

    def tally(self, units: Units) -> tuple[Tally, int]:
        """Prepare to resample units. Also say about how many numbers one resample goes through."""
        tables = self.unit_tables(units)

        def tally(drawn: Array) -> S:
            return self.summary_from(resampled_totals(tables, drawn))

        return tally, max(units.size, min(self.source.size, self.width * units.size))

    def joined(self, other: Self) -> "Sample[Any, S]":
        """This model's rows and then the other's, both in memory."""
        chunk = self.source.chunk
        sample = self.on(both := twice(chunk))
        sample.read = both.chunk.hold(self.rows(chunk).joined(other.rows(chunk)))
        return sample

    def __copy__(self) -> Self:
        sample = object.__new__(type(self))
        vars(sample).update(vars(self))
        return sample

    def __getstate__(self) -> dict[str, Any]:
        # A worker needs to know only how to read a chunk.
        in_memory = isinstance(vars(self).get("source"), MemorySource)
        left = ["summary"] if in_memory else ["summary", "source", "_totals"]
        return {name: value for name, value in vars(self).items() if name not in left}


# Some groups by their numbers, and each model's sample of just those.
Part = tuple[Ints, Sequence[Sample[Any, Any]]]


def twice(chunk: Chunk) -> MemorySource:
    columns = {"sample_weight": chunk.weights, "counts": chunk.counts, "rows": np.ones(len(chunk))}
    return MemorySource(Chunk({n: np.tile(c, 2) for n, c in columns.items() if c is not None}))


def rows_are_gone() -> InputError:
    problem = "this summary no longer holds the rows that this needs. Pass the two arrays."
    return InputError(problem, "y_true")


def _with_rows(sample: Sample[R, Any], function: Callable[[Chunk, R], T], chunk: Chunk) -> T:
    return function(chunk, sample.rows(chunk))


def _totals_of_each(wanted: LackingTotals, chunk: Chunk) -> list[Any]:
    return [total for sample, keys in wanted.items() for total in _totals_of(sample, keys, chunk)]


def _totals_of(
    sample: Sample[R, Any], wanted: Sequence[tuple[Key, int]], chunk: Chunk
) -> list[Any]:
    rows, count = sample.rows(chunk), sample.group_count
    groups = None if count is None else chunk.groups
    masses = {power: chunk.mass(power) for _, power in wanted}
    if wanted == [(WEIGHT, 1)] and masses[1] is None and count is None:
        return [np.array([len(rows)], np.float64)]

    def of_run(run: slice) -> list[Floats]:
        part, run_totals = rows[run], []
        for key, powers in groupby(wanted, itemgetter(0)):
            term = sample.term(part, key)
            for mass in (masses[power] for _, power in powers):
                mass = None if mass is None else mass[run]
                if groups is None or count is None:
                    run_totals.append(term.totals(mass, len(part)))
                else:
                    run_totals.append(term.totals_by(groups[run], count, mass))
        return run_totals

    def added(parts: Iterator[list[Floats]]) -> list[Floats]:
        with np.errstate(all="ignore"):
            totals = next(parts)
            for part in parts:
                totals = [total + more for total, more in zip(totals, part, strict=True)]
        return totals

    # Sums by group or with weights go through numbers of 8 bytes.
    is_plain = groups is None and all(mass is None for mass in masses.values())
    row_bytes = max(1 if is_plain else 8, *(column[0].nbytes for column in rows.columns.values()))
    runs = spans(len(rows), max(8 * _RUN_VALUES // row_bytes, 4 * sample.width * (count or 1)))
    batches = [runs[batch] for batch in spans(len(runs), _RUNS_A_BATCH)]
    return added(in_threads(lambda batch: added(map(of_run, batch)), batches))


def _tables_of(
    sample: Sample[R, Any], keys: Sequence[Key], units: Units, chunk: Chunk
) -> dict[Key, UnitTable]:
    rows, unit_of_row = sample.rows(chunk), units.of_rows(chunk)
    mass = chunk.mass() if units.with_counts else chunk.weights
    return {k: UnitTable.of(sample.term(rows, k), mass, unit_of_row, units.size) for k in keys}
