"""What classify's --truth, --pred and --prob name, as the report's arguments."""

import re
from collections.abc import Sequence
from typing import Any

from steelyard.cli.invocation import Invocation, one_column_each, refuse_repeats
from steelyard.cli.terminal import complain
from steelyard.data.tables.columns import Column
from steelyard.data.tables.label_sets import label_matrices
from steelyard.data.tables.labels import (
    Name,
    UnifiedLabels,
    check_comparable,
    from_one_hot,
    other_class,
    unify,
)
from steelyard.data.tables.request import Field, Kind
from steelyard.inputs.labels import PADDING, is_padding
from steelyard.support.errors import InputError, listing

# Not one colon, which class names such as Weka's 1:yes hold.
_AFTER_MODEL = "::"


def read_classes(
    run: Invocation,
    files: Sequence[str],
    truth: Sequence[str],
    pred: Sequence[str],
    prob: Sequence[str],
    ignore_index: str | None,
) -> dict[str, Any]:
    models = one_column_each(pred, Kind.LABEL, "--pred")
    classes, probability_columns = _probability_columns(prob, pred)
    for model, wants in probability_columns.items():
        models.setdefault(model, []).extend(wants)
    if len(truth) == 1:
        true = Field(truth[0], Kind.LABEL, "--truth")
        ignoring = None if ignore_index is None else (true, ignore_index)
        predictions = run.read(files, [true], models, ignored=ignoring)
        true_column = predictions.shared[true]
    else:
        hot = _one_hot_columns(truth, classes)
        predictions = run.read(files, list(hot.values()), models)
        if run.streaming:
            raise InputError(
                "--truth: one-hot columns cannot be read in chunks. Save the class in one column, "
                "or raise --memory."
            )
        true_column = from_one_hot([predictions.shared[want] for want in hot.values()], list(hot))
    predicted = predictions.of_kind(Kind.LABEL)
    label_columns = [true_column, *predicted.values()]
    labels, ignored = _unified(run, label_columns, classes, ignore_index)
    if numbers := _as_column_numbers(labels, prob):
        labels, ignored = _unified(run, label_columns, numbers, ignore_index)
        read_as = [f"{number}={name}" for number, name in zip(numbers, classes, strict=True)]
        complain(f"the labels are read as the numbers of the --prob columns: {listing(read_as)}.")
    check_comparable(labels)
    refuse_repeats(labels.named, "--prob")
    probabilities = {}
    for model, table in predictions.models.items():
        if columns := [column for want, column in table.items() if want.kind is Kind.NUMBER]:
            probabilities[model] = run.argument("y_prob", *columns, model=model)
    guesses = {
        model: run.argument("y_pred", column, model=model)
        for model, column in zip(predicted, labels.columns[1:], strict=True)
    }
    return {
        "y_true": run.argument("y_true", labels.columns[0]),
        "y_pred": guesses or None,
        "y_prob": probabilities or None,
        "labels": _all_classes(labels) or None,
        "pos_label": labels.named[0] if len(labels.named) == 1 else None,
        "ignore_index": ignored,
    }


def read_label_sets(
    run: Invocation, files: Sequence[str], truth: str, pred: Sequence[str], separator: str
) -> dict[str, Any]:
    if not separator:
        raise InputError("--multilabel: give the text between two labels, as in --multilabel ';'.")
    true = Field(truth, Kind.LABEL_SET, "--truth")
    predictions = run.read(files, [true], one_column_each(pred, Kind.LABEL_SET, "--pred"))
    if run.streaming:
        raise InputError("--multilabel needs the rows in memory. Raise --memory.")
    columns = [predictions.shared[true], *predictions.of_kind(Kind.LABEL_SET).values()]
    (actual, *predicted), names = label_matrices(columns, separator, run.shared.letter_case)
    guesses = dict(zip(predictions.models, predicted, strict=True))
    return {"y_true": actual, "y_pred": guesses, "labels": names}


def _unified(
    run: Invocation, columns: Sequence[Column], named: Sequence[str], ignore_index: str | None
) -> tuple[UnifiedLabels, Name | None]:
    """The labels without the ignored one, and that one as the columns now spell it."""
    if ignore_index is None:
        return unify(columns, named, run.shared.letter_case), None
    labels = unify(columns, [*named, ignore_index], run.shared.letter_case)
    *others, ignored = labels.named
    classes = [in_column - {ignored} or in_column for in_column in labels.classes]
    return UnifiedLabels(labels.columns, classes, others), ignored


