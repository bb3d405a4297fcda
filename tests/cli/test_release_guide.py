"""The CI step of the guide to releasing, with a stand-in for GitHub's command."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

GUIDE = Path(__file__).parents[2] / "docs" / "release.md"
FUNCTIONS = 'steelyard() { "$PYTHON" -m steelyard "$@"; }; gh() { cp "$5" "comment-on-$3.md"; }\n'


@pytest.mark.skipif(not shutil.which("bash") or os.name == "nt", reason="needs bash")
@pytest.mark.parametrize(("margin", "status"), [("-0.005", 0), ("0.5", 1)])
def test_the_report_is_posted_whether_or_not_the_gate_holds(examples, tmp_path, margin, status):
    shutil.copytree(examples, tmp_path / "examples")
    step = re.search(r"run: \|\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.S)[1]
    script = FUNCTIONS + textwrap.dedent(step).replace("-0.005", margin)
    variables = {**os.environ, "PYTHON": sys.executable, "PULL_REQUEST": "7"}
    ran = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=variables, capture_output=True)
    assert ran.returncode == status, ran.stderr
    comment = (tmp_path / "comment-on-7.md").read_text(encoding="utf-8")
    assert "logistic beats bayes" in comment
    assert ("fails" in comment) == bool(status)
