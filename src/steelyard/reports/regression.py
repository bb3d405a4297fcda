"""The report on a regressor."""

import heapq
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from steelyard.inference.compare import against_constant, holm
from steelyard.inputs.columns import check_between
from steelyard.metrics.declaration import Metric, named
from steelyard.metrics.prediction_intervals import INTERVALS
from steelyard.metrics.regression import MEAN_ERROR, SHARE_COVERED
from steelyard.render.content import Listing, Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.findings import some
from steelyard.reports.lines import Line, lines_of
from steelyard.reports.report import Report
from steelyard.reports.shared import (
    Models,
    Shared,
    by_argument,
    named_models,
    row_name,
    with_shared_keywords,
)
from steelyard.reports.wanted import wanted_metrics
from steelyard.sources.chunk import Chunk
from steelyard.summaries.prediction_intervals import Intervals, IntervalSums
from steelyard.summaries.regression import (
    Regression,
    RegressionRows,
    RegressionSums,
    regressions_of,
)
from steelyard.summaries.terms import weighed
from steelyard.support.arrays import Column
from steelyard.support.display import number, percent, plural
from steelyard.support.errors import check_choice

ERRORS = "rmse", "mae", "r2", "explained_variance", "mape", "mse", "sse"
WORST_ROWS = 5
# An offset under this share of the typical error is not worth a finding, however certain.
_NOTABLE_BIAS = 0.05


@with_shared_keywords
def regression_report(
    y_true: Column,
    y_pred: Column,
    *,
    multioutput: Literal["sum", "uniform_average"] = "sum",
    row_names: Column = None,
    quantile: float | None = None,
    **shared: Unpack[Shared],
) -> Report:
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
    ["'r2 >= 0.9' fails: r2.value is 0.875."]
    """
    check_choice(multioutput, ("sum", "uniform_average"), "multioutput")
    if quantile is not None:
        check_between(quantile, "quantile", ends=False)
    models = named_models(y_pred, "y_pred")
    columns = {"y_true": y_true, **by_argument(models), "row_names": row_names}
    draft = Draft("regress", [name for name, _, _ in models], columns, shared)
    if asks_for_intervals(shared.get("metrics")):
        return _interval_forecasts(draft, models)
    samples = dict(
        zip(draft.models, regressions_of(draft.source, list(by_argument(models))), strict=True)
    )
    outputs = samples[draft.models[0]].width
    if quantile is None:
        _add_errors(draft, samples, multioutput)
    else:
        _add_quantile_forecasts(draft, samples, multioutput, float(quantile))
    draft.offer(RegressionSums, models, multioutput=multioutput)
    draft.keep_rows("regression", samples)
    draft.settings["multioutput"] = multioutput
    if outputs > 1:
        combined = "summed" if multioutput == "sum" else "averaged"
        draft.conventions.append(f"Each metric is {combined} over the {outputs} outputs.")
    return draft.finish(f"Regression on {plural(draft.source.observations, 'row')}")


def asks_for_intervals(metrics: Any) -> bool:
    """Whether these metrics take each prediction to be a lower and an upper bound."""
    return any(wanted.metric.family is INTERVALS for wanted in wanted_metrics(metrics))


def _interval_forecasts(draft: Draft, models: Models) -> Report:
    samples = {name: Intervals(draft.source, argument) for name, argument, _ in models}
    lines = lines_of(["interval_coverage", "interval_width"], samples)
    draft.estimate(lines, compared=lines)
    note = "Each baseline is the best constant interval that matches the model on the other metric."
    draft.blocks.append(Section("Prediction intervals", draft.results(lines), note))
    draft.compare(lines)
    groups.add_groups(draft, lines)
    draft.offer(IntervalSums, models)
    return draft.finish(f"Prediction intervals on {plural(draft.source.observations, 'row')}")


def _of_each_output(metric: Metric, samples: Mapping[str, Regression]) -> list[Line]:
    outputs = next(iter(samples.values())).width
    if outputs == 1:
        return [Line(metric.under(output=0), samples)]
    return [
        Line(metric.under(output=i), samples, {"output": i}, f"{metric.title} of output {i}")
        for i in range(outputs)
    ]


def _add_groups(draft: Draft, lines: list[Line]) -> None:
    """The baseline of the last line is a quantile, which takes a group's rows in memory."""
    for own in groups.add_groups(draft, lines):
        if own.line is lines[-1] and np.isnan(own.estimates.baseline).all():
            draft.leave_out(f"the baseline of each group's {own.line.label}")
            return


