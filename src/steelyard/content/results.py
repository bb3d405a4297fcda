"""Every number of a report, by key."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from steelyard.content.keys import THRESHOLD_FROM, UNNAMED, Key
from steelyard.content.rows import (
    Change,
    ChangePoint,
    ComparisonRow,
    Definition,
    Flip,
    FlippedRows,
    Listing,
    MixEffect,
    Rank,
    Result,
    Slice,
)
from steelyard.support.lazy import cached_property

T = TypeVar("T")


class Deferred(Generic[T]):
    """Rows that are worked out when they are first read, since few readers want them all."""

    def __init__(self, make: Callable[[], Iterable[T]]) -> None:
        self._make = make

    @cached_property
    def _rows(self) -> list[T]:
        return list(self._make())

    def __iter__(self) -> Iterator[T]:
        return iter(self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._rows,)


@dataclass(frozen=True)
class Results:
    """Estimates, comparisons and cases. It holds no layout."""

    estimates: Sequence[Result]
    # By `Key.estimand`.
    definitions: Mapping[Key, Definition] = field(default_factory=dict)
    # Each pair of models, or else the one model against the baseline. The headline comes first.
    comparisons: Sequence[ComparisonRow] = ()
    # Each of several models against the baseline.
    baseline_comparisons: Sequence[ComparisonRow] = ()
    # Each pair of models within each group, and each group against the rest or a reference group.
    group_comparisons: Iterable[ComparisonRow] = ()
    gaps: Iterable[ComparisonRow] = ()
    # With three or more models, their ranks on the headline metric, best first.
    ranks: Sequence[Rank] = ()
    # With three or more models, the top one's estimate, which allows for its being chosen.
    best: Result | None = None
    cases: Sequence[Listing] = ()
    # None unless the report was compared with a stored one.
    changes: Sequence[Change] | None = None
    # Each pair of models, and at most one table of the rows behind them, which the JSON lacks.
    flips: Iterable[Flip] = ()
    flipped_rows: Iterable[FlippedRows] = ()
    # The main estimands of each model in each period, which is the key's group, in that order.
    periods: Iterable[Result] = ()
    change_points: Sequence[ChangePoint] = ()
    slices: Sequence[Slice] = ()
    mix_effects: Sequence[MixEffect] = ()

    @cached_property
    def _estimates(self) -> dict[Key, Result]:
        return {result.key: result for result in self.estimates}

    @cached_property
    def _overall(self) -> dict[Key, ComparisonRow]:
        return {row.key: row for row in (*self.baseline_comparisons, *self.comparisons)}

    @cached_property
    def _in_groups(self) -> dict[Key, ComparisonRow]:
        return {row.key: row for row in self.group_comparisons}

    @cached_property
    def _gaps(self) -> dict[Key, ComparisonRow]:
        return {row.key if row.b is None else row.key.versus(str(row.b)): row for row in self.gaps}

    @cached_property
    def over_time(self) -> dict[Key, dict[str, list[Result]]]:
        """The periods by estimand and then by model."""
        series: dict[Key, dict[str, list[Result]]] = {}
        for result in self.periods:
            by_model = series.setdefault(result.key.estimand, {})
            by_model.setdefault(str(result.model), []).append(result)
        return series

    def __getitem__(self, key: Key) -> Result:
        return self._estimates[key]

    def get(self, key: Key) -> Result | None:
        return self._estimates.get(key)

    def comparison(self, key: Key) -> ComparisonRow | None:
        """Of two models in this very order, or of a model and the baseline."""
        return (self._overall if key.group is None else self._in_groups).get(key)

    def gap(self, key: Key) -> ComparisonRow | None:
        """`key.against` is None for the other rows, or the reference group as text."""
        return self._gaps.get(key)

    def definition(self, key: Key) -> Definition:
        general = Key(key.metric, key.at.without("class", THRESHOLD_FROM))
        known = self.definitions.get(key.estimand) or self.definitions.get(general)
        return known or Definition(key.metric.replace("_", " "))

    def label(self, key: Key) -> str:
        return self.definition(key).label

    def full_label(self, key: Key) -> str:
        """With the class, the group and the stored threshold that it is measured at."""
        label = self.label(key)
        more = [f"class {key.at['class']}"] if "class" in key.at and ", class " not in label else []
        if THRESHOLD_FROM in key.at:
            more += ["at the stored threshold"]
        more += [] if key.group is None else [f"{key.breakdown or UNNAMED} {key.group}"]
        return f"{label} ({', '.join(more)})" if more else label

    @cached_property
    def metric_names(self) -> list[str]:
        return list(dict.fromkeys(result.key.metric for result in self.estimates))
