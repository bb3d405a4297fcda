"""What a report says of a model judge and of the human labels that correct it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.data import ByRun
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Remark
from steelyard.analysis.verdicts import gap_in_words
from steelyard.content.findings import some
from steelyard.content.keys import Key
from steelyard.content.rows import Result, counted
from steelyard.inference.bounds import two_sided_p
from steelyard.inference.compare import against_constant, holm
from steelyard.metrics.declaration import AnySample
from steelyard.metrics.judged import judge_weight
from steelyard.results import Undefined
from steelyard.support.arrays import Floats
from steelyard.support.display import number, plural

ENOUGH_LABELS = 50
# This finding stops every gate, so labels that were drawn well should seldom get it.
NOT_RANDOM = 0.01
# Without a width to aim for, the labels are planned for this share of the present one.
_NARROWER = 0.75
_REDRAW = "Label a random sample, or pass the groups that were sampled at different rates."


def biases(
    bias: Estimand, judge: Estimand, corrected: Estimand, evaluator: Evaluator
) -> Iterator[Remark]:
    evaluator.prepare([bias], [bias])
    says, people = ({r.model: r.value for r in evaluator.results(e)} for e in (judge, corrected))
    for model, _, test in evaluator.off_constant([bias], 0):
        sentence = (
            f"the judge says {number(says[model])} where people would say {number(people[model])}: "
            f"it is too {'high' if test.difference > 0 else 'low'} by {gap_in_words(test)}. The "
            "corrected score allows for this."
        )
        yield Remark("biased-judge", model, sentence)
    for row in evaluator.comparisons(bias):
        if row.p_adjusted < 1 - evaluator.settings.level:
            test, is_higher = row.test, corrected.measure.metric.better == "higher"
            liked, other = (row.a, row.b) if (test.difference > 0) == is_higher else (row.b, row.a)
            sentence = (
                f"the judge favours {liked} over {other} by {gap_in_words(test)} more than people "
                "do, so its scores alone may name the wrong winner."
            )
            yield Remark("judge-bias-differs", None, sentence)


@np.errstate(all="ignore")
def _chance_errors(gap: Estimand, column: str) -> Floats:
    """Each model's standard error of the gap, were its labelled items a simple random sample."""
    errors = []
    for runs in gap.samples.values():
        sums, rows = runs[0].summary, runs[0].source.observations
        variance = sums.overall(column, column) - sums.overall(column) ** 2
        errors.append(np.sqrt(variance * (1 / _effective(runs[0]) - 1 / rows) / len(runs)))
    return np.where(np.array(errors) > 0, errors, np.inf)


def not_random(gaps: Sequence[Estimand], evaluator: Evaluator) -> Iterator[Remark]:
    """`gaps` set the labelled items against all: in the judge's scores, and in their spread."""
    evaluator.prepare(gaps)
    tests = [against_constant(evaluator.estimates(gap), 0) for gap in gaps]
    # A few labelled items may all have one score by luck, and then seem to have no variance. So
    # a gap must also be clear by the variance of all the items.
    each = [
        np.maximum(test.p_value, two_sided_p(test.difference / _chance_errors(gap, column)))
        for test, gap, column in zip(tests, gaps, ("judge", "unusual"), strict=False)
    ]
    p_values = holm(np.concatenate(each)).reshape(len(tests), -1)
    for index in np.flatnonzero((p_values < NOT_RANDOM).any(axis=0)).tolist():
        kind = int((p_values[:, index] < NOT_RANDOM).argmax())
        words = [("lower", "higher"), ("more middling", "more extreme")][kind]
        sentence = (
            "the labelled items do not look drawn at random: the judge gave them clearly "
            f"{words[int(tests[kind].difference[index] > 0)]} scores than the others. The "
            f"corrected score may be wrong. {_REDRAW}"
        )
        yield Remark("labels-not-random", gaps[0].models[index], sentence)


