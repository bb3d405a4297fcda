"""Requirements such as `recall.low >= 0.6`, checked against a report."""

import re
from functools import partial

import numpy as np
import pytest

import steelyard as sy

# Recall is 45 of 50 for floods, 5 of 10 for worms and undefined for normal rows: 50 of 60 in all.
SIZES = [45, 5, 5, 5, 40]
detect = partial(
    sy.detection_report,
    np.repeat([1, 1, 1, 1, 0], SIZES),
    np.repeat([1, 0, 1, 0, 0], SIZES),
    threshold=1,
    groups=np.repeat(["flood", "flood", "worm", "worm", "normal"], SIZES),
    seen_groups=["flood", "normal"],
    reps=20,
)


@pytest.fixture(scope="module")
def report():
    return detect()


@pytest.mark.parametrize(
    ("requirement", "failures"),
    [
        ("recall >= 0.83", 0),
        ("recall>=84%", 1),
        ("recall.low >= 0.8", 1),
        ("recall.high > .9", 0),
        ("sensitivity.low > 6e-1", 0),
        ("FPR <= 0", 0),
        ("FPR < 0", 1),
        ("fp == 0", 0),
        ("recall[group=worm] >= 0.5", 0),
        ("recall[group=*, min_n=1] >= 0.6", 1),
        ("recall[group=*, min_n=11] >= 0.6", 0),
        ("recall[seen=false] >= 0.6", 1),
        ("recall[seen=true] >= 0.9", 0),
        ("recall[threshold=1] >= 0.9", 1),
    ],
)
def test_requirement(report, requirement, failures):
    assert len(report.check(requirement)) == failures


def test_an_undefined_value_fails_whichever_way_it_is_tested(report):
    for test in (">= 0", "<= 1", ".low >= 0"):
        (failure,) = report.check(f"recall[group=normal]{test}")
        assert "undefined (no positives)" in failure
        assert "group normal" in failure


def test_requirements_given_to_a_report_are_among_its_findings():
    made = detect(require=["recall >= 0.5", "accuracy >= 0.95"])
    (failure,) = made.unmet
    assert "'accuracy >= 0.95' fails" in failure
    assert made.to_dict()["findings"][0]["message"] == failure


def test_a_percentage_is_the_number_that_it_spells():
    made = sy.classification_report(
        [0] * 500 + [1] * 500, [1] * 11 + [0] * 489 + [1] * 500, reps=20
    )
    assert made.check(["accuracy >= 0.989", "accuracy >= 98.9%"]) == []


def test_models_and_classes_are_picked_by_name():
    truth = list("aabb")
    made = sy.classification_report(truth, {"new": truth, "old": list("abbb")}, reps=20)
    assert made.check("accuracy[model=new] >= 1") == []
    (failure,) = made.check("recall[class=*] >= 1")
    assert "model old, class a" in failure


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ("recal >= 0.5", "Did you mean 'recall'"),
        ("recall.lo >= 0.5", "Did you mean 'low'"),
        ("recall[group=wurm] >= 0.5", "Did you mean 'worm'"),
        ("mse < 1", "has no 'mse'"),
        ("tp.low > 1", "has no interval"),
        ("recall[group=*, min_n=999] > 0", "left to check"),
        ("recall = 0.5", "write a requirement like"),
        ("recall >= 1 - 0.5", "write a requirement like"),
        ("len('ab') > 1", "write a requirement like"),
    ],
)
def test_mistakes(report, requirement, message):
    with pytest.raises(sy.InputError, match=f"^require: .*{message}"):
        report.check(requirement)


@pytest.mark.parametrize(
    ("requirement", "failed"),
    [
        ("recall >= 0.6", ["class spam"]),
        ("macro recall >= 0.6", []),
        ("Macro-recall >= 0.7", ["macro recall is 0.6250"]),
        ("recall[class=ham] >= 0.6", []),
        ("average_precision >= 0.6", ["class spam"]),
    ],
)
def test_of_two_classes_no_average_hides_one(requirement, failed):
    # Recall is 1 for ham and 1/4 for spam, whose average precision is 1/4 + 3/4 * 4/20.
    truth, stated = ["spam"] * 4 + ["ham"] * 16, [0.9] + [0.1] * 19
    report = sy.classification_report(truth, y_prob=stated, pos_label="spam", reps=20)
    assert [re.split(" for |: ", each)[-1][:-1] for each in report.check(requirement)] == failed
    assert report.check("average_precision[class=spam] >= 0.3999") == []
    assert len(report.check("average_precision[class=spam] >= 0.4001")) == 1
