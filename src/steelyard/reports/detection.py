"""The report on a detector: labels and scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Unpack

from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.labels import Coded, absent_positive, encode, positive_rows
from steelyard.metrics.labels import PREVALENCE
from steelyard.metrics.probabilities import N_BINS
from steelyard.render.content import Section
from steelyard.reports import base_rates, detection_groups, operating, risks
from steelyard.reports import probabilities as probability_rows
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Labelled, Line, counted, lines_of
from steelyard.reports.points import COST, Choice, Point, match_rates, points_of
from steelyard.reports.report import Report
from steelyard.reports.shared import (
    Shared,
    by_argument,
    named_models,
    renamed,
    with_shared_keywords,
)
from steelyard.reports.targets import Threshold, costs_of, targets_of
from steelyard.sources.streamed import source_of
from steelyard.summaries.amounts import AMOUNTS
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.probabilities import ProbabilitySums, probabilities_of, probability_keys
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Column, Label
from steelyard.support.display import number, plural
from steelyard.support.errors import InputError, listing

RANKING = "roc_auc", "average_precision"


@with_shared_keywords
def detection_report(
    y_true: Column,
    y_pred: Column,
    *,
    pos_label: Label = None,
    max_fpr: float | Sequence[float] | None = None,
    max_alerts: float | Sequence[float] | None = None,
    min_recall: float | Sequence[float] | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    threshold: Threshold | Sequence[Threshold] | None = None,
    amounts: Column = None,
    validation: tuple[Column, ...] | None = None,
    confidence: float | None = None,
    base_rate: float | None = None,
    seen_groups: Iterable[Label] | None = None,
    probabilities: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """How much a detector catches at its operating points, how sure that is, and what it misses.

    Each limit, threshold or pair of costs is an operating point. If none is given, they are the
    false-alarm budgets 0.01 and 0.001.

    Parameters
    ----------
    y_true : array
        The true labels, of two classes.
    y_pred : array or mapping
        One model's scores, higher if positive, or a mapping from names to scores.
    max_fpr : float or list, optional
        The highest false positive rate allowed.
    max_alerts : float or list, optional
        The most rows that may be flagged: a number of these rows, or a share if below 1.
    min_recall : float or list, optional
        The share of the positives that must be found.
    cost_fp, cost_fn : float, optional
        The prices of a false alarm and of a miss. They add the cheapest threshold, and the
        expected cost at every operating point.
    threshold : float, mapping or list, optional
        Flag scores from this up. A mapping from the models' names gives each its own.
    amounts : array, optional
        What is at stake in each row. It adds the share of the positives' amount that is flagged.
    validation : tuple, optional
        `(y_true, y_pred)`, and then perhaps `sample_weight` and `counts`. Thresholds are chosen on
        those rows and measured on these.
    confidence : float, optional
        Choose thresholds that keep their limits on new rows with this probability.
    base_rate : float, optional
        The share of the rows that is positive where the model is used. Costs, net benefit and the
        calibration slope, intercept and O/E are for that share, and other figures are added for it.
    seen_groups : iterable, optional
        The groups that training saw. Recall is then given for seen and unseen groups apart.
    probabilities : bool
        The scores are probabilities. It adds their calibration, net benefit and likelihood ratios.

    Returns
    -------
    Report

    Examples
    --------
    >>> report = detection_report([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], max_fpr=0.5)
    >>> [row["value"] for row in report.to_dict()["results"] if row["metric"] == "threshold"]
    [0.7]
    """
    models = named_models(y_pred, "y_pred")
    columns = {"y_true": y_true, **by_argument(models), AMOUNTS: amounts}
    draft = Draft("detect", [name for name, _, _ in models], columns, shared, ["y_true"])
    samples = {name: Scores.of(draft.source, argument, pos_label) for name, argument, _ in models}
    first = samples[draft.models[0]]
    if pos_label is not None and pos_label not in first.labels:
        raise absent_positive(pos_label, first.labels)
    keys = probability_keys(None, (), N_BINS)
    stated = {
        name: probabilities_of(draft.source, argument, keys, pos_label=pos_label, binary=True)
        for name, argument, _ in (models if probabilities else [])
    }
    if seen_groups is not None and not draft.groupings:
        raise InputError("it needs groups, the group of each row.", "seen_groups")
    seen = None if seen_groups is None else seen_names(seen_groups)
    chosen_on = None if validation is None else _validation(validation, samples)
    costs = costs_of(cost_fp, cost_fn)
    limits = {"max_fpr": max_fpr, "max_alerts": max_alerts, "min_recall": min_recall}
    targets = targets_of(draft.models, limits, costs, threshold)
    choice = Choice(
        targets, chosen_on, confidence, base_rate, costs, amounts is not None, probabilities
    )

    ranking = lines_of(RANKING, samples)
    for line in ranking:
        for sample in samples.values():
            line.measure.expect(sample)
    prevalence = Line(PREVALENCE.under(), {None: first.flagging(None)})
    points = _points(samples, choice)
    match_rates(points)
    compared = [*ranking, *(line for point in points for line in point.compared.values())]
    lines = [prevalence, *(line for point in points for line in point.lines.values())]
    lines += [line for point in points if draft.groupings for line in point.group_lines]
    savings = [p.lines[COST] for p in points if p.target.is_cheapest and p.is_validated]
    draft.estimate(lines, compared, [ranking[0], *savings])

    _add_ranking(draft, first, draft.results([prevalence, *ranking]))
    draft.compare(ranking, announce=True)
    for point in points:
        operating.add_point(draft, point)
        draft.compare(list(point.compared.values()))
    operating.add_notes(draft, points, choice)
    for contrast in draft.compare_with_nothing(ranking[0], "a random score"):
        if contrast.winner == "b":
            area = number(0.5 + contrast.comparison.difference)
            message = f"ROC AUC is {area}, below one half: check the sign of the score."
            draft.find("reversed-score", contrast.a, message)
    calibration = []
    if probabilities:
        calibration = [probability_rows.add(draft, stated, base=None)["calibration"]]
        given = [target.at["threshold"] for target in targets if "threshold" in target.at]
        calibration += risks.add(draft, list(by_argument(models)), pos_label, given, base_rate)
    if base_rate is not None:
        base_rates.add(draft, base_rate, samples, stated, points)
    detection_groups.add_groups(
        draft, points, [ranking[0], prevalence, *calibration], calibration, seen
    )

    draft.offer(
        (OperatingPoints, ProbabilitySums), models, pos_label=first.pos_label, base_rate=base_rate
    )
    draft.offer(ConfusionMatrix, partial(operating.asked_lines, points), base_rate=base_rate)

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


def _points(samples: Mapping[str, Scores], choice: Choice) -> list[Point]:
    if choice.validation is None:
        return points_of(samples, choice)
    # Scores in chunks are checked as they are read, and an error must name its set.
    for sample in samples.values():
        sample.class_totals(1)
    with _in_validation():
        return points_of(samples, choice)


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
    if not isinstance(y_pred, Mapping):
        models = renamed(models, like=[(name, "y_pred", None) for name in samples])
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
