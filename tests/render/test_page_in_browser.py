"""What may differ between browsers, in all three engines."""

import re

import browsers
import numpy as np
import pytest
from browsers import TASKS
from made_up import report_of, result

import steelyard as sy
from steelyard.content.findings import Finding

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["chromium", "firefox", "webkit"])
def browser(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("browser")) as tab:
        yield tab


def numbers(tab, *names):
    texts = tab.run("(ids) => ids.map((id) => document.getElementById(id).innerText)", names)
    return [float(text.replace(",", "").removesuffix("%")) for text in texts]


def assert_counts_match(tab, truth, scores):
    threshold, *counts = numbers(tab, "threshold", "tp", "fn", "fp", "tn")
    flagged, truth = np.asarray(scores) >= threshold, np.asarray(truth, bool)
    assert counts == [np.sum(t & f) for t in (truth, ~truth) for f in (flagged, ~flagged)]
    return threshold


def test_the_flips_of_any_pair_are_listed(show, tab):
    scores = {"a": [1, 0.5, 0, 2], "b": [0, 0.5, 1, 2], "c": [3, 0.25, 0, 1]}
    show(sy.benchmark_report(scores, row_names=["<b>p", "q", "r", "s"], reps=20))

    def listed():
        return tab.each("#flips summary + p", "e.textContent")

    first = listed()
    assert first == ["<b>p (1 → 0)", "r (0 → 1)"]
    tab.choose("#flips label + label select", 2)
    assert listed() == ["q (0.5000 → 0.2500), s (2 → 1)", "<b>p (1 → 3)"]
    assert tab.texts("#flips summary") == ["Lost: 2 rows", "Gained: 1 row"]
    tab.choose("#flips label + label select", 1)
    assert listed() == first


def test_the_slider_shows_the_counts_at_its_threshold(tab, detection_page, detector):
    truth, models = detector
    tab.open(detection_page)
    for index, scores in enumerate(models.values()):
        tab.choose("#model", index)
        tab.click("#chosen button:first-child")
        chosen = sy.threshold_at_fpr(truth, scores, max_fpr=0.01)
        assert assert_counts_match(tab, truth, scores) == chosen
        seen = []
        for key in ("Home", "ArrowRight", *["PageUp"] * 5, "End"):
            tab.press("#slider", key)
            seen.append(assert_counts_match(tab, truth, scores))
        assert seen == sorted(set(seen))
        assert (seen[0], seen[-1]) == (scores.min(), np.inf)


@pytest.mark.parametrize("cached", [True, False])
def test_after_going_back_the_numbers_match_the_controls(
    tab, detection_page, detector, tmp_path, cached
):
    truth, models = detector
    (other := tmp_path / "other.html").write_text("<!doctype html><title>Other</title>")
    tab.open(detection_page)
    if not cached:
        # A page that listens for this is loaded again, and not kept as it was.
        tab.run("() => addEventListener('unload', () => {})")
    tab.choose("#model", 1)
    tab.press("#slider", "PageUp")
    tab.fill("#base-rate", "2")
    tab.leave_and_go_back(other)
    model, stop, rate = tab.each("#model, #slider, #base-rate", "e.value")
    threshold = assert_counts_match(tab, truth, models[model])
    stops = "(i) => JSON.parse(document.getElementById('operating-points').text).models[i]"
    assert float(tab.run(stops, list(models).index(model))["thresholds"][int(stop)]) == threshold
    assert sum(numbers(tab, "carried-tp", "carried-fn")) == pytest.approx(1e4 * float(rate), abs=1)


def test_another_model_keeps_the_false_positive_rate(tab, detection_page, detector):
    truth, models = detector
    tab.open(detection_page)
    tab.click("#chosen button:last-child")
    alarms = np.sum(models["sharp"][~truth] >= 0.55)
    tab.choose("#model", 1)
    of_coarse = (np.sum(models["coarse"][~truth] >= t) for t in [*set(models["coarse"]), 0.55])
    assert numbers(tab, "fp") == [max(count for count in of_coarse if count <= alarms)]
    tab.choose("#model", 0)
    assert numbers(tab, "threshold", "fp") == [0.55, alarms]


