"""The report on a benchmark's per-item scores."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.data import ByRun, Data, Samples, by_run
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import columns_of, models_of
from steelyard.analysis.plan import Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.content.keys import UNNAMED
from steelyard.inference.group_means import mean_over_groups
from steelyard.inputs.column_names import column_names
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.frames import as_models
from steelyard.metrics.declaration import Measure
from steelyard.metrics.item_scores import mean_score, pass_at_k
from steelyard.metrics.registry import measure
from steelyard.summaries.item_scores import ItemSums, planned_samples
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError, check_choice, listing
from steelyard.support.limits import MAX_BENCHMARK_MODELS
from steelyard.tasks.judged import judged_scores


@task("benchmark")
def benchmark_report(
    scores: Column,
    *,
    k: int | Iterable[int] | None = None,
    better: Literal["higher", "lower"] = "higher",
    human: Column = None,
    width: float | None = None,
    **options: Any,
) -> Plan:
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
    human : array-like or mapping, optional
        Where the scores are a model judge's: people's scores of a random sample of the items, and
        None or NaN for the others. With several models, a mapping with the same names. The headline
        is then `corrected_score`, what people would have said on all the items.
    width : float, optional
        With `human`, say how many more labels would make the interval this wide.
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
    each_k = [] if k is None else list(k) if isinstance(k, Iterable) else [k]
    passes = {each.options["k"]: each for each in (measure(pass_at_k, k=k) for k in each_k)}
    models = models_of(scores if passes else as_models(scores), "scores", MAX_BENCHMARK_MODELS)
    for argument, values in columns_of(models).items():
        refuse_chunked(values, argument)
        if len(names := [name for name in column_names(values) if isinstance(name, str)]) > 1:
            raise InputError(
                f"its columns {listing(names)} may be models or samples. Pass models as a "
                "mapping from their names, and one model's samples as .to_numpy().",
                argument,
            )
    if human is not None:
        if passes:
            raise InputError("pass@k cannot be corrected by human labels. Leave one out.", "human")
        return judged_scores(models, human, width, better, options)
    if width is not None:
        raise InputError("it plans how many human labels to add, so it needs `human`.", "width")
    data = Data.of(options, models, {})

    def estimand(asked: Measure, samples: Samples) -> Estimand:
        at = asked.formula_options
        title = f"pass@{at['k']}" if at else ""
        return Estimand(asked.redeclared(better=better), samples, at, title)

    # All measures read the rows once, as the strictest of them needs.
    measures = [*passes.values(), measure(mean_score)]
    samples = data.samples(measures[0])
    pooled = [estimand(each, samples) for each in measures]
    means = [_over_groups(each, breakdown) for breakdown in data.breakdowns for each in pooled]
    totals = by_run(lambda run: run.total(("samples",), power=0)[0], samples)
    has_samples = bool(max(map(max, totals.values())) > data.source.observations)
    facts = [counts("samples", "samples", totals)] if has_samples else []
    return Plan(
        data,
        f"Benchmark of {plural(data.source.observations, 'item')}",
        pooled[0],
        sections=[Section("Scores", [*pooled, *means, *facts]), *by_group(data, pooled)],
        compared=[*pooled, *means],
        remarks=list(_lost_samples(samples)),
        resolvers=[MetricResolver(ItemSums, lambda asked: [estimand(asked, data.samples(asked))])],
        settings={"better": better},
        method_notes=list(_method_notes(has_samples, bool(passes), better)),
    )


def _over_groups(pooled: Estimand, breakdown: Breakdown) -> Estimand:
    even, samples = mean_over_groups(pooled.measure, pooled.samples, breakdown.source)
    title = f"{pooled.label} over {'groups' if breakdown.name == UNNAMED else breakdown.name}"
    at = {**pooled.at, "over": breakdown.name}
    return Estimand(even, samples, at, title, f"{pooled.key.metric}_over_groups", only_whole=True)


def _lost_samples(samples: ByRun[Any]) -> Iterator[Remark]:
    """A sample that crashed may have left no trace, and those that remain flatter the model."""
    models = [model for model, runs in samples.items() for _ in runs]
    sizes = [run.kept_rows().samples() for runs in samples.values() for run in runs]
    for model, actual, planned in zip(models, sizes, planned_samples(sizes), strict=True):
        if short := int((actual < planned).sum()):
            sentence = (
                f"it has fewer samples than expected on {plural(short, 'item')}. Those that are "
                "missing may be its failures."
            )
            yield Remark("incomplete-results", model, sentence)


def _method_notes(has_samples: bool, has_passes: bool, better: str) -> Iterator[str]:
    if has_samples:
        yield "Each item counts once, however many samples it has."
    if has_passes:
        yield "pass@k is the unbiased estimator."
    if better == "lower":
        yield "Lower scores are better."
