"""A report being put together: what every task does in the same way."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from steelyard.chunked.rows import Rows
from steelyard.chunked.sample import NeedsRows
from steelyard.inference.api import cluster_codes
from steelyard.inference.chunked import ChunkedEstimator
from steelyard.inference.comparison import Pair, compare_all, holm
from steelyard.inference.estimation import Estimator
from steelyard.inference.readings import Reading
from steelyard.inference.resampling import unit_count
from steelyard.inference.settings import Settings
from steelyard.inputs.columns import check_same_rows
from steelyard.inputs.labels import Coded, encode_groups
from steelyard.metrics.declaration import Measure
from steelyard.render.content import Content, Listing, Section
from steelyard.reports import findings, gates
from steelyard.reports.report import Report
from steelyard.results import Contrast, Finding, Result
from steelyard.sources.columns import any_chunked
from steelyard.summaries.sample import Sample
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_MODELS
from steelyard.support.version import VERSION

Samples = Mapping[str, Sample]
Models = list[tuple[str, str, Column]]


@dataclass(frozen=True, eq=False)
class Line:
    """A measure as a report shows it."""

    measure: Measure
    at: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    # Where the result goes by another name than its metric's.
    name: str = ""

    @property
    def label(self) -> str:
        return self.title or self.measure.metric.title

    def result(self, model: str | None, reading: Reading, group: Label = None, **at: Any) -> Result:
        estimate = reading.estimate
        bounded = estimate.value, estimate.low, estimate.high, estimate.method
        name = self.name or self.measure.metric.name
        return Result(model, name, *bounded, reading.n, reading.baseline, {**self.at, **at}, group)


def counted(model: str | None, name: str, value: float, **at: Any) -> Result:
    return Result(model, name, int(value) if value == int(value) else value, method="count", at=at)


def row_name(row_names: Column, row: int) -> str:
    by_position: Column = getattr(row_names, "iloc", row_names)
    return str(row if row_names is None else by_position[row])


def named_models(predictions: Column, argument: str) -> Models:
    """Each model's name, the name of its argument in errors, and its predictions."""
    if not isinstance(predictions, Mapping):
        return [("model", argument, predictions)]
    if not 0 < len(predictions) <= MAX_MODELS:
        problem = f"it holds {len(predictions):,} models. Pass from 1 to the limit of {MAX_MODELS}."
        raise InputError(problem, argument)
    if len({str(name) for name in predictions} - {""}) < len(predictions):
        raise InputError("give each model a name of its own.", argument)
    return [(str(name), f"{argument}[{name!r}]", values) for name, values in predictions.items()]


