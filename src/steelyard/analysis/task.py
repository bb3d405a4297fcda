"""From a function that returns a plan to the public function that returns a report."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import ParamSpec

import numpy as np

from steelyard.analysis import group_checks, requests, verdicts
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.flips import with_flips
from steelyard.analysis.options import FLAGS, Options, Provenance
from steelyard.analysis.periods import Periods
from steelyard.analysis.plan import MOST_RESAMPLED_GROUPS, Plan, Remark, left_out
from steelyard.analysis.training import assumed_folds, training_notes, training_settings
from steelyard.analysis.user_metrics import metric_specs
from steelyard.analysis.worked_plan import WorkedPlan
from steelyard.content.content import Content
from steelyard.content.findings import Finding, if_cut_short, some, worst_first
from steelyard.content.rows import Slice
from steelyard.report import changes, gates
from steelyard.report.report import Report
from steelyard.support import docstrings
from steelyard.support.display import plural
from steelyard.support.errors import check_keywords
from steelyard.support.version import VERSION

P = ParamSpec("P")

# What every report checks, before and after the task's own checks.
_VERDICTS = verdicts.winners, verdicts.baselines
_OTHER_CHECKS = verdicts.disagreements, group_checks.reversals, group_checks.weak_groups
_EQUAL_RATE = (
    "At thresholds that were chosen from data, a model wins only if it is also ahead with all "
    "thresholds moved to an equal rate."
)


def task(name: str) -> Callable[[Callable[P, Plan]], Callable[P, Report]]:
    """`name` is that of its command. The function's last parameter takes the `Options`."""

    def declare(planner: Callable[P, Plan]) -> Callable[P, Report]:
        *parameters, _ = inspect.signature(planner).parameters.values()
        keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        parameters += [keyword(option, default=getattr(Options, option)) for option in FLAGS]
        signature = inspect.Signature(parameters, return_annotation=Report)

        @functools.wraps(planner)
        def report(*inputs: P.args, **keywords: P.kwargs) -> Report:
            given = keywords.keys() - {"provenance"}
            check_keywords(given, signature.parameters, f"{planner.__name__}()")
            plan = planner(*inputs, **keywords)
            try:
                with plan.naming_rows():
                    return _evaluated(name, plan)
            finally:
                plan.data.source.close()

        report.__signature__ = signature  # type: ignore[attr-defined]
        docstrings.complete(report, more={name: flag.meaning for name, flag in FLAGS.items()})
        return report

    return declare


def _evaluated(name: str, plan: Plan) -> Report:
    data, evaluator = plan.data, Evaluator(plan.data.settings)
    if data.stored is not None:
        changes.check_task(name, data.stored)
    specs = metric_specs(data.options.metrics, plan.estimands)
    plan, slices = _with_slices(
        requests.with_metrics(requests.with_defaults(plan), specs, evaluator)
    )
    worked = _for_gates(WorkedPlan(plan, evaluator), data.gates)
    periods = Periods(worked)
    content = _content(name, worked, list(_findings(worked, periods)))
    content = replace(content, results=periods.added_to(content.results))
    content = gates.with_gates(content, gates.judged(data.gates, content))
    content = replace(content, results=with_flips(replace(content.results, slices=slices), plan))

    def extended(asked: Sequence[gates.Gate]) -> Content:
        more = _for_gates(worked, asked)
        return content if more is worked else _content(name, more, ())

    return Report(content, extended)


def _with_slices(plan: Plan) -> tuple[Plan, Sequence[Slice]]:
    if not plan.data.options.slices:
        return plan, ()
    # It needs Polars, which is slow to import.
    from steelyard.analysis.slices.part import slice_part

    part, slices = slice_part(plan)
    return plan.plus(part), slices


def _for_gates(worked: WorkedPlan, asked: Sequence[gates.Gate]) -> WorkedPlan:
    plan = requests.with_gates(worked.plan, asked, worked.results)
    return worked if plan is worked.plan else WorkedPlan(plan, worked.evaluator)


