"""What a suite adds to a benchmark's report: tasks on other scales, and each task's difference."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from steelyard.data.benchmarks.scales import Part
from steelyard.inference.compare import between
from steelyard.metrics.declaration import measure
from steelyard.render.content import Deferred, Listing, Section
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line
from steelyard.results import Contrast, p_number
from steelyard.sources.source import Source
from steelyard.sources.streamed import source_of
from steelyard.support.arrays import Column
from steelyard.support.display import number
from steelyard.support.errors import listing

TASK = "task"
# With more models than this, the differences by task are only in the JSON.
_MOST_MODELS_LISTED = 3


def part_columns(part: Part) -> dict[str, Column]:
    """The arguments of a part's metric."""
    scoring = part.scoring
    columns: dict[str, Column] = {
        f"scores[{model!r}]": sampled if scoring.is_mean else sampled.scores
        for model, sampled in part.scores.items()
    }
    return columns | ({scoring.basis: part.basis} if scoring.basis else {})


def part_line(part: Part, source: Source) -> Line:
    """A part's metric, under the harness's name for it."""
    scoring = part.scoring
    lengths = {scoring.basis: part.basis} if scoring.basis in ("n_tokens", "n_bytes") else {}
    plain = measure(scoring.metric, **lengths)
    samples = plain.samples_in(source, list(part_columns(part))[: len(part.scores)])
    turned = replace(plain, metric=replace(plain.metric, better=scoring.better))
    return Line(
        turned, dict(zip(part.scores, samples, strict=True)), {}, scoring.name, scoring.name
    )


def add_tasks(draft: Draft, main: Part, apart: Sequence[Part]) -> None:
    by_task = next((one for one in draft.grouped if one.grouping.name == TASK), None)
    is_listed = by_task is not None and len(draft.names) <= _MOST_MODELS_LISTED
    contrasts = by_task.comparisons() if by_task and is_listed else []
    count = len(set(main.tasks or ())) + len(apart)
    for part in apart:
        contrasts += _add_apart(draft, part, count)
    if apart:
        names = [str(part.tasks and part.tasks[0]) for part in apart]
        message = (
            f"the overall values leave out {listing(names)}, on another scale or with another "
            "direction. Each is reported under its own metric."
        )
        draft.find("tasks-not-averaged", None, message, names)
    if len(draft.names) <= _MOST_MODELS_LISTED:
        for a, b in dict.fromkeys((one.a, str(one.b)) for one in contrasts):
            draft.blocks.append(_differences(a, b, contrasts, draft.inference.level))


def _add_apart(draft: Draft, part: Part, tasks: int) -> list[Contrast]:
    """Its p-values are adjusted as if each were the least among all tasks."""
    line, task = part_line(part, source_of(part_columns(part))), (part.tasks or ())[:1]
    draft.estimate([], compared=[line])
    draft.shown.append(line)
    estimates, models = draft.of_models(line), line.models
    results = [line.of_models().results(estimates, i, task, TASK)[0] for i in range(len(models))]
    title = f"{task[0]}, where {part.scoring.better} is better"
    draft.blocks.append(Section(title, [(line.label, result) for result in results]))
    if not line.pairs:
        return []
    sides = [(models[a], models[b]) for a, b in line.pairs]
    tests = between(estimates, line.pairs)
    contrasts = line.contrasts(tests, sides, [*task] * len(sides), TASK, tasks * len(sides))
    draft.group_contrasts.append(Deferred(partial(list, contrasts)))
    return contrasts


def _differences(a: str, b: str, contrasts: Sequence[Contrast], level: float) -> Listing:
    rows = [
        (
            one.group,
            number(one.comparison.difference),
            f"{number(one.comparison.low)} to {number(one.comparison.high)}",
            "" if math.isnan(one.p_adjusted) else p_number(one.p_adjusted),
            {"a": a, "b": b}.get(one.winner or "", "cannot tell"),
        )
        for one in sorted(contrasts, key=lambda one: (math.isnan(one.p_adjusted), one.p_adjusted))
        if (one.a, one.b) == (a, b)
    ]
    columns = TASK, "difference", f"{100 * level:g}% interval", "adjusted p", "better"
    note = "Paired on the same items. The p-values are adjusted for the number of tests (Holm)."
    return Listing("task_differences", f"By task: {a} − {b}", a, columns, rows, note)
