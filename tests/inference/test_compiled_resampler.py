"""The compiled resampler has the distribution of plain row resampling."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

import steelyard as sy
from steelyard.inference import bootstrap, draws
from steelyard.inference.settings import Settings
from steelyard.metrics.registry import measure
from steelyard.summaries import drawn_steps
from steelyard.summaries.sample import Units

pytestmark = pytest.mark.slow


UNLIKELY = 1e-4


@pytest.fixture
def compiled(monkeypatch):
    """Send even tiny samples through the compiled loops."""
    monkeypatch.setattr(draws, "FEW_ROWS", 0)
    monkeypatch.setitem(draws.drawer.__kwdefaults__, "few_cells", 0)
    monkeypatch.setattr(drawn_steps, "COMPILE_FROM", 0)


def resampled_values(metric, truth, scores, reps, **options):
    chosen = measure(metric, **options)
    plan = bootstrap.plan([chosen.read(truth, scores)])
    assert isinstance(plan.draw, draws.PoissonDrawer)
    return np.concatenate(list(bootstrap.resample(plan, Settings(reps), chosen.values)))


def assert_follows(observed, chances):
    assert set(observed) <= set(chances)
    total = sum(observed.values())
    counts = [observed[outcome] for outcome in chances]
    assert stats.chisquare(counts, [total * p for p in chances.values()]).pvalue > UNLIKELY


def pair_share(truth, scores):
    pairs = [
        (scores[i] > scores[j]) + (scores[i] == scores[j]) / 2
        for i, j in itertools.product(np.flatnonzero(truth), np.flatnonzero(~truth))
    ]
    return np.mean(pairs) if pairs else np.nan


def test_counts_of_a_small_sample_are_multinomial():
    sizes = np.array([1, 3, 2])
    drawn = draws.PoissonDrawer(sizes)(np.random.default_rng(0), 300_000)
    outcomes = [c for c in itertools.product(range(7), repeat=3) if sum(c) == 6]
    chances = {c: stats.multinomial.pmf(c, 6, sizes / 6) for c in outcomes}
    assert_follows(Counter(map(tuple, drawn.tolist())), chances)


@pytest.mark.usefixtures("compiled")
def test_roc_auc_of_a_small_sample_matches_the_enumeration_of_all_resamples():
    truth, scores = np.array([True, False, True, False, False]), np.array([3, 3, 2, 1, 1])
    resamples = map(list, itertools.product(range(5), repeat=5))
    every = Counter(f"{pair_share(truth[rows], scores[rows]):.9f}" for rows in resamples)
    values = resampled_values(sy.roc_auc, truth, scores, 30_000)
    assert_follows(Counter(f"{v:.9f}" for v in values), {v: n / 5**5 for v, n in every.items()})


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(sy.roc_auc, roc_auc_score), (sy.average_precision, average_precision_score)],
)
def test_heavily_tied_scores_resample_as_their_rows_do(ours, theirs):
    rng = np.random.default_rng(1)
    truth = rng.random(600) < 0.2
    scores = np.round(rng.normal(size=600) + truth)
    plain = [theirs(truth[rows], scores[rows]) for rows in rng.integers(600, size=(1000, 600))]
    assert stats.ks_2samp(resampled_values(ours, truth, scores, 10_000), plain).pvalue > UNLIKELY


def test_long_runs_of_single_rows_get_binomial_counts():
    rows = 4000
    drawn = draws.PoissonDrawer(np.ones(rows, int))(np.random.default_rng(5), 1500)
    assert (drawn.sum(axis=1) == rows).all()
    law = stats.binom(rows, 1 / rows)
    chances = {**{k: law.pmf(k) for k in range(8)}, 8: law.sf(7)}
    assert_follows(Counter(dict(enumerate(np.bincount(np.minimum(drawn.ravel(), 8))))), chances)
    neighbours = np.corrcoef(drawn[:, :-1].ravel(), drawn[:, 1:].ravel())[0, 1]
    assert neighbours == pytest.approx(-1 / (rows - 1), abs=4 / drawn.size**0.5)


def test_cells_of_any_size_get_binomial_counts():
    sizes = np.array([1, 2, 63, 64, 65, 4095, 4096, 300_001, 20_000_000, 1, 1])
    rows, reps = sizes.sum(), 5000
    drawn = draws.PoissonDrawer(sizes)(np.random.default_rng(2), reps)
    assert (drawn.sum(axis=1) == rows).all()
    spread = np.random.default_rng(3).random(reps)
    for size, counts in zip(sizes, drawn.T, strict=True):
        law = stats.binom(rows, size / rows)
        uniform = law.cdf(counts - 1) + spread * law.pmf(counts)
        assert stats.kstest(uniform, "uniform").pvalue > UNLIKELY


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_compiled_resample_equals_the_metric_on_the_rows_drawn(decimals, weighted):
    rng = np.random.default_rng(4)
    truth = rng.random(200) < 0.3
    scores = np.round(rng.normal(size=200) + truth, decimals)
    weights = rng.random(200) if weighted else None
    drawn = draws.PoissonDrawer(np.ones(200, int))(rng, 3)
    for ours, theirs in (
        (sy.roc_auc, roc_auc_score),
        (sy.average_precision, average_precision_score),
    ):
        chosen = measure(ours, sample_weight=weights)
        tally, _ = chosen.read(truth, scores).tally(Units(200, lambda chunk: np.arange(200)))
        values = chosen.values(tally(drawn))
        totals = drawn if weights is None else drawn * weights
        assert values == pytest.approx([theirs(truth, scores, sample_weight=w) for w in totals])
