"""The NumPy path and the compiled path of the ranking, both held against a plain sort."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from steelyard.summaries import ranking

pytestmark = pytest.mark.slow


def any_bits(dtype):
    def draw(rng, rows):
        values = np.frombuffer(rng.bytes(rows * np.dtype(dtype).itemsize), dtype).copy()
        values[values != values] = 0
        return values

    return draw


def extremes(dtype):
    if np.dtype(dtype).kind == "f":
        limits = np.finfo(dtype)
        sizes = np.array([0, limits.smallest_subnormal, limits.tiny, 1, limits.max, np.inf], dtype)
        values = np.concatenate([sizes, -sizes])
    else:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = np.array([least, least + 1, 0, 1, most // 2, most // 2 + 1, most - 1, most], dtype)
    return lambda rng, rows: rng.choice(values, rows)


def piled(rng, rows):
    return 1 / (1 + np.exp(-20 * rng.normal(size=rows)))


def nested(rng, rows):
    """Crowds inside crowds, at every scale of the key."""
    return rng.integers(2**62, size=rows) >> rng.integers(63, size=rows)


SCORES = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "rising": lambda rng, rows: np.sort(rng.normal(size=rows)),
    "falling": lambda rng, rows: np.sort(rng.normal(size=rows))[::-1],
    "strided": lambda rng, rows: rng.normal(size=(rows, 3)).astype(np.float32)[:, 1],
    "big-endian": lambda rng, rows: rng.normal(size=rows).astype(">f8"),
    "constant": lambda rng, rows: np.full(rows, 0.25),
    "rounded": lambda rng, rows: rng.normal(size=rows).round(1),
    "piled": piled,
    "piled float32": lambda rng, rows: piled(rng, rows).astype(np.float32),
    "neighbours": lambda rng, rows: 1 + rng.integers(-rows, rows, rows) * 2.0**-52,
    "outliers": lambda rng, rows: np.where(
        rng.random(rows) < 0.02, any_bits("f8")(rng, rows), 1 + rng.random(rows) * 1e-11
    ),
    "nested": nested,
    "large integers": lambda rng, rows: 2**62 + rng.integers(rows, size=rows),
    "booleans": lambda rng, rows: rng.random(rows) < 0.5,
    "long double": lambda rng, rows: 1 + rng.integers(99, size=rows) * np.finfo("g").eps,
    **{
        f"{kind.__name__} {dtype}": kind(dtype)
        for kind in (any_bits, extremes)
        for dtype in ("f2", "f4", "f8", "i1", "i4", "i8", "u2", "u4", "u8")
    },
}
# Rows, the share of positives, and threads. The last case has several blocks.
CASES = [(1, 1, 1), (2, 0, 2), (7, 0.5, 1), (300, 1, 3), (2000, 0.02, 2), (70_001, 0.5, 5)]


def compile_from(rows, monkeypatch):
    monkeypatch.setattr(ranking, "COMPILE_FROM", rows)
    monkeypatch.setattr(ranking, "COMPILE_WEIGHTED_FROM", rows)
    monkeypatch.setattr(ranking.PAYBACK, "seconds_lost", np.inf)


@pytest.fixture(params=["numpy", "compiled"])
def path(request, monkeypatch):
    compile_from(0 if request.param == "compiled" else 10**9, monkeypatch)


def plain_cells(levels, positive, scores):
    above, reached = (
        len(levels) - np.searchsorted(levels[::-1], scores, side) for side in ("right", "left")
    )
    return above + np.where(positive, 2 * len(levels) + 1, (reached > above) * (len(levels) + 1))


def falling(scores):
    """The distinct scores, by Python's own sort."""
    return np.array(sorted(set(scores.tolist()), reverse=True), scores.dtype)


def check_steps(steps, positive, scores, weights):
    levels = falling(scores[positive])

    def flagged(rows, side):
        order = np.argsort(scores[rows])
        from_the_top = np.append(0, weights[rows][order[::-1]].cumsum())
        passed = np.searchsorted(scores[rows][order], levels, side)
        return from_the_top[np.append(0, len(order) - passed)]

    assert np.array_equal(steps.scores, levels)
    assert steps.scores.dtype.newbyteorder("=") == scores.dtype.newbyteorder("=")
    assert np.array_equal(steps.tp, flagged(positive, "left"))
    assert np.array_equal(steps.fp, flagged(~positive, "left"))
    assert np.array_equal(steps.fp_above, flagged(~positive, "right"))
    assert (steps.fp_above is steps.fp) == np.array_equal(steps.fp_above, steps.fp)
    assert steps.negatives == weights[~positive].sum()
    assert steps.negatives_at_infinity == weights[~positive & (scores == np.inf)].sum()


