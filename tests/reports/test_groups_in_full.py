"""Several columns of groups, their gaps, and comparisons within them."""

import math
from functools import partial

import numpy as np
import pytest
from report_lookup import results, said
from scipy import stats
from sklearn import metrics as sk

import steelyard as sy

pytestmark = pytest.mark.slow


RNG = np.random.default_rng(4)
SIZE = 900
TRUTH = RNG.integers(0, 2, SIZE)
COLUMNS = {"sex": RNG.choice(["f", "m"], SIZE), "region": RNG.choice(["n", "s", "w"], SIZE)}
IN_WEST = COLUMNS["region"] == "w"
SCORES = {
    "new": TRUTH + RNG.normal(0, np.where(IN_WEST, 1.2, 0.25)),
    "old": TRUTH + RNG.normal(0, np.where(IN_WEST, 0.5, 1.2)),
}
detect = partial(sy.detection_report, TRUTH, SCORES, threshold=0.5, groups=COLUMNS, reps=50)


def row_of(report, key, **where):
    (row,) = (each for each in report.to_dict()[key] if where.items() <= each.items())
    return row


@pytest.mark.parametrize("weights", [None, RNG.uniform(0.5, 2, SIZE)], ids=["plain", "weighted"])
@pytest.mark.parametrize("names", [["sex"], ["region"], ["sex", "region"]], ids="-".join)
def test_values_agree_with_fairlearn(names, weights):
    fair = pytest.importorskip("fairlearn.metrics")
    report, scores = detect(cross=True, sample_weight=weights), SCORES["new"]
    for name, metric, predictions in [
        ("recall", fair.true_positive_rate, scores >= 0.5),
        ("false_positive_rate", fair.false_positive_rate, scores >= 0.5),
        ("share_flagged", fair.selection_rate, scores >= 0.5),
        ("precision", sk.precision_score, scores >= 0.5),
        ("roc_auc", sk.roc_auc_score, scores),
    ]:
        frame = fair.MetricFrame(
            metrics=metric,
            y_true=TRUTH,
            y_pred=1 * predictions,
            sensitive_features={column: COLUMNS[column] for column in names},
            sample_params={} if weights is None else {"sample_weight": weights},
        )
        expected = {" × ".join(np.atleast_1d(k)): v for k, v in frame.by_group.items()}
        rows = results(report, name, model="new", group_by=" × ".join(names))
        assert {row["group"]: row["value"] for row in rows} == pytest.approx(expected)


@pytest.mark.parametrize("reference", [None, "s"])
def test_a_gap_in_a_share_has_fishers_test(reference):
    caught, region = (SCORES["old"] >= 0.5)[TRUTH == 1], COLUMNS["region"][TRUTH == 1]
    of_group, other = (
        caught[region == "n"],
        caught[region != "n" if reference is None else region == "s"],
    )
    report = detect(reference_group=reference)
    gap = row_of(report, "gaps", model="old", metric="recall", group_by="region", group="n")
    assert gap["difference"] == pytest.approx(of_group.mean() - other.mean())
    table = [[side.sum(), (~side).sum()] for side in (of_group, other)]
    doubled = 2 * min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert gap["p_value"] in (
        pytest.approx(stats.fisher_exact(table).pvalue),
        pytest.approx(min(doubled, 1)),
    )
    assert gap["p_adjusted"] >= gap["p_value"]
    assert (gap["low"] > 0 or gap["high"] < 0) == (gap["p_value"] < 0.05)
    assert gap["reference_group"] == reference


def test_a_gap_in_a_mean_is_near_welchs_interval():
    errors = np.abs(SCORES["new"] - TRUTH)
    report = sy.regression_report(TRUTH, SCORES["new"], groups=COLUMNS, reps=50)
    for column, group in (("region", "w"), ("region", "n"), ("sex", "f")):
        of_group = COLUMNS[column] == group
        welch = stats.ttest_ind(
            errors[of_group], errors[~of_group], equal_var=False
        ).confidence_interval()
        gap = row_of(report, "gaps", metric="mae", group=group)
        assert gap["difference"] == pytest.approx(
            errors[of_group].mean() - errors[~of_group].mean()
        )
        assert [gap["low"], gap["high"]] == pytest.approx(welch, abs=0.06 * np.ptp(welch))


