"""From a declared formula to its public function, and from that function back."""

import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypedDict, cast

import numpy as np

from steelyard.inputs.runs import each_run, mean_of_runs
from steelyard.metrics.declaration import Baseline, Family, Measure, Metric
from steelyard.metrics.formula import Outcome
from steelyard.metrics.spelling import spelling
from steelyard.results import Undefined
from steelyard.support import docstrings
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError, UndefinedMetricWarning

P = ParamSpec("P")


class MetricOptions(TypedDict, total=False):
    """The keywords of every metric."""

    sample_weight: Column
    if_undefined: float | None


class MetricFunction(Protocol[P]):
    __name__: str

    # An array only with average=None or multioutput="raw_values".
    def __call__(
        self, y_true: Column, y_pred: Column = None, *args: P.args, **kwargs: P.kwargs
    ) -> float | Any: ...


# Every declared metric, by its public function.
DECLARED: dict[Callable[..., Any], Metric] = {}
# The same by the spelling of each of their names, some of which are shared.
BY_SPELLING: dict[str, list[Metric]] = {}


def metric(
    family: Family,
    title: str,
    bounds: tuple[float, float],
    better: Literal["higher", "lower", "nearer"],
    baseline: Baseline | None = None,
    aliases: tuple[str, ...] = (),
    **traits: Any,
) -> Callable[[Callable[Concatenate[Any, P], Outcome]], MetricFunction[P]]:
    """Turn a formula over a summary into the public function of the same name."""

    def declare(formula: Callable[Concatenate[Any, P], Outcome]) -> MetricFunction[P]:
        name = formula.__name__
        declared = Metric(name, title, family, formula, bounds, better, baseline, aliases, **traits)
        signature = _signature(declared)

        @functools.wraps(formula, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
        def function(*inputs: Column, **options: Any) -> Any:
            if len(inputs) != len(family.inputs):
                bound = signature.bind(*inputs, **options)
                inputs, options = bound.args, bound.kwargs
            measure = declared.under(**options)
            y_true, model = measure.arguments(inputs[0], inputs[1] if len(inputs) > 1 else None)
            each = [measure.value(s.summary) for s in measure.read_all(y_true, each_run(model)[0])]
            if isinstance(each[0], list):
                return _announced(declared, list(map(mean_of_runs, zip(*each, strict=True))))
            return _announced(declared, mean_of_runs(each))

        function.__signature__ = signature  # type: ignore[attr-defined]
        docstrings.complete(function, family.title)
        DECLARED[function] = declared
        for spelled in set(map(spelling, (name, title, *aliases))):
            BY_SPELLING.setdefault(spelled, []).append(declared)
        return cast(MetricFunction[P], function)

    return declare


def _signature(declared: Metric) -> inspect.Signature:
    kind = inspect.Parameter
    first, *others = declared.family.inputs
    parameters = [
        kind(first, kind.POSITIONAL_OR_KEYWORD),
        *(kind(name, kind.POSITIONAL_OR_KEYWORD, default=None) for name in others),
        *(kind(name, kind.KEYWORD_ONLY, default=v) for name, v in declared.defaults.items()),
    ]
    return inspect.Signature(parameters, return_annotation=float)


_SCORER_ADVICE = (
    " In scikit-learn use scoring=sy.scorer(sy.{name}), as TunedThresholdClassifierCV takes NaN "
    "for the best score."
)


def _announced(declared: Metric, value: Any) -> Any:
    name, is_of_labels = declared.name, "y_pred" in declared.family.class_inputs
    each = value if isinstance(value, list) else [value]
    undefined = [i for i, part in enumerate(each) if isinstance(part, Undefined)]
    if undefined:
        place = f" at position {undefined[0]}" if each is value else ""
        message = f"{name} is {each[undefined[0]]}{place}. Pass if_undefined= to choose a value."
        if is_of_labels:
            message += _SCORER_ADVICE.format(name=name)
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
    return np.array(value) if each is value else value


def unwrapped(function: Any) -> tuple[Any, Metric | None, dict[str, Any]]:
    """The function inside any `functools.partial`, its declared metric, and the keywords."""
    keywords: dict[str, Any] = {}
    while isinstance(function, functools.partial) and not function.args:
        function, keywords = function.func, function.keywords | keywords
    return function, DECLARED.get(function) if inspect.isfunction(function) else None, keywords


def measure_of(function: Callable[..., Any], **options: Any) -> Measure | None:
    """The measure behind a declared metric."""
    if not callable(function):
        raise InputError(f"{function!r} is not a function. Pass one such as sy.f1.", "metric")
    _, declared, keywords = unwrapped(function)
    return None if declared is None else declared.under(**keywords | options)


def measure(function: Callable[..., Any], **options: Any) -> Measure:
    return DECLARED[function].under(**options)
