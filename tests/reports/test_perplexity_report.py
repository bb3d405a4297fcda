"""The figures and findings of a report on a language model."""

import math

import pytest
from report_lookup import result, results, said

import steelyard as sy


@pytest.mark.parametrize(
    ("log_probs", "clusters", "warned"),
    [
        ([-1, -2, -3, -6], None, True),
        ([-1, -2, -3, -6], [*"abbb"], False),
        ([[-1], [-2, -3, -6]], None, False),
    ],
    ids=["tokens", "tokens by document", "sequences"],
)
def test_tokens_are_pooled(log_probs, clusters, warned):
    report = sy.perplexity_report(log_probs, base=2, clusters=clusters, reps=20)
    assert result(report, "perplexity_from_log_probs")["value"] == pytest.approx(8)
    assert result(report, "cross_entropy", unit="nats")["value"] == pytest.approx(math.log(8))
    assert result(report, "tokens")["value"] == 4
    assert said(report, "same-tokenizer")
    assert bool(said(report, "tokens-not-clustered")) is warned


def test_an_infinite_perplexity_counts_its_rows():
    report = sy.perplexity_report([-1, -math.inf, -math.inf])
    assert "2 rows" in said(report, "infinite-cross-entropy")


SUMS = {"fine": [-40, -50, -30, -44] * 5, "coarse": [-30, -42, -21, -30] * 5}
TOKENS = {"fine": [20, 25, 15, 22] * 5, "coarse": [10, 14, 7, 10] * 5}
BYTES, HALVES = [80, 100, 60, 88] * 5, [*"xxyy"] * 5


def test_different_tokenizers_get_no_winner():
    report = sy.perplexity_report(SUMS, n_tokens=TOKENS, base=2, groups=HALVES)
    for model, value, tokens in (("fine", 4, 410), ("coarse", 8, 205)):
        for row in results(report, "perplexity_from_log_probs", model=model):
            assert row["value"] == pytest.approx(value)
        assert result(report, "tokens", model=model)["value"] == tokens
    assert len(results(report, "perplexity_from_log_probs", group="x")) == 2
    assert "--bytes" in said(report, "different-tokenizers")
    assert not said(report, "better-model")
    assert not any(rows for key, rows in report.to_dict().items() if "comparisons" in key)


def test_bits_per_byte_name_the_winner(tmp_path):
    report = sy.perplexity_report(SUMS, n_tokens=TOKENS, n_bytes=BYTES, base=2, groups=HALVES)
    assert "coarse beats fine on bits per byte" in said(report, "better-model")
    assert result(report, "bits_per_byte", model="coarse", group="y")["value"] == pytest.approx(
        51 / 148
    )
    assert report.check("bpb < 0.51") == []
    report.save(tmp_path / "report.html")
    assert "coarse is better than fine" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_sums_given_as_tokens():
    assert not said(sy.perplexity_report([-12, -11, -90, -math.inf]), "sums-as-tokens")
    report = sy.perplexity_report(SUMS["fine"], n_bytes=BYTES, base=2)
    assert "--tokens" in said(report, "sums-as-tokens")
    assert result(report, "bits_per_byte")["value"] == pytest.approx(0.5)
    assert not results(report, "perplexity_from_log_probs")


@pytest.mark.filterwarnings("error")
def test_padding_gets_a_finding_unless_it_is_masked():
    padded = {"a": [[-1, 0, 0], [-3, -2, -2]], "b": [[-2, 0, 0, 0], [-3, -3, -4, 0]]}
    masks = {"a": [[1, 0, 0], [1, 1, 1]], "b": [[1, 0, 0, 0], [1, 1, 1, 0]]}
    assert "2 zeros were left out" in said(sy.perplexity_report(padded["a"]), "padded-log-probs")
    by_token = sy.perplexity_report([-1, 0, 0, -3, -2, -2], clusters=[*"aaabbb"])
    assert "2 zeros were left out" in said(by_token, "padded-log-probs")
    report = sy.perplexity_report(padded, mask=masks, base=2)
    values = [row["value"] for row in results(report, "perplexity_from_log_probs")]
    assert values == pytest.approx([4, 8])
    assert not said(report, "padded-log-probs") + said(report, "different-tokenizers")


def test_every_model_needs_its_count_of_tokens():
    with pytest.raises(sy.InputError, match=r"n_tokens: .* 'fine', 'coarse'"):
        sy.perplexity_report(SUMS, n_tokens={"fine": TOKENS["fine"]})


@pytest.mark.parametrize("metrics", ["PPL", {"mine": sy.perplexity_from_log_probs}])
def test_asking_for_perplexity_names_no_winner_either(metrics):
    report = sy.perplexity_report(SUMS, n_tokens=TOKENS, metrics=metrics)
    assert report.to_dict()["comparisons"] == []
    with pytest.raises(sy.InputError, match="Pass n_bytes"):
        sy.perplexity_report(SUMS, n_tokens=TOKENS, metrics="bits_per_byte")
