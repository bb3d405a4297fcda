"""The flags of detect that set operating points."""

import pytest

DETECT = "detect p.csv --truth y --score old --score new"


@pytest.fixture(autouse=True)
def _payments(command):
    command.write(p_csv="y,old,new,euros\n1,0.9,0.5,30\n0,0.8,0.1,5\n1,0.6,0.45,10\n0,0.1,0.2,7\n")


def test_limits_costs_and_amounts(command):
    report = command.report(
        f"{DETECT} --max-alerts 2 --min-recall 1 --cost-fp 1 --cost-fn 4 --amount euros"
    )
    assert report.values_of("amount_caught", max_alerts=2) == pytest.approx({"old": 0.75, "new": 1})
    assert report.values_of("specificity", min_recall=1) == {"old": 0.5, "new": 1}
    assert report.values_of("expected_cost", cost_fn=4) == {"old": 0.25, "new": 0}


def test_the_amount_may_be_a_score_too(command):
    report = command.report("detect p.csv --truth y --score euros --amount euros --max-alerts 1")
    assert report.value_of("amount_caught") == pytest.approx(0.75)


def test_each_model_has_its_own_threshold(command):
    report = command.report(f"{DETECT} --threshold old=0.7 --threshold new=0.4")
    assert report.values_of("recall") == {"old": 0.5, "new": 1}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--threshold old=0.7", "--threshold: it has none for 'new'"),
        ("--threshold old=0.7 --threshold old=0.7", "'old' is named twice"),
        ("--threshold old:0.7", "neither a number nor NAME=NUMBER"),
        ("--cost-fp 1", "--cost-fn: it is missing"),
        ("--max-alerts 2.5", "--max-alerts: 2.5 is neither"),
    ],
)
def test_mistakes(command, flags, message):
    assert message in command.refusal(f"{DETECT} {flags}")
