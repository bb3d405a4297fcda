"""The rows on which a detector's thresholds are chosen."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from steelyard.analysis.data import ByRun, any_run, by_run
from steelyard.analysis.models import columns_of, models_of
from steelyard.inputs.frames import as_models
from steelyard.inputs.labels import Coded, positive_rows
from steelyard.sources.streamed import source_of
from steelyard.summaries.scores import Scores
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing


@contextmanager
def in_validation(test: ByRun[Scores], validation: object) -> Iterator[None]:
    """Within this block, an error in some rows is one of the validation rows, if there are any."""
    if validation is not None:
        # Scores in chunks are checked as they are read.
        by_run(lambda sample: sample.class_totals(1), test)
    try:
        yield
    except InputError as error:
        is_of_rows = (error.argument or "").startswith(("y_", "sample_w", "counts"))
        if validation is None or not is_of_rows:
            raise
        raise type(error)(error.problem, f"validation {error.argument}", error.row) from None


def validation_scores(validation: Any, test: ByRun[Scores]) -> ByRun[Scores]:
    if not isinstance(validation, tuple | list) or not 2 <= len(validation) <= 4:
        problem = "pass (y_true, y_pred), and then any sample_weight and counts."
        raise InputError(problem, "validation")
    y_true, y_pred, weights, counts = (*validation, None, None)[:4]
    y_pred = as_models(y_pred, y_true, classes=True)
    given = {model.name: model for model in models_of(y_pred, "y_pred")}
    if not isinstance(y_pred, Mapping) and len(test) == 1:
        given = dict(zip(test, given.values(), strict=True))
    if missing := [name for name in test if name not in given]:
        raise InputError(f"it has no scores for {listing(missing)}.", "validation")
    for name, runs in test.items():
        if len(given[name].runs) != len(runs):
            problem = f"it has {plural(len(given[name].runs), 'run')} of {name!r}, and y_pred has"
            raise InputError(f"{problem} {len(runs)}. Each run needs its threshold.", "validation")
    models, truth = {name: given[name] for name in test}, any_run(test)
    columns = {"y_true": y_true, **columns_of(list(models.values()))}

    def check(labels: Coded) -> None:
        positive_rows(labels, truth.pos_label)
        if len({*labels.values, *truth.labels, truth.pos_label}) > 2:
            problem = f"its labels are {listing(labels.values)}, not {listing(truth.labels)}."
            raise InputError(f"{problem} Spell them as the test rows do.", "y_true")

    with in_validation({}, validation):
        source = source_of({**columns, "sample_weight": weights, "counts": counts}, ["y_true"])
        source.check_labels("y_true", check)
        return {
            name: [Scores.of(source, argument, truth.pos_label) for argument in model.runs]
            for name, model in models.items()
        }
