"""--metric, several --group, --against, --run, --fold and `steelyard show`."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


RNG = np.random.default_rng(5)
SIZE = 120
TRUTH = np.arange(SIZE) % 2
ROWS = pl.DataFrame(
    {
        "id": range(SIZE),
        "y": TRUTH,
        "sex": RNG.choice(["f", "m"], SIZE),
        "site": RNG.choice(["n", "s", "w"], SIZE),
        "fold": np.arange(SIZE) // 2 % 4,
        "new": TRUTH + RNG.normal(0, 0.5, SIZE),
        "old": TRUTH + RNG.normal(0, 1.5, SIZE),
    }
)
RUNS = [TRUTH + RNG.normal(0, 0.5 + k / 5, SIZE) for k in range(5)]
DETECT = "detect p.csv --truth y --score new --score old --threshold 0.5"


@pytest.fixture(autouse=True)
def rows(command):
    ROWS.write_csv("p.csv")


def stacked(runs, **constant):
    fixed = {name: pl.lit(value) for name, value in constant.items()}
    parts = [ROWS.with_columns(p=pl.Series(run), seed=k, **fixed) for k, run in enumerate(runs)]
    return pl.concat(parts)


def whole(report, metric="mse"):
    rows = (row for row in report["results"] if (row["metric"], row["group"]) == (metric, None))
    return {row["model"]: pytest.approx([row["value"], row["low"], row["high"]]) for row in rows}


def expected(models, **options):
    each = {name: sy.interval(sy.mse, TRUTH, y_pred, **options) for name, y_pred in models.items()}
    return {name: [mse.value, mse.low, mse.high] for name, mse in each.items()}


def test_metrics(command):
    report = command.report(f"{DETECT} --metric 'f_beta[beta=2]' --metric EER")
    assert report.values_of("f_beta")["old"] == sy.f_beta(TRUTH, ROWS["old"] >= 0.5, beta=2)
    assert report["comparisons"][0]["metric"] == "f_beta"
    assert "--metric: mae cannot be measured" in command.refusal(f"{DETECT} --metric mae")


def test_groups_go_by_their_columns_in_memory_and_in_chunks(command):
    line = f"{DETECT} --group sex --group site --cross --reference-group n --metric jaccard"
    pl.concat([ROWS] * 200).write_csv("p.csv")
    report, streamed = command.report(line), command.report(f"{line} --memory 1MB")
    assert {row["group_by"] for row in report["results"]} == {None, "sex", "site", "sex × site"}
    references = {gap["group_by"]: gap["reference_group"] for gap in report["gaps"]}
    assert references == {"sex": None, "site": "n", "sex × site": None}
    for each in (report, streamed):
        part = ROWS.filter(sex="f", site="w")
        value = sy.jaccard(part["y"], part["new"] >= 0.5)
        assert each.values_of("jaccard", "f × w")["new"] == pytest.approx(value)
    assert "cross-validation needs" in command.refusal(f"{DETECT} --fold fold --memory 1MB")
    assert "--run pairs rows in memory" in command.refusal(f"{DETECT} --run fold --memory 1MB")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group sex --group sex", "--group: 'sex' is named twice"),
        ("--group sex --cross", "--cross: "),
        ("--group sex --reference-group x", "--reference-group: there is no group 'x'"),
        ("--repeat fold", "--fold"),
        ("--against p.csv", "--against: p.csv: "),
        ("--run site", "Every run must predict the same rows"),
        ("--run id", "the limit is"),
        ("--run ''", "there is no column '' for --run"),
    ],
)
def test_mistakes(command, options, message):
    assert message in command.refusal(f"{DETECT} {options}")


def test_speakers_are_groups_by_that_name(command):
    command.write(r_txt="a-1 go on\nb-1 stop\n", h_txt="a-1 go in\nb-1 stop\n")
    report = command.report("wer r.txt h.txt --ids --speaker-pattern '^[^-]+' --group speaker")
    assert {row["group_by"] for row in report["results"]} == {None, "speaker"}


def test_a_stored_report_is_shown_checked_and_compared_with(command):
    command.run(f"{DETECT} --reps 50 --output last.json")
    assert json.loads(command.run("show last.json --json").stdout) == json.loads(
        Path("last.json").read_text()
    )
    failed = command.run("show last.json --require 'roc_auc[against=new].low > 0' --output s.md")
    assert (failed.exit_code, "for model old" in failed.stderr) == (1, True)
    assert "FAILED" in Path("s.md").read_text()
    ROWS.with_columns(new=pl.col("old")).write_csv("p.csv")
    gate = "--require 'roc_auc[against=stored].high > 0'"
    now = command.run(f"{DETECT} --reps 50 --against last.json {gate} --output now.json")
    assert (now.exit_code, "for model new" in now.stderr) == (1, True)
    assert command.run("show now.json").exit_code == 0
    assert "clearly better" in command.run("show last.json --against now.json").stdout
    assert "one of the inputs" in command.refusal(f"{DETECT} --against now.json --output now.json")


def test_the_page_names_the_files_and_the_json_does_not(command):
    pytest.importorskip("matplotlib")
    command.run("regress p.csv --truth y --pred new --reps 20 --output r.json")
    assert "p.csv" not in Path("r.json").read_text()
    assert command.run("show r.json --output r.html").exit_code == 0
    assert "Data: <code>r.json</code>" in Path("r.html").read_text(encoding="utf-8")


def test_runs_pair_by_order_or_by_id(command):
    line, wanted = "regress r.csv --truth y --pred p --run seed", expected({"p": sy.Runs(RUNS)})
    stacked(RUNS).write_csv("r.csv")
    assert whole(command.report(line)) == wanted
    stacked(RUNS).sample(fraction=1, shuffle=True, seed=0).write_csv("r.csv")
    assert whole(command.report(f"{line} --id id --group sex")) == wanted
    assert "Make them agree" in command.refusal(line)


def test_models_may_have_different_numbers_of_runs(command):
    a, b = stacked(RUNS[:3], model="a"), stacked(RUNS[3:], model="b")
    for name, table in {"a": a, "b": b, "both": pl.concat([a, b])}.items():
        table.write_csv(f"{name}.csv")
    wanted = expected({"a": sy.Runs(RUNS[:3]), "b": sy.Runs(RUNS[3:])})
    for files in ("both.csv --model model --id id", "a=a.csv b=b.csv", "a.csv b.csv --model model"):
        assert whole(command.report(f"regress {files} --truth y --pred p --run seed")) == wanted


def test_files_of_one_run_each_are_one_model(command):
    for (seed,), table in stacked(RUNS[:2]).group_by("seed"):
        table.write_csv(f"r{seed}.csv")
    line, wanted = "regress 'r?.csv' --truth y --pred p --run seed", {"p": sy.Runs(RUNS[:2])}
    for pairing in ("", "--id id", "--by-row"):
        assert whole(command.report(f"{line} {pairing}")) == expected(wanted)


@pytest.mark.parametrize("truth_rows", [SIZE, 2 * SIZE])
def test_every_file_of_runs_beside_a_file_of_the_truth_is_a_model(command, truth_rows):
    for name, runs in {"a": RUNS[:2], "b": RUNS[2:4]}.items():
        stacked(runs).drop("y").write_csv(f"{name}.csv")
    truth = stacked(RUNS[:2]).head(truth_rows).drop("p")
    truth.drop(["seed"] * (truth_rows == SIZE)).write_csv("t.csv")
    line = "regress t.csv a.csv b.csv --truth y --pred p --run seed"
    wanted = expected({"a": sy.Runs(RUNS[:2]), "b": sy.Runs(RUNS[2:4])})
    for pairing in ("--id id", "--by-row"):
        assert whole(command.report(f"{line} {pairing}")) == wanted
    for unpaired in (line, line.replace("a.csv b.csv", "a=a.csv b=b.csv")):
        assert "pass --id COL to pair their rows" in command.refusal(unpaired)


def test_files_of_one_run_each_beside_a_file_of_the_truth_are_a_model_by_name(command):
    for (seed,), table in stacked(RUNS[:2]).drop("y").group_by("seed"):
        table.write_csv(f"r{seed}.csv")
    ROWS.write_csv("t.csv")
    report = command.report("regress t.csv 'new=r?.csv' --truth y --pred p --run seed --id id")
    assert whole(report) == expected({"new": sy.Runs(RUNS[:2])})


def test_files_with_the_same_runs_are_not_pooled_in_silence(command):
    for name, runs in {"a": RUNS[:2], "b": RUNS[2:4]}.items():
        stacked(runs).write_csv(f"{name}.csv")
    line = "regress a.csv b.csv --truth y --pred p --run seed"
    assert "several files hold the same run" in command.refusal(f"{line} --by-row")
    assert "are read as one table" in command.run(line).stderr


def test_a_missing_value_drops_its_row_from_every_run(command):
    table = stacked(RUNS[:2])
    table[SIZE, "p"] = None
    table.write_csv("r.csv")
    report = command.report("regress r.csv --truth y --pred p --run seed --id id --drop-missing")
    assert report.value_of("mse") == pytest.approx(np.square(RUNS[:2] - TRUTH)[:, 1:].mean())


def test_classes_and_validation_rows_take_runs(command):
    table = stacked(RUNS[:2]).with_columns(guess=(pl.col("p") > 0.5).cast(int))
    table.with_columns(q=pl.col("p").clip(0.1, 0.9)).write_csv("r.csv")
    table.write_csv("v.csv")
    report = command.report("classify r.csv --truth y --pred guess --prob 1=q --run seed")
    assert report.value_of("accuracy") == pytest.approx(
        np.mean((np.array(RUNS[:2]) > 0.5) == TRUTH)
    )
    line = "detect r.csv --truth y --score p --run seed --validation v.csv --max-fpr 0.1"
    recalls = [sy.recall_at_fpr(TRUTH, scores, max_fpr=0.1) for scores in RUNS[:2]]
    for named in (line, line.replace("r.csv", "new=r.csv")):
        assert command.report(named).value_of("recall") == pytest.approx(np.mean(recalls))
    table.head(SIZE).write_csv("v.csv")
    assert "Each run needs its own threshold" in command.refusal(line)


def test_folds_and_repeats(command):
    table = stacked(RUNS[:2])
    table.write_csv("r.csv")
    mse = sy.interval(sy.mse, table["y"], table["p"], folds=table["fold"], repeats=table["seed"])
    line = "regress r.csv --truth y --pred p --fold fold --repeat seed"
    for ids in ("", "--id id"):
        assert whole(command.report(f"{line} {ids}")) == {"p": [mse.value, mse.low, mse.high]}


def test_a_stored_report_of_another_truth_column_is_refused(command):
    command.write(p_csv="y,z,p\n1,2,1\n2,1,2\n4,5,3\n")
    command.run("regress p.csv --truth y --pred p --output old.json")
    refusal = command.refusal("regress p.csv --truth z --pred p --against old.json")
    assert "the truth column has changed (y then, z now)" in refusal


@pytest.mark.parametrize("line", ["regress p.csv --truth y --pred p", "benchmark p.csv --score p"])
def test_ids_show_that_a_cross_validation_was_repeated(command, line):
    rows = [
        f"{i},{2 * repeat + (i >> repeat) % 2},{i},{i % 3}" for repeat in (0, 1) for i in range(8)
    ]
    command.write(p_csv="\n".join(["id,fold,y,p", *rows]))
    settings = command.report(f"{line} --fold fold --id id")["settings"]
    assert (settings["folds"], settings["repeats"]) == (2, 2)
    assert "folds-assumed" in str(command.report(f"{line} --fold fold")["findings"])
