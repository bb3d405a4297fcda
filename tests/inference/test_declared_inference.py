"""What holds for the intervals and comparisons of every declared metric."""

import pickle

import numpy as np
import pytest
from declared_cases import CASES, PLAIN, designs, over

import steelyard as sy
from steelyard.inference.estimation import Estimator
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import measure


@over(CASES)
@pytest.mark.parametrize("estimate", [sy.bootstrap, sy.interval])
def test_bounds_are_in_range_with_weights_and_clusters(case, estimate):
    rows, (least, most) = case.rows(), case.declared.bounds
    for design in designs(120):
        found = estimate(case.metric, *case.inputs(rows), reps=100, **design)
        assert found.value == pytest.approx(case.value(rows, sample_weight=design["sample_weight"]))
        assert least <= found.low < found.high <= most
        assert found.low <= found.value <= found.high or estimate is sy.bootstrap
        assert pickle.loads(pickle.dumps(found)) == found
        if any(column is not None for column in design.values()):
            assert found.reps == 100


@over(CASES)
@pytest.mark.parametrize("method", ["auto", "bootstrap", "permutation"])
def test_comparison_runs_with_weights_and_clusters(case, method):
    rows = case.rows(60)
    for design in designs(60):
        found = sy.compare(
            case.metric, rows.truth, rows.a, rows.b, method=method, reps=60, **design
        )
        a, b = (case.value(rows, model, sample_weight=design["sample_weight"]) for model in "ab")
        assert found.difference == pytest.approx(a - b)
        assert found.low <= found.difference <= found.high
        assert 0 < found.p_value <= 1
        assert found.method != "auto"
        assert pickle.loads(pickle.dumps(found)) == found


@over(PLAIN)
def test_a_model_against_itself_differs_by_nothing(case):
    rows = case.rows(60)
    for design in designs(60):
        for method in ("auto", "bootstrap", "permutation"):
            found = sy.compare(
                case.metric, rows.truth, rows.a, rows.a, method=method, reps=10, **design
            )
            assert (found.difference, found.p_value) == (0, 1)


@over(PLAIN)
def test_a_closed_form_test_is_antisymmetric_or_refused(case):
    rows = case.rows()
    for method in ("delong", "mcnemar", "t"):

        def compare(a, b, method=method, **design):
            return sy.compare(case.metric, rows.truth, a, b, method=method, **design)

        for design in list(designs(120))[1:]:
            with pytest.raises(sy.InputError, match="assumes independent, unweighted rows"):
                compare(rows.a, rows.b, **design)
        try:
            forth = compare(rows.a, rows.b)
        except sy.InputError as refusal:
            refused = refusal.argument
        else:
            back, refused = compare(rows.b, rows.a), "method"
            assert (forth.low, forth.p_value) == pytest.approx((-back.high, back.p_value))
            assert compare(rows.a, rows.a).p_value == 1
        assert refused == "method"


@over(CASES)
def test_a_perfect_score_on_twenty_rows_keeps_some_width(case):
    rows, (least, most) = case.rows(20), case.declared.bounds
    for design in designs(20):
        found = sy.interval(case.metric, *case.inputs(rows, "perfect"), reps=100, **design)
        assert least <= found.low <= found.value <= found.high <= most
        assert found.high - found.low > 1e-3


@over(CASES)
def test_a_group_reads_as_its_subset_does(case):
    rows, groups = case.rows(), np.arange(120) % 2
    for design in designs(120):
        chosen = measure(case.function, sample_weight=design["sample_weight"], **case.options)
        sample = chosen.read(rows.truth, rows.a)
        estimator = Estimator(Settings(reps=50), design["clusters"])
        found = estimator.read_groups(sample, groups, chosen)[1].estimate
        members = np.flatnonzero(groups == 1)
        own = {name: None if each is None else each[members] for name, each in design.items()}
        alone = sy.interval(case.metric, *case.inputs(rows.take(members)), reps=50, **own)
        assert vars(found) == pytest.approx(vars(alone))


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
    # Enough rows and resamples for several blocks to run at once.
    rows = case.rows(100).take(np.arange(1500) % 100)
    options = {"sample_weight": np.linspace(1, 2, 1500), "reps": 400}
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("STEELYARD_THREADS", threads)
        estimate = sy.interval(case.metric, *case.inputs(rows), **options)
        results.append((estimate, sy.compare(case.metric, rows.truth, rows.a, rows.b, **options)))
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
