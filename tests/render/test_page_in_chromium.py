"""Touch, print and accessibility, and what is the same in every browser."""

import base64
import re
import subprocess
import sys
from dataclasses import replace

import browsers
import numpy as np
import pytest
from browsers import TASKS
from made_up import report_of, result

import steelyard as sy
from steelyard.content.findings import Finding
from steelyard.render.plots.canvas import COLORS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with browsers.chromium(tmp_path_factory.mktemp("browser")) as tab:
        yield tab


@pytest.mark.parametrize("width", [820, 1200])
@pytest.mark.parametrize("task", TASKS)
def test_nothing_is_cut_off_on_a_wide_screen(tab, pages, task, width):
    tab.open(pages[task], width=width)
    assert tab.layout_faults() == []


@pytest.mark.parametrize("width", [360, 1200])
@pytest.mark.parametrize("task", TASKS)
def test_long_names_that_differ_late_stay_distinct_in_plots(tab, pages, task, width):
    tab.open(pages[task], width=width)
    drawn = tab.plots()
    by_group = next(texts for title, texts in drawn.items() if title.startswith("By group"))
    assert sorted(re.findall(r"^Saint.*d ?(\d),", "\n".join(by_group), re.M)) == ["1", "2", "3"]
    for title, texts in drawn.items():
        if not title.endswith(".safetensors") and not title.startswith("Difference"):
            assert re.findall(r"_([SL])/", "".join(texts)) == ["S", "L"], title
        if title.startswith("Confusion"):
            assert len({text for text in texts if text.startswith("cat")}) == 12


def test_large_targets_are_written_in_full(tab, pages):
    tab.open(pages["regress"])
    texts = next(texts for title, texts in tab.plots().items() if title.startswith("Predicted"))
    assert texts.count("300,000") == 2


def test_the_budget_is_marked_in_plots_of_the_false_positive_rate(tab, pages):
    tab.open(pages["detect"])
    marked = [title for title, texts in tab.plots().items() if "budget limit: 5%" in texts]
    assert marked == ["ROC curve", "ROC curve at low budgets", "DET curve"]


@pytest.mark.parametrize("task", TASKS)
def test_a_page_opens_with_its_verdict(tab, pages, task):
    tab.open(pages[task], width=360)
    assert tab.texts("h2")[0] == "Verdict"
    assert "_S/checkpoints/final.safetensors is better than" in " ".join(tab.texts("#verdict h3"))
    assert tab.each("#verdict h3", "e.getBoundingClientRect().bottom < innerHeight")[0]
    assert "not adjusted" in tab.text("#adjustment")


def test_a_page_names_its_files_and_its_command(tab, show, reports):
    files = ["a <b>.csv", "runs/" * 30 + "b.csv"]
    command = f"steelyard wer 'a <b>.csv' {files[1]} --output r.html"
    content = replace(reports["wer"]._content, files=files, command=command, plot_data={})
    show(sy.Report(content), width=360)
    assert tab.texts("#files code, #command code") == [*files, command]
    assert tab.layout_faults() == []


def test_many_files_do_not_push_the_verdict_off_the_screen(tab, show):
    files = [f"runs/today/samples_of_task_{index}.jsonl" for index in range(60)]
    show(report_of([result("a", "BLEU", 30, 28, 32)], files=files), width=360)
    assert tab.each("#verdict", "e.getBoundingClientRect().bottom < innerHeight") == [True]
    assert tab.texts("#method #files code") == files


def test_a_finger_drags_the_slider_and_it_stays_under_the_finger(tab, detection_page):
    with tab.on_phone(detection_page) as phone:
        slider = phone.page.locator("#slider")
        slider.scroll_into_view_if_needed()
        box, screen = slider.bounding_box(), phone.page.context.new_cdp_session(phone.page)
        thresholds = []
        for kind, share in (("touchStart", 0.1), *(("touchMove", s) for s in (0.4, 0.7, 1))):
            finger = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
            phone.run("() => new Promise(requestAnimationFrame)")
            thresholds.append(float(phone.text("#threshold")))
            assert slider.bounding_box() == box
        assert thresholds == sorted(set(thresholds))
        assert thresholds[-1] == np.inf


def test_every_control_is_as_high_as_a_finger(tab, detection_page, gated_page):
    for path in (detection_page, gated_page):
        with tab.on_phone(path) as phone:
            assert min(phone.each("a, summary, button, input, select", "e.offsetHeight")) >= 44
            phone.page.tap("nav a[href='#results']")
            assert phone.each("#results", "Math.abs(e.getBoundingClientRect().top) < 2") == [True]


def test_print_leaves_nothing_folded(tab, gated_page):
    pypdf = pytest.importorskip("pypdf")
    tab.open(gated_page, width=390)
    tab.page.pdf(path=(path := gated_page.with_suffix(".pdf")))
    printed = "".join(sheet.extract_text() for sheet in pypdf.PdfReader(path).pages)
    assert (printed.count("Failed:"), printed.count("Passed:")) == (6, 15)
    assert len(re.findall(r"^g\d+ +10 ", printed, re.M)) == 20
    assert tab.each("details[open]:not(.card)", "e.innerText") == []


@pytest.mark.parametrize("width", [390, 1100])
def test_axe_finds_no_barrier(tab, pages, gated_page, width):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    for path in (pages["detect"], pages["wer"], gated_page):
        tab.open(path, width=width)
        violations = axe.run(tab.page).response["violations"]
        assert {each["id"]: each["nodes"][0]["html"] for each in violations} == {}


