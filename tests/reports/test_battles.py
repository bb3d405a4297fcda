"""Ratings from battles."""

import pickle

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from report_lookup import listing, result, said

import steelyard as sy

pytestmark = pytest.mark.slow


ELO = 400 / np.log(10)
RNG = np.random.default_rng(0)
MODELS, SIZE = 12, 1500
A = RNG.integers(0, MODELS, SIZE)
B = (A + RNG.integers(1, MODELS, SIZE)) % MODELS
LEAD = (A - B) / 8 + RNG.logistic(size=SIZE)
SCORE = np.select([LEAD > 0.3, LEAD < -0.3], [1, 0], 0.5)
WINNER = np.array(["b", "tie", "a"])[(2 * SCORE).astype(int)]
PROMPTS, WEIGHTS = RNG.integers(0, 300, SIZE), RNG.uniform(0.5, 2, SIZE)
SIDES = np.eye(MODELS)[A] - np.eye(MODELS)[B]


def column(report, field="value", **where):
    return [result(report, "rating", model=str(m), **where)[field] for m in range(MODELS)]


def fought(*lines):
    """Each line is a winner, a loser and how often."""
    winners, losers, counts = zip(*lines, strict=True)
    return sy.battle_report(winners, losers, ["model_a"] * len(lines), counts=counts)


def test_real_votes(shared_data):
    table = pl.read_csv(shared_data / "judged" / "pandalm.csv")
    votes = table["model_a"], table["model_b"], table["winner"]
    plain, clustered = sy.battle_report(*votes), sy.battle_report(*votes, clusters=table["prompt"])
    expected = {"llama-7b": 1125.827, "pythia-6.9b": 1012.788, "bloom-7b": 996.839}
    expected |= {"opt-7b": 957.790, "cerebras-gpt-6.7B": 906.756}
    ratings = {name: plain[f"rating[model={name}]"].value for name in expected}
    assert ratings == pytest.approx(expected, abs=1e-3)
    errors = [report["rating[model=llama-7b]"].standard_error for report in (plain, clustered)]
    # statsmodels has slightly other factors for the number of battles and of prompts.
    assert errors == pytest.approx([14.27, 21.53], rel=0.002)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
def test_it_agrees_with_statsmodels(clustered, weighted):
    weights, units = WEIGHTS if weighted else None, PROMPTS if clustered else np.arange(SIZE)
    fit = sm.GLM(SCORE, SIDES[:, 1:], sm.families.Binomial(), var_weights=weights).fit(
        cov_type="cluster", cov_kwds={"groups": units, "use_correction": False}
    )
    centring, count = ELO * (np.eye(MODELS) - 1 / MODELS)[:, 1:], len(set(units))
    covariance = centring @ fit.cov_params() @ centring.T * count / (count - 1)
    report = sy.battle_report(
        A, B, WINNER, clusters=PROMPTS if clustered else None, sample_weight=weights
    )
    assert column(report) == pytest.approx(1000 + centring @ fit.params)
    assert column(report, "standard_error") == pytest.approx(np.sqrt(np.diag(covariance)))
    row = report.to_dict()["comparisons"][0]
    gap = np.eye(MODELS)[int(row["a"])] - np.eye(MODELS)[int(row["b"])]
    assert row["standard_error"] == pytest.approx(np.sqrt(gap @ covariance @ gap))


def test_a_group_is_rated_on_its_own_battles():
    report = sy.battle_report(A, B, WINNER, groups=PROMPTS % 2, clusters=PROMPTS)
    odd = PROMPTS % 2 == 1
    alone = sy.battle_report(A[odd], B[odd], WINNER[odd], clusters=PROMPTS[odd])
    for field in ("value", "low"):
        assert column(report, field, group=1) == pytest.approx(column(alone, field))
    assert report.check("rating[model=11, against=0, group=*] better") == []


