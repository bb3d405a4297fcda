"""The logs of Inspect, EvalPlus and HELM, and scores that are words."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


# Recorded with Inspect itself by record.py there. The expected values are those that it prints.
LOGS = Path(__file__).parents[1] / "data" / "benchmarks" / "logs"


def about(report, code):
    return [one["model"] for one in report["findings"] if one["code"] == code]


def two_scorers():
    return json.loads((LOGS / "two_scorers.json").read_text())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max", 5 / 6),
        ("at_least", 1 / 3),
        ("pass_at", 2 / 3),
        ("value_to_float", 5 / 12),
        ("headline", 5 / 6),
    ],
)
def test_the_value_is_the_log_s_own(command, name, value):
    report = command.report(f"benchmark {LOGS}/{name}.eval")
    assert report.value_of("mean_score") == pytest.approx(value)
    assert not about(report, "result-not-reproduced") + about(report, "unfinished-run")


def test_epochs_can_be_taken_as_they_are(command):
    report = command.report(f"benchmark {LOGS}/max.eval --where epoch=2")
    assert report.value_of("mean_score") == pytest.approx(1 / 3)


def test_logs_with_different_reducers_are_not_compared(command):
    assert "cannot be compared" in command.refusal(f"benchmark {LOGS}/max.eval {LOGS}/graded.eval")


def test_the_scorer_comes_from_the_header(command):
    log = two_scorers()
    log["samples"][0]["scores"] = dict(reversed(log["samples"][0]["scores"].items()))
    command.write(log_json=json.dumps(log))
    assert command.report("benchmark log.json").value_of("mean_score") == pytest.approx(2 / 3)


def test_long_metadata_is_read_whole(command):
    report = command.report(f"benchmark {LOGS}/long_topics.eval --group topic")
    assert report.value_of("mean_score", "long " * 300 + "ratios") == 0.5


def test_an_eval_set_is_a_suite(command):
    for name in ("old", "new"):
        shutil.copytree(LOGS / "eval_set", name)
    report = command.report("benchmark old new")
    assert report.values_of("mean_score") == {"old": 0.75, "new": 0.75}
    assert report.values_of("mean_score", "graded")["new"] == pytest.approx(5 / 6)
    assert report.values_of("mean_score", "matched")["new"] == pytest.approx(2 / 3)
    assert not about(report, "unfinished-run")
    assert command.report("benchmark old/*").values_of("mean_score") == {"mockllm/model": 0.75}


def test_an_eval_set_that_lost_a_log_is_not_whole(command):
    shutil.copytree(LOGS / "eval_set", "logs")
    (log,) = Path("logs").glob("*matched*")
    log.write_bytes(b"")
    assert "cut short" in command.refusal("benchmark logs")
    log.unlink()
    assert about(command.report("benchmark mine=logs"), "unfinished-run") == ["mine"]


def test_a_retry_replaces_the_run_that_failed(command):
    failed = two_scorers() | {"status": "error", "results": None, "samples": []}
    failed["eval"]["created"] = "2001-01-01T00:00:00+00:00"
    Path("logs").mkdir()
    Path("logs/z.json").write_text(json.dumps(failed))
    shutil.copy(LOGS / "two_scorers.json", "logs")
    report = command.report("benchmark logs")
    assert (about(report, "earlier-runs-unused"), about(report, "unfinished-run")) == (["logs"], [])


def test_a_task_with_other_arguments_is_another_task(command):
    Path("logs").mkdir()
    for shots in (0, 5):
        log = two_scorers()
        log["eval"]["task_args_passed"] = {"shots": shots}
        Path(f"logs/{shots}.json").write_text(json.dumps(log))
    report = command.report("benchmark logs")
    assert report["rows"] == 6
    assert report.value_of("mean_score", "arithmetic shots:5") == pytest.approx(2 / 3)


def spoiled(fault):
    log = two_scorers()
    if fault in ("error", "cancelled"):
        log |= {"status": fault, "results": None}
    elif fault == "fewer":
        log["samples"].pop()
    elif fault == "invalidated":
        log["samples"][0]["invalidation"] = {"author": "ci"}
    else:
        log["results"]["scores"][0]["metrics"]["accuracy"]["value"] = 0.9
    return json.dumps(log)


@pytest.mark.parametrize("fault", ["error", "cancelled", "fewer", "invalidated"])
def test_an_unfinished_run_is_found(command, fault):
    command.write(log_json=spoiled(fault))
    assert about(command.report("benchmark mine=log.json"), "unfinished-run") == ["mine"]


def test_a_metric_of_the_task_s_own_is_not_reproduced(command):
    report = command.report(f"benchmark mine={LOGS}/squared.eval")
    assert about(report, "result-not-reproduced") == ["mine"]


@pytest.mark.parametrize("fault", ["error", "cancelled", "fewer", "invalidated", "other result"])
def test_a_spoiled_log_passes_no_gate(command, fault):
    command.write(log_json=spoiled(fault))
    assert command.run("benchmark log.json --require 'mean_score > 0'").exit_code == 1


def test_a_log_is_paired_with_a_table(command):
    command.write(t_csv="id,grade\nhalve,1\nadd,0\ncarry,0\n")
    report = command.report(f"benchmark log={LOGS}/graded.eval t.csv --id id --score grade")
    assert report.values_of("mean_score") == pytest.approx({"log": 7 / 12, "t": 1 / 3})


def write_evalplus(path, outcomes, tests="abc"):
    solutions = {
        f"HumanEval/{i}": [
            {"task_id": f"HumanEval/{i}", "solution": "pass", "base_status": b, "plus_status": p}
            for b, p in tries
        ]
        for i, tries in enumerate(outcomes)
    }
    Path(path).write_text(
        json.dumps({"date": "2025-01-02 03:04", "hash": tests, "eval": solutions})
    )


def test_evalplus(command):
    both, base, plus = ("pass", "pass"), ("pass", "timeout"), ("fail", "pass")
    write_evalplus("a_eval_results.json", [[both, base], [plus, base]])
    write_evalplus("b_eval_results.json", [[both, both], [both, plus]])
    line = "benchmark a_eval_results.json b_eval_results.json"
    assert command.report(line).values_of("mean_score") == {"a": 0.25, "b": 0.75}
    assert command.report(f"{line} --score base").values_of("mean_score") == {"a": 0.75, "b": 0.75}
    assert command.report(f"{line} --pass-at 2").values_of("pass_at_k") == {"a": 0.5, "b": 1}
    write_evalplus("b_eval_results.json", [[both, both], [both, plus]], tests="mini")
    assert "another document" in command.refusal(line)
    write_evalplus("b_eval_results.json", [[("success", "pass")]])
    assert "damaged" in command.refusal(line)


def write_helm(folder, subject, scores, mean):
    def entry(instance, name, value, split="test", **more):
        stats = [{"name": {"name": name, "split": split, **more}, "count": 1, "mean": value}]
        return {"instance_id": f"id{instance}", "train_trial_index": 0, "stats": stats, **more}

    entries = [entry(i, "num_references", 4) for i in range(len(scores))]
    entries += [entry(i, "exact_match", score) for i, score in enumerate(scores)]
    entries += [entry(0, "exact_match", 0, perturbation={"name": "typos"})]
    entries += [entry(99, "exact_match", 0, split="valid")]
    name = f"mmlu:subject={subject},model=org_{folder}"
    files = {
        "per_instance_stats": entries,
        "run_spec": {"name": name, "adapter_spec": {"model": f"org/{folder}"}},
        "stats": [{"name": {"name": "exact_match", "split": "test"}, "mean": mean}],
    }
    (run := Path(folder, subject)).mkdir(parents=True)
    for file, content in files.items():
        (run / f"{file}.json").write_text(json.dumps(content, indent=2))


def test_helm(command):
    write_helm("a", "law", [1, 1, 1, 0], 0.75)
    write_helm("a", "art", [1, 0], 0.5)
    write_helm("b", "law", [1, 0, 0, 0], 0.25)
    write_helm("b", "art", [1, 1], 0.9)
    report = command.report("benchmark a b")
    assert report.values_of("mean_score") == pytest.approx({"a": 4 / 6, "b": 3 / 6})
    assert report.values_of("mean_score", "mmlu:subject=law") == {"a": 0.75, "b": 0.25}
    assert about(report, "result-not-reproduced") == ["b"]
    one = "benchmark a/law/per_instance_stats.json"
    assert command.report(one).values_of("mean_score") == {"org/a": 0.75}
    assert command.report(f"{one} --where split=valid").value_of("mean_score") == 0
    assert command.report(f"{one} --score num_references").value_of("mean_score") == 4


@pytest.mark.parametrize(
    "words", ["pass PASS Fail", "Yes yes NO", "Correct correct INCORRECT", "passed Passed failed"]
)
def test_scores_may_be_words(command, words):
    rows = [{"id": f"q{i}", "s": word} for i, word in enumerate(words.split())]
    command.write(
        a_csv="id,s\n" + "".join(f"{row['id']}, {row['s']}\r\n" for row in rows),
        a_jsonl="\n".join(map(json.dumps, rows)),
    )
    for file in ("a.csv", "a.jsonl"):
        report = command.report(f"benchmark {file} --score s")
        assert report.value_of("mean_score") == pytest.approx(2 / 3)


def test_another_word_is_refused(command):
    command.write(a_csv="id,s\n1,pass\n2,skipped\n3,fail\n")
    assert "line 3, column 's': 'skipped'" in command.refusal("benchmark a.csv --score s")
