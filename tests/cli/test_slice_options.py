import shlex

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.slow


ROWS = 3000
DAYS = np.datetime64("2024-01-01") + np.arange(ROWS) % 60
STEP = np.arange(ROWS) % 10
# The cells of a feature, and the rows on which the model fails.
FEATURES = {
    "whole": (STEP.astype(str), STEP == 3),
    "range": ((STEP / 10).astype(str), (STEP >= 3) & (STEP <= 4)),
    "comma": ([f"{k},5" for k in STEP], STEP >= 8),
    "zeros": ([f"00{k}" for k in STEP], STEP == 7),
    "truth": (np.where(STEP < 2, "True", "False"), STEP < 2),
    "empty": (np.where(STEP == 0, "", STEP.astype(str)), STEP == 0),
    "marks": (np.where(STEP == 0, "NA", np.where(STEP == 1, "", STEP.astype(str))), STEP < 2),
    "words": (np.array(["NA", "R & B", "<=50K", "", "x"])[STEP % 5], STEP % 5 == 0),
    "and": (np.array(["NA", "R & B", "<=50K", "", "x"])[STEP % 5], STEP % 5 == 1),
    "signs": (np.array(["NA", "R & B", "<=50K", "", "x"])[STEP % 5], STEP % 5 == 2),
    "days": (DAYS.astype(str), np.datetime64("2024-02-20") <= DAYS),
    "times": ([f"{day} 13:30:00" for day in DAYS], np.datetime64("2024-01-10") > DAYS),
}


def check_rule(command, file, fails, more=""):
    line = f"benchmark {file} --score right {more}"
    (row,) = command.report(f"{line} --slice x")["slices"]
    assert (row["n"], row["value"]) == (fails.sum(), 0)
    kept = command.report(f"{line} --where {shlex.quote(row['rule'])}")
    assert (kept["rows"], kept.value_of("mean_score")) == (fails.sum(), 0)


@pytest.mark.parametrize("kind", FEATURES)
def test_a_rule_selects_its_rows(command, kind):
    cells, fails = FEATURES[kind]
    rows = "".join(f"{int(not bad)};{cell}\n" for bad, cell in zip(fails, cells, strict=True))
    command.write(t_csv=f"right;x\n{rows}")
    check_rule(command, "t.csv", fails)


@pytest.mark.parametrize(
    ("values", "fails"),
    [
        (pl.Series(STEP / 10, dtype=pl.Float32), STEP >= 7),
        (pl.Series(STEP + 2**60), STEP >= 7),
        (pl.Series(STEP).replace(4, None), STEP == 4),
        (pl.Series(STEP < 2), STEP < 2),
        (pl.Series(DAYS), FEATURES["days"][1]),
        (pl.Series(DAYS).cast(pl.Datetime("us", "UTC")), FEATURES["days"][1]),
    ],
)
def test_a_rule_selects_its_rows_of_any_stored_type(command, values, fails):
    pl.DataFrame({"right": ~fails, "x": values}).write_parquet("t.parquet")
    check_rule(command, "t.parquet", fails)


def test_the_users_marks_are_missing_features(command):
    pl.DataFrame({"right": STEP > 0, "x": np.where(STEP, STEP, -999)}).write_csv("t.csv")
    check_rule(command, "t.csv", STEP == 0, "--na -999")


def test_days_must_be_written_year_first(command):
    command.write(t_csv="right,day\n1,2024-01-02\n0,03/01/2024\n")
    refusal = command.refusal("benchmark t.csv --score right --where 'day>=2024-01-01'")
    assert "line 3" in refusal


def large_file():
    rng = np.random.default_rng(0)
    truth, age = rng.integers(2, size=40_000), rng.integers(20, 80, 40_000)
    guess = np.where(rng.random(40_000) < np.where(age >= 65, 0.4, 0.9), truth, 1 - truth)
    pl.DataFrame({"y": truth, "guess": guess, "age": age}).write_csv("t.csv")
    return "classify t.csv --truth y --pred guess", age


def test_a_streamed_file_is_searched_on_a_sample(command):
    report = command.report(f"{large_file()[0]} --slice age --memory 4MB")
    assert [row["rule"] for row in report["slices"]] == ["age>=65"]
    assert "slices-sampled" in [finding["code"] for finding in report["findings"]]


def sizes(report):
    rows = (row for row in report["results"] if row["metric"] == "accuracy" and row["group"])
    return {row["group"]: row["n"] for row in rows}


@pytest.mark.parametrize("more", ["", "--memory 4MB", "--group age"])
def test_bins_make_groups(command, more):
    line, age = large_file()
    assert sizes(command.report(f"{line} --bins age=30,50.5,99 {more}")) == {
        "under 30": (age < 30).sum(),
        "30 to under 50.5": ((age >= 30) & (age <= 50)).sum(),
        "50.5 to under 99": (age > 50).sum(),
    }
    quartiles = sizes(command.report(f"{line} --bins age=4 {more}"))
    assert list(quartiles.values()) == pytest.approx([10_000] * 4, rel=0.07)


def test_a_gate_can_name_a_bin(command):
    line = f"{large_file()[0]} --bins age=65, --require"
    assert command.run(f"{line} 'accuracy[group=under 65] > 0.8'").exit_code == 0
    assert command.run(f"{line} 'accuracy[group=65 or more] > 0.8'").exit_code == 1


@pytest.mark.parametrize("bins", ["x", "x=", "x=1", "x=5,3", "x=a,b", "x=nan,", "x=2 --bins x=3"])
def test_bad_bins_are_refused(command, bins):
    command.write(t_csv="right,x\n1,1\n0,2\n")
    assert "--bins" in command.refusal(f"benchmark t.csv --score right --bins {bins}")
