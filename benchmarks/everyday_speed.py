"""Jobs as people run them: once in a fresh process, or whole and again and again."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scale
from report_speed import CALL, FULL, ROWS, design, detections, probabilities_of_classes, race
from scipy.special import expit, logit
from sklearn import metrics as sk
from speed import SHARES, check_same, labelled, scored, show, timed, value_in, whole

import steelyard as sy

SHARE = 0.1
BARE_ROC_AUC = """
import sys, pandas, sklearn.metrics
frame = pandas.read_parquet(sys.argv[1])
print(sklearn.metrics.roc_auc_score(frame["label"], frame["a"]))
"""
FIRST_CALL = f"""
import time, numpy as np
from {{}} import {{}} as roc_auc
rng = np.random.default_rng(0)
truth = rng.random(10**7) < {SHARE}
scores = rng.normal(size=10**7) + 1.5 * truth
start = time.perf_counter()
print(roc_auc(truth, scores), time.perf_counter() - start)
"""


def two_models(rows, share=SHARE):
    (truth, a), (_, b) = scored(rows, share), scored(rows, share, seed=1)
    return truth, {"a": a, "b": b}


def fresh(*arguments):
    """What a new Python process prints, with nothing compiled."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


def cold():
    # An installed package has its bytecode, as the peers do.
    compileall.compile_dir(Path(sy.__file__).parent, quiet=1)
    truth, models = two_models(ROWS)
    with tempfile.TemporaryDirectory() as folder:
        path, report = (os.path.join(folder, name) for name in ("scores.parquet", "report.json"))
        columns = {"label": truth.view(np.int8), **models, "group": design(ROWS)["groups"]}
        pl.DataFrame(columns).write_parquet(path)
        script, area = timed(partial(fresh, "-c", BARE_ROC_AUC, path))
        line = "-m", "steelyard", "detect", path, "--truth=label", "--score=a", "--output", report
        for name, more, target in (
            ("one model", (), 1),
            ("two models, 20 groups", ("--score=b", "--group=group"), 1.5),
        ):
            seconds, _ = timed(partial(fresh, *line, *more))
            check_same(scale.area_in(json.loads(Path(report).read_text("utf-8"))), float(area))
            work = f"`steelyard detect` with nothing compiled, 10^6 rows, {name} ({seconds:.1f} s)"
            show(work, seconds / script, "a script that prints ROC AUC", most=target)
    (value, ours), (expected, theirs) = (
        map(float, fresh("-c", FIRST_CALL.format(*function)).split())
        for function in (("steelyard", "roc_auc"), ("sklearn.metrics", "roc_auc_score"))
    )
    check_same(value, expected)
    work = "The first `roc_auc` of a process with nothing compiled, 10^7 rows"
    show(work, theirs / ours, "the speed of scikit-learn", least=5)


def in_calls(name, rows, target, runs, transform=np.asarray, **options):
    truth, models = two_models(rows)
    models = {model: transform(scores) for model, scores in models.items()}
    seconds, report = timed(partial(whole, sy.detection_report, truth, models, **options), runs)
    call, area = timed(partial(sk.roc_auc_score, truth, models["a"]), 3 * runs)
    check_same(value_in(report, "roc_auc"), area)
    show(f"`detection_report`, {name} ({seconds:.2g} s)", seconds / call, CALL, most=target)


def calibrated(scores):
    return expit(1.5 * (scores - 0.75) + logit(SHARE))


def jobs():
    in_calls("two models, 1,000 rows", 1000, 12, 30)
    name, groups = "two models, probabilities, 20 groups, 10^5 rows", design(10**5)["groups"]
    in_calls(name, 10**5, 15, 2, calibrated, probabilities=True, groups=groups)
    for share in SHARES:
        every = detections(ROWS, share)
        for name in "one model", "two models", FULL:
            work = f"`detection_report`, {name}, 10^6 rows, {share:.0%} positive"
            race(work, *every[name], share, "roc_auc", sk.roc_auc_score)
    for rows in 10**4, 10**5:
        probabilities_of_classes(30, rows)
    clusters = design(10**5)["clusters"]
    work = partial(sy.classification_report, *labelled(10**5, 1000), clusters=clusters)
    name = "`classification_report`, 1,000 classes, clusters, 10^5 rows"
    race(name, work, 3, 0.5, "accuracy", sk.accuracy_score, f"{CALL} on 10^6 rows")


def parquet():
    for share in SHARES:
        with tempfile.TemporaryDirectory() as folder:
            files = scale.generate(Path(folder), share, scale.ROWS_A_FILE, count=10)
            ours, value = timed(partial(scale.streamed_roc_auc, files), 2)
            query = scale.ROC_AUC_OF_DISTINCT
            theirs, expected = timed(partial(scale.in_duckdb, query, files, Path(folder)), 1)
        check_same(value, expected)
        work = f"Exact ROC AUC from Parquet, 10^8 rows, {share:.0%} positive ({ours:.1f} s)"
        show(work, theirs / ours, "the speed of DuckDB, with SQL that ignores ties", least=6)
