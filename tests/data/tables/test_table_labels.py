"""One spelling for each class."""

import polars as pl
import pytest

from steelyard.data.tables.cells import Notation, check_cells
from steelyard.data.tables.columns import Column, numbered
from steelyard.data.tables.labels import (
    binary_positive,
    check_comparable,
    from_one_hot,
    group_names,
    read_names,
    unify,
)
from steelyard.data.tables.request import Field, Kind, LetterCase
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_CLASSES, MAX_GROUPS


def columns(*texts, kind=Kind.LABEL):
    """The columns y, p and q of a file with its header on line 1."""
    raw = {}
    for name, text in zip("ypq", texts, strict=False):
        cells = pl.Series(text.split())
        raw[Field(name, kind, "")] = Column(name, cells, numbered("f", range(2, len(cells) + 2)))
    return list(check_cells(raw, Notation()).values())


def unified(*texts, **keywords):
    return [column.values.to_list() for column in unify(columns(*texts), **keywords).columns]


@pytest.mark.parametrize(
    "text",
    [
        "1 0 1",
        "1.0 0.0 1.0",
        "1,0 0,0 1,0",
        "+1 -1 1",
        "True FALSE true",
        "Yes no YES",
        "yes 0 True",
        "tensor(1) tensor(0.) [1]",
        "1.000000000000000000e+00 0.000000000000000000e+00 1",
    ],
)
def test_binary_spellings_need_no_positive(text):
    labels = unify(columns(text))
    positive = binary_positive(labels) or 1
    assert (labels.columns[0].values == positive).to_list() == [True, False, True]


def test_columns_are_spelled_alike():
    assert unified("1 0 2", "1.0 0.0 2.0") == [[1, 0, 2]] * 2
    assert unified("1 0", "True False") == [[1, 0]] * 2
    assert unified("1 1.5 other", "1.0 1.5 other") == [["1", "1.5", "other"]] * 2
    assert unified("caf\u00e9 tea", "cafe\u0301 tea") == [["caf\u00e9", "tea"]] * 2


def test_other_labels_keep_their_spelling():
    assert unified("007 7 None 1.1 1.10 1e3") == [["007", "7", "None", "1.1", "1.10", "1e3"]]


def test_the_positive_is_spelled_like_the_labels():
    assert binary_positive(unify(columns("1.0 2.0"), ["2"])) == 2
    assert binary_positive(unify(columns("true false"), ["False"])) == "false"


@pytest.mark.parametrize(
    ("text", "named", "message"),
    [
        ("0 2 1 0 1", [], "f, line 3, column 'y': 2 is a third label besides 0, 1"),
        ("a b a b c", ["a"], "line 6, column 'y': 'c' is a third label"),
        ("attack normal", ["atack"], "--positive 'atack' occurs nowhere.*Did you mean 'attack'"),
        ("attack normal", [], "Name the one to detect with --positive"),
        ("attack normal", ["Attack"], "--positive 'Attack' occurs nowhere"),
    ],
)
def test_a_binary_truth_is_never_guessed(text, named, message):
    with pytest.raises(InputError, match=message):
        binary_positive(unify(columns(text), named))


def test_letter_case_is_asked_about():
    text = "attack attack Attack b"
    with pytest.raises(InputError, match="line 4, column 'y': 'Attack' and 'attack' differ only"):
        unified(text)
    with pytest.raises(InputError, match="line 3, column 'p': 'B' and 'b' differ only"):
        unified("a b", "a B")
    for typed in ("a ｂ", "a b."):
        with pytest.raises(InputError, match="differ only in how they are typed"):
            unified("a b", typed)
    assert unified(text, letter_case=LetterCase.KEEP) == [text.split()]
    assert unified(text, letter_case=LetterCase.IGNORE) == [["Attack"] * 3 + ["b"]]


def test_listed_groups_follow_the_same_rule(tmp_path):
    path = tmp_path / "seen.txt"
    path.write_text('\ufeffsmurf \r\n\r\n"Neptune"\r\n')
    groups = ["neptune", "smurf"]
    with pytest.raises(InputError, match="line 3: 'Neptune' and 'neptune' differ only"):
        read_names(str(path), "utf-8", groups, None)
    assert read_names(str(path), "utf-8", groups, LetterCase.IGNORE) == ["smurf", "neptune"]


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        ("cat dog", "0 1", "line 2, column 'p'.*no label in common"),
        ("0 1 1", "0.0 0.7 1.0", "line 3, column 'p'.*look like scores"),
        ("0 1", "-1 1", "that -1 stands for"),
        ("007 123", "7 123", "leading zeros"),
        ("1 1.5", "1.00 1.50", "line 3, column 'p'.*different decimals"),
    ],
)
def test_predictions_in_another_vocabulary(truth, predicted, message):
    with pytest.raises(InputError, match=message):
        check_comparable(unify(columns(truth, predicted)))


def test_a_repeated_header_is_no_class():
    with pytest.raises(InputError, match="line 3, columns 'y', 'p': this row repeats the header"):
        columns("a y b", "a p b")


def test_one_hot():
    hot = columns("1 0 0", "0 0 1.0", "False True False", kind=Kind.NUMBER)
    assert from_one_hot(hot, "abc").values.to_list() == ["a", "c", "b"]
    for first, second in (("1 1", "0 1"), ("1 0", "0 0"), ("1 0.5", "0 0.5")):
        with pytest.raises(InputError, match=r"line 3, columns 'y', 'p'.*One-hot"):
            from_one_hot(columns(first, second, kind=Kind.NUMBER), "ab")


def test_an_id_column_is_past_the_limits():
    ids = columns(" ".join(map(str, range(max(MAX_CLASSES, MAX_GROUPS) + 1))))
    with pytest.raises(InputError, match=f"the limit is {MAX_CLASSES:,} classes"):
        unify(ids)
    with pytest.raises(InputError, match=f"the limit is {MAX_GROUPS:,} groups"):
        group_names(ids[:1], None)
    with pytest.raises(InputError, match="column 'y': it has too many different values"):
        columns(" ".join(map(str, range(3 * MAX_GROUPS))))
