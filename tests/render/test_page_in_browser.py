import shutil
from contextlib import contextmanager

import numpy as np
import pytest

import steelyard as sy

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def visit():
    """Open a saved page, and afterwards check that it logged and fetched nothing."""
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags)

        @contextmanager
        def opened(path, **options):
            page, messages, requests = browser.new_page(**options), [], []
            page.on("console", lambda message: messages.append(message.text))
            page.on("pageerror", lambda error: messages.append(error.message))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            yield page
            page.close()
            assert messages == []
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]

        yield opened
        browser.close()


def numbers(page, *names):
    texts = page.evaluate("(ids) => ids.map((id) => document.getElementById(id).innerText)", names)
    return [float(text.replace(",", "").removesuffix("%")) for text in texts]


def assert_counts_match(page, truth, scores):
    threshold, *counts = numbers(page, "threshold", "tp", "fn", "fp", "tn")
    point = sy.at_threshold(truth, scores, threshold=threshold)
    assert counts == [point.tp, point.fn, point.fp, point.tn]
    return threshold


def test_the_slider_shows_the_counts_of_at_threshold(visit, detection_page, detector):
    truth, models = detector
    with visit(detection_page) as page:
        for model, scores in models.items():
            page.select_option("#model", label=model)
            chosen = sy.threshold_at_fpr(truth, scores, max_fpr=0.01)
            assert assert_counts_match(page, truth, scores) == chosen
            seen = []
            for key in ("Home", "ArrowRight", *["PageUp"] * 5, "End"):
                page.press("#slider", key)
                seen.append(assert_counts_match(page, truth, scores))
            assert seen == sorted(set(seen))
            assert (seen[0], seen[-1]) == (scores.min(), np.inf)
            page.get_by_role("button", name="threshold 0.55").click()
            assert assert_counts_match(page, truth, scores) == 0.55


def test_the_base_rate_and_the_markers_follow(visit, detection_page, detector):
    truth, flagged = detector[0], detector[1]["sharp"] >= 0.55
    finds, alarms = 20_000 * flagged[truth].mean(), 980_000 * flagged[~truth].mean()
    with visit(detection_page) as page:
        assert page.input_value("#base-rate") == "0.1"
        marker = page.locator("#curves .here").first
        before = marker.evaluate("(m) => [m.offsetLeft, m.offsetTop]")
        page.get_by_role("button", name="threshold 0.55").click()
        after = marker.evaluate("(m) => [m.offsetLeft, m.offsetTop]")
        assert np.sign(np.subtract(after, before)).tolist() == [1, -1]
        page.fill("#base-rate", "2")
        shown = numbers(page, "carried-tp", "carried-fp", "carried-precision", "carried-alerts")
        expected = [finds, alarms, 100 * finds / (finds + alarms), (finds + alarms) / finds]
        assert shown == pytest.approx(expected, rel=0.005)
        page.fill("#base-rate", "200")
        assert page.inner_text("#carried-precision") == "–"


def test_a_phone_without_javascript_gets_tables_and_plots(visit, detection_page):
    phone = {"viewport": {"width": 360, "height": 640}, "java_script_enabled": False}
    with visit(detection_page, **phone) as page:
        assert page.locator("#explorer").is_hidden()
        assert page.get_by_alt_text("Plot: DET curve").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_name_cannot_leave_the_script_and_infinite_scores_have_stops(visit, tmp_path):
    name = "</script><!--<script>console.log(1)</script>"
    truth, scores = [1, 0, 1, 0], [np.inf, 2, 1, -np.inf]
    sy.detection_report(truth, {name: scores, "b": scores}, reps=20).save(tmp_path / "r.html")
    with visit(tmp_path / "r.html") as page:
        assert page.locator("#model option").first.text_content() == name
        for key, threshold in (("Home", -np.inf), ("End", np.inf)):
            page.press("#slider", key)
            assert assert_counts_match(page, truth, scores) == threshold
