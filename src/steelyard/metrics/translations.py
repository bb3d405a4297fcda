"""BLEU and chrF of translations, as sacreBLEU computes them by default."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from steelyard.inputs.translations import DEFAULT_TOKENIZER, Assumed, refuse_unspaced, tokenizer
from steelyard.metrics.declaration import AnySample, Family, Keywords, constant
from steelyard.metrics.formula import Outcome, only_where
from steelyard.metrics.registry import MetricOptions, metric
from steelyard.metrics.sequences import as_utterances
from steelyard.sources.source import Source
from steelyard.summaries.ngrams import NgramCounts, character_ngrams, f_score, texts_of, word_ngrams

_NOTHING = constant(0, "an empty translation")
_NO_REFERENCE = "no reference tokens"


class BleuOptions(MetricOptions, total=False):
    tokenize: str


def _words(source: Source, arguments: Sequence[str], options: Keywords) -> Sequence[AnySample]:
    (references, systems), tokenize = texts_of(source, arguments), options["tokenize"]
    # Whoever names a tokenizer may be reproducing a published score.
    if isinstance(tokenize, Assumed):
        refuse_unspaced(references, tokenize)
    return word_ngrams(source, references, systems, tokenizer(tokenize))


def _characters(source: Source, arguments: Sequence[str], options: Keywords) -> Sequence[AnySample]:
    return character_ngrams(source, *texts_of(source, arguments))


_CHARACTERS = Family("Translation", NgramCounts, _characters, as_column=as_utterances)
_WORDS = replace(_CHARACTERS, read=_words, defaults={"tokenize": DEFAULT_TOKENIZER})


@metric(_WORDS, "BLEU", (0, 100), "higher", _NOTHING, ("sacreBLEU", "corpus BLEU"))
def bleu(counts: NgramCounts, **_: Unpack[BleuOptions]) -> Outcome:
    """How many of a translation's runs of one to four words are in the reference.

    The geometric mean of the four n-gram precisions, pooled over all segments, times a penalty
    for translations that are shorter than the references. It equals sacreBLEU's default, so it is
    0 if no translation has four words. Undefined if every reference is empty. It needs the extra
    `steelyard[bleu]`.

    Parameters
    ----------
    y_true : list of str, or list of lists of str
        The reference of each segment, or a list of references for each segment.
    y_pred : list of str
        The translation of each segment, not tokenized.
    tokenize : str, default "13a"
        One of sacreBLEU's tokenizers, such as "intl", "zh", "ja-mecab", "char" or "none".
        For a script without spaces, such as Chinese, you must name one.
    sample_weight : array-like, optional
        The weight of each segment.

    Returns
    -------
    float
        From 0 to 100.

    Examples
    --------
    >>> round(bleu(["we meet at six today"], ["we meet at six tonight"]), 2)
    66.87
    """
    matches, proposed = counts.sum("matches"), counts.sum("proposed")
    length, wanted = counts.scalar("proposed"), counts.scalar("expected")
    missed = matches == 0
    # The first order without a match counts half a match, the next a quarter, and so on.
    smoothed = 0.5 ** np.cumsum(missed, axis=-1) / np.maximum(proposed, 1)
    logs = np.log(np.where(missed, smoothed, matches / proposed)).mean(axis=-1)
    score = 100 * np.exp(logs + np.minimum(1 - wanted / length, 0))
    scored = ~missed[..., 0] & (proposed > 0).all(axis=-1)
    return only_where(scored | (wanted > 0), np.where(scored, score, 0), _NO_REFERENCE)


@metric(_CHARACTERS, "chrF", (0, 100), "higher", _NOTHING, ("chrF2", "character F-score"))
def chrf(counts: NgramCounts, **_: Unpack[MetricOptions]) -> Outcome:
    """How well a translation's runs of one to six characters match those of the reference.

    5 P R / (4 P + R), where the precision P and the recall R are pooled over all segments and
    averaged over the six lengths. White space is ignored, so it needs no tokenizer. It equals
    sacreBLEU's default. Undefined if every reference is empty.

    Parameters
    ----------
    y_true : list of str, or list of lists of str
        The reference of each segment, or a list of references for each segment.
    y_pred : list of str
        The translation of each segment.
    sample_weight : array-like, optional
        The weight of each segment.

    Returns
    -------
    float
        From 0 to 100.

    Examples
    --------
    >>> chrf(["on"], ["no"])
    50.0
    """
    score = f_score(counts.sum("matches"), counts.sum("proposed"), counts.sum("expected"))
    return only_where(counts.scalar("expected") > 0, score, _NO_REFERENCE)
