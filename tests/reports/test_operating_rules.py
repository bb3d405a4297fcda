"""A detection report at limits on alerts and recall, at costs, with amounts, and of risks."""

from functools import partial

import numpy as np
import pytest
from report_lookup import result, results, said
from scipy.special import expit

import steelyard as sy

pytestmark = pytest.mark.slow


detect = partial(sy.detection_report, reps=50)
RNG = np.random.default_rng(0)
TRUTH = np.arange(4000) % 4 == 0
SCORES = RNG.normal(2 * TRUTH)
AMOUNTS = RNG.lognormal(3, 1, 4000)
PRICES = {"cost_fp": 1, "cost_fn": 6}
# The true log odds at each score.
LOGITS = 2 * SCORES - 2 - np.log(3)


def compared(report, metric):
    (row,) = (row for row in report.to_dict()["comparisons"] if row["metric"] == metric)
    return row


@pytest.mark.parametrize(
    ("name", "metric", "limit"),
    [
        ("recall", sy.recall_at_alerts, {"max_alerts": 200}),
        ("precision", sy.precision_at_alerts, {"max_alerts": 0.2}),
        ("specificity", sy.specificity_at_recall, {"min_recall": 0.95}),
    ],
)
def test_a_report_gives_the_interval_of_the_function(name, metric, limit):
    row, alone = (
        result(detect(TRUTH, SCORES, **limit), name),
        sy.interval(metric, TRUTH, SCORES, **limit),
    )
    assert [row["value"], row["low"], row["high"]] == [alone.value, alone.low, alone.high]
    assert row["at"].items() >= limit.items()


@pytest.mark.parametrize(
    ("target", "shift", "code"),
    [
        ({"max_alerts": 400}, -1, "alert-limit-held"),
        ({"max_alerts": 400}, 0, "alert-limit-unclear"),
        ({"max_alerts": 0.1}, 1, "alert-limit-broken"),
        ({"min_recall": 0.9}, 1, "recall-floor-held"),
        ({"min_recall": 0.9}, 0, "recall-floor-unclear"),
        ({"min_recall": 0.9}, -1, "recall-floor-broken"),
        (PRICES, 0, "saving-held"),
        (PRICES, 9, "saving-unclear"),
        (PRICES, -3, "saving-broken"),
    ],
)
def test_verdicts(target, shift, code):
    report = detect(TRUTH, SCORES + shift, validation=(TRUTH, SCORES), **target)
    assert {finding.code for finding in report.findings} == {"beats-baseline", code}


def test_validation_rows_keep_the_share_of_alerts():
    report = detect(TRUTH, SCORES, max_alerts=400, validation=(TRUTH[:1000], SCORES[:1000]))
    threshold = result(report, "threshold")["value"]
    assert 95 <= np.count_nonzero(SCORES[:1000] >= threshold) <= 100
    assert result(report, "alerts")["value"] == np.count_nonzero(threshold <= SCORES)


def test_confidence_guarantees_a_floor():
    report = detect(TRUTH, SCORES, min_recall=0.9, confidence=0.95, validation=(TRUTH, SCORES))
    expected = sy.threshold_at_recall(TRUTH, SCORES, min_recall=0.9, confidence=0.95)
    assert result(report, "threshold")["value"] == expected
    assert said(detect(TRUTH, SCORES, min_recall=0.999, confidence=0.95), "no-threshold")
    assert said(detect(TRUTH, SCORES, min_recall=0.999), "few-positives")


@pytest.mark.parametrize(
    ("limit", "metrics"),
    [
        ({"max_alerts": 400}, ["recall", "share_flagged", "amount_caught"]),
        ({"min_recall": 0.8}, ["specificity", "recall", "amount_caught"]),
    ],
)
def test_a_lead_bought_with_another_threshold_names_no_winner(limit, metrics):
    options = {"validation": (TRUTH, {"a": SCORES, "b": SCORES}), "amounts": AMOUNTS, **limit}
    bought = detect(TRUTH, {"a": SCORES + 0.5, "b": SCORES}, **options)
    for metric in metrics:
        assert compared(bought, metric)["p_value"] < 0.001
        assert compared(bought, metric)["winner"] is None
    earned = detect(TRUTH, {"a": SCORES + 1.5 * TRUTH - 0.5, "b": SCORES}, **options)
    assert compared(earned, metrics[0])["winner"] == "a"


def test_baselines_keep_the_limit():
    report = detect(TRUTH, SCORES, max_alerts=400, min_recall=0.9, **PRICES)
    assert result(report, "recall", max_alerts=400)["baseline"] == 0.1
    assert result(report, "specificity", min_recall=0.9)["baseline"] == 0.1
    costs = [row["baseline"] for row in results(report, "expected_cost")]
    assert costs == pytest.approx([0.1 * 0.75 + 0.9 * 1.5, 0.75, 0.75])


def test_the_cheapest_threshold_on_the_same_rows_carries_a_caveat():
    row = result(detect(TRUTH, SCORES, **PRICES), "expected_cost")
    point = sy.best_threshold(TRUTH, SCORES, **PRICES)
    assert row["value"] == pytest.approx((point.fp + 6 * point.fn) / 4000)
    assert "chosen on these same rows" in row["caveat"]
    validated = detect(TRUTH, SCORES, validation=(TRUTH, SCORES), **PRICES)
    assert result(validated, "expected_cost")["caveat"] is None


