import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from steelyard.cli.app import app


class Command:
    """Runs steelyard in this process, in a scratch folder."""

    def write(self, **files):
        """A keyword `p_csv` writes p.csv."""
        for name, text in files.items():
            Path(".".join(name.rsplit("_", 1))).write_text(text, encoding="utf-8")

    def run(self, line, **keywords):
        return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False, **keywords)

    def report(self, line, **keywords):
        result = self.run(f"{line} --json --reps 50", **keywords)
        assert result.exit_code == 0, result.output
        return Report(json.loads(result.stdout))

    def refusal(self, line):
        result = self.run(line)
        assert result.exit_code == 2, result.output
        return result.output


class Report(dict):
    def values_of(self, metric, group=None, **at):
        """Each model's first value of a metric."""
        values = {}
        for row in self["results"]:
            if (row["metric"], row["group"]) == (metric, group) and at.items() <= row["at"].items():
                values.setdefault(row["model"], row["value"])
        return values

    def value_of(self, metric, group=None, **at):
        (value,) = self.values_of(metric, group, **at).values()
        return value


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()
