"""What holds for the value of every declared metric."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from declared_cases import CASES, PLAIN, over

import steelyard as sy

SUMMARISED = {name: case for name, case in CASES.items() if case.summarise}


@over(PLAIN)
def test_is_public_and_documented_with_the_shared_keywords(case):
    assert case.declared.name in sy.__all__
    assert getattr(sy, case.declared.name) is case.function
    assert ">>>" in case.function.__doc__
    assert {"sample_weight", "if_undefined"} <= set(inspect.signature(case.function).parameters)
    assert pickle.loads(pickle.dumps(case.function)) is case.function


@over(CASES)
def test_is_a_float_in_its_range_and_best_for_a_perfect_model(case):
    low, high = case.declared.bounds
    merit = case.declared.merit
    for seed in range(3):
        rows = case.rows(40, seed)
        value = case.value(rows)
        assert type(value) is float
        assert low <= value <= high
        assert merit(case.value(rows, "perfect")) >= merit(value)


@over(CASES)
def test_ignores_row_order(case):
    rows = case.rows()
    shuffled = rows.take(np.random.default_rng(2).permutation(120))
    assert case.value(shuffled) == pytest.approx(case.value(rows), rel=1e-12)


@over(CASES)
def test_integer_weights_equal_repeated_rows(case):
    rows, weights = case.rows(), np.arange(120) % 4
    repeated = rows.take(np.repeat(np.arange(120), weights))
    assert case.value(rows, sample_weight=weights) == pytest.approx(case.value(repeated), rel=1e-12)


@over(CASES)
def test_equal_weights_change_nothing_but_a_sum(case):
    for size in (40, 100, 120):
        rows = case.rows(size)
        expected = case.value(rows) * (0.1 if case.function is sy.sse else 1)
        assert case.value(rows, sample_weight=[0.1] * size) == pytest.approx(expected)


@over(SUMMARISED)
@pytest.mark.parametrize("weighted", [False, True])
def test_summaries_of_parts_add_up_after_pickling(case, weighted):
    rows, weights = case.rows(), np.random.default_rng(3).uniform(0.1, 2, 120)
    # The first part is one row, so it lacks a class.
    parts = [
        case.summarise(
            *case.inputs(rows.take(part)), sample_weight=weights[part] if weighted else None
        )
        for part in np.split(np.arange(120), [1, 50])
    ]
    total = sum(pickle.loads(pickle.dumps(parts)))
    whole = case.value(rows, sample_weight=weights if weighted else None)
    assert case.metric(total) == pytest.approx(whole, rel=1e-11)


@over(PLAIN)
def test_inputs_are_not_modified(case):
    rows, weights = case.rows(30), np.linspace(2, 1, 30)
    before = copy.deepcopy((vars(rows), weights))
    for options in ({}, {"sample_weight": weights}):
        sy.interval(case.metric, *case.inputs(rows), reps=5, **options)
        sy.compare(case.metric, rows.truth, rows.a, rows.b, reps=5, **options)
    np.testing.assert_equal((vars(rows), weights), before)


@over(PLAIN)
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([2, 1, -1], "sample_weight, row 2: -1.0 is negative"),
        ([2, 1, np.nan], "sample_weight, row 2: the value is missing"),
        ([2, np.inf, 1], "sample_weight, row 1: inf is not a finite"),
        ([0, 0, 0], "sample_weight: every weight is 0"),
        ([1, 1], "sample_weight: it has 2 rows"),
    ],
    ids=["negative", "nan", "infinite", "zero", "short"],
)
def test_bad_weights_are_refused(case, weights, message):
    with pytest.raises(sy.InputError, match=message):
        case.value(case.rows(3), sample_weight=weights)


@over(PLAIN)
def test_empty_unequal_and_missing_input_is_refused(case):
    *truth, predictions = case.inputs(case.rows(6))
    with pytest.raises(sy.InputError, match="empty"):
        case.metric(*[[]] * len(case.declared.family.inputs))
    gap = (
        [None] * np.size(predictions[0])
        if np.ndim(predictions[0]) and not isinstance(predictions, list)
        else None
    )
    with pytest.raises(sy.InputError, match=r"row 4: .*missing"):
        case.metric(*truth, [*predictions[:4], gap, predictions[5]])
    if truth:
        with pytest.raises(sy.InputError, match=r"5 .* 6|6 .* 5"):
            case.metric(*truth, predictions[:5])


@over(PLAIN)
def test_a_misspelt_keyword_gets_a_suggestion(case):
    with pytest.raises(TypeError, match="Did you mean 'sample_weight'"):
        case.value(case.rows(6), sample_weights=[1] * 6)
