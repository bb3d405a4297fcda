"""A report's slices: which models are searched, and what is said of the slices that hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from steelyard.analysis.data import any_run, by_run
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.plan import Case, Part, Plan, Remark
from steelyard.analysis.slices.features import Feature, feature_of
from steelyard.analysis.slices.halves import Half, halves, rows_to_search
from steelyard.analysis.slices.held_out import tested, true_classes
from steelyard.analysis.slices.search import Search
from steelyard.content.findings import some
from steelyard.content.rows import Listing, Slice
from steelyard.inference.compare import holm
from steelyard.inference.groups import value_on
from steelyard.inference.influence import Tracer
from steelyard.inference.row_values import influence_on, row_influences
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Shape
from steelyard.metrics.formula import Total
from steelyard.results import Comparison, p_number
from steelyard.sources.source import MemorySource
from steelyard.support.arrays import Bools, Floats
from steelyard.support.display import number, plural
from steelyard.support.errors import InputError

MOST_MODELS = 4
_ARGUMENT = "slices"
_METHOD = (
    "Slices are searched for on one half of the {0} and tested on the other, which gives their "
    "intervals and p-values. Their values are those of both halves."
)


@dataclass(frozen=True, eq=False)
class _Candidate:
    # Of the model alone, or of it and the model that it may be worse than.
    estimand: Estimand
    rule: str
    inside: Bools
    test: Comparison | None


def slice_part(plan: Plan) -> tuple[Part, list[Slice]]:
    data, estimand = plan.data, _searched_on(plan)
    settings, arguments = data.settings, data.options.arguments(_ARGUMENT)
    splits = data.source.splits
    if splits and len(splits.names) > splits.folds and not data.source.clustered:
        problem = "each repeat holds every row again, so no half is independent of the other."
        raise InputError(f"{problem} Pass each row's id as `clusters`.", _ARGUMENT)
    names = [name for runs in estimand.samples.values() for run in runs for name in run.names]
    rows, columns = rows_to_search(data.source, names, list(arguments.values()), settings.seed)
    features = {
        name: feature_of(name, values, rows.chunk.counts)
        for name, values in zip(arguments, columns, strict=True)
    }
    usable = [feature for feature in features.values() if feature]
    models = _best_models(estimand, rows)
    estimand = estimand.of_models(models)
    both = halves(rows, settings.seed)
    candidates = list(_candidates(estimand, usable, *both, settings)) if both and usable else []
    p_values = holm(np.array([c.test.p_value if c.test else 1.0 for c in candidates]))
    clear = (
        pair for pair in zip(candidates, p_values, strict=True) if pair[1] < 1 - settings.level
    )
    slices = list(filter(None, (_on_all_rows(*pair, rows) for pair in clear)))
    remarks = [_said(row, estimand.long_label) for row in slices]
    if usable and models and not slices:
        sentence = f"no slice by {some([f.name for f in usable])} is clearly weak"
        remarks.append(Remark("no-weak-slice", None, f"{sentence} on {estimand.long_label}."))
    unused = [name for name, feature in features.items() if feature is None]
    remarks += _limits(plan, rows, models, unused)
    sections = [_table(slices, estimand.long_label)] if slices else []
    note = _METHOD.format("clusters" if rows.clustered else "periods" if rows.timed else "rows")
    return Part(sections=sections, remarks=remarks, method_notes=[note]), slices


def _searched_on(plan: Plan) -> Estimand:
    """The headline, unless it has no influence or direction, or depends on the number of rows."""
    for estimand in filter(None, (plan.headline, plan.by_row)):
        measure, sample = estimand.measure, any_run(estimand.samples)
        metric = measure.metric
        if not sample.has_influence or metric.best is not None or metric.shape is Shape.ABSOLUTE:
            continue
        if sample.is_ranking or not isinstance(measure.outcome(Tracer(sample).summary), Total):
            return estimand.in_groups
    raise InputError("the models have no metric in common. Search one at a time.", _ARGUMENT)


def _best_models(estimand: Estimand, rows: MemorySource) -> list[str]:
    """Of those that have a finite value, in the order given."""
    merits = estimand.measure.metric.merit(value_on(estimand.request(), rows))
    best = [k for k in np.argsort(-merits, kind="stable") if np.isfinite(merits[k])]
    return [estimand.models[k] for k in sorted(best[:MOST_MODELS])]


def _merits(estimand: Estimand, rows: MemorySource) -> dict[str, Floats]:
    """How far each row moves each model towards a better value."""
    measure = estimand.measure
    influences = by_run(lambda run: influence_on(measure, run.on(rows)), estimand.samples)
    return {
        model: measure.metric.merit(np.mean([row_influences(i, rows.chunk) for i in runs if i], 0))
        for model, runs in influences.items()
        if None not in runs
    }


def _candidates(
    estimand: Estimand,
    features: Sequence[Feature],
    searched: Half,
    held_out: Half,
    settings: Settings,
) -> Iterator[_Candidate]:
    search, merits = Search(features, searched), _merits(estimand, searched.source)
    unseen = by_run(lambda run: run.on(held_out.source), estimand.samples)
    estimand, chunk = replace(estimand, samples=unseen), searched.source.chunk
    for models in [*((model,) for model in merits), *permutations(merits, 2)]:
        of_models, earlier = estimand.of_models(models), np.zeros(len(held_out.rows), bool)
        leads = merits[models[0]] - (merits[models[1]] if len(models) > 1 else 0)
        for runs in search.rules(leads, true_classes(any_run(of_models.samples), chunk)):
            inside = np.logical_and.reduce([features[f].rows(*ends) for f, *ends in runs])
            rule = " & ".join(features[f].condition(*ends) for f, *ends in runs)
            held = inside[held_out.rows]
            test = tested(of_models, held_out.source.chunk, held, earlier, settings)
            yield _Candidate(of_models, rule, inside, test)
            earlier = earlier | held


def _on_all_rows(candidate: _Candidate, p_adjusted: float, rows: MemorySource) -> Slice | None:
    """The interval is widened, where need be, to hold the difference on all rows."""
    estimand, test = candidate.estimand, candidate.test
    assert test is not None
    inside, outside = (
        MemorySource(rows.chunk.take(np.flatnonzero(side)))
        for side in (candidate.inside, ~candidate.inside)
    )
    value, *other = value_on(estimand.request(), inside).tolist()
    (rest,) = value_on(estimand.of_models(estimand.models[:1]).request(), outside).tolist()
    gap = value - (other[0] if other else rest)
    if not gap * test.difference > 0:
        return None
    return Slice(
        candidate.rule,
        estimand.key_of(*estimand.models),
        inside.observations,
        value,
        rest,
        other[0] if other else None,
        gap,
        min(test.low, gap),
        max(test.high, gap),
        float(p_adjusted),
    )


def _said(row: Slice, label: str) -> Remark:
    where = f"where '{row.rule}' ({plural(row.n, 'row')})"
    if row.against_value is None:
        values = f"{number(row.value)}, against {number(row.rest)} elsewhere"
        return Remark("weak-slice", row.key.model, f"{label} is clearly worse {where}: {values}.")
    values = f"{label} is {number(row.value)} against {number(row.against_value)}"
    sentence = f"it is clearly worse than {row.key.against} {where}: {values}."
    return Remark("worse-in-slice", row.key.model, sentence)


def _limits(
    plan: Plan, rows: MemorySource, models: Sequence[str], unused: Sequence[str]
) -> Iterator[Remark]:
    if rows.size < (size := plan.data.source.size):
        sentence = (
            f"slices were searched for, tested and measured on a random sample of {rows.size:,} of "
            f"the {size:,} rows, which is what fits in memory."
        )
        yield Remark("slices-sampled", None, sentence)
    if len(models) < len(plan.data.names):
        which = f"only in {some(models)}" if models else "in no model"
        rule = f"a model needs a finite value, and a place among the best {MOST_MODELS}"
        yield Remark("left-out", None, f"slices were searched for {which}: {rule}.")
    if unused:
        sentence = (
            f"no slice can be formed by {some(unused)}: the values are all alike, all rare, or not "
            "fit for --where. One cell of text among numbers makes each number a category."
        )
        yield Remark("left-out", None, sentence, unused)


def _table(slices: Sequence[Slice], label: str) -> Case:
    def cells(row: Slice) -> list[Any]:
        other = row.rest if row.against_value is None else row.against_value
        gap = f"{number(row.difference)} ({number(row.low)} to {number(row.high)})"
        sides = [row.key.model, number(row.value), row.key.against or "the rest", number(other)]
        return [row.rule, row.n, *sides, gap, p_number(row.p_adjusted)]

    columns = ["slice", "rows", "model", label, "against", "its value", "difference", "p"]
    return Case("Weak slices", Listing("slices", "", columns, list(map(cells, slices))))
