"""What a caller may ask of an operating point: a limit, the least cost, or given thresholds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from steelyard.metrics.options import check_options
from steelyard.render.points import point_label
from steelyard.reports.training import model_of, without_later_runs
from steelyard.summaries.rules import Alerts, Budget, RecallFloor, Rule
from steelyard.support.display import exact_percent, plural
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
    # The start of the codes of its verdicts, its name in a sentence, and in a table's title.
    code: str
    name: Callable[[float], str]
    title: Callable[[float], str]


def _alerts(most: float) -> str:
    return plural(most, "alert") if most >= 1 else f"{exact_percent(most)} of rows flagged"


LIMITS = {
    "max_fpr": Limit(
        Budget,
        ("false_positive_rate", "specificity"),
        "recall",
        "budget",
        lambda rate: f"the {exact_percent(rate)} budget",
        lambda rate: f"a false-alarm budget of {exact_percent(rate)}",
    ),
    "max_alerts": Limit(
        Alerts.of,
        ("share_flagged",),
        "recall",
        "alert-limit",
        lambda most: f"the limit of {_alerts(most)}",
        lambda most: f"a limit of {_alerts(most)}",
    ),
    "min_recall": Limit(
        RecallFloor,
        ("recall",),
        "specificity",
        "recall-floor",
        lambda rate: f"the {exact_percent(rate)} recall floor",
        lambda rate: f"a recall of {exact_percent(rate)} or more",
    ),
}


@dataclass(frozen=True)
class Target:
    """With neither a rule nor thresholds, each model takes its cheapest threshold."""

    at: Mapping[str, Any]
    name: str
    title: str
    limit: Limit | None = None
    rule: Rule | None = None
    thresholds: Mapping[str, float] | None = None

    @property
    def short(self) -> str:
        return point_label(self.at).removeprefix("threshold ")

    @property
    def is_chosen(self) -> bool:
        return self.thresholds is None

    @property
    def is_cheapest(self) -> bool:
        return self.is_chosen and self.rule is None

    def __str__(self) -> str:
        return self.name


def targets_of(
    models: Sequence[str], limits: Mapping[str, Any], costs: Mapping[str, float], threshold: Any
) -> list[Target]:
    """`limits` holds None, one value or several for each keyword of `LIMITS`."""
    if not costs and all(given is None for given in (*limits.values(), threshold)):
        limits = {"max_fpr": BUDGETS}
    targets = [_limited(key, value) for key, given in limits.items() for value in _each(given)]
    if costs:
        fp, fn = (f"{costs[name]:,.12g}" for name in ("cost_fp", "cost_fn"))
        title = f"the least cost, with {fp} for a false alarm and {fn} for a miss"
        targets.append(Target(costs, "the cheapest threshold", title))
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
    return Target({keyword: value}, limit.name(value), limit.title(value), limit, limit.rule(value))


def _fixed(models: Sequence[str], given: Any) -> Target:
    if not isinstance(given, Mapping):
        check_options({"threshold": given})
        name = f"threshold {given}"
        return Target({"threshold": given}, name, name, thresholds=dict.fromkeys(models, given))
    runs, models = models, without_later_runs(models)
    own = {str(model): value for model, value in given.items()}
    for model, value in own.items():
        if model not in models:
            problem = f"there is no model {model!r}.{suggestion(model, models)}"
            raise InputError(f"{problem} The models are {listing(models)}.", "threshold")
        try:
            check_options({"threshold": value})
        except InputError as error:
            raise InputError(f"for {model!r}, {error.problem}", "threshold") from None
    if lacking := [model for model in models if model not in own]:
        raise InputError(
            f"it has none for {listing(lacking)}. Give one to each model.", "threshold"
        )
    at = {"thresholds": ", ".join(f"{model}={own[model]}" for model in models)}
    thresholds = {run: own[model_of(run)] for run in runs}
    return Target(at, "its own threshold", "each model's own threshold", thresholds=thresholds)
