"""The report on a benchmark's per-item scores."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, Unpack

from steelyard.data.benchmarks.scales import Part
from steelyard.inputs.column_names import column_names
from steelyard.inputs.columns import refuse_chunked
from steelyard.metrics.declaration import Measure, measure
from steelyard.metrics.item_scores import mean_score, pass_at_k
from steelyard.render.content import Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.group_means import mean_over_groups
from steelyard.reports.lines import Labelled, Line, Samples, counted
from steelyard.reports.report import Report
from steelyard.reports.shared import Shared, by_argument, named_models, with_shared_keywords
from steelyard.reports.suite_tasks import TASK, add_tasks, part_columns, part_line
from steelyard.reports.training import model_of
from steelyard.sources.source import MemorySource
from steelyard.summaries.item_scores import ItemSums, planned_samples
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError, check_choice, listing
from steelyard.support.limits import MAX_BENCHMARK_MODELS


@with_shared_keywords
def benchmark_report(
    scores: Column,
    *,
    k: int | Iterable[int] | None = None,
    better: Literal["higher", "lower"] = "higher",
    **shared: Unpack[Shared],
) -> Report:
    """Models' scores on a benchmark, with intervals over its items and paired comparisons.

    Parameters
    ----------
    scores : array-like or mapping
        One model's score on each item, or a list of scores for each item's samples. To compare
        up to 500 models, map their names to such scores, with the items in the same order.
    k : int or list of int, optional
        Also report pass@k. The models are then ranked on the first `k`.
    better : {"higher", "lower"}
        Which scores are the better ones.
    groups, cross, reference_group : optional
        Each item's group, such as its subject. The report then has each group's value, and the
        mean over groups.
    clusters, sample_weight, counts : array-like, optional
        How the items were sampled. Questions on one passage are a cluster.
    reps, seed, level, require : optional
        As in every report.

    Returns
    -------
    Report

    Examples
    --------
    >>> benchmark_report([[1, 0], [0, 0]], k=2).check(["mean_score == 0.25", "pass_at_k == 0.5"])
    []
    """
    check_choice(better, ("higher", "lower"), "better")
    draft = _mean_scores(scores, k, better, shared)
    return draft.finish(f"Benchmark of {plural(draft.source.observations, 'item')}")


def suite_report(
    main: Part, apart: Sequence[Part], k: Sequence[int], **shared: Unpack[Shared]
) -> Report:
    """The report on scores that were read from files, in which tasks are the usual groups."""
    if main.tasks is not None and not shared.get("groups"):
        shared["groups"] = {TASK: main.tasks}
    if main.scoring.is_mean:
        draft = _mean_scores(main.scores, k, main.scoring.better, shared)
    else:
        if main.scoring.basis == "sample_weight":
            shared["sample_weight"] = main.basis
        draft = Draft("benchmark", list(main.scores), part_columns(main), shared)
        line = part_line(main, draft.source)
        draft.estimate([], compared=[line])
        draft.blocks.append(Section("Scores", draft.results([line])))
        draft.compare([line], announce=True)
        groups.add_groups(draft, [line])
        draft.settings["better"] = main.scoring.better
    title = f"Benchmark of {plural(draft.source.observations, 'item')}"
    if main.tasks is None:
        return draft.finish(title)
    add_tasks(draft, main, apart)
    more = f", and {plural(len(apart), 'task')} on another scale" if apart else ""
    return draft.finish(f"{title} in {plural(len(set(main.tasks)), 'task')}{more}")


def _mean_scores(
    scores: Column,
    k: int | Iterable[int] | None,
    better: Literal["higher", "lower"],
    shared: Shared,
) -> Draft:
    each_k = [] if k is None else list(k) if isinstance(k, Iterable) else [k]
    passes = {own.options["k"]: own for own in (measure(pass_at_k, k=own) for own in each_k)}
    models = named_models(scores, "scores", MAX_BENCHMARK_MODELS)
    for _, argument, values in models:
        refuse_chunked(values, argument)
        if len(names := [own for own in column_names(values) if isinstance(own, str)]) > 1:
            raise InputError(
                f"its columns {listing(names)} may be models or samples. Pass models as a "
                "mapping from their names, and one model's samples as .to_numpy().",
                argument,
            )
    draft = Draft("benchmark", [name for name, _, _ in models], by_argument(models), shared)
    # All measures read the rows once, as the strictest of them needs.
    first = next(iter(passes.values()), measure(mean_score))

    def read(own: Measure) -> Samples:
        each = own.samples_in(draft.source, list(by_argument(models)))
        return dict(zip((name for name, _, _ in models), each, strict=True))

    def line_of(own: Measure, samples: Samples) -> Line:
        turned, at = replace(own, metric=replace(own.metric, better=better)), own.own_options
        # With a name, its direction is used against a stored report too.
        return Line(turned, samples, at, f"pass@{at['k']}" if at else "", own.metric.name)

    samples = read(first)
    lines = [line_of(own, samples) for own in (*passes.values(), measure(mean_score))]
    draft.offer(ItemSums, lambda own: [line_of(own, read(own))])
    draft.estimate([], compared=lines)
    means = [mean_over_groups(draft, own, line) for own in draft.groupings for line in lines]
    draft.estimate([], compared=means)
    results = draft.results([*lines, *means])
    draft.blocks.append(Section("Scores", [*results, *_sample_counts(draft, samples)]))
    draft.compare([*lines, *means], announce=True)
    groups.add_groups(draft, lines)
    draft.settings["better"] = better
    if passes:
        draft.conventions.append("pass@k is the unbiased estimator.")
    if better == "lower":
        draft.conventions.append("Lower scores are better.")
    _find_lost_samples(draft, samples)
    return draft


def _find_lost_samples(draft: Draft, samples: Samples) -> None:
    """A sample that crashed may have left no trace, and those that remain flatter the model."""
    assert isinstance(draft.source, MemorySource)
    sizes = [sample.rows(draft.source.chunk).samples() for sample in samples.values()]
    for run, actual, planned in zip(samples, sizes, planned_samples(sizes), strict=True):
        if short := int((actual < planned).sum()):
            message = (
                f"it has fewer samples than expected on {plural(short, 'item')}. Those that are "
                "missing may be its failures."
            )
            draft.find("incomplete-results", model_of(run), message)


def _sample_counts(draft: Draft, samples: Samples) -> Labelled:
    """Each model's number of samples, where any item has several."""
    totals = {model: own.total(("samples",), power=0)[0] for model, own in samples.items()}
    if max(totals.values()) <= draft.source.observations:
        return []
    draft.conventions.append("Each item counts once, however many samples it has.")
    return [("samples", counted(model, "samples", total)) for model, total in totals.items()]