def test_counts_are_repeated_battles():
    counts = 1 + PROMPTS % 3
    repeated = sy.battle_report(*(np.repeat(c, counts) for c in (A, B, WINNER)))
    counted = sy.battle_report(A, B, WINNER, counts=counts)
    assert column(counted, "low") == pytest.approx(column(repeated, "low"))


def test_gates_ranks_and_storage(tmp_path):
    report = sy.battle_report(A, B, WINNER)
    assert report.check(["rating[model=11].low > 1000", "rating[model=11, against=0] better"]) == []
    assert report.check("rating[model=0, against=11] not worse")
    assert all(r["low"] <= MODELS - int(r["model"]) <= r["high"] for r in report.to_dict()["ranks"])
    report.save(tmp_path / "r.json")
    assert sy.Report.load(tmp_path / "r.json").to_text(full=True) == report.to_text(full=True)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_ratings_among_other_rivals_are_not_compared_with_stored_ones():
    stored, kept = sy.battle_report(A, B, WINNER), np.maximum(A, B) < MODELS - 1
    assert said(sy.battle_report(A, B, WINNER, against=stored), "no-change")
    with pytest.raises(sy.InputError, match="set of rated models"):
        sy.battle_report(A[kept], B[kept], WINNER[kept], against=stored)


def test_battles_in_time_keep_their_ratings_and_have_no_flips():
    days = np.datetime64("2025-01-01") + np.arange(SIZE) // 30
    plain, timed = sy.battle_report(A, B, WINNER), sy.battle_report(A, B, WINNER, time=days)
    assert timed["rating[model=3]"].value == pytest.approx(plain["rating[model=3]"].value)
    errors = [report["rating[model=3]"].standard_error for report in (plain, timed)]
    assert errors[1] == pytest.approx(errors[0], rel=0.4)
    assert not plain.to_dict()["flips"]


def test_of_many_models_the_win_rates_are_printed_in_part_and_stored_whole():
    a, b = np.tile(np.triu_indices(25, 1), 2)
    report = sy.battle_report(a, b, ["a"] * 300 + ["b"] * 300)
    assert "The JSON has the other rows and columns" in " ".join(report.to_text(full=True).split())
    assert np.shape(listing(report, "win_rates")) == (25, 26)


def test_a_tie_is_half_a_win_in_every_spelling():
    ties = ["tie", "tie (bothbad)", "both_bad", "Draw", "TIE", "bothbad_vote"]
    report = sy.battle_report(["x"] * 12, ["y"] * 12, [*ties, "a", "model_a", "x", "A", "x", "y"])
    assert report["rating[model=x]"].value == pytest.approx(1000 + ELO * np.log(8 / 4) / 2)
    assert listing(report, "win_rates") == [["x", None, 8 / 12], ["y", 4 / 12, None]]


def test_models_may_be_called_a_and_b():
    report = sy.battle_report(list("ABCBAC"), list("BAACCB"), list("AACBAB"))
    assert listing(report, "win_rates")[0] == ["A", None, 1, 0.5]
    with pytest.raises(sy.InputError, match="name or its side"):
        sy.battle_report(list("AB"), list("BA"), list("AA"))


def test_going_first_is_tested_beside_the_ratings():
    first, second = np.maximum(A, B), np.minimum(A, B)
    luck = np.random.default_rng(1).logistic(size=SIZE)
    for advantage in (0, 0.6):
        won = (first - second) / 8 + advantage + luck > 0
        report = sy.battle_report(first, second, np.where(won, "a", "b"))
        sides = (np.eye(MODELS)[first] - np.eye(MODELS)[second])[:, 1:]
        test = sm.GLM(won, sides, sm.families.Binomial()).fit().score_test(np.ones((SIZE, 1)))
        row = report["position_advantage"]
        assert abs(row.value / row.standard_error) == pytest.approx(np.sqrt(test[0]), rel=0.05)
        assert bool(said(report, "position-bias")) == bool(advantage)


