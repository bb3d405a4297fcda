"""The metrics that a user or a gate asks for, and how a task turns them into estimands."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from steelyard.analysis.data import Data, Samples, any_run
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import Model
from steelyard.inference.direction import directed
from steelyard.inference.functions import as_measure
from steelyard.metrics.declaration import Measure, Metric
from steelyard.metrics.lookup import declared, find_metric
from steelyard.metrics.registry import unwrapped
from steelyard.metrics.spelling import with_cutoff
from steelyard.report.selectors import Selector, as_setting
from steelyard.support.errors import InputError, quoted

ARGUMENT = "metrics"


@dataclass(frozen=True)
class MetricSpec:
    """A metric, the options that the user gave it, and the name that its results go by."""

    name: str
    metric: Metric
    options: Mapping[str, Any] = field(default_factory=dict)
    # A plain function, which steelyard does not declare.
    function: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if self.metric.has_cutoff:
            # Without k it is the whole ranking, also where the task shows a cutoff of its own.
            object.__setattr__(self, "options", {"k": None, **self.options})
        if "sample_weight" in self.options:
            problem = "weights are the same for every metric. Give them to the report."
            raise InputError(problem, ARGUMENT)

    @property
    def is_renamed(self) -> bool:
        return self.function is not None or self.name != self.metric.name


def metric_specs(metrics: Any, planned: Sequence[Estimand] = ()) -> list[MetricSpec]:
    """From names such as "f_beta[beta=2]" and functions: one, several, or a mapping from names.

    A name may also be that of a task's `planned` estimand, such as a rating.
    """
    if isinstance(metrics, Mapping):
        if not all(isinstance(name, str) and name.strip() for name in metrics):
            raise InputError("give each metric a name that is text.", ARGUMENT)
        return [replace(_spec(metric, planned), name=name) for name, metric in metrics.items()]
    if metrics is None:
        return []
    several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
    specs = [_spec(metric, planned) for metric in (metrics if several else [metrics])]
    for index, spec in enumerate(specs):
        if any((spec.name, spec.options) == (other.name, other.options) for other in specs[:index]):
            raise name_taken(spec.name)
    return specs


def name_taken(name: str) -> InputError:
    problem = f"the name {name!r} is used twice. In Python, a mapping gives each metric its own."
    return InputError(problem, ARGUMENT)


def _spec(given: Any, planned: Sequence[Estimand]) -> MetricSpec:
    if isinstance(given, str):
        of_task = (e for e in planned if e.key.metric == given and e.is_of_models)
        if not declared(given) and (estimand := next(of_task, None)):
            return MetricSpec(given, replace(estimand.measure.metric, name=given))
        try:
            advice = f"{given!r}: write a metric like 'mcc' or 'f_beta[beta=2]'."
            selector = Selector.parse(given, advice).resolved()
            if selector.against is not None:
                raise InputError(advice)
            metric = find_metric(selector.name)
        except InputError as error:
            raise InputError(error.problem, ARGUMENT) from None
        return MetricSpec(metric.name, metric, selector.options())
    if not callable(given):
        raise InputError(f"{quoted(given)} is not a metric's name or a function.", ARGUMENT)
    inner, ours, options = unwrapped(given)
    if ours:
        return MetricSpec(ours.name, ours, options)
    name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
    return MetricSpec(name, as_measure(given, {}).metric, function=given)


@dataclass(frozen=True)
class MetricResolver:
    """How a task measures the metrics whose summary is of this `kind`.

    `given` is the models, whose columns the metric then reads, or their samples, or a function from
    a measure to its estimands. A metric gets those of the task's `options` that it takes. Plain
    functions get the columns of the first resolver that has models.
    """

    kind: type | tuple[type, ...]
    given: Sequence[Model] | Samples | Callable[[Measure], Sequence[Estimand]]
    options: Mapping[str, Any] = field(default_factory=dict)

    def takes(self, spec: MetricSpec) -> bool:
        if spec.function is not None:
            return isinstance(self.given, Sequence) and bool(self.given)
        return bool(self.given) and issubclass(spec.metric.family.summary_type, self.kind)

    def measure(self, spec: MetricSpec) -> Measure:
        metric = spec.metric
        options = {name: value for name, value in self.options.items() if name in metric.defaults}
        is_other_class = spec.options.get("pos_label") not in (None, self.options.get("pos_label"))
        if is_other_class and options.get("base_rate") is not None:
            options["base_rate"] = 1 - options["base_rate"]
        try:
            measure = metric.under(**(options | dict(spec.options)))
        except (TypeError, InputError) as error:
            raise InputError(str(error), ARGUMENT) from None
        by_default = measure.options.get("average") == "binary" and "average" not in spec.options
        if by_default and isinstance(self.given, Mapping) and "pos_label" not in spec.options:
            try:
                measure.value(any_run(self.given).summary)
            except InputError:
                # There is no one positive class.
                return measure.but(average="macro")
        return measure

    def estimands(self, spec: MetricSpec, data: Data) -> list[Estimand]:
        measure, given = self.measure(spec), self.given
        if measure.options.get("ignore_index") not in (None, data.source.ignored_label):
            problem = "ignore_index is the same for every metric. Give it to the classification"
            raise InputError(f"{problem} report, as --ignore-index or ignore_index=.", ARGUMENT)
        if callable(given):
            estimands = given(measure)
        elif isinstance(given, Mapping):
            estimands = [Estimand(measure, given)]
        else:
            if spec.function is not None:
                argument = next(iter(given[0].runs))
                measure = directed(spec.function, measure, data.source, argument, self.options)
            estimands = [Estimand(measure, data.samples(measure, given))]
        for estimand in estimands:
            if isinstance(estimand.measure.value(any_run(estimand.samples).summary), list):
                problem = f"{spec.name} gives a value for each class or output."
                raise InputError(f"{problem} Ask for an average, or for one.", ARGUMENT)
        return [_described(estimand, spec) for estimand in estimands]


def _described(estimand: Estimand, spec: MetricSpec) -> Estimand:
    """Under the user's name, with the options that set it apart."""
    at = {name: as_setting(value) for name, value in spec.options.items()}
    average = estimand.measure.options.get("average")
    if average != spec.metric.defaults.get("average"):
        at["average"] = average
    if "cost_fp" in at.keys() & estimand.at.keys():
        problem = "this report chooses a threshold by its own prices, so ask for expected_cost"
        raise InputError(f"{problem} without settings.", ARGUMENT)
    title, in_title = spec.metric.title, ["average"]
    if spec.metric.has_cutoff:
        title, in_title = with_cutoff(title, at["k"]), ["k"]
        at = {name: value for name, value in at.items() if value is not None}
    if spec.is_renamed:
        title = spec.name
    else:
        title = f"{at.get('average', '')} {title}".strip()
        if shown := [f"{name} {value}" for name, value in at.items() if name not in in_title]:
            title += f" ({', '.join(shown)})"
    _, joint, where = estimand.long_title.rpartition(" at ")
    long_title, at = f"{title}{joint}{where}" if joint else title, {**estimand.at, **at}
    return replace(estimand, at=at, title=title, long_title=long_title, name=spec.name)
