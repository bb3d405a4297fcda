"""Estimates and comparisons of estimands. Each is worked out once, however often it is read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.estimand import Estimand, comparison_rows
from steelyard.analysis.split import Split, ThresholdNoise
from steelyard.content.rows import ComparisonRow, Result
from steelyard.inference.compare import against_baseline, against_constant, between, holm
from steelyard.inference.estimates import Estimates, Request
from steelyard.inference.estimation import estimate
from steelyard.inference.groups import estimate_unfolded
from steelyard.inference.settings import Settings
from steelyard.results import Comparison
from steelyard.sources.source import Source

_MOST_GROUP_COMPARISONS = 200_000


class Evaluator:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._estimates: dict[Estimand, Estimates] = {}
        self._comparisons: dict[Estimand, list[ComparisonRow]] = {}
        self._baseline_tests: dict[Estimand, list[ComparisonRow]] = {}
        self._splits: dict[tuple[Estimand, Source], Split | None] = {}

    def prepare(
        self,
        estimands: Sequence[Estimand],
        compared: Collection[Estimand] = (),
        against_baseline: Collection[Estimand] = (),
    ) -> None:
        """Estimate them together, which takes one pass over the rows and one set of resamples."""
        compared = [*compared, *(e.at_equal_rate() for e in compared if e.at_equal_rate)]
        by_source: dict[Source, dict[Estimand, Request]] = {}
        for estimand in dict.fromkeys([*estimands, *compared, *against_baseline]):
            known = self._estimates.get(estimand)
            had = known and (known.between is not None, known.with_baseline is not None)
            paired = (estimand in compared and bool(estimand.pairs)) or bool(had and had[0])
            tested = estimand in against_baseline or bool(had and had[1])
            if (paired, tested) != had:
                request = estimand.request(paired=paired, against_baseline=tested)
                by_source.setdefault(request.samples[0].source, {})[estimand] = request
        for requests in by_source.values():
            estimates = estimate(list(requests.values()), self.settings)
            self._estimates |= zip(requests, estimates, strict=True)

    def estimates(self, estimand: Estimand) -> Estimates:
        if estimand not in self._estimates:
            self.prepare([estimand])
        return self._estimates[estimand]

    def results(self, estimand: Estimand) -> list[Result]:
        results, baselines = estimand.results(self.estimates(estimand)), estimand.baselines
        if baselines is None:
            return results
        return [result._replace(baseline=baselines[str(result.model)]) for result in results]

    def comparisons(self, estimand: Estimand) -> list[ComparisonRow]:
        """Each pair of models. A lead that is bought with another operating point is no win."""
        if estimand not in self._comparisons and estimand.pairs:
            self.prepare([], [estimand])
            tests = between(self.estimates(estimand), estimand.pairs)
            rows = comparison_rows(tests, estimand.pair_keys)
            if estimand.at_equal_rate is not None:
                fair = self.comparisons(estimand.at_equal_rate())
                rows = [
                    row if row.winner == equal.winner else row._replace(winner=None)
                    for row, equal in zip(rows, fair, strict=True)
                ]
            self._comparisons[estimand] = rows
        return self._comparisons.get(estimand, [])

    def baseline_tests(self, estimand: Estimand) -> list[ComparisonRow]:
        if estimand not in self._baseline_tests:
            self.prepare([], against_baseline=[estimand])
            tests = against_baseline(self.estimates(estimand))
            keys = map(estimand.key_of, estimand.models)
            self._baseline_tests[estimand] = comparison_rows(tests, list(keys))
        return self._baseline_tests[estimand]

    def off_constant(
        self, estimands: Sequence[Estimand], constant: float
    ) -> Iterator[tuple[str, int, Comparison]]:
        """Each model, estimand's position and test where the value is clearly not the constant."""
        tests = [against_constant(self.estimates(estimand), constant) for estimand in estimands]
        adjusted = holm(np.concatenate([test.p_value for test in tests])).reshape(len(tests), -1)
        each = [test.comparisons() for test in tests]
        for model, index in np.argwhere(1 - self.settings.level > adjusted.T).tolist():
            yield estimands[index].models[model], index, each[index][model]

    def splits(self, breakdown: Breakdown, estimands: Sequence[Estimand]) -> list[Split | None]:
        """Each estimand in each group, or None where that needs more than the rows allow."""
        new = [e for e in dict.fromkeys(estimands) if (e, breakdown.source) not in self._splits]
        if new:
            self.prepare(new if breakdown.has_gaps else [])
            requests = [
                replace(e.request(paired=_is_paired(e, breakdown)), method="auto") for e in new
            ]
            estimated = breakdown.estimate(requests, self.settings)
            wholes = breakdown.has_gaps and estimate_unfolded(
                requests, breakdown.source, self.settings
            )
            each = zip(new, wholes or map(self._estimates.get, new), estimated, strict=True)
            for estimand, whole, parts in each:
                split = parts and Split(estimand, breakdown, whole, *parts, self._noise(estimand))
                self._splits[estimand, breakdown.source] = split
        for key in ((estimand, breakdown.source) for estimand in estimands):
            # Breakdowns of the same groups share a pass, and may differ in their tags.
            if (split := self._splits[key]) and split.breakdown is not breakdown:
                self._splits[key] = replace(split, breakdown=breakdown)
        return [self._splits[estimand, breakdown.source] for estimand in estimands]

    def _noise(self, estimand: Estimand) -> ThresholdNoise | None:
        if estimand.at_fair_thresholds is None or not estimand.pairs:
            return None
        both = estimand, estimand.at_fair_thresholds()
        self.prepare([], both)
        return ThresholdNoise(self.estimates(estimand), self.estimates(both[1]), estimand.is_held)


def _is_paired(estimand: Estimand, breakdown: Breakdown) -> bool:
    return len(estimand.pairs) * len(breakdown.groups) <= _MOST_GROUP_COMPARISONS
