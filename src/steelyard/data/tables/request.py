"""What a command asks of the reader. Light to import, so that the command starts quickly."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Kind(Enum):
    """How a column's cells are read."""

    NUMBER = auto()
    LABEL = auto()  # A few distinct values: classes, groups, models.
    KEY = auto()  # Up to one value a row: ids, clusters.
    REFERENCE = auto()  # A transcript; an empty cell is a missing value.
    HYPOTHESIS = auto()  # A transcript; an empty cell has no words.
    LABEL_SET = auto()  # Any number of labels; an empty cell has none.


# A stored list of labels is read as a text with this before each of them.
LIST_MARK = "\x1f"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class LetterCase(StrEnum):
    IGNORE = "ignore"
    KEEP = "keep"


@dataclass(frozen=True)
class Wanted:
    """A column, and the flag that named it."""

    name: str
    kind: Kind
    flag: str


def may_be_all_empty(wanted: Collection[Wanted], columns: int) -> bool:
    """Whether a row of empty cells is a case, as it is where every column lists labels."""
    return len(wanted) == columns and all(want.kind is Kind.LABEL_SET for want in wanted)


@dataclass(frozen=True)
class Condition:
    """Rows are kept whose cell in this column is one of the values."""

    column: Wanted
    values: tuple[str, ...]

    @property
    def texts(self) -> list[str]:
        return [f"{self.column.name}={value}" for value in self.values]


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: DecimalMark | None = None
    no_header: bool = False
    records: str | None = None  # The dotted path to the rows within a JSON document.
    missing: tuple[str, ...] = ()  # More marks for a missing value.
    where: tuple[Condition, ...] = ()
    memory: int | None = None  # The most bytes that rows read whole may take.
    id_columns: tuple[str, ...] = ()
    by_row: bool = False
    model_column: str | None = None
    drop_missing: bool = False
    missing_is_empty: bool = False  # A missing transcript has no words.
