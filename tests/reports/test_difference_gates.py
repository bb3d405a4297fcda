"""Requirements with `against=`, and those on a metric that the report would not have."""

import pickle
from functools import partial

import numpy as np
import pytest
from report_lookup import result, results

import steelyard as sy

pytestmark = pytest.mark.slow

# In the north, new is right on 90 of 100 rows and old on 60. In the south, on 50 and 70.
TRUTH, GROUPS = np.tile([0, 1], 100), np.repeat(["north", "south"], 100)
RIGHT = {"old": np.r_[0:60, 100:170], "new": np.r_[0:90, 100:150]}
GUESSES = {m: np.where(np.isin(range(200), rows), TRUTH, 1 - TRUTH) for m, rows in RIGHT.items()}
classify = partial(sy.classification_report, TRUTH, GUESSES, groups={"side": GROUPS}, reps=100)


@pytest.fixture(scope="module")
def report():
    return classify()


def is_about(report, name, value):
    return not report.check([f"{name} > {value - 1e-9}", f"{name} < {value + 1e-9}"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("accuracy[model=new, against=old]", 0.05),
        ("accuracy[model=old, against=new]", -0.05),
        ("accuracy[against=old]", 0.05),
        ("accuracy[against=old, group=south]", -0.2),
        ("accuracy[model=new, against=baseline]", 0.2),
        ("accuracy[model=new, group=north, against=baseline]", 0.4),
        ("accuracy[model=new, group=north, against=rest]", 0.4),
        ("mcc[against=old]", 0.1),
        ("mcc[model=old, against=baseline]", 0.3),
        ("mcc[against=old, group=north, group_by=side]", 0.6),
        ("recall[class=1, against=old]", 0.05),
        ("error_rate[against=old]", -0.05),
    ],
)
def test_a_difference_and_its_bounds(report, name, value):
    assert is_about(report, name, value)
    assert report.check([f"{name}.low < {value - 0.01}", f"{name}.high > {value + 0.01}"]) == []
    assert classify(require=f"{name}.low > {value}").unmet == report.check(f"{name}.low > {value}")


def test_the_bounds_are_those_of_new_less_old_however_the_pair_is_stored(report):
    test = sy.compare(sy.accuracy, TRUTH, GUESSES["new"], GUESSES["old"])
    assert is_about(report, "accuracy[model=new, against=old].low", test.low)
    (failure,) = report.check("accuracy[model=new, against=old].low > 0")
    assert f"is 0.05000 ({test.low:#.4g} to {test.high:#.4g}) for model new" in failure


def test_every_group_is_checked(report):
    (failure,) = report.check("accuracy[model=new, against=old, group=*].low > -0.05")
    assert "group south" in failure
    (failure,) = report.check("accuracy[model=new, against=rest] > -0.1")
    assert "is -0.4" in failure


def test_the_rest_is_not_the_reference_group():
    groups = np.repeat(["a", "b", "c", "d"], 50)
    made = classify(groups=groups, reference_group="a")
    assert is_about(made, "accuracy[model=new, group=d, against=rest]", 0 - 140 / 150)
    assert is_about(made, "accuracy[model=new, group=d, against=a]", -1)


def test_a_model_wins_a_name():
    made = sy.classification_report(TRUTH, {"new": GUESSES["new"], "baseline": GUESSES["old"]})
    assert is_about(made, "accuracy[against=baseline]", 0.05)


def test_a_gate_adds_its_metric_but_check_leaves_the_report_alone(report):
    before = report.to_dict()
    assert len(report.check("f_beta[beta=2] > 0.68")) == 1
    assert report.to_dict() == before
    made = classify(require="f_beta[beta=2, group=*] > 0")
    assert len(results(made, "f_beta", beta=2)) == 2 * 3
    assert made.to_dict()["comparisons"] == before["comparisons"]


def test_at_a_budget_each_model_keeps_its_own_threshold():
    rng = np.random.default_rng(0)
    scores = {"a": TRUTH + rng.normal(size=200), "b": 9 * TRUTH + rng.normal(0, 5, 200)}
    made = sy.detection_report(TRUTH, scores, max_fpr=0.2, groups=GROUPS, reps=50)
    for name, where in [("recall", {}), ("recall", {"group": "north"})]:
        a, b = (result(made, name, model=model, **where)["value"] for model in "ab")
        keys = "".join(f", {key}={value}" for key, value in where.items())
        assert is_about(made, f"{name}[against=a{keys}]", b - a)
        assert made.check(f"{name}[against=a{keys}].low < {b - a}") == []
    recall = result(made, "recall", model="a")
    assert is_about(made, "recall[model=a, against=baseline].low", recall["low"] - 0.2)


def test_without_the_rows_a_gate_says_what_is_lacking(report):
    copy = pickle.loads(pickle.dumps(report))
    assert is_about(copy, "mcc[against=old]", 0.1)
    with pytest.raises(sy.InputError, match="holds no interval for the difference in mcc"):
        copy.check("mcc[against=old].low > 0")


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ("accuracy[against=odl] > 0", "Did you mean 'old'"),
        ("accuracy[model=old, against=old] > 0", "left to compare"),
        ("accuracy[against=stored] > 0", "needs a stored report"),
        ("accuracy[against=old, against=new] > 0", "given twice"),
        ("f_beta > 0", "needs the keyword argument 'beta'"),
        ("roc_auc > 0", "has no 'roc_auc'"),
    ],
)
def test_mistakes(report, requirement, message):
    with pytest.raises(sy.InputError, match=f"^require: .*{message}"):
        report.check(requirement)


def test_models_that_cannot_be_compared_have_no_difference():
    made = sy.perplexity_report({"a": [[-1, -2], [-1]], "b": [[-1], [-2]]}, reps=20)
    with pytest.raises(sy.InputError, match="cannot be compared"):
        made.check("perplexity[against=b] < 0")


def test_a_gate_against_the_reference_group_says_how_to_choose_its_column():
    rows = np.arange(400)
    groups = {"sex": np.where(rows % 4 < 2, "m", "f"), "age": np.where(rows < 200, "old", "young")}
    report = sy.detection_report(
        rows % 2, rows % 2, threshold=0.5, groups=groups, reference_group="m"
    )
    with pytest.raises(sy.InputError, match=r"group_by=sex, group=\*"):
        report.check("recall[against=m].low > -0.1")
    assert not report.check("recall[against=m, group_by=sex, group=*].low > -0.1")
