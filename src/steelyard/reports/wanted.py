"""The metrics that a user asks for, and how a task gets their lines."""

import functools
import inspect
import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from steelyard.inference.functions import as_measure
from steelyard.metrics.declaration import DECLARED, Measure, Metric, find_metric
from steelyard.reports.lines import Line, Samples
from steelyard.reports.shared import Models
from steelyard.sources.source import MemorySource, Source
from steelyard.support.errors import InputError, quoted

_ARGUMENT = "metrics"
_FORM = re.compile(r"(?P<name>[^\[\]]+)(?:\[(?P<options>.*)\])?\s*")
_AVERAGED = re.compile(r"(macro|micro|weighted)[ _-](.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Wanted:
    """A metric, the options that the user gave it, and the name that its results go by."""

    name: str
    metric: Metric
    options: Mapping[str, Any] = field(default_factory=dict)
    # A plain function, which steelyard does not declare.
    function: Callable[..., Any] | None = None

    @property
    def is_renamed(self) -> bool:
        return self.function is not None or self.name != self.metric.name


def without_average(name: str) -> tuple[str, dict[str, str]]:
    """A name such as "macro F1" as the metric's name and its option."""
    averaged = _AVERAGED.fullmatch(name)
    return (averaged[2], {"average": averaged[1].lower()}) if averaged else (name, {})


def option_value(text: str) -> Any:
    """A number, true, false, none or a list such as a|b, and otherwise the text itself."""
    if "|" in text:
        return [option_value(own.strip()) for own in text.split("|")]
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text.strip("'\""))


def wanted_metrics(metrics: Any) -> list[Wanted]:
    """From names such as "f_beta[beta=2]" and functions: one, several, or a mapping from names."""
    if isinstance(metrics, Mapping):
        if not all(isinstance(name, str) and name.strip() for name in metrics):
            raise InputError("give each metric a name that is text.", _ARGUMENT)
        return [replace(_wanted(own), name=name) for name, own in metrics.items()]
    if metrics is None:
        return []
    several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
    every = [_wanted(own) for own in (metrics if several else [metrics])]
    for index, own in enumerate(every):
        if any((own.name, own.options) == (other.name, other.options) for other in every[:index]):
            raise name_taken(own.name)
    return every


def name_taken(name: str) -> InputError:
    problem = f"the name {name!r} is used twice. In Python, a mapping gives each metric its own."
    return InputError(problem, _ARGUMENT)


def _wanted(given: Any) -> Wanted:
    if isinstance(given, str):
        return _parsed(given)
    if not callable(given):
        raise InputError(f"{quoted(given)} is not a metric's name or a function.", _ARGUMENT)
    inner: Any = given
    options: dict[str, Any] = {}
    while isinstance(inner, functools.partial) and not inner.args:
        inner, options = inner.func, {**inner.keywords, **options}
    if declared := next((own for public, own in DECLARED.items() if public is inner), None):
        return checked(Wanted(declared.name, declared, options))
    name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
    return Wanted(name, as_measure(given, {}).metric, function=given)


def _parsed(text: str) -> Wanted:
    form = _FORM.fullmatch(text)
    pairs = (
        [p.partition("=") for p in form["options"].split(",")] if form and form["options"] else []
    )
    if form is None or not all(equals for _, equals, _ in pairs):
        raise InputError(f"{text!r}: write a metric like 'mcc' or 'f_beta[beta=2]'.", _ARGUMENT)
    options = {key.strip(): option_value(value.strip()) for key, _, value in pairs}
    name, average = without_average(form["name"].strip())
    try:
        with suppress(InputError):
            name, average = find_metric(form["name"]).name, {}
        metric = find_metric(name)
    except InputError as error:
        raise InputError(error.problem, _ARGUMENT) from None
    return checked(Wanted(metric.name, metric, average | options))


def checked(wanted: Wanted) -> Wanted:
    if "sample_weight" in wanted.options:
        raise InputError(
            "weights are the same for every metric. Give them to the report.", _ARGUMENT
        )
    try:
        wanted.metric.under(**wanted.options)
    except (TypeError, InputError) as error:
        raise InputError(str(error), _ARGUMENT) from None
    return wanted


