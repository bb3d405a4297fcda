"""The gates "better" and "not worse", and how gates and rows are reached from Python."""

import pickle

import numpy as np
import pytest

import steelyard as sy

NOT_WORSE = "mean_score[model=new, against=old, group=*] not worse"


def suite(seed, lost=0, gained=0):
    """Equal models on 27 tasks of 250 items, but for those flips in the first task."""
    rng = np.random.default_rng(seed)
    task = np.repeat(np.arange(27), 250)
    chance = rng.beta(0.6, 0.4, len(task))
    old, new = rng.random((2, len(task))) < chance
    if lost:
        new[:250] = old[:250] = np.arange(250) < 150
        new[:lost], new[150 : 150 + gained] = False, True
    return sy.benchmark_report({"new": new, "old": old}, groups=task)


@pytest.mark.slow
def test_equal_models_seldom_fail_on_many_tasks():
    # A true rate of 6.5% gives more than 9 of 60 once in 200 times, and one of 36% gives 22.
    assert sum(bool(suite(seed).check(NOT_WORSE)) for seed in range(60)) <= 5


def test_one_task_that_got_worse_is_caught():
    (failure,) = suite(0, lost=50, gained=12).check(NOT_WORSE)
    assert "group 0" in failure
    assert "adjusted for 27 tests" in failure


@pytest.fixture(scope="module")
def errors():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=300)
    noise = rng.normal(size=(3, 300))
    models = {"good": truth + noise[0], "twin": truth + noise[1], "bad": truth + 2 * noise[2]}
    return sy.regression_report(truth, models, groups=np.arange(300) % 2, reps=100)


@pytest.mark.parametrize("metric", ["mse", "rmse", "r2"])
def test_they_know_each_metric_s_direction(errors, metric):
    def passes(model, against, claim):
        return not errors.check(f"{metric}[model={model}, against={against}] {claim}")

    assert [passes("good", "bad", claim) for claim in ("better", "not worse")] == [True, True]
    assert [passes("bad", "good", claim) for claim in ("better", "not worse")] == [False, False]
    assert [passes("good", "twin", claim) for claim in ("better", "not worse")] == [False, True]


def test_the_direction_of_a_benchmark_is_kept_in_its_file(tmp_path):
    losses = {"low": np.arange(50) / 50, "high": np.arange(50) / 25}
    sy.benchmark_report(losses, better="lower").save(tmp_path / "r.json")
    report = sy.Report.load(tmp_path / "r.json")
    assert report.check("mean_score[model=low, against=high] better") == []
    assert report.check("mean_score[model=high, against=low] not worse")


def test_an_undefined_difference_fails_both():
    report = sy.detection_report([0] * 20, {"a": np.arange(20), "b": -np.arange(20)})
    for claim in ("better", "not worse"):
        assert "undefined" in report.check(f"roc_auc[model=a, against=b] {claim}")[0]


@pytest.mark.parametrize(
    ("gate", "message"),
    [("mse better", "than what"), ("mean_error[against=bad] better", "no direction")],
)
def test_a_claim_needs_another_side_and_a_direction(errors, gate, message):
    with pytest.raises(sy.InputError, match=message):
        errors.check(gate)


def test_every_gate_is_in_the_json():
    report = sy.classification_report(
        [0, 1, 1, 0], [0, 1, 0, 0], groups=list("aabb"), require=["accuracy[group=*] > 0.6"]
    )
    fields = "gate", "model", "group", "value", "passed"
    assert [[row[field] for field in fields] for row in report.to_dict()["gates"]] == [
        ["accuracy[group=*] > 0.6", "model", "b", 0.5, False],
        ["accuracy[group=*] > 0.6", "model", "a", 1.0, True],
    ]
    assert report.findings[0].severity == "problem"


def test_require_raises_an_assertion_error(errors):
    errors.require("mse[model=good] < 2", "r2[model=good, against=bad] better")
    with pytest.raises(AssertionError, match=r"^'mse < 2' fails: .* for model bad\.$") as caught:
        errors.require(["mse < 2"])
    assert isinstance(caught.value, sy.GateError)
    assert pickle.loads(pickle.dumps(caught.value)).failures == caught.value.failures


def test_a_selector_gives_one_row():
    report = sy.regression_report([0, 0, 0, 4], {"a": [1, 1, 1, 5], "b": [2, 0, 0, 0]}, reps=50)
    assert report["mae[model=b]"]["value"] == report["MAE[model=b]"].value == 1.5
    row = report["mae[model=b, against=a]"]
    assert (row.a, row.b, row.difference) == ("b", "a", 0.5)
    assert report["pinball_loss[model=a, alpha=0.5]"].value == 0.5
    with pytest.raises(sy.InputError, match="names 2 rows: one for model a, one for model b"):
        report["mae"]


def test_each_table_is_a_frame(errors):
    data = errors.to_dict()
    for table, rows in data.items():
        if isinstance(rows, list) and table != "conventions":
            assert errors.to_frame(table).height == len(rows), table
    assert errors.to_frame("comparisons")["a"].to_list() == [r["a"] for r in data["comparisons"]]
    with pytest.raises(sy.InputError, match="Did you mean 'gaps'"):
        errors.to_frame("gap")


def test_require_takes_lists_anywhere_and_only_text(errors):
    with pytest.raises(sy.GateError):
        errors.require("mse[model=good] < 2", ["mse[model=bad] < 2"])
    with pytest.raises(sy.InputError, match="write a requirement"):
        errors.check([0.5])


def test_a_message_has_the_digits_that_decide_the_gate():
    y = np.arange(100_000) % 2
    report = sy.classification_report(y, np.where(np.arange(100_000) <= 10_000, 1 - y, y))
    assert report.check("accuracy > 0.95") == ["'accuracy > 0.95' fails: accuracy is 0.9000."]
    assert report.check("accuracy >= 0.9") == ["'accuracy >= 0.9' fails: accuracy is 0.89999."]


def validated(seed, gap=1.5, shift=0.0):
    """Thresholds come from few rows. On the test rows, new has this gap and shift."""
    rng, few, many = np.random.default_rng(seed), np.arange(600) % 2, np.arange(12_000) % 2
    held = {"new": gap * few + rng.normal(size=600), "old": 1.5 * few + rng.normal(size=600)}
    scores = {
        "new": gap * many + shift + rng.normal(size=12_000),
        "old": 1.5 * many + rng.normal(size=12_000),
    }
    return sy.detection_report(many, scores, max_fpr=0.1, validation=(few, held), reps=20)


@pytest.mark.parametrize(
    ("rate", "worse"),
    [("recall", {"gap": 1.0}), ("recall", {"shift": -1}), ("false_positive_rate", {"shift": 1})],
)
@pytest.mark.slow
def test_the_luck_of_a_validation_set_is_no_loss(rate, worse):
    gate = f"{rate}[model=new, against=old] not worse"
    assert sum(bool(validated(seed).check(gate)) for seed in range(20)) <= 2
    assert all(validated(seed, **worse).check(gate) for seed in range(3))
