"""Compiled loops in the places where people run them."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


SAMPLE = """
import numpy as np
import steelyard as sy
rng = np.random.default_rng(0)
truth = rng.random(30_000) < 0.5
scores = rng.normal(size=30_000) + truth
"""
BOOTSTRAP = "sy.bootstrap(sy.roc_auc, truth, scores, reps=40)"


def estimate(_=None):
    names = {}
    exec(SAMPLE, names)
    return eval(BOOTSTRAP, names)


def run(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | environment
    )


def test_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(estimate, range(4))) == [estimate()] * 4


def test_one_thread_draws_what_several_do(monkeypatch):
    monkeypatch.setenv("STEELYARD_THREADS", "1")
    alone = estimate()
    monkeypatch.setenv("STEELYARD_THREADS", "3")
    assert estimate() == alone


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers():
    expected = estimate()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(estimate, range(2)).get(120) == [expected] * 2


def test_joblib_workers():
    truth, scores = np.arange(30_000) % 2, np.random.default_rng(0).random(30_000)
    job = joblib.delayed(sy.bootstrap)(sy.roc_auc, truth, scores, reps=40)
    assert joblib.Parallel(2)([job, job]) == [sy.bootstrap(sy.roc_auc, truth, scores, reps=40)] * 2


def test_a_read_only_install_compiles_once_and_says_so(tmp_path):
    package = tmp_path / "site" / "steelyard"
    shutil.copytree(Path(sy.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file in the cache folder's place does.
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    places = {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}
    places |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    first, second = (run(f"{SAMPLE}print({BOOTSTRAP})", **places) for _ in range(2))
    assert first.stdout == second.stdout == f"{estimate()}\n"
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""
    compiled = {path.name.split(".")[0] for path in tmp_path.rglob("*.nbi")}
    assert compiled == {"draws", "drawn_steps"}


def test_small_work_loads_no_heavy_library():
    loaded = "print(sorted({'numba', 'polars', 'scipy', 'matplotlib', 'dask'} & set(sys.modules)))"
    code = f"import sys, steelyard as sy; sy.bootstrap(sy.roc_auc, [0, 1, 1], [1, 2, 3]); {loaded}"
    assert run(code).stdout == "[]\n"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_a_long_bootstrap():
    endless = """
import signal
from steelyard.support.progress import listening
signal.signal(signal.SIGINT, signal.default_int_handler)
truth, scores = np.tile(truth, 30), rng.random(900_000)
with listening(lambda name, done, total: done == 5 and print("under way", flush=True)):
    sy.bootstrap(sy.roc_auc, truth, scores, reps=200_000)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SAMPLE + endless], **pipes) as process:
        assert process.stdout.readline() == "under way\n"
        process.send_signal(signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
