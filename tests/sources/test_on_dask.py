"""Dask collections, with Dask's local scheduler and with a real cluster on loopback."""

import json
import logging
import os
import signal
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import steelyard as sy
from steelyard.cli.app import app
from steelyard.sources.columns import chunked_columns
from steelyard.support.progress import listening

pytestmark = pytest.mark.slow


ROWS = 6000
rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"y": rng.random(ROWS) < 0.4, "kind": rng.choice(["a", "b"], ROWS)})
TABLE["score"] = rng.normal(size=ROWS) + TABLE["y"]
TABLE["guess"] = TABLE["score"] > 0.5
TABLE["value"] = TABLE["score"] + rng.normal(size=ROWS)
TABLE["customer"] = rng.integers(900, size=ROWS)
INEXACT = {"low", "high", "standard_error", "p_value", "p_adjusted"}


@pytest.fixture
def frame():
    with dask.config.set({"steelyard.memory": "1MB"}):
        yield dd.from_pandas(TABLE, npartitions=4)


@pytest.fixture(scope="class")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def detection(table):
    options = {"groups": table["kind"], "clusters": table["customer"], "max_fpr": 0.01, "reps": 50}
    models = {name: table[name] for name in ("score", "value")}
    return sy.detection_report(table["y"], models, **options).to_dict()


def test_series_and_arrays(frame, spill):
    expected = pytest.approx(sy.roc_auc(TABLE["y"], TABLE["score"]), rel=1e-12)
    assert sy.roc_auc(frame["y"], frame["score"]) == expected
    assert sy.roc_auc(frame["y"].to_dask_array(), frame["score"]) == expected
    truth, scores = da.from_array(TABLE["y"].to_numpy(), 999), TABLE["score"].to_numpy()
    assert sy.roc_auc(truth, da.from_array(scores, 2500)) == expected
    assert list(spill.glob("steelyard-*")) == []
    pairs = TABLE[["score", "value"]].to_numpy()
    actual = sy.mse(frame[["score", "value"]], da.from_array(pairs + 1, (1500, 1)))
    assert actual == pytest.approx(2)


def test_a_collection_is_never_computed_whole(frame):
    for call, message in [
        (lambda: sy.percentile(frame["score"], 0.5), "compute"),
        (lambda: sy.word_error_rate(frame["kind"], frame["kind"]), "in memory"),
        (lambda: sy.unseen_groups(["a"], frame["kind"]), "compute"),
        (lambda: sy.perplexity_report(frame["score"]), "compute|in memory"),
        (lambda: sy.roc_auc(TABLE["y"], frame["score"]), "y_true: it is in memory"),
        (lambda: sy.roc_auc(frame["y"], frame["score"].repartition(npartitions=2)), "2 partitions"),
        (lambda: sy.mse(frame["value"], frame["score"][frame["y"]]), "Partition them alike"),
        (lambda: sy.mse(*[frame["score"][frame["score"] > 99]] * 2), "empty"),
    ]:
        with pytest.raises(sy.InputError, match=message):
            call()


def merged(method=None):
    """Equal columns y and p, which meet in a shuffle."""
    left = pd.DataFrame({"id": range(ROWS), "y": TABLE["y"], "score": TABLE["score"]})
    right = left.sample(frac=1, random_state=0).rename(columns={"y": "p", "score": "value"})
    left, right = dd.from_pandas(left, npartitions=6), dd.from_pandas(right, 5, sort=False)
    return left.merge(right, on="id", shuffle_method=method, broadcast=False)


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_columns_of_a_merged_frame_stay_paired(method):
    both = merged(method)
    assert sy.accuracy(both.y, both.p) == 1
    assert sy.accuracy(both.y, ~both.p) == 0
    assert sy.mse(both[["score"]], both.value + 2) == pytest.approx(4)
    matrix = both[["score", "value"]].to_dask_array()
    assert sy.mse(matrix[:, 0], matrix[:, 1]) == 0


def test_two_merges_of_the_same_frames_are_not_paired():
    rows = TABLE.assign(id=np.arange(len(TABLE)))
    left, right = (dd.from_pandas(side, 3) for side in (rows[["id", "y"]], rows[["id", "score"]]))
    one, other = (a.merge(b, on="id", broadcast=False) for a, b in ((left, right), (right, left)))
    with pytest.raises(sy.InputError, match="shuffled apart"):
        sy.roc_auc(one.y, other.score)


def test_every_pass_sees_shuffled_rows_in_one_order():
    def scrambled(part):
        return part.sample(frac=1)

    both = merged().map_partitions(scrambled)
    column = chunked_columns({"y_true": both.score, "y_pred": both.value})["y_true"]
    part = column.source.parts(())[0]
    assert column.pick(part.compute()).tolist() == column.pick(part.compute()).tolist()


def test_collections_that_were_shuffled_apart_are_refused(frame):
    both = merged()
    for truth, predicted in [
        (both.y.to_dask_array(), both.p.to_dask_array()),
        (both.y, both.shuffle("score").p),
        (frame.y, frame.shuffle("kind").y),
        (frame.set_index("kind").y, frame[["kind", "y"]].set_index("kind").y),
    ]:
        with pytest.raises(sy.InputError, match="columns of one Dask frame"):
            sy.accuracy(truth, predicted)


