"""A report being put together: what every task does in the same way."""

import copy
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from steelyard.inference.compare import against_baseline, between
from steelyard.inference.estimates import Estimates
from steelyard.inference.estimation import estimate
from steelyard.inference.settings import Settings
from steelyard.render.content import Content, Deferred, Listing, Section
from steelyard.render.ranks import Rank, ranked
from steelyard.reports import findings, gates
from steelyard.reports.groupings import group_columns, groupings_of
from steelyard.reports.lines import Labelled, Line, Samples
from steelyard.reports.report import Report
from steelyard.reports.shared import DEFAULTS, Shared
from steelyard.results import Contrast, Finding
from steelyard.sources.source import MemorySource
from steelyard.sources.streamed import source_of
from steelyard.support.arrays import Column
from steelyard.support.version import VERSION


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
        self.task, self.models = task, list(models)
        self.requirements = gates.parse(options["require"])
        self.inference = Settings(options["reps"], options["seed"], options["level"])
        design = {name: options[name] for name in ("sample_weight", "counts", "clusters")}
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
        self._shown: list[Line] = []

    def estimate(
        self,
        lines: Sequence[Line],
        compared: Collection[Line] = (),
        against_nothing: Collection[Line] = (),
    ) -> None:
        """Estimate lines together, which takes one pass over the rows and one set of resamples."""
        new = [line for line in dict.fromkeys([*lines, *compared]) if line not in self.estimates]
        requests = [
            line.request(paired=line in compared, against_baseline=line in against_nothing)
            for line in new
        ]
        self.estimates.update(
            zip(new, estimate(requests, self.inference) if new else (), strict=True)
        )

    def results(self, lines: Sequence[Line]) -> Labelled:
        """Every line for every model, with the models of a line together."""
        self.estimate(lines)
        self._shown += lines
        return [
            (line.label, line.results(self.estimates[line], index)[0])
            for line in lines
            for index in range(len(line.samples))
        ]

    def tested(self, line: Line) -> list[Contrast]:
        """Each pair of models on a line that was estimated as compared."""
        names = list(line.samples)
        sides = [(names[a], names[b]) for a, b in line.pairs]
        return line.contrasts(between(self.estimates[line], line.pairs), sides) if sides else []

    def compare(self, lines: Sequence[Line], *, announce: bool = False) -> None:
        """Compare each pair of models. With `announce`, findings say who wins on the first line."""
        for line in lines:
            contrasts = self.tested(line)
            self.contrasts += [(line.long_label, contrast) for contrast in contrasts]
            if announce and line is lines[0]:
                self.findings[:0] = findings.verdicts(line.long_label, line.measure, contrasts)
                found, better = self.estimates[line], line.measure.metric.better
                results = [line.results(found, index)[0] for index in range(len(line.samples))]
                self.ranks = ranked(line.long_label, results, contrasts, better)

    def compare_with_nothing(self, line: Line, nothing: str) -> list[Contrast]:
        """Test each model against the baseline, which `nothing` describes."""
        sides = [(model, None) for model in line.samples]
        contrasts = line.contrasts(against_baseline(self.estimates[line]), sides)
        for contrast in contrasts:
            if len(self.models) == 1:
                self.contrasts.append((line.long_label, contrast))
            verdict = findings.against_nothing(line.long_label, contrast, nothing)
            if verdict and (len(self.models) == 1 or contrast.winner != "a"):
                self.find(verdict[0], contrast.a, verdict[1])
        return contrasts

    def find(
        self, code: str, model: str | None, message: str, names: Sequence[object] = ()
    ) -> None:
        """Add a finding. Its sentence starts in lower case, so that a model's name can lead it.

        `names` is the whole of a list that the sentence may cut short.
        """
        several = model is not None and len(self.models) > 1
        message = f"{model}: {message}" if several else message[0].upper() + message[1:]
        every = tuple(map(str, names)) if findings.is_cut_short(names) else ()
        self.findings.append(Finding(code, model, message, every))

    def leave_out(self, what: str) -> None:
        self.find("left-out", None, f"left out, because the rows were read in chunks: {what}.")

    def keep_rows(self, kind: str, samples: Samples) -> None:
        """Keep each model's rows and their weights for the plots, if they are in memory."""
        if isinstance(self.source, MemorySource):
            kept = {m: copy.copy(sample.rows(self.source.chunk)) for m, sample in samples.items()}
            for rows in kept.values():
                rows.weights = self.source.chunk.mass()
            self.evidence[kind] = kept

    def of(self, title: str, model: str | None) -> str:
        """A table's title, with the model where there are several."""
        return f"{title}: {model}" if len(self.models) > 1 and model is not None else title

    def finish(self, title: str) -> Report:
        source = self.source
        source.close()
        for found in findings.weak_groups(self.group_tests, self.inference.level):
            self.find(*found)
        said = {finding.code for finding in self.findings}
        for found in findings.cautions([(line, self.estimates[line]) for line in self._shown]):
            if found[0] not in said:
                self.find(*found)
        clusters = int(next(iter(self.estimates.values())).clusters[0, 0]) or None
        settings = {"version": VERSION, **vars(self.inference), "clusters": clusters}
        settings |= {"weighted": source.weighted, "dropped_rows": 0, **self.settings}
        content = Content(
            self.task,
            title,
            source.observations,
            self.models,
            settings,
            self.findings,
            self.blocks,
            self.contrasts,
            self.conventions,
            self.evidence,
            gaps=Deferred.joined(self.gaps),
            group_contrasts=Deferred.joined(self.group_contrasts),
            ranks=self.ranks,
        )
        self.findings[:0] = gates.unmet(self.requirements, content.results)
        return Report(content)
