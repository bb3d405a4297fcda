"""A report being put together: what every task does in the same way."""

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from steelyard.inference.compare import against_baseline, between
from steelyard.inference.estimates import Estimates
from steelyard.inference.estimation import estimate
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Measure
from steelyard.render.content import Content, Deferred, Listing, Section, results_in
from steelyard.render.ranks import Rank, ranked
from steelyard.reports import additions, changes, findings, gates, training
from steelyard.reports.groupings import group_columns, groupings_of
from steelyard.reports.groups import ByGroup
from steelyard.reports.lines import Labelled, Line, Samples
from steelyard.reports.report import Report, stored_content
from steelyard.reports.shared import DEFAULTS, Models, Shared
from steelyard.reports.wanted import Offer, wanted_metrics
from steelyard.results import Contrast, Finding, Result
from steelyard.sources.source import MemorySource
from steelyard.sources.streamed import source_of
from steelyard.support.arrays import Column
from steelyard.support.version import VERSION

_EQUAL_RATE = (
    "At thresholds that were chosen from data, a model wins only if it is also ahead with all "
    "thresholds moved to an equal rate."
)


class Draft:
    def __init__(
        self,
        task: str,
        models: Sequence[str],
        columns: Mapping[str, Column],
        shared: Shared,
        classes: Sequence[str] = (),
    ) -> None:
        """`columns` are the task's own, by argument, and `classes` names those that hold labels."""
        options = {**DEFAULTS, **shared}
        # `models` has an entry for each training run, and `names` one for each model.
        self.task, self.models, self.names = task, list(models), training.without_later_runs(models)
        self.requirements = gates.parse(options["require"])
        self._metrics = wanted_metrics(options["metrics"])
        self._stored = None if options["against"] is None else stored_content(options["against"])
        if self._stored is not None:
            changes.check_task(task, self._stored)
        self.inference = Settings(options["reps"], options["seed"], options["level"])
        sampling = "sample_weight", "counts", "clusters", "folds", "repeats"
        design = {name: options[name] for name in sampling}
        groups = group_columns(options["groups"])
        by_argument = dict(groups.values())
        self.source = source_of({**columns, **design, **by_argument}, classes)
        self.groupings = groupings_of(
            self.source, groups, options["cross"], options["reference_group"]
        )
        self.settings: dict[str, Any] = {}
        self.blocks: list[Section | Listing] = []
        self.contrasts: list[tuple[str, Contrast]] = []
        self.ranks: list[Rank] = []
        self.gaps: list[Deferred[Contrast]] = []
        self.group_contrasts: list[Deferred[Contrast]] = []
        self.group_tests: list[findings.GroupTests] = []
        self.findings: list[Finding] = []
        self.conventions: list[str] = []
        self.evidence: dict[str, Any] = {}
        self.estimates: dict[Line, Estimates] = {}
        self.shown: list[Line] = []
        self.offers: list[Offer] = []
        self.grouped: list[ByGroup] = []
        # Those whose gaps are given both to a reference group and to the rest.
        self.with_gaps_to_rest: list[ByGroup] = []
        self._headline: Line | None = None
        self._baseline_tests: dict[Line, list[Contrast]] = {}

    @property
    def rows(self) -> list[Result]:
        """The results so far."""
        return results_in(self._blocks_of_models())

    def _blocks_of_models(self) -> list[Section | Listing]:
        if self.names == self.models:
            return self.blocks
        return list(training.blocks_of_models(self.blocks, self.inference.tail))

    @property
    def metric_names(self) -> set[str]:
        return {result.metric for result in self.rows}

    def offer(
        self,
        kind: type | tuple[type, ...],
        given: Models | Samples | Callable[[Measure], Sequence[Line]],
        **options: Any,
    ) -> None:
        """Say how to measure the metrics whose summary is of this kind, if the user asks for one.

        `given` is the models, whose columns the metric then reads, or their samples, or a function
        from a measure to its lines. A metric gets those of the task's `options` that it takes.
        Plain functions get the columns of the first models that are offered.
        """
        self.offers.append(Offer(kind, given, options))

    def estimate(
        self,
        lines: Sequence[Line],
        compared: Collection[Line] = (),
        against_nothing: Collection[Line] = (),
    ) -> None:
        """Estimate lines together, which takes one pass over the rows and one set of resamples."""
        requests = {}
        compared = [*compared, *(own.at_equal_rate() for own in compared if own.at_equal_rate)]
        for line in dict.fromkeys([*lines, *compared, *against_nothing]):
            known = self.estimates.get(line)
            had = (known.between is not None, known.with_baseline is not None) if known else None
            paired = (line in compared and len(line.samples) > 1) or bool(had and had[0])
            with_baseline = line in against_nothing or bool(had and had[1])
            if (paired, with_baseline) != had:
                requests[line] = line.request(paired=paired, against_baseline=with_baseline)
        if requests:
            found = estimate(list(requests.values()), self.inference)
            for line, own in zip(requests, found, strict=True):
                self.estimates[line] = training.for_each_run(own, line.runs)

    def of_models(self, line: Line) -> Estimates:
        """A line's estimates with one entry for each model, however many runs it has."""
        return training.for_each_model(self.estimates[line], line.runs)

    def results(self, lines: Sequence[Line]) -> Labelled:
        """Every line for every model, with the models of a line together."""
        self.estimate(lines)
        self.shown += lines
        return [
            (line.label, line.results(self.estimates[line], index)[0])
            for line in lines
            for index in range(len(line.samples))
        ]

    def tested(self, line: Line) -> list[Contrast]:
        """Each pair of models on a line that was estimated as compared.

        A lead that is bought with another operating point is no win.
        """
        names = line.models
        sides = [(names[a], names[b]) for a, b in line.pairs]
        found = line.contrasts(between(self.of_models(line), line.pairs), sides) if sides else []
        if line.at_equal_rate is None:
            return found
        for index, equal in enumerate(self.tested(line.at_equal_rate())):
            if found[index].winner not in (None, equal.winner):
                found[index] = replace(found[index], winner=None)
                self.explain(_EQUAL_RATE)
        return found

    def compare(self, lines: Sequence[Line], *, announce: bool = False) -> None:
        """Compare each pair of models. With `announce`, findings say who wins on the first line."""
        for line in lines:
            contrasts = self.tested(line)
            self.contrasts += [(line.long_label, contrast) for contrast in contrasts]
            if announce and line is lines[0]:
                self.announce(line, contrasts)

    def announce(self, line: Line, contrasts: Sequence[Contrast]) -> None:
        """Make a compared line the headline, on which the findings name the winners."""
        place = line.metric, line.at
        self.contrasts.sort(key=lambda pair: (pair[1].metric, pair[1].at) != place)
        others = [found for found in self.findings if found.code not in findings.VERDICTS]
        self.findings[:] = [*findings.verdicts(line.long_label, line.measure, contrasts), *others]
        found, self._headline = self.of_models(line), line
        results = [line.of_models().results(found, index)[0] for index in range(len(line.models))]
        self.ranks = ranked(line.long_label, results, contrasts, line.measure.metric.merit)

    def test_baseline(self, line: Line) -> list[Contrast]:
        """Each model against the line's baseline. One model's test joins the comparisons."""
        if line not in self._baseline_tests:
            self.estimate([], against_nothing=[line])
            sides = [(model, None) for model in line.models]
            tests = line.contrasts(against_baseline(self.of_models(line)), sides)
            self._baseline_tests[line] = tests
            if len(self.names) == 1:
                self.contrasts += [(line.long_label, contrast) for contrast in tests]
        return self._baseline_tests[line]

    def compare_with_nothing(self, line: Line, nothing: str) -> list[Contrast]:
        """Test each model against the baseline, which `nothing` describes."""
        contrasts = self.test_baseline(line)
        for contrast in contrasts:
            verdict = findings.against_nothing(line, contrast, nothing)
            if verdict and (len(self.names) == 1 or contrast.winner != "a"):
                self.find(verdict[0], contrast.a, verdict[1])
        return contrasts

    def find(
        self, code: str, model: str | None, message: str, names: Sequence[object] = ()
    ) -> None:
        """Add a finding. Its sentence starts in lower case, so that a model's name can lead it.

        `names` is the whole of a list that the sentence may cut short.
        """
        if isinstance(model, training.LaterRun):
            return
        several = model is not None and len(self.names) > 1
        message = f"{model}: {message}" if several else message[0].upper() + message[1:]
        every = tuple(map(str, names)) if findings.is_cut_short(names) else ()
        self.findings.append(Finding(code, model, message, every))

    def explain(self, convention: str) -> None:
        self.conventions += [convention] * (convention not in self.conventions)

    def leave_out(self, what: str) -> None:
        message = f"Left out, because the rows were read in chunks: {what}."
        if all(found.message != message for found in self.findings):
            self.find("left-out", None, message)

    def keep_rows(self, kind: str, samples: Samples) -> None:
        """Keep each model's rows and their weights for the plots, if they are in memory."""
        if isinstance(self.source, MemorySource):
            kept = {m: copy.copy(sample.rows(self.source.chunk)) for m, sample in samples.items()}
            for rows in kept.values():
                rows.weights = self.source.chunk.mass()
            self.evidence[kind] = kept

    def of(self, title: str, model: str | None) -> str:
        """A table's title, with the model where there are several."""
        return f"{title}: {model}" if len(self.names) > 1 and model is not None else title

    def finish(self, title: str) -> Report:
        try:
            chosen = additions.add_metrics(self, self._metrics)
            additions.find_disagreements(self, chosen)
            self._add_uncertainty(list(dict.fromkeys(filter(None, [self._headline, *chosen]))))
            self._serve(self.requirements)
        finally:
            self.source.close()
        for found in findings.weak_groups(self.group_tests, self.inference.level):
            self.find(*found)
        said = {finding.code for finding in self.findings}
        for found in findings.cautions([(line, self.estimates[line]) for line in self.shown]):
            if found[0] not in said:
                self.find(*found)
        content = self._content(title)
        unmet = gates.unmet(self.requirements, content)
        content = replace(content, findings=[*unmet, *content.findings])
        return Report(content, self._for_gates if self.source.in_memory else None)

    def _add_uncertainty(self, lines: Sequence[Line]) -> None:
        rows = []
        for line in lines:
            found, names = self.of_models(line), line.models
            if found.share_of_runs is None:
                continue
            shares = dict(zip(names, found.share_of_runs[:, 0].tolist(), strict=True))
            if 0 < len(line.pairs) <= findings.MOST_VERDICTS:
                of_pairs: Any = between(found, line.pairs).share_of_runs
                pairs = (f"{names[a]} − {names[b]}" for a, b in line.pairs)
                shares |= zip(pairs, of_pairs.tolist(), strict=True)
            rows += [(line.long_label, k, own) for k, own in shares.items() if own == own]
        self.blocks += [training.uncertainty_table(rows)] if rows else []

    def _serve(self, requirements: Sequence[gates.Requirement]) -> None:
        for given in requirements:
            additions.serve(self, gates.resolved(given.among(self.names), self.metric_names))

    def _for_gates(self, requirements: Sequence[gates.Requirement]) -> Content:
        """The content with whatever these gates read. The report itself stays as it is."""
        draft = copy.copy(self)
        for name, held in vars(self).items():
            if isinstance(held, list | dict):
                setattr(draft, name, held.copy())
        Draft._serve(draft, requirements)
        return Draft._content(draft, "")

    def _content(self, title: str) -> Content:
        source = self.source
        clusters = int(next(iter(self.estimates.values())).clusters[0, 0]) or None
        settings = {"version": VERSION, **vars(self.inference), "clusters": clusters}
        settings |= {"weighted": source.weighted, "dropped_rows": 0, **self.settings}
        settings |= training.settings(self.models, source)
        leads = [contrast for tests in self._baseline_tests.values() for contrast in tests]
        content = Content(
            self.task,
            title,
            source.observations,
            self.names,
            settings,
            self.findings,
            self._blocks_of_models(),
            self.contrasts,
            [*training.conventions(settings), *self.conventions],
            training.evidence_of_models(self.evidence),
            gaps=Deferred.joined(self.gaps),
            group_contrasts=Deferred.joined(self.group_contrasts),
            ranks=self.ranks,
            baseline_contrasts=leads if len(self.names) > 1 else (),
        )
        if self._stored is None:
            return content
        named = {line.name: line.measure.metric.better for line in self.shown if line.name}
        return changes.with_changes(content, self._stored, named)
