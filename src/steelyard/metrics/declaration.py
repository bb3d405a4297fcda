"""A metric is declared once, and its function, intervals, reference and tests follow."""

import functools
import inspect
import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypedDict, cast

import numpy as np

from steelyard.metrics.formula import PLAIN, NoValue, Outcome, Ratio, Scale, resolve
from steelyard.metrics.options import check_options
from steelyard.results import Infinite, Undefined
from steelyard.summaries.sample import Sample
from steelyard.support.arrays import Array, Column, Floats
from steelyard.support.errors import InputError, UndefinedMetricWarning, suggestion

P = ParamSpec("P")
Columns = Mapping[str, Column]


class Options(TypedDict, total=False):
    """The keywords of every metric."""

    sample_weight: Column
    if_undefined: float | None


class MetricFunction(Protocol[P]):
    __name__: str

    # An array only with average=None or multioutput="raw_values".
    def __call__(
        self, y_true: Column, y_pred: Column = None, *args: P.args, **kwargs: P.kwargs
    ) -> float | Any: ...


@dataclass(frozen=True)
class Family:
    """How a set of metrics reads its input, and how a formula meets the summary."""

    title: str
    defaults: Mapping[str, Any]
    # (y_true, y_pred, options) to a sample. y_pred is None where y_true is a summary.
    read: Callable[[Column, Column, Mapping[str, Any]], Sample]
    # The weight of the rows that the value mostly rests on.
    support: Callable[["Measure", Any], Any]
    apply: Callable[["Measure", Any], Outcome] = lambda measure, summary: measure.formula(summary)
    # Below 1 where a rare class gives each of its rows more than an even say.
    evenness: Callable[["Measure", Any], float] = lambda measure, summary: 1.0
    inputs: tuple[str, ...] = ("y_true", "y_pred")
    # (chunked columns by argument, the arguments that are predictions, options) to samples.
    read_chunks: Callable[[Columns, Sequence[str], Mapping[str, Any]], Sequence[Sample]] | None = (
        None
    )
    # Tells a sample what will be asked of it, where that spares a pass over its rows.
    expect: Callable[["Measure", Sample], None] = lambda measure, sample: None


@dataclass(frozen=True)
class Baseline:
    """What doing nothing scores, in words and from a summary."""

    text: str
    value: Callable[["Measure", Any], Any]


def constant(value: float, text: str) -> Baseline:
    return Baseline(f"{value:g} ({text})", lambda measure, summary: value)


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str
    family: Family
    formula: Callable[..., Outcome]
    bounds: tuple[float, float]
    better: Literal["higher", "lower"]
    baseline: Baseline | None = None
    aliases: tuple[str, ...] = ()
    scale: Scale = PLAIN
    # The bounds under given settings, where they are narrower.
    bounds_under: Callable[[Mapping[str, Any]], tuple[float, float]] | None = None
    # The value is the share of positive-negative pairs in the right order, as DeLong assumes.
    counts_pairs: bool = False
    # The value is a constant plus a sum over the steps of a ranking, and not that of one step.
    sums_steps: bool = False
    # The value sums absolute gaps, so noise alone pushes it up.
    folded: bool = False

    @functools.cached_property
    def own_defaults(self) -> dict[str, Any]:
        """The formula's own keywords. A required one maps to `Parameter.empty`."""
        parameters = inspect.signature(self.formula).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        shared = {"sample_weight": None, "if_undefined": None}
        return {**self.own_defaults, **self.family.defaults, **shared}

    def under(self, **options: Any) -> "Measure":
        for name in options.keys() - self.defaults.keys():
            hint = suggestion(name, self.defaults)
            raise TypeError(f"{self.name}() takes no argument {name!r}.{hint}")
        for name, default in self.own_defaults.items():
            if default is inspect.Parameter.empty and name not in options:
                raise TypeError(f"{self.name}() needs the keyword argument {name!r}.")
        check_options(options)
        return Measure(self, {**self.defaults, **options})