def test_a_model_that_got_worse_is_told_so_first_and_in_red(tab, show):
    truth = np.arange(400) % 2
    release, today = (np.where(np.arange(400) < wrong, 1 - truth, truth) for wrong in (8, 100))
    show(sy.classification_report(truth, today, against=sy.classification_report(truth, release)))
    assert "worse than in the stored report" in tab.texts("#verdict h3")[0]
    red, green, _ = re.findall(
        r"\d+", tab.each("#verdict .statement", "getComputedStyle(e).borderLeftColor")[0]
    )
    assert int(red) > 2 * int(green)


def test_findings_stand_under_their_severity_and_no_problem_is_folded(tab, show):
    findings = [Finding(code, "a", code) for code in ("left-out", "few-rows", "unseen-groups")]
    findings += [Finding("budget-broken", "a", f"broken {index}") for index in range(5)]
    show(report_of([result("a", "BLEU", 30, 28, 32)], findings))
    assert [text.split("\n") for text in tab.texts("#findings .statement")] == [
        ["Problems", *(f"broken {index}" for index in range(5))],
        ["Results", "unseen-groups"],
        ["Cautions", "few-rows"],
        ["Notes", "left-out"],
    ]
    assert len(set(tab.each("#findings .statement", "getComputedStyle(e).borderLeftColor"))) == 4


def legend_colors(source):
    """The colour of the key that stands before each model's name in a plot's legend."""
    legend = base64.b64decode(source.partition(",")[2]).decode().partition('id="legend_1"')[2]
    return {
        model: color
        for color, model in re.findall(r"stroke: (#\w{6})(?:(?!stroke: #).)*?>(m\d)", legend, re.S)
    }


def test_a_model_has_one_colour_in_every_plot(tab, show):
    rng, truth = np.random.default_rng(0), np.arange(300) % 2
    noise = rng.normal(size=300)
    # The later a model is given, the better it is, and only some state probabilities.
    scores = {f"m{m}": 1 / (1 + np.exp(noise - m * (truth - 0.5))) for m in range(1, 10)}
    guesses = {model: score > 0.5 for model, score in scores.items()}
    stated = {model: scores[model] for model in ("m3", "m5")}
    show(sy.classification_report(truth == 1, guesses, y_prob=stated, reps=20))
    legends = [legend_colors(source) for source in tab.each("#plots img", "e.src")]
    assert sum(map(bool, legends)) >= 3
    pairs = {pair for legend in legends for pair in legend.items()}
    assert len(pairs) == len(dict(pairs)) == len({color for _, color in pairs}) == len(COLORS)


@pytest.mark.parametrize("models", ["ab", "abc"])
def test_no_caption_calls_an_open_question_clear(tab, show, models):
    show(sy.benchmark_report({m: np.roll(np.arange(40) % 2, i) for i, m in enumerate(models)}))
    assert "cannot tell" in tab.text("#verdict")
    assert "overlap" in (captions := " ".join(tab.texts(".figure > .note")))
    assert "clear" not in captions


def test_infinite_values_leave_no_empty_axes(tab, show):
    show(sy.perplexity_report({"a": [-np.inf] * 4, "b": [-np.inf] * 4}, reps=20))
    assert tab.plots() == {}
    show(sy.perplexity_report({"a": [-np.inf, -1, -2, -1], "b": [-1, -1, -2, -3]}, reps=20))
    assert list(tab.plots()) == ["Cross-entropy (nats)", "Spread over the tokens"]
    assert "inf" in tab.plots()["Cross-entropy (nats)"]


def test_the_title_names_the_outcome_column(tab, show):
    content = report_of([result("a", "BLEU", 30, 28, 32)])._content
    show(sy.Report(replace(content, settings={**content.settings, "truth": "died <30d>"})))
    assert tab.text("h1") == tab.page.title() == "A new task (outcome: died <30d>)"


def test_a_page_of_a_stored_report_says_why_it_lacks_plots(tab, show, reports, pages, tmp_path):
    reports["detect"].save(tmp_path / "r.json")
    show(sy.Report.load(tmp_path / "r.json"))
    assert "stored report, which holds numbers but no rows" in tab.text("#no-rows")
    assert "ROC AUC" in tab.plots()
    tab.open(pages["detect"])
    assert tab.texts("#no-rows") == []


@pytest.fixture(scope="module")
def intrusion_page(shared_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("intrusion") / "report.html"
    command = (
        "detect test.csv --truth label --positive attack --score score_gb --score score_lr "
        "--validation valid.csv --max-fpr 0.01 --group attack_type --reps 20 --output"
    )
    arguments = [sys.executable, "-m", "steelyard", *command.split(), path]
    subprocess.run(arguments, cwd=shared_data / "nsl-kdd", check=True)
    return path


def test_an_attack_that_both_models_miss_is_listed_for_both(tab, intrusion_page):
    tab.open(intrusion_page)
    assert tab.text("h1").endswith("(outcome: label)")
    lists = [text for text in tab.each("li", "e.textContent") if "almost none" in text]
    assert ["sendmail (0 of 14)" in text for text in lists] == [True, True]


def test_groups_of_one_class_do_not_fill_a_phone_with_undefined(tab, intrusion_page):
    tab.open(intrusion_page, width=390)
    assert tab.run("() => document.body.scrollHeight") < 7_000
    tab.each("details.card", "(e.open = true)")
    assert sum(text == "undefined" for text in tab.each("td", "e.textContent")) <= 2
    by_group = [title for title in tab.plots() if title.startswith("By")]
    assert by_group == ["By attack_type: recall at 1% budget"]
    # 294 of the 9,711 normal rows are flagged.
    assert "False positive rate is defined only in normal (0.03027," in tab.text("#results")
