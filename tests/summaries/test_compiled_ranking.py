"""The compiled path for many rows, sent small inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steelyard.summaries import ranking

scores = st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 0.5, 2.0, np.inf]) | st.floats(-3, 3, width=32)
close = st.integers(-9, 9).map(lambda steps: 1 + steps * 2.0**-52) | st.floats(allow_nan=False)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(rows=st.lists(st.tuples(st.booleans(), scores), min_size=2, max_size=60))
def test_steps_count_the_rows_at_and_above_each_positive_score(dtype, rows):
    positive, values = np.array([r[0] for r in rows]), np.array([r[1] for r in rows], dtype)
    steps = ranking._rank_compiled(positive, values)
    levels = sorted(set(values[positive]), reverse=True)
    assert steps.scores.tolist() == levels
    assert steps.tp.tolist() == [0, *((values[positive] >= level).sum() for level in levels)]
    assert steps.fp.tolist() == [0, *((values[~positive] >= level).sum() for level in levels)]
    assert steps.fp_above.tolist() == [0, *((values[~positive] > level).sum() for level in levels)]
    assert steps.negatives == (~positive).sum()


@given(rows=st.lists(st.tuples(st.booleans(), scores | close), min_size=1, max_size=60))
def test_rows_rise_with_their_scores_however_close(rows):
    chosen, values = np.array([r[0] for r in rows]), np.array([r[1] for r in rows])
    order = ranking.rising(values, chosen)
    assert sorted(order) == np.flatnonzero(chosen).tolist()
    assert values[order].tolist() == sorted(values[chosen])
