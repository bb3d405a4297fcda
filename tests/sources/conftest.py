import math
import tempfile
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from steelyard.sources.columns import ChunkedColumn
from steelyard.sources.runner import Runner, Task


class Slices:
    def __init__(self, edges):
        self.edges = edges

    def parts(self, fields):
        return [Task(partial(slice, *pair)) for pair in pairwise(self.edges)]


@pytest.fixture(scope="session")
def splitter():
    """Given where to cut and a memory, a function from an array to a chunked column."""

    def make(cuts, rows, memory=10**9):
        source, runner = Slices([0, *sorted(cuts), rows]), Runner(memory)

        def split(values):
            if isinstance(values, dict):
                return {name: split(column) for name, column in values.items()}
            if not isinstance(values, np.ndarray):
                return values
            return ChunkedColumn(source, runner, values.__getitem__, ndim=values.ndim)

        return split

    return make


@pytest.fixture
def spill(tmp_path, monkeypatch):
    """The folder in which temporary folders are made."""
    folder = tmp_path / "spill"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def _differences(actual, expected, skip, path):
    if isinstance(expected, dict):
        for key in (actual.keys() | expected.keys()) - skip:
            yield from _differences(actual[key], expected[key], skip, f"{path}.{key}")
    elif isinstance(expected, list) and len(actual) == len(expected):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            name = pair[1].get("metric", index) if isinstance(pair[1], dict) else index
            yield from _differences(*pair, skip, f"{path}[{name}]")
    elif isinstance(expected, float) and isinstance(actual, float):
        tolerance = 1e-12 if path.endswith((".value", ".difference", ".baseline")) else 1e-7
        if not math.isclose(actual, expected, rel_tol=tolerance, abs_tol=1e-13):
            yield path, actual, expected
    elif actual != expected:
        yield path, actual, expected


@pytest.fixture(scope="session")
def differences():
    """Where two reports' data differ, apart from the keys in `skip`."""
    return lambda actual, expected, skip=(): list(_differences(actual, expected, set(skip), ""))
