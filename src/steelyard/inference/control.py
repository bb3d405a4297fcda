"""The shuffled-label control: a pipeline that learns from shuffled labels has a leak."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.inference.api import read_request, shuffle_labels
from steelyard.inference.bounds import two_sided_p
from steelyard.inference.functions import as_measure
from steelyard.inference.settings import SEED
from steelyard.inputs.columns import as_array, check_whole
from steelyard.metrics.declaration import Shape
from steelyard.metrics.scores import roc_auc
from steelyard.results import Undefined, p_text
from steelyard.support.arrays import Array, Column
from steelyard.support.display import number
from steelyard.support.errors import InputError
from steelyard.support.progress import tracked

_LEAK_BELOW = 0.01
_CHANCE_SHUFFLES = 50


@dataclass(frozen=True)
class ControlResult:
    """Round i trained on `shuffle_labels(y_train, seed=seeds[i])` and scored `values[i]`."""

    leak: bool
    p_value: float
    mean: float
    spread: float
    chance: float
    values: tuple[float, ...]
    seeds: tuple[int, ...]

    def __str__(self) -> str:
        verdict = "Leak: the rounds beat" if self.leak else "No sign of a leak: they do not beat"
        return (
            f"{len(self.values)} rounds on shuffled labels scored {number(self.mean)} on average "
            f"(spread {number(self.spread)}). {verdict} chance, {number(self.chance)} "
            f"({p_text(self.p_value)})."
        )


def shuffled_label_control(
    fit_predict: Callable[[Array], Column],
    y_train: Column,
    y_test: Column,
    metric: Callable[..., Any] = roc_auc,
    rounds: int = 20,
    seed: int = SEED,
    **metric_args: Any,
) -> ControlResult:
    """Train on shuffled labels several times, and say whether the rounds together beat chance.

    `fit_predict(labels)` trains the whole pipeline on those labels and returns its predictions
    for the test rows. One honest round can be far from chance, so the verdict is a one-sided
    t test of their mean at level 0.01. A plain function as `metric` must be higher when better.

    >>> y = [0, 1] * 50
    >>> shuffled_label_control(lambda labels: y, y, y).leak
    True
    """
    check_whole(rounds, "rounds", 2)
    check_whole(seed, "seed", 0)
    measure = as_measure(metric, metric_args)
    seeds = np.random.SeedSequence(seed).generate_state(rounds + _CHANCE_SHUFFLES).tolist()
    # The same predictions against shuffled test labels show chance, and this test set's own luck.
    truths = [as_array(y_test, "y_test"), *(shuffle_labels(y_test, seed=s) for s in seeds[rounds:])]
    scores = np.empty((rounds, len(truths)))
    for index in tracked(range(rounds), "Training", rounds):
        predictions = fit_predict(shuffle_labels(y_train, seed=seeds[index]))
        for column, truth in enumerate(truths):
            # A shuffle that leaves an F-score no true positive is a total miss.
            scoring = measure.but(if_undefined=0) if column else measure
            value = scoring.value(
                read_request(measure, truth, {"fit_predict": predictions}).samples[0].summary
            )
            if isinstance(value, Undefined):
                problem = f"{measure.metric.name} is {value} in the round with seed {seeds[index]}."
                raise InputError(f"{problem} Choose another, or pass if_undefined.", "metric")
            scores[index, column] = value
    values, by_chance = scores[:, 0], np.mean(scores[:, 1:], axis=0)
    mean, spread = float(values.mean()), float(values.std(ddof=1))
    chance = 0.5 if measure.metric.shape is Shape.PAIRWISE else float(by_chance.mean())
    gain = float(np.subtract(*measure.metric.merit(np.array([mean, chance]))))
    # Predictions that ignore the labels differ from chance by rounding alone.
    error = max(math.sqrt(spread**2 / rounds + by_chance.var(ddof=1)), 1e-9 * abs(chance), 1e-300)
    beyond = float(two_sided_p(gain / error, rounds - 1)) / 2
    p_value = beyond if gain > 0 else 1 - beyond
    each = tuple(values.tolist()), tuple(seeds[:rounds])
    return ControlResult(p_value < _LEAK_BELOW, p_value, mean, spread, chance, *each)
