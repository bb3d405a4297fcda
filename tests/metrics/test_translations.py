"""BLEU and chrF equal sacreBLEU's defaults."""

import math
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sacrebleu

import steelyard as sy
from steelyard.alignment import ngrams
from steelyard.inputs.translations import tokenizer

pytestmark = pytest.mark.slow


WORDS = [
    "a",
    "b",
    "the",
    "The",
    "cat,",
    "3.5",
    "1-2",
    "&amp;",
    "é",
    "e\u0301",
    "猫が",
    "\xa0",
    "😀.",
]
PAIRS = pytest.mark.parametrize(
    ("ours", "theirs"), [(sy.bleu, sacrebleu.corpus_bleu), (sy.chrf, sacrebleu.corpus_chrf)]
)


def corpus(rng, size, references):
    """Few distinct words and short lines, so that ties, repeats and empty lines are common."""
    words = rng.choice(WORDS, rng.integers(2, len(WORDS)), replace=False)

    def lines():
        return [" ".join(rng.choice(words, rng.integers(9))) for _ in range(size)]

    streams = [lines() for _ in range(references)]
    for stream in streams:
        stream[0] += " a"
    for stream in streams[1:]:
        stream[:] = [None if rng.random() < 0.2 else line for line in stream]
    return streams, lines()


@PAIRS
@pytest.mark.parametrize("references", [1, 2, 4])
def test_equals_sacrebleu(ours, theirs, references):
    rng = np.random.default_rng(references)
    for size in [1, 2, 3, 30] * 25:
        streams, texts = corpus(rng, size, references)
        actual = ours(list(zip(*streams, strict=True)), texts)
        assert actual == pytest.approx(theirs(texts, streams).score, abs=1e-9), (streams, texts)


@PAIRS
def test_blocks_of_segments_change_nothing(ours, theirs, monkeypatch):
    monkeypatch.setattr(ngrams, "_BLOCK", 40)
    (references,), texts = corpus(np.random.default_rng(0), 80, 1)
    references[20:70] = texts[20:70] = [""] * 50
    assert ours(references, texts) == pytest.approx(theirs(texts, [references]).score, abs=1e-9)


@pytest.mark.parametrize("tokenize", ["13a", "intl", "zh", "char", "none"])
def test_tokenizers(tokenize):
    references = ["我们六点见面，好吗？ It costs $3.50 (or «less»).", "well-\nknown  words here "]
    texts = ["我们七点见面，好吗？ It costs $3.50 (or less).", "well-\nknown words here-\n"]
    expected = sacrebleu.corpus_bleu(texts, [references], tokenize=tokenize).score
    assert sy.bleu(references, texts, tokenize=tokenize) == pytest.approx(expected, abs=1e-9)


def test_words_that_are_tokenized_alone_are_split_as_in_their_line():
    rng, whole, ours = np.random.default_rng(0), sacrebleu.BLEU().tokenizer, tokenizer("13a")
    pieces = [*"   ..,,--a5\n\t\xa0(&", "amp;", "&lt;", "<skipped>"]
    for _ in range(3000):
        line = "".join(rng.choice(pieces, 10))
        assert ours.words(line) == whole(line.rstrip()).split(), line


def test_by_hand():
    # Every n-gram matches, and the translation has 4 words for 6.
    assert sy.bleu("a b c d e f", "a b c d") == pytest.approx(100 * math.exp(1 - 6 / 4))
    # 3 of 4 words and 1 of 3 pairs match. Then half a match of 2, and a quarter of 1.
    assert sy.bleu("a b c d", "a b x d") == pytest.approx(100 * (3 / 4 / 3 / 4 / 4) ** 0.25)
    # The precision is 1, and the recall the mean of 2/3 and 1/2.
    assert sy.chrf("abc", "a b") == pytest.approx(100 * 5 * (7 / 12) / (4 + 7 / 12))


@pytest.mark.parametrize("kind", [list, np.array, pd.DataFrame, pl.Series])
def test_forms_of_several_references(kind):
    references = [["a b c d", "w x y z"], ["e f g h", "s t u v"], ["i", "j"]]
    assert sy.bleu(kind(references), ["w x y z", "e f g h", "j"]) == pytest.approx(100)


@pytest.mark.parametrize("metric", [sy.bleu, sy.chrf])
def test_empty_translations_score_nothing_and_empty_references_are_undefined(metric):
    assert metric(["a b c d"], [""]) == 0
    with pytest.warns(sy.UndefinedMetricWarning, match="no reference tokens"):
        assert math.isnan(metric([" "], ["a b c d"]))


@pytest.mark.parametrize(
    ("references", "options", "message"),
    [
        ([["a"], [None]], {}, "y_true, row 1: the reference is missing"),
        (["a", None], {}, "y_true, row 1: the reference is missing"),
        (["a", [["a", "b"]]], {}, "y_true, row 1: a reference is not a string"),
        ([["a"] * 101] * 2, {}, "the limit is 100"),
        (["a", "b"], {"tokenize": "moses"}, "tokenize: 'moses' is not one of .*'13a'"),
    ],
)
def test_bad_input(references, options, message):
    with pytest.raises(sy.InputError, match=message):
        sy.bleu(references, ["a", "b"], **options)


def test_only_bleu_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sacrebleu", None)
    assert sy.chrf("a", "a") == 100
    with pytest.raises(sy.InputError, match=r"pip install 'steelyard\[bleu\]'"):
        sy.bleu("a", "a")
