"""steelyard regress"""

from typing import Literal

from steelyard.cli.options import REQUIRED, CommandOptions, Files, choice, option, rate
from steelyard.cli.scale import Scale
from steelyard.data.tables.request import Field, Kind
from steelyard.support.errors import InputError


def regress(
    files: Files,
    shared: CommandOptions,
    scale: Scale,
    truth: list[str] = option(
        "--truth", "COL", "The true values. Repeat for a vector target.", default=REQUIRED
    ),
    pred: list[str] = option(
        "--pred",
        "COL",
        "Predictions; COL,COL for a vector. Repeat to compare models.",
        default=REQUIRED,
    ),
    multioutput: Literal["sum", "uniform_average"] = choice(
        "--multioutput", "How a vector's errors combine.", default="sum"
    ),
    quantile: float | None = rate(
        "--quantile", "Q", "Score --pred as forecasts of this quantile, such as 0.9."
    ),
) -> None:
    """How far predicted numbers are from the true ones.

    \b
    Examples:
      steelyard regress cars.csv --truth mpg --pred linear --pred quadratic
      steelyard regress points.csv --truth x --truth y --pred x_hat,y_hat
      steelyard regress sales.csv --truth sold --pred low,high --metric PICP
    """
    from steelyard.cli.invocation import Invocation, refuse_repeats
    from steelyard.tasks.regression import asks_for_intervals, regression_report

    run = Invocation(shared, files, scale)
    refuse_repeats(truth, "--truth")
    refuse_repeats(pred, "--pred")
    targets = [Field(name, Kind.NUMBER, "--truth") for name in truth]
    columns = 2 if asks_for_intervals(shared.report["metrics"]) else len(truth)
    predictions = run.read(files, targets, {model: _outputs(model, columns) for model in pred})
    run.report(
        regression_report,
        run.argument("y_true", *(predictions.shared[want] for want in targets)),
        run.by_model("y_pred", predictions),
        multioutput=multioutput,
        quantile=quantile,
    )


def _outputs(model: str, count: int) -> list[Field]:
    # With one target, a comma is part of the column's name.
    names = [model] if count == 1 else model.split(",")
    if len(set(names)) != count or len(names) != count:
        raise InputError(
            f"--pred: {model!r} must name {count} different columns, one for each --truth or "
            "bound, with commas between them."
        )
    return [Field(name, Kind.NUMBER, "--pred") for name in names]
