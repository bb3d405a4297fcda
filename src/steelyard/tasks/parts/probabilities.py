"""The parts of a report about predicted probabilities."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from steelyard.analysis.data import Data, Samples, any_run, by_run, first_runs
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Fact, Part, Remark, Section, counts
from steelyard.metrics.lookup import named
from steelyard.metrics.probabilities import N_BINS
from steelyard.results import Infinite
from steelyard.summaries.sample import Sample
from steelyard.support.arrays import Label
from steelyard.support.display import exact_percent, percent, plural

UNITS = {None: "nats", math.e: "nats", 2: "bits", 10: "hartleys"}
_MISCALIBRATED = 0.02
_USUAL_RISKS = 0.05, 0.1, 0.2, 0.5
_RISKS_NOTE = (
    "At best, the slope and observed / expected are 1 and the intercept is 0. The baseline of net "
    "benefit is the better of treating everyone and treating no one."
)


def probability_part(
    samples: Samples,
    base: float | None,
    ranks: Sequence[int] = (),
    more: Sequence[Estimand] = (),
    note: str = "",
) -> tuple[Part, Estimand, Estimand]:
    """Its table ends with `more`. Also give the cross-entropy and the calibration error."""
    unit = UNITS.get(base, f"base {base}")
    title = f"cross-entropy ({unit})"
    loss = Estimand(named("cross_entropy", base=base), samples, {"unit": unit}, title)
    perplexity, brier = estimands_of(["perplexity", "brier_score"], samples)
    calibration = Estimand(named("expected_calibration_error"), samples, {"n_bins": N_BINS})
    top = [
        Estimand(named("top_k_accuracy", k=k), samples, {"k": k}, f"top-{k} accuracy")
        for k in ranks
    ]
    Sample.prepare(run for runs in samples.values() for run in runs)
    impossible, remarks = impossible_rows(loss)
    is_binary = len(any_run(samples).classes) == 2
    brier_form = (
        "the mean of (p − y)², from 0 to 1" if is_binary else "summed over classes, from 0 to 2"
    )
    method = (
        f"Cross-entropy is the unclipped mean in {unit}, the Brier score is {brier_form}, and "
        f"calibration uses {N_BINS} equal bins; their baseline predicts the class frequencies."
    )
    items: list[Estimand | Fact] = [loss, perplexity, brier, calibration, *top, impossible, *more]
    part = Part(
        sections=[Section("Probabilities", items, note)],
        compared=[loss, brier],
        checks=[partial(_miscalibrated, calibration)],
        remarks=remarks,
        settings={"unit": unit},
        method_notes=[method],
        plot_data={"probabilities": {m: s.lasting() for m, s in first_runs(samples).items()}},
    )
    return part, loss, calibration


def _miscalibrated(calibration: Estimand, evaluator: Evaluator) -> Iterator[Remark]:
    # Each model is a chance of a false alarm, so they share the risk.
    errors, models = evaluator.estimates(calibration), calibration.models
    least = errors.spread.bounds(evaluator.settings.tail / len(models))[0]
    for index in np.flatnonzero(least[:, 0] > _MISCALIBRATED).tolist():
        sentence = f"stated probabilities are off by {percent(errors.values[index, 0])} on average."
        yield Remark("miscalibrated", models[index], sentence)


def impossible_rows(loss: Estimand) -> tuple[Fact, list[Remark]]:
    """Count and explain the rows behind each infinite loss."""
    infinite = {
        model: runs
        for model, runs in loss.samples.items()
        if any(isinstance(loss.measure.value(run.summary), Infinite) for run in runs)
    }
    rows = by_run(lambda run: run.total(("impossible",), power=0)[0], infinite)
    cause = f"{loss.label} is infinite because the truth has probability 0 in"
    return counts("rows at probability 0", "impossible_rows", rows), [
        Remark("infinite-cross-entropy", model, f"{cause} {plural(max(each), 'row')}.")
        for model, each in rows.items()
    ]


def risk_part(
    data: Data, pos_label: Label, thresholds: Sequence[float], base_rate: float | None
) -> tuple[Part, list[Estimand]]:
    """What a study of a clinical prediction model needs. Also give what groups may show."""
    fitted, risks = (
        data.samples(named(name, pos_label=pos_label))
        for name in ("calibration_slope", "observed_expected_ratio")
    )
    title, at = "Calibration and net benefit", {}
    if base_rate is not None:
        title = f"{title} at a base rate of {exact_percent(base_rate)}"
        at = {"base_rate": base_rate}
    regression = [
        Estimand(named(f"calibration_{name}", **at), fitted, at) for name in ("slope", "intercept")
    ]
    every = [*regression, Estimand(named("observed_expected_ratio", **at), risks, at)]
    for risk in [threshold for threshold in thresholds if 0 <= threshold < 1] or _USUAL_RISKS:
        settings, label = {"threshold": risk, **at}, f"net benefit at {exact_percent(risk)}"
        every.append(Estimand(named("net_benefit", **settings), risks, settings, label))
    part = Part(
        sections=[Section(title, every, _RISKS_NOTE)],
        compared=every,
        plot_data={"risks": {model: rows.lasting() for model, rows in first_runs(risks).items()}},
    )
    return part, regression
