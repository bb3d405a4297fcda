"""What holds for all five reports, on ordinary and on degenerate input."""

import json
import math
import pickle
import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from report_lookup import result, results, said

import steelyard as sy

pytestmark = pytest.mark.slow


SIZE = 90
RNG = np.random.default_rng(0)
BINARY, CLASSES, NUMBERS = np.arange(SIZE) % 2, np.arange(SIZE) % 3, RNG.uniform(5, 15, SIZE)
NOISE = RNG.normal(size=(3, SIZE)) * [[0.4], [0.8], [1.6]]
GROUPS = np.repeat(["north", "南の方にある名前がとても長い地域" * 4, "west"], SIZE // 3)
WEIGHTS, CLUSTERS = RNG.uniform(0.5, 2, SIZE), np.arange(SIZE) // 2
NAMES = "good", "middling " * 9 + "model", "poor"
FIELDS = {"model", "metric", "at", "group", "value", "low", "high", "method", "n", "baseline"}


class Task(NamedTuple):
    report: object
    truth: tuple
    models: list
    metric: object


TASKS = {
    "detect": Task(sy.detection_report, (BINARY,), list(BINARY + NOISE), sy.roc_auc),
    "classify": Task(
        sy.classification_report, (CLASSES,), list(np.rint(CLASSES + NOISE) % 3), sy.accuracy
    ),
    "regress": Task(sy.regression_report, (NUMBERS,), list(NUMBERS + NOISE), sy.mae),
    "wer": Task(
        sy.sequence_report,
        (np.array(["go left now"] * SIZE),),
        list(np.where(np.abs(NOISE) < 0.5, "go left now", "go lift")),
        sy.word_error_rate,
    ),
    "perplexity": Task(
        sy.perplexity_report, (), list(-np.abs(NOISE)), sy.perplexity_from_log_probs
    ),
}
DESIGNS = {
    "plain": {},
    "weights": {"sample_weight": WEIGHTS},
    "clusters": {"clusters": CLUSTERS},
    "both": {"sample_weight": WEIGHTS, "clusters": CLUSTERS},
}
every_task = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS.keys())
every_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS.keys())


def assert_well_formed(report):
    data, text = report.to_dict(), f"{report}\n{report.to_text(full=True)}"
    assert json.loads(report.to_json(), parse_constant=pytest.fail) == data
    assert {"format", "task", "rows", "settings", "results", "comparisons", "findings"} <= set(data)
    for row in data["results"]:
        assert set(row) >= FIELDS
        assert (row["value"] is None) == bool(row["undefined"]), row
        if row["low"] is not None:
            assert float(row["low"]) <= float(row["value"]) <= float(row["high"]), row
    for row in data["comparisons"]:
        assert {"metric", "at", "a", "b", "difference", "low", "high", "method"} <= set(row)
        assert row["p_value"] is not None or row["undefined"] or row["interval_undefined"], row
    assert all(finding["message"].endswith(".") for finding in data["findings"])
    # A Japanese character takes two columns.
    assert max(len(re.sub("[\u3000-\u9fff]", "..", line)) for line in text.splitlines()) <= 100
    assert len(str(report).splitlines()) <= 40
    assert not re.search(r"\bnan\b|(?<!ROC )\bAUC", " ".join(text.split()).replace("ROC AUC", ""))
    assert report.to_frame()["metric"].to_list() == [row["metric"] for row in data["results"]]
    copy = pickle.loads(pickle.dumps(report))
    assert (copy.to_dict(), str(copy)) == (data, str(report))


@every_task
@every_design
def test_several_models_with_groups(task, design):
    models = dict(zip(NAMES, task.models, strict=True))
    report = task.report(*task.truth, models, groups=GROUPS, reps=300, **design)
    assert_well_formed(report)
    for name, predictions in models.items():
        value = task.metric(*task.truth, predictions, sample_weight=design.get("sample_weight"))
        assert result(report, task.metric.__name__, model=name)["value"] == pytest.approx(value)
    data = report.to_dict()
    assert len({(row["a"], row["b"]) for row in data["comparisons"]}) == 3
    assert "good beats poor" in said(report, "better-model")
    methods = {row["method"] for row in data["results"] + data["comparisons"]}
    closed = {"wilson", "exact", "t", "skew-t", "mcnemar", "delong", "delong-logit"}
    assert bool(methods & closed) == (not design)


@pytest.mark.parametrize("name", TASKS)
def test_settings_are_recorded_and_fix_the_result(name):
    task = TASKS[name]
    make = partial(task.report, *task.truth, task.models[1], clusters=CLUSTERS, reps=40, level=0.9)
    data = make(seed=3).to_dict()
    assert (data["format"], data["task"], data["rows"]) == (1, name, SIZE)
    expected = {"version": sy.__version__, "seed": 3, "reps": 40, "level": 0.9}
    assert data["settings"].items() >= expected.items()
    assert make(seed=3).to_dict() == data
    drawn = any("bootstrap" in (row["method"] or "") for row in data["results"])
    assert (make(seed=4).to_dict()["results"] != data["results"]) == drawn


