"""Memory and speed out of core. An argument scales the rows, as in 0.5 for half as many."""

import json
import math
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import steelyard as sy
from steelyard.data.tables.request import Field, Kind, ReadOptions, ReadRequest
from steelyard.data.tables.stream import stream_predictions
from steelyard.sources.runner import Runner
from steelyard.summaries import ranking

SHARES = 0.01, 0.5
MEMORY = 10**9
FILES, ROWS_A_FILE = 20, 10**7

# A child's peak counts its parent's, so a small process stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

# The share of pairs in order, with ties counting half. DuckDB's window spills as it needs to.
ROC_AUC = """
WITH levels AS (
    SELECT score, sum(label) AS positives, count(*) - sum(label) AS negatives
    FROM read_parquet($files) GROUP BY score
), ranked AS (
    SELECT positives, negatives,
        sum(negatives) OVER (ORDER BY score ROWS UNBOUNDED PRECEDING) AS up_to
    FROM levels
)
SELECT sum(positives * (2 * up_to - negatives)) / (2 * sum(positives) * sum(negatives)) FROM ranked
"""
# The same from ranks, which is right only for distinct scores and spares DuckDB the grouping.
ROC_AUC_OF_DISTINCT = """
WITH ranked AS (
    SELECT label, row_number() OVER (ORDER BY score) AS place FROM read_parquet($files)
), totals AS (SELECT sum(label * place) AS places, sum(label) AS p, count(*) AS n FROM ranked)
SELECT (2 * places - p * (p + 1)) / (2 * p * (n - p)) FROM totals
"""


def generate(folder, share, rows, count=FILES, comparison=False):
    files = [str(folder / f"{number:02}.parquet") for number in range(count)]
    for number, file in enumerate(files):
        rng = np.random.default_rng(number)
        label = rng.random(rows) < share
        columns = {"label": label.view(np.int8), "score": rng.normal(size=rows) + 1.5 * label}
        if comparison:
            columns["other"] = columns["score"] + rng.normal(size=rows) / 2
            columns["weight"] = 0.5 + rng.random(rows, np.float32)
            columns["customer"] = rng.integers(count * rows // 10, size=rows, dtype=np.int32)
        pq.write_table(pa.table(columns), file, use_dictionary=["label"])
    return files


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def detect(files, *options):
    """The command's report, and the peak resident bytes of its largest process."""
    line = ["detect", *files, "--truth=label", "--score=score", f"--memory={MEMORY // 10**6}MB"]
    line += options
    command = [sys.executable, "-c", PEAK, sys.executable, "-m", "steelyard", *line, "--json"]
    report, _, peak = subprocess.check_output(command, text=True).rstrip().rpartition("\n")
    return json.loads(report), int(peak) * (1 if sys.platform == "darwin" else 1024)


def area_in(report):
    return next(row["value"] for row in report["results"] if row["metric"] == "roc_auc")


def streamed_roc_auc(files):
    """ROC AUC alone, from files read as the command reads them."""
    label, score = Field("label", Kind.LABEL, "--truth"), Field("score", Kind.NUMBER, "--score")
    with Runner(MEMORY) as runner:
        table = stream_predictions(
            ReadRequest(files, [label], {"score": [score]}, [], ReadOptions()), runner
        )
        columns = (table.stream.whole([table.stream.digest[want]]) for want in (label, score))
        return sy.roc_auc(*columns, pos_label="1")


def in_duckdb(query, files, folder):
    settings = {"memory_limit": f"{MEMORY}B", "temp_directory": str(folder / "duckdb")}
    with duckdb.connect(config={**settings, "preserve_insertion_order": False}) as connection:
        return connection.execute(query, {"files": files}).fetchone()[0]


def show(work, share, figure, target, met):
    print(f"| {work} | {share:.0%} | {figure} | {target}{'' if met else ' (missed)'} |", flush=True)


def measure(folder, share, rows):
    files = generate(folder, share, rows)
    half, tenth = files[: FILES // 2], files[: FILES // 10]
    # This puts the compiled loops in the cache.
    detect(half)
    small, (small_report, _) = timed(lambda: detect(tenth))
    large, (report, peak) = timed(lambda: detect(files))
    small_area, area = area_in(small_report), area_in(report)
    assert math.isclose(small_area, in_duckdb(ROC_AUC_OF_DISTINCT, tenth, folder), rel_tol=1e-12)
    assert math.isclose(area, streamed_roc_auc(files), rel_tol=1e-12)
    work = f"`detect --memory 1GB` on {FILES * rows:,} rows"
    show(work, share, f"{peak / 1e9:.2f} GB at peak, {large:.0f} s", "under 1.5 GB", peak < 1.5e9)
    growth = large / small
    show("10 times the rows", share, f"{growth:.1f} × the time", "at most 13", growth <= 13)

    ours, value = min(timed(lambda: streamed_roc_auc(half)) for _ in range(2))
    work = f"Exact ROC AUC on {len(half) * rows:,} rows, {ours:.1f} s"
    theirs, expected = timed(lambda: in_duckdb(ROC_AUC, half, folder))
    assert math.isclose(value, expected, rel_tol=1e-12), (value, expected)
    ratio = theirs / ours
    show(work, share, f"{ratio:.1f} × the speed of DuckDB", "at least 4", ratio >= 4)
    theirs, expected = timed(lambda: in_duckdb(ROC_AUC_OF_DISTINCT, half, folder))
    assert math.isclose(value, expected, rel_tol=1e-12), (value, expected)
    figure = f"{theirs / ours:.1f} × the speed of DuckDB"
    show("The same, against SQL that ignores ties", share, figure, "at least 6", theirs / ours >= 6)


def measure_comparison(folder, share, rows):
    """Two models with weights, and a cluster to ten rows in no order."""
    files = generate(folder, share, rows, FILES // 2, comparison=True)
    options = "--score=other", "--weight=weight", "--cluster=customer"
    seconds, (report, peak) = timed(lambda: detect(files, *options))
    assert not any(finding["code"] == "left-out" for finding in report["findings"])
    work = f"Two models, weights and clusters on {len(files) * rows:,} rows"
    show(work, share, f"{peak / 1e9:.2f} GB at peak, {seconds:.0f} s", "under 1.5 GB", peak < 1.5e9)
    seconds, (shared, _) = timed(lambda: detect(files, *options, "--workers=2"))
    values = ([row["value"] for row in each["results"]] for each in (report, shared))
    same = np.allclose(*values, rtol=1e-12, atol=0)
    show("The same with `--workers 2`", share, f"{seconds:.0f} s", "the same values", same)


def main():
    # As in a process that has ranked many rows already.
    ranking.PAYBACK.seconds_lost = math.inf
    rows = round(ROWS_A_FILE * float(sys.argv[1] if len(sys.argv) > 1 else 1))
    print(f"{os.cpu_count()} cores, {platform.machine()}, DuckDB {duckdb.__version__}\n")
    print("| Work | Positives | Measured | Must reach |\n|---|---|---|---|")
    for share in SHARES:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), share, rows)
    with tempfile.TemporaryDirectory() as folder:
        measure_comparison(Path(folder), SHARES[0], rows)


if __name__ == "__main__":
    main()
