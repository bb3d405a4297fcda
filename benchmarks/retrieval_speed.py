"""Retrieval against pytrec_eval, from files and in a new process, and spans against seqeval."""

import compileall
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from seqeval.metrics import f1_score
from speed import check_same, race, show

import steelyard as sy

QUERIES, DOCUMENTS, JUDGED, SENTENCES = 7_000, 1_000, 20, 100_000
NAMES = {
    "ndcg": "ndcg_cut_10",
    "mrr": "recip_rank",
    "mean_average_precision": "map",
    "recall_at_k": "recall_100",
    "precision_at_k": "P_10",
}
PEER = """
import json, sys, pytrec_eval
_, qrels, run, *names = sys.argv
evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open(qrels)), set(names))
scores = evaluator.evaluate(pytrec_eval.parse_run(open(run))).values()
print(json.dumps([sum(query[name] for query in scores) / len(scores) for name in names]))
"""
# A child's peak memory starts at its parent's, so a small process stands between.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
"""


def measured(*command, runs=2):
    """The least time, processor time and peak memory of a Python command, and its JSON."""
    line = [sys.executable, "-c", METER, sys.executable, *command]
    each = [subprocess.run(line, capture_output=True, check=True) for _ in range(runs)]
    costs = np.array([ran.stderr.split()[-3:] for ran in each], float)
    return costs.min(axis=0), json.loads(each[0].stdout)


def write_files(qrels, run):
    rng = np.random.default_rng(0)
    query, place = np.divmod(np.arange(QUERIES * DOCUMENTS), DOCUMENTS)
    # Scores tie now and then, and also differ in single precision, which pytrec_eval uses.
    scores = -np.sort(-rng.normal(12, 2, (QUERIES, DOCUMENTS)).round(4)).ravel()
    table = pl.DataFrame({"query": query, "document": rng.permutation(len(query))})
    table = table.with_columns(zero=0, rank=place + 1, score=scores, tag=pl.lit("bm25"))
    form = {"separator": " ", "include_header": False}
    table.select("query", pl.lit("Q0"), "document", "rank", "score", "tag").write_csv(run, **form)
    judged = table.filter(rng.random(len(query)) < JUDGED / 7.5 / (place + 1))
    grades = pl.Series("grade", rng.integers(4, size=len(judged)))
    judged.select("query", "zero", "document", grades).write_csv(qrels, **form)


def retrieval():
    # An installed package has its bytecode, as the peer does.
    compileall.compile_dir(Path(sy.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "qrels.txt"), Path(folder, "run.txt")
        write_files(*paths)
        ours, report = measured("-m", "steelyard", "retrieve", *paths, "--json")
        theirs, expected = measured("-c", PEER, *paths, *NAMES.values())
    values = {row["metric"]: row["value"] for row in report["results"]}
    check_same([values[name] for name in NAMES], expected)
    work = f"A whole report from TREC files of {QUERIES:,} queries × {DOCUMENTS:,} documents"
    show(work, theirs[0] / ours[0], "the speed of pytrec_eval", least=3)
    show("The same, by processor time", theirs[1] / ours[1], "the speed of pytrec_eval", least=2)
    show("The same, peak memory", ours[2] / theirs[2], "that of pytrec_eval", most=1)


def spans():
    rng = np.random.default_rng(0)
    tags = np.array(["O", *(f"{p}-{kind}" for p in "BI" for kind in ("PER", "ORG", "LOC", "MISC"))])
    ends = np.cumsum(rng.integers(3, 27, SENTENCES))
    truth, other = rng.choice(tags, (2, ends[-1]), p=[0.84, *[0.02] * 8])
    guess = np.where(rng.random(len(truth)) < 0.2, other, truth)
    sides = [[part.tolist() for part in np.split(side, ends[:-1])] for side in (truth, guess)]
    peers = [("seqeval", lambda: f1_score(*sides), 10)]
    race(f"Span F1 of {SENTENCES:,} sentences", lambda: sy.span_f1(*sides), peers, runs=3)


if __name__ == "__main__":
    print("| Work | Measured | Target |\n|---|---|---|")
    retrieval()
    spans()
