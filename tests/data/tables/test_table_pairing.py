"""Rows paired by id, across files and within a long file."""

from pathlib import Path

import polars as pl
import pytest

from steelyard.data.tables.conditions import parse_conditions
from steelyard.data.tables.predictions import read_predictions
from steelyard.data.tables.request import Field, Kind, ReadOptions, ReadRequest
from steelyard.support.errors import InputError

SOLUTION = "id,y,site\n007,1,n\n7,2,s\n8,3,n\n"
LONG = "id,arm,y,p\n1,a,1,10\n2,a,2,20\n2,b,2,21\n1,b,1,11\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(files, predicted=("p",), extras=(), **options):
    for name, text in files.items():
        Path(f"{name}.csv").write_text(text)
    predictions = read_predictions(
        ReadRequest(
            [f"{name}.csv" for name in files],
            [Field("y", Kind.NUMBER, "--truth")],
            {name: [Field(name, Kind.NUMBER, "--pred")] for name in predicted},
            [Field(name, Kind.LABEL, "--group") for name in extras],
            ReadOptions(**{"id_columns": ("id",)} | options),
        )
    )
    columns = {want.name: column.values.to_list() for want, column in predictions.shared.items()}
    for model, table in predictions.models.items():
        (column,) = table.values()
        columns[model] = column.values.to_list()
    return columns


def test_solution_and_submission():
    files = {"solution": SOLUTION, "entry": "id,p\n8,30\n007,10\n7,20\n"}
    expected = {"y": [1, 2, 3], "site": ["n", "s", "n"], "p": [10, 20, 30]}
    assert read(files, extras=["site"]) == expected
    assert read(dict(reversed(files.items())), extras=["site"]) == expected


def test_submissions_that_name_their_column_as_the_truth_does():
    files = {
        "solution": SOLUTION,
        "a": "id,y\n8,30\n007,10\n7,20\n",
        "b": "id,y\n7,5\n8,6\n007,4\n",
    }
    assert read(files, ["y"]) == {"y": [1, 2, 3], "a": [10, 20, 30], "b": [4, 5, 6]}
    with pytest.raises(InputError, match="may not be in the same order"):
        read(files, ["y"], id_columns=())


def test_each_file_may_bring_its_own_column():
    files = {"s": "id,y\n1,1\n2,2\n", "a": "id,p\n2,4\n1,3\n", "b": "id,q\n1,5\n2,6\n"}
    assert read(files, ["p", "q"]) == {"y": [1, 2], "p": [3, 4], "q": [5, 6]}


def test_whole_files_are_models_if_they_share_ids_and_parts_if_not():
    first = "id,y,p\n1,1,10\n2,2,20\n"
    paired = read({"a": first, "b": "id,y,p\n2,2,21\n1,1,11\n"})
    assert paired == {"y": [1, 2], "a": [10, 20], "b": [11, 21]}
    assert read({"a": first, "b": "id,y,p\n3,3,30\n"}) == {"y": [1, 2, 3], "p": [10, 20, 30]}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("id,p\n8,1\n7,1\n", "solution.csv, line 2, column 'id': id '007' is not in entry.csv"),
        ("id,p\n8,1\n7,1\n007,1\n9,1\n", "entry.csv, line 5, column 'id': id '9' is not in sol"),
        ("id,p\n8,1\n7,1\n8,1\n", "entry.csv, line 4, column 'id': id '8' is repeated from line 2"),
        ("id,p\n8,1\n,1\n", "entry.csv, line 3, column 'id': the id is missing"),
        ("id,p\n8,\n7,1\n007,1\n", "entry.csv, line 2, column 'p': the value is missing"),
        ("id,q\n8,1\n", "entry.csv, line 1: there is no column 'p'"),
        ("id,p,y\n8,1,3\n7,1,9\n007,1,1\n", "entry.csv, line 3, column 'y': it is 9.0 here and 2"),
    ],
)
def test_a_fault_in_a_join_is_named(entry, message):
    with pytest.raises(InputError, match=message):
        read({"solution": SOLUTION, "entry": entry})


def test_typed_ids_meet_written_ones():
    pl.DataFrame({"id": [2.0, 1.0], "p": [20, 10]}).write_parquet("entry.parquet")
    Path("solution.csv").write_text("id,y\n1,1\n2,2\n")
    y, p = Field("y", Kind.NUMBER, "--truth"), Field("p", Kind.NUMBER, "--pred")
    paths = ["solution.csv", "entry.parquet"]
    predictions = read_predictions(
        ReadRequest(paths, [y], {"p": [p]}, [], ReadOptions(id_columns=("id",)))
    )
    assert predictions.models["p"][p].values.to_list() == [10, 20]


def test_long_file():
    expected = {"y": [1, 2], "a": [10, 20], "b": [11, 21]}
    assert read({"long": LONG}, model_column="arm") == expected
    apart = {"truth": "id,y\n1,1\n2,2\n", "long": LONG.replace(",y,", ",other,")}
    assert read(apart, model_column="arm") == expected


def test_a_missing_value_drops_the_row_for_every_model():
    files = {"long": LONG.replace("21", "NA")}
    assert read(files, model_column="arm", drop_missing=True) == {"y": [1], "a": [10], "b": [11]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG, {"model_column": None}, "id '2' is repeated from line 3.*--model"),
        (LONG, {"id_columns": ()}, "also pass --id"),
        (LONG + "3,a,1,1\n", {}, "line 6, column 'id': id '3' is not in the rows of 'b'"),
        (LONG.replace("2,b,2", "2,b,5"), {}, "line 4, column 'y'.*long.csv, line 3"),
        (LONG + "".join(f"1,m{i},1,1\n" for i in range(60)), {}, "the limit is 50 models"),
    ],
)
def test_a_fault_in_a_long_file_is_named(text, options, message):
    with pytest.raises(InputError, match=message):
        read({"long": text}, **{"model_column": "arm"} | options)


def test_a_fault_keeps_its_line_when_filtered_long_files_are_stacked():
    files = {
        "truth": "id,y,site\n1,1,n\n2,2,s\n",
        "a": "id,arm,p\n1,a,10\n2,a,20\n",
        "b": "id,arm,p\n1,b,11\n2,b,\n",
    }
    with pytest.raises(InputError, match=r"b\.csv, line 3, column 'p': a value is missing"):
        read(files, model_column="arm", where=parse_conditions(["site=s"]))
