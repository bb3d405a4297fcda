"""Folders of tasks, and the files of lm-evaluation-harness."""

import gzip
import json
import math
import shutil
from pathlib import Path

import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


# Recorded with the harness itself, by record_lm_eval.py there.
RUNS = Path(__file__).parents[1] / "data" / "benchmarks" / "logs" / "lm_eval"
BOTH = f"benchmark {RUNS}/old {RUNS}/new"
DATE = "2025-01-02T03-04-05.678"


def said(report, code):
    return " ".join(one["message"] for one in report["findings"] if one["code"] == code)


def refusal(command, line):
    return " ".join(command.refusal(line).split())


def reported(folder):
    (file,) = Path(folder).glob("results_*.json")
    return json.loads(file.read_text())["results"]


def write_task(folder, task, scores, metric="acc", date=DATE, data=None):
    rows = (
        {"doc_id": i, "filter": "none", "metrics": [metric], "doc_hash": f"{data or task}{i}"}
        | {metric: score}
        for i, score in enumerate(scores)
    )
    Path(folder).mkdir(exist_ok=True, parents=True)
    Path(folder, f"samples_{task}_{date}.jsonl").write_text("\n".join(map(json.dumps, rows)))


def test_two_real_folders_need_no_flags(command, shared_data):
    names = "openai-community__gpt2", "distilbert__distilgpt2"
    folders = [shared_data / "benchmarks" / "harness" / name for name in names]
    report = command.report(f"benchmark {folders[0]} {folders[1]}")
    assert report["rows"] == 530
    for metric, values in [
        ("mean_score", [0.805660, 0.760377]),
        ("mean_score_over_groups", [0.767667, 0.730000]),
    ]:
        assert report.values_of(metric) == pytest.approx(
            dict(zip(names, values, strict=True)), 1e-5
        )
    tasks = [row["group"] for row in report["group_comparisons"]]
    assert len(tasks) == 10
    for name, folder in zip(names, folders, strict=True):
        for task, values in reported(folder).items():
            if task != "my_blimp":
                value = values.get("acc,none", values.get("exact_match,strict-match"))
                assert report.values_of("mean_score", task)[name] == pytest.approx(value)
    assert report["comparisons"][0]["difference"] == pytest.approx((47 - 23) / 530)
    least = min(report["group_comparisons"], key=lambda row: row["p_value"])
    assert least["group"] == "my_blimp_animate_subject_trans"
    assert least["difference"] == pytest.approx((12 - 2) / 60)
    assert least["p_adjusted"] == pytest.approx(10 * least["p_value"])
    assert not said(report, "result-not-reproduced") + said(report, "unfinished-run")


def test_the_real_folders_are_paired_item_by_item(shared_data):
    from steelyard.data.benchmarks.request import ScoreOptions
    from steelyard.data.benchmarks.scores import read_benchmark
    from steelyard.data.tables.request import ReadOptions, ReadRequest

    folders = sorted(map(str, (shared_data / "benchmarks" / "harness").glob("*gpt2")))
    read = read_benchmark(ReadRequest(folders, [], {}, [], ReadOptions()), ScoreOptions())
    new, old = (sampled.scores for sampled in read.main.scores.values())
    animate = [task == "my_blimp_animate_subject_trans" for task in read.main.tasks]
    for items, lost, gained, p in [(slice(None), 47, 23, 0.005583), (animate, 12, 2, 0.0129395)]:
        a, b = old[items], new[items]
        assert ((a > b).sum(), (a < b).sum()) == (lost, gained)
        exact = sy.compare(sy.mean_score, None, a, b, method="mcnemar")
        assert exact.p_value == pytest.approx(p, rel=1e-4)


