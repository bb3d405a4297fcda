"""Totals of resamples, from a table of what each unit adds."""

import numpy as np

from steelyard.summaries.terms import Term, UnitTable


def test_a_value_that_is_not_finite_counts_only_where_its_unit_is_drawn():
    term = Term(2, np.array([0, 0, 0, 1, 1]), np.array([2, np.inf, -np.inf, 3, np.nan]))
    table = UnitTable.of(term, None, np.arange(5), 5)
    drawn = np.array([[3, 0, 0, 2, 0], [1, 2, 0, 1, 1], [0, 0, 5, 0, 0], [0, 1, 1, 3, 0]])
    with np.errstate(invalid="ignore"):
        totals = table.resampled(drawn)
    np.testing.assert_array_equal(totals, [[6, 6], [np.inf, np.nan], [-np.inf, 0], [np.nan, 9]])
