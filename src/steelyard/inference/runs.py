"""Means over training runs, with the spread of the runs beside that of the rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.inference.caveats import joined
from steelyard.inference.estimates import Estimates, Joint
from steelyard.inference.spread import Form
from steelyard.inputs.runs import mean_of_runs
from steelyard.results import Caveat
from steelyard.support.arrays import Array, Floats, diagonal

RUNS_T = "runs-t"
_ONE_RUN = Caveat({"one-run": "a model has only one run, so the luck of its training is unknown"})


def of_runs(values: Array, runs: Sequence[int], axis: int = -2) -> list[Array]:
    """Each model's part of an array whose axis goes through the runs of all models."""
    return np.split(values, np.cumsum(runs)[:-1], axis)


def run_means(values: Floats, runs: Sequence[int], axis: int = -2) -> Floats:
    return np.stack([part.mean(axis) for part in of_runs(values, runs, axis)], axis)


def _each(function: Any, values: Array, runs: Sequence[int]) -> Array:
    """A function of each model's runs in each group."""
    results = np.empty((len(runs), values.shape[1]), object)
    for model, part in enumerate(of_runs(values, runs)):
        results[model] = np.fromiter(map(function, part.T.tolist()), object, values.shape[1])
    return results


def over_runs(each: Estimates, runs: Sequence[int]) -> Estimates:
    """From paired estimates of every run, those of each model's mean."""
    assert each.between is not None
    old, first = each.spread, np.cumsum([0, *runs[:-1]])

    def mean(values: Any) -> Any:
        return None if values is None else run_means(values, runs)

    values = _each(mean_of_runs, each.values, runs)
    value, count = values.astype(np.float64), np.array(runs)[:, None]
    squares = np.array([part.var(axis=0) for part in of_runs(old.value, runs)])
    freedom = np.maximum(count - 1, 1)
    seed_variance = np.nan_to_num(squares / freedom, posinf=0)
    between = _joint_of_means(each.between, runs)
    # The mean influence varies less than one run's does, by this factor.
    alone = mean(diagonal(each.between.second))
    kept = np.where(alone > 0, diagonal(between.second) / alone, 1.0).clip(0, 1)
    drawn = old.form == Form.PERCENTILE
    variance = np.where(drawn, np.square(each.standard_error), old.variance)
    form = np.stack([part.max(axis=0) for part in of_runs(old.form, runs)])
    form = np.where((form <= Form.WALD) & (kept < 1 - 1e-9), Form.BETA, form)
    form = np.where(np.isin(form, (Form.FLAT, Form.PERCENTILE)), Form.SKEW_T, form)
    spread = replace(
        old,
        form=np.where((form == Form.SKEW_T) & (mean(variance) == 0), Form.FLAT, form),
        value=value,
        centre=each.measure.metric.scale.forward(value),
        variance=mean(variance) * kept,
        shifts=None if old.shifts is None else mean(old.shifts) * np.sqrt(kept),
        draws=None,
        seed_variance=np.array([seed_variance, np.square(seed_variance) / freedom]),
        **{
            name: mean(getattr(old, name))
            for name in ("skew", "bias", "units", "most", "nothing", "rows", "link", "shares")
        },
    )
    caveats = _each(lambda part: joined(*part), each.caveats, runs)
    for model in np.flatnonzero(count == 1).tolist():
        caveats[model] = [joined(part, _ONE_RUN) for part in caveats[model]]
    with_baseline = each.with_baseline
    if with_baseline is not None:
        second, third = mean(with_baseline.second), mean(with_baseline.third)
        second[0, 0] *= kept
        same = with_baseline.same_rows[:, :, first] & (kept == 1)
        with_baseline = Joint(second, third * kept**1.5, same, np.zeros_like(same))
    facts = {n: mean(getattr(each.facts, n)) for n in ("units", "smaller_side", "rarest", "rarity")}
    plain = "correction", "baseline", "n", "observations", "clusters", "support"
    return replace(
        each,
        facts=replace(each.facts, **facts),
        spread=spread,
        values=values,
        methods=each.methods[first],
        names=np.full(value.shape, RUNS_T, object),
        standard_error=np.sqrt(mean(np.square(each.standard_error)) * kept + seed_variance),
        caveats=caveats,
        safer_metric=each.safer_metric[first],
        reps=each.reps[first],
        reps_used=np.minimum.reduceat(each.reps_used, first),
        between=between,
        with_baseline=with_baseline,
        draws=None,
        **{name: mean(getattr(each, name)) for name in plain},
    )


def _joint_of_means(joint: Joint, runs: Sequence[int]) -> Joint:
    def mean(values: Floats) -> Floats:
        return run_means(run_means(values, runs, 0), runs, 1)

    means = Joint(*(mean(1.0 * moments) for moments in joint))  # type: ignore[arg-type]
    variance, cubed = means.of_differences()
    # Products of three runs are not kept, so a difference of means is taken to be as skewed as
    # that of two single runs.
    kept = np.nan_to_num(variance / mean(joint.of_differences()[0]), posinf=0)
    return Joint(means.second, -cubed * kept**1.5 / 6, means.same_rows == 1, means.identical == 1)
