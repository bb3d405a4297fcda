"""Results in each period, changes over time, and rows that are correlated in file order."""

import json

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

import steelyard as sy
from steelyard.inference.change_points import find_shift

pytestmark = pytest.mark.slow


def codes(report):
    return {finding.code for finding in report.findings}


def decaying(rows=200, weeks=52, fall=0.9):
    """Model a loses some of its lead in the week of 2025-08-04."""
    rng = np.random.default_rng(0)
    days = np.sort(rng.integers(7 * weeks, size=rows * weeks))
    date = pd.Timestamp("2025-01-06") + pd.to_timedelta(days, "D")
    truth, (a, b) = rng.random(len(days)) < 0.3, rng.normal(size=(2, len(days)))
    scores = {"a": a + truth * (2 - fall * (days >= 210)), "b": b + truth * 1.5}
    return pd.DataFrame({"date": date, "y": truth, **scores})


def detection(frame, **options):
    return sy.detection_report(frame.y, {"a": frame.a, "b": frame.b}, **options)


@pytest.fixture(scope="module")
def report():
    return detection(decaying().set_index("date"))


def test_each_period_has_the_value_and_interval_of_its_rows(report):
    frame, data = decaying(), report.to_dict()
    rows = [row for row in data["periods"] if (row["model"], row["metric"]) == ("a", "roc_auc")]
    weeks = frame.groupby(frame.date.dt.to_period("W"))
    assert [row["time"] for row in rows] == [str(week.start_time.date()) for week, _ in weeks]
    assert [row["value"] for row in rows] == pytest.approx(
        [roc_auc_score(w.y, w.a) for _, w in weeks]
    )
    first = next(iter(weeks))[1]
    assert rows[0]["low"] == pytest.approx(sy.interval(sy.roc_auc, first.y, first.a).low)
    assert all(row["group"] is None for row in data["results"])
    assert (data["settings"]["period"], data["settings"]["clusters"]) == ("week", None)


def test_a_change_says_when_and_by_how_much(report):
    (change,) = report.to_dict()["change_points"]
    frame = decaying()
    before, after = frame[frame.date < "2025-08-04"], frame[frame.date >= "2025-08-04"]
    assert (change["model"], change["metric"], change["time"]) == ("a", "roc_auc", "2025-08-04")
    assert change["before"] == pytest.approx(roc_auc_score(before.y, before.a))
    assert change["after"] == pytest.approx(roc_auc_score(after.y, after.a))
    assert change["p_value"] < 0.01
    assert "a: ROC AUC fell by" in str(report)


def test_periods_survive_a_stored_report(report, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(report.to_dict()))
    loaded = sy.Report.load(tmp_path / "r.json")
    assert "By week: b" in loaded.to_text(full=True)
    for table in ("periods", "change_points"):
        assert loaded.to_frame(table).equals(report.to_frame(table))
    loaded.save(tmp_path / "r.html")
    assert "ROC AUC over time" in (tmp_path / "r.html").read_text()


def test_rows_too_many_for_memory_are_ranked_some_periods_at_a_time():
    frame = decaying(rows=800)
    chunked = dd.from_pandas(frame, npartitions=2)
    whole = sy.detection_report(frame.y, frame.a, time=frame.date).to_dict()
    with dask.config.set({"steelyard.memory": "1MB"}):
        streamed = sy.detection_report(chunked.y, chunked.a, time=chunked.date).to_dict()
    ours, theirs = (
        [r["low"] for r in d["periods"] if r["metric"] == "roc_auc"] for d in (streamed, whole)
    )
    assert ours == pytest.approx(theirs)
    assert [row["time"] for row in streamed["change_points"]] == ["2025-08-04"]


def test_a_wander_is_no_change_and_a_slope_is_a_gradual_one():
    rng, sizes = np.random.default_rng(0), np.ones(52)
    wanders = lfilter([0.6], [1, -0.8], rng.normal(size=(100, 152)))[:, 100:]
    shifts = [find_shift(w + rng.normal(size=52), sizes, 0) for w in wanders]
    assert sum(shift is not None and shift.p_value < 0.05 for shift in shifts) <= 6
    shift = find_shift(np.linspace(0, 8, 52) + rng.normal(size=52), sizes, 0)
    assert shift.p_value < 0.01
    assert shift.is_gradual


def test_two_odd_rows_at_the_end_are_no_change():
    errors = np.random.default_rng(0).normal(size=2000)
    errors[[-1, -60]] = 80
    report = sy.regression_report(
        np.arange(2000) % 7, np.arange(2000) % 7 + errors, time=np.arange(2000) // 50
    )
    assert report.to_dict()["change_points"] == []


def test_rows_that_are_alike_in_file_order_get_a_caution():
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(100), 50)
    scores = rng.normal(size=100)[day] * 0.3 + rng.normal(size=len(day))
    (finding,) = (f for f in sy.benchmark_report(scores).findings if f.code == "correlated-rows")
    assert "time=" in finding.message
    assert "clusters=" in finding.message
    for allowed in ({"time": day}, {"clusters": day}, {"groups": day // 10}):
        assert "correlated-rows" not in codes(sy.benchmark_report(scores, **allowed))
    assert "correlated-rows" not in codes(sy.benchmark_report(rng.permutation(scores)))


@pytest.mark.parametrize(
    "by", [["y"], ["a"], ["b"], ["y", "a"], ["fold", "a"], ["fold", "y"], ["loss"]]
)
def test_sorted_rows_get_no_caution(by):
    frame = decaying(rows=60, fall=0).assign(fold=lambda f: f.index % 5)
    frame = frame.assign(loss=(frame.a - frame.y).abs()).sort_values(by, ascending=False)
    names = np.where(frame.y, "spam", "ham")
    reports = [sy.regression_report(frame.y * 1.0, {"a": frame.a, "b": frame.b})]
    if by != ["loss"]:
        reports += [detection(frame)]
    if "b" not in by and "loss" not in by:
        chances = 1 / (1 + np.exp(1 - frame.a))
        reports += [sy.classification_report(names, y_prob=np.c_[1 - chances, chances])]
    assert not any("correlated-rows" in codes(report) for report in reports)
