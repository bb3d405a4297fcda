"""The examples in the README and docs run, and print what they show."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from steelyard.cli.app import app
from steelyard.render.catalogue import metric_reference

pytestmark = pytest.mark.slow


ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = ROOT / "docs" / "metrics.md"


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.S | re.M)
    return [text for language, text in fenced if language in languages]


def commands():
    """Each command that needs no file of the reader's, with the output shown for it.

    A `console` block shows the output itself, with ... for what it leaves out. In an `sh` block,
    each comment below a command is a piece of its output.
    """
    for page in PAGES:
        for block in blocks(page, "sh", "console"):
            joined = block.replace("\\\n", "")
            for command, shown in re.findall(
                r"^(?:\$ )?(steelyard .*)\n((?:(?!\$ |steelyard ).*\n)*)", joined, re.M
            ):
                if not block.startswith("$"):
                    shown = "...".join(["", *re.findall(r"^# (.*?)\.?$", shown, re.M), ""])
                if (
                    re.search("examples/|^steelyard metrics", command)
                    and "--scheduler" not in command
                ):
                    yield pytest.param(command, shown, id=page.stem)


@pytest.fixture
def scratch(tmp_path, monkeypatch, examples):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("COLUMNS", "80")


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "pycon") and p != GENERATED], ids=lambda page: page.stem
)
def test_python_examples(page):
    source = "\n".join(blocks(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed == 0


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize(("command", "shown"), list(commands()))
def test_commands(command, shown):
    ran = CliRunner().invoke(app, shlex.split(command, comments=True)[1:], catch_exceptions=False)
    assert ran.exit_code == ("FAILED" in shown), ran.output
    assert re.search(r"\w", shown), f"show some of what the command prints:\n{ran.stdout}"
    assert doctest.OutputChecker().check_output(shown, ran.stdout, doctest.ELLIPSIS), ran.stdout


def test_the_metric_reference_is_current():
    assert GENERATED.read_text(encoding="utf-8") == metric_reference(), "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
