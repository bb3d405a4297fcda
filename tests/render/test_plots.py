import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import PathCollection, QuadMesh
from scipy.stats import binom, binomtest
from sklearn import metrics

import steelyard as sy
from steelyard.render.plots.curves import MOST_POINTS

pytestmark = pytest.mark.slow


NAMES = "calibration comparison confusion decision_curve det groups pr predicted_vs_true"
NAMES += " residuals roc thresholds"
TRUTH, SCORES = [1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]


def line(ax, label):
    (line,) = (drawn for drawn in ax.lines if drawn.get_label().startswith(label))
    return line.get_xydata()


def dots(ax):
    marked = (
        drawn for drawn in ax.lines if drawn.get_marker() != "None" and drawn.get_xydata().size
    )
    return list(marked)


def band_at(ax, x):
    corners = ax.collections[0].get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], x, rtol=0, atol=1e-12), 1]
    return heights.min(), heights.max()


def y_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_only_the_ten_plots_are_public_and_nothing_heavy_is_imported():
    code = (
        "import sys, steelyard.plot as p; print(*(n for n in dir(p) if n[0] != '_'), "
        "*{'matplotlib', 'jinja2', 'polars', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == NAMES


@pytest.mark.parametrize("name", NAMES.split())
def test_each_draws_named_models_on_the_given_axes_and_keeps_the_style(name):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=60)
    models = {model: rng.random(60) for model in ("first", "second")}
    if name == "confusion":
        models = {model: (values > 0.5).astype(int) for model, values in models.items()}
    options = {
        "groups": {"groups": np.arange(60) % 2, "metric": sy.brier_score},
        "comparison": {"metric": sy.roc_auc},
    }
    figure, ax = pyplot.subplots()
    before = dict(matplotlib.rcParams)
    assert getattr(sy.plot, name)(truth, models, ax=ax, **options.get(name, {})) is ax
    figure.canvas.draw()
    words = " ".join(text.get_text() for text in ax.findobj(matplotlib.text.Text))
    assert "first" in words
    assert "second" in words
    assert dict(matplotlib.rcParams) == before
    assert pyplot.get_fignums() == [figure.number]


