"""Reports, intervals and comparisons on rows in chunks."""

import numpy as np
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


ROWS = 12_000
CUTS = [0, 700, 5000, 5000, 9000]
SPREAD = {"low", "high", "standard_error", "p_value", "p_adjusted"}

rng = np.random.default_rng(0)
TRUTH = rng.random(ROWS) < 0.3
SCORES = {"a": rng.normal(size=ROWS) + 1.5 * TRUTH, "b": (rng.normal(size=ROWS) + TRUTH).round(1)}
CLASSES = np.sort(rng.choice(["cat", "dog", "eel"], ROWS))
GUESSES = {
    name: np.where(rng.random(ROWS) < right, CLASSES, rng.choice(["cat", "dog", "fox"], ROWS))
    for name, right in (("a", 0.7), ("b", 0.69))
}
VALUES = rng.normal(20, 3, ROWS)
FORECASTS = {"a": VALUES + rng.normal(size=ROWS), "b": VALUES + rng.normal(0.1, size=ROWS)}
GROUPS = np.where(np.arange(ROWS) < 40, "rare", rng.choice(["north", "south"], ROWS))
WEIGHTS = np.where(np.arange(ROWS) // 700 == 0, np.arange(ROWS) < 40, rng.exponential(size=ROWS))


@pytest.fixture
def both(splitter):
    """A function's result on chunks, and on the same rows in memory."""

    def run(function, *inputs, memory=10**8, reps=100, **options):
        split = splitter(CUTS, ROWS, memory)
        report = function(*map(split, inputs), reps=reps, **split(options))
        expected = function(*inputs, reps=reps, **options)
        return [r.to_dict() if hasattr(r, "to_dict") else r for r in (report, expected)]

    return run


def left_out(report):
    return [finding["message"] for finding in report["findings"] if finding["code"] == "left-out"]


DESIGNS = {
    "plain": {},
    "weights": {"sample_weight": WEIGHTS},
    "counts": {"counts": np.arange(ROWS) % 3},
    "clusters": {"clusters": np.arange(ROWS) % 150},
    "both": {"clusters": np.arange(ROWS) // 2, "sample_weight": WEIGHTS},
}
TASKS = {
    "detection": (sy.detection_report, TRUTH, SCORES),
    "classification": (sy.classification_report, CLASSES, GUESSES),
    "regression": (sy.regression_report, VALUES, FORECASTS),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("task", TASKS)
def test_it_is_the_same_report(both, differences, task, design):
    actual, expected = both(*TASKS[task], groups=GROUPS, **DESIGNS[design])
    assert differences(actual, expected) == []


@pytest.mark.parametrize("design", DESIGNS)
def test_merged_steps_keep_values_and_standard_errors(both, differences, design):
    options = {"max_fpr": 0.05, "memory": 10**6, **DESIGNS[design]}
    actual, expected = both(sy.detection_report, TRUTH, SCORES, **options)
    assert not left_out(actual)
    for key in ("results", "comparisons"):
        assert differences(actual[key], expected[key], SPREAD) == []
        errors = [
            [row["standard_error"] or 0 for row in report[key]] for report in (actual, expected)
        ]
        np.testing.assert_allclose(*errors, rtol=0.01)


def test_a_cluster_too_large_for_memory_is_added_up_in_pieces(splitter):
    rng = np.random.default_rng(1)
    clusters = np.maximum(rng.integers(-3000, 3000, 60_000), 0)
    truth, guesses = rng.normal(size=(2, len(clusters)))
    split = splitter(range(5000, len(truth), 5000), len(truth), 10**6)
    estimate = sy.interval(sy.mae, split(truth), split(guesses), clusters=split(clusters))
    expected = sy.interval(sy.mae, truth, guesses, clusters=clusters)
    assert estimate.standard_error == pytest.approx(expected.standard_error, rel=1e-9)


def test_threads_change_no_bound(both, monkeypatch):
    def streamed(threads):
        monkeypatch.setenv("STEELYARD_THREADS", threads)
        return both(sy.detection_report, TRUTH, SCORES, memory=10**6, **DESIGNS["both"])[0]

    assert streamed("1") == streamed("3")


def test_validation_and_paired_tests(splitter, differences):
    split = splitter(CUTS, ROWS)
    held_out = TRUTH[::-1], {model: scores[::-1] + 0.1 for model, scores in SCORES.items()}
    options = {"max_fpr": 0.01, "confidence": 0.9, "reps": 100}
    validation = tuple(map(splitter([50], ROWS, 10**6), held_out))
    report = sy.detection_report(split(TRUTH), split(SCORES), validation=validation, **options)
    expected = sy.detection_report(TRUTH, SCORES, validation=held_out, **options)
    assert differences(report.to_dict(), expected.to_dict()) == []


def test_calibration_of_a_detector(both, differences):
    stated = 1 / (1 + np.exp(-SCORES["a"]))
    assert differences(*both(sy.detection_report, TRUTH, stated, probabilities=True)) == []


def test_class_probabilities_leave_out_only_the_rankings(both, differences):
    stated = np.random.default_rng(1).dirichlet([1, 1, 1], ROWS)
    actual, expected = both(
        sy.classification_report, CLASSES, y_prob=stated, labels=["eel", "cat", "dog"], reps=20
    )
    rankings = "roc_auc", "average_precision"
    kept = [row for row in expected["results"] if row["metric"] not in rankings]
    assert differences(actual["results"], kept) == []
    assert "ROC AUC and average precision" in left_out(actual)[0]


def test_the_worst_rows_keep_their_names(both, differences):
    names = np.array([f"case {row}" for row in range(ROWS)])
    assert differences(*both(sy.regression_report, VALUES, FORECASTS, row_names=names)) == []


@pytest.mark.parametrize("weights", [None, 1.0 * (GROUPS != "rare")])
@pytest.mark.parametrize(
    ("report", "truth", "model"),
    [
        (sy.detection_report, np.zeros(ROWS, bool), VALUES),
        (sy.detection_report, np.ones(ROWS, bool), VALUES),
        (sy.detection_report, TRUTH, np.full(ROWS, np.inf)),
        (sy.classification_report, np.zeros(ROWS, int), np.zeros(ROWS, int)),
        (sy.regression_report, np.ones(ROWS), np.ones(ROWS)),
    ],
)
def test_degenerate_rows(both, differences, report, truth, model, weights):
    options = {"groups": GROUPS, "sample_weight": weights, "reps": 10, "memory": 10**7}
    actual, expected = (each["results"] for each in both(report, truth, model, **options))
    assert differences(actual, expected, {"baseline"}) == []


def test_intervals_and_comparisons(both, differences):
    for actual, expected in [
        both(sy.interval, sy.mae, VALUES, FORECASTS["a"], method="t"),
        both(sy.bootstrap, sy.mcc, CLASSES, GUESSES["a"]),
        both(sy.compare, sy.accuracy, CLASSES, *GUESSES.values()),
        both(sy.interval, sy.perplexity_from_log_probs, -np.abs(VALUES) / VALUES.max()),
    ]:
        assert differences(vars(actual), vars(expected)) == []


@pytest.mark.parametrize(
    ("function", "inputs", "options", "named"),
    [
        (sy.interval, (sy.roc_auc, TRUTH, VALUES), {"folds": GROUPS}, "cross-validation"),
        (sy.bootstrap, (sy.mse, VALUES, VALUES), {}, "plain bootstrap"),
        (sy.bootstrap, (sy.mcc, TRUTH, TRUTH), {"stratified": True}, "stratified"),
        (sy.interval, (np.dot, VALUES, VALUES), {}, "dot needs the rows"),
        (sy.compare, (sy.mse, VALUES, *SCORES.values()), {"method": "permutation"}, "permutation"),
        (sy.roc_auc, (CLASSES, np.ones((ROWS, 3))), {}, "for each class"),
    ],
)
def test_what_needs_the_rows_is_refused_by_name(splitter, function, inputs, options, named):
    split = splitter(CUTS, ROWS)
    with pytest.raises(sy.InputError, match=named):
        function(*map(split, inputs), **split(options))


def spoiled(values, row, value):
    copy = values.astype(type(value))
    copy[row] = value
    return copy


@pytest.mark.parametrize(
    ("function", "inputs", "options"),
    [
        (sy.roc_auc, (TRUTH, spoiled(VALUES, 7001, np.nan)), {}),
        (sy.roc_auc, (spoiled(TRUTH, 7001, 2), VALUES), {}),
        (sy.accuracy, (TRUTH, spoiled(TRUTH, 7001, 0.5)), {}),
        (sy.confusion_matrix, (TRUTH, spoiled(TRUTH, 7001, 2)), {"labels": [0, 1]}),
        (sy.mse, (VALUES, spoiled(VALUES, 7001, np.inf)), {}),
        (sy.mse, (VALUES, VALUES), {"sample_weight": spoiled(WEIGHTS, 7001, -1.0)}),
        (sy.mse, (VALUES, VALUES), {"sample_weight": 0 * WEIGHTS}),
        (sy.brier_score, (TRUTH, spoiled(TRUTH, 7001, 1.5)), {}),
    ],
)
def test_errors_name_the_same_row(splitter, function, inputs, options):
    split = splitter(CUTS, ROWS)
    with pytest.raises(sy.InputError) as expected:
        function(*inputs, **options)
    with pytest.raises(sy.InputError) as raised:
        function(*map(split, inputs), **split(options))
    assert str(raised.value) == str(expected.value)


def test_the_page_is_drawn_from_real_operating_points(splitter, tmp_path):
    split = splitter(CUTS, ROWS, 10**6)
    report = sy.detection_report(split(TRUTH), split(SCORES["a"]), reps=20)
    outline, points = (
        report._content.plot_data["scores"]["model"],
        sy.operating_points(TRUTH, SCORES["a"]),
    )
    real = set(zip(points.thresholds, points.tp, points.fp, strict=True))
    assert set(zip(outline.thresholds, outline.tp, outline.fp, strict=True)) < real
    assert (outline.fp[0], outline.fp[-1]) == (0, points.fp[-1])
    report.save(tmp_path / "page.html")
    assert "ROC" in (tmp_path / "page.html").read_text()
