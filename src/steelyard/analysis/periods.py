"""When a model does well or badly: its results in each period, and whether they changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from steelyard.analysis.breakdowns import PeriodBreakdown
from steelyard.analysis.data import any_run
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.plan import Remark, left_out
from steelyard.analysis.split import Split
from steelyard.analysis.worked_plan import WorkedPlan
from steelyard.content.results import Deferred, Results
from steelyard.content.rows import ChangePoint, Result
from steelyard.inference.change_points import MOST_POINTS, Shift, find_shift
from steelyard.inference.compare import holm
from steelyard.inference.gaps import gaps_to_group
from steelyard.inference.row_order import variance_inflation
from steelyard.results import AtMost, p_text
from steelyard.support.display import number
from steelyard.support.lazy import cached_property

_MOST_MODELS_IN_ORDER = 3
_WHEN = {"week": "the week of {}", "period": "time {}"}


class Periods:
    """The main metrics in each period. The headline and the user's own are tested for a change."""

    def __init__(self, worked: WorkedPlan) -> None:
        self._worked, plan = worked, worked.plan
        self._breakdown = PeriodBreakdown.of(plan.data.source)
        first = self._suitable(worked.compared)[:1]
        self._tested = list(dict.fromkeys([*first, *self._suitable(plan.asked_for)]))

    def _suitable(self, estimands: Sequence[Estimand]) -> list[Estimand]:
        each = dict.fromkeys(e.in_groups for e in estimands if self._breakdown and not e.only_whole)
        return [e for e in each if not e.is_of_all_rows]

    def _splits(self, estimands: Sequence[Estimand]) -> list[Split]:
        if not (self._breakdown and estimands):
            return []
        return list(filter(None, self._worked.evaluator.splits(self._breakdown, estimands)))

    def _results(self) -> list[Result]:
        estimates = self._worked.evaluator.estimates
        quick = [e for e in self._worked.compared if not estimates(e).reps.any()]
        splits = self._splits(list(dict.fromkeys([*self._tested, *self._suitable(quick)])))
        return [result for split in splits for each in split.results.values() for result in each]

    def added_to(self, results: Results) -> Results:
        if self._breakdown is None:
            return results
        is_lasting = any_run(self._worked.plan.estimands[0].samples).lasting() is not None
        periods = Deferred(self._results) if is_lasting else self._results()
        return replace(results, periods=periods, change_points=[c for c, _ in self._changes])

    @cached_property
    def _changes(self) -> list[tuple[ChangePoint, Remark]]:
        settings = self._worked.plan.data.settings
        series = [
            (split, model, find_shift(values, sizes, settings.seed))
            for split in self._splits(self._tested)
            if split.has_one_scale
            for model, (values, sizes) in enumerate(
                zip(split.estimates.spread.value, split.estimates.facts.units, strict=True)
            )
        ]
        adjusted = holm(np.array([shift.p_value if shift else 1 for *_, shift in series]))
        changes = []
        for (split, model, shift), p_value in zip(series, adjusted.tolist(), strict=True):
            if shift and p_value < 1 - settings.level:
                before, after, p_of_rows = self._sides(split, model, shift.period)
                if (p_of_rows := p_of_rows * MOST_POINTS * len(series)) < 1 - settings.level:
                    p_value = AtMost(p_value) if isinstance(shift.p_value, AtMost) else p_value
                    shift = shift._replace(p_value=max(p_value, p_of_rows))
                    changes.append(_change(split, model, shift, before, after))
        return changes

    def _sides(self, split: Split, model: int, period: int) -> tuple[float, float, float]:
        """The values before and after, and the p-value that the rows alone give their difference.

        A few odd rows can bend a series, which this test sees through.
        """
        values, sizes = split.estimates.spread.value[model], split.estimates.facts.units[model]
        is_after, known = np.arange(len(values)) >= period, np.isfinite(values)
        means = [
            np.average(values[s & known], weights=sizes[s & known]) for s in (~is_after, is_after)
        ]
        halves = split.breakdown.merged(("before", "after"), is_after.astype(np.intp))
        (sides,) = self._worked.evaluator.splits(halves, [split.estimand])
        if sides is None:
            # Either side is too large to rank in memory, and so to be bent by a few rows.
            return float(means[0]), float(means[1]), 0
        chosen = np.zeros(sides.estimates.values.shape, bool)
        chosen[model, 1] = True
        (test,) = gaps_to_group(sides.estimates, 0, chosen).comparisons()
        before, after = sides.estimates.values[model]
        return before, after, test.p_value if test.difference * (means[1] - means[0]) > 0 else 1

    def remarks(self) -> Iterator[Remark]:
        yield from (remark for _, remark in self._changes)
        present = {split.estimand for split in self._splits(self._tested)}
        yield from (
            left_out(f"{e.long_label} in each period") for e in self._tested if e not in present
        )
        for split in self._splits(self._tested):
            if not split.has_one_scale:
                sentence = (
                    f"the periods have different rivals, so no change in {split.estimand.label}"
                )
                yield Remark("different-rivals", None, f"{sentence} over time is tested.")
        yield from _correlated_rows(self._worked)


def _change(
    split: Split, model: int, shift: Shift, before: float, after: float
) -> tuple[ChangePoint, Remark]:
    estimand, time = split.estimand, split.breakdown.groups[shift.period]
    key = split.breakdown.keys(estimand.key_of(estimand.models[model]))[shift.period]
    when = _WHEN.get(split.breakdown.name, "{}").format(time)
    moved = ("rose" if after > before else "fell") + " gradually" * shift.is_gradual
    sentence = (
        f"{estimand.long_label} {moved} by {number(abs(after - before))}, from {number(before)} "
        f"before {when} to {number(after)} since then ({p_text(shift.p_value)})."
    )
    remark = Remark("changed-over-time", key.model, sentence)
    return ChangePoint(key, before, after, shift.p_value), remark


def _correlated_rows(worked: WorkedPlan) -> Iterator[Remark]:
    plan, source = worked.plan, worked.plan.data.source
    if plan.headline is None or source.correlated or source.counted or source.splits:
        return
    influences = worked.evaluator.estimates(plan.headline).influences[:_MOST_MODELS_IN_ORDER]
    columns = ["y_true", *(run for model in plan.data.models for run in model.runs)]
    columns += plan.data.options.arguments("groups").values()
    if influences and (factor := variance_inflation(influences, columns)):
        sentence = (
            f"rows that are near each other in the file have like results, so intervals may be "
            f"{factor**0.5:.1f} times too narrow, or more. If the rows are in order of time, pass "
            "time= (--time). If they come in sets, such as one patient's, pass clusters= "
            "(--cluster). If they were only sorted, ignore this."
        )
        yield Remark("correlated-rows", None, sentence)
