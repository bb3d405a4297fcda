"""The one address of a number, for gates, `report[...]`, flat names and stored reports."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

from steelyard.support.arrays import Label

# The name of groups that were given without one.
UNNAMED = "group"
# The setting that marks new scores which are judged at the threshold of a stored report.
THRESHOLD_FROM = "threshold_from"

Row = TypeVar("Row", bound=tuple[Any, ...])


class At(dict[str, Any]):
    """The settings that a number was measured at, such as a budget. Never changed once made."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def without(self, *names: str) -> "At":
        return At({name: value for name, value in self.items() if name not in names})


class Key(NamedTuple):
    """A threshold that was chosen from data differs by model and by run, and is no part of it."""

    metric: str
    at: At = At()
    # None for a fact about the data, such as the prevalence.
    model: str | None = None
    # In a difference, the other model or group. None is the baseline, or the other rows.
    against: Any = None
    # The name of the column that `group` is a value of.
    breakdown: str | None = None
    group: Label = None

    @property
    def estimand(self) -> "Key":
        """What is measured, whatever the model and the group."""
        return Key(self.metric, self.at)

    @property
    def is_whole(self) -> bool:
        """Whether it is of all the rows, and not of one group or class."""
        return self.group is None and "class" not in self.at

    def versus(self, against: Any) -> "Key":
        return self._replace(against=against)

    def reversed(self) -> "Key":
        return self._replace(model=self.against, against=self.model)


def named_tuples(kind: type[Row], *columns: Iterable[Any]) -> list[Row]:
    """Named tuples from a column for each field, without a Python call for each of many rows."""
    return list(map(tuple.__new__, repeat(kind), zip(*columns, strict=False)))
