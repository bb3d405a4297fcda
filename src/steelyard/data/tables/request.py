"""What a command asks of the reader. Light to import, so that the command starts quickly."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import Enum, StrEnum, auto


class Kind(Enum):
    """How a column's cells are read."""

    NUMBER = auto()
    LABEL = auto()  # A few distinct values: classes, groups, models.
    KEY = auto()  # Up to one value a row: ids, clusters.
    FEATURE = auto()  # Numbers if all are, or else names. Missing is NaN or empty.
    REFERENCE = auto()  # A transcript; an empty cell is a missing value.
    HYPOTHESIS = auto()  # A transcript; an empty cell has no words.
    LABEL_SET = auto()  # Any number of labels; an empty cell has none.
    SENTENCE = auto()  # Tags or spans. A stored list is read as Python prints it.


LISTING_KINDS = (Kind.LABEL_SET, Kind.REFERENCE, Kind.SENTENCE)
# A stored list of labels or references is read as a text with this before each of its items.
LIST_MARK = "\x1f"
# A stored null among hypotheses. It is scored as a text of no words, and counted as lacking.
NULL_TEXT = "\x1e"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class LetterCase(StrEnum):
    IGNORE = "ignore"
    KEEP = "keep"


@dataclass(frozen=True)
class Field:
    """A column that is asked for: its name, how to read it, and the flag that named it."""

    name: str
    kind: Kind
    flag: str
    # Whether, among these numbers, "pass" is 1 and "fail" is 0.
    takes_verdicts: bool = False


def may_be_all_empty(wanted: Collection[Field], columns: int) -> bool:
    """Whether a row of empty cells is a case, as it is where every column lists labels."""
    return len(wanted) == columns and all(want.kind is Kind.LABEL_SET for want in wanted)


@dataclass(frozen=True)
class Condition:
    """One test of --where, such as age>=65."""

    column: Field
    operator: str
    value: str
    # What "a=x & b=y" means if there is no column b: that a holds "x & b=y".
    unsplit: "Condition | None" = None

    @property
    def text(self) -> str:
        return f"{self.column.name}{self.operator}{self.value}"

    @property
    def compares(self) -> bool:
        return self.operator not in ("=", "!=")

    @property
    def is_day(self) -> bool:
        return re.fullmatch(r"\d{4}-\d\d-\d\d", self.value) is not None

    @property
    def number(self) -> float:
        """A day counts from 1970."""
        if self.is_day:
            return (date.fromisoformat(self.value) - date(1970, 1, 1)).days
        # A float would round a long whole number, such as a time in nanoseconds.
        is_whole = self.value.lstrip("-").isdecimal() and abs(float(self.value)) < 2**63
        return int(self.value) if is_whole else float(self.value)


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: DecimalMark | None = None
    no_header: bool = False
    records: str | None = None  # The dotted path to the rows within a JSON document.
    missing: tuple[str, ...] = ()  # More marks for a missing value.
    where: tuple[Condition, ...] = ()
    where_may_miss: bool = False  # A value of --where may occur in no row.
    memory: int | None = None  # The most bytes that rows read whole may take.
    id_columns: tuple[str, ...] = ()
    by_row: bool = False
    model_column: str | None = None
    run_column: str | None = None
    drop_missing: bool = False
    ignored: tuple[Field, str] | None = None  # The truth, and its label in rows to be ignored.
    missing_is_empty: bool = False  # A missing transcript has no words.

    @property
    def ids(self) -> list[Field]:
        return [Field(name, Kind.KEY, "--id") for name in dict.fromkeys(self.id_columns)]

    @property
    def by(self) -> list[Field]:
        """The column of --model, if there is one."""
        return [Field(self.model_column, Kind.LABEL, "--model")] if self.model_column else []

    @property
    def run(self) -> list[Field]:
        """The column of --run, if there is one."""
        return [] if self.run_column is None else [Field(self.run_column, Kind.LABEL, "--run")]


@dataclass(frozen=True)
class ReadRequest:
    """The files, their truth, each model's columns, and extras such as groups and weights."""

    patterns: Sequence[str]
    truth: Sequence[Field]
    models: Mapping[str, Sequence[Field]]
    extras: Sequence[Field]
    options: ReadOptions

    @property
    def predicted(self) -> list[Field]:
        return [want for wants in self.models.values() for want in wants]

    @property
    def shared(self) -> list[Field]:
        """What is the same for every model."""
        return [*self.truth, *self.extras]

    @property
    def wanted(self) -> list[Field]:
        pairing = *self.options.ids, *self.options.by, *self.options.run
        return list(dict.fromkeys([*self.truth, *self.predicted, *self.extras, *pairing]))
