import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import steelyard as sy

pytestmark = pytest.mark.slow


ROWS = 6000
RULE = "age>=65 & region=north"


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def features(rng):
    return {
        "age": rng.integers(20, 80, ROWS),
        "region": rng.choice(["north", "east", "south", "west"], ROWS),
        "income": rng.lognormal(10, 1, ROWS),
    }


@pytest.fixture
def planted(features):
    return (features["age"] >= 65) & (features["region"] == "north")


def guesses(rng, truth, chance):
    return np.where(rng.random(len(truth)) < chance, truth, 1 - truth)


def slices(report):
    return report.to_dict()["slices"]


def rules(report):
    return [(row["rule"], row["model"], row["against"]) for row in slices(report)]


def codes(report):
    return [finding.code for finding in report.findings]


def test_a_planted_slice_is_found_once_with_the_values_of_all_its_rows(rng, features, planted):
    truth = rng.integers(2, size=ROWS)
    guess = guesses(rng, truth, np.where(planted, 0.3, 0.9))
    report = sy.classification_report(truth, guess, slices=features)
    (row,), right = slices(report), guess == truth
    assert (row["rule"], row["metric"], row["n"]) == (RULE, "accuracy", planted.sum())
    assert row["value"] == pytest.approx(right[planted].mean())
    assert row["rest"] == pytest.approx(right[~planted].mean())
    assert row["low"] < row["difference"] == row["value"] - row["rest"] < row["high"] < 0
    assert row["low"] < -0.6 < row["high"]
    assert codes(report).count("weak-slice") == 1


def test_two_slices_are_both_found(rng, features, planted):
    right = rng.random(ROWS) < np.where(planted | (features["age"] < 25), 0.3, 0.9)
    report = sy.benchmark_report(right, slices=features)
    assert {row["rule"] for row in slices(report)} == {RULE, "age<25"}


def test_a_model_is_worse_than_another_in_a_slice(rng, features, planted):
    truth = rng.integers(2, size=ROWS)
    old, new = (guesses(rng, truth, chance) for chance in (0.9, np.where(planted, 0.2, 0.95)))
    report = sy.classification_report(truth, {"old": old, "new": new}, slices=features)
    assert rules(report) == [(RULE, "new", None), (RULE, "new", "old")]
    row = slices(report)[1]
    assert row["against_value"] == pytest.approx((old == truth)[planted].mean())
    assert row["difference"] == pytest.approx(row["value"] - row["against_value"])
    assert "worse-in-slice" in codes(report)


def test_a_model_that_is_worse_everywhere_is_worse_in_no_slice(rng, features):
    scores = {"good": rng.random(ROWS) < 0.9, "bad": rng.random(ROWS) < 0.5}
    report = sy.benchmark_report(scores, slices=features)
    assert rules(report) == []
    assert "no-weak-slice" in codes(report)


def test_rows_that_do_well_do_not_make_the_others_weak(rng, features, planted):
    right = rng.random(ROWS) < np.where(planted, 1, 0.4)
    assert rules(sy.benchmark_report(right, slices=features)) == []


def test_another_mix_of_classes_is_no_weakness(rng, features, planted):
    truth = (rng.random(ROWS) < np.where(planted, 0.9, 0.1)) * 1
    guess = guesses(rng, truth, np.where(truth, 0.4, 0.95))
    assert (guess == truth)[planted].mean() < 0.55
    assert rules(sy.classification_report(truth, guess, slices=features | {"leak": truth})) == []
    scores = truth + rng.normal(size=ROWS)
    for metric in ("roc_auc", "average_precision"):
        assert rules(sy.detection_report(truth, scores, slices=features, metrics=[metric])) == []


def test_a_detector_is_searched_on_its_ranking(rng, features):
    truth, blind = rng.random(ROWS) < 0.3, features["region"] == "west"
    scores = rng.normal(size=ROWS) + 2.5 * truth * ~blind
    (row,) = slices(sy.detection_report(truth, scores, slices=features))
    assert row["rule"] == "region=west"
    assert row["value"] == pytest.approx(roc_auc_score(truth[blind], scores[blind]))


