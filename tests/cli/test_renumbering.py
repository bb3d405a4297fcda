"""What runs, folds and groups are called in a file changes no verdict."""

import json

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.slow


COMMANDS = {
    "detect": ("--truth y --score new --score old --max-fpr 0.1", "recall"),
    "classify": ("--truth y --pred new --pred old", "accuracy"),
    "regress": ("--truth y --pred new --pred old", "mse"),
    "benchmark": ("--score new --score old", "mean_score"),
}


@pytest.mark.parametrize("flag", ["--run", "--fold"])
@pytest.mark.parametrize("task", COMMANDS)
def test_renumbering_changes_no_verdict(command, task, flag):
    rng, row = np.random.default_rng(0), np.arange(360)
    y, group, part = row % 2, row // 2 % 3, row // 120
    luck = {"new": np.where(group == 1, 0.55, 0.95), "old": 0.8}
    models = {name: np.where(rng.random(360) < p, y, 1 - y) for name, p in luck.items()}
    columns, metric = COMMANDS[task]
    line = f"{task} t.csv {columns} {flag} part --group g --reps 200 --json" + "".join(
        f" --require '{metric}[model=new, against=old{place}] {claim}'"
        for place in ("", ", group=*")
        for claim in ("better", "not worse")
    )

    line += " --id id" * (flag == "--run")

    def verdicts(parts, groups):
        named = {"part": np.array(parts)[part], "g": np.array(groups)[group]}
        pl.DataFrame({"id": row % 120, "y": y, **models, **named}).write_csv("t.csv")
        report, first = json.loads(command.run(line).stdout), dict(zip(groups, "abc", strict=True))
        return (
            sorted(finding["code"] for finding in report["findings"]),
            [(each["metric"], each["winner"]) for each in report["comparisons"]],
            {(each["gate"], first.get(each["group"]), each["passed"]) for each in report["gates"]},
        )

    assert verdicts([0, 1, 2], ["a", "b", "c"]) == verdicts([10, 9, 4], ["z", "y", "m"])
