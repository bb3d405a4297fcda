"""Training runs and folds in a report.

A task takes each run for a model of its own, so that each gets its own thresholds and counts. The
first run goes by the model's name and carries the model's estimates, and the later ones are left
out of the finished report.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from itertools import groupby
from typing import Any, Self

import numpy as np

from steelyard.inference.bounds import t_quantile
from steelyard.inference.estimates import Estimates, Joint
from steelyard.inference.runs import RUNS_T
from steelyard.inputs.runs import mean_of_runs
from steelyard.render.content import Listing, Section
from steelyard.results import Result
from steelyard.sources.source import Source


class LaterRun(str):
    """The name of a run of `model` after its first."""

    model: str
    number: int

    def __new__(cls, model: str, number: int) -> Self:
        name = super().__new__(cls, f"{model}, run {number}")
        name.model, name.number = model, number
        return name

    def __reduce__(self) -> tuple[type[Self], tuple[str, int]]:
        return type(self), (self.model, self.number)


def run_name(model: str, index: int) -> str:
    return LaterRun(model, index + 1) if index else model


def model_of(name: Any) -> Any:
    return name.model if isinstance(name, LaterRun) else name


def without_later_runs(names: Iterable[Any]) -> list[Any]:
    return [name for name in names if not isinstance(name, LaterRun)]


def run_counts(names: Iterable[Any]) -> dict[Any, int]:
    """How many runs each model has. A model's runs are together."""
    return {model: len(list(runs)) for model, runs in groupby(names, model_of)}


def for_each_run(estimates: Estimates, runs: Sequence[int] | None) -> Estimates:
    """From an entry for each model, one for each run, which is its model's."""
    return estimates if runs is None else _picked(estimates, np.repeat(range(len(runs)), runs))


def for_each_model(estimates: Estimates, runs: Sequence[int] | None) -> Estimates:
    return estimates if runs is None else _picked(estimates, np.cumsum([0, *runs[:-1]]))


def _picked(estimates: Estimates, index: Any) -> Estimates:
    def picked(own: Any) -> Any:
        if isinstance(own, Joint):
            return Joint(*map(picked, own))
        if own is estimates or own is estimates.spread or own is estimates.facts:
            assert is_dataclass(own)
            return replace(own, **{f.name: picked(getattr(own, f.name)) for f in fields(own)})
        return own[..., index, :] if isinstance(own, np.ndarray) else own

    found: Estimates = picked(estimates)
    return replace(found, between=found.between and Joint(*(own[index] for own in found.between)))


def blocks_of_models(
    blocks: Sequence[Section | Listing], tail: float
) -> Iterator[Section | Listing]:
    """The tables without the later runs, whose rows by class join those of the first."""
    by_class: dict[Any, list[Result]] = {}
    for block in blocks:
        for _, own in block.results if isinstance(block, Section) and block.by == "class" else ():
            by_class.setdefault(_class_key(own), []).append(own)
    for block in blocks:
        if isinstance(block, Listing):
            yield from [block] * (not isinstance(block.model, LaterRun))
        elif kept := [pair for pair in block.results if not isinstance(pair[1].model, LaterRun)]:
            if block.by == "class":
                kept = [(label, _mean(by_class[_class_key(own)], tail)) for label, own in kept]
            yield replace(block, results=kept)


def _class_key(result: Result) -> Any:
    return model_of(result.model), result.metric, tuple(result.at.items())


def _mean(runs: Sequence[Result], tail: float) -> Result:
    """Of a rate in each run. The rows are taken to make as much spread as they do in one run."""
    first, values = runs[0], [own.value for own in runs]
    if len(runs) == 1 or first.low is None:
        return first
    value = mean_of_runs(values)
    low = mean_of_runs([own.low or 0.0 for own in runs])
    high = mean_of_runs([own.high or 0.0 for own in runs])
    if math.isnan(value + low):
        why = value if math.isnan(value) else low
        return replace(first, value=value, low=why, high=why, standard_error=why)
    luck = float(np.std(values, ddof=1)) / math.sqrt(len(runs))
    margin = float(t_quantile(len(runs) - 1, tail)) * luck
    rows = sum(own.standard_error or 0 for own in runs) / len(runs)
    return replace(
        first,
        value=value,
        low=max(value - math.hypot(value - low, margin), 0.0),
        high=min(value + math.hypot(high - value, margin), 1.0),
        method=RUNS_T,
        standard_error=math.hypot(rows, luck),
    )


def evidence_of_models(evidence: Mapping[str, Any]) -> dict[str, Any]:
    return {
        kind: {model: held[model] for model in without_later_runs(held)}
        if isinstance(held, Mapping)
        else held
        for kind, held in evidence.items()
    }


def uncertainty_table(rows: Sequence[tuple[str, str, float]]) -> Listing:
    """From a metric, a model or a pair, and the share of its variance that is between runs."""
    shares = [(label, whose, min(share, 1.0)) for label, whose, share in rows]
    return Listing(
        "uncertainty",
        "Where the uncertainty comes from",
        "",
        ["metric", "model", "training runs", "test rows"],
        [[label, whose, share, 1 - share] for label, whose, share in shares],
        "Each is a share of the variance. More runs shrink the first, and more rows the second.",
    )


def settings(names: Sequence[str], source: Source) -> dict[str, Any]:
    counts, splits = run_counts(names), source.splits
    found: dict[str, Any] = {"runs": counts} if len(counts) < len(names) else {}
    if splits is not None:
        found |= {"folds": splits.folds, "repeats": len(splits.names) // splits.folds}
    return found


def conventions(held: Mapping[str, Any]) -> Iterator[str]:
    """The sentences that go with `settings`."""
    if "runs" in held:
        runs: Mapping[str, int] = held["runs"]
        each = ", ".join(f"{model}: {count}" for model, count in runs.items())
        count = each if len(set(runs.values())) > 1 else max(runs.values())
        yield (
            f"Each value is the mean over the training runs ({count}), and its interval covers "
            "runs and rows. Thresholds, counts, lists of cases and curves are those of the first "
            "run."
        )
    if "folds" in held:
        yield (
            f"Each value is the mean over {held['folds']} × {held['repeats']} test folds, with "
            "Nadeau and Bengio's corrected t. Thresholds, counts, lists of cases and curves are "
            "those of all the stacked rows."
        )