class Draft:
    def __init__(
        self,
        task: str,
        estimator: Estimator,
        groups: Coded | None,
        require: str | Iterable[str],
        source: Rows | None = None,
    ) -> None:
        # The rows, if they are read in chunks. `groups` then has a code for each group, not row.
        self.source = source
        self.task = task
        self.estimator = estimator
        self.groups = groups
        self.requirements = gates.parse(require)
        self.models: list[str] = []
        self.settings: dict[str, Any] = {}
        self.blocks: list[Section | Listing] = []
        self.contrasts: list[tuple[str, Contrast]] = []
        self.findings: list[Finding] = []
        self.conventions: list[str] = []
        self.evidence: dict[str, Any] = {
            "estimator": Estimator(estimator.settings) if source else estimator
        }
        self._readings: list[tuple[str, str, Reading]] = []

    @classmethod
    def start(
        cls,
        task: str,
        columns: Mapping[str, Column],
        groups: Column,
        clusters: Column,
        settings: Settings,
        require: str | Iterable[str],
        classes: Sequence[str] | None = None,
    ) -> "Draft":
        """Check that the columns, by argument name, pair up with the groups and clusters.

        A task that takes columns in chunks names the arguments that hold `classes`.
        """
        columns = {**columns, "groups": groups, "clusters": clusters}
        if classes is not None and any_chunked(*columns.values()):
            source = Rows(columns, classes)
            names = source.labels.get("groups")
            each = None if names is None else Coded(np.arange(len(names)), names)
            return cls(task, ChunkedEstimator.of(source, settings), each, require, source)
        check_same_rows(columns)
        estimator = Estimator(settings, cluster_codes(clusters, next(iter(columns.values()))))
        return cls(task, estimator, None if groups is None else encode_groups(groups), require)

    def find(self, code: str, model: str | None, message: str) -> None:
        """Add a finding. Its sentence starts in lower case, so that a model's name can lead it."""
        if model is not None and len(self.models) > 1:
            self.findings.append(Finding(code, model, f"{model}: {message}"))
        else:
            self.findings.append(Finding(code, model, message[0].upper() + message[1:]))

    def leave_out(self, what: str) -> None:
        message = f"left out, because the rows were read in chunks: {what}."
        self.find("left-out", None, message)

    def keep_rows(self, kind: str, samples: Samples) -> None:
        """Keep samples for the plots, if their rows are in memory."""
        if self.source is None:
            self.evidence[kind] = samples

    def of(self, title: str, model: str) -> str:
        """A table's title, with the model where there are several."""
        return f"{title}: {model}" if len(self.models) > 1 else title

    def read(self, model: str, sample: Sample, lines: Sequence[Line]) -> dict[Line, Reading]:
        return self.keep(model, lines, self.estimator.read(sample, [ln.measure for ln in lines]))

    def keep(
        self, model: str, lines: Sequence[Line], readings: Sequence[Reading]
    ) -> dict[Line, Reading]:
        """Each line's reading, remembered for the findings on how far to trust the intervals."""
        for line, reading in zip(lines, readings, strict=True):
            self._readings.append((model, line.label, reading))
        return dict(zip(lines, readings, strict=True))

    def measured(self, samples: Samples, lines: Sequence[Line]) -> list[tuple[str, Result]]:
        """Every line for every model, with the models of a line together."""
        read = {m: self.read(m, sample, lines) for m, sample in samples.items()}
        return [(line.label, line.result(m, read[m][line])) for line in lines for m in samples]

    def by_group(self, model: str, sample: Sample, line: Line, groups: Coded) -> list[Result]:
        readings = self.estimator.read_groups(sample, groups.codes, line.measure)
        return [line.result(model, *pair) for pair in zip(readings, groups.values, strict=True)]

    def add_groups(self, samples: Samples, lines: Sequence[Line]) -> None:
        """A table for each model, worst group first by the first line."""
        if self.groups is None:
            return
        for model, sample in samples.items():
            columns = [self.by_group(model, sample, line, self.groups) for line in lines]
            ranked = worst_first(columns[0], lines[0].measure)
            results = [
                (ln.label, c[i]) for i in ranked for ln, c in zip(lines, columns, strict=True)
            ]
            self.blocks.append(
                Section(self.of("By group, worst first", model), results, by="group")
            )
            (overall,) = self.estimator.read(sample, [lines[0].measure])
            ordered = [columns[0][i] for i in ranked]
            if message := findings.weak_groups(lines[0].label, lines[0].measure, ordered, overall):
                self.find("weak-group", model, message)

    def _contrasts(
        self, samples: Samples, lines: Sequence[Line], pairs: Sequence[Pair]
    ) -> list[list[Contrast]]:
        names, measures = list(samples), [line.measure for line in lines]
        tests = compare_all(self.estimator, list(samples.values()), measures, pairs)
        made = []
        for line, row in zip(lines, tests, strict=True):
            adjusted = holm([test.p_value for test in row])
            contrasts = []
            for (a, b), test, p_value in zip(pairs, row, adjusted, strict=True):
                a_leads = (test.difference > 0) == (line.measure.metric.better == "higher")
                decided = p_value < 1 - self.estimator.settings.level
                winner = None if not decided else "a" if a_leads else "b"
                pair = names[a], None if b is None else names[b]
                name = line.name or line.measure.metric.name
                contrasts.append(Contrast(name, line.at, *pair, test, p_value, winner))
            made.append(contrasts)
        return made

    def compare(self, samples: Samples, lines: Sequence[Line], *, announce: bool = False) -> None:
        """Compare each pair of models. With `announce`, findings say who wins on the first line."""
        if len(samples) < 2 or not lines:
            return
        try:
            made = self._contrasts(samples, lines, list(combinations(range(len(samples)), 2)))
        except NeedsRows:
            if len(lines) == 1:
                self.leave_out(f"the comparison of the models on {lines[0].label}")
            else:
                self.compare(samples, lines[:1], announce=announce)
                for line in lines[1:]:
                    self.compare(samples, [line])
            return
        for line, contrasts in zip(lines, made, strict=True):
            self.contrasts += [(line.label, contrast) for contrast in contrasts]
        if announce:
            self.findings[:0] = findings.verdicts(lines[0].label, made[0])

    def compare_with_nothing(self, samples: Samples, line: Line, nothing: str) -> None:
        """Test each model against the baseline, which `nothing` describes."""
        for model, sample in samples.items():
            ((contrast,),) = self._contrasts({model: sample}, [line], [(0, None)])
            if len(self.models) == 1:
                self.contrasts.append((line.label, contrast))
            verdict = findings.against_nothing(line.label, contrast, nothing)
            if verdict and (len(self.models) == 1 or contrast.winner != "a"):
                self.find(verdict[0], model, verdict[1])

    def finish(self, title: str, sample: Sample) -> Report:
        if self.source:
            self.source.runner.close()
        estimator = self.estimator
        clusters = None if estimator.clusters is None else unit_count(sample, estimator.clusters)
        for code, model, message in findings.cautions(self._readings, clusters):
            self.find(code, model, message)
        settings = {"version": VERSION, **vars(estimator.settings), "clusters": clusters}
        settings |= {"weighted": sample.weighted, "dropped_rows": 0, **self.settings}
        parts = self.blocks, self.contrasts, self.conventions, self.evidence
        content = Content(
            self.task, title, sample.rows, self.models, settings, self.findings, *parts
        )
        self.findings[:0] = gates.unmet(self.requirements, content.results)
        return Report(content)


def worst_first(results: Sequence[Result], measure: Measure) -> list[int]:
    """Positions by value, the larger of equal groups first and the undefined last."""
    sign = 1 if measure.metric.better == "higher" else -1
    keys = [
        (math.inf if math.isnan(result.value) else sign * result.value, -(result.n or 0))
        for result in results
    ]
    return sorted(range(len(keys)), key=keys.__getitem__)
