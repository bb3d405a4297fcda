"""The kinds of rows that a report's results are made of."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from steelyard.content.keys import At, Key
from steelyard.results import Comparison
from steelyard.support.arrays import Floats, Label

COUNT = "count"
Side = Literal["a", "b"]


class Result(NamedTuple):
    """One number. A count or a threshold has no bounds."""

    key: Key
    value: float
    low: float | None = None
    high: float | None = None
    method: str | None = None
    n: float | None = None
    baseline: float | None = None
    standard_error: float | None = None
    caveat: str | None = None
    # The rows behind `n`, which with weights is their sum.
    observations: int | None = None
    # What is told beside the key: a chosen threshold, and whether training saw the group.
    tags: Mapping[str, Any] = At()
    # A count or a threshold in each training run. `value` is the first.
    runs: Sequence[float] = ()

    @property
    def model(self) -> str | None:
        return self.key.model

    @property
    def metric(self) -> str:
        return self.key.metric

    @property
    def group(self) -> Label:
        return self.key.group

    @property
    def at(self) -> dict[str, Any]:
        return {**self.key.at, **self.tags}

    @property
    def bounds(self) -> list[float]:
        """Empty where it has no interval, or that is undefined."""
        return [end for end in (self.low, self.high) if end is not None and not math.isnan(end)]

    @property
    def has_chosen_threshold(self) -> bool:
        return "threshold" in self.tags


class ComparisonRow(NamedTuple):
    """The value at `key` minus that of `key.against`."""

    key: Key
    test: Comparison
    p_adjusted: float
    # None where the data cannot tell.
    winner: Side | None = None
    tags: Mapping[str, Any] = At()

    @property
    def a(self) -> Any:
        return self.key.model

    @property
    def b(self) -> Any:
        return self.key.against

    @property
    def winner_and_loser(self) -> tuple[Any, Any]:
        return (self.a, self.b) if self.winner == "a" else (self.b, self.a)


class Change(NamedTuple):
    """A model now, against a model of a stored report. It is "a" that got better."""

    row: ComparisonRow
    value: float
    stored_value: float
    # The rows behind the stored value, where its group is no longer there.
    vanished: int | None = None


class Definition(NamedTuple):
    """What a metric's numbers mean, for whoever reads them without the metric at hand."""

    # The title that can stand alone, as in "recall at 1% budget".
    label: str
    # None where no direction is better, as for the share flagged.
    better: Literal["higher", "lower", "nearer"] | None = None
    # With "nearer", the best value.
    best: float | None = None
    # The value that 100% stands for, if a percent means anything.
    full_scale: float | None = None
    # The metric's own name, where the user called its results something else.
    function: str | None = None

    def prefers(self, first: float, second: float) -> bool:
        if self.best is not None:
            return abs(first - self.best) < abs(second - self.best)
        return first < second if self.better == "lower" else first > second


@dataclass(frozen=True)
class Rank:
    """1 is the best, and equal values share a rank. A model without a value has none."""

    result: Result
    rank: int | None = None
    low: int | None = None
    high: int | None = None

    @property
    def model(self) -> str:
        return str(self.result.model)

    @property
    def places(self) -> str:
        """The range as people read it: 2–5, or 2 if there is no doubt."""
        return "–".join(str(end) for end in dict.fromkeys((self.low, self.high)) if end)


@dataclass(frozen=True)
class Listing:
    """A table of cases and not of estimates, such as the commonest confusions."""

    name: str
    model: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


class ChangePoint(NamedTuple):
    """A model's values before a period, which is the key's group, and from it on."""

    key: Key
    before: float
    after: float
    p_value: float


class Flip(NamedTuple):
    """How many rows model a has right and b wrong (`lost`), and the reverse (`gained`).

    With graded scores, these are the rows on which b scores worse than a, and better.
    """

    a: str
    b: str
    lost: int
    gained: int
    # The estimand that says what a right row is.
    key: Key


@dataclass(frozen=True, eq=False)
class FlippedRows:
    """The rows on which the models differ most, with each model's scores on them."""

    label: str
    higher_is_better: bool
    ids: Sequence[str]
    scores: Mapping[str, Floats]


class Slice(NamedTuple):
    """Rows on which `key.model` does worse than on the rest, or worse than `key.against` does."""

    # As --where takes it.
    rule: str
    key: Key
    n: int
    # The model's value in the slice and on the other rows, and the other model's in the slice.
    value: float
    rest: float
    against_value: float | None
    # From `against_value` if there is one, and else from `rest`.
    difference: float
    low: float
    high: float
    p_adjusted: float


class MixEffect(NamedTuple):
    """A mean's change since a stored report, in two parts. `key.breakdown` names the groups."""

    key: Key
    difference: float
    mix: float
    within: float


class GateRow(NamedTuple):
    """One gate on one model or group. `value` is the number that it read."""

    gate: str
    key: Key
    value: float
    passed: bool
    # The number in words, and what it is of.
    message: str
    p_adjusted: float = math.nan

    @property
    def sentence(self) -> str:
        return f"'{self.gate}' {'holds' if self.passed else 'fails'}: {self.message}."


def counted(model: str | None, name: str, runs: Sequence[float], **fields: Any) -> Result:
    """A count, from its value in each training run. `fields` are `at` and `tags`."""
    amounts = [int(value) if value == int(value) else float(value) for value in runs]
    key = Key(name, At(fields.pop("at", {})), model)
    return Result(key, amounts[0], method=COUNT, runs=amounts * (len(amounts) > 1), **fields)
