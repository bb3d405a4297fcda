"""The keywords that every report takes, declared once."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypedDict, TypeVar

from steelyard.inference.settings import LEVEL, REPS, SEED
from steelyard.support.arrays import Column, Label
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
    if not isinstance(predictions, Mapping):
        return [("model", argument, predictions)]
    if not 0 < len(predictions) <= most:
        problem = f"it holds {len(predictions):,} models. Pass from 1 to the limit of {most}."
        raise InputError(problem, argument)
    if len({str(name) for name in predictions} - {""}) < len(predictions):
        raise InputError("give each model a name of its own.", argument)
    return [(str(name), f"{argument}[{name!r}]", values) for name, values in predictions.items()]


def by_argument(models: Models) -> dict[str, Column]:
    return {argument: values for _, argument, values in models}


def row_name(row_names: Column, row: int) -> str:
    by_position: Column = getattr(row_names, "iloc", row_names)
    return str(row if row_names is None else by_position[row])