def test_the_base_rate_and_the_markers_follow(tab, detection_page, detector):
    truth, flagged = detector[0], detector[1]["sharp"] >= 0.55
    finds, alarms = 20_000 * flagged[truth].mean(), 980_000 * flagged[~truth].mean()
    tab.open(detection_page)
    assert tab.each("#base-rate", "e.value") == ["0.1"]
    before = tab.each("#curves .here", "[e.offsetLeft, e.offsetTop]")[0]
    tab.click("#chosen button:last-child")
    after = tab.each("#curves .here", "[e.offsetLeft, e.offsetTop]")[0]
    assert np.sign(np.subtract(after, before)).tolist() == [1, -1]
    tab.fill("#base-rate", "2")
    shown = numbers(tab, "carried-tp", "carried-fp", "carried-precision", "carried-alerts")
    expected = [finds, alarms, 100 * finds / (finds + alarms), (finds + alarms) / finds]
    assert shown == pytest.approx(expected, rel=0.005)


def test_a_base_rate_is_read_as_meant_or_the_page_says_what_to_type(tab, detection_page):
    tab.open(detection_page)
    forms = "0.01", "0,01", " ,01 %", "1e-2", "1 in 10,000", "1 in 10.000", "1/10000"
    for typed in (*forms, "1:10,000", "2 in 20 000", "10 per 100,000"):
        tab.fill("#base-rate", typed)
        assert tab.text("#base-rate-read") == "Read as 0.01%, or 1 in 10,000.", typed
        assert sum(numbers(tab, "carried-tp", "carried-fn")) == pytest.approx(100, abs=0.01)
    for typed in ("abc", " ", "200", "-1", "1 in 0", "3 in 2", "1 in", "1,2,3", "0x1", "1 2"):
        tab.fill("#base-rate", typed)
        assert tab.text("#base-rate-read").startswith("Type a percentage"), typed
        assert tab.text("#carried-precision") == "–"


def test_a_base_rate_that_may_be_a_count_is_not_guessed_at(tab, detection_page):
    tab.open(detection_page)
    for typed in ("10,000", "10.000", "2,500"):
        tab.fill("#base-rate", typed)
        assert tab.text("#base-rate-read").startswith(f"Type “1 in {typed}” for a share")
        assert tab.text("#carried-precision") == "–"
    for typed, read in (("2,500%", "2.5%"), ("1.125", "1.125%"), ("0,010", "0.01%")):
        tab.fill("#base-rate", typed)
        assert tab.text("#base-rate-read").startswith(f"Read as {read},")


@pytest.mark.parametrize("width", [360, 390])
def test_the_slider_stays_in_place_for_any_threshold(tab, detection_page, width):
    tab.open(detection_page, width=width)
    labels, boxes = set(), set()
    for key in ("Home", "PageUp", "End"):
        tab.press("#slider", key)
        labels.add(len(tab.text("#threshold")))
        boxes.add(*tab.each("#slider", "[e.offsetTop, e.offsetLeft, e.offsetWidth].join()"))
    assert min(labels) == len("inf")
    assert max(labels) > 17
    assert len(boxes) == 1


def test_no_failed_gate_is_folded(tab, gated_page):
    tab.open(gated_page, width=390)
    assert tab.texts("#gates h3") == ["mean_score[group=*] > 0.5", "mean_score > 0.1"]
    shown = tab.text("#gates")
    assert re.findall(r"Failed: .* group (\w+)", shown) == [f"g{group}" for group in range(6)]
    assert shown.count("Passed:") == 1
    tab.click("#gates summary")
    assert tab.text("#gates").count("Passed:") == 1 + 14
    assert tab.text("main").count("for group g0") == 1


def test_a_phone_folds_all_but_the_first_tables(tab, pages):
    def unfolded():
        return tab.each("#results .card", "e.open")

    tab.open(pages["detect"], width=390)
    assert unfolded()[:3] == [True, True, False]
    tab.click("#results .card:nth-child(3) summary")
    assert unfolded()[2]
    tab.open(pages["detect"])
    assert all(unfolded())


