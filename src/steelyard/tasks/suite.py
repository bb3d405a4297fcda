"""The report on scores that were read from files, in which tasks are the usual groups."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from steelyard.analysis.data import Data
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import columns_of, models_of
from steelyard.analysis.plan import Part, Piece, Plan, Remark, Section
from steelyard.analysis.task import task
from steelyard.data.benchmarks.scales import SuitePart
from steelyard.metrics.registry import measure
from steelyard.support.display import plural
from steelyard.support.errors import listing
from steelyard.support.limits import MAX_BENCHMARK_MODELS
from steelyard.tasks.benchmark import benchmark_report

TASK = "task"


@task("benchmark")
def suite_report(
    main: SuitePart,
    apart: Sequence[SuitePart],
    k: Sequence[int],
    human: Any = None,
    width: float | None = None,
    **options: Any,
) -> Plan:
    """`apart` are the tasks that cannot be averaged with those of `main`."""
    if main.tasks is not None and not options.get("groups"):
        options["groups"] = {TASK: main.tasks}
    if main.scoring.is_mean:
        asked = {"k": k, "better": main.scoring.better, "human": human, "width": width}
        plan: Plan = inspect.unwrap(benchmark_report)(main.scores, **asked, **options)
    else:
        data, estimand = _measured(main, options)
        title = f"Benchmark of {plural(data.source.observations, 'item')}"
        scores, settings = Section("Scores", [estimand]), {"better": main.scoring.better}
        plan = Plan(data, title, estimand, sections=[scores], settings=settings)
    if main.tasks is None:
        return plan
    tasks = sorted(set(main.tasks))
    title = f"{plan.title} in {plural(len(tasks), 'task')}"
    if apart:
        title += f", and {plural(len(apart), 'task')} on another scale"
    # Tasks differ in difficulty, so one that is below the others is no finding.
    sections = [
        replace(s, watched=()) if isinstance(s, Section) and s.by and s.by.name == TASK else s
        for s in plan.sections
    ]
    recorded = Part(settings={"tasks": tasks})
    others = _apart(apart, len(tasks) + len(apart), options) if apart else ()
    return replace(plan, title=title, sections=sections).plus(recorded, *others)


def _measured(part: SuitePart, options: dict[str, Any]) -> tuple[Data, Estimand]:
    """A part's metric, under the harness's name for it."""
    scoring, models = part.scoring, models_of(part.scores, "scores", MAX_BENCHMARK_MODELS)
    columns = {name: run.scores for name, run in columns_of(models).items() if not scoring.is_mean}
    basis = {scoring.basis: part.basis} if scoring.basis else {}
    data = Data.of(options, models, columns | basis)
    lengths = basis if scoring.basis in ("n_tokens", "n_bytes") else {}
    asked = measure(scoring.metric, **lengths).redeclared(better=scoring.better)
    return data, Estimand(asked, data.samples(asked), title=scoring.name, name=scoring.name)


def _apart(parts: Sequence[SuitePart], tasks: int, options: dict[str, Any]) -> Iterator[Piece]:
    """Each task's p-values are adjusted as if they were the least among all the tasks."""
    names = [str(part.tasks and part.tasks[0]) for part in parts]
    for name, part in zip(names, parts, strict=True):
        alone = {"groups": {TASK: part.tasks}, "provenance": options.get("provenance")}
        data, estimand = _measured(part, alone)
        by = replace(data.breakdowns[0], beside=tasks - 1)
        yield Section(f"{name}, where {part.scoring.better} is better", [estimand], by=by)
    sentence = (
        f"the overall values leave out {listing(names)}, on another scale or with another "
        "direction. Each is reported under its own metric."
    )
    yield Remark("tasks-not-averaged", None, sentence, names)
