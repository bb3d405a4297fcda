"""The speed of ranking 10^7 rows, with NumPy's AVX-512 paths on and off.

NumPy chooses its paths when it is imported, so each setting gets a process of its own.
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
from speed import RANKING, check_same, peak_bytes, scored, show, timed

ROWS = 10**7
SHARES = 0.01, 0.3, 0.5


def avx512_paths():
    paths = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    return [name for name in paths if name.startswith(("AVX512", "X86_V4"))]


def awkward_scores():
    truth, scores = scored(ROWS, 0.5)
    piled = 1 / (1 + np.exp(-12 * (scores - 0.75)))
    yield "float32 piled at 0 and 1", (truth, piled.astype(np.float32))
    yield "100 distinct values", (truth, np.clip(np.floor(12 * scores + 41), 0, 99) / 100)
    order = np.argsort(scores)
    yield "already sorted", (truth[order], scores[order])


def race(name, kind, data, target, weights=None):
    """Each peer takes seconds, and so runs once."""
    work = f"`{name}`, 10^7 rows, {kind}"
    ours, sklearn = (partial(f, *data, sample_weight=weights) for f in RANKING[name][:2])
    seconds, value = timed(ours, 7)
    peers = [("scikit-learn", sklearn, target)]
    if weights is None:
        peers.append(("rapidstats", partial(RANKING[name][2], *data), 4))
    for peer_name, peer, least in peers:
        theirs, expected = timed(peer, 1)
        check_same(value, expected)
        show(work, theirs / seconds, f"the speed of {peer_name}", least=least)
    size = sum(column.nbytes for column in (*data, weights) if column is not None)
    show(work, peak_bytes(ours) / size, "the input, in extra memory", most=3)


def measure(setting):
    for share in SHARES:
        race("roc_auc", f"{share:.0%} positive, {setting}", scored(ROWS, share), 40)
    for kind, data in awkward_scores():
        race("roc_auc", f"{kind}, {setting}", data, 25)
    weights = np.random.default_rng(1).random(ROWS)
    for share in SHARES[0], SHARES[-1]:
        kind, data = f"{share:.0%} positive, {setting}", scored(ROWS, share)
        for name in "average_precision", "recall_at_fpr":
            race(name, kind, data, 30)
        for name in RANKING:
            race(name, f"weighted, {kind}", data, 15, weights)


def main():
    """Print the rows of the table, without its head."""
    paths = " ".join(avx512_paths())
    settings = {"AVX-512 on": "", "AVX-512 off": paths} if paths else {"no AVX-512": ""}
    for setting, disabled in settings.items():
        environment = os.environ | {"NPY_DISABLE_CPU_FEATURES": disabled}
        subprocess.run([sys.executable, __file__, setting], check=True, env=environment)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print("| Work | Measured | Target |\n|---|---|---|", flush=True)
        main()
