"""Reports that are loaded from JSON, compared with a new one, or made flat."""

import json
import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from report_lookup import result, said

import steelyard as sy

pytestmark = pytest.mark.slow


RELEASED = Path(__file__).parents[1] / "release" / "0.1.0"
TASKS = "detect", "detect-same-rows", "classify", "regress", "wer", "perplexity"


def detect(shift=2.0, seed=0, names=("a", "b", "c"), **options):
    rng, truth = np.random.default_rng(seed), np.arange(600) % 2
    scores = {name: shift * truth + rng.normal(size=600) for name in names}
    options = {"max_fpr": 0.1, "groups": {"third": np.arange(600) % 3}, "reps": 20, **options}
    return sy.detection_report(truth, scores, **options)


@pytest.fixture
def load(tmp_path):
    def loaded(data):
        path = tmp_path / "report.json"
        path.write_text(data if isinstance(data, str) else json.dumps(data))
        return sy.Report.load(path)

    return loaded


@pytest.mark.parametrize("task", TASKS)
def test_a_report_of_the_first_release_opens_whole(task, tmp_path):
    path = RELEASED / f"{task}.json"
    report, data = sy.Report.load(path), json.loads(path.read_text())
    assert report.to_dict() == data
    assert report.to_frame()["metric"].to_list() == [row["metric"] for row in data["results"]]
    text = " ".join(report.to_text(full=True).split())
    assert all(finding["message"] in text for finding in data["findings"])
    for suffix in ("md", "csv", "tex"):
        report.save(tmp_path / f"report.{suffix}")
    pair = data["comparisons"][0]
    name = f"{pair['metric']}[model={pair['a']}, against={pair['b']}].low"
    assert report.check(f"{name} == {pair['low']!r}") == []


def test_a_loaded_report_answers_gates_as_the_original_does(load):
    report = detect(against=detect(seed=1))
    loaded = load({**report.to_dict(), "added later": [1]})
    assert loaded.to_dict() == {**report.to_dict(), "added later": [1]}
    assert loaded.to_flat() == report.to_flat()
    for against in ("", ", against=a", ", against=stored", ", against=rest", ", against=baseline"):
        gate = f"recall[model=c, group=*{against}].low > 2"
        assert len(report.check(gate)) == 3
        assert loaded.check(gate) == report.check(gate)
    assert "Changes since the stored report" in str(loaded)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "not a steelyard report"),
        ("[1]", "not a steelyard report"),
        ('{"format": 1}', "not a steelyard report"),
        ("[" * 100_000, "not a steelyard report"),
        ('{"format": 2}', "has format 2"),
        ('{"format": 1, "task": "x", "settings": {"level": NaN}, "results": []}', "settings.level"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_report(load, text, message):
    with pytest.raises(sy.InputError, match=rf"report\.json: .*{message}"):
        load(text)


def test_any_damaged_value_is_refused_or_harmless(load):
    make = partial(detect, names="ab", groups=np.arange(600) % 4 < 2)
    data = make(against=make(seed=1)).to_dict()
    data["details"] = [{"name": "cases", "model": "a", "columns": ["x"], "rows": [[1]]}]
    rows = [data[key][-1] for key in data if isinstance(data[key], list) and data[key]]
    data |= {key: data[key][-2:] for key in ("results", "gaps", "changes", "group_comparisons")}
    for record in [data, data["settings"], *(row for row in rows if isinstance(row, dict))]:
        for key, good in record.items():
            for record[key] in (None, "\x1b[2J\ud800", "inf", -1, 1e308, [[]], {"a": {}}, True):
                try:
                    report = load(data)
                except sy.InputError:
                    continue
                assert "\x1b" not in str(report)
                assert json.loads(report.to_json()) == data
                report.to_flat()
            record[key] = good


def test_changes_take_the_samples_as_independent():
    rng = np.random.default_rng(3)
    old, new = np.abs(rng.normal(5, 1, 4000)), np.abs(rng.normal(5.3, 1, 3000))
    stored = sy.regression_report(0 * old, old, reps=20, level=0.9)
    report = sy.regression_report(0 * new, {"renamed": new}, reps=20, against=stored)
    (row,) = (each for each in report.to_dict()["changes"] if each["metric"] == "mae")
    gap, half = new.mean() - old.mean(), 1.96 * math.sqrt(new.var() / 3000 + old.var() / 4000)
    assert [row["difference"], row["low"], row["high"]] == pytest.approx(
        [gap, gap - half, gap + half], abs=5e-4
    )
    assert (row["verdict"], row["stored_value"]) == ("worse", pytest.approx(old.mean()))
    assert "MAE" in said(report, "got-worse")
    assert report.check("mae[against=stored].low > 0.2") == []


def test_a_budget_is_matched_whatever_its_threshold_and_a_fixed_threshold_only_by_itself():
    report = detect(3.5, threshold=1, against=detect(seed=1, threshold=0.5))
    recalls = [
        c for c in report.to_dict()["changes"] if (c["metric"], c["model"]) == ("recall", "a")
    ]
    assert [change["at"].get("max_fpr") for change in recalls] == [0.1] * 4
    assert "a is clearly better" in said(report, "got-better")
    assert said(detect(against=detect(seed=1)), "no-change")


@pytest.mark.parametrize(
    ("against", "message"),
    [
        (RELEASED / "regress.json", "a report of 'regress'"),
        (RELEASED / "nothing.json", "Check the path"),
        (RELEASED / "detect.json", "no model in common"),
        (3, "pass a Report"),
    ],
)
def test_what_cannot_be_compared_with(against, message):
    with pytest.raises(sy.InputError, match=f"^against: .*{message}"):
        detect(against=against)


def test_flat_names_stay_the_same_from_run_to_run():
    report = detect(names="ab")
    flat = report.to_flat()
    assert flat.keys() == detect(seed=1, names="ab").to_flat().keys()
    assert flat["a/recall/max_fpr_0.1.low"] == result(report, "recall", model="a")["low"]
    assert flat["a_minus_b/roc_auc"] == pytest.approx(flat["a/roc_auc"] - flat["b/roc_auc"])
    assert all(type(value) is float and re.fullmatch(r"[\w./ -]+", k) for k, value in flat.items())
    assert sy.regression_report([1, 2], [2, 3], reps=20).to_flat()["mae"] == 1


def test_many_groups_do_not_hide_a_change_in_the_headline():
    make = partial(detect, names="a", groups=np.arange(600) // 60)
    changes = make(against=make(seed=1, shift=1.6)).to_dict()["changes"]
    (headline,) = (c for c in changes if (c["metric"], c["group"]) == ("roc_auc", None))
    assert headline["p_adjusted"] == pytest.approx(2 * headline["p_value"])


def test_a_name_that_stood_for_another_metric_passes_no_gate(tmp_path):
    truth, guess = np.zeros(200), np.linspace(2, 4, 200)
    sy.regression_report(truth, guess, metrics={"cost": "mse"}).save(tmp_path / "old.json")
    report = sy.regression_report(
        truth, guess, metrics={"cost": "mae"}, against=tmp_path / "old.json"
    )
    (failure,) = report.check("cost[against=stored] better")
    assert "was mse then, and is mae now" in failure
