"""The figures and findings of a detection report."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from report_lookup import result, results, said
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import steelyard as sy

detect = partial(sy.detection_report, reps=50)
TRUTH = np.arange(4000) % 2
SCORES = np.random.default_rng(0).normal(2 * TRUTH)


@pytest.fixture(scope="module")
def nsl_kdd(shared_data):
    folder = shared_data / "nsl-kdd"
    valid, test = (pl.read_csv(folder / name) for name in ("valid.csv", "test.csv"))
    names = "score_gb", "score_lr"
    return detect(
        test["label"],
        {name: test[name] for name in names},
        pos_label="attack",
        validation=(valid["label"], {name: valid[name] for name in names}),
        base_rate=0.001,
        groups=test["attack_type"],
        seen_groups=(folder / "train_types.txt").read_text().split(),
    )


@pytest.mark.parametrize(
    ("model", "budget", "threshold", "fp", "tp", "fpr", "recalls"),
    [
        ("score_gb", 0.001, 0.8978722288479859, 245, 7639, 0.02523, [0.7758, 0.1583]),
        ("score_gb", 0.01, 0.1887318340705527, 294, 9137, 0.03027, [0.8162, 0.4598]),
        ("score_lr", 0.001, 0.9939469577996954, 563, 4488, 0.05798, [0.4828, 0.0277]),
    ],
)
@pytest.mark.slow
def test_nsl_kdd_budgets(nsl_kdd, model, budget, threshold, fp, tp, fpr, recalls):
    row = partial(result, nsl_kdd, model=model, max_fpr=budget)
    assert [row(name)["value"] for name in ("threshold", "fp", "tp")] == [threshold, fp, tp]
    rate = row("false_positive_rate")
    assert round(rate["value"], 5) == fpr
    assert (rate["low"], rate["high"]) == pytest.approx(proportion_confint(fp, 9711, method="beta"))
    halves = [row("recall", group=f"{half} groups") for half in ("seen", "unseen")]
    assert [round(half["value"], 4) for half in halves] == recalls
    assert [half["n"] for half in halves] == [12833 - 3752, 3752]
    assert repr(threshold) in str(nsl_kdd)


def test_nsl_kdd_ranking_and_findings(nsl_kdd):
    areas = results(nsl_kdd, "roc_auc", group=None) + results(nsl_kdd, "average_precision")
    assert [round(row["value"], 6) for row in areas] == [0.957949, 0.797644, 0.965134, 0.864002]
    assert [row["baseline"] for row in areas] == pytest.approx([0.5] * 2 + [12833 / 22544] * 2)
    carried = result(nsl_kdd, "precision_at_base_rate", model="score_gb", max_fpr=0.001)
    assert carried["low"] < round(carried["value"], 5) == 0.02307 < carried["high"]
    assert said(nsl_kdd, "budget-broken").count("broke") == 4
    assert "77.6% on seen groups and 15.8% on unseen" in said(nsl_kdd, "unseen-groups")
    assert said(nsl_kdd, "better-model").startswith("score_gb beats score_lr")


@pytest.mark.parametrize(
    ("counts", "alerts"), [([32, 8, 64, 399896], 3), ([32, 8, 3200, 396760], 101)]
)
def test_alerts_per_find(counts, alerts):
    report = detect(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts), threshold=1)
    assert result(report, "alerts_per_find")["value"] == pytest.approx(alerts)
    assert result(report, "prevalence")["value"] == 1e-4
    assert result(report, "accuracy")["baseline"] == 0.9999


@pytest.mark.parametrize(
    ("shift", "rows", "verdict"),
    [(-1, 4000, "budget-held"), (1, 4000, "budget-broken"), (-1, 40, "budget-unclear")],
)
def test_the_verdict_on_a_budget(shift, rows, verdict):
    report = detect(TRUTH[:rows], SCORES[:rows] + shift, max_fpr=0.05, validation=(TRUTH, SCORES))
    assert [finding.code for finding in report.findings if "budget" in finding.code] == [verdict]
    assert not said(report, "threshold-on-same-rows")


SIMPLE = {"y_true": TRUTH, "y_pred": SCORES, "max_fpr": 0.05}
HALVES = np.repeat(["old", "new"], 2000)
TRIGGERS = {
    "reversed-score": {"y_pred": -SCORES},
    "worse-than-baseline": {"y_pred": -SCORES},
    "no-better-than-baseline": {"y_pred": np.arange(4000) // 2},
    "one-class": {"y_true": 0 * TRUTH},
    "nothing-fits": {"y_pred": 1 - TRUTH},
    "few-negatives": {"max_fpr": 0.001},
    "no-threshold": {"max_fpr": 0.001, "confidence": 0.95},
    "sets-differ": {"validation": (TRUTH, SCORES - 1), "confidence": 0.95},
    "group-missed": {"y_pred": np.where(HALVES == "new", -9, SCORES), "groups": HALVES},
    "no-seen-groups": {"groups": HALVES, "seen_groups": ["OLD"]},
    "unseen-groups": {"groups": HALVES, "seen_groups": ["old"]},
    "few-rows": {"y_true": np.arange(4000) < 3},
    "unusable-resamples": {"y_true": np.arange(4000) < 1},
    "miscalibrated": {"y_pred": 0.6 + 0.4 * TRUTH, "probabilities": True},
    "infinite-cross-entropy": {"y_pred": np.zeros(4000), "probabilities": True},
}


@pytest.mark.parametrize("code", TRIGGERS)
def test_a_finding_appears_with_its_cause(code):
    assert said(detect(**SIMPLE | TRIGGERS[code]), code)


def test_a_sound_detector_gets_no_warning():
    calibrated = 1 / (1 + np.exp(2 - 2 * SCORES))
    report = detect(TRUTH, calibrated, max_fpr=0.05, groups=HALVES, probabilities=True)
    assert {finding.code for finding in report.findings} == {
        "beats-baseline",
        "threshold-on-same-rows",
    }


def test_a_threshold_from_the_same_rows_is_chosen_afresh_in_each_resample():
    row = result(detect(TRUTH, SCORES, max_fpr=0.01, reps=500), "recall")
    fixed = sy.interval(sy.recall, TRUTH, row["threshold"] <= SCORES)
    assert row["value"] == fixed.value
    assert row["high"] - row["low"] > 1.5 * (fixed.high - fixed.low)


def test_pairs_are_adjusted_by_holm():
    noise = np.random.default_rng(1).normal(size=(4, 200)) * [[0.2], [0.4], [0.6], [2]]
    report = detect(TRUTH[:200], dict(zip("abcd", SCORES[:200] + noise, strict=True)), threshold=1)
    pairs = [row for row in report.to_dict()["comparisons"] if row["metric"] == "roc_auc"]
    rejected, adjusted, *_ = multipletests([row["p_value"] for row in pairs], method="holm")
    assert [row["p_adjusted"] for row in pairs] == pytest.approx(adjusted)
    assert [row["winner"] is not None for row in pairs] == rejected.tolist()
    assert 0 < rejected.sum() < len(pairs) == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"validation": TRUTH}, "validation: pass"),
        ({"validation": (TRUTH, SCORES[:5])}, "validation .*5 rows"),
        ({"validation": (2 * TRUTH - 1, SCORES)}, "validation y_true: .* Spell"),
        ({"validation": (TRUTH, SCORES), "threshold": 1}, "validation: .* needs max_fpr"),
        ({"confidence": 0.95, "clusters": TRUTH}, "confidence: .* independent"),
        ({"seen_groups": ["a"]}, "seen_groups: it needs groups"),
        ({"pos_label": "attack"}, "pos_label: 'attack' occurs nowhere"),
        ({"base_rate": 2}, "base_rate: 2"),
        ({"probabilities": True}, "y_pred, row .* is not a probability"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(sy.InputError, match=message):
        detect(TRUTH, SCORES, **options)