def test_the_overall_winner_is_caught_where_it_loses():
    report = detect()
    row = row_of(report, "group_comparisons", metric="roc_auc", group="w")
    new, old = (sk.roc_auc_score(TRUTH[IN_WEST], scores[IN_WEST]) for scores in SCORES.values())
    assert (row["difference"], row["winner"]) == (pytest.approx(new - old), "old")
    assert "new: it beats old on ROC AUC overall, but is clearly worse in group w" in said(
        report, "worse-in-group"
    )
    assert not said(detect(groups=COLUMNS["sex"]), "worse-in-group")


def test_a_gate_picks_a_column_of_groups():
    report = detect()
    assert len(report.check("recall[model=new, group=*] > 1")) == 5
    failures = report.check("recall[model=new, group_by=sex] > 1")
    assert sorted(text[-22:] for text in failures) == [f"group_by sex, group {s}." for s in "fm"]
    assert len(report.check("recall[model=new] > 1")) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference_group": "e"}, "reference_group: there is no group 'e'"),
        ({"groups": COLUMNS["sex"], "cross": True}, "cross: .*two or more"),
        ({"groups": {"sex": ["f"]}}, r"groups\['sex'\]: it has 1 row"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(sy.InputError, match=message):
        detect(**options)


def test_rows_needed_and_the_smallest_detectable_gap():
    a, b = TRUTH + RNG.normal(size=(2, SIZE))
    spread = np.std(np.square(a - TRUTH) - np.square(b - TRUTH), ddof=1)
    z = stats.norm.ppf(0.975) + stats.norm.ppf(0.8)
    test = sy.compare(sy.mse, TRUTH, a, b)
    assert test.rows_needed(-0.05) == math.ceil((z * spread / 0.05) ** 2)
    assert test.rows_needed(0.05, power=0.9) > test.rows_needed(0.05)
    with pytest.raises(sy.InputError, match="difference"):
        test.rows_needed(0)
    undecided = said(sy.regression_report(TRUTH, {"a": a, "b": b}, reps=20), "cannot-tell")
    assert f"detect a gap of {z * spread / 30:.4f}" in undecided


@pytest.mark.parametrize("groups", [4, 400])
def test_each_group_says_which_class_it_lacks(groups):
    group = np.repeat(np.arange(groups), 3)
    report = sy.detection_report(group % 2, np.arange(len(group)) / 2, groups=group)
    reasons = {row["group"]: row["undefined"] for row in results(report, "roc_auc")}
    assert [reasons[index] for index in range(groups)] == ["no positives", "no negatives"] * (
        groups // 2
    )
    assert ("undefined in every group" in report.to_text(full=True)) == (groups == 400)


def test_a_small_group_that_missed_the_rare_high_scores_is_not_weak():
    # A quarter score 100, so one group of 12 in 30 is expected to hold none.
    scores = np.tile([100, 0, 0, 0], 90)
    scores[:12] = 0
    report = sy.benchmark_report(scores, groups=np.arange(360) // 12)
    assert "weak-group" not in [finding.code for finding in report.findings]
    assert report["mean_score[group=0]"].high == pytest.approx(
        stats.t.ppf(0.975, 11) * scores.std() / 11**0.5
    )
    assert report.check("mean_score[group=0].high < 5")


@pytest.mark.parametrize(("unit", "origin"), [(100, 0), (4, 1), (1e-3, -7)])
def test_a_clearly_low_group_is_weak_on_any_scale(unit, origin):
    scores = np.tile([1, 1, 1, 0], 150) * (np.arange(600) >= 30)
    reports = [
        sy.benchmark_report(scaled, groups=np.arange(600) // 30)
        for scaled in (unit * scores + origin, 10 * scores)
    ]
    assert "weak-group" in [finding.code for finding in reports[0].findings]
    first, second = ([gap["p_value"] for gap in each.to_dict()["gaps"]] for each in reports)
    assert first == pytest.approx(second, rel=1e-3)
