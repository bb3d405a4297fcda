"""What holds for the intervals and comparisons of every declared metric."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from declared_cases import CASES, PLAIN, designs, over

import steelyard as sy
from steelyard.inference import bootstrap as bootstrap_module
from steelyard.inference import design as design_module
from steelyard.inference.estimates import Request
from steelyard.inference.groups import estimate_groups
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Shape
from steelyard.metrics.registry import measure

pytestmark = pytest.mark.slow


@over(CASES)
@pytest.mark.parametrize("estimate", [sy.bootstrap, sy.interval])
def test_bounds_are_in_range_with_weights_and_clusters(case, estimate):
    rows, (least, most) = case.rows(), case.declared.bounds
    for design in designs(120):
        result = estimate(case.metric, *case.inputs(rows), reps=100, **design)
        assert result.value == pytest.approx(
            case.value(rows, sample_weight=design["sample_weight"])
        )
        assert least <= result.low < result.high <= most
        assert result.low <= result.value <= result.high or estimate is sy.bootstrap
        assert pickle.loads(pickle.dumps(result)) == result
        assert result.reps == 100 * (result.method == "percentile" or "bootstrap" in result.method)


@over(CASES)
@pytest.mark.parametrize("method", ["auto", "bootstrap", "permutation"])
def test_comparison_runs_with_weights_and_clusters(case, method):
    rows = case.rows(60)
    for design in designs(60):
        comparison = sy.compare(
            case.metric, rows.truth, rows.a, rows.b, method=method, reps=60, **design
        )
        a, b = (case.value(rows, model, sample_weight=design["sample_weight"]) for model in "ab")
        assert comparison.difference == pytest.approx(a - b)
        assert comparison.low <= comparison.difference <= comparison.high
        assert 0 < comparison.p_value <= 1
        assert (comparison.p_value < 0.05) == (comparison.low > 0 or comparison.high < 0)
        assert comparison.method != "auto"
        assert pickle.loads(pickle.dumps(comparison)) == comparison


@over(PLAIN)
def test_a_model_against_itself_differs_by_nothing(case):
    rows = case.rows(60)
    for design in designs(60):
        for method in ("auto", "bootstrap", "permutation"):
            comparison = sy.compare(
                case.metric, rows.truth, rows.a, rows.a, method=method, reps=10, **design
            )
            assert (comparison.difference, comparison.p_value) == (0, 1)


# The closed-form tests that each metric must take. It must refuse the others.
MEANS = {"cross_entropy", "brier_score", "sse", "mse", "mae", "mape", "pinball_loss"}
MEANS |= {"word_error_rate", "character_error_rate", "token_error_rate"}
SAME_ROWS = {"accuracy", "error_rate", "recall", "specificity", "false_positive_rate"}
SAME_ROWS |= {"top_k_accuracy", "hamming_loss"}
TAKERS = {
    "delong": {"roc_auc"},
    "mcnemar": SAME_ROWS,
    "t": MEANS | SAME_ROWS | {"precision", "negative_predictive_value", "jaccard"},
}


@pytest.mark.parametrize(("method", "name"), [(m, n) for m in TAKERS for n in sorted(TAKERS[m])])
def test_a_closed_form_test_is_antisymmetric(method, name):
    case = PLAIN[name]
    rows = case.rows()
    compare = partial(sy.compare, case.metric, rows.truth, method=method)
    forth, back = compare(rows.a, rows.b), compare(rows.b, rows.a)
    assert forth.low < forth.high
    assert (forth.low, forth.p_value) == pytest.approx((-back.high, back.p_value))
    assert compare(rows.a, rows.a).p_value == 1
    for design in list(designs(120))[1:]:
        with pytest.raises(sy.InputError, match="assumes independent, unweighted rows"):
            compare(rows.a, rows.b, **design)


@pytest.mark.parametrize(
    ("method", "name"),
    [("delong", "average_precision"), ("mcnemar", "precision"), ("mcnemar", "f1"), ("t", "mcc")],
)
def test_a_closed_form_test_is_refused_where_it_does_not_fit(method, name):
    rows = PLAIN[name].rows()
    with pytest.raises(sy.InputError, match=f"method: '{method}' is for"):
        sy.compare(PLAIN[name].metric, rows.truth, rows.a, rows.b, method=method)


@over(CASES)
def test_influence_gives_the_standard_error_of_a_bootstrap(case):
    # Clusters are copies of rows, so that leaving them out would be off by a factor.
    rows = case.rows(600).take(np.arange(1500) // 5 * 2 + np.arange(1500) % 2)
    weights = np.random.default_rng(1).lognormal(0, 0.5, 1500)
    # A gradient describes a maximum or a crossing only roughly.
    rough = case.declared.shape is Shape.ROUGH or case.declared.rule is not None
    for design in (
        {},
        {"sample_weight": weights},
        {"sample_weight": weights, "clusters": np.arange(1500) // 5},
    ):
        estimate = sy.interval(case.metric, *case.inputs(rows), method="influence", **design)
        drawn = sy.bootstrap(case.metric, *case.inputs(rows), reps=600, **design)
        assert (estimate.method, estimate.reps) == ("influence", 0)
        expected = drawn.standard_error
        if case.declared.name == "sse" and design:
            # Its interval is that of the mean at this total weight, which a resample does not keep.
            mean = sy.bootstrap(sy.mse, *case.inputs(rows), reps=600, **design, **case.options)
            expected = mean.standard_error * weights.sum()
        assert estimate.standard_error == pytest.approx(expected, rel=0.45 if rough else 0.13)


@over(CASES)
def test_counts_give_the_result_of_repeated_rows(case):
    rows, counts = case.rows(), np.random.default_rng(2).integers(4, size=120)
    repeated = np.repeat(np.arange(120), counts)
    for design in designs(120):
        long = {name: None if each is None else each[repeated] for name, each in design.items()}
        actual, expected = (
            sy.compare(case.metric, each.truth, each.a, each.b, method="influence", **options)
            for each, options in ((rows, {**design, "counts": counts}), (rows.take(repeated), long))
        )
        assert actual.difference == pytest.approx(expected.difference)
        if case.declared.shape is not Shape.ROUGH:
            assert (actual.low, actual.high, actual.p_value) == pytest.approx(
                (expected.low, expected.high, expected.p_value)
            )


@over(CASES)
def test_a_perfect_score_on_twenty_rows_keeps_some_width(case):
    rows, (least, most) = case.rows(20), case.declared.bounds
    for design in designs(20):
        estimate = sy.interval(case.metric, *case.inputs(rows, "perfect"), reps=100, **design)
        assert least <= estimate.low <= estimate.value <= estimate.high <= most
        assert estimate.high - estimate.low > 1e-3


@over(CASES)
def test_a_group_reads_as_its_subset_does(case):
    rows, groups = case.rows(), np.arange(120) % 2
    for design in designs(120):
        chosen = measure(case.function, sample_weight=design["sample_weight"], **case.options)
        sample = chosen.read(rows.truth, rows.a, clusters=design["clusters"], groups=groups)
        ((estimates, _),) = estimate_groups(
            [Request(chosen, [sample])], sample.source, Settings(50)
        )
        estimate = estimates.estimate(0, 1)
        members = np.flatnonzero(groups == 1)
        in_group = {name: None if each is None else each[members] for name, each in design.items()}
        alone = sy.interval(case.metric, *case.inputs(rows.take(members)), reps=50, **in_group)
        assert vars(estimate) == pytest.approx(vars(alone))


@over(PLAIN)
def test_bootstrap_matches_that_of_a_plain_function(case):
    # A plain function aligns the transcripts afresh in every resample.
    rows = case.rows(30 if case.declared.family.title == "Sequences" else 90)

    def plain(truth, predictions):
        if rows.truth is None:
            return case.metric(predictions)
        return case.metric(truth, predictions)

    declared = sy.bootstrap(case.metric, *case.inputs(rows), reps=2000, level=0.8)
    truth = rows.a if rows.truth is None else rows.truth
    slow = sy.bootstrap(plain, truth, rows.a, reps=400, level=0.8)
    assert slow.value == pytest.approx(declared.value)
    # A bound from 400 resamples has a standard error of about 3.5% of the width.
    tolerance = 0.2 * (declared.high - declared.low)
    assert (slow.low, slow.high) == pytest.approx((declared.low, declared.high), abs=tolerance)


@over(PLAIN)
def test_results_do_not_depend_on_the_threads(case, monkeypatch):
    rows = case.rows(100).take(np.arange(1500) % 100)
    options = {"sample_weight": np.linspace(1, 2, 1500), "reps": 40}
    # Small blocks give the threads something to share.
    monkeypatch.setattr(design_module, "BLOCK_ROWS", 200)
    monkeypatch.setattr(bootstrap_module, "_BLOCK_NUMBERS", 6000)
    pools, start = [], ThreadPoolExecutor.__init__
    monkeypatch.setattr(
        ThreadPoolExecutor, "__init__", lambda *a, **k: pools.append(start(*a, **k))
    )
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("STEELYARD_THREADS", threads)
        alone = []
        for method in ("influence", "bootstrap"):
            pools.clear()
            alone.append(
                sy.compare(case.metric, rows.truth, rows.a, rows.b, method=method, **options)
            )
            assert bool(pools) == (threads == "3")
        results.append(alone)
    assert results[0] == results[1]


@pytest.mark.parametrize("metric", [sy.mse, sy.r2, sy.mcc, sy.brier_score])
def test_long_sums_do_not_depend_on_the_threads(metric, monkeypatch):
    rng = np.random.default_rng(0)
    truth, guess, weights = rng.random((3, 1_200_000))
    inputs = truth > 0.5, guess > 0.5 if metric is sy.mcc else guess
    values = set()
    for threads in ("1", "3"):
        monkeypatch.setenv("STEELYARD_THREADS", threads)
        values.add(metric(*inputs, sample_weight=weights))
    assert len(values) == 1
