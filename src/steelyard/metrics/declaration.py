"""A metric is declared once, and its function, intervals, reference and tests follow."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Literal

import numpy as np

from steelyard.metrics.formula import (
    PLAIN,
    IntervalScale,
    NoValue,
    Outcome,
    Ratio,
    quotient,
    resolve,
)
from steelyard.metrics.options import check_options, is_summary
from steelyard.results import Infinite, Undefined
from steelyard.sources.kept import Kept
from steelyard.sources.source import Source
from steelyard.sources.streamed import source_of
from steelyard.summaries.label_sets import refuse_streamed_sets
from steelyard.summaries.rules import Rule
from steelyard.summaries.sample import Sample, Summary
from steelyard.summaries.sums import stored
from steelyard.support.arrays import Column, Floats, Numbers
from steelyard.support.errors import check_keywords

AnySample = Sample[Any, Any]
Keywords = Mapping[str, Any]


def total_weight(measure: "Measure", sums: Any) -> list[Numbers]:
    return [sums.weight]


@dataclass(frozen=True)
class Family:
    """How a set of metrics reads its input, and how a formula meets the summary."""

    title: str
    summary_type: type[Summary]
    # A sample for each argument that holds a model's predictions. By default only a task reads any.
    read: Callable[[Source, Sequence[str], Keywords], Sequence[AnySample]] = lambda *_: ()
    defaults: Keywords = field(default_factory=dict)
    # The sample of a public summary that stands in for the rows.
    read_summary: Callable[[Any, Keywords], AnySample] = stored
    # The weights of the sets of rows that a value rests on, the set that matters most first.
    supports: Callable[["Measure", Any], list[Numbers]] = total_weight
    apply: Callable[["Measure", Any], Outcome] = lambda measure, summary: measure.formula(summary)
    # The weight of each class, where the value is an even average over them.
    averaged: Callable[["Measure", Any], Numbers | None] = lambda measure, summary: None
    inputs: tuple[str, ...] = ("y_true", "y_pred")
    # Those of the inputs that hold class labels.
    class_inputs: tuple[str, ...] = ()
    # The keywords that hold an entry for each row. They become columns of the source.
    row_keywords: tuple[str, ...] = ()
    # An input as a column with an entry for each row.
    as_column: Callable[[Column], Column] = lambda values: values
    # All columns with their rows paired, given which are the models', where rows have ids.
    paired: Callable[[Keywords, Sequence[str]], Keywords] = lambda columns, models: columns
    # Tells a sample what will be asked of it, where that spares a pass over its rows.
    expect: Callable[["Measure", Any], None] = lambda measure, sample: None
    # The measure for the intervals of these models, where their rows show what range it has.
    narrowed: Callable[["Measure", Sequence[AnySample]], "Measure"] = lambda measure, _: measure
    # The summary where another share of the rows is positive, given that share and the options.
    at_base_rate: Callable[[Any, float, Keywords], Any] | None = None

    def classes_among(self, arguments: Iterable[str]) -> list[str]:
        """Those of the truth and the models' arguments that hold class labels."""
        return [n for n in arguments if (n if n == "y_true" else "y_pred") in self.class_inputs]


class Shape(Enum):
    """How a value responds to its rows, which decides the methods that suit it."""

    SMOOTH = auto()
    # A mean over the pairs of a positive and a negative row, as DeLong's variance assumes.
    PAIRWISE = auto()
    # A maximum or a crossing, which a gradient describes poorly.
    ROUGH = auto()
    # A sum of absolute gaps, which noise alone pushes up.
    ABSOLUTE = auto()


@dataclass(frozen=True)
class Baseline:
    """What doing nothing scores, in words and from a summary."""

    text: str
    value: Callable[["Measure", Any], Any]
    # Where the constant is fitted: what that of one summary scores on another.
    held_out: Callable[["Measure", Any, Any], Any] | None = None


def fitted(text: str, score: Callable[["Measure", Any, Any], Any]) -> Baseline:
    """`score` takes the summary that chooses the constant, and the one that it is scored on."""
    return Baseline(text, lambda measure, summary: score(measure, summary, summary), score)