@pytest.mark.parametrize("weights", [None, RNG.uniform(1, 2, 4000)], ids=["plain", "weighted"])
def test_amount_caught_is_recall_weighted_by_amount(weights):
    groups, stake = np.arange(4000) // 2000, AMOUNTS * (1 if weights is None else weights)
    options = {"threshold": 1, "groups": groups, "sample_weight": weights}
    report = detect(TRUTH, SCORES, amounts=AMOUNTS, **options)
    row = result(report, "amount_caught")
    weighted = sy.interval(sy.recall, TRUTH, SCORES >= 1, sample_weight=stake)
    assert row["value"] == pytest.approx(weighted.value)
    assert row["standard_error"] == pytest.approx(weighted.standard_error, rel=0.01)
    first = (TRUTH & (groups == 0)) * stake
    expected = first[SCORES >= 1].sum() / first.sum()
    assert result(report, "amount_caught", group=0)["value"] == pytest.approx(expected)
    in_cents = result(detect(TRUTH, SCORES, amounts=100 * AMOUNTS, **options), "amount_caught")
    assert in_cents["low"] == pytest.approx(row["low"])


def test_each_model_is_compared_at_its_own_threshold():
    other = RNG.normal(TRUTH) * 10
    report = detect(TRUTH, {"old": other, "new": SCORES}, threshold={"new": 1, "old": 5})
    assert [row["value"] for row in results(report, "threshold")] == [5, 1]
    expected = sy.compare(sy.recall, TRUTH, other >= 5, SCORES >= 1)
    row = compared(report, "recall")
    assert (row["difference"], row["low"], row["winner"]) == (
        expected.difference,
        expected.low,
        "new",
    )


@pytest.mark.parametrize(
    ("a", "b", "winner"), [(1, 2, "a"), (0.5, 1, "b"), (1 / 0.7, 1 / 1.3, None)]
)
def test_the_slope_that_is_nearer_to_1_wins(a, b, winner):
    report = detect(TRUTH, {"a": expit(a * LOGITS), "b": expit(b * LOGITS)}, probabilities=True)
    row = compared(report, "calibration_slope")
    assert row["p_value"] < 0.001
    assert row["winner"] == winner


def test_the_runs_of_a_model_share_its_threshold():
    models = {"old": sy.Runs([SCORES, SCORES + 0.1]), "new": SCORES}
    validation = TRUTH, models
    report = detect(TRUTH, models, threshold={"old": 2, "new": 1}, validation=validation, **PRICES)
    row = result(report, "recall", model="old", thresholds="old=2, new=1")
    assert row["value"] == pytest.approx(np.mean([SCORES[TRUTH] >= cut for cut in (2, 1.9)]))
    assert said(report, "saving-held").count("lowers the cost") == 2


def test_probabilities_add_what_a_clinical_paper_reports():
    risks, groups = expit(LOGITS), np.arange(4000) // 2000
    report = detect(TRUTH, risks, probabilities=True, threshold=0.2, groups=groups)
    benefit = result(report, "net_benefit", threshold=0.2)
    assert benefit["value"] == sy.net_benefit(TRUTH, risks, threshold=0.2)
    assert benefit["baseline"] == pytest.approx(0.25 - 0.75 / 4)
    ratio = result(report, "positive_likelihood_ratio")["value"]
    assert ratio == sy.positive_likelihood_ratio(TRUTH, risks >= 0.2)
    slope = result(report, "calibration_slope", group=1)["value"]
    assert slope == pytest.approx(sy.calibration_slope(TRUTH[2000:], risks[2000:]))
    assert not results(detect(TRUTH, risks), "positive_likelihood_ratio")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": {"old": 1}}, "threshold: it has none for 'new'"),
        ({"threshold": {"old": 1, "nev": 2}}, "no model 'nev'. Did you mean 'new'"),
        ({"threshold": {"old": 1, "new": "high"}}, "threshold: for 'new', 'high' is not a number"),
        ({"cost_fp": 1}, "cost_fn: it is missing"),
        ({"cost_fp": -1, "cost_fn": 1}, "cost_fp: -1 is not a number"),
        ({"cost_fp": 0, "cost_fn": 0}, "both prices are 0"),
        ({"confidence": 0.9, **PRICES}, "confidence: .* needs max_fpr"),
        ({"min_recall": 95}, "min_recall: 95"),
        ({"amounts": -AMOUNTS}, "amounts, row 0: .* is negative"),
        (
            {"amounts": AMOUNTS * np.nan, "validation": (TRUTH, {"old": SCORES, "new": SCORES})},
            "^amounts, row 0",
        ),
        ({"amounts": AMOUNTS[:5]}, "amounts: it has 5 rows"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(sy.InputError, match=message):
        detect(TRUTH, {"old": SCORES, "new": SCORES}, **options)


@pytest.mark.parametrize("validated", [False, True])
def test_a_share_of_alerts_is_for_the_base_rate(validated):
    # From the top: 80 positives, 4 negatives, 20 positives and 96 negatives.
    y, score = np.repeat([1, 0, 1, 0], [80, 4, 20, 96]), -np.arange(200.0)
    scores = {"a": score, "b": score}
    options = {"max_alerts": 0.05, "base_rate": 0.01}
    report = sy.detection_report(
        y, scores, validation=(y, scores) if validated else None, **options
    )
    # All positives and 4% of the negatives are 0.01 + 0.99 * 0.04 of the rows in use.
    assert report["recall[model=a]"].value == 1
    assert report["share_flagged[model=a]"].value == pytest.approx(0.0496)
    assert report["recall[model=a, against=b]"].winner is None
    with pytest.raises(sy.InputError, match="guaranteed at a base rate"):
        sy.detection_report(y, score, confidence=0.9, **options)
