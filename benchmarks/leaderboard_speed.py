"""`steelyard benchmark` on 200 models and 15,000 items, as a ratio to reading the files in Polars.

Each side is a fresh process, from start to exit. Run: python benchmarks/leaderboard_speed.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

MODELS, ITEMS, TARGET, RUNS = 200, 15_000, 10, 2
READ = "import sys, polars as pl; [pl.read_{kind}(path) for path in sys.argv[1:]]"
# Each case is a format, and whether its scores are 0 and 1 only.
CASES = ("ndjson", True), ("csv", True), ("parquet", True), ("ndjson", False)


def write_models(folder: Path, kind: str, is_binary: bool) -> list[str]:
    rng = np.random.default_rng(0)
    ids, ease = pl.Series([f"item_{item}" for item in range(ITEMS)]), rng.normal(size=ITEMS)
    paths = [str(folder / f"model_{model}.{kind}") for model in range(MODELS)]
    for path in paths:
        merit = ease + rng.normal(0, 0.5) + rng.normal(size=ITEMS)
        scores = merit > 0 if is_binary else np.round(1 / (1 + np.exp(-merit)), 4)
        getattr(pl.DataFrame({"id": ids, "score": scores}), f"write_{kind}")(path)
    return paths


def seconds(*arguments: str) -> np.ndarray:
    """The least wall and CPU time of a Python process."""

    def clocks() -> np.ndarray:
        return np.array(
            [time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
        )

    times = []
    for _ in range(RUNS):
        start = clocks()
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(clocks() - start)
    return np.min(times, axis=0)


def main() -> None:
    print(f"{MODELS} models on {ITEMS:,} items; the target is at most {TARGET} times.")
    print("| Files | Scores | Polars | steelyard | Ratio | Ratio of CPU time |")
    print("|---|---|--:|--:|--:|--:|")
    for kind, is_binary in CASES:
        with tempfile.TemporaryDirectory() as folder:
            paths = write_models(Path(folder), kind, is_binary)
            theirs = seconds("-c", READ.format(kind=kind), *paths)
            ours = seconds("-m", "steelyard", "benchmark", *paths, "--id", "id", "--score", "score")
        (wall, cpu), scores = ours / theirs, "0 or 1" if is_binary else "graded"
        print(
            f"| {kind} | {scores} | {theirs[0]:.2f} s | {ours[0]:.2f} s | {wall:.1f} | {cpu:.1f} |"
        )


if __name__ == "__main__":
    main()
