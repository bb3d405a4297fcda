"""Speed as ratios to peers in one run. Arguments pick benchmarks by name; none runs them all."""

import compileall
import importlib
import os
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import jiwer
import numpy as np
import polars as pl
import rapidstats.metrics
import werpy
from sklearn import metrics as sk

import steelyard as sy
from steelyard.data.tables.labels import unify
from steelyard.data.tables.predictions import read_predictions
from steelyard.data.tables.request import Field, Kind, ReadOptions, ReadRequest
from steelyard.summaries import ranking

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SHARES = 0.01, 0.5
BUDGET = 0.001
BENCHMARKS = {}
# As in a process that has ranked many rows already. `cold` times a process that has not.
ranking.PAYBACK.seconds_lost = np.inf


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def timed(work, runs=3):
    """The best time of a few runs, and the result. The first may have to compile."""
    times = []
    while len(times) < runs and (len(times) < 2 or sum(times[1:]) < 4):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def show(work, ratio, of, least=None, most=None):
    met = ratio >= least if most is None else ratio <= most
    target = f"at least {least:g}" if most is None else f"at most {most:g}"
    print(f"| {work} | {ratio:.3g} × {of} | {target}{'' if met else ' (missed)'} |", flush=True)


def check_same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def race(work, ours, peers, runs=5):
    """Show how many times faster `ours` is than each (name, peer, target)."""
    seconds, value = timed(ours, runs)
    for name, peer, target in peers:
        theirs, expected = timed(peer, runs)
        check_same(value, expected)
        show(work, theirs / seconds, f"the speed of {name}", least=target)
    return seconds


@cache
def scored(rows, share, seed=0):
    truth = np.random.default_rng(rows).random(rows) < share
    return truth, np.random.default_rng(seed).normal(size=rows) + 1.5 * truth


