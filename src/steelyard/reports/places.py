"""What makes two rows of reports be about the same thing."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from steelyard.results import Result


class Places:
    """A threshold that a rule chose differs by model and by run, and so is no part of a place."""

    def __init__(self, results: Iterable[Result]) -> None:
        thresholds = (result.at for result in results if result.metric == "threshold")
        self._rules = {name for at in thresholds for name in at} - {"threshold"}

    def is_chosen(self, at: Mapping[str, Any]) -> bool:
        return "threshold" in at and not self._rules.isdisjoint(at)

    def settings(self, at: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a row's settings that the user asked for."""
        left_out = {"seen", "pooled", *["threshold"] * self.is_chosen(at)}
        return {name: value for name, value in at.items() if name not in left_out}

    def point(self, at: Mapping[str, Any]) -> dict[str, Any]:
        """Those that name its operating point, if it has one."""
        names = {"threshold", *self._rules} if "threshold" in at else ()
        return {name: value for name, value in self.settings(at).items() if name in names}

    def key(self, metric: str, at: Mapping[str, Any]) -> Hashable:
        return metric, frozenset(self.settings(at).items())
