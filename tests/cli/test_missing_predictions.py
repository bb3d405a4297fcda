"""Missing predictions never help a model through a gate, whatever is asked for missing values."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.slow


ROWS = 120
WORDS = np.array(list("abcdefghijklmnop"))


def sentences(rng, words=6):
    return np.array([" ".join(row) for row in rng.choice(WORDS, (ROWS, words))], object)


def table_of(task, seed=0):
    """`new` equals `old`, or is a little better, except on some rows where it is far worse."""
    rng = np.random.default_rng(seed)
    bad, y, noise = rng.random(ROWS) < 0.3, np.arange(ROWS) % 2, rng.random(ROWS)
    if task in ("wer", "bleu"):
        y = sentences(rng)
        old = np.where(bad, sentences(rng, 12), y)
        new = np.where(bad, sentences(rng, 30), y)
    elif task == "classify":
        old, new = np.where(noise < 0.05, 1 - y, y), np.where(bad, 1 - y, y)
    elif task == "perplexity":
        old, new = -1 - noise, -0.9 - noise - 3 * bad
    else:
        old, new = y + 1.2 * noise, np.where(bad, 3 - 4 * y, y + noise)
    columns = {
        "id": np.arange(ROWS),
        "y": y,
        "old": old,
        "new": new,
        "g": rng.integers(2, size=ROWS),
    }
    return pl.DataFrame({name: list(values) for name, values in columns.items()}), pl.Series(bad)


TASKS = {
    "detect": ("--truth y", "--score", "roc_auc"),
    "classify": ("--truth y", "--pred", "accuracy"),
    "regress": ("--truth y", "--pred", "mse"),
    "perplexity": ("", "--log-prob", "perplexity"),
    "wer": ("--truth y", "--pred", "wer"),
    "bleu": ("--truth y", "--pred", "bleu"),
}


def blanked(table, rows, column="new"):
    return table.with_columns(pl.when(~rows).then(column).alias(column))


def written(layout, task, table, lost=None):
    """The arguments for files in which `new` lacks its `lost` results, as cells or whole rows."""
    truth, flag, _ = TASKS[task]
    form, _, loss = layout.partition(" ")
    short = table if lost is None else table.filter(~lost) if loss else blanked(table, lost)
    if form in ("csv", "parquet"):
        getattr(short, f"write_{form}")(
            f"t.{form}", **{"null_value": "NA"} if form == "csv" else {}
        )
        return f"t.{form} {truth} {flag} new {flag} old"
    files = {"old": table.select("id", "y", p="old"), "new": short.select("id", "y", p="new")}
    if form == "runs":
        whole = {"old": files["old"], "new": table.select("id", "y", p="new")}
        files = {
            m: pl.concat([whole[m].with_columns(r=1), rows.with_columns(r=2)])
            for m, rows in files.items()
        }
    if form == "long":
        pl.concat(rows.with_columns(m=pl.lit(m)) for m, rows in files.items()).write_parquet(
            "l.parquet"
        )
        return f"l.parquet --model m --id id {truth} {flag} p"
    for model, rows in files.items():
        rows.write_parquet(f"{model}.parquet")
    return f"old=old.parquet new=new.parquet --id id {truth} {flag} p" + " --run r" * (
        form == "runs"
    )


LAYOUTS = "csv", "parquet", "files", "files rows", "long", "long rows", "runs", "runs rows"


# One reader serves every task, so one task of numbers and one of texts try all its layouts.
@pytest.mark.parametrize(
    ("task", "layout"),
    [
        (task, layout)
        for task in TASKS
        for layout in LAYOUTS[: 8 if task in ("regress", "wer") else 2]
    ],
)
def test_losing_results_never_turns_a_failed_gate_into_a_pass(command, task, layout):
    table, bad = table_of(task, len(layout))
    gate = f"--reps 100 --require '{TASKS[task][2]}[model=new, against=old] not worse'"
    assert command.run(f"{task} {written(layout, task, table)} {gate}").exit_code == 1
    line = f"{task} {written(layout, task, table, bad)} {gate}"
    for asked in ("", "--drop-missing", *["--missing empty"] * (task in ("wer", "bleu"))):
        result = command.run(f"{line} {asked} --json")
        if result.exit_code == 2:
            assert "is missing" in result.output or "is not in" in result.output
        else:
            assert result.exit_code == 1
            (message,) = incomplete(json.loads(result.stdout))
            assert "new" in message
            assert f" {bad.sum()} " in message


def incomplete(report):
    return [f["message"] for f in report["findings"] if f["code"] == "incomplete-results"]


@pytest.mark.parametrize("memory", ["", "--memory 300kB"])
def test_only_missing_predictions_block_in_memory_and_streamed(command, memory):
    table, bad = table_of("classify")
    table, bad = pl.concat([table] * 20), pl.concat([bad] * 20)
    flags = f"--drop-missing {memory} --require 'accuracy[model=old] > 0'"
    unlabelled = written("csv", "classify", blanked(table, bad, "y"))
    assert command.report(f"classify {unlabelled} {flags}")["settings"]["dropped_rows"] == bad.sum()
    result = command.run(f"classify {written('csv', 'classify', table, bad)} {flags} --json")
    assert result.exit_code == 1
    assert f"those of new for {bad.sum():,} rows." in incomplete(json.loads(result.stdout))[0]


def test_a_missing_group_does_not_block(command):
    command.write(t_csv="y,p,g\n1,2,a\n3,4,\n5,6,b\n")
    command.report("regress t.csv --truth y --pred p --group g --drop-missing --require 'mae <= 1'")


@pytest.mark.parametrize("task", ["wer", "bleu"])
def test_an_id_that_a_text_file_lacks_fails_only_that_models_gates(command, task):
    lines = "u1 go left now then\n", "u2 stop here at once\n"
    command.write(ref_txt="".join(lines), old_txt="".join(lines), new_txt=lines[0])
    line = f"{task} ref.txt old=old.txt new=new.txt --ids --missing empty --require"
    for selector, status in (("model=old", 0), ("model=new", 1), ("model=old, against=new", 1)):
        assert command.run(f"{line} '{task}[{selector}] > -200'").exit_code == status


def test_an_empty_hypothesis_is_a_result(command):
    command.write(t_csv="y,p\ngo left,go left\nstop,\n", ref_txt="u1\tgo left\nu2\tstop\n")
    command.write(heard_ctm="u1 A 0.1 0.2 go\nu1 A 0.4 0.2 left\nu2 A 0.0 0.0 @\n")
    for files in "t.csv --truth y --pred p", "ref.txt heard.ctm":
        report = command.report(f"wer {files} --require 'wer < 0.34'")
        assert report.value_of("deletions") == 1


def test_missing_scores_of_validation_rows_block(command):
    table, bad = table_of("detect")
    blanked(table, bad).write_csv("v.csv")
    line = f"detect {written('csv', 'detect', table)} --validation v.csv --max-fpr 0.1"
    result = command.run(f"{line} --drop-missing --require 'recall >= 0' --json")
    assert result.exit_code == 1
    assert "validation rows" in incomplete(json.loads(result.stdout))[0]


def test_missing_votes_block(command):
    line = (
        "battles t.csv --a a --b b --winner w --drop-missing --require 'rating[model=new] > 1010'"
    )
    for lost in "b", "":
        command.write(
            t_csv="a,b,w\n" + "new,old,a\n" * 20 + "new,old,b\n" * 5 + f"new,old,{lost}\n" * 20
        )
        assert command.run(line).exit_code == 1


def test_a_small_csv_file_is_checked_without_joblib(command):
    command.write(t_csv="y,p\n1,2\n3,4\n")
    code = (
        "import sys\n"
        "from steelyard.data.tables.predictions import read_predictions\n"
        "from steelyard.data.tables.request import Kind, ReadOptions, ReadRequest, Field\n"
        "y, p = (Field(name, Kind.NUMBER, '') for name in 'yp')\n"
        "read_predictions(ReadRequest(['t.csv'], [y], {'p': [p]}, [], ReadOptions()))\n"
        "assert 'joblib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
