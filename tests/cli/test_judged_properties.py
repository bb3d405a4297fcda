"""What holds for the verdicts of other tasks holds for judged scores and for battles."""

import json

import numpy as np
import polars as pl
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("seed", range(3))]

ROWS = 400
GROUPS = np.arange(ROWS) % 4
LINES = {
    "corrected_score": "benchmark t.csv --id id --model model --score judge --human human",
    "rating": "battles t.csv",
}


def judged(rng, gain):
    """`new` gains so much on each item, by the judge and by people."""
    quality, error = rng.integers(1, 4, ROWS), rng.normal(size=ROWS).round(1)
    unlabelled = np.where(rng.random(ROWS) < 0.4, 0, np.nan)
    items = pl.DataFrame({"id": np.arange(ROWS), "g": GROUPS, "c": np.arange(ROWS) // 5})
    return pl.concat(
        items.with_columns(model=pl.lit(model), judge=true + error, human=true + unlabelled)
        for model, true in (("new", quality + gain), ("old", quality + 0 * gain))
    ).fill_nan(None)


def battles(rng, gain):
    """Both meet the same rivals with the same luck, and `new` gains so much in each battle."""
    luck, rivals = rng.normal(size=ROWS), rng.choice(["x", "y"], ROWS)
    shared = pl.DataFrame({"model_b": rivals, "g": GROUPS, "c": np.arange(ROWS) // 5})
    return pl.concat(
        shared.with_columns(model_a=pl.lit(model), winner=pl.Series(np.where(lead > 0, "a", "b")))
        for model, lead in (("new", luck + gain), ("old", luck))
    )


TABLES = {"corrected_score": judged, "rating": battles}


def outcome(command, metric, table, flags, *claims):
    table.write_csv("t.csv")
    gates = (
        f"--require '{metric}[model=new, against=old{place}] {claim}'"
        for place in ("", ", group=*")
        for claim in claims
    )
    result = command.run(f"{LINES[metric]} --group g {flags} {' '.join(gates)} --json --reps 200")
    return result.exit_code, json.loads(result.stdout or "{}")


@pytest.mark.parametrize("design", ["", "--cluster c"])
@pytest.mark.parametrize("metric", TABLES)
def test_a_model_that_is_better_on_every_row_is_never_called_worse(command, metric, design, seed):
    rng = np.random.default_rng(seed)
    table = TABLES[metric](rng, [0.03, 0.3, 1.5][seed] * rng.random(ROWS) + 1e-3)
    status, report = outcome(command, metric, table, design, "not worse")
    rows = [*report["comparisons"], *report["group_comparisons"]]
    winners = {row["winner"] for row in rows if {row["a"], row["b"]} == {"new", "old"}}
    assert status == 0
    assert set() < winners <= {"new", None}


@pytest.mark.parametrize("metric", TABLES)
def test_renumbering_groups_and_clusters_changes_no_verdict(command, metric, seed):
    rng = np.random.default_rng(seed)
    table = TABLES[metric](rng, np.where(GROUPS == 1, -1, 1) * (0.5 + rng.random(ROWS)))

    def verdicts(names, table):
        table = table.with_columns(pl.col("g").replace_strict(range(4), names))
        _, report = outcome(command, metric, table, "--cluster c", "better", "not worse")
        first = {name: number for number, name in enumerate(names)}
        return (
            sorted((f["code"], str(f["model"])) for f in report["findings"]),
            {(row["gate"], first.get(row["group"]), row["passed"]) for row in report["gates"]},
            {
                (*sorted([row["a"], row["b"]]), first.get(row.get("group")), row["winner"])
                for row in (*report["comparisons"], *report["group_comparisons"])
            },
        )

    renumbered = table.sample(fraction=1, shuffle=True, seed=seed).with_columns(c=-7 * pl.col("c"))
    before = verdicts(list("0123"), table)
    assert {passed for _, _, passed in before[1]} == {True, False}
    assert verdicts(["z", "10", "b", "9"], renumbered) == before


@pytest.mark.parametrize(
    ("metric", "column"),
    [
        *(("corrected_score", column) for column in ("judge", "the row")),
        *(("rating", column) for column in ("winner", "model_a", "model_b")),
    ],
)
def test_losing_results_never_turns_a_failed_gate_into_a_pass(command, metric, column, seed):
    rng = np.random.default_rng(seed)
    is_bad = rng.random(ROWS) < 0.4
    table = TABLES[metric](rng, np.where(is_bad, -3, 0.3) + 0.1 * rng.random(ROWS))
    assert outcome(command, metric, table, "", "not worse")[0] == 1
    kept = pl.Series(np.append(~is_bad, np.ones(ROWS, bool)))
    is_cell = column in table.columns
    table = table.with_columns(pl.when(kept).then(column)) if is_cell else table.filter(kept)
    for asked in "", "--drop-missing", *["--missing drop", "--missing zero"] * (metric != "rating"):
        status, report = outcome(command, metric, table, asked, "not worse")
        assert status == 2 or "incomplete-results" in [f["code"] for f in report["findings"]]
        assert status != 0