@cache
def labelled(rows, classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    return truth, np.where(rng.random(rows) < 0.8, truth, rng.integers(classes, size=rows))


@cache
def measured(rows):
    rng = np.random.default_rng(0)
    truth = rng.normal(10, size=rows)
    return truth, truth + rng.normal(size=rows) / 2


@cache
def one_call(metric, share):
    return timed(partial(metric, *scored(10**6, share)))


def sklearn_recall_at_fpr(truth, scores, **options):
    fpr, tpr, _ = sk.roc_curve(truth, scores, drop_intermediate=False, **options)
    return tpr[fpr <= BUDGET].max()


def rapidstats_recall_at_fpr(truth, scores):
    table = rapidstats.metrics.confusion_matrix_at_thresholds(truth, scores, metrics=["tpr", "fpr"])
    rates = {name: table.filter(pl.col("metric") == name)["value"] for name in ("tpr", "fpr")}
    return rates["tpr"].filter(rates["fpr"] <= BUDGET).max()


RANKING = {
    "roc_auc": (sy.roc_auc, sk.roc_auc_score, rapidstats.metrics.roc_auc),
    "average_precision": (
        sy.average_precision,
        sk.average_precision_score,
        rapidstats.metrics.average_precision,
    ),
    "recall_at_fpr": (
        partial(sy.recall_at_fpr, max_fpr=BUDGET),
        sklearn_recall_at_fpr,
        rapidstats_recall_at_fpr,
    ),
}


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def elsewhere(module, function):
    """A benchmark in another file, which takes its tools from this one."""
    return lambda: getattr(importlib.import_module(module), function)()


BENCHMARKS |= {
    "cold": elsewhere("everyday_speed", "cold"),
    "jobs": elsewhere("everyday_speed", "jobs"),
    "parquet": elsewhere("everyday_speed", "parquet"),
    "ranking": elsewhere("ranking_speed", "main"),
    "comparisons": elsewhere("report_speed", "reports"),
    "classes": elsewhere("report_speed", "classes"),
    "long-transcripts": elsewhere("transcript_speed", "long_transcripts"),
    "translation": elsewhere("translation_speed", "main"),
    "retrieval": elsewhere("retrieval_speed", "retrieval"),
    "spans": elsewhere("retrieval_speed", "spans"),
    "leaderboard": elsewhere("leaderboard_speed", "main"),
    "time": elsewhere("time_speed", "main"),
    "battles": elsewhere("battle_speed", "main"),
    "slices": elsewhere("slice_speed", "main"),
    "growth": elsewhere("report_speed", "growth"),
}


@benchmark
def small():
    data = scored(1000, 0.5)
    peer = "scikit-learn", partial(sk.roc_auc_score, *data), 15
    race("`roc_auc`, 1,000 rows", partial(sy.roc_auc, *data), [peer], runs=1000)


@benchmark
def bootstrap():
    for share, target in zip(SHARES, (0.5, 4), strict=True):
        data, call = scored(10**6, share), one_call(sk.roc_auc_score, share)[0]
        for name, (ours, sklearn, _) in RANKING.items():
            seconds, estimate = timed(partial(sy.bootstrap, ours, *data, reps=1000))
            check_same(estimate.value, one_call(sklearn, share)[1])
            work = f"1,000 resamples of `{name}`, 10^6 rows, {share:.0%} positive"
            show(work, seconds / call, "one `roc_auc_score`", most=target)


@benchmark
def paired():
    patients = np.random.default_rng(1).integers(10**5, size=10**6)
    for share in SHARES:
        (truth, a), (_, b) = scored(10**6, share), scored(10**6, share, seed=1)
        call, area = one_call(sk.roc_auc_score, share)
        compare = partial(sy.compare, sy.roc_auc, truth, a, b, reps=1000)
        size = f"10^6 rows, {share:.0%} positive"
        for name, method, target in (
            ("DeLong's test", "delong", 1),
            ("1,000 paired resamples", "bootstrap", 8),
        ):
            seconds, result = timed(partial(compare, method=method))
            check_same(result.difference, area - sk.roc_auc_score(truth, b))
            show(f"{name}, {size}", seconds / call, "one `roc_auc_score`", most=target)
        clustered = partial(sy.bootstrap, sy.roc_auc, truth, a, clusters=patients)
        seconds, estimate = timed(partial(clustered, reps=1000))
        check_same(estimate.value, area)
        show(
            f"1,000 resamples of 10^5 clusters, {size}",
            seconds / call,
            "one `roc_auc_score`",
            most=8,
        )
    few, many = (
        peak_bytes(partial(compare, method="bootstrap", reps=reps)) for reps in (100, 1000)
    )
    show("1,000 paired resamples, 10^6 rows", many / few, "the memory of 100", most=1.2)


@benchmark
def labels():
    for name, ours, theirs in (("f1", sy.f1, sk.f1_score), ("mcc", sy.mcc, sk.matthews_corrcoef)):
        resampling = []
        for rows in (10**4, 10**7):
            truth, scores = scored(rows, 0.5)
            flags = truth, scores > 0.75
            matrix = sy.confusion_matrix(*flags)
            assert sy.bootstrap(ours, *flags) == sy.bootstrap(ours, matrix)
            resampling.append(timed(partial(sy.bootstrap, ours, matrix), 20)[0])
        race(
            f"`{name}`, 10^7 boolean rows",
            partial(ours, *flags),
            [("scikit-learn", partial(theirs, *flags), 30)],
        )
        show(
            f"What `bootstrap` adds to `{name}`, 10^7 rows",
            resampling[1] / resampling[0],
            "that at 10^4",
            most=1.5,
        )
    data = labelled(10**7, 100)
    peer = "scikit-learn", partial(sk.f1_score, *data, average="macro"), 15
    race("Macro-F1, 10^7 rows, 100 classes", partial(sy.f1, *data, average="macro"), [peer])


@benchmark
def sums():
    data = labelled(10**6, 10)[0], np.random.default_rng(0).dirichlet(np.ones(10), 10**6)
    race(
        "`cross_entropy`, 10^6 × 10",
        partial(sy.cross_entropy, *data),
        [("scikit-learn", partial(sk.log_loss, *data), 5)],
    )
    data = measured(10**7)
    for ours, theirs in (
        (sy.mse, sk.mean_squared_error),
        (sy.mae, sk.mean_absolute_error),
        (sy.r2, sk.r2_score),
    ):
        race(
            f"`{ours.__name__}`, 10^7 rows",
            partial(ours, *data),
            [("scikit-learn", partial(theirs, *data), 2)],
            runs=10,
        )


@benchmark
def transcripts():
    rng = np.random.default_rng(0)
    words = np.array(
        ["".join(rng.choice(list("etaoinshrdlu"), size)) for size in rng.integers(2, 9, 20_000)]
    )
    said = words[rng.zipf(1.2, (100_000, 24)) % len(words)]
    heard = np.where(rng.random(said.shape) < 0.06, rng.choice(words, said.shape), said)
    texts = [
        [
            " ".join(row[kept])
            for row, kept in zip(side, shared & (rng.random(said.shape) > 0.02), strict=True)
        ]
        for shared in [rng.random(said.shape) > 0.15]
        for side in (said, heard)
    ]
    peers = [
        ("jiwer", lambda: jiwer.process_words(*texts).wer, 8),
        ("werpy", partial(werpy.wer, *texts), 1),
    ]
    race(
        "WER with S, D and I, 100,000 utterances",
        lambda: sy.word_error_rate(sy.edit_counts(*texts)),
        peers,
    )


def whole(task, *data, **options):
    """A report with all that it holds. Some of that is worked out only when it is first read."""
    report = task(*data, **options)
    report.to_dict()
    return report


def value_in(report, metric):
    return report.to_frame().filter(metric=metric)["value"][0]


@benchmark
def reports():
    groups = np.random.default_rng(1).integers(10_000, size=10**6)

    def measure(report, data, metric, expected, peer, peer_name, target, size=""):
        work = f"`{report.__name__}`, 10^6 rows{size}"
        seconds, made = timed(partial(whole, report, *data))
        check_same(value_in(made, metric), expected)
        show(work, seconds / peer, peer_name, most=target)
        grouped = timed(partial(whole, report, *data, groups=groups), 2)[0]
        show(f"{work}, 10,000 groups", grouped / seconds, "the time without groups", most=5)

    for share, target in zip(SHARES, (1, 1), strict=True):
        (first, area), (second, _) = (
            one_call(m, share) for m in (sk.roc_auc_score, sk.average_precision_score)
        )
        peer = first + second, "`roc_auc_score` plus `average_precision_score`"
        measure(
            sy.detection_report,
            scored(10**6, share),
            "roc_auc",
            area,
            *peer,
            target,
            f", {share:.0%} positive",
        )
    data = labelled(10**6, 10)
    call, table = timed(partial(sk.classification_report, *data, output_dict=True))
    peer = call, "scikit-learn's `classification_report`"
    measure(sy.classification_report, data, "accuracy", table["accuracy"], *peer, 3)
    measure(sy.regression_report, measured(10**6), "r2", sk.r2_score(*measured(10**6)), *peer, 10)


@benchmark
def reading():
    truth, scores = scored(10**7, 0.01)
    label, score = Field("label", Kind.LABEL, "--truth"), Field("score", Kind.NUMBER, "--score")

    def read(path):
        table = read_predictions(
            ReadRequest([path], [label], {"model": [score]}, [], ReadOptions())
        )
        unify([table.shared[label]])
        return table.models["model"][score].to_numpy()

    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "scores.csv")
        names = pl.Series(["normal", "attack"]).gather(truth.astype(int))
        pl.DataFrame({"label": names, "score": scores}).with_row_index("id").write_csv(path)
        seconds, values = timed(partial(read, path), 7)
        bare, frame = timed(partial(pl.read_csv, path, columns=["label", "score"]), 7)
    check_same(values, frame["score"])
    show("Reading a clean CSV, 10^7 rows", seconds / bare, "`polars.read_csv`", most=1.5)


