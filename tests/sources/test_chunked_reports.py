"""Reports, intervals and comparisons on rows in chunks."""

import numpy as np
import pytest

import steelyard as sy

ROWS = 12_000
CUTS = [0, 700, 5000, 5000, 9000]
BOUNDS = {"low", "high", "p_value", "p_adjusted", "findings", "reps_used"}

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

    def run(function, *inputs, memory=10**9, reps=200, **options):
        split = splitter(CUTS, ROWS, memory)
        found = function(*map(split, inputs), reps=reps, **split(options))
        expected = function(*inputs, reps=reps, **options)
        return [r.to_dict() if hasattr(r, "to_dict") else r for r in (found, expected)]

    return run


def assert_like_widths(found, expected, within):
    pairs = [
        (ours["high"] - ours["low"], theirs["high"] - theirs["low"])
        for ours, theirs in zip(found["results"], expected["results"], strict=True)
        if isinstance(theirs["high"], float) and theirs["group"] != "rare"
    ]
    np.testing.assert_allclose(*zip(*pairs, strict=True), rtol=within)


def without_pooled_bounds(rows):
    """Pools of rows give other resamples than the rows do, and so other bounds."""
    pooled = "bootstrap", "bootstrap-beta", "bootstrap-skew-t"
    return [{**row, "low": None, "high": None} if row["method"] in pooled else row for row in rows]


def left_out(report):
    return [finding["message"] for finding in report["findings"] if finding["code"] == "left-out"]


def test_detection_with_few_steps_is_the_same_report(both, differences):
    options = {"groups": GROUPS, "seen_groups": ["north"], "base_rate": 0.001, "threshold": 1}
    found, expected = both(sy.detection_report, TRUTH, SCORES["a"], max_fpr=0.01, **options)
    assert differences(found, expected) == []


def test_detection_with_merged_steps_keeps_values_and_says_so(both, differences):
    found, expected = both(sy.detection_report, TRUTH, SCORES["a"], memory=10**6, reps=1000)
    assert differences(found, expected, {*BOUNDS, "method", "conventions"}) == []
    assert_like_widths(found, expected, 0.2)
    methods = {row["metric"]: row["method"] for row in found["results"]}
    assert methods["roc_auc"] == "delong-logit"
    assert methods["recall"].endswith("-merged")


@pytest.mark.parametrize("memory", [10**6, 10**9])
def test_weighted_detection(both, differences, memory):
    options = {"sample_weight": WEIGHTS, "groups": GROUPS, "max_fpr": 0.1, "memory": memory}
    found, expected = both(sy.detection_report, TRUTH, SCORES["a"], reps=500, **options)
    assert differences(found, expected, {*BOUNDS, "method", "conventions"}) == []
    assert_like_widths(found, expected, 0.25)


def test_validation_and_paired_tests(splitter, differences):
    split, held_out = (
        splitter(CUTS, ROWS),
        (TRUTH[::-1], {m: s[::-1] + 0.1 for m, s in SCORES.items()}),
    )
    options = {"max_fpr": 0.01, "confidence": 0.9, "reps": 100}
    validation = tuple(map(splitter([50], ROWS, 10**6), held_out))
    found = sy.detection_report(split(TRUTH), split(SCORES), validation=validation, **options)
    found = found.to_dict()
    expected = sy.detection_report(TRUTH, SCORES, validation=held_out, **options).to_dict()
    assert differences(found["results"], expected["results"]) == []
    kept = [test for test in expected["comparisons"] if test["metric"] != "average_precision"]
    assert differences(found["comparisons"], kept) == []
    assert [message.rpartition(" on ")[2] for message in left_out(found)] == ["average precision."]


def test_paired_delong_on_merged_steps(both):
    found, expected = both(sy.compare, sy.roc_auc, TRUTH, *SCORES.values(), memory=10**6)
    assert found.method == "delong-merged"
    assert found.difference == pytest.approx(expected.difference, rel=1e-12)
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.01)


def test_calibration_of_a_detector(both, differences):
    stated = 1 / (1 + np.exp(-SCORES["a"]))
    reports = both(sy.detection_report, TRUTH, stated, probabilities=True)
    assert differences(*(without_pooled_bounds(r["results"]) for r in reports)) == []


