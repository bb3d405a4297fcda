"""A new command is one module, which no list has to name."""

import runpy

import pytest
from typer.testing import CliRunner

from steelyard.cli import app, commands, options

MODULE = """
from steelyard.cli.options import CommandOptions, Files, option
from steelyard.data.tables.request import Field, Kind
from steelyard.support.errors import InputError


def forecast(
    files: Files,
    shared: CommandOptions,
    days_ahead: int = option("--days", "N", "How far ahead.", default=1),
):
    "How good forecasts are."
    from steelyard.cli.invocation import Invocation, one_column_each
    from steelyard.tasks.regression import regression_report

    def report(y_true, y_pred, days_ahead, **options):
        if days_ahead < 1:
            raise InputError("it starts at 1.", "days_ahead")
        return regression_report(y_true, y_pred, **options)

    run, truth = Invocation(shared, files), Field("y", Kind.NUMBER, "--truth")
    read = run.read(files, [truth], one_column_each(["p"], Kind.NUMBER, "--pred"))
    y_true = run.argument("y_true", read.shared[truth])
    run.report(report, y_true, run.by_model("y_pred", read), days_ahead)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "forecast.py").write_text(MODULE)
    (tmp_path / "t.csv").write_text("y,p\n1,1\n2,2\n3,4\n4,7\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "__path__", [*commands.__path__, str(tmp_path)])
    program = runpy.run_path(app.__file__)["app"]
    yield lambda *arguments: CliRunner().invoke(program, list(arguments))
    del options.FLAG_OF["days_ahead"]


def test_it_is_listed_among_the_tasks(run):
    lines = run("--help").output.partition("Commands:\n")[2].splitlines()
    names = [line.split()[0] for line in lines]
    assert (names[0], names[-2:]) == ("detect", ["show", "metrics"])
    assert "forecast" in names


def test_it_has_the_shared_options(run):
    assert run("forecast", "t.csv", "--require", "mae == 1").exit_code == 0
    assert run("forecast", "t.csv", "--require", "mae < 1").exit_code == 1


def test_its_errors_name_its_flags(run):
    result = run("forecast", "t.csv", "--days", "0")
    assert (result.exit_code, result.stderr) == (2, "steelyard: --days: it starts at 1.\n")