@every_task
@every_design
def test_a_group_has_the_interval_of_its_subset(task, design):
    inputs, metric, options = (*task.truth, task.models[1]), task.metric, {}
    if metric is sy.roc_auc:
        inputs, metric, options = (BINARY, inputs[1] >= 0.5), sy.recall, {"threshold": 0.5}
    report = task.report(*inputs, groups=GROUPS, reps=50, **design, **options)
    west = GROUPS == "west"
    in_west = {name: column[west] for name, column in design.items()}
    alone = sy.interval(metric, *(column[west] for column in inputs), reps=50, **in_west)
    row = result(report, metric.__name__, group="west")
    assert [row["value"], row["low"], row["high"]] == pytest.approx(
        [alone.value, alone.low, alone.high]
    )


@every_task
def test_a_group_without_weight_is_undefined(task):
    report = task.report(
        *task.truth, task.models[0], groups=GROUPS, sample_weight=GROUPS != "west", reps=20
    )
    assert_well_formed(report)
    rows = [row for row in report.to_dict()["results"] if row["group"] == "west"]
    assert {row["value"] for row in rows} == {None}


@every_task
@pytest.mark.parametrize("design", [{}, {"clusters": [7], "sample_weight": [0.5], "groups": ["g"]}])
def test_one_row(task, design):
    models = {"a": task.models[0][:1], "b": task.models[2][:1]}
    report = task.report(*(truth[:1] for truth in task.truth), models, reps=20, **design)
    assert_well_formed(report)
    assert not said(report, "better-model")


@every_task
def test_a_model_against_itself_has_no_winner(task):
    report = task.report(*task.truth, dict.fromkeys("ab", task.models[1]), reps=20)
    outcomes = {
        (c["difference"], c["p_value"], c["winner"]) for c in report.to_dict()["comparisons"]
    }
    assert outcomes == {(0, 1, None)}
    assert said(report, "cannot-tell")


@every_task
def test_few_clusters_are_warned_of(task):
    make = partial(task.report, *task.truth, task.models[1], reps=20)
    assert "5 clusters" in said(make(clusters=np.arange(SIZE) % 5), "few-clusters")
    assert not said(make(clusters=CLUSTERS), "few-clusters")


@every_task
def test_bad_input_names_the_model_or_the_column(task):
    gappy = [*task.models[0][:-1], None]
    with pytest.raises(sy.InputError, match=rf"\['late'\], row {SIZE - 1}"):
        task.report(*task.truth, {"early": task.models[0], "late": gappy})
    with pytest.raises(sy.InputError, match="groups: it has 2 rows"):
        task.report(*task.truth, task.models[0], groups=["a", "b"])
    with pytest.raises(sy.InputError, match="0 models"):
        task.report(*task.truth, {})


@every_task
def test_shows_itself_in_a_notebook_with_names_escaped(task):
    report = task.report(*task.truth, {"<b>": task.models[0], "c": task.models[1]}, reps=20)
    assert "&lt;b&gt;" in report._repr_html_()


@pytest.mark.parametrize(
    ("report", "inputs", "metric", "value"),
    [
        (sy.detection_report, ([0, 0, 0], [1, 2, 3]), "roc_auc", None),
        (sy.detection_report, ([1, 1, 1], [1, 2, 3]), "roc_auc", None),
        (sy.detection_report, ([1, 0, 1, 0], [5] * 4), "roc_auc", 0.5),
        (sy.detection_report, ([1, 0, 1, 0], [math.inf, math.inf, 1, -math.inf]), "roc_auc", 5 / 8),
        (sy.classification_report, (["a"] * 3, ["a"] * 3), "mcc", None),
        (sy.regression_report, ([0.1] * 3, [0.2] * 3), "r2", None),
        (sy.regression_report, ([0, 1, 2], [0, 1, 2]), "mape", None),
        (sy.sequence_report, (["", ""], ["uh", ""]), "word_error_rate", None),
        (sy.sequence_report, ("go left", "go lift"), "word_error_rate", 0.5),
        (sy.perplexity_report, ([-1, -math.inf],), "perplexity_from_log_probs", "inf"),
        (sy.perplexity_report, ([-800, -801],), "perplexity_from_log_probs", "inf"),
        (sy.perplexity_report, ([[], []],), "perplexity_from_log_probs", None),
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_input(report, inputs, metric, value):
    made = report(*inputs, reps=20)
    assert_well_formed(made)
    assert [row["value"] for row in results(made, metric)] == [value]
