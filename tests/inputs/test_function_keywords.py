"""Which keywords of a plain function are drawn with their rows."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score

import steelyard as sy

ROWS = np.arange(30.0)


def out_of_step(y_true, y_pred, amount):
    return float(np.mean(np.ravel(amount) != y_true))


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, lambda rows: rows[:, None]])
@pytest.mark.parametrize("design", [{}, {"clusters": ROWS // 3}, {"counts": ROWS % 3}])
def test_a_keyword_with_an_entry_a_row_is_drawn_with_its_rows(kind, design):
    for estimate in (sy.interval, sy.bootstrap):
        result = estimate(out_of_step, ROWS, ROWS, amount=kind(ROWS), reps=20, **design)
        assert (result.value, result.high) == (0, 0)


def test_partial_keeps_a_keyword_fixed():
    assert sy.bootstrap(partial(out_of_step, amount=ROWS), ROWS, ROWS, reps=20).low > 0.5


@pytest.mark.parametrize("method", ["bootstrap", "permutation"])
def test_a_keyword_follows_its_rows_in_a_comparison(method):
    def total(y_true, y_pred, amount):
        assert (amount == y_true).all()
        return float(np.mean(y_pred * amount))

    comparison = sy.compare(
        total, ROWS, ROWS * 0 + 1, ROWS * 0, amount=ROWS, method=method, reps=20
    )
    assert comparison.difference == ROWS.mean()


def test_a_list_of_classes_stays_fixed_though_it_is_as_long_as_the_rows():
    truth, guess = [0, 1, 2, 2, 1], [0, 1, 1, 2, 3]
    macro, classes = partial(f1_score, average="macro", zero_division=0), [0, 1, 2, 3, 4]
    estimate = sy.bootstrap(macro, truth, guess, labels=classes, reps=20)
    assert estimate == sy.bootstrap(partial(macro, labels=classes), truth, guess, reps=20)


def test_rows_of_a_keyword_may_differ_in_length():
    def known(y_true, y_pred, options):
        return float(
            np.mean([true in choices for true, choices in zip(y_true, options, strict=True)])
        )

    options = [[row] * (1 + int(row) % 3) for row in ROWS]
    assert sy.bootstrap(known, ROWS, ROWS, options=options, reps=20).low == 1


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_that_is_drawn_keeps_its_columns(library):
    def gap(y_true, y_pred, more):
        return float(np.abs(more["row"].to_numpy() - y_true).max())

    more = library.DataFrame({"row": ROWS})
    assert sy.interval(gap, ROWS, ROWS, more=more, reps=20).high == 0


def test_a_series_that_is_drawn_keeps_its_methods_and_is_indexed_by_position():
    def gap(y_true, y_pred, amount):
        order = np.argsort(y_true)
        return float((amount[order] - y_true[order]).abs().max())

    assert sy.interval(gap, ROWS, ROWS, amount=pd.Series(ROWS), reps=20).high == 0


def test_a_function_keeps_a_keyword_that_is_also_the_name_of_a_design():
    def scaled(y_true, y_pred, counts, repeats=1):
        return float(np.mean(y_pred) * counts * repeats)

    assert sy.bootstrap(scaled, ROWS, ROWS, counts=2, reps=20).value == 29
    assert sy.interval(scaled, ROWS, ROWS, counts=2, repeats=3, reps=20).value == 87
