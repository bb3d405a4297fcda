"""A plan with what the user asks for besides: their metrics, and whatever their gates read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steelyard.analysis.estimand import Estimand
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Derived, Fact, Part, Plan, Section, by_group
from steelyard.analysis.user_metrics import ARGUMENT, MetricSpec, name_taken
from steelyard.content.keys import THRESHOLD_FROM, Key
from steelyard.content.results import Results
from steelyard.metrics.declaration import Shape
from steelyard.metrics.label_family import CLASSES
from steelyard.metrics.lookup import declared
from steelyard.report.gates import Gate, refusing
from steelyard.report.selectors import BASELINE, REST, NotInReport, Selector, known_as
from steelyard.support.errors import InputError


def with_defaults(plan: Plan) -> Plan:
    """A plan need not say that its headline is shown, overall and by group."""
    if plan.headline is None:
        return plan
    sections = plan.sections or [Section("Results", [plan.headline])]
    sources = {breakdown.source for breakdown in plan.data.breakdowns}
    has_groups = any(section.by and section.by.source in sources for section in plan.tables)
    more = [] if has_groups else by_group(plan.data, [plan.headline])
    return replace(plan, sections=[*sections, *more], by_row=plan.by_row or plan.headline)


def with_metrics(plan: Plan, specs: Sequence[MetricSpec], evaluator: Evaluator) -> Plan:
    """Each metric gets intervals, comparisons and groups, and the first is the headline."""
    chosen: list[Estimand] = []
    notes = []
    for spec in specs:
        if (estimands := _estimands(plan, spec)) is None:
            problem = f"{spec.name} cannot be measured on the predictions of this report."
            raise InputError(f"{problem} `steelyard metrics` says what each one reads.", ARGUMENT)
        if any(estimand in chosen for estimand in estimands):
            raise name_taken(spec.name)
        chosen += estimands
        if spec.function is not None and estimands:
            metric = estimands[0].measure.metric
            better = metric.better if metric.best is None else f"nearer to {metric.best:g}"
            notes.append(f"For {spec.name}, {better} is taken to be better.")
    if not chosen:
        return plan
    new = [estimand for estimand in chosen if estimand not in plan.estimands]
    yours = [Section("Your metrics", new, long_labels=True)] if new else []
    alone = [e for e in chosen if len(e.models) == 1 and e.has_paired_baseline]
    tested = {**dict.fromkeys(alone, ""), **plan.against_baseline}
    if any(tested.values()) and _shows_skill(chosen[0]):
        tested[chosen[0]] = tested.get(chosen[0]) or "the baseline"
    plan = replace(
        plan,
        headline=chosen[0],
        asked_for=chosen,
        sections=[*yours, *plan.sections],
        compared=[*filter(None, [plan.headline]), *plan.compared, *chosen],
        against_baseline=tested,
        method_notes=[*plan.method_notes, *notes],
    )
    if not plan.data.breakdowns:
        return plan
    evaluator.prepare(chosen, chosen, [e for e in chosen if e in tested])
    slow = [estimand for estimand in chosen if evaluator.estimates(estimand).reps.any()]
    return _in_groups(plan, chosen, slow, watched=chosen[:1])


def _shows_skill(estimand: Estimand) -> bool:
    """Whether a lead over the baseline takes more than guessing at random.

    That beats any constant on a class average such as macro F1, and noise lifts a maximum.
    A retrieval baseline only shuffles a run, which cannot change the recall of all of it.
    """
    metric = estimand.measure.metric
    is_average = metric.family is CLASSES and "average" in estimand.at
    is_telling = not (is_average or metric.has_cutoff or metric.shape is Shape.ROUGH)
    return estimand.has_paired_baseline and is_telling


def _estimands(plan: Plan, spec: MetricSpec) -> list[Estimand] | None:
    """The plan's own estimands of a metric or else new ones. None if the task cannot have it."""
    resolver = next((each for each in plan.resolvers if each.takes(spec)), None)
    names = {estimand.key.metric for section in plan.tables for estimand in section.estimands}
    facts = (item for section in plan.tables for item in section.items if isinstance(item, Fact))
    names |= {result.metric for fact in facts for result in fact.results}
    name = spec.name if spec.is_renamed else known_as(spec.name, names)
    if spec.is_renamed and name in names:
        raise name_taken(name)
    options = dict(spec.options)
    if resolver and "average" in spec.metric.defaults:
        options["average"] = resolver.measure(spec).options["average"]
    planned = [
        estimand
        for estimand in plan.estimands
        if estimand.key.metric == name and "class" not in estimand.at
        if all(
            (estimand.measure.options.get(key) == value) is True for key, value in options.items()
        )
    ]
    return planned or (resolver.estimands(spec, plan.data) if resolver else None)