def test_an_order_that_never_changes_cannot_be_tested():
    report = sy.battle_report(["x"] * 40, ["y"] * 40, ["a"] * 35 + ["b"] * 5)
    assert result(report, "position_advantage")["undefined"]
    assert not said(report, "position-bias")


def test_no_number_is_invented():
    core = ("x", "y", 20), ("y", "x", 10), ("y", "z", 10), ("z", "y", 10)
    apart = ("p", "q", 9), ("q", "p", 9), ("u", "v", 5), ("v", "u", 5), ("x", "u", 3)
    report = fought(*core, *apart, ("top", "x", 9), ("z", "last", 9))
    reasons = {"top": "it never lost", "last": "it never won", "p": "no battles", "u": "one-sided"}
    for model, reason in reasons.items():
        assert reason in result(report, "rating", model=model)["undefined"]
        assert reason in said(report, "no-rating")
        assert report.check(f"rating[model={model}, against=z] not worse")
    assert report["rating[model=x]"].value == pytest.approx(1000 + ELO * np.log(2) * 2 / 3)
    assert "is the best" not in str(report)


def test_with_one_sided_results_no_model_is_rated():
    report = fought(("x", "y", 30))
    assert report.check("rating[model=x] > 0")
    assert "it never lost" in str(report)


def test_ties_alone_give_no_interval():
    report = sy.battle_report(["x"] * 23, ["y"] * 20 + ["z"] * 3, ["a", "b"] * 10 + ["tie"] * 3)
    assert result(report, "rating", model="z")["low"] is None
    assert result(report, "rating", model="x")["low"] < 1000
    assert "for z" in said(report, "few-battles")
    assert report.check("rating[model=z].low > 900")


def test_battles_of_a_model_with_itself_are_told_of():
    report = fought(("x", "y", 20), ("y", "x", 10), ("x", "x", 7))
    assert report["rating[model=x]"].value == pytest.approx(1000 + ELO * np.log(2) / 2)
    assert "7 battles" in said(report, "self-battles")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ((["x", "x"], ["y", "z"], ["x", "y"]), "'y' is no winner of 'x' against 'z'"),
        ((["x"], ["y"], [1]), "'1' is no winner"),
        ((["x", "x"], ["y", "y"], ["a", None]), "missing"),
        ((["x"], ["x"], ["a"]), "only one model"),
        ((["x", "x"], ["y"], ["a"]), "lengths must match"),
        ((range(600), range(1, 601), ["a"] * 600), "limit of 500 models"),
    ],
)
def test_refusals(columns, message):
    with pytest.raises(sy.InputError, match=message):
        sy.battle_report(*columns)


def league(rivals, rounds):
    """In each round each pair meets four times, and the later letter wins three of them."""
    pairs = [(a, b) for a in rivals for b in rivals if a < b]
    return [(a, b, winner) for _ in range(rounds) for a, b in pairs for winner in (a, b, b, b)]


def test_a_strong_newcomer_makes_no_model_worse():
    early, late = league("ABC", 120), league("ABCZ", 60)
    battles, half = (
        [*zip(*early, *late, strict=True)],
        ["early"] * len(early) + ["late"] * len(late),
    )
    over_time = sy.battle_report(*battles, time=np.arange(len(half)) // 72)
    codes = {finding.code for finding in over_time.findings}
    assert "different-rivals" in codes
    assert "changed-over-time" not in codes
    with pytest.raises(sy.InputError, match="no gap to the other rows"):
        sy.battle_report(*battles, groups=half).check("rating[model=A, against=rest] > 0")
    always = sy.battle_report(*zip(*late, *late, strict=True), groups=half)
    assert not always.check("rating[model=A, against=rest] not worse")
    since = sy.battle_report(*battles, groups=half, against=always)
    assert not since.check("rating[model=A, group=late, against=stored] not worse")
    (failure,) = since.check("rating[model=A, group=early, against=stored] > 0")
    assert "other rated models" in failure
