"""Files that must give the same columns as a clean one, and files that must be refused."""

import json
import os
import sys
import threading
import uuid
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from table_forms import (
    CLEAN,
    EXPECTED,
    FRAME,
    LABEL,
    REFUSED,
    SAME,
    SCORE,
    read,
    refusal,
    save,
    with_scores,
    written,
)

from steelyard.data.tables.cells import Notation, check_cells
from steelyard.data.tables.columns import locate
from steelyard.data.tables.delimited import read_rows
from steelyard.data.tables.headers import find_layout
from steelyard.data.tables.predictions import read_predictions
from steelyard.data.tables.request import DecimalMark, ReadOptions, ReadRequest
from steelyard.support.errors import InputError

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("form", SAME)
def test_form_reads_as_the_clean_file(form):
    assert read(save(SAME[form])) == EXPECTED


@pytest.mark.parametrize("form", ["clean", "gzip", "parquet", "json lines", "xlsx"])
def test_standard_input(form, monkeypatch):
    with open(save(SAME[form])) as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert read("-") == EXPECTED


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once():
    os.mkfifo("pipe")
    threading.Thread(target=save, args=(CLEAN, "pipe"), daemon=True).start()
    assert read("pipe") == EXPECTED


@pytest.mark.parametrize("form", REFUSED)
def test_fault_is_named(form):
    content, message = REFUSED[form]
    assert message in refusal(save(content))


def test_paths_that_name_no_file():
    os.mkdir("folder")
    assert "absent.csv: No such file" in refusal("absent.csv")
    assert "no file matches" in refusal("part-*.csv")
    assert "is a folder" in refusal("folder")
    assert "named twice" in refusal(save(CLEAN), "./p.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding_is_taken_as_named(encoding):
    path = save("label,score\né,1\n".encode(encoding))
    assert read(path, encoding=encoding) == (["é"], [1])
    assert "not a text encoding" in refusal(path, encoding="nonsense")


@pytest.mark.parametrize("form", ["plain", "messy", "commas", "json", "json lines"])
def test_numbers_round_trip(form):
    rng = np.random.default_rng(0)
    numbers = [*(rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)).tolist(), 5e-324]
    if form == "json":
        path = save(json.dumps([{"label": "a", "score": number} for number in numbers]))
    elif form == "json lines":
        path = save("\n".join(json.dumps({"label": "a", "score": number}) for number in numbers))
    elif form == "commas":
        path = with_scores(*(repr(number).replace(".", ",") for number in numbers), separator=";")
    else:
        path = with_scores(*(repr(x) if form == "plain" else f" [{x!r}] " for x in numbers))
    assert read(path)[1] == numbers


def test_fractions_after_many_whole_numbers():
    scores = read(with_scores(*["1"] * 100_000, "0.5", "-inf"))[1]
    assert scores[-3:] == [1, 0.5, -np.inf]


def test_a_ragged_row_deep_in_a_file_is_found():
    path = with_scores(*["0.125"] * 300_000, "0,5", "1")
    assert "line 300002, after column 'score'" in refusal(path)


def test_a_label_that_occurs_once_in_a_long_file():
    labels = ["a"] * 100_000
    labels[3000] = "rare"
    assert read(save("label,score\n" + ",0.5\n".join(labels) + ",1"))[0] == labels


def test_a_first_quote_late_in_a_long_file():
    path = save("label,score\n" + "a,0.5\n" * 50_000 + '"b,c",1\n')
    assert read(path)[0][-2:] == ["a", "b,c"]


def test_files_with_different_labels_stack():
    first, second = (save(f"label,score\n{x},1\n{x},2\n", f"{x}.csv") for x in "ab")
    assert read(first, second)[0] == list("aabb")


def test_thousands_marks():
    assert read(with_scores('"1,234.5"', '"2,000"', "7"))[1] == [1234.5, 2000, 7]
    assert read(with_scores("1.234,5", "2.000", "−7", separator=";"))[1] == [1234.5, 2000, -7]
    assert read(with_scores("1,234", separator=";"))[1] == [1.234]
    assert read(with_scores('"1,234"'), decimal=DecimalMark.POINT)[1] == [1234]
    assert read(with_scores("1.234", separator=";"), decimal=DecimalMark.POINT)[1] == [1.234]
    assert read(with_scores("1.234", separator=";"), decimal=DecimalMark.COMMA)[1] == [1234]


@pytest.mark.parametrize("mark", ["?", ".", ".a", "missing", "-nan", "NaT", "-1.#IND", "--"])
def test_other_marks_for_a_missing_number(mark):
    assert read(with_scores("1.5", mark, "2"), drop_missing=True)[1] == [1.5, 2]


