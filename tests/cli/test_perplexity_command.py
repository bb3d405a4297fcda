import pytest

SUMS = "doc,a,b,na,nb,size\n1,-40,-60,20,10,50\n2,-50,-60,25,20,70\n3,-30,-60,15,30,120\n"


def codes(report):
    return {finding["code"] for finding in report["findings"]}


@pytest.fixture(autouse=True)
def sums(command):
    command.write(s_csv=SUMS)


def test_one_count_of_tokens_serves_every_model(command):
    report = command.report("perplexity s.csv --log-prob a --log-prob b --tokens na --base 2")
    assert report.values_of("perplexity_from_log_probs") == pytest.approx({"a": 4, "b": 8})
    assert not codes(report) & {"sums-as-tokens", "tokens-not-clustered", "different-tokenizers"}


def test_a_count_for_each_model(command):
    report = command.report(
        "perplexity s.csv --log-prob a --log-prob b --tokens na --tokens nb --bytes size --base 2"
    )
    assert report.values_of("bits_per_byte") == pytest.approx({"a": 0.5, "b": 0.75})
    assert [row["metric"] for row in report["comparisons"]] == ["bits_per_byte"]


def test_a_file_for_each_model(command):
    command.write(
        x_csv="d,lp,n,size\n1,-8,4,10\n2,-12,6,30\n", y_csv="d,lp,n,size\n2,-21,7,30\n1,-9,3,10\n"
    )
    report = command.report(
        "perplexity x.csv y.csv --id d --log-prob lp --tokens n --bytes size --base 2"
    )
    assert report.values_of("perplexity_from_log_probs") == pytest.approx({"x": 4, "y": 8})
    assert report.values_of("bits_per_byte") == pytest.approx({"x": 0.5, "y": 0.75})
    assert "different-tokenizers" in codes(report)


def test_sums_given_as_tokens(command):
    assert "with --tokens" in command.refusal("perplexity s.csv --log-prob a")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tokens na --tokens nb", "--tokens: it is given 2 times"),
        ("--tokens b", "line 2, column 'b': -60.0 is not a whole number"),
        ("--bytes b", "line 2, column 'b': -60.0 is not a whole number"),
    ],
)
def test_faults(command, flags, message):
    assert message in command.refusal(f"perplexity s.csv --log-prob a {flags}")
