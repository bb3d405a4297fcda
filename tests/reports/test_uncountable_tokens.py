"""Where words or tokens cannot be counted, there is no value, no winner and no passing gate."""

import math

import pytest
import sacrebleu

import steelyard as sy

SAID, HEARD = ["我们六点在车站见面"] * 3, ["我们七点在车站见面"] * 3
TOTALS, BYTES = [-40, -50, -30], [80, 100, 60]
ppl = sy.perplexity_from_log_probs


@pytest.mark.parametrize(
    "call",
    [
        lambda: sy.bleu(SAID, HEARD),
        lambda: sy.compare(sy.bleu, SAID, HEARD, SAID),
        lambda: sy.translation_report(SAID, HEARD),
        lambda: sy.translation_report(SAID, HEARD, tokenize="intl"),
        lambda: sy.word_error_rate(*[["we meet at the station at six"] * 400 + SAID * 4] * 2),
        lambda: sy.interval(sy.word_error_rate, SAID, HEARD),
        lambda: sy.sequence_report(SAID, HEARD, unit="character").check("wer < 2"),
    ],
)
def test_words_of_a_script_without_spaces_are_refused(call):
    with pytest.raises(sy.InputError, match="no spaces between words"):
        call()


def test_each_way_out_for_a_script_without_spaces():
    for name in "zh", "13a":
        expected = sacrebleu.corpus_bleu(HEARD, [SAID], tokenize=name).score
        assert sy.bleu(SAID, HEARD, tokenize=name) == pytest.approx(expected)
    assert (
        sy.translation_report(SAID, HEARD, tokenize="zh", metrics="bleu").check("bleu > 50") == []
    )
    assert sy.character_error_rate(SAID, HEARD) == pytest.approx(1 / 9)
    assert sy.word_error_rate(SAID, HEARD, normalize=" ".join) == pytest.approx(1 / 9)


@pytest.mark.parametrize(
    "call", [ppl, sy.log_prob_sums, sy.perplexity_report, lambda logs: sy.interval(ppl, logs)]
)
@pytest.mark.parametrize(
    ("logs", "cause"),
    [
        (TOTALS, r"sums over documents.*n_tokens"),
        ([-1, -2, 0, 0], r"padding or tokens.*mask"),
        ([[0, 0, -4], [-4]], r"padding or tokens.*mask"),
    ],
)
def test_tokens_that_cannot_be_counted_are_refused(call, logs, cause):
    with pytest.raises(sy.InputError, match=cause):
        call(logs)


def test_each_way_out_for_tokens():
    assert ppl(TOTALS, n_tokens=[1, 1, 1]) == pytest.approx(math.exp(40))
    assert ppl([-1, -3, 0, 0], n_tokens=[1, 1, 0, 0], base=2) == pytest.approx(4)
    assert ppl([[0, 0, -4], [-4]], mask=[[1, 1, 1], [1]], base=2) == pytest.approx(4)


@pytest.mark.parametrize("logs", [TOTALS, [[-60, 0, 0], [-60], [0, 0]]])
def test_bits_per_byte_need_no_tokens_and_lend_no_perplexity(logs):
    report, sums = (
        f(logs, n_bytes=BYTES, base=2) for f in (sy.perplexity_report, sy.log_prob_sums)
    )
    assert report["bits_per_byte"].value == sy.bits_per_byte(sums) == pytest.approx(0.5)
    with pytest.raises(sy.InputError, match="For a perplexity"):
        report.check("PPL > 1")
    with pytest.raises(sy.InputError, match="no tokens"):
        ppl(sums)
