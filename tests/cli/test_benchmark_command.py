import gzip
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

pytestmark = pytest.mark.slow


# Recorded by record.py there, which also prints the means that Inspect itself gives.
LOGS = Path(__file__).parents[1] / "data" / "benchmarks" / "logs"
A, B = "id,s\n1,1\n2,1\n3,0\n4,1\n", "id,s\n3,1\n1,0\n2,0\n"
PAIR = "benchmark a.csv b.csv --id id --score s"


def said(report, code):
    return " ".join(finding["message"] for finding in report["findings"] if finding["code"] == code)


def test_gsm8k(command, shared_data):
    files = shared_data / "benchmarks" / "gsm8k"
    report = command.report(f"benchmark {files}/*.jsonl --id id --score is_correct")
    right = {"175b_verification": 742, "6b_verification": 515, "175b_finetuning": 458}
    right["6b_finetuning"] = 286
    assert report.values_of("mean_score") == pytest.approx({m: n / 1319 for m, n in right.items()})
    assert [row["model"] for row in report["ranks"]] == list(right)
    closest = max(report["comparisons"], key=lambda row: row["p_value"])
    # One model alone solves 209 problems and the other 152, so χ² is 57² / 361 = 9.
    assert (closest["method"], closest["p_value"]) == ("tango", pytest.approx(0.0026998, 1e-5))
    columns = " ".join(f"--score {model}.is_correct" for model in right)
    nested = command.report(f"benchmark {files}_nested.jsonl {columns}")
    assert list(nested.values_of("mean_score").values()) == [9 / 20, 5 / 20, 4 / 20, 1 / 20]


def test_cruxeval(command, shared_data):
    file = shared_data / "benchmarks" / "cruxeval.csv"
    report = command.report(f"benchmark {file} --id task --score passed --pass-at 5")
    assert report.value_of("pass_at_k", k=5) == pytest.approx(0.40286706)
    (mean,) = (row for row in report["results"] if row["metric"] == "mean_score")
    assert mean["value"] == pytest.approx(0.342125)
    assert (mean["high"] - mean["low"]) / 2 == pytest.approx(0.031, abs=0.001)


def test_real_files_of_harnesses_need_no_flags(command, shared_data):
    report = command.report(f"benchmark {shared_data}/benchmarks/inspect_arc.json")
    assert report.values_of("mean_score") == {"ollama/qwen2.5:0.5b": pytest.approx(1 / 3)}
    report = command.report(f"benchmark {shared_data}/benchmarks/lm_eval_samples.jsonl")
    assert (report.value_of("mean_score"), report["rows"]) == (0, 10)


def test_an_eval_log_has_epochs_as_samples_and_metadata_as_columns(command):
    report = command.report(f"benchmark {LOGS}/graded.eval --group topic")
    assert report.values_of("mean_score") == {"mockllm/model": pytest.approx(7 / 12)}
    assert (report["rows"], report.value_of("mean_score", "ratios")) == (3, 0.25)
    first = command.report(f"benchmark {LOGS}/graded.eval --where epoch=1")
    assert first.value_of("mean_score") == pytest.approx(5 / 6)


def test_the_first_scorer_is_used_unless_another_is_named(command):
    Path("log.json.gz").write_bytes(gzip.compress((LOGS / "two_scorers.json").read_bytes()))
    report = command.report("benchmark log.json.gz")
    assert report.value_of("mean_score") == pytest.approx(2 / 3)
    assert "'includes', 'grade'" in said(report, "first-scorer")
    for column in ("grade", "scores.grade.value"):
        named = command.report(f"benchmark log.json.gz --score {column}")
        assert named.value_of("mean_score") == pytest.approx(5 / 6)


def test_logs_of_one_model_are_named_after_their_files(command):
    report = command.report(f"benchmark {LOGS}/graded.eval {LOGS}/two_scorers.json --score grade")
    assert list(report.values_of("mean_score")) == ["graded", "two_scorers"]


def test_a_failed_run_and_its_unscored_sample_are_not_passed_over(command):
    log = json.loads((LOGS / "two_scorers.json").read_text())
    log["status"], log["samples"][1]["scores"] = "error", None
    command.write(log_json=json.dumps(log))
    assert "log.json, sample 2" in command.refusal("benchmark log.json")
    report = command.report("benchmark log.json --missing zero")
    assert report.value_of("mean_score") == pytest.approx(1 / 3)
    assert "'error'" in said(report, "unfinished-run")


def test_a_folder_of_different_models_logs_is_not_one_model(command):
    Path("logs").mkdir()
    shutil.copy(LOGS / "graded.eval", "logs")
    Path("logs/b.json").write_text((LOGS / "two_scorers.json").read_text().replace("mockllm", "b"))
    assert list(command.report("benchmark logs --score grade").values_of("mean_score")) == [
        "b/model",
        "mockllm/model",
    ]
    assert "would be read as one model" in command.refusal("benchmark one=logs")


@pytest.mark.parametrize("name", ["graded.eval", "two_scorers.json"])
def test_a_log_that_is_cut_short_is_refused(command, name):
    Path(name).write_bytes((LOGS / name).read_bytes()[:5000])
    assert "cut short" in command.refusal(f"benchmark {name}")