def constant(value: float, text: str) -> Baseline:
    return Baseline(f"{value:g} ({text})", lambda measure, summary: value)


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str
    family: Family
    formula: Callable[..., Outcome]
    bounds: tuple[float, float]
    better: Literal["higher", "lower", "nearer"]
    baseline: Baseline | None = None
    aliases: tuple[str, ...] = ()
    scale: IntervalScale = PLAIN
    # The bounds under given settings, where they are narrower.
    bounds_under: Callable[[Mapping[str, Any]], tuple[float, float]] | None = None
    shape: Shape = Shape.SMOOTH
    # The value is a constant plus a sum over the steps of a ranking, and not that of one step.
    sums_steps: bool = False
    # From the formula's own keywords, the rule that chooses the threshold whose counts it reads.
    rule: Callable[..., Rule] | None = None
    # Why its intervals may be too narrow on any rows.
    caveat: str | None = None
    # The best value, where it lies inside the range. Nearer is judged on the metric's scale.
    best: float | None = None

    @functools.cached_property
    def formula_defaults(self) -> dict[str, Any]:
        """The formula's own keywords. A required one maps to `Parameter.empty`."""
        parameters = inspect.signature(self.formula).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        shared = {"sample_weight": None, "if_undefined": None}
        return {**self.formula_defaults, **self.family.defaults, **shared}

    @property
    def has_cutoff(self) -> bool:
        """Whether it reads a whole ranking, or with `k` only the top, as nDCG@10 does."""
        return self.defaults.get("k", 0) is None

    def merit(self, values: Floats) -> Floats:
        """The values, changed so that higher is better."""
        if self.best is None:
            return values if self.better == "higher" else -values
        with np.errstate(all="ignore"):
            return np.asarray(-np.abs(self.scale.forward(values) - self.scale.forward(self.best)))

    def under(self, **options: Any) -> "Measure":
        check_keywords(options, self.defaults, f"{self.name}()")
        for name, default in self.formula_defaults.items():
            if default is inspect.Parameter.empty and name not in options:
                raise TypeError(f"{self.name}() needs the keyword argument {name!r}.")
        check_options({n: v for n, v in options.items() if not v is self.defaults[n] is None})
        return Measure(self, {**self.defaults, **options})


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric with its settings."""

    metric: Metric
    options: Keywords = field(default_factory=dict)

    def redeclared(self, **facts: Any) -> "Measure":
        """With other facts about its metric, such as which way is `better`."""
        return replace(self, metric=replace(self.metric, **facts))

    def but(self, **options: Any) -> "Measure":
        return replace(self, options={**self.options, **options})

    @property
    def bounds(self) -> tuple[float, float]:
        narrower = self.metric.bounds_under
        return narrower(self.options) if narrower else self.metric.bounds

    @property
    def formula_options(self) -> dict[str, Any]:
        return {name: self.options[name] for name in self.metric.formula_defaults}

    @property
    def rule(self) -> Rule | None:
        return self.metric.rule(**self.formula_options) if self.metric.rule else None

    def arguments(self, y_true: Column, y_pred: Column) -> tuple[Column, dict[str, Column]]:
        """The truth and one model. Where no truth is needed, the predictions may come first."""
        *truth, argument = self.metric.family.inputs
        predictions = y_pred if truth or y_pred is not None else y_true
        return y_true if truth else None, {argument: predictions}

    def read(self, y_true: Column, y_pred: Column, **design: Column) -> AnySample:
        return self.read_all(*self.arguments(y_true, y_pred), **design)[0]

    def read_all(
        self, y_true: Column, models: Mapping[str, Column], **design: Any
    ) -> Sequence[AnySample]:
        """A sample for each model, by argument. `design` says how the rows were sampled."""
        family, period = self.metric.family, design.pop("period", None)
        by_row = "sample_weight", *family.row_keywords
        design = {**{name: self.options.get(name) for name in by_row}, **design}
        has_truth, kind = len(family.inputs) > 1, family.summary_type
        inputs = [(y_true, column) if has_truth else (column, None) for column in models.values()]
        if not has_truth and not any(isinstance(first, Summary) for first, _ in inputs):
            inputs = []
        ignored = self.options.get("ignore_index")
        held = {**design, "ignore_index": ignored}
        if inputs and all([is_summary(a, b, kind, **held) for a, b in inputs]):  # noqa: C419
            return [family.read_summary(summary, self.options) for summary, _ in inputs]
        columns = {"y_true": y_true if has_truth else None, **models}
        columns = {name: family.as_column(values) for name, values in columns.items()}
        classes = family.classes_among(columns)
        columns = dict(family.paired({**columns, **design}, list(models)))
        kept = Kept(columns, models, ignored) if "ignore_index" in self.options else None
        if kept is None or not kept.is_changed:
            refuse_streamed_sets([columns[name] for name in classes])
            return self.samples_in(source_of(columns, classes, period), list(models))
        with kept.naming_given_rows():
            source = source_of(kept.columns, classes, period)
            source.ignored_label = ignored
            samples = self.samples_in(source, list(models))
            for sample in () if source.in_memory else samples:
                # This reads every chunk, so that a fault in a late one is named by its given row.
                sample.class_totals(1)
        return samples

    def samples_in(self, source: Source, arguments: Sequence[str]) -> Sequence[AnySample]:
        samples = self.metric.family.read(source, arguments, self.options)
        for sample in samples:
            self.expect(sample)
        return samples

    def expect(self, sample: AnySample) -> None:
        self.metric.family.expect(self, sample)

    def formula(self, part: Any) -> Outcome:
        return self.metric.formula(part, **self.formula_options)

    def resolved(self, outcome: Outcome) -> Numbers:
        return resolve(outcome, self.metric.scale)

    def scaled(self, outcome: Outcome) -> Numbers:
        """The values on the scale of the metric's interval."""
        is_ratio = isinstance(outcome, Ratio)
        return quotient(outcome) if is_ratio else self.metric.scale.forward(self.resolved(outcome))

    def filled(self, values: Numbers) -> Numbers:
        fill = self.options.get("if_undefined")
        return values if fill is None else np.where(np.isnan(values), fill, values)

    def outcome(self, summary: Any) -> Outcome:
        family = self.metric.family
        with np.errstate(all="ignore"):
            measure, seen = self._at_base_rate(summary)
            outcome = family.apply(measure, seen)
            # Reweighted by their own totals, sums are no longer plain shares or means of rows.
            return outcome if measure is self else self.resolved(outcome)

    def _at_base_rate(self, summary: Any) -> tuple["Measure", Any]:
        """The summary as the `base_rate` option has it, and the measure that is left to apply."""
        rate, reweigh = self.options.get("base_rate"), self.metric.family.at_base_rate
        if rate is None or reweigh is None:
            return self, summary
        return self.but(base_rate=None), reweigh(summary, rate, self.options)

    def values(self, summary: Any) -> Floats:
        """The metric along a summary's leading axis, NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return self._finished(self.resolved(self.outcome(summary)))

    def _finished(self, values: Floats) -> Floats:
        # Rounding may carry a value just out of range, but `if_undefined` may lie anywhere.
        clipped = np.clip(values, *self.bounds)
        return np.asarray(self.filled(np.where(np.abs(clipped - values) < 1e-9, clipped, values)))

    def value(self, summary: Any) -> Any:
        """A float or `Undefined`, or a list of those for separate classes or outputs."""
        try:
            with np.errstate(all="ignore"):
                outcome = self.outcome(summary)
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
        if not math.isnan(value):
            return value
        if self.options.get("base_rate") is not None:
            return Undefined("a base rate needs both classes")
        return Undefined("the numbers overflow double precision")

    def baseline(self, summary: Any, fitted_on: Any = None) -> Numbers:
        """What doing nothing scores, NaN where there is no such thing.

        A constant that is fitted is fitted on these very rows, or on the summary `fitted_on`.
        """
        if (baseline := self.metric.baseline) is None:
            return np.asarray(np.nan)
        try:
            with np.errstate(all="ignore"):
                measure, scored = self._at_base_rate(summary)
                if fitted_on is None or baseline.held_out is None:
                    return resolve(baseline.value(measure, scored), PLAIN)
                others = self._at_base_rate(fitted_on)[1]
                return resolve(baseline.held_out(measure, others, scored), PLAIN)
        except NoValue:
            return np.asarray(np.nan)

    def supports(self, summary: Any, outcome: Outcome) -> list[Numbers]:
        """The weights of the sets of rows that an outcome on this summary rests on."""
        is_ratio = isinstance(outcome, Ratio)
        return [outcome.whole] if is_ratio else self.metric.family.supports(self, summary)
