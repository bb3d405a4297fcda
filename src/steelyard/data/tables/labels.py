"""One spelling for each class, across the columns and flags that name classes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from steelyard.data.tables.cells import distinct_labels, recode, too_many_labels
from steelyard.data.tables.columns import Column, error_in, first_row, plain_name
from steelyard.data.tables.numbers import unwrapped
from steelyard.data.tables.request import LetterCase
from steelyard.data.text import file_name, read_text
from steelyard.support.errors import InputError, listing, suggestion
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS

Name = str | int

# No leading zero, so that 007 keeps its spelling. The exponent is as numpy.savetxt writes it.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,17})(\.[0-9]*(e[+-][01][0-9])?|,00?)?", re.IGNORECASE)
_WORD_PAIRS = (("false", "true"), ("no", "yes"))
_WORD_VALUES = {word: value for pair in _WORD_PAIRS for value, word in enumerate(pair)}


@dataclass(frozen=True)
class UnifiedLabels:
    """Columns of integers or of one Enum, the classes in each, and the flags' classes."""

    columns: list[Column]
    classes: list[set[Name]]
    named: list[Name]

    def first_row(self, index: int, among: Iterable[Name]) -> int:
        return first_row(self.columns[index].values.is_in(list(among))) or 0


def unify(
    columns: Sequence[Column], named: Sequence[str] = (), letter_case: LetterCase | None = None
) -> UnifiedLabels:
    """Give `1`, `1.0` and `True` one value. `named` are classes that flags name."""
    distinct = [_distinct(column, MAX_CLASSES, "classes") for column in columns]
    texts = [values.cast(pl.String).to_list() for values in distinct]
    named = [plain_name(name) for name in named]
    written = sorted({*named, *(text for column in texts for text in column)})
    bare = unwrapped(pl.Series(written, dtype=pl.String))
    spelling = {text: _whole_number(inner, text) for text, inner in zip(written, bare, strict=True)}
    spelling = _binary_words(spelling) or _settle_case(spelling, columns, texts, letter_case)
    names = sorted(set(spelling.values()))
    whole = all(_is_integer(name) for name in names)
    value: dict[str, Name] = {text: int(name) if whole else name for text, name in spelling.items()}
    # A narrow type is quicker to fill and to count.
    dtype = pl.Series(list(value.values())).shrink_dtype().dtype if whole else pl.Enum(names)
    return UnifiedLabels(
        [
            column.holding(
                recode(column.values, old, pl.Series([value[t] for t in text], dtype=dtype))
            )
            for column, old, text in zip(columns, distinct, texts, strict=True)
        ],
        [{value[text] for text in column} for column in texts],
        [value[name] for name in named],
    )


def group_names(columns: Sequence[Column], letter_case: LetterCase | None) -> list[Column]:
    """Groups keep their spelling, apart from the question of letter case in all the columns."""
    distinct = [_distinct(column, MAX_GROUPS, "groups") for column in columns]
    texts = [values.cast(pl.String).to_list() for values in distinct]
    spelling = _settle_case({t: t for each in texts for t in each}, columns, texts, letter_case)
    kind = pl.Enum(sorted({*spelling.values()}))
    names = (pl.Series([spelling[text] for text in each], dtype=kind) for each in texts)
    return [
        column.holding(recode(column.values, *of_column))
        for column, *of_column in zip(columns, distinct, names, strict=True)
    ]