@pytest.mark.parametrize("task", ["regress", "wer", "bleu", "perplexity", "multilabel", "runs"])
def test_every_task_has_slices(rng, task):
    kind = rng.choice(["plain", "odd", "short"], 900)
    wrong = rng.random(900) < np.where(kind == "odd", 0.7, 0.1)
    said, heard = ["a b c d e"] * 900, ["a x c y e" if bad else "a b c d e" for bad in wrong]
    make, inputs = {
        "regress": (sy.regression_report, [np.arange(900), np.arange(900) + wrong]),
        "wer": (sy.sequence_report, [said, heard]),
        "bleu": (sy.translation_report, [said, heard]),
        "perplexity": (sy.perplexity_report, [-1.0 - wrong]),
        "multilabel": (sy.classification_report, [np.ones((900, 2), int), np.c_[~wrong, ~wrong]]),
        "runs": (sy.benchmark_report, [sy.Runs([~wrong, ~wrong, ~wrong | (kind == "short")])]),
    }[task]
    report = make(*inputs, slices={"kind": kind}, reps=200)
    assert "kind=odd" in [row["rule"] for row in slices(report)]


def test_counts_are_divided_between_the_halves():
    table = {"right": [1, 0] * 3, "shop": np.repeat(["a", "b", "c"], 2)}
    options = {"slices": {"shop": table["shop"]}}
    (row,) = slices(sy.benchmark_report(table["right"], counts=[90, 10] * 2 + [30, 70], **options))
    assert (row["rule"], row["n"], row["value"], row["rest"]) == ("shop=c", 100, 0.3, 0.9)
    assert rules(sy.benchmark_report(table["right"], counts=[900, 100] * 3, **options)) == []


def test_a_slice_of_whole_clusters_is_found(rng):
    person = np.repeat(np.arange(80), 30)
    accent = np.array(["north", "south", "east", "west"])[person % 4]
    right = (
        rng.random(2400) < np.where(accent == "west", 0.5, 0.9) + rng.normal(0, 0.05, 80)[person]
    )
    features = {"accent": accent, "age": rng.integers(20, 80, 80)[person]}
    report = sy.benchmark_report(right, clusters=person, slices=features)
    assert rules(report) == [("accent=west", "model", None)]


