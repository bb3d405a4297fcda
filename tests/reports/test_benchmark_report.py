import pickle

import numpy as np
import pytest
from report_lookup import result, said

import steelyard as sy

GOOD, POOR = [1] * 30 + [0] * 10, [1] * 15 + [0] * 25


def test_lower_is_better_turns_the_verdict_and_the_ranks():
    models = {"good": GOOD, "poor": POOR, "never": [0] * 40}
    for better, best in (("higher", "good"), ("lower", "never")):
        report = sy.benchmark_report(models, better=better)
        assert f"{best} beats poor" in said(report, "better-model")
        assert report.to_dict()["ranks"][0]["model"] == best


def test_the_first_k_is_the_headline():
    steady, varied = [[1, 1]] * 24 + [[0, 0]] * 16, [[1, 0]] * 40
    report = sy.benchmark_report({"steady": steady, "varied": varied}, k=[2, 1])
    assert "varied beats steady on pass@2" in said(report, "better-model")
    assert result(report, "pass_at_k", model="varied", k=1)["value"] == 0.5
    assert report.check("pass_at_k[k=2,model=varied] == 1") == []


def test_a_gate_may_ask_for_another_k():
    assert sy.benchmark_report([[1, 0, 0, 0]] * 5).check("pass_at_k[k=2] == 0.5") == []


def test_the_mean_over_groups_has_the_error_of_a_stratified_sample():
    scores = [1] * 270 + [0] * 30 + [1] * 20 + [0] * 80
    report = sy.benchmark_report(scores, groups=["easy"] * 300 + ["hard"] * 100)
    row = result(report, "mean_score_over_groups")
    assert row["value"] == pytest.approx((0.9 + 0.2) / 2)
    error = np.sqrt(0.9 * 0.1 / 300 + 0.2 * 0.8 / 100) / 2
    assert row["standard_error"] == pytest.approx(error, rel=0.01)
    assert result(pickle.loads(pickle.dumps(report)), "mean_score")["value"] == 290 / 400


def test_groups_that_are_clusters_vary_as_their_means_do():
    means = np.linspace(2, 9, 12)
    groups = np.repeat(np.arange(12), np.arange(20, 32))
    report = sy.benchmark_report(means[groups], groups=groups, clusters=groups)
    error = result(report, "mean_score_over_groups")["standard_error"]
    assert error == pytest.approx(means.std(ddof=1) / np.sqrt(12))


def test_the_mean_over_groups_follows_weights_and_skips_a_group_without_any():
    report = sy.benchmark_report([1, 0, 1, 0], groups=list("aabc"), sample_weight=[3, 1, 2, 0])
    assert result(report, "mean_score_over_groups")["value"] == pytest.approx((0.75 + 1) / 2)


def test_too_few_samples_leave_pass_at_k_undefined_everywhere():
    report = sy.benchmark_report([[1, 0], [1], [0, 0]], k=2, groups=list("abb"))
    for metric in ("pass_at_k", "pass_at_k_over_groups"):
        assert result(report, metric)["undefined"] == "an item has fewer than 2 samples"
    assert result(report, "pass_at_k", group="a")["value"] == 1


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ({str(model): [1] for model in range(501)}, {}, "limit of 500"),
        (GOOD, {"better": "more"}, "better"),
        (GOOD, {"k": 0}, "k: 0"),
        ({"a": [1, 0], "b": [1]}, {}, "lengths must match"),
    ],
)
def test_bad_arguments_are_refused(scores, options, message):
    with pytest.raises(sy.InputError, match=message):
        sy.benchmark_report(scores, **options)


def test_the_mean_over_groups_can_be_the_headline():
    task = ["large"] * 200 + ["small"] * 20
    a, b = [1] * 150 + [0] * 70, [1] * 120 + [0] * 80 + [1] * 20
    report = sy.benchmark_report({"a": a, "b": b}, groups=task, metrics="mean_score_over_groups")
    assert "b beats a" in said(report, "better-model")
