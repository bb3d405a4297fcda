"""Populations of queries whose true scores pytrec_eval gives, for the coverage benchmark."""

from functools import cache, partial

import numpy as np
import pytrec_eval
from scipy import stats

import steelyard as sy

QUERIES, CANDIDATES, RETRIEVED = 3000, 150, 40
NAMES = "ndcg_cut_10", "recip_rank", "map", "recall_100", "P_10", "success_5"


@cache
def population(is_sparse):
    """Judgments, a run, a worse one, and each run's scores (queries × metrics).

    Sparse judgments know one relevant document, as in MS MARCO. The others are graded.
    """
    rng = np.random.default_rng(0)
    shape = QUERIES, CANDIDATES
    relevant = (rng.random(shape) < rng.beta(1, 12, (QUERIES, 1))) & (not is_sparse)
    grades = relevant * rng.integers(1, 4, shape)
    grades[:, 0] = 1
    ease = rng.gamma(3, 0.7 if is_sparse else 0.2, (QUERIES, 1))
    qrels = [{f"d{d}": int(row[d]) for d in np.flatnonzero(row)} for row in grades]
    shared, runs = rng.normal(size=shape), []
    for skill in (1, 0.85):
        order = np.argsort(-rng.normal(skill * ease * grades + 0.8 * shared, 0.6))[:, :RETRIEVED]
        runs.append([{f"d{d}": -float(rank) for rank, d in enumerate(top)} for top in order])
    evaluator = pytrec_eval.RelevanceEvaluator({str(q): v for q, v in enumerate(qrels)}, set(NAMES))
    each = (evaluator.evaluate({str(q): v for q, v in enumerate(run)}) for run in runs)
    scores = [[[run[str(q)][name] for name in NAMES] for q in range(QUERIES)] for run in each]
    return np.array(qrels), *map(np.array, runs), np.array(scores)


def trial(is_sparse, size, rng):
    qrels, a, b, scores = population(is_sparse)
    rows, (of_a, of_b) = rng.integers(QUERIES, size=size), scores.mean(axis=1)
    a, b, swapped = a[rows], b[rows], rng.random(size) < 0.5
    # Two runs that toss a coin for each other's results are equally good.
    alike = {"a": np.where(swapped, b, a), "b": np.where(swapped, a, b)}
    apart, level = (
        sy.retrieval_report(qrels[rows], runs, metrics="success_5")
        for runs in ({"a": a, "b": b}, alike)
    )
    t_tests, claims = stats.ttest_rel(*scores[:, rows]).pvalue, {}
    for name, value, gap, t_test in zip(NAMES, of_a, of_a - of_b, t_tests, strict=True):
        alone, test = apart[f"{name}[model=a]"], apart[f"{name}[model=a, against=b]"]
        claims |= {
            name: ("covers", alone.low <= value <= alone.high),
            f"{name}, difference": ("covers", test.low <= gap <= test.high),
            f"{name}, equal runs": (
                "false alarm",
                level[f"{name}[model=a, against=b]"].p_value < 0.05,
            ),
            f"{name}, our test": ("power", test.p_value < 0.05),
            f"{name}, paired t test": ("power", t_test < 0.05),
        }
    return claims


def shuffled(is_sparse, rng):
    qrels, run, *_ = population(is_sparse)
    rows = rng.integers(QUERIES, size=50)
    report = sy.retrieval_report(qrels[rows], [rng.permutation(list(top)) for top in run[rows]])
    return {"nDCG@10": ("false alarm", report["ndcg[against=baseline]"].p_value < 0.05)}


SCENARIOS = {
    f"Retrieval, {size} queries, {kind} judgments": partial(trial, kind == "sparse", size)
    for size in (50, 300)
    for kind in ("sparse", "graded")
}
SCENARIOS |= {
    f"Retrieval, a random order, {kind} judgments": partial(shuffled, kind == "sparse")
    for kind in ("sparse", "graded")
}
