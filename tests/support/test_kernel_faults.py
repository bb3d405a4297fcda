"""A cache that is damaged or cannot be written, and Numba turned off, only cost time."""

import os
import subprocess
import sys

import numba
import pytest

from steelyard.support import parallel

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]


def triple(number):
    return 3 * number


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Call a kernel as a new process would, and say whether it came from the cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def call():
        dispatcher = parallel._compiled.__wrapped__(triple)
        assert dispatcher(14) == 42
        return bool(dispatcher.stats.cache_hits)

    return call


def zero_the_middle(content):
    third = len(content) // 3
    return content[:third] + bytes(third) + content[2 * third :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-9], zero_the_middle])
def test_a_damaged_cache_is_written_again(start, tmp_path, suffix, damage):
    start()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [False, True]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_file_that_cannot_be_read_or_replaced_is_passed_over(start, tmp_path, suffix):
    start()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    # Permissions do not stop root, but a folder in the file's place does.
    path.unlink()
    path.mkdir()
    assert not start()


def test_kernels_take_over_sooner_once_they_are_in_the_cache(start):
    def jobs_in_numpy():
        payback = parallel.Payback(parallel.kernel(triple), seconds_to_compile=5)
        return [payback.is_reached(0.5) for _ in range(20)].count(False)

    assert jobs_in_numpy() == 9
    start()
    assert jobs_in_numpy() == 1


def test_no_folder_for_the_cache(start, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", refuse)
    assert [start(), start()] == [False, False]


EVERY_KERNEL = """
import numpy as np
import steelyard as sy
from steelyard.alignment import edits, search
from steelyard.inputs.text import Alternatives
from steelyard.summaries import ranking
rng = np.random.default_rng(0)

truth = rng.random(24_000) < 0.5
scores = (rng.normal(size=24_000) + truth).round(4)
for design in {}, {"sample_weight": rng.random(24_000)}:
    estimate = sy.bootstrap(sy.average_precision, truth, scores, reps=20, **design)
    print(estimate.low, estimate.high)

edits._BATCHES_WORTH_COMPILING = 0
words = ["a", "é", "extraordinarily", "b"]
said, heard = ([" ".join(rng.choice(words, size)) for size in (3, 40, 400)] for _ in range(2))
print(sy.edit_counts(said, heard), sy.edit_counts(said, heard, costs="nist"))
print(sy.edit_counts([Alternatives("{ a / é b / @ } b " * 9)], [heard[1]]))
search._STEPS_A_STRETCH = 0
print(sy.edit_counts(said, heard))

ranking.COMPILE_FROM = ranking.COMPILE_WEIGHTED_FROM = 0
ranking.PAYBACK.seconds_lost = np.inf
for scores in rng.normal(size=300), rng.normal(size=300).round(1).astype("f4"):
    scores[:4] = np.inf, -np.inf, 0.0, -0.0
    steps = ranking.weigh(truth[:300], scores, rng.integers(9, size=300) / 4)
    counted = ranking.rank(truth[:300], scores)
    for part in *ranking.place(truth[:300], scores), steps.fp_above, counted.tp, counted.fp:
        print((part + 0).tolist())  # The two zeros are one score.
"""


def test_the_results_are_the_same_with_numba_turned_off():
    compiled, interpreted = (
        subprocess.run(
            [sys.executable, "-W", "error", "-c", EVERY_KERNEL],
            stdout=subprocess.PIPE,
            check=True,
            env=os.environ | {"NUMBA_DISABLE_JIT": off},
        ).stdout
        for off in "01"
    )
    assert interpreted == compiled