def test_a_rate_never_rounds_into_a_budget_that_it_breaks(tab, show):
    # The negatives' weights give false positive rates of 5%, 5.00001% and 5.005%.
    weights = [1, 5e6, 10, 4990, 1e8 - 5_005_000]
    options = {"max_fpr": 0.05, "sample_weight": weights, "reps": 20}
    show(sy.detection_report([1, 0, 0, 0, 0], [5, 4, 3, 2, 1], **options))
    tab.press("#slider", "Home")
    for rate, side in (("5.005%", "over"), ("5.00001%", "over"), ("5%", "within")):
        tab.press("#slider", "ArrowRight")
        assert tab.texts("#fpr, #budgets") == [rate, f"{side} the 5% budget"]


@pytest.mark.parametrize(("task", "width"), [*((task, 360) for task in TASKS), ("regress", 1200)])
def test_nothing_is_cut_off_overlaps_or_is_too_small(tab, pages, task, width):
    tab.open(pages[task], width=width)
    assert tab.run("() => innerWidth") == width
    assert tab.layout_faults() == []


def test_every_error_of_a_long_utterance_is_shown(tab, show):
    words = [f"w{index}" for index in range(2000)]
    heard = [*words[:10], "slip", *words[11:1000], *words[1001:], "extra"]
    show(sy.sequence_report(" ".join(words), " ".join(heard), reps=20))
    errors = tab.texts(".substitution, .deletion, .insertion")
    assert errors == ["w10\nslip\nS", "w1000\n*\nD", "*\nextra\nI"]
    # Four correct words stay on each side of an error.
    assert tab.texts(".folded") == ["981 correct words", "991 correct words"]


@pytest.mark.parametrize(
    ("said", "unit", "from_the_left"),
    [
        ("אני הולך הביתה", "word", [2, 1, 0]),
        ("ذهب إلى New York في 2024", "word", [5, 4, 2, 3, 1, 0]),
        ("he said שלום עולם twice", "word", [0, 1, 3, 2, 4]),
        ("אבג12ד", "character", [5, 3, 4, 2, 1, 0]),
    ],
)
def test_words_run_in_their_own_direction(tab, show, said, unit, from_the_left):
    show(sy.sequence_report(said, said[1:], unit=unit, reps=20))
    lefts = tab.each(".steps > span", "e.getBoundingClientRect().left")
    assert np.argsort(lefts).tolist() == from_the_left


@pytest.mark.parametrize("code", ["weak-group", "budget-broken"])
def test_a_finding_leads_to_its_full_list(tab, show, code):
    names = tuple(f"<site {index}>" for index in range(16))
    finding = Finding(code, "a", "It fails in <site 0> and 15 more.", names)
    show(report_of([result("a", "BLEU", 30, 28, 32)], [finding]))
    assert "<site 15>" not in tab.text("main")
    tab.click("summary")
    assert ", ".join(names) in tab.text("main")


def test_a_name_cannot_leave_the_script_and_infinite_scores_have_stops(tab, show):
    name = "</script><!--<script>console.log(1)</script>"
    truth, scores = [1, 0, 1, 0], [np.inf, 2, 1, -np.inf]
    show(sy.detection_report(truth, {name: scores, "b": scores}, reps=20))
    assert tab.each("#model option", "e.textContent") == [name, "b"]
    for key, threshold in (("Home", -np.inf), ("End", np.inf)):
        tab.press("#slider", key)
        assert assert_counts_match(tab, truth, scores) == threshold


def test_without_its_script_a_page_has_tables_and_plots(tab, detection_page, tmp_path):
    markup = re.sub(r"<script.*</script>", "", detection_page.read_text("utf-8"), flags=re.S)
    (tmp_path / "r.html").write_text(markup, encoding="utf-8")
    tab.open(tmp_path / "r.html", width=360)
    assert tab.each("#explorer", "e.offsetHeight") == [0]
    assert all(tab.each("#results table, #curves img", "e.offsetHeight"))
    assert tab.layout_faults() == []
