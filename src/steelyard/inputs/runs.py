"""One model's predictions from several training runs."""

from collections.abc import Iterable, Mapping, Sequence

from steelyard.results import Undefined
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_RUNS


class Runs:
    """One model's predictions from several training runs on the same rows.

    It goes wherever predictions go. A value is then the mean over the runs, and its interval
    covers the luck of training as well as that of the rows.

    Parameters
    ----------
    runs : iterable of predictions
        Each run's predictions, in the order of the rows. A mapping gives its values.

    Examples
    --------
    >>> import steelyard as sy
    >>> sy.accuracy([1, 1, 0, 0], sy.Runs([[1, 1, 0, 0], [1, 0, 0, 1]]))
    0.75
    """

    def __init__(self, runs: Iterable[Column]) -> None:
        if isinstance(runs, str | bytes) or not isinstance(runs, Iterable):
            raise InputError("pass a list that holds each run's predictions.", "runs")
        self._runs = tuple(runs.values() if isinstance(runs, Mapping) else runs)
        if not 0 < len(self._runs) <= MAX_RUNS:
            problem = f"it holds {len(self._runs):,} runs. Pass from 1 to the limit of {MAX_RUNS}"
            raise InputError(f"{problem}, with each run's predictions as one item.", "runs")
        for index, run in enumerate(self._runs):
            if isinstance(run, Runs | str | bytes | int | float | None):
                raise InputError("it must hold one run's predictions.", f"runs[{index}]")

    @property
    def runs(self) -> tuple[Column, ...]:
        """Each run's predictions."""
        return self._runs

    def __repr__(self) -> str:
        return f"<steelyard.Runs of {len(self._runs)}>"


def each_run(models: Mapping[str, Column]) -> tuple[dict[str, Column], tuple[int, ...] | None]:
    """Every run's predictions by argument, and each model's number of runs if any has `Runs`."""
    if not any(isinstance(model, Runs) for model in models.values()):
        return dict(models), None
    columns, counts = {}, []
    for argument, model in models.items():
        if isinstance(model, Runs):
            columns.update({f"{argument}.runs[{k}]": run for k, run in enumerate(model.runs)})
        else:
            columns[argument] = model
        counts.append(len(model.runs) if isinstance(model, Runs) else 1)
    return columns, tuple(counts)


def gathered(by_run: Mapping[str, Column], model_of: Mapping[str, str]) -> dict[str, Column]:
    """Each model's predictions, from those of its runs. A name that is no run's is a model's."""
    models: dict[str, list[Column]] = {}
    for name, values in by_run.items():
        models.setdefault(model_of.get(name, name), []).append(values)
    return {model: Runs(runs) if len(runs) > 1 else runs[0] for model, runs in models.items()}


def mean_value(values: Sequence[float], names: Sequence[str]) -> float:
    """The mean, or why the first of the named parts that has no value lacks it."""
    if len(values) == 1:
        return values[0]
    for value, name in zip(values, names, strict=True):
        if isinstance(value, Undefined):
            same = all(getattr(other, "reason", None) == value.reason for other in values)
            return value if same else Undefined(f"{value.reason} in {name}")
    return values[0] if len(set(values)) == 1 else sum(values) / len(values)


def mean_of_runs(values: Sequence[float]) -> float:
    return mean_value(values, [f"run {k + 1}" for k in range(len(values))])
