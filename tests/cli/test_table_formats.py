"""ARFF, zstd, lists in cells, files that are cut short, and files that pair by row."""

import json
from pathlib import Path

import polars as pl
import pytest

from steelyard.data.text import zstd

pytestmark = pytest.mark.slow


ARFF = """% Predictions of one run
@RELATION 'openml task 7'

@ATTRIBUTE fold NUMERIC
@attribute\trow_id\tinteger
@attribute 'confidence.wild cat' real
@attribute prediction {'wild cat',dög}
@attribute correct {'wild cat',dög}

@DATA
0,0,0.9,'wild cat','wild cat'
% A comment
0,1,0.6, 'wild cat', dög
1,2,0.2,dög,dög
1,3,1e-1,dög,dög
"""
OPENML = "classify p.arff --truth correct --pred prediction"


@pytest.mark.parametrize(
    "text",
    [ARFF, "\ufeff" + ARFF.replace("\n", "\r\n"), ARFF.replace("\n", "\r"), "% a\n" * 2000 + ARFF],
    ids=["plain", "windows", "cr", "long comments"],
)
def test_arff(command, text):
    Path("p.arff").write_bytes(text.encode())
    report = command.report(f"{OPENML} --prob 'wild cat=confidence.wild cat' --id row_id")
    assert report.value_of("accuracy") == 0.75
    assert report.value_of("roc_auc") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF.replace("0.2,dög", "0.2,?"), "line 14, column 'prediction': the value is missing"),
        (ARFF.replace("0.2,dög", "0.2,cow"), "line 14: a value is not among"),
        (ARFF.replace("0.2", "0,2"), "line 14: the row does not have one value for each"),
        (ARFF[:-5], "line 15: the row does not have"),
        (ARFF[:90], "this is not valid ARFF"),
        (ARFF.partition("0,0")[0], "a header and no rows"),
    ],
)
def test_faulty_arff(command, text, message):
    command.write(p_arff=text)
    assert message in command.refusal(OPENML)


def test_zstd(command):
    for name, text in {"p.csv": "y,p\n0,1\n0,3\n", "ref.txt": "a b\n", "new.txt": "a c\n"}.items():
        Path(f"{name}.zst").write_bytes(zstd.compress(text.encode()))
    assert command.report("regress p.csv.zst --truth y --pred p").value_of("mae") == 2
    rates = command.report("wer ref.txt.zst new.txt.zst").values_of("word_error_rate")
    assert rates == {"new": 0.5}


@pytest.mark.parametrize("more", ["", "--memory 0.3kB"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('"y"\t"p"\t"t"\n"0"\t"1"\t"go"\n"0"\t"2"\t"go"\n"0"\t"3"\t"g', 4),
        ('"y"\t"p"\n"0"\t"1"\n"0"\t"2"\n"0"\t"3\n', 4),
        ('y\tp\tt\n0\t1\tgo\n0\t2\t"say ""g', 3),
        ('t,y,p\n"a\nb",0,1\n"c\nd","0","', 4),
    ],
)
def test_a_cut_inside_quotes_is_placed_on_its_row(command, text, line, more):
    command.write(p_csv=text)
    refusal = command.refusal(f"regress p.csv --truth y --pred p {more}")
    assert f"line {line}: a quote opens" in refusal


class TestPairingByRow:
    LINE = "classify t.csv p.csv --truth y --pred p"

    @pytest.mark.parametrize(
        ("truth", "predictions"),
        [
            ("y\na\nb\nb\n", "p\na\nb\na\n"),
            ("text,y\nx,a\ny,b\nz,b\n", "p,score\na,1\nb,2\na,3\n"),
            (",y\n0,a\n1,b\n2,b\n", ",p\n0,a\n1,b\n2,a\n"),
            ("id,y\n1,a\n2,b\n3,b\n", "ID,p\n1.0,a\n2.0,b\n3.0,a\n"),
        ],
    )
    def test_files_of_one_length(self, command, truth, predictions):
        command.write(t_csv=truth, p_csv=predictions)
        assert command.report(self.LINE).value_of("accuracy") == pytest.approx(2 / 3)
        assert "paired in the order given" in command.run(self.LINE).stderr

    def test_columns_of_one_name(self, command):
        command.write(t_csv="y\na\nb\n", p_csv="y\na\na\n", q_csv="y\na\nb\n")
        report = command.report("classify t.csv p.csv q.csv --truth y --pred y")
        assert report.values_of("accuracy") == {"p": 0.5, "q": 1}

    @pytest.mark.parametrize(
        ("predictions", "message"),
        [
            ("id,p\n2,b\n1,a\n3,b\n", "may not be in the same order"),
            ("image,p\n2,b\n1,a\n3,b\n", "may not be in the same order"),
            ('[{"id": 2, "p": "b"}, {"id": 1, "p": "a"}, {"id": 3, "p": "b"}]', "same order"),
            ("p\na\nb\n", "has 3 rows and p.csv has 2"),
            ("p\na\n\nb\nb\n", "has 3 rows and p.csv has 4"),
        ],
    )
    def test_refusals(self, command, predictions, message):
        command.write(t_csv="id,y\n1,a\n2,b\n3,b\n", p_csv=predictions)
        assert message in command.refusal(self.LINE)


