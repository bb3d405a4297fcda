"""The report on a detector: labels and scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

import numpy as np

from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.labels import Coded, absent_positive, encode, positive_rows
from steelyard.metrics.labels import PREVALENCE
from steelyard.metrics.options import check_options
from steelyard.metrics.probabilities import N_BINS
from steelyard.render.content import Section
from steelyard.reports import budgets, detection_groups, operating
from steelyard.reports import probabilities as probability_rows
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Labelled, Line, counted, lines_of
from steelyard.reports.operating import Choice, Point, Target
from steelyard.reports.report import Report
from steelyard.reports.shared import Shared, by_argument, named_models, with_shared_keywords
from steelyard.sources.streamed import source_of
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.probabilities import ProbabilitySums, probabilities_of, probability_keys
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Column, Label
from steelyard.support.display import number, plural
from steelyard.support.errors import InputError, listing

BUDGETS = 0.01, 0.001
RANKING = "roc_auc", "average_precision"


@with_shared_keywords
def detection_report(
    y_true: Column,
    y_pred: Column,
    *,
    pos_label: Label = None,
    max_fpr: float | Sequence[float] | None = None,
    threshold: float | Sequence[float] | None = None,
    validation: tuple[Column, ...] | None = None,
    confidence: float | None = None,
    base_rate: float | None = None,
    seen_groups: Iterable[Label] | None = None,
    probabilities: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """How much a detector catches within false-alarm budgets, how sure that is, and what it misses.

    `y_pred` is one model's scores or a mapping from names to scores. Each `max_fpr` (by default
    0.01 and 0.001) or `threshold` is an operating point. With `validation`, which is
    `(y_true, y_pred)` and then perhaps `sample_weight` and `counts`, thresholds are chosen there and
    measured here; `confidence` gives them a guarantee. `base_rate` carries precision over to
    another prevalence, `seen_groups` names the groups that training saw, and `probabilities`
    says that the scores are probabilities, whose calibration is then measured.

    >>> report = detection_report([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_fpr=0.5)
    >>> [row["value"] for row in report.to_dict()["results"] if row["metric"] == "threshold"]
    [0.7]
    """
    models = named_models(y_pred, "y_pred")
    columns = {"y_true": y_true, **by_argument(models)}
    draft = Draft("detect", [name for name, _, _ in models], columns, shared, ["y_true"])
    samples = {name: Scores.of(draft.source, argument, pos_label) for name, argument, _ in models}
    first = samples[draft.models[0]]
    if pos_label is not None and pos_label not in first.labels:
        raise absent_positive(pos_label, first.labels)
    keys = probability_keys(None, (), N_BINS)
    stated = {
        name: probabilities_of(draft.source, argument, keys, pos_label=pos_label)
        for name, argument, _ in (models if probabilities else [])
    }
    if seen_groups is not None and not draft.groupings:
        raise InputError("it needs groups, the group of each row.", "seen_groups")
    seen = None if seen_groups is None else seen_names(seen_groups)
    chosen_on = None if validation is None else _validation(validation, samples)
    choice = Choice(_targets(max_fpr, threshold), chosen_on, confidence, base_rate)

    ranking = lines_of(RANKING, samples)
    for line in ranking:
        for sample in samples.values():
            line.measure.expect(sample)
    prevalence = Line(PREVALENCE.under(), {None: first.flagging(None)})
    points = _points(draft, samples, choice)
    equal_rates = {point: _equal_rate(point) for point in points if point.is_validated}
    compared = [*ranking, *(line for point in points for line in point.compared)]
    lines = [prevalence, *(line for point in points for line in point.rates.values())]
    draft.estimate(lines, [*compared, *filter(None, equal_rates.values())], ranking[:1])

    _add_ranking(draft, first, draft.results([prevalence, *ranking]))
    draft.compare(ranking, announce=True)
    for point in points:
        operating.add_point(draft, point)
        if equal_rate := equal_rates.get(point):
            budgets.compare_fairly(draft, point.compared, equal_rate)
        else:
            draft.compare(point.compared)
    operating.add_notes(draft, points, choice)
    for contrast in draft.compare_with_nothing(ranking[0], "a random score"):
        if contrast.winner == "b":
            area = number(0.5 + contrast.comparison.difference)
            message = f"ROC AUC is {area}, below one half: check the sign of the score."
            draft.find("reversed-score", contrast.a, message)
    calibration = [probability_rows.add(draft, stated, base=None)["calibration"]] if stated else []
    detection_groups.add_groups(
        draft, points, [ranking[0], prevalence, *calibration], calibration, seen
    )

    draft.offer((OperatingPoints, ProbabilitySums), models, pos_label=first.pos_label)
    draft.offer(ConfusionMatrix, lambda measure: [p.line(measure) for p in points if p.flagged])

    in_memory = draft.source.in_memory
    draft.evidence["scores"] = {
        m: own if in_memory else own.outline() for m, own in samples.items()
    }
    draft.settings = {"positive": first.pos_label, **choice.settings(), **draft.settings}
    draft.conventions[:0] = [
        "A row is flagged when its score is at or above the threshold.",
        "Average precision sums steps, and no curve is interpolated.",
    ]
    rows = plural(draft.source.observations, "row")
    return draft.finish(f"Detection of the class {first.pos_label!r} in {rows}")


def _points(draft: Draft, samples: Mapping[str, Scores], choice: Choice) -> list[Point]:
    if choice.validation is None:
        return operating.points_of(draft, samples, choice)
    # Scores in chunks are checked as they are ranked, and an error must name its set.
    with _in_validation():
        return operating.points_of(draft, samples, choice)


def _equal_rate(point: Point) -> Line | None:
    if len(point.flagged) < 2:
        return None
    fpr = point.rates["false_positive_rate"]
    rates = [fpr.measure.value(sample.summary) for sample in fpr.samples.values()]
    samples = {model: point.samples[model] for model in point.flagged}
    return budgets.equal_rate_line(rates, point.target.max_fpr or 0, samples)


def _add_ranking(draft: Draft, sample: Scores, estimated: Labelled) -> None:
    negatives, positives = sample.class_totals(1).tolist()
    results = [("rows", counted(None, "rows", draft.source.observations))]
    if draft.source.weighted:
        results.append(("positive rows", counted(None, "positive_rows", sample.class_totals(0)[1])))
    label = "weight of the positives" if draft.source.weighted else "positives"
    results.append((label, counted(None, "positives", positives)))
    draft.blocks.append(Section("Ranking", results + estimated))
    if not (positives and negatives):
        lacking = "negatives" if positives else "positives"
        draft.find("one-class", None, f"there are no {lacking}, so most metrics are undefined.")


def seen_names(seen_groups: Iterable[Label]) -> frozenset[str]:
    refuse_chunked(seen_groups, "seen_groups")
    names = [seen_groups] if isinstance(seen_groups, str) else list(seen_groups)
    return frozenset(map(str, encode(names, "seen_groups").values))


def _targets(max_fpr: Any, threshold: Any) -> list[Target]:
    if max_fpr is None and threshold is None:
        max_fpr = BUDGETS
    targets = []
    for name, given in (("max_fpr", max_fpr), ("threshold", threshold)):
        for value in dict.fromkeys(() if given is None else given if np.ndim(given) else [given]):
            check_options({name: value})
            targets.append(Target(**{name: value}))
    return targets


@contextmanager
def _in_validation() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        of_rows = (error.argument or "").startswith(("y_", "sample_weight", "counts"))
        argument = f"validation {error.argument}" if of_rows else error.argument
        raise type(error)(error.problem, argument, error.row) from None


def _validation(validation: Any, samples: Mapping[str, Scores]) -> dict[str, Scores]:
    if not isinstance(validation, tuple | list) or not 2 <= len(validation) <= 4:
        raise InputError(
            "pass (y_true, y_pred), and then any sample_weight and counts.", "validation"
        )
    y_true, y_pred, weights, counts = (*validation, None, None)[:4]
    models = named_models(y_pred, "y_pred")
    if len(samples) == 1 and not isinstance(y_pred, Mapping):
        models = [(next(iter(samples)), *models[0][1:])]
    if missing := [name for name in samples if name not in [model[0] for model in models]]:
        raise InputError(f"it has no scores for {listing(missing)}.", "validation")
    test = next(iter(samples.values()))
    models = [model for model in models if model[0] in samples]
    columns = {"y_true": y_true, **by_argument(models), "sample_weight": weights, "counts": counts}

    def check(truth: Coded) -> None:
        positive_rows(truth, test.pos_label)
        if len({*truth.values, *test.labels, test.pos_label}) > 2:
            problem = f"its labels are {listing(truth.values)}, not {listing(test.labels)}."
            raise InputError(f"{problem} Spell them as the test rows do.", "y_true")

    with _in_validation():
        source = source_of(columns, ["y_true"])
        source.check_labels("y_true", check)
        return {name: Scores.of(source, argument, test.pos_label) for name, argument, _ in models}