@pytest.mark.parametrize(
    ("task", "metric", "name", "better"),
    [
        ("choice", "acc", "mean_score", "higher"),
        ("choice", "f1", "f1", "higher"),
        ("choice", "brier_score", "mean_score", "lower"),
        ("grammar", "mcc", "mcc", "higher"),
        ("cloze", "perplexity", "perplexity", "lower"),
        ("prose", "word_perplexity", "word_perplexity", "lower"),
        ("prose", "byte_perplexity", "byte_perplexity", "lower"),
        ("prose", "bits_per_byte", "bits_per_byte", "lower"),
        ("rules", "inst_level_acc", "inst_level_acc", "higher"),
        ("sizes", "mae", "mean_score", "lower"),
    ],
)
@pytest.mark.parametrize("has_results", [True, False])
def test_each_metric_equals_the_harness(command, task, metric, name, better, has_results):
    shutil.copytree(RUNS, "runs", ignore=None if has_results else shutil.ignore_patterns("res*"))
    report = command.report(f"benchmark runs/*/samples_{task}_* --score {metric}")
    expected = {model: reported(RUNS / model)[task][f"{metric},none"] for model in ("old", "new")}
    assert report.values_of(name) == pytest.approx(expected)
    assert report["settings"]["better"] == better
    assert not said(report, "result-not-reproduced")


def test_the_lower_perplexity_wins(command):
    report = command.report(f"benchmark {RUNS}/*/samples_cloze_*")
    assert said(report, "better-model").startswith("new beats old on perplexity")


def test_the_results_file_gives_the_direction(command):
    for model, loss in (("a", 1), ("b", 5)):
        write_task(model, "t", [loss + i / 100 for i in range(30)], "slips")
        results = {"results": {"t": {}}, "higher_is_better": {"t": {"slips": False}}}
        Path(model, f"results_{DATE}.json").write_text(json.dumps(results))
    assert said(command.report("benchmark a b"), "better-model").startswith("a beats b")


def test_pairs_and_lists_by_hand(command):
    write_task("a", "cola", [[1, 1]] * 3 + [[1, 0]] + [[0, 1]] * 2 + [[0, 0]] * 2, "mcc")
    assert command.report("benchmark a").value_of("mcc") == pytest.approx(4 / math.sqrt(240))
    write_task("b", "ifeval", [[True], [True, False, False], [True, True, True, False]], "level")
    assert command.report("benchmark b").value_of("level") == pytest.approx(5 / 8)


def test_tasks_on_other_scales_are_not_averaged(command):
    report, old = command.report(BOTH), reported(RUNS / "old")
    pooled = (old["choice"]["acc,none"] + old["sums"]["exact_match,strict"]) / 2
    assert report.values_of("mean_score")["old"] == pooled
    apart = {"cloze": "perplexity", "grammar": "mcc", "sizes": "mae", "rules": "inst_level_acc"}
    for task, metric in apart.items():
        assert report.values_of(metric, task)["old"] == pytest.approx(old[task][f"{metric},none"])
        assert task in said(report, "tasks-not-averaged")
    winners = {row["group"]: row["winner"] for row in report["group_comparisons"]}
    assert (len(winners), winners["prose"]) == (7, "new")
    assert "translate" in said(report, "tasks-left-out")
    assert "exact_match (strict) for sums" in said(report, "first-scorer")


@pytest.mark.parametrize(("model", "other", "status"), [("new", "old", 0), ("old", "new", 1)])
def test_a_task_on_another_scale_has_its_own_gate(command, model, other, status):
    gate = f"word_perplexity[group=prose, model={model}, against={other}].high < 0"
    assert command.run(f"{BOTH} --require '{gate}'").exit_code == status


