from pathlib import Path

import polars as pl
import pytest

pytestmark = pytest.mark.slow


GSM8K = Path(__file__).parents[3] / "shared/data/benchmarks/gsm8k"
TABLE = "id,y,a,b\np,1,1,0\nq,0,0,0\nr,0,1,0\ns,1,1,1\n"


@pytest.mark.parametrize(
    ("line", "lost", "gained"),
    [
        ("classify t.csv --truth y --pred a --pred b --id id", "p", "r"),
        ("classify t.csv --truth y --pred a --pred b", "line 2", "line 4"),
        ("classify t.csv --truth y --pred a --pred b --ignore-index 2", "line 2", "line 4"),
        ("detect t.csv --truth y --score a --score b --threshold 1 --id id", "p", "r"),
        ("regress t.csv --truth y --pred a --pred b --id id", "p", "r"),
        ("wer t.csv --truth y --pred a --pred b --id id", "p", "r"),
        ("bleu t.csv --truth y --pred a --pred b --id id", "p", "r"),
    ],
)
def test_every_command_names_its_rows(command, line, lost, gained):
    command.write(t_csv=TABLE)
    command.report(f"{line} --flips f.csv")
    assert pl.read_csv("f.csv")["id", "change"].rows() == [(lost, "lost"), (gained, "gained")]


def test_documents_are_named_without_a_truth(command):
    command.write(t_csv="a,b\n-1,-2\n-1,-1\n")
    command.report("perplexity t.csv --log-prob a --log-prob b --flips f.csv")
    assert pl.read_csv("f.csv").rows() == [("a", "b", "line 2", "lost", 1, 2)]


def test_a_streamed_file_gives_the_same_table(command):
    rows = "".join(f"{k % 3},{k % 5 % 3},{k % 7 % 3}\n" for k in range(30_000))
    command.write(t_csv=f"y,a,b\n{rows}")
    line = "classify t.csv --truth y --pred a --pred b"
    whole = command.report(f"{line} --flips whole.csv")
    streamed = command.report(f"{line} --flips streamed.csv --memory 3MB")
    assert streamed["flips"] == whole["flips"]
    assert sorted(pl.read_csv("streamed.csv").rows()) == sorted(pl.read_csv("whole.csv").rows())


def test_the_table_replaces_no_input(command):
    command.write(t_csv=TABLE)
    line = "classify t.csv --truth y --pred a"
    assert "one of the inputs" in command.refusal(f"{line} --pred b --flips t.csv")
    assert "also an --output" in command.refusal(f"{line} --pred b --flips f.csv --output f.csv")
    assert "--flips: it needs two models" in command.refusal(f"{line} --flips f.csv")


@pytest.mark.skipif(not GSM8K.exists(), reason="needs the shared data")
def test_the_items_that_the_larger_model_fails(command):
    files = [GSM8K / f"{size}_verification.jsonl" for size in ("6b", "175b")]
    line = f"benchmark {files[0]} {files[1]} --id id --score is_correct --flips f.csv"
    (flip,) = command.report(line)["flips"]
    both = pl.read_ndjson(files[0]).join(pl.read_ndjson(files[1]), on="id")
    failed = both.filter(pl.col("is_correct") & ~pl.col("is_correct_right"))["id"]
    assert flip["lost"] == len(failed) == 79
    assert set(pl.read_csv("f.csv").filter(change="lost")["id"]) == set(failed)