TRUE = [[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1]]
GUESSED = [[1, 0, 1], [1, 0, 1], [0, 1, 1], [1, 0, 0]]


class TestMultilabel:
    LINE = "classify p.csv --truth y --pred p --multilabel"

    @pytest.mark.parametrize(
        "printed",
        [
            str,
            lambda row: str(tuple(row)),
            lambda row: ",".join(map(str, row)),
            lambda row: f"[{' '.join(f'{flag}.' for flag in row)}]",
            lambda row: f"tensor({row}, device='cuda:0')",
            lambda row: str([bool(flag) for flag in row]),
        ],
    )
    def test_indicators(self, command, printed):
        pl.DataFrame({"y": map(printed, TRUE), "p": map(printed, GUESSED)}).write_csv("p.csv")
        report = command.report(f"{self.LINE} ,")
        assert (report.value_of("accuracy"), report.value_of("hamming_loss")) == (0.25, 0.5)

    @pytest.mark.parametrize("write", ["write_parquet", "write_ndjson"])
    def test_stored_indicators(self, command, write):
        getattr(pl.DataFrame({"y": TRUE, "p": GUESSED}), write)("p.csv")
        assert command.report(f"{self.LINE} ,").value_of("accuracy") == 0.25

    @pytest.mark.parametrize(
        ("rows", "accuracy"),
        [
            ("[1 0],[0 1]\n[0 1],[0 1]\n", 0.5),
            ("[0 1],[1 0]\n[1],[1]\n", 1),
            ('"food, drink","food, drink"\ntravel,news\n', 0.5),
            ('"food, drink;food","food, drink"\nfood,food\n', 0.5),
        ],
    )
    def test_near_cases(self, command, rows, accuracy):
        command.write(p_csv=f"y,p\n{rows}")
        assert command.report(f"{self.LINE} ';'").value_of("accuracy") == accuracy

    @pytest.mark.parametrize(
        ("rows", "message"),
        [
            ("a;b,a;b\nc,a;c\n", "line 2, column 'y': 'a;b' looks like several labels"),
            ('"a,b",a|b\nb,b\n', "column 'p': 'a|b' looks like several labels"),
            ("a b,a\nb,b\n", "Pass --multilabel ' '"),
            ("[1 0 1],[0 2]\n[0 0 1],[2]\n", "line 2, column 'p': other cells hold a 0 or 1"),
            ("[1 0 1],[1 0 1]\n[0 0 1],[0 1]\n", "line 3, column 'p'"),
            ("[1 0 1],[0.9 0.1 0.8]\n", "line 2, column 'p'"),
        ],
    )
    def test_refusals(self, command, rows, message):
        command.write(p_csv=f"y,p\n{rows}")
        assert message in command.refusal(f"{self.LINE} ,")


REFERENCES = [["we meet at six today", "it's six when we meet"], ["it rains a lot in May"]]
SYSTEM = ["it's six when we meet", "it rains a lot in May"]


class TestListsOfReferences:
    @pytest.mark.parametrize(
        "printed", [str, json.dumps, lambda texts: f"[{' '.join(map(repr, texts))}]"]
    )
    def test_printed(self, command, printed):
        pl.DataFrame({"y": map(printed, REFERENCES), "p": SYSTEM}).write_csv("p.csv")
        assert command.report("bleu p.csv --truth y --pred p").value_of("chrf") == 100
        assert "line 2, column 'y': this is a list of 2" in command.refusal(
            "wer p.csv --truth y --pred p"
        )

    @pytest.mark.parametrize("write", ["write_parquet", "write_ndjson"])
    def test_stored(self, command, write):
        getattr(pl.DataFrame({"y": REFERENCES, "p": SYSTEM}), write)("p.data")
        assert command.report("bleu p.data --truth y --pred p").value_of("chrf") == 100

    def test_a_list_of_one_is_its_text_and_brackets_are_words(self, command):
        command.write(p_csv="y,p\n['go left'],go left\n[noise],\"['[noise]']\"\n")
        assert command.report("wer p.csv --truth y --pred p").value_of("word_error_rate") == 0

    def test_a_list_of_words(self, command):
        command.write(p_csv="y,p\n\"['go', 'left']\",go left\n")
        assert "a list of words" in command.refusal("bleu p.csv --truth y --pred p")
