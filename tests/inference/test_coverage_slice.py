"""A small seeded slice of the coverage simulation, and the samples that are hardest to cover."""

import importlib.util
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import steelyard as sy
from steelyard.inference import draws

pytestmark = pytest.mark.slow


BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    # The script changes this, and the fixture puts it back.
    monkeypatch.setattr(draws, "FEW_ROWS", draws.FEW_ROWS)
    spec = importlib.util.spec_from_file_location("simulation", BENCHMARKS / "coverage.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.TRUTH_ROWS = 1_000_000
    return module


def cells_of(simulation, name, rows, trials, *metrics):
    population = next(
        candidate for candidate in simulation.populations(1) if name in candidate.name
    )
    simulation.populations = lambda seed: [replace(population, only=metrics)]
    cells = simulation.simulate(1, 0, rows, trials, every_trial=True)
    assert cells
    return cells


@pytest.mark.parametrize(
    ("name", "rows", "metrics"),
    [
        ("near-perfect detector, 50% positive", 100, ("roc_auc", "accuracy", "f1")),
        ("normal errors", 100, ("mse", "mae")),
        ("clustered recogniser", 1000, ("word_error_rate",)),
        ("cluster_rows 13", 2100, ("negative_predictive_value",)),
        ("negative_weight 42", 2800, ("average_precision",)),
    ],
)
def test_intervals_cover_and_tests_stay_calm(simulation, name, rows, metrics):
    for cell in cells_of(simulation, name, rows, 1000, *metrics):
        assert cell.rate >= 0.93 if cell.kind == "covers" else cell.rate <= 0.065, cell


def test_errors_too_skewed_to_cover_carry_a_caveat(simulation):
    covers, _ = cells_of(simulation, "very skewed errors", 100, 200, "mse")
    assert covers.caveats > 0.8


def test_ties_at_the_budget(simulation):
    assert cells_of(simulation, "step 0.99", 1900, 100, "recall_at_fpr")[0].rate >= 0.9


@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("Negatives sampled down", 100),
        ("A budget that allows no false alarm", 100),
        ("Errors that are a few blunders", 100),
        ("Thresholds from a validation set", 20),
        ("Findings on 50 or 100 groups", 20),
        ("Findings on ten outputs", 30),
    ],
)
def test_hard_samples(simulation, name, trials):
    for cell in simulation.play("trials_findings", name, trials):
        wrong = round(trials * (cell.rate if cell.kind == "false alarm" else 1 - cell.rate))
        assert wrong <= binom.ppf(0.99, trials, 0.2 if cell.kind == "power" else 0.05), cell


def test_an_average_over_many_rare_classes_carries_a_caveat():
    share = 1 / np.arange(1, 201)
    rng = np.random.default_rng(0)
    truth, other = rng.choice(200, (2, 2000), p=share / share.sum())
    guess = np.where(rng.random(2000) < 0.7, truth, other)
    assert "few rows" in sy.interval(sy.f1, truth, guess, average="macro", reps=100).caveat


@pytest.mark.parametrize("metric", [sy.accuracy, sy.f1])
@pytest.mark.parametrize("clusters", [None, np.arange(100) % 8])
def test_p_values_and_intervals_agree(metric, clusters):
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(40):
        truth = rng.random(100) < 0.5
        a, b = truth ^ (rng.random(100) < 0.1), truth ^ (rng.random(100) < 0.22)
        test = sy.compare(metric, truth, a, b, clusters=clusters)
        verdicts.add((test.p_value < 0.05, not test.low <= 0 <= test.high))
    assert verdicts == {(True, True), (False, False)}
