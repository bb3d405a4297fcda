"""The short report, and the gates in every form."""

import csv
import io
import sys
from dataclasses import replace

import numpy as np
import pytest
from made_up import contrast, report_of, result
from page_reading import saved

import steelyard as sy
from steelyard.content.findings import SEVERITY_OF, Finding, worst_first
from steelyard.render.verdict import verdict

pytestmark = pytest.mark.slow


def flat(text):
    return " ".join(text.split())


def grouped(task, count, groups=30, **options):
    rng = np.random.default_rng(0)
    truth, where = rng.integers(2, size=900), np.arange(900) % groups
    noise = rng.normal(size=(count, 900)) * np.where(where == 0, 3, 0.4)
    scores = {f"model-{m}": truth + noise[m] * (1 + m / 2) for m in range(count)}
    options |= {"groups": where, "reps": 20}
    if task == "benchmark":
        return sy.benchmark_report({m: -abs(s - truth) for m, s in scores.items()}, **options)
    if task == "classification":
        return sy.classification_report(truth, {m: s > 0.5 for m, s in scores.items()}, **options)
    options |= {"max_fpr": [0.01, 0.1]} if task == "detection" else {}
    return getattr(sy, f"{task}_report")(truth, scores, **options)


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("task", ["benchmark", "classification", "detection", "regression"])
def test_a_report_fits_one_screen(task, count):
    report = grouped(task, count)
    lines = str(report).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert lines[2] == "Verdict"
    assert "--full" in lines[-1]
    assert all(f" model-{m} " in str(report) for m in range(count * (count > 1)))
    full = flat(report.to_text(full=True))
    assert all(flat(finding.message) in full for finding in report.findings)


def test_spare_lines_show_the_clearest_differences_by_group():
    tasks = np.repeat([f"task-{k}" for k in range(50)], 40)
    old = np.tile([1, 0], 1000)
    new = np.where(tasks == "task-31", 1, old)
    lines = str(sy.benchmark_report({"new": new, "old": old}, groups={"task": tasks})).splitlines()
    title = lines.index("By task: new − old on mean score")
    assert lines[title + 2].split()[:2] == ["task-31", "0.5000"]
    assert len(lines) == 40


def test_the_full_text_has_every_group():
    text = grouped("benchmark", 1, groups=60).to_text(full=True)
    assert {*map(str, range(60))} <= {line.split()[0] for line in text.splitlines() if line}


def test_a_stored_report_prints_the_same_metrics(tmp_path):
    report = grouped("detection", 1)
    report.save(tmp_path / "r.json")
    assert str(sy.Report.load(tmp_path / "r.json")) == str(report)
    assert "recall at 1% budget" in str(report)
    assert "recall at 10% budget" in str(report)


@pytest.fixture(scope="module")
def gated():
    """Each of 60 groups fails the second gate."""
    return grouped("benchmark", 2, 60, require=["mean_score < 1", "mean_score[group=*] > 1"])


def test_every_form_has_the_same_order_and_every_gate(gated, tmp_path):
    markdown = saved(gated, tmp_path / "r.md").replace("\\", "")
    for text in flat(str(gated)), markdown, gated._repr_html_():
        marks = "Verdict", "Gates", "FAILED", "passed", "Findings", "Results", "Comparison", "More"
        places = [text.index(mark) for mark in marks]
        assert places == sorted(places)
        assert text[: text.index("passed")].count("mean score is") == 120
    comments = saved(gated, tmp_path / "r.tex").split("\n\n")[0]
    assert "% Gate passed: mean_score < 1" in comments
    assert comments.count("\n% mean score is") == 120


def test_the_csv_names_the_gates_of_each_result(gated, tmp_path):
    rows = list(csv.DictReader(io.StringIO(saved(gated, tmp_path / "r.csv"))))
    assert len(rows) == len(gated.to_frame())
    assert [row["gates_passed"] for row in rows if row["gates_passed"]] == ["mean_score < 1"] * 2
    assert all(bool(row["group"]) == bool(row["gates_failed"]) for row in rows)


@pytest.mark.parametrize(("groups", "all_named"), [(600, True), (3000, False)])
def test_markdown_fits_a_comment_whatever_fails(groups, all_named, tmp_path):
    names = [f"{'long name ' * 6}{k}x" for k in range(groups)]
    report = sy.benchmark_report([0] * groups, groups=names, require="mean_score[group=*] > 0.5")
    text = saved(report, tmp_path / "r.md")
    assert len(text) <= 65_536
    assert f"fails for {groups:,} of {groups:,} results" in text
    assert all(name in text for name in names) == all_named
    assert text.endswith("</details>\n")


def with_findings(*findings):
    results = [result(model, "BLEU", 30.0, 28.0, 32.0) for model in "xy"]
    content = report_of(results, [], [contrast("x", "y", "a")])._content
    return replace(content, findings=worst_first(findings))


def test_a_new_kind_of_problem_leads_the_verdict(monkeypatch):
    monkeypatch.setitem(SEVERITY_OF, "odd-scores", "problem")
    first, second = verdict(with_findings(Finding("odd-scores", "x", "Odd.")))
    assert (first.tone, first.sentence) == ("bad", "1 problem needs attention: odd scores.")
    assert second.sentence == "x is better than y on BLEU."


def test_a_fall_since_the_stored_report_comes_before_good_news():
    content = with_findings(Finding("beats-baseline", "x", ""), Finding("got-worse", "x", ""))
    assert verdict(content)[0][:2] == ("bad", "x did worse than in the stored report.")


def test_no_news_is_good_from_an_unfinished_run():
    content = with_findings(Finding("unfinished-run", "x", ""))
    assert [statement.tone for statement in verdict(content)] == ["bad", "open"]


def test_problems_that_do_not_fit_are_counted():
    problems = [Finding("weak-group", "x", f"Weak {k}.") for k in range(60)]
    text = str(sy.Report(with_findings(*problems)))
    assert len(text.splitlines()) == 40
    assert f": {60 - text.count('Weak')} problems" in text.splitlines()[-1]


def test_a_failure_that_was_stored_only_as_a_finding_is_a_gate():
    text = str(sy.Report(with_findings(Finding("requirement-unmet", "x", "'a > 1' fails."))))
    assert "FAILED  'a > 1' fails." in text


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_our_own_signs_suit_any_console(encoding, monkeypatch):
    groups = {"a": np.arange(90) % 2, "b": np.arange(90) % 3}
    models = {name: np.arange(90) + np.arange(90) % k for k, name in enumerate("xyz", 2)}
    report = sy.regression_report(range(90), models, groups=groups, cross=True, reps=20)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
        text = f"{report}\n{report.to_text(full=True)}"
    assert "x - y" in text.encode(encoding).decode(encoding)
    assert "\\" not in text


def test_colour_changes_no_text(gated):
    from rich.text import Text

    coloured = gated.to_text(color=True)
    assert "\x1b[1;31mFAILED" in coloured
    assert flat(Text.from_ansi(coloured).plain) == flat(str(gated))


def test_the_comparison_counts_the_rows_that_flipped():
    report = sy.benchmark_report({"old": [1, 1, 1, 0, 0, 1], "new": [0, 0, 0, 1, 0, 1]})
    for text in str(report), report.to_text(full=True):
        assert "By mean score, old does better on 3 rows and new on 1." in flat(text)