def binary_positive(labels: UnifiedLabels) -> Name | None:
    """Check that the columns hold two classes, and give the positive one if it needs naming."""
    classes = set[Name]().union(*labels.classes)
    for index, column in enumerate(labels.columns):
        if len(set[Name]().union(*labels.classes[: index + 1])) > 2:
            values = pl.concat([c.values for c in labels.columns[: index + 1]]).alias("label")
            counts = values.value_counts().sort("count", "label", descending=[True, False])
            ranked = counts["label"].to_list()
            row = labels.first_row(index, set(ranked[2:]) & labels.classes[index] or ranked)
            raise column.error(
                f"{column.values[row]!r} is a third label besides {listing(ranked[:2])}. "
                "Correct it, or evaluate several classes with `steelyard classify`.",
                row,
            )
    known = sorted(map(str, classes))
    if labels.named:
        (positive,) = labels.named
        if positive not in classes:
            raise labels.columns[0].error(
                f"--positive {positive!r} occurs nowhere. The labels are {listing(known)}."
                + (suggestion(str(positive), known) or " Name one of them.")
            )
        return positive
    if classes <= {0, 1} or classes <= {-1, 1}:
        return None
    for pair in _WORD_PAIRS:
        if classes <= set(pair):
            return pair[1]
    raise labels.columns[0].error(
        f"the labels are {listing(known)}. Name the one to detect with --positive."
    )


def other_class(labels: UnifiedLabels, given: Name) -> Name:
    """The class whose probability is the complement of the only one given."""
    others = sorted(set[Name]().union(*labels.classes) - {given}, key=str)
    if len(others) == 2 and all(given not in classes for classes in labels.classes):
        raise labels.columns[0].error(
            f"{given!r} is not one of its classes, {listing(others)}. Say whose probability the "
            f"column holds, as in --prob {others[1]}=COLUMN."
        )
    if len(others) > 1:
        raise labels.columns[0].error(
            f"there are labels besides {given!r}: {listing(others)}. One --prob serves for two "
            "classes only; give --prob CLASS=COLUMN for each."
        )
    if others:
        return others[0]
    return int(not given) if isinstance(given, int) else f"not {given}"


def check_comparable(labels: UnifiedLabels) -> None:
    """Refuse predictions that cannot be in the vocabulary of the truth, the first column."""
    truth = {str(name) for name in labels.classes[0]}
    for index, column in enumerate(labels.columns[1:], 1):
        predicted = {str(name) for name in labels.classes[index]}
        if problem := _mismatch(truth, predicted):
            foreign = labels.classes[index] - labels.classes[0]
            raise column.error(
                f"it holds {listing(sorted(predicted), 4)} and the truth, "
                f"{labels.columns[0].name!r}, holds {listing(sorted(truth), 4)}. {problem}",
                labels.first_row(index, foreign),
            )


def _mismatch(truth: set[str], predicted: set[str]) -> str | None:
    foreign = predicted - truth
    if all(map(_is_integer, truth)) and any(re.fullmatch(r"-?\d*\.\d+(e.*)?", p) for p in foreign):
        return (
            "These look like scores: pass them as --prob CLASS=COLUMN, or use `steelyard detect`."
        )
    both = truth | predicted
    # A detector that is wrong on every row of a one-class sample is still comparable.
    if not truth & predicted and both not in ({"0", "1"}, {"-1", "1"}, *map(set, _WORD_PAIRS)):
        return "They have no label in common: write both with the same names."
    if {frozenset(truth), frozenset(predicted)} == {frozenset({"0", "1"}), frozenset({"-1", "1"})}:
        return "Either label may be the one that -1 stands for: write both as 0 and 1."
    for padded, plain in ((truth, predicted), (predicted, truth)):
        stripped = {name.lstrip("0") or "0" for name in padded if re.fullmatch(r"0\d+", name)}
        if stripped & (plain - padded) and not any(re.fullmatch(r"0\d+", n) for n in plain):
            return "One of them has lost its leading zeros: write both alike."
    in_truth, other = (
        {Decimal(name) for name in names if re.fullmatch(r"-?\d+\.\d+", name)}
        for names in (truth - predicted, foreign)
    )
    if in_truth & other:
        return "They write the same number with different decimals: write both alike."
    return None


