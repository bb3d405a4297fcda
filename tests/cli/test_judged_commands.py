"""`steelyard benchmark --human` and `steelyard battles`."""

import polars as pl
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


def test_each_layout_of_human_labels_gives_the_same_scores(command, examples):
    table = pl.read_csv(examples / "judged.csv")
    models = {name: rows for (name,), rows in table.group_by("model", maintain_order=True)}
    report = sy.benchmark_report(
        {name: rows["judge"] for name, rows in models.items()},
        human={name: rows["human"] for name, rows in models.items()},
    )
    expected = [report[f"corrected_score[model={name}]"].value for name in models]
    judge, human = (
        table.pivot("model", index="id", values=name).drop("id") for name in ("judge", "human")
    )
    assert sy.benchmark_report(judge, human=human).to_dict() == report.to_dict()
    table.write_parquet("long.parquet")
    table.pivot("model", index="id", values=["judge", "human"]).write_csv("wide.csv")
    models["terse"].write_ndjson("terse.jsonl")
    in_words = pl.col("human").replace_strict({0: "fail", 1: "pass"}, default=None)
    models["wordy"].reverse().with_columns(in_words).write_csv("wordy.csv")
    for line in (
        "long.parquet --model model --id id --score judge --human human",
        "terse.jsonl wordy.csv --id id --score judge --human human --drop-missing",
        "wide.csv --score judge_terse --human human_terse --score judge_wordy --human human_wordy",
    ):
        scores = command.report(f"benchmark {line}").values_of("corrected_score")
        assert list(scores.values()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--score j --score k --human h", "once for each --score"),
        ("--score j --human j", "also a --score"),
        ("--score j --human h --missing zero", "--missing zero"),
        ("--score j --human people", "no column 'people'"),
        ("--score j --human word", "line 2"),
        ("--score j --width 0.1", "needs --human"),
        ("--score j --human h --id id --samples", "several samples"),
    ],
)
def test_refused_labels(command, flags, message):
    command.write(s_csv="id,j,k,h,word\n1,1,0,1,maybe\n1,0,1,,\n2,1,1,0,\n")
    assert message in command.refusal(f"benchmark s.csv {flags}")


def test_battles_with_the_usual_columns_and_with_others(command):
    rows = "x,y,model_a\n" * 10 + "x,y,y\n"
    command.write(usual_csv=f"model_a,model_b,winner\n{rows}", other_csv=f"l,r,vote\n{rows}")
    for line in ("usual.csv", "other.csv --a l --b r --winner vote"):
        ratings = command.report(f"battles {line}").values_of("rating")
        assert ratings == pytest.approx({"x": 1200, "y": 800})
    assert command.run("battles usual.csv --require 'rating[model=y] > 1000'").exit_code == 1
    assert "there is no column" in command.refusal("battles other.csv")
    assert "Leave it out" in command.refusal("battles usual.csv --id winner")


def test_an_unknown_winner_is_named_by_its_line(command):
    command.write(v_csv="model_a,model_b,winner\nx,y,tie\nx,y,z\n")
    assert "line 3" in command.refusal("battles v.csv")


def test_a_model_in_two_letter_cases_is_not_split_silently(command):
    command.write(v_csv="model_a,model_b,winner\nx,y,X\ny,X,a\nx,y,Tie\nx,y,tie\n")
    refusal = command.refusal("battles v.csv")
    assert "--letter-case" in refusal
    assert "line 3, column 'model_b'" in refusal
    ratings = command.report("battles v.csv --letter-case ignore").values_of("rating")
    assert list(ratings.values()) == pytest.approx([1000, 1000])


def test_models_may_be_numbered(command):
    votes = {"model_a": [1, 2], "model_b": [2, 1], "winner": [1, 2]}
    pl.DataFrame(votes).write_parquet("v.parquet")
    for flags in ("", "--letter-case ignore"):
        assert set(command.report(f"battles v.parquet {flags}").values_of("rating")) == {"1", "2"}


def test_metric_takes_the_names_that_gates_read(command, examples):
    judged = f"benchmark {examples}/judged.csv --model model --id id --score judge --human human"
    for name, winner in ("corrected_score", "terse"), ("mean_score", "wordy"):
        assert f"{winner} is better than" in command.run(f"{judged} --metric {name}").stdout
    report = command.report(f"{judged} --metric kappa --metric human_score")
    assert {"kappa", "human_score"} <= {row["metric"] for row in report["comparisons"]}
    assert "no metric 'elo'" in command.refusal(f"{judged} --metric kappa --metric elo")
    battles = f"battles {examples}/battles.csv --group language"
    assert command.run(f"{battles} --metric rating").stdout == command.run(battles).stdout
