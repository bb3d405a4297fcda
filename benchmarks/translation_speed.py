"""The whole `steelyard bleu` command against `sacrebleu --paired-bs`, on five systems."""

import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from speed import check_same, show
from trials_bleu import translations

RUNS = 2


def timed(*command):
    """The least processor time of a Python module's command, and what it prints."""
    times = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ran = subprocess.run([sys.executable, "-m", *command], capture_output=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times), ran.stdout


def main():
    sides = translations(np.random.default_rng(0), 200, 10, (0.3, 0.31, 0.33, 0.36, 0.4), 18)
    with tempfile.TemporaryDirectory() as folder:
        reference, *systems = paths = [Path(folder, f"{k}.txt") for k in range(len(sides))]
        for path, texts in zip(paths, sides, strict=True):
            path.write_text("\n".join(texts) + "\n", encoding="utf-8")
        ours, printed = timed("steelyard", "bleu", *paths, "--json")
        rows = json.loads(printed)["results"]
        for metrics in (["bleu", "chrf"], ["bleu"]):
            flags = "-m", *metrics, "--paired-bs", "--format", "text", "--width", "10"
            theirs, table = timed("sacrebleu", reference, "-i", *systems, *flags)
            # Each cell of its table is a score, and then its bootstrap mean in brackets.
            scores = np.array(re.findall(r"([\d.]+) \(\d", table.decode()), float)
            values = [[row["value"] for row in rows if row["metric"] == name] for name in metrics]
            check_same(np.transpose(values).ravel(), scores)
            work = "BLEU and chrF of 5 systems on 2,000 segments, with every pair tested"
            peer = f"the speed of `sacrebleu -m {' '.join(metrics)} --paired-bs`"
            show(work, theirs / ours, peer, least=1)


if __name__ == "__main__":
    print("| Work | Measured | Target |\n|---|---|---|")
    main()
