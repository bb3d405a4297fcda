"""--ignore-index, --multilabel and --quantile."""

import json

import polars as pl
import pytest

pytestmark = pytest.mark.slow


TRUE, GUESSED = [["a", "b"], ["b"], [], ["c", "a"], []], [["b", "a"], [], ["c"], ["a"], []]


@pytest.mark.parametrize("memory", ["", "--memory 1MB"])
@pytest.mark.parametrize(("a", "b"), ["01", "xy"])
def test_ignored_rows_in_memory_and_in_chunks(command, memory, a, b):
    rows = f"{a},{a},0.5,0.5,1\n-100,{b},0,0,2\n{b},{a},0.75,0.25,3\n"
    command.write(p_csv="y,g,p,q,c\n" + rows * 10_000)
    line = f"classify p.csv --truth y --pred g --prob {a}=p --prob {b}=q --cluster c {memory}"
    assert "line 3, column 'y': -100 has no probabilities" in command.refusal(line)
    report = command.report(f"{line} --ignore-index -100 --unit bits")
    assert (report["rows"], report["settings"]["ignored_rows"]) == (20_000, 10_000)
    assert (report.value_of("accuracy"), report.value_of("cross_entropy")) == pytest.approx(
        (0.5, 1.5)
    )
    assert ("left-out" in {finding["code"] for finding in report["findings"]}) == bool(memory)
    command.write(p_csv="y,g,p,q,c\n" + rows * 10_000 + f"{a},{a},0.5,0.1,1\n")
    assert "line 30002" in command.refusal(f"{line} --ignore-index -100")


def test_minus_100_among_labels_is_refused(command):
    command.write(p_csv="y,g\nO,O\n-100,O\nPER,PER\n")
    assert "--ignore-index" in command.refusal("classify p.csv --truth y --pred g")


def cells(write):
    return pl.DataFrame({"y": map(write, TRUE), "g": map(write, GUESSED)})


FORMS = {
    "joined.csv": cells(";".join).write_csv,
    "bare.csv": cells(lambda labels: "; ".join(labels) or None).write_csv,
    "printed.csv": cells(str).write_csv,
    "numpy.csv": cells(lambda labels: str(labels).replace(",", "")).write_csv,
    "dumped.csv": cells(json.dumps).write_csv,
    "joined.parquet": cells(";".join).write_parquet,
    "lists.parquet": cells(list).write_parquet,
    "lists.jsonl": cells(list).write_ndjson,
    "joined.xlsx": cells(";".join).with_row_index().write_excel,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_multilabel_cells(command, name):
    FORMS[name](name)
    report = command.report(f"classify {name} --truth y --pred g --multilabel ';'")
    assert report["rows"] == 5
    assert report.value_of("accuracy") == 2 / 5
    assert report.value_of("hamming_loss") == pytest.approx(3 / 15)
    assert report.value_of("recall", **{"class": "b"}) == 0.5


def test_multilabel_refusals(command):
    line = "classify p.csv --truth y --pred g --multilabel '|'"
    command.write(p_csv="y,g\na|b,a\nb,NA\n")
    assert "line 3, column 'g': the value is missing" in command.refusal(line)
    command.write(p_csv="y,g\na|b,a\nb,a|B\n")
    assert "letter case" in command.refusal(line)
    command.write(p_csv="y,g\n" + "a|b,a\n" * 50_000)
    assert "--multilabel needs the rows in memory" in command.refusal(f"{line} --memory 1MB")


def test_a_quantile_forecast(command):
    command.write(p_csv="y,q\n10,6\n10,12\n")
    line = "regress p.csv --truth y --pred q --quantile"
    report = command.report(f"{line} 0.75")
    assert (report.value_of("pinball_loss", alpha=0.75), report.value_of("share_covered")) == (
        1.75,
        0.5,
    )
    assert "--quantile: 90" in command.refusal(f"{line} 90")
