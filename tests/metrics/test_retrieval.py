"""Retrieval metrics against trec_eval, and their baselines against every order."""

from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import pytrec_eval

import steelyard as sy
from steelyard.metrics.registry import measure

pytestmark = pytest.mark.slow


METRICS = sy.ndcg, sy.mrr, sy.mean_average_precision, sy.recall_at_k, sy.precision_at_k, sy.hit_rate
TREC_NAMES = {
    "ndcg": (sy.ndcg, None),
    "ndcg_cut_3": (sy.ndcg, 3),
    "ndcg_cut_10": (sy.ndcg, 10),
    "recip_rank": (sy.mrr, None),
    "map": (sy.mean_average_precision, None),
    "map_cut_5": (sy.mean_average_precision, 5),
    "recall_5": (sy.recall_at_k, 5),
    "set_recall": (sy.recall_at_k, None),
    "P_10": (sy.precision_at_k, 10),
    "set_P": (sy.precision_at_k, None),
    "success_1": (sy.hit_rate, 1),
    "success_5": (sy.hit_rate, 5),
}
QRELS = {"a": {"x": 2, "y": 0}, "b": {"y": 1, "z": 1}, "c": {"x": 1}}
RUN = {"c": {"x": 0.1, "y": 0.2, "z": 0.3}, "a": {"x": 2, "y": 1}, "b": {"x": 5, "z": 4}}
# The first relevant documents are at ranks 1, 2 and 3.
MRR = (1 + 1 / 2 + 1 / 3) / 3


def drawn(rng, queries, values):
    def documents():
        return rng.choice(25, rng.integers(1, 20), replace=False)

    return {f"q{q}": {f"d{d}": rng.choice(values).item() for d in documents()} for q in queries}


@pytest.mark.parametrize("seed", range(12))
def test_equals_trec_eval_with_ties_grades_and_missing_queries(seed):
    rng, level = np.random.default_rng(seed), 1 + seed % 2
    qrels = drawn(rng, range(12), [-1, 0, 0, 0, 0, 1, 2, 3])
    qrels["q3"] = dict.fromkeys(qrels["q3"], 0)
    run = drawn(rng, range(2, 15), np.arange(-2, 2 + 9 * seed) / 4)
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES), level).evaluate(run)
    report = sy.retrieval_report(qrels, run, relevant_from=level)
    for name, (metric, k) in TREC_NAMES.items():
        expected = sum(scores[name] for scores in theirs.values()) / len(qrels)
        options = {} if metric is sy.ndcg else {"relevant_from": level}
        assert metric(qrels, run, k=k, **options) == pytest.approx(expected, abs=1e-12), name
        if k and seed < 2:
            assert report[name].value == pytest.approx(expected, abs=1e-12)


def test_equal_scores_go_by_id_as_text_and_near_ones_do_not():
    qrels = {"q": {"d10": 1}}
    tied = {"q": {"d10": 0.0, "d9": -0.0, "d2": 0.0}}
    assert (sy.ndcg(qrels, tied, k=10), sy.mrr(qrels, tied)) == (0.5, 1 / 3)
    assert sy.mrr(qrels, {"q": {"d10": 1 + 1e-12, "d9": 1.0}}) == 1
    assert sy.mrr(qrels, {"q": {"d10": np.inf, "d9": 1.0, "d2": -np.inf}}) == 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [None, 2, 9])
def test_the_baseline_is_the_mean_over_all_orders(metric, k):
    for grades in ({"a": 3, "c": 1, "d": 0, "lost": 2}, {"lost": 1}, dict.fromkeys("abcde", 1)):
        orders = [list(order) for order in permutations("abcde")]
        chosen = measure(metric, k=k)
        baseline = chosen.baseline(chosen.read([grades], orders[:1]).summary)
        assert baseline == pytest.approx(metric([grades] * len(orders), orders, k=k))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_frames_are_read_by_their_columns(frame):
    def table(nested, *names):
        rows = [(q, d, float(v)) for q, values in nested.items() for d, v in values.items()]
        return frame(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)))

    qrels = table(QRELS, "qid", "docno", "label")
    run = table(RUN, "query", "document", "score")
    assert sy.mrr(qrels, run) == pytest.approx(MRR)
    assert sy.retrieval_report(qrels, {"one": run})["mrr[model=one]"].value == pytest.approx(MRR)
    assert sy.mrr(qrels, table(RUN, "query", "document", "rank")) == pytest.approx(2.5 / 3)


def test_lists_sets_and_integer_ids():
    assert sy.mrr({1: {7}, 2: [8], 3: []}, {"1": ["7"], 2: np.array([9, 8]), 3: [1]}) == 0.75
    assert sy.mrr([[7], [8]], np.array([[7, 1], [9, 8]])) == 0.75


def test_a_series_goes_by_its_index_and_a_list_by_the_order_of_the_judgments():
    qrels = {2: ["x"], 0: ["y"], 1: ["z"]}
    listed = [["x"], ["y"], ["y", "z"]]
    indexed = pd.Series([["y"], ["y", "z"], ["x"]])
    report = sy.retrieval_report(qrels, {"a": np.array(listed, object), "b": indexed})
    assert report["mrr[model=a]"].value == report["mrr[model=b]"].value == 2.5 / 3
    assert sy.mrr(qrels, listed, sample_weight=pd.Series([0, 1, 0])) == 0.5
    assert sy.mrr([["x"], ["y"]], [[], []]) == 0


