import numpy as np
import pandas as pd
import polars as pl
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


Y = [1, 1, 0, 0]
SCORES = {"old": [0.9, 0.2, 0.6, 0.1], "new": [0.9, 0.8, 0.3, 0.1]}
TEXTS = ["a b c d e", "f g h i"]
SAID = {"old": ["a b c d x", "f g"], "new": TEXTS}


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


def models(report):
    return list(dict.fromkeys(row["model"] for row in report.to_dict()["results"] if row["model"]))


@pytest.mark.parametrize(
    ("make", "truth", "columns"),
    [
        (sy.detection_report, [Y], SCORES),
        (sy.regression_report, [Y], SCORES),
        (sy.classification_report, [Y], {"old": [1, 0, 1, 0], "new": Y}),
        (sy.classification_report, [list("abc")], {"old": list("abb"), "new": list("abc")}),
        (sy.sequence_report, [TEXTS], SAID),
        (sy.translation_report, [TEXTS], SAID),
        (sy.benchmark_report, [], SCORES),
        (sy.perplexity_report, [], {"old": [-2.0, -3.0], "new": [-1.0, -2.5]}),
    ],
)
def test_a_frame_is_as_a_mapping_of_models(frame, make, truth, columns):
    report = make(*truth, frame(columns), reps=20)
    assert models(report) == ["old", "new"]
    assert report.to_json() == make(*truth, columns, reps=20).to_json()


def test_validation_scores_are_matched_by_name(frame):
    turned = frame({"new": [0.7, 0.6, 0.1, 0.1], "old": [0.5, 0.4, 0.1, 0.1]})
    report = sy.detection_report(Y, frame(SCORES), max_fpr=0.1, validation=(Y, turned), reps=20)
    assert [report[f"threshold[model={name}]"].value for name in SCORES] == [0.4, 0.6]


def test_columns_that_sum_to_one_are_one_models_probabilities(frame):
    stated = np.array(SCORES["old"])
    report = sy.detection_report(Y, frame({"low": 1 - stated, "high": stated}), reps=20)
    assert (models(report), report["roc_auc"].value) == (["model"], 0.75)


@pytest.mark.parametrize("names", [("logit_0", "logit_1"), ("ham", "spam"), ("z_neg", "z_pos")])
def test_columns_that_are_called_after_classes_are_no_models(frame, names):
    logits = frame(dict(zip(names, SCORES.values(), strict=True)))
    with pytest.raises(sy.InputError):
        sy.detection_report(["spam", "spam", "ham", "ham"], logits, pos_label="spam")


def test_outputs_labels_and_bounds_stay_one_model(frame):
    two = frame({"x": [0, 1, 1, 0], "y": [1, 1, 2, 1]})
    assert models(sy.regression_report(two, two, reps=20)) == ["model"]
    assert models(sy.regression_report(Y, two, metrics="interval_coverage", reps=20)) == ["model"]
    tags = frame({"x": [0, 1, 1, 0], "y": [1, 1, 0, 1]})
    assert models(sy.classification_report(tags, tags, reps=20)) == ["model"]


def test_a_frame_made_from_a_matrix_names_no_models(frame):
    with pytest.raises(sy.InputError, match="it has 2 columns"):
        sy.perplexity_report(frame(-np.ones((3, 2))))


def test_a_frame_is_several_columns_of_groups(frame):
    groups = {"sex": list("fmfm"), "age": list("yyoo")}
    made = [
        sy.regression_report(Y, SCORES, groups=g, cross=True, reps=20)
        for g in (frame(groups), groups)
    ]
    assert made[0].to_json() == made[1].to_json()
    assert {row["group_by"] for row in made[0].to_dict()["results"]} > {"sex", "age"}


def test_a_repeated_name_is_refused():
    twice = pd.DataFrame([[0.1, 0.2]] * 4, columns=["a", "a"])
    with pytest.raises(sy.InputError, match="a name of its own"):
        sy.regression_report(Y, twice)


def test_a_format_applies_to_the_value_and_its_bounds():
    estimate = sy.Estimate(0.91372, 0.85516, 0.94993, 0.95, "wilson")
    assert f"{estimate:.3f}" == "0.914 (0.855 to 0.950)"
    assert f"{estimate}" == str(estimate)
    assert f"{sy.Comparison(0.042, -0.011, 0.1, 0.2, 0.95, 't'):+.2f}" == "+0.04 (-0.01 to +0.10)"
    none = sy.Undefined("one row")
    assert f"{sy.Estimate(none, none, none, 0.95, 't'):.1f}" == "undefined (one row)"
    assert f"{sy.Estimate(2, none, none, 0.95, 't'):.1f}" == "2.0 (interval undefined (one row))"
