"""The models of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from steelyard.inputs.runs import each_run
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_MODELS


@dataclass(frozen=True, eq=False)
class Model:
    """A name, and the predictions of one or more training runs."""

    name: str
    # Each run's predictions, by the name of their argument in errors.
    runs: Mapping[str, Column]


def models_of(predictions: Column, argument: str, most: int = MAX_MODELS) -> list[Model]:
    """From one model's predictions, or a mapping from names to them."""
    if not isinstance(predictions, Mapping):
        return [Model("model", each_run({argument: predictions})[0])]
    if not 0 < len(predictions) <= most:
        problem = f"it holds {len(predictions):,} models. Pass from 1 to the limit of {most}."
        raise InputError(problem, argument)
    if len({str(name) for name in predictions} - {""}) < len(predictions):
        raise InputError("give each model a name of its own.", argument)
    return [
        Model(str(name), each_run({f"{argument}[{name!r}]": values})[0])
        for name, values in predictions.items()
    ]


def columns_of(models: Sequence[Model]) -> dict[str, Column]:
    """The predictions of every run, by argument."""
    return {argument: values for model in models for argument, values in model.runs.items()}


def named_like(models: Sequence[Model], others: Sequence[Model]) -> list[Model]:
    """A model that came without a name takes that of the other, if each is the only one."""
    is_one = len(models) == len(others) == 1
    return [replace(models[0], name=others[0].name)] if is_one else list(models)