def few_labels(corrected: Estimand, breakdowns: Sequence[Breakdown]) -> Iterator[Remark]:
    for model, runs in corrected.samples.items():
        sample = min(runs, key=lambda run: run.summary.labels)
        labels, effective = sample.summary.labels, round(float(_effective(sample)))
        if effective < ENOUGH_LABELS:
            uneven = f" that count as {effective}" if effective < labels else ""
            sentence = (
                f"with {plural(labels, 'human label')}{uneven}, there are too few to trust the "
                f"corrected score's interval. Label at least {ENOUGH_LABELS} items, at random."
            )
            yield Remark("few-labels", model, sentence)
            continue
        names = [
            by.groups[group]
            for by in breakdowns
            for group in np.flatnonzero(
                _effective(sample.on(by.source, by_group=True)) < ENOUGH_LABELS - 0.5
            ).tolist()
        ]
        if names:
            sentence = (
                f"there are too few human labels (under {ENOUGH_LABELS}) to trust the corrected "
                f"score's interval in {'group' if len(names) == 1 else 'groups'} {some(names)}."
            )
            yield Remark("few-labels", model, sentence, names)


@np.errstate(all="ignore")
def _effective(sample: AnySample) -> Floats:
    """Kish's number of labels, given the rates at which they were drawn."""
    once, twice = (sample.total(("product", *["drawn"] * k), power=0)[..., 0] for k in (1, 2))
    return np.nan_to_num(once * once / twice)


def worth(amounts: ByRun[int], corrected: Result, alone: Result) -> Result:
    """How many labels would give as narrow an interval without the judge."""
    key = Key("effective_labels", model=corrected.model)
    with_judge, without = _width(corrected), _width(alone)
    if not (with_judge > 0 and without > 0):
        return Result(key, Undefined("too few human labels"))
    labels = np.mean(amounts[key.model])
    return counted(key.model, key.metric, [round(labels * max(without / with_judge, 1) ** 2)])


def _width(result: Result) -> float:
    return (result.high or 0) - (result.low or 0)


def label_needs(
    corrected: Estimand, judge: Estimand, alone: Estimand, width: float | None, evaluator: Evaluator
) -> Iterator[Remark]:
    each = zip(corrected.models, *map(evaluator.results, (corrected, judge, alone)), strict=True)
    for model, result, of_judge, of_labels in each:
        sample = corrected.samples[model][0]
        labels, rows = sample.summary.labels, sample.source.observations
        as_good = worth({model: [labels]}, result, of_labels).value
        if math.isnan(as_good) or labels == rows:
            continue
        with np.errstate(all="ignore"):
            floor = float(judge_weight(sample.summary)) * _width(of_judge)
        sentence = (
            f"with the judge, {plural(labels, 'human label')} are worth {as_good:,}. "
            + _needed(_width(result), floor, labels, rows, width)
        )
        yield Remark("labels-needed", model, sentence)


def _needed(now: float, floor: float, labels: int, rows: int, width: float | None) -> str:
    """`floor` is the part of the width that only more items can shrink.

    The rest of the variance falls in proportion to the number of labels.
    """
    fixed = min((floor / now) ** 2, 1)
    narrowest = now * math.sqrt(fixed + (1 - fixed) * labels / rows)
    wanted, start = width or float(f"{_NARROWER * now:.2g}"), f"The interval is {number(now)} wide"
    if wanted >= now:
        return f"{start}, so a width of {wanted:g} needs no more labels."
    if wanted <= narrowest:
        beyond = f", so a width of {wanted:g} needs more items" if width else ""
        return f"{start}. Labelling every item would narrow it to about {narrowest:.3g}{beyond}."
    more = math.ceil(labels * (1 - fixed) / ((wanted / now) ** 2 - fixed)) - labels
    return f"{start}. About {plural(more, 'more label')} would narrow it to {wanted:g}."
