"""What a report holds. Every rendering is drawn from this."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from steelyard.render.ranks import Rank
from steelyard.results import Change, Contrast, Finding, Result

T = TypeVar("T")


class Deferred(Generic[T]):
    """Rows that are worked out when they are first read, since few readers want them all."""

    def __init__(self, make: Callable[[], Sequence[T]] = tuple) -> None:
        self._make: Callable[[], Sequence[T]] | None = make
        self._rows: Sequence[T] = ()

    @classmethod
    def joined(cls, parts: Sequence["Deferred[T]"]) -> "Deferred[T]":
        return cls(lambda: [row for part in parts for row in part])

    def __iter__(self) -> Iterator[T]:
        if self._make is not None:
            self._rows, self._make = self._make(), None
        return iter(self._rows)

    def __getstate__(self) -> dict[str, Any]:
        return {"_rows": list(self), "_make": None}


@dataclass(frozen=True)
class Section:
    """Results that make one table, each with its label.

    With `by` ("group" or "class") the table has a line for each of those, and a column for each
    label. Otherwise it has a line for each result.
    """

    title: str
    results: Sequence[tuple[str, Result]]
    note: str = ""
    by: str | None = None


@dataclass(frozen=True)
class Listing:
    """A table of cases and not of estimates, such as the commonest confusions."""

    name: str
    title: str
    model: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""


@dataclass(frozen=True)
class Content:
    task: str
    title: str
    rows: int
    models: Sequence[str]
    settings: Mapping[str, Any]
    findings: Sequence[Finding]
    blocks: Sequence[Section | Listing]
    # Each comparison with the label of its metric.
    contrasts: Sequence[tuple[str, Contrast]]
    # The conventions that the numbers follow, a sentence each.
    conventions: Sequence[str]
    # What the plots are drawn from, by kind and then by model.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    # The data files and the command line, if the command made the report.
    files: Sequence[str] = ()
    command: str = ""
    # Each group against the rest or a reference group, and each pair of models within each group.
    gaps: Iterable[Contrast] = ()
    group_contrasts: Iterable[Contrast] = ()
    # Each of several models against the baseline. One model's is among `contrasts`.
    baseline_contrasts: Sequence[Contrast] = ()
    # None unless the report was compared with a stored one.
    changes: Sequence[Change] | None = None
    # The JSON of a report that was loaded, which may hold more than this version reads.
    stored: Mapping[str, Any] | None = None
    # With three or more models, their ranks on the headline metric, best first.
    ranks: Sequence[Rank] = ()

    @property
    def results(self) -> list[Result]:
        return results_in(self.blocks)


def results_in(blocks: Iterable[Section | Listing]) -> list[Result]:
    sections = (block for block in blocks if isinstance(block, Section))
    return [result for section in sections for _, result in section.results]
