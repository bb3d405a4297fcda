"""A stored report is comparable only if --where filtered it by the same columns."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from steelyard.cli.app import app

pytestmark = pytest.mark.slow

GATE = "--require 'accuracy[against=stored] not worse'"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{k % 2},{k % 2},{site},{month},2024-0{month}-15"
        for k in range(40)
        for site in "ab"
        for month in (1, 2)
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["y,guess,site,month,sent", *rows]))
    return lambda line: CliRunner().invoke(app, shlex.split(line))


def classify(*conditions):
    return "classify rows.csv --truth y --pred guess" + "".join(
        f" --where '{c}'" for c in conditions
    )


@pytest.mark.parametrize(
    ("then", "now", "is_comparable"),
    [
        (["site=a"], ["site=b"], True),
        ([], ["site=a"], False),
        (["site=a"], [], False),
        (["month=1"], ["site=b", "month=2"], False),
        (["site=a", "month=1"], ["month = 2 & site=a"], True),
        (["sent<2024-02-01"], ["sent>=2024-02-01"], True),
    ],
)
def test_filters_may_differ_in_their_values_alone(run, then, now, is_comparable):
    assert run(f"{classify(*then)} --output old.json").exit_code == 0
    done = run(f"{classify(*now)} --against old.json {GATE}")
    assert done.exit_code == (0 if is_comparable else 1)
    assert ("by other columns" in " ".join(done.output.split())) != is_comparable


def test_another_stored_report_takes_the_gates_of_the_first_with_it(run):
    run(f"{classify()} --output a.json")
    run(f"{classify('site=b')} --against a.json {GATE} --output b.json")
    assert not json.loads(run("show b.json --json").stdout)["gates"][0]["passed"]
    again = json.loads(run("show b.json --against b.json --json").stdout)
    assert again["gates"] == []
    assert "requirement-unmet" not in {finding["code"] for finding in again["findings"]}
