"""The report on a regressor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from steelyard.analysis.data import ByRun, Data, any_run, by_run, first_runs
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.models import models_of
from steelyard.analysis.plan import Part, Plan, Remark, Section, by_group, left_out
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver, metric_specs
from steelyard.inputs.columns import check_between
from steelyard.inputs.frames import as_models
from steelyard.metrics.declaration import Metric
from steelyard.metrics.lookup import named
from steelyard.metrics.prediction_intervals import INTERVALS
from steelyard.metrics.regression import MEAN_ERROR, SHARE_COVERED
from steelyard.summaries.prediction_intervals import Intervals, IntervalSums
from steelyard.summaries.regression import (
    Regression,
    RegressionRows,
    RegressionSums,
    regressions_of,
)
from steelyard.support.arrays import Column, Floats
from steelyard.support.display import number, percent, plural
from steelyard.support.errors import InputError, check_choice
from steelyard.tasks.parts.worst_errors import worst_errors

ERRORS = "rmse", "mae", "r2", "explained_variance", "mape", "mse", "sse"
# An offset under this share of the typical error is not worth a finding, however certain.
_NOTABLE_BIAS = 0.05
# Nor is a quantile forecast whose smaller tail is off by less than this share of itself.
_NOTABLE_MISS = 0.2


@task("regress")
def regression_report(
    y_true: Column,
    y_pred: Column,
    *,
    multioutput: Literal["sum", "uniform_average"] = "sum",
    quantile: float | None = None,
    **options: Any,
) -> Plan:
    """How large a regressor's errors are beside the best constant's, and where they come from.

    Parameters
    ----------
    y_true : array-like
        The true numbers, with a column for each output of a vector target.
    y_pred : array-like or mapping
        One model's predictions, or a mapping from names to predictions. With the metric
        "interval_coverage" or "interval_width", each is two columns: the lower and upper bounds.
    multioutput : {"sum", "uniform_average"}
        How the errors of a vector's outputs combine.
    row_names : array-like, optional
        Names for the worst rows. The default is their position from 0.
    quantile : float, optional
        Judge the predictions as forecasts of this quantile, by the pinball loss.

    Returns
    -------
    Report
        Print it, save it or check it.

    Examples
    --------
    >>> regression_report([2, 4, 6, 8, 10], [3, 5, 7, 9, 11]).check("r2 >= 0.9")
    ["'r2 >= 0.9' fails: R² is 0.8750."]
    """
    check_choice(multioutput, ("sum", "uniform_average"), "multioutput")
    if quantile is not None:
        check_between(quantile, "quantile", ends=False)
    if isinstance(options.get("metrics"), Iterator):
        options["metrics"] = list(options["metrics"])
    if asks_for_intervals(options.get("metrics")):
        if quantile is not None:
            raise InputError("it is for one forecast a row, and not for intervals.", "quantile")
        return _interval_forecasts(y_true, y_pred, options)
    data = Data.of(options, models_of(as_models(y_pred, y_true), "y_pred"), {"y_true": y_true})
    samples = data.together(partial(regressions_of, data.source))
    outputs, combined = any_run(samples).width, "summed" if multioutput == "sum" else "averaged"
    if quantile is None:
        headline, part = _errors(data, samples, multioutput)
    else:
        headline, part = _quantile_forecasts(samples, multioutput, float(quantile))
    return Plan(
        data,
        f"Regression on {plural(data.source.observations, 'row')}",
        headline,
        resolvers=[MetricResolver(RegressionSums, data.models, {"multioutput": multioutput})],
        settings={"multioutput": multioutput, "outputs": outputs},
        method_notes=[f"Each metric is {combined} over the {outputs} outputs."] * (outputs > 1),
        plot_data={"regression": {m: rows.kept_rows() for m, rows in first_runs(samples).items()}},
    ).plus(part)


def asks_for_intervals(metrics: Any) -> bool:
    """Whether these metrics take each prediction to be a lower and an upper bound."""
    return any(spec.metric.family is INTERVALS for spec in metric_specs(metrics))


def _interval_forecasts(y_true: Column, bounds: Column, options: dict[str, Any]) -> Plan:
    data = Data.of(options, models_of(bounds, "y_pred"), {"y_true": y_true})
    samples = data.each(partial(Intervals, data.source))
    both = estimands_of(["interval_coverage", "interval_width"], samples)
    has_baselines = any_run(samples).summary.constants() is not None
    note = "Each baseline is the best constant interval that matches the model on the other metric."
    return Plan(
        data,
        f"Prediction intervals on {plural(data.source.observations, 'row')}",
        both[0],
        sections=[
            Section("Prediction intervals", both, note),
            *by_group(data, both, watched=both[:1]),
        ],
        compared=both,
        remarks=[] if has_baselines else [left_out("the baseline of prediction intervals")],
        resolvers=[MetricResolver(IntervalSums, data.models)],
    )


def _of_each_output(metric: Metric, samples: ByRun[Regression]) -> list[Estimand]:
    if (outputs := any_run(samples).width) == 1:
        return [Estimand(metric.under(output=0), samples)]
    return [
        Estimand(metric.under(output=i), samples, {"output": i}, f"{metric.title} of output {i}")
        for i in range(outputs)
    ]


def _errors(data: Data, samples: ByRun[Regression], multioutput: str) -> tuple[Estimand, Part]:
    worst = [p for m, rows in first_runs(samples).items() for p in worst_errors(data, m, rows)]
    errors = dict(zip(ERRORS, estimands_of(ERRORS, samples, multioutput=multioutput), strict=True))
    errors["rmse"] = replace(errors["rmse"], compared_as="mse")
    offsets = _of_each_output(MEAN_ERROR, samples)
    note = (
        "Baselines predict the truth's mean, its median for MAE, and a weighted median for MAPE. "
        "An error is prediction − truth."
    )
    return errors["mse"], Part(
        sections=[Section("Errors", [*errors.values(), *offsets], note)],
        compared=[errors["mae"]],
        against_baseline={errors["mse"]: "always predicting the mean"},
        checks=[partial(_biased, offsets)],
    ).plus(*worst, *by_group(data, [errors["rmse"], errors["mae"]]))


def _quantile_forecasts(
    samples: ByRun[Regression], multioutput: str, quantile: float
) -> tuple[Estimand, Part]:
    measure = named("pinball_loss", alpha=quantile, multioutput=multioutput)
    loss = Estimand(measure, samples, {"alpha": quantile})
    shares = _of_each_output(SHARE_COVERED, samples)
    constant = f"always predicting the {quantile:g} quantile"
    note = (
        f"The baseline is {constant} of the truth. For a good forecast, the truth is at or below "
        f"the prediction in about {percent(quantile)} of rows."
    )
    ties = by_run(lambda run: run.total((_exact_hits,)) / run.class_totals(1).sum(), samples)
    return loss, Part(
        sections=[Section("Quantile forecasts", [loss, *shares], note)],
        against_baseline={loss: constant},
        checks=[partial(_wrong_quantile, shares, quantile, ties)],
        settings={"quantile": quantile},
    )


def _exact_hits(rows: RegressionRows) -> Floats:
    return np.asarray(rows.columns["truth"] == rows.columns["guess"], np.float64)


def _biased(offsets: Sequence[Estimand], evaluator: Evaluator) -> Iterator[Remark]:
    rmse = named("rmse", multioutput="raw_values")
    for model, output, test in evaluator.off_constant(offsets, 0):
        bias, which = test.difference, f" of output {output}" * (len(offsets) > 1)
        typical = np.mean([rmse.value(run.summary)[output] for run in offsets[0].samples[model]])
        if abs(bias) > _NOTABLE_BIAS * typical:
            how = f"{number(abs(bias))} too {'high' if bias > 0 else 'low'} on average"
            yield Remark("biased", model, f"predictions{which} are biased: {how}.")


def _wrong_quantile(
    shares: Sequence[Estimand], quantile: float, ties: ByRun[Floats], evaluator: Evaluator
) -> Iterator[Remark]:
    for model, output, test in evaluator.off_constant(shares, quantile):
        gap, which = test.difference, f" of output {output}" * (len(shares) > 1)
        # A truth that equals its forecast may count on either side of it.
        excess = gap - np.mean(ties[model], axis=0)[output] if gap > 0 else -gap
        if excess > _NOTABLE_MISS * min(quantile, 1 - quantile):
            sentence = (
                f"the forecasts{which} of the {quantile:g} quantile cover "
                f"{percent(quantile + gap)} of the rows, and should cover {percent(quantile)}."
            )
            yield Remark("miscalibrated", model, sentence)
