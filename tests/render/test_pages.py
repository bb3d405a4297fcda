from dataclasses import replace

import numpy as np
import pytest
from made_up import result
from page_reading import Page, saved

import steelyard as sy
from steelyard.render.plots import canvas, dots
from steelyard.render.plots.curves import thinned

pytestmark = pytest.mark.slow


HEADINGS = "Verdict", "Findings", "Results", "Plots", "Method"


def test_a_page_is_in_reading_order_and_stands_alone(detection_page):
    page = Page(detection_page.read_text(encoding="utf-8"))
    after_menu = page.texts[page.texts.index("Method") + 1 :]
    places = [after_menu.index(heading) for heading in HEADINGS]
    assert places == sorted(places)
    assert all(source.startswith(("#", "data:")) for source in page.sources)
    assert "95% confidence intervals" in page.texts[-1]
    assert "95% pointwise band" in page.pictures["ROC curve"]


@pytest.mark.parametrize(
    ("make", "plots"),
    [
        (
            lambda: sy.classification_report([0, 1, 1, 0], y_prob=[0.2, 0.9, 0.4, 0.1], reps=20),
            ["Confusion matrix", "Calibration", "By class: F1"],
        ),
        (lambda: sy.regression_report([3], [3], reps=20), ["Predicted against true", "Residuals"]),
        (
            lambda: sy.sequence_report(["a b", ""], ["a c", "d"], reps=20),
            ["Word error rate", "Spread over the utterances"],
        ),
        (lambda: sy.perplexity_report([-np.inf, -np.inf], reps=20), []),
        (lambda: sy.detection_report([1, 1], [0.2, 0.3], reps=20), []),
    ],
)
def test_each_task_has_its_plots_even_on_thin_data(make, plots, tmp_path):
    assert list(Page(saved(make(), tmp_path / "r.html")).pictures) == plots


def test_a_page_of_many_long_curves_is_under_2_mb(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.random(4000) < 0.5
    scores = {f"model {gap}": rng.normal(size=len(truth)) + truth * gap / 4 for gap in range(8)}
    report = sy.detection_report(truth, scores, max_fpr=0.01, reps=10)
    markup = saved(report, tmp_path / "r.html")
    assert len(markup.encode()) < 2_000_000
    assert "The plots show the best 7 of the 8 models." in markup


@pytest.mark.parametrize("clusters", [None, 10])
def test_thinned_points_stand_in_for_rows_but_cannot_be_clustered(detection, clusters):
    content = detection._content
    points = {model: thinned(rows.points()) for model, rows in content.plot_data["scores"].items()}
    settings = {**content.settings, "clusters": clusters}
    content = replace(content, plot_data={**content.plot_data, "scores": points}, settings=settings)
    keys = [text.get_text() for text in sy.plot.roc(sy.Report(content)).get_legend().get_texts()]
    assert ("95% pointwise band" in keys) == (clusters is None)
    assert "1% budget" in keys


def test_a_page_says_why_it_lacks_the_plots_of_streamed_rows(tmp_path):
    import dask.array as da

    truth, a, b = (da.from_array(np.arange(40.0) ** power, 20) for power in (1, 1.1, 1.2))
    page = Page(saved(sy.regression_report(truth, {"a": a, "b": b}), tmp_path / "r.html"))
    assert list(page.pictures) == ["MSE", "Difference in MSE", "Difference in MAE"]
    assert any("read in chunks and not kept" in text for text in page.texts)


def test_each_column_of_groups_has_a_plot(tmp_path):
    rows = np.arange(60)
    report = sy.benchmark_report(rows % 5 > 0, groups={"site": rows % 2, "age": rows % 3})
    pictures = Page(saved(report, tmp_path / "r.html")).pictures
    lines = {title: sum("n = " in text for text in texts) for title, texts in pictures.items()}
    assert (lines["By site: mean score"], lines["By age: mean score"]) == (2, 3)


def test_many_undefined_lines_become_a_note(tmp_path):
    # Only the groups 0 and 1 hold both classes.
    groups = np.repeat(np.arange(20), 10)
    truth = np.where(groups < 2, np.arange(200) % 2, 1)
    report = sy.detection_report(truth, np.sin(np.arange(200)), groups=groups, threshold=0, reps=20)
    page = Page(saved(report, tmp_path / "r.html"))
    assert "The 18 lines that are undefined (no negatives) are left out." in " ".join(page.texts)
    assert "undefined" not in page.texts
    assert "undefined" not in page.pictures["By group: ROC AUC"]


def test_an_interval_without_an_end_runs_to_the_edge():
    ax = dots.estimates(canvas.axes(None), "loss", [result("a", "loss", 3, 2, np.inf)], 0.95, "a")
    (arrow,) = ax.texts
    assert (arrow.xyann, arrow.xy) == ((3, 0), (1, 0))
    assert list(ax.lines[0].get_xdata()) == [2, 3]
