"""Files that must give the same columns as a clean one, and files that must be refused."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import re
import sys
import threading
import uuid
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from steelyard.data.tables.cells import Notation, check_cells
from steelyard.data.tables.columns import locate
from steelyard.data.tables.delimited import read_rows
from steelyard.data.tables.files import can_stream
from steelyard.data.tables.headers import find_layout
from steelyard.data.tables.predictions import read_predictions
from steelyard.data.tables.request import DecimalMark, Kind, ReadOptions, Wanted
from steelyard.data.tables.stream import stream_predictions
from steelyard.sources.runner import Runner
from steelyard.support.errors import InputError
from steelyard.support.parallel import thread_count

LABEL = Wanted("label", Kind.LABEL, "--truth")
SCORE = Wanted("score", Kind.NUMBER, "--score")
CLEAN = "id,label,score\n1,a,0.93\n2,b,0.25\n3,a,0.007\n"
EXPECTED = (["a", "b", "a"], [0.93, 0.25, 0.007])
FRAME = pl.DataFrame({"id": [1, 2, 3], "label": EXPECTED[0], "score": EXPECTED[1]})


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(content, name="p.csv"):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def read(*paths, **options):
    found = read_predictions(paths, [LABEL], {"m": [SCORE]}, [], ReadOptions(**options))
    return found.shared[LABEL].values.to_list(), found.models["m"][SCORE].values.to_list()


def refusal(*paths, **options):
    with pytest.raises(InputError) as caught:
        read(*paths, **options)
    return str(caught.value)


def with_scores(*cells, separator=","):
    return save(f"label{separator}score\n" + "".join(f"a{separator}{cell}\n" for cell in cells))


def written(method, **keywords):
    buffer = io.BytesIO()
    getattr(FRAME, method)(buffer, **keywords)
    return buffer.getvalue()


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "all quoted": FRAME.write_csv(quote_style="always"),
    "quoted separator": CLEAN.replace("2,b", '"x,""y"";z",b'),
    "quoted line end": CLEAN.replace("2,b", '"x\ny",b'),
    "stray quote": CLEAN.replace("2,b", '5" disk,b'),
    "unquoted tabs": CLEAN.replace(",", "\t").replace("\n1", '\n"Well').replace("\n3", '\nso"'),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "space before quotes": CLEAN.replace(",a", ', "a"'),
    "spaces around quotes": FRAME.write_csv(quote_style="always").replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in header": CLEAN.replace("score", "score,"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace("score,", "score"),
    "byte-order mark": "\ufefflabel,score\na,0.93\nb,0.25\na,0.007\n",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "blank last lines": CLEAN + "\n\n",
    "lines of spaces": CLEAN.replace("\n", "\n  \n"),
    "bare separators": CLEAN.replace("\n", "\n,,\n"),
    "title": 'Results; 5" run\n' + CLEAN,
    "export details": "Exported,2024-05-01,\nScore,boosting,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "sep line with another character": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "names in another case": CLEAN.replace("label,score", "Label,SCORE"),
    "unnamed index": CLEAN.removeprefix("id"),
    "repeated unused names": "x,label,x,score\n1,a,1,0.93\n2,b,2,0.25\n3,a,3,0.007\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'label,score\na,"0,93"\nb,"0,25"\na,"0,007"\n',
    "exponents": "label,score\na,9.3E-01\nb,2.5e-1\na,+7e-3\n",
    "percentages": "label,score\na,93%\nb,25 %\na,0.7%\n",
    "tensors": "label,score\na,tensor(0.93)\nb,\"tensor([0.25], device='cuda:0')\"\na,[0.007]\n",
    "numpy scalars": "label,score\na,np.float64(0.93)\nb,array([0.25])\na,[[0.007]]\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "single spaces": CLEAN.replace(",", " "),
    "printed by pandas": FRAME.to_pandas().to_string(),
    "printed without the index": FRAME.to_pandas().to_string(index=False),
    "printed with a rule": "label    score\n-----  -------\na  0.93\nb  0.25\na\t 0.007\n",
    "markdown": "| label | score |\n|:--|---:|\n| a | 0.93 |\n| b | 0.25 |\n| a | 0.007 |\n",
    "write.table": '"label" "score"\n"1" "a" 0.93\n"x y" "b" 0.25\n"3" "a" 0.007\n',
    "row names and tabs": CLEAN.removeprefix("id,").replace(",", "\t"),
    "row names and commas": CLEAN.removeprefix("id,"),
    "savetxt": "# label,score\na,9.3e-01\n# b,1\nb,2.5e-01\na,7e-03\n# the end\n",
    "savetxt with spaces": "# run 5\n# label score\na 0.93\nb 0.25\na 0.007\n# a 1\n",
    "savetxt, commas above spaces": "# label,score\na 0.93\nb 0.25\na 0.007\n",
    "savetxt, spaces above commas": "# label score\na,0.93\nb,0.25\na,0.007\n",
    "printed with a named index": FRAME.to_pandas().set_index("id").to_string(),
    "hash without a space": "#label\tscore\na\t0.93\nb\t0.25\na\t0.007\n",
    "comments": "# has id, label, score\n" + CLEAN.replace("2,b", '# a 5" disk\n2,b') + "#end",
    "rows that start with a hash": "#,label,score\n#1,a,0.93\n# 2,b,0.25\n#N/A,a,0.007\n",
    "a hash within quotes": CLEAN.replace("2,b", '"x\n# y",b'),
    "a title with the names": "The label and score\n" + CLEAN,
    "starred": CLEAN.replace("0.93", "*0.93"),
    "one column twice": "label,score,score\na,0.93,0.93\nb,0.25,0.25\na,0.007,0.007\n",
    "a header like zlib": CLEAN.replace("id", "x^2"),
    "a row like zlib": gzip.compress(CLEAN.replace("1,a", "x^2,a").encode()),
    "parquet": written("write_parquet"),
    "feather": written("write_ipc"),
    "arrow stream": written("write_ipc_stream"),
    "json lines": FRAME.write_ndjson(),
    "json lines with gaps": "\ufeff" + FRAME.write_ndjson().replace("\n", "\r\n\r\n"),
    "gzipped json lines": gzip.compress(FRAME.write_ndjson().encode()),
    "json records": json.dumps(FRAME.to_dicts(), indent=2),
    "xlsx": written("write_excel"),
    "xlsx away from the corner": written("write_excel", position="C4"),
}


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


REFUSED = {
    "unknown column": (
        CLEAN.replace("score", "scores"),
        "p.csv, line 1: there is no column 'score' for --score. "
        "The columns are 'id', 'label', 'scores'. Did you mean 'scores'?",
    ),
    "no column known": ("Title\na;b\n1;2\n", "line 2: there is no column 'label'"),
    "used name twice": (CLEAN.replace("id", "score"), "line 2: columns 1, 3 are all called"),
    "not a number": (
        "Title\n\n" + CLEAN.replace("1,a", '"1\n1",a').replace("0.25", "0.2S"),
        "p.csv, line 6, column 'score': '0.2S' is not a number. Correct it",
    ),
    "a list of numbers": (CLEAN.replace("0.25", '"[0.1, 0.9]"'), "line 3, column 'score'"),
    "a tensor of two": (CLEAN.replace("0.25", '"tensor([1, 9])"'), "line 3, column 'score'"),
    "totals": (CLEAN + "Total,a,1.187\n", "line 5, column 'id': 'Total' marks a totals row"),
    "statistics": (CLEAN + "mean,a,0.4\nstd,a,0.5\n", "line 5, column 'id': 'mean' marks a totals"),
    "unnamed totals": ("label,score\n" + "a,1.5\n" * 6 + "a,9\n", "line 8, column 'score': this"),
    "units": (CLEAN.replace("score\n", "score\n,,(%)\n"), "line 2, column 'score': '(%)' is not"),
    "short row": ("label,score,x\na,1,1\nb,2\n", "line 3, column 'x': the header has 3 fields"),
    "long row": (CLEAN.replace("0.25", "0,25"), "line 3, after column 'score'"),
    "short and long": ("label,score,x\na,1\nb,2,3,4\n", "line 2, column 'x'"),
    "shift into an empty cell": ("label,score,x\na,1,\nb,0,25,\n", "line 3, after column 'x'"),
    "open quote": (CLEAN.replace("2,b", '"2,b'), "line 3: a quote opens a field"),
    "cut after a quote": ('label,score\n"a",1\n"b","', "line 3: a quote opens a field"),
    "decimal commas in every row": ("label,score\na,0,93\nb,0,25\n", "line 2, after column"),
    "the same, numbered": ("id,label,score\n1,a,0,9\n2,b,0,2\n3,a,0,1\n", "line 2, after column"),
    "an unnamed last column": ("label score\na 1 5\na 2 6\n", "line 2, after column 'score'"),
    "a shortened print": ("label score\na 1\n... ...\nb 2\n", "line 3: '...' stands for"),
    "no header": ("a,0.93\nb,0.25\n", "pass --no-header"),
    "zstd": (b"\x28\xb5\x2f\xfd\x00\x01", "compressed with zstd"),
    "cut xz": (lzma.compress(CLEAN.encode())[:-10], "this xz file is cut short"),
    "cut bz2": (bz2.compress(CLEAN.encode())[:-10], "this bz2 file is cut short"),
    "an unknown class of Weka's": (
        "label,score\n1:a,1\n1:?,2\n",
        "line 3, column 'label': the value",
    ),
    "no prediction of Weka's": ("label,score\n1:a,1\n?,2\n", "line 3, column 'label': the value"),
    "an error as a label": (CLEAN.replace(",b", ",#REF!"), "line 3, column 'label': '#REF!' is a"),
    "a long cell": (CLEAN.replace("0.25", "x" * 4000), "xxx...xxx"),
    "empty": ("", "p.csv: the file is empty"),
    "blank": ("\n \n", "p.csv: the file is empty"),
    "header alone": ("label,score\n", "p.csv, line 1: there is a header and no rows"),
    "cut parquet": (written("write_parquet")[:-30], "p.csv: this Parquet file is cut short"),
    "cut feather": (written("write_ipc")[:-30], "p.csv: this Arrow file is cut short"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-10], "p.csv: this gzip file is cut short"),
    "cut xlsx": (written("write_excel")[:-30], "p.csv: this is not a workbook"),
    "cut json lines": (FRAME.write_ndjson()[:-9], "line 3: this record is not valid JSON"),
    "cut json": (FRAME.write_json()[:-1], "does not end with the file"),
    "json columns": (json.dumps(FRAME.to_dict(as_series=False)), "a list or an object"),
    "two records on a line": (
        '{"label": "a", "score": 1} {"label": "b"}',
        "line 1, column 'score'",
    ),
    "json list of numbers": (
        '{"label": [1, 2], "score": 1}',
        "line 1, column 'label': this is a list",
    ),
    "absent key": ('{"label": "a", "score": 1}\n\n{"label": "b"}', "line 3, column 'score': the"),
    "empty cell": (
        CLEAN.replace("0.25", ""),
        "p.csv, line 3, column 'score': the value is missing. Fill it in, or pass --drop-missing",
    ),
    "all used cells empty": (CLEAN.replace("b,0.25", ","), "line 3, column 'label': the value is"),
    "NA score": (CLEAN.replace("0.25", "NA"), "line 3, column 'score': the value is missing"),
    "NaN score": (CLEAN.replace("0.25", "NaN"), "line 3, column 'score': the value is missing"),
    "NA label": (CLEAN.replace("2,b", "2,NA"), "line 3, column 'label': the value is missing"),
    "nan among numbers": ("label,score\n1,1\nnan,2\n", "line 3, column 'label': the value is"),
    "two decimal marks": ("label;score\na;0,5\nb;0.5\n", "line 3, column 'score': '0.5' and '0,5'"),
    "thousands or decimals": ('label,score\na,12\nb,"1,234"\n', "--decimal point"),
    "point in a semicolon file": ("label;score\na;987\nb;1.234\n", "line 3, column 'score': the"),
    "cp1252": (CLEAN.replace("2,b", "2,é").encode("cp1252"), "line 3: this is not utf-8 text"),
    "late cp1252": ((CLEAN + "4,a,1\n" * 300 + "5,é,1").encode("cp1252"), "line 305: this is not"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "--encoding"),
}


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
    found = read_predictions([save(content)], [one], {"m": [two]}, [], ReadOptions(no_header=True))
    assert found.shared[one].values.to_list() == ["a", "b"]
    assert found.models["m"][two].values.to_list() == [0.5, 2]


def test_one_column_of_decimal_commas_without_a_header():
    one, options = replace(SCORE, name="1"), ReadOptions(no_header=True, decimal=DecimalMark.COMMA)
    found = read_predictions([save("1,5\n3,25\n")], [], {"m": [one]}, [], options)
    assert found.models["m"][one].values.to_list() == [1.5, 3.25]


def test_whole_numbers_after_an_index_without_a_name():
    assert read(save("label,score\n0,1,5\n1,0,6\n2,1,7\n")) == (["1", "0", "1"], [5, 6, 7])


def test_a_row_of_numbers_is_not_taken_for_the_header():
    one, two = replace(LABEL, name="1"), replace(SCORE, name="2")
    with pytest.raises(InputError, match=r"line 2: .* pass --no-header"):
        read_predictions([save("0,0\n1,2\n3,3\n")], [one], {"m": [two]}, [], ReadOptions())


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
    stored = [own.bytes for own in labels] if isinstance(labels, list) else labels
    pd.DataFrame({"label": stored, "score": [1, 2]}).to_parquet("p.parquet")
    assert read("p.parquet")[0] == [str(label) for label in labels]


def in_pieces(path):
    """A runner that cuts a file into three or so."""
    return Runner(os.path.getsize(path) * 25 * thread_count())


def outcome(path, runner=None):
    """The numbers and the count of each label, or the error."""
    asked = [path], [LABEL], {"m": [SCORE]}, [], ReadOptions()
    try:
        if runner is None:
            labels, scores = read(path)
            return Counter(labels), scores
        tables = [
            part.run() for part in stream_predictions(*asked, runner).stream.parts([LABEL, SCORE])
        ]
    except InputError as error:
        # A piece knows neither how many rows lack a value nor which row is the file's last.
        return re.sub(r" \(\d+ of \d+\)|(?<=is not a number).*", "", str(error))
    labels, scores = (
        [x for table in tables for x in table[want].values] for want in (LABEL, SCORE)
    )
    return Counter(labels), scores


LATE = {
    "a mark": "label;score\n" + "a;1,100\n" * 40 + "b;999.5\n",
    "a comma": "label;score\n" + "a;1.100\n" * 40 + "b;999,5\n",
    "two marks": "label;score\na;0,5\n" + "a;1\n" * 40 + "b;999.5\n",
    "thousands": "label,score\n" + 'a,"1,100"\n' * 40 + "b,0.5\n",
    "quotes as text": "label\tscore\n" + '"a"\t1\n' * 40 + '"b" c\t2\n',
    "commas between tabs": "label\tscore\n" + "a\t1.100\n" * 40 + "b\t999,5\n",
    "thousands alone": "label\tscore\n" + "a\t1.100\n" * 40 + "b\t1.000.000\n",
    "a word": "label,score\n" + "1,1\nnan,2\n" * 40 + "de,2\n",
    "sums": "label,score\n" + "a,1.5\n" * 40 + "a,60\n",
    "totals": "id,label,score\n" + "1,a,1\n" * 40 + "mean,a,1\n",
    "a class called mean": "label,score\nmean,2\n" + "a,1\n" * 40 + "mean,1\n",
    "cr": "label,score\r" + "a,1\r" * 40 + "b,x\r",
}
FORMS = {f"late {name}": content for name, content in LATE.items()} | SAME
FORMS |= {f"bad {name}": content for name, (content, _) in REFUSED.items()}


def test_streaming_agrees_with_memory():
    paths = [save(content, form) for form, content in FORMS.items()]
    paths = [path for path in paths if can_stream(path, ReadOptions())]
    assert len(paths) > 100
    assert {p: outcome(p, in_pieces(p)) for p in paths} == {p: outcome(p) for p in paths}


def test_a_totals_row_in_a_streamed_parquet_file():
    pl.DataFrame({"label": "a", "score": [1.5] * 2000 + [3000]}).write_parquet("p.parquet")
    assert "row 2001, column 'score': this row holds the sums" in outcome(
        "p.parquet", Runner(10**6)
    )


def test_lines_that_end_in_cr_come_in_pieces():
    path = save("label,score\r" + "a,1\r" * 1000)
    found = stream_predictions([path], [LABEL], {"m": [SCORE]}, [], ReadOptions(), Runner(32_000))
    assert max(len(part.run()[SCORE].values) for part in found.stream.parts([SCORE])) < 200


@pytest.mark.parametrize("form", ["clean", "parquet"])
def test_a_file_that_is_replaced_between_passes(form):
    path = save(SAME[form])
    found = stream_predictions([path], [LABEL], {"m": [SCORE]}, [], ReadOptions(), Runner())
    before = os.stat(path)
    with open(path, "rb") as file:
        os.replace(save(file.read().replace(b"0.93", b"0.39"), "new"), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="changed while it was being read"):
        found.stream.parts([SCORE])[0].run()


def mangled(content, rng):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(content))
        piece = rng.choice([b"", b"", *(bytes([c]) for c in b"\"'\n\r\t ,;|#.{}[]\\0x\0\xff")])
        content[at : at + rng.choice([0, 0, 1, 5, 10**6])] = piece
    return bytes(content)


def test_damaged_files_are_read_or_refused():
    """FUZZ_CASES=5000 makes a longer search."""
    rng = random.Random(0)
    for _ in range(int(os.environ.get("FUZZ_CASES", 150))):
        path = save(mangled(rng.choice([*SAME.values()]), rng))
        found = outcome(path)
        assert len(found) < 600 if isinstance(found, str) else found[0].total() == len(found[1])
        if can_stream(path, ReadOptions()) and not isinstance(found, str):
            assert outcome(path, in_pieces(path)) == found


def test_labels_that_only_look_missing_or_like_totals():
    path = save("label,score\nNone,1\naverage,5\nnan,2\n007,3\naverage,4\n")
    assert read(path)[0] == ["None", "average", "nan", "007", "average"]
    FRAME.with_columns(label=pl.lit("NA")).write_parquet("p.parquet")
    assert read("p.parquet")[0] == ["NA"] * 3


def test_a_no_break_space_is_a_space():
    assert read(save("label,score\nred\xa0fox,1\nred fox,2\n"))[0] == ["red fox"] * 2


def test_dropping_counts_rows_and_keeps_their_lines():
    path = save(CLEAN.replace("0.93", "NA") + ",,\n4,,0.5\n")
    found = read_predictions([path], [LABEL], {"m": [SCORE]}, [], ReadOptions(drop_missing=True))
    assert found.dropped == 2
    assert found.models["m"][SCORE].values.to_list() == [0.25, 0.007]
    assert list(found.row_names()) == ["line 3", "line 4"]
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
