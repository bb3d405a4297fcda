import csv
import io
import re

import pytest
from markdown_it import MarkdownIt
from page_reading import Page, saved

import steelyard as sy
from steelyard.support.display import width

pytestmark = pytest.mark.slow


AS_TYPED = [
    *("<script>", "</script>", "$x^$", "[bold]", "a|b", "=1+1", "_a_", "**b**", "`c`", "\\$d\\|"),
    *("[e](f)", "&amp;", "{{7*7}}", "@all", "#12", "~~g~~", "1.", "-", "漢字"),
]
# Each name, and how it must be shown.
HOSTILE = {name: name for name in AS_TYPED} | {
    "\x1b[31mred": r"\x1b[31mred",
    "a\u202eb": r"a\u202eb",
    "two\nlines": r"two\nlines",
}
PAGE_TAGS = {"h2", "h3", "h4", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}


@pytest.fixture(scope="module")
def report():
    """Every name is a class and a group, and two are models."""
    names = list(HOSTILE) * 2
    models = {"</script>": names, "$x^$": names[1:] + names[:1]}
    return sy.classification_report(names, models, groups=names, reps=20)


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    return Page(saved(report, tmp_path_factory.mktemp("hostile") / "r.html"))


def from_markdown(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


@pytest.mark.parametrize("shown", HOSTILE.values())
def test_on_the_page_and_in_its_plots(page, shown):
    # The one script is the page's own, for printing.
    assert page.tags.count("script") == 1
    assert shown in page.texts
    assert shown in [text.strip("\u200b") for text in page.pictures["Confusion matrix: $x^$"]]
    assert f"{shown} (n = 2)" in [t.strip("\u200b") for t in page.pictures["By group: accuracy"]]


@pytest.mark.parametrize(("name", "shown"), HOSTILE.items())
def test_in_the_terminal_markdown_and_notebooks(name, shown, tmp_path):
    truth = [name, "other"] * 20
    report = sy.classification_report(truth, {name: truth, "b": truth[::-1]}, reps=20)
    text = report.to_text(full=True)
    assert f"  {shown} is better than b" in text
    assert f"  {shown} beats b" in text
    assert text.replace("\n", "").isprintable()
    for markup in from_markdown(saved(report, tmp_path / "r.md")), report._repr_html_():
        read = Page(re.sub("</?code>", "", markup))
        assert set(read.tags) <= PAGE_TAGS | {
            "div",
            "small",
            "span",
            "bdi",
            "strong",
            "details",
            "summary",
        }
        assert f"Confusion matrix: {shown}" in read.texts
        assert shown in read.texts
        assert any(text.startswith(f"{shown} is better than b") for text in read.texts)


@pytest.mark.parametrize(
    "name",
    [
        *("@team", "@org/team", "me@example.com", "#12", "owner/repo#1", "GH-12", "gh-12"),
        *("a5c3785", "run-A5C3785ED8", "1234567", "CVE-2021-44228", "GHSA-jfh8-c2jp-5v3q"),
        *("$x^$", ":smile:", "www.example.com", "WWW.example.com", "https://example.com"),
    ],
)
def test_what_github_would_act_on_is_always_in_a_code_span(name, tmp_path):
    truth = [name, "b"] * 20
    models = {name: truth, "c": truth[::-1]}
    report = sy.classification_report(truth, models, groups=truth, reps=20)
    markup = from_markdown(saved(report, tmp_path / "r.md"))
    for tag in ("h3", "li", "th", "td"):
        assert re.search(rf"<{tag}\b.*<code>{re.escape(name)}</code>", markup)
    assert name not in re.sub("<code>.*?</code>", "", markup)


def test_a_long_number_is_not_taken_for_a_commit(tmp_path):
    report = sy.detection_report([1, 0], [2e7, 0], threshold=[0.123456789, 12345678.5], reps=20)
    assert "`" not in saved(report, tmp_path / "r.md")


def test_words_in_alignments(tmp_path):
    words = [name for name in HOSTILE if "\n" not in name]
    report = sy.sequence_report(" ".join(words), "x", reps=20)
    page = Page(saved(report, tmp_path / "r.html"))
    # The one script is the page's own, for printing.
    assert page.tags.count("script") == 1
    assert {HOSTILE[word] for word in words} <= set(page.texts)


def test_no_cell_of_the_csv_is_a_formula(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "\r=1", "-1", 'a,"b"']
    report = sy.regression_report(range(9), {"=m": [0] * 9}, groups=names, reps=20)
    rows = list(csv.DictReader(io.StringIO(saved(report, tmp_path / "r.csv"))))
    expected = {"'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", r"\t=1", r"\r=1", "-1", 'a,"b"', ""}
    assert {row["group"] for row in rows} == expected
    assert {row["model"] for row in rows} == {"'=m"}
    assert [row["value"] for row in rows if row["metric"] == "mean_error"] == ["-4.0"]


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_wide_and_long_names_fit_the_terminal(columns):
    names = ["漢字" * 40, "x" * 200, "e\u0301" * 50, "🙂 " * 30]
    models = dict.fromkeys(names[:3], names * 3)
    report = sy.classification_report(names * 3, models, groups=names * 3, reps=20)
    text = "\n".join(report.to_text(width=columns, full=full) for full in (False, True))
    assert max(map(width, text.splitlines())) <= columns