@dataclass(frozen=True)
class Offer:
    """How a task measures the metrics that read one kind of summary. See `Draft.offer`."""

    kind: type | tuple[type, ...]
    given: Models | Samples | Callable[[Measure], Sequence[Line]]
    options: Mapping[str, Any]

    def takes(self, wanted: Wanted) -> bool:
        if wanted.function is not None:
            return isinstance(self.given, list) and bool(self.given)
        return bool(self.given) and issubclass(wanted.metric.family.summary_type, self.kind)

    def measure(self, wanted: Wanted) -> Measure:
        metric = wanted.metric
        options = {name: value for name, value in self.options.items() if name in metric.defaults}
        measure = metric.under(**(options | dict(wanted.options)))
        by_default = measure.options.get("average") == "binary" and "average" not in wanted.options
        if by_default and isinstance(self.given, Mapping) and "pos_label" not in wanted.options:
            try:
                measure.value(next(iter(self.given.values())).summary)
            except InputError:
                # There is no one positive class.
                return measure.but(average="macro")
        return measure

    def lines(self, wanted: Wanted, source: Source) -> list[Line]:
        measure, given = self.measure(wanted), self.given
        if callable(given):
            lines = given(measure)
        elif isinstance(given, Mapping):
            lines = [Line(measure, given)]
        else:
            if wanted.function is not None:
                measure = self._directed(wanted.function, measure, source, given[0][1])
            samples = measure.samples_in(source, [argument for _, argument, _ in given])
            lines = [Line(measure, {own[0]: s for own, s in zip(given, samples, strict=True)})]
        for line in lines:
            if any(isinstance(measure.value(s.summary), list) for s in line.samples.values()):
                problem = f"{wanted.name} gives a value for each class or output."
                raise InputError(f"{problem} Ask for an average, or for one.", _ARGUMENT)
        return [_described(line, wanted) for line in lines]

    def _directed(
        self, function: Callable[..., Any], measure: Measure, source: Source, argument: str
    ) -> Measure:
        """A plain function's measure, with lower as better if perfect predictions score lower."""
        if isinstance(source, MemorySource) and "y_true" not in source.chunk.columns:
            problem = "a plain function takes the truth and the predictions, and this task has no"
            raise InputError(f"{problem} truth. Use one of steelyard's metrics.", _ARGUMENT)
        if source.weighted and not _takes_weights(function):
            problem = f"the rows have weights, so {measure.metric.name} must take sample_weight."
            raise InputError(problem, _ARGUMENT)
        rows = measure.samples_in(source, [argument])[0].summary.columns
        truth, guess = rows["y_true"], rows["y_pred"]
        if (higher := getattr(function, "greater_is_better", None)) is None:
            found = _direction(function, truth, guess, self.options)
        else:
            found = {"better": "higher" if higher else "lower"}
        return replace(measure, metric=replace(measure.metric, **found))


def _direction(
    function: Callable[..., Any], truth: Any, guess: Any, options: Mapping[str, Any]
) -> dict[str, Any]:
    """`better` and perhaps `best`, from the first worse predictions that the function notices."""

    def shuffled(values: Any) -> list[Any]:
        return [np.random.default_rng(0).permutation(values)]

    def extremes(values: Any) -> list[Any]:
        return [np.full_like(values, end) for end in np.unique(values)[[0, -1]]]

    # A bias does not notice shuffling, and a logarithm has no value at perfect probabilities.
    for is_perfect, worse in ((True, shuffled), (True, extremes), (False, shuffled)):
        # The function need not accept what it was never written for.
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            start = _perfect(truth, guess, options) if is_perfect else guess
            good, *bad = (float(function(truth, own)) for own in (start, *worse(start)))
            sides = {own > good for own in bad if abs(own - good) > 1e-9 * (1 + abs(good))}
            if len(sides) == 2:
                return {"better": "nearer", "best": round(good, 9) + 0.0}
            if sides:
                return {"better": "lower" if True in sides else "higher"}
    return {"better": "higher"}


def _takes_weights(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except TypeError:
        return False
    except ValueError:
        pass  # A compiled function may have no signature.
    return True


def _perfect(truth: Any, guess: Any, options: Mapping[str, Any]) -> Any:
    """The truth in the form of the predictions."""
    if guess.ndim > truth.ndim:
        labels = np.unique(truth) if options.get("labels") is None else options["labels"]
        return 1.0 * (truth[:, None] == np.asarray(labels))
    is_scores = options.get("pos_label") is not None and guess.dtype.kind in "fiu"
    return 1.0 * (truth == options["pos_label"]) if is_scores else truth


def _described(line: Line, wanted: Wanted) -> Line:
    """The line under the user's name, with the options that set it apart."""
    at = {name: _scalar(value) for name, value in wanted.options.items()}
    average = line.measure.options.get("average")
    if average != wanted.metric.defaults.get("average"):
        at["average"] = average
    title = wanted.name
    if not wanted.is_renamed:
        title = f"{at.get('average', '')} {wanted.metric.title}".strip()
        if shown := [f"{name} {value}" for name, value in at.items() if name != "average"]:
            title += f" ({', '.join(shown)})"
    _, joint, where = line.long_title.rpartition(" at ")
    long_title = f"{title}{joint}{where}" if joint else title
    return replace(line, at={**line.at, **at}, title=title, long_title=long_title, name=wanted.name)


def _scalar(value: Any) -> Any:
    is_plain = value is None or isinstance(value, str | Real)
    return value if is_plain else json.dumps(value, default=lambda own: np.asarray(own).tolist())
