"""A plan says what a report estimates, shows and checks. It never says how."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any, NamedTuple, Self

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.data import ByRun, Data
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.content.findings import Finding
from steelyard.content.rows import Listing, Result, counted
from steelyard.support.lazy import cached_property

MOST_RESAMPLED_GROUPS = 100


class Remark(NamedTuple):
    """A finding whose sentence starts in lower case, so that its model's name can lead it."""

    code: str
    model: str | None
    sentence: str
    # The whole of a list that the sentence may cut short.
    names: Sequence[object] = ()


# Reads estimates and comparisons, and says what is worth knowing.
Check = Callable[[Evaluator], Iterable[Remark | Finding]]


@dataclass(frozen=True)
class Fact:
    """Numbers that need no estimate, such as each model's count of false alarms."""

    label: str
    results: Sequence[Result]
    long_title: str = ""


@dataclass(frozen=True)
class Derived:
    """A formula over each model's results of some estimands, such as 1 / precision."""

    label: str
    formula: Callable[..., Result]
    sources: Sequence[Estimand]
    long_title: str = ""


@dataclass(frozen=True)
class Section:
    """One table, or with a breakdown one for each model, with the worst group first."""

    title: str
    items: Sequence[Estimand | Fact | Derived]
    note: str = ""
    by: Breakdown | None = None
    # Those on which each group is tested against the rest, the one that matters most first.
    watched: Sequence[Estimand] = ()
    # Whether even the first of those matters less than another table's.
    is_minor: bool = False
    # Those that resample each group by itself, and so are left out among many groups.
    slow: Sequence[Estimand] = ()
    # The one that says which group is worst, if not the first.
    sorted_by: Estimand | None = None
    # Whether the title leaves it to each label to name its operating point.
    long_labels: bool = False

    @property
    def too_slow(self) -> Sequence[Estimand]:
        return self.slow if self.by and len(self.by.groups) > MOST_RESAMPLED_GROUPS else ()

    @property
    def estimands(self) -> list[Estimand]:
        return [e for e in self.items if isinstance(e, Estimand) and e not in self.too_slow]

    def label_of(self, estimand: Estimand) -> str:
        return estimand.long_label if self.long_labels else estimand.label


@dataclass(frozen=True)
class Case:
    """A table of rows that are worth looking at. Among several models, its title names its own."""

    title: str
    listing: Listing
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Part:
    """A piece of a plan that several tasks may share."""

    sections: Sequence[Section | Case] = ()
    # What the models are compared on, besides the headline.
    compared: Sequence[Estimand] = ()
    # What each model is tested against the baseline on. Where that is in words, a finding tells.
    against_baseline: Mapping[Estimand, str] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    # What was seen while planning.
    remarks: Sequence[Remark] = ()
    # How a metric that the user or a gate names is measured on these predictions.
    resolvers: Sequence[MetricResolver] = ()
    # They go into the JSON. A stored report with other settings is not compared with this one.
    settings: Mapping[str, Any] = field(default_factory=dict)
    method_notes: Sequence[str] = ()
    # What the plots are drawn from, by kind and then by model. None where the rows will be gone.
    plot_data: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def plus(self, *pieces: "Piece") -> Self:
        joined: dict[str, Any] = {}
        every: list[Part] = [self, *map(_as_part, pieces)]
        for name in (each.name for each in fields(Part)):
            values = [getattr(part, name) for part in every]
            if isinstance(values[0], Mapping):
                joined[name] = dict(chain.from_iterable(value.items() for value in values))
            else:
                joined[name] = list(chain.from_iterable(values))
        for kind in joined["plot_data"]:
            each = (part.plot_data.get(kind, {}).items() for part in every)
            joined["plot_data"][kind] = dict(chain.from_iterable(each))
        return replace(self, **joined)


Piece = Part | Section | Case | Remark | Check


def _as_part(piece: Piece) -> Part:
    if isinstance(piece, Part):
        return piece
    if isinstance(piece, Remark):
        return Part(remarks=[piece])
    return Part(checks=[piece]) if callable(piece) else Part(sections=[piece])


@dataclass(frozen=True)
class Plan(Part):
    """Without sections it shows its headline. Without any by group, it shows that by group."""

    data: Data
    title: str
    # What a winner is named on. None where the models cannot be compared.
    headline: Estimand | None
    # What says whether one row is right, or scores it, if not the headline.
    by_row: Estimand | None = None
    # What is measured at the thresholds of the stored report, only to be compared with it.
    at_stored: Sequence[Estimand] = ()
    # The metrics that the user named.
    asked_for: Sequence[Estimand] = ()
    # What has gaps to the rest besides those to a reference group.
    gaps_to_rest: Sequence[Estimand] = ()
    # Within this, an error names its row as the caller counts it.
    naming_rows: Callable[[], AbstractContextManager[None]] = nullcontext

    @cached_property
    def tables(self) -> list[Section]:
        return [section for section in self.sections if isinstance(section, Section)]

    @cached_property
    def estimands(self) -> list[Estimand]:
        """Those that are shown for the whole sample."""
        return [e for section in self.tables if section.by is None for e in section.estimands]


def by_group(data: Data, estimands: Sequence[Estimand], **more: Any) -> list[Section]:
    """The usual section for each breakdown. `more` may say which are `watched` or `slow`."""
    more.setdefault("watched", estimands)
    return [Section(f"By {b.name}, worst first", estimands, by=b, **more) for b in data.breakdowns]


def counts(label: str, name: str, amounts: ByRun[float]) -> Fact:
    return Fact(label, [counted(model, name, runs) for model, runs in amounts.items()])


def left_out(what: str) -> Remark:
    return Remark("left-out", None, f"left out, because the rows were read in chunks: {what}.")