def test_classification_is_the_same_report(both, differences):
    assert differences(*both(sy.classification_report, CLASSES, GUESSES, groups=GROUPS)) == []


def test_class_probabilities_leave_out_only_the_rankings(both, differences):
    stated = np.random.default_rng(1).dirichlet([1, 1, 1], ROWS)
    found, expected = both(
        sy.classification_report, CLASSES, y_prob=stated, labels=["eel", "cat", "dog"], reps=20
    )
    rankings = "roc_auc", "average_precision"
    kept = [row for row in expected["results"] if row["metric"] not in rankings]
    assert differences(*map(without_pooled_bounds, (found["results"], kept))) == []
    assert "ROC AUC and average precision" in left_out(found)[0]


def test_regression_is_the_same_report(both, differences):
    names = np.array([f"case {row}" for row in range(ROWS)])
    found, expected = both(sy.regression_report, VALUES, FORECASTS, groups=GROUPS, row_names=names)
    assert_like_widths(found, expected, 0.25)
    for report in (found, expected):
        report["results"] = without_pooled_bounds(report["results"])
    assert differences(found, expected) == []


@pytest.mark.parametrize(
    "options",
    [
        {"sample_weight": WEIGHTS},
        {"clusters": np.arange(ROWS) % 150},
        {"clusters": np.arange(ROWS) // 2, "sample_weight": WEIGHTS},
    ],
)
@pytest.mark.parametrize(
    ("report", "truth", "models"),
    [(sy.classification_report, CLASSES, GUESSES), (sy.regression_report, VALUES, FORECASTS)],
)
def test_weights_and_clusters(both, differences, report, truth, models, options):
    found, expected = both(report, truth, models, groups=GROUPS, reps=1000, **options)
    for row in expected["results"]:
        if row["metric"] == "mae" and row["group"]:
            row["baseline"] = None
            assert "each group's MAE" in left_out(found)[0]
    assert differences(found, expected, {*BOUNDS, "winner"}) == []
    assert_like_widths(found, expected, 0.35)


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
    found, expected = (each["results"] for each in both(report, truth, model, **options))
    assert differences(found, expected, {*BOUNDS, "method", "baseline"}) == []


def test_intervals_and_comparisons(both, differences):
    for found, expected in [
        both(sy.interval, sy.mae, VALUES, FORECASTS["a"], method="t"),
        both(sy.bootstrap, sy.mcc, CLASSES, GUESSES["a"]),
        both(sy.compare, sy.accuracy, CLASSES, *GUESSES.values()),
        both(sy.interval, sy.perplexity_from_log_probs, -WEIGHTS),
    ]:
        assert differences(vars(found), vars(expected)) == []


@pytest.mark.parametrize(
    ("function", "inputs", "options", "named"),
    [
        (sy.detection_report, (TRUTH, SCORES), {"clusters": GROUPS}, "by cluster"),
        (sy.interval, (sy.roc_auc, TRUTH, VALUES), {"clusters": GROUPS}, "clusters"),
        (sy.bootstrap, (sy.mse, VALUES, VALUES), {}, "plain bootstrap"),
        (sy.bootstrap, (sy.mcc, TRUTH, TRUTH), {"stratified": True}, "stratified"),
        (sy.interval, (np.dot, VALUES, VALUES), {}, "dot needs the rows"),
        (sy.compare, (sy.average_precision, TRUTH, *SCORES.values()), {}, "paired"),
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
    with pytest.raises(sy.InputError) as found:
        function(*map(split, inputs), **split(options))
    assert str(found.value) == str(expected.value)


def test_the_page_is_drawn_from_real_operating_points(splitter, tmp_path):
    split = splitter(CUTS, ROWS, 10**6)
    report = sy.detection_report(split(TRUTH), split(SCORES["a"]), reps=20)
    outline, points = (
        report._content.evidence["scores"]["model"],
        sy.operating_points(TRUTH, SCORES["a"]),
    )
    real = set(zip(points.thresholds, points.tp, points.fp, strict=True))
    assert set(zip(outline.thresholds, outline.tp, outline.fp, strict=True)) < real
    assert (outline.fp[0], outline.fp[-1]) == (0, points.fp[-1])
    report.save(tmp_path / "page.html")
    assert "ROC" in (tmp_path / "page.html").read_text()
