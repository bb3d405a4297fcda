"""--where and --ignore-index, in memory and streamed."""

from pathlib import Path

import polars as pl
import pytest

# The errors are powers of two, so their sum names the rows that were kept.
TABLE = """g,age,note,y,p
a,30,R & B,0,1
a,65,x & z=1,0,2
b,70,<=50K,0,4
b,,,0,8
c,9,x>=1,0,16
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("more", ["", "--memory 0.3kB"], ids=["whole", "streamed"]),
]


def kept(command, line):
    report = command.report(f"regress {line} --truth y --pred p")
    return round(report.value_of("mae") * report["rows"])


@pytest.mark.parametrize("file", ["p.csv", "p.parquet"])
@pytest.mark.parametrize(
    ("where", "total"),
    [
        ("'age>=65'", 6),
        ("'age > 65'", 4),
        ("'age<=30'", 17),
        ("'age<3e1'", 16),
        ("'age>9' --where 'age<70'", 3),
        ("'g!=a'", 28),
        ("'g!=a' --where 'g!=c'", 12),
        ("'age!=30'", 30),
        ("'note!='", 23),
        ("'g!='", 31),
        ("'g==a'", 3),
        ("'age>=30 & age<70 & g=a'", 3),
        ("'g=b & age>0' --where g=c", 20),
        ("'note=R & B'", 1),
        ("'note=R & B & age<40'", 1),
        ("'note=x & z=1'", 2),
        ("'note=<=50K'", 4),
        ("'note=x>=1'", 16),
    ],
)
def test_conditions(command, more, file, where, total):
    command.write(p_csv=TABLE)
    pl.read_csv("p.csv").write_parquet("p.parquet")
    assert kept(command, f"{file} --where {where} {more}") == total


def test_names_that_hold_operators(command, more):
    command.write(p_csv="Q & A,age>30,y,p\n1,yes,0,1\n1,no,0,2\n0,no,0,4\n")
    assert kept(command, f"p.csv --where 'Q & A=1 & age>30=no' {more}") == 2


def test_narrow_stored_types(command, more):
    narrow = {"x": pl.Series([0.1, 0.7], dtype=pl.Float32), "i": pl.Series([1, 2], dtype=pl.UInt8)}
    pl.DataFrame({**narrow, "y": [0, 0], "p": [1, 2]}).write_parquet("p.parquet")
    assert kept(command, f"p.parquet --where 'x>=0.7 & x<1e300 & i>-1 & i<1000' {more}") == 2


def test_compared_cells_are_read_as_other_numbers_are(command, more):
    command.write(p_csv="x;y;p\n0,5;0;1\n10,5;0;2\nNA;0;4\n-999;0;8\n2;0;16\n")
    assert kept(command, f"p.csv --where 'x<3' --na -999 {more}") == 17


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("g=a --where g=typo", "no row has the value 'typo' of --where 'g=typo'. 'g' holds 'a'"),
        ("'g!=typo'", "no row has the value 'typo'"),
        ("'age>100'", "no row matches --where 'age>100'"),
        ("'g>1'", "line 2, column 'g': 'a' is not a number"),
        ("'age>old'", "compare with a number"),
        ("'age>nan'", "compare with a number"),
        ("'age>1 & gg=a'", "no column 'gg'"),
        ("'g=a & agee>1'", "check the name of its column"),
        ("age", "as COL=VALUE"),
    ],
)
def test_refusals(command, more, where, message):
    command.write(p_csv=TABLE)
    assert message in command.refusal(f"regress p.csv --truth y --pred p --where {where} {more}")


def test_values_may_lie_in_different_files(command, more):
    for day in (1, 2, 3):
        Path("out", f"day={day}").mkdir(parents=True)
        Path("out", f"day={day}", "p.csv").write_text(f"y,p\n0,{2**day}\n")
    assert kept(command, f"'out/*/*' --where day=1 --where day=3 {more}") == 10
    assert kept(command, f"out --where 'day>=2' {more}") == 12


def test_validation_rows_may_lack_a_value(command, more):
    command.write(p_csv="g,y,s\na,0,1\nb,1,2\n", v_csv="g,y,s\na,0,1\na,1,3\n")
    line = f"detect p.csv --truth y --score s --validation v.csv --where g=a --where g=b {more}"
    assert command.report(line).value_of("roc_auc") == 1


PADDED = """y,p,s,g,w
-100,,,,
0,0,0.1,a,1
1,0,0.4,a,3
-100.0,,,,
-100,1,,b,
1,1,0.9,b,1
0,0,0.2,b,1
"""


@pytest.mark.parametrize("file", ["p.csv", "p.parquet"])
def test_ignored_rows_may_have_empty_cells(command, more, file):
    command.write(p_csv=PADDED)
    pl.read_csv("p.csv").write_parquet("p.parquet")
    options = "--truth y --pred p --prob 1=s --group g --weight w --ignore-index -100"
    report = command.report(f"classify {file} {options} {more}")
    assert (report["rows"], report.value_of("accuracy")) == (4, 0.5)
    assert {row["group"] for row in report["results"]} == {None, "a", "b"}


def test_other_rows_may_not(command, more):
    command.write(p_csv=PADDED + "1,,0.5,a,1\n")
    refusal = command.refusal(f"classify p.csv --truth y --pred p --ignore-index -100 {more}")
    assert "line 9, column 'p': the value is missing" in refusal
