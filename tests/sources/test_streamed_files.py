"""The commands give the same report whether they hold a file or stream it."""

import errno
import gzip
import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from steelyard.cli.app import app
from steelyard.summaries import ranges

pytestmark = pytest.mark.slow


ROWS = 3000
SMALL = "--memory 300kB"
# What follows from resamples, which draw pools of rows when a regression is streamed.
POOLED = "low", "high", "p_value", "p_adjusted", "findings"
DETECT = "--truth label --positive attack --score score"


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STEELYARD_THREADS", "2")
    rng = np.random.default_rng(0)
    truth = rng.random(ROWS) < 0.05
    score = rng.normal(size=ROWS) + 2 * truth
    return pl.DataFrame(
        {
            "label": np.where(truth, "attack", "normal"),
            "y": truth.astype(np.int8) * 2 - 1,
            "score": score,
            "p": 1 / (1 + np.exp(-score)),
            "z": score.round(),
            "guess": np.where(score > 1, "attack", "normal"),
            "kind": np.where(np.arange(ROWS) > 2900, "late", rng.choice(["a", "b"], ROWS)),
            "note": np.where(np.arange(ROWS) % 97 == 0, 'two\nlines, "quoted"', "x"),
        }
    )


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


def report(line):
    result = run(f"{line} --json --reps 50")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(line):
    result = run(line)
    assert result.exit_code == 2, result.output
    return result.output


@pytest.mark.parametrize(
    "line",
    [
        f"detect t.csv {DETECT} --group kind --validation t.parquet --max-fpr 0.01",
        "detect part*.parquet --truth y --score score",
        "classify t.csv --truth label --pred guess --group kind",
        "regress t.csv --truth score --pred p",
        "regress part*.parquet --truth score --truth y --pred p,z",
    ],
)
def test_streaming_gives_the_same_report(frame, spill, differences, line):
    frame.write_csv("t.csv")
    frame.write_parquet("t.parquet", row_group_size=500)
    frame.head(1000).cast({"score": pl.Float32}).write_parquet("part1.parquet")
    frame.tail(-1000).write_parquet("part2.parquet")
    assert (
        differences(report(f"{line} {SMALL}"), report(line), POOLED if "regress" in line else ())
        == []
    )
    assert list(spill.iterdir()) == []


def test_spellings_missing_values_and_decimal_commas(frame, differences):
    row = pl.int_range(ROWS)
    frame.with_columns(
        label=pl.when(row == 2500).then(pl.col("label").str.to_uppercase()).otherwise("label"),
        # One chunk has no score at all, and others no score that shows the mark.
        score=pl.when(row < 10)
        .then(0.5)
        .when((row < 700) | (row > 2000))
        .then(pl.col("score").round(3)),
    ).write_csv("t.csv", separator=";", decimal_comma=True)
    line = f"detect t.csv {DETECT} --drop-missing"
    assert refusal(f"{line} {SMALL}") == refusal(line)
    streamed = report(f"{line} --letter-case ignore {SMALL}")
    assert differences(streamed, report(f"{line} --letter-case ignore")) == []
    assert streamed["settings"]["dropped_rows"] == 1301


@pytest.mark.parametrize(
    ("yes", "no", "rows"), [("a", "b", 6000), (1, 0, 4000), (True, False, 4000)]
)
def test_the_whole_column_decides_whether_nan_is_a_class(frame, differences, yes, no, rows):
    Path("t.csv").write_text("y,p\n" + f"{yes},{yes}\n{no},{yes}\n" * 2000 + f"{yes},nan\n" * 2000)
    line = "classify t.csv --truth y --pred p --drop-missing"
    streamed = report(f"{line} {SMALL}")
    assert streamed["rows"] == rows
    assert differences(streamed, report(line)) == []


