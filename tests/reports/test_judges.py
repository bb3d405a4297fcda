"""A model judge's scores, corrected by human labels."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from report_lookup import result, said
from sklearn.metrics import cohen_kappa_score

import steelyard as sy

pytestmark = pytest.mark.slow


RNG = np.random.default_rng(0)
SIZE = 1500
TRUTH = RNG.random(SIZE) < 0.55
JUDGE = RNG.random(SIZE) < np.where(TRUTH, 0.95, 0.35)
GRADES = RNG.integers(1, 6, SIZE)
GRADER = np.clip(GRADES + RNG.integers(-1, 3, SIZE), 1, 5)
LOOKED = np.arange(SIZE) < 300


def labels(truth, looked=LOOKED):
    return np.where(looked, truth, np.nan)


def value(report, metric, **where):
    return result(report, metric, **where)["value"]


def test_real_answers_judged_by_gpt4(shared_data):
    table = pl.read_csv(shared_data / "judged" / "nq301.csv").drop_nulls("gpt4_judge")
    report = sy.benchmark_report(table["gpt4_judge"], human=table["human_300"])
    expected = {"corrected_score": 0.544723, "mean_score": 0.516151, "human_score": 0.548495}
    expected |= {"sensitivity": 0.829268, "specificity": 0.851852, "kappa": 0.677570}
    assert {name: value(report, name) for name in expected} == pytest.approx(expected, abs=1e-6)
    corrected, alone = report["corrected_score"], report["human_score"]
    assert (alone.low, alone.high) == pytest.approx((0.4918, 0.6039), abs=1e-4)
    assert (corrected.low, corrected.high) == pytest.approx((0.4999, 0.5896), abs=1.5e-3)


@pytest.mark.parametrize(
    ("truth", "judge"),
    [(TRUTH, JUDGE), (GRADES, GRADER), (TRUTH, ~JUDGE), (GRADES, GRADER / 10)],
    ids=["binary", "graded", "contrary", "weight at its limit"],
)
def test_it_agrees_with_ppi_python(truth, judge):
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    split = 1.0 * truth[LOOKED], 1.0 * judge[LOOKED], 1.0 * judge[~LOOKED]
    row = sy.benchmark_report(judge, human=labels(truth))["corrected_score"]
    low, high = np.ravel(ppi_mean_ci(*split, alpha=0.05))
    assert row.value == pytest.approx(np.ravel(ppi_mean_pointestimate(*split))[0], rel=1e-9)
    assert row.standard_error == pytest.approx((high - low) / 2 / 1.959964, rel=1e-3)


def test_kappa_of_grades_has_quadratic_weights():
    report = sy.benchmark_report(GRADER, human=labels(GRADES))
    expected = cohen_kappa_score(GRADES[LOOKED], GRADER[LOOKED], weights="quadratic")
    assert value(report, "kappa") == pytest.approx(expected)
    assert value(report, "agreement") == pytest.approx((GRADES == GRADER)[LOOKED].mean())


@pytest.mark.parametrize("judge", [np.ones(SIZE), np.full(SIZE, 0.7), RNG.random(SIZE) < 0.5])
def test_a_useless_judge_is_no_worse_than_the_labels(judge):
    report = sy.benchmark_report(judge, human=labels(TRUTH))
    corrected, alone = report["corrected_score"], report["human_score"]
    assert corrected.standard_error <= alone.standard_error * 1.001
    assert 299 <= value(report, "effective_labels") <= 305


def test_a_judge_that_no_label_contradicts_may_still_err():
    judge = np.arange(100_000) % 2
    row = sy.benchmark_report(judge, human=labels(judge, np.arange(100_000) < 50))
    # One sample of 50 in 16 holds none of the mistakes that make up this share of the items.
    unseen = 1 - (1 / 16) ** (1 / 50)
    assert 0.5 - 1.3 * unseen < row["corrected_score"].low < 0.5 - unseen
    assert value(row, "effective_labels") < 500


def test_with_every_item_labelled_the_judge_does_not_count():
    assert sy.benchmark_report(JUDGE, human=TRUTH)["corrected_score"].value == pytest.approx(
        TRUTH.mean()
    )


def test_the_judge_s_favourite_loses_once_corrected():
    fair = RNG.random(SIZE) < 0.68
    report = sy.benchmark_report(
        {"liked": JUDGE | (RNG.random(SIZE) < 0.2), "fair": fair},
        human={"fair": labels(fair), "liked": labels(TRUTH)},
    )
    assert value(report, "mean_score", model="liked") > value(report, "mean_score", model="fair")
    assert said(report, "better-model").startswith("fair beats liked on corrected score")
    assert [f.model for f in report.findings if f.code == "biased-judge"] == ["liked"]
    assert "favours liked over fair" in said(report, "judge-bias-differs")
    assert report.check("corrected_score[model=fair, against=liked] better") == []


@pytest.mark.parametrize("kind", ["lower", "more middling"])
def test_labels_that_were_picked_pass_no_gate(kind):
    judge = np.random.default_rng(1).random(SIZE)
    looked = (judge < 0.2) if kind == "lower" else (np.abs(judge - 0.5) < 0.1)
    report = sy.benchmark_report(judge, human=labels(TRUTH, looked), require="corrected_score > 0")
    assert f"clearly {kind} scores" in said(report, "labels-not-random")
    assert report.unmet
    assert not sy.benchmark_report(judge, human=labels(TRUTH), require="corrected_score > 0").unmet


def test_labelled_items_may_all_have_passed_by_luck():
    # The judge fails 7% of the items, so one random sample of 50 in 38 holds none of those.
    judge = np.arange(SIZE) < 0.93 * SIZE
    report = sy.benchmark_report(judge, human=labels(judge, np.arange(SIZE) < 50))
    assert not said(report, "labels-not-random")


def test_groups_may_be_labelled_at_different_rates():
    hard = np.arange(SIZE) < 300
    truth = np.where(hard, np.arange(SIZE) % 5 == 0, np.arange(SIZE) % 5 != 0)
    looked = (np.arange(SIZE) < 200) | (np.arange(SIZE) >= SIZE - 100)
    report = sy.benchmark_report(truth, human=labels(truth, looked), groups=hard)
    assert value(report, "corrected_score") == pytest.approx(0.2 * 0.2 + 0.8 * 0.8)
    assert value(report, "human_score") == pytest.approx(0.68)
    assert said(report, "label-rates-differ")
    assert not said(report, "labels-not-random")
    assert said(sy.benchmark_report(truth, human=labels(truth, looked)), "labels-not-random")


def test_a_large_group_without_labels_passes_no_gate():
    report = sy.benchmark_report(JUDGE, human=labels(TRUTH), groups=np.arange(SIZE) < 700)
    assert report.check("corrected_score > 0")
    assert result(report, "corrected_score", group=False)["undefined"] == "no human labels"
    assert "group False" in said(report, "few-labels")


def test_a_group_has_the_value_of_its_own_items():
    groups = np.arange(SIZE) % 2
    report = sy.benchmark_report(JUDGE, human=labels(TRUTH), groups=groups)
    alone = sy.benchmark_report(JUDGE[1::2], human=labels(TRUTH)[1::2])["corrected_score"]
    row = result(report, "corrected_score", group=1)
    assert (row["value"], row["low"]) == pytest.approx((alone.value, alone.low))


def test_counts_are_repeated_items_and_copies_in_a_cluster_add_nothing():
    once = sy.benchmark_report(JUDGE, human=labels(TRUTH))["corrected_score"]
    judge, human, item = (np.repeat(c, 3) for c in (JUDGE, labels(TRUTH), np.arange(SIZE)))
    thrice = sy.benchmark_report(judge, human=human)["corrected_score"]
    counted = sy.benchmark_report(JUDGE, human=labels(TRUTH), counts=np.full(SIZE, 3))
    clustered = sy.benchmark_report(judge, human=human, clusters=item)["corrected_score"]
    weighted = sy.benchmark_report(JUDGE, human=labels(TRUTH), sample_weight=np.full(SIZE, 0.01))
    assert counted["corrected_score"].low == pytest.approx(thrice.low)
    assert clustered.standard_error == pytest.approx(once.standard_error, rel=1e-3)
    assert weighted["corrected_score"].low == pytest.approx(once.low)


def test_the_labels_that_it_asks_for_reach_the_width():
    report = sy.benchmark_report(JUDGE, human=labels(TRUTH), width=0.07)
    more = int(said(report, "labels-needed").split("About ")[1].split()[0])
    row = sy.benchmark_report(JUDGE, human=labels(TRUTH, np.arange(SIZE) < 300 + more))
    assert row["corrected_score"].high - row["corrected_score"].low == pytest.approx(0.07, rel=0.05)
    report = sy.benchmark_report(JUDGE, human=labels(TRUTH), width=0.01)
    assert "needs more items" in said(report, "labels-needed")


@pytest.mark.parametrize("count", [0, 1, 2, 20])
def test_few_labels_are_called_few(count):
    report = sy.benchmark_report(JUDGE, human=labels(TRUTH, np.arange(SIZE) < count))
    assert "too few" in said(report, "few-labels")
    assert report.check("corrected_score.low > 0.5")


def test_every_kind_of_empty_cell():
    cells = [bool(truth) if looked else None for truth, looked in zip(TRUTH, LOOKED, strict=True)]
    expected = sy.benchmark_report(JUDGE, human=labels(TRUTH))["corrected_score"].value
    forms = cells, pl.Series(cells), pa.array(cells), pd.Series(cells, dtype="boolean")
    for human in (*forms, np.ma.array(TRUTH, mask=~LOOKED)):
        assert sy.benchmark_report(JUDGE, human=human)["corrected_score"].value == expected


def test_items_in_time_keep_their_corrected_score():
    human, days = labels(TRUTH, np.arange(SIZE) % 5 == 0), np.arange(SIZE) // 30
    plain = sy.benchmark_report(JUDGE, human=human)["corrected_score"]
    timed = sy.benchmark_report(JUDGE, human=human, time=np.datetime64("2025-01-01") + days)
    assert timed["corrected_score"].value == pytest.approx(plain.value)
    assert timed["corrected_score"].standard_error == pytest.approx(plain.standard_error, rel=0.4)


def test_training_runs_are_averaged():
    scores, human = [JUDGE, ~TRUTH], [labels(TRUTH), labels(~TRUTH)]
    each = [sy.benchmark_report(s, human=h) for s, h in zip(scores, human, strict=True)]
    report = sy.benchmark_report(sy.Runs(scores), human=sy.Runs(human))
    expected = np.mean([run["corrected_score"].value for run in each])
    assert report["corrected_score"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "keywords", "message"),
    [
        ({"a": [1, 0], "b": [1, 1]}, {"human": [1, None]}, "their own labels"),
        ({"a": [1, 0]}, {"human": {"b": [1, None]}}, "names 'a'"),
        ([1, 0], {"human": [1]}, "lengths must match"),
        ([1, 0], {"human": ["yes", None]}, "'yes' is not a number"),
        ([1, 0], {"human": [np.inf, None]}, "not a finite number"),
        ([[1, 0], [1, 1]], {"human": [1, None]}, "several samples"),
        ([1, 0], {"human": [1, None], "k": 1}, "pass@k"),
        ([1, 0], {"human": [1, None], "width": 0}, "above 0"),
        ([1, 0], {"width": 0.1}, "needs `human`"),
        (sy.Runs([[1, 0], [0, 1]]), {"human": [1, None]}, "2 runs"),
    ],
)
def test_refusals(scores, keywords, message):
    with pytest.raises(sy.InputError, match=message):
        sy.benchmark_report(scores, **keywords)
