"""The keywords that every report takes, declared once."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypedDict, TypeVar

from steelyard.inference.settings import LEVEL, REPS, SEED
from steelyard.inputs.runs import each_run
from steelyard.reports.training import LaterRun, run_counts, run_name, without_later_runs
from steelyard.support.arrays import Column, Label
from steelyard.support.display import plural
from steelyard.support.errors import InputError, suggestion
from steelyard.support.limits import MAX_MODELS

P = ParamSpec("P")
R = TypeVar("R")

# Each model's name, the name of its argument in errors, and its predictions.
Models = list[tuple[str, str, Column]]


class Shared(TypedDict, total=False):
    groups: Column
    cross: bool
    reference_group: Label
    clusters: Column
    sample_weight: Column
    counts: Column
    folds: Column
    repeats: Column
    reps: int
    seed: int
    level: float
    require: str | Iterable[str]
    metrics: Any
    against: Any


DEFAULTS: dict[str, Any] = dict.fromkeys(Shared.__annotations__)
DEFAULTS |= {"cross": False, "reps": REPS, "seed": SEED, "level": LEVEL, "require": ()}


def with_shared_keywords(report: Callable[P, R]) -> Callable[P, R]:
    """Spell out a report's `**shared` in its signature, and refuse any other keyword."""
    signature = inspect.signature(report)
    *own, _ = signature.parameters.values()
    kind = inspect.Parameter
    shared = [kind(name, kind.KEYWORD_ONLY, default=value) for name, value in DEFAULTS.items()]
    signature = signature.replace(parameters=[*own, *shared])

    @functools.wraps(report)
    def checked(*inputs: P.args, **options: P.kwargs) -> R:
        for name in options.keys() - signature.parameters.keys():
            hint = suggestion(name, signature.parameters)
            raise TypeError(f"{report.__name__}() takes no argument {name!r}.{hint}")
        return report(*inputs, **options)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked


def named_models(predictions: Column, argument: str, most: int = MAX_MODELS) -> Models:
    """An entry for each model or, where it has several, for each of its runs."""
    given: Models = [("model", argument, predictions)]
    if isinstance(predictions, Mapping):
        if not 0 < (count := len(without_later_runs(predictions))) <= most:
            problem = f"it holds {count:,} models. Pass from 1 to the limit of {most}."
            raise InputError(problem, argument)
        given = [
            (name if isinstance(name, LaterRun) else str(name), f"{argument}[{name!r}]", values)
            for name, values in predictions.items()
        ]
    models = [
        (run_name(name, index), *column)
        for name, own, values in given
        for index, column in enumerate(each_run({own: values})[0].items())
    ]
    if len({name for name, _, _ in models} - {""}) < len(models):
        raise InputError("give each model a name of its own.", argument)
    return models


def renamed(models: Models, like: Models) -> Models:
    """One model's entries under the name of another's, if each list is of just one model."""
    names = [run_counts(name for name, _, _ in own) for own in (models, like)]
    if not len(names[0]) == len(names[1]) == 1:
        return models
    (name,) = names[1]
    return [(run_name(name, index), *own[1:]) for index, own in enumerate(models)]


def check_same_runs(first: Models, second: Models) -> None:
    """Two kinds of predictions of one model must come from the same runs."""
    counts, others = (run_counts(name for name, _, _ in own) for own in (first, second))
    for name, argument, _ in second:
        if name in counts and counts[name] != others[name]:
            runs = f"{plural(others[name], 'run')}, and its other predictions have {counts[name]}"
            raise InputError(f"this model has {runs}. Give both for every run.", argument)


def by_argument(models: Models) -> dict[str, Column]:
    return {argument: values for _, argument, values in models}


def row_name(row_names: Column, row: int) -> str:
    by_position: Column = getattr(row_names, "iloc", row_names)
    return str(row if row_names is None else by_position[row])