def test_a_baseline_that_is_left_out_is_named(frame):
    pl.concat([frame] * 6).write_parquet("t.parquet")
    streamed = report(f"regress t.parquet --truth score --truth y --pred p,z --group kind {SMALL}")
    assert any(
        "MAE" in said["message"] for said in streamed["findings"] if said["code"] == "left-out"
    )


def test_one_column_of_probabilities_and_weights(frame, differences):
    frame.write_parquet("t.parquet")
    line = "classify t.parquet --truth label --prob attack=p --weight p"
    actual, expected = report(f"{line} {SMALL}"), report(line)
    kept = [r for r in expected["results"] if r["metric"] not in ("roc_auc", "average_precision")]
    assert differences(actual["results"], kept, {"low", "high"}) == []


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    ("column", "value", "line"),
    [
        ("score", "0.5.1", f"detect FILE {DETECT}"),
        ("score", None, f"detect FILE {DETECT}"),
        ("label", "atack", f"detect FILE {DETECT}"),
        ("p", "-1", f"detect FILE {DETECT} --weight p"),
        ("p", "inf", "regress FILE --truth score --pred p"),
        ("p", "1.5", "classify FILE --truth label --prob attack=p"),
    ],
)
def test_errors_name_the_file_line_and_column(frame, spill, file, column, value, line):
    spoiled = frame.with_columns(frame[column].cast(pl.String).scatter(2345, value))
    spoiled.write_csv("t.csv")
    spoiled.write_parquet("t.parquet")
    line = line.replace("FILE", file)
    message = refusal(f"{line} {SMALL}")
    assert message == refusal(line).replace(" (1 of 3,000)", "")
    # 25 notes of two lines, and the header, come before that row.
    assert f"{file}, {'line 2372' if file == 't.csv' else 'row 2346'}, column '{column}'" in message
    assert list(spill.iterdir()) == []


def test_what_cannot_be_streamed_is_refused_by_name(frame):
    frame.with_row_index("id").write_csv("t.csv")
    Path("t.csv.gz").write_bytes(gzip.compress(Path("t.csv").read_bytes()))
    assert "plain UTF-8 CSV" in refusal(f"detect t.csv.gz {DETECT} {SMALL}")
    assert "--id and --model" in refusal(f"detect t.csv {DETECT} --id id {SMALL}")
    assert "one-hot" in refusal(f"classify t.csv --truth a=p --truth b=y --pred kind {SMALL}")
    assert "not a size" in refusal(f"detect t.csv {DETECT} --memory lots")
    assert "only one" in refusal(f"detect t.csv {DETECT} --workers 2 --scheduler tcp://127.0.0.1:1")


def test_a_full_disk_is_a_clear_error(frame, spill, monkeypatch):
    frame.write_parquet("t.parquet")
    real_open = Path.open

    def full(path, mode="r", *more, **keywords):
        if mode == "wb" and path.name == "2":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, mode, *more, **keywords)

    monkeypatch.setattr(Path, "open", full)
    result = run(f"detect t.parquet {DETECT} {SMALL}")
    assert result.exit_code == 3
    assert f"cannot spill rows to {spill}: the disk is full" in result.stderr
    assert list(spill.iterdir()) == []


def test_ctrl_c_removes_what_was_spilled(frame, spill, monkeypatch):
    frame.write_parquet("t.parquet")
    spilled = []

    def interrupted(*_):
        spilled.extend(spill.glob("*/*"))
        raise KeyboardInterrupt

    monkeypatch.setattr(ranges, "rank", interrupted)
    assert run(f"detect t.parquet {DETECT} {SMALL}").exit_code in (1, 130)
    assert spilled
    assert list(spill.iterdir()) == []


def test_workers_give_the_same_report(frame, spill, differences):
    frame.with_columns(customer=pl.int_range(ROWS) % 700).write_csv("t.csv")
    line = f"detect t.csv {DETECT} --max-fpr 0.01 --cluster customer"
    assert differences(report(f"{line} --workers 2 --memory 1MB"), report(line)) == []
    assert list(spill.iterdir()) == []
