"""The figures and findings of a report on a language model."""

import math

import pytest
from report_lookup import result, said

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


def test_models_must_share_a_tokenizer():
    with pytest.raises(sy.InputError, match=r"\['b'\], row 1: .* tokenizer"):
        sy.perplexity_report({"a": [[-1], [-1]], "b": [[-1], [-1, -1]]})