def test_score_and_where_choose_metrics_filters_and_tasks(command):
    tasks = "--where task=cloze --where task=sums --where filter=none --where filter=loose"
    report = command.report(f"{BOTH} {tasks} --score acc --score exact_match")
    old = reported(RUNS / "old")
    assert report.values_of("mean_score", "cloze")["old"] == old["cloze"]["acc,none"]
    assert report.values_of("mean_score", "sums")["old"] == old["sums"]["exact_match,loose"]
    others = command.report(f"{BOTH} --where task!=translate --where filter!=strict")
    assert others.values_of("mean_score", "sums")["old"] == old["sums"]["exact_match,loose"]
    assert not said(others, "tasks-left-out")
    assert "'typo'" in refusal(command, f"{BOTH} --where task=sums --where task=typo")
    assert "no metric 'acc'" in refusal(command, f"{BOTH} --score acc")
    assert "steelyard bleu" in refusal(command, f"benchmark {RUNS}/old/samples_translate*")


@pytest.mark.parametrize("files", ["m/*", "m", "'m=m/*.jsonl'", "m --samples"])
def test_task_files_of_one_model_are_one_suite(command, files):
    write_task("m", "arc", [0] * 100)
    write_task("m", "boolq", [1] * 10)
    report = command.report(f"benchmark {files}")
    assert (report["rows"], report.values_of("mean_score")) == (110, {"m": pytest.approx(1 / 11)})
    assert report.value_of("mean_score_over_groups") == pytest.approx(0.5)


def test_task_files_of_two_models_go_by_their_folders(command):
    report = command.report(f"benchmark {RUNS}/old/* {RUNS}/new/*")
    assert report["results"] == command.report(BOTH)["results"]
    assert report.values_of("mean_score") == command.report(f"benchmark {RUNS}").values_of(
        "mean_score"
    )


@pytest.mark.parametrize("flags", ["", "--samples"])
def test_tasks_joined_in_one_file_are_not_samples(command, flags):
    write_task("m", "arc", [0, 0])
    write_task("m", "boolq", [1, 1])
    command.write(all_jsonl="\n".join(file.read_text() for file in Path("m").iterdir()))
    message = refusal(command, f"benchmark all.jsonl {flags}")
    assert "line 3" in message
    assert "another document" in message
    assert "--samples" not in message


def test_other_documents_under_one_id_are_not_paired(command):
    write_task("a", "arc", [0, 1])
    write_task("b", "arc", [1, 1], data="shuffled")
    assert "id '0' is another document" in refusal(command, "benchmark a b")


def test_different_lone_tasks_are_paired_only_on_request(command):
    write_task("a", "sums", [0, 1])
    write_task("b", "sums_cot", [1, 1], data="sums")
    assert "share 0 of 4" in refusal(command, "benchmark a b")
    assert "'sums', 'sums_cot'" in said(command.report("benchmark x=a y=b"), "different-tasks")


def test_the_last_run_of_a_task_counts_unless_runs_are_samples(command):
    write_task("m", "arc", [0, 0])
    write_task("m", "arc", [1, 0], date="2025-02-02T03-04-05.678")
    report = command.report("benchmark m")
    assert report.value_of("mean_score") == 0.5
    assert DATE in said(report, "earlier-runs-unused")
    assert command.report("benchmark m --samples").value_of("mean_score") == 0.25


def cut_short():
    (file,) = Path("old").glob("samples_choice*")
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:5]))


def remove_a_task():
    next(Path("old").glob("samples_sums*")).unlink()


def change_a_score():
    (file,) = Path("old").glob("samples_choice*")
    file.write_text(file.read_text().replace('"acc": 0.0', '"acc": 1.0'))


FAULTS = [
    (cut_short, "unfinished-run"),
    (remove_a_task, "unfinished-run"),
    (change_a_score, "result-not-reproduced"),
]


@pytest.mark.parametrize(("spoil", "code"), FAULTS)
def test_a_folder_is_checked_against_its_results(command, spoil, code):
    shutil.copytree(RUNS / "old", "old")
    spoil()
    findings = command.report("benchmark old")["findings"]
    assert [one["model"] for one in findings if one["code"] == code] == ["old"]


