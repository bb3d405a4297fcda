"""The report on a regressor."""

import heapq
from collections.abc import Mapping
from typing import Any, Literal, Unpack

import numpy as np

from steelyard.inference.compare import against_constant, holm
from steelyard.metrics.declaration import named
from steelyard.metrics.regression import MEAN_ERROR
from steelyard.render.content import Listing, Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.findings import some
from steelyard.reports.lines import Line, lines_of
from steelyard.reports.report import Report
from steelyard.reports.shared import (
    Shared,
    by_argument,
    named_models,
    row_name,
    with_shared_keywords,
)
from steelyard.sources.chunk import Chunk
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
    **shared: Unpack[Shared],
) -> Report:
    """How large a regressor's errors are beside the best constant's, and where they come from.

    `y_pred` is one model's predictions or a mapping from names to predictions. The outputs of a
    vector target are summed unless `multioutput` says otherwise. The worst rows are named by
    `row_names`, or else by their position from 0.

    >>> regression_report([2, 4, 6, 8, 10], [3, 5, 7, 9, 11]).check("r2 >= 0.9")
    ["'r2 >= 0.9' fails: r2.value is 0.875."]
    """
    check_choice(multioutput, ("sum", "uniform_average"), "multioutput")
    models = named_models(y_pred, "y_pred")
    columns = {"y_true": y_true, **by_argument(models), "row_names": row_names}
    draft = Draft("regress", [name for name, _, _ in models], columns, shared)
    samples = dict(
        zip(draft.models, regressions_of(draft.source, list(by_argument(models))), strict=True)
    )
    worst = {model: _worst_rows(sample) for model, sample in samples.items()}
    outputs = samples[draft.models[0]].width
    lines = dict(zip(ERRORS, lines_of(ERRORS, samples, multioutput=multioutput), strict=True))
    offsets = [
        Line(MEAN_ERROR.under(output=i), samples, {"output": i}, f"mean error of output {i}")
        if outputs > 1
        else Line(MEAN_ERROR.under(output=i), samples)
        for i in range(outputs)
    ]
    every, compared = [*lines.values(), *offsets], [lines["mse"], lines["mae"]]
    draft.estimate(every, compared, compared[:1])
    note = "Baselines predict the truth's mean, its median for MAE, and 0 for MAPE."
    draft.blocks.append(
        Section("Errors", draft.results(every), f"{note} An error is prediction − truth.")
    )
    _find_bias(draft, samples, offsets)
    draft.compare(compared, announce=True)
    draft.compare_with_nothing(lines["mse"], "always predicting the mean")
    for model, sample in samples.items():
        _add_worst_rows(draft, model, sample, worst[model])
    by_group = groups.add_groups(draft, [lines["rmse"], lines["mae"]])
    if any(own.line is lines["mae"] and np.isnan(own.estimates.baseline).all() for own in by_group):
        draft.leave_out("the baseline of each group's MAE")
    draft.offer(RegressionSums, models, multioutput=multioutput)
    draft.keep_rows("regression", samples)
    draft.settings["multioutput"] = multioutput
    if outputs > 1:
        combined = "summed" if multioutput == "sum" else "averaged"
        draft.conventions.append(f"Each metric is {combined} over the {outputs} outputs.")
    return draft.finish(f"Regression on {plural(draft.source.observations, 'row')}")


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