def test_columns_that_were_persisted_apart_are_paired_by_their_index_or_refused(frame):
    expected, shuffled = sy.roc_auc(TABLE.y, TABLE.score), frame.shuffle("customer")
    for rows in frame, shuffled:
        assert sy.roc_auc(rows.y.persist(), rows.score.persist()) == pytest.approx(expected)
    both = merged("disk")
    for convert in (lambda column: column), (lambda column: column.to_dask_array()):
        with pytest.raises(sy.InputError, match="persist that frame whole"):
            sy.roc_auc(convert(both.y).persist(), convert(both.value).persist())
    whole = both.persist()
    assert sy.roc_auc(whole.y, whole.value) == pytest.approx(expected)
    assert sy.accuracy(whole.y.to_dask_array(), whole.p.to_dask_array()) == 1
    arrays = (da.from_array(TABLE[name].to_numpy(), 999).persist() for name in ("y", "score"))
    assert sy.roc_auc(*arrays) == pytest.approx(expected)


def test_rows_that_would_change_from_pass_to_pass_are_refused():
    both = merged("disk")
    for pick in (
        lambda rows: rows.sample(frac=0.5, random_state=0),
        lambda rows: rows.random_split([0.5, 0.5], random_state=0)[0],
        lambda rows: rows.repartition(npartitions=20),
    ):
        with pytest.raises(sy.InputError, match="Persist the frame after the shuffle"):
            sy.accuracy(pick(both).y, pick(both).p)
        rows = pick(both.persist())
        assert sy.accuracy(rows.y, rows.p) == 1
    fewer = both.repartition(npartitions=2)
    assert sy.accuracy(fewer.y, fewer.p) == 1


def test_frames_sorted_by_one_unique_index_pair_up(frame):
    cuts = [-9, 0, 1, 9]
    truth = frame[["score", "y"]].set_index("score", divisions=cuts).y
    assert sy.accuracy(truth, frame.set_index("score", divisions=cuts).y) == 1


def test_columns_of_one_parquet_frame(tmp_path):
    dd.from_pandas(TABLE, npartitions=12).to_parquet(tmp_path)
    read = dd.read_parquet(tmp_path)
    errors = TABLE["value"] - TABLE["score"]
    assert sy.mse(read.value, read.score) == pytest.approx((errors**2).mean())
    assert sy.accuracy(read.guess, read.score + 0 * read.value > 0.5) == 1
    assert sy.mse(read[read.y].value, read[read.y].score) == pytest.approx(
        (errors[TABLE["y"]] ** 2).mean()
    )


def test_importing_steelyard_leaves_the_heavy_libraries_alone():
    code = "import steelyard, sys; print({'dask', 'polars', 'scipy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.usefixtures("client")
class TestCluster:
    def test_reports(self, frame, differences):
        assert differences(detection(frame), detection(TABLE), INEXACT) == []
        for report, truth, guess in [
            (sy.classification_report, "y", "guess"),
            (sy.regression_report, "value", "score"),
        ]:
            actual, expected = (report(t[truth], t[guess], reps=50) for t in (frame, TABLE))
            assert differences(actual.to_dict(), expected.to_dict(), INEXACT) == []

    def test_a_merged_frame(self):
        both = merged("p2p")
        assert sy.accuracy(both.y, both.p) == 1
        assert sy.roc_auc(both.y, both.value) == pytest.approx(sy.roc_auc(TABLE.y, TABLE.score))
        with pytest.raises(sy.InputError, match="shuffled apart"):
            sy.accuracy(both.y.to_dask_array(), both.p.to_dask_array())
        with pytest.raises(sy.InputError, match="persisted apart"):
            sy.accuracy(both.y.persist(), both.p.persist())
        with pytest.raises(sy.InputError, match="persisted apart"):
            sy.accuracy(*(column.to_dask_array().persist() for column in (both.y, both.p)))

    def test_an_error_on_a_worker_names_its_row(self, frame):
        scores = frame["score"].where(frame["score"] != TABLE["score"][4321])
        with pytest.raises(sy.InputError, match="y_pred, row 4321"):
            sy.roc_auc(frame["y"], scores)

    def test_the_command_uses_a_running_scheduler(self, client, tmp_path, differences):
        TABLE.to_parquet(tmp_path / "t.parquet")
        line = ["regress", str(tmp_path / "t.parquet"), "--truth=value", "--pred=score", "--json"]
        on_cluster = ["--scheduler", client.scheduler.address, "--memory", "1MB"]
        actual, expected = (
            json.loads(CliRunner().invoke(app, line + more, catch_exceptions=False).stdout)
            for more in (on_cluster, [])
        )
        assert differences(actual, expected, INEXACT) == []

    def test_a_worker_is_killed_part_way(self, client, frame, differences):
        killed = []

        def kill_a_worker(stage, done, total):
            if stage == "Ranking" and not killed:
                held = client.has_what()
                busiest = max(held, key=lambda worker: len(held[worker]))
                assert held[busiest], "it holds sorted scores that are needed yet"
                killed.append(client.run(os.getpid)[busiest])
                os.kill(killed[0], signal.SIGKILL)

        with listening(kill_a_worker):
            report = detection(frame)
        assert killed
        assert killed[0] not in client.run(os.getpid).values()
        assert differences(report, detection(TABLE), INEXACT) == []
