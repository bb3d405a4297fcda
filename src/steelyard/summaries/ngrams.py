"""Counts of matching n-grams, summed over segments: what BLEU and chrF read."""

from collections.abc import Sequence

import numpy as np

from steelyard.alignment.ngrams import ngram_totals, overlap
from steelyard.inputs.text import as_transcripts
from steelyard.inputs.translations import References, Tokenizer, as_references, refuse_tokens
from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.support.arrays import Array, Numbers

WORD_ORDERS, CHARACTER_ORDERS = 4, 6
# chrF counts recall this many times as much as precision.
_BETA = 2


class NgramCounts(Sums):
    """For each order, the n-grams of the translations, of the references, and of both."""


class NgramRows(TermRows[NgramCounts]):
    """A row is a segment, and each column has an entry for each order."""

    summary_type = NgramCounts


Ngrams = Terms[NgramRows, NgramCounts]


def texts_of(source: Source, arguments: Sequence[str]) -> tuple[References, list[list[str]]]:
    """The references and each system's translations, checked."""
    chunk = source.in_one_chunk("scoring translations", arguments[0])
    references = as_references(chunk["y_true"])
    systems = [as_transcripts(chunk[argument], argument) for argument in arguments]
    for translations in systems:
        refuse_tokens(references, translations)
    return references, systems


def word_ngrams(
    source: Source, references: References, systems: list[list[str]], tokenizer: Tokenizer
) -> list[Ngrams]:
    """BLEU's counts. The reference of the nearest length counts, and of two the shorter."""
    counts = overlap(references.texts, systems, tokenizer.words, WORD_ORDERS, pooled=True)
    samples, wanted = [], counts.reference_lengths
    for lengths, (matches,) in zip(counts.lengths, counts.matches, strict=True):
        distance = np.where(references.present, np.abs(wanted - lengths + 0.25), np.inf)
        nearest = wanted[distance.argmin(axis=0), np.arange(len(lengths))]
        proposed, expected = (ngram_totals(side, WORD_ORDERS) for side in (lengths, nearest))
        samples.append(_sample(source, matches, proposed, expected))
    return samples


def character_ngrams(
    source: Source, references: References, systems: list[list[str]]
) -> list[Ngrams]:
    """chrF's counts. The reference that scores best counts, and of two the first."""
    counts = overlap(references.texts, systems, _unspaced, CHARACTER_ORDERS, pooled=False)
    samples, expected = [], ngram_totals(counts.reference_lengths, CHARACTER_ORDERS)
    for lengths, matches in zip(counts.lengths, counts.matches, strict=True):
        # A reference too short for an order does not count against the translation there.
        proposed = ngram_totals(lengths, CHARACTER_ORDERS) * (expected > 0)
        scores = np.where(references.present, f_score(matches, proposed, expected), -1)
        best = scores.argmax(axis=0), np.arange(len(lengths))
        samples.append(_sample(source, matches[best], proposed[best], expected[best]))
    return samples


def f_score(matches: Numbers, proposed: Numbers, expected: Numbers) -> Numbers:
    """From 0 to 100, of precision and recall averaged over the orders that both sides have."""
    counted = (proposed > 0) & (expected > 0)
    orders = np.maximum(np.count_nonzero(counted, axis=-1), 1)
    precision, recall = (
        (matches / np.where(counted, whole, 1)).sum(axis=-1) / orders
        for whole in (proposed, expected)
    )
    weighed = np.where(recall > 0, _BETA**2 * precision + recall, 1)
    return 100 * ((1 + _BETA**2) * precision * recall / weighed)


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _sample(source: Source, matches: Array, proposed: Array, expected: Array) -> Ngrams:
    rows = NgramRows({}, matches=matches, proposed=proposed, expected=expected)
    return Terms(source, source.chunk.hold(rows), ())
