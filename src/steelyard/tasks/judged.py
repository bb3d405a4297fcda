"""The plan for a model judge's scores, corrected by human labels of some of the items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from steelyard.analysis.data import Data, by_run
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import Model, columns_of, models_of, named_like
from steelyard.analysis.plan import Derived, Fact, Plan, Remark, Section, by_group, counts
from steelyard.content.findings import some
from steelyard.inference.label_rates import FEWEST_LABELS, Draw, draw_of
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.frames import as_models
from steelyard.metrics import judged
from steelyard.metrics.item_scores import mean_score
from steelyard.metrics.registry import measure
from steelyard.sources.chunk import Chunk
from steelyard.summaries.judged import Judged, JudgedRows, PassOrFail, human_labels
from steelyard.support.arrays import Column, Floats
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing
from steelyard.support.limits import MAX_BENCHMARK_MODELS
from steelyard.tasks.parts import judge_checks

# A judge that gives more different scores than this is not expected to match people exactly.
_MOST_GRADES = 20


def judged_scores(
    models: Sequence[Model],
    human: Column,
    width: float | None,
    better: Literal["higher", "lower"],
    options: Mapping[str, Any],
) -> Plan:
    if width is not None and not 0 < width < np.inf:
        raise InputError(f"{width} is no width of an interval. Pass a number above 0.", "width")
    humans = _of_each_model(human, models)
    data = Data.of(options, models, columns_of(humans))
    chunk = data.source.first(_itself, ())
    plain = measure(mean_score)
    items = data.samples(plain)
    scores = by_run(lambda sample: _one_score_each(sample.rows(chunk)), items)
    labels = data.each(lambda argument: human_labels(chunk[argument], argument), humans)
    groupings = {b.name: b.source.first(_itself, ()).groups for b in data.breakdowns}
    draws = by_run(lambda given: draw_of(~np.isnan(given), chunk, groupings), labels)

    grades, given = (
        np.unique(np.concatenate([*map(np.hstack, s.values())])) for s in (scores, labels)
    )
    given = given[~np.isnan(given)]
    both = _range(np.append(grades, given))
    scale, span = (0, 1) if _range(given) == (0, 1) else both, both[1] - both[0]
    is_pass_or_fail = bool(np.isin(given, (0, 1)).all())
    samples = {
        model: [
            Judged(data.source, chunk.hold(_rows(*run, chunk, scale)), ())
            for run in zip(scores[model], labels[model], draws[model], strict=True)
        ]
        for model in scores
    }

    def estimand(formula: Any, title: str, *more: Any, name: str = "") -> Estimand:
        return Estimand(judged.judged_measure(formula, title, *more), samples, name=name)

    corrected = estimand(judged.corrected_score, "corrected score", scale, better)
    if is_pass_or_fail:
        careful = by_run(lambda sample: PassOrFail(data.source, sample.read, ()), samples)
        corrected = replace(corrected, samples=careful)
    judge = Estimand(plain.redeclared(better=better), items, title="judge alone")
    of_labels = judged.human_share if is_pass_or_fail else judged.human_mean
    alone = estimand(of_labels, "human labels alone", scale, better, name="human_score")
    bias = estimand(judged.judge_bias, "judge's bias", (-span, span), "nearer")
    card = [estimand(judged.agreement, "agreement")] if len(grades) <= _MOST_GRADES else []
    card += [estimand(judged.kappa, "kappa", (-1, 1))]
    if is_pass_or_fail and np.isin(grades, (0, 1)).all():
        card += [estimand(rate, rate.__name__) for rate in (judged.sensitivity, judged.specificity)]
    gaps = [estimand(judged.score_gap, "gap in scores", (-span, span), "nearer")]
    if len(grades) > 2:
        gaps += [estimand(judged.spread_gap, "gap in spread", (-1, 1), "nearer")]
    amounts = by_run(lambda sample: sample.summary.labels, samples)
    beside: list[Fact | Derived] = [
        counts("human labels", "human_labels", amounts),
        Derived(
            "labels' worth with the judge", partial(judge_checks.worth, amounts), [corrected, alone]
        ),
    ]
    return Plan(
        data,
        f"Benchmark of {plural(data.source.observations, 'judged item')}",
        corrected,
        by_row=judge,
        sections=[
            Section("Scores", [corrected, judge, alone, *beside]),
            Section("The judge against people", [bias, *card]),
            *by_group(data, [corrected, judge, alone], watched=[corrected]),
        ],
        checks=[
            partial(judge_checks.not_random, gaps),
            partial(judge_checks.biases, bias, judge, corrected),
            partial(judge_checks.label_needs, corrected, judge, alone, width),
        ],
        remarks=[*_of_draws(draws), *judge_checks.few_labels(corrected, data.breakdowns)],
        settings={"better": better},
        method_notes=[
            "The corrected score is what people would have said on all the items, by PPI++. It "
            "assumes that the labelled items were drawn at random.",
            *["Lower scores are better."] * (better == "lower"),
        ],
    )


def _itself(chunk: Chunk) -> Chunk:
    return chunk


def _of_each_model(human: Column, models: Sequence[Model]) -> list[Model]:
    human = as_models(human) if len(models) > 1 else human
    humans = models_of(human, "human", MAX_BENCHMARK_MODELS)
    if not isinstance(human, Mapping) or models[0].name == "model":
        humans = named_like(humans, models)
    by_name, names = {each.name: each for each in humans}, [model.name for model in models]
    if by_name.keys() != set(names):
        problem = "each model's answers need their own labels. Pass a mapping with the names"
        raise InputError(f"{problem} {listing(names)}.", "human")
    for model in models:
        if len(by_name[model.name].runs) != len(model.runs):
            problem = (
                f"{model.name} has {plural(len(model.runs), 'run')}, and each needs its labels."
            )
            raise InputError(f"{problem} Pass them as sy.Runs.", "human")
    for argument, values in columns_of(humans).items():
        refuse_chunked(values, argument)
    return [by_name[name] for name in names]


def _one_score_each(rows: Any) -> Floats:
    if rows.samples().max() > 1:
        raise InputError(
            "a label is of one answer, and some items have several samples. Give each sample a row "
            "and an id of its own, and pass its item as `clusters`.",
            "human",
        )
    return np.asarray(rows.mean())


def _range(scores: Floats) -> tuple[float, float]:
    """From 0 to 1 if the scores fit there, and otherwise as far as they reach."""
    if ((scores >= 0) & (scores <= 1)).all():
        return 0, 1
    low, high = float(scores.min()), float(scores.max())
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def _rows(
    judge: Floats, human: Floats, draw: Draw, chunk: Chunk, scale: tuple[float, float]
) -> JudgedRows:
    weights = np.ones(len(judge)) if chunk.weights is None else chunk.weights
    return JudgedRows(
        {"scale": scale},
        judge=judge,
        human=np.nan_to_num(human),
        failed=human == 0,
        labelled=~np.isnan(human),
        drawn=draw.stands_for,
        row=np.divide(1, weights, out=np.zeros(len(judge)), where=weights > 0),
        unusual=np.square((judge - judge.mean()) / (np.ptp(judge) or 1)),
    )


def _of_draws(draws: Mapping[str, Sequence[Draw]]) -> Iterator[Remark]:
    for model, runs in draws.items():
        if not (by := list(dict.fromkeys(name for draw in runs for name in draw.by))):
            continue
        start = f"the share of items with a human label differs by {some(by)}"
        if min(draw.p_value for draw in runs) < judge_checks.NOT_RANDOM:
            sentence = (
                f"{start}, and some groups have too few labels to allow for that. The corrected "
                f"score may be wrong. Label at least {FEWEST_LABELS} random items of each group."
            )
            yield Remark("labels-not-random", model, sentence)
        else:
            sentence = f"{start}, so each label counts for the items that it stands for."
            yield Remark("label-rates-differ", model, sentence)
