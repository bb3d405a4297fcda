"""Threads follow the cores that the process may use."""

import os
import subprocess
import sys

import pytest

CODE = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from steelyard.support.parallel import thread_count
print(thread_count())
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
@pytest.mark.parametrize(("setting", "threads"), [("", 1), ("5", 5)])
def test_the_usable_cores_limit_threads_unless_they_are_set(setting, threads):
    environment = {**os.environ, "STEELYARD_THREADS": setting}
    assert int(subprocess.check_output([sys.executable, "-c", CODE], env=environment)) == threads
