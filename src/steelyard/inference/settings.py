"""The settings that every interval and test shares."""

from dataclasses import dataclass

from steelyard.inputs.columns import check_between, check_whole
from steelyard.support.limits import MAX_REPS

REPS = 2000
SEED = 0
LEVEL = 0.95


@dataclass(frozen=True)
class Settings:
    reps: int = REPS
    seed: int = SEED
    level: float = LEVEL

    def __post_init__(self) -> None:
        check_whole(self.reps, "reps", 1, MAX_REPS)
        check_whole(self.seed, "seed", 0)
        check_between(self.level, "level", ends=False)

    @property
    def tail(self) -> float:
        """The probability left outside each bound."""
        return (1 - self.level) / 2