@pytest.mark.parametrize("kind", SCORES)
def test_steps_and_cells_agree_with_a_plain_sort(kind, path, monkeypatch):
    rng = np.random.default_rng(list(kind.encode()))
    for rows, share, threads in CASES:
        monkeypatch.setenv("STEELYARD_THREADS", str(threads))
        positive, scores = (rng.random(2 * rows) < share)[::2], SCORES[kind](rng, rows)
        # Quarters add up without rounding, in any order.
        weights = (rng.integers(9, size=2 * rows) / 4)[::2]
        check_steps(ranking.rank(positive, scores), positive, scores, np.ones(rows))
        check_steps(ranking.weigh(positive, scores, weights), positive, scores, weights)

        levels, cells = ranking.place(positive, scores)
        assert np.array_equal(levels, falling(scores[positive]))
        assert np.array_equal(cells, plain_cells(levels, positive, scores))

        # A chunk meets some of the levels of all the chunks, down to the lowest.
        some, chunk = levels[::-3][::-1], slice(rows // 2, None)
        assert np.array_equal(
            ranking.cells_among(some, positive[chunk], scores[chunk]),
            plain_cells(some, positive[chunk], scores[chunk]),
        )


@pytest.mark.parametrize(("of_levels", "of_scores"), [("f8", "f4"), ("f4", "f8"), ("f8", "i8")])
def test_a_chunk_may_have_another_type_than_the_levels(of_levels, of_scores, path):
    levels, scores = np.array([2, 0.1], of_levels), np.array([3, 2, 2, 1, 0], of_scores)
    positive = np.array([False, True, False, False, False])
    assert ranking.cells_among(levels, positive, scores).tolist() == [0, 5, 3, 1, 2]


def test_rounded_sums_of_weights_rise_and_do_not_depend_on_threads(monkeypatch):
    rng = np.random.default_rng(0)
    compile_from(rows := 630_000, monkeypatch)
    positive, scores = rng.random(rows) < 0.3, rng.normal(size=rows).astype(np.float32)
    weights = rng.lognormal(sigma=8, size=rows)
    results = []
    for threads in "1", "2", "7":
        monkeypatch.setenv("STEELYARD_THREADS", threads)
        steps = ranking.weigh(positive, scores, weights)
        alarms = np.append(np.column_stack([steps.fp_above, steps.fp]), steps.negatives)
        assert (np.diff(alarms) >= 0).all()
        assert (np.diff(steps.tp) >= 0).all()
        results.append(np.append(alarms, steps.tp).tobytes())
    assert results[0] == results[1] == results[2]
    assert steps.negatives == pytest.approx(weights[~positive].sum(), rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extra_memory_is_within_three_times_the_input(dtype, monkeypatch):
    monkeypatch.setenv("STEELYARD_THREADS", "1")
    compile_from(rows := 2_100_000, monkeypatch)
    rng = np.random.default_rng(0)
    positive, scores = rng.random(rows) < 0.5, rng.random(rows).astype(dtype)
    ranking.rank(positive, scores)
    tracemalloc.start()
    ranking.rank(positive, scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * (positive.nbytes + scores.nbytes)


def test_no_result_depends_on_the_work_that_came_before(monkeypatch):
    rng, rows = np.random.default_rng(0), 2 * ranking.COMPILE_FROM
    given = rng.random(rows) < 0.3, rng.normal(size=rows).round(4)
    weights, results = rng.lognormal(size=rows), []
    for seconds in -np.inf, np.inf:
        monkeypatch.setattr(ranking.PAYBACK, "seconds_lost", seconds)
        both = ranking.rank(*given), ranking.weigh(*given, weights)
        results.append([np.r_[steps.tp, steps.fp, steps.fp_above, steps.scores] for steps in both])
    np.testing.assert_array_equal(*results)


def test_one_job_on_a_million_rows_does_not_import_numba():
    code = """
import sys
import numpy as np
from steelyard.summaries.ranking import cells_among, place, rank, weigh
positive, scores = np.ones(10**6, bool), np.arange(1e6)
rank(positive, scores), weigh(positive, scores, scores)
cells_among(place(positive, scores)[0], positive, scores)
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
