"""A new task is a plan. Everything else comes from the core."""

import numpy as np
import pytest

import steelyard as sy
from steelyard.analysis.data import Data
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import models_of
from steelyard.analysis.plan import Plan
from steelyard.analysis.task import task
from steelyard.metrics.lookup import named


@task("toy")
def toy_report(y_true, y_pred, **options):
    data = Data.of(options, models_of(y_pred, "y_pred"), {"y_true": y_true})
    return Plan(data, "A toy", Estimand(named("mae"), data.samples(named("mae"))))


@pytest.fixture(scope="module")
def report():
    truth = np.arange(200.0)
    wobble = np.tile([0.1, 0.1, -0.1, -0.1], 50)
    runs = sy.Runs([truth + wobble + offset for offset in (0.9, 1.0, 1.1)])
    models = {"new": runs, "old": truth + wobble + np.tile([3, 5], 100)}
    gates = ["mae[model=new, against=old] better", "mae[model=old, group=*] < 4"]
    return toy_report(truth, models, groups=["even", "odd"] * 100, require=gates)


def test_it_has_groups_runs_and_comparisons(report):
    assert report["mae[model=new]"].value == pytest.approx(1)
    assert report["mae[model=new]"].method == "runs-t"
    assert report["mae[model=old, group=odd]"].value == pytest.approx(5)
    assert report["mae[model=new, against=old]"].winner == "new"
    assert report["mae[model=new, against=old, group=even]"].difference == pytest.approx(-2)


def test_it_has_gates_json_and_a_page(report, tmp_path):
    gates = [(row["group"], row["passed"]) for row in report.to_dict()["gates"]]
    assert gates == [(None, True), ("odd", False), ("even", True)]
    report.save(tmp_path / "toy.json")
    assert sy.Report.load(tmp_path / "toy.json").unmet == report.unmet
    report.save(tmp_path / "toy.html")
    assert "new is better than old on MAE" in (tmp_path / "toy.html").read_text(encoding="utf-8")