def write_samples(path, **by_filter):
    Path(path).parent.mkdir(exist_ok=True)
    rows = [
        {"doc_id": doc, "doc": {"q": doc}, "filter": name, "metrics": ["em"], "em": score}
        for name, scores in by_filter.items()
        for doc, score in enumerate(scores)
    ]
    Path(path).write_text("\n".join(map(json.dumps, rows)))


def test_filters_of_lm_eval_are_told_apart(command):
    write_samples("a/samples.jsonl", strict=[1.0, 0.0], loose=[1.0, 1.0])
    write_samples("b/samples.jsonl", strict=[0.0, 0.0], loose=[0.0, 1.0])
    line = "benchmark old=a/samples.jsonl new=b/samples.jsonl"
    report = command.report(line)
    assert report.values_of("mean_score") == {"old": 0.5, "new": 0}
    assert "em (strict)" in said(report, "first-scorer")
    report = command.report(f"{line} --id doc_id --score em --where filter=loose")
    assert report.values_of("mean_score") == {"old": 1, "new": 0.5}


def test_dated_files_of_lm_eval_are_named_after_their_folders(command):
    write_samples("small/samples_gsm8k_2025-01-02T03-04-05.678.jsonl", none=[0, 1])
    write_samples("large/samples_gsm8k_2025-01-03T03-04-05.678.jsonl", none=[1, 1])
    report = command.report("benchmark */*.jsonl")
    assert report.values_of("mean_score") == {"large": 1, "small": 0.5}


def test_different_items_are_counted_dropped_or_scored_zero(command):
    command.write(a_csv=A, b_csv=B)
    assert "share 3 of 4. 'b' lacks 1, such as id '4'" in " ".join(command.refusal(PAIR).split())
    dropped = command.report(f"{PAIR} --missing drop")
    assert dropped.values_of("mean_score") == pytest.approx({"a": 2 / 3, "b": 1 / 3})
    assert "3 of 4 items" in said(dropped, "items-dropped")
    zero = command.report(f"{PAIR} --missing zero")
    assert zero.values_of("mean_score") == {"a": 0.75, "b": 0.25}
    assert "b: 1 absent item" in said(zero, "items-scored-zero")


def test_items_are_paired_by_id_and_keep_their_groups(command):
    command.write(a_csv="id,s\n3,5\n1,7\n", b_csv="id,g,s\n1,x,-1\n2,y,9\n3,z,-2\n")
    report = command.report(f"{PAIR} --group g --missing drop")
    assert report.values_of("mean_score", "x") == {"a": 7, "b": -1}
    assert report.values_of("mean_score", "z") == {"a": 5, "b": -2}


def test_an_absent_item_fails_at_any_k(command):
    command.write(a_csv="id,s\n1,1\n1,0\n2,1\n2,1\n", b_csv="id,s\n1,0\n1,1\n")
    report = command.report(f"{PAIR} --pass-at 2 --missing zero")
    assert report.values_of("pass_at_k") == {"a": 1, "b": 0.5}


def test_training_runs_are_not_samples(command):
    rows = [f"{item},{run},{int(item < 10 * run)}" for run in (1, 2, 3) for item in range(40)]
    command.write(a_csv="\n".join(["id,seed,s", *rows]))
    line = "benchmark a.csv --id id --score s"
    runs, samples = (
        command.report(f"{line} {f}")["results"][0] for f in ("--run seed", "--samples")
    )
    assert runs["value"] == samples["value"] == 0.5
    # The runs score 0.25, 0.5 and 0.75.
    assert runs["standard_error"] >= 0.25 / 3**0.5 > samples["standard_error"]


def test_a_long_file_may_hold_hundreds_of_models(command):
    rows = [(f"m{m}", task, 7, m % 2 * task) for m in range(120) for task in (0, 1)]
    pl.DataFrame(rows, ["m", "task", "id", "s"], orient="row").write_parquet("all.parquet")
    result = command.run("benchmark all.parquet --model m --id task --id id --score s --full")
    assert "m119" in result.stdout


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (A, "", "pass --score"),
        (A, "--score s --pass-at 2", "also pass --id"),
        (A, "--score s --id id --pass-at 0", "--pass-at: 0"),
        ("id,s\n1,1\n1,0\n", "--score s --id id", "line 3, column 'id': id '1' is repeated"),
        ("id,s\n1,1\n1,0.5\n", "--score s --id id --pass-at 2", "line 3, column 's': 0.5 is"),
        ("id,s\n1,1\n2,inf\n", "--score s", "line 3, column 's': inf is"),
        ("id,s\n1,1\n2,\n", "--score s", "line 3, column 's': the value is missing"),
        ("id,g,s\n1,x,1\n1,y,0\n", "--score s --id id --samples --group g", "Make them agree"),
    ],
)
def test_bad_input_is_refused_with_its_place(command, text, flags, message):
    command.write(a_csv=text)
    assert message in " ".join(command.refusal(f"benchmark a.csv {flags}").split())


@pytest.mark.parametrize("files", ["a.jsonl", "mine='?.jsonl'"])
def test_a_repeated_id_is_answered_with_the_column_that_tells_its_rows_apart(command, files):
    rows = '{"id": %d, "s": 1, "task": "x"}\n{"id": %d, "s": 0, "task": "y"}\n'
    command.write(a_jsonl=rows % (1, 1), b_jsonl=rows % (2, 2))
    assert "--where 'task=x'" in command.refusal(f"benchmark {files} --id id --score s")
