"""Files that must give the same columns as a clean one, and files that must be refused."""

import gzip
import io
import json
import os
import sys
import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from steelyard.data.tables.cells import check_cells
from steelyard.data.tables.columns import locate
from steelyard.data.tables.delimited import read_rows
from steelyard.data.tables.layout import find_layout
from steelyard.data.tables.predictions import read_predictions
from steelyard.data.tables.request import DecimalMark, Kind, ReadOptions, Wanted
from steelyard.support.errors import InputError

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
    "used name twice": (CLEAN.replace("id", "score"), "line 1: columns 1, 3 are all called"),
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
    layout = find_layout(b"Title\n" + CLEAN.encode(), "p.csv", [LABEL, SCORE])
    positions = locate(layout.names, [LABEL, SCORE], "p.csv")
    chunk = replace(layout, start=0, first_line=1000)
    raw = read_rows(b"7,a,0.5\n8,b,oops\n", chunk, positions, parse_numbers=True)
    with pytest.raises(InputError, match="line 1001, column 'score'"):
        check_cells(raw, decimal=None, semicolons=False, has_nulls=False)
