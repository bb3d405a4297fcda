"""The CI steps of the guide to releasing, with a stand-in for GitHub's command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.slow


GUIDE = Path(__file__).parents[2] / "docs" / "release.md"
PROGRAMS = 'steelyard() { "$PYTHON" -m steelyard "$@"; }; gh() { $POSTS && cp "$5" "on-$3.md"; }\n'


@pytest.mark.skipif(not shutil.which("bash") or os.name == "nt", reason="needs bash")
@pytest.mark.parametrize(
    ("margin", "posts", "failed"),
    [("-0.005", "true", []), ("0.5", "true", [2]), ("-0.005", "false", [1]), ("oops", "true", [0])],
)
def test_each_failure_has_its_own_step(examples, tmp_path, margin, posts, failed):
    shutil.copytree(examples, tmp_path / "examples")
    steps = yaml.safe_load(re.search(r"```yaml\n(.*?)```", GUIDE.read_text("utf-8"), re.S)[1])
    output, failures = tmp_path / "output", []
    variables = {**os.environ, "PYTHON": sys.executable, "PULL_REQUEST": "7", "POSTS": posts}
    for index, step in enumerate(steps):
        status = output.read_text().strip().removeprefix("status=") if index else ""
        script = PROGRAMS + step["run"].replace("-0.005", margin)
        env = {**variables, "GITHUB_OUTPUT": str(output), "STATUS": status}
        if subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env).returncode:
            failures.append(index)
            if not step.get("continue-on-error"):
                break
    assert failures == failed
    if failed in ([], [2]):
        comment = (tmp_path / "on-7.md").read_text(encoding="utf-8")
        assert "logistic beats bayes" in comment
        assert ("FAILED" in comment) == bool(failed)
