"""Options and forms of FILE that every command takes."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest

pytestmark = pytest.mark.slow


approx = pytest.approx

# The errors of `p` are 1, 2, 4 and 8, so that each set of rows has its own mean.
TABLE = "id,set,ok,y,p\n1,a,True,0,1\n2,a,False,0,2\n1,b,True,0,4\n2,c,True,0,8\n"
TRUTH = "y\n10\n20\n30\n"
REGRESS = "--truth y --pred p"
STREAMED = "--memory 0.3kB"


def errors(command, line):
    return command.report(f"regress {line} {REGRESS}").values_of("mae")


@pytest.mark.parametrize("more", ["", STREAMED])
@pytest.mark.parametrize(
    ("where", "error", "left_out"),
    [
        (["set=a"], 1.5, 2),
        (["set=a", "set=c"], 11 / 3, 1),
        (["ok=true", "id=1.0"], 2.5, 2),
    ],
)
def test_where(command, where, error, left_out, more):
    command.write(p_csv=TABLE)
    pl.read_csv("p.csv").write_parquet("p.parquet")
    for file in ("p.csv", "p.parquet"):
        report = command.report(
            f"regress {file} {REGRESS} --where {' --where '.join(where)} {more}"
        )
        assert report.value_of("mae") == approx(error)
        assert (report["settings"]["where"], report["settings"]["filtered_rows"]) == (
            where,
            left_out,
        )
        said = {finding["code"]: finding["message"] for finding in report["findings"]}
        assert f"kept {4 - left_out} of the 4 rows" in said["rows-filtered"]


@pytest.mark.parametrize("more", ["", STREAMED])
def test_where_checks_only_the_rows_that_it_keeps(command, more):
    command.write(p_csv=TABLE.replace(",4", ",oops"))
    assert errors(command, f"p.csv --where set=a {more}") == {"p": 1.5}
    line = f"regress p.csv {REGRESS} {more} --where"
    assert "line 4, column 'p'" in command.refusal(f"{line} id=1")
    assert "no row matches --where 'set=z'. 'set' holds 'a', 'b', 'c'" in command.refusal(
        f"{line} set=z"
    )
    assert "no column 'sets' for --where" in command.refusal(f"{line} sets=a")
    assert "compare with a number" in command.refusal(f"{line} id>=one")


def test_where_in_one_of_the_paired_files(command):
    command.write(t_csv="id,set,y\n1,a,10\n2,b,20\n3,a,30\n", p_csv="id,p\n1,11\n2,0\n3,33\n")
    assert errors(command, "t.csv p.csv --id id --where set=a") == {"p": 2}
    assert errors(command, "t.csv p.csv --by-row --where set=a") == {"p": 2}


def test_a_model_with_no_matching_row_does_not_vanish(command):
    command.write(a_csv="id,set,y,p\n1,a,0,1\n", b_csv="id,set,y,p\n1,b,0,1\n")
    assert "b.csv: no row matches" in command.refusal(
        f"regress a.csv b.csv {REGRESS} --id id --where set=a"
    )


def test_options_of_tables_are_refused_for_transcripts(command):
    command.write(a_txt="go\n", b_txt="no\n")
    assert "--where is for a table" in command.refusal("wer a.txt b.txt --where a=b")


def test_a_compound_key(command):
    command.write(
        t_csv="a,b,y\nx/y,z,10\nx,y/z,20\nx,z,30\n", p_csv="a,b,p\nx,z,31\nx,y/z,21\nx/y,z,11\n"
    )
    assert errors(command, "t.csv p.csv --id a --id b") == {"p": 1}
    assert "a second --id" in command.refusal(f"regress t.csv p.csv {REGRESS} --id a")


def test_by_row(command):
    command.write(t_csv=TRUTH, a_csv="p\n11\n21\n31\n", b_csv="p\n12\n22\n32\n", c_csv="p\n1\n")
    assert errors(command, "t.csv a.csv b.csv --by-row") == {"a": 1, "b": 2}
    assert "has 3 rows and c.csv has 1" in command.refusal(
        f"regress t.csv c.csv {REGRESS} --by-row"
    )
    assert "Pass one" in command.refusal(f"regress t.csv a.csv {REGRESS} --by-row --id y")


def test_two_bare_lists_of_labels(command):
    command.write(t_txt="red fox\nred hen\n", p_txt="red fox\nred fox\n")
    report = command.report("classify t.txt p.txt --no-header --by-row --truth 1 --pred 1")
    assert (report["rows"], report.value_of("accuracy")) == (2, 0.5)


def test_models_are_named_by_name_or_by_folder(command):
    for folder, error in (("a", 1), ("b", 2)):
        Path("runs", folder, "out").mkdir(parents=True)
        Path("runs", folder, "out", "p.csv").write_text(f"id,y,p\n1,0,{error}\n2,5,{5 + error}\n")
    one, two = "runs/a/out/p.csv", "runs/b/out/p.csv"
    assert errors(command, f"{one} {two} --id id") == {"a": 1, "b": 2}
    assert errors(command, f"old={one} org/new={two} --id id") == {"old": 1, "org/new": 2}
    assert errors(command, f"old={one} {two} --by-row") == {"old": 1, "p": 2}
    assert errors(command, f"old={one}") == errors(command, f"old={one} {STREAMED}") == {"old": 1}
    assert "makes each file a model" in command.refusal(f"regress a={one} b={two} {REGRESS}")
    assert "called 'a'" in command.refusal(f"regress a={one} a={two} {REGRESS} --id id")
    assert "one of the inputs" in command.refusal(f"regress a={one} {REGRESS} --output {one}")


def test_a_name_also_serves_for_the_validation_rows(command):
    command.write(p_csv="y,s\n0,1\n1,2\n", v_csv="y,s\n0,1\n1,3\n")
    report = command.report("detect new=p.csv --truth y --score s --validation v.csv")
    assert report.values_of("roc_auc") == {"new": 1}


@pytest.mark.parametrize("more", ["", STREAMED])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("files", ["out", "'out/**/*.*'", "out/_SUCCESS 'out/day=*/*'"])
def test_a_folder_that_spark_wrote(command, kind, files, more):
    table = pl.read_csv(TABLE.encode())
    for day, part, rows in ((1, 0, table[:2]), (1, 1, table[:0]), ("a%2Fb", 0, table[2:])):
        Path(f"out/day={day}").mkdir(parents=True, exist_ok=True)
        getattr(rows, f"write_{kind}")(f"out/day={day}/part-{part}.{kind}")
    for empty in ("_SUCCESS", f"day=1/part-2.{kind}", "day=1/.part-0.crc"):
        Path("out", empty).touch()
    report = command.report(f"regress {files} {REGRESS} --group day {more}")
    assert (report.value_of("mae", "1"), report.value_of("mae", "a/b")) == (1.5, 6)
    assert errors(command, f"{files} --where day=1 {more}") == {"p": 1.5}


def test_dotted_paths(command):
    rows = [
        {"y": y, "gpt-3.5": {"p": y + 1, "all": [y + 2, 0]}, "a": {"b": 0}, "a.b": y + 3}
        for y in (1, 5)
    ]
    command.write(p_jsonl="\n".join(map(json.dumps, rows)))
    pl.DataFrame(rows).write_parquet("p.parquet")
    line = "--truth y --pred gpt-3.5.p --pred a.b"
    assert command.report(f"regress p.parquet {line}").values_of("mae") == {
        "gpt-3.5.p": 1,
        "a.b": 3,
    }
    actual = command.report(f"regress p.jsonl {line} --pred gpt-3.5.all.0").values_of("mae")
    assert actual == {"gpt-3.5.p": 1, "a.b": 3, "gpt-3.5.all.0": 2}
    assert "Did you mean 'gpt-3.5.p'" in command.refusal(
        "regress p.jsonl --truth y --pred gpt-3.5.q"
    )
    assert "such as 'gpt-3.5.p'" in command.refusal("regress p.jsonl --truth y --pred gpt-3.5")


def test_records_within_a_document(command):
    rows = {"q1": {"y": 1, "p": 2}, "q2": {"y": 1, "p": 4}}
    command.write(
        p_json=json.dumps({"run": {"list": [*rows.values()], "keyed": rows}}),
        t_csv="id,truth\nq2,4\nq1,2\n",
        bare_json='{"q1": 3, "q2": 5}',
        twice_json='{"q1": 3, "q1": 5}',
    )
    for path in ("run.list", "run.keyed"):
        assert errors(command, f"p.json --records {path}") == {"p": 2}
    paired = "regress t.csv --id id --truth truth"
    assert command.report(f"{paired} p.json --records run.keyed --pred p").value_of("mae") == 0
    assert command.report(f"{paired} bare.json --records . --pred value").value_of("mae") == 1
    assert "'q1' is repeated" in command.refusal(f"{paired} twice.json --records . --pred value")
    assert "pass --records 'run.list'" in command.refusal(f"regress p.json {REGRESS}")
    assert "under 'run.list'" in command.refusal(f"regress p.json {REGRESS} --records rows")


@pytest.mark.parametrize(
    ("header", "prob"), [("cat,dog,hen", "cat dog hen"), ("p_0,p_1,p_2", "p_2 p_0 p_1")]
)
def test_truth_as_column_numbers_with_a_class_absent(command, header, prob):
    command.write(p_csv=f"y,{header}\n0,0.8,0.1,0.1\n2,0.1,0.1,0.8\n2,0.1,0.8,0.1\n")
    line = "classify p.csv --truth y" + "".join(f" --prob {name}" for name in prob.split())
    assert command.report(line).value_of("accuracy") == approx(2 / 3)
    assert "the numbers of the --prob columns" in command.run(f"{line} --reps 50").stderr


def test_column_numbers_that_might_count_from_1_are_refused(command):
    command.write(p_csv="y,cat,dog,hen\n1,0.8,0.1,0.1\n2,0.1,0.8,0.1\n")
    line = "classify p.csv --truth y --prob cat --prob dog --prob hen"
    assert "--prob CLASS=COL" in command.refusal(line)


def test_a_late_decimal_mark_when_streamed(command):
    command.write(p_csv="y;p\n" + "1,100;1100\n" * 20_000 + "999.5;999\n")
    actual = command.report(f"regress p.csv {REGRESS} --memory 1MB").value_of("rmse")
    assert actual == approx(0.5 / 20_001**0.5)


def test_a_small_gzip_that_unpacks_past_the_memory(command):
    for name, rows in (("a", 10**6), ("b", 4000), ("c", 4000)):
        Path(f"{name}.gz").write_bytes(gzip.compress(b"y,p\n" + b"1,2\n" * rows))
    assert errors(command, "b.gz --memory 1MB") == {"p": 1}
    for files in ("a.gz", "b.gz c.gz"):
        assert "pass --memory" in command.refusal(f"regress {files} {REGRESS} --memory 1MB")