def _add_errors(draft: Draft, samples: Mapping[str, Regression], multioutput: str) -> None:
    worst = {model: _worst_rows(sample) for model, sample in samples.items()}
    lines = dict(zip(ERRORS, lines_of(ERRORS, samples, multioutput=multioutput), strict=True))
    lines["rmse"] = replace(lines["rmse"], compared_as="mse")
    offsets = _of_each_output(MEAN_ERROR, samples)
    every, compared = [*lines.values(), *offsets], [lines["mse"], lines["mae"]]
    draft.estimate(every, compared, compared[:1])
    note = "Baselines predict the truth's mean, its median for MAE, and a weighted median for MAPE."
    draft.blocks.append(
        Section("Errors", draft.results(every), f"{note} An error is prediction − truth.")
    )
    _find_bias(draft, samples, offsets)
    draft.compare(compared, announce=True)
    draft.compare_with_nothing(lines["mse"], "always predicting the mean")
    for model, sample in samples.items():
        _add_worst_rows(draft, model, sample, worst[model])
    _add_groups(draft, [lines["rmse"], lines["mae"]])


def _add_quantile_forecasts(
    draft: Draft, samples: Mapping[str, Regression], multioutput: str, quantile: float
) -> None:
    measure = named("pinball_loss", alpha=quantile, multioutput=multioutput)
    loss = Line(measure, samples, {"alpha": quantile})
    shares = _of_each_output(SHARE_COVERED, samples)
    draft.estimate([loss, *shares], [loss], [loss])
    constant = f"always predicting the {quantile:g} quantile"
    note = (
        f"The baseline is {constant} of the truth. For a good forecast, the truth is at or below "
        f"the prediction in about {percent(quantile)} of rows."
    )
    draft.blocks.append(Section("Quantile forecasts", draft.results([loss, *shares]), note))
    draft.compare([loss], announce=True)
    draft.compare_with_nothing(loss, constant)
    _add_groups(draft, [loss])
    draft.settings["quantile"] = quantile


def _worst_rows(sample: Regression) -> list[list[Any]]:
    """The name, truth, prediction and squared error of the rows with the largest errors."""
    found = (row for rows in sample.each(_worst_of_chunk, ["row_names"]) for row in rows)
    return heapq.nlargest(WORST_ROWS, found, key=lambda row: row[-1])


def _worst_of_chunk(chunk: Chunk, rows: RegressionRows) -> list[list[Any]]:
    rows.check_values()
    squares, mass = rows.squared().sum(axis=1), chunk.mass()
    squares = squares if mass is None else weighed(squares, mass)
    worst = np.argpartition(-squares, min(WORST_ROWS, len(squares)) - 1)[:WORST_ROWS]
    names = chunk.columns.get("row_names", range(chunk.start, chunk.start + len(chunk)))

    def shown(column: str, row: int) -> Any:
        values = rows.columns[column][row].tolist()
        return values[0] if len(values) == 1 else ", ".join(map(number, values))

    return [
        [row_name(names, row), shown("truth", row), shown("guess", row), float(squares[row])]
        for row in sorted(worst.tolist(), key=lambda row: (-squares[row], row))
        if squares[row] > 0
    ]


def _find_bias(draft: Draft, samples: Mapping[str, Regression], offsets: list[Line]) -> None:
    """Test each model's mean error in each output, allowing for how many there are."""
    tests = [against_constant(draft.estimates[line], 0) for line in offsets]
    adjusted = holm(np.concatenate([test.p_value for test in tests])).reshape(len(offsets), -1)
    for index, (model, sample) in enumerate(samples.items()):
        typical = named("rmse", multioutput="raw_values").value(sample.summary)
        for output in np.flatnonzero(adjusted[:, index] < 1 - draft.inference.level).tolist():
            bias = tests[output].difference[index]
            if abs(bias) > _NOTABLE_BIAS * typical[output]:
                which = f" of output {output}" if len(offsets) > 1 else ""
                side = "high" if bias > 0 else "low"
                message = (
                    f"predictions{which} are biased: {number(abs(bias))} too {side} on average."
                )
                draft.find("biased", model, message)


def _add_worst_rows(draft: Draft, model: str, sample: Regression, rows: list[list[Any]]) -> None:
    if not rows:
        return
    columns = ["row", "truth", "prediction", "squared error"]
    draft.blocks.append(
        Listing("worst_rows", draft.of("Largest errors", model), model, columns, rows)
    )
    shares = np.cumsum([row[-1] for row in rows]) / named("sse").value(sample.summary)
    few = int(np.searchsorted(shares, 0.5, "right")) + 1
    # Among normal errors, the largest tenth makes under half.
    if few <= len(rows) and few * 15 <= draft.source.size and not draft.source.counted:
        names = some([row[0] for row in rows[:few]], WORST_ROWS)
        share = percent(min(shares[few - 1], 1))
        message = f"{share} of the squared error comes from {plural(few, 'row')}: {names}."
        draft.find("few-rows-dominate", model, message)