@benchmark
def wide():
    rng, used = np.random.default_rng(0), ["label", "score"]
    label, score = Field("label", Kind.LABEL, "--truth"), Field("score", Kind.NUMBER, "--score")
    frame = pl.DataFrame(rng.integers(100, size=(1000, 20_000)))
    frame = frame.with_columns(label=rng.integers(2, size=1000), score=rng.random(1000))
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("csv", "parquet"):
            getattr(frame, f"write_{kind}")(path := os.path.join(folder, f"wide.{kind}"))
            request = ReadRequest([path], [label], {"model": [score]}, [], ReadOptions())
            seconds, table = timed(partial(read_predictions, request))
            bare, read = timed(partial(getattr(pl, f"read_{kind}"), path, columns=used))
            check_same(table.models["model"][score].to_numpy(), read["score"])
            show(f"20,000 unused columns, {kind}", seconds / bare, f"`polars.read_{kind}`", most=3)


@benchmark
def starting():
    # An installed package has its bytecode, as the peers do.
    compileall.compile_dir(Path(sy.__file__).parent, quiet=1)

    def process(*arguments):
        return timed(
            partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True),
            7,
        )[0]

    show(
        "`import steelyard`",
        process("-c", "import steelyard") / process("-c", "import numpy"),
        "`import numpy`",
        most=2.5,
    )
    options = ["--truth", "diagnosis", "--positive", "malignant", "--score", "logistic"]
    command = process("-m", "steelyard", "detect", EXAMPLES / "tumours.csv", *options)
    show(
        "`steelyard detect` on the example, whole process",
        command / process("-c", "import sklearn.metrics"),
        "`import sklearn.metrics`",
        most=1,
    )


if __name__ == "__main__":
    packages = "numpy", "numba", "polars", "scikit-learn", "rapidstats", "jiwer", "werpy"
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}\n")
    print("| Work | Measured | Target |\n|---|---|---|")
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