def test_marks_that_the_user_adds():
    frame = pl.DataFrame({"label": ["a", "?", "b", "a"], "score": [1.0, 2, -999, 4]})
    assert read(save(frame.write_csv()))[0] == ["a", "?", "b", "a"]
    frame.write_parquet("p.parquet")
    for path in ("p.csv", "p.parquet"):
        assert read(path, missing=("?", "-999"), drop_missing=True) == (["a", "a"], [1, 4])


@pytest.mark.parametrize(
    "content",
    [
        "a,0.5\nb,2\n",
        "\ufeffa,0.5\nb,2\n",
        "a;0,5\nb;2,0\n",
        "# made today\n\n a  0.5\n b    2\n# end\n",
        "a\t0.5\rb\t2\r",
        "a, 0.5\nb, 2\n",
    ],
)
def test_no_header(content):
    one, two = replace(LABEL, name="1"), replace(SCORE, name="2")
    table = read_predictions(
        ReadRequest([save(content)], [one], {"m": [two]}, [], ReadOptions(no_header=True))
    )
    assert table.shared[one].values.to_list() == ["a", "b"]
    assert table.models["m"][two].values.to_list() == [0.5, 2]


def test_one_column_of_decimal_commas_without_a_header():
    one, options = replace(SCORE, name="1"), ReadOptions(no_header=True, decimal=DecimalMark.COMMA)
    table = read_predictions(ReadRequest([save("1,5\n3,25\n")], [], {"m": [one]}, [], options))
    assert table.models["m"][one].values.to_list() == [1.5, 3.25]


def test_whole_numbers_after_an_index_without_a_name():
    assert read(save("label,score\n0,1,5\n1,0,6\n2,1,7\n")) == (["1", "0", "1"], [5, 6, 7])


def test_a_row_of_numbers_is_not_taken_for_the_header():
    one, two = replace(LABEL, name="1"), replace(SCORE, name="2")
    with pytest.raises(InputError, match=r"line 2: .* pass --no-header"):
        read_predictions(
            ReadRequest([save("0,0\n1,2\n3,3\n")], [one], {"m": [two]}, [], ReadOptions())
        )


def test_a_mark_that_shows_late_holds_for_the_whole_file():
    path = with_scores(*["1.100"] * 20_000, "999.5", separator=";")
    assert set(read(path)[1]) == {1.1, 999.5}
    path = with_scores(*["1.100"] * 20_000, "999,5", separator=";")
    assert set(read(path)[1]) == {1100, 999.5}


def test_workbook_errors_are_named_and_numbers_stay_numbers():
    with xlsxwriter.Workbook("p.xlsx") as book:
        for name, third in (("errors", None), ("plain", 2), ("mixed", "1.500")):
            sheet = book.add_worksheet(name)
            sheet.write_column(1, 2, ["label", 1e-12, True, "x", "y"])
            sheet.write_column(1, 3, ["score", 1.234, -1e-12, third])
            sheet.write_formula(5, 3, "=NA()", None, "#N/A" if name != "plain" else 7)
        book.get_worksheet_by_name("errors").write_formula(4, 3, "=1/0", None, "#DIV/0!")
    message = refusal("p.xlsx", sheet="errors", drop_missing=True)
    assert "row 5, column 'score': '#DIV/0!' is not a number" in message
    options = {"decimal": DecimalMark.COMMA, "drop_missing": True}
    assert read("p.xlsx", sheet="plain", **options)[1] == [1.234, -1e-12, 2, 7]
    assert read("p.xlsx", sheet="mixed", **options) == (
        ["1e-12", "true", "x"],
        [1.234, -1e-12, 1500],
    )


