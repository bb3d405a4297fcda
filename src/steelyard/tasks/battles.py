"""The report on battles between pairs of models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.analysis.data import Data
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.models import Model
from steelyard.analysis.plan import Case, Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.verdicts import gap_in_words
from steelyard.content.findings import some
from steelyard.content.rows import Listing
from steelyard.inputs.battles import meetings
from steelyard.inputs.columns import refuse_chunked
from steelyard.metrics.battles import CENTRE, FEWEST_DECIDED, POSITION_ADVANTAGE, RATING
from steelyard.summaries.battles import Battles
from steelyard.summaries.bradley_terry import BradleyTerry
from steelyard.support.arrays import Column, Floats
from steelyard.support.display import plural
from steelyard.support.errors import InputError


@task("battles")
def battle_report(a: Column, b: Column, winner: Column, **options: Any) -> Plan:
    """Bradley-Terry ratings of models from votes between two answers, with intervals and ranks.

    Parameters
    ----------
    a, b : array-like
        The names of the two models in each battle. `a` was shown first. There may be up to 500.
    winner : array-like
        "a", "b", "model_a", "model_b", the winner's name, or a tie: "tie", "tie (bothbad)",
        "both_bad" or "draw". A tie is half a win.
    clusters : array-like, optional
        Battles that share a prompt, or a rater, are sampled together.

    Returns
    -------
    Report
        Each `rating` is on the Elo scale, centred on 1000: a lead of 400 means odds of 10 to 1.

    Examples
    --------
    >>> report = battle_report(["new"] * 11, ["old"] * 11, ["new"] * 10 + ["old"])
    >>> round(report["rating[model=new]"].value)
    1200
    """
    columns = {"a": a, "b": b, "winner": winner}
    for argument, values in columns.items():
        refuse_chunked(values, argument)
        if values is None:
            raise InputError("pass a list or an array with a value for each battle.", argument)
    if options.get("folds") is not None:
        raise InputError("battles are not the predictions of a cross-validation.", "folds")
    if options.get("slices") is not None:
        raise InputError("ratings are relative, so no slice is weak. Pass `groups`.", "slices")
    data = Data.of(options, [], columns)
    chunk = data.source.first(lambda chunk: chunk, ())
    met = meetings(*map(chunk.coded, columns))
    every = Battles(data.source, chunk, met)
    fit: BradleyTerry = every.summary.settings["fit"]
    best_first = np.lexsort((np.array(met.names), -fit.strengths.round(9), ~fit.rated)).tolist()
    place = {met.names[model]: model for model in best_first}
    data = replace(data, models=[Model(name, {}) for name in place])
    samples = {name: [every.of_model(model)] for name, model in place.items()}
    ratings = Estimand(RATING, samples, is_relative=True)
    position = Estimand(POSITION_ADVANTAGE, {None: [every]})
    played = every.outcomes(0).sum(axis=-1)
    fought = played.sum(axis=0) + played.sum(axis=1) - 2 * played.diagonal()
    sizes = counts("battles", "battles", {name: [fought[model]] for name, model in place.items()})
    return Plan(
        data,
        f"Ratings from {plural(data.source.observations, 'battle')}",
        ratings,
        sections=[
            Section("Ratings", [ratings, sizes]),
            Section("The order of the answers", [position]),
            _win_rates(fit, list(place), best_first),
            # Ratings are relative, so a model that is lower in one group is no fault of the group.
            *by_group(data, [ratings], watched=()),
        ],
        checks=[partial(_position_bias, position)],
        remarks=list(_unrated(fit, place, every.summary.settings["decided"], played.trace())),
        # Among other rivals a rating means something else, so no stored report is compared with it.
        settings={"rated": sorted(name for name, model in place.items() if fit.rated[model])},
        method_notes=[
            f"Ratings are Bradley-Terry on the Elo scale, centred on {CENTRE}, with a tie as half "
            "a win. Their standard errors are the sandwich estimator's."
        ],
    )


def _win_rates(fit: BradleyTerry, names: Sequence[str], order: Sequence[int]) -> Case:
    wins = fit.wins[np.ix_(order, order)]
    with np.errstate(invalid="ignore"):
        rates = (wins / (wins + wins.T)).tolist()
    rows = [
        [name, *(rate if rate == rate else None for rate in line)]
        for name, line in zip(names, rates, strict=True)
    ]
    note = "How often the model of the row beat that of the column. A tie is half a win."
    return Case("Win rates", Listing("win_rates", "", ["model", *names], rows), note)


def _unrated(
    fit: BradleyTerry, place: dict[str, int], decided: Floats, against_itself: float
) -> Iterator[Remark]:
    reasons = defaultdict(list)
    for name, model in place.items():
        if not fit.rated[model]:
            reasons[fit.why_unrated(model)].append(name)
    rated = [name for name, model in place.items() if fit.rated[model]]
    rest = f" The ratings and ranks are among {some(rated)}, from their battles." if rated else ""
    for reason, names in reasons.items():
        whom = names[0] if len(names) == 1 else f"any of {some(names)}"
        yield Remark("no-rating", None, f"there is no rating for {whom}: {reason}.{rest}", names)
    if names := [name for name in rated if decided[place[name]] < FEWEST_DECIDED]:
        sentence = (
            f"there is no interval for {some(names)}, as that needs {FEWEST_DECIDED} battles that "
            "were not ties."
        )
        yield Remark("few-battles", None, sentence, names)
    if against_itself:
        sentence = f"in {plural(against_itself, 'battle')} a model met itself. Those go unused."
        yield Remark("self-battles", None, sentence)


def _position_bias(position: Estimand, evaluator: Evaluator) -> Iterator[Remark]:
    for _, _, test in evaluator.off_constant([position], 0):
        sentence = (
            f"the answer that is shown {'first' if test.difference > 0 else 'second'} has an "
            f"advantage: its chance to win is {gap_in_words(test)} more than the ratings predict. "
            "Unless the order was random, that biases the ratings."
        )
        yield Remark("position-bias", None, sentence)