@pytest.mark.parametrize("name", NAMES.split())
def test_without_the_extra_the_error_says_how_to_install_it(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(sy.InputError, match=r"pip install 'steelyard\[plot\]'"):
        getattr(sy.plot, name)(TRUTH, SCORES)


def test_roc_is_scikit_learns_curve_with_its_chosen_point(detector):
    truth, scores = detector[0], detector[1]["coarse"]
    ax = sy.plot.roc(truth, scores, threshold=0.5, band=False)
    expected = metrics.roc_curve(truth, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(line(ax, "model").T, expected)
    flagged = scores >= 0.5
    assert dots(ax)[0].get_xydata().tolist() == [[flagged[~truth].mean(), flagged[truth].mean()]]


def test_pr_is_steps_whose_area_is_average_precision(detector):
    truth, scores = detector[0], detector[1]["coarse"]
    ax = sy.plot.pr(truth, scores, band=False)
    recall, precision = line(ax, "model").T
    assert ax.lines[0].get_drawstyle() == "steps-pre"
    area = np.diff(recall) @ precision[1:]
    assert area == pytest.approx(metrics.average_precision_score(truth, scores))
    assert line(ax, "prevalence")[0, 1] == truth.mean()


def test_det_has_misses_and_thresholds_has_the_four_rates():
    assert [0.5, 0.5] in line(sy.plot.det(TRUTH, SCORES, band=False), "model").tolist()
    ax = sy.plot.thresholds(TRUTH, SCORES)
    at_07 = [line(ax, name)[1] for name in ("precision", "recall", "F1", "false positive")]
    np.testing.assert_allclose(at_07, [[0.7, 2 / 3], [0.7, 1], [0.7, 0.8], [0.7, 0.5]])


def test_a_long_curve_is_thinned_but_keeps_its_corner():
    rng = np.random.default_rng(1)
    truth = rng.random(300_000) < 0.1
    scores = rng.normal(size=len(truth)) + 2 * truth
    drawn = line(sy.plot.roc(truth, scores, band=False), "model")
    fpr, tpr, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    assert len(drawn) <= MOST_POINTS + 1
    assert set(map(tuple, drawn)) <= set(zip(fpr, tpr, strict=True))
    for alarms in range(6):
        budget = alarms / np.sum(~truth)
        assert drawn[drawn[:, 0] <= budget, 1].max() == tpr[fpr <= budget].max()


def test_the_band_is_binomial_where_the_curve_is_flat_and_clusters_widen_it():
    # Half of 400 positives outrank every negative, and the others none.
    truth, scores = np.repeat([1, 0, 1], 200), np.repeat([3, 2, 1], 200)
    order = np.arange(600)
    expected = binom.ppf([0.025, 0.975], 400, 0.5) / 400
    assert band_at(sy.plot.roc(truth, scores), 0.5) == pytest.approx(expected, abs=0.008)
    low, high = band_at(sy.plot.roc(truth, scores, clusters=order // 20), 0.5)
    assert high - low > 3 * np.diff(expected)[0]
    low, high = band_at(sy.plot.roc(truth, scores, sample_weight=1 + 2 * (order < 200)), 0.5)
    assert 0.7 < low < 0.75 < high < 0.8
    report = sy.detection_report(truth, scores, clusters=order // 20, reps=200)
    direct = sy.plot.roc(truth, scores, clusters=order // 20, reps=200)
    assert band_at(sy.plot.roc(report), 0.5) == band_at(direct, 0.5)


def test_the_pr_band_is_that_of_a_plain_bootstrap(detector):
    truth, scores = detector[0][:600], detector[1]["sharp"][:600]
    rng, drawn = np.random.default_rng(2), []
    for rows in rng.integers(600, size=(1000, 600)):
        caught = np.cumsum(truth[rows][np.argsort(-scores[rows])])
        first = np.argmax(caught >= 0.8 * caught[-1])
        drawn.append(caught[first] / (first + 1))
    expected = np.quantile(drawn, [0.025, 0.975])
    assert band_at(sy.plot.pr(truth, scores), 0.8) == pytest.approx(expected, abs=0.02)


def test_confusion_has_the_truth_in_rows():
    truth, guess = list("aaaabb"), list("aaabbb")
    ax = sy.plot.confusion(truth, guess)
    assert [text.get_text() for text in ax.texts] == ["3", "1", "0", "2"]
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("Truth", "Predicted")
    ax = sy.plot.confusion(sy.confusion_matrix(truth, guess), normalize="true")
    assert [text.get_text() for text in ax.texts] == ["75%", "25%", "0%", "100%"]


def test_confusion_pools_the_smallest_of_many_classes():
    truth = np.r_[np.arange(200), np.arange(49)]
    ax = sy.plot.confusion(truth, truth)
    assert y_labels(ax)[-2:] == ["48", "(all others)"]
    assert np.diag(ax.collections[0].get_array()).tolist() == [2] * 49 + [151]


def test_calibration_has_wilsons_intervals_unless_rows_are_clustered():
    truth, stated = np.repeat([1, 0], [40, 60]), np.full(100, 0.35)
    ax = sy.plot.calibration(truth, stated)
    np.testing.assert_allclose(line(ax, "model"), [[0.35, 0.4]])
    (bar,) = ax.collections[0].get_segments()
    assert bar[:, 1] == pytest.approx(tuple(binomtest(40, 100).proportion_ci(method="wilson")))
    ax = sy.plot.calibration(truth, stated, clusters=np.arange(100) // 10)
    assert np.ptp(ax.collections[0].get_segments()[0][:, 1]) > 2 * np.ptp(bar[:, 1])


def test_residuals_show_the_bend_that_a_line_misses():
    x = np.linspace(0, 1, 400)
    truth = x * x
    means = line(sy.plot.residuals(truth, np.polyval(np.polyfit(x, truth, 1), x)), "mean")[:, 1]
    assert max(means[0], means[-1]) < -0.05 < 0.05 < means[len(means) // 2]


def test_many_rows_become_a_density():
    truth = np.arange(5000.0)
    few = sy.plot.predicted_vs_true(truth[:2], [5, 7]).collections[0]
    assert isinstance(few, PathCollection)
    assert few.get_offsets().tolist() == [[0, 5], [1, 7]]
    many = sy.plot.predicted_vs_true(truth, truth, sample_weight=np.full(5000, 2)).collections[0]
    assert isinstance(many, QuadMesh)
    assert many.get_array().sum() == 10_000


def test_groups_come_worst_first_with_the_unseen_marked():
    options = {"groups": list("xxyyyy"), "seen_groups": ["x"]}
    ax = sy.plot.groups([1] * 6, [1, 1, 1, 0, 0, 0], metric=sy.accuracy, **options)
    assert y_labels(ax) == ["y (unseen, n = 4)", "x (n = 2)"]
    assert [dot.get_xdata()[0] for dot in dots(ax)] == [0.25, 1]
    assert [dot.get_markerfacecolor() == "white" for dot in dots(ax)] == [True, False]
    ax = sy.plot.groups([1] * 6, [9, 9, 9, 2, 2, 2], threshold=5, **options)
    assert y_labels(ax)[2:] == ["y (unseen, n = 4)", "x (n = 2)"]


def test_a_reports_panel_and_comparison_are_chosen_by_keyword(detection, detector):
    assert "threshold 0.55" in sy.plot.groups(detection, threshold=0.55).get_xlabel()
    truth, scores = detector
    areas = [metrics.roc_auc_score(truth, values) for values in scores.values()]
    ax = sy.plot.comparison(detection, metric=sy.roc_auc)
    assert [dot.get_xdata()[0] for dot in dots(ax)] == [pytest.approx(areas[0] - areas[1])]
    assert ax.get_legend().get_texts()[0].get_text() == "sharp is better"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda report: sy.plot.roc([1, 1], [0.2, 0.3]), "one class only"),
        (lambda report: sy.plot.roc(TRUTH), "y_pred: it is missing"),
        (lambda report: sy.plot.pr(TRUTH, {"a": [1, 2, 3, np.nan]}), r"y_pred\['a'\], row 3"),
        (lambda report: sy.plot.roc(report, max_fpr=0.1), "max_fpr: a report already holds it"),
        (lambda report: sy.plot.residuals(report), "holds no rows of predicted numbers"),
        (lambda report: sy.plot.groups(report, max_fpr=0.5), "holds only 'recall at 1% budget'"),
        (lambda report: sy.plot.comparison(report, metric="mse"), "compares only 'roc_auc'"),
        (lambda report: sy.plot.comparison(TRUTH, SCORES, metric=sy.mse), "two models or more"),
    ],
)
def test_bad_input_is_refused_before_a_figure_is_made(detection, call, message):
    with pytest.raises(sy.InputError, match=message):
        call(detection)
    assert not pyplot.get_fignums()


def test_calibration_is_drawn_at_the_base_rate():
    ill, risk = [1] * 100 + [0] * 100, [0.9] * 80 + [0.1] * 20 + [0.9] * 30 + [0.1] * 70
    ax = sy.plot.calibration(sy.detection_report(ill, risk, probabilities=True, base_rate=0.05))
    observed = [0.05 * 0.2 / (0.05 * 0.2 + 0.95 * 0.7), 0.05 * 0.8 / (0.05 * 0.8 + 0.95 * 0.3)]
    assert ax.lines[0].get_ydata() == pytest.approx(observed)
    for rate, ((_, low), (_, high)) in zip(observed, ax.collections[0].get_segments(), strict=True):
        assert rate / 2 < low < rate < high < 2 * rate
    assert ax.get_ylabel().endswith("at a base rate of 5%")
