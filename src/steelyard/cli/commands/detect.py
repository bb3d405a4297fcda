"""steelyard detect"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from steelyard.cli.options import REQUIRED, CommandOptions, Files, option, rate, switch
from steelyard.cli.scale import Scale
from steelyard.cli.terminal import complain
from steelyard.data.tables.request import Field, Kind, ReadRequest
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing


def detect(
    files: Files,
    shared: CommandOptions,
    scale: Scale,
    truth: str = option("--truth", "COL", "The true labels: two classes.", default=REQUIRED),
    score: list[str] = option(
        "--score", "COL", "Scores, higher if positive. Repeat to compare models.", default=REQUIRED
    ),
    positive: str | None = option(
        "--positive", "LABEL", "The class to detect, unless 1, true or yes."
    ),
    max_fpr: list[float] | None = rate(
        "--max-fpr", "RATE", "A false-alarm budget. Repeatable; 0.01 and 0.001 if none."
    ),
    max_alerts: list[float] | None = rate(
        "--max-alerts", "N", "Flag at most N rows, or that share if below 1. Repeatable."
    ),
    min_recall: list[float] | None = rate(
        "--min-recall", "RATE", "Find at least this share of the positives. Repeatable."
    ),
    cost_fp: float | None = option("--cost-fp", "PRICE", "The price of a false alarm."),
    cost_fn: float | None = option(
        "--cost-fn", "PRICE", "The price of a miss. Adds the cheapest threshold."
    ),
    threshold: list[str] | None = option(
        "--threshold",
        "SCORE",
        "Flag scores from this up. Repeatable. NAME=SCORE gives each model its own.",
    ),
    amount: str | None = option(
        "--amount", "COL", "Each row's money: also give the share of it that is caught."
    ),
    validation: list[str] | None = option(
        "--validation", "FILE", "Choose the thresholds on these rows. Repeatable."
    ),
    confidence: float | None = rate(
        "--confidence", "P", "Keep each budget or limit with this probability."
    ),
    base_rate: float | None = rate(
        "--base-rate", "RATE", "Also give precision at this prevalence."
    ),
    seen_groups: str | None = option(
        "--seen-groups", "FILE", "The groups seen in training, one a line."
    ),
    probabilities: bool = switch(
        "--probabilities", "The scores are probabilities: add calibration and net benefit."
    ),
) -> None:
    """How much a detector catches within a false-alarm budget or another limit.

    \b
    Example:
      steelyard detect test.csv --truth label --positive attack --score score \\
          --validation valid.csv --max-fpr 0.001 --group attack_type
    """
    from steelyard.cli.invocation import Invocation, one_column_each
    from steelyard.data.tables.labels import binary_positive, read_names, unify
    from steelyard.data.tables.paths import file_arguments
    from steelyard.tasks.detection import detection_report

    thresholds = _thresholds(threshold or ())
    run = Invocation(shared, [*files, *(validation or ()), seen_groups], scale)
    label = Field(truth, Kind.LABEL, "--truth")
    models = one_column_each(score, Kind.NUMBER, "--score")
    money = None if amount is None else {"amounts": Field(amount, Kind.NUMBER, "--amount")}
    test = run.read(files, [label], models, money)
    truths = [test.shared[label]]
    if validation:
        columns = shared.extra_columns()
        extras = {name: columns[name] for name in ("sample_weight", "counts") if name in columns}
        reading = replace(shared.reading(), where_may_miss=True)
        if len(file_arguments(validation)) == 1 and not reading.model_column:
            # One table needs no ids to pair its rows.
            reading = replace(reading, id_columns=(), by_row=False)
        valid = run.table(ReadRequest(validation, [label], models, [*extras.values()], reading))
        is_one_table = len(file_arguments(files)) == 1 and not reading.model_column
        if is_one_table and list(valid.runs or valid.models) == score:
            # NAME=FILE on the one test file names these models too.
            runs = dict(zip(test.runs, valid.runs.values(), strict=False))
            renamed = dict(zip(test.models, valid.models.values(), strict=False))
            valid = replace(valid, models=renamed, runs=runs)
        _check_same_runs(test.runs, valid.runs)
        truths.append(valid.shared[label])
    labels = unify(truths, [] if positive is None else [positive], shared.letter_case)
    held_out: tuple[Any, ...] | None = None
    if validation:
        if valid.filtered:
            complain(f"--validation: --where left out {plural(valid.filtered, 'row')}.")
        run.record_lacking(valid.lacking, "validation row")
        if valid.dropped:
            complain(f"--validation: left out {plural(valid.dropped, 'row')} with a missing value.")
        given = {
            keyword: run.argument(f"validation {keyword}", valid.shared[want])
            for keyword, want in extras.items()
        }
        held_out = (
            run.argument("validation y_true", labels.columns[1]),
            run.by_model("validation y_pred", valid),
            given.get("sample_weight"),
            given.get("counts"),
        )
    seen = None
    if seen_groups is not None:
        seen = read_names(seen_groups, shared.encoding, run.groups, shared.letter_case)
    run.report(
        detection_report,
        run.argument("y_true", labels.columns[0]),
        run.by_model("y_pred", test),
        pos_label=binary_positive(labels),
        max_fpr=max_fpr or None,
        max_alerts=[int(n) if n >= 1 and n % 1 == 0 else n for n in max_alerts or ()] or None,
        min_recall=min_recall or None,
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        threshold=thresholds or None,
        validation=held_out,
        confidence=confidence,
        base_rate=base_rate,
        seen_groups=seen,
        probabilities=probabilities,
    )


def _check_same_runs(test: Mapping[str, Sequence[str]], valid: Mapping[str, Sequence[str]]) -> None:
    for model, runs in test.items():
        if (others := valid.get(model, runs)) != runs:
            raise InputError(
                f"{model} has the runs {listing(others)} here, and {listing(runs)} in the test "
                "rows. Each run needs its own threshold, so name them alike.",
                "--validation",
            )


def _thresholds(given: Sequence[str]) -> list[Any]:
    """Each plain number, and then one mapping of all that name a model."""
    plain: list[float] = []
    by_model: dict[str, float] = {}
    for text in given:
        model, equals, score = text.rpartition("=")
        try:
            value = float(score)
        except ValueError:
            problem = f"{text!r} is neither a number nor NAME=NUMBER, such as old=0.7."
            raise InputError(problem, "--threshold") from None
        if not equals:
            plain.append(value)
        elif by_model.setdefault(model, value) is not value:
            raise InputError(f"{model!r} is named twice. Give it one threshold.", "--threshold")
    return [*plain, by_model] if by_model else plain
