"""How often each default 95% interval holds the truth, and each test raises a false alarm."""

import argparse
import math
import os
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np
from populations import BUDGET, MEASURES, PERMUTED, POPULATIONS, TESTED, sample_of
from steelyard.inference.comparison import compare_all
from steelyard.inference.resampling import unit_count

from steelyard.inference import draws
from steelyard.inference.estimation import Estimator
from steelyard.inference.settings import Settings
from steelyard.reports import findings

if __name__ == "coverage":
    # Numba looks for the package of that name, and a script's own folder is searched first.
    raise ImportError("this is a benchmark, not the coverage package")

SIZES = 100, 1000, 10_000
TRIALS = 1000
# Fewer resamples than the default make intervals a little noisier, so they cover no better.
REPS = 400
# The compiled drawer has the same distribution as the plain one, and is quicker once loaded.
draws.FEW_ROWS = 500
TRUTH_ROWS = 4_000_000
# In a cell with fewer defined trials, the metric rarely has a value at all.
FEWEST_DEFINED = 0.1


@dataclass
class Cell:
    population: str
    rows: int
    name: str
    # The share of the defined trials that covered, or that raised a false alarm.
    rate: float
    warned: float
    is_test: bool


def title(kind, measure):
    average = measure.options.get("average")
    prefix = f"{average} " if kind == "classes" and average else ""
    return prefix + measure.metric.title


@cache
def truths(name):
    """Each metric's value on so many rows that its own error does not matter."""
    drawn = POPULATIONS[name].draw(np.random.default_rng(0), TRUTH_ROWS, 1)
    values = {}
    for kind, (truth, a, _) in drawn.items():
        summary = sample_of(kind, truth, a, None).summary
        for measure in MEASURES[kind]:
            # These classifiers are calibrated by construction, and no sample can show exactly 0.
            values[measure] = 0.0 if measure.metric.folded else measure.value(summary)
    return values


def report_warns(kind, measure, sample, reading, clusters):
    count = None if clusters is None else unit_count(sample, clusters)
    if any(findings.cautions([("model", "metric", reading)], count)):
        return True
    if kind == "classes":
        return bool(findings.rare_classes(sample))
    budgeted = measure.options.get("max_fpr") == BUDGET
    return budgeted and findings.is_thin_budget(BUDGET, sample)


def trial(name, rows, number):
    """For each interval and test: whether it is a test, its name, its outcome and any warning."""
    population = POPULATIONS[name]
    rng = np.random.default_rng([zlib.crc32(name.encode()), rows, number])
    size = max(10, rows // 100) if population.clustered else 1
    clusters = np.arange(rows) // size if population.clustered else None
    weights = rng.lognormal(0, 0.7, rows) if population.weighted else None
    estimator = Estimator(Settings(REPS, number), clusters)
    for kind, (truth, *models) in population.draw(rng, rows, size).items():
        samples = [sample_of(kind, truth, model, weights) for model in models]
        measures = population.measures(kind, rows)
        for measure, reading in zip(measures, estimator.read(samples[0], measures), strict=True):
            bounds = reading.estimate
            if not math.isnan(bounds.low):
                covered = bounds.low <= truths(name)[measure] <= bounds.high
                warned = report_warns(kind, measure, samples[0], reading, clusters)
                yield False, title(kind, measure), covered, warned
        for method, names in (("auto", TESTED), ("permutation", PERMUTED if rows < 10_000 else ())):
            tested = [measure for measure in measures if measure.metric.name in names]
            # At 10,000 rows the paired bootstrap of rankings would take most of the run.
            tested = tested[: 1 if kind == "scores" and rows >= 10_000 else None]
            results = compare_all(estimator, samples, tested, [(0, 1)], method)
            for measure, (result,) in zip(tested, results, strict=True):
                label = title(kind, measure) + ("" if method == "auto" else f" ({method})")
                if not math.isnan(result.p_value):
                    yield True, label, result.p_value < 0.05, False


def simulate(name, rows, trials):
    outcomes = defaultdict(list)
    for number in range(trials):
        for is_test, label, *outcome in trial(name, rows, number):
            outcomes[is_test, label].append(outcome)
    return [
        Cell(name, rows, label, *np.mean(seen, axis=0), is_test)
        for (is_test, label), seen in outcomes.items()
        if len(seen) >= FEWEST_DEFINED * trials
    ]


def print_table(cells, is_bad):
    """One table for each kind of population, with a figure for each sample size in a cell."""
    lines = defaultdict(lambda: defaultdict(dict))
    for cell in cells:
        figure = f"{100 * cell.rate:.1f}"
        lines[cell.population][cell.name][cell.rows] = f"**{figure}**" if is_bad(cell) else figure
    tables = defaultdict(list)
    for population, line in lines.items():
        tables[frozenset(line)].append(population)
    for populations in tables.values():
        names = list(lines[populations[0]])
        print(f"| Population | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
        for population in populations:
            figures = (
                " ".join(lines[population][n].get(rows, "–") for rows in SIZES) for n in names
            )
            print(f"| {population} | {' | '.join(figures)} |")
        print()


def print_results(cells):
    intervals, tests = ([cell for cell in cells if cell.is_test == kind] for kind in (False, True))
    good = sum(cell.rate >= 0.93 for cell in intervals)
    calm = sum(cell.rate <= 0.065 for cell in tests)
    print("## Results\n")
    print(
        f"- Coverage is at least 93% in {good} of {len(intervals)} cells "
        f"({good / len(intervals):.1%})."
    )
    print(
        f"- False alarms are at most 6.5% in {calm} of {len(tests)} cells; the highest rate "
        f"is {max(cell.rate for cell in tests):.1%}.\n"
    )
    print(
        "### Cells under 90%\n\n| Population | Rows | Metric | Coverage | Trials with a warning |"
    )
    print("|---|---|---|---|---|")
    for cell in intervals:
        if cell.rate < 0.9:
            print(
                f"| {cell.population} | {cell.rows:,} | {cell.name} | {cell.rate:.1%} | "
                f"{cell.warned:.0%} |"
            )
    print("\n### Coverage\n\nIn percent, at 100, 1,000 and 10,000 rows. Bold is under 93.\n")
    print_table(intervals, lambda cell: cell.rate < 0.93)
    print("### False alarms\n\nIn percent, at 100, 1,000 and 10,000 rows. Bold is over 6.5.\n")
    print_table(tests, lambda cell: cell.rate > 0.065)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=TRIALS)
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES)
    parser.add_argument("--only", default="", help="run the populations whose name holds this")
    options = parser.parse_args()
    os.environ["STEELYARD_THREADS"] = "1"
    jobs = [
        (n, rows, options.trials) for n in POPULATIONS if options.only in n for rows in options.rows
    ]
    with ProcessPoolExecutor() as pool:
        print_results(
            [cell for cells in pool.map(simulate, *zip(*jobs, strict=True)) for cell in cells]
        )