def _content(name: str, worked: WorkedPlan, findings: Sequence[Finding]) -> Content:
    plan, data, evaluator, results = worked.plan, worked.plan.data, worked.evaluator, worked.results
    units = int(evaluator.estimates(plan.estimands[0]).clusters[0, 0])
    clusters = (data.source.clustered and units) or None
    settings = {"version": VERSION, **vars(data.settings), "clusters": clusters}
    settings |= {"weighted": data.source.weighted, "dropped_rows": 0, **plan.settings}
    if data.source.timed and (timeline := data.source.timeline):
        settings |= {"period": timeline.unit, "periods": len(timeline.names)}
    settings |= training_settings(data) | dict((data.options.provenance or Provenance()).settings)
    content = Content(
        name,
        plan.title,
        data.source.observations,
        data.names,
        settings,
        results,
        worked.layout,
        plan.headline.key if plan.headline else None,
        worst_first(findings),
        featured=[estimand.key for estimand in (*worked.compared, *plan.against_baseline)],
        method_notes=list(dict.fromkeys(_method_notes(worked))),
        plot_data={
            kind: {} if None in held.values() else held for kind, held in plan.plot_data.items()
        },
    )
    if data.stored is None:
        return content
    at_stored = [result for estimand in plan.at_stored for result in evaluator.results(estimand)]
    return changes.with_changes(content, data.stored, at_stored)


def _findings(worked: WorkedPlan, periods: Periods) -> Iterator[Finding]:
    plan = worked.plan
    said = [
        *(plan.data.options.provenance or Provenance()).findings,
        *(each for check in _VERDICTS for each in check(worked)),
        *plan.remarks,
        *(each for check in plan.checks for each in check(worked.evaluator)),
        *(each for check in _OTHER_CHECKS for each in check(worked)),
        *periods.remarks(),
        *_left_out(worked),
        *assumed_folds(plan.data),
    ]
    codes = {each.code for each in said}
    said += [remark for remark in verdicts.cautions(worked) if remark.code not in codes]
    several = len(plan.data.names) > 1
    yield from dict.fromkeys(e if isinstance(e, Finding) else _phrased(e, several) for e in said)


def _phrased(remark: Remark, several: bool) -> Finding:
    code, model, sentence, names = remark
    is_named = several and model is not None
    message = f"{model}: {sentence}" if is_named else sentence[0].upper() + sentence[1:]
    return Finding(code, model, message, if_cut_short(names))


def _left_out(worked: WorkedPlan) -> Iterator[Remark]:
    for section in worked.plan.tables:
        splits = {split.estimand: split for split in worked.splits(section)}
        for estimand in section.estimands if section.by else ():
            if (split := splits.get(estimand)) is None:
                yield left_out(f"{estimand.long_label} in each group")
            elif split.whole and np.isnan(split.estimates.baseline).all():
                # A baseline that is a quantile takes all of a group's rows at once.
                has_values = not np.isnan(split.estimates.spread.value).all()
                if has_values and not np.isnan(split.whole.baseline).any():
                    yield left_out(f"the baseline of each group's {estimand.label}")


def _method_notes(worked: WorkedPlan) -> Iterator[str]:
    yield from training_notes(worked.plan.data)
    source = worked.plan.data.source
    if source.timed and source.timeline and source.splits is None:
        periods = plural(len(source.timeline.names), source.timeline.unit)
        yield f"Intervals allow for serial correlation over the {periods}."
    yield from worked.plan.method_notes
    for estimand in worked.compared:
        rows = worked.evaluator.comparisons(estimand) if estimand.at_equal_rate else ()
        if any(row.winner is None and row.p_adjusted < 1 - row.test.level for row in rows):
            yield _EQUAL_RATE
    for section in worked.plan.tables:
        if section.too_slow:
            names = some([estimand.long_label for estimand in section.too_slow])
            yield f"Past {MOST_RESAMPLED_GROUPS} groups, the tables by group leave out {names}."
    if any(split.estimates.within_one_cluster.any() for split in worked.group_splits):
        yield "A group that lies within one cluster has the interval of its own rows."
