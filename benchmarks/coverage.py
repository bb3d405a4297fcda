"""How often each default 95% interval holds the truth, and each test is wrong or finds a gap."""

import argparse
import csv
import importlib
import os
import warnings
import zlib
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import power
from populations import MEASURES, TESTED, populations, samples_in
from real_populations import real_populations

import steelyard as sy
from steelyard.inference import draws
from steelyard.inference.compare import between
from steelyard.inference.estimates import Request
from steelyard.inference.groups import estimate_groups
from steelyard.inference.settings import Settings
from steelyard.metrics.declaration import Shape
from steelyard.sources.source import MemorySource

if __name__ == "coverage":
    # Numba looks for the package of that name, and a script's own folder is searched first.
    raise ImportError("this is a benchmark, not the coverage package")

FEWEST_TRIALS, TRIALS = 100, 1000
# The random populations of seed 1 are for developing methods, and this one's for measuring them.
SEED = 2
# Fewer resamples than the default make intervals a little noisier, so they cover no better.
REPS = 400
# The compiled drawer has the same distribution as the plain one, and is quicker once loaded.
draws.FEW_ROWS = 500
TRUTH_ROWS, BATCH_ROWS = 2_000_000, 250_000
# In a cell with fewer defined trials, the metric rarely has a value at all.
FEWEST_DEFINED = 0.1
COVERS, FALSE_ALARM, POWER = "covers", "false alarm", "power"
MOST_WRONG = {COVERS: 0.07, FALSE_ALARM: 0.065}


class Cell(NamedTuple):
    situation: str
    population: str
    rows: int | None
    name: str
    kind: str
    trials: int
    # The shares of the trials that covered or raised an alarm, and that carried a caveat.
    rate: float
    caveats: float = 0
    # The share that were wrong with no caveat.
    misled: float = 0
    method: str = ""


def title(kind, measure):
    average = measure.options.get("average")
    return (f"{average} " if kind == "classes" and average else "") + measure.metric.title


