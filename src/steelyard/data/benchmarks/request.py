"""What the command asks of a benchmark's files. Light to import, so that it starts quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Missing(StrEnum):
    """What becomes of an item that a model has no score for."""

    ERROR = "error"
    DROP = "drop"
    ZERO = "zero"


@dataclass(frozen=True)
class ScoreOptions:
    # Without any, a harness's own are read.
    columns: Sequence[str] = ()
    # Whether rows with the same id are samples of one item.
    samples: bool = False
    pass_at: Sequence[int] = ()
    missing: Missing = Missing.ERROR
    lower_is_better: bool = False
    # The columns of human labels: one for each of `columns`.
    human: Sequence[str] = ()
