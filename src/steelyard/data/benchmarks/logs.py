"""What the logs of all harnesses have in common: one model's results on one task."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from steelyard.data.tables.nested import ABSENT, follow
from steelyard.data.tables.request import Condition
from steelyard.data.text import read_text, unpacked_name
from steelyard.metrics.item_scores import mean_score
from steelyard.support.errors import InputError

Record = dict[str, Any]
_FAULTS = ValueError, LookupError, TypeError, AttributeError, RecursionError

# The column in which a log identifies each item's content, if it does.
FINGERPRINT = "doc_hash"


@dataclass(frozen=True)
class Scoring:
    """How the scores of a task's items make its value. `name` is the harness's."""

    name: str
    better: Literal["higher", "lower"] = "higher"
    metric: Callable[..., Any] = mean_score
    # The metric's argument that takes each item's second number, such as its truth or its length.
    basis: str | None = None
    # The harness's filter or split, and its way to make one score of several.
    subset: str = ""
    reducer: str = ""

    @property
    def is_mean(self) -> bool:
        return self.metric is mean_score and self.basis is None

    def __str__(self) -> str:
        details = ", ".join(filter(None, (self.subset, self.reducer)))
        return f"{self.name} ({details})" if details else self.name


@dataclass(frozen=True)
class Graded:
    """A log's scores on one metric, by the position of their records. None is a missing score."""

    scoring: Scoring
    scores: Mapping[int, Any]
    basis: Mapping[int, float] | None = None
    # The value that the harness reports, and what these scores give, if the two differ.
    mismatch: tuple[float, float] | None = None


class NoItemScoreError(InputError):
    """A metric whose value does not follow from a score for each item."""


@dataclass(frozen=True, eq=False)
class Log:
    """`model` and `task` are empty where the log does not tell them."""

    id_column: ClassVar[str] = "id"
    # The column that tells apart several results on the same task, of which one is scored.
    subset_column: ClassVar[str] = ""
    # What an error calls a record.
    unit: ClassVar[str] = "sample"
    # Whether records with the same id are always samples of one item.
    has_samples: ClassVar[bool] = True

    path: str
    model: str
    task: str
    # Later runs sort later.
    started: str
    # The one that the harness puts first is first.
    metrics: Sequence[str]
    records: Sequence[Record]
    # Why the run is not complete, as the end of a sentence about it.
    unfinished: str = ""
    # What tells this task from another of its name.
    variant: str = ""
    # All tasks of the run that wrote this log, if a summary beside it lists them.
    planned_tasks: Sequence[str] = ()
    # Each record's line, where an error should name that and not its position.
    lines: Sequence[int] = ()

    def graded(self, metric: str, where: Sequence[Condition], raw: bool) -> Graded:
        """`where` may choose a filter or split. With `raw`, samples are not reduced."""
        return Graded(Scoring(metric), self.values(metric))

    def holds(self, metric: str) -> bool:
        return metric in self.metrics or any(follow(r, metric) is not ABSENT for r in self.records)

    def values(self, column: str) -> dict[int, Any]:
        values = (follow(record, column) for record in self.records)
        return {i: None if value is ABSENT else value for i, value in enumerate(values)}


def is_allowed(value: str, column: str, where: Sequence[Condition]) -> bool:
    """Whether the rows with this name in a column get past --where."""
    tests = [(one.operator, one.value) for one in where if one.column.name == column]
    listed = [name for operator, name in tests if operator == "="]
    return ("!=", value) not in tests and (value in listed or not listed)


def first_allowed(present: Sequence[str], column: str, where: Sequence[Condition]) -> str:
    """The first filter or split that --where lets through, or else the first."""
    return next((name for name in present if is_allowed(name, column, where)), present[0])


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not math.isnan(value)


def mismatch(reported: Any, ours: float) -> tuple[float, float] | None:
    # A harness may have added in single precision.
    if not is_number(reported) or math.isclose(reported, ours, rel_tol=1e-5, abs_tol=1e-7):
        return None
    return float(reported), ours


def beside(path: str, pattern: str) -> list[Path]:
    """The files in a log's folder that have such a name, compressed or not."""
    files = Path(os.path.abspath(path)).parent.glob(f"{pattern}*")
    return [file for file in files if Path(unpacked_name(file.name)).match(pattern)]


def read_json(path: str | Path, encoding: str) -> Any:
    return json.loads(read_text(str(path), encoding))


@contextmanager
def refusing_damage(path: str | Path, kind: str, *more: type[Exception]) -> Iterator[None]:
    """Turn whatever a file of another shape raises into one message."""
    try:
        yield
    except InputError:
        raise
    except _FAULTS + more:
        raise damaged(path, kind) from None


def damaged(path: str | Path, kind: str) -> InputError:
    return InputError(f"{path}: this {kind} is cut short or damaged. Copy or save it again.")
