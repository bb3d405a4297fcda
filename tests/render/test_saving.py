import csv
import json
import os
import sys
from pathlib import Path

import pytest
from page_reading import Page, saved

import steelyard as sy
from steelyard.render.layout import wrapped


@pytest.fixture(scope="module")
def report():
    return sy.classification_report([1, 1, 0, 0], [1, 0, 0, 0], reps=20)


def test_the_forms_hold_the_same_numbers(report, tmp_path):
    results = json.loads(saved(report, tmp_path / "r.JSON"))["results"]
    rows = list(csv.DictReader(saved(report, tmp_path / "r.csv").splitlines()))
    assert [(r["metric"], float(r["value"]), float(r["low"])) for r in rows] == [
        (r["metric"], r["value"], r["low"]) for r in results
    ]
    # Clopper and Pearson's interval for 3 of 4.
    assert "| accuracy | 0.7500 | 0.1941 to 0.9937 | 0.5000 |" in saved(report, tmp_path / "r.md")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(report, tmp_path, monkeypatch):
    target = tmp_path / "r.md"
    target.write_text("old")

    def fill_the_disk(path, text, **options):
        path.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(sy.InputError, match=r"cannot write .*r\.md: No space left"):
        report.save(target)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r.md", "old")]


def test_replacing_keeps_the_link_and_the_permissions(report, tmp_path):
    target, link = tmp_path / "r.md", tmp_path / "latest.md"
    target.touch(0o600)
    link.symlink_to(target)
    report.save(link)
    assert link.is_symlink()
    assert target.read_text(encoding="utf-8").startswith("## Classification")
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("r.pdf", "must end in one of '.html', '.md', '.csv', '.json'"),
        ("absent/r.md", "there is no folder"),
        ("folder.md", "is a folder"),
        ("pipe.md", "not an ordinary file"),
        ("x" * 300 + ".md", "cannot write"),
    ],
)
def test_a_bad_path_is_refused(report, tmp_path, name, message):
    (tmp_path / "folder.md").mkdir()
    os.mkfifo(tmp_path / "pipe.md")
    with pytest.raises(sy.InputError, match=message):
        report.save(tmp_path / name)


def test_only_the_page_needs_the_extra(report, tmp_path, monkeypatch):
    for module in ("matplotlib", "jinja2"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sy.InputError, match=r"pip install 'steelyard\[plot\]'"):
        report.save(tmp_path / "r.html")
    assert "accuracy" in saved(report, tmp_path / "r.md")
    assert {"accuracy", "0.7500"} <= set(Page(report._repr_html_()).texts)


@pytest.mark.parametrize("columns", range(20, 50, 3))
def test_lines_break_outside_p_values_and_intervals(columns):
    text = "a beats b on ROC AUC by 0.04 (-0.022 to 0.061, p < 0.0001) and so on"
    lines = wrapped(text, columns)
    assert " ".join(lines) == text
    assert any("p < 0.0001" in line for line in lines)
    assert any("-0.022 to 0.061" in line for line in lines)


def test_a_long_reason_goes_below_its_table():
    text = sy.classification_report(list("abc"), list("aab"), reps=20).to_text(full=True)
    assert "undefined  (note 1)" in text
    assert "  Note 1: no positive predictions for class 'c'." in text


def test_an_undefined_result_adds_no_interval_method():
    report = sy.detection_report([1, 0], [2, 1], max_fpr=0.01, confidence=0.95, reps=20)
    assert "None" not in report.to_text(full=True)
