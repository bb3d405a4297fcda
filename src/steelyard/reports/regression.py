"""The report on a regressor."""

import heapq
import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from steelyard.chunked.rows import Chunk
from steelyard.chunked.sample import ChunkedSample
from steelyard.chunked.terms import chunked_regression
from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.metrics import regression as formulae
from steelyard.metrics.declaration import Metric, measure
from steelyard.metrics.formula import Ratio
from steelyard.render.content import Listing, Section
from steelyard.reports.draft import Draft, Line, named_models, row_name
from steelyard.reports.findings import some
from steelyard.reports.report import Report
from steelyard.summaries.regression import RegressionSample
from steelyard.summaries.sample import Sample
from steelyard.support.arrays import Column
from steelyard.support.display import number, percent, plural
from steelyard.support.errors import check_choice

WORST_ROWS = 5
# An offset under this share of the typical error is not worth a finding, however certain.
_NOTABLE_BIAS = 0.05


def _mean_error(errors: formulae.Errors) -> Ratio:
    return Ratio(errors.signed_total(), errors.sums._weight)


# Neither direction is better, so it describes a model and does not rank one.
_MEAN_ERROR = Metric(
    "mean_error", "mean error", formulae.REGRESSION, _mean_error, (-math.inf, math.inf), "lower"
)


def regression_report(
    y_true: Column,
    y_pred: Column,
    *,
    multioutput: Literal["sum", "uniform_average"] = "sum",
    row_names: Column = None,
    groups: Column = None,
    clusters: Column = None,
    sample_weight: Column = None,
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    require: str | Iterable[str] = (),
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
    columns = {"y_true": y_true, **{argument: values for _, argument, values in models}}
    columns |= {"sample_weight": sample_weight, "row_names": row_names}
    draft = Draft.start(
        "regress", columns, groups, clusters, Settings(reps, seed, level), require, classes=()
    )
    if draft.source:
        chunked = chunked_regression(draft.source, [argument for _, argument, _ in models])
        by_name = {name: sample for (name, _, _), sample in zip(models, chunked, strict=True)}
        worst = {model: _worst_of_chunks(sample) for model, sample in by_name.items()}
        return _write_regression(draft, by_name, multioutput, worst)
    samples = {
        name: RegressionSample.read(y_true, values, sample_weight, argument)
        for name, argument, values in models
    }
    draft.evidence["regression"] = samples
    worst = {model: worst_rows(sample, row_names) for model, sample in samples.items()}
    return _write_regression(draft, samples, multioutput, worst)


def worst_rows(sample: RegressionSample, row_names: Column) -> list[list[Any]]:
    """The name, truth, prediction and squared error of the rows with the largest errors."""
    sample.check_values()
    squares = sample.row_totals(("squared",))
    rows = np.argpartition(-squares, min(WORST_ROWS, len(squares)) - 1)[:WORST_ROWS]

    def shown(column: str, row: int) -> Any:
        values = sample.columns[column][row].tolist()
        return values[0] if len(values) == 1 else ", ".join(map(number, values))

    return [
        [row_name(row_names, row), shown("truth", row), shown("guess", row), float(squares[row])]
        for row in sorted(rows.tolist(), key=lambda row: (-squares[row], row))
        if squares[row] > 0
    ]


def _worst_of_chunks(sample: ChunkedSample) -> list[list[Any]]:
    def of_chunk(chunk: Chunk, rows: RegressionSample) -> list[list[Any]]:
        positions = range(chunk.start, chunk.start + len(chunk))
        return worst_rows(rows, chunk.columns.get("row_names", positions))

    found = (row for rows in sample.each(of_chunk, more=["row_names"]) for row in rows)
    return heapq.nlargest(WORST_ROWS, found, key=lambda row: row[-1])


def _write_regression(
    draft: Draft,
    samples: Mapping[str, Sample],
    multioutput: str,
    worst: Mapping[str, list[list[Any]]],
) -> Report:
    draft.models = list(samples)
    draft.settings["multioutput"] = multioutput
    metrics = formulae.rmse, formulae.mae, formulae.r2, formulae.explained_variance
    lines = [
        Line(measure(metric, multioutput=multioutput))
        for metric in (*metrics, formulae.mape, formulae.mse, formulae.sse)
    ]
    results = draft.measured(samples, lines)
    first = next(iter(samples.values()))
    outputs = len(first.summary._settings["truth"])
    for model, sample in samples.items():
        results += _bias(draft, model, sample, outputs)
    note = "Baselines predict the truth's mean, its median for MAE, and 0 for MAPE."
    draft.blocks.append(Section("Errors", results, f"{note} An error is prediction − truth."))
    rmse, mae, mse = lines[0], lines[1], lines[5]
    draft.compare(samples, [mse, mae], announce=True)
    draft.compare_with_nothing(samples, mse, "always predicting the mean")
    for model, sample in samples.items():
        _add_worst_rows(draft, model, sample, worst[model])
    draft.add_groups(samples, [rmse, mae])
    if draft.source and draft.groups and (outputs > 1 or not draft.estimator.independent(first)):
        draft.leave_out("the baseline of each group's MAE")
    if outputs > 1:
        combined = "summed" if multioutput == "sum" else "averaged"
        draft.conventions.append(f"Each metric is {combined} over the {outputs} outputs.")
    return draft.finish(f"Regression on {plural(first.rows, 'row')}", first)


def _bias(draft: Draft, model: str, sample: Sample, outputs: int) -> list[tuple[str, Any]]:
    line = Line(_MEAN_ERROR.under(multioutput="sum" if outputs == 1 else "raw_values"))
    (readings,) = draft.estimator.read_each(sample, [line.measure])
    typical = measure(formulae.rmse, multioutput="raw_values").value(sample.summary)
    results = []
    for output, reading in enumerate(readings):
        which, bias = f" of output {output}" if outputs > 1 else "", reading.estimate
        at = {"output": output} if outputs > 1 else {}
        results.append((f"{line.label}{which}", line.result(model, reading, **at)))
        if (bias.low > 0 or bias.high < 0) and abs(bias.value) > _NOTABLE_BIAS * typical[output]:
            side = "high" if bias.value > 0 else "low"
            message = (
                f"predictions{which} are biased: {number(abs(bias.value))} too {side} on average."
            )
            draft.find("biased", model, message)
    return results


def _add_worst_rows(draft: Draft, model: str, sample: Sample, rows: list[list[Any]]) -> None:
    if not rows:
        return
    columns = ["row", "truth", "prediction", "squared error"]
    draft.blocks.append(
        Listing("worst_rows", draft.of("Largest errors", model), model, columns, rows)
    )
    shares = np.cumsum([row[-1] for row in rows]) / measure(formulae.sse).value(sample.summary)
    few = int(np.searchsorted(shares, 0.5, "right")) + 1
    # Among normal errors, the largest tenth makes under half.
    if few <= len(rows) and few * 15 <= sample.rows:
        names = some([row[0] for row in rows[:few]], WORST_ROWS)
        share = percent(min(shares[few - 1], 1))
        message = f"{share} of the squared error comes from {plural(few, 'row')}: {names}."
        draft.find("few-rows-dominate", model, message)
