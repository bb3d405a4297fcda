"""Power, false winners, coverage and width of a difference on real data, beside the textbook's."""

import csv
import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from real_populations import real_populations
from scipy.optimize import brentq
from scipy.special import expit, logit

import steelyard as sy
from steelyard.inference.compare import between
from steelyard.inference.estimates import Request
from steelyard.inference.groups import estimate_groups
from steelyard.inference.settings import Settings
from steelyard.metrics.registry import measure
from steelyard.sources.source import MemorySource

SIZES = 500, 2000
BATCH_ROWS, LEVELLED_ROWS, REPS = 500_000, 50_000, 400
MOST_NOISE = 8
# Each kind's metrics, with the `method` of the textbook test. "delong" is the normal test of a
# difference over its standard error, which for average precision and F1 is the delta method.
TEXTBOOK = {
    "chances": {
        sy.roc_auc: "delong",
        sy.average_precision: "delong",
        sy.brier_score: "t",
        sy.cross_entropy: "t",
        sy.accuracy: "mcnemar",
        sy.f1: "delong",
    },
    "numbers": {sy.mse: "t", sy.mae: "t"},
    "scores": {sy.mean_score: "t"},
}


class Rates(NamedTuple):
    """Of one test. `false_winners` is from two models that were made equally good."""

    power: float
    false_winners: float
    worse_wins: float
    coverage: float
    width: float
    long_tail: float


def as_input(metric, predictions):
    return predictions >= 0.5 if metric in (sy.accuracy, sy.f1) else predictions


def true_gap(metric, truth, a, b):
    inputs = () if truth is None else (truth,)
    return metric(*inputs, as_input(metric, a)) - metric(*inputs, as_input(metric, b))


def levelled(kind, metric, truth, a, b):
    """The same models, with just enough noise on the better one to make them equally good.

    Where noise does no harm, a toss of a coin says which model each row's prediction belongs to.
    """
    tossed = None if truth is None else np.tile(truth, 2), np.append(a, b), np.append(b, a)
    if kind == "scores":
        return tossed
    truth, a, b = (np.tile(column, -(-LEVELLED_ROWS // len(a))) for column in (truth, a, b))
    if (true_gap(metric, truth, a, b) > 0) != (measure(metric).metric.better == "higher"):
        a, b = b, a
    noise = np.random.default_rng(0).normal(size=len(a))

    def noisy(size):
        if kind == "numbers":
            return a + size * noise * truth.std()
        return expit(logit(a) + size * noise) if size else a

    def gap(size):
        return true_gap(metric, truth, noisy(size), b)

    if not gap(0) * gap(MOST_NOISE) <= 0:
        return tossed
    return truth, noisy(brentq(gap, 0, MOST_NOISE, xtol=1e-6)), b


def sampled(metric, columns, rows, trials, rng):
    """Estimates of both models, a batch at a time, with each sample as a group."""
    truth, a, b = columns
    for done in range(0, trials, BATCH_ROWS // rows):
        drawn = rng.integers(len(a), size=rows * min(BATCH_ROWS // rows, trials - done))
        models = {"a": as_input(metric, a[drawn]), "b": as_input(metric, b[drawn])}
        design = {"groups": np.arange(len(drawn)) // rows}
        source = MemorySource.of(
            {"y_true": None if truth is None else truth[drawn], **models, **design}
        )
        request = Request(measure(metric), measure(metric).samples_in(source, ["a", "b"]), True)
        yield estimate_groups([request], source, Settings(REPS))[0][0]


def intervals(batches, method):
    tests = [between(estimates, [(0, 1)], method) for estimates in batches]
    low, high, caveats = (
        np.concatenate([getattr(test, name) for test in tests])
        for name in ("low", "high", "caveats")
    )
    long_tail = np.array([bool(caveat) and "long-tail" in caveat.reasons for caveat in caveats])
    return low[~np.isnan(low)], high[~np.isnan(low)], long_tail


def rates(real, level, gap, method):
    (low, high, long_tail), (level_low, level_high, _) = (
        intervals(batches, method) for batches in (real, level)
    )
    right, wrong = (low > 0, high < 0) if gap > 0 else (high < 0, low > 0)
    false_winners = np.mean((level_low > 0) | (level_high < 0))
    covered = np.mean((low <= gap) & (gap <= high))
    width = np.median(high - low)
    return Rates(right.mean(), false_winners, wrong.mean(), covered, width, long_tail.mean())


class Row(NamedTuple):
    population: str
    held_out: bool
    metric: str
    rows: int
    ours: Rates
    textbook: Rates


def measure_population(index, trials):
    population, measured = list(real_populations())[index], []
    columns = population.load()
    for metric, textbook in TEXTBOOK[population.kind].items():
        if not np.isfinite(gap := true_gap(metric, *columns)):
            continue
        level = levelled(population.kind, metric, *columns)
        for rows in SIZES:
            rng = np.random.default_rng([zlib.crc32(population.name.encode()), rows])
            samples = [list(sampled(metric, each, rows, trials, rng)) for each in (columns, level)]
            both = (rates(*samples, gap, method) for method in ("auto", textbook))
            title = measure(metric).metric.title
            measured.append(Row(population.name, population.held_out, title, rows, *both))
    return measured


def write(measured, path):
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(
            [*Row._fields[:4], *Rates._fields, *(f"textbook_{f}" for f in Rates._fields)]
        )
        table.writerows([*row[:4], *row.ours, *row.textbook] for row in measured)


def print_results(measured):
    """Each pair of figures is ours, and then the textbook's."""
    by_metric = defaultdict(list)
    for row in measured:
        by_metric[not row.held_out, row.metric, row.rows].append((row.ours, row.textbook))
    print(
        "\n| Populations | Metric | Rows | Pairs | Mean power | Least power ratio | Width ratio | "
        "False winners: mean | Worst | Coverage: median | Worst |\n" + "|---" * 11 + "|"
    )
    for (is_development, metric, rows), pairs in sorted(by_metric.items()):
        power, false_winners, _, coverage, width, _ = np.transpose(pairs, (2, 1, 0))
        # A ratio says little where the textbook test misses its own level or finds next to nothing.
        is_fair = (false_winners[1] <= 0.065) & (coverage[1] >= 0.935) & (power[1] >= 0.1)
        ratios = power[0, is_fair] / power[1, is_fair]
        cells = [
            "Development" if is_development else "Held out",
            metric,
            f"{rows:,}",
            str(len(pairs)),
            "{:.0%}, {:.0%}".format(*power.mean(axis=1)),
            f"{ratios.min():.2f}" if len(ratios) else "",
            f"{np.median(width[0, width[1] > 0] / width[1, width[1] > 0]):.2f}",
            "{:.1%}, {:.1%}".format(*false_winners.mean(axis=1)),
            "{:.1%}, {:.1%}".format(*false_winners.max(axis=1)),
            "{:.0%}, {:.0%}".format(*np.median(coverage, axis=1)),
            "{:.0%}, {:.0%}".format(*coverage.min(axis=1)),
        ]
        print(f"| {' | '.join(cells)} |")
