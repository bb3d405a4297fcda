"""Verdicts and gates that once were wrong, each on the smallest input that shows it."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from report_lookup import result, results, said
from sklearn.metrics import roc_auc_score

import steelyard as sy


def detector(seed=0, rows=2000):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.3
    return y, rng.normal(size=rows) + 2 * y, rng.integers(4, size=rows)


@pytest.mark.parametrize("kind", [np.asarray, pd.Series, pl.Series, pa.array, list])
def test_a_report_is_a_snapshot(kind, tmp_path):
    y, scores, groups = detector()
    given = pd.Series(scores, copy=False) if kind is pd.Series else kind(scores)
    expected = sy.detection_report(y.copy(), scores.copy(), groups=groups.copy(), reps=50)
    report = sy.detection_report(y, given, groups=groups, reps=50)
    (given if kind is list else scores)[:] = np.linspace(0, 1, len(y)).tolist()
    y[:], groups[:] = True, 0
    assert report.to_dict() == expected.to_dict()
    gates = ["equal_error_rate < 0.01", "mcc[group=*] > 0.99"]
    assert report.check(gates) == expected.check(gates) != []


def test_a_group_with_many_false_alarms_is_found():
    y, scores, groups = detector()
    scores[(groups == 2) & ~y] += 2
    finding = said(sy.detection_report(y, scores, threshold=1, groups=groups), "weak-group")
    assert "false positive rate at threshold 1 is clearly worse in group 2 (0.8" in finding


def test_the_same_counts_are_missed_by_every_model():
    kind = np.repeat(["none", "common", "rare", "large"], [500, 400, 14, 100])
    y, row = kind != "none", np.arange(len(kind))
    good = 1.0 * (kind == "common")
    poor = good * (row % 3 == 0)
    report = sy.detection_report(y, {"good": good, "poor": poor}, threshold=0.5, groups=kind)
    missed = [f.message for f in report.findings if f.code == "group-missed"]
    assert [message.count("rare (0 of 14)") for message in missed] == [1, 1]


def test_every_task_that_the_winner_loses_is_named():
    task, row = np.repeat(np.arange(10), 200), np.tile(np.arange(200), 10)
    old = row < 100
    new = np.where(task == 0, (row >= 22) & (row < 102), row < 130)
    report = sy.benchmark_report({"new": new, "old": old}, groups=task)
    assert report["mean_score[model=new, against=old, group=0]"].winner == "old"
    assert "clearly worse in group 0 (by 0.1000)" in said(report, "worse-in-group")


def test_a_quantile_forecast_that_covers_too_little_is_found():
    truth = np.random.default_rng(0).normal(size=1000)
    median, right = (sy.regression_report(truth, 0 * truth + q, quantile=0.9) for q in (0, 1.28))
    assert "should cover 90%" in said(median, "miscalibrated")
    assert not said(right, "miscalibrated")


def test_ties_do_not_make_a_right_quantile_wrong():
    sales = np.repeat([0, 1, 2], [80, 19, 1] * np.array(10))
    assert not said(sy.regression_report(sales, 0 * sales + 1, quantile=0.9), "miscalibrated")


def test_normal_traffic_is_neither_seen_nor_unseen():
    kind = np.repeat(["normal", "old", "new"], [100, 40, 20])
    flagged = 1.0 * (np.arange(160) % 2)
    report = sy.detection_report(
        kind != "normal", flagged, threshold=0.5, groups=kind, seen_groups=["old"]
    )
    assert result(report, "share_flagged", group="unseen groups")["n"] == 20
    assert result(report, "precision", group="unseen groups")["value"] == 1
    assert "seen" not in result(report, "share_flagged", group="normal")["at"]


def test_a_hospital_without_cases_is_still_unseen():
    site = np.repeat(["old", "new", "small"], [100, 100, 10])
    y = (np.arange(210) % 2 == 0) & (site != "small")
    report = sy.detection_report(y, 1.0 * y, threshold=0.5, groups=site, seen_groups=["old"])
    assert result(report, "share_flagged", group="unseen groups")["n"] == 110


TEXTS = ["the cat, it sat on the mat.", "we meet at six, not at ten."] * 10
GUESSES = ["the cat it sat on the mat", "we meet at six, not at two."] * 10
Y, SCORES, GROUPS = detector()


@pytest.mark.parametrize(
    ("make", "then", "now", "cause"),
    [
        (lambda **o: sy.detection_report(Y, SCORES, **o), {"pos_label": 0}, {}, "positive class"),
        (lambda **o: sy.benchmark_report(SCORES, **o), {"better": "lower"}, {}, "direction"),
        (lambda **o: sy.perplexity_report(-np.abs(SCORES), **o), {}, {"base": 2}, "logarithms"),
        (lambda **o: sy.sequence_report(TEXTS, GUESSES, **o), {}, {"normalize": "basic"}, "normal"),
    ],
)
def test_numbers_with_another_definition_are_refused(make, then, now, cause):
    with pytest.raises(sy.InputError, match=cause):
        make(**now, against=make(**then))


def test_another_tokenizer_stops_bleu_and_not_chrf():
    stored = sy.translation_report(TEXTS, GUESSES)
    report = sy.translation_report(TEXTS, GUESSES, tokenize="char", against=stored)
    assert "tokenizer has changed (13a then, char now)" in said(report, "not-compared")
    assert not said(report, "got-better")
    assert "tokenizer" in report.check("bleu[against=stored] not worse")[0]
    assert report.check("chrf[against=stored] not worse") == []


def test_an_earlier_release_is_compared_on_what_it_has(tmp_path):
    data = sy.perplexity_report(-np.abs(SCORES)).to_dict()
    del data["settings"]["base"], data["metrics"], data["layout"]
    (tmp_path / "old.json").write_text(json.dumps(data))
    assert said(sy.perplexity_report(-np.abs(SCORES), against=tmp_path / "old.json"), "no-change")


def test_a_group_that_has_vanished_fails(tmp_path):
    stored = sy.detection_report(Y, SCORES, threshold=1, groups=GROUPS)
    kept = GROUPS != 3
    report = sy.detection_report(
        Y[kept], SCORES[kept], threshold=1, groups=GROUPS[kept], against=stored
    )
    assert "lack the group 3" in said(report, "not-compared")
    report.save(tmp_path / "r.json")
    for each in (report, sy.Report.load(tmp_path / "r.json")):
        for gate in ("recall[group=*, against=stored] not worse", "recall[group=*] > 0"):
            (failure,) = each.check(gate)
            assert "group 3" in failure


def test_shifted_scores_are_judged_at_the_stored_threshold(tmp_path):
    stored = sy.detection_report(Y, SCORES, max_fpr=0.05)
    report = sy.detection_report(Y, SCORES + 2, max_fpr=0.05, against=stored)
    assert not said(report, "no-change")
    assert "FPR at 5% budget (at the stored threshold)" in said(report, "got-worse")
    threshold = result(stored, "threshold")["value"]
    rates = {r["metric"]: r["value"] for r in report.to_dict()["changes_at_stored_threshold"]}
    assert rates["false_positive_rate"] == np.mean(SCORES[~Y] + 2 >= threshold)
    report.save(tmp_path / "r.json")
    for each in (report, sy.Report.load(tmp_path / "r.json")):
        assert each.check("FPR[against=stored] not worse")
        assert each.check("FPR[against=stored, threshold_from=rows] not worse") == []


def test_a_percent_means_the_same_on_every_scale():
    report = sy.translation_report(TEXTS, GUESSES)
    bleu = result(report, "bleu")["value"]
    assert report.check(f"bleu >= {bleu + 1:.0f}%")
    assert report.check(f"bleu >= {bleu - 1:.0f}%") == []
    assert sy.sequence_report(TEXTS, GUESSES).check("wer < 50%") == []
    assert sy.benchmark_report([1, 1, 0, 1]).check("mean_score == 75%") == []
    with pytest.raises(sy.InputError, match="plain number"):
        sy.benchmark_report([40, 50, 48]).check("mean_score >= 90%")


def test_a_count_must_pass_in_every_run(tmp_path):
    y = np.arange(100) < 50
    runs = sy.Runs([1.0 * y, 1.0 * y * (np.arange(100) >= 30)])
    report = sy.detection_report(y, runs, threshold=0.5)
    assert report.check("fn <= 10") == ["'fn <= 10' fails: missed (FN) at 0.5 is 30 in run 2."]
    data = report.to_dict()
    for row in data["results"]:
        row.pop("runs", None)
    (tmp_path / "old.json").write_text(json.dumps(data))
    with pytest.raises(sy.InputError, match="only for the first training run"):
        sy.Report.load(tmp_path / "old.json").check("fn <= 10")


def test_the_mean_over_groups_allows_for_clusters_that_span_them(shared_data):
    battles = pd.read_csv(shared_data / "judged" / "pandalm.csv")
    won = battles["winner"].map({"a": 1, "b": 0, "model_a": 1, "model_b": 0}).fillna(0.5)
    sides = [("model_a", won), ("model_b", 1 - won)]
    rows = pd.concat(battles.assign(model=battles[side], score=score) for side, score in sides)
    rows = rows.reset_index(drop=True)
    report = sy.benchmark_report(rows["score"], groups=rows["model"], clusters=rows["prompt"])
    totals = rows.groupby(["prompt", "model"])["score"].agg(["sum", "size"]).unstack(fill_value=0)
    drawn = np.random.default_rng(0).integers(len(totals), size=(2000, len(totals)))
    means = totals["sum"].to_numpy()[drawn].sum(1) / totals["size"].to_numpy()[drawn].sum(1)
    error = result(report, "mean_score_over_groups")["standard_error"]
    assert error == pytest.approx(means.mean(axis=1).std(), rel=0.15)


def test_flat_names_do_not_depend_on_the_order_and_can_be_files(tmp_path):
    age = np.where(GROUPS < 2, "<30", ">30")
    report = sy.detection_report(Y, SCORES, threshold=1, groups={"age": age})
    flat = report.to_flat()
    for row in results(report, "recall", group_by="age"):
        sign = {"<": "lt", ">": "gt"}[row["group"][0]]
        assert flat[f"recall/threshold_1.age__{sign}_30"] == row["value"]
    for name, value in flat.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(value))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_group_s_gap_in_roc_auc_is_from_the_other_rows(weighted):
    scores, weights = np.round(SCORES, 1), 1 + weighted * np.arange(len(Y)) % 3
    # The last group has no positives, and so no value, but is among the others' rest.
    groups = np.where(~Y & (np.arange(len(Y)) < 100), 9, GROUPS)
    options = {"sample_weight": weights} if weighted else {}
    report = sy.detection_report(Y, scores, threshold=1, groups=groups, **options)
    for group in range(4):
        inside, outside = (
            roc_auc_score(Y[rows], scores[rows], sample_weight=weights[rows])
            for rows in (groups == group, groups != group)
        )
        gap = report[f"roc_auc[group={group}, against=rest]"].difference
        assert gap == pytest.approx(inside - outside)