def _as_column_numbers(labels: UnifiedLabels, prob: Sequence[str]) -> list[str] | None:
    """The number that each bare --prob column stands for, if the labels are such numbers."""
    held = {str(name) for in_column in labels.classes for name in in_column}
    named = [*map(str, labels.named)]
    if len(named) < 2 or any("=" in text for text in prob) or held & set(named):
        return None
    endings = [str(int(match[0])) for name in named if (match := re.search(r"[0-9]{1,9}$", name))]
    if len(set(endings)) == len(named) and held <= set(endings):
        return endings
    positions = [str(position) for position in range(len(named))]
    # Without a 0, the labels might count from 1.
    return positions if "0" in held and held <= set(positions) else None


def _class_and_column(text: str) -> tuple[str, str]:
    """Split at the last equals sign, since a class may be <=50K. A bare column is its class."""
    name, _, column = text.rpartition("=")
    return name or column, column


def _probability_columns(
    prob: Sequence[str], pred: Sequence[str]
) -> tuple[list[str], dict[str, list[Field]]]:
    """The classes, and each model's columns in their order."""
    by_model: dict[str, list[tuple[str, str]]] = {}
    for text in prob:
        model, rest = text.split(_AFTER_MODEL, 1) if _AFTER_MODEL in text else ("", text)
        by_model.setdefault(model, []).append(_class_and_column(rest))
    if "" in by_model:
        names = [name for name, _ in by_model[""]]
        if len(by_model) > 1 or len(pred) > 1 or len(set(names)) < len(names):
            raise InputError(
                "--prob: with several models, write each as MODEL::CLASS=COL, where MODEL is "
                "a name of your choice or that model's --pred column."
            )
        only_column = by_model[""][0][1] if len(names) == 1 else "model"
        by_model = {pred[0] if pred else only_column: by_model[""]}
    classes = [name for name, _ in next(iter(by_model.values()), [])]
    columns = {}
    for model, pairs in by_model.items():
        refuse_repeats([column for _, column in pairs], "--prob")
        if sorted(name for name, _ in pairs) != sorted(classes):
            raise InputError(
                f"--prob: {model!r} has the classes {listing([name for name, _ in pairs])}, and "
                f"the first model has {listing(classes)}. Give each model the same classes."
            )
        by_class = dict(pairs)
        columns[model] = [Field(by_class[name], Kind.NUMBER, "--prob") for name in classes]
    return classes, columns


def _one_hot_columns(truth: Sequence[str], classes: Sequence[str]) -> dict[str, Field]:
    pairs = [_class_and_column(text) for text in truth]
    named = any("=" in text for text in truth) or set(truth) >= set(classes)
    if not named:
        if len(truth) != len(classes):
            raise InputError(
                f"--truth: {len(truth)} one-hot columns cannot be matched in order to the --prob "
                f"classes {listing(classes)}. Write each as CLASS=COL."
            )
        pairs = list(zip(classes, truth, strict=True))
    for names in zip(*pairs, strict=True):
        refuse_repeats(names, "--truth")
    return {name: Field(column, Kind.NUMBER, "--truth") for name, column in pairs}


def _all_classes(labels: UnifiedLabels) -> list[Name]:
    named = labels.named
    if named and is_padding(list(labels.classes[0]), named):
        padding = labels.classes[0] & {PADDING, str(PADDING)}
        raise labels.columns[0].error(
            f"{PADDING} has no probabilities. If it marks rows that are not to be scored, pass "
            f"--ignore-index {PADDING}.",
            labels.first_row(0, padding),
        )
    if len(named) == 1:
        return [other_class(labels, named[0]), *named]
    for index, column in enumerate(labels.columns if named else []):
        if lacking := labels.classes[index] - set(named):
            row = labels.first_row(index, lacking)
            raise column.error(
                f"the class {column.values[row]!r} has no probabilities. --prob names "
                f"{listing(named)}; give --prob CLASS=COL for every class.",
                row,
            )
    return named