def from_one_hot(columns: Sequence[Column], classes: Sequence[str]) -> Column:
    """The class whose column holds 1, in each row."""
    matrix = np.column_stack([column.to_numpy() for column in columns])
    wrong = ((matrix != 0) & (matrix != 1)).any(axis=1) | (matrix.sum(axis=1) != 1)
    if wrong.any():
        row = int(wrong.argmax())
        raise error_in(
            columns,
            f"this row holds {listing(matrix[row].tolist())}. One-hot truth needs a 1 in one "
            "column and 0 in the others.",
            row,
        )
    names = pl.Series([plain_name(name) for name in classes], dtype=pl.Categorical)
    return columns[0].holding(names.gather(matrix.argmax(axis=1)))


def _distinct(column: Column, most: int, noun: str) -> pl.Series:
    distinct = distinct_labels(column.values)
    if len(distinct) > most:
        raise too_many_labels(column, f"{most:,} {noun}")
    return distinct


def _whole_number(inner: str, text: str) -> str:
    """A whole number in its shortest spelling; anything else as it was written."""
    if inner.lower() in _WORD_VALUES:
        return inner
    if not _NUMBER.fullmatch(inner):
        return text
    number = Decimal(inner.replace(",", "."))
    return str(int(number)) if number == int(number) else text


def _is_integer(name: str) -> bool:
    return re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) is not None


def _binary_words(spelling: dict[str, str]) -> dict[str, str] | None:
    """Yes, no, true and false in any case. Mixed with digits or each other, they are 1 and 0."""
    names = {name.lower() for name in spelling.values()}
    if any(names <= set(pair) for pair in _WORD_PAIRS):
        return {text: name.lower() for text, name in spelling.items()}
    if names <= {"0", "1", *_WORD_VALUES}:
        return {text: str(_WORD_VALUES.get(name.lower(), name)) for text, name in spelling.items()}
    return None


def _settle_case(
    spelling: dict[str, str],
    columns: Sequence[Column],
    texts: Sequence[Sequence[str]],
    letter_case: LetterCase | None,
) -> dict[str, str]:
    if letter_case is LetterCase.KEEP:
        return spelling
    first: dict[str, str] = {}
    for column, written in zip(columns, texts, strict=True):
        for text in sorted(written):
            other = first.setdefault(_fold(spelling[text]), spelling[text])
            if other != spelling[text] and letter_case is None:
                raise _case_error(column, text, other)
    if letter_case is None:
        return spelling
    return {text: first.get(_fold(name), name) for text, name in spelling.items()}


def _case_error(column: Column, text: str, other: str) -> InputError:
    # The rarer spelling is the likelier slip.
    if 0 < len(column.rows_holding(other)) < len(column.rows_holding(text)):
        text, other = other, text
    return column.error(_case_question(text, other), int(column.rows_holding(text)[0]))


def _fold(label: str) -> str:
    """What is left of a label without its letter case, its letters' width and a last stop."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def _case_question(one: str, other: str) -> str:
    respect = "letter case" if one.casefold() == other.casefold() else "how they are typed"
    return (
        f"{one!r} and {other!r} differ only in {respect}. Pass --letter-case ignore if they "
        "are the same, or --letter-case keep if they are not."
    )


def read_names(
    path: str, encoding: str, groups: Sequence[str], letter_case: LetterCase | None
) -> list[str]:
    """The groups that a file lists, one a line, spelled as in `groups` if they are among them."""
    exact, by_folded = set(groups), {_fold(group): group for group in groups}
    names = []
    for line, text in enumerate(read_text(path, encoding).splitlines(), 1):
        name = plain_name(text)
        # R and spreadsheets may quote each name.
        name = name[1:-1] if name.startswith('"') and name.endswith('"') else name
        alike = by_folded.get(_fold(name))
        if alike and name not in exact and letter_case is not LetterCase.KEEP:
            if letter_case is None:
                raise InputError(f"{file_name(path)}, line {line}: {_case_question(name, alike)}")
            name = alike
        if name:
            names.append(name)
    if not names:
        raise InputError(f"{file_name(path)}: the file is empty. Write one name a line.")
    return names
