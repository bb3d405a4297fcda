"""A plan, worked out: its results, and where each of them goes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from steelyard.analysis.estimand import Estimand
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Case, Derived, Fact, Plan, Section
from steelyard.analysis.ranks import best_result, ranks_of
from steelyard.analysis.split import Split
from steelyard.analysis.training import uncertainty_case
from steelyard.content.content import Block
from steelyard.content.keys import THRESHOLD_FROM, Key
from steelyard.content.results import Deferred, Results
from steelyard.content.rows import ComparisonRow, Definition, Listing, Result
from steelyard.report.definitions import definition_of
from steelyard.support.collector import collector_paused
from steelyard.support.lazy import cached_property

Labelled = list[tuple[str, Result]]


@dataclass(frozen=True, eq=False)
class WorkedPlan:
    plan: Plan
    evaluator: Evaluator

    @cached_property
    def compared(self) -> list[Estimand]:
        """The headline comes first."""
        return list(dict.fromkeys(filter(None, [self.plan.headline, *self.plan.compared])))

    @cached_property
    def against_baseline(self) -> list[Estimand]:
        """The headline comes first."""
        return sorted(self.plan.against_baseline, key=lambda e: e is not self.plan.headline)

    def _prepare(self) -> None:
        """Ask for all at once, so that they share their passes over the rows."""
        plan = self.plan
        split = [section for section in plan.tables if section.by and section.by.has_gaps]
        grouped = [estimand for section in split for estimand in section.estimands]
        noisy = [e for e in grouped if e.at_fair_thresholds and e.pairs]
        compared = [
            *self.compared,
            *noisy,
            *(e.at_fair_thresholds() for e in noisy if e.at_fair_thresholds),
        ]
        every = [*plan.estimands, *grouped, *plan.at_stored]
        self.evaluator.prepare(every, compared, plan.against_baseline)
        for breakdown in {section.by: None for section in split if section.by}:
            same = (s for s in split if s.by and s.by.source is breakdown.source)
            self.evaluator.splits(breakdown, [e for section in same for e in section.estimands])

    def splits(self, section: Section) -> list[Split]:
        """Those of a section's estimands that could be broken down."""
        if section.by is None:
            return []
        return [split for split in self.evaluator.splits(section.by, section.estimands) if split]

    @cached_property
    def group_splits(self) -> list[Split]:
        every = (split for section in self.plan.tables for split in self.splits(section))
        return [split for split in every if split.breakdown.has_gaps]

    @cached_property
    @collector_paused()
    def _laid_out(self) -> tuple[list[Block], list[Result], list[Listing]]:
        """Each table's place, and the results and the cases in the order of their tables."""
        layout, results, cases, shown = [], list[Result](), list[Listing](), set[Key]()
        for section in (*self.plan.sections, *uncertainty_case(self.plan, self.evaluator)):
            if isinstance(section, Case):
                title = self._titled(section.title, section.listing.model)
                layout.append(Block(title, note=section.note, case=len(cases)))
                cases.append(section.listing)
                continue
            kind = section.by.kind if section.by else None
            for title, rows in self._by_part(section) if kind else self._whole(section, shown):
                if rows:
                    cells = [(label, result.key) for label, result in rows]
                    layout.append(Block(title, cells, section.note, kind))
                    results += [result for _, result in rows]
        return layout, results, cases

    def _titled(self, title: str, model: str | None) -> str:
        return f"{title}: {model}" if model and len(self.plan.data.names) > 1 else title

    def _whole(self, section: Section, shown: set[Key]) -> Iterator[tuple[str, Labelled]]:
        """A result that an earlier table has is not given again."""
        rows = [
            (section.label_of(item) if isinstance(item, Estimand) else item.label, result)
            for item in section.items
            for result in self._results_of(item)
            if result.key not in shown
        ]
        shown.update(result.key for _, result in rows)
        yield section.title, rows

    def _results_of(self, item: Estimand | Fact | Derived) -> Sequence[Result]:
        if isinstance(item, Estimand):
            return self.evaluator.results(item)
        if isinstance(item, Fact):
            return item.results
        return list(map(item.formula, *map(self.evaluator.results, item.sources)))

    def _by_part(self, section: Section) -> list[tuple[str, Labelled]]:
        """A table for each model. Facts of the data go last, and with the first model."""
        assert section.by is not None
        splits = sorted(self.splits(section), key=lambda split: not split.estimand.is_of_models)
        pooled = section.by.pooled and self.evaluator.splits(section.by.pooled, section.estimands)
        tables = []
        for index, model in enumerate(splits[0].estimand.models if splits else ()):
            first = next((s for s in splits if s.estimand is section.sorted_by), splits[0])
            rows = self._lines(section, splits, model, first.worst_first(model), index == 0)
            if top := [split for split in pooled or () if split]:
                sets = top[0].breakdown
                order = [place for place, name in enumerate(sets.groups) if name in sets.tags]
                rows[:0] = self._lines(section, top, model, order, index == 0)
            tables.append((self._titled(section.title, model), rows))
        return tables

    @staticmethod
    def _lines(
        section: Section, splits: Sequence[Split], model: str, order: Sequence[int], facts: bool
    ) -> Labelled:
        columns = [
            (section.label_of(split.estimand), split.results.get(model) or split.results[None])
            for split in splits
            if model in split.results or (facts and None in split.results)
        ]
        return [(label, results[part]) for part in order for label, results in columns]

    @property
    def layout(self) -> list[Block]:
        return self._laid_out[0]

    def _definitions(self) -> dict[Key, Definition]:
        plan, definitions = self.plan, dict[Key, Definition]()
        for estimand in [*plan.estimands, *self.compared, *(s.estimand for s in self.group_splits)]:
            if estimand.key not in definitions:
                # The estimates' measure has the range that the rows showed.
                measure = self.evaluator.estimates(estimand).measure
                results = self._results_of(estimand)
                definition = definition_of(estimand.long_label, measure, results)
                is_renamed = (
                    estimand in plan.asked_for and measure.metric.name != estimand.key.metric
                )
                function = measure.metric.name if is_renamed else None
                definitions[estimand.key] = definition._replace(function=function)
        for item in (item for section in plan.tables for item in section.items):
            if isinstance(item, Estimand):
                if item.key not in definitions:
                    definitions[item.key] = definition_of(item.long_label, item.measure, ())
            elif results := self._results_of(item):
                definition = definition_of(item.long_title or item.label, None, results)
                definitions.setdefault(results[0].key.estimand, definition)
        for estimand in plan.at_stored:
            if Key(estimand.key.metric, estimand.key.at.without(THRESHOLD_FROM)) not in definitions:
                definitions[estimand.key] = definition_of(estimand.long_label, estimand.measure, ())
        return definitions

    def _gaps(self) -> Iterator[ComparisonRow]:
        for split in self.group_splits:
            yield from split.gaps()
        to_rest = {estimand.key for estimand in self.plan.gaps_to_rest}
        for split in self.group_splits:
            if split.breakdown.reference is not None and split.estimand.key in to_rest:
                yield from split.gaps(to_rest=True)

    @cached_property
    def results(self) -> Results:
        plan, evaluator = self.plan, self.evaluator
        self._prepare()
        _, estimates, cases = self._laid_out
        pairs = [row for estimand in self.compared for row in evaluator.comparisons(estimand)]
        leads = [
            row for estimand in self.against_baseline for row in evaluator.baseline_tests(estimand)
        ]
        is_alone, splits = len(plan.data.names) == 1, self.group_splits
        return Results(
            estimates,
            self._definitions(),
            leads if is_alone else pairs,
            () if is_alone else leads,
            Deferred(lambda: (row for split in splits for row in split.comparisons)),
            Deferred(self._gaps),
            ranks_of(plan.headline, evaluator) if plan.headline else [],
            best_result(plan.headline, evaluator) if plan.headline else None,
            cases,
        )