def sources(population, rng, rows, samples):
    """For each kind of predictions, samples one after another as the groups of a source."""
    clusters = population.clusters(rng, rows, samples)
    drawn = population.draw(rng, clusters)
    weights = drawn.pop("weights", None)
    if population.weight_spread:
        spread = rng.lognormal(0, population.weight_spread, len(clusters))
        weights = spread if weights is None else spread * weights
    design = {"sample_weight": weights, "groups": np.arange(len(clusters)) // rows}
    design["clusters"] = None if population.cluster_rows == 1 else clusters
    for kind, (truth, a, b) in drawn.items():
        if population.measures(kind, rows):
            yield kind, MemorySource.of({"y_true": truth, "a": a, "b": b, **design})


@cache
def truths(seed, index):
    """Each metric's value on so many rows that its own error does not matter."""
    population, values = populations(seed)[index], {}
    for kind, source in sources(population, np.random.default_rng(0), 1000, TRUTH_ROWS // 1000):
        summary = samples_in(kind, source)[0].summary
        for measure in MEASURES[kind]:
            # These classifiers are calibrated by construction, and no sample can show exactly 0.
            values[measure] = (
                0.0 if measure.metric.shape is Shape.ABSOLUTE else measure.value(summary)
            )
    return values


def outcomes(population, truth, rng, rows, samples, settled):
    """For each interval and test: whether each sample has one, its outcome, caveat and method."""
    settings = Settings(REPS, int(rng.integers(1 << 30)))
    for kind, source in sources(population, rng, rows, samples):
        models, requests = samples_in(kind, source), []
        for measure in population.measures(kind, rows):
            name = title(kind, measure)
            paired = measure.metric.name in TESTED and (FALSE_ALARM, name) not in settled
            if paired or (COVERS, name) not in settled:
                requests.append(Request(measure, models[: 1 + paired], paired))
        each = estimate_groups(requests, source, settings) if requests else ()
        for request, (estimates, _) in zip(requests, each, strict=True):
            name, value = title(kind, request.measure), truth[request.measure]
            low, high = (bound[0] for bound in estimates.numeric_bounds)
            covered = (low <= value) & (value <= high)
            if not np.isnan(value):
                yield (
                    COVERS,
                    name,
                    ~np.isnan(low),
                    covered,
                    estimates.caveats[0],
                    estimates.names[0],
                )
            if request.paired:
                tests = between(estimates, [(0, 1)])
                known, alarms = ~np.isnan(tests.p_value), tests.p_value < 0.05
                yield FALSE_ALARM, name, known, alarms, tests.caveats, tests.methods


def is_settled(kind, parts):
    """Whether a cell is so clearly within its target that more trials would be wasted."""
    wrong = np.concatenate([part[0] for part in parts]) != (kind == COVERS)
    if len(wrong) < FEWEST_TRIALS:
        return False
    return sy.proportion_interval(wrong.sum(), len(wrong), level=0.9).high < MOST_WRONG[kind]


def simulate(seed, index, rows, trials, every_trial=False):
    population, seen = populations(seed)[index], defaultdict(list)
    rng = np.random.default_rng([zlib.crc32(population.name.encode()), rows])
    batch, settled = min(BATCH_ROWS // rows, FEWEST_TRIALS), set()
    for done in range(0, trials, batch):
        truth, samples = truths(seed, index), min(batch, trials - done)
        for kind, name, known, *columns in outcomes(population, truth, rng, rows, samples, settled):
            seen[kind, name].append([column[known] for column in columns])
        if not every_trial:
            settled = {key for key, parts in seen.items() if is_settled(key[0], parts)}
            if settled == seen.keys():
                break
    cells = []
    for (kind, name), parts in seen.items():
        happened, caveats, methods = map(np.concatenate, zip(*parts, strict=True))
        if len(happened) >= FEWEST_DEFINED * min(trials, done + batch):
            warned, wrong = caveats.astype(bool), happened != (kind == COVERS)
            shares = happened.mean(), warned.mean(), (wrong & ~warned).mean()
            place = population.situation, population.name, rows, name, kind, len(happened)
            cells.append(Cell(*place, *shares, Counter(methods).most_common(1)[0][0]))
    return cells


def simulate_population(seed, index, trials, every_trial):
    sizes = populations(seed)[index].sizes
    return [cell for rows in sizes for cell in simulate(seed, index, rows, trials, every_trial)]


def scenarios():
    """Each gives, for one draw, whether each of its claims came about. See `trials_*.py`."""
    modules = sorted(path.stem for path in Path(__file__).parent.glob("trials_*.py"))
    return [
        (module, name) for module in modules for name in importlib.import_module(module).SCENARIOS
    ]


def play(module, name, trials):
    scenario, seen = importlib.import_module(module).SCENARIOS[name], defaultdict(list)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for number in range(trials):
            rng = np.random.default_rng([zlib.crc32(name.encode()), number])
            for label, (kind, happened) in scenario(rng).items():
                seen[label, kind].append(happened)
    situation = module.removeprefix("trials_")
    return [
        Cell(situation, name, None, label, kind, len(outcomes), np.mean(outcomes))
        for (label, kind), outcomes in seen.items()
    ]


def situation_row(name, cells):
    intervals, tests = ([c for c in cells if c.kind == kind] for kind in (COVERS, FALSE_ALARM))
    rates, safe = np.array([[cell.rate, round(1 - cell.misled, 9)] for cell in intervals]).T
    caveats = np.mean([cell.caveats for cell in intervals if cell.rate >= 0.93])
    alarms = [cell.rate for cell in tests]
    return (
        f"| {name} | {len(rates)} | {np.median(rates):.1%} | {np.mean(rates >= 0.93):.1%} | "
        f"{np.mean(safe >= 0.93):.1%} | {safe.min():.1%} | {caveats:.0%} | "
        f"{np.mean(alarms):.1%}, {max(alarms):.1%} |"
    )


def print_results(cells):
    grid, by_situation = [cell for cell in cells if cell.rows], defaultdict(list)
    for cell in grid:
        by_situation[cell.situation].append(cell)
    if grid:
        print(
            "| Situation | Cells | Median coverage | Cells at 93% | Or with a caveat | "
            "Worst, counting caveats | Needless caveats | False alarms: mean, worst |\n"
            + "|---" * 8
            + "|"
        )
        for name, members in (*by_situation.items(), ("All", grid)):
            print(situation_row(name, members))
    if len(grid) < len(cells):
        print("\n| Scenario | Claim | Kind | Trials | Rate |\n|---|---|---|---|---|")
    for cell in cells[len(grid) :]:
        print(
            f"| {cell.population} | {cell.name} | {cell.kind} | {cell.trials} | {cell.rate:.1%} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=TRIALS)
    parser.add_argument("--all-trials", action="store_true", help="stop no cell early")
    parser.add_argument("--seed", type=int, default=SEED, help="of the random populations")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of names or situations")
    parser.add_argument("--output", type=Path, default=Path("build/coverage.csv"))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    os.environ["STEELYARD_THREADS"] = "1"

    def wanted(*names):
        return any(part in name for part in options.only for name in names)

    options.output.parent.mkdir(exist_ok=True)
    with ProcessPoolExecutor(options.workers) as pool, options.output.open("w", newline="") as file:
        jobs = [
            pool.submit(
                simulate_population, options.seed, index, options.trials, options.all_trials
            )
            for index, case in enumerate(populations(options.seed))
            if wanted(case.name, case.situation)
        ]
        jobs += [pool.submit(play, *case, options.trials) for case in scenarios() if wanted(*case)]
        real = [
            pool.submit(power.measure_population, index, options.trials)
            for index, population in enumerate(real_populations())
            if wanted(population.name, "Real data")
        ]
        table = csv.writer(file)
        table.writerow(Cell._fields)
        for job in jobs:
            table.writerows(job.result())
            file.flush()
    print_results([cell for job in jobs for cell in job.result()])
    if measured := [row for job in real for row in job.result()]:
        power.write(measured, options.output.with_stem(f"{options.output.stem}_power"))
        power.print_results(measured)
    print(f"\nEvery cell is in {options.output.parent}.")


if __name__ == "__main__":
    main()
