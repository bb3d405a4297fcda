import math
import re
import shutil
import subprocess

import pytest
from made_up import report_of, result
from page_reading import saved

import steelyard as sy

pytestmark = pytest.mark.slow


NAMES = ["[a]", "*b", r"\input{x}", "a_b&c#1", "50%$^~", "<|>--", "a}{`", '"é"', "long_name/" * 6]


def plain_rows(text):
    rows = re.findall(r"^(.*) \\\\$", text, re.M)
    return [re.sub(r"[${}]|\\scriptsize ", "", row).split(" & ") for row in rows]


@pytest.mark.parametrize(
    ("numbers", "cell"),
    [
        ((0.75, 0.19412, 0.99369), "0.75 [0.19, 0.99]"),
        ((0.98291, 0.97012, 0.99148), "0.983 [0.970, 0.991]"),
        ((0.982914, 0.982712, 0.983118), "0.98291 [0.98271, 0.98312]"),
        ((2978.4, 2612.9, 3791.2), "3000 [2600, 3800]"),
        ((-0.0004, -0.31, 0.29), "0.00 [-0.31, 0.29]"),
        ((3.217, 1.534, 4012.0), "3.2 [1.5, 4000]"),
        ((3.217, 1.534, math.inf), r"3.2 [1.5, \infty]"),
        ((1.0, 1.0, 1.0), "1.0 [1.0, 1.0]"),
        ((1.234e-8, 1.012e-8, 1.456e-8), r"1.23 [1.01, 1.46] \times 10^-8"),
        ((4.321e30, 3.21e30, 5.678e30), r"4.3 [3.2, 5.7] \times 10^30"),
        ((0.6667, sy.Undefined("one row"), sy.Undefined("one row")), "0.67"),
        ((sy.Undefined("no rows"), None, None), "undefined"),
    ],
)
def test_digits_follow_the_width_of_the_interval(numbers, cell, tmp_path):
    text = saved(report_of([result("a", "BLEU", *numbers)]), tmp_path / "t.tex")
    assert plain_rows(text) == [["model", "BLEU"], ["a", cell]]
    assert all(n.reason in text for n in numbers if isinstance(n, sy.Undefined))


def test_a_rate_over_its_budget_does_not_round_into_it(tmp_path):
    rate = result("a", "false_positive_rate", 0.05004, 0.03, 0.07, at={"max_fpr": 0.05})
    assert "$0.05004$" in saved(report_of([rate]), tmp_path / "t.tex")


def test_models_are_rows_and_metrics_are_columns(tmp_path):
    report = sy.classification_report([1, 1, 0, 0], {"a": [1, 0, 0, 0], "b": [1] * 4}, reps=20)
    text = saved(report, tmp_path / "t.tex")
    header, a, b = plain_rows(text)[:3]
    assert (header[:2], a[0], b[0]) == (["model", "accuracy"], "a", "b")
    # Clopper and Pearson's intervals for 3 and 2 of 4.
    assert (a[1], b[1]) == ("0.75 [0.19, 0.99]", "0.50 [0.07, 0.93]")
    assert re.search(r"\\toprule\n.*\n\\midrule\n.*\n.*\n\\bottomrule", text)


def test_names_are_escaped(tmp_path):
    text = saved(report_of([result(name, "F1", 1, 0, 1) for name in NAMES]), tmp_path / "t.tex")
    for escaped in (r"{[}a{]} &", r"\textbackslash{}input\{x\} &", r"a\_b\&c\#1 &", r"50\%\$"):
        assert escaped in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_the_tables_of_every_task_compile_and_fit_the_page(reports, tmp_path):
    named = report_of([result(name, "F1", 1, 0, 1) for name in NAMES])
    tables = [saved(report, tmp_path / "t.tex") for report in (named, *reports.values())]
    assert all(r"\toprule" in table for table in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    paper = "\n".join([start, "\\clearpage\n".join(tables), r"\end{document}"])
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert ran.returncode == 0, ran.stdout
    assert "Overfull" not in ran.stdout


def test_bounds_with_a_caveat_are_marked(tmp_path):
    results = [result("a", "BLEU", 30.0, 28.0, 32.0, caveat="Only 5% of it.")]
    report = report_of([*results, result("b", "BLEU", 20.0, 18.0, 22.0)])
    report.save(tmp_path / "table.tex")
    text = (tmp_path / "table.tex").read_text()
    assert [r"\dagger" in row[1] for row in plain_rows(text)[1:]] == [True, False]
    assert r"$^\dagger$Only 5\% of it." in text
