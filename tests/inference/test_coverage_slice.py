"""A small seeded slice of the coverage simulation."""

import importlib.util
import math
from pathlib import Path

import pytest

from steelyard.inference import draws

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"
TRIALS = 200


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    # The script changes this, and the fixture puts it back.
    monkeypatch.setattr(draws, "FEW_ROWS", draws.FEW_ROWS)
    spec = importlib.util.spec_from_file_location("simulation", BENCHMARKS / "coverage.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.TRUTH_ROWS = 400_000
    return module


@pytest.mark.parametrize(
    ("population", "rows"),
    [
        ("near-perfect detector, 50% positive", 100),
        ("skewed errors", 100),
        ("clustered recogniser", 1000),
    ],
)
def test_intervals_cover_and_tests_stay_calm(simulation, population, rows):
    cells = simulation.simulate(population, rows, TRIALS)
    assert {cell.is_test for cell in cells} == {False, True}
    noise = 3 * math.sqrt(0.065 * 0.935 / TRIALS)
    for cell in cells:
        assert cell.rate <= 0.065 + noise if cell.is_test else cell.rate >= 0.93 - noise, cell


def test_reports_warn_where_errors_are_too_skewed_to_cover(simulation):
    cells = simulation.simulate("very skewed errors", 100, TRIALS)
    assert next(cell for cell in cells if cell.name == "MSE").warned > 0.8
