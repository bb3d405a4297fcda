"""The report on a detector: labels and scores."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from steelyard.analysis.breakdowns import Breakdown
from steelyard.analysis.data import Data, any_run, by_run, first_runs
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.models import models_of
from steelyard.analysis.plan import Piece, Plan, Remark, Section, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.inputs.frames import as_models
from steelyard.inputs.labels import absent_positive
from steelyard.metrics.declaration import Measure
from steelyard.metrics.labels import PREVALENCE
from steelyard.metrics.probabilities import N_BINS
from steelyard.summaries.amounts import AMOUNTS
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.summaries.probabilities import ProbabilitySums, probabilities_of, probability_keys
from steelyard.summaries.scores import Scores
from steelyard.support.arrays import Column, Label
from steelyard.support.display import number, plural
from steelyard.support.errors import InputError
from steelyard.tasks.parts.base_rates import base_rate_part
from steelyard.tasks.parts.limit_checks import limit_held
from steelyard.tasks.parts.operating import at_stored_thresholds, remarks_on, section_at
from steelyard.tasks.parts.points import COST, ReportedPoint, ThresholdSettings, operating_points
from steelyard.tasks.parts.probabilities import probability_part, risk_part
from steelyard.tasks.parts.seen_groups import seen_names, unseen_groups, with_seen
from steelyard.tasks.parts.targets import Threshold, costs_of, targets_of
from steelyard.tasks.parts.validation import in_validation, validation_scores


@task("detect")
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
    **options: Any,
) -> Plan:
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
        The share of the rows that is positive where the model is used. Costs, net benefit, a share
        as `max_alerts`, and the calibration plot, slope, intercept and O/E are for that share, and
        other figures are added for it.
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
    models = models_of(as_models(y_pred, y_true, classes=True), "y_pred")
    data = Data.of(options, models, {"y_true": y_true, AMOUNTS: amounts}, ["y_true"])
    scores = data.each(lambda argument: Scores.of(data.source, argument, pos_label))
    truth = any_run(scores)
    if pos_label is not None and pos_label not in truth.labels:
        raise absent_positive(pos_label, truth.labels)
    if seen_groups is not None and not data.breakdowns:
        raise InputError("it needs groups, the group of each row.", "seen_groups")
    chosen_on = None if validation is None else validation_scores(validation, scores)
    costs = costs_of(cost_fp, cost_fn)
    limits = {"max_fpr": max_fpr, "max_alerts": max_alerts, "min_recall": min_recall}
    targets = targets_of(data.names, limits, costs, threshold)
    settings = ThresholdSettings(
        targets, chosen_on, confidence, base_rate, costs, amounts is not None, probabilities
    )
    area, precision = ranking = estimands_of(["roc_auc", "average_precision"], scores)
    for estimand in ranking:
        by_run(estimand.measure.expect, scores)
    with in_validation(scores, chosen_on):
        points = operating_points(scores, settings)
    prevalence = Estimand(PREVALENCE.under(), {None: [truth.flagging(None)]})
    pieces, calibration, stated = list[Piece](), [], {}
    if probabilities:
        keys = probability_keys(None, (), N_BINS)
        stated = data.each(
            lambda name: probabilities_of(data.source, name, keys, pos_label=pos_label, binary=True)
        )
        losses, _, error = probability_part(stated, base=None)
        given = [target.at["threshold"] for target in targets if "threshold" in target.at]
        risks, slopes = risk_part(data, pos_label, given, base_rate)
        pieces, calibration = [losses, risks], [error, *slopes]
    if base_rate is not None:
        pieces.append(base_rate_part(base_rate, scores, stated, points))
    for index, by in enumerate(data.breakdowns):
        pieces += _by_group(by, points, truth, seen_groups if index == 0 else None)
        title, items = f"By {by.name}, without a threshold", [area, prevalence, *calibration]
        pieces.append(Section(title, items, by=by, watched=[area], is_minor=True, slow=calibration))
    measured = [point for point in points if point.estimands]
    savings = [p.estimands[COST] for p in measured if p.target.is_cheapest and p.is_validated]

    def at_each_point(measure: Measure) -> list[Estimand]:
        if (label := measure.options["pos_label"]) not in (None, truth.pos_label, *truth.labels):
            raise absent_positive(label, truth.labels)
        # At a threshold the classes are 0 and 1, whatever the truth calls them.
        measure = measure.but(pos_label=None if label in (None, truth.pos_label) else 0)
        return [point.estimand(measure) for point in measured]

    reading = {"pos_label": truth.pos_label, "base_rate": base_rate}
    return Plan(
        data,
        f"Detection of the class {truth.pos_label!r} in {plural(data.source.observations, 'row')}",
        area,
        sections=[_ranking(truth, [prevalence, *ranking]), *map(section_at, points)],
        by_row=measured[0].accuracy if measured else None,
        compared=[precision, *(estimand for point in points for estimand in point.compared)],
        against_baseline={area: "a random score", **dict.fromkeys(savings, "")},
        checks=[*(partial(limit_held, point) for point in points), partial(_reversed_score, area)],
        remarks=[*_one_class(truth), *remarks_on(points)],
        resolvers=[
            MetricResolver((OperatingPoints, ProbabilitySums), models, reading),
            MetricResolver(ConfusionMatrix, at_each_point, reading),
        ],
        settings={"positive": truth.pos_label, **settings.recorded()},
        method_notes=[
            "A row is flagged when its score is at or above the threshold.",
            "Average precision sums steps, and no curve is interpolated.",
        ],
        plot_data={"scores": {model: rows.lasting() for model, rows in first_runs(scores).items()}},
        at_stored=list(at_stored_thresholds(data, scores)),
    ).plus(*pieces)


def _ranking(truth: Scores, estimands: Sequence[Estimand]) -> Section:
    facts, label = [counts("rows", "rows", {None: [truth.source.observations]})], "positives"
    if truth.source.weighted:
        facts.append(counts("positive rows", "positive_rows", {None: [truth.class_totals(0)[1]]}))
        label = "weight of the positives"
    facts.append(counts(label, "positives", {None: [truth.class_totals(1)[1]]}))
    return Section("Ranking", [*facts, *estimands])


def _by_group(
    breakdown: Breakdown,
    points: Sequence[ReportedPoint],
    truth: Scores,
    seen_groups: Iterable[Label] | None,
) -> Iterator[Piece]:
    """A table for each operating point."""
    if seen_groups is not None:
        breakdown = with_seen(breakdown, seen_names(seen_groups), truth)
        yield partial(unseen_groups, breakdown, points)
    for point in points:
        note = "n counts the positives."
        if point.is_on_same_rows:
            note += " The intervals hold for this very threshold."
        title = f"By {breakdown.name} at {point.target}, worst recall first"
        # Precision and cost follow a group's prevalence, whatever the model does.
        yield Section(title, point.by_group, note, breakdown, watched=point.by_group[:2])


def _one_class(truth: Scores) -> Iterator[Remark]:
    negatives, positives = truth.class_totals(1).tolist()
    if not (positives and negatives):
        lacking = "negatives" if positives else "positives"
        yield Remark("one-class", None, f"there are no {lacking}, so most metrics are undefined.")


def _reversed_score(area: Estimand, evaluator: Evaluator) -> Iterator[Remark]:
    for row in evaluator.baseline_tests(area):
        if row.winner == "b":
            sentence = f"ROC AUC is {number(0.5 + row.test.difference)}, below one half"
            yield Remark("reversed-score", row.a, f"{sentence}: check the sign of the score.")
