"""Populations of translations whose true BLEU and chrF are known, for the coverage benchmark."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from sacrebleu import corpus_bleu, corpus_chrf

import steelyard as sy

DOCUMENTS, SEGMENTS_EACH = 400, 5
METRICS = {"BLEU": (sy.bleu, corpus_bleu), "chrF": (sy.chrf, corpus_chrf)}


def translations(rng, documents, segments_each, error_rates, words_each=8):
    """References, and a system for each error rate. Some documents are harder than others."""
    letters = list("etaoinshrdlu")
    known = np.array(["".join(rng.choice(letters, size)) for size in rng.integers(2, 9, 5000)])

    def words(count):
        return known[rng.zipf(1.2, count) % len(known)].tolist()

    def translated(reference, rate):
        # As many words are dropped as added, so the brevity penalty is at its kink.
        fates = rng.choice(4, len(reference), p=[1 - rate, 0.6 * rate, 0.2 * rate, 0.2 * rate])
        return [
            token
            for word, other, fate in zip(reference, words(len(reference)), fates, strict=True)
            for token in ([word], [other], [], [word, other])[fate]
        ]

    hardness = np.repeat(rng.uniform(0.4, 1.6, documents), segments_each)
    references = [words(3 + int(size)) for size in rng.gamma(3, words_each / 3, len(hardness))]
    systems = [map(translated, references, rate * hardness) for rate in error_rates]
    return [
        np.array([" ".join(tokens) + "." for tokens in side]) for side in (references, *systems)
    ]


@cache
def population():
    """References, a system and a worse one, and sacreBLEU's scores of both on all of them."""
    references, *systems = translations(
        np.random.default_rng(0), DOCUMENTS, SEGMENTS_EACH, (0.35, 0.38)
    )
    truths = {
        name: [score(texts.tolist(), [references.tolist()]).score for texts in systems]
        for name, (_, score) in METRICS.items()
    }
    return references, *systems, truths


def draw(rng, units, by_document):
    if not by_document:
        return rng.integers(DOCUMENTS * SEGMENTS_EACH, size=units), None
    rows = SEGMENTS_EACH * rng.integers(DOCUMENTS, size=(units, 1)) + np.arange(SEGMENTS_EACH)
    return rows.ravel(), np.repeat(np.arange(units), SEGMENTS_EACH)


def covers(estimate, truth):
    return "covers", bool(estimate.low <= truth <= estimate.high or estimate.caveat)


def intervals(units, by_document, rng):
    references, system, _, truths = population()
    rows, clusters = draw(rng, units, by_document)
    interval = partial(sy.interval, clusters=clusters, reps=400)
    return {
        name: covers(interval(metric, references[rows], system[rows]), truths[name][0])
        for name, (metric, _) in METRICS.items()
    }


def comparisons(units, by_document, alike, rng):
    references, a, b, truths = population()
    rows, clusters = draw(rng, units, by_document)
    a, b = a[rows], b[rows]
    if alike:
        # Two systems that toss a coin for each other's translations are equally good.
        swapped = rng.random(len(rows)) < 0.5
        a, b = np.where(swapped, b, a), np.where(swapped, a, b)
    outcomes = {}
    for name, (metric, _) in METRICS.items():
        test = sy.compare(metric, references[rows], a, b, clusters=clusters, reps=400)
        gap = truths[name][0] - truths[name][1]
        outcomes[name] = ("false alarm", test.p_value < 0.05) if alike else covers(test, gap)
    return outcomes


SCENARIOS: dict[str, Callable[[np.random.Generator], dict[str, tuple[str, bool]]]] = {
    "Translations, 25 segments": partial(intervals, 25, False),
    "Translations, 120 segments": partial(intervals, 120, False),
    "Translations, 30 documents": partial(intervals, 30, True),
    "Translations, a difference on 100 segments": partial(comparisons, 100, False, False),
    "Translations, equal systems on 20 documents": partial(comparisons, 20, True, True),
}