@pytest.mark.parametrize("spoil", [spoil for spoil, _ in FAULTS])
def test_a_spoiled_folder_passes_no_gate(command, spoil):
    shutil.copytree(RUNS / "old", "old")
    line = "benchmark old --require 'mean_score > 0'"
    assert command.run(line).exit_code == 0
    spoil()
    assert command.run(line).exit_code == 1


@pytest.mark.parametrize(("encoding", "flag"), [("utf-8-sig", ""), ("utf-16", "--encoding utf-16")])
def test_a_folder_that_windows_saved_again(command, encoding, flag):
    Path("old").mkdir()
    for file in (RUNS / "old").iterdir():
        Path("old", file.name).write_text(file.read_text(), encoding=encoding, newline="\r\n")
    expected = command.report(f"benchmark {RUNS}/old")["results"]
    assert command.report(f"benchmark old {flag}")["results"] == expected


def test_a_line_that_is_cut_short_is_named(command):
    (file,) = (RUNS / "old").glob("samples_choice*")
    command.write(s_jsonl=file.read_text()[:-40])
    assert "s.jsonl, line 8" in refusal(command, "benchmark s.jsonl")


def test_the_text_shows_each_task_s_difference(command):
    table = command.run(f"{BOTH} --full").stdout.partition("By task: old − new")[2]
    assert "adjusted for the number of tests" in table
    assert table.split("\n")[2].split()[::6] == ["prose", "new"]


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ("old --where task!=grammar", 1),
        ("old --where task=choice", 0),
        ("'old/*'", 1),
        ("mine='old/samples_*'", 1),
        ("'old/samples_c*'", 0),
    ],
)
def test_a_task_that_crashed_is_missed_unless_it_was_not_asked_for(command, given, status):
    shutil.copytree(RUNS / "old", "old")
    remove_a_task()
    assert command.run(f"benchmark {given} --require 'mean_score >= 0'").exit_code == status


def test_a_compressed_folder_is_checked_against_its_results(command):
    shutil.copytree(RUNS / "old", "old")
    remove_a_task()
    for file in list(Path("old").iterdir()):
        Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    assert "'sums'" in said(command.report("benchmark old"), "unfinished-run")


def test_a_filter_that_lacks_items_is_an_unfinished_run(command):
    rows = [(0, "strict"), (1, "strict"), (0, "loose")]
    records = ({"doc_id": i, "filter": name, "metrics": ["acc"], "acc": 1} for i, name in rows)
    command.write(s_jsonl="\n".join(map(json.dumps, records)))
    report = command.report("benchmark s.jsonl --where filter=loose")
    assert "1 of its 2 items" in said(report, "unfinished-run")


def test_a_mistyped_task_is_answered_with_all_the_tasks(command):
    assert "'choice', 'cloze'" in refusal(command, f"{BOTH} --where task=close")


def test_an_empty_log_is_called_empty(command):
    command.write(s_jsonl="")
    assert "empty" in refusal(command, "benchmark s.jsonl")


def test_another_metric_in_any_task_of_a_stored_suite_is_refused(command):
    for folder, metric in (("then", "acc"), ("now", "acc_norm")):
        write_task(folder, "first", [0, 1] * 10)
        write_task(folder, "second", [0, 1] * 10, metric)
    command.run("benchmark then --output then.json")
    problem = refusal(command, "benchmark now --against then.json")
    assert "the score of second has changed (acc then, acc_norm now)" in problem
    assert command.run("benchmark then --against then.json").exit_code == 0


def test_the_winner_loses_a_task_on_another_scale(command):
    for folder, right, rating in (("new", 1, 2), ("old", 0, 7)):
        for task in ("first", "second"):
            write_task(folder, task, [0, 1, right, right] * 20)
        write_task(folder, "essay", [rating + k % 3 for k in range(30)], "rating")
    assert "worse in group essay (by 5.000)" in said(
        command.report("benchmark new old"), "worse-in-group"
    )