def test_a_slice_is_found_among_rows_in_time(rng, features, planted):
    right = rng.random(ROWS) < np.where(planted, 0.2, 0.9)
    report = sy.benchmark_report(right, time=np.arange(ROWS) // 60, slices=features)
    assert rules(report) == [(RULE, "model", None)]


def test_one_bad_cluster_is_no_slice(rng):
    person = np.repeat(np.arange(40), 50)
    right = rng.random(2000) < np.where(person == 7, 0.1, 0.9)
    options = {"slices": {"person": person.astype(str)}}
    assert rules(sy.benchmark_report(right, **options)) == [("person=7", "model", None)]
    for seed in range(4):
        assert rules(sy.benchmark_report(right, clusters=person, seed=seed, **options)) == []


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_untidy_features_do_not_hide_a_slice(rng, library):
    lacks = rng.random(2000) < 0.1
    days = np.datetime64("2024-01-01") + rng.integers(300, size=2000)
    columns = {
        "size": np.where(lacks, np.nan, rng.normal(size=2000)),
        "id": [f"row {k}" for k in range(2000)],
        "town": [None if k % 9 == 0 else f"town {k % 150}" for k in range(2000)],
        "day": days.astype("datetime64[ms]"),
        "wait": (days - days[0]).astype("timedelta64[ms]"),
        "far": np.where(rng.random(2000) < 0.1, np.inf, 1e300),
        "flag": rng.random(2000) < 0.5,
        "same": np.ones(2000),
        "nothing": np.full(2000, np.nan),
    }
    right = rng.random(2000) < np.where(lacks, 0.3, 0.9)
    report = sy.benchmark_report(right, slices=library(columns))
    assert rules(report) == [("size=", "model", None)]
    (note,) = (finding.message for finding in report.findings if finding.code == "left-out")
    assert all(name in note for name in ("id", "same", "nothing"))


def test_ignored_rows_are_not_searched(rng, features, planted):
    truth = rng.integers(2, size=ROWS)
    guess, truth[::3] = guesses(rng, truth, np.where(planted, 0.1, 0.95)), -100
    (row,) = slices(sy.classification_report(truth, guess, slices=features, ignore_index=-100))
    assert (row["rule"], row["n"]) == (RULE, (planted & (truth >= 0)).sum())


def test_slices_are_pickled_and_stored(rng, features, planted, tmp_path):
    scores = {"a": rng.random(ROWS) < 0.9, "b": rng.random(ROWS) < np.where(planted, 0.2, 0.9)}
    report = pickle.loads(pickle.dumps(sy.benchmark_report(scores, slices=features)))
    report.save(tmp_path / "report.json")
    loaded = sy.Report.load(tmp_path / "report.json")
    assert loaded.to_frame("slices").equals(report.to_frame("slices"))
    assert loaded.to_frame("slices")["rule"].to_list() == [RULE, RULE]
    assert loaded.to_text(full=True) == report.to_text(full=True)


def test_dask_frames_are_searched(rng, features, planted):
    dd = pytest.importorskip("dask.dataframe")
    truth = rng.integers(2, size=ROWS)
    table = features | {"y": truth, "guess": guesses(rng, truth, np.where(planted, 0.3, 0.9))}
    frame = dd.from_pandas(pd.DataFrame(table), npartitions=4)
    report = sy.classification_report(frame["y"], frame["guess"], slices=frame[list(features)])
    assert slices(report) == slices(
        sy.classification_report(truth, table["guess"], slices=features)
    )
    assert rules(report) == [(RULE, "model", None)]


def test_a_sum_is_not_weak_for_having_more_rows(rng):
    features, (truth, guess) = {"x": rng.random(ROWS) < 0.7}, rng.normal(size=(2, ROWS))
    report = sy.regression_report(
        truth, guess * (1 + features["x"]), slices=features, metrics=["sse"]
    )
    assert [row["metric"] for row in slices(report)] == ["mse"]


def test_a_model_without_a_value_is_not_called_sound(features):
    report = sy.detection_report(np.zeros(ROWS), features["income"], slices=features)
    assert "no-weak-slice" not in codes(report)
    assert any("in no model" in finding.message for finding in report.findings)


def test_ratings_have_no_slices():
    with pytest.raises(sy.InputError, match="ratings are relative"):
        sy.battle_report(["x"], ["y"], ["x"], slices={"kind": ["k"]})


def test_too_few_rows_give_no_slice():
    for rows in (1, 2, 5):
        assert rules(sy.benchmark_report([1] * rows, slices={"x": range(rows)})) == []


def test_features_need_names_and_a_value_a_row():
    for given in (np.ones(4), {"x": np.ones((4, 2))}, {"x": [1, 2]}):
        with pytest.raises(sy.InputError, match="slices"):
            sy.benchmark_report([1, 0, 1, 0], slices=given)


def test_a_change_is_split_into_the_mix_and_the_rest(tmp_path):
    def report(counts, **more):
        groups = {"site": ["a", "a", "b", "b"]}
        return sy.benchmark_report([1, 0, 1, 0], counts=counts, groups=groups, **more)

    # The shares go from 0.8 and 0.2 to 0.4 and 0.6, and the values from 0.9 and 0.5 to 0.9 and 0.4.
    now = report([360, 40, 240, 360], against=report([720, 80, 100, 100]))
    (row,) = now.to_dict()["changes_by_mix"]
    assert (row["metric"], row["group_by"]) == ("mean_score", "site")
    assert [row[k] for k in ("difference", "mix", "within")] == pytest.approx([-0.22, -0.18, -0.04])
    assert "mix-and-within" in codes(now)
    now.save(tmp_path / "now.json")
    assert sy.Report.load(tmp_path / "now.json").to_frame("changes_by_mix")["mix"][0] == row["mix"]


def test_only_means_over_the_same_groups_are_split(rng):
    def report(groups, **more):
        return sy.regression_report(*rng.normal(size=(2, 60)), groups=groups, reps=50, **more)

    stored = report(np.arange(60) % 3)
    same, fewer = (report(np.arange(60) % k, against=stored).to_dict() for k in (3, 2))
    assert [row["metric"] for row in same["changes_by_mix"]] == ["mae"]
    assert fewer["changes_by_mix"] == []