def test_weights_groups_and_clusters_follow_the_ids():
    weights = {"c": 3, "b": 0, "a": 1}
    for given in (weights, pd.Series(weights), [1, 0, 3]):
        assert sy.mrr(QRELS, RUN, sample_weight=given) == pytest.approx(0.5)
    kinds = {"c": "odd", "b": "even", "a": "odd", "unjudged": "odd"}
    for groups in (kinds, {"kind": kinds}, ["odd", "even", "odd"]):
        report = sy.retrieval_report(QRELS, RUN, groups=groups, clusters={"a": 1, "b": 2, "c": 3})
        assert report["mrr[group=odd]"].value == pytest.approx(2 / 3)
    with pytest.raises(sy.InputError, match="clusters: it lacks the judged query 'b'"):
        sy.interval(sy.mrr, QRELS, RUN, clusters={"a": 1, "c": 1})


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [
        (QRELS, {"a": ["x", "y", "x"]}, "document 'x' is listed twice for query 'a'"),
        (QRELS, {"a": {"x": np.nan}}, "y_pred: in query 'a', the value is missing"),
        (QRELS, {"a": {"x": "high"}}, "'high' is not a number"),
        (QRELS, {"a": {"x", "y"}}, "a set has no order"),
        (QRELS, {"A": ["x"]}, "none of its queries is judged"),
        (QRELS, {"a": "x"}, "'x' is not a mapping"),
        (QRELS, None, "y_pred: it is missing"),
        ({"a": {}}, RUN, "y_true: it is empty"),
        ({1: ["x"], "1": ["y"]}, {1: ["x"]}, "query '1' is listed twice"),
        ([[1, 0]], [[0.9, 0.2]], "0.9 is not an id"),
        (pd.DataFrame({"query": ["a"], "doc": ["x"], "score": [1]}), RUN, "no column 'relevance'"),
    ],
)
def test_bad_input_is_refused(qrels, run, message):
    with pytest.raises(sy.InputError, match=message):
        sy.ndcg(qrels, run)


def test_each_spelling_names_one_number():
    report = sy.retrieval_report(QRELS, RUN, metrics=["MRR@2", "P@1"])
    assert report["mrr"].value == pytest.approx(MRR)
    assert report["mrr@2"].value == report["mrr[k=2]"].value == 0.5
    assert report["map"].value == pytest.approx((1 + 1 / 4 + 1 / 3) / 3)
    assert report["mAP"].metric == "mean_average_precision"
    assert report["ndcg"].at == report["nDCG@10"].at == {"k": 10}
    assert report["ndcg[k=none]"].at == {}
    assert report["R@100"].value == report["recall@100"].value == pytest.approx(2.5 / 3)
    assert report["P@10"].value == report["precision@10"].value == pytest.approx(0.1)
    assert report.check("hit_rate@1 >= 0.33") == []
    with pytest.raises(sy.InputError, match=r"has 'precision@1', 'precision@10'\. Name one"):
        report.check("precision_at_k >= 0.2")
    (failure,) = report.check("precision_at_k[k=*] >= 0.2")
    assert "precision@10 is 0.1000" in failure
    with pytest.raises(sy.InputError, match="k is given twice"):
        report.check("ndcg@5[k=3] > 0")
    with pytest.raises(sy.InputError, match="k: 0 is not a whole number"):
        report.check("ndcg@0 > 0")


def test_a_rival_that_lacks_queries_lets_no_gate_pass():
    runs = {"new": RUN, "old": {"a": RUN["a"], "other": {"x": 1}}}
    report = sy.retrieval_report(QRELS, runs)
    assert report["mrr[model=old]"].value == pytest.approx(1 / 3)
    assert report["missing_queries[model=old]"].value == 2
    # Of the seven results of the new run, x for b and y and z for c have no judgment.
    assert report["unjudged_share[model=new]"].value == pytest.approx(3 / 7)
    codes = {(finding.code, finding.model) for finding in report.findings}
    assert {("items-scored-zero", "old"), ("unjudged-queries", "old")} <= codes
    assert ("unjudged-results", "new") in codes
    (failure,) = report.check("mrr[model=new, against=old] > 0")
    assert "no gate passes on such evidence" in failure


def test_training_runs_are_averaged():
    perfect = {"a": ["x"], "b": ["y"], "c": ["x"]}
    for runs in (sy.Runs([RUN, perfect]), {"model": sy.Runs([RUN, perfect])}):
        assert sy.retrieval_report(QRELS, runs)["mrr"].value == pytest.approx((MRR + 1) / 2)


def test_a_run_that_lacks_its_worst_queries_passes_no_gate():
    qrels = {f"q{i}": ["a"] for i in range(60)}
    whole = {f"q{i}": list("abcd" if i % 2 else "dcba") for i in range(60)}
    best = {query: order for query, order in whole.items() if order[0] == "a"}
    assert sy.retrieval_report(qrels, whole).check("ndcg@10[against=baseline] better")
    assert sy.retrieval_report(qrels, best).check("ndcg@10[against=baseline] better")
    found_nothing = {query: best.get(query, []) for query in whole}
    assert sy.retrieval_report(qrels, found_nothing).check("ndcg@10 >= 0.5") == []


def test_a_certain_hit_has_a_baseline_of_exactly_one():
    report = sy.retrieval_report(
        {"q": ["3", "8"]}, {"q": list(map(str, range(500)))}, metrics="hit_rate"
    )
    assert report["hit_rate"].baseline == 1


def test_precision_with_one_relevant_document_can_still_name_a_winner():
    qrels = {f"q{query}": ["right"] for query in range(100)}
    a, b = ({f"q{q}": ["right" if q < hits else "wrong"] for q in range(100)} for hits in (70, 55))
    test = sy.compare(sy.precision_at_k, qrels, a, b, k=10)
    assert test.difference == pytest.approx(0.015)
    # McNemar's exact test of 15 queries to 0 gives 2 ** -14.
    assert test.p_value < 0.001
    assert sy.interval(sy.precision_at_k, qrels, a, k=10).high <= 0.1
