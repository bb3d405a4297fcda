"""Missing results never improve a model's standing on a benchmark."""

import json

import numpy as np
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


PAIR = "benchmark old.csv new.csv --id id --score s"
BLOCKING = {"unfinished-run", "result-not-reproduced", "incomplete-results"}


def table(items):
    """From a list of samples for each item, in which None is an empty cell."""
    cells = ((i, "" if s is None else s) for i, samples in enumerate(items) for s in samples)
    return "id,s\n" + "".join(f"{i},{score}\n" for i, score in cells)


def blocked(findings):
    return {one["model"] for one in findings if one["code"] in BLOCKING}


@pytest.mark.parametrize(
    ("scores", "flag", "cause"),
    [([2, 3], "--lower-is-better", "lower is better"), ([-2, -3], "", "negative")],
)
@pytest.mark.parametrize("gap", [[], [None]])
def test_a_zero_that_would_reward_a_crash_is_refused(command, scores, flag, cause, gap):
    whole = table([[score] for score in scores])
    command.write(old_csv=whole, new_csv=table([scores[:1], gap]))
    line = f"{PAIR} --missing zero {flag}"
    assert cause in " ".join(command.refusal(line).split())
    command.write(new_csv=whole)
    assert command.run(line).exit_code == 0


@pytest.mark.parametrize("flag", ["--missing drop", "--drop-missing"])
def test_an_item_with_a_missing_sample_is_dropped_whole(command, flag):
    command.write(
        old_csv=table([[1, 1], [1, 0], [1, 0], [1, 1]]),
        new_csv=table([[1, 1], [1, None], [None, None], [1, 1]]),
    )
    report = command.report(f"{PAIR} --samples {flag}")
    assert report.values_of("mean_score") == {"old": 1, "new": 1}
    assert (report["rows"], report["settings"]["dropped_rows"]) == (2, 2)
    assert blocked(report["findings"]) == {"new"}


def test_a_sample_that_left_no_row_is_missing_too(command):
    command.write(old_csv=table([[1, 1], [1, 0]]), new_csv=table([[1, 1], [1]]))
    assert blocked(command.report(f"{PAIR} --samples")["findings"]) == {"new"}
    for missing, value in (("zero", 0.75), ("drop", 1)):
        report = command.report(f"{PAIR} --samples --missing {missing}")
        assert report.values_of("mean_score") == {"old": value, "new": value}


@pytest.mark.parametrize(
    "scores",
    [
        {"old": [[1, 0, 1], [0, 0, 1]], "new": [[1], [0]]},
        {"old": [[1, 0, 1], [0]], "new": [[1, 1, 1], [0]]},
        {"old": [[1, 0, 1], [0]]},
    ],
)
def test_numbers_of_samples_may_differ_by_plan(scores):
    assert not blocked(sy.benchmark_report(scores).to_dict()["findings"])


def test_metrics_are_not_ranked_as_models(command):
    rows = "".join(f"{i},{run},1,0.5,0\n" for i in range(3) for run in "abc")
    command.write(t_csv="id,run,x,y,z\n" + rows)
    line = "benchmark t.csv --id id --model run --score x"
    assert "different metrics" in " ".join(command.refusal(f"{line} --score y --score z").split())
    assert list(command.report(line).values_of("mean_score")) == ["a", "b", "c"]


def cases():
    """Two models, the gate that the second fails, and its scores with some of them lost."""
    rng = np.random.default_rng(0)
    draws = {
        "passes": lambda shape: rng.integers(0, 2, shape),
        "grades": lambda shape: rng.integers(0, 5, shape) / 4,
        "logs": lambda shape: -rng.integers(1, 9, shape),
    }
    for draw in draws.values():
        for samples in (1, 3):
            for better, sign in (("higher", 1), ("lower", -1)):
                old, new = sorted(
                    (draw((12, samples)) for _ in "ab"), key=lambda s: -sign * s.sum()
                )
                gate = f"mean_score[model=new, against=old] {'>' if sign > 0 else '<'} 0"
                # The worst results are those that a crash would hide.
                lost = (sign * new < np.max(sign * new)) & (rng.random(new.shape) < 0.9)
                blanked = np.where(lost, None, new).tolist()
                left_out = [[score for score in item if score is not None] for item in blanked]
                yield old.tolist(), new.tolist(), (blanked, left_out), better, gate


def outcomes_of_the_command(command):
    for old, new, spoiled, better, gate in cases():
        line = f"{PAIR} --samples --json --reps 20 --require '{gate}'"
        line += " --lower-is-better" * (better == "lower")
        command.write(old_csv=table(old), new_csv=table(new))
        assert command.run(line).exit_code == 1
        for scores in spoiled:
            command.write(new_csv=table(scores))
            for flag in ("", "--missing drop", "--missing zero", "--drop-missing"):
                result = command.run(f"{line} {flag}")
                if result.exit_code == 0:
                    yield json.loads(result.stdout)["findings"]


def outcomes_in_python(_):
    for old, new, (blanked, left_out), better, gate in cases():
        assert sy.benchmark_report({"old": old, "new": new}, better=better, reps=20).check(gate)
        never_empty = [some or every for some, every in zip(left_out, new, strict=True)]
        for scores in (blanked, left_out, never_empty):
            try:
                report = sy.benchmark_report({"old": old, "new": scores}, better=better, reps=20)
            except sy.InputError:
                continue
            if not report.check(gate):
                yield report.to_dict()["findings"]


@pytest.mark.parametrize("passes", [outcomes_of_the_command, outcomes_in_python])
def test_lost_results_never_pass_a_failed_gate(command, passes):
    assert not list(passes(command))
