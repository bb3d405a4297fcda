"""What a caller may ask of an operating point: a limit, the least cost, or given thresholds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from steelyard.content.points import point_names
from steelyard.metrics.options import check_options
from steelyard.summaries.rules import Alerts, Budget, RecallFloor, Rule
from steelyard.support.errors import InputError, listing, suggestion

# For every model, or for each by its name.
Threshold = float | Mapping[Any, float]

BUDGETS = 0.01, 0.001


@dataclass(frozen=True)
class Limit:
    """A kind of limit. `held` names the rate that it limits, and then any that this fixes."""

    rule: Callable[[float], Rule]
    held: tuple[str, ...]
    # What is made as good as the limit allows.
    gain: str
    # The start of the codes of its findings.
    code: str


LIMITS = {
    "max_fpr": Limit(Budget, ("false_positive_rate", "specificity"), "recall", "budget"),
    "max_alerts": Limit(Alerts.of, ("share_flagged",), "recall", "alert-limit"),
    "min_recall": Limit(RecallFloor, ("recall",), "specificity", "recall-floor"),
}


@dataclass(frozen=True)
class Target:
    """With neither a rule nor thresholds, each model takes its cheapest threshold."""

    at: Mapping[str, Any]
    limit: Limit | None = None
    rule: Rule | None = None
    thresholds: Mapping[str, float] | None = None

    @property
    def is_chosen(self) -> bool:
        return self.thresholds is None

    @property
    def is_cheapest(self) -> bool:
        return self.is_chosen and self.rule is None

    def __str__(self) -> str:
        return point_names(self.at).phrase


def targets_of(
    models: Sequence[str], limits: Mapping[str, Any], costs: Mapping[str, float], threshold: Any
) -> list[Target]:
    """`limits` holds None, one value or several for each keyword of `LIMITS`."""
    if not costs and all(given is None for given in (*limits.values(), threshold)):
        limits = {"max_fpr": BUDGETS}
    targets = [_limited(key, value) for key, given in limits.items() for value in _each(given)]
    targets += [Target(costs)] if costs else []
    targets += [_fixed(models, value) for value in _each(threshold)]
    return [target for index, target in enumerate(targets) if target not in targets[:index]]


def costs_of(cost_fp: float | None, cost_fn: float | None) -> dict[str, float]:
    costs = {"cost_fp": cost_fp, "cost_fn": cost_fn}
    given = {name: cost for name, cost in costs.items() if cost is not None}
    check_options(given)
    if len(given) == 1:
        (lacking,) = costs.keys() - given.keys()
        raise InputError("it is missing. Give the price of both kinds of error.", lacking)
    if given and not any(given.values()):
        raise InputError("both prices are 0, so every threshold costs the same.", "cost_fn")
    return given


def _each(given: Any) -> list[Any]:
    if isinstance(given, Iterable) and not isinstance(given, Mapping | str):
        return list(given) if getattr(given, "ndim", 1) else [given]
    return [] if given is None else [given]


def _limited(keyword: str, value: float) -> Target:
    check_options({keyword: value})
    limit = LIMITS[keyword]
    return Target({keyword: value}, limit, limit.rule(value))


def _fixed(models: Sequence[str], given: Any) -> Target:
    if not isinstance(given, Mapping):
        check_options({"threshold": given})
        return Target({"threshold": given}, thresholds=dict.fromkeys(models, given))
    thresholds = {str(model): value for model, value in given.items()}
    for model, value in thresholds.items():
        if model not in models:
            problem = f"there is no model {model!r}.{suggestion(model, models)}"
            raise InputError(f"{problem} The models are {listing(models)}.", "threshold")
        try:
            check_options({"threshold": value})
        except InputError as error:
            raise InputError(f"for {model!r}, {error.problem}", "threshold") from None
    if lacking := [model for model in models if model not in thresholds]:
        problem = f"it has none for {listing(lacking)}. Give one to each model."
        raise InputError(problem, "threshold")
    at = {"thresholds": ", ".join(f"{model}={thresholds[model]}" for model in models)}
    return Target(at, thresholds=thresholds)
