"""Speed on long transcripts, as ratios in one run."""

import time
from functools import partial

import jiwer
import numpy as np
from speed import check_same, show

import steelyard as sy
from steelyard.inputs.text import Alternatives

RUNS = 15


def time_ratio(first, second):
    """The ratio of the least processor times, and both results. The runs take turns."""
    results = first(), second()
    times = [], []
    while len(times[0]) < 2 or (len(times[0]) < RUNS and sum(map(sum, times)) < 3):
        for work, taken in zip((first, second), times, strict=True):
            start = time.process_time()
            work()
            taken.append(time.process_time() - start)
    return min(times[0]) / min(times[1]), *results


def spoken(words, error_rate):
    """The words of a reference, and a hypothesis where 3 in 5 errors are substitutions."""
    rng = np.random.default_rng(0)
    letters = list("etaoinshrdlu")
    known = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 9, 5000)]
    said, others = ([known[n] for n in rng.zipf(1.2, words) % len(known)] for _ in range(2))
    fates = rng.choice(4, words, p=[1 - error_rate, *(error_rate * np.array([0.6, 0.2, 0.2]))])
    heard = [
        token
        for word, other, fate in zip(said, others, fates, strict=True)
        for token in ([word], [other], [], [word, other])[fate]
    ]
    return said, " ".join(heard)


def one_hour():
    said, heard = spoken(10**4, 0.3)
    for unit, ours, theirs in (
        ("word", sy.word_error_rate, jiwer.wer),
        ("character", sy.character_error_rate, jiwer.cer),
    ):
        ratio, expected, value = time_ratio(
            *(partial(f, " ".join(said), heard) for f in (theirs, ours))
        )
        check_same(value, expected)
        work = f"One utterance of 10^4 words at 30% errors, by {unit}"
        show(work, ratio, "the speed of jiwer", least=1)


def one_optional_word():
    def rate(kind, reference, heard, costs):
        return sy.word_error_rate(kind(reference), heard, costs=costs)

    for words, error_rate in ((20_000, 0.1), (10**5, 0.02), (10**5, 0.1)):
        said, heard = spoken(words, error_rate)
        optional = " ".join([*said[: words // 2], "{ uh / @ }", *said[words // 2 :]])
        for costs in ("unit", "nist"):
            ratio, value, expected = time_ratio(
                partial(rate, Alternatives, optional, heard, costs),
                partial(rate, str, " ".join(said), heard, costs),
            )
            np.testing.assert_allclose(value, expected, atol=2 / words)
            work = (
                f"One `{{ uh / @ }}` in {words:,} words at {error_rate:.0%} errors, {costs} costs"
            )
            show(work, ratio, "the time without it", most=3)


def long_transcripts():
    one_hour()
    one_optional_word()


if __name__ == "__main__":
    print("| Work | Measured | Target |\n|---|---|---|")
    long_transcripts()