def _in_groups(
    plan: Plan,
    estimands: Sequence[Estimand],
    slow: Sequence[Estimand] = (),
    watched: Sequence[Estimand] = (),
) -> Plan:
    """With a table for each breakdown of those estimands that it lacks."""
    sections, notes = [], []
    for breakdown in plan.data.breakdowns:
        tables = (s for s in plan.tables if s.by and s.by.source is breakdown.source)
        known = {e.key for section in tables for e in section.estimands}
        new = [e for e in estimands if e.key not in known and e.is_of_models and not e.only_whole]
        for estimand in [e for e in new if e.is_of_all_rows]:
            new.remove(estimand)
            label = estimand.long_label
            notes.append(f"A number of alerts is for all rows, so no group has {label}.")
        if new:
            items, tested, spared = (
                [e.in_groups for e in some if e in new] for some in (new, watched, slow)
            )
            title = f"More metrics by {breakdown.name}, worst first"
            table = Section(title, items, "", breakdown, tested, slow=spared, long_labels=True)
            sections.append(table)
    return plan.plus(Part(sections=sections, method_notes=notes)) if sections or notes else plan


def with_gates(plan: Plan, gates: Sequence[Gate], results: Results) -> Plan:
    """With what the gates read and the results lack. A gate itself says what cannot be added."""
    given = plan
    for gate in gates:
        with refusing(gate.text):
            selector = gate.selector.resolved(results.metric_names, plan.data.names)
            if THRESHOLD_FROM not in selector.keys:
                plan, estimands = _with_estimands(plan, given, selector, results)
                plan = _with_comparisons(plan, selector, estimands)
    return plan


def _with_estimands(
    plan: Plan, given: Plan, selector: Selector, results: Results
) -> tuple[Plan, list[Estimand]]:
    """The estimands that a selector reads, and the plan with those that it lacked.

    They are sought in the `given` plan, so that another gate's variant cannot stand in for them.
    """
    try:
        keys = {r.key.estimand: None for r in selector.without_groups().covered(results.estimates)}
    except NotInReport:
        metric = declared(selector.name)
        spec = metric and MetricSpec(metric.name, metric, selector.options(metric.defaults))
        known = {estimand.key: estimand for estimand in plan.estimands}
        estimands = [known.get(e.key, e) for e in (spec and _estimands(given, spec)) or ()]
        new = [estimand for estimand in estimands if estimand not in plan.estimands]
        section = Section("For the requirements", new, long_labels=True)
        return plan.plus(section) if new else plan, estimands
    estimands = [estimand for estimand in plan.estimands if estimand.key in keys]
    if selector.is_by_group or selector.against in (*plan.data.names, BASELINE):
        planned = {estimand.key for estimand in estimands}
        estimands += _behind(plan, [key for key in keys if key not in planned])
    return plan, estimands


def _with_comparisons(plan: Plan, selector: Selector, estimands: Sequence[Estimand]) -> Plan:
    """With these estimands in groups, or against a model or the baseline, as the selector asks."""
    against = selector.against
    if selector.is_by_group:
        plan = _in_groups(plan, [e for e in estimands if "class" not in e.at])
        is_new = against == REST and any(b.reference is not None for b in plan.data.breakdowns)
        return replace(plan, gaps_to_rest=[*plan.gaps_to_rest, *estimands]) if is_new else plan
    if against in plan.data.names:
        if any(against not in e.models for e in estimands if e.is_of_models):
            raise InputError(f"the models cannot be compared on {selector.name}.")
        compared = {estimand.key for estimand in (plan.headline, *plan.compared) if estimand}
        new = [estimand for estimand in estimands if estimand.key not in compared]
        return plan.plus(Part(compared=new)) if new else plan
    if against == BASELINE:
        tested = {estimand.key for estimand in plan.against_baseline}
        new = [e for e in estimands if e.has_paired_baseline and e.key not in tested]
        if new := [estimand for estimand in new if "class" not in estimand.at]:
            return plan.plus(Part(against_baseline=dict.fromkeys(new, "")))
    return plan


def _behind(plan: Plan, keys: Sequence[Key]) -> Iterator[Estimand]:
    """Estimands for results that have none: those of a table by class, and derived ones."""
    has_derived = any(isinstance(item, Derived) for s in plan.tables for item in s.items)
    for key in keys:
        if "class" in key.at:
            for macro in plan.estimands:
                at = {"average": "macro"} if "average" in macro.measure.options else {}
                if macro.key == (key.metric, at, *[None] * 4):
                    label, declaration = key.at["class"], macro.measure.metric
                    spec = MetricSpec(key.metric, declaration, {**at, "labels": [label]})
                    title = f"{declaration.title}, class {label}"
                    for each in _estimands(plan, spec) or ():
                        yield Estimand(each.measure, each.samples, key.at, title)
        elif has_derived and (metric := declared(key.metric)):
            options = {name: value for name, value in key.at.items() if name in metric.defaults}
            spec = MetricSpec(metric.name, metric, options)
            yield from (e for e in _estimands(plan, spec) or () if e.key == key)
