"""The examples in the README and docs run, and print what they show."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from steelyard.render.catalogue import metric_reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = ROOT / "docs" / "metrics.md"


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.S | re.M)
    return [text for language, text in fenced if language in languages]


def commands():
    """Each command on the example files, with the output shown for it."""
    for page in PAGES:
        for block in blocks(page, "sh", "console"):
            joined = block.replace("\\\n", "")
            for command, shown in re.findall(
                r"^(?:\$ )?(steelyard .*)\n((?:(?!\$ |steelyard ).*\n)*)", joined, re.M
            ):
                if "examples/" in command and "--scheduler" not in command:
                    yield pytest.param(
                        command, shown if block.startswith("$") else "", id=page.stem
                    )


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
    arguments = [sys.executable, "-m", *shlex.split(command)]
    ran = subprocess.run(arguments, capture_output=True, encoding="utf-8")
    assert ran.returncode == 0, ran.stderr
    assert doctest.OutputChecker().check_output(shown or "...", ran.stdout, doctest.ELLIPSIS), (
        ran.stdout
    )


def test_the_metric_reference_is_current():
    assert GENERATED.read_text(encoding="utf-8") == metric_reference(), "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