def test_a_stray_cell_far_out_in_a_sheet():
    with xlsxwriter.Workbook("p.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["label", "score"])
        sheet.write_row(1, 0, ["a", 1])
        sheet.write("XFD1048576", "x")
    assert "reaches as far as XFD1048576" in refusal("p.xlsx")


def test_a_column_that_polars_cannot_read_is_ignored():
    times = pa.array([1, 2, 3], pa.timestamp("us", "+05:30"))
    pq.write_table(FRAME.to_arrow().append_column("at", times), "p.parquet")
    assert read("p.parquet") == EXPECTED


@pytest.mark.parametrize(
    ("zone", "midnight"), [("+05:30", "1970-01-01 05:30"), ("-03:30", "1969-12-31 20:30")]
)
def test_times_at_a_fixed_offset_are_named_in_their_own_zone(zone, midnight):
    times = pa.array([0], pa.timestamp("ms", zone))
    pq.write_table(pa.table({"label": times, "score": [0.5]}), "p.parquet")
    assert read("p.parquet")[0] == [f"{midnight}:00.000{zone}"]


def test_an_interval_that_is_used_is_refused_with_the_names_of_the_columns():
    duckdb = pytest.importorskip("duckdb")
    duckdb.sql("copy (select interval 1 day as label, 0.5 as score) to 'p.parquet'")
    assert "'label'" in refusal("p.parquet")


def test_an_unused_interval_is_ignored():
    duckdb = pytest.importorskip("duckdb")
    duckdb.sql("copy (select 'a' as label, 0.5 as score, interval 1 day as took) to 'p.parquet'")
    assert read("p.parquet") == (["a"], [0.5])


@pytest.mark.parametrize(
    "labels",
    [
        *(pd.period_range("1969-12-31", periods=2, freq=unit) for unit in "YQMD"),
        [uuid.UUID(int=2**127 + 5), uuid.UUID(int=7)],
    ],
)
def test_periods_and_uuids_are_named_as_they_print(labels):
    stored = [each.bytes for each in labels] if isinstance(labels, list) else labels
    pd.DataFrame({"label": stored, "score": [1, 2]}).to_parquet("p.parquet")
    assert read("p.parquet")[0] == [str(label) for label in labels]


def test_labels_that_only_look_missing_or_like_totals():
    path = save("label,score\nNone,1\naverage,5\nnan,2\n007,3\naverage,4\n")
    assert read(path)[0] == ["None", "average", "nan", "007", "average"]
    FRAME.with_columns(label=pl.lit("NA")).write_parquet("p.parquet")
    assert read("p.parquet")[0] == ["NA"] * 3


def test_a_no_break_space_is_a_space():
    assert read(save("label,score\nred\xa0fox,1\nred fox,2\n"))[0] == ["red fox"] * 2


def test_dropping_counts_rows_and_keeps_their_lines():
    path = save(CLEAN.replace("0.93", "NA") + ",,\n4,,0.5\n")
    table = read_predictions(
        ReadRequest([path], [LABEL], {"m": [SCORE]}, [], ReadOptions(drop_missing=True))
    )
    assert table.dropped == 2
    assert table.models["m"][SCORE].values.to_list() == [0.25, 0.007]
    assert list(table.row_names()) == ["line 3", "line 4"]
    assert "in every row" in refusal(with_scores("", ""), drop_missing=True)


def test_several_files_and_globs_are_one_table():
    save(CLEAN, "part-1.csv")
    save("Score;Label\n0,5;c\n", "part-2.csv")
    save(written("write_parquet"), "part-3.parquet")
    assert read("part-*") == (list("abacaba"), [*EXPECTED[1], 0.5, *EXPECTED[1]])
    save("label,score\nc,1\nc,\n", "part-2.csv")
    assert "part-2.csv, line 3, column 'score'" in refusal("part-*")
    assert read(save(CLEAN, "run[1].csv")) == EXPECTED


def test_typed_columns():
    FRAME.with_columns(pl.concat_list("score"), label=pl.col("id") * 1.0).write_parquet("p.parquet")
    assert read("p.parquet") == (["1", "2", "3"], EXPECTED[1])
    FRAME.with_columns(pl.concat_list("score", "score")).write_parquet("p.parquet")
    assert "column 'score': it holds List" in refusal("p.parquet")
    FRAME.with_columns(score=pl.Series([1, None, 2])).write_parquet("p.parquet")
    assert "p.parquet, row 2, column 'score': the value is missing" in refusal("p.parquet")


def test_workbook_sheets():
    with xlsxwriter.Workbook("p.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "About this run")
        for name, score in (("first", 0.1234567890123456), ("second", "high")):
            sheet = book.add_worksheet(name)
            sheet.write(1, 0, "Results")
            sheet.write_row(3, 0, ["label", "score"])
            sheet.write_row(4, 0, ["007", "93%"])
            sheet.write_row(6, 0, [1, score])
    assert read("p.xlsx", sheet="first") == (["007", "1"], [0.93, 0.1234567890123456])
    assert "sheet 'second', row 7, column 'score'" in refusal("p.xlsx", sheet="second")
    assert "may be on 'first', 'second'. Name one with --sheet" in refusal("p.xlsx")
    assert "Did you mean 'first'?" in refusal("p.xlsx", sheet="frist")


def test_a_workbook_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    assert "steelyard[excel]" in refusal(save(SAME["xlsx"]))


def test_a_chunk_reuses_the_layout_and_knows_its_lines():
    layout = find_layout(b"Title\n" + CLEAN.encode(), "p.csv", [LABEL, SCORE], ReadOptions())
    positions = {want: locate(layout.names, want)[0] for want in (LABEL, SCORE)}
    chunk = replace(layout, start=0, first_line=1000)
    raw = read_rows(b"7,a,0.5\n8,b,oops\n", chunk, positions, parse_numbers=True)
    with pytest.raises(InputError, match="line 1001, column 'score'"):
        check_cells(raw, Notation())


def test_a_mark_for_a_missing_number_is_found_behind_a_decimal_comma():
    path = save("label;score\na;2,5\nb;-999,0\nc;3,25\n")
    assert read(path, missing=("-999",), drop_missing=True) == (["a", "c"], [2.5, 3.25])