class View(Protocol):
    """Another summary made from a sample's own, by way of a few numbers per resample."""

    def extract(self, summary: Any) -> Array: ...

    def summary(self, extracted: Array) -> Any: ...


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric with its settings."""

    metric: Metric
    options: Mapping[str, Any] = field(default_factory=dict)
    view: View | None = None

    def but(self, **options: Any) -> "Measure":
        return replace(self, options={**self.options, **options})

    def through(self, view: View) -> "Measure":
        return replace(self, view=view)

    @property
    def bounds(self) -> tuple[float, float]:
        narrower = self.metric.bounds_under
        return narrower(self.options) if narrower else self.metric.bounds

    def read(self, y_true: Column, y_pred: Column) -> Sample:
        sample = self.metric.family.read(y_true, y_pred, self.options)
        self.expect(sample)
        return sample

    def expect(self, sample: Sample) -> None:
        self.metric.family.expect(self, sample)

    def seen(self, summary: Any) -> Any:
        """The summary that the methods below take."""
        return summary if self.view is None else self.view.summary(self.view.extract(summary))

    def formula(self, part: Any) -> Outcome:
        own = {name: self.options[name] for name in self.metric.own_defaults}
        return self.metric.formula(part, **own)

    def resolved(self, outcome: Outcome) -> Floats:
        return resolve(outcome, self.metric.scale)

    def filled(self, values: Floats) -> Floats:
        fill = self.options.get("if_undefined")
        return values if fill is None else np.where(np.isnan(values), fill, values)

    def outcome(self, summary: Any) -> Outcome:
        with np.errstate(all="ignore"):
            return self.metric.family.apply(self, summary)

    def values(self, summary: Any) -> Floats:
        """The metric along a summary's leading axis, NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return self._finished(self.resolved(self.outcome(summary)))

    def _finished(self, values: Floats) -> Floats:
        # Rounding may carry a value just out of range, but `if_undefined` may lie anywhere.
        clipped = np.clip(values, *self.bounds)
        return self.filled(np.where(np.abs(clipped - values) < 1e-9, clipped, values))

    def value(self, summary: Any) -> Any:
        """A float or `Undefined`, or a list of those for separate classes or outputs."""
        try:
            with np.errstate(all="ignore"):
                outcome = self.metric.family.apply(self, summary)
                values = self.resolved(outcome)
        except NoValue as missing:
            fill = self.options.get("if_undefined")
            return missing.each or (Undefined(missing.reason) if fill is None else float(fill))
        if values.ndim:
            return self._finished(values).tolist()
        value = float(values)
        if value == math.inf and isinstance(outcome, Ratio) and outcome.infinite_rows:
            rows = float(outcome.infinite_rows())
            return Infinite(rows) if rows else value
        if self.bounds[0] <= value <= self.bounds[1]:
            return value
        with np.errstate(all="ignore"):
            value = float(self._finished(values))
        return Undefined("the numbers overflow double precision") if math.isnan(value) else value

    def ratio(self, summary: Any) -> Ratio | None:
        """The two sums whose quotient this is, if it is one."""
        try:
            outcome = self.outcome(summary)
        except NoValue as missing:
            outcome = self.but(if_undefined=0).outcome(summary) if missing.each else None
        return outcome if isinstance(outcome, Ratio) else None

    def baseline(self, summary: Any) -> Floats:
        """What doing nothing scores, NaN where there is no such thing."""
        try:
            with np.errstate(all="ignore"):
                baseline = self.metric.baseline
                return np.asarray(baseline.value(self, summary) if baseline else np.nan, np.float64)
        except NoValue:
            return np.asarray(np.nan)

    def support(self, summary: Any) -> Floats:
        return np.asarray(self.metric.family.support(self, summary), np.float64)


# Every declared metric, by its public function.
DECLARED: dict[Callable[..., Any], Metric] = {}


def metric(
    family: Family,
    title: str,
    bounds: tuple[float, float],
    better: Literal["higher", "lower"],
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
            sample = measure.read(inputs[0], inputs[1] if len(inputs) > 1 else None)
            return _announced(name, measure.value(sample.summary))

        function.__signature__ = signature  # type: ignore[attr-defined]
        DECLARED[function] = declared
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


def _announced(name: str, value: Any) -> Any:
    each = value if isinstance(value, list) else [value]
    undefined = [i for i, part in enumerate(each) if isinstance(part, Undefined)]
    if undefined:
        place = f" at position {undefined[0]}" if each is value else ""
        message = f"{name} is {each[undefined[0]]}{place}. Pass if_undefined= to choose a value."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
    return np.array(value) if each is value else value


def measure_of(function: Callable[..., Any], **options: Any) -> Measure | None:
    """The measure behind a declared metric, also inside `functools.partial`."""
    if isinstance(function, functools.partial) and not function.args:
        return measure_of(function.func, **{**function.keywords, **options})
    if not callable(function):
        raise InputError(f"{function!r} is not a function. Pass one such as sy.f1.", "metric")
    found = (declared for public, declared in DECLARED.items() if public is function)
    declared = next(found, None)
    return None if declared is None else declared.under(**options)


def measure(function: Callable[..., Any], **options: Any) -> Measure:
    return DECLARED[function].under(**options)


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def find_metric(name: str) -> Metric:
    """A metric by any of its names, in any case and with any separators."""
    names = {n: m for m in DECLARED.values() for n in (*m.aliases, m.title, m.name)}
    for known, declared in names.items():
        if _spelling(known) == _spelling(name):
            return declared
    hint = " Say ROC AUC or average precision." if _spelling(name) == "auc" else ""
    raise InputError(f"there is no metric {name!r}.{hint or suggestion(name, names)}")
